// The composed tree: the document as it is drawn, through slots and shadow roots.
//
// The files of this folder are joined into one closure, which runs in an isolated world. The page
// can neither see it nor change the built-ins that it calls.

/** Closed shadow roots by host. Only the protocol can find them, so the host program adds them.
 * @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** @type {WeakRef<ShadowRoot>[]} */
let closedRootList = [];
/** The protocol's id for the frame inside each frame element. @type {WeakMap<Element, string>} */
const frameIds = new WeakMap();
/** @type {WeakMap<Element, number>} */
const idsByElement = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const elementsById = new Map();
const forgotten = new FinalizationRegistry((/** @type {number} */ id) => elementsById.delete(id));
let lastId = 0;

/** A node's property. On a form, a field such as `<input name=firstChild>` would hide it.
 * @template {Node} N @template {keyof N} K @param {N} node @param {K} name @returns {N[K]} */
function builtIn(node, name) {
  return node instanceof HTMLFormElement ? Reflect.get(HTMLFormElement.prototype, name, node) : node[name];
}

/** @param {Element} element @param {string} selector */
function matches(element, selector) {
  return Element.prototype.matches.call(element, selector);
}

/** @param {Element} element */
function hasAttributes(element) {
  return Element.prototype.hasAttributes.call(element);
}

/** The number by which the host program knows `element`. @param {Element} element */
function idOf(element) {
  let id = idsByElement.get(element);
  if (id === undefined) {
    id = ++lastId;
    idsByElement.set(element, id);
    elementsById.set(id, new WeakRef(element));
    forgotten.register(element, id);
  }
  return id;
}

/** The element with that number, while it is in the document. @param {number} id */
function elementOf(id) {
  const element = elementsById.get(id)?.deref();
  return element?.isConnected ? element : null;
}

/** Records the closed shadow roots around each node. @param {Node[]} nodes */
function addClosedRoots(...nodes) {
  for (const node of nodes) {
    for (let root = node.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) {
      if (root.mode === "closed" && !closedRoots.has(root.host)) {
        closedRoots.set(root.host, root);
        closedRootList.push(new WeakRef(root));
      }
    }
  }
}

/** How many known closed roots are in the document. */
function countClosedRoots() {
  closedRootList = closedRootList.filter((root) => root.deref());
  return closedRootList.filter((root) => root.deref()?.isConnected).length;
}

/** @param {string} frameId @param {Element} owner */
function addFrame(frameId, owner) {
  frameIds.set(owner, frameId);
  return idOf(owner);
}

/** @param {Element} element */
function shadowOf(element) {
  return builtIn(element, "shadowRoot") ?? closedRoots.get(element);
}

/** @param {Element} element @returns {Node[]} */
function childrenOf(element) {
  if (element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    if (assigned.length > 0) return assigned;
  }
  const children = [];
  const parent = shadowOf(element) ?? element;
  for (let child = builtIn(parent, "firstChild"); child; child = builtIn(child, "nextSibling"))
    children.push(child);
  return children;
}

/** The elements among [`childrenOf`], last first, as a walk's stack wants them. Texts are not
 * touched: the first touch of each node costs an object.
 * @param {Element} element @returns {Element[]} */
function childElementsOf(element) {
  if (builtIn(element, "localName") === "slot")
    return childrenOf(element)
      .filter((child) => child instanceof Element)
      .reverse();
  const children = [];
  const parent = shadowOf(element) ?? element;
  for (
    let child = builtIn(parent, "lastElementChild");
    child;
    child = builtIn(child, "previousElementSibling")
  )
    children.push(child);
  return children;
}

/** @param {Element} element */
function isPageRoot(element) {
  return element === document.body || element === document.documentElement;
}

/** @param {Element} element @returns {Element | null} */
function parentOf(element) {
  const parent = builtIn(element, "parentNode");
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  // `assignedSlot` keeps quiet about slots in closed roots.
  const slots = shadowOf(parent)?.querySelectorAll("slot") ?? [];
  return [...slots].find((slot) => slot.assignedElements().includes(element)) ?? parent;
}

/** The nearest of `element` and its ancestors that passes `test`.
 * @param {Element | null} element @param {(candidate: Element) => boolean} test */
function closest(element, test) {
  while (element && !test(element)) element = parentOf(element);
  return element;
}

/** @param {Element} ancestor @param {Element | null} element */
function contains(ancestor, element) {
  return closest(element, (candidate) => candidate === ancestor) !== null;
}

/** The document, then each shadow root. @returns {Generator<Document | ShadowRoot>} */
function* allRoots() {
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    yield root;
    for (const element of root.querySelectorAll("*")) {
      const shadow = shadowOf(element);
      if (shadow) roots.push(shadow);
    }
  }
}

/** @param {string} selector */
function isSelector(selector) {
  try {
    document.createDocumentFragment().querySelector(selector);
    return true;
  } catch {
    return false;
  }
}

/** The numbers of the first `limit` matches, or null if `selector` is not valid CSS.
 * @param {string} selector @param {number} limit */
function query(selector, limit) {
  if (!isSelector(selector)) return null;
  const found = [];
  for (const root of allRoots()) {
    for (const element of root.querySelectorAll(selector)) {
      if (found.push(idOf(element)) >= limit) return found;
    }
  }
  return found;
}

/** Whether `element` takes up room and is not hidden by style. @param {Element} element
 * @returns {boolean} */
function isVisible(element) {
  if (element.checkVisibility({ visibilityProperty: true })) {
    const { width, height } = element.getBoundingClientRect();
    if ((width > 0 && height > 0) || (element instanceof SVGGeometryElement && width + height > 0))
      return true;
  }
  // A link around floated or absolutely placed content has no box of its own.
  const { display, overflow } = getComputedStyle(element);
  if (display === "none" || overflow !== "visible") return false;
  return childrenOf(element).some((child) =>
    child instanceof Element ? isVisible(child) : display === "contents" && isTextDrawn(child),
  );
}

/** @param {Node} text */
function rangeOf(text) {
  const range = document.createRange();
  range.selectNodeContents(text);
  return range;
}

/** @param {Node} text */
function isTextDrawn(text) {
  return rangeOf(text).getBoundingClientRect().width > 0;
}

/** Fields that hold a password, or did before a "show password" button changed their type.
 * @type {WeakSet<Element>} */
const secrets = new WeakSet();

/** @param {Element} element */
function isSecret(element) {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  const mask = getComputedStyle(element).getPropertyValue("-webkit-text-security");
  if (
    element.type === "password" ||
    element.autocomplete.endsWith("-password") ||
    /disc|circle|square/.test(mask)
  )
    secrets.add(element);
  return secrets.has(element);
}
