//! Groups of parameters that several tools share.

mod context;
mod extraction;
mod http;
mod launch;
mod load;

use schemars::JsonSchema;
use scrapehost_model::Result;
use scrapehost_pipeline::{FetchOptions, Login, Pipeline};
use serde::Deserialize;
use serde_json::{Map, Value};

pub(crate) use self::extraction::{ContentScope, ExtractionArgs, WholePageArgs};
pub use self::http::parse_headers;
pub(crate) use self::http::{HttpArgs, flatten_pairs};
pub use self::launch::CdpUrl;
pub(crate) use self::launch::{BrowserSetup, LaunchArgs, StealthArgs, parse_user_agent};
pub(crate) use self::load::{LoadArgs, WaitArgs};
use crate::Call;

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct LoginArgs {
    /// Use this session's login.
    pub session_id: Option<String>,
    /// Use this saved login.
    pub profile: Option<String>,
}

impl LoginArgs {
    pub async fn resolve(&self, pipeline: &Pipeline, call: &Call) -> Result<Option<Login>> {
        pipeline
            .resolve_login(&call.caller.owner, self.session_id.as_deref(), self.profile.as_deref())
            .await
    }
}

// The request parameters that every engine applies.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RequestArgs {
    #[serde(default)]
    headers: Map<String, Value>,
    /// Name to value.
    #[serde(default)]
    cookies: Map<String, Value>,
    /// An http, https or socks URL.
    proxy: Option<String>,
}

impl RequestArgs {
    pub fn to_fetch_options(&self) -> Result<FetchOptions> {
        Ok(FetchOptions {
            headers: http::parse_header_map(&self.headers, "headers")?,
            cookies: flatten_pairs(&self.cookies, "cookies")?,
            proxy: self.proxy.as_deref().map(str::parse).transpose()?,
            ..FetchOptions::default()
        })
    }
}
