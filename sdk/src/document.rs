//! What goes into an extractor and what comes out.

use serde_json::{Map, Value};

use crate::shared::types as wit;
pub use crate::shared::types::{Body, Document};
use crate::{Error, HostMetadata, Result};

impl Document {
    /// The content as text, or an error if the document is of a binary type.
    pub fn text(&self) -> Result<&str> {
        match &self.body {
            Body::Text(text) => Ok(text),
            Body::Bytes(_) => Err(Error::unsupported(format!(
                "the document is {}, which is not text",
                self.content_type
            ))
            .with_hint("choose a plugin that reads this type")),
        }
    }

    /// The content as bytes. Text is UTF-8.
    pub fn bytes(&self) -> &[u8] {
        match &self.body {
            Body::Text(text) => text.as_bytes(),
            Body::Bytes(bytes) => bytes,
        }
    }
}

/// What was read from a document.
#[derive(Debug, Clone, PartialEq)]
pub struct Extraction {
    /// The content: one entry for a whole page, or one for each match.
    pub entries: Vec<String>,
    /// The media type of the entries.
    pub content_type: String,
    /// What the reader should know about the content.
    pub warnings: Vec<String>,
    /// Facts about the document, which reach the caller as `metadata`. [`HostMetadata`] has the
    /// keys that the host also acts on.
    pub metadata: Map<String, Value>,
}

impl Extraction {
    /// Entries of the given media type.
    pub fn new(content_type: impl Into<String>, entries: Vec<String>) -> Self {
        Self {
            entries,
            content_type: content_type.into(),
            warnings: Vec::new(),
            metadata: Map::new(),
        }
    }

    /// One entry of Markdown.
    pub fn markdown(content: impl Into<String>) -> Self {
        Self::new("text/markdown", vec![content.into()])
    }

    /// One entry of plain text.
    pub fn text(content: impl Into<String>) -> Self {
        Self::new("text/plain", vec![content.into()])
    }

    /// One entry of JSON.
    pub fn json(value: &Value) -> Self {
        Self::new("application/json", vec![value.to_string()])
    }

    /// Adds a warning.
    #[must_use]
    pub fn with_warning(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    /// Adds a fact about the document.
    #[must_use]
    pub fn with_metadata(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(name.into(), value.into());
        self
    }

    /// Adds the keys of `metadata` that are set.
    #[must_use]
    pub fn with_host_metadata(mut self, metadata: HostMetadata) -> Self {
        self.metadata.extend(metadata.into_entries());
        self
    }

    pub(crate) fn into_wit(self) -> wit::Extraction {
        let has_metadata = !self.metadata.is_empty();
        wit::Extraction {
            entries: self.entries,
            content_type: self.content_type,
            warnings: self.warnings,
            metadata: has_metadata.then(|| Value::Object(self.metadata).to_string()),
        }
    }
}
