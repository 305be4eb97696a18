//! WCXB, whose label is the text of each page's main content.

use std::hash::BuildHasher;
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap};
use scrapehost_content::kind::Kind;
use scrapehost_html::Html;
use serde::Deserialize;

use super::{Reference, Sample, read_labels, read_page};
use crate::Result;

#[derive(Deserialize)]
struct Label {
    id: String,
    url: Option<String>,
    #[serde(rename = "type")]
    page_type: String,
    main_content: String,
}

pub fn hash_words(text: &str) -> Vec<u64> {
    let text = text.to_lowercase();
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    words.filter(|word| !word.is_empty()).map(|word| FxBuildHasher.hash_one(word)).collect()
}

pub fn load_samples(directory: &Path) -> Result<Vec<Sample>> {
    let labels: Vec<Label> = read_labels(&directory.join("labels.jsonl.gz"))?;
    labels
        .into_iter()
        .map(|label| Ok(create_sample(&read_page(directory, &label.id)?, label)))
        .collect()
}

fn create_sample(source: &str, label: Label) -> Sample {
    let kind = match label.page_type.as_str() {
        "service" => Kind::Service,
        "product" => Kind::Product,
        "listing" | "collection" => Kind::Listing,
        "forum" => Kind::Forum,
        "documentation" => Kind::Documentation,
        _ => Kind::Article,
    };
    let html = Html::parse(source).with_url(label.url.as_deref());
    let expected = hash_words(&label.main_content);
    let reference = Reference::Words { page_type: label.page_type, words: expected.clone() };
    let site = label.url.as_deref().unwrap_or(&label.id);
    let mut sample = Sample::new(site, kind, &html, reference);

    let block_words: Vec<_> = sample.texts.iter().map(|text| hash_words(text)).collect();
    let is_matched = align_words(&block_words, &expected);
    let mut remaining = is_matched.iter();
    for (target, words) in sample.targets.iter_mut().zip(&block_words) {
        let matched_count =
            remaining.by_ref().take(words.len()).filter(|is_matched| **is_matched).count();
        *target = matched_count as f32 / words.len().max(1) as f32;
    }
    // A label that the page mostly does not contain teaches nothing.
    let matched_count = is_matched.iter().filter(|is_matched| **is_matched).count();
    let is_reliable = matched_count > 0 && matched_count as f32 >= 0.3 * expected.len() as f32;
    sample.weight_by_size(|_| is_reliable.into());
    sample
}

/// For each of the page's words, whether the label has it. Each run of the label takes the longest
/// unmatched run of the page that equals it, and of those the nearest, so that a repeated phrase is
/// marked once.
fn align_words(blocks: &[Vec<u64>], expected: &[u64]) -> Vec<bool> {
    let page: Vec<u64> = blocks.concat();
    // At the first word of each block, the block's length.
    let block_lengths: Vec<usize> = blocks
        .iter()
        .flat_map(|words| {
            (0..words.len()).map(|index| if index == 0 { words.len() } else { usize::MAX })
        })
        .collect();
    let mut positions: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    page.iter()
        .enumerate()
        .for_each(|(position, &word)| positions.entry(word).or_default().push(position));
    let mut is_matched = vec![false; page.len()];
    let (mut offset, mut last_end) = (0, 0_usize);
    while offset < expected.len() {
        let score_run = |&start: &usize| {
            let length = (start..page.len())
                .zip(&expected[offset..])
                .take_while(|&(position, word)| !is_matched[position] && page[position] == *word)
                .count();
            let distance =
                if start >= last_end { start - last_end } else { 3 * (last_end - start) };
            let is_credible =
                length >= 4 || length >= block_lengths[start] || (length > 0 && distance < 12);
            is_credible
                .then(|| (3 * length.min(40) as i32 - (distance + 1).ilog2() as i32, start, length))
        };
        let runs = positions.get(&expected[offset]).into_iter().flatten().filter_map(score_run);
        match runs.max_by_key(|run| run.0) {
            Some((_, start, length)) => {
                is_matched[start..start + length].fill(true);
                (offset, last_end) = (offset + length, start + length);
            }
            None => offset += 1,
        }
    }
    is_matched
}
