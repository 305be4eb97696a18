//! The two linear models, fitted by AdaGrad one page at a time.

use std::ops::Range;

use scrapehost_content::kind::{KIND_WEIGHT_UNIT, get_weight_index, predict_kinds};
use scrapehost_content::model::{SCORE_UNIT, TOKEN_COUNT, score_blocks, to_probability};

use crate::corpus::Sample;

const EPOCH_COUNT: usize = 6;

struct AdaGrad {
    weights: Vec<f32>,
    squared_gradients: Vec<f32>,
    learning_rate: f32,
}

impl AdaGrad {
    /// `damping` keeps a token that few pages have from taking a full step on each.
    fn new(learning_rate: f32, damping: f32) -> Self {
        Self {
            weights: vec![0.0; TOKEN_COUNT],
            squared_gradients: vec![damping; TOKEN_COUNT],
            learning_rate,
        }
    }

    fn update_weight(&mut self, index: usize, gradient: f32) {
        self.squared_gradients[index] += gradient * gradient;
        self.weights[index] -= self.learning_rate * gradient / self.squared_gradients[index].sqrt();
    }

    fn quantize_weights(self, unit: f32) -> Vec<u8> {
        self.weights.iter().map(|weight| ((weight / unit).round() as i8).cast_unsigned()).collect()
    }
}

/// Every sample once for each epoch, in a seeded random order.
fn shuffle_epochs<'s>(samples: &[&'s Sample]) -> impl Iterator<Item = &'s Sample> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..EPOCH_COUNT).flat_map(move |_| {
        let mut order = samples.to_vec();
        random.shuffle(&mut order);
        order
    })
}

/// The page classifier's weights.
pub fn fit_kind_weights(samples: &[&Sample]) -> Vec<u8> {
    let mut optimizer = AdaGrad::new(0.5, 0.1);
    for sample in shuffle_epochs(samples) {
        let tokens = &sample.page.kind_tokens;
        let probabilities = predict_kinds(tokens, |index| optimizer.weights[index]);
        for (kind, probability) in probabilities.into_iter().enumerate() {
            let error = probability - f32::from(kind == sample.kind as usize);
            if error.abs() < 1e-3 {
                continue;
            }
            for &(token, value) in tokens {
                optimizer.update_weight(get_weight_index(token, kind), error * value);
            }
        }
    }
    optimizer.quantize_weights(KIND_WEIGHT_UNIT)
}

/// The block scorer's weights.
pub fn fit_block_weights(samples: &[&Sample]) -> Vec<u8> {
    let mut optimizer = AdaGrad::new(0.15, 0.1);
    let mut gradients = vec![0.0; TOKEN_COUNT];
    for sample in shuffle_epochs(samples) {
        let (page, kind) = (&sample.page, sample.kind as usize);
        let mut add_error = |tokens: &Range<usize>, error: f32| {
            page.tokens[tokens.clone()]
                .iter()
                .for_each(|&token| gradients[token as usize] += error);
        };
        let mut region_errors = vec![0.0; page.regions.len()];
        let scores = score_blocks(page, kind, |index| optimizer.weights[index]);
        for (index, block) in page.blocks.iter().enumerate() {
            let error = (to_probability(scores[index].total()) - sample.targets[index])
                * sample.weights[index];
            add_error(&block.tokens, error);
            add_error(&block.heading_tokens, error);
            region_errors[block.region] += error;
        }
        for (index, region) in page.regions.iter().enumerate().rev() {
            add_error(&region.tokens, region_errors[index]);
            region_errors[region.parent] += region_errors[index];
        }
        for &token in &page.tokens {
            let gradient = std::mem::take(&mut gradients[token as usize]);
            if gradient != 0.0 {
                optimizer.update_weight(token as usize, gradient);
                optimizer.update_weight(get_weight_index(token, kind), gradient / 4.0);
            }
        }
    }
    optimizer.quantize_weights(SCORE_UNIT)
}
