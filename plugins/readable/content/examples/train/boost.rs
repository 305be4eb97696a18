//! Gradient-boosted trees with logistic loss, grown level by level on histograms.

use scrapehost_content::model::{
    FEATURE_COUNT, FeatureRow, LEAF_COUNT, SCORE_UNIT, TREE_DEPTH, Tree, to_probability,
};

/// Every feature value is below this.
const BIN_COUNT: usize = 64;

const TREE_COUNT: usize = 160;
const LEARNING_RATE: f32 = 14.0 / TREE_COUNT as f32;
/// Pulls each leaf toward zero, in units of one page's weight.
const L2_PENALTY: f32 = 1.0;
/// About how many examples each tree is grown on.
const SAMPLE_SIZE: f32 = 30_000.0;

pub struct Example {
    pub row: FeatureRow,
    pub target: f32,
    pub weight: f32,
}

/// The first and second derivatives of the loss.
type Derivatives = [f32; 2];

pub fn fit_trees(examples: &[Example]) -> Vec<Tree> {
    let mut random = fastrand::Rng::with_seed(2);
    // By column, since each tree reads only a few features of every example.
    let columns: Vec<Vec<u8>> = (0..FEATURE_COUNT)
        .map(|feature| examples.iter().map(|example| example.row[feature]).collect())
        .collect();
    let labels: Vec<[f32; 2]> =
        examples.iter().map(|example| [example.target, example.weight]).collect();
    let mut scores = vec![0.0; examples.len()];
    let mut trees = Vec::new();
    for _ in 0..TREE_COUNT {
        let differentiate = |(&[target, weight], &score): (&[f32; 2], &f32)| {
            let probability = to_probability(score);
            [probability - target, probability * (1.0 - probability)].map(|value| value * weight)
        };
        let derivatives: Vec<Derivatives> = labels.iter().zip(&scores).map(differentiate).collect();
        // Examples are sampled in proportion to their influence, and reweighted to stay unbiased.
        let get_influence = |[first, second]: Derivatives| first.abs() + second;
        let unit = derivatives.iter().map(|&pair| f64::from(get_influence(pair))).sum::<f64>()
            as f32
            / SAMPLE_SIZE;
        let mut sampled = Vec::new();
        for (example, &pair) in examples.iter().zip(&derivatives) {
            let probability = (get_influence(pair) / unit).min(1.0);
            if random.f32() < probability {
                sampled.push((&example.row, pair.map(|value| value / probability)));
            }
        }
        let tree @ [features, thresholds, leaves] = grow_tree(sampled, &mut random);
        for (index, score) in scores.iter_mut().enumerate() {
            let leaf = (0..TREE_DEPTH).fold(1, |split, _| {
                2 * split
                    + usize::from(columns[features[split] as usize][index] > thresholds[split])
            });
            *score += f32::from(leaves[leaf - LEAF_COUNT].cast_signed()) * SCORE_UNIT;
        }
        trees.push(tree);
    }
    trees
}

fn add_derivatives(left: Derivatives, right: Derivatives) -> Derivatives {
    [left[0] + right[0], left[1] + right[1]]
}

fn sum_derivatives(examples: &[(&FeatureRow, Derivatives)]) -> Derivatives {
    examples.iter().map(|example| example.1).fold([0.0; 2], add_derivatives)
}

fn grow_tree(examples: Vec<(&FeatureRow, Derivatives)>, random: &mut fastrand::Rng) -> Tree {
    let [mut features, mut thresholds, mut leaves] = [[0; LEAF_COUNT]; 3];
    let mut nodes = vec![Vec::new(), examples];
    for split in 1..LEAF_COUNT {
        let examples = std::mem::take(&mut nodes[split]);
        let candidates = random.choose_multiple(0..FEATURE_COUNT, FEATURE_COUNT / 4);
        let (feature, threshold) = find_best_split(&examples, &candidates);
        (features[split], thresholds[split]) = (feature as u8, threshold);
        let (low, high) = examples.into_iter().partition(|example| example.0[feature] <= threshold);
        nodes.extend([low, high]);
    }
    for (leaf, examples) in leaves.iter_mut().zip(&nodes[LEAF_COUNT..]) {
        let [first, second] = sum_derivatives(examples);
        *leaf = ((-LEARNING_RATE * first / (second + L2_PENALTY) / SCORE_UNIT).round() as i8)
            .cast_unsigned();
    }
    [features, thresholds, leaves]
}

/// The feature and threshold that lower the loss most. If none does, every example goes low.
fn find_best_split(examples: &[(&FeatureRow, Derivatives)], candidates: &[usize]) -> (usize, u8) {
    let mut histograms = vec![[[0.0; 2]; BIN_COUNT]; candidates.len()];
    for (row, derivatives) in examples {
        for (histogram, &feature) in histograms.iter_mut().zip(candidates) {
            let bin = &mut histogram[row[feature] as usize % BIN_COUNT];
            *bin = add_derivatives(*bin, *derivatives);
        }
    }
    let get_gain = |[first, second]: Derivatives| first * first / (second + L2_PENALTY);
    let total = sum_derivatives(examples);
    let mut best = (get_gain(total), 0, u8::MAX);
    for (histogram, &feature) in histograms.iter().zip(candidates) {
        let mut low = [0.0; 2];
        for (threshold, &bin) in histogram.iter().enumerate() {
            low = add_derivatives(low, bin);
            let gain = get_gain(low) + get_gain([total[0] - low[0], total[1] - low[1]]);
            if gain > best.0 {
                best = (gain, feature, threshold as u8);
            }
        }
    }
    (best.1, best.2)
}
