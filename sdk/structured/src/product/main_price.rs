//! Selecting the main product's price and regular price among the displayed amounts.

use scrapehost_html::Tag;

use super::price_role::PriceRole;
use super::price_scan::DisplayedPrice;
use super::{Amount, Page};
use crate::text::{contains_phrase, find_common_ancestor, normalize_words, phrases};

/// Maximum distance from the headline, in bytes of text, of a price that no declaration confirms.
const MAX_UNCONFIRMED_DISTANCE: usize = 2000;
/// A price this close to the headline overrides a declared price that the page does not show.
const MAX_OVERRIDE_DISTANCE: usize = 400;
/// Limits on the text and the markup that a price and its regular price share.
const MAX_PAIR_DISTANCE: usize = 80;
const MAX_PAIR_NODES: usize = 80;
/// How many amounts on each side of a price are examined for its regular price.
const PAIR_WINDOW: usize = 3;

phrases! {
    /// A lower amount after one of these is the same price without tax.
    TAX_EXCLUSION_LABELS = "ex|excl|excluding|without|netto|ohne|hors|sin|sem|senza|bez|brez|без"
}

/// A price, and the price that it is reduced from.
pub(crate) struct PricePair<'p, 'a> {
    pub current: &'p DisplayedPrice<'a>,
    pub regular: Option<&'p DisplayedPrice<'a>>,
}

/// Selects the main product's displayed price. `declared` holds its declared prices and their currencies, sorted.
pub(crate) fn select_main_price<'p, 'a>(
    page: &Page<'_, 'a>,
    prices: &'p [DisplayedPrice<'a>],
    declared: &[(Amount, Option<&str>)],
) -> Option<PricePair<'p, 'a>> {
    let is_declared = |price: &DisplayedPrice| {
        let has_currency = |currency| declared.binary_search(&(price.amount, currency)).is_ok();
        let has_amount =
            declared.binary_search_by_key(&price.amount, |(amount, _)| *amount).is_ok();
        has_amount
            && (price.currency.is_none() || has_currency(None) || has_currency(price.currency))
    };
    let compute_cost = |price: &DisplayedPrice| {
        let distance = page.measure_distance(price.range.start) + 50;
        distance
            * if price.has_price_markup { 1 } else { 4 }
            * if is_declared(price) { 1 } else { 12 }
    };
    let is_acceptable = |price: &DisplayedPrice| {
        let distance = page.measure_distance(price.range.start);
        let is_option = price.element.tag() == Tag::SelectOption;
        is_declared(price)
            || !is_option
                && match (declared.is_empty(), price.has_price_markup) {
                    (true, true) => distance <= MAX_UNCONFIRMED_DISTANCE,
                    (true, false) => {
                        distance <= MAX_UNCONFIRMED_DISTANCE / 2 && is_standalone(page, price)
                    }
                    (false, has_markup) => has_markup && distance <= MAX_OVERRIDE_DISTANCE,
                }
    };
    // A declared price that is shown struck through leads to the reduced price next to it.
    let is_candidate = |price: &DisplayedPrice| match price.role {
        PriceRole::Current | PriceRole::Regular => true,
        PriceRole::Former => is_declared(price),
        PriceRole::Auxiliary => false,
    };
    let mut candidates: Vec<usize> = (0..prices.len())
        .filter(|index| {
            let price = &prices[*index];
            is_candidate(price) && is_acceptable(price) && page.is_main_region(price.element)
        })
        .collect();
    candidates.sort_by_cached_key(|index| compute_cost(&prices[*index]));
    candidates
        .into_iter()
        .find_map(|index| pair_price(page, prices, index, is_declared(&prices[index])))
}

/// Whether the amount is most of its text node, and not part of a sentence or a range.
fn is_standalone(page: &Page, price: &DisplayedPrice) -> bool {
    let text = page.text.get_node(price.range.start).as_text().unwrap_or_default();
    // Filters show ranges such as `$50 - $75`.
    let between_digits = text.trim_matches(|c: char| !c.is_ascii_digit());
    let is_range = between_digits.contains(['-', '–']) || between_digits.contains(" to ");
    text.trim().len() <= price.range.len() + 24 && !is_range
}

/// Pairs `prices[index]` with an adjacent reduced or regular price. It returns `None` for a former
/// price that has no reduced price next to it.
pub(crate) fn pair_price<'p, 'a>(
    page: &Page<'_, 'a>,
    prices: &'p [DisplayedPrice<'a>],
    index: usize,
    is_confirmed: bool,
) -> Option<PricePair<'p, 'a>> {
    let selected = &prices[index];
    let get_gap = |other: &DisplayedPrice| {
        selected.range.end.min(other.range.end)..selected.range.start.max(other.range.start)
    };
    let window =
        &prices[index.saturating_sub(PAIR_WINDOW)..prices.len().min(index + PAIR_WINDOW + 1)];
    let neighbors = || {
        window.iter().filter(|other| {
            other.amount != selected.amount
                && (other.currency == selected.currency
                    || other.currency.is_none()
                    || selected.currency.is_none())
                && get_gap(other).len() <= MAX_PAIR_DISTANCE
                && find_common_ancestor(selected.element, other.element).range().len()
                    <= MAX_PAIR_NODES
                && page.is_main_region(other.element) == page.is_main_region(selected.element)
        })
    };
    // Of two amounts with nothing between them, a style sheet strikes the higher one.
    let is_adjacent =
        |other: &DisplayedPrice| !page.text.text[get_gap(other)].contains(char::is_alphanumeric);
    let reduced = neighbors().find(|other| {
        other.amount < selected.amount
            && !contains_phrase(
                &normalize_words(&page.text.text[get_gap(other)]),
                &TAX_EXCLUSION_LABELS,
            )
            && match (selected.role, other.role) {
                (PriceRole::Current, PriceRole::Current) => !is_confirmed && is_adjacent(other),
                (PriceRole::Regular, PriceRole::Current) => !is_confirmed || other.has_price_markup,
                (PriceRole::Former, PriceRole::Current | PriceRole::Regular) => true,
                _ => false,
            }
    });
    let is_regular =
        |price: &&DisplayedPrice| matches!(price.role, PriceRole::Former | PriceRole::Regular);
    match reduced {
        Some(current) => Some(PricePair { current, regular: Some(selected).filter(is_regular) }),
        None if selected.role == PriceRole::Former => None,
        None => {
            let regular =
                neighbors().filter(is_regular).find(|other| other.amount > selected.amount);
            Some(PricePair { current: selected, regular })
        }
    }
}
