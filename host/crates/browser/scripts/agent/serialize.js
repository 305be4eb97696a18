// Writes the live page as one HTML document for the extractors.

const VOID_TAGS = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
/** Elements that hold a frame, a secret, other nodes than their children, or text that is not escaped. */
const REWRITTEN_TAGS = new Set(
  `embed frame frameset iframe input noembed noframes noscript object plaintext pre script slot style
   template textarea xmp`.split(/\s+/),
);
const BLOCKS =
  "article, aside, blockquote, div, dl, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hr, li, nav, ol, p, pre, section, table, ul";
const URL_ATTRIBUTES = new Set(["href", "src", "poster", "action", "data-src"]);
const WITH_URL = [...URL_ATTRIBUTES].map((name) => `[${name}]`).join();
/** @type {Record<string, string>} */
const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** @param {string} text */
function escapeText(text) {
  return text.replace(/[&<>]/g, (character) => ESCAPES[character]);
}

/** @param {string} name @param {string} value */
function attribute(name, value) {
  return ` ${name}="${value.replace(/[&"<>]/g, (character) => ESCAPES[character])}"`;
}

/** What an input holds now, where its attributes say what it began with. @param {HTMLInputElement} input */
function stateAttributes(input) {
  if (input.type === "checkbox" || input.type === "radio") {
    return (input.checked ? attribute("checked", "") : "") + attribute("value", input.value);
  }
  return input.value && !isSecret(input) ? attribute("value", input.value) : "";
}

/** @param {Element} element @param {Look} look @param {boolean} framed */
function attributesOf(element, { marks, hidden, isRoomy }, framed) {
  // A sheet has had its say, and one from a shadow root must not apply to the whole page.
  const isSheet = element instanceof HTMLStyleElement;
  let written = isSheet ? attribute("media", "not all") : "";
  const isInput = element instanceof HTMLInputElement;
  const isOption = element instanceof HTMLOptionElement;
  let style = "";
  for (const name of element.getAttributeNames()) {
    let value = element.getAttribute(name) ?? "";
    if (name === "style" && marks) {
      style = (isRoomy ? value.replace(CRAMPING, "") : value).trim().replace(/;?$/, ";");
      continue;
    }
    if ((name === "hidden" && !hidden) || name === "srcdoc") continue;
    if ((isInput && (name === "value" || name === "checked")) || (name === "media" && isSheet)) continue;
    if (isOption && name === "selected") continue;
    // A frame's content joins a document that has another base URL.
    if (framed && URL_ATTRIBUTES.has(name)) value = URL.parse(value, document.baseURI)?.href ?? value;
    written += attribute(name, value);
  }
  if (isInput) written += stateAttributes(element);
  if (isOption && element.selected) written += attribute("selected", "");
  return marks ? written + attribute("style", style + marks) : written;
}

/** Whether the browser's own markup for `element` would not do, its style aside.
 * @param {Element} element @param {string} tag @param {boolean} framed */
function needsRewriting(element, tag, framed) {
  if (REWRITTEN_TAGS.has(tag) || shadowOf(element)) return true;
  if (element instanceof HTMLOptionElement && element.selected !== element.defaultSelected) return true;
  if (!hasAttributes(element)) return false;
  return element.hasAttribute("hidden") || (framed && matches(element, WITH_URL));
}

/** The look of each element that is written here: those that need rewriting, and those around them.
 * The browser writes the rest, which is most of a page, several times faster.
 * @param {Element} root @param {boolean} framed */
function rewrittenUnder(root, framed) {
  /** @type {Map<Element, Look>} */
  const rewritten = new Map();
  const commented = new Set(commentParents(root));
  // An XML document's own markup has empty-element tags, which HTML does not read as such.
  const isXml = document.contentType !== "text/html";
  /** @typedef {{ element: Element, look: Look, parent: Visit | null }} Visit */
  /** @type {Visit[]} */
  const stack = [{ element: root, look: PLAIN_LOOK, parent: null }];
  for (let visit = stack.pop(); visit; visit = stack.pop()) {
    const { element, parent } = visit;
    const tag = builtIn(element, "localName");
    const look = (visit.look = lookOf(element, tag, visit.look));
    if (
      isXml ||
      !parent ||
      look.marks ||
      look.gaps[0] ||
      look.gaps[1] ||
      commented.has(element) ||
      needsRewriting(element, tag, framed)
    ) {
      for (let up = /** @type {Visit | null} */ (visit); up && !rewritten.has(up.element); up = up.parent) {
        rewritten.set(up.element, up.look);
      }
      const shadow = shadowOf(element);
      if (shadow) for (const holder of commentParents(shadow)) commented.add(holder);
    }
    for (const child of childElementsOf(element)) stack.push({ element: child, look, parent: visit });
  }
  return rewritten;
}

/** Whether a paragraph holds a hidden block. Parsed again, that would end the paragraph, and with it
 * whatever hides the block.
 * @param {Element} paragraph @param {Map<Element, Look>} rewritten */
function hidesBlock(paragraph, rewritten) {
  const stack = [paragraph];
  for (let element = stack.pop(); element; element = stack.pop()) {
    const look = rewritten.get(element);
    if (look?.hidden && (shadowOf(element) ?? element).querySelector(BLOCKS)) return true;
    if (look) for (const child of childElementsOf(element)) stack.push(child);
  }
  return false;
}

/** Comments are left out: frameworks put them in the middle of a text. @param {Node} root */
function* commentParents(root) {
  const comments = document.createTreeWalker(root, NodeFilter.SHOW_COMMENT);
  while (comments.nextNode()) yield comments.currentNode.parentNode;
}

/** The document as HTML. Items alternate: markup, the id of a frame to insert, markup, and so on.
 * @param {boolean} framed Write only the body, for insertion into the parent's document. */
function serialize(framed) {
  const root = framed ? document.body : document.documentElement;
  if (!root) return [""];
  const rewritten = rewrittenUnder(root, framed);
  const parts = [];
  let html = framed || !document.doctype ? "" : "<!DOCTYPE html>";
  /** @type {(string | Node)[]} */
  const stack = [root];
  for (let node = stack.pop(); node !== undefined; node = stack.pop()) {
    if (typeof node === "string") html += node;
    else if (node instanceof Text) html += escapeText(node.data);
    if (!(node instanceof Element)) continue;
    const look = rewritten.get(node);
    if (!look) {
      html += builtIn(node, "outerHTML");
      continue;
    }

    const { marks, gaps, hidden } = look;
    let tag = builtIn(node, "localName");
    const frameId = frameIds.get(node);
    const showsFrame = frameId !== undefined && !hidden && isFrameShown(node);
    const isFrameBody = framed && node === root;
    if (showsFrame || isFrameBody || tag === "frameset") tag = "div";
    if (tag === "p" && hidesBlock(node, rewritten)) tag = "div";
    if (tag === "xmp" || tag === "plaintext") tag = "pre";
    const children = childrenOf(node);
    const isWrapper = node instanceof HTMLSlotElement && !marks;
    if (!isWrapper) html += `${gaps[0]}<${tag}${attributesOf(node, look, framed)}>`;
    if (VOID_TAGS.has(tag)) continue;
    if (!isWrapper) stack.push(`</${tag}>${gaps[1]}`);

    if (showsFrame) {
      parts.push(html, frameId);
      html = "";
    } else if (node instanceof HTMLScriptElement || node instanceof HTMLStyleElement) {
      html += (node.textContent ?? "").replace(
        /<(?=\/(script|style)|!--)/gi,
        tag === "script" ? "\\u003c" : "\\3c ",
      );
    } else if (node instanceof HTMLTextAreaElement) {
      html += isSecret(node) ? "" : `\n${escapeText(node.value)}`;
    } else if (node instanceof HTMLTemplateElement) {
      html += node.innerHTML;
    } else if (tag !== "noscript" && tag !== "iframe") {
      // The parser drops one line break after these start tags.
      if (tag === "pre" && children[0]?.nodeValue?.startsWith("\n")) html += "\n";
      for (const child of children.reverse()) stack.push(child);
    }
  }
  parts.push(html);
  return parts;
}

/** Tracking pixels are frames too. @param {Element} owner */
function isFrameShown(owner) {
  const { width, height } = owner.getBoundingClientRect();
  return width > 2 && height > 2;
}

/** The page's text if it is not HTML, as Chromium wraps it in a `pre` for display. */
function plainText() {
  const isMarkup = /html|xml/.test(document.contentType);
  const text = isMarkup ? null : document.querySelector("body > pre")?.textContent;
  return typeof text === "string" ? { contentType: document.contentType, text } : null;
}

/** The visible text that starts within each band of the page.
 * @param {[number, number][]} bands Top and bottom, in CSS pixels from the top of the page. */
function textInBands(bands) {
  const texts = bands.map(() => "");
  let lastTop = -1;
  /** @type {[Node, Element][]} */
  const stack = document.body ? [[document.body, document.body]] : [];
  for (let item = stack.pop(); item; item = stack.pop()) {
    const [node, parent] = item;
    if (node instanceof Element && !lookOf(node, builtIn(node, "localName"), PLAIN_LOOK).hidden) {
      const isClosed = node instanceof HTMLDetailsElement && !node.open;
      const children = isClosed ? [...node.querySelectorAll(":scope > summary")] : childrenOf(node);
      for (const child of children.reverse()) stack.push([child, node]);
    } else if (
      node instanceof Text &&
      node.data.trim() &&
      getComputedStyle(parent).visibility === "visible"
    ) {
      const box = rangeOf(node).getBoundingClientRect();
      const top = box.top + scrollY;
      const band = bands.findIndex(([from, to]) => top >= from && top < to);
      if (band < 0 || box.width === 0) continue;
      texts[band] += (Math.abs(top - lastTop) > 4 ? "\n" : "") + node.data.replace(/\s+/g, " ");
      lastTop = top;
    }
  }
  return texts.map((text) => text.trim());
}

/** What the page shows of a Cloudflare challenge. */
function challenge() {
  const declared = [...document.scripts].some((script) => script.text.includes("_cf_chl_opt"));
  const waiting = /^just a moment/i.test(document.title);
  const tokens = [...document.querySelectorAll("[name=cf-turnstile-response]")];
  const widget = "script[src*='/turnstile/v'], .cf-turnstile, #cf-turnstile, #cf_turnstile";
  return {
    interstitial:
      waiting || (declared && document.querySelector("#challenge-error-text, .main-wrapper") !== null),
    embedded: document.querySelector(widget) !== null,
    hasTokenField: tokens.length > 0,
    hasToken: tokens.some((field) => field instanceof HTMLInputElement && field.value !== ""),
  };
}
