//! The product that a page sells, or the products that it lists.
//!
//! Declared data (JSON-LD, microdata, RDFa, Open Graph, embedded state) is often stale or describes
//! another product, and the visible text has many amounts. So each is checked against the other.

mod amount;
mod availability;
mod currency;
mod declarations;
mod embedded;
mod identifiers;
mod listing;
mod main_price;
mod model;
mod page;
mod page_text;
mod price_role;
mod price_scan;
mod regions;
mod schema;

use scrapehost_html::{Html, Node, Tag, View};

pub use self::amount::Amount;
use self::availability::read_order_status;
use self::declarations::Declarations;
use self::embedded::read_embedded_products;
use self::identifiers::{find_displayed_identifiers, find_markup_identifier};
use self::main_price::{PricePair, select_main_price};
pub use self::model::{Availability, Offer, Product, ProductPage, Rating, Variant};
use self::page::{Page, strip_query};
use self::price_role::PriceRole;
use self::price_scan::{DisplayedPrice, MAX_PRICE_COUNT};
use crate::json_ld;
use crate::microdata::{MAX_ELEMENT_COUNT, list_annotated_elements};

/// How many nodes after the first `<h1>` are searched for price markup, on a page that declares no
/// product.
const PRICE_MARKUP_WINDOW: usize = 800;
const MIN_LISTING_LENGTH: usize = 2;
/// In bytes of text from the headline.
const MAX_DISTANCE_PAST_CARDS: usize = 150;

/// The elements that display the main product's prices.
#[derive(Debug, Default)]
pub struct PriceNodes<'a> {
    /// The lowest element that contains the current price and its currency symbol.
    pub price: Option<Node<'a>>,
    /// The same for the price before a discount.
    pub regular_price: Option<Node<'a>>,
}

/// Finds the elements of `view` that display the main product's prices. A page without product
/// markup costs only a scan of its `<meta>` tags, its JSON-LD text and the nodes after its `<h1>`.
pub fn find_price_nodes<'a>(html: &'a Html<'a>, view: &View<'a>) -> PriceNodes<'a> {
    if !has_product_markup(html) {
        return PriceNodes::default();
    }
    let analysis = Analysis::run(html, view);
    let is_offered = |pair: &PricePair| {
        analysis.is_declared
            || pair.current.has_price_markup
            || read_order_status(&analysis.page).has_order_button
    };
    analysis.select_price().filter(is_offered).map_or_else(PriceNodes::default, |pair| PriceNodes {
        price: Some(pair.current.element),
        regular_price: pair.regular.map(|regular| regular.element),
    })
}

fn has_product_markup(html: &Html) -> bool {
    let offers_key = memchr::memmem::Finder::new("\"offers\"");
    let is_product_meta = |meta: Node| {
        meta.attr("property").is_some_and(|name| {
            name.ends_with("price:amount")
                || (name == "og:type" && meta.attr_holds("content", &["product"]))
        }) || meta.attr_is("itemprop", "priceCurrency")
            || meta.attr_is("itemprop", "price")
    };
    let is_price = |node: Node| match node.as_text() {
        Some(text) => text.len() <= 16 && text.contains(['$', '€', '£', '¥', '₹', '₽']),
        None => node.attr_holds("class", &["price"]) || node.attr_is("itemprop", "price"),
    };
    let start = html.body().find(Tag::H1).unwrap_or(html.body()).index();
    html.root().find_all(Tag::Meta).any(is_product_meta)
        || html.json_ld().any(|script| offers_key.find(script.as_bytes()).is_some())
        || (start..html.node_count())
            .take(PRICE_MARKUP_WINDOW)
            .any(|index| is_price(html.node(index)))
}

/// Reads the page's product or products. `view` is what the page displays. A message is added to
/// `warnings` for each size limit that the page exceeds.
pub fn read_product_page<'a>(
    html: &'a Html<'a>,
    view: &View<'a>,
    warnings: &mut Vec<String>,
) -> ProductPage {
    let mut analysis = Analysis::run(html, view);
    warnings.extend(json_ld::check_size(html));
    if analysis.prices.len() == MAX_PRICE_COUNT {
        warnings.push(format!("only the first {MAX_PRICE_COUNT} displayed prices were read"));
    }
    if list_annotated_elements(html).nth(MAX_ELEMENT_COUNT).is_some() {
        warnings.push(format!("only the first {MAX_ELEMENT_COUNT} microdata elements were read"));
    }
    let mut other_products = std::mem::take(&mut analysis.other_products);
    let embedded = read_embedded_products(&analysis.page, &analysis.prices);
    let has_embedded_price =
        embedded.descriptions.iter().any(|product| product.offer.price.is_some());
    analysis.descriptions.extend(embedded.descriptions);
    if other_products.is_empty()
        && analysis.page.cards.is_empty()
        && !analysis.is_declared
        && !has_embedded_price
    {
        other_products = embedded.listed;
    }
    let Analysis { page, prices, .. } = &analysis;
    let cards = if analysis.is_article { &[][..] } else { &page.cards };
    let listing = listing::read_listing(page, cards, prices, other_products);
    let displayed = analysis.select_price();
    let status = read_order_status(page);
    let identifiers = find_displayed_identifiers(page);

    let mut product = Product::default();
    analysis.descriptions.iter().for_each(|description| product.fill_from(description.clone()));
    let is_listing = listing.len() >= MIN_LISTING_LENGTH;
    let is_near = |pair: &PricePair| {
        let first_card = page
            .cards
            .iter()
            .map(|card| page.text.get_range(card.element).start)
            .find(|start| *start >= page.headline_range.end);
        // A few cards, such as those of other colours, may stand between the headline and the price.
        let offset = pair.current.range.start;
        first_card.is_none_or(|start| offset < start)
            || (status.has_order_button && page.measure_distance(offset) <= MAX_DISTANCE_PAST_CARDS)
    };
    let has_own_price = displayed.as_ref().is_some_and(is_near);
    let has_own_sku = identifiers.sku.is_some() && identifiers.is_sku_unique;
    let is_product = if analysis.is_declared || has_embedded_price {
        // Category pages declare themselves a product to get a rating or a price range in search results.
        !is_listing
            || has_own_price
            || has_own_sku
            || (status.has_order_button && product.offer.price.is_some())
            || product.offer.sku.is_some()
            || product.offer.gtin.is_some()
    } else {
        let has_markup = displayed.as_ref().is_some_and(|pair| pair.current.has_price_markup);
        page.headline.is_some()
            && (has_own_sku
                || has_own_price
                    && (status.has_order_button
                        || (has_markup && identifiers.generic_code.is_some())))
    };
    if !is_product {
        return if is_listing { ProductPage::Listing(listing) } else { ProductPage::None };
    }

    analysis.apply_price(&mut product, displayed.as_ref());
    let offer = &mut product.offer;
    offer.availability = offer.availability.or(status.availability);
    offer.gtin = offer.gtin.take().or(identifiers.gtin);
    // Sites often declare an internal key, and show customers another code under an SKU label.
    let is_displayed = |sku: &String| page.text.text.contains(sku.as_str());
    offer.sku = (offer.sku.clone().filter(is_displayed))
        .or(identifiers.sku)
        .or(offer.sku.take())
        .or(identifiers.generic_code)
        .or_else(|| find_markup_identifier(page));
    offer.url = html
        .canonical()
        .or(offer.url.take())
        .or(Some(html.resolve("")))
        .filter(|url| !url.is_empty());
    product.name = product
        .name
        .or_else(|| page.headline.map(|headline| view.text(headline)))
        .or_else(|| html.meta("og:title"));
    ProductPage::Product(Box::new(product))
}

struct Analysis<'p, 'a> {
    page: Page<'p, 'a>,
    prices: Vec<DisplayedPrice<'a>>,
    /// Each source's description of the main product, the most reliable first.
    descriptions: Vec<Product>,
    other_products: Vec<Product>,
    /// Whether any source states that the page is about one product.
    is_declared: bool,
    is_article: bool,
}

impl<'p, 'a> Analysis<'p, 'a> {
    fn run(html: &'a Html<'a>, view: &'p View<'a>) -> Self {
        let declarations = Declarations::read(html);
        let (page, prices) =
            Page::analyze(html, view, declarations.get_likely_name(), declarations.find_currency());
        let (open_graph, is_article) = (declarations.open_graph.clone(), declarations.is_article);
        let (mut descriptions, other_products) = declarations.partition(&page);
        let has_product_type = html.meta("og:type").is_some_and(|kind| {
            matches!(kind.trim_start_matches("og:"), "product" | "product.item")
        });
        let is_declared =
            !descriptions.is_empty() || open_graph.offer.price.is_some() || has_product_type;
        descriptions.push(open_graph);
        Self { page, prices, descriptions, other_products, is_declared, is_article }
    }

    fn list_offers(&self) -> impl Iterator<Item = &Offer> {
        self.descriptions.iter().flat_map(Product::list_offers)
    }

    fn select_price(&self) -> Option<PricePair<'_, 'a>> {
        let mut declared: Vec<_> = self
            .list_offers()
            .filter_map(|offer| Some((offer.price?, offer.currency.as_deref())))
            .collect();
        declared.sort_unstable();
        select_main_price(&self.page, &self.prices, &declared)
    }

    /// Sets the price fields from the selected variant and the displayed price.
    fn apply_price(&self, product: &mut Product, displayed: Option<&PricePair>) {
        let page_url = self.page.html.resolve("");
        let is_selected = |variant: &&Variant| {
            let query = variant
                .offer
                .url
                .as_deref()
                .and_then(|url| url.split_once('?'))
                .map(|(_, query)| query);
            let page_query = page_url.split_once('?').map_or("", |(_, query)| query);
            query.is_some_and(|query| {
                query.split('&').all(|parameter| page_query.split('&').any(|own| own == parameter))
            })
        };
        if let [variant] = product.variants.iter().filter(is_selected).collect::<Vec<_>>()[..] {
            let mut offer = variant.offer.clone();
            offer.fill_from(&product.offer);
            product.offer = offer;
        }
        let offer = &mut product.offer;
        if let Some(PricePair { current, regular }) = displayed {
            let declared =
                || self.list_offers().filter(|offer| offer.price == Some(current.amount));
            let declared_currency = declared().find_map(|offer| offer.currency.clone());
            offer.currency =
                current.currency.map(str::to_owned).or(declared_currency).or(offer.currency.take());
            offer.regular_price = regular
                .map(|regular| regular.amount)
                .or_else(|| declared().find_map(|offer| offer.regular_price));
            offer.price = Some(current.amount);
        } else if self.prices.iter().any(|price| {
            price.role == PriceRole::Former
                && Some(price.amount) == offer.price
                && self.page.is_main_region(price.element)
        }) {
            offer.price = None;
        }
        offer.validate_regular_price();
        for variant in product.variants.iter_mut().filter(|variant| variant.offer.price.is_some()) {
            variant.offer.currency =
                variant.offer.currency.take().or_else(|| offer.currency.clone());
        }
    }
}

#[cfg(test)]
mod tests;
