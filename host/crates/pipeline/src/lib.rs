//! The page pipeline. Every tool and command that reads a page builds a [`PageRequest`], calls
//! [`Pipeline::read`], and formats the [`PageResult`].
//!
//! ```text
//! route (adapter or engine) → fetch → classify → extract
//! ```

mod adapter;
mod batch;
mod classify;
mod context;
mod escalation;
mod extract;
mod fetch;
mod login;
mod memory;
mod read;
mod refresh;
mod request;
mod result;
mod robots;
pub mod sessions;
pub mod url_controls;

use std::sync::Arc;

use scrapehost_browser::{BrowserSettings, Engine as BrowserEngine};
use scrapehost_net::Net;
use scrapehost_plugins::PluginHost;

pub use self::batch::{Batch, BatchOptions};
pub use self::classify::{Blocked, Classification, ErrorStatus, PageFailure};
pub use self::context::{Browsers, ContextSpec, SharedContext};
use self::escalation::EscalationCache;
pub use self::extract::{ExtractMode, ExtractOptions, Format, PluginChoice, is_html};
pub use self::fetch::{FetchedPage, PageView, SCREENSHOT_VIEWPORT, to_sentence};
pub use self::login::{CopiedCookies, Login};
use self::memory::MemoryBudget;
pub use self::request::{
    BrowserOptions, Engine, EngineChoice, FetchOptions, HttpOptions, PageRequest, RateLimit,
    ReadOptions, Source,
};
pub use self::result::{PageLinks, PageResult};
pub use self::robots::{RobotsGate, RobotsPolicy};
use self::sessions::SessionStore;

/// The operator's settings for the pipeline.
#[derive(Debug, Clone)]
pub struct PipelineSettings {
    /// How browsers are found and launched.
    pub browser: BrowserSettings,
    /// The maximum number of open sessions.
    pub max_sessions: usize,
    /// Which calls obey robots.txt.
    pub robots: RobotsPolicy,
    /// The memory for the response bodies and extractor instances of all calls.
    pub memory_bytes: usize,
}

/// A shared handle that reads pages.
#[derive(Clone)]
pub struct Pipeline {
    net: Net,
    plugins: PluginHost,
    browsers: Browsers,
    sessions: SessionStore,
    robots: RobotsGate,
    escalations: EscalationCache,
    memory: Arc<MemoryBudget>,
}

impl Pipeline {
    /// Starts nothing: connections and browsers are created on first use.
    pub fn new(net: Net, plugins: PluginHost, settings: PipelineSettings) -> Self {
        Self {
            browsers: Browsers::new(BrowserEngine::new(net.clone(), settings.browser), net.clone()),
            sessions: SessionStore::new(settings.max_sessions),
            robots: RobotsGate::new(net.clone(), settings.robots),
            escalations: EscalationCache::default(),
            memory: Arc::new(MemoryBudget::new(settings.memory_bytes)),
            plugins,
            net,
        }
    }

    /// The source of browser contexts.
    pub fn browsers(&self) -> &Browsers {
        &self.browsers
    }

    /// The open sessions.
    pub fn sessions(&self) -> &SessionStore {
        &self.sessions
    }

    /// The robots.txt policy and cache.
    pub fn robots(&self) -> &RobotsGate {
        &self.robots
    }
}
