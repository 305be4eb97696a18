//! An example extractor: a page's headings, as a nested list.

use scrapehost_html::{Html, View};
use scrapehost_sdk::{Document, Extraction, Extractor, Result, export_extractor};
use serde::Deserialize;

#[derive(Deserialize)]
struct Options {
    depth: usize,
}

struct Outline;

impl Extractor for Outline {
    type Options = Options;

    fn extract(document: Document, options: Options) -> Result<Extraction> {
        let html = Html::parse(document.text()?);
        let view = View::visible(&html);
        let mut lines = Vec::new();
        for heading in html.select("h1, h2, h3, h4, h5, h6")? {
            let level: usize = heading.name()[1..].parse()?;
            if level <= options.depth && view.shows(heading) {
                lines.push(format!("{}- {}", "  ".repeat(level - 1), view.text(heading)));
            }
        }
        Ok(Extraction::text(lines.join("\n")))
    }
}

export_extractor!(Outline);
