//! One tab: its frames, its navigations and its requests.

pub mod content;
mod dom_snapshot;
pub mod element;
mod events;
pub mod input;
pub mod intercept;
pub mod navigate;
pub mod screenshot;
pub mod state;
pub mod world;

use std::ops::Deref;
use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::target::CloseTargetParams;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use self::input::Pointer;
use self::intercept::Policy;
use self::state::{Frame, State};
use crate::cdp::Session;
use crate::cdp::event::Attached;
use crate::emulation::{self, TargetKind};
use crate::error::{BrowserError, Result};
use crate::scope::Scope;

/// A handle to a tab. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Tab(Arc<Inner>);

pub(crate) struct Inner {
    /// The id of its target, which is also that of its top frame.
    pub id: String,
    pub session: Session,
    pub scope: Arc<Scope>,
    /// Whether it only loads a page for reading, and no caller acts on it.
    is_background: bool,
    pub created: Instant,
    state: watch::Sender<State>,
    policy: Mutex<Arc<Policy>>,
    pointer: Mutex<Pointer>,
}

impl Deref for Tab {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

impl PartialEq for Tab {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Tab {
    /// Whether a caller acts on it, and so receives its dialogs, popups and requests.
    pub fn is_interactive(&self) -> bool {
        !self.is_background
    }

    /// Takes charge of a page that the browser is holding. A popup gets its opener's rules.
    pub fn attach(
        scope: Arc<Scope>,
        attached: &Attached,
        opener: Option<&Tab>,
        is_background: bool,
    ) -> Self {
        let id = attached.target_info.target_id.clone();
        let session = scope.root.with_id(&attached.session_id);
        let mut state = State::default();
        state.frames.insert(id.clone(), Frame::new(None, &session, "about:blank".into()));
        let tab = Self(Arc::new(Inner {
            id,
            session,
            scope,
            is_background,
            created: Instant::now(),
            state: watch::Sender::new(state),
            policy: Mutex::new(opener.map(Tab::policy).unwrap_or_default()),
            pointer: Mutex::default(),
        }));
        let set_up = tab.adopt(&tab.scope.root, attached, TargetKind::Page);
        let waiting = tab.clone();
        tokio::spawn(async move {
            match set_up.await {
                Ok(()) => waiting.update(|state| state.is_ready = true),
                Err(error) => {
                    waiting.update(|state| _ = state.gone.get_or_insert(error));
                    waiting.close();
                }
            }
        });
        tab
    }

    /// Routes a target's events to this tab, and sets it up.
    fn adopt(
        &self,
        parent: &Session,
        attached: &Attached,
        kind: TargetKind,
    ) -> impl Future<Output = Result<()>> + use<> {
        let tab = self.clone();
        let session =
            parent.child(&attached.session_id, move |session, event| tab.on_event(session, event));
        emulation::set_up(&self.scope, &session, kind, &self.policy())
    }

    /// Its state now. The connection stalls for as long as this is held.
    pub fn state(&self) -> watch::Ref<'_, State> {
        self.state.borrow()
    }

    pub fn update(&self, change: impl FnOnce(&mut State)) {
        self.state.send_modify(change);
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.lock().clone()
    }

    /// Waits for `condition`, or fails when the tab is gone.
    pub async fn until(&self, mut condition: impl FnMut(&State) -> bool) -> Result<()> {
        let mut states = self.state.subscribe();
        let state = states.wait_for(|state| state.gone.is_some() || condition(state)).await;
        state.map_err(|_| BrowserError::Closed)?.gone.clone().map_or(Ok(()), Err)
    }

    /// Runs `work`, unless the tab goes or a dialog stops its scripts first.
    pub async fn attend<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut dialog = None;
        let stopped = self.until(|state| {
            dialog.clone_from(&state.dialog);
            dialog.is_some()
        });
        tokio::select! {
            biased;
            stopped = stopped => stopped?,
            result = work => return result,
        }
        let dialog = dialog.unwrap_or_default();
        Err(BrowserError::DialogOpen { kind: dialog.r#type, message: dialog.message })
    }

    /// The address of its page, without credentials.
    pub fn url(&self) -> String {
        let url = self.get_unredacted_url();
        self.scope.input_history.lock().redact_page_url(&url)
    }

    /// For resolving a navigation's target. It must not be shown.
    pub fn get_unredacted_url(&self) -> String {
        self.state().frames.get(&self.id).map(|frame| frame.url.clone()).unwrap_or_default()
    }

    /// Closes it, and waits until it has left the list of tabs.
    pub async fn close_and_wait(&self) {
        self.close();
        // `until` ends with an error when the tab goes, which is what is waited for.
        let _ = timeout(crate::browser::COMMAND_TIMEOUT, self.until(|_| false)).await;
    }

    pub fn close(&self) {
        self.scope.root.send(CloseTargetParams::new(self.id.clone()));
    }
}
