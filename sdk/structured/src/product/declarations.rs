//! Collecting the products that a page declares, and selecting the main one.

use scrapehost_html::{Html, Node};

use super::schema::{SchemaReader, read_open_graph};
use super::{Page, Product};
use crate::text::normalize_words;
use crate::{json_ld, microdata};

pub(crate) struct Declarations<'a> {
    /// Top-level products, each with its element if it is microdata or RDFa.
    top_level: Vec<(Product, Option<Node<'a>>)>,
    /// The members of declared lists.
    listed: Vec<Product>,
    pub open_graph: Product,
    /// Whether the page is editorial, so that the amounts next to its links are not offers.
    pub is_article: bool,
}

impl<'a> Declarations<'a> {
    pub fn read(html: &'a Html<'a>) -> Self {
        let scripts = json_ld::parse_scripts(html);
        let items = microdata::read_items(html);
        let entities = json_ld::list_entities(&scripts);
        let reader = SchemaReader::new(html, &entities);
        let from_markup = items.iter().flat_map(|item| {
            let members = json_ld::list_entities(std::slice::from_ref(&item.entity));
            members.into_iter().map(|entity| (entity, Some(item.element)))
        });
        let (mut top_level, mut listed) = (Vec::new(), Vec::new());
        for (entity, element) in entities.iter().map(|entity| (*entity, None)).chain(from_markup) {
            // A `BuyAction` holds its product in `object`.
            match reader.read_product(entity).or_else(|| reader.read_product(entity.get("object")?))
            {
                Some(product) => top_level.push((product, element)),
                None => reader.collect_listed(entity, 0, &mut listed),
            }
        }
        let is_article =
            entities.iter().any(|entity| json_ld::has_type(entity, &["Article", "Posting"]))
                || (html.meta("og:type").as_deref() == Some("article")
                    && html.meta("article:published_time").is_some());
        // An offer without a product's name belongs to a product that the article mentions.
        top_level.retain(|(product, _)| !is_article || product.name.is_some());
        Self { top_level, listed, open_graph: read_open_graph(html), is_article }
    }

    /// Returns the name of the first top-level product, if there are too few for a listing.
    pub fn get_likely_name(&self) -> Option<&str> {
        let mut names = self.top_level.iter().filter_map(|(product, _)| product.name.as_deref());
        names.next().filter(|first| names.all(|name| name == *first))
    }

    pub fn find_currency(&self) -> Option<String> {
        let products = self
            .top_level
            .iter()
            .map(|(product, _)| product)
            .chain([&self.open_graph])
            .chain(&self.listed);
        products.flat_map(Product::list_offers).find_map(|offer| offer.currency.clone())
    }

    /// Splits the products into the descriptions of the main product, best first, and the others.
    pub fn partition(self, page: &Page) -> (Vec<Product>, Vec<Product>) {
        let is_single = self.get_likely_name().is_some();
        let unnamed_count =
            self.top_level.iter().filter(|(product, _)| product.name.is_none()).count();
        let compute_rank = |(product, element): &(Product, Option<Node>)| {
            let is_around_headline = element
                .is_some_and(|element| element.index() > 0 && page.contains_headline(element));
            if !is_around_headline && element.is_some_and(|element| !page.is_main_region(element)) {
                return 0;
            }
            let is_own_url = product.offer.url.as_deref().map(|url| page.is_own_url(url));
            let title_match = product.name.as_deref().map_or(0, |name| page.match_title(name));
            // On a category page, products repeat the words of the title but link elsewhere.
            let is_unopposed = if product.name.is_some() { is_single } else { unnamed_count <= 2 };
            if is_own_url == Some(false) && !is_unopposed && !is_around_headline {
                return usize::from(
                    product.name.as_deref().is_some_and(|name| page.is_title(name)),
                );
            }
            1000 * (usize::from(is_around_headline)
                + usize::from(is_own_url == Some(true) && (title_match > 0 || is_unopposed)))
                + usize::from(is_unopposed && (is_own_url != Some(false) || title_match > 0))
                + if is_unopposed || product.name.as_deref().is_some_and(|name| page.is_title(name))
                {
                    title_match
                } else {
                    0
                }
        };
        let ranks: Vec<usize> = self.top_level.iter().map(compute_rank).collect();
        let best = (0..ranks.len())
            .rev()
            .filter(|index| ranks[*index] > 0)
            .max_by_key(|index| ranks[*index]);
        let best_name =
            best.and_then(|index| self.top_level[index].0.name.as_deref().map(normalize_words));
        let (mut main, mut others) = (Vec::new(), self.listed);
        for ((product, _), rank) in self.top_level.into_iter().zip(ranks) {
            let is_same = product.name.as_deref().is_none_or(|name| {
                page.is_title(name)
                    || best_name.as_ref().is_none_or(|best| *best == normalize_words(name))
            });
            if rank > 0 && (is_same || rank >= 1000) {
                main.push(product)
            } else {
                others.push(product)
            }
        }
        main.sort_by_key(|product| product.offer.price.is_none());
        (main, others)
    }
}
