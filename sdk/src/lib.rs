//! Write Scrapehost plugins in Rust.
//!
//! A plugin is a `cdylib` built for `wasm32-wasip2`, with a `plugin.toml` beside its `Cargo.toml`.
//! It implements the trait of its kind and names the type in that kind's export macro, which also
//! embeds the manifest. See [`Extractor`] for a whole plugin.

pub mod action_step;
pub mod config;
mod document;
mod error;
pub mod extractor;
pub mod http;
pub mod log;
mod manifest;
pub mod markdown;
mod metadata;
mod options;
pub mod search_provider;
pub mod site_adapter;
mod url;

pub use document::{Body, Document, Extraction};
pub use error::{Error, ErrorKind, Result};
pub use extractor::Extractor;
pub use metadata::HostMetadata;
pub use options::NoOptions;
pub use search_provider::{Found, Hit, Recency, SearchProvider};
pub use serde_json::{Value, json};
pub use site_adapter::{Answer, SiteAdapter};
pub use url::Url;

/// The interfaces that every world shares. Each world's bindings map onto these.
pub(crate) use extractor::bindings::scrapehost::plugin as shared;
