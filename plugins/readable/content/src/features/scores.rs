//! The features of a block that come from the linear models' scores: its own, and those around it.

use std::ops::Range;

use super::{
    FIRST_SCORE_FEATURE, FeatureRow, RowWriter, clamp_feature, encode_count, encode_ratio,
};
use crate::kind::KindProbabilities;
use crate::model::{LinearScore, to_probability};
use crate::page::{Page, PrefixSums};

/// Encodes log-odds between -8 and 8.
fn encode_score(score: f32) -> u8 {
    clamp_feature((score * 4.0 + 32.0) as i32)
}

/// The features of a region, which all blocks in it share.
#[derive(Clone, Copy, Default)]
struct RegionFeatures {
    /// The content's share of its words, its share of the content, and its mean probability.
    content: [u8; 3],
    relative_score: u8,
    text_probability: u8,
    /// For each core, the levels up to the nearest region around it.
    core_distances: [u8; 2],
}

struct ScoreContext<'p> {
    page: &'p Page,
    scores: &'p [LinearScore],
    /// Expected words of content.
    content: PrefixSums,
    /// For each template, its expected words of content and all its words.
    templates: Vec<[f32; 2]>,
    /// For each encoded score, the words that score at least that. Markup shifts all of a page's
    /// scores alike, so ranks matter more than values.
    words_above: [f32; 65],
    /// The encoded scores that the best 100 words, and the better half, reach.
    quantiles: [u8; 2],
    mean_markup_score: f32,
    /// The innermost regions with most of the expected content, and with nearly all of it.
    cores: [Range<usize>; 2],
    regions: Vec<RegionFeatures>,
}

/// Fills in the second part of each block's row.
#[inline(never)]
pub(crate) fn add_score_features(
    page: &Page,
    kinds: &KindProbabilities,
    scores: &[LinearScore],
    rows: &mut [FeatureRow],
) {
    let context = ScoreContext::new(page, scores);
    let kind_features = kinds.map(|probability| encode_ratio(probability, 1.0));
    let mut section = 0..0;
    // The lowest score of a heading since the headline, such as that of "Related posts".
    let mut lowest_heading_score = 63;
    for (index, row) in rows.iter_mut().enumerate() {
        let block = &page.blocks[index];
        if !section.contains(&index) {
            let length = page.blocks[index..]
                .iter()
                .take_while(|next| next.heading == block.heading)
                .count();
            section = index..index + length;
        }
        let heading_score =
            block.heading.map_or(0, |heading| encode_score(scores[heading].total()));
        if page.headline == Some(index) {
            lowest_heading_score = 63;
        } else if block.is_heading() {
            lowest_heading_score = heading_score.min(lowest_heading_score);
        }
        let mut writer = RowWriter(&mut row[FIRST_SCORE_FEATURE..]);
        writer.write(kind_features);
        writer.write([
            heading_score,
            lowest_heading_score,
            context.encode_density(&section),
            encode_count(page.totals.words.sum(&section)),
        ]);
        context.write_block_features(index, &mut writer);
        context.write_region_features(index, &mut writer);
    }
}

impl<'p> ScoreContext<'p> {
    fn new(page: &'p Page, scores: &'p [LinearScore]) -> Self {
        let sum_by_size = |values: &mut dyn ExactSizeIterator<Item = f32>| {
            PrefixSums::new(
                page.blocks.iter().zip(values).map(|(block, value)| block.size() * value),
            )
        };
        let probabilities: Vec<f32> =
            scores.iter().map(|score| to_probability(score.total())).collect();
        let content = sum_by_size(&mut probabilities.iter().copied());
        let mut templates = vec![[0.0; 2]; page.template_count];
        let (mut words_above, mut markup_score) = ([0.0; 65], 0.0);
        for ((block, score), probability) in page.blocks.iter().zip(scores).zip(&probabilities) {
            templates[block.template_index][0] += block.size() * probability;
            templates[block.template_index][1] += block.size();
            words_above[encode_score(score.total()) as usize] += block.size();
            markup_score += block.size() * score.markup;
        }
        (0..64).rev().for_each(|level| words_above[level] += words_above[level + 1]);
        let words = &page.totals.words;
        let quantiles = [100.0, words.total() / 2.0]
            .map(|count| words_above.iter().rposition(|&above| above >= count).unwrap_or(0) as u8);
        let cores = [0.55, 0.85].map(|share| {
            let core = page
                .regions
                .iter()
                .rfind(|region| content.sum(&region.blocks) > share * content.total());
            core.map_or(0..0, |region| region.blocks.clone())
        });

        let probability_sums = PrefixSums::new(probabilities.into_iter());
        let weighted_scores = sum_by_size(&mut scores.iter().map(LinearScore::total));
        let text_content = sum_by_size(&mut scores.iter().map(|score| to_probability(score.text)));
        let mut regions: Vec<RegionFeatures> = Vec::with_capacity(page.regions.len());
        for region in &page.regions {
            let mut features = regions.get(region.parent).copied().unwrap_or_default();
            let blocks = &region.blocks;
            for (distance, core) in features.core_distances.iter_mut().zip(&cores) {
                let contains_core = blocks.start <= core.start && core.end <= blocks.end;
                *distance = if contains_core { 0 } else { (*distance + 1).min(12) };
            }
            if blocks.len() > 1 {
                let (size, content_size) = (words.sum(blocks), content.sum(blocks));
                features.content = [
                    encode_ratio(content_size, size),
                    encode_ratio(content_size, content.total()),
                    encode_ratio(probability_sums.sum(blocks), blocks.len() as f32),
                ];
                features.relative_score = encode_score(
                    weighted_scores.sum(blocks) / size - f32::from(quantiles[0]) / 4.0 + 12.0,
                );
                features.text_probability = encode_ratio(text_content.sum(blocks), size);
            }
            regions.push(features);
        }
        let mean_markup_score = markup_score / words.total();
        Self {
            page,
            scores,
            content,
            templates,
            words_above,
            quantiles,
            mean_markup_score,
            cores,
            regions,
        }
    }

    /// The expected share of content among the words of `blocks`.
    fn encode_density(&self, blocks: &Range<usize>) -> u8 {
        encode_ratio(self.content.sum(blocks), self.page.totals.words.sum(blocks))
    }

    fn write_block_features(&self, index: usize, writer: &mut RowWriter) {
        let score = self.scores[index];
        let LinearScore { markup, near_markup, lowest_markup, text, words, heading } = score;
        let relative_markup = markup - self.mean_markup_score;
        writer.write([markup, text].map(encode_score));
        writer.write(
            [near_markup, lowest_markup, words, heading, relative_markup]
                .map(|score| encode_score(2.0 * score)),
        );
        let (own, word_count) = (encode_score(score.total()), self.page.totals.words.total());
        let words_above = self.words_above[own as usize + 1];
        writer.write([
            own,
            encode_count(words_above),
            encode_ratio(words_above, word_count),
            (own + 48).saturating_sub(self.quantiles[0]).min(63),
            (own + 32).saturating_sub(self.quantiles[1]).min(63),
        ]);
        let neighbours =
            [-2, -1, 1, 2].map(|offset| self.scores.get(index.wrapping_add_signed(offset)));
        writer.write(neighbours.map(|score| score.map_or(0, |score| encode_score(score.total()))));
        for distance in [3, 10, 30] {
            writer.write([
                self.encode_density(&(index.saturating_sub(distance)..index)),
                self.encode_density(&(index + 1..index + 1 + distance)),
            ]);
        }
        let [template_content, template_size] =
            self.templates[self.page.blocks[index].template_index];
        let (before, total) = (self.content.sum(&(0..index)), self.content.total());
        writer.write([
            encode_ratio(template_content, template_size),
            encode_ratio(template_content, total),
            encode_count(before),
            encode_count(self.content.sum(&(index + 1..usize::MAX))),
            encode_ratio(before, total),
            encode_count(total),
            encode_ratio(total, word_count),
        ]);
    }

    fn write_region_features(&self, index: usize, writer: &mut RowWriter) {
        let leaf = self.page.blocks[index].region;
        for (level, ancestor) in self.page.ancestors(leaf).take(5).enumerate() {
            let features = &self.regions[ancestor];
            writer.write(features.content);
            if level < 3 {
                writer.write([features.relative_score, features.text_probability]);
            }
        }
        writer.write(self.regions[leaf].core_distances);
        for core in &self.cores {
            // 0 before the core, 1 inside it, and then the distance after it.
            let position = match index.checked_sub(core.end) {
                Some(distance) => 2 + encode_count(distance as f32).min(61),
                None => core.contains(&index).into(),
            };
            writer.write([
                position,
                self.encode_density(core),
                self.page.contains_headline(core).into(),
            ]);
        }
        writer.write(self.page.regions[leaf].series.map_or([0; 2], |series| {
            let blocks = &self.page.series[series].blocks;
            [
                self.encode_density(blocks),
                encode_ratio(self.content.sum(blocks), self.content.total()),
            ]
        }));
    }
}
