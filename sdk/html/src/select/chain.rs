//! Matching a selector from left to right, for many nodes at once.
//!
//! The `selectors` crate starts at each node and works left. For `h1 ~ p` that reads every earlier
//! sibling of every paragraph, and for `h1 p` every ancestor.

use std::ops::Range;

use selectors::context::MatchingContext;
use selectors::matching::{CompoundSelectorMatchingResult, matches_compound_selector_from};
use selectors::parser::{Combinator, Selector};

use super::dialect::{Dialect, Subject};
use crate::{Html, Node};

/// For each node of `area`, whether it matches up to the pseudo-element, if there is one. Nodes
/// outside `area` match no part of the selector.
pub(super) fn matches(
    selector: &Selector<Dialect>,
    html: &Html,
    area: Range<usize>,
    context: &mut MatchingContext<Dialect>,
) -> Vec<bool> {
    let nodes = || area.clone().map(|index| html.node(index)).enumerate();
    let (mut reached, mut offset) = (vec![true; area.len()], 0);
    loop {
        let mut parts = selector.iter_raw_parse_order_from(offset).zip(offset + 1..);
        let next = parts.find_map(|(part, after)| Some((part.as_combinator()?, after)));
        let next = next.filter(|it| it.0 != Combinator::PseudoElement);
        for (at, node) in nodes() {
            // Text can stand for the last compound, as in `p ::text`.
            reached[at] = reached[at]
                && (node.is_element() || next.is_none())
                && !matches!(
                    matches_compound_selector_from(selector, offset, context, Subject::of(node)),
                    CompoundSelectorMatchingResult::NotMatched
                );
        }
        let Some((combinator, after)) = next else { return reached };
        let matched = std::mem::replace(&mut reached, vec![false; area.len()]);
        let place = |node: Node| node.index().checked_sub(area.start);
        for (at, node) in nodes() {
            let from = match combinator {
                Combinator::Child | Combinator::Descendant => node.parent(),
                _ => node.previous_sibling(),
            };
            let goes_on = matches!(combinator, Combinator::Descendant | Combinator::LaterSibling)
                || from.is_some_and(|it| !it.is_element());
            reached[at] =
                from.and_then(place).is_some_and(|it| matched[it] || (goes_on && reached[it]));
        }
        offset = after;
    }
}

#[cfg(test)]
mod tests {
    use crate::Html;

    /// Inside `:is()`, the crate matches a selector on its own.
    #[test]
    fn finds_what_the_selectors_crate_finds() {
        let tags = ["<div>", "<div class=a>", "</div>", "<p>", "<b>", "</b>", "<br>", "text"];
        let compounds = ["div", "p", "b", ".a", "*", ":first-child", ":has(> b)", ":not(p)"];
        let (mut random, mut found) = (fastrand::Rng::with_seed(9), 0);
        for _ in 0..3000 {
            let source: String = (0..30).map(|_| random.choice(tags).unwrap()).collect();
            let mut css = random.choice(compounds).unwrap().to_owned();
            for _ in 0..random.usize(1..4) {
                css += random.choice([" ", " > ", " + ", " ~ "]).unwrap();
                css += random.choice(compounds).unwrap();
            }
            let html = Html::parse(&source);
            let ours = html.select(&css).unwrap();
            assert_eq!(ours, html.select(&format!(":is({css})")).unwrap(), "{css} in {source}");
            found += ours.len();
        }
        assert!(found > 1000, "only {found} matches");
    }
}
