//! What a body's own bytes say about its media type.

use encoding_rs::Encoding;
use quick_xml::events::Event;

use super::media_type::{HTML, JSON, PDF, XML, is_text};

/// How much the MIME Sniffing standard looks at.
const HEAD_BYTES: usize = 1445;

/// A media type, and how strong the evidence for it is.
#[derive(Clone, Copy)]
pub(super) enum Sniffed {
    /// The magic number of a binary format.
    Signature(&'static str),
    /// The root of a JSON, HTML or XML document.
    Document(&'static str),
    /// Neither: an HTML fragment, plain text or unknown binary data.
    Fallback(&'static str),
}

pub(super) fn sniff_body(bytes: &[u8], charset: Option<&'static Encoding>) -> Sniffed {
    let head =
        charset.unwrap_or(encoding_rs::UTF_8).decode(&bytes[..bytes.len().min(HEAD_BYTES)]).0;
    let head = head.trim_start();
    let is_binary =
        head.bytes().any(|byte| matches!(byte, 0..=8 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f));
    // Some magic numbers are two letters, so they count only in what is not text.
    let signature = is_binary.then(|| infer::get(bytes)).flatten().map(|kind| kind.mime_type());
    let without_bom = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match signature.filter(|media_type| !is_text(media_type)) {
        _ if head.starts_with("%PDF-") => Sniffed::Signature(PDF),
        Some(media_type) => Sniffed::Signature(media_type),
        None if is_binary && !head.starts_with('<') => {
            Sniffed::Fallback("application/octet-stream")
        }
        None if head.starts_with(['{', '['])
            && serde_json::from_slice::<serde::de::IgnoredAny>(without_bom).is_ok() =>
        {
            Sniffed::Document(JSON)
        }
        None => sniff_markup(head),
    }
}

/// Classifies text by its first element, or, where text precedes that, by having an end tag.
fn sniff_markup(head: &str) -> Sniffed {
    let head = head.to_ascii_lowercase();
    let starts_with_name = |text: &str| text.starts_with(|first: char| first.is_ascii_alphabetic());
    let mut reader = quick_xml::Reader::from_str(&head);
    let mut default = Sniffed::Fallback(HTML);
    loop {
        match reader.read_event() {
            Ok(Event::Decl(_)) => default = Sniffed::Document(XML),
            Ok(Event::DocType(name)) if name.starts_with("html") => return Sniffed::Document(HTML),
            Ok(Event::Comment(_) | Event::PI(_) | Event::DocType(_)) => {}
            Ok(Event::Text(text)) if text.trim().is_empty() => {}
            Ok(Event::Start(root) | Event::Empty(root)) if starts_with_name(&root) => {
                return Sniffed::Document(match root.name().as_ref() {
                    "html" => HTML,
                    "rss" => "application/rss+xml",
                    "rdf:rdf" if root.contains("purl.org/rss/1.0") => "application/rss+xml",
                    "feed" if root.contains("www.w3.org/2005/atom") => "application/atom+xml",
                    "feed" | "urlset" | "sitemapindex" => XML,
                    _ => return default,
                });
            }
            // The first tag or comment is longer than `head`.
            Err(_) | Ok(Event::Eof)
                if head.strip_prefix('<').is_some_and(|tag| {
                    starts_with_name(tag.trim_start_matches(['!', '-', '?', ' ']))
                }) =>
            {
                return default;
            }
            _ if head.contains("<html") || head.split("</").skip(1).any(starts_with_name) => {
                return default;
            }
            _ => return Sniffed::Fallback("text/plain"),
        }
    }
}
