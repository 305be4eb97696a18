//! Waits for what an action set off. Each wait is for an event, and has a bound.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::StopLoadingParams;
use tokio::time::{Instant, timeout_at};

use super::Page;
use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::tab::state::Stage;

/// For the images and frames of a page that is already usable.
const LOAD_TIME: Duration = Duration::from_secs(5);
/// For the data that scripts fetch. A long poll never ends.
const DATA_TIME: Duration = Duration::from_secs(3);
/// For a window that the page asked for, and then for that to start loading. It may be blocked,
/// or be meant to stay blank.
const POPUP_TIME: Duration = Duration::from_millis(1500);
const BLANK_TIME: Duration = Duration::from_millis(500);
/// Redirects by script that are followed within one step.
const MAX_HOPS: usize = 10;

impl Page {
    /// Settles after input that began at `since`, when `tab` had shown `documents`.
    pub(super) async fn settle(
        &self,
        tab: &Tab,
        documents: u64,
        since: Instant,
        deadline: Instant,
    ) -> Result<()> {
        match self.settle_tab(tab, documents, since, deadline).await {
            Ok(()) | Err(BrowserError::Closed) => {}
            Err(error) => return Err(error),
        }
        let asked = tab.state().window_opened.filter(|asked| *asked >= since);
        if let Some(asked) = asked {
            let (known, mut tabs) =
                (self.tabs.lock().known.clone(), self.context.scope.tabs.subscribe());
            let is_new = |tab: &Tab| tab.created >= since || !known.contains(tab);
            let _ =
                timeout_at(asked + POPUP_TIME, tabs.wait_for(|tabs| tabs.iter().any(is_new))).await;
        }
        let popup = self.tab().await?;
        if popup == *tab || popup.created < since {
            return Ok(());
        }
        let started =
            popup.until(|state| state.is_navigating || state.documents > 0 || state.has_ended());
        let _ = timeout_at(Instant::now() + BLANK_TIME, started).await;
        let settled = self.settle_tab(&popup, 0, since, deadline).await;
        // A popup that only led to a download or a refusal has nothing to show.
        let is_spent =
            popup.state().documents == 0 && (settled.is_err() || popup.state().has_ended());
        if is_spent {
            self.make_current(tab);
            self.tabs.lock().news = None;
            popup.close_and_wait().await;
        }
        settled.or_else(
            |error| if matches!(error, BrowserError::Closed) { Ok(()) } else { Err(error) },
        )
    }

    async fn settle_tab(
        &self,
        tab: &Tab,
        documents: u64,
        since: Instant,
        deadline: Instant,
    ) -> Result<()> {
        quiet(tab, Some(since), deadline).await?;
        let has_moved =
            tab.state().documents != documents || !tab.state().has_reached(Stage::Committed);
        if has_moved {
            self.settle_load(tab, Some(since), deadline).await?;
        }
        tab.take_failure().map_or(Ok(()), Err)
    }

    /// Waits for a document that is on its way, and for any that it leads on to.
    pub(super) async fn settle_load(
        &self,
        tab: &Tab,
        since: Option<Instant>,
        deadline: Instant,
    ) -> Result<()> {
        let started = Instant::now();
        for _ in 0..MAX_HOPS {
            if !tab.reach(Stage::Parsed, deadline).await? && tab.state().is_navigating {
                tab.session.send(StopLoadingParams::default());
                let what = "the page that the action led to".into();
                return Err(BrowserError::Timeout { what, after: started.elapsed() });
            }
            let documents = tab.state().documents;
            tab.reach(Stage::Loaded, deadline.min(Instant::now() + LOAD_TIME)).await?;
            quiet(tab, since, deadline).await?;
            let state = tab.state();
            let is_done = state.documents == documents && state.has_reached(Stage::Committed);
            if is_done || state.dialog.is_some() {
                break;
            }
        }
        Ok(())
    }
}

async fn quiet(tab: &Tab, since: Option<Instant>, deadline: Instant) -> Result<()> {
    match tab.attend(tab.quiet(since, deadline.min(Instant::now() + DATA_TIME))).await {
        Err(BrowserError::DialogOpen { .. }) => Ok(()),
        settled => settled,
    }
}
