// The areas of an image map, which have no box of their own and are drawn as part of an image.

/** The visible image that uses the map of `area`. @param {HTMLAreaElement} area */
function imageFor(area) {
  const map = area.closest("map");
  const names = [map?.name, map?.id].filter(Boolean).map((name) => `#${name}`);
  const root = /** @type {Document | ShadowRoot} */ (area.getRootNode());
  return [...root.querySelectorAll("img")].find((image) => names.includes(image.useMap) && isVisible(image));
}

/** Boxes in the viewport whose middles are likely to lie within `area`. The first bounds it.
 * @param {HTMLAreaElement} area @param {Element} image */
function boxesOfArea(area, image) {
  const whole = image.getBoundingClientRect();
  const numbers = (area.coords.match(/-?[\d.]+/g) ?? []).map(Number);
  if (/^default$/i.test(area.shape) || numbers.length < 3) return [whole];
  const [x, y, radius] = numbers;
  const flat = /^circ/i.test(area.shape) ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const scale = image instanceof HTMLElement ? whole.width / image.offsetWidth : 1;
  // Chromium counts coordinates from the outside of the image's border.
  const vertices = Array.from({ length: flat.length >> 1 }, (_, index) => ({
    x: whole.x + flat[2 * index] * scale,
    y: whole.y + flat[2 * index + 1] * scale,
  }));
  // The middle of a bent shape lies outside it, but that of one of its corners does not.
  const cornerBoxes = vertices.slice(2).map((_, index) => boxAround(vertices.slice(index, index + 3)));
  return [boxAround(vertices), ...cornerBoxes];
}

/** The image may be larger than the window. @param {HTMLAreaElement} area @param {Element} image */
function scrollToArea(area, image) {
  const [{ x, y, width, height }] = boxesOfArea(area, image);
  scrollBy({ left: x + (width - innerWidth) / 2, top: y + (height - innerHeight) / 2, behavior: "instant" });
}

/** @param {Point[]} points */
function boxAround(points) {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return new DOMRect(left, top, Math.max(...xs) - left, Math.max(...ys) - top);
}
