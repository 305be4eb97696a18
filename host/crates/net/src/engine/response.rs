//! What the HTTP engine hands back.

use std::fmt;

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use scrapehost_model::Document;
use url::Url;

use crate::{BlockPage, decode};

/// The last reply to a request, whatever its status.
#[derive(Debug, Clone)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The URL that answered, without credentials.
    pub url: Url,
    /// The headers, less `Content-Encoding` and `Content-Length` if the body was decompressed.
    pub headers: HeaderMap,
    /// The body, decompressed.
    pub body: Vec<u8>,
    /// Why the body is not whole, if it is not.
    pub truncation: Option<Truncation>,
}

impl Response {
    /// The `Content-Type` header. Of several, the last counts.
    pub fn content_type(&self) -> Option<&str> {
        self.headers.get_all(CONTENT_TYPE).iter().next_back()?.to_str().ok()
    }

    /// The challenge or block page that came in place of the content, if one did.
    pub fn detect_block_page(&self) -> Option<BlockPage> {
        BlockPage::detect(self.status, &self.headers, &self.body)
    }

    /// The body with its media type, decoded if it is text.
    pub fn into_document(mut self) -> Document {
        let body = std::mem::take(&mut self.body);
        decode(Some(self.url.clone()), self.content_type(), body)
    }
}

/// Why a download stopped early.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Truncation {
    /// The body passed this many bytes.
    Limit(usize),
    /// Time ran out.
    Deadline,
    /// The connection or the compressed stream broke, for this reason.
    Broken(String),
}

impl fmt::Display for Truncation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limit(bytes) => {
                write!(f, "the body is larger than the limit of {bytes} bytes, and was cut there")
            }
            Self::Deadline => f.write_str(
                "the download timed out part of the way through; raise timeout for the rest",
            ),
            Self::Broken(cause) => {
                write!(f, "the download broke off ({cause}), so the end may be missing")
            }
        }
    }
}
