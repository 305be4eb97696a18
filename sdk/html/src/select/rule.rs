//! The selectors of a page's own style rules, matched within a budget of work.

use std::cell::Cell;

use cssparser::ParseError;
use selectors::context::SelectorCaches;
use selectors::matching::matches_selector;
use selectors::parser::{self, Combinator, Component, SelectorParseErrorKind};

use super::dialect::{Dialect, State, Subject};
use super::{MAX_LENGTH, create_context};
use crate::{Html, Node};

/// Parses selectors as a style sheet has them: with user-action pseudo-classes, without `::text`.
#[derive(Default)]
struct SheetDialect {
    is_interactive: Cell<bool>,
}

impl parser::Parser<'_> for SheetDialect {
    type Impl = Dialect;
    type Error = SelectorParseErrorKind;

    fn parse_nth_child_of(&self) -> bool {
        true
    }

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    fn parse_non_ts_pseudo_class(&self, name: &str) -> Result<State, ParseError<Self::Error>> {
        match name.to_ascii_lowercase().as_str() {
            "checked" | "target" | "hover" | "active" | "focus" | "focus-within"
            | "focus-visible" | "open" | "popover-open" => {
                self.is_interactive.set(true);
                Ok(State::Reachable)
            }
            _ => Dialect.parse_non_ts_pseudo_class(name),
        }
    }
}

enum Pattern {
    /// An invalid or unsupported selector, which matches nothing.
    Invalid,
    /// A lone class, which most selectors are.
    Class(Box<str>),
    Complex(parser::Selector<Dialect>),
}

/// One complex selector of a style rule.
pub(crate) struct RuleSelector {
    pattern: Pattern,
    pub specificity: u32,
    /// The hashes of the classes and ids that the subject or an ancestor must have.
    pub required_hashes: Vec<u32>,
    /// Whether it depends on a user action. It then matches as if the action had happened.
    pub is_interactive: bool,
}

impl RuleSelector {
    pub fn parse(css: &str, hash_name: fn(&str) -> u32) -> Self {
        let create = |pattern| Self {
            pattern,
            specificity: 1 << 10,
            required_hashes: Vec::new(),
            is_interactive: false,
        };
        let is_plain = |name: &&str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
        };
        match css.strip_prefix('.').filter(is_plain) {
            Some(name) => create(Pattern::Class(name.into())),
            None => Self::parse_complex(css, hash_name).unwrap_or_else(|| create(Pattern::Invalid)),
        }
    }

    fn parse_complex(css: &str, hash_name: fn(&str) -> u32) -> Option<Self> {
        let dialect = SheetDialect::default();
        let mut input = cssparser::Parser::new(Some(css).filter(|css| css.len() <= MAX_LENGTH)?);
        let selector =
            input.parse_entirely(|input| parser::Selector::parse(&dialect, input)).ok()?;
        let (mut required_hashes, mut is_sibling) = (Vec::new(), false);
        for component in selector.iter_raw_match_order() {
            match component {
                Component::Combinator(combinator) => {
                    is_sibling = !matches!(combinator, Combinator::Child | Combinator::Descendant)
                }
                Component::Class(name) | Component::ID(name) if !is_sibling => {
                    required_hashes.push(hash_name(name.as_ref()))
                }
                _ => {}
            }
        }
        Some(Self {
            specificity: selector.specificity(),
            pattern: Pattern::Complex(selector),
            required_hashes,
            // A click toggles `open` on `<details>`.
            is_interactive: dialect.is_interactive.get() || css.contains("[open]"),
        })
    }
}

/// Bounds the work of all matches on a page, which would otherwise be rules times elements.
pub(crate) struct RuleMatcher {
    caches: SelectorCaches,
    remaining_steps: Cell<usize>,
}

impl RuleMatcher {
    pub fn new(html: &Html) -> Self {
        let steps = 1_000_000 + html.strings.source.len() / 2;
        Self { caches: SelectorCaches::default(), remaining_steps: Cell::new(steps) }
    }

    /// The result is unreliable once [`RuleMatcher::is_exhausted`].
    pub fn matches(&mut self, rule: &RuleSelector, node: Node) -> bool {
        self.charge(1);
        let subject = Subject { budget: Some(&self.remaining_steps), ..Subject::of(node) };
        match &rule.pattern {
            Pattern::Invalid => false,
            Pattern::Class(name) => subject.has_class_name(name),
            Pattern::Complex(selector) => {
                matches_selector(selector, 0, None, subject, &mut create_context(&mut self.caches))
            }
        }
    }

    pub fn charge(&self, step_count: usize) {
        self.remaining_steps.update(|steps| steps.saturating_sub(step_count));
    }

    pub fn is_exhausted(&self) -> bool {
        self.remaining_steps.get() == 0
    }
}
