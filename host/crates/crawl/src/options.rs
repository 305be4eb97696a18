//! The parameters of a crawl.

use std::time::Duration;

use scrapehost_model::{Error, Result};
use scrapehost_pipeline::{EngineChoice, FetchOptions, Login, PluginChoice};
use url::Url;

use crate::ScopeKind;

/// Fewer than the six connections that a browser opens to one host.
pub const DEFAULT_CONCURRENCY: usize = 4;
const MAX_CONCURRENCY: usize = 64;

/// Only generated series, such as calendars, are deeper than this.
const DEFAULT_MAX_DEPTH: u32 = 100;

/// The parameters of a crawl.
#[derive(Clone)]
pub struct CrawlOptions {
    /// The first page. Only its origin receives the credentials in it and in `fetch`.
    pub url: Url,
    /// Which URLs belong to the crawl.
    pub scope: ScopeKind,
    /// If there are any, a URL must match one of these patterns.
    pub include: Vec<String>,
    /// A URL must match none of these patterns.
    pub exclude: Vec<String>,
    /// Whether to discover pages in sitemaps as well as in links.
    pub sitemaps: bool,
    /// The maximum number of links between the first page and any other.
    pub max_depth: Option<u32>,
    /// The maximum number of pages.
    pub max_pages: usize,
    /// Whether to list URLs without their content.
    pub list_only: bool,
    /// The engine that fetches the pages.
    pub engine: EngineChoice,
    /// Whether to keep navigation, headers and footers.
    pub whole_page: bool,
    /// The plugin and its options.
    pub plugin: PluginChoice,
    /// The headers, cookies and proxy of every request.
    pub fetch: FetchOptions,
    /// The session or profile of every request.
    pub login: Option<Login>,
    /// The caller's identity.
    pub owner: std::sync::Arc<str>,
    /// The maximum number of concurrent requests.
    pub concurrency: usize,
    /// The minimum time between two requests.
    pub delay: Duration,
    /// The call's `respect_robots`.
    pub respect_robots: Option<bool>,
    /// The time after which the crawl stops with a partial result.
    pub timeout: Option<Duration>,
    /// The maximum size of a decompressed sitemap.
    pub max_sitemap_bytes: usize,
}

impl CrawlOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        if self.max_pages == 0 {
            return Err(Error::invalid("the page limit must be at least 1"));
        }
        if !(1..=MAX_CONCURRENCY).contains(&self.concurrency) {
            return Err(Error::invalid(format!("concurrency must be from 1 to {MAX_CONCURRENCY}")));
        }
        if self.list_only && self.plugin != PluginChoice::default() {
            return Err(Error::invalid("a list of URLs has no content, so it takes no plugin"));
        }
        Ok(())
    }

    pub(crate) fn depth_limit(&self) -> u32 {
        self.max_depth.unwrap_or(DEFAULT_MAX_DEPTH)
    }

    /// Duplicates, redirects and errors do not count as pages, so requests have a separate limit.
    pub(crate) fn request_limit(&self) -> usize {
        self.max_pages.saturating_mul(5).saturating_add(100)
    }

    /// The maximum number of URLs in memory.
    pub(crate) fn url_limit(&self) -> usize {
        self.request_limit().max(100_000)
    }
}
