//! Whether a control on the page opens a hidden element.

use rustc_hash::FxHashSet;

use super::tabs::has_tab_word;
use crate::scan::{mentions, words};
use crate::{Html, Node, Tag};

/// Words in the class or id of a panel. They count only together with a control.
const PANEL_WORDS: &[&str] = &[
    "accordion",
    "collaps",
    "tab-",
    "tab_",
    "tabs",
    "tabpane",
    "tabcontent",
    "tabbed",
    "faq",
    "answer",
    "spoiler",
    "expand",
    "toggle",
    "more",
    "disclosure",
    "panel",
    "slide",
    "carousel",
];

/// Words in the class of an element that a script turns into a control.
const TRIGGER_WORDS: &[&str] =
    &["toggle", "trigger", "question", "title", "head", "btn", "button", "more", "label"];

/// Words in the label of a control that opens what is beside it.
const OPENING_WORDS: &[&str] =
    &["more", "show", "expand", "reveal", "view all", "see all", "details", "answer"];

/// Attributes by which a control names the element that it opens.
const TARGET_ATTRIBUTES: &[&str] =
    &["aria-controls", "data-target", "data-bs-target", "data-tab", "popovertarget", "commandfor"];

/// How many nodes of a neighboring element are searched for a control.
const SEARCH_LENGTH: usize = 24;

pub(super) struct Controls<'a> {
    html: &'a Html<'a>,
    /// Whether scripts or linked style sheets can change what the page shows.
    pub is_dynamic: bool,
    /// Bounds the work on a page that is made of hidden panels. Later ones count as opened.
    remaining_searches: usize,
    /// The ids that controls name, collected on first use.
    target_ids: Option<FxHashSet<&'a str>>,
}

/// The ids that an attribute names, if it is one by which a control does so.
pub(super) fn get_target_ids<'a>(
    name: &str,
    value: &'a str,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_named = |expected: &str| name.eq_ignore_ascii_case(expected);
    let fragment = value.strip_prefix('#').filter(|_| is_named("href"));
    let script = if is_named("onclick") { value } else { "" };
    let list = if TARGET_ATTRIBUTES.iter().copied().any(is_named) { value } else { "" };
    let literals = script.split(['\'', '"']).skip(1).step_by(2);
    fragment.into_iter().chain(literals.chain(words(list)).map(|id| id.trim_start_matches('#')))
}

/// Whether a click on the element acts within the page.
pub(super) fn is_control(node: Node) -> bool {
    match node.tag() {
        Tag::Text => false,
        Tag::Button => !node.attr_is("type", "submit"),
        Tag::Summary | Tag::Label => true,
        Tag::Input => node.attr_holds("type", &["button", "checkbox", "radio"]),
        Tag::A
            if node.attr("href").is_none_or(|href| {
                href.is_empty() || href.starts_with('#') || href.starts_with("javascript:")
            }) =>
        {
            true
        }
        _ => {
            is_disclosure_control(node)
                || node.attr_is("role", "button")
                || node.attr_is("role", "tab")
                || node.attr_is("tabindex", "0")
                || node.attrs().take(16).any(|(name, _)| name.ends_with("click"))
        }
    }
}

fn is_disclosure_control(node: Node) -> bool {
    node.attr("aria-expanded")
        .or(node.attr("data-toggle"))
        .or(node.attr("data-bs-toggle"))
        .is_some()
}

fn has_panel_name(node: Node) -> bool {
    // The body's classes describe the page, as `sidebar-collapsed` does.
    node.tag() != Tag::Body
        && node.is_brief()
        && (node.attr_holds("class", PANEL_WORDS)
            || node.attr_holds("id", PANEL_WORDS)
            || node.has_class("tab"))
}

fn has_menu_name(node: Node) -> bool {
    const WORDS: &[&str] = &["menu", "dropdown"];
    node.tag() != Tag::Body
        && node.is_brief()
        && (node.attr_holds("class", WORDS) || mentions(node.name(), WORDS))
}

fn has_opening_label(control: Node) -> bool {
    let mut texts = control.subtree().take(8).filter_map(Node::as_text);
    is_control(control) && texts.any(|text| text.len() < 200 && mentions(text, OPENING_WORDS))
}

fn is_small(node: Node) -> bool {
    node.range().len() <= SEARCH_LENGTH
}

/// The nearest rendered siblings in the direction of `step`.
fn get_siblings<'a>(
    node: Node<'a>,
    step: fn(Node<'a>) -> Option<Node<'a>>,
) -> impl Iterator<Item = Node<'a>> {
    let siblings = std::iter::successors(step(node), move |sibling| step(*sibling));
    siblings.take(32).filter(|sibling| !matches!(sibling.tag(), Tag::Style | Tag::Script))
}

/// Searches the first `length` nodes of `neighbor`. A control that names its target opens nothing else.
fn contains_control<'a>(
    neighbor: Option<Node<'a>>,
    length: usize,
    predicate: impl Fn(Node<'a>) -> bool,
) -> bool {
    let nodes = neighbor.into_iter().flat_map(|neighbor| neighbor.subtree().take(length));
    nodes
        .filter(|node| node.is_element() && node.is_brief())
        .take_while(|node| node.attr("aria-controls").is_none())
        .any(predicate)
}

impl<'a> Controls<'a> {
    pub fn new(html: &'a Html<'a>, has_linked_styles: bool) -> Self {
        let has_scripts =
            html.root().find_all(Tag::Script).any(|script| !script.attr_holds("type", &["json"]));
        Self {
            html,
            is_dynamic: has_scripts || has_linked_styles,
            remaining_searches: 10_000 + html.strings.source.len() / 1024,
            target_ids: None,
        }
    }

    /// `is_hidden_by_rule` says that a style sheet hides `node`, and none of its own attributes does.
    #[inline(never)]
    pub fn opens_element(&mut self, node: Node<'a>, is_hidden_by_rule: bool) -> bool {
        let is_region =
            |node: Node| node.attr_is("role", "region") && node.attr("aria-labelledby").is_some();
        // An animation's wrapper may be hidden in place of the panel in it.
        let only_child = node
            .child_elements()
            .take(4)
            .find(|child| child.tag() != Tag::Style)
            .filter(|child| child.next_element().is_none());
        let panels = || std::iter::once(node).chain(only_child);
        panels().any(|panel| panel.attr_is("role", "tabpanel") || is_region(panel))
            || (node.tag() != Tag::Button
                && !is_disclosure_control(node)
                && self.has_adjacent_control(node, is_hidden_by_rule))
            || panels()
                .filter_map(|panel| panel.attr("id"))
                .any(|id| !id.is_empty() && self.get_target_ids().contains(id))
    }

    fn has_adjacent_control(&mut self, node: Node<'a>, is_hidden_by_rule: bool) -> bool {
        // A panel may be the first child of a wrapper that follows its control.
        let previous = std::iter::once(node)
            .chain(node.ancestors().take(2).filter(|_| node.tag().is_block()))
            .find_map(|node| get_siblings(node, Node::previous_element).next());
        // A "Read more" link often follows the paragraph that holds the hidden text.
        let next =
            get_siblings(node, Node::next_element).next().or_else(|| node.parent()?.next_element());
        // Rules hide whole kinds of element, such as submenus, so weaker evidence suffices.
        let is_lenient = is_hidden_by_rule && self.is_dynamic;
        let is_menu =
            is_lenient && (has_menu_name(node) || node.parent().is_some_and(has_menu_name));
        let opens_next = |control: Node| {
            is_disclosure_control(control)
                || has_opening_label(control)
                || (control.tag() == Tag::Button && has_panel_name(control))
                || (is_lenient && is_control(control))
                || (is_menu && control.tag() == Tag::A)
        };
        let search_length = if previous.is_some_and(is_small) { SEARCH_LENGTH } else { 4 };
        contains_control(previous, search_length, opens_next)
            || contains_control(
                next.filter(|next| is_small(*next)),
                SEARCH_LENGTH,
                has_opening_label,
            )
            || self.has_panel_control(node, previous, is_lenient)
    }

    /// Whether `node` is named as a panel or is one of a set, and has a control near it.
    fn has_panel_control(
        &mut self,
        node: Node<'a>,
        previous: Option<Node<'a>>,
        is_lenient: bool,
    ) -> bool {
        let first_class = node.classes().next();
        let is_peer = |sibling: &Node| {
            first_class.is_some()
                && sibling.tag() == node.tag()
                && sibling.is_brief()
                && sibling.classes().next() == first_class
        };
        let is_in_set =
            is_lenient && node.tag().is_block() && previous.as_ref().is_some_and(is_peer);
        let is_in_panel = node.tag().is_block() && node.parent().is_some_and(has_panel_name);
        if !is_in_set && !is_in_panel && !has_panel_name(node) {
            return false;
        }
        let Some(remaining) = self.remaining_searches.checked_sub(1) else { return true };
        self.remaining_searches = remaining;
        // A saved page may have lost its scripts, but a series of titles and panels is an accordion.
        let is_repeated = is_in_panel
            && node.ancestors().take(2).any(|item| {
                let mut neighbors =
                    [item.previous_element(), item.next_element()].into_iter().flatten();
                has_panel_name(item)
                    && neighbors.any(|other| {
                        other.is_brief() && other.classes().next() == item.classes().next()
                    })
            });
        let is_trigger = |control: Node| {
            let is_title = control.tag() == Tag::Dt || control.tag().heading_level().is_some();
            is_control(control)
                || (self.is_dynamic || is_repeated)
                    && (control.attr_holds("class", TRIGGER_WORDS) || is_title)
        };
        let is_switcher = |control: Node| {
            is_control(control)
                || self.is_dynamic && control.attr("class").is_some_and(has_tab_word)
        };
        // The panels of one set share the controls before the first or after the last.
        let outside_set = [Node::previous_element, Node::next_element]
            .map(|step| get_siblings(node, step).find(|sibling| !is_peer(sibling)));
        let mut containers =
            node.ancestors().take(3).take_while(|ancestor| is_in_set || has_panel_name(*ancestor));
        contains_control(previous, SEARCH_LENGTH, is_trigger)
            || outside_set
                .into_iter()
                .any(|sibling| contains_control(sibling, SEARCH_LENGTH, is_switcher))
            || containers.any(|container| {
                contains_control(container.previous_element(), SEARCH_LENGTH, is_switcher)
                    || contains_control(
                        container.next_element().filter(|next| is_small(*next)),
                        SEARCH_LENGTH,
                        is_control,
                    )
            })
    }

    fn get_target_ids(&mut self) -> &FxHashSet<&'a str> {
        self.target_ids.get_or_insert_with(|| {
            let mut ids = FxHashSet::default();
            let strings = &self.html.strings;
            for attribute in &self.html.attributes {
                // The lengths of `href`, `onclick` and `TARGET_ATTRIBUTES`.
                let is_candidate = match attribute.name.len() {
                    4 => strings.get(attribute.value).starts_with('#'),
                    7 | 8 | 10 | 11 | 13 | 14 => {
                        let name = strings.get(attribute.name);
                        name.eq_ignore_ascii_case("onclick")
                            || TARGET_ATTRIBUTES
                                .iter()
                                .any(|known| name.eq_ignore_ascii_case(known))
                    }
                    _ => false,
                };
                if is_candidate {
                    ids.extend(get_target_ids(
                        strings.get(attribute.name),
                        strings.get(attribute.value),
                    ));
                }
            }
            ids
        })
    }
}
