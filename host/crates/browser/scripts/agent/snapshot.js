// Lists what a user can operate, and says whether a listed element still is what it was.

const ROW_SELECTOR = "tr, li, article, fieldset, [role=row], [role=listitem], [role=article]";
/** Characters of row text shown: the first length that tells a group's rows apart. */
const ROW_LIMITS = [60, 240];
const CONTEXT_ROLES = new Set(["heading", "alert", "status"]);

/** Elements with a click listener, which only the protocol can see. @type {WeakSet<Element>} */
const listening = new WeakSet();
/** The row that a snapshot last showed for an element.
 * @type {WeakMap<Element, { row: WeakRef<Element>, limit: number, text: string }>} */
const shownRows = new WeakMap();

/** @typedef {{ element: Element, depth: number, role: string, name: string, operable: boolean, row: string }} Listed */

/** @param {Node[]} nodes */
function addListening(...nodes) {
  for (const node of nodes) if (node instanceof Element) listening.add(node);
}

/** What is drawn in an element's place: the label of a checkbox, radio button or file input that is
 * styled away, or the image of an area.
 * @param {Element} element */
function standInFor(element) {
  if (element instanceof HTMLAreaElement) return imageFor(element) ?? null;
  if (!matches(element, "input:is([type=checkbox], [type=radio], [type=file])")) return null;
  return labelsOf(element).find(isVisible) ?? null;
}

/** Whether an element without a role invites a click.
 * @param {Element} element @param {boolean} startsPointer It shows a hand, and its parent does not. */
function looksClickable(element, startsPointer) {
  if (!startsPointer && !listening.has(element)) return false;
  if (isPageRoot(element)) return false;
  if (element instanceof HTMLLabelElement && element.control) return false;
  // A listener on a container usually serves the controls inside it.
  const holdsControls =
    shadowOf(element) || element.querySelector("a[href], button, input, select, textarea, [role]");
  return startsPointer || !holdsControls || matches(element, "tr, li");
}

/** The listed elements under `root`, in document order. @param {Element} root @param {boolean} withContext */
function listElements(root, withContext) {
  /** @type {Listed[]} */
  const listed = [];
  /** @type {[Element, number, boolean][]} */
  const stack = [[root, 0, false]];
  for (let item = stack.pop(); item; item = stack.pop()) {
    const [element, depth, parentHasPointer] = item;
    if (element.getAttribute("aria-hidden") === "true" || element.hasAttribute("inert")) {
      if (!standInFor(element)) continue;
    }
    const style = getComputedStyle(element);
    const isUndrawn = style.display === "none";
    if (isUndrawn && !standInFor(element)) continue;

    const role = roleOf(element);
    const hasPointer = style.cursor === "pointer";
    const isFrame = frameIds.has(element);
    const operable =
      !isFrame && (isWidget(element, role) || looksClickable(element, hasPointer && !parentHasPointer));
    const isContext = withContext && (LANDMARK_ROLES.has(role) || CONTEXT_ROLES.has(role));
    const shown = (operable || isContext || isFrame) && (isVisible(element) || standInFor(element) !== null);
    if (shown) listed.push({ element, depth, role, name: nameOf(element, role), operable, row: "" });

    if (isUndrawn || element instanceof HTMLSelectElement) continue;
    for (const child of childElementsOf(element)) stack.push([child, depth + Number(shown), hasPointer]);
  }
  return listed;
}

/** A row's own words. Its controls are left out: their names repeat in every row.
 * @param {Element} row @param {Element} element @param {number} limit */
function rowText(row, element, limit) {
  const text = textOf(row, limit, (child) => child === element || matches(child, "button, [role=button]"));
  if (text) return text;
  const field = [...row.querySelectorAll("input[type=text], input:not([type])")].find(
    (input) => input !== element,
  );
  return field && !isSecret(field) ? tidy(fieldValue(field) ?? "", limit) : "";
}

/** Gives each of several elements with one role and name the text of its row. @param {Listed[]} twins */
function addRows(twins) {
  /** How many of the twins each ancestor holds, counted as far as two. @type {Map<Element, number>} */
  const held = new Map();
  for (const { element } of twins) {
    for (let above = parentOf(element); above && held.get(above) !== 2; above = parentOf(above)) {
      held.set(above, (held.get(above) ?? 0) + 1);
    }
  }
  const rows = twins.map(({ element }) => {
    let row = element;
    for (let above = parentOf(element); above && held.get(above) === 1; above = parentOf(above)) {
      row = above;
      if (matches(row, ROW_SELECTOR) && rowText(row, element, ROW_LIMITS[0])) break;
    }
    return row;
  });
  for (const limit of ROW_LIMITS) {
    twins.forEach((twin, index) => {
      const row = rows[index];
      twin.row = contextOf(row, twin.element, limit);
      shownRows.set(twin.element, { row: new WeakRef(row), limit, text: twin.row });
    });
    const cut = twins.map((twin) => twin.row).filter((row) => row.endsWith("…"));
    if (new Set(cut).size === cut.length) return;
  }
}

/** @param {Element} row The largest part that holds no twin of `element`.
 * @param {Element} element @param {number} limit */
function contextOf(row, element, limit) {
  return (row !== element && rowText(row, element, limit)) || precedingText(row, limit);
}

/** The words before an element in a list that wraps its rows in nothing, such as a grid.
 * @param {Element} element @param {number} limit */
function precedingText(element, limit) {
  const pieces = [];
  for (let node = element.previousSibling; node && pieces.length < 8; node = node.previousSibling) {
    if (node instanceof Element && matches(node, "button, [role=button], :has(button, [role=button])")) {
      if (pieces.join("").trim()) break;
    } else if (node instanceof Element || node instanceof Text) {
      pieces.unshift(node instanceof Text ? node.data : textOf(node, limit));
    }
  }
  return tidy(pieces.join(" "), limit);
}

/** What a field without a label is called in its form. @param {Element} element @param {string} name */
function fieldNameOf(element, name) {
  const given = name || !isField(element) ? "" : tidy(element.name || element.id, 40);
  return given && ` field="${given}"`;
}

/** The snapshot of this frame: for each line its element's number (0 for context), depth, role,
 * name, state, row text and frame id.
 * @param {number | null} scopeId @param {boolean} withContext */
function snapshot(scopeId, withContext) {
  const scope = scopeId === null ? null : elementOf(scopeId);
  // Twins are found over the whole document, so that scoping does not change an element's ref.
  const listed = document.documentElement ? listElements(document.documentElement, withContext) : [];
  const groups = Map.groupBy(
    listed.filter((item) => item.operable),
    (item) => `${item.role} ${item.name}`,
  );
  for (const twins of groups.values()) if (twins.length > 1) addRows(twins);
  const shown = scopeId === null ? listed : listed.filter((item) => scope && contains(scope, item.element));
  const base = shown[0]?.depth ?? 0;
  return shown.map(({ element, depth, role, name, operable, row }) => [
    operable ? idOf(element) : 0,
    Math.max(0, depth - base),
    role,
    name,
    operable ? fieldNameOf(element, name) + stateOf(element, role) : "",
    row,
    frameIds.get(element) ?? null,
  ]);
}

/** @typedef {{ role: string, name: string, row: string }} Identity */

/** A list that had one row shows no row text, and may give that row's node to another as it grows.
 * @param {Element} element @param {string} role @param {string} name */
function hasTwinInOtherRow(element, role, name) {
  const row = element.parentElement?.closest(ROW_SELECTOR);
  const rows = [row?.previousElementSibling, row?.nextElementSibling];
  return rows
    .flatMap((other) => [...(other?.getElementsByTagName(builtIn(element, "localName")) ?? [])])
    .some(
      (other) =>
        roleOf(other) === role &&
        nameOf(other, role) === name &&
        isWidget(other) &&
        isVisible(other) &&
        !other.closest("[aria-hidden=true], [inert]"),
    );
}

/** How `element` differs from what a snapshot showed, or null if it does not.
 * @param {Element} element @param {Identity | null} shown */
function changeIn(element, shown) {
  if (!shown) return null;
  // Hidden text does not count towards a name, so a hidden element is judged when it shows again.
  if (!isVisible(element) && !standInFor(element)) return null;
  const role = roleOf(element);
  const name = nameOf(element, role);
  if (role !== shown.role || name !== shown.name) return `it is now [${role}] "${name}"`;
  if (!shown.row) {
    const isNewTwin = shownRows.get(element)?.text !== "" && hasTwinInOtherRow(element, role, name);
    return isNewTwin ? "other rows now have its like, and it may stand for any of them" : null;
  }
  const { row: held, limit = 0 } = shownRows.get(element) ?? {};
  const row = held?.deref();
  if (!row || !contains(row, element)) return "it has moved to another row";
  const text = contextOf(row, element, limit);
  return text === shown.row ? null : `its row now reads "${text}"`;
}
