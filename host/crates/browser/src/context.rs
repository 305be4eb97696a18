//! A browser context: one cookie jar and storage, and a pool of tabs that use them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::{
    BrowserContextId, PermissionDescriptor, PermissionSetting, SetDownloadBehaviorBehavior,
    SetDownloadBehaviorParams, SetPermissionParams,
};
use chromiumoxide::cdp::browser_protocol::network::CookieParam;
use chromiumoxide::cdp::browser_protocol::page::NavigateParams;
use chromiumoxide::cdp::browser_protocol::storage::SetCookiesParams;
use chromiumoxide::cdp::browser_protocol::target::DisposeBrowserContextParams;
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use crate::MAX_PAGES;
use crate::browser::{Browser, with_timeout};
use crate::engine::PooledBrowser;
use crate::error::{BrowserError, Result};
use crate::scope::Scope;
use crate::tab::Tab;

/// A used tab is emptied after this long. A load that comes sooner replaces its page directly,
/// which takes half the time.
const PARK_AFTER: Duration = Duration::from_millis(250);
/// How long a used tab has to show that its last page is not hogging it.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(500);

/// A load that takes longer is taken to wait on the network, and to leave its core to another.
const SLOW_LOAD: Duration = Duration::from_millis(500);

/// Pages that share cookies and storage. Dropping it closes them and discards both.
pub struct Context {
    pub(crate) scope: Arc<Scope>,
    browser: Arc<Browser>,
    lender: Option<Arc<PooledBrowser>>,
    turns: Semaphore,
    /// For loads that are not yet slow. More of those at once only cost more tabs.
    starts: Arc<Semaphore>,
    idle: Arc<Mutex<Vec<IdleTab>>>,
}

struct IdleTab {
    tab: Tab,
    /// When its page was read, while it still shows that page.
    used: Option<Instant>,
}

/// The use of a tab. Dropping it closes the tab, as befits a load that failed or was cancelled.
pub(crate) struct Lease<'a> {
    tab: Discard,
    context: &'a Context,
    _turns: ([SemaphorePermit<'a>; 2], DropGuard),
}

impl Context {
    pub(crate) async fn start(browser: Arc<Browser>, scope: Arc<Scope>) -> Result<Self> {
        // Pages mostly wait on the network, so each core can serve several.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let turns = Semaphore::new((cores * 3).min(MAX_PAGES));
        let starts = Arc::new(Semaphore::new(cores + 1));
        let context = Self { scope, browser, lender: None, turns, starts, idle: Arc::default() };
        let root = &context.scope.root;
        root.send(SetDownloadBehaviorParams {
            browser_context_id: context.id(),
            events_enabled: Some(true),
            ..SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny)
        });
        for name in &context.scope.options.permissions {
            let permission = PermissionDescriptor::new(name);
            let grant = SetPermissionParams {
                browser_context_id: context.id(),
                ..SetPermissionParams::new(permission, PermissionSetting::Granted)
            };
            root.call(grant).await.map_err(refusal_of(&format!("the permission `{name}`")))?;
        }
        let tab = context.scope.new_tab().await?;
        context.idle.lock().push(IdleTab { tab, used: None });
        Ok(context)
    }

    pub(crate) fn lent_by(mut self, lender: Arc<PooledBrowser>) -> Self {
        self.lender = Some(lender);
        self
    }

    /// Sets how many pages may load at once. The default suits the machine.
    #[must_use]
    pub fn with_max_pages(mut self, pages: usize) -> Self {
        self.turns = Semaphore::new(pages.clamp(1, MAX_PAGES));
        self.starts = Arc::new(Semaphore::new(MAX_PAGES));
        self
    }

    fn id(&self) -> Option<BrowserContextId> {
        self.scope.id.clone().map(Into::into)
    }

    /// Whether its browser is still running.
    pub fn is_alive(&self) -> bool {
        self.scope.root.is_connected()
    }

    /// Adds cookies.
    pub async fn set_cookies(&self, cookies: Vec<CookieParam>) -> Result<()> {
        if !cookies.is_empty() {
            let set = SetCookiesParams { cookies, browser_context_id: self.id() };
            let what = "a cookie (each needs a valid name and value, and a url or a domain)";
            self.scope.root.call(set).await.map_err(refusal_of(what))?;
        }
        Ok(())
    }

    /// Closes its pages. A profile is saved and free again when this returns.
    pub async fn close(&self) {
        if self.scope.id.is_none() {
            self.browser.life.stop.cancel();
            self.browser.life.ended.cancelled().await;
        } else if let Some(id) = self.id() {
            let disposing = self.scope.root.call(DisposeBrowserContextParams::new(id));
            // It fails only if the browser, and so the context, has gone already.
            let _ = with_timeout("the context to close", disposing).await;
        }
    }

    /// Waits for a turn, and gives a tab that is fit to load `url`.
    pub(crate) async fn lease(&self, url: &Url) -> Result<Lease<'_>> {
        let closed = |_| BrowserError::Exited;
        let own_turn = self.turns.acquire().await.map_err(closed)?;
        let start = self.starts.clone().acquire_owned().await.map_err(closed)?;
        let ended = CancellationToken::new();
        let starting = ended.clone().drop_guard();
        tokio::spawn(async move {
            let _start = start;
            timeout(SLOW_LOAD, ended.cancelled()).await
        });
        let shared_turn = self.browser.common.pages.acquire().await.map_err(closed)?;
        let _turns = ([own_turn, shared_turn], starting);
        while let Some(IdleTab { tab, used }) = self.take_idle() {
            let tab = Discard { tab, kept: false };
            if is_fit(&tab.tab, used.is_some(), url).await {
                return Ok(Lease { tab, context: self, _turns });
            }
        }
        let tab = self.open_tab(true).await?;
        Ok(Lease { tab, context: self, _turns })
    }

    fn take_idle(&self) -> Option<IdleTab> {
        self.idle.lock().pop()
    }

    /// A blank tab that the caller keeps.
    pub(crate) async fn take_tab(&self) -> Result<Tab> {
        match self.take_idle().filter(|idle| idle.tab.state().gone.is_none()) {
            Some(idle) => Ok(idle.tab),
            None => Ok(self.open_tab(false).await?.keep()),
        }
    }

    async fn open_tab(&self, is_background: bool) -> Result<Discard> {
        // On a task of its own, so that a caller who gives up leaves no tab behind.
        let scope = self.scope.clone();
        let opening = tokio::spawn(async move {
            scope.pending_background_tabs.fetch_add(is_background.into(), Ordering::SeqCst);
            let tab = with_timeout("the browser to open a tab", scope.new_tab()).await;
            scope.pending_background_tabs.fetch_sub(is_background.into(), Ordering::SeqCst);
            Ok(Discard { tab: tab?, kept: false })
        });
        opening.await.map_err(|_| BrowserError::Exited)?
    }
}

async fn is_fit(tab: &Tab, is_used: bool, url: &Url) -> bool {
    // Going to a fragment of the page that a tab already shows would not load it again.
    if tab.state().gone.is_some() || (is_used && url.fragment().is_some()) {
        return false;
    }
    let is_new = tab.state().documents == 0;
    let answer = async { tab.session.call(EvaluateParams::new("0")).await };
    is_new || matches!(timeout(ANSWER_TIMEOUT, answer).await, Ok(Ok(_)))
}

/// A tab that closes unless it is kept.
struct Discard {
    tab: Tab,
    kept: bool,
}

impl Discard {
    fn keep(mut self) -> Tab {
        self.kept = true;
        self.tab.clone()
    }
}

impl Drop for Discard {
    fn drop(&mut self) {
        if !self.kept {
            self.tab.close();
        }
    }
}

impl Lease<'_> {
    pub fn tab(&self) -> &Tab {
        &self.tab.tab
    }

    /// Takes the tab out of the pool. It closes with its context.
    pub fn keep(self) -> Tab {
        self.tab.keep()
    }

    /// Returns the tab to the pool.
    pub fn release(self) {
        // An interactive context takes its next page's tab from the pool, so this one is closed.
        if self.context.scope.options.interactive {
            return;
        }
        let used = Some(Instant::now());
        self.context.idle.lock().push(IdleTab { tab: self.tab.keep(), used });
        let pool = Arc::downgrade(&self.context.idle);
        tokio::spawn(async move {
            tokio::time::sleep(PARK_AFTER).await;
            let Some(pool) = pool.upgrade() else { return };
            let mut pool = pool.lock();
            let Some(at) = pool.iter().position(|idle| idle.used == used) else { return };
            if pool.len() > 1 {
                pool.remove(at).tab.close();
            } else {
                pool[at].used = None;
                pool[at].tab.session.send(NavigateParams::new("about:blank"));
            }
        });
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(id) = self.id() {
            self.scope.root.send(DisposeBrowserContextParams::new(id));
        }
        if let Some(lender) = &self.lender {
            lender.released(&self.scope.options);
        }
    }
}

/// Blames the caller's input for a command that the browser refused.
fn refusal_of(what: &str) -> impl FnOnce(BrowserError) -> BrowserError {
    move |error| match error {
        BrowserError::Protocol { message, .. } => {
            BrowserError::Invalid(format!("the browser refused {what}: {message}"))
        }
        other => other,
    }
}
