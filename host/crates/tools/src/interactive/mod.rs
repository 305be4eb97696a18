//! The tools that act on a live page: `browser_session` and `scrape_with_actions`.

mod content;
mod scrape;
mod script;
mod session;
mod session_output;
mod steps;

use std::sync::Arc;
use std::time::Duration;

use scrapehost_actions::ActionRunner;
use scrapehost_browser::{ContextOptions, MAX_PAGES, Viewport};
use scrapehost_model::Warnings;
use scrapehost_pipeline::{Blocked, ContextSpec, PageResult, to_sentence};
use serde::Serialize;
use tokio::sync::Semaphore;

pub(crate) use self::scrape::ScrapeWithActions;
pub use self::script::{Script, Transcript};
pub(crate) use self::session::BrowserSession;
use crate::PageReader;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_VIEWPORT: Viewport = Viewport { width: 1280, height: 720 };

/// The handles of the tools that act on a page.
#[derive(Clone)]
pub struct InteractiveContext {
    reader: PageReader,
    actions: ActionRunner,
    /// One permit for each running `scrape_with_actions`. Further calls wait.
    scrape_permits: Arc<Semaphore>,
}

impl InteractiveContext {
    /// `max_scrapes` limits the concurrent calls of `scrape_with_actions`.
    pub fn new(reader: PageReader, actions: ActionRunner, max_scrapes: usize) -> Self {
        Self {
            reader,
            actions,
            scrape_permits: Arc::new(Semaphore::new(max_scrapes.clamp(1, MAX_PAGES))),
        }
    }
}

/// The specification of an interactive context with this viewport.
fn build_context_spec(width: Option<u32>, height: Option<u32>) -> ContextSpec {
    let viewport = Viewport {
        width: width.unwrap_or(DEFAULT_VIEWPORT.width),
        height: height.unwrap_or(DEFAULT_VIEWPORT.height),
    };
    let context =
        ContextOptions { interactive: true, viewport: Some(viewport), ..ContextOptions::default() };
    ContextSpec { context, ..ContextSpec::default() }
}

/// The result fields that say whether a call reached the page that it should have.
#[derive(Serialize)]
struct PageStatus {
    success: bool,
    #[serde(rename = "httpStatus", skip_serializing_if = "Option::is_none")]
    http_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<Blocked>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fetched_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Default for PageStatus {
    fn default() -> Self {
        Self {
            success: true,
            http_status: None,
            blocked: None,
            fetched_truncated: false,
            error: None,
        }
    }
}

impl PageStatus {
    /// Marks the call as failed. The first error is kept.
    fn set_error(&mut self, error: String) {
        self.success = false;
        self.error.get_or_insert(error);
    }

    /// Takes over the pipeline's classification of `page`, and its warnings.
    fn apply_classification(&mut self, page: &PageResult, warnings: &mut Warnings) {
        self.http_status = page.status;
        self.blocked = page.classification.blocked.clone();
        self.fetched_truncated = page.classification.truncation.is_some();
        if let Some(failure) = page.classification.response_failure() {
            self.set_error(to_sentence(failure));
        }
        warnings.extend(page.warnings.clone());
    }
}
