// Lets a forced press through whatever covers its target, so that it is still a trusted one.

/** An animation overrides a style without changing the document. @type {Map<Element, Animation[]>} */
const overridden = new Map();

/** @param {Element} element @param {"auto" | "none"} pointerEvents */
function overridePointer(element, pointerEvents) {
  if (overridden.has(element)) return;
  // A link is often stretched over its card by a pseudo-element.
  const parts = pointerEvents === "none" ? [null, "::before", "::after"] : [null];
  overridden.set(
    element,
    parts.map((pseudoElement) => element.animate({ pointerEvents }, { fill: "forwards", pseudoElement })),
  );
}

/** Makes each cover of a point transparent to the pointer, until what is there passes `isWanted`.
 * @param {Element} surface @param {Point} point @param {(hit: Element) => boolean} isWanted */
function liftCovers(surface, point, isWanted) {
  // A cover may be a pseudo-element of an ancestor, from which the surface inherits.
  overridePointer(surface, "auto");
  for (let hit = elementAt(point); hit && !isWanted(hit) && !overridden.has(hit); hit = elementAt(point)) {
    overridePointer(hit, "none");
  }
}

/** [`aim`], through covers. @param {Element} element @param {Point | null} offset */
function forceAim(element, offset) {
  for (const surface of surfacesOf(element)) {
    for (const point of pointsOn(element, surface, offset).slice(0, 1)) {
      liftCovers(surface, point, (hit) => relation(element, hit) !== "miss");
    }
  }
  return aim(element, offset, null);
}

/** [`throughFrame`], through covers. @param {Element} owner @param {Point} point */
function forceThroughFrame(owner, point) {
  liftCovers(owner, fromFrame(owner, point), (hit) => hit === owner);
  return throughFrame(owner, point);
}

function restoreCovers() {
  for (const animation of [...overridden.values()].flat()) animation.cancel();
  overridden.clear();
}
