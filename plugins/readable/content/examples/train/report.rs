//! Scores selections by each data set's own measure.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;

use crate::corpus::{Reference, Sample, hash_words};

/// For each measure, its numerator and denominator.
#[derive(Default)]
pub struct Report(BTreeMap<String, [f32; 2]>);

impl Report {
    fn add_ratio(&mut self, measure: &str, numerator: f32, denominator: f32) {
        let sums = self.0.entry(measure.to_owned()).or_default();
        *sums = [sums[0] + numerator, sums[1] + denominator];
    }

    /// Adds a sample, given whether each of its blocks is kept.
    pub fn add_sample(&mut self, sample: &Sample, is_kept: &[bool]) {
        let kept_texts =
            || sample.texts.iter().zip(is_kept).filter(|pair| *pair.1).map(|pair| pair.0.as_str());
        match &sample.reference {
            Reference::Words { page_type, words } => {
                let f1 = compute_f1(&kept_texts().flat_map(hash_words).collect::<Vec<_>>(), words);
                self.add_ratio("wcxb F1", f1, 1.0);
                self.add_ratio(&format!("wcxb F1 {page_type}"), f1, 1.0);
            }
            Reference::Passages { required, forbidden } => {
                let text: String = kept_texts().collect();
                let [true_count, false_count] = [required, forbidden].map(|passages| {
                    passages.iter().filter(|passage| text.contains(*passage)).count() as f32
                });
                let required_count = required.len() as f32;
                self.add_ratio("snippets precision", true_count, true_count + false_count);
                self.add_ratio("snippets recall", true_count, required_count);
                self.add_ratio(
                    "snippets F",
                    2.0 * true_count,
                    true_count + false_count + required_count,
                );
            }
            Reference::Price(blocks) => {
                let is_price_kept = blocks.iter().any(|&index| is_kept[index]);
                self.add_ratio("price kept", is_price_kept.into(), (!blocks.is_empty()).into());
            }
            Reference::Manual => {
                let count_blocks = |target: f32, expected: bool| {
                    let blocks = sample.targets.iter().zip(is_kept);
                    blocks
                        .filter(|&(&other, &is_kept)| other == target && is_kept == expected)
                        .count() as f32
                };
                self.add_ratio("manual pages whole", (count_blocks(1.0, false) == 0.0).into(), 1.0);
                let dropped_count = count_blocks(0.0, false);
                self.add_ratio(
                    "manual navigation dropped",
                    dropped_count,
                    dropped_count + count_blocks(0.0, true),
                );
            }
        }
    }
}

/// F1 over multisets of words.
fn compute_f1(actual: &[u64], expected: &[u64]) -> f32 {
    let mut unmatched = FxHashMap::<u64, i32>::default();
    expected.iter().for_each(|&word| *unmatched.entry(word).or_default() += 1);
    let is_shared = |word: &&u64| {
        let count = unmatched.entry(**word).or_default();
        *count -= 1;
        *count >= 0
    };
    match actual.len() + expected.len() {
        0 => 1.0,
        total => 2.0 * actual.iter().filter(is_shared).count() as f32 / total as f32,
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(measure, [numerator, denominator])| {
            writeln!(formatter, "{measure:26} {:.4}", numerator / denominator)
        })
    }
}
