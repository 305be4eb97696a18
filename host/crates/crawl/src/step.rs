//! The events of a crawl.

use scrapehost_model::{WarningCode, Warnings, strip_controls};
use scrapehost_pipeline::{FetchedPage, PageResult};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

/// One change to a crawl's state. The serialised names are part of the journal's format.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Step {
    /// The start URL turned out to be a page, so the scope is the directory that holds it.
    Widened,
    /// These URLs are `depth` links from the start.
    Found { depth: u32, urls: Vec<Url> },
    /// `url` is a page of the result. Another with its `fingerprint` is the same page.
    Saved { url: Url, fingerprint: Option<u64> },
    /// `url` redirects `to` another.
    Moved { url: Url, to: Url },
    /// `url` was left out.
    Skipped {
        url: Url,
        #[serde(rename = "why")]
        reason: SkipReason,
    },
    /// `url` could not be read. Unless it is permanent, a resumed crawl retries it. `code` is the
    /// pipeline's classification, if there was a response.
    Failed {
        url: Url,
        error: String,
        #[serde(rename = "lasting")]
        is_permanent: bool,
        #[serde(skip)]
        code: Option<WarningCode>,
    },
}

/// Why a URL was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    /// It is another address of a page in the result.
    Duplicate,
    /// It is on another site, or outside the start URL's directory.
    OutOfScope,
    /// The include and exclude patterns leave it out.
    Excluded,
    /// robots.txt disallows it.
    Robots,
    /// It is an image, an archive or another file that no plugin reads.
    NotPage,
    /// It is longer than any real page's.
    UrlTooLong,
    /// Requesting it would end the login that the crawl uses.
    Logout,
}

impl SkipReason {
    /// The text that follows a count of URLs.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Duplicate => "duplicate",
            Self::OutOfScope => "out of scope",
            Self::Excluded => "excluded by pattern",
            Self::Robots => "disallowed by robots.txt",
            Self::NotPage => "not a page",
            Self::UrlTooLong => "too long",
            Self::Logout => "logout link",
        }
    }
}

/// One page of the result.
#[derive(Debug, Serialize)]
pub struct CrawledPage {
    /// Where it was read.
    pub url: Url,
    /// Its title, if it has one.
    pub title: Option<String>,
    /// The media type of `content`.
    pub content_type: String,
    /// What the extractor gave. Empty in a list of URLs.
    pub content: String,
    /// The number of visible characters that main-content extraction left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_chars: Option<u64>,
    /// The plugin's metadata.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    /// What the reader should know about the content.
    #[serde(flatten)]
    pub warnings: Warnings,
    /// The status that it was served with.
    #[serde(skip)]
    pub status: u16,
    /// The fetched page, for another extraction.
    #[serde(skip)]
    pub source: Option<FetchedPage>,
}

impl CrawledPage {
    /// A page that is listed without having been fetched.
    pub(crate) fn from_url(url: Url) -> Self {
        Self::from_result(url, PageResult::default())
    }

    pub(crate) fn from_result(url: Url, mut result: PageResult) -> Self {
        let mut content = result.take_text();
        strip_controls(&mut content);
        Self {
            url,
            content,
            metadata: result.take_metadata(),
            title: result.host_metadata.title,
            content_type: result.content_type,
            omitted_chars: result.host_metadata.omitted_chars,
            warnings: result.warnings,
            status: result.status.unwrap_or_default(),
            source: result.source,
        }
    }

    /// The page as one line of JSON Lines, without the line feed.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings serialise")
    }
}

/// A step with its page, as the crawler's caller receives it.
#[derive(Debug)]
pub struct Event {
    /// What happened.
    pub step: Step,
    /// The page, for [`Step::Saved`].
    pub page: Option<CrawledPage>,
}
