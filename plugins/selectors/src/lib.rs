//! The parts of a page that CSS selectors match, or named fields as JSON.

mod fields;

use scrapehost_html::{Format, Html, Match, Selector, View};
use scrapehost_sdk::{Document, Error, Extraction, Extractor, Result, export_extractor};
use serde::Deserialize;

use crate::fields::{Reader, Spec};

#[derive(Deserialize)]
struct Options {
    css: Option<String>,
    fields: Option<Spec>,
    format: Option<Format>,
    main_content_only: bool,
}

struct Selectors;

impl Extractor for Selectors {
    type Options = Options;

    fn extract(document: Document, options: Options) -> Result<Extraction> {
        let html = Html::parse_as(document.text()?, &document.content_type)
            .with_url(document.url.as_deref());
        let view = if options.main_content_only { View::visible(&html) } else { View::all(&html) };
        let mut extraction = match (options.css, options.fields) {
            (css, Some(fields)) => {
                let field = fields::compile(css.as_deref(), &fields)?;
                let mut reader = Reader::new(&view, options.format.unwrap_or(Format::Text));
                let json = reader.read(&field, html.root());
                let mut extraction = Extraction::new("application/json", vec![json]);
                extraction.warnings = reader.warnings(&field, html.root());
                extraction
            }
            (Some(css), None) => {
                let format = options.format.unwrap_or_default();
                let matches = parse(&css)?.find(html.root());
                let mut extraction =
                    Extraction::new(format.media_type(), view.write_matches(&matches, format));
                if extraction.entries.is_empty() {
                    extraction.warnings.push(no_match(&css, &matches, &view));
                } else if extraction.entries.iter().all(String::is_empty) {
                    extraction.warnings.push(format!(
                        "what `{css}` matches has no text: try the format html, or ::attr(name)"
                    ));
                }
                extraction
            }
            (None, None) => {
                return Err(Error::invalid_input("no selector was given")
                    .with_hint("set the option `css` or `fields`"));
            }
        };
        extraction.metadata = html.metadata(false);
        Ok(extraction)
    }
}

fn parse(css: &str) -> Result<Selector> {
    Selector::parse(css).map_err(|cause| {
        Error::invalid_input(cause.to_string())
            .with_hint("write CSS such as `h2 a`, `a::attr(href)` or `.price::text`")
    })
}

/// Says why a selector gave nothing. `matches` are those in the whole document.
fn no_match(css: &str, matches: &[Match], view: &View) -> String {
    if matches.iter().any(|it| !view.shows(it.node())) {
        format!(
            "`{css}` matches only hidden content or <head>: set main_content_only to false to read it"
        )
    } else if let Some(reason) = view.thin_page_warning() {
        format!("nothing matches `{css}`, and {reason}")
    } else {
        format!("nothing matches `{css}`")
    }
}

export_extractor!(Selectors);
