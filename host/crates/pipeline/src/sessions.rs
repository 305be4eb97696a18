//! The store for the sessions of `open_session` and of `browser_session`.

use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};
use schemars::JsonSchema;
use scrapehost_browser::{Context, LoadOptions, Page};
use scrapehost_model::{Classify, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::RwLock;

use crate::ContextSpec;

/// The maximum time between expiry checks. The wall clock advances during system sleep, and timers
/// do not.
const MAX_SWEEP_INTERVAL: Duration = Duration::from_secs(30);

#[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SessionType {
    Dynamic,
    Stealthy,
}

impl SessionType {
    /// `Stealthy` if `is_stealthy`, else `Dynamic`.
    pub fn from_stealth(is_stealthy: bool) -> Self {
        if is_stealthy { Self::Stealthy } else { Self::Dynamic }
    }
}

#[derive(Debug, thiserror::Error)]
enum SessionError {
    #[error(
        "SESSION_NOT_FOUND: there is no session {0:?}; it may have expired. list_sessions shows \
         those that are open"
    )]
    NotFound(String),
    #[error(
        "the session {0:?} is no longer alive, as its browser exited; close it and open another"
    )]
    Dead(String),
    #[error("the session {id:?} is of the wrong type: it is for {tools}")]
    WrongType { id: String, tools: &'static str },
    #[error("a session named {0:?} already exists; close it, or choose another session_id")]
    Duplicate(String),
    #[error(
        "SESSION_LIMIT: {0} sessions are open, which is the limit; close one (see list_sessions), \
         or raise --max-sessions"
    )]
    Limit(usize),
}

impl Classify for SessionError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NotFound(_) => ErrorKind::NotFound,
            Self::Dead(_) => ErrorKind::Unavailable,
            Self::WrongType { .. } | Self::Duplicate(_) => ErrorKind::InvalidInput,
            Self::Limit(_) => ErrorKind::Limit,
        }
    }
}

/// The browser resources of a session.
pub enum SessionState {
    /// A context with a pool of tabs, from `open_session`.
    Pool(Box<Context>),
    /// One interactive page, from `browser_session`.
    Page(Arc<Page>),
}

/// The settings that are fixed when a session opens.
pub struct SessionConfig {
    /// Its type.
    pub session_type: SessionType,
    /// The specification of its context.
    pub spec: ContextSpec,
    /// The defaults for each load in it.
    pub load_options: LoadOptions,
    /// The time from its opening to its expiry.
    pub lifetime: Option<Duration>,
    /// The time from its last use to its expiry.
    pub idle_timeout: Duration,
}

/// An open session.
pub struct Session {
    /// Its id, unique for its owner.
    pub id: String,
    /// When it was opened.
    pub created_at: SystemTime,
    /// Its settings.
    pub config: SessionConfig,
    /// Operations on an interactive page take this exclusively, in arrival order. Loads in
    /// background tabs share it.
    pub operation_lock: RwLock<()>,
    state: SessionState,
    usage: Mutex<SessionUsage>,
}

#[derive(Clone, Copy)]
struct SessionUsage {
    last_used_at: SystemTime,
    active_calls: usize,
}

/// A session in use by a call, which suspends its idle timeout.
pub struct SessionGuard(Arc<Session>);

struct Slot {
    owner: Arc<str>,
    id: String,
    /// `None` while the session is being opened.
    session: Option<Arc<Session>>,
}

/// A shared handle to the sessions of every owner.
#[derive(Clone)]
pub struct SessionStore {
    max_sessions: usize,
    slots: Arc<Mutex<Vec<Slot>>>,
}

/// An id and a slot under the session limit, released on drop unless a session is inserted.
pub struct Reservation<'a> {
    store: &'a SessionStore,
    owner: Arc<str>,
    id: String,
}

impl SessionStore {
    pub(crate) fn new(max_sessions: usize) -> Self {
        Self { max_sessions, slots: Arc::default() }
    }

    fn lock_unexpired(&self) -> MutexGuard<'_, Vec<Slot>> {
        let mut slots = self.slots.lock();
        slots.retain(Slot::is_unexpired);
        slots
    }

    /// Reserves `id` for a session that is about to open.
    pub fn reserve(&self, owner: &Arc<str>, id: String) -> Result<Reservation<'_>> {
        let mut slots = self.lock_unexpired();
        if slots.iter().any(|slot| slot.matches(owner, &id)) {
            return Err(SessionError::Duplicate(id).into());
        }
        if slots.len() >= self.max_sessions {
            return Err(SessionError::Limit(slots.len()).into());
        }
        slots.push(Slot { owner: owner.clone(), id: id.clone(), session: None });
        Ok(Reservation { store: self, owner: owner.clone(), id })
    }

    /// The live session `id`. Another owner's session is reported as not found.
    pub fn get(&self, owner: &str, id: &str) -> Result<SessionGuard> {
        match self.list(owner).into_iter().find(|session| session.id == id) {
            Some(session) if session.is_alive() => Ok(SessionGuard::new(session)),
            Some(_) => Err(SessionError::Dead(id.into()).into()),
            None => Err(SessionError::NotFound(scrapehost_model::shorten(id, 200)).into()),
        }
    }

    /// The live session that has `owner`'s profile `name` open.
    pub(crate) fn find_by_profile(&self, owner: &str, name: &str) -> Option<SessionGuard> {
        let mut sessions = self.list(owner).into_iter();
        let found =
            sessions.find(|session| session.profile_name() == Some(name) && session.is_alive());
        found.map(SessionGuard::new)
    }

    /// The sessions of `owner`, oldest first.
    pub fn list(&self, owner: &str) -> Vec<Arc<Session>> {
        let slots = self.lock_unexpired();
        let owned = slots.iter().filter(|slot| *slot.owner == *owner);
        owned.filter_map(|slot| slot.session.clone()).collect()
    }

    /// Closes a session, which fails any call that is using it.
    pub async fn close(&self, owner: &str, id: &str) -> Result<()> {
        let is_target = |slot: &mut Slot| slot.matches(owner, id) && slot.session.is_some();
        let removed =
            self.lock_unexpired().extract_if(.., is_target).next().and_then(|slot| slot.session);
        removed.ok_or_else(|| SessionError::NotFound(id.into()))?.context().close().await;
        Ok(())
    }
}

impl Slot {
    fn matches(&self, owner: &str, id: &str) -> bool {
        *self.owner == *owner && self.id == id
    }

    fn is_unexpired(&self) -> bool {
        self.session.as_ref().is_none_or(|session| session.time_to_expiry().is_some())
    }
}

impl Reservation<'_> {
    /// Stores the opened session under the reserved id.
    pub fn insert(self, config: SessionConfig, state: SessionState) -> SessionGuard {
        let created_at = SystemTime::now();
        let session = Arc::new(Session {
            id: self.id.clone(),
            created_at,
            config,
            operation_lock: RwLock::default(),
            state,
            usage: Mutex::new(SessionUsage { last_used_at: created_at, active_calls: 0 }),
        });
        let guard = SessionGuard::new(session.clone());
        tokio::spawn(remove_on_expiry(Arc::downgrade(&self.store.slots), Arc::downgrade(&session)));
        let mut slots = self.store.slots.lock();
        if let Some(slot) = slots.iter_mut().find(|slot| slot.matches(&self.owner, &self.id)) {
            slot.session = Some(session);
        }
        guard
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let is_unused = |slot: &Slot| slot.matches(&self.owner, &self.id) && slot.session.is_none();
        self.store.slots.lock().retain(|slot| !is_unused(slot));
    }
}

/// Frees a session's pages when it expires, even if the server receives no further call.
async fn remove_on_expiry(slots: Weak<Mutex<Vec<Slot>>>, session: Weak<Session>) {
    while let Some(remaining) = session.upgrade().and_then(|session| session.time_to_expiry()) {
        tokio::time::sleep(remaining.clamp(Duration::from_millis(50), MAX_SWEEP_INTERVAL)).await;
    }
    if let Some(slots) = slots.upgrade() {
        slots.lock().retain(Slot::is_unexpired);
    }
}

impl Session {
    pub(crate) fn context(&self) -> &Context {
        match &self.state {
            SessionState::Pool(context) => context,
            SessionState::Page(page) => page.context(),
        }
    }

    pub(crate) fn profile_name(&self) -> Option<&str> {
        self.config.spec.launch.profile.as_ref().map(|profile| profile.name.as_str())
    }

    /// Whether its browser is running.
    pub fn is_alive(&self) -> bool {
        self.context().is_alive()
    }

    /// The end of its latest call, or the current time during a call.
    pub fn last_used_at(&self) -> SystemTime {
        let usage = *self.usage.lock();
        if usage.active_calls > 0 { SystemTime::now() } else { usage.last_used_at }
    }

    /// The end of its lifetime, if it has one.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.config.lifetime.map(|lifetime| self.created_at + lifetime)
    }

    /// When it expires if it is not used again.
    pub fn idle_expires_at(&self) -> SystemTime {
        self.last_used_at() + self.config.idle_timeout
    }

    fn time_to_expiry(&self) -> Option<Duration> {
        let now = SystemTime::now();
        let idle_end = self.idle_expires_at();
        self.expires_at().map_or(idle_end, |end| end.min(idle_end)).duration_since(now).ok()
    }

    /// Fails if this is a session from `open_session` of a type other than `expected`.
    pub fn check_pool_type(&self, expected: SessionType) -> Result<()> {
        match self.state {
            SessionState::Pool(_) if self.config.session_type != expected => {
                Err(self.type_error().into())
            }
            _ => Ok(()),
        }
    }

    /// The page of a session from `browser_session`.
    pub fn page(&self) -> Result<&Arc<Page>> {
        match &self.state {
            SessionState::Page(page) => Ok(page),
            SessionState::Pool(_) => Err(self.type_error().into()),
        }
    }

    fn type_error(&self) -> SessionError {
        let tools = match self.config.session_type {
            SessionType::Dynamic => "fetch and bulk_fetch, being dynamic",
            SessionType::Stealthy => "stealthy_fetch and bulk_stealthy_fetch, being stealthy",
        };
        SessionError::WrongType { id: self.id.clone(), tools }
    }
}

impl SessionGuard {
    fn new(session: Arc<Session>) -> Self {
        session.usage.lock().active_calls += 1;
        Self(session)
    }
}

impl Deref for SessionGuard {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for SessionGuard {
    fn drop(&mut self) {
        let mut usage = self.0.usage.lock();
        *usage =
            SessionUsage { last_used_at: SystemTime::now(), active_calls: usage.active_calls - 1 };
    }
}
