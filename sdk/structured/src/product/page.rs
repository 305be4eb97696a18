//! The analysis of a page that the product readers share.

use std::ops::Range;

use scrapehost_html::{Html, Node, View};

use super::page_text::PageText;
use super::price_scan::{DisplayedPrice, scan_prices};
use super::regions::{Card, Region, RegionCache, find_cards};
use crate::headline::{count_shared_bytes, find_headline, is_leading_part};
use crate::locale::Locale;
use crate::text::{normalize_words, take_prefix};

/// Text before the headline counts this many times as far as text after it.
const BACKWARD_DISTANCE_FACTOR: usize = 4;
const MAX_TITLE_BYTES: usize = 400;

pub(crate) struct Page<'p, 'a> {
    pub html: &'a Html<'a>,
    pub view: &'p View<'a>,
    pub text: PageText<'a>,
    pub locale: Locale,
    /// The currency that the page declares for any product.
    pub currency: Option<String>,
    pub headline: Option<Node<'a>>,
    pub headline_range: Range<usize>,
    pub cards: Vec<Card<'a>>,
    /// The start of each displayed price in `text`, in ascending order.
    pub price_offsets: Vec<usize>,
    /// The headline and the declared titles, normalized.
    titles: Vec<String>,
    /// The page's URL and its canonical URL, without fragments.
    own_urls: Vec<String>,
    regions: RegionCache,
}

impl<'p, 'a> Page<'p, 'a> {
    /// Returns the page and its displayed prices. `product_name` helps to locate the headline.
    pub fn analyze(
        html: &'a Html<'a>,
        view: &'p View<'a>,
        product_name: Option<&str>,
        currency: Option<String>,
    ) -> (Self, Vec<DisplayedPrice<'a>>) {
        let text = PageText::build(html, view);
        let mut titles: Vec<String> =
            [html.meta("og:title"), html.title()].into_iter().flatten().collect();
        let names: Vec<&str> = titles.iter().map(String::as_str).chain(product_name).collect();
        let headline = find_headline(html, view, &names);
        titles.extend(headline.map(|headline| view.text(headline)));
        let own_urls = [Some(html.resolve("")), html.canonical()].into_iter().flatten();
        let mut page = Self {
            html,
            view,
            locale: Locale::read(html),
            currency,
            headline,
            headline_range: headline.map_or(0..0, |headline| text.get_range(headline)),
            text,
            cards: Vec::new(),
            price_offsets: Vec::new(),
            titles: titles
                .iter()
                .map(|title| normalize_words(take_prefix(title, MAX_TITLE_BYTES)))
                .collect(),
            own_urls: own_urls.map(|url| strip_fragment(&url).to_owned()).collect(),
            regions: RegionCache::default(),
        };
        let prices = scan_prices(&page);
        page.price_offsets = prices.iter().map(|price| price.range.start).collect();
        page.cards = find_cards(&page, &prices);
        (page, prices)
    }

    pub fn contains_headline(&self, element: Node) -> bool {
        self.headline.is_some_and(|headline| element.contains(headline))
    }

    /// Returns the distance of a text offset from the headline, in bytes.
    pub fn measure_distance(&self, offset: usize) -> usize {
        offset.saturating_sub(self.headline_range.end)
            + self.headline_range.start.saturating_sub(offset) * BACKWARD_DISTANCE_FACTOR
    }

    pub fn classify_region(&self, node: Node) -> Region {
        self.regions.classify(self, node)
    }

    /// Whether `node` may describe the main product: it is in no card, recommendation or menu.
    pub fn is_main_region(&self, node: Node) -> bool {
        let card_count = self.cards.partition_point(|card| card.element.index() <= node.index());
        !self.cards[..card_count].last().is_some_and(|card| card.element.contains(node))
            && self.classify_region(node) == Region::Main
    }

    /// Whether `url` is this page's, or that of a variant of its product.
    pub fn is_own_url(&self, url: &str) -> bool {
        let url = strip_fragment(url);
        // Where a script's query selects the product, the path identifies nothing.
        let is_script = |path: &str| {
            [".php", ".asp", ".aspx", ".jsp", ".cfm"]
                .iter()
                .any(|extension| path.ends_with(extension))
                || path.matches('/').count() <= 2
        };
        self.own_urls.iter().any(|own| {
            own == url || (strip_query(own) == strip_query(url) && !is_script(strip_query(url)))
        })
    }

    /// Whether `name` is the headline, or a title without the site's name.
    pub fn is_title(&self, name: &str) -> bool {
        let name = normalize_words(name);
        self.titles.iter().any(|title| is_leading_part(&name, title))
    }

    /// Counts the bytes of `name` that the headline or a title repeats, if that is most of it.
    pub fn match_title(&self, name: &str) -> usize {
        count_shared_bytes(name, &self.titles)
    }
}

fn strip_fragment(url: &str) -> &str {
    url.split('#').next().unwrap_or(url)
}

pub(crate) fn strip_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url).trim_end_matches('/')
}
