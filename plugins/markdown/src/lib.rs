//! A whole page as Markdown, text or sanitised HTML.

use scrapehost_html::{Format, Html, View};
use scrapehost_sdk::{Document, Extraction, Extractor, Result, export_extractor};
use serde::Deserialize;

#[derive(Deserialize)]
struct Options {
    format: Format,
    main_content_only: bool,
    links: bool,
}

struct Markdown;

impl Extractor for Markdown {
    type Options = Options;

    fn extract(document: Document, options: Options) -> Result<Extraction> {
        let html = Html::parse_as(document.text()?, &document.content_type)
            .with_url(document.url.as_deref());
        let (view, root) = if options.main_content_only {
            (View::visible(&html), html.body())
        } else {
            (View::all(&html), html.root())
        };
        let content = view.write(root, options.format);
        let mut extraction = Extraction::new(options.format.media_type(), vec![content]);
        extraction.warnings.extend(view.thin_page_warning());
        extraction.metadata = html.metadata(options.links);
        Ok(extraction)
    }
}

export_extractor!(Markdown);
