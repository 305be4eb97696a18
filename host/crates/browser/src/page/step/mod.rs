//! One step's hold on a page: its time, its grants and the elements that it has found.

mod primitives;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use scrapehost_model::page::{ElementId, PageResult};
use scrapehost_net::{HostPattern, parse_url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::Page;
use crate::Screenshot;
use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::tab::element::{Element, Lifted};

/// Time past the deadline for a primitive that is under way, such as a click made at the last moment.
const GRACE: Duration = Duration::from_secs(5);

/// What a step may do beyond the page that it is on.
pub struct Grants {
    /// The texts in the step's own fields: the URLs and files that its caller named.
    pub named: Vec<String>,
    /// Hosts that its plugin may navigate to.
    pub hosts: Vec<HostPattern>,
    /// The folder that files may come from.
    pub upload_dir: Option<PathBuf>,
    /// How long a script may run, or why none may.
    pub scripts: Result<Duration, String>,
    /// Its presses go through whatever covers their target.
    pub forces: bool,
    /// The length in bytes of as much of a text as its share of the reply holds.
    pub fit: Box<dyn Fn(&str) -> usize + Send + Sync>,
}

/// A step in progress.
pub struct Step {
    page: Arc<Page>,
    grants: Grants,
    limit: Duration,
    progress: Mutex<Progress>,
    lifted: Lifted,
}

struct Progress {
    deadline: Instant,
    /// When the page was last settled, and how many documents its tab had shown by then.
    settled: (Instant, u64),
    elements: HashMap<ElementId, Element>,
    last_id: ElementId,
    screenshots: Vec<Screenshot>,
}

impl Step {
    /// Starts a step that may wait for `limit`.
    pub async fn begin(page: Arc<Page>, grants: Grants, limit: Duration) -> Result<Self> {
        let tab = page.tab().await?;
        tab.note_failure();
        tab.update(|state| state.file_chooser = None);
        let now = Instant::now();
        let progress = Progress {
            deadline: now + limit,
            settled: (now, tab.state().documents),
            elements: HashMap::new(),
            last_id: 0,
            screenshots: Vec::new(),
        };
        Ok(Self { page, grants, limit, progress: Mutex::new(progress), lifted: Lifted::default() })
    }

    /// Lets go of the mouse, and gives the pictures that the step took.
    pub async fn finish(&self) -> Vec<Screenshot> {
        // The step's own outcome is the one to report.
        let _ = timeout(GRACE, self.tab().mouse_up(0)).await;
        std::mem::take(&mut self.progress.lock().screenshots)
    }

    fn tab(&self) -> Tab {
        self.page.current()
    }

    fn deadline(&self) -> Instant {
        self.progress.lock().deadline
    }

    /// The time left.
    fn time_left(&self) -> Duration {
        self.deadline().saturating_duration_since(Instant::now()).max(Duration::from_millis(1))
    }

    async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> PageResult<T> {
        let late = |_| BrowserError::Unresponsive(self.limit);
        Ok(timeout_at(self.deadline() + GRACE, work).await.map_err(late)??)
    }

    fn element(&self, id: ElementId) -> Result<Element> {
        let element = self.progress.lock().elements.get(&id).cloned();
        let element =
            element.ok_or_else(|| BrowserError::Invalid("no such element handle".into()))?;
        // The mouse and the keys go to the current tab.
        if element.tab == self.tab() {
            Ok(element)
        } else {
            Err(element.stale("another tab is now current"))
        }
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        id: ElementId,
        name: &str,
        rest: Value,
    ) -> PageResult<T> {
        self.bounded(self.element(id)?.call(name, rest)).await
    }

    async fn ask_page<T: DeserializeOwned>(&self, name: &str, rest: Value) -> PageResult<T> {
        let tab = self.tab();
        self.bounded(tab.attend(async { tab.top_world().await?.call(name, rest).await })).await
    }

    /// The step has taken hold of an element, whose name and row may now change as a result.
    fn commit_to(&self, id: ElementId) {
        self.progress.lock().elements.entry(id).and_modify(|element| element.shown = None);
    }

    fn destination(&self, typed: &str) -> Result<Url> {
        let here = Url::parse(&self.tab().get_unredacted_url()).ok();
        let url = destination(here.as_ref(), typed)?;
        let is_granted = self.grants.named.iter().any(|named| named == typed)
            || here.is_some_and(|here| here.origin() == url.origin())
            || self.grants.hosts.iter().any(|host| host.matches(&url));
        let host = url.host_str().unwrap_or_default();
        let refusal =
            format!("the plugin may not navigate to {host}; add it to `hosts` in its plugin.toml");
        if is_granted { Ok(url) } else { Err(BrowserError::Denied(refusal)) }
    }

    fn tab_at(&self, index: usize) -> Result<Tab> {
        let tabs = self.page.open_tabs();
        let last = tabs.len().saturating_sub(1);
        let missing =
            || BrowserError::NotFound(format!("there is no tab {index}; the tabs are 0 to {last}"));
        tabs.get(index).cloned().ok_or_else(missing)
    }
}

/// The URL that `typed` means on the page at `here`. Only a path is taken as relative.
pub fn destination(here: Option<&Url>, typed: &str) -> Result<Url, BrowserError> {
    let is_relative = typed.trim().starts_with(['/', '.', '?', '#']);
    match here.filter(|_| is_relative).and_then(|here| here.join(typed.trim()).ok()) {
        Some(joined) => Ok(parse_url(joined.as_str())?),
        None => Ok(parse_url(typed)?),
    }
}
