//! Finding the monetary amounts in a page's text.

use std::ops::Range;

use scrapehost_html::{Node, Tag};

use super::Page;
use super::amount::{Amount, is_separator};
use super::currency::Symbol;
use super::page_text::{LINE_BREAK, NODE_BREAK, is_gap};
use super::price_role::{PriceRole, classify_price};
use crate::text::{parse_digit, starts_with_phrase, walk_up};

/// The parts of one price are within an element of at most this many nodes.
const MAX_PRICE_NODES: usize = 24;
const MAX_NUMBER_BYTES: usize = 64;
/// Bounds memory. A listing of 100,000 products with two prices each is within it.
pub(crate) const MAX_PRICE_COUNT: usize = 200_000;

/// One occurrence of an amount in the visible text.
#[derive(Clone)]
pub(crate) struct DisplayedPrice<'a> {
    pub amount: Amount,
    pub currency: Option<&'static str>,
    /// The offsets of the number and its symbol in the page's text.
    pub range: Range<usize>,
    /// The lowest element that contains the number and its symbol.
    pub element: Node<'a>,
    pub role: PriceRole,
    /// Whether the markup names the element, or a close ancestor, a price.
    pub has_price_markup: bool,
}

/// Returns the amounts that have a currency symbol or price markup, in document order.
pub(crate) fn scan_prices<'a>(page: &Page<'_, 'a>) -> Vec<DisplayedPrice<'a>> {
    let text = &page.text.text;
    let mut prices: Vec<DisplayedPrice> = Vec::new();
    let mut offset = 0;
    while let Some(distance) = text[offset..].find(is_digit) {
        let previous_end = prices.last().map_or(0, |price| price.range.end);
        let start = offset + distance;
        let (number, end) = read_number(page, start);
        let price = read_price(page, number, start..end, previous_end);
        offset = price.as_ref().map_or(end, |price| price.range.end);
        prices.extend(price);
        if prices.len() == MAX_PRICE_COUNT {
            break;
        }
    }
    prices
}

fn is_digit(c: char) -> bool {
    parse_digit(c).is_some()
}

fn take_digits(text: &str) -> &str {
    &text[..text.find(|c| !is_digit(c)).unwrap_or(text.len())]
}

/// Returns the number at `start`, without node breaks, and the offset of its end.
fn read_number(page: &Page, start: usize) -> (String, usize) {
    let text = &page.text.text;
    let mut number = take_digits(&text[start..]).to_owned();
    let mut end = start + number.len();
    let mut has_fraction = false;
    while number.len() < MAX_NUMBER_BYTES {
        let rest = &text[end..];
        let gap_length =
            rest.char_indices().take(4).find(|(_, c)| !is_gap(*c) && !is_separator(*c));
        let Some((gap_length, _)) = gap_length else { break };
        let (gap, digits) = (&rest[..gap_length], take_digits(&rest[gap_length..]));
        let (digit_count, next_end) = (digits.chars().count(), end + gap_length + digits.len());
        let crosses_nodes = gap.contains([NODE_BREAK, LINE_BREAK]);
        if digit_count == 0
            || (crosses_nodes && (has_fraction || !is_compact(page, start..next_end)))
        {
            break;
        }
        match gap.trim_matches([NODE_BREAK, LINE_BREAK]) {
            "" if is_cents(page, end + gap_length) => number.push('.'),
            " " if digit_count == 3
                && !has_fraction
                && take_digits(&number).chars().count() <= 3 =>
            {
                number.push(' ')
            }
            separator if separator.chars().count() == 1 && separator != " " => {
                number.push_str(separator)
            }
            _ => break,
        }
        number.push_str(digits);
        has_fraction = digit_count != 3;
        end = next_end;
    }
    (number, end)
}

fn is_compact(page: &Page, range: Range<usize>) -> bool {
    !page.text.text[range.clone()].contains([NODE_BREAK, LINE_BREAK])
        || page.text.get_element(range).range().len() <= MAX_PRICE_NODES
}

/// Whether the text node at `offset` is the fraction of a price, as in `19<sup>99</sup>`.
fn is_cents(page: &Page, offset: usize) -> bool {
    let rest = &page.text.text[offset..];
    let segment = rest.split([NODE_BREAK, LINE_BREAK]).next().unwrap_or(rest);
    let digits = take_digits(segment);
    let suffix = segment[digits.len()..].trim_start();
    let previous = page.text.text[..offset].trim_end_matches(is_gap);
    // Without markup, `<b>25</b><i>19 €</i>` is more likely two prices.
    let follows_symbol = Symbol::match_end(
        previous.trim_end_matches(|c| is_digit(c) || is_separator(c)).trim_end_matches(is_gap),
    )
    .is_some();
    digits.chars().count() == 2
        && (suffix.is_empty() || Symbol::match_start(suffix).is_some())
        && (is_fraction_element(page, offset)
            || (suffix.is_empty()
                && follows_symbol
                && previous.len() + 1 == offset
                && page.text.text[..offset].ends_with(NODE_BREAK)))
}

/// Whether the text at `offset` is set as a price's fraction.
fn is_fraction_element(page: &Page, offset: usize) -> bool {
    page.text.get_node(offset).ancestors().take(2).any(|element| {
        matches!(element.tag(), Tag::Sup | Tag::Small)
            || element.attr_holds(
                "class",
                &["-cent", "_cent", "cents", "frac", "decimal", "minor", "penn"],
            ) && !element.attr_holds("class", &["center"])
    })
}

fn read_price<'a>(
    page: &Page<'_, 'a>,
    mut number: String,
    digits: Range<usize>,
    previous_end: usize,
) -> Option<DisplayedPrice<'a>> {
    let text = &page.text.text;
    let rest = &text[digits.end..];
    if rest.trim_start_matches(is_gap).starts_with('%') {
        return None;
    }
    let multiplier = ["万", "萬", "만"].iter().find(|suffix| rest.starts_with(**suffix));
    let dash = [",-", ".-", ",–", ".–", ",—"].iter().find(|suffix| rest.starts_with(**suffix));
    let mut range = digits.start..digits.end + multiplier.or(dash).map_or(0, |suffix| suffix.len());
    let symbol = find_symbol(page, &mut range, previous_end);
    if symbol.is_some()
        && range.start == digits.start
        && number.chars().all(|c| is_digit(c) || c == ' ')
    {
        append_cents_after_symbol(page, &mut number, &mut range);
    }
    if has_magnitude_suffix(&text[range.end..]) {
        return None;
    }
    let element = page.text.get_element(range.clone());
    let is_whole_element = || page.text.get_range(element).len() <= range.len() + 1;
    if symbol.is_none() && !is_whole_element() {
        return None;
    }
    let ancestor_count = if symbol.is_some() { 4 } else { 1 };
    let has_price_markup = walk_up(element).take(ancestor_count).any(has_price_markup);
    let currency =
        symbol.and_then(|symbol| symbol.resolve_code(page.currency.as_deref(), &page.locale));
    let notation = currency.or(page.currency.as_deref()).unwrap_or_default();
    let mut amount = Amount::parse_displayed(&number, notation, &page.locale.language)?;
    // A bare integer in price markup may be a quantity or a percentage whose sign is set by CSS.
    let is_bare_price = has_price_markup
        && (amount.has_fraction() || dash.is_some() || element.attr_is("itemprop", "price"));
    if symbol.is_none() && !is_bare_price {
        return None;
    }
    if multiplier.is_some() {
        amount = amount.shift_decimal_point(4)?;
    }
    let role = classify_price(page, element, range.clone(), previous_end);
    Some(DisplayedPrice { amount, currency, range, element, role, has_price_markup })
}

/// Whether the text after an amount abbreviates it, as in `$6M` or `$3 billion`.
fn has_magnitude_suffix(after: &str) -> bool {
    ["k", "K", "M", "B", "bn", " million", " billion"]
        .iter()
        .any(|suffix| starts_with_phrase(after, suffix))
}

/// Finds the symbol before or after the number in `range`, and extends `range` over it.
fn find_symbol(page: &Page, range: &mut Range<usize>, previous_end: usize) -> Option<Symbol> {
    let text = &page.text.text;
    let is_usable = |symbol: &Symbol| {
        !symbol.is_local() || symbol.resolve_code(page.currency.as_deref(), &page.locale).is_some()
    };
    let before = text[previous_end..range.start].trim_end_matches(is_gap);
    let prefix = Symbol::match_end(before)
        .filter(is_usable)
        .map(|symbol| (symbol, previous_end + before.len() - symbol.text.len()..range.end));
    let after = text[range.end..].trim_start_matches(is_gap);
    let symbol_start = text.len() - after.len();
    // In `Size 3 $18` the symbol belongs to the following number.
    let binds_to_next = |symbol: &Symbol| {
        let rest = &after[symbol.text.len()..];
        let gap = &text[range.end..symbol_start];
        let next = rest.trim_start_matches(is_gap);
        let next_start = text.len() - next.len();
        let count_nodes = |span| page.text.get_element(span).range().len();
        next.starts_with(is_digit)
            && !gap.is_empty()
            && !(symbol.text == "€"
                && take_digits(next).len() == 2
                && is_fraction_element(page, next_start))
            && (rest.starts_with(is_digit)
                || (gap != " "
                    && count_nodes(symbol_start..next_start + 1)
                        < count_nodes(range.start..symbol_start + 1)))
    };
    let suffix = Symbol::match_start(after)
        .filter(|symbol| is_usable(symbol) && !binds_to_next(symbol))
        .map(|symbol| (symbol, range.start..symbol_start + symbol.text.len()));
    let [prefix, suffix] =
        [prefix, suffix].map(|found| found.filter(|(_, span)| is_compact(page, span.clone())));
    let (symbol, span) = match (prefix, suffix) {
        // In `$18 CAD` the code is the more specific.
        (Some((_, span)), Some((code, code_span))) if code.is_code() => {
            (code, span.start..code_span.end)
        }
        (prefix, suffix) => prefix.or(suffix)?,
    };
    *range = span;
    Some(symbol)
}

/// Reads the French notation `19€99`.
fn append_cents_after_symbol(page: &Page, number: &mut String, range: &mut Range<usize>) {
    let text = &page.text.text;
    let rest = text[range.end..].trim_start_matches(NODE_BREAK);
    let cents = take_digits(rest);
    let following = &rest[cents.len()..];
    let end = text.len() - following.len();
    let is_complete =
        following.is_empty() || following.starts_with([NODE_BREAK, LINE_BREAK, ' ', '*']);
    if text[..range.end].ends_with('€')
        && cents.len() == 2
        && is_complete
        && !following.trim_start_matches(is_gap).starts_with(['€', '%'])
        && is_compact(page, range.start..end)
    {
        *number = format!("{number}.{cents}");
        range.end = end;
    }
}

/// Whether an element's attributes name it a price.
fn has_price_markup(element: Node) -> bool {
    const WORDS: &[&str] =
        &["price", "preis", "prix", "precio", "prezzo", "preco", "prijs", "cena", "fiyat", "money"];
    ["class", "id", "itemprop", "data-testid", "data-test"]
        .iter()
        .any(|name| element.attr_holds(name, WORDS))
}
