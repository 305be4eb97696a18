//! CSS selectors, matched by Servo's `selectors` crate, with `::text` and `::attr(name)`.

mod chain;
mod dialect;
mod rule;

use cssparser::{ParseErrorKind, ToCss};
use selectors::context::{MatchingContext, MatchingForInvalidation, MatchingMode};
use selectors::context::{NeedsSelectorFlags, QuirksMode, SelectorCaches};
use selectors::parser::{self, Combinator, ParseRelative, SelectorParseErrorKind as Fault};
use selectors::{Element, SelectorList, matching};

use self::dialect::{Dialect, Part, Subject};
pub(crate) use self::rule::{RuleMatcher, RuleSelector};
use crate::{Html, Node};

/// Matching recurses once for each compound selector, so their number is bounded.
pub(crate) const MAX_LENGTH: usize = 4096;

/// A selector that could not be parsed.
#[derive(Debug, thiserror::Error)]
#[error("`{css}` is not a valid CSS selector: {reason}")]
pub struct SelectorError {
    css: String,
    reason: &'static str,
}

/// A parsed list of CSS selectors, for use on many nodes.
///
/// A selector may end in `::text` or `::attr(name)`, and may start with a combinator, as `> li`.
#[derive(Clone)]
pub struct Selector(Vec<Query>);

/// One selector of a list, and what its form says of where and how to match it.
#[derive(Clone)]
struct Query {
    selector: parser::Selector<Dialect>,
    /// How many of the scope's later siblings it can reach.
    reach: usize,
    names_scope: bool,
    /// Whether it is only `::text` or `::attr(name)`.
    is_bare: bool,
    /// Whether it ends in ` ::text`, where the text node itself stands for the descendant.
    is_deep_text: bool,
    /// Whether a combinator reaches over any number of elements.
    is_loose: bool,
}

/// What a selector found.
#[derive(Debug, Clone, PartialEq)]
pub enum Match<'a> {
    /// An element.
    Element(Node<'a>),
    /// A text node, for `::text`.
    Text(Node<'a>),
    /// An element, and the name and value of its attribute, for `::attr(name)`.
    Attribute(Node<'a>, String, &'a str),
}

impl<'a> Match<'a> {
    /// The element or text node.
    pub fn node(&self) -> Node<'a> {
        let (Self::Element(node) | Self::Text(node) | Self::Attribute(node, ..)) = self;
        *node
    }
}

impl Selector {
    /// Parses a list of selectors.
    pub fn parse(css: &str) -> Result<Self, SelectorError> {
        let error = |reason| SelectorError { css: css.chars().take(200).collect(), reason };
        if css.len() > MAX_LENGTH {
            return Err(error("it is longer than 4,096 bytes"));
        }
        let is_relative = css.trim_start().starts_with(['>', '+', '~']);
        let text = if is_relative { format!(":scope {css}") } else { css.to_owned() };
        let mut input = cssparser::Parser::new(&text);
        let list = SelectorList::parse(&Dialect, &mut input, ParseRelative::No);
        list.map(|it| Self(it.slice().iter().map(Query::new).collect())).map_err(|cause| {
            error(match cause.kind {
                _ if css.starts_with(['/', '(']) => "it looks like XPath",
                ParseErrorKind::Custom(Fault::UnsupportedPseudoClassOrElement) => {
                    "it has an unknown pseudo-class or pseudo-element"
                }
                ParseErrorKind::Custom(Fault::DanglingCombinator) => "nothing follows a combinator",
                ParseErrorKind::Custom(Fault::EmptySelector) => {
                    "a selector is missing or starts badly"
                }
                ParseErrorKind::Custom(Fault::BadValueInAttr) => {
                    "an attribute's value needs quotes"
                }
                _ => "it has an unexpected or missing character",
            })
        })
    }

    /// The matches in `scope`, in document order.
    ///
    /// `scope` itself matches only as `:scope`, as a bare `::text` or `::attr(name)`, or if it is
    /// the root. `p::text` gives the text directly in `p`, and `p ::text` all the text inside it.
    pub fn find<'a>(&self, scope: Node<'a>) -> Vec<Match<'a>> {
        let mut caches = SelectorCaches::default();
        let mut context = create_context(&mut caches);
        context.scope_element = Some(Subject::of(scope).opaque());
        let mut found = Vec::new();
        for query in &self.0 {
            query.find(scope, &mut context, &mut found);
        }
        if self.0.len() > 1 {
            found.sort_by_key(|it| it.node().index());
            found.dedup();
        }
        found
    }
}

fn create_context(caches: &mut SelectorCaches) -> MatchingContext<'_, Dialect> {
    MatchingContext::new(
        MatchingMode::Normal,
        None,
        caches,
        QuirksMode::NoQuirks,
        NeedsSelectorFlags::No,
        MatchingForInvalidation::No,
    )
}

impl Query {
    fn new(selector: &parser::Selector<Dialect>) -> Self {
        let css = selector.to_css_string();
        let count = |wanted| {
            selector.iter_raw_match_order().filter(|it| it.as_combinator() == Some(wanted)).count()
        };
        let has_later_sibling = count(Combinator::LaterSibling) > 0;
        Self {
            selector: selector.clone(),
            reach: match css.get(..":scope +".len()) {
                Some(":scope +" | ":scope ~") if has_later_sibling => usize::MAX,
                Some(":scope +") => count(Combinator::NextSibling),
                _ => 0,
            },
            names_scope: css.contains(":scope"),
            is_bare: css.starts_with("::"),
            is_deep_text: css.ends_with(" ::text"),
            is_loose: has_later_sibling || count(Combinator::Descendant) > 0,
        }
    }

    fn find<'a>(
        &self,
        scope: Node<'a>,
        context: &mut MatchingContext<Dialect>,
        found: &mut Vec<Match<'a>>,
    ) {
        let is_root = scope.parent().is_none();
        let siblings = std::iter::successors(scope.next_element(), |it| it.next_element());
        let area = scope.index()..siblings.take(self.reach).last().unwrap_or(scope).range().end;
        let is_chained = self.is_loose && (is_root || self.reach > 0);
        let chained =
            is_chained.then(|| chain::matches(&self.selector, scope.html, area.clone(), context));
        let mut matches = |node: Node<'a>, is_part| match &chained {
            Some(all) => node.index() >= scope.index() && all[node.index() - scope.index()],
            None => matching::matches_selector(
                &self.selector,
                0,
                None,
                Subject { is_part, ..Subject::of(node) },
                context,
            ),
        };
        let takes_scope = self.names_scope || self.is_bare || is_root;
        let part = self.selector.pseudo_element();
        for node in area.skip(usize::from(!takes_scope)).map(|index| scope.html.node(index)) {
            found.extend(match (part, node.parent()) {
                (None, _) => {
                    (node.is_element() && matches(node, false)).then_some(Match::Element(node))
                }
                (Some(Part::Attribute(name)), _) => {
                    // A bare `::attr(name)` reads the scope alone.
                    let is_wanted = !self.is_bare || node == scope || is_root;
                    let value = node.attr(name).filter(|_| is_wanted && matches(node, true));
                    value.map(|value| Match::Attribute(node, name.clone(), value))
                }
                (Some(Part::Text), Some(parent)) if !node.is_element() => {
                    let subject = if self.is_deep_text { node } else { parent };
                    matches(subject, true).then_some(Match::Text(node))
                }
                _ => None,
            });
        }
    }
}

impl Html<'_> {
    /// The nodes that match a CSS selector, in document order.
    pub fn select(&self, css: &str) -> Result<Vec<Node<'_>>, SelectorError> {
        self.root().select(css)
    }
}

impl<'a> Node<'a> {
    /// The nodes inside this one that match a CSS selector, in document order.
    pub fn select(self, css: &str) -> Result<Vec<Node<'a>>, SelectorError> {
        Ok(Selector::parse(css)?.find(self).iter().map(Match::node).collect())
    }
}
