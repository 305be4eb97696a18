//! Keeps what a shopper came for. A price is one word, so no probability can be trusted with it.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Layout, Zone};
use crate::kind::{Kind, KindProbabilities};
use crate::page::{Hints, Page, PrefixSums, Semantics, Series};

pub(super) fn keep_product_facts(
    page: &Page,
    layout: &Layout,
    kinds: &KindProbabilities,
    probabilities: &[f32],
    is_kept: &mut [bool],
) {
    if page.totals.prices.total() == 0.0 {
        return;
    }
    keep_offer(page, layout, probabilities, kinds[Kind::Product as usize] > 0.1, is_kept);
    let catalog = find_catalog(page, probabilities).filter(|_| kinds[Kind::Listing as usize] > 0.5);
    if let Some(catalog) = catalog {
        keep_varying_fields(page, catalog, is_kept);
    }
    for series in page.series.iter().filter(|series| is_priced(page, series)) {
        let has_kept_block =
            |&&item: &&usize| is_kept[page.regions[item].blocks.clone()].contains(&true);
        let is_mostly_kept =
            2 * series.items.iter().filter(has_kept_block).count() > series.items.len();
        if is_mostly_kept || catalog.is_some_and(|catalog| std::ptr::eq(catalog, series)) {
            series.items.iter().for_each(|&item| keep_name_and_price(page, item, is_kept));
        }
    }
}

/// Keeps the prices, stock and article number near the headline. On a product's page, it looks
/// further, and keeps the likeliest price wherever that is.
fn keep_offer(
    page: &Page,
    layout: &Layout,
    probabilities: &[f32],
    is_product_page: bool,
    is_kept: &mut [bool],
) {
    const MAX_FACT_SIZE: f32 = 30.0;
    const MAX_PRICE_COUNT: usize = 4;
    const MAX_OTHER_FACT_COUNT: usize = 4;
    let is_short = |&index: &usize| {
        page.blocks[index].size() < MAX_FACT_SIZE && layout.zones[index] != Zone::Navigation
    };
    let has_price = |&index: &usize| page.blocks[index].has_price;
    // The price of a related product is in a card.
    let is_in_card = |&index: &usize| {
        page.regions[page.blocks[index].region].series.is_some_and(|series| {
            let series = &page.series[series];
            is_priced(page, series)
                && page.totals.link_words.sum(&series.blocks) >= series.items.len() as f32
                && !page.contains_headline(&series.blocks)
        })
    };
    let anchor = page.headline.or_else(|| is_kept.iter().position(|&is_kept| is_kept)).unwrap_or(0);
    let window =
        if is_product_page { anchor.saturating_sub(4)..anchor + 60 } else { anchor..anchor + 8 };
    let nearby = (window.start..window.end.min(page.blocks.len()))
        .filter(is_short)
        .filter(|index| !is_in_card(index));
    let likeliest = (0..page.blocks.len())
        .filter(|index| {
            is_product_page && has_price(index) && is_short(index) && !is_in_card(index)
        })
        .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]));
    for index in nearby.clone().filter(has_price).take(MAX_PRICE_COUNT).chain(likeliest) {
        keep_price_with_labels(page, index, is_kept);
    }
    let is_stock_fact = |&index: &usize| page.get_near_hints(index).intersects(Hints::STOCK);
    for index in nearby.filter(is_stock_fact).take(MAX_OTHER_FACT_COUNT) {
        is_kept[index] = true;
    }
}

/// Keeps a price with the few words around it, such as "was" or "per month".
pub(crate) fn keep_price_with_labels(page: &Page, index: usize, is_kept: &mut [bool]) {
    const MAX_GROUP_SIZE: f32 = 16.0;
    let group = &page.regions[page.regions[page.blocks[index].region].parent].blocks;
    is_kept[index] = true;
    if page.totals.words.sum(group) <= MAX_GROUP_SIZE {
        is_kept[group.clone()].fill(true);
    }
}

/// Whether a series is of cards: most items have a price, and they are not long sections.
fn is_priced(page: &Page, series: &Series) -> bool {
    let item_count = series.items.len() as f32;
    2.0 * page.totals.prices.sum(&series.blocks) >= item_count
        && page.totals.words.sum(&series.blocks) < 200.0 * item_count
}

/// The priced series with most expected content, which is the subject of a listing.
fn find_catalog<'p>(page: &'p Page, probabilities: &[f32]) -> Option<&'p Series> {
    let sizes = page.blocks.iter().zip(probabilities);
    let content =
        PrefixSums::new(sizes.map(|(block, probability)| block.size().min(12.0) * probability));
    let candidates =
        page.series.iter().filter(|series| series.items.len() >= 4 && is_priced(page, series));
    candidates.max_by(|a, b| content.sum(&a.blocks).total_cmp(&content.sum(&b.blocks)))
}

/// Keeps the short fields whose text differs between cards, such as a colour or a rating.
fn keep_varying_fields(page: &Page, catalog: &Series, is_kept: &mut [bool]) {
    const MAX_FIELD_SIZE: f32 = 8.0;
    let mut counts: FxHashMap<u32, [usize; 2]> = FxHashMap::default();
    let mut texts = FxHashSet::default();
    for block in &page.blocks[catalog.blocks.clone()] {
        let [block_count, distinct_count] = counts.entry(block.template).or_default();
        *block_count += 1;
        *distinct_count += usize::from(texts.insert(block.text.hash));
    }
    for index in catalog.blocks.clone() {
        let block = &page.blocks[index];
        let [block_count, distinct_count] = counts[&block.template];
        is_kept[index] |= distinct_count > 2
            && 5 * distinct_count >= block_count
            && block.size() <= MAX_FIELD_SIZE
            && !block.context.intersects(Semantics::CONTROL | Semantics::ARIA_HIDDEN);
    }
}

/// Keeps the name and price of the card in the region `item`, unless a copy of each is kept.
fn keep_name_and_price(page: &Page, item: usize, is_kept: &mut [bool]) {
    let indices = page.regions[item].blocks.clone();
    let kept_blocks =
        || indices.clone().filter(|&index| is_kept[index]).map(|index| &page.blocks[index]);
    let get_name_rank = |&index: &usize| {
        let block = &page.blocks[index];
        (block.is_heading(), block.link_word_count.min(8), Reverse(index))
    };
    let name =
        indices.clone().filter(|&index| !page.blocks[index].has_price).max_by_key(get_name_rank);
    let name = name
        .filter(|&name| kept_blocks().all(|block| block.text.hash != page.blocks[name].text.hash));
    let is_price_kept = kept_blocks().any(|block| block.has_price);
    let prices = indices.filter(|&index| page.blocks[index].has_price && !is_price_kept).take(2);
    prices.chain(name).for_each(|index| is_kept[index] = true);
}
