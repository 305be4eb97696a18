//! Loads one URL in a tab from a context's pool: navigates, waits, reads, and gives the tab back.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::StopLoadingParams;
use http::header::REFERER;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use url::Url;

use crate::challenge::{self, Outcome};
use crate::context::Lease;
use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::tab::intercept::Policy;
use crate::tab::state::Stage;
use crate::view::View;
use crate::{Content, Context, LoadOptions, Screenshot, ScreenshotOptions, SelectorState};

const ATTEMPTS: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const GOOGLE: &str = "https://www.google.com/";
const MIN_SOLVING_TIME: Duration = Duration::from_secs(60);
const SELF_SOLVING_TIME: Duration = Duration::from_secs(15);
const SETTLE_TIME: Duration = Duration::from_secs(5);
/// The least time for reading a page, and all that one gets which has used up its timeout.
const READ_TIME: Duration = Duration::from_secs(5);

/// A page that was loaded.
#[derive(Debug, Clone)]
pub struct Loaded {
    /// What it holds.
    pub content: Content,
    /// Says so, if it was read before it had finished loading.
    pub timeout_warning: Option<String>,
    /// Its picture, if one was asked for and it is something that a browser draws.
    pub screenshot: Option<Screenshot>,
}

struct Load<'a> {
    tab: &'a Tab,
    options: &'a LoadOptions,
    warnings: Vec<String>,
    /// When waiting must end, so that there is time left to read.
    last_wait: Option<Instant>,
}

impl Context {
    /// Loads `url` and reads it. A page that never finishes gives what it has, with a warning.
    pub async fn load(
        &self,
        url: &Url,
        options: &LoadOptions,
        screenshot: Option<ScreenshotOptions>,
    ) -> Result<Loaded> {
        let (loaded, lease) = self.lease_and_load(url, options, screenshot).await?;
        if loaded.timeout_warning.is_none() {
            lease.release();
        }
        Ok(loaded)
    }

    /// [`Self::load`], for a caller who knows only from the content whether it wants a picture.
    /// A file gives no view.
    pub async fn view(self, url: &Url, options: &LoadOptions) -> Result<(Loaded, Option<View>)> {
        let (loaded, lease) = self.lease_and_load(url, options, None).await?;
        let tab = lease.keep();
        let is_drawn = tab.state().documents > 0;
        Ok((loaded, is_drawn.then_some(View { tab, context: self })))
    }

    async fn lease_and_load(
        &self,
        url: &Url,
        options: &LoadOptions,
        screenshot: Option<ScreenshotOptions>,
    ) -> Result<(Loaded, Lease<'_>)> {
        let started = Instant::now();
        let loading = async {
            let lease = self.lease(url).await?;
            let last_wait = options.deadline.map(|deadline| {
                deadline - (deadline.saturating_duration_since(Instant::now()) / 4).min(READ_TIME)
            });
            let load = Load { tab: lease.tab(), options, warnings: Vec::new(), last_wait };
            Ok((load.run(url, screenshot).await?, lease))
        };
        let Some(deadline) = options.deadline else { return loading.await };
        timeout_at(deadline, loading).await.unwrap_or_else(|_| {
            Err(BrowserError::Timeout { what: "the page".into(), after: started.elapsed() })
        })
    }
}

impl Load<'_> {
    /// When a wait of `length` that starts now must end.
    fn due(&self, length: Duration) -> Instant {
        let due = Instant::now() + length;
        self.last_wait.map_or(due, |last| last.min(due))
    }

    async fn run(mut self, url: &Url, picture: Option<ScreenshotOptions>) -> Result<Loaded> {
        let (tab, options) = (self.tab, self.options);
        let rules = options.rules.clone();
        tab.set_policy(Policy { rules, site: Some(url.clone()), draws: picture.is_some() }).await?;
        let documents_before = tab.state().documents;
        let load_due = self.navigate(url).await?;
        let file = tab.state().file.clone().filter(|_| tab.state().documents == documents_before);
        if let Some(file) = file {
            return Ok(Loaded {
                content: (&*file).into(),
                timeout_warning: None,
                screenshot: None,
            });
        }

        // Our scripts are set up while the page loads. Reading it tries again if this fails.
        let loading = tab.clone();
        tokio::spawn(async move { drop(loading.top_world().await) });
        let is_loaded = tab.reach(Stage::Loaded, load_due).await?;
        let challenge = self.wait(is_loaded).await?;
        let read_time = if is_loaded { options.timeout.max(READ_TIME) } else { READ_TIME };
        let (mut content, mut is_partial) = self.read(read_time, is_loaded).await?;
        let is_other_challenge =
            content.block_page.as_ref().is_some_and(|block_page| block_page.solvable);
        if options.solve_cloudflare && challenge == Outcome::NoChallenge && is_other_challenge {
            // Other vendors' challenges need no click, and reload the page when they are done.
            let documents = tab.state().documents;
            let reloading = tab.until(|state| state.documents > documents);
            if timeout_at(self.due(SELF_SOLVING_TIME), reloading).await.is_ok() {
                (content, is_partial) = self.read(read_time, true).await?;
            }
        }
        let has_waited = options.network_idle || options.wait_selector.is_some() || options.settle;
        let timeout_warning = is_partial.then(|| {
            format!(
                "the page had not finished loading when its time ran out ({:.1?}); this is what \
                 had rendered",
                options.timeout
            )
        });
        if !is_partial && !has_waited && tab.state().is_fetching(None) {
            let advice = "the page was still fetching data; if content is missing, set \
                          network_idle or wait_selector";
            self.warnings.push(advice.into());
        }
        match challenge {
            // A challenge that clears in place leaves its status and headers behind.
            Outcome::Passed => drop(
                content
                    .block_page
                    .take_if(|block_page| block_page.vendor == "Cloudflare" && block_page.solvable),
            ),
            Outcome::Failed => self.warnings.push("the Cloudflare challenge was not passed".into()),
            Outcome::NoChallenge => {}
        }
        // A script or a passed challenge may have led on to a file.
        let file = tab.state().file.clone().filter(|_| content.block_page.is_some());
        if let Some(file) = file {
            return Ok(Loaded {
                content: (&*file).into(),
                timeout_warning: None,
                screenshot: None,
            });
        }
        let screenshot = match picture {
            Some(picture) => {
                let capturing = tab.attend(tab.screenshot(picture, None));
                let late = |_| BrowserError::Unresponsive(read_time);
                Some(tokio::time::timeout(read_time, capturing).await.map_err(late)??)
            }
            None => None,
        };
        tab.note_failure();
        self.warnings.extend(tab.state().notices.iter().map(ToString::to_string));
        content.warnings.append(&mut self.warnings);
        Ok(Loaded { content, timeout_warning, screenshot })
    }

    /// Returns when the attempt that succeeded runs out of time.
    async fn navigate(&self, url: &Url) -> Result<Instant> {
        let given = self.options.rules.headers.get(REFERER).and_then(|value| value.to_str().ok());
        let referer = given.or(self.options.google_referer.then_some(GOOGLE));
        let mut attempt = 1;
        loop {
            let due = self.due(self.options.timeout);
            let limit = due.saturating_duration_since(Instant::now());
            match self.tab.navigate(url, referer, limit).await {
                Err(error) if error.is_transient() && attempt < ATTEMPTS => {
                    if self.due(RETRY_PAUSE * 2) < Instant::now() + RETRY_PAUSE {
                        return Err(error);
                    }
                    sleep(RETRY_PAUSE).await;
                    attempt += 1;
                }
                arrived => return arrived.map(|()| due),
            }
        }
    }

    /// The waits that the caller asked for, in order.
    async fn wait(&mut self, is_loaded: bool) -> Result<Outcome> {
        let (tab, options) = (self.tab, self.options);
        let mut challenge = Outcome::NoChallenge;
        if options.solve_cloudflare {
            challenge =
                challenge::solve(tab, self.due(options.timeout.max(MIN_SOLVING_TIME))).await?;
            if challenge == Outcome::Passed {
                tab.quiet(None, self.due(SETTLE_TIME)).await?;
                tab.reach(Stage::Loaded, self.due(options.timeout)).await?;
            }
        }
        if options.network_idle && is_loaded && !tab.network_idle(self.due(options.timeout)).await?
        {
            self.warnings.push(format!("the network was still busy after {:.1?}", options.timeout));
        }
        if options.settle && is_loaded {
            tab.quiet(None, self.due(SETTLE_TIME)).await?;
        }
        if let Some(selector) = &options.wait_selector {
            let wanted = options.wait_selector_state;
            let waiting = wait_for_selector(tab, selector, wanted);
            match timeout_at(self.due(options.timeout), waiting).await {
                Ok(waited) => waited?,
                Err(_) => self.warnings.push(format!(
                    "wait_selector `{selector}` was not {} within {:.1?}; the page is as it stood",
                    format!("{wanted:?}").to_lowercase(),
                    options.timeout
                )),
            }
        }
        if !options.wait.is_zero() {
            sleep_until(self.due(options.wait)).await;
        }
        Ok(challenge)
    }

    /// The content, and whether the page was unfinished. A page that moves on is followed.
    async fn read(&self, read_time: Duration, is_loaded: bool) -> Result<(Content, bool)> {
        let tab = self.tab;
        let follow_until = self.due(if is_loaded { self.options.timeout } else { Duration::ZERO });
        loop {
            let is_finished = tab.reach(Stage::Loaded, follow_until).await?;
            if !is_finished {
                // The browser holds our commands back for as long as a navigation is pending.
                tab.session.send(StopLoadingParams::default());
            }
            let documents = tab.state().documents;
            let reading = async {
                tokio::select! {
                    content = tab.content() => content,
                    left = tab.until(|state| is_finished && state.is_navigating) => {
                        left.and(Err(BrowserError::Navigated))
                    }
                }
            };
            let late = |_| BrowserError::Unresponsive(read_time);
            let content = tokio::time::timeout(read_time, reading).await.map_err(late)?;
            let has_moved = {
                let state = tab.state();
                state.documents != documents || !state.has_reached(Stage::Committed)
            };
            let has_time = Instant::now() < follow_until + READ_TIME;
            match content {
                Ok(_) if has_moved && is_finished && has_time => {}
                Err(BrowserError::Navigated) if has_time => sleep(Duration::from_millis(10)).await,
                content => return Ok((content?, !is_finished)),
            }
        }
    }
}

async fn wait_for_selector(tab: &Tab, selector: &str, wanted: SelectorState) -> Result<()> {
    loop {
        let checking = async {
            let first = tab.query(selector, 1).await?.pop();
            Ok(match (wanted, first) {
                (SelectorState::Attached, first) => first.is_some(),
                (SelectorState::Detached, first) => first.is_none(),
                (SelectorState::Visible | SelectorState::Hidden, Some(first)) => {
                    first.is_visible().await? == (wanted == SelectorState::Visible)
                }
                (_, None) => wanted == SelectorState::Hidden,
            })
        };
        match tab.attend(checking).await {
            Ok(true) => return Ok(()),
            Ok(false) | Err(BrowserError::Navigated | BrowserError::Stale { .. }) => {}
            Err(error) => return Err(error),
        }
        tab.pause_for_change().await?;
    }
}
