// Roles, names and states: what an element is called in a snapshot and in a message.

const NAME_LIMIT = 120;
const WIDGET_ROLES = new Set(
  `button link checkbox radio textbox searchbox combobox listbox option menuitem menuitemcheckbox
   menuitemradio tab switch slider spinbutton treeitem`.split(/\s+/),
);
const LANDMARK_ROLES = new Set(
  "main navigation banner contentinfo complementary form region search dialog alertdialog iframe".split(" "),
);
/** Roles whose text is a value or a list of choices, and so no name. */
const VALUE_ROLES = new Set(["textbox", "searchbox", "listbox", "spinbutton", "slider"]);
const TAG_ROLES = new Map(
  Object.entries({
    button: "button",
    summary: "button",
    textarea: "textbox",
    select: "combobox",
    option: "option",
    main: "main",
    nav: "navigation",
    aside: "complementary",
    form: "form",
    search: "search",
    dialog: "dialog",
    iframe: "iframe",
    frame: "iframe",
    h1: "heading",
    h2: "heading",
    h3: "heading",
    h4: "heading",
    h5: "heading",
    h6: "heading",
  }),
);
const INPUT_ROLES = new Map(
  Object.entries({
    button: "button",
    submit: "button",
    reset: "button",
    image: "button",
    file: "button",
    checkbox: "checkbox",
    radio: "radio",
    range: "slider",
  }),
);

/** @param {string} text @param {number} limit */
function tidy(text, limit = NAME_LIMIT) {
  if (!text) return text;
  // Control and zero-width characters would let a page forge or hide part of a line.
  const line = text
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/[\u200b\u2060\u202a-\u202e]/g, "")
    .replaceAll('"', "'")
    .trim();
  if (line.length <= limit) return line;
  const characters = [...line.slice(0, limit * 2)];
  return characters.length <= limit ? line : `${characters.slice(0, limit - 1).join("")}…`;
}

/** @param {Element} element */
function isEditingHost(element) {
  if (!(element instanceof HTMLElement) || !element.isContentEditable) return false;
  return element === document.body || !element.parentElement?.isContentEditable;
}

/** @param {Element} element */
function roleOf(element) {
  const given = element.getAttribute("role")?.trim().split(/\s+/)[0].toLowerCase();
  if (given && /^[a-z-]+$/.test(given) && given !== "presentation" && given !== "none") return given;
  const tag = builtIn(element, "localName");
  if (element instanceof HTMLInputElement) return INPUT_ROLES.get(element.type) ?? "textbox";
  if ((tag === "a" || tag === "area") && element.hasAttribute("href")) return "link";
  if (tag === "header" || tag === "footer") {
    if (element.parentElement?.closest("article, aside, main, nav, section")) return tag;
    return tag === "header" ? "banner" : "contentinfo";
  }
  if (tag === "section" && matches(element, "[aria-label], [aria-labelledby]")) return "region";
  return TAG_ROLES.get(tag) ?? (isEditingHost(element) ? "textbox" : tag);
}

/** Whether the markup alone says that a user can operate `element`.
 * @param {Element} element @param {string} role */
function isWidget(element, role = roleOf(element)) {
  if (WIDGET_ROLES.has(role)) return true;
  if (!hasAttributes(element)) return false;
  const tabindex = element.getAttribute("tabindex");
  if (tabindex !== null && !tabindex.startsWith("-")) return true;
  return matches(
    element,
    "a[href], button, input, select, textarea, [onclick], [draggable=true], [aria-haspopup]",
  );
}

/** The drawn text under `root`, as far as `limit` needs.
 * @param {Element} root @param {number} limit @param {(element: Element) => boolean} [skips] */
function textOf(root, limit, skips) {
  const only = builtIn(root, "firstChild");
  if (only instanceof Text && !builtIn(only, "nextSibling") && !shadowOf(root)) return tidy(only.data, limit);
  let text = "";
  /** @type {(Node | string)[]} */
  const stack = childrenOf(root).reverse();
  for (let node = stack.pop(); node !== undefined && text.length <= limit * 2; node = stack.pop()) {
    if (typeof node === "string" || node instanceof Text) {
      const piece = (typeof node === "string" ? node : node.data).replace(/\s+/g, " ");
      text += text.endsWith(" ") ? piece.trimStart() : piece;
    } else if (
      node instanceof Element &&
      !matches(node, "script, style, select, textarea") &&
      !skips?.(node)
    ) {
      const { display, visibility } = getComputedStyle(node);
      if (display === "none" || visibility !== "visible") continue;
      const label = node.getAttribute("aria-label") || node.getAttribute("alt");
      const gap = label || display !== "inline" || builtIn(node, "localName") === "br" ? " " : "";
      stack.push(gap);
      for (const child of label ? [label] : childrenOf(node).reverse()) stack.push(child);
      stack.push(gap);
    }
  }
  return tidy(text, limit);
}

/** @param {Element} element @returns {HTMLLabelElement[]} */
function labelsOf(element) {
  // Reading `labels` searches the whole document, which is too slow to do for every button.
  if (element instanceof HTMLButtonElement && !element.id && !element.closest("label")) return [];
  return "labels" in element && element.labels instanceof NodeList
    ? [.../** @type {NodeListOf<HTMLLabelElement>} */ (element.labels)]
    : [];
}

/** @param {Element} element @param {string} role */
function nameOf(element, role) {
  /** @param {string} name */
  const given = (name) => tidy(element.getAttribute(name) ?? "");
  /** @param {(Element | null)[]} sources */
  const joined = (sources) =>
    tidy(sources.map((source) => (source ? textOf(source, NAME_LIMIT) : "")).join(" "));
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const labelIds = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const labelled =
    given("aria-label") || joined(labelIds.map((id) => root.getElementById(id))) || joined(labelsOf(element));
  if (labelled) return labelled;
  if (element instanceof HTMLInputElement && role === "button" && element.type !== "file") {
    return (
      given("value") || given("alt") || given("title") || (element.type === "reset" ? "Reset" : "Submit")
    );
  }
  const hasOwnText = !LANDMARK_ROLES.has(role) && !VALUE_ROLES.has(role) && !isField(element);
  const own = hasOwnText ? textOf(element, NAME_LIMIT) : "";
  return (
    own ||
    given("placeholder") ||
    given("aria-placeholder") ||
    given("data-placeholder") ||
    given("title") ||
    given("alt")
  );
}

/** @param {Element} element
 * @returns {element is HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} */
function isField(element) {
  return (
    element instanceof HTMLInputElement ||
    element instanceof HTMLTextAreaElement ||
    element instanceof HTMLSelectElement
  );
}

/** Null for an element that cannot be checked. @param {Element} element */
function checkedOf(element) {
  if (element instanceof HTMLInputElement && (element.type === "checkbox" || element.type === "radio")) {
    return element.checked;
  }
  const stated = element.getAttribute("aria-checked") ?? element.getAttribute("aria-pressed");
  return stated === null ? null : stated === "true";
}

/** @param {Element} element */
function isDisabled(element) {
  return matches(element, ":disabled") || element.closest("[aria-disabled=true], button:disabled") !== null;
}

/** What a field holds, or null for an element that is no field. @param {Element} element */
function fieldValue(element) {
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (element instanceof HTMLInputElement) {
    if (element.type === "file") return [...(element.files ?? [])].map((file) => file.name).join(", ");
    return INPUT_ROLES.has(element.type) && element.type !== "range" ? null : element.value;
  }
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLElement && element.isContentEditable)
    return element.innerText.replace(/\n$/, "");
  return element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow");
}

/** The words that follow an element's name in a snapshot. @param {Element} element @param {string} role */
function stateOf(element, role) {
  if (!hasAttributes(element) && !isField(element) && builtIn(element, "localName") !== "summary") {
    return isDisabled(element) ? " disabled" : "";
  }
  let state = "";
  if (checkedOf(element)) state += " checked";
  if (element.getAttribute("aria-selected") === "true") state += " selected";
  if (isDisabled(element)) state += " disabled";
  if (matches(element, "input[readonly], textarea[readonly]")) state += " readonly";
  if (matches(element, "[aria-expanded=true], details[open] > summary")) state += " expanded";
  if (element.getAttribute("aria-invalid") === "true") state += " invalid";
  if (element instanceof HTMLInputElement && /^(file|date|time|month|week|color)/.test(element.type)) {
    state += ` type=${element.type}`;
  }
  const isCustomCombobox = role === "combobox" && !isField(element);
  const value = tidy(isCustomCombobox ? textOf(element, NAME_LIMIT) : (fieldValue(element) ?? ""));
  if (value) state += ` value="${isSecret(element) ? "••••" : value}"`;
  if (element instanceof HTMLSelectElement) {
    state += ` options="${tidy(
      [...element.options]
        .slice(0, 100)
        .map((option) => option.label)
        .join(" | "),
      200,
    )}"`;
  }
  return state;
}

/** A short description for a message, such as `<div id="veil"> "We use cookies"`. @param {Element} element */
function describe(element) {
  const mark = ["id", "class"].find((name) => element.getAttribute(name));
  const marked = mark ? ` ${mark}="${tidy(element.getAttribute(mark) ?? "", 40)}"` : "";
  const name = tidy(nameOf(element, roleOf(element)), 60);
  return `<${builtIn(element, "localName")}${marked}>${name ? ` "${name}"` : ""}`;
}
