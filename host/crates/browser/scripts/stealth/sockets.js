// For a remote browser, whose requests are checked by interception. That does not see these kinds of
// connection, and the browser cannot take a shared or service worker's offline.

function refuseSockets() {
  const scope = /** @type {any} */ (globalThis);
  // Browsers refuse port 1 without touching the network.
  const deadEnds = { WebSocket: "wss", WebSocketStream: "wss", WebTransport: "https" };
  for (const [name, scheme] of Object.entries(deadEnds)) {
    disguise(scope, name, {
      construct: (type, [, ...rest], subtype) =>
        Reflect.construct(type, [`${scheme}://nowhere.invalid:1/`, ...rest], subtype),
    });
    if (scope[name]) scope[name].prototype.constructor = scope[name];
  }
}
