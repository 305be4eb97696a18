//! When a page needs a more expensive engine, and which engine each origin needed.

use std::sync::Arc;
use std::time::Duration;

use scrapehost_net::{Cookie, Proxy, TtlCache, by_extension};
use url::{Origin, Url};

use crate::{Engine, PageResult, ReadOptions};

/// The default lifetime of Cloudflare's clearance cookie.
const ENTRY_LIFETIME: Duration = Duration::from_secs(30 * 60);
const MAX_ENTRIES: usize = 1024;

/// The cookies with which a browser passed a challenge.
pub(crate) type Clearance = Arc<[Cookie]>;

/// Why a result is not yet the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EscalationReason {
    ScriptShell,
    Challenge,
}

impl EscalationReason {
    pub fn detect(result: &PageResult) -> Option<Self> {
        match &result.classification.blocked {
            Some(blocked) => blocked.is_solvable.then_some(Self::Challenge),
            None => (result.host_metadata.script_shell == Some(true)
                && Self::allows_script_shell(result.status))
            .then_some(Self::ScriptShell),
        }
    }

    /// Single-page applications often serve their shell with status 404 for every path but `/`.
    pub fn allows_script_shell(status: Option<u16>) -> bool {
        matches!(status, Some(..400 | 404))
    }

    pub fn next_engine(self, current: Engine) -> Option<Engine> {
        match (current, self) {
            (Engine::Http, _) => Some(Engine::Browser),
            (Engine::Browser, Self::Challenge) => Some(Engine::Stealth),
            _ => None,
        }
    }
}

impl std::fmt::Display for EscalationReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::ScriptShell => "the page is built by scripts",
            Self::Challenge => "the site served a challenge",
        })
    }
}

/// A clearance is bound to the client's address, so the proxy is part of the key.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct EscalationKey {
    owner: Arc<str>,
    origin: Origin,
    proxy: Option<Proxy>,
}

impl EscalationKey {
    pub fn new(options: &ReadOptions, url: &Url) -> Self {
        let (owner, proxy) = (options.owner.clone(), options.fetch.proxy.clone());
        Self { owner, origin: url.origin(), proxy }
    }
}

#[derive(Clone)]
enum OriginState {
    /// The origin has served a complete page over HTTP, so one script shell predicts no other.
    HasStaticPages,
    Escalated {
        engine: Engine,
        reason: EscalationReason,
        clearance: Clearance,
    },
}

#[derive(Clone)]
pub(crate) struct EscalationCache(Arc<TtlCache<EscalationKey, OriginState>>);

impl Default for EscalationCache {
    fn default() -> Self {
        Self(Arc::new(TtlCache::new(MAX_ENTRIES, ENTRY_LIFETIME)))
    }
}

impl EscalationCache {
    /// The engine and cookies to start with for `url`, if its origin needed an escalation.
    pub fn get(&self, key: &EscalationKey, url: &Url) -> Option<(Engine, Clearance)> {
        let OriginState::Escalated { engine, reason, clearance } = self.0.get(key)? else {
            return None;
        };
        let is_file = by_extension(url.path()).is_some_and(|name| !name.contains("html"));
        (reason == EscalationReason::Challenge || !is_file).then_some((engine, clearance))
    }

    pub fn remove(&self, key: &EscalationKey) {
        self.0.remove(key);
    }

    /// Records the final `result` of a read. `reason` is set if that read escalated.
    pub fn record(
        &self,
        key: EscalationKey,
        result: &PageResult,
        reason: Option<EscalationReason>,
        clearance: Clearance,
    ) {
        let Some(engine) = result.engine else { return };
        let previous = self.0.get(&key);
        let state = match (reason, previous) {
            (_, Some(OriginState::Escalated { .. })) if result.classification.blocked.is_some() => {
                return self.remove(&key);
            }
            _ if result.classification.blocked.is_some() => return,
            (Some(EscalationReason::ScriptShell), Some(OriginState::HasStaticPages)) => return,
            (Some(reason @ EscalationReason::ScriptShell), _) => {
                OriginState::Escalated { engine, reason, clearance: Clearance::default() }
            }
            (Some(reason), _) => OriginState::Escalated { engine, reason, clearance },
            (None, None)
                if result.status == Some(200)
                    && result.source_type.contains("html")
                    && engine == Engine::Http =>
            {
                OriginState::HasStaticPages
            }
            (None, _) => return,
        };
        self.0.insert(key, state);
    }
}
