//! Plain types that Scrapehost's crates share.

mod boxed_error;
mod document;
mod error;
pub mod http;
mod json;
pub mod page;
pub mod relevance;
mod text;
mod warning;

pub use boxed_error::{Error, Result};
pub use document::{Body, Document, Extraction, HostMetadata};
pub use error::{Classify, ErrorKind};
pub use json::{parse_json_lossy, replace_lone_surrogates};
pub use text::{one_line, shorten, strip_controls, suggest_name};
pub use warning::{Warning, WarningCode, Warnings};
