//! The parameters of the HTTP tools.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use schemars::JsonSchema;
use scrapehost_model::{Error, Result, WarningCode, Warnings};
use scrapehost_net::{Credentials, Profile, Redirects, parse_url};
use scrapehost_pipeline::{FetchOptions, HttpOptions};
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::RequestArgs;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct HttpArgs {
    /// chrome, edge, safari, firefox, a version (chrome146), none, or a list to pick from.
    #[schemars(extend("default" = "chrome", "x-null" = "none"))]
    impersonate: Option<OneOrMany>,
    /// Added to the query.
    #[serde(default)]
    params: Map<String, Value>,
    #[serde(flatten)]
    request: RequestArgs,
    /// Seconds per attempt.
    #[schemars(range(min = 0, max = 3600), extend("default" = 30))]
    timeout: Option<f64>,
    /// safe refuses a hop from a public to a private address.
    #[schemars(extend("default" = "safe"))]
    follow_redirects: Option<Follow>,
    /// -1 for no limit.
    #[schemars(range(min = -1), extend("default" = 30))]
    max_redirects: Option<i64>,
    /// Attempts in all.
    #[schemars(extend("default" = 3))]
    retries: Option<u32>,
    /// Seconds.
    #[schemars(range(min = 0, max = 3600), extend("default" = 1))]
    retry_delay: Option<f64>,
    proxy_auth: Option<CredentialArgs>,
    /// Basic credentials.
    auth: Option<CredentialArgs>,
    /// Check certificates.
    #[serde(default = "scrapehost_schema::default_true")]
    verify: bool,
    /// HTTP/3 only.
    #[serde(default)]
    http3: bool,
    /// Send browser-like headers.
    #[serde(default = "scrapehost_schema::default_true")]
    stealthy_headers: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Follow {
    Flag(bool),
    Mode(FollowMode),
}

// The last two are libcurl's names, and follow as `All` does.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FollowMode {
    Safe,
    All,
    ObeyCode,
    FirstOnly,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(super) struct CredentialArgs {
    username: String,
    password: String,
}

impl HttpArgs {
    /// `url` with `params` added to its query.
    pub fn build_url(&self, url: &str) -> Result<Url> {
        let mut url = parse_url(url)?;
        let params = flatten_pairs(&self.params, "params")?;
        if !params.is_empty() {
            url.query_pairs_mut().extend_pairs(params);
        }
        Ok(url)
    }

    pub fn to_fetch_options(&self, warnings: &mut Warnings) -> Result<FetchOptions> {
        flatten_pairs(&self.params, "params")?;
        let mut options = self.request.to_fetch_options()?;
        options.auth = self.auth.clone().map(Credentials::from);
        options.skips_tls_verification = !self.verify;
        if let Some(CredentialArgs { username, password }) = self.proxy_auth.clone() {
            let proxy =
                options.proxy.ok_or_else(|| Error::invalid("`proxy_auth` needs `proxy`"))?;
            options.proxy = Some(proxy.with_credentials(username, password));
        }
        let defaults = HttpOptions::default();
        options.http = HttpOptions {
            impersonate: self
                .impersonate
                .as_ref()
                .map_or(Ok(defaults.impersonate), parse_profiles)?,
            stealthy_headers: self.stealthy_headers,
            http3: self.http3,
            redirects: match self.follow_redirects {
                None | Some(Follow::Mode(FollowMode::Safe)) => Redirects::Safe,
                Some(Follow::Flag(false)) => Redirects::None,
                Some(Follow::Flag(true) | Follow::Mode(_)) => Redirects::All,
            },
            max_redirects: self
                .max_redirects
                .map_or(defaults.max_redirects, |limit| u32::try_from(limit).ok()),
            // Zero means "no timeout" in curl and many clients, and here would always fail.
            timeout: self
                .timeout
                .filter(|seconds| *seconds > 0.0)
                .map_or(defaults.timeout, Duration::from_secs_f64),
            attempts: self.retries.unwrap_or(defaults.attempts).max(1),
            retry_delay: self.retry_delay.map_or(defaults.retry_delay, Duration::from_secs_f64),
            ..defaults
        };
        let substitutions = options.http.impersonate.iter().filter_map(Profile::substitution);
        warnings.push_all(WarningCode::ValueReplaced, substitutions);
        Ok(options)
    }
}

impl From<CredentialArgs> for Credentials {
    fn from(CredentialArgs { username, password }: CredentialArgs) -> Self {
        Self { username, password }
    }
}

/// Validates header names and values. `parameter` names their source in messages.
pub fn parse_headers(
    pairs: impl IntoIterator<Item = (String, String)>,
    parameter: &str,
) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let invalid = |part: &str| {
            Error::invalid(format!(
                "the header {name:?} has a character that no header's {part} may hold"
            ))
        };
        let key = HeaderName::try_from(name.trim()).map_err(|_| invalid("name"))?;
        let value = HeaderValue::try_from(value.trim()).map_err(|_| invalid("value"))?;
        headers
            .try_append(key, value)
            .map_err(|_| Error::invalid(format!("`{parameter}` has too many entries")))?;
    }
    Ok(headers)
}

pub(super) fn parse_header_map(fields: &Map<String, Value>, parameter: &str) -> Result<HeaderMap> {
    parse_headers(flatten_pairs(fields, parameter)?, parameter)
}

fn parse_profiles(names: &OneOrMany) -> Result<Vec<Profile>> {
    let names = match names {
        OneOrMany::One(name)
            if ["none", "null", "false"].contains(&name.trim().to_lowercase().as_str()) =>
        {
            &[][..]
        }
        OneOrMany::One(name) => std::slice::from_ref(name),
        OneOrMany::Many(names) => names,
    };
    names.iter().map(|name| Ok(name.parse::<Profile>()?)).collect()
}

/// An object as name and value pairs. A list repeats its name, and null leaves it out.
pub(crate) fn flatten_pairs(
    fields: &Map<String, Value>,
    parameter: &str,
) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for (name, value) in fields {
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            match value {
                Value::Null => {}
                Value::String(text) => pairs.push((name.clone(), text.clone())),
                Value::Number(_) | Value::Bool(_) => pairs.push((name.clone(), value.to_string())),
                _ => {
                    return Err(Error::invalid(format!(
                        "`{parameter}.{name}` must be text, a number or a list of them"
                    )));
                }
            }
        }
    }
    Ok(pairs)
}
