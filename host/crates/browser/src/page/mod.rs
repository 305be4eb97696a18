//! A page that stays open to be looked at and acted on, with the popups that it opens.

mod keyboard;
mod press;
mod refs;
mod script;
mod settle;
mod snapshot;
mod step;
mod upload;

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::network::GetResponseBodyParams;
use chromiumoxide::cdp::browser_protocol::page::BringToFrontParams;
use parking_lot::Mutex;
use scrapehost_model::{Body, Document};
use scrapehost_net::decode;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

pub use self::keyboard::check_keys;
use self::refs::Refs;
pub use self::snapshot::{Snapshot, SnapshotOptions};
pub use self::step::{Grants, Step, destination};
pub use self::upload::upload_path;
use crate::error::{BrowserError, Result};
use crate::journal::{LoggedRequest, Notice};
use crate::tab::Tab;
use crate::tab::element::Element;
use crate::tab::intercept::Policy;
use crate::tab::state::Stage;
use crate::{Content, Context, RequestRules, Screenshot, ScreenshotOptions};

/// The tabs of one context, of which one is current. Its callers take turns.
pub struct Page {
    context: Context,
    /// Input is paced and curved as a person's is.
    human: bool,
    tabs: Mutex<Tabs>,
    refs: Mutex<Refs>,
}

struct Tabs {
    current: Tab,
    /// Those that have been current. Any other is a popup that has just opened.
    known: Vec<Tab>,
    /// Why the current tab is another than the caller last heard.
    news: Option<News>,
}

#[derive(Clone, Copy)]
enum News {
    Popup,
    Closed,
    Crashed,
}

impl Page {
    /// A blank page in `context`, which should be an interactive one.
    pub async fn new(context: Context, human: bool) -> Result<Self> {
        let tab = context.take_tab().await?;
        let tabs = Tabs { current: tab.clone(), known: vec![tab], news: None };
        Ok(Self { context, human, tabs: Mutex::new(tabs), refs: Mutex::default() })
    }

    /// The context that it lives in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Waits until every tab has closed, or the browser has exited.
    pub async fn wait_until_closed(&self) {
        while let Some(tab) = self.open_tabs().pop() {
            // `until` ends with an error when the tab goes.
            tab.until(|_| false).await.ok();
        }
    }

    /// Applies `rules` to every tab, from the next request on.
    pub async fn set_rules(&self, rules: RequestRules) -> Result<()> {
        self.tab().await?;
        for tab in self.open_tabs() {
            // The browser keeps what a tab that is busy or has a dialog open cannot take up yet.
            drop(tab.set_policy(Policy { rules: rules.clone(), site: None, draws: true }));
        }
        Ok(())
    }

    /// Loads `url`, and gives its scripts a moment to draw it.
    pub async fn open(&self, url: &Url, limit: Duration) -> Result<()> {
        let (tab, started) = (self.tab().await?, Instant::now());
        tab.navigate(url, None, limit).await?;
        tab.update(|state| state.shown_file = state.file.clone());
        self.settle_load(&tab, None, started + limit).await
    }

    /// Loads `url` in a new tab, in place of all that are open.
    pub async fn start_over(&self, url: &Url, limit: Duration) -> Result<()> {
        let old = self.open_tabs();
        self.add_tab().await?;
        old.iter().for_each(Tab::close);
        self.open(url, limit).await
    }

    fn open_tabs(&self) -> Vec<Tab> {
        let tabs = self.context.scope.tabs.borrow().clone();
        tabs.into_iter().filter(|tab| tab.is_interactive() && tab.state().gone.is_none()).collect()
    }

    /// Takes note of popups and of closed tabs. `None` if no tab is left.
    fn follow_tabs(&self) -> Option<Tab> {
        let open = self.open_tabs();
        let mut tabs = self.tabs.lock();
        let gone = tabs.current.state().gone.clone();
        let popup = open.iter().rfind(|tab| !tabs.known.contains(tab));
        if let Some(gone) = &gone {
            tabs.current.close();
            let has_crashed = !matches!(gone, BrowserError::Closed);
            tabs.news = Some(if has_crashed { News::Crashed } else { News::Closed });
        } else if popup.is_some() {
            tabs.news = Some(News::Popup);
        }
        if popup.is_some() || gone.is_some() {
            tabs.current = popup.or(open.last())?.clone();
        }
        tabs.known = open;
        Some(tabs.current.clone())
    }

    /// The current tab. A blank one takes the place of the last if that has crashed or closed.
    async fn tab(&self) -> Result<Tab> {
        match self.follow_tabs() {
            Some(tab) => Ok(tab),
            None => self.add_tab().await,
        }
    }

    async fn add_tab(&self) -> Result<Tab> {
        let policy = self.tabs.lock().current.policy();
        let tab = self.context.take_tab().await?;
        tab.set_policy((*policy).clone()).await?;
        self.make_current(&tab);
        Ok(tab)
    }

    fn current(&self) -> Tab {
        self.tabs.lock().current.clone()
    }

    fn make_current(&self, tab: &Tab) {
        tab.session.send(BringToFrontParams::default());
        let mut tabs = self.tabs.lock();
        tabs.current = tab.clone();
        tabs.known.push(tab.clone());
    }

    /// The address of the current tab.
    pub fn url(&self) -> String {
        let tab = self.current();
        let file = tab.state().shown_file.as_ref().and_then(|file| file.document.url.clone());
        file.map_or_else(|| tab.url(), String::from)
    }

    /// The status of the response that its page came in.
    pub fn status(&self) -> Option<u16> {
        let tab = self.current();
        let state = tab.state();
        state.shown_file.as_ref().map(|file| &file.head).or(state.head()).map(|head| head.status)
    }

    /// What has happened since this was last asked.
    pub fn take_notices(&self) -> Vec<Notice> {
        let tab = self.follow_tabs().unwrap_or_else(|| self.current());
        tab.note_failure();
        let mut notices = self.context.scope.journal.lock().take_notices();
        let (index, url) = (self.index_of(&tab).unwrap_or_default(), tab.url());
        notices.extend(self.tabs.lock().news.take().map(|news| match news {
            News::Popup => Notice::Popup { index, url },
            News::Closed => Notice::TabClosed { index, url, crashed: false },
            News::Crashed => Notice::TabClosed { index, url, crashed: true },
        }));
        let is_open = tab.state().dialog.is_some();
        for notice in &mut notices {
            if let Notice::Dialog { open, .. } = notice {
                *open &= is_open;
            }
        }
        notices
    }

    fn index_of(&self, tab: &Tab) -> Option<usize> {
        self.open_tabs().iter().position(|open| open == tab)
    }

    /// Looks at the current tab once it has a document, and again if that is replaced meanwhile.
    async fn look<T, F>(&self, limit: Duration, look: impl Fn(Tab) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let looking = async {
            loop {
                let tab = self.tab().await?;
                tab.reach(Stage::Parsed, Instant::now() + limit / 3).await?;
                match tab.attend(look(tab.clone())).await {
                    Err(BrowserError::Navigated) => tab.pause_for_change().await?,
                    seen => return seen,
                }
            }
        };
        timeout(limit, looking).await.map_err(|_| BrowserError::Unresponsive(limit))?
    }

    /// The live page.
    pub async fn content(&self, limit: Duration) -> Result<Content> {
        self.look(limit, |tab| async move {
            let file = tab.state().shown_file.as_deref().map(Content::from);
            match file {
                Some(file) => Ok(file),
                None => tab.content().await,
            }
        })
        .await
    }

    /// Its title.
    pub async fn title(&self, limit: Duration) -> Result<String> {
        self.look(limit, |tab| async move { tab.top_world().await?.call("title", ()).await }).await
    }

    /// A picture of the page, or of the element that a ref or a selector names.
    pub async fn screenshot(
        &self,
        options: ScreenshotOptions,
        target: Option<&str>,
        limit: Duration,
    ) -> Result<Screenshot> {
        self.look(limit, |tab| async move {
            let subject = match target {
                Some(target) => Some(self.find_one(&tab, target).await?),
                None => None,
            };
            tab.screenshot(options, subject.as_ref()).await
        })
        .await
    }

    /// Fails if `target` is neither a well-formed ref nor valid CSS.
    pub async fn check_target(&self, target: &str) -> Result<()> {
        if refs::number_in(target)?.is_some() {
            return Ok(());
        }
        let tab = self.tab().await?;
        let checking = async { tab.top_world().await?.call("isSelector", (target,)).await };
        // A page that cannot answer now, as with a dialog open, is asked when the step runs.
        match timeout_at(Instant::now() + Duration::from_secs(1), tab.attend(checking)).await {
            Ok(Ok(false)) => Err(BrowserError::Selector(target.into())),
            _ => Ok(()),
        }
    }

    async fn find(&self, tab: &Tab, target: &str, limit: usize) -> Result<Vec<Element>> {
        match refs::number_in(target)? {
            Some(number) => {
                let element = self.refs.lock().element(number)?;
                match self.index_of(&element.tab) {
                    _ if element.tab == *tab => Ok(vec![element]),
                    Some(index) => Err(BrowserError::NotFound(format!(
                        "@e{number} is in tab {index}, which is not the current one; switch to it \
                         with a `tab` action, or take a new snapshot"
                    ))),
                    None => Err(element.stale("its tab has closed")),
                }
            }
            None => tab.attend(tab.query(target, limit)).await,
        }
    }

    async fn find_one(&self, tab: &Tab, target: &str) -> Result<Element> {
        let missing = || BrowserError::NotFound(format!("no element matches `{target}`"));
        self.find(tab, target, 1).await?.pop().ok_or_else(missing)
    }

    /// The latest requests of all its tabs, oldest first.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.context.scope.journal.lock().requests.iter().map(|entry| entry.shown.clone()).collect()
    }

    /// One of those requests, and its response's body.
    pub async fn response(&self, id: u32, limit: Duration) -> Result<(LoggedRequest, Document)> {
        let entry =
            self.context.scope.journal.lock().requests.iter().find(|e| e.shown.id == id).cloned();
        let entry = entry.ok_or_else(|| {
            BrowserError::NotFound(format!(
                "there is no request {id} in the log; list them with `network`"
            ))
        })?;
        if let Some(file) = entry.file {
            return Ok((entry.shown, file.document.clone()));
        }
        let asking = entry.session.call(GetResponseBodyParams::new(entry.request_id));
        let body = match timeout(limit, self.current().attend(asking)).await {
            Ok(Err(BrowserError::Protocol { .. } | BrowserError::Closed)) => {
                return Err(BrowserError::NotFound(format!(
                    "the browser has no body for request {id}: it was a redirect, failed, is \
                     unfinished or is over 16 MB, or its page has been left"
                )));
            }
            answer => answer.map_err(|_| BrowserError::Unresponsive(limit))??,
        };
        let (url, content_type) =
            (Url::parse(&entry.shown.url).ok(), entry.shown.content_type.clone());
        let document = match body.base64_encoded {
            true => decode(url, Some(&content_type), crate::protocol_bytes(body.body, true)),
            false => Document { url, content_type, body: Body::Text(body.body) },
        };
        Ok((entry.shown, document))
    }
}
