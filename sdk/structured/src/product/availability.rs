//! Availability, from a declared value or from the order button and the stock notice.

use scrapehost_html::{Node, Tag};

use super::{Availability, Page};
use crate::text::{contains_phrase, normalize_words, phrases, starts_with_phrase};

/// A notice further from the headline than this many bytes of text may describe something else.
const MAX_NOTICE_DISTANCE: usize = 2500;
const MAX_NOTICE_BYTES: usize = 60;

phrases! { ORDER_LABELS =
    "add to cart|add to bag|add to basket|add to trolley|add to shopping|add to my bag|buy now|buy it now"
    "in den warenkorb|in den einkaufswagen|jetzt kaufen|ajouter au panier|añadir al carrito|añadir a la cesta|agregar al carrito|comprar|adicionar ao carrinho|aggiungi al carrello|acquista"
    "in winkelwagen|in winkelmand|lägg i varukorg|lägg i varukorgen|læg i kurv|legg i handlekurv|lisää ostoskoriin|do koszyka|do košíku|do košíka|kosárba|adaugă în coș|v košarico|sepete ekle"
    "в корзину|купить|купити|הוסף לסל|أضف إلى السلة|カートに入れる|カートに追加|加入购物车|加入購物車|장바구니"
}
phrases! { OUT_OF_STOCK_NOTICES =
    "out of stock|sold out|currently unavailable|currently out of stock|temporarily out of stock|no longer available|not in stock|discontinued"
    "ausverkauft|nicht verfügbar|nicht lieferbar|nicht auf lager|nicht mehr verfügbar|derzeit nicht verfügbar|rupture de stock|en rupture|épuisé|indisponible"
    "agotado|sin stock|no disponible|esgotado|indisponível|esaurito|non disponibile|uitverkocht|niet op voorraad|slut i lager|udsolgt|utsolgt"
    "niedostępny|brak w magazynie|vyprodáno|vypredané|není skladem|ni na zalogi|stoc epuizat|tükendi|stokta yok|нет в наличии|немає в наявності|אזל מהמלאי|غير متوفر|在庫切れ|売り切れ|在庫なし|缺货|售罄|품절"
}
phrases! { IN_STOCK_NOTICES =
    "in stock|auf lager|sofort lieferbar|lieferbar|en stock|em stock|em estoque|disponibile|op voorraad|i lager|på lager|w magazynie|skladem|skladom|na zalogi|în stoc|stokta|в наличии|в наявності|在庫あり|有货"
}
phrases! { PRE_ORDER_LABELS = "pre order|preorder|vorbestellen|précommander|précommande|preordina|предзаказ" }

/// Parses a schema.org or Open Graph availability, or a stock notice.
pub(crate) fn parse_availability(value: &str) -> Option<Availability> {
    let words = normalize_words(value.rsplit(['/', ':']).next()?);
    match words.replace(' ', "").as_str() {
        "instock"
        | "limitedavailability"
        | "onlineonly"
        | "instoreonly"
        | "madetoorder"
        | "available"
        | "availablefororder" => Some(Availability::InStock),
        "outofstock" | "oos" | "soldout" | "discontinued" | "unavailable" | "reserved" => {
            Some(Availability::OutOfStock)
        }
        "preorder" | "presale" => Some(Availability::PreOrder),
        "backorder" => Some(Availability::BackOrder),
        _ => parse_notice(&words),
    }
}

/// Parses normalized text that starts with a stock notice, optionally after a label.
pub(crate) fn parse_notice(words: &str) -> Option<Availability> {
    let prefixes = ["availability ", "status ", "this product is ", "this item is ", "sorry "];
    let words = prefixes.iter().find_map(|prefix| words.strip_prefix(prefix)).unwrap_or(words);
    [(&OUT_OF_STOCK_NOTICES, Availability::OutOfStock), (&IN_STOCK_NOTICES, Availability::InStock)]
        .into_iter()
        .find_map(|(notices, availability)| {
            notices.iter().any(|notice| starts_with_phrase(words, notice)).then_some(availability)
        })
}

/// What the main region shows about ordering.
pub(crate) struct OrderStatus {
    pub has_order_button: bool,
    pub availability: Option<Availability>,
}

pub(crate) fn read_order_status(page: &Page) -> OrderStatus {
    let is_button = |element: &Node| {
        matches!(element.tag(), Tag::Button | Tag::A | Tag::Input)
            || element.attr_is("role", "button")
    };
    let input_labels = page
        .html
        .body()
        .find_all(Tag::Input)
        .filter(|input| input.attr_is("type", "submit") || input.attr_is("type", "button"))
        .filter_map(|input| {
            Some((page.text.get_range(input).start, input.attr("value")?, Some(input)))
        });
    let segments = page.text.list_segments().map(|(offset, text)| (offset, text, None));
    let (mut buttons, mut notices) = (Vec::new(), Vec::new());
    for (offset, text, input) in segments.chain(input_labels) {
        let distance = page.measure_distance(offset);
        if text.len() > MAX_NOTICE_BYTES || distance > MAX_NOTICE_DISTANCE {
            continue;
        }
        let node = input.unwrap_or_else(|| page.text.get_node(offset));
        let words = normalize_words(text);
        let button = input.or_else(|| node.ancestors().take(4).find(is_button));
        let is_option = || {
            node.ancestors()
                .take(3)
                .any(|element| matches!(element.tag(), Tag::SelectOption | Tag::Label))
        };
        let notice = parse_notice(&words).filter(|_| !is_option());
        let is_order = button.is_some() && contains_phrase(&words, &ORDER_LABELS);
        let is_pre_order = button.is_some_and(|button| button.tag() != Tag::A)
            && contains_phrase(&words, &PRE_ORDER_LABELS);
        if !(is_order || is_pre_order || notice.is_some()) || !page.is_main_region(node) {
            continue;
        }
        match button {
            Some(_) if is_pre_order => buttons.push((distance, Some(Availability::PreOrder))),
            // A button is also disabled until a size is selected.
            Some(button) if is_order => buttons.push((
                distance,
                button.attr("disabled").is_none().then_some(Availability::InStock),
            )),
            Some(button)
                if button.attr("disabled").is_some() && button.attr_is("type", "submit") =>
            {
                buttons.push((distance, notice))
            }
            _ => notices.push((distance, notice)),
        }
    }
    // Themes keep a "Sold out" badge in the markup and hide it with an external style sheet, so
    // the button takes precedence, and contradictory notices are ignored.
    notices.dedup_by_key(|(_, notice)| *notice);
    let by_notice = if let [(_, notice)] = notices[..] { notice } else { None };
    let by_button = buttons.iter().min().and_then(|(_, availability)| *availability);
    OrderStatus { has_order_button: !buttons.is_empty(), availability: by_button.or(by_notice) }
}
