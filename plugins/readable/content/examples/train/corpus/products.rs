//! Zyte's product extraction benchmark, whose labels give each page's price.

use std::path::Path;

use scrapehost_content::kind::Kind;
use scrapehost_html::Html;
use serde::Deserialize;

use super::{Reference, Sample, read_labels, read_page};
use crate::Result;

/// The weight of the block with the price, where a page's whole content has about 1.
const PRICE_WEIGHT: f32 = 0.3;

#[derive(Deserialize)]
struct Label {
    id: String,
    url: String,
    price: Vec<String>,
}

pub fn load_samples(directory: &Path) -> Result<Vec<Sample>> {
    let labels: Vec<Label> = read_labels(&directory.join("labels.jsonl"))?;
    labels.iter().map(|label| Ok(create_sample(&read_page(directory, &label.id)?, label))).collect()
}

/// Whether `text` shows `price`, with any separators and with or without zero cents.
fn contains_price(text: &str, price: &str) -> bool {
    let (units, cents) = price.split_once('.').unwrap_or((price, ""));
    let with_cents = format!("{units}{cents:0<2}");
    let is_number_part = |character: char| character.is_ascii_digit() || ".,".contains(character);
    [text.to_owned(), text.replace(' ', "")].iter().any(|text| {
        text.split(|character| !is_number_part(character)).any(|number| {
            let digits = number.replace(['.', ','], "");
            digits == with_cents || (digits == units && cents.trim_matches('0').is_empty())
        })
    })
}

fn create_sample(source: &str, label: &Label) -> Sample {
    let html = Html::parse(source).with_url(label.url.as_str());
    let mut sample = Sample::new(&label.url, Kind::Product, &html, Reference::Price(Vec::new()));
    let shows_price = |index: &usize| {
        label.price.iter().any(|price| contains_price(&sample.texts[*index], price))
    };
    let price_blocks: Vec<usize> = (0..sample.texts.len()).filter(shows_price).collect();
    // Other products may have the same price.
    let headline = sample.page.headline.unwrap_or(0);
    if let Some(&index) = price_blocks.iter().min_by_key(|index| index.abs_diff(headline)) {
        (sample.targets[index], sample.weights[index]) = (1.0, PRICE_WEIGHT);
    }
    sample.reference = Reference::Price(price_blocks);
    sample
}
