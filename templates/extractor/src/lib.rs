//! An extractor: a document in, content out.

use scrapehost_html::Html;
use scrapehost_sdk::{Document, Extraction, Extractor, Result, export_extractor};
use serde::Deserialize;

/// As declared in plugin.toml. The host checks them and fills in the defaults.
#[derive(Deserialize)]
struct Options {
    limit: usize,
}

struct Plugin;

impl Extractor for Plugin {
    type Options = Options;

    fn extract(document: Document, options: Options) -> Result<Extraction> {
        let html = Html::parse(document.text()?).with_url(document.url.as_deref());
        let mut lines = Vec::new();
        for link in html.select("a[href]")?.into_iter().take(options.limit) {
            lines.push(format!("{}: {}", link.text(), link.url("href").unwrap_or_default()));
        }
        Ok(Extraction::text(lines.join("\n")))
    }
}

export_extractor!(Plugin);
