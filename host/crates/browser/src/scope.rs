//! What the tabs and workers of one context share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use chromiumoxide::cdp::browser_protocol::target::CreateTargetParams;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::ContextOptions;
use crate::cdp::Session;
use crate::cdp::event::{Attached, Download, Event};
use crate::emulation::{self, TargetKind};
use crate::error::{BrowserError, Result};
use crate::identity::Identity;
use crate::journal::{Journal, Notice};
use crate::redaction::InputHistory;
use crate::route::Route;
use crate::tab::{Tab, intercept};

pub(crate) struct Scope {
    pub root: Session,
    /// `None` for the default context of a profile's browser.
    pub id: Option<String>,
    pub identity: Arc<Identity>,
    pub route: Route,
    pub options: ContextOptions,
    pub max_body_bytes: usize,
    /// Changes what pages see, before their own scripts run.
    pub disguise: Option<String>,
    /// The open tabs, oldest first.
    pub tabs: watch::Sender<Vec<Tab>>,
    /// The number of background tabs that are being created.
    pub pending_background_tabs: AtomicUsize,
    pub journal: Mutex<Journal>,
    pub input_history: Mutex<InputHistory>,
}

impl Scope {
    pub fn new(
        root: Session,
        id: Option<String>,
        identity: Arc<Identity>,
        route: Route,
        options: ContextOptions,
        max_body_bytes: usize,
    ) -> Arc<Self> {
        Arc::new(Self {
            root,
            id,
            identity,
            disguise: emulation::disguise(&options, route.is_intercepted()),
            route,
            options,
            max_body_bytes,
            tabs: watch::Sender::default(),
            pending_background_tabs: AtomicUsize::new(0),
            journal: Mutex::default(),
            input_history: Mutex::default(),
        })
    }

    pub fn get_user_agent(&self) -> &str {
        self.options.user_agent.as_ref().unwrap_or(&self.identity.user_agent)
    }

    /// Opens a blank tab.
    pub async fn new_tab(self: &Arc<Self>) -> Result<Tab> {
        let create = CreateTargetParams {
            browser_context_id: self.id.clone().map(Into::into),
            ..CreateTargetParams::new("about:blank")
        };
        let id: String = self.root.call(create).await?.target_id.into();
        let find = |tabs: &Vec<Tab>| tabs.iter().find(|tab| tab.id == id).cloned();
        let mut tabs = self.tabs.subscribe();
        let tab = tabs.wait_for(|tabs| find(tabs).is_some()).await.ok().and_then(|t| find(&t));
        let tab = tab.ok_or(BrowserError::Closed)?;
        tab.until(|state| state.is_ready).await?;
        Ok(tab)
    }

    pub fn add_tab(self: &Arc<Self>, attached: Attached) {
        let opener_id = attached.target_info.opener_id.as_ref();
        let opener = self.tabs.borrow().iter().find(|tab| Some(&tab.id) == opener_id).cloned();
        let is_background = match &opener {
            Some(opener) => !opener.is_interactive(),
            None => {
                !self.options.interactive || self.pending_background_tabs.load(Ordering::SeqCst) > 0
            }
        };
        let is_unwanted = opener_id.is_some() && is_background;
        // A tab from a middle click names no opener, and is bound by the same rules.
        let first = self.tabs.borrow().first().cloned().filter(|_| !is_background);
        let tab = Tab::attach(self.clone(), &attached, opener.or(first).as_ref(), is_background);
        if is_unwanted {
            tab.close();
        }
        self.tabs.send_modify(|tabs| tabs.push(tab));
    }

    /// Sets up a worker that belongs to no one tab.
    pub fn add_worker(self: &Arc<Self>, parent: &Session, attached: &Attached, kind: TargetKind) {
        let scope = self.clone();
        let session = parent.child(&attached.session_id, move |session, event| match event {
            Event::Paused(paused) => intercept::on_worker_request(&scope, session, paused),
            Event::AuthRequired(asked) => intercept::on_challenge(&scope, None, session, asked),
            Event::Attached(nested) => scope.add_worker(session, &nested, TargetKind::Worker),
            _ => {}
        });
        drop(emulation::set_up(self, &session, kind, &Default::default()));
    }

    pub fn note(&self, notice: Notice) {
        self.journal.lock().note(notice);
    }

    /// Reports a download that no navigation led to, if one of these tabs started it.
    pub fn note_download(&self, download: &Download) {
        let has_frame = |tab: &Tab| tab.state().frames.contains_key(&download.frame_id);
        if self.tabs.borrow().iter().any(has_frame) {
            self.note(Notice::download(&download.url, &download.suggested_filename, None));
        }
    }
}
