//! The parameters of one browser load. A session's values are the defaults for a call.

use std::time::Duration;

use http::HeaderMap;
use schemars::JsonSchema;
use scrapehost_browser::{LoadOptions, RequestRules, SelectorState};
use scrapehost_model::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::http::parse_header_map;

/// The browser sets these itself, and fails a request in which they are changed.
const RESERVED_HEADERS: [&str; 9] = [
    "host",
    "content-length",
    "connection",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum StateArg {
    Attached,
    Detached,
    Visible,
    Hidden,
}

/// When a page counts as ready.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct WaitArgs {
    /// For each wait, in ms.
    #[schemars(range(min = 0, max = 600_000), extend("default" = 30000))]
    timeout: Option<f64>,
    /// Final delay, in ms.
    #[schemars(range(min = 0, max = 600_000))]
    wait: Option<f64>,
    /// CSS.
    wait_selector: Option<String>,
    #[schemars(extend("default" = "attached"))]
    wait_selector_state: Option<StateArg>,
    /// Wait for 500 ms of no requests.
    network_idle: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct LoadArgs {
    #[serde(flatten)]
    waits: WaitArgs,
    /// Sent to the URL's own site only.
    #[serde(default)]
    extra_headers: Map<String, Value>,
    /// Send a Google referer.
    #[schemars(extend("default" = true))]
    google_search: Option<bool>,
    /// Skip images, fonts, media, styles.
    disable_resources: Option<bool>,
}

impl From<WaitArgs> for LoadArgs {
    fn from(waits: WaitArgs) -> Self {
        Self { waits, ..Self::default() }
    }
}

impl LoadArgs {
    /// `base`, overridden by the arguments that are set.
    pub fn apply_to(&self, base: &LoadOptions) -> Result<LoadOptions> {
        let waits = &self.waits;
        let to_duration = |millis: f64| Duration::from_secs_f64(millis / 1000.0);
        let state = waits.wait_selector_state.map(|state| match state {
            StateArg::Attached => SelectorState::Attached,
            StateArg::Detached => SelectorState::Detached,
            StateArg::Visible => SelectorState::Visible,
            StateArg::Hidden => SelectorState::Hidden,
        });
        let mut headers = base.rules.headers.clone();
        headers.extend(parse_browser_headers(&self.extra_headers, "extra_headers")?);
        Ok(LoadOptions {
            rules: RequestRules {
                headers,
                disable_resources: self.disable_resources.unwrap_or(base.rules.disable_resources),
                navigation_check: base.rules.navigation_check.clone(),
            },
            google_referer: self.google_search.unwrap_or(base.google_referer),
            // Zero means "no timeout" in Playwright, and here would always fail.
            timeout: waits.timeout.filter(|ms| *ms > 0.0).map_or(base.timeout, to_duration),
            network_idle: waits.network_idle.unwrap_or(base.network_idle),
            wait_selector: waits.wait_selector.clone().or_else(|| base.wait_selector.clone()),
            wait_selector_state: state.unwrap_or(base.wait_selector_state),
            wait: waits.wait.map_or(base.wait, to_duration),
            ..base.clone()
        })
    }
}

pub(super) fn parse_browser_headers(
    fields: &Map<String, Value>,
    parameter: &str,
) -> Result<HeaderMap> {
    let headers = parse_header_map(fields, parameter)?;
    match RESERVED_HEADERS.iter().find(|name| headers.contains_key(**name)) {
        Some(name) => Err(Error::invalid(format!(
            "a browser sets the header `{name}` itself; remove it from `{parameter}`"
        ))),
        None => Ok(headers),
    }
}
