//! What a caller can choose, grouped by how long the choice lasts: for a browser process, for a
//! context, or for one load.

use std::path::PathBuf;
use std::time::Duration;

use http::HeaderMap;
use scrapehost_net::{Credentials, HopCheck, Proxy};
use serde::Deserialize;
use tokio::time::Instant;
use url::Url;

/// What the operator chose.
#[derive(Debug, Clone)]
pub struct BrowserSettings {
    /// The browser to run. Without one, the usual places are searched.
    pub executable: Option<PathBuf>,
    /// Further browsers that a call may name.
    pub allowed_executables: Vec<PathBuf>,
    /// A running browser to use in place of a local one. The guard allows it for this alone.
    pub remote: Option<Url>,
    /// Files that list hosts to block, besides the built-in list.
    pub block_lists: Vec<PathBuf>,
    /// Where named profiles are kept.
    pub profiles_dir: PathBuf,
    /// Where what was learned about each browser is kept.
    pub cache_dir: PathBuf,
    /// The most bytes of a document that are read.
    pub max_body_bytes: usize,
    /// How long an unused browser stays warm.
    pub idle_timeout: Duration,
}

/// Which browser to use. Calls that agree on these share a process.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct LaunchOptions {
    /// Show the window.
    pub headful: bool,
    /// Use Google Chrome and no other build.
    pub real_chrome: bool,
    /// Use this program, which must have been found or listed.
    pub executable: Option<PathBuf>,
    /// Attach to this running browser. The other fields then do nothing.
    pub remote: Option<Url>,
    /// Turn WebGL off.
    pub no_webgl: bool,
    /// Keep cookies and storage under this name. The context then has a process to itself.
    pub profile: Option<Profile>,
}

/// A named profile.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Profile {
    /// Whose it is. Empty for the local user.
    pub owner: String,
    /// What its owner calls it.
    pub name: String,
}

/// The size of a page's window, in CSS pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub struct Viewport {
    /// Its width.
    pub width: u32,
    /// Its height.
    pub height: u32,
}

/// A place to report to pages.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Geolocation {
    /// Degrees north.
    pub latitude: f64,
    /// Degrees east.
    pub longitude: f64,
    /// Metres.
    pub accuracy: Option<f64>,
}

/// How the pages of one context look and connect.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ContextOptions {
    /// The caller's proxy.
    pub proxy: Option<Proxy>,
    /// In place of the browser's own.
    pub user_agent: Option<String>,
    /// A BCP 47 tag, in place of the system's.
    pub locale: Option<String>,
    /// An IANA zone, in place of the system's.
    pub timezone: Option<String>,
    /// Without one, pages fill a maximised window.
    pub viewport: Option<Viewport>,
    /// Device pixels for each CSS pixel.
    pub device_scale_factor: Option<f64>,
    /// Lay pages out as a phone does.
    pub mobile: bool,
    /// Report a touch screen.
    pub touch: bool,
    /// CSS media features and their values, such as `prefers-color-scheme`.
    pub media_features: Vec<(String, String)>,
    /// Where pages are told they are.
    pub geolocation: Option<Geolocation>,
    /// Permissions granted to every page, by their names in the Permissions API.
    pub permissions: Vec<String>,
    /// Accept any certificate.
    pub ignore_certificate_errors: bool,
    /// Do not run pages' scripts.
    pub no_javascript: bool,
    /// Ignore pages' content security policies.
    pub bypass_csp: bool,
    /// The answer to an HTTP authentication challenge from the site that was asked for.
    pub http_credentials: Option<Credentials>,
    /// Add noise to canvas reads.
    pub hide_canvas: bool,
    /// Keep WebRTC from contacting any server.
    pub block_webrtc: bool,
    /// Someone will act on the pages: keep popups, leave questions open and log requests.
    pub interactive: bool,
}

/// What a tab may request, and what it adds to its requests.
#[derive(Clone, Default)]
pub struct RequestRules {
    /// Sent to the site that was asked for, and to no third party: they may be credentials.
    pub headers: HeaderMap,
    /// Drop what a page needs only for its looks, and its beacons and WebSockets.
    pub disable_resources: bool,
    /// Runs before each navigation of the top frame, after the guard.
    pub navigation_check: Option<HopCheck>,
}

/// What `wait_selector` waits for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SelectorState {
    /// There is a match.
    #[default]
    Attached,
    /// There is none.
    Detached,
    /// The first match can be seen.
    Visible,
    /// There is none, or the first cannot be seen.
    Hidden,
}

/// How one URL is loaded.
#[derive(Clone)]
pub struct LoadOptions {
    /// What the page may request.
    pub rules: RequestRules,
    /// Arrive as if from a Google search, unless the headers have a `Referer`.
    pub google_referer: bool,
    /// The limit on each wait.
    pub timeout: Duration,
    /// When the whole load must be over.
    pub deadline: Option<Instant>,
    /// Wait until the network has been quiet for half a second.
    pub network_idle: bool,
    /// Wait briefly for the data that the page's scripts are fetching, and for them to draw it.
    pub settle: bool,
    /// Try to get past a Cloudflare challenge.
    pub solve_cloudflare: bool,
    /// Wait for this selector.
    pub wait_selector: Option<String>,
    /// The state that it must reach.
    pub wait_selector_state: SelectorState,
    /// A last pause.
    pub wait: Duration,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self {
            rules: RequestRules::default(),
            google_referer: true,
            timeout: Duration::from_secs(30),
            deadline: None,
            network_idle: false,
            settle: false,
            solve_cloudflare: false,
            wait_selector: None,
            wait_selector_state: SelectorState::default(),
            wait: Duration::ZERO,
        }
    }
}
