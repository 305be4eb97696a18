// Keeps WebRTC from contacting any server. Its UDP is always off; this stops relays over TCP too.

function blockWebRtc() {
  /** @param {RTCConfiguration} [configuration] @returns {RTCConfiguration} */
  const confined = (configuration) => ({ ...configuration, iceServers: [], iceTransportPolicy: "relay" });
  const prototype = globalThis.RTCPeerConnection?.prototype;
  if (!prototype) return;
  disguise(prototype, "setConfiguration", {
    apply: (set, self, [configuration]) => Reflect.apply(set, self, [confined(configuration)]),
  });
  disguise(globalThis, "RTCPeerConnection", {
    construct: (type, [configuration], subtype) =>
      Reflect.construct(type, [confined(configuration)], subtype),
  });
  prototype.constructor = RTCPeerConnection;
  Object.assign(globalThis, { webkitRTCPeerConnection: RTCPeerConnection });
}
