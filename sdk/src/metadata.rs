//! The metadata keys that the host acts on.

use serde_json::Value;

/// The keys of an [`Extraction`](crate::Extraction)'s metadata that the host acts on, whichever
/// plugin sets them. Each field's name is its key. Set them with
/// [`with_host_metadata`](crate::Extraction::with_host_metadata).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HostMetadata {
    /// The document's title, shown in results and in a crawl's index.
    pub title: Option<String>,
    /// Whether the content is missing until the page's scripts run. If true, a read with the
    /// engine `auto` loads the page in a browser and calls the plugin again.
    pub script_shell: Option<bool>,
    /// The absolute URL to read instead, for a page that only redirects.
    pub redirect: Option<String>,
    /// The number of visible characters in the whole page. `web_fetch` uses it to decide whether
    /// to take a screenshot.
    pub text_chars: Option<u64>,
    /// The number of visible characters that were left out. If it is above zero, `find` and
    /// `prompt` may call the plugin again with the option `content` set to `full`.
    pub omitted_chars: Option<u64>,
}

impl HostMetadata {
    pub(crate) fn into_entries(self) -> impl Iterator<Item = (String, Value)> {
        let entries = [
            ("title", Value::from(self.title)),
            ("script_shell", self.script_shell.into()),
            ("redirect", self.redirect.into()),
            ("text_chars", self.text_chars.into()),
            ("omitted_chars", self.omitted_chars.into()),
        ];
        entries
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.into(), value))
    }
}
