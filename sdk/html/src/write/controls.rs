//! Form controls with their state, and the labels of tabs.

use super::Writer;
use super::blocks::Break;
use super::inline::Kind;
use crate::visibility::has_tab_word;
use crate::{Node, Tag};

/// Words in the class, id or name of an input that only opens a menu or a panel through CSS.
const TOGGLE_WORDS: &[&str] = &[
    "toggle",
    "menu",
    "nav",
    "drawer",
    "accordion",
    "collaps",
    "dropdown",
    "trigger",
    "expand",
    "modal",
];

fn get_state_marker(is_checked: bool) -> &'static str {
    if is_checked { "[x]" } else { "[ ]" }
}

impl<'a> Writer<'_, 'a> {
    pub(super) fn write_input(&mut self, input: Node<'a>) {
        match input.attr("type").unwrap_or_default().to_ascii_lowercase().as_str() {
            "checkbox" | "radio" => {
                self.owes_space = true;
                if self.is_form_choice(input) {
                    self.write_state(input, input.attr("checked").is_some());
                }
            }
            "hidden" => {}
            "password" | "file" | "image" | "range" | "color" => self.owes_space = true,
            _ => self.write_spaced(input.attr("value").unwrap_or_default()),
        }
    }

    /// Whether a checkbox or radio button has a meaning that the text near it gives.
    fn is_form_choice(&self, input: Node<'a>) -> bool {
        let has_text = |node: Node<'a>| self.view.nodes(node).take(24).any(Node::has_words);
        let label = input
            .parent()
            .into_iter()
            .chain(input.next_element())
            .find(|node| node.tag() == Tag::Label);
        let is_toggle =
            ["class", "id", "name"].iter().any(|name| input.attr_holds(name, TOGGLE_WORDS))
                && !input.attr_is("role", "switch")
                && !input.attr_holds("class", &["switch"])
                && input.ancestors().take(6).all(|node| node.tag() != Tag::Form);
        let selects_tab = input.attr_is("type", "radio")
            && [Some(input), input.parent()]
                .into_iter()
                .flatten()
                .any(|node| node.is_brief() && node.attr("class").is_some_and(has_tab_word));
        let is_described = || {
            label.is_some_and(has_text)
                || input
                    .ancestors()
                    .take(3)
                    .any(|node| matches!(node.tag(), Tag::Td | Tag::Th) || has_text(node))
                || [input.previous_sibling(), input.next_sibling()]
                    .into_iter()
                    .flatten()
                    .any(has_text)
        };
        !is_toggle && !selects_tab && is_described()
    }

    /// Writes the state of an element that ARIA makes a checkbox, a radio button or a switch.
    pub(super) fn write_aria_state(&mut self, node: Node<'a>) {
        if let Some(state) = node.attr("aria-checked")
            && node
                .subtree()
                .take(16)
                .all(|inner| inner.tag() != Tag::Input || !self.view.shows(inner))
        {
            self.owes_space = true;
            self.write_state(node, state == "true");
        }
    }

    fn write_state(&mut self, control: Node, is_checked: bool) {
        let starts_line = self.owed != Break::None || !self.in_line;
        let scope_end =
            control.parent().filter(|_| starts_line).map_or(0, |parent| parent.range().end);
        if self.is_in_link() {
            self.text(get_state_marker(is_checked));
            self.owes_space = true;
        } else {
            self.write_line_prefix(get_state_marker(is_checked), scope_end);
        }
    }

    /// Writes every option, and marks those that are selected.
    pub(super) fn write_select(&mut self, select: Node<'a>) {
        let view = self.view;
        let options = || view.outermost(select, |node| node.tag() == Tag::SelectOption);
        let is_selected = |option: &Node| option.attr("selected").is_some();
        let is_multiple = select.attr("multiple").is_some();
        // A drop-down shows its last selected option, or else its first enabled one.
        let default = || {
            options()
                .find(|option| option.attr("disabled").is_none())
                .filter(|_| select.attr("size").is_none())
        };
        let current =
            select.find_all(Tag::SelectOption).filter(is_selected).last().or_else(default);
        let mut separator = "";
        for option in options() {
            let label = option.text();
            if label.is_empty() {
                continue;
            }
            self.write_spaced(std::mem::replace(&mut separator, "/"));
            if if is_multiple { is_selected(&option) } else { current == Some(option) } {
                self.write_spaced(get_state_marker(true));
            }
            self.write_spaced(&label);
        }
    }

    /// Writes a tab's label before its panel. Returns false for a label that is written there.
    #[inline(never)]
    pub(super) fn enter_tab_part(&mut self, node: Node<'a>, root: Node<'a>) -> bool {
        let view = self.view;
        if let Ok(index) = view.tab_labels.binary_search_by_key(&node.index(), |&(label, _)| label)
        {
            let panel = view.html.node(view.tab_labels[index].1);
            let is_own_label =
                view.tabs.binary_search_by_key(&panel.index(), |tab| tab.panel).is_ok();
            return !(is_own_label && root.contains(panel) && self.has_panel_content(panel));
        }
        if let Ok(index) = view.tabs.binary_search_by_key(&node.index(), |tab| tab.panel)
            && self.has_panel_content(node)
        {
            let label = &view.tabs[index].text;
            let first_text = view.nodes(node).take(64).find(|inner| inner.has_words());
            if first_text.and_then(Node::as_text).is_none_or(|text| text.trim() != label) {
                self.owe(Break::Blank);
                let is_marked = self.push_inline(Kind::Strong, node);
                self.text(label);
                if is_marked {
                    self.pop_inline();
                }
                self.owe(Break::Blank);
            }
        }
        true
    }

    fn has_panel_content(&self, panel: Node<'a>) -> bool {
        self.view.nodes(panel).any(|node| node.has_words() || node.tag() == Tag::Img)
    }
}
