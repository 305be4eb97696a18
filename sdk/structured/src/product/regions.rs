//! The regions of a page that describe other products, or none: cards, recommendations, the cart.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use scrapehost_html::{Node, Tag};

use super::Page;
use super::price_role::PriceRole;
use super::price_scan::DisplayedPrice;
use crate::text::{contains_phrase, normalize_words, phrases, read_name_words, walk_up};

const MAX_CARD_NODES: usize = 600;
const MAX_CARD_DEPTH: usize = 12;

phrases! { RECOMMENDATION_NAMES =
    "related|recommend|recommended|recommendation|recommendations|upsell|upsells|up sell|crosssell|cross sell|cross selling|crossselling"
    "similar|recently|also|complementary|accessories|addon|addons|add on|add ons|bought together|carousel|swiper|slick"
}
phrases! { NAVIGATION_NAMES =
    "minicart|mini cart|cart drawer|drawer cart|header cart|side cart|minibasket|mini basket|announcement|megamenu|mega menu|site header|site footer"
    "newsletter|cookie"
}
phrases! { FILTER_NAMES = "facet|facets|filter|filters|refinement|refinements|price slider" }
phrases! { RECOMMENDATION_HEADINGS =
    "related products|related items|also like|also bought|also viewed|also need|similar products|similar items|bought together|recently viewed|recommended for you|complete the look|goes well with|pairs well with"
    "ähnliche produkte|ähnliche artikel|kauften auch|auch gefallen|produits similaires|aimerez aussi|productos relacionados|produtos relacionados|prodotti correlati|похожие товары|関連商品"
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Region {
    Main,
    /// Recommendations, and products that are sold with the main one.
    Recommendations,
    /// The site's header, footer, menus, filters and cart.
    Navigation,
}

/// Classifies regions on demand, each element once.
#[derive(Default)]
pub(crate) struct RegionCache(std::cell::RefCell<FxHashMap<usize, Region>>);

impl RegionCache {
    pub fn classify(&self, page: &Page, node: Node) -> Region {
        let mut cache = self.0.borrow_mut();
        let mut region = Region::Main;
        let mut unclassified = Vec::new();
        // A class on an ancestor of the headline describes the page's layout.
        for element in walk_up(node).take_while(|element| !page.contains_headline(*element)) {
            if let Some(cached) = cache.get(&element.index()) {
                region = *cached;
                break;
            }
            unclassified.extend(element.is_element().then_some(element));
        }
        for element in unclassified.into_iter().rev() {
            if region == Region::Main {
                region = classify_element(page, element);
            }
            cache.insert(element.index(), region);
        }
        region
    }
}

fn classify_element(page: &Page, element: Node) -> Region {
    if matches!(element.tag(), Tag::Body | Tag::Html | Tag::Main) {
        return Region::Main;
    }
    let is_page_level = || {
        !element.ancestors().any(|ancestor| {
            matches!(ancestor.tag(), Tag::Main | Tag::Article | Tag::Li | Tag::Section | Tag::A)
        })
    };
    let words = read_name_words(element);
    let has_recommendation_heading = || {
        let first_child = element.child_elements().next();
        let heading = first_child.and_then(|child| {
            child.subtree().take(6).find(|node| node.tag().heading_level().is_some())
        });
        heading.is_some_and(|heading| {
            heading.range().len() <= 8
                && contains_phrase(
                    &normalize_words(&page.view.text(heading)),
                    &RECOMMENDATION_HEADINGS,
                )
        })
    };
    if element.tag() == Tag::Nav
        || (matches!(element.tag(), Tag::Header | Tag::Footer) && is_page_level())
        || contains_phrase(&words, &NAVIGATION_NAMES)
        // A filter's class is also given to the container of the filtered products.
        || (contains_phrase(&words, &FILTER_NAMES) && element.find(Tag::Img).is_none())
    {
        Region::Navigation
    } else if contains_phrase(&words, &RECOMMENDATION_NAMES) || has_recommendation_heading() {
        Region::Recommendations
    } else {
        Region::Main
    }
}

/// An element that shows a price and links to a product's own page.
pub(crate) struct Card<'a> {
    pub element: Node<'a>,
    pub url: String,
    /// The indices of the card's prices among all displayed prices.
    pub price_indices: Range<usize>,
}

/// Returns the disjoint cards in document order. A card counts only if another of the same
/// structure links elsewhere, as a product's own price block may contain a link and an image too.
pub(crate) fn find_cards<'a>(page: &Page<'_, 'a>, prices: &[DisplayedPrice<'a>]) -> Vec<Card<'a>> {
    let mut cards: Vec<Card> = Vec::new();
    let mut rejected = FxHashSet::default();
    for price in prices.iter().filter(|price| price.role != PriceRole::Auxiliary) {
        if cards.last().is_some_and(|card| card.element.contains(price.element)) {
            continue;
        }
        let previous_end = cards.last().map_or(0, |card| card.element.range().end);
        let mut candidates = walk_up(price.element).take(MAX_CARD_DEPTH).take_while(|element| {
            element.range().len() <= MAX_CARD_NODES
                && element.index() >= previous_end
                && !page.contains_headline(*element)
        });
        let found = candidates.find_map(|element| {
            let url = rejected.insert(element.index()).then(|| find_card_url(page, element))??;
            Some((element, url))
        });
        if let Some((element, url)) = found {
            let range = page.text.get_range(element);
            let count_before = |offset| prices.partition_point(|price| price.range.start < offset);
            cards.push(Card {
                element,
                url,
                price_indices: count_before(range.start)..count_before(range.end),
            });
        }
    }
    let get_signature = |card: &Card| (card.element.tag(), card.element.ancestors().count());
    let mut urls_by_signature: FxHashMap<_, FxHashSet<&str>> = FxHashMap::default();
    for card in &cards {
        urls_by_signature.entry(get_signature(card)).or_default().insert(&card.url);
    }
    let repeated: FxHashSet<_> = urls_by_signature
        .into_iter()
        .filter(|(_, urls)| urls.len() > 1)
        .map(|(signature, _)| signature)
        .collect();
    cards.retain(|card| repeated.contains(&get_signature(card)));
    cards
}

/// Returns the URL of the link that holds the element's title or image.
fn find_card_url(page: &Page, element: Node) -> Option<String> {
    let has_image = element.find(Tag::Img).is_some();
    let mut best: Option<(usize, String)> = None;
    for link in element.find_all(Tag::A).filter(|link| page.view.shows(*link)).take(16) {
        let is_heading = |node: Node| node.tag().heading_level().is_some();
        let is_title = link
            .subtree()
            .take(40)
            .chain(link.parent())
            .any(|node| is_heading(node) || node.attr_holds("class", &["title", "name"]));
        let is_image = link.find(Tag::Img).is_some();
        let is_cell = matches!(element.tag(), Tag::Li | Tag::Tr | Tag::Article);
        if !(is_title || has_image || is_cell) {
            continue;
        }
        let is_action =
            link.attr("href").is_none_or(|href| href.is_empty() || href.starts_with('#'))
                || link.attr_holds(
                    "href",
                    &[
                        "javascript:",
                        "mailto:",
                        "tel:",
                        "add-to-cart",
                        "wishlist",
                        "/cart",
                        "compare",
                        "login",
                    ],
                );
        let Some(url) = link.url("href").filter(|url| !is_action && !page.is_own_url(url)) else {
            continue;
        };
        let rank = 1000 * (usize::from(is_title) + 2 * usize::from(is_image))
            + page.text.get_range(link).len().min(999);
        if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
            best = Some((rank, url));
        }
    }
    best.map(|(_, url)| url)
}
