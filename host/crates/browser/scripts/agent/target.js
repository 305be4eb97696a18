// Finds where an element can be hit, and makes sure that a press lands on nothing else.

/** Where to try within a box, as fractions of its size: the middle first. */
const SPOTS = [
  [0.5, 0.5],
  [0.15, 0.5],
  [0.85, 0.5],
  [0.5, 0.15],
  [0.5, 0.85],
  [0.03, 0.1],
  [0.97, 0.9],
];
/** Bounds the tries at a link of many lines, or an area of many corners. */
const MAX_BOXES = 16;
const PRESS_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "auxclick",
  "dblclick",
  "contextmenu",
];
const TYPED_INPUTS = /^(text|search|url|tel|email|password|number)$/;

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ at: Point } | { covered: string } | "hidden" | "outside"} Aim */

/** Runs `work` on the element with that number, unless it is gone or is no longer what was shown.
 * @template T @param {number} id @param {Identity | null} shown @param {(element: Element) => T} work */
function withElement(id, shown, work) {
  const element = elementOf(id);
  const stale = element ? changeIn(element, shown) : "it was removed from the page";
  return element && !stale ? work(element) : { stale };
}

/** A label stands for its control. @param {Element} element */
function controlOf(element) {
  return (element instanceof HTMLLabelElement ? element.control : null) ?? element;
}

/** The innermost element that has the focus. */
function focusedElement() {
  let focused = document.activeElement;
  for (let inner = focused; inner; inner = shadowOf(inner)?.activeElement ?? null) focused = inner;
  return focused;
}

/** @param {Element} element */
function inspect(element) {
  const control = controlOf(element);
  const focused = focusedElement();
  const isRichText = control instanceof HTMLElement && control.isContentEditable;
  const isInput = control instanceof HTMLInputElement;
  const takesText =
    isRichText || control instanceof HTMLTextAreaElement || (isInput && TYPED_INPUTS.test(control.type));
  const options = control instanceof HTMLSelectElement ? [...control.options] : [];
  return {
    tag: builtIn(control, "localName"),
    inputType: isInput ? control.type : null,
    description: describe(element),
    visible: isVisible(element) || standInFor(element) !== null,
    enabled: !isDisabled(control),
    takesText,
    readOnly: matches(control, "[readonly], [aria-readonly=true]"),
    focused:
      focused === control ||
      (isRichText && focused !== null && isEditingHost(focused) && contains(focused, control)),
    checked: checkedOf(control),
    needsClick: needsClick(element),
    secret: isSecret(control),
    multiple: control.hasAttribute("multiple"),
    value: isSecret(control) ? fieldValue(control)?.replace(/./gsu, "•") : fieldValue(control),
    options: options.map((option) => ({
      value: option.value,
      label: option.label.replace(/\s+/g, " ").trim(),
      selected: option.selected,
      enabled: !matches(option, ":disabled") && getComputedStyle(option).display !== "none",
    })),
  };
}

/** Whether `element` does nothing until the button is released on it. Menus act on the press.
 * @param {Element} element */
function needsClick(element) {
  const opensOrPicks =
    "[aria-haspopup], [aria-expanded], [role^=menuitem], [role=option], [role=tab], [role=combobox]";
  const acts =
    "a[href], button, summary, [onclick], [role=button], input:is([type=submit], [type=button], [type=checkbox], [type=radio])";
  return matches(controlOf(element), acts) && !matches(element, opensOrPicks);
}

/** The innermost element drawn at a point of this frame's viewport. @param {Point} point */
function elementAt({ x, y }) {
  let hit = document.elementFromPoint(x, y);
  while (hit) {
    const inner = shadowOf(hit)?.elementFromPoint(x, y);
    if (!inner || inner === hit || !contains(hit, inner)) break;
    hit = inner;
  }
  return hit;
}

/** How a press on `hit` relates to `target`: it is the target's own, or it goes to another control
 * inside the target, or it misses.
 * @param {Element} target @param {Element | null} hit */
function relation(target, hit) {
  if (hit instanceof HTMLAreaElement && imageFor(hit) === target) return "own";
  // The text or icon inside a button often lets presses through to the button.
  const passive = getComputedStyle(target).pointerEvents === "none";
  const outer = passive
    ? closest(parentOf(target), (above) => matches(above, "a[href], button, label"))
    : null;
  const receivers = [target, outer, ...labelsOf(target)];
  const receiver = closest(hit, (above) => receivers.includes(above));
  if (!receiver) {
    // Text in a slot is drawn inside the target, but is hit as its host.
    const slotted =
      hit && shadowOf(hit)?.contains(target) && shadowOf(hit)?.elementFromPoint(...middleOf(target));
    return slotted === hit && target.querySelector("slot") ? "own" : "miss";
  }
  const nearest = closest(hit, (above) => above === receiver || isWidget(above) || listening.has(above));
  const isOwnControl = receiver instanceof HTMLLabelElement && nearest === receiver.control;
  return nearest === receiver || isOwnControl ? "own" : "inner";
}

/** @param {Element} element @returns {[number, number]} */
function middleOf(element) {
  const box = element.getBoundingClientRect();
  return [box.left + box.width / 2, box.top + box.height / 2];
}

/** Where `target` may be pressed: on itself, and on what stands in for it. @param {Element} target */
function surfacesOf(target) {
  return [isVisible(target) ? target : null, standInFor(target)].filter((surface) => surface !== null);
}

/** @param {Element} target @param {Element} surface */
function boxesOn(target, surface) {
  if (target instanceof HTMLAreaElement) return boxesOfArea(target, surface);
  const own = [...surface.getClientRects()].filter((box) => box.width > 0 && box.height > 0);
  if (surface instanceof SVGGeometryElement) return [...own, ...boxesOnStroke(surface)];
  return own.length > 0 ? own : [...rangeOf(surface).getClientRects()];
}

/** A line or a ring can be hit only on its stroke. @param {SVGGeometryElement} shape */
function boxesOnStroke(shape) {
  const length = shape.getTotalLength();
  return (length > 0 ? [0.5, 0.25, 0.75] : []).map((along) => {
    const { x, y } = shape
      .getPointAtLength(length * along)
      .matrixTransform(shape.getScreenCTM() ?? undefined);
    return new DOMRect(x - 1, y - 1, 2, 2);
  });
}

/** The points of the viewport at which to try `target`.
 * @param {Element} target @param {Element} surface
 * @param {Point | null} offset From the surface's top left corner. @returns {Point[]} */
function pointsOn(target, surface, offset) {
  if (offset) {
    const { left, top } =
      target instanceof HTMLAreaElement ? boxesOn(target, surface)[0] : surface.getBoundingClientRect();
    const point = { x: left + offset.x, y: top + offset.y };
    return point.x >= 0 && point.y >= 0 && point.x < innerWidth && point.y < innerHeight ? [point] : [];
  }
  const boxes = boxesOn(target, surface).slice(0, MAX_BOXES);
  return boxes.flatMap((box) => {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    if (width < 1 || height < 1) return [];
    return SPOTS.map(([across, down]) => ({ x: left + width * across, y: top + height * down }));
  });
}

/** @param {Element} target @param {Element} surface @param {Point | null} offset
 * @returns {Aim} */
function hitTest(target, surface, offset) {
  const points = pointsOn(target, surface, offset);
  if (points.length === 0) return "outside";
  const first = relation(target, elementAt(points[0]));
  if (first === "own") return { at: points[0] };
  const own = points.find((point) => relation(target, elementAt(point)) === "own");
  if (own) return { at: own };
  // A wrapper that one control fills stands for that control.
  if (first === "inner") return { at: points[0] };
  const cover = elementAt(points[0]);
  if (!cover) return "outside";
  const layer = closest(cover, (above) => ["fixed", "sticky"].includes(getComputedStyle(above).position));
  return { covered: describe(layer && !contains(layer, target) ? layer : cover) };
}

/** Where a press would reach `element`, in this frame's viewport.
 * @param {Element} element @param {Point | null} offset
 * @param {ScrollLogicalPosition | null} scroll Where to bring it first.
 * @returns {Aim} */
function aim(element, offset, scroll) {
  /** @type {Aim} */
  let result = "hidden";
  for (const surface of surfacesOf(element)) {
    if (scroll) surface.scrollIntoView({ block: scroll, inline: "nearest", behavior: "instant" });
    if (scroll && element instanceof HTMLAreaElement) scrollToArea(element, surface);
    result = hitTest(element, surface, offset);
    if (typeof result === "object" && "at" in result) break;
  }
  return result;
}

/** Carries a point from inside a frame to this frame's viewport, and tests that nothing covers it.
 * @param {Element} owner @param {Point} point @returns {Aim} */
function throughFrame(owner, point) {
  const at = fromFrame(owner, point);
  const hit = elementAt(at);
  if (!hit) return isVisible(owner) ? "outside" : "hidden";
  return hit === owner ? { at } : { covered: describe(hit) };
}

/** @param {Element} owner @param {Point} point */
function fromFrame(owner, point) {
  const box = owner.getBoundingClientRect();
  const style = getComputedStyle(owner);
  const scale = owner instanceof HTMLElement && owner.offsetWidth > 0 ? box.width / owner.offsetWidth : 1;
  return {
    x: box.left + (owner.clientLeft + parseFloat(style.paddingLeft) + point.x) * scale,
    y: box.top + (owner.clientTop + parseFloat(style.paddingTop) + point.y) * scale,
  };
}

/** The corners of an element's box. @param {Element} element @returns {Point[]} */
function corners(element) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return [
    { x: left, y: top },
    { x: right, y: bottom },
  ];
}

/** @type {{ stop: AbortController, landed: boolean, miss: string | null } | null} */
let watchedPress = null;

/** Watches the next press. The page can change between a hit test and the press that follows, so
 * the press itself is tested, and one that is about to land elsewhere is swallowed.
 * @param {number | null} id Null in the frames above the target's, where no press should land.
 * @param {Identity | null} shown */
function watchPress(id, shown) {
  endPress();
  const press = { stop: new AbortController(), landed: false, miss: /** @type {string | null} */ (null) };
  watchedPress = press;
  /** @param {Event} event */
  const judge = (event) => {
    if (!event.isTrusted || !(event instanceof MouseEvent) || press.landed) return;
    if (press.miss === null) {
      const target = id === null ? null : elementOf(id);
      const hit = elementAt({ x: event.clientX, y: event.clientY });
      if (!target || relation(target, hit) === "miss")
        press.miss = `${hit ? describe(hit) : "nothing"} was under the pointer`;
      else press.miss = changeIn(target, shown);
      press.landed = press.miss === null;
    }
    if (press.landed) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of PRESS_EVENTS)
    addEventListener(type, judge, { capture: true, signal: press.stop.signal });
}

/** What became of the watched press. It stays watched, so that a miss's release is swallowed too. */
function judgePress() {
  const { landed = false, miss = null } = watchedPress ?? {};
  return { landed, miss };
}

function endPress() {
  watchedPress?.stop.abort();
  watchedPress = null;
}

/** @param {Element} element @param {"keep" | "end" | "all"} selection */
function focusOn(element, selection) {
  const control = controlOf(element);
  const host = closest(control, isEditingHost) ?? control;
  if (host instanceof HTMLElement || host instanceof SVGElement) host.focus();
  if (selection === "keep" || focusedElement() !== host) return;
  if (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement) {
    control.select();
    // Email and number fields have no `setSelectionRange`.
    if (selection === "end") getSelection()?.modify("move", "forward", "documentboundary");
  } else {
    getSelection()?.selectAllChildren(control);
    if (selection === "end") getSelection()?.collapseToEnd();
  }
}

/** Sets a value that no key can type, such as a date or a colour. False if the field refuses it.
 * @param {Element} element @param {string} value */
function setValue(element, value) {
  const input = controlOf(element);
  if (!(input instanceof HTMLInputElement)) return false;
  const before = input.value;
  input.value = value;
  if (input.value.toLowerCase() !== value.toLowerCase()) {
    input.value = before;
    return false;
  }
  announceChange(input);
  return true;
}

/** @param {Element} field */
function announceChange(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Marks options of a `select` as chosen.
 * @param {Element} element @param {number[]} indexes @param {boolean} announce Whether the page is told. */
function markOptions(element, indexes, announce) {
  const select = controlOf(element);
  if (!(select instanceof HTMLSelectElement)) return;
  select.selectedIndex = -1;
  for (const index of indexes) select.options[index].selected = true;
  if (announce) announceChange(select);
}
