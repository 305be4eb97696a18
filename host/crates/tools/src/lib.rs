//! The tools: their arguments, their typed results, pagination, and the registry that lists them.
//!
//! A tool validates its arguments, calls the crate that does the work, and formats the result
//! within the reply's budget. Each tool receives only the handles that it uses.

mod args;
mod crawl;
mod fetch;
mod get;
mod interactive;
mod list_plugins;
mod make_request;
mod page_row;
mod pagination;
mod reader;
mod registry;
mod reply;
mod screenshot;
mod sessions;
mod web_fetch;
mod web_search;

use std::sync::Arc;
use std::time::Duration;

use scrapehost_net::Net;
use scrapehost_search::Searcher;

pub use self::args::{CdpUrl, parse_headers};
pub use self::interactive::{InteractiveContext, Script, Transcript};
pub use self::page_row::redact_input_url;
pub use self::pagination::CaptureStore;
pub use self::reader::{CallLimits, PageReader};
pub use self::registry::{Call, Caller, Effect, Progress, ToolEntry, ToolRegistry};
pub use self::reply::{Image, JsonOutput, Reply, ToolOutput};
pub use self::web_fetch::{ScreenshotMode, VisionSettings};

/// The handles and settings from which the built-in tools are constructed.
pub struct BuiltinTools {
    /// For the tools that read pages.
    pub reader: PageReader,
    /// For the tools that act on pages.
    pub interactive: InteractiveContext,
    /// For `web_search`.
    pub searcher: Arc<Searcher>,
    /// For `web_fetch`'s requests to the vision model.
    pub net: Net,
    /// The vision model.
    pub vision: VisionSettings,
    /// `web_fetch`'s screenshot mode if a call sets none.
    pub default_screenshot_mode: Option<ScreenshotMode>,
    /// The idle timeout of a session from `open_session`.
    pub session_idle_timeout: Duration,
}

impl BuiltinTools {
    /// A registry of every built-in tool, in the order in which clients list them.
    pub fn into_registry(self) -> ToolRegistry {
        let Self { reader, interactive, searcher, net, vision, .. } = self;
        let (pipeline, captures) = (reader.pipeline.clone(), reader.captures.clone());
        let screenshots = web_fetch::Screenshotter {
            pipeline: pipeline.clone(),
            vision: web_fetch::VisionClient { net, settings: vision },
            default_mode: self.default_screenshot_mode,
        };
        let sessions = pipeline.sessions();
        let entries = [
            ToolEntry::builtin::<web_fetch::WebFetch>((reader.clone(), screenshots)),
            ToolEntry::builtin::<web_search::WebSearch>((searcher, captures.clone())),
            ToolEntry::builtin::<get::Get>(reader.clone()),
            ToolEntry::builtin::<get::BulkGet>(reader.clone()),
            ToolEntry::builtin::<make_request::MakeRequest>(reader.clone()),
            ToolEntry::builtin::<fetch::Fetch>(reader.clone()),
            ToolEntry::builtin::<fetch::BulkFetch>(reader.clone()),
            ToolEntry::builtin::<fetch::StealthyFetch>(reader.clone()),
            ToolEntry::builtin::<fetch::BulkStealthyFetch>(reader.clone()),
            ToolEntry::builtin::<sessions::OpenSession>((
                pipeline.clone(),
                self.session_idle_timeout,
            )),
            ToolEntry::builtin::<sessions::CloseSession>(sessions.clone()),
            ToolEntry::builtin::<sessions::ListSessions>(sessions.clone()),
            ToolEntry::builtin::<screenshot::Screenshot>(reader.clone()),
            ToolEntry::builtin::<interactive::BrowserSession>(interactive.clone()),
            ToolEntry::builtin::<interactive::ScrapeWithActions>(interactive),
            ToolEntry::builtin::<crawl::Crawl>(reader.clone()),
            ToolEntry::builtin::<list_plugins::ListPlugins>(reader.plugins),
        ];
        let registry = ToolRegistry::default();
        for entry in entries {
            captures.register_issuer(&entry.name);
            registry.register(entry).expect("the built-in tools have distinct names");
        }
        registry
    }
}
