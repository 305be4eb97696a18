//! Reads a whole site through the page pipeline.
//!
//! A [`Crawler`] schedules URLs, and its tasks read them. Every change to its state is a [`Step`],
//! so an [`OutputDirectory`] that journals the steps can restore that state.

mod concurrency;
mod crawler;
mod frontier;
mod options;
mod outcomes;
mod output;
mod pattern;
mod scope;
mod sitemap;
mod step;
mod summary;
mod urls;
mod visit;

pub use crawler::Crawler;
pub use options::{CrawlOptions, DEFAULT_CONCURRENCY};
pub use output::{Layout, OutputDirectory};
pub use scope::ScopeKind;
pub use step::{CrawledPage, Event, SkipReason, Step};
pub use summary::{StopReason, Summary};
