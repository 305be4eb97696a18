//! Decides which blocks are the main content.

mod duplicates;
mod labels;
mod layout;
mod marks;
mod products;
mod regions;
mod sections;
mod siblings;

pub(crate) use products::keep_price_with_labels;

use crate::kind::KindProbabilities;
use crate::model::Prediction;
use crate::page::Page;
use crate::select::layout::Layout;

/// A selection of fewer words is a fragment, if the page has several times as many outside links.
const MIN_WORD_COUNT: f32 = 30.0;

/// The threshold's factor for each [`Kind`](crate::kind::Kind), chosen by cross-validation. It is
/// highest for products, whose pages have most doubtful text and whose facts a rule keeps.
const THRESHOLD_SCALES: KindProbabilities = [1.3, 1.0, 1.8, 1.25, 1.3, 1.0];

/// For each block, whether it is main content. `None` if no part of the page stands out as such.
pub fn select_blocks(page: &Page, prediction: &Prediction) -> Option<Vec<bool>> {
    if page.blocks.is_empty() {
        return None;
    }
    let probabilities = siblings::pool_probabilities(page, &prediction.probabilities);
    let kinds = &prediction.kinds;
    let threshold_scale: f32 =
        kinds.iter().zip(THRESHOLD_SCALES).map(|(probability, scale)| probability * scale).sum();
    let threshold = threshold_scale * find_threshold(page, &probabilities);
    let layout = Layout::new(page, prediction, &probabilities, threshold);
    let mut is_kept = regions::label_regions(page, &layout, &probabilities, threshold);
    if !is_kept.contains(&true) {
        return None;
    }
    labels::drop_orphan_labels(page, &layout, &probabilities, threshold, &mut is_kept);
    siblings::complete_siblings(page, &layout, &mut is_kept);
    if !layout.is_manual {
        duplicates::drop_duplicates(page, &mut is_kept);
    }
    products::keep_product_facts(page, &layout, kinds, &probabilities, &mut is_kept);
    labels::keep_labels(page, &mut is_kept);

    let kept_blocks = page.blocks.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept);
    let kept_size: f32 = kept_blocks.map(|(block, _)| block.size()).sum();
    let unlinked_size = page.totals.words.total() - page.totals.link_words.total();
    let is_fragment = kept_size < MIN_WORD_COUNT
        && page.overflow_start.is_none()
        && unlinked_size > 5.0 * kept_size;
    (kept_size > 0.0 && !is_fragment).then_some(is_kept)
}

/// The probability threshold with the best expected F1 over words. It falls when the model is unsure.
fn find_threshold(page: &Page, probabilities: &[f32]) -> f32 {
    const BIN_COUNT: usize = 100;
    let mut bins = [[0.0; 2]; BIN_COUNT + 1];
    for (block, probability) in page.blocks.iter().zip(probabilities) {
        let [size, content_size] = &mut bins[(probability * BIN_COUNT as f32) as usize];
        *size += block.size();
        *content_size += block.size() * probability;
    }
    let expected_size: f32 = bins.iter().map(|bin| bin[1]).sum();
    let (mut size, mut content_size, mut best_f1) = (0.0, 0.0, 0.0_f32);
    let mut top_probability = None;
    for (index, bin) in bins.iter().enumerate().rev() {
        (size, content_size) = (size + bin[0], content_size + bin[1]);
        best_f1 = best_f1.max(2.0 * content_size / (size + expected_size));
        if size >= 2.0 * MIN_WORD_COUNT {
            top_probability.get_or_insert(index as f32 / BIN_COUNT as f32);
        }
    }
    // Errors are correlated, so a long, doubtful region must not outweigh a short, surer one.
    let floor = 0.3_f32.min(0.6 * top_probability.unwrap_or(0.0));
    // At the best F1, a block raises it exactly if its probability exceeds half that F1. Lost
    // content harms a reader more than boilerplate does, so the threshold is a little lower.
    (best_f1 * 0.45).max(floor)
}
