//! Trafilatura's evaluation set, whose labels are a few passages in and outside each page's content.

use std::path::Path;

use scrapehost_content::kind::Kind;
use scrapehost_html::Html;
use serde::Deserialize;

use super::{Reference, Sample, read_labels, read_page};
use crate::Result;

/// The weight of a block with a labelled passage, where a page's whole content has about 1.
const PASSAGE_WEIGHT: f32 = 0.08;
/// The factor on the weights of blocks whose label is inferred.
const INFERRED_WEIGHT: f32 = 0.6;

#[derive(Deserialize)]
struct Label {
    id: String,
    url: String,
    with: Vec<String>,
    without: Vec<String>,
}

/// Removes what differs between a label and a block's text: white space and soft hyphens.
fn normalize_text(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace() && *character != '\u{ad}').collect()
}

pub fn load_samples(directory: &Path) -> Result<Vec<Sample>> {
    let labels: Vec<Label> = read_labels(&directory.join("labels.jsonl"))?;
    labels.iter().map(|label| Ok(create_sample(&read_page(directory, &label.id)?, label))).collect()
}

fn create_sample(source: &str, label: &Label) -> Sample {
    let [required, forbidden]: [Vec<String>; 2] = [&label.with, &label.without]
        .map(|passages| passages.iter().map(|passage| normalize_text(passage)).collect());
    let html = Html::parse(source).with_url(label.url.as_str());
    let reference =
        Reference::Passages { required: required.clone(), forbidden: forbidden.clone() };
    let mut sample = Sample::new(&label.url, Kind::Article, &html, reference);
    sample.texts = sample.texts.iter().map(|text| normalize_text(text)).collect();
    let find_blocks = |passage: &String| -> Vec<usize> {
        (0..sample.texts.len()).filter(|&index| sample.texts[index].contains(passage)).collect()
    };
    // A required passage that occurs twice may also be in a teaser.
    let mut positives: Vec<usize> =
        required.iter().map(find_blocks).filter(|blocks| blocks.len() == 1).flatten().collect();
    positives.sort_unstable();
    let negatives: Vec<usize> =
        forbidden.iter().flat_map(find_blocks).filter(|index| !positives.contains(index)).collect();
    infer_labels(&mut sample, &positives, &negatives);
    for (blocks, target) in [(positives, 1.0), (negatives, 0.0)] {
        for &index in &blocks {
            sample.targets[index] = target;
            sample.weights[index] += PASSAGE_WEIGHT * (4.0 / blocks.len() as f32).min(1.0);
        }
    }
    sample
}

/// Extends the few labels by structure. Blocks of a labelled template share its label, and blocks
/// outside the region of the headline and all `positives` are boilerplate.
fn infer_labels(sample: &mut Sample, positives: &[usize], negatives: &[usize]) {
    let page = &sample.page;
    let (Some(&first), Some(&last)) = (positives.first(), positives.last()) else { return };
    let start = page
        .headline
        .filter(|headline| (first.saturating_sub(20)..first).contains(headline))
        .unwrap_or(first);
    let mut region = &page.regions[page.find_common_region(start, last)];
    if region.blocks.len() == 1 {
        region = &page.regions[region.parent];
    }
    let infer_label = |index: usize| {
        let has_template_of = |blocks: &[usize]| {
            blocks.iter().any(|&other| page.blocks[other].template == page.blocks[index].template)
        };
        match (has_template_of(positives), has_template_of(negatives)) {
            _ if index == start => Some(true),
            (true, _) if (start..=last).contains(&index) => Some(true),
            (true, false) if region.blocks.contains(&index) => Some(true),
            (false, true) => Some(false),
            (false, false) if !region.blocks.contains(&index) => Some(false),
            _ => None,
        }
    };
    let labels: Vec<Option<bool>> = (0..page.blocks.len()).map(infer_label).collect();
    sample.targets = labels.iter().map(|label| f32::from(*label == Some(true))).collect();
    sample.weight_by_size(|index| INFERRED_WEIGHT * f32::from(labels[index].is_some()));
}
