//! The main content of a page, with its metadata and parts.

mod anchor;
mod author;
mod metadata;
mod parts;
mod selection;

use scrapehost_html::{Format, Html, View};
use scrapehost_sdk::{Document, Extraction, Extractor, Result, export_extractor};
use serde::Deserialize;

use crate::metadata::PageMetadata;
use crate::parts::{Part, Parts};
use crate::selection::{Selection, select_content};

/// How many links `include_links` appends. The part `links` lists them all.
const APPENDED_LINKS: usize = 200;

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Content {
    Main,
    Full,
}

#[derive(Deserialize)]
struct Options {
    format: Format,
    content: Content,
    anchor: Option<String>,
    include_links: bool,
    include_metadata: bool,
    #[serde(default)]
    parts: Vec<Part>,
    links: bool,
}

struct Readable;

impl Extractor for Readable {
    type Options = Options;

    fn extract(document: Document, options: Options) -> Result<Extraction> {
        let html = Html::parse_as(document.text()?, &document.content_type)
            .with_url(document.url.as_deref());
        let whole = View::visible(&html);
        let text_chars = whole.text_chars();
        let mut warnings = Vec::from_iter(whole.thin_page_warning());
        let is_shell = !warnings.is_empty() && whole.is_script_shell();

        let anchor = options.anchor.as_deref().filter(|anchor| !anchor.trim().is_empty());
        let Selection { view, fell_back, omitted_chars, warnings: selection_warnings } =
            select_content(&html, &whole, text_chars, options.content == Content::Main, anchor);
        warnings.extend(selection_warnings);

        let metadata = PageMetadata::read(&html, &whole);
        warnings.extend(scrapehost_structured::json_ld::check_size(&html));
        let parts = Parts {
            html: &html,
            whole: &whole,
            content: &view,
            section: anchor.map(|_| &view),
            metadata: &metadata,
            format: options.format,
        };
        let requested = if options.parts.is_empty() { &[Part::Body][..] } else { &options.parts };
        let is_json = matches!(requested, [part] if part.is_json()) && !options.include_metadata;
        let has_headings = requested.len() > 1 || (requested[0].is_json() && !is_json);
        let mut pieces: Vec<String> =
            requested.iter().map(|&part| parts.write(part, has_headings, &mut warnings)).collect();
        if options.include_metadata {
            pieces.push(parts.write_metadata());
        }
        if options.include_links && options.parts.is_empty() {
            pieces.extend(parts.appended_links(APPENDED_LINKS));
        }
        pieces.retain(|piece| !piece.is_empty());

        // The first piece is nearly all of the content, and is not copied.
        let content = pieces.into_iter().reduce(|all, next| all + "\n\n" + &next);
        let media_type = if is_json { "application/json" } else { options.format.media_type() };
        let mut extraction = Extraction::new(media_type, vec![content.unwrap_or_default()]);
        extraction.warnings = warnings;
        extraction.metadata = html.metadata(options.links);
        extraction.metadata.extend(metadata.into_entries());
        extraction.metadata.extend(whole.redirect().map(|url| ("redirect".into(), url.into())));
        Ok(extraction
            .with_metadata("fell_back", fell_back)
            .with_metadata("omitted_chars", omitted_chars)
            .with_metadata("text_chars", text_chars)
            .with_metadata("script_shell", is_shell))
    }
}

export_extractor!(Readable);
