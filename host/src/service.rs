//! The composition root: builds each crate's handle from the settings, and gives each the handles
//! that it needs. No crate depends on this module.

use std::sync::Arc;

use scrapehost_actions::{ActionRunner, ActionSettings};
use scrapehost_browser::BrowserSettings;
use scrapehost_model::Result;
use scrapehost_net::{GuardPolicy, Net, NetSettings, RecordingMode};
use scrapehost_pipeline::{Pipeline, PipelineSettings};
use scrapehost_plugins::{PluginHost, PluginSettings};
use scrapehost_search::{Searcher, SearcherSettings};
use scrapehost_tools::{
    BuiltinTools, CallLimits, Caller, CaptureStore, InteractiveContext, PageReader, Reply,
    ToolRegistry, VisionSettings,
};

use crate::Settings;

/// The tools, engines and plugins of one running host. Clones share them.
#[derive(Clone)]
pub struct Service {
    pub(crate) plugins: PluginHost,
    pub(crate) pipeline: Pipeline,
    pub(crate) searcher: Arc<Searcher>,
    pub(crate) interactive: InteractiveContext,
    tools: ToolRegistry,
}

impl Service {
    /// Starts nothing: engines, plugins and browsers are set up by the first call that needs them.
    pub fn new(settings: Settings) -> Self {
        let net = Net::new(to_net_settings(&settings));
        let plugins = PluginHost::new(net.clone(), to_plugin_settings(&settings));
        let pipeline = Pipeline::new(net.clone(), plugins.clone(), to_pipeline_settings(&settings));
        let limits = CallLimits {
            timeout: settings.call_timeout,
            max_batch_size: settings.max_batch,
            max_body_bytes: settings.max_body_bytes(),
        };
        let Settings { browser, search, web_fetch, capture_mb, capture_ttl, .. } = settings;

        let searcher_settings = SearcherSettings {
            providers: search.search_providers,
            interval: search.search_interval,
            results_per_query: search.search_results.into(),
            fetch_count: search.search_fetch.into(),
            verifies_versions: !search.search_skip_versions,
        };
        let searcher =
            Arc::new(Searcher::new(plugins.clone(), pipeline.clone(), searcher_settings));
        let action_settings = ActionSettings {
            upload_directory: browser.upload_dir,
            allows_remote_scripts: browser.allow_js,
            script_timeout: browser.js_timeout,
        };
        let actions = ActionRunner::new(plugins.clone(), pipeline.clone(), action_settings);

        let captures = CaptureStore::new(capture_mb.saturating_mul(1 << 20), capture_ttl);
        let reader =
            PageReader { pipeline: pipeline.clone(), plugins: plugins.clone(), captures, limits };
        let interactive = InteractiveContext::new(reader.clone(), actions, browser.max_sessions);
        let builtin_tools = BuiltinTools {
            reader,
            interactive: interactive.clone(),
            searcher: searcher.clone(),
            net,
            vision: VisionSettings {
                url: web_fetch.vision_url,
                model: web_fetch.vision_model,
                key: web_fetch.vision_key,
            },
            default_screenshot_mode: web_fetch.screenshot,
            session_idle_timeout: browser.session_idle,
        };
        Self { plugins, pipeline, searcher, interactive, tools: builtin_tools.into_registry() }
    }

    /// The tools. Connected MCP clients are notified when one is registered or unregistered.
    pub fn tools(&self) -> &ToolRegistry {
        &self.tools
    }

    /// Calls a tool by name, as the local user. Arguments that are not an object count as none.
    pub async fn call(&self, tool: &str, arguments: serde_json::Value) -> Result<Reply> {
        let arguments = serde_json::from_value(arguments).unwrap_or_default();
        self.tools.get(tool)?.call(arguments, Caller::default()).await
    }

    /// Closes sessions and browsers. Call it before the process exits.
    pub async fn shut_down(&self) {
        self.pipeline.browsers().engine().shutdown().await;
    }
}

fn to_net_settings(settings: &Settings) -> NetSettings {
    NetSettings {
        guard: GuardPolicy {
            allow: settings.allow_net.clone(),
            allow_private: settings.allow_private,
            block: settings.block_host.clone(),
        },
        proxy: settings.proxy.clone(),
        max_body_bytes: settings.max_body_bytes(),
        recording_mode: settings
            .replay
            .clone()
            .map(RecordingMode::Replay)
            .or_else(|| settings.record.clone().map(RecordingMode::Record)),
    }
}

fn to_plugin_settings(settings: &Settings) -> PluginSettings {
    PluginSettings {
        data_directory: settings.home.data.clone(),
        cache_directory: settings.cache_dir(),
        files: settings.plugin_files.clone(),
        configs: settings.plugins.clone(),
        hermetic: settings.hermetic,
        fuel: settings.fuel,
    }
}

fn to_pipeline_settings(settings: &Settings) -> PipelineSettings {
    let browser = &settings.browser;
    PipelineSettings {
        browser: BrowserSettings {
            executable: browser.executable_path.clone(),
            allowed_executables: browser.allow_executable.clone(),
            remote: browser.cdp_url.clone().map(|url| url.0),
            block_lists: browser.block_list.clone(),
            profiles_dir: settings.home.data.join("profiles"),
            cache_dir: settings.cache_dir().join("browsers"),
            max_body_bytes: settings.max_body_bytes(),
            idle_timeout: browser.browser_idle,
        },
        max_sessions: browser.max_sessions,
        robots: settings.robots,
        memory_bytes: settings.memory_mb.saturating_mul(1 << 20),
    }
}
