//! The labelled pages of all data sets, as training samples.

mod manuals;
mod products;
mod snippets;
mod wcxb;

use std::fs::File;
use std::hash::BuildHasher;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use rustc_hash::FxBuildHasher;
use scrapehost_content::Page;
use scrapehost_content::kind::Kind;
use scrapehost_html::{Html, Node, View};
use serde::de::DeserializeOwned;
pub use wcxb::hash_words;

use crate::{FOLD_COUNT, Result};

/// What a sample's selection is scored against.
pub enum Reference {
    /// The page's type in WCXB, and the hashed words of its main content.
    Words { page_type: String, words: Vec<u64> },
    /// Passages that the main content must and must not have.
    Passages { required: Vec<String>, forbidden: Vec<String> },
    /// Indices of the blocks that show the product's price.
    Price(Vec<usize>),
    /// The sample's targets are exact.
    Manual,
}

pub struct Sample {
    /// All pages of one site share a fold.
    pub fold: usize,
    pub kind: Kind,
    pub page: Page,
    /// For each block, its text.
    pub texts: Vec<String>,
    /// For each block, the share of it that is main content.
    pub targets: Vec<f32>,
    /// For each block, its weight in the loss. An unlabelled block has 0.
    pub weights: Vec<f32>,
    pub reference: Reference,
}

impl Sample {
    /// A sample with no block labelled.
    fn new(site: &str, kind: Kind, html: &Html, reference: Reference) -> Self {
        let view = View::visible(html);
        let page = Page::new(html, &view);
        let read_text = |block: &scrapehost_content::Block| {
            let nodes =
                block.nodes.clone().map(|index| html.node(index)).filter(|node| view.shows(*node));
            nodes
                .filter_map(Node::as_text)
                .flat_map(str::split_whitespace)
                .collect::<Vec<_>>()
                .join(" ")
        };
        Self {
            fold: (FxBuildHasher.hash_one(get_site_name(site)) >> 8) as usize % FOLD_COUNT,
            kind,
            texts: page.blocks.iter().map(read_text).collect(),
            targets: vec![0.0; page.blocks.len()],
            weights: vec![0.0; page.blocks.len()],
            page,
            reference,
        }
    }

    /// Weights each block by its size relative to the content's, times `scale`. Size is clamped at
    /// both ends, so that a price or a heading is not negligible beside a paragraph.
    fn weight_by_size(&mut self, scale: impl Fn(usize) -> f32) {
        let blocks = &self.page.blocks;
        let content_size: f32 =
            blocks.iter().zip(&self.targets).map(|(block, target)| block.size() * target).sum();
        for (index, block) in blocks.iter().enumerate() {
            let size = block.size().min(150.0) + 3.0;
            self.weights[index] = scale(index) * size / (content_size + 150.0);
        }
    }
}

/// Loads the data sets in `data_directory`, and the manuals unpacked under `manual_root`.
pub fn load_samples(data_directory: &Path, manual_root: &Path) -> Result<Vec<Sample>> {
    let mut samples = wcxb::load_samples(&data_directory.join("wcxb"))?;
    samples.extend(snippets::load_samples(&data_directory.join("snippets"))?);
    samples.extend(products::load_samples(&data_directory.join("products"))?);
    samples.extend(manuals::load_samples(manual_root)?);
    samples.retain(|sample| {
        !sample.page.blocks.is_empty() || matches!(sample.reference, Reference::Words { .. })
    });
    Ok(samples)
}

/// Reads a file, and decompresses it if its name ends in `.gz`.
fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut file =
        File::open(path).map_err(|error| format!("cannot open {}: {error}", path.display()))?;
    let mut bytes = Vec::new();
    if path.extension().is_some_and(|extension| extension == "gz") {
        GzDecoder::new(file).read_to_end(&mut bytes)?;
    } else {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn read_labels<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let bytes = read_file(path)?;
    Ok(serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>()?)
}

/// Reads `html/ID.html.gz`. The few pages that are not UTF-8 are nearly all Windows-1252.
fn read_page(directory: &Path, id: &str) -> Result<String> {
    let bytes = read_file(&directory.join(format!("html/{id}.html.gz")))?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| encoding_rs::WINDOWS_1252.decode(error.as_bytes()).0.into_owned()))
}

/// The name that a site's subdomains share, such as `bbc` in `www.bbc.co.uk`.
fn get_site_name(url: &str) -> &str {
    let host = url.split('/').nth(2).unwrap_or(url);
    let mut labels = host.rsplit('.').skip(1);
    labels.find(|label| !matches!(*label, "co" | "com" | "org" | "ac" | "gov")).unwrap_or(host)
}
