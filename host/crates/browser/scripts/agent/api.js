// What the host program may call. Functions that take an element take its number and, for a ref,
// what the snapshot showed.

/** @template {unknown[]} A @param {(element: Element, ...rest: A) => unknown} work */
function onElement(work) {
  return (/** @type {number} */ id, /** @type {Identity | null} */ shown, /** @type {A} */ ...rest) =>
    withElement(id, shown, (element) =>
      Promise.resolve(work(element, ...rest)).then((value) => ({ value: value ?? null })),
    );
}

const api = {
  addClosedRoots,
  addFrame,
  addListening,
  challenge,
  countClosedRoots,
  endPress,
  isSelector,
  judgePress,
  loadDeferred,
  nextChange,
  nextFrame,
  plainText,
  query,
  restoreCovers,
  scrollOffsets,
  serialize,
  showsText,
  snapshot,
  textInBands,
  watchPress,
  controlWithId: (/** @type {number} */ id) => withElement(id, null, controlOf),
  pixelRatio: () => devicePixelRatio,
  title: () => tidy(document.title),
  viewport: () => ({ x: scrollX, y: scrollY, width: innerWidth, height: innerHeight }),
  scrollTo: (/** @type {Point} */ { x, y }) => void scrollTo({ left: x, top: y, behavior: "instant" }),
  aim: onElement(aim),
  corners: onElement(corners),
  focus: onElement(focusOn),
  forceAim: onElement(forceAim),
  forceThroughFrame: onElement(forceThroughFrame),
  fromFrame: onElement(fromFrame),
  inspect: onElement(inspect),
  isStill: onElement(isStill),
  isVisible: onElement(isVisible),
  markOptions: onElement(markOptions),
  scrollIntoView: onElement(
    (element) => void element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" }),
  ),
  setValue: onElement(setValue),
  text: onElement((element) => textOf(element, 100_000)),
  attribute: onElement((element, /** @type {string} */ name) =>
    name === "value" && isSecret(element) ? null : element.getAttribute(name),
  ),
  throughFrame: onElement(throughFrame),
};
