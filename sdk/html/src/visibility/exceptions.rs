//! Cases where an element's tag or purpose decides its visibility, whatever its style says.

use crate::scan::{mentions, words};
use crate::{Node, Tag};

/// The most nodes in an icon, a label or a repeated value.
const MAX_SHORT_NODES: usize = 8;

/// Whether a browser never draws the element.
pub(super) fn is_unrendered(node: Node) -> bool {
    match node.tag() {
        Tag::Script => !crate::write::is_tex(node),
        Tag::Style | Tag::Template | Tag::Noembed | Tag::Noframes | Tag::Title => true,
        Tag::Datalist | Tag::Canvas | Tag::Meta | Tag::Link | Tag::Base => true,
        Tag::Svg => !has_drawn_text(node),
        Tag::Foreign | Tag::ForeignHost => {
            matches!(
                node.name(),
                "title" | "desc" | "defs" | "style" | "script" | "metadata" | "symbol"
            )
        }
        Tag::Input => node.attr_is("type", "hidden"),
        _ => false,
    }
}

fn has_drawn_text(svg: Node) -> bool {
    let draws_text =
        |parent: Node| !parent.tag().is_foreign() || matches!(parent.name(), "text" | "tspan");
    svg.find_all(Tag::Text).any(|text| text.parent().is_some_and(draws_text))
}

/// Whether a hidden element holds the page's content, which a page hides only while it loads: it has
/// the only headline, most of `<main>`, or most of the body.
pub(super) fn wraps_page(node: Node) -> bool {
    const MIN_NODE_COUNT: usize = 100;
    let (size, body) = (node.range().len(), node.html.body());
    // Few elements are this large, which bounds the cost of the searches.
    if size <= MIN_NODE_COUNT || size * 20 < body.range().len() {
        return false;
    }
    let is_most_of = |outer: Node| size * 2 > outer.range().len();
    let main = node.ancestors().find(|ancestor| ancestor.tag() == Tag::Main);
    match node.find(Tag::H1) {
        Some(_) => {
            is_most_of(body) || body.find_all(Tag::H1).all(|headline| node.contains(headline))
        }
        None => {
            main.is_some_and(is_most_of)
                || (size > 10 * MIN_NODE_COUNT
                    && is_most_of(body)
                    && body.find(Tag::Script).is_some())
        }
    }
}

/// Whether a page builder reveals the element as it scrolls into view.
pub(super) fn is_revealed_on_scroll(node: Node) -> bool {
    ["data-w-id", "data-aos", "data-framer-appear-id", "data-animate"]
        .iter()
        .any(|name| node.attr(name).is_some())
}

/// Whether a utility class such as `md:block` or `d-lg-flex` displays the element on some screens.
pub(super) fn is_responsive(class: &str) -> bool {
    words(class).any(|name| {
        let is_variant = name.contains(':') || name.starts_with("d-");
        is_variant
            && ["block", "flex", "grid", "inline", "table", "cell", "contents"]
                .iter()
                .any(|display| name.ends_with(display))
    })
}

/// Whether the element is a short text alternative, such as "Sale price" or "4 out of 5 stars".
pub(super) fn is_screen_reader_label(node: Node, class: &str) -> bool {
    const MAX_BYTES: usize = 48;
    node.range().len() <= MAX_SHORT_NODES
        && mentions(
            class,
            &[
                "sr-only",
                "sronly",
                "visually",
                "screen-reader",
                "screenreader",
                "offscreen",
                "a11y",
            ],
        )
        && node.subtree().map(Node::rendered_length).sum::<usize>() <= MAX_BYTES
}

/// Whether a hidden checkbox or radio button has a label that draws its state.
pub(super) fn is_restyled_input(input: Node) -> bool {
    let neighbors = [input.parent(), input.next_element(), input.previous_element()];
    input.attr_holds("type", &["checkbox", "radio"])
        && neighbors.into_iter().flatten().any(|node| node.tag() == Tag::Label)
}

/// `aria-hidden` hides nothing from the eye, but it marks icons, closed dialogs and cloned slides.
pub(super) fn is_icon_or_dialog(node: Node, class: &str) -> bool {
    let size = node.range().len();
    size > 1
        && ((size <= MAX_SHORT_NODES && mentions(class, &["icon", "material-symbols"]))
            || node.attr_is("role", "dialog")
            || words(class).any(|name| {
                name == "modal" || name.ends_with("-cloned") || name.ends_with("-duplicate")
            }))
}

/// An adjacent element without `aria-hidden` that has the same short text.
pub(super) fn find_twin(node: Node<'_>) -> Option<Node<'_>> {
    let is_short = |node: Node| (2..=2 * MAX_SHORT_NODES).contains(&node.range().len());
    if !is_short(node) || node.find(Tag::Img).is_some() {
        return None;
    }
    fn get_bytes(node: Node<'_>) -> impl Iterator<Item = u8> {
        node.subtree()
            .filter_map(Node::as_text)
            .flat_map(str::bytes)
            .filter(|byte| !byte.is_ascii_whitespace())
    }
    let mut neighbors = [node.previous_element(), node.next_element()].into_iter().flatten();
    neighbors.find(|&other| {
        is_short(other)
            && !other.attr_is("aria-hidden", "true")
            && get_bytes(other).eq(get_bytes(node))
    })
}
