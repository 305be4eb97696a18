//! Navigation, and waiting for a page to be ready.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::{
    GetNavigationHistoryParams, NavigateParams, NavigateToHistoryEntryParams, ReferrerPolicy,
    StopLoadingParams,
};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use url::Url;

use super::Tab;
use super::state::{Stage, State};
use crate::error::{BrowserError, Result};
use crate::journal::Notice;
use crate::redaction::redact_url;

/// The browser's code for an error status with no body, which it covers with a page of its own.
pub const EMPTY_ERROR_PAGE: &str = "net::ERR_HTTP_RESPONSE_CODE_FAILURE";
const NETWORK_QUIET: Duration = Duration::from_millis(500);
/// A failure's cause can arrive just after the news of it.
const CAUSE_DELAY: Duration = Duration::from_millis(200);
/// A page has finished reacting when it has not changed for this long.
const DOCUMENT_QUIET: Duration = Duration::from_millis(30);
/// Clocks and tickers never stop changing.
const MAX_RESTLESS: Duration = Duration::from_millis(400);
/// Polls for what no mutation announces, such as a change in a frame or a style.
const POLL: Duration = Duration::from_millis(100);
/// Keeps a page that changes all the time from turning a wait into a busy loop.
const MIN_POLL: Duration = Duration::from_millis(15);

impl Tab {
    /// Goes to `url`. Returns once its document has replaced the last, or it has turned out a file.
    pub async fn navigate(&self, url: &Url, referer: Option<&str>, limit: Duration) -> Result<()> {
        self.update(|state| {
            (state.failure, state.file) = (None, None);
            state.notices.clear();
        });
        let command = NavigateParams {
            referrer: referer.map(String::from),
            referrer_policy: referer.map(|_| ReferrerPolicy::UnsafeUrl),
            ..NavigateParams::new(url.as_str())
        };
        let url = redact_url(url.as_str());
        let arriving = async {
            let reply = self.attend(self.session.call(command)).await?;
            match reply.error_text.filter(|code| !code.is_empty() && code != EMPTY_ERROR_PAGE) {
                Some(code) => self.explain_failure(url.clone(), code).await,
                None => {
                    // A move within the document has no loader.
                    let Some(loader) = reply.loader_id.map(String::from) else { return Ok(()) };
                    self.until(|state| state.loaders.contains(&loader)).await
                }
            }
        };
        timeout(limit, arriving).await.unwrap_or_else(|_| {
            self.session.send(StopLoadingParams::default());
            Err(BrowserError::Timeout { what: format!("{url} to answer"), after: limit })
        })
    }

    async fn explain_failure(&self, url: String, code: String) -> Result<()> {
        let explained = self.until(State::has_ended);
        timeout(CAUSE_DELAY, explained).await.unwrap_or(Ok(()))?;
        let failure = self.take_failure();
        match self.state().file {
            Some(_) => Ok(()),
            None => Err(failure.unwrap_or(BrowserError::Load { url, code })),
        }
    }

    /// Why the latest navigation failed, if nobody has been told yet.
    pub fn take_failure(&self) -> Option<BrowserError> {
        let mut failure = None;
        self.update(|state| {
            failure = state.failure.clone().filter(|_| !state.is_failure_told);
            state.is_failure_told = true;
        });
        // An error status with no body is an answer like any other.
        failure
            .filter(|it| !matches!(it, BrowserError::Load { code, .. } if code == EMPTY_ERROR_PAGE))
    }

    /// Makes a notice of such a failure.
    pub fn note_failure(&self) {
        if let Some(failure) = self.take_failure() {
            self.note(Notice::NavigationFailed { cause: failure.to_string() });
        }
    }

    /// Starts going back to the previous page.
    pub async fn go_back(&self) -> Result<()> {
        let history = self.attend(self.session.call(GetNavigationHistoryParams::default())).await?;
        let mut earlier = history.entries.iter().take(history.current_index.max(0) as usize);
        let Some(entry) = earlier.next_back().filter(|entry| entry.url != "about:blank") else {
            return Err(BrowserError::NotFound("this tab has no earlier page".into()));
        };
        self.session.call(NavigateToHistoryEntryParams::new(entry.id)).await.map(drop)
    }

    /// Waits until the page reaches `stage`, or a dialog stops it. False if time ran out first.
    pub async fn reach(&self, stage: Stage, deadline: Instant) -> Result<bool> {
        let reached = self.until(|state| state.has_reached(stage) || state.dialog.is_some());
        timeout_at(deadline, reached).await.map_or(Ok(false), |reached| reached.map(|()| true))
    }

    /// Waits for half a second without a request. False if time ran out first.
    pub async fn network_idle(&self, deadline: Instant) -> Result<bool> {
        let started = Instant::now();
        let idle = async {
            loop {
                self.until(|state| state.in_flight.is_empty() && !state.is_navigating).await?;
                let last = self.state().last_traffic;
                sleep_until(last.unwrap_or(started).max(started) + NETWORK_QUIET).await;
                let state = self.state();
                if state.in_flight.is_empty() && state.last_traffic == last {
                    return Ok(true);
                }
            }
        };
        timeout_at(deadline, idle).await.unwrap_or(Ok(false))
    }

    /// Waits for the data that scripts asked for after `since`, and for the page to stop changing.
    pub async fn quiet(&self, since: Option<Instant>, deadline: Instant) -> Result<()> {
        let settling = async {
            let mut restless_since = Instant::now();
            loop {
                if self.state().is_fetching(since) {
                    self.until(|state| !state.is_fetching(since) || state.is_navigating).await?;
                    restless_since = Instant::now();
                }
                if self.state().is_navigating {
                    return Ok(());
                }
                let changed = self.next_change(DOCUMENT_QUIET).await?;
                let is_done = !changed || restless_since.elapsed() > MAX_RESTLESS;
                if is_done && !self.state().is_fetching(since) {
                    return Ok(());
                }
            }
        };
        timeout_at(deadline, settling).await.unwrap_or(Ok(()))
    }

    /// Pauses a wait until it is worth looking at the page again.
    pub async fn pause_for_change(&self) -> Result<()> {
        let (changed, ()) = tokio::join!(self.next_change(POLL), sleep(MIN_POLL));
        changed.map(drop)
    }

    /// Whether the top document changes within `limit`.
    async fn next_change(&self, limit: Duration) -> Result<bool> {
        let watching =
            async { self.top_world().await?.call("nextChange", (limit.as_millis() as u64,)).await };
        // The page's timers do not run if its scripts are off or busy.
        match timeout(limit + POLL, self.attend(watching)).await {
            Ok(Err(BrowserError::Navigated)) => Ok(true),
            Ok(changed) => changed,
            Err(_) => Ok(false),
        }
    }
}
