//! The language and country of a page, which determine its number and date formats.

use scrapehost_html::Html;

/// Returns the page's BCP 47 language tag, from `<html lang>` or `<meta>`.
pub fn read_language_tag(html: &Html) -> Option<String> {
    let declared = html.root().attr("lang").map(str::trim).filter(|tag| !tag.is_empty());
    let tag = declared
        .map(str::to_owned)
        .or_else(|| ["content-language", "og:locale"].iter().find_map(|name| html.meta(name)))?;
    Some(tag.replace('_', "-"))
}

/// Lowercase codes. Each is empty if the page does not state it.
#[derive(Default)]
pub(crate) struct Locale {
    pub language: String,
    /// The language tag's region subtag.
    pub region: String,
    pub top_level_domain: String,
}

impl Locale {
    pub fn read(html: &Html) -> Self {
        let tag = read_language_tag(html).unwrap_or_default().to_ascii_lowercase();
        let mut subtags = tag.split('-');
        let url = html.resolve("/");
        let host = url.split('/').nth(2).unwrap_or_default();
        Self {
            language: subtags.next().unwrap_or_default().to_owned(),
            region: subtags.find(|subtag| subtag.len() == 2).unwrap_or_default().to_owned(),
            top_level_domain: host.rsplit('.').next().unwrap_or_default().to_owned(),
        }
    }
}
