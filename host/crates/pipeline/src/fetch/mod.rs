//! The fetch stage: one trait, implemented by the HTTP engine and by the browser engines.

mod browser;
mod http;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use scrapehost_browser::{Content, Screenshot};
use scrapehost_model::{Document, Result, WarningCode, Warnings};
use scrapehost_net::Request;

pub(crate) use self::browser::BrowserFetcher;
pub use self::browser::{PageView, SCREENSHOT_VIEWPORT};
pub(crate) use self::http::HttpFetcher;
use crate::classify::{Observation, classify_response};
use crate::escalation::Clearance;
use crate::{Classification, ReadOptions};

/// An engine. It fetches one URL, following only HTTP redirects.
pub(crate) trait Fetcher: Sync {
    fn fetch<'a>(&'a self, request: FetchRequest<'a>) -> BoxFuture<'a, Result<FetchOutput>>;
}

pub(crate) struct FetchRequest<'a> {
    /// The URL with the credentials that are in scope for it, the deadline and the hop check.
    pub request: Request,
    pub options: &'a ReadOptions,
    /// Cookies from an earlier escalation on the same origin.
    pub clearance: &'a Clearance,
}

pub(crate) struct FetchOutput {
    pub page: FetchedPage,
    pub view: Option<PageView>,
    pub screenshot: Option<Screenshot>,
    /// The cookies of a context that was created for this page.
    pub clearance: Clearance,
}

/// A classified response, ready for extraction. Clones share the document.
#[derive(Debug, Clone)]
pub struct FetchedPage {
    /// The decoded body and its URL.
    pub document: Arc<Document>,
    pub(crate) status: Option<u16>,
    pub(crate) headers: ::http::HeaderMap,
    pub(crate) classification: Classification,
    pub(crate) warnings: Warnings,
}

impl FetchedPage {
    /// A response that a page in the browser received.
    pub fn from_response(status: u16, document: Document) -> Self {
        Self { status: Some(status), ..Self::from_document(document) }
    }

    /// The HTTP status. A file has none.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    pub(crate) fn from_document(document: Document) -> Self {
        let (headers, classification, warnings) = Default::default();
        Self { document: Arc::new(document), status: None, headers, classification, warnings }
    }

    pub(crate) fn from_browser(
        content: Content,
        load_truncation: Option<String>,
        attempted_challenge: bool,
    ) -> Self {
        let Content { status, headers, document, block_page, truncation, warnings: messages } =
            content;
        let classification = classify_response(Observation {
            status,
            headers: &headers,
            block_page,
            truncation: truncation.or(load_truncation),
            attempted_challenge,
        });
        let mut warnings = Warnings::default();
        warnings.push_all(WarningCode::Browser, messages.iter().map(to_sentence));
        Self {
            document: Arc::new(document),
            status: Some(status),
            headers,
            classification,
            warnings,
        }
    }
}

impl From<FetchedPage> for FetchOutput {
    fn from(page: FetchedPage) -> Self {
        Self { page, view: None, screenshot: None, clearance: Clearance::default() }
    }
}

/// Capitalises an error message and adds a full stop, which is the form of a warning.
pub fn to_sentence(message: impl ToString) -> String {
    let mut sentence = message.to_string();
    let starts_with_identifier = sentence.split(' ').next().is_some_and(|word| word.contains('_'));
    if let Some(first) = sentence.get_mut(..1).filter(|_| !starts_with_identifier) {
        first.make_ascii_uppercase();
    }
    sentence + "."
}
