//! Labels whole regions as kept or dropped, by dynamic programming over the region tree.
//!
//! A kept block gains its probability's margin over a threshold, times its size. A region whose
//! label differs from its parent's pays a penalty, so a small or doubtful part follows the region
//! around it, unless the structure marks it as boilerplate.

use super::layout::{Layout, Zone};
use crate::page::Page;

/// Words added to each block's size, so that a short block is not negligible.
const BASE_SIZE: f32 = 2.0;
/// The cost, in words, of dropping an unmarked region from a kept parent.
const DROP_PENALTY: f32 = 1.0;
/// The cost, in words, of keeping a region in a dropped parent.
const KEEP_PENALTY: f32 = 0.5;

/// For each block, whether the best labelling keeps it.
pub(super) fn label_regions(
    page: &Page,
    layout: &Layout,
    probabilities: &[f32],
    threshold: f32,
) -> Vec<bool> {
    // For each region, the best total gain of its subtree if it is dropped, and if it is kept.
    let mut gains = vec![[0.0_f32; 2]; page.regions.len()];
    for ((block, probability), zone) in page.blocks.iter().zip(probabilities).zip(&layout.zones) {
        let margin = match zone {
            Zone::Subject => 1.0,
            Zone::Interior => probability - 0.6 * threshold,
            Zone::Edge => probability - 0.75 * threshold,
            Zone::Marked | Zone::Outside => probability - 1.1 * threshold,
            Zone::Navigation => -1.0,
        };
        gains[block.region][1] = (block.size() + BASE_SIZE) * margin;
    }
    let get_drop_penalty = |index: usize| if layout.is_marked[index] { 0.0 } else { DROP_PENALTY };
    for index in (1..page.regions.len()).rev() {
        let [dropped, kept] = gains[index];
        let parent = &mut gains[page.regions[index].parent];
        parent[0] += dropped.max(kept - KEEP_PENALTY);
        parent[1] += kept.max(dropped - get_drop_penalty(index));
    }
    let mut is_kept = vec![gains[0][1] > gains[0][0]; page.regions.len()];
    for index in 1..page.regions.len() {
        let [dropped, kept] = gains[index];
        is_kept[index] = if is_kept[page.regions[index].parent] {
            kept >= dropped - get_drop_penalty(index)
        } else {
            kept - KEEP_PENALTY > dropped
        };
    }
    page.blocks.iter().map(|block| is_kept[block.region]).collect()
}
