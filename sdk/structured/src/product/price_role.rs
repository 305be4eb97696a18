//! Classifying a displayed amount by its markup and by the words next to it.

use std::ops::Range;

use scrapehost_html::{Node, Tag};

use super::Page;
use super::page_text::{LINE_BREAK, NODE_BREAK, is_gap};
use crate::text::{
    contains_phrase, ends_with_phrase, normalize_words, phrases, read_name_words,
    starts_with_phrase, take_prefix, take_suffix, walk_up,
};

const CONTEXT_BYTES: usize = 48;
/// An ancestor that has more nodes describes a region, and not one amount.
const MAX_WRAPPER_NODES: usize = 40;
const MAX_WRAPPER_COUNT: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum PriceRole {
    /// Nothing qualifies the amount.
    Current,
    /// Labelled as the regular price. Many themes label an undiscounted price so, and it is the
    /// current one unless a lower price is next to it.
    Regular,
    /// Struck through, or labelled as a former or recommended price.
    Former,
    /// Shipping, an instalment, a saving, a price per unit or a threshold.
    Auxiliary,
}

phrases! { FORMER_LABELS =
    "was|rrp|msrp|srp|mrp|m r p|list price|compare at|compare at price|compare to|originally|previously|previous price|old price|reduced from|comp value"
    "uvp|statt|vorher|bisher|ehemaliger preis|alter preis|au lieu de|avant|ancien prix|prix conseillé|prix barré"
    "antes|pvp recomendado|pvpr|precio anterior|anziché|invece di|prezzo consigliato|prezzo di listino|adviesprijs"
    "tidigare|før|førpris|ord pris|cena katalogowa|původní cena|старая цена|原价|原價|定価|参考価格|정가"
}
phrases! { REGULAR_LABELS =
    "regular price|regular|reg|original price|original price was|retail price|retail|normal price|list"
    "normaler preis|regulärer preis|normalpreis|prix habituel|prix normal|prix régulier|precio habitual|precio normal|precio regular"
    "preço normal|prezzo normale|normale prijs|cena regularna|обычная цена|通常価格"
}
phrases! { AUXILIARY_LABELS =
    "shipping|delivery|postage|shipping cost|shipping fee|shipping from|delivery from|over|above|orders of|spend|earn|under|up to|as low as"
    "save|saving|savings|you save|discount|extra|payments of|installments of|instalments of|deposit|subtotal|fee|worth|valued at|unit price|30 days"
    "versand|versandkosten|lieferung|versandkostenfrei ab|kostenlos ab|sparen|sie sparen|du sparst|ersparnis|rabatt|grundpreis|pfand|raten à|30 tage"
    "livraison|frais de port|économisez|économie|éco part|éco participation|dont|fois|offerte dès|gratuite dès"
    "envío|gastos de envío|ahorra|ahorras|ahorro|cuotas de|superiores a|frete|portes|economize|poupe|x de|acima de"
    "spedizione|risparmi|risparmia|rate da|verzendkosten|bespaar|frakt|spara|dostawa|dostawa od|oszczędzasz|rata|30 dni|doprava|ušetříte"
    "доставка|экономия|скидка|kargo|送料|运费|運費|배송비"
}
phrases! {
    /// These qualify the amount before them only within one text node: in a new node they often
    /// start a separate notice.
    AUXILIARY_SUFFIXES = "shipping|delivery|postage|versand|de livraison|de envío|de frete|discount|rabatt|sparen|de réduction|de descuento|with affirm|with klarna|gift card|credit"
}
phrases! { RATE_SUFFIXES =
    "off|mo|month|monthly|per month|a month|week|per week|mtl|monat|monatlich|pro monat|im monat|mois|par mois|mes|al mes|mês|mese|al mese|maand|per maand|mies|mån|мес|в месяц"
}
phrases! { UNIT_SUFFIXES = "kg|g|l|ml|oz|fl oz|lb|litre|liter|100|1 kg|1 l|1kg|1l|count|serving|кг|л" }
phrases! { FORMER_NAMES = "strike|strikethrough|striked|struck|line through|linethrough|crossed|slashed|barre|tachado|rrp|msrp|uvp" }
phrases! { REGULAR_NAMES =
    "old|oldprice|was|wasprice|compare|compared|comparison|regular|original|list price|listprice|price list|previous|before|former|retail price|price standard|standard price|normal price|price normal"
}
phrases! { AUXILIARY_NAMES =
    "shipping|delivery|versand|installment|installments|instalment|instalments|financing|finance|monthly|klarna|afterpay|affirm|sezzle|clearpay"
    "saving|savings|save|saved|unit price|price per unit|grundpreis|deposit|coupon|warranty|subtotal"
}

/// Classifies the amount at `range` of the page's text. Its label starts after `previous_end`.
pub(crate) fn classify_price(
    page: &Page,
    element: Node,
    range: Range<usize>,
    previous_end: usize,
) -> PriceRole {
    let text = &page.text.text;
    let first_node = page.text.get_node(range.start);
    if first_node.ancestors().take(MAX_WRAPPER_COUNT).any(is_struck) {
        return PriceRole::Former;
    }
    let before = take_suffix(&text[previous_end..range.start], CONTEXT_BYTES);
    let label = read_label(page, before, range.start);
    let has_label = |labels: &[&str]| {
        !label.is_empty() && labels.iter().any(|phrase| ends_with_phrase(&label, phrase))
    };
    let is_free_offer =
        ["free shipping", "free delivery"].iter().any(|phrase| label.ends_with(phrase));
    if has_label(&FORMER_LABELS) {
        return PriceRole::Former;
    }
    if (has_label(&AUXILIARY_LABELS) && !is_free_offer)
        || is_adjustment(before, previous_end + before.len() == range.start && previous_end > 0)
        || has_auxiliary_suffix(take_prefix(&text[range.end..], CONTEXT_BYTES))
    {
        return PriceRole::Auxiliary;
    }
    let by_markup = walk_up(element)
        .take(MAX_WRAPPER_COUNT)
        .take_while(|wrapper| {
            wrapper.range().len() <= MAX_WRAPPER_NODES && !page.contains_headline(*wrapper)
        })
        .find_map(|wrapper| classify_wrapper(page, wrapper, range.len()));
    by_markup.unwrap_or(if has_label(&REGULAR_LABELS) {
        PriceRole::Regular
    } else {
        PriceRole::Current
    })
}

fn is_struck(element: Node) -> bool {
    matches!(element.tag(), Tag::Del | Tag::S | Tag::Strike)
        || element.attr_holds("style", &["line-through"])
        || element.attr_is("data-a-strike", "true")
}

/// Returns the normalized words before an amount, if they are on its line or in a sibling cell.
fn read_label(page: &Page, before: &str, price_start: usize) -> String {
    let label = before.trim_end_matches(is_gap);
    let label_end = price_start - (before.len() - label.len());
    let line = label.rsplit(LINE_BREAK).next().unwrap_or(label);
    let is_attached = !before[label.len()..].contains(LINE_BREAK)
        || line.ends_with(':')
        || (label.contains(LINE_BREAK)
            && !line.is_empty()
            && line.len() <= 20
            && page.text.get_element(label_end - 1..price_start + 1).range().len() <= 10);
    let is_in_headline = || !line.is_empty() && page.headline_range.contains(&(label_end - 1));
    if is_attached && !is_in_headline() { normalize_words(line) } else { String::new() }
}

/// Whether the text before an amount makes it a surcharge, a deduction or an instalment (`3 x`).
fn is_adjustment(before: &str, follows_price: bool) -> bool {
    let sign = before.trim_end_matches([' ', NODE_BREAK]);
    let is_instalment = sign
        .strip_suffix(['x', '×'])
        .is_some_and(|count| count.trim_end().ends_with(|c: char| c.is_ascii_digit()));
    let is_range = follows_price && sign.trim_start_matches([' ', NODE_BREAK]).chars().count() == 1;
    is_instalment || sign.ends_with('+') || (before.ends_with(['-', '−']) && !is_range)
}

fn has_auxiliary_suffix(after: &str) -> bool {
    let line = after.split(LINE_BREAK).next().unwrap_or(after);
    let starts_with_any = |text: &str, suffixes: &[&str]| {
        let words = normalize_words(text);
        !words.is_empty() && suffixes.iter().any(|suffix| starts_with_phrase(&words, suffix))
    };
    let rest = line.trim_start_matches(is_gap);
    let unit =
        ["/", "per ", "pro ", "le ", "je "].iter().find_map(|prefix| rest.strip_prefix(prefix));
    let same_node = line.split(NODE_BREAK).next().unwrap_or(line).trim_start();
    starts_with_any(line, &RATE_SUFFIXES)
        || unit.is_some_and(|unit| starts_with_any(unit, &UNIT_SUFFIXES))
        || (same_node.starts_with(char::is_alphabetic)
            && starts_with_any(same_node, &AUXILIARY_SUFFIXES))
}

fn classify_wrapper(page: &Page, wrapper: Node, price_length: usize) -> Option<PriceRole> {
    let words = read_name_words(wrapper);
    // `has-strike` or `price--with-savings` on a container of two prices describes neither.
    let range = page.text.get_range(wrapper);
    let digit_count =
        take_prefix(&page.text.text[range], 200).bytes().filter(u8::is_ascii_digit).count();
    if digit_count > price_length || contains_phrase(&words, &["has", "no", "with", "without"]) {
        return None;
    }
    [
        (&FORMER_NAMES, PriceRole::Former),
        (&AUXILIARY_NAMES, PriceRole::Auxiliary),
        (&REGULAR_NAMES, PriceRole::Regular),
    ]
    .into_iter()
    .find_map(|(names, role)| contains_phrase(&words, names).then_some(role))
}
