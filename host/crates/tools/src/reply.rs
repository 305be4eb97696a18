//! A tool's typed result, and its serialised form.

use scrapehost_browser::Segment;
use scrapehost_model::Warnings;
use serde::Serialize;
use serde_json::{Map, Value};

/// A tool's typed result. It must serialise to an object.
pub trait ToolOutput: Serialize + Send + 'static {
    /// The warnings about the call as a whole.
    fn warnings_mut(&mut self) -> &mut Warnings;

    /// The result as text blocks, warnings included. By default, its JSON.
    fn render_text(&self) -> Vec<String> {
        vec![serde_json::to_string(self).expect("a result has only string keys")]
    }

    /// Removes the images that accompany the result.
    fn take_images(&mut self) -> Vec<Image> {
        Vec::new()
    }
}

/// A result whose text block is its JSON.
#[derive(Serialize)]
pub struct JsonOutput<T> {
    /// The fields, which must serialise to an object.
    #[serde(flatten)]
    pub fields: T,
    /// The warnings.
    #[serde(flatten)]
    pub warnings: Warnings,
}

impl<T> From<T> for JsonOutput<T> {
    fn from(fields: T) -> Self {
        Self { fields, warnings: Warnings::default() }
    }
}

impl<T: Serialize + Send + 'static> ToolOutput for JsonOutput<T> {
    fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }
}

/// A serialised result. Clients show the model either the data or the text, so each is complete.
#[derive(Debug, Default)]
pub struct Reply {
    /// The result's fields. A reply with images is sent without them.
    pub data: Map<String, Value>,
    /// The same as text: one entry for each text block.
    pub text: Vec<String>,
    /// Images, which precede the text.
    pub images: Vec<Image>,
    /// The warnings about the call as a whole, which `data` and `text` include.
    pub warnings: Warnings,
}

impl Reply {
    pub(crate) fn from_output(mut output: impl ToolOutput) -> Self {
        let Ok(Value::Object(data)) = serde_json::to_value(&output) else {
            unreachable!("a tool's result is an object with string keys");
        };
        let (text, images) = (output.render_text(), output.take_images());
        Self { data, text, images, warnings: std::mem::take(output.warnings_mut()) }
    }
}

/// An encoded image.
#[derive(Debug, Clone)]
pub struct Image {
    /// Its media type.
    pub content_type: String,
    /// The encoded file.
    pub bytes: Vec<u8>,
}

impl From<Segment> for Image {
    fn from(segment: Segment) -> Self {
        Self { content_type: segment.media_type.into(), bytes: segment.data }
    }
}

/// `blocks`, followed by a block with the `warnings` if there are any.
pub(crate) fn append_warning_block(mut blocks: Vec<String>, warnings: &Warnings) -> Vec<String> {
    blocks.extend((!warnings.is_empty()).then(|| warnings.to_string()));
    blocks
}
