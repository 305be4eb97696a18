//! SKUs and GTINs: validation, and finding them by their labels in the visible text.

use scrapehost_html::Tag;

use super::Page;
use super::page_text::is_gap;
use crate::text::{ends_with_phrase, normalize_words, phrases, take_prefix, take_suffix};

const MAX_SKU_BYTES: usize = 64;
const LABEL_BYTES: usize = 48;
/// Maximum distance of an identifier from the headline, in bytes of text.
const MAX_DISTANCE: usize = 100_000;

phrases! { SKU_LABELS =
    "sku|sku code|sku no|sku number|product code|product number|product no|product id|item code|item number|item no|item id|article number|article no|article code|art no"
    "stock code|stock number|catalogue number|catalog number|cat no|order code|style code|style number|style no|ref no|reference number"
    "artikelnummer|artikel nr|artikelnr|art nr|artnr|bestellnummer|bestell nr|best nr|produktnummer|produktcode|artikelcode|productcode|varenummer|varenr|tuotenumero|tuotekoodi"
    "référence produit|code article|code produit|numéro d article|código de producto|código del producto|código do produto|referência produto|codice articolo|codice prodotto|cod art"
    "kod produktu|nr ref|numer referencyjny|numer katalogowy|kód produktu|kód zboží|kód tovaru|cikkszám|cod produs|šifra|šifra artikla|šifra izdelka|produkta kods|preces kods|prekės kodas|tootekood"
    "ürün kodu|stok kodu|артикул|код товара|код товару|κωδικός προϊόντος|מק ט|מקט|קוד מוצר|رمز المنتج|商品番号|商品コード|品番|商品编号|货号|상품코드|상품번호|mã sản phẩm"
}
phrases! {
    /// Labels that also introduce other numbers, or that name a classified advertisement's.
    GENERIC_LABELS = "ref|réf|reference|référence|referencia|referência|riferimento|code|código|codice|cod|cód|kod|kód|код|арт|κωδικός|item|style|art|indeks"
    "id|ad|ad number|lot id|anzeigennummer|anzeigen nr|inserat nr"
}
phrases! { OTHER_CODE_WORDS = "use|promo|coupon|discount|voucher|with|zip|post|postal|tax|vat|hs|color|colour|manufacturer|bar|company" }
phrases! { GTIN_LABELS = "gtin|gtin 13|ean|ean 13|ean13|ean code|code ean|upc|upc code|isbn|isbn 13|isbn13|barcode|jan|janコード|штрихкод" }

/// Validates a declared SKU, and removes the `sku:` prefix that `productID` may have.
pub(crate) fn parse_sku(value: &str) -> Option<String> {
    let value = match value.split_once(':') {
        Some((label, code)) if SKU_LABELS.contains(&normalize_words(label).as_str()) => code,
        _ => value,
    }
    .trim();
    let is_placeholder = ["n/a", "na", "null", "undefined", "none", "0"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    (value.len() <= MAX_SKU_BYTES
        && value.contains(char::is_alphanumeric)
        && !is_placeholder
        && !value.contains("{{"))
    .then(|| value.to_owned())
}

/// Returns the digits of a GTIN-8, -12, -13 or -14 whose check digit is valid.
pub(crate) fn parse_gtin(value: &str) -> Option<String> {
    let digits = value.replace(['-', ' '], "");
    let weights = [1, 3].into_iter().cycle();
    let checksum: Option<u32> = digits
        .chars()
        .rev()
        .take(14)
        .zip(weights)
        .map(|(c, weight)| Some(c.to_digit(10)? * weight))
        .sum();
    (matches!(digits.len(), 8 | 12 | 13 | 14)
        && checksum.is_some_and(|sum| sum > 0 && sum % 10 == 0))
    .then_some(digits)
}

/// The identifiers that the main region shows after a label, each the closest to the headline.
#[derive(Default)]
pub(crate) struct DisplayedIdentifiers {
    pub sku: Option<String>,
    /// Whether no other SKU is shown, as on a listing.
    pub is_sku_unique: bool,
    /// A code after a label such as `Ref` or `ID`.
    pub generic_code: Option<String>,
    pub gtin: Option<String>,
}

pub(crate) fn find_displayed_identifiers(page: &Page) -> DisplayedIdentifiers {
    let text = &page.text.text;
    let (mut skus, mut generic_codes, mut gtins) = (Vec::new(), Vec::new(), Vec::new());
    let mut next_offset = 0;
    for token in text.split(|c| is_gap(c) || matches!(c, ':' | '#' | '：')) {
        let offset = next_offset;
        next_offset +=
            token.len() + text[offset + token.len()..].chars().next().map_or(0, char::len_utf8);
        let code = token.trim_matches(|c: char| !c.is_alphanumeric());
        if !(3..=MAX_SKU_BYTES).contains(&code.len())
            || !code.contains(|c: char| c.is_ascii_digit())
        {
            continue;
        }
        let before = take_suffix(&text[..offset], LABEL_BYTES);
        if page.measure_distance(offset) > MAX_DISTANCE {
            continue;
        }
        let label = normalize_words(before);
        let find_label = |labels: &[&'static str]| {
            labels.iter().copied().find(|phrase| ends_with_phrase(&label, phrase))
        };
        let punctuation = &before[before.trim_end_matches(|c: char| !c.is_alphanumeric()).len()..];
        let (found, value) = if find_label(&GTIN_LABELS).is_some() {
            (&mut gtins, parse_gtin(code))
        } else if find_label(&SKU_LABELS).is_some()
            || (punctuation.contains('#') && find_label(&["item", "product"]).is_some())
        {
            (
                &mut skus,
                Some(extend_spaced_digits(code, take_prefix(&text[offset + token.len()..], 24))),
            )
        } else if let Some(phrase) =
            find_label(&GENERIC_LABELS).filter(|_| punctuation.contains([':', '#', '.', '№']))
        {
            let qualifier = label[..label.len() - phrase.len()].trim_end();
            let is_other_code = phrase != "id"
                && OTHER_CODE_WORDS.iter().any(|word| ends_with_phrase(qualifier, word));
            (&mut generic_codes, (!is_other_code && code.len() > 3).then(|| code.to_owned()))
        } else {
            continue;
        };
        if let Some(value) = value.filter(|_| page.is_main_region(page.text.get_node(offset))) {
            found.push((page.measure_distance(offset), value));
        }
    }
    let select_closest =
        |found: Vec<(usize, String)>| found.into_iter().min().map(|(_, value)| value);
    let is_sku_unique = skus.iter().all(|(_, sku)| *sku == skus[0].1);
    DisplayedIdentifiers {
        is_sku_unique,
        sku: select_closest(skus),
        generic_code: select_closest(generic_codes),
        gtin: select_closest(gtins),
    }
}

/// Completes a code that is written in groups, such as `123 456 78`.
fn extend_spaced_digits(code: &str, after: &str) -> String {
    let rest = after.split(|c| is_gap(c) && c != ' ').next().unwrap_or_default();
    let is_grouped = rest.chars().all(|c| c.is_ascii_digit() || c == ' ');
    if is_grouped { format!("{code}{rest}") } else { code.to_owned() }
}

/// Returns the seller's identifier from the order form or a data attribute in the main region.
/// An internal identifier counts only if the page's URL has it too.
pub(crate) fn find_markup_identifier(page: &Page) -> Option<String> {
    let url = page.html.resolve("");
    let url_tokens: Vec<&str> =
        url.split(|c: char| !c.is_ascii_alphanumeric()).skip(3).take(64).collect();
    let is_in_url = |id: &str| {
        id.len() >= 4
            && url_tokens.iter().any(|token| {
                *token == id
                    || token
                        .strip_suffix(id)
                        .is_some_and(|prefix| prefix.ends_with(char::is_alphabetic))
            })
    };
    page.html.body().subtree().find_map(|element| {
        let field = (element.tag() == Tag::Input)
            .then(|| element.attr("name").zip(element.attr("value")))
            .flatten();
        let (_, id) =
            element.attrs().filter(|(name, _)| name.starts_with("data-")).chain(field).find(
                |(name, value)| {
                    value.contains(|c: char| c.is_ascii_digit()) && is_in_url(value) && {
                        let name = name.to_ascii_lowercase();
                        ["sku", "id", "product", "item", "code", "no"]
                            .iter()
                            .any(|word| name.contains(word))
                            && !name.contains("cat")
                    }
                },
            )?;
        parse_sku(id).filter(|_| page.is_main_region(element))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gtin_needs_a_valid_check_digit() {
        assert_eq!(parse_gtin("978-0-306-40615-7").as_deref(), Some("9780306406157"));
        assert_eq!(parse_gtin("9780306406158"), None);
        assert_eq!(parse_gtin("00000000"), None);
    }

    #[test]
    fn sku_excludes_prefixes_and_placeholders() {
        assert_eq!(parse_sku("sku:A-1").as_deref(), Some("A-1"));
        assert_eq!(parse_sku("N/A"), None);
    }
}
