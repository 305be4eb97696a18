//! The products of a category or search page, from its cards and its declared lists.

use rustc_hash::{FxHashMap, FxHashSet};
use scrapehost_html::{Node, Tag};

use super::availability::parse_notice;
use super::main_price::pair_price;
use super::page_text::{LINE_BREAK, NODE_BREAK};
use super::price_role::PriceRole;
use super::price_scan::DisplayedPrice;
use super::regions::{Card, Region};
use super::schema::resolve_url;
use super::{Availability, Offer, Page, Product, strip_query};
use crate::headline::count_shared_bytes;
use crate::text::normalize_words;

const MAX_NAME_BYTES: usize = 300;
const MAX_NAME_CANDIDATES: usize = 8;

/// Returns the listed products in page order, each URL once.
pub(crate) fn read_listing<'a>(
    page: &Page<'_, 'a>,
    cards: &[Card<'a>],
    prices: &[DisplayedPrice<'a>],
    declared: Vec<Product>,
) -> Vec<Product> {
    let cards = cards.iter().filter(|card| page.classify_region(card.element) == Region::Main);
    let mut displayed = deduplicate(cards.filter_map(|card| read_card(page, card, prices)));
    // A badge on nearly every card is part of the template, hidden by an external style sheet.
    if displayed.iter().filter(|product| product.offer.availability.is_some()).count() * 2
        > displayed.len()
    {
        displayed.iter_mut().for_each(|product| product.offer.availability = None);
    }
    let declared = deduplicate(declared.into_iter().filter(|product| product.name.is_some()));
    // Sites often declare only the first few products, or display them only by script.
    let is_declared_complete = declared.len() >= displayed.len()
        && declared.iter().all(|product| product.offer.url.is_some());
    let (mut products, supplements) = if is_declared_complete || displayed.is_empty() {
        (declared, displayed)
    } else {
        (displayed, declared)
    };
    let get_keys = |product: &Product| {
        [
            product.offer.url.as_deref().map(|url| strip_query(url).to_owned()),
            product.name.as_deref().map(normalize_words),
        ]
    };
    // A key that several products share identifies none of them.
    let mut indices_by_key = FxHashMap::default();
    for (index, product) in products.iter().enumerate() {
        for key in get_keys(product).into_iter().flatten() {
            indices_by_key.entry(key).and_modify(|entry| *entry = None).or_insert(Some(index));
        }
    }
    for mut supplement in supplements {
        if let Some(index) =
            get_keys(&supplement).iter().flatten().find_map(|key| *indices_by_key.get(key)?)
        {
            let product = &mut products[index];
            if is_declared_complete && supplement.offer.regular_price.is_some() {
                // The declared price may be the one that the card strikes through.
                std::mem::swap(&mut product.offer.price, &mut supplement.offer.price);
                product.offer.regular_price = supplement.offer.regular_price;
            }
            product.fill_from(supplement);
        }
    }
    products
}

fn deduplicate(products: impl Iterator<Item = Product>) -> Vec<Product> {
    let mut seen = FxHashSet::default();
    products
        .filter(|product| seen.insert((product.offer.url.clone(), product.name.clone())))
        .collect()
}

fn read_card<'a>(
    page: &Page<'_, 'a>,
    card: &Card<'a>,
    prices: &[DisplayedPrice<'a>],
) -> Option<Product> {
    let prices = &prices[card.price_indices.clone()];
    let index = (0..prices.len())
        .filter(|index| matches!(prices[*index].role, PriceRole::Current | PriceRole::Regular))
        .min_by_key(|index| !prices[*index].has_price_markup)?;
    let pair = pair_price(page, prices, index, false)?;
    // An amount in a sentence next to a link is an article's teaser.
    if !pair.current.has_price_markup
        && page.text.get_range(pair.current.element).len() > pair.current.range.len() + 24
    {
        return None;
    }
    let element = expand_to_image(page, card.element);
    let text = &page.text.text[page.text.get_range(element)];
    let has_sold_out_notice = text.split([NODE_BREAK, LINE_BREAK]).any(|segment| {
        segment.len() < 40
            && parse_notice(&normalize_words(segment)) == Some(Availability::OutOfStock)
    });
    let image = element
        .find_all(Tag::Img)
        .filter(|image| !image.is_pixel())
        .find_map(|image| resolve_url(page.html, image.image_source()?));
    Some(Product {
        name: Some(find_name(page, card, element)?),
        offer: Offer {
            price: Some(pair.current.amount),
            currency: pair.current.currency.map(str::to_owned),
            regular_price: pair.regular.map(|regular| regular.amount),
            availability: has_sold_out_notice.then_some(Availability::OutOfStock),
            url: Some(card.url.clone()),
            ..Offer::default()
        },
        images: image.into_iter().collect(),
        ..Product::default()
    })
}

/// Returns the closest ancestor that adds an image to a card's text block, and no other card.
fn expand_to_image<'a>(page: &Page<'_, 'a>, card: Node<'a>) -> Node<'a> {
    let count_cards_before =
        |index: usize| page.cards.partition_point(|card| card.element.index() < index);
    crate::text::walk_up(card)
        .take(4)
        .take_while(|element| {
            count_cards_before(element.range().end) - count_cards_before(element.index()) == 1
                && !page.contains_headline(*element)
        })
        .find(|element| element.find(Tag::Img).is_some())
        .unwrap_or(card)
}

fn find_name<'a>(page: &Page<'_, 'a>, card: &Card<'a>, element: Node<'a>) -> Option<String> {
    let is_name = |text: &String| {
        text.len() <= MAX_NAME_BYTES && text.chars().filter(|c| c.is_alphabetic()).count() >= 2
    };
    let read_text = |node: Node| {
        let range = page.text.get_range(node);
        let next_price = page
            .price_offsets
            .get(page.price_offsets.partition_point(|offset| *offset < range.start));
        let is_price_free = next_price.is_none_or(|offset| !range.contains(offset));
        (range.len() <= MAX_NAME_BYTES && is_price_free)
            .then(|| page.text.text[range].replace([NODE_BREAK, LINE_BREAK], " ").trim().to_owned())
            .filter(is_name)
    };
    let is_other_field = |node: &Node| {
        node.attr_holds(
            "class",
            &[
                "brand", "vendor", "badge", "swatch", "color", "colour", "subtitle", "price",
                "sponsor",
            ],
        )
    };
    let nodes = || page.view.nodes(card.element).filter(|node| node.is_element());
    let links = || {
        nodes().filter(|node| {
            node.tag() == Tag::A && node.url("href").is_some_and(|url| url == card.url)
        })
    };
    let headings = nodes()
        .filter(|node| node.attr_is("itemprop", "name") || node.tag().heading_level().is_some());
    let titles = nodes().filter(|node| node.attr_holds("class", &["title", "name"]));
    let link_labels = links().filter_map(|link| link.attr("title").or(link.attr("aria-label")));
    let labels: Vec<String> = link_labels
        .chain(element.find_all(Tag::Img).filter_map(|image| image.attr("alt")))
        .map(|label| label.trim().to_owned())
        .filter(is_name)
        .take(MAX_NAME_CANDIDATES)
        .collect();
    let mut link_texts: Vec<String> = links().filter_map(read_text).collect();
    link_texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let texts = headings.chain(titles).filter(|node| !is_other_field(node)).filter_map(read_text);
    let candidates: Vec<String> = texts.chain(link_texts).take(MAX_NAME_CANDIDATES).collect();
    // Badges and buttons have title markup too, but neither the URL nor a label repeats them.
    let sources = labels.iter().map(String::as_str).chain([strip_query(&card.url)]);
    let evidence: Vec<String> = sources.map(normalize_words).collect();
    let segments =
        page.text.text[page.text.get_range(card.element)].split([NODE_BREAK, LINE_BREAK]);
    let longest_segment = || segments.map(str::to_owned).filter(is_name).max_by_key(String::len);
    let is_in_url = |label: &&String| count_shared_bytes(label, &evidence[labels.len()..]) > 0;
    (candidates.iter().find(|name| count_shared_bytes(name, &evidence) > 0))
        .or(labels.iter().find(is_in_url))
        .or(candidates.first())
        .or(labels.first())
        .cloned()
        .or_else(longest_segment)
}
