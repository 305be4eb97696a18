// Changes what the page's own scripts see, so it runs in their world, inside a closure.

/** The built-in behind each replacement. @type {WeakMap<object, Function>} */
const originals = new WeakMap();

/** Replaces a built-in with a proxy that prints as the built-in does.
 * @param {any} owner @param {string} name @param {ProxyHandler<any>} handler */
function disguise(owner, name, handler) {
  const original = owner?.[name];
  if (typeof original !== "function") return;
  owner[name] = new Proxy(original, handler);
  originals.set(owner[name], original);
}

disguise(Function.prototype, "toString", {
  apply: (toString, self, rest) => Reflect.apply(toString, originals.get(self) ?? self, rest),
});
