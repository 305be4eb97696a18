// What stylesheets do to an element that its markup does not show.
//
// What stylesheets hide is marked with an inline style and not removed, so that the extractors
// apply one rule to fetched and rendered pages, and keep what a reader can open with a click.

const UNDRAWN_TAGS = new Set("base head link meta noscript script style template title".split(" "));
const PHRASE_TAGS = new Set(
  "a abbr b cite code data em i label mark output small span strong time".split(" "),
);
/** What Elementor, WOW.js, AOS and ScrollReveal keep invisible until it is scrolled to. */
const REVEALED_ON_SCROLL = ".elementor-invisible, .wow, [data-aos], [data-sr-id]";
const LINE_HOLDERS = new Set(["code", "div", "p", "span"]);
/** The declarations by which an extractor takes an element to have no size, or to be off the page. */
const CRAMPING =
  /(?<![\w-])((max-)?(width|height)\s*:\s*(0(?![.\d])|1px)|(margin-)?(left|top|right)\s*:\s*-\d{3})[^;]*;?/gi;
/** @type {[string, string]} */
const NO_GAPS = ["", ""];

/** @typedef {object} Look
 * @property {string} marks The declarations that make its inline style tell the truth.
 * @property {[string, string]} gaps
 * @property {boolean} hidden
 * @property {string} visibility
 * @property {boolean} tinyText
 * @property {boolean} keepsLines
 * @property {boolean} isRoomy Its inline style's `CRAMPING` declarations have no effect. */

/** @type {Look} */
const PLAIN_LOOK = {
  marks: "",
  gaps: NO_GAPS,
  hidden: false,
  visibility: "visible",
  tinyText: false,
  keepsLines: false,
  isRoomy: false,
};
/** @type {Look} */
const HIDDEN_LOOK = { ...PLAIN_LOOK, hidden: true };

/** Whether `element` is clipped to nothing, or placed where no scrolling reaches it.
 * @param {Element} element @param {CSSStyleDeclaration} style @param {string} display */
function isOutOfSight(element, style, display) {
  if (display === "inline" || display === "contents") return false;
  const { position, overflowY } = style;
  const placed = position === "absolute" || position === "fixed";
  const clips = overflowY === "hidden" || overflowY === "clip";
  // Each question costs time, and a bare element is seldom what a rule picks out to hide.
  if (!placed && !clips && !hasAttributes(element)) return false;
  if (placed && /^rect\(([01]px,? ?){4}\)/.test(style.clip)) return true;
  if (/^(inset\((50|100)%\)|circle\(0px)/.test(style.clipPath)) return !fadesIn(style);
  if (parseFloat(style.textIndent) <= -999) return true;
  const box = element.getBoundingClientRect();
  const isNarrow = box.width <= 1 && style.overflowX === overflowY;
  // Out-of-flow descendants escape the clip of a box that is not their containing block.
  if (clips && (isNarrow || box.height <= 1)) return placed || !hasEscapedChild(element);
  if (box.width === 0 && style.transform.startsWith("matrix(0, 0, 0, 0")) return true;
  if (box.right + scrollX >= -500 && box.bottom + scrollY >= -500) return false;
  const shift = Math.min(...[style.left, style.top, style.marginLeft].map((it) => parseFloat(it) || 0));
  // Slides of a carousel lie beside the window too, but inside a box that clips them.
  return shift <= -9000 || ((placed || shift <= -999) && !closest(parentOf(element), isScrollBox));
}

/** @param {Element} element */
function isScrollBox(element) {
  return isPageRoot(element)
    ? getComputedStyle(element).direction === "rtl"
    : getComputedStyle(element).overflow !== "visible";
}

/** @param {Element} element */
function hasEscapedChild(element) {
  return [...element.querySelectorAll("*")].some(
    (child) =>
      child instanceof HTMLElement &&
      ["absolute", "fixed"].includes(getComputedStyle(child).position) &&
      child.checkVisibility() &&
      !element.contains(child.offsetParent),
  );
}

/** Whether a transparent element is waiting to fade in, as many do until scrolled to.
 * @param {CSSStyleDeclaration} style */
function fadesIn(style) {
  const eases = /opacity|all/.test(style.transitionProperty) && /[1-9]/.test(style.transitionDuration);
  // Script libraries leave no such sign, but start what they will reveal a little out of place.
  return eases || style.animationName !== "none" || style.transform !== "none";
}

/** Whether the words of two neighbours stand apart, with no space in the text to show it.
 * @param {Node | null} left @param {Node | null} right
 * @param {RegExp} joint What the two characters that meet must be like, since measuring is slow. */
function standApart(left, right, joint) {
  if (!left || !right || !joint.test(`${left.textContent?.at(-1)}${right.textContent?.[0]}`)) return false;
  return rangeOf(right).getBoundingClientRect().left - rangeOf(left).getBoundingClientRect().right > 2;
}

/** What keeps the words of `element` from running into its neighbours', before and after it.
 * @param {Element} element @param {string} tag @param {string} display @returns {[string, string]} */
function gapsOf(element, tag, display) {
  // The parser drops the tags of a cell that is in no row.
  const isLooseCell = (tag === "td" || tag === "th") && !(element.parentNode instanceof HTMLTableRowElement);
  if (!PHRASE_TAGS.has(tag) && !tag.includes("-") && !isLooseCell) return NO_GAPS;
  if (/^(block|flex|grid|list-item|table)/.test(display)) return [" ", " "];
  if (display === "inline" && !hasAttributes(element)) return NO_GAPS;
  const joint = display === "inline" ? /^(\d\w|\w\d)$/ : /^\S\S$/;
  return [
    standApart(element.previousSibling, element, joint) ? " " : "",
    standApart(element, element.nextSibling, joint) ? " " : "",
  ];
}

/** Whether `element` has room on the page, though its inline style says that it has none.
 * @param {Element} element @param {string} inline */
function beliesItsStyle(element, inline) {
  if (inline.search(CRAMPING) < 0) return false;
  const box = element.getBoundingClientRect();
  return box.width > 1 && box.height > 1 && box.right + scrollX > 0 && box.bottom + scrollY > 0;
}

/** @param {Element} element @param {string} tag @param {Look} parent @returns {Look} */
function lookOf(element, tag, parent) {
  if (parent.hidden || UNDRAWN_TAGS.has(tag)) return HIDDEN_LOOK;
  const style = getComputedStyle(element);
  const { display, opacity, visibility, fontSize } = style;
  const gaps = gapsOf(element, tag, display);
  // Pages hide their whole body while they load, to avoid a flash of unstyled text.
  const isPage = (tag === "body" || tag === "html" || tag === "frameset") && isPageRoot(element);
  if (!isPage && (display === "none" || isOutOfSight(element, style, display))) {
    return { ...HIDDEN_LOOK, marks: "display:none;", gaps };
  }
  if (!isPage && opacity === "0" && !fadesIn(style)) return { ...HIDDEN_LOOK, marks: "opacity:0;", gaps };
  const tinyText = fontSize === "0px";
  const inline = element.getAttribute("style") ?? "";
  let marks = "";
  if (!isPage && (visibility !== parent.visibility || inline.includes("visibility"))) {
    marks += `visibility:${matches(element, REVEALED_ON_SCROLL) ? "visible" : visibility};`;
  }
  if (tinyText !== parent.tinyText) marks += `font-size:${fontSize};`;
  if (
    LINE_HOLDERS.has(tag) &&
    !parent.keepsLines &&
    hasAttributes(element) &&
    style.whiteSpace.startsWith("pre")
  ) {
    marks += "white-space:pre;";
  }
  const keepsLines = parent.keepsLines || tag === "pre" || marks.endsWith("pre;");
  const isRoomy = inline !== "" && beliesItsStyle(element, inline);
  if (isRoomy || (inline && /display\s*:\s*none/i.test(inline))) marks += `display:${display};`;
  if (inline && /opacity\s*:\s*0(?!\.[1-9])/i.test(inline)) marks += "opacity:1;";
  return { marks, gaps, hidden: false, visibility, tinyText, keepsLines, isRoomy };
}
