//! Finds repeated siblings: the rows, cards, posts or entries that one template produces.

use std::ops::Range;

use super::Page;

const MIN_ITEM_COUNT: usize = 3;

/// Sibling regions of several blocks each, with one signature and a similar inner structure.
pub(crate) struct Series {
    /// Region indices, in document order.
    pub items: Vec<usize>,
    /// Block indices, from the first item to the last.
    pub blocks: Range<usize>,
    /// The mean share of templates that an item has in common with the previous item.
    pub uniformity: f32,
}

/// Sets [`Page::series`], and each region's series.
pub(super) fn find_series(page: &mut Page) {
    const MIN_UNIFORMITY: f32 = 0.5;
    // A 64-bit Bloom filter of the templates in each region.
    let mut templates = vec![0_u64; page.regions.len()];
    for block in &page.blocks {
        templates[block.region] = 1 << (block.template_index % 64);
    }
    let mut candidates = Vec::new();
    for (index, region) in page.regions.iter().enumerate().skip(1).rev() {
        templates[region.parent] |= templates[index];
        if region.blocks.len() > 1 {
            candidates.push((region.parent, region.signature, index));
        }
    }
    candidates.sort_unstable();
    for siblings in candidates.chunk_by(|first, second| (first.0, first.1) == (second.0, second.1))
    {
        if siblings.len() < MIN_ITEM_COUNT {
            continue;
        }
        let items: Vec<usize> = siblings.iter().map(|sibling| sibling.2).collect();
        let similarities = items.array_windows().map(|&[first, second]| {
            let (first, second) = (templates[first], templates[second]);
            (first & second).count_ones() as f32 / (first | second).count_ones() as f32
        });
        let uniformity = similarities.sum::<f32>() / (items.len() - 1) as f32;
        if uniformity < MIN_UNIFORMITY {
            continue;
        }
        for &item in &items {
            page.regions[item].series = Some(page.series.len());
        }
        let blocks =
            page.regions[items[0]].blocks.start..page.regions[items[items.len() - 1]].blocks.end;
        page.series.push(Series { items, blocks, uniformity });
    }
    for index in 1..page.regions.len() {
        let inherited = page.regions[page.regions[index].parent].series;
        page.regions[index].series = page.regions[index].series.or(inherited);
    }
}
