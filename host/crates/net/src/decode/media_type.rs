//! Picks a media type from the header, the first bytes and the file name.

use encoding_rs::Encoding;
use mime::Mime;
use url::Url;

use super::sniff::{Sniffed, sniff_body};

pub(super) const HTML: &str = "text/html";
pub(super) const XML: &str = "application/xml";
pub(super) const JSON: &str = "application/json";
pub(super) const PDF: &str = "application/pdf";

/// What a `Content-Type` header says.
pub(super) struct Declared {
    /// `None` if it is missing or says nothing, as `application/octet-stream` does.
    essence: Option<String>,
    pub charset: Option<&'static Encoding>,
}

impl Declared {
    pub fn parse(header: &str) -> Self {
        // Each parameter is read alone, so that a malformed one does not spoil the others.
        let mut parts = header.split([';', ',']).map(str::trim);
        let essence = parts.next().and_then(|part| part.parse::<Mime>().ok()).filter(|mime| {
            !matches!(
                mime.subtype().as_str(),
                "octet-stream" | "unknown" | "*" | "force-download" | "x-download"
            )
        });
        let charset = parts.filter_map(|part| part.split_once('=')).find_map(|(name, label)| {
            Encoding::for_label(label.trim_matches(['"', '\'']).as_bytes())
                .filter(|_| name.eq_ignore_ascii_case("charset"))
        });
        Self { essence: essence.map(|mime| mime.essence_str().to_owned()), charset }
    }
}

/// The declared type, unless the body contradicts it. Without one, the body and the file name decide.
pub(super) fn select_media_type(
    declared: Option<&Declared>,
    url: Option<&Url>,
    bytes: &[u8],
) -> String {
    let stated = declared.and_then(|declared| declared.essence.as_deref());
    let sniffed = sniff_body(bytes, declared.and_then(|declared| declared.charset));
    let selected = match (stated.or_else(|| by_extension(url?.path())), sniffed) {
        (_, Sniffed::Signature(PDF)) => PDF,
        // A signature is less specific than a binary type: every Office file is also a ZIP.
        (Some(label), Sniffed::Signature(found)) if is_text(label) => found,
        // A login or error page in place of a download.
        (Some(label), Sniffed::Document(HTML)) if !is_text(label) => HTML,
        // PHP labels all output as HTML by default.
        (Some(HTML), Sniffed::Document(JSON)) if stated.is_some() => JSON,
        // Most feeds are served as generic XML.
        (Some(XML | "text/xml" | "application/rdf+xml"), Sniffed::Document(feed))
            if feed.ends_with("+xml") =>
        {
            feed
        }
        (Some(label), _) => label,
        (None, Sniffed::Signature(found) | Sniffed::Document(found) | Sniffed::Fallback(found)) => {
            found
        }
    };
    selected.to_owned()
}

/// The textual media type that a file's name or a URL's path ends like.
pub fn by_extension(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "html" | "htm" | "xhtml" => Some(HTML),
        "md" | "markdown" => Some("text/markdown"),
        "txt" => Some("text/plain"),
        "csv" => Some("text/csv"),
        "json" => Some(JSON),
        "xml" | "rss" | "atom" => Some(XML),
        _ => None,
    }
}

/// Whether a type is text, and so is decoded.
pub(super) fn is_text(media_type: &str) -> bool {
    let (kind, subtype) = media_type.split_once('/').unwrap_or_default();
    let syntax = subtype.rsplit('+').next().unwrap_or(subtype).trim_start_matches("x-");
    kind == "text"
        || matches!(
            syntax,
            "json"
                | "ndjson"
                | "jsonl"
                | "xml"
                | "yaml"
                | "toml"
                | "markdown"
                | "csv"
                | "sql"
                | "sh"
        )
        || matches!(
            syntax,
            "javascript" | "ecmascript" | "typescript" | "graphql" | "tex" | "www-form-urlencoded"
        )
}
