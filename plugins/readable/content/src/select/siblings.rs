//! Makes the siblings of one structure stand or fall together.

use rustc_hash::FxHashMap;
use scrapehost_html::Tag;

use super::layout::{Layout, Zone};
use crate::page::{Page, PrefixSums};

/// From this uniformity, items are rows or posts, and not the sections of a layout.
const UNIFORM: f32 = 0.7;

/// The kept and the total words of some blocks.
#[derive(Clone, Copy, Default)]
struct Share {
    kept_size: f32,
    size: f32,
    block_count: usize,
}

impl Share {
    /// `kept_fraction` is a probability, or 0 or 1.
    fn add_block(&mut self, size: f32, kept_fraction: f32) {
        self.kept_size += size * kept_fraction;
        self.size += size;
        self.block_count += 1;
    }

    fn get_ratio(&self) -> f32 {
        self.kept_size / self.size
    }
}

/// Gives the blocks of one template in one uniform series a common probability.
pub(super) fn pool_probabilities(page: &Page, probabilities: &[f32]) -> Vec<f32> {
    // The model has seen few long series, and doubts their later items.
    const LEADING_BLOCK_COUNT: usize = 20;
    let get_key = |index: usize| {
        let block = &page.blocks[index];
        let series = page.regions[block.region].series?;
        (page.series[series].uniformity >= UNIFORM).then_some((series, block.template))
    };
    let mut shares: FxHashMap<_, [Share; 2]> = FxHashMap::default();
    for (index, block) in page.blocks.iter().enumerate() {
        if let Some(key) = get_key(index) {
            let [all, leading] = shares.entry(key).or_default();
            all.add_block(block.size(), probabilities[index]);
            if all.block_count <= LEADING_BLOCK_COUNT {
                *leading = *all;
            }
        }
    }
    let pool_probability =
        |(index, &probability): (usize, &f32)| match get_key(index).map(|key| shares[&key]) {
            Some([all, leading]) => all.get_ratio().max(leading.get_ratio()).min(1.0),
            None => probability,
        };
    probabilities.iter().enumerate().map(pool_probability).collect()
}

/// Fills the gaps in what is kept of each run, series, list and table.
pub(super) fn complete_siblings(page: &Page, layout: &Layout, is_kept: &mut [bool]) {
    complete_runs(page, layout, is_kept);
    complete_series(page, is_kept);
    complete_lists(page, is_kept);
}

/// Completes each run of single blocks with one parent and template. A few paragraphs are not a run,
/// since an advertisement or a credit among them has the same markup.
fn complete_runs(page: &Page, layout: &Layout, is_kept: &mut [bool]) {
    const MIN_PARAGRAPH_COUNT: usize = 30;
    const MIN_ROW_COUNT: usize = 4;
    let get_key = |index: usize| {
        (page.regions[page.blocks[index].region].parent, page.blocks[index].template)
    };
    let mut shares: FxHashMap<_, Share> = FxHashMap::default();
    shares.reserve(page.blocks.len());
    for (index, block) in page.blocks.iter().enumerate() {
        shares.entry(get_key(index)).or_default().add_block(block.size(), is_kept[index].into());
    }
    for (index, block) in page.blocks.iter().enumerate() {
        if is_kept[index] || block.is_heading() {
            continue;
        }
        let share = shares[&get_key(index)];
        is_kept[index] = if block.tag == Tag::P {
            share.block_count >= MIN_PARAGRAPH_COUNT
                && share.get_ratio() >= 0.25
                && layout.zones[index] != Zone::Marked
        } else {
            share.block_count >= MIN_ROW_COUNT && share.get_ratio() >= 0.5
        };
    }
}

/// In each series, keeps a template in all items if it is kept in enough of them.
fn complete_series(page: &Page, is_kept: &mut [bool]) {
    let mut shares: FxHashMap<u32, Share> = FxHashMap::default();
    for series in page.series.iter().rev() {
        if !is_kept[series.blocks.clone()].contains(&true) {
            continue;
        }
        let indices = || series.items.iter().flat_map(|&item| page.regions[item].blocks.clone());
        shares.clear();
        for index in indices() {
            let block = &page.blocks[index];
            shares
                .entry(block.template)
                .or_default()
                .add_block(block.size(), is_kept[index].into());
        }
        let min_ratio = if series.uniformity >= UNIFORM { 0.25 } else { 0.5 };
        for index in indices() {
            is_kept[index] |= shares[&page.blocks[index].template].get_ratio() >= min_ratio;
        }
    }
}

/// A table, list or quotation with gaps would mislead, so one that is partly kept is kept whole.
/// A table or list that has headings or other containers in it is a layout, and is left as it is.
fn complete_lists(page: &Page, is_kept: &mut [bool]) {
    const MIN_KEPT_RATIO: f32 = 0.3;
    let kept_sizes = page
        .blocks
        .iter()
        .zip(&*is_kept)
        .map(|(block, &is_kept)| block.size() * f32::from(is_kept));
    let kept_words = PrefixSums::new(kept_sizes);
    let is_item = |tag| {
        matches!(
            tag,
            Tag::Li | Tag::Td | Tag::Th | Tag::Dt | Tag::Dd | Tag::P | Tag::Caption | Tag::Pre
        )
    };
    let other_blocks =
        PrefixSums::new(page.blocks.iter().map(|block| f32::from(!is_item(block.tag))));
    for region in &page.regions {
        let blocks = &region.blocks;
        let is_list = matches!(
            region.tag,
            Tag::Table | Tag::Tbody | Tag::Tr | Tag::Ul | Tag::Ol | Tag::Dl | Tag::Blockquote
        );
        if is_list
            && kept_words.sum(blocks) >= MIN_KEPT_RATIO * page.totals.words.sum(blocks)
            && other_blocks.sum(blocks) == 0.0
        {
            is_kept[blocks.clone()].fill(true);
        }
    }
}
