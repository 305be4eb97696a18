//! What engines hand to extractors, and what extractors hand back.

use serde_json::{Map, Value};
use url::Url;

use crate::one_line;

/// A page or file, ready for an extractor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    /// Where it came from, after redirects.
    pub url: Option<Url>,
    /// Its media type, in lower case and without parameters.
    pub content_type: String,
    /// Its content.
    pub body: Body,
}

/// The content of a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Body {
    /// A textual type, already decoded.
    Text(String),
    /// Any other type, as received.
    Bytes(Vec<u8>),
}

impl Body {
    /// The content as bytes. Text is UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// What was read from a document.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Extraction {
    /// The content: one entry for a whole page, or one for each match.
    pub entries: Vec<String>,
    /// The media type of the entries.
    pub content_type: String,
    /// What the reader should know about the content.
    pub warnings: Vec<String>,
    /// Facts about the document, such as its `title`.
    pub metadata: Map<String, Value>,
}

/// The metadata keys that the host acts on. The SDK's `HostMetadata` documents them for plugins.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HostMetadata {
    /// The title, on one line of bounded length.
    pub title: Option<String>,
    /// Whether the page's content is missing until its scripts run.
    pub script_shell: Option<bool>,
    /// The absolute URL that a page with no content of its own redirects to.
    pub redirect: Option<String>,
    /// The number of visible characters in the whole page.
    pub text_chars: Option<u64>,
    /// The number of visible characters that main-content extraction left out.
    pub omitted_chars: Option<u64>,
}

impl HostMetadata {
    /// The keys that only control the host, which tool results do not repeat in `metadata`.
    pub const CONTROL_KEYS: [&str; 4] = ["script_shell", "redirect", "text_chars", "omitted_chars"];

    /// Reads a plugin's `metadata`. A value of another type is ignored.
    pub fn parse(metadata: &Map<String, Value>) -> Self {
        const MAX_TITLE_CHARS: usize = 300;
        let get_text = |key| metadata.get(key).and_then(Value::as_str);
        let get_count = |key| metadata.get(key).and_then(Value::as_u64);
        let title = get_text("title").map(|title| one_line(title, MAX_TITLE_CHARS));
        Self {
            title: title.filter(|title| !title.is_empty()),
            script_shell: metadata.get("script_shell").and_then(Value::as_bool),
            redirect: get_text("redirect").map(String::from),
            text_chars: get_count("text_chars"),
            omitted_chars: get_count("omitted_chars"),
        }
    }
}
