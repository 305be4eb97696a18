//! The output of the pipeline.

use std::time::Duration;

use http::HeaderMap;
use scrapehost_browser::Screenshot;
use scrapehost_model::{Extraction, HostMetadata, WarningCode, Warnings};
use scrapehost_plugins::Usage;
use serde_json::{Map, Value};
use url::Url;

use crate::{Classification, Engine, FetchedPage, PageView};

/// The content of one page, and how it was obtained.
#[derive(Default)]
pub struct PageResult {
    /// The final URL, without credentials.
    pub url: Option<Url>,
    /// The HTTP status. A file has none.
    pub status: Option<u16>,
    /// The response headers.
    pub headers: HeaderMap,
    /// The media type of the source document.
    pub source_type: String,
    /// The engine that fetched the page, unless an adapter did.
    pub engine: Option<Engine>,
    /// The site adapter that read the page.
    pub adapter: Option<String>,
    /// Whether the response is a block page, an error page or truncated.
    pub classification: Classification,
    /// One entry for a whole page, or one for each match. A block page has none.
    pub content: Vec<String>,
    /// The media type of `content`.
    pub content_type: String,
    /// The plugin's metadata.
    pub metadata: Map<String, Value>,
    /// The keys of `metadata` that the host acts on.
    pub host_metadata: HostMetadata,
    /// The page's links, if they were requested.
    pub links: PageLinks,
    /// What the reader should know about the content.
    pub warnings: Warnings,
    /// The fetched page, if it was requested, for another extraction without a second download.
    pub source: Option<FetchedPage>,
    /// The body, if it is an image that no plugin reads and the caller accepts images.
    pub image: Option<Vec<u8>>,
    /// The page in the browser, if it was requested and a browser rendered it.
    pub view: Option<PageView>,
    /// The screenshot, if it was requested and a browser rendered the page.
    pub screenshot: Option<Screenshot>,
    /// The time spent fetching and decoding.
    pub fetch_time: Duration,
    /// The name and cost of each plugin call.
    pub usage: Vec<(String, Usage)>,
}

/// What a crawler needs from a page.
#[derive(Debug, Default)]
pub struct PageLinks {
    /// The absolute URLs that the page links to.
    pub urls: Vec<String>,
    /// Its canonical URL.
    pub canonical: Option<String>,
    /// The content of its robots meta tag.
    pub robots: String,
}

impl PageResult {
    /// The separator of content entries when they are joined into one text.
    pub const SEPARATOR: &str = "\n\n";

    /// Removes the content, and returns it as one text.
    pub fn take_text(&mut self) -> String {
        match <[String; 1]>::try_from(std::mem::take(&mut self.content)) {
            Ok([only]) => only,
            Err(entries) => entries.join(Self::SEPARATOR),
        }
    }

    /// Removes the metadata, and returns it without the keys that only control the host.
    pub fn take_metadata(&mut self) -> Map<String, Value> {
        let mut metadata = std::mem::take(&mut self.metadata);
        metadata.retain(|key, _| !HostMetadata::CONTROL_KEYS.contains(&key.as_str()));
        metadata
    }

    /// Whether every content entry is blank.
    pub fn has_no_text(&self) -> bool {
        self.content.iter().all(|entry| entry.trim().is_empty())
    }

    pub(crate) fn set_extraction(&mut self, extraction: Extraction) {
        self.host_metadata = HostMetadata::parse(&extraction.metadata);
        self.content = extraction.entries;
        self.content_type = extraction.content_type;
        self.metadata = extraction.metadata;
        self.warnings.push_all(WarningCode::Plugin, extraction.warnings);
    }

    /// Adds the time and plugin costs of an `earlier` attempt at the same page.
    pub(crate) fn add_costs(&mut self, earlier: Self) {
        self.fetch_time += earlier.fetch_time;
        self.usage.splice(..0, earlier.usage);
    }
}

impl PageLinks {
    /// Removes the crawler's keys from a plugin's `metadata`. `None` if it has no `links`.
    pub(crate) fn take_from(metadata: &mut Map<String, Value>) -> Option<Self> {
        let urls = serde_json::from_value(metadata.shift_remove("links")?).ok()?;
        let mut take_text = |key| serde_json::from_value(metadata.shift_remove(key)?).ok();
        let canonical = take_text("canonical");
        Some(Self { urls, canonical, robots: take_text("robots").unwrap_or_default() })
    }
}
