// Waits on the page. The host program bounds each wait too: timers stand still in some frames.

/** Resolves with whether the document changed within `limit` milliseconds. @param {number} limit
 * @returns {Promise<boolean>} */
function nextChange(limit) {
  return new Promise((resolve) => {
    /** @param {boolean} changed */
    const finish = (changed) => {
      observer.disconnect();
      clearTimeout(timer);
      resolve(changed);
    };
    const observer = new MutationObserver(() => finish(true));
    const timer = setTimeout(finish, limit, false);
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  });
}

/** Loads what the page has put off until it is scrolled to. @param {"iframe" | "img"} tag */
async function loadDeferred(tag) {
  const deferred = [...document.getElementsByTagName(tag)].filter(
    (element) =>
      element.loading === "lazy" &&
      element.src &&
      isVisible(element) &&
      (element instanceof HTMLImageElement
        ? !element.complete
        : element.contentDocument?.URL === "about:blank"),
  );
  const done = new AbortController();
  const loads = deferred.map(
    (element) =>
      new Promise((resolve) => {
        for (const type of ["load", "error"])
          element.addEventListener(type, resolve, { signal: done.signal });
        element.loading = "eager";
      }),
  );
  await Promise.all(loads);
  done.abort();
}

/** Resolves after the next frame is drawn, when the tasks that were due have run. @returns {Promise<void>} */
function nextFrame() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

/** Whether an animation that will end is moving `element`. Such motion can pause between frames.
 * @param {Element} element */
function isAnimated(element) {
  return document.getAnimations().some(({ effect, playState }) => {
    if (playState !== "running" || !(effect instanceof KeyframeEffect) || !effect.target) return false;
    const moves = effect
      .getKeyframes()
      .some((frame) =>
        Object.keys(frame).some((name) => /^(transform|translate|top|left|right|bottom|margin)/.test(name)),
      );
    return (
      moves &&
      !effect.pseudoElement &&
      effect.getComputedTiming().endTime !== Infinity &&
      contains(effect.target, element)
    );
  });
}

/** Whether `element` keeps its place from one frame to the next. @param {Element} element */
async function isStill(element) {
  const before = corners(element);
  await nextFrame();
  const moved = corners(element).some(
    ({ x, y }, index) => Math.hypot(x - before[index].x, y - before[index].y) > 0.5,
  );
  return !moved && !isAnimated(element);
}

/** Whether the drawn text contains `wanted`, whatever the white space. @param {string} wanted */
function showsText(wanted) {
  /** @param {string} text */
  const squeezed = (text) => text.replace(/\s+/g, "");
  const [text] = textInBands([[-Infinity, Infinity]]);
  return squeezed(text).includes(squeezed(wanted));
}

/** @type {Element | null} */
let underWheel = null;

/** The scroll offsets of the page and of the boxes under a point, to tell whether a wheel moved any.
 * @param {Point | null} point Null for the same boxes as before, which may have moved from under it. */
function scrollOffsets(point) {
  const total = { x: scrollX, y: scrollY };
  if (point) underWheel = elementAt(point);
  for (let box = underWheel; box; box = parentOf(box)) {
    if (box === document.scrollingElement) continue;
    total.x += box.scrollLeft;
    total.y += box.scrollTop;
  }
  return total;
}
