//! The fitted model: its binary layout, and prediction.
//!
//! The bytes are the page classifier's weights, the block scorer's weights, and the trees. Nothing
//! is unpacked, because every request starts a new instance.

use std::ops::Range;

use crate::features::add_score_features;
pub use crate::features::{FEATURE_COUNT, FeatureRow};
use crate::kind::{self, KIND_WEIGHT_UNIT, KindProbabilities};
use crate::page::{Block, Page, SHAPE_TOKEN_COUNT};
pub use crate::tokens::TOKEN_COUNT;

/// The score of one unit of a stored block weight or leaf.
pub const SCORE_UNIT: f32 = 1.0 / 128.0;
/// Every tree is complete, with this many levels of splits.
pub const TREE_DEPTH: usize = 6;
/// The number of leaves in a tree.
pub const LEAF_COUNT: usize = 1 << TREE_DEPTH;

/// Early exits. Each has a number of trees, the scores after them that the other trees could still
/// overturn, and the factor that extrapolates any other score to all trees.
const CHECKPOINTS: [(usize, Range<f32>, f32); 3] =
    [(16, -1.65..1.55, 2.8), (32, -2.2..1.8, 1.55), (64, -2.2..1.9, 1.15)];

/// A tree: its splits' features, their thresholds, and its leaves as signed bytes.
///
/// Splits count from 1. Split `n` leads to `2n`, or to `2n + 1` above its threshold.
pub type Tree = [[u8; LEAF_COUNT]; 3];

/// The linear model's sums for a block, in log-odds.
#[derive(Clone, Copy, Default)]
pub struct LinearScore {
    /// Over the markup of all regions around it.
    pub markup: f32,
    /// As `markup`, with each region counting half as much as its child.
    pub near_markup: f32,
    /// The lowest sum of any one region around it.
    pub lowest_markup: f32,
    /// Over its words and shape.
    pub text: f32,
    /// Over its words alone.
    pub words: f32,
    /// Over its heading's words.
    pub heading: f32,
}

impl LinearScore {
    /// The linear model's prediction.
    pub fn total(&self) -> f32 {
        self.markup + self.text + self.heading
    }
}

/// Scores every block. A token has one weight for all pages, and one more for each `kind`.
pub fn score_blocks(
    page: &Page,
    kind: usize,
    get_weight: impl Fn(usize) -> f32,
) -> Vec<LinearScore> {
    let sum_weights = |range: &Range<usize>| {
        let weights = page.tokens[range.clone()].iter().map(|&token| {
            get_weight(token as usize) + get_weight(kind::get_weight_index(token, kind))
        });
        weights.sum::<f32>()
    };
    let mut regions: Vec<LinearScore> = Vec::with_capacity(page.regions.len());
    for region in &page.regions {
        let parent = regions.get(region.parent).copied().unwrap_or_default();
        let own = sum_weights(&region.tokens);
        regions.push(LinearScore {
            markup: parent.markup + own,
            near_markup: parent.near_markup / 2.0 + own,
            lowest_markup: parent.lowest_markup.min(own),
            ..parent
        });
    }
    let score_block = |block: &Block| {
        let shape_start = block.tokens.end - SHAPE_TOKEN_COUNT;
        let words = sum_weights(&(block.tokens.start..shape_start));
        let text = words + sum_weights(&(shape_start..block.tokens.end));
        LinearScore {
            text,
            words,
            heading: sum_weights(&block.heading_tokens),
            ..regions[block.region]
        }
    };
    page.blocks.iter().map(score_block).collect()
}

/// The logistic function.
pub fn to_probability(score: f32) -> f32 {
    1.0 / (1.0 + (-score).exp())
}

/// The sum of the leaves that `row` reaches, in log-odds.
pub fn evaluate_trees(trees: &[Tree], row: &FeatureRow) -> f32 {
    // With capacity for any byte as an index, the traversal needs no bounds checks.
    let mut values = [0; 256];
    values[..FEATURE_COUNT].copy_from_slice(row);
    let evaluate_tree = |[features, thresholds, leaves]: &Tree| {
        let mut split = 1;
        for _ in 0..TREE_DEPTH {
            let value = values[features[split % LEAF_COUNT] as usize];
            split = 2 * split + usize::from(value > thresholds[split % LEAF_COUNT]);
        }
        i32::from(leaves[split % LEAF_COUNT].cast_signed())
    };
    trees.iter().map(evaluate_tree).sum::<i32>() as f32 * SCORE_UNIT
}

/// What the model says of a page.
#[derive(Clone)]
pub struct Prediction {
    /// The probability of each kind of page.
    pub kinds: KindProbabilities,
    /// For each block, the probability that it is main content.
    pub probabilities: Vec<f32>,
    /// For each block, the linear model's sums.
    pub scores: Vec<LinearScore>,
}

/// A fitted model.
pub struct Model<'a> {
    kind_weights: &'a [u8; TOKEN_COUNT],
    block_weights: &'a [u8; TOKEN_COUNT],
    trees: &'a [Tree],
}

impl<'a> Model<'a> {
    /// Reads what the `train` example writes. Panics if `bytes` is shorter than the weights.
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        let (tables, trees) = bytes.split_at(2 * TOKEN_COUNT);
        let tables = tables.as_chunks().0;
        let trees = trees.as_chunks::<LEAF_COUNT>().0.as_chunks().0;
        Self { kind_weights: &tables[0], block_weights: &tables[1], trees }
    }

    /// The probability of each kind of page.
    pub fn classify_page(&self, page: &Page) -> KindProbabilities {
        kind::predict_kinds(&page.kind_tokens, |index| {
            f32::from(self.kind_weights[index].cast_signed()) * KIND_WEIGHT_UNIT
        })
    }

    /// For each block, the linear model's sums and the trees' input.
    pub fn compute_features(
        &self,
        page: &Page,
        kinds: &KindProbabilities,
    ) -> (Vec<LinearScore>, Vec<FeatureRow>) {
        let scores = score_blocks(page, kind::find_likeliest_kind(kinds), |index| {
            f32::from(self.block_weights[index].cast_signed()) * SCORE_UNIT
        });
        let mut rows = page.feature_rows.clone();
        add_score_features(page, kinds, &scores, &mut rows);
        (scores, rows)
    }

    /// Classifies the page and scores its blocks.
    pub fn predict(&self, page: &Page) -> Prediction {
        let kinds = self.classify_page(page);
        let (scores, rows) = self.compute_features(page, &kinds);
        let predict_block = |row: &FeatureRow| {
            let (mut score, mut start) = (0.0, 0);
            for (end, undecided_scores, factor) in CHECKPOINTS {
                score += evaluate_trees(&self.trees[start..end], row);
                if !undecided_scores.contains(&score) {
                    return to_probability(score * factor);
                }
                start = end;
            }
            to_probability(score + evaluate_trees(&self.trees[start..], row))
        };
        Prediction { kinds, probabilities: rows.iter().map(predict_block).collect(), scores }
    }
}
