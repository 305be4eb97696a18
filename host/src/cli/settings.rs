//! The operator's settings.
//!
//! Each is declared once, as a flag. `config` derives its `SCRAPEHOST_*` variable and its
//! config.toml key from the field's name.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use scrapehost_net::{HostPattern, NetRule, Proxy};
use scrapehost_pipeline::RobotsPolicy;
use scrapehost_plugins::PluginConfig;
use scrapehost_tools::{CdpUrl, ScreenshotMode};
use url::Url;

use super::parsers::{RedactingParser, enum_parser, parse_seconds};
use crate::Home;

/// Everything that the operator decides. No tool argument changes any of it.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// Allow a non-public host or range (repeatable)
    #[arg(long, value_name = "HOST[:PORT]|CIDR", value_delimiter = ',')]
    pub allow_net: Vec<NetRule>,

    /// Allow loopback and private addresses; link-local ones stay refused
    #[arg(long)]
    pub allow_private: bool,

    /// Refuse a host and its subdomains (repeatable)
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub block_host: Vec<HostPattern>,

    /// A proxy for every engine [default: the usual proxy variables]
    #[arg(long, value_name = "URL", value_parser = RedactingParser::<Proxy>::default())]
    pub proxy: Option<Proxy>,

    /// Save the HTTP engine's exchanges in DIR
    #[arg(long, value_name = "DIR", conflicts_with = "replay")]
    pub record: Option<PathBuf>,

    /// Answer the HTTP engine's requests from DIR, with no network
    #[arg(long, value_name = "DIR")]
    pub replay: Option<PathBuf>,

    #[command(flatten)]
    #[allow(missing_docs)]
    pub browser: BrowserSettings,

    #[command(flatten)]
    #[allow(missing_docs)]
    pub search: SearchSettings,

    #[command(flatten)]
    #[allow(missing_docs)]
    pub web_fetch: WebFetchSettings,

    /// Which tools obey robots.txt
    #[arg(long, ignore_case = true, default_value = "auto", value_parser = enum_parser::<RobotsPolicy>())]
    pub robots: RobotsPolicy,

    /// The maximum size of one decoded body
    #[arg(long, value_name = "MB", default_value_t = 64)]
    pub max_body_mb: usize,

    /// The maximum number of URLs in one batch
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub max_batch: usize,

    /// The deadline of a page read or a whole batch that sets no timeouts of its own
    #[arg(long, value_name = "SECONDS", default_value = "55", value_parser = parse_seconds)]
    pub call_timeout: Duration,

    /// The memory for the response bodies and extractors of all calls; further calls wait
    #[arg(long, value_name = "MB", default_value_t = 1024)]
    pub memory_mb: usize,

    /// The size of the store that keeps the rest of long pages
    #[arg(long, value_name = "MB", default_value_t = 256)]
    pub capture_mb: usize,

    /// How long the rest of a long page is kept after its last read
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = parse_seconds)]
    pub capture_ttl: Duration,

    /// Where compiled plugins are kept [default: the user's cache directory]
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,

    /// The user's directories.
    #[arg(skip)]
    pub home: Home,

    /// Plugins to load from files, ahead of installed and built-in ones.
    #[arg(skip)]
    pub plugin_files: Vec<PathBuf>,

    /// The `[plugins.NAME]` tables of config.toml.
    #[arg(skip)]
    pub plugins: BTreeMap<String, PluginConfig>,

    /// Whether plugins' settings ignore the environment, as they do in test cases.
    #[arg(skip)]
    pub hermetic: bool,

    /// A fixed amount of fuel for every plugin call, whatever its input.
    #[arg(skip)]
    pub fuel: Option<u64>,
}

/// The operator's settings for the browser engines.
#[derive(Debug, Clone, Args)]
pub struct BrowserSettings {
    /// The browser to launch [default: the first one found]
    #[arg(long, value_name = "PATH")]
    pub executable_path: Option<PathBuf>,

    /// Another browser that a call's executable_path may name (repeatable)
    #[arg(long, value_name = "PATH")]
    pub allow_executable: Vec<PathBuf>,

    /// Use this running browser in place of a local one
    #[arg(long, value_name = "URL", value_parser = RedactingParser::<CdpUrl>::default())]
    pub cdp_url: Option<CdpUrl>,

    /// More hosts for browsers to block: a hosts file, domain list or Adblock list (repeatable)
    #[arg(long, value_name = "FILE")]
    pub block_list: Vec<PathBuf>,

    /// How long an unused browser keeps running
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = parse_seconds)]
    pub browser_idle: Duration,

    /// The maximum number of open sessions
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub max_sessions: usize,

    /// How long an unused session from open_session lasts
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = parse_seconds)]
    pub session_idle: Duration,

    /// The one directory that `upload` steps may read [default: no uploads]
    #[arg(long, value_name = "DIR")]
    pub upload_dir: Option<PathBuf>,

    /// Let callers over HTTP run scripts in pages
    #[arg(long)]
    pub allow_js: bool,

    /// How long a caller's script may run
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = parse_seconds)]
    pub js_timeout: Duration,
}

/// The operator's settings for search.
#[derive(Debug, Clone, Args)]
pub struct SearchSettings {
    /// The search providers to try, in order [default: those with a key or URL, then duckduckgo]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub search_providers: Vec<String>,

    /// The minimum time between two requests to one search provider; 0 turns the limit off
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = parse_seconds)]
    pub search_interval: Duration,

    /// How many results each query adds to a search
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=50))]
    pub search_results: u8,

    /// How many of a search's top pages to read as well
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=10))]
    pub search_fetch: u8,

    /// Do not look up the versions of packages among a search's results
    #[arg(long)]
    pub search_skip_versions: bool,
}

/// The operator's settings for `web_fetch`.
#[derive(Debug, Clone, Args)]
pub struct WebFetchSettings {
    /// web_fetch's screenshot mode where a call sets none [default: auto, for pages that needed a browser]
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = enum_parser::<ScreenshotMode>())]
    pub screenshot: Option<ScreenshotMode>,

    /// The base URL of an OpenAI-compatible API that describes screenshots
    #[arg(long, value_name = "URL", value_parser = scrapehost_net::parse_url)]
    pub vision_url: Option<Url>,

    /// The model to ask there
    #[arg(long, value_name = "NAME")]
    pub vision_model: Option<String>,

    /// Its API key
    #[arg(long, value_name = "KEY")]
    pub vision_key: Option<String>,
}

impl Default for Settings {
    /// The built-in defaults, without the environment or config.toml.
    fn default() -> Self {
        let matches = Self::augment_args(Command::new("host")).get_matches_from(["host"]);
        Self::from_arg_matches(&matches).expect("no setting is required")
    }
}

impl Settings {
    /// The body limit in bytes.
    pub fn max_body_bytes(&self) -> usize {
        self.max_body_mb.saturating_mul(1 << 20)
    }

    /// The cache directory in effect.
    pub fn cache_dir(&self) -> PathBuf {
        self.cache_dir.clone().unwrap_or_else(|| self.home.cache.clone())
    }
}
