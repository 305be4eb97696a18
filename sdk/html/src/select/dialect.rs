//! What the `selectors` crate needs to know of our syntax and our tree.

use std::cell::Cell;
use std::fmt;

use cssparser::{ParseError, ToCss};
use selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use selectors::context::MatchingContext;
use selectors::parser::{self, SelectorParseErrorKind as Fault};
use selectors::{Element, OpaqueElement, matching};

use crate::{Node, Tag};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Dialect;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Name(String);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Part {
    Text,
    Attribute(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum State {
    Checked,
    Disabled,
    Link,
    /// A state that a user action brings about, in a style sheet. It always matches.
    Reachable,
    Contains(String),
}

impl parser::SelectorImpl for Dialect {
    type ExtraMatchingData<'a> = ();
    type AttrValue = Name;
    type Identifier = Name;
    type LocalName = Name;
    type NamespaceUrl = Name;
    type NamespacePrefix = Name;
    type BorrowedNamespaceUrl = Name;
    type BorrowedLocalName = Name;
    type NonTSPseudoClass = State;
    type PseudoElement = Part;
}

type Parsed<T> = Result<T, ParseError<Fault>>;

fn unknown<T>() -> Parsed<T> {
    Err(ParseError::custom(Fault::UnsupportedPseudoClassOrElement))
}

impl<'i> parser::Parser<'i> for Dialect {
    type Impl = Self;
    type Error = Fault;

    fn parse_nth_child_of(&self) -> bool {
        true
    }

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    fn allow_forgiving_selectors(&self) -> bool {
        false
    }

    fn parse_non_ts_pseudo_class(&self, name: &str) -> Parsed<State> {
        match name.to_ascii_lowercase().as_str() {
            "checked" => Ok(State::Checked),
            "disabled" => Ok(State::Disabled),
            "link" | "any-link" => Ok(State::Link),
            _ => unknown(),
        }
    }

    fn parse_non_ts_functional_pseudo_class(
        &self,
        name: &str,
        input: &mut cssparser::Parser<'i>,
        _: bool,
    ) -> Parsed<State> {
        match name {
            "contains" => Ok(State::Contains(input.expect_ident_or_string()?.to_string())),
            _ => unknown(),
        }
    }

    fn parse_pseudo_element(&self, name: &str) -> Parsed<Part> {
        if name.eq_ignore_ascii_case("text") { Ok(Part::Text) } else { unknown() }
    }

    fn parse_functional_pseudo_element(
        &self,
        name: &str,
        input: &mut cssparser::Parser<'i>,
    ) -> Parsed<Part> {
        if !name.eq_ignore_ascii_case("attr") {
            return unknown();
        }
        Ok(Part::Attribute(input.expect_ident_or_string()?.to_ascii_lowercase()))
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl precomputed_hash::PrecomputedHash for Name {
    // Only the ancestor filter uses hashes, and matching here has none.
    fn precomputed_hash(&self) -> u32 {
        0
    }
}

impl ToCss for Name {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        cssparser::serialize_identifier(&self.0, out)
    }
}

impl ToCss for Part {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        match self {
            Self::Text => out.write_str("::text"),
            Self::Attribute(name) => write!(out, "::attr({name})"),
        }
    }
}

impl ToCss for State {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        write!(out, ":{self:?}")
    }
}

impl parser::PseudoElement for Part {}

impl parser::NonTSPseudoClass for State {
    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

/// An element, or its `::text` or `::attr(name)`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Subject<'a> {
    pub node: Node<'a>,
    pub is_part: bool,
    /// The remaining steps of traversal, if they are limited.
    pub budget: Option<&'a Cell<usize>>,
}

impl<'a> Subject<'a> {
    pub fn of(node: Node<'a>) -> Self {
        Self { node, is_part: false, budget: None }
    }

    pub fn has_class_name(&self, name: &str) -> bool {
        let class = self.node.attr("class").unwrap_or_default();
        if let Some(budget) = self.budget {
            budget.update(|steps| steps.saturating_sub(class.len() / 32));
        }
        class == name
            || class.len() > name.len() && crate::scan::words(class).any(|word| word == name)
    }

    /// Charges a step to `node` to the budget. `None` once that is exhausted.
    fn step_to(&self, node: Option<Node<'a>>) -> Option<Self> {
        let node = node?;
        if let Some(budget) = self.budget {
            let cost = 1 + node.attribute_spans().len() / 8;
            budget.update(|steps| steps.saturating_sub(cost));
        }
        self.budget.is_none_or(|budget| budget.get() > 0).then_some(Self {
            node,
            is_part: false,
            ..*self
        })
    }
}

impl Element for Subject<'_> {
    type Impl = Dialect;

    fn opaque(&self) -> OpaqueElement {
        OpaqueElement::new(self.node.entry())
    }

    fn parent_element(&self) -> Option<Self> {
        self.step_to(self.node.parent())
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.step_to(self.node.previous_element())
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.step_to(self.node.next_element())
    }

    fn first_element_child(&self) -> Option<Self> {
        self.step_to(self.node.child_elements().next())
    }

    fn is_pseudo_element(&self) -> bool {
        self.is_part
    }

    fn pseudo_element_originating_element(&self) -> Option<Self> {
        Some(Self::of(self.node))
    }

    fn match_pseudo_element(&self, _: &Part, _: &mut MatchingContext<Dialect>) -> bool {
        self.is_part
    }

    fn has_local_name(&self, name: &Name) -> bool {
        self.node.name().eq_ignore_ascii_case(&name.0)
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.node.name() == other.node.name()
    }

    fn has_id(&self, id: &Name, _: CaseSensitivity) -> bool {
        self.node.attr("id") == Some(&id.0)
    }

    fn has_class(&self, name: &Name, _: CaseSensitivity) -> bool {
        self.has_class_name(&name.0)
    }

    fn attr_matches(
        &self,
        _: &NamespaceConstraint<&Name>,
        name: &Name,
        operation: &AttrSelectorOperation<&Name>,
    ) -> bool {
        self.node.attr(&name.0).is_some_and(|value| operation.eval_str(value))
    }

    fn match_non_ts_pseudo_class(&self, state: &State, _: &mut MatchingContext<Dialect>) -> bool {
        match state {
            State::Checked => self.node.attr("checked").or(self.node.attr("selected")).is_some(),
            State::Disabled => self.node.attr("disabled").is_some(),
            State::Reachable => true,
            State::Link => self.is_link(),
            State::Contains(text) => self.node.text().contains(text),
        }
    }

    fn is_link(&self) -> bool {
        matches!(self.node.tag(), Tag::A | Tag::Area) && self.node.attr("href").is_some()
    }

    fn is_empty(&self) -> bool {
        self.node.range().len() == 1
    }

    fn is_root(&self) -> bool {
        self.node.parent().is_none()
    }

    fn is_html_element_in_html_document(&self) -> bool {
        true
    }

    fn has_namespace(&self, _: &Name) -> bool {
        true
    }

    fn parent_node_is_shadow_root(&self) -> bool {
        false
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn is_html_slot_element(&self) -> bool {
        false
    }

    fn has_custom_state(&self, _: &Name) -> bool {
        false
    }

    fn imported_part(&self, _: &Name) -> Option<Name> {
        None
    }

    fn is_part(&self, _: &Name) -> bool {
        false
    }

    fn apply_selector_flags(&self, _: matching::ElementSelectorFlags) {}

    fn add_element_unique_hashes(&self, _: &mut selectors::bloom::BloomFilter) -> bool {
        false
    }
}
