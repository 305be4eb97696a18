//! An RSS or Atom feed as a list of entries.

use feed_rs::model::{Entry, FeedType, Text};
use scrapehost_html::{Draft, Format, Html, View};
use scrapehost_sdk::{Document, Extraction, Extractor, Result, export_extractor};
use serde::Deserialize;

#[derive(Deserialize)]
struct Options {
    format: Format,
}

struct Feed;

impl Extractor for Feed {
    type Options = Options;

    fn extract(document: Document, Options { format }: Options) -> Result<Extraction> {
        let xml = document.text()?.trim_start();
        // The host has decoded the text, so an encoding in the XML declaration no longer holds.
        let xml =
            xml.strip_prefix("<?xml").and_then(|it| it.split_once("?>")).map_or(xml, |it| it.1);
        let parser = feed_rs::parser::Builder::new()
            .base_uri(document.url.as_deref())
            .id_generator(|_, _, _| String::new());
        let mut feed = match parser.build().parse(quote_markup(xml).as_bytes()) {
            Ok(feed) => feed,
            // Broken feeds are common, and their source is still worth reading.
            Err(cause) => {
                let warning = format!(
                    "this is not a well-formed RSS or Atom feed ({cause}), so it is returned as it came"
                );
                return Ok(Extraction::text(document.text()?).with_warning(warning));
            }
        };

        // In RSS, an item's id is its address unless it says otherwise.
        if feed.feed_type != FeedType::RSS2 || xml.contains("isPermaLink=\"false\"") {
            feed.entries.iter_mut().for_each(|entry| entry.id.clear());
        }

        let title = feed.title.as_ref().map(line);
        let mut head = Draft::default();
        head.element("h1", title.as_deref().unwrap_or_default());
        head.element("p", &feed.description.as_ref().map(line).unwrap_or_default());
        let entries =
            feed.entries.iter().map(|it| write_entry(it, format, document.url.as_deref()));
        let pieces: Vec<_> = [head.write(format, None)]
            .into_iter()
            .chain(entries)
            .filter(|it| !it.is_empty())
            .collect();

        let mut extraction = Extraction::new(format.media_type(), vec![pieces.join("\n\n")]);
        extraction
            .warnings
            .extend(feed.entries.is_empty().then(|| "the feed has no entries".to_owned()));
        extraction.metadata.extend(title.map(|it| ("title".to_owned(), it.into())));
        Ok(extraction)
    }
}

/// Puts each description that holds elements in a CDATA section. The parser would keep only the
/// text before the first.
fn quote_markup(xml: &str) -> String {
    let mut quoted = String::with_capacity(xml.len());
    for piece in xml.split_inclusive("</description>") {
        let parts =
            piece.strip_suffix("</description>").and_then(|it| it.rsplit_once("<description>"));
        match parts.filter(|(_, inner)| inner.contains('<') && !inner.contains("]]>")) {
            Some((before, inner)) => {
                quoted.extend([before, "<description><![CDATA[", inner, "]]></description>"]);
            }
            None => quoted.push_str(piece),
        }
    }
    quoted
}

/// A title on one line. Only one that is declared as HTML holds markup.
fn line(text: &Text) -> String {
    let is_html = text.content_type.as_str().contains("html");
    Html::parse(&if is_html { text.content.clone() } else { text.content.replace('<', "&lt;") })
        .body()
        .text()
}

/// Each entry is written apart, so that an unclosed tag in one cannot swallow the next.
fn write_entry(entry: &Entry, format: Format, feed_url: Option<&str>) -> String {
    let link = entry
        .links
        .iter()
        .find(|it| matches!(it.rel.as_deref(), None | Some("alternate")))
        .map(|it| it.href.as_str())
        .or(Some(entry.id.as_str()).filter(|id| id.starts_with("http")));
    let title =
        entry.title.as_ref().map(line).filter(|it| !it.is_empty()).unwrap_or("Untitled".into());
    let mut draft = Draft::default();
    match link {
        Some(link) if format != Format::Text => {
            draft.markup("<h2>").link(link, &title).markup("</h2>")
        }
        _ => draft.element("h2", &title),
    };

    let date =
        entry.published.or(entry.updated).map(|it| it.format("%Y-%m-%d %H:%M UTC").to_string());
    let authors = entry.authors.iter().filter_map(|it| it.name.clone().or(it.email.clone()));
    let address = link.filter(|_| format == Format::Text).map(str::to_owned);
    let files = entry
        .media
        .iter()
        .flat_map(|it| &it.content)
        .filter_map(|it| it.url.as_ref().map(ToString::to_string));
    let enclosures = entry
        .links
        .iter()
        .filter(|it| it.rel.as_deref() == Some("enclosure"))
        .map(|it| it.href.clone());
    let details: Vec<_> =
        date.into_iter().chain(authors).chain(address).chain(files).chain(enclosures).collect();
    draft.element("p", &details.join(" · "));

    let content =
        entry.content.as_ref().and_then(|it| Some((it.body.as_ref()?, it.content_type.as_str())));
    let summary =
        entry.summary.as_ref().or(entry.media.iter().find_map(|it| it.description.as_ref()));
    match content.or(summary.map(|it| (&it.content, it.content_type.as_str()))) {
        Some((body, kind)) if kind.contains("html") => {
            let html = Html::parse(body).with_url(link.or(feed_url));
            draft.markup(&View::visible(&html).write_inside(html.body(), Format::Html));
        }
        Some((body, _)) => body.lines().for_each(|line| _ = draft.element("p", line)),
        None => {}
    }
    draft.write(format, feed_url)
}

export_extractor!(Feed);
