//! The parameters that are fixed when a browser context is created.

use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use scrapehost_browser::{ContextOptions, Cookie, LaunchOptions, LoadOptions};
use scrapehost_model::{Error, Result, WarningCode, Warnings};
use scrapehost_net::{NetError, Proxy, parse_url};
use scrapehost_pipeline::ContextSpec;
use scrapehost_schema as schema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use super::context::apply_additional_args;

/// The address of a running browser. `Debug` does not show it, as it may hold a token.
#[derive(Clone)]
pub struct CdpUrl(pub Url);

impl FromStr for CdpUrl {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        let url = Url::parse(text.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "ws" | "wss" | "http" | "https"));
        let advice = "cdp_url must be a ws, wss, http or https URL, such as http://127.0.0.1:9222";
        url.map(Self).ok_or_else(|| NetError::Invalid(advice.into()))
    }
}

impl std::fmt::Debug for CdpUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CdpUrl").finish_non_exhaustive()
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct LaunchArgs {
    #[schemars(extend("default" = true))]
    headless: Option<bool>,
    real_chrome: Option<bool>,
    executable_path: Option<PathBuf>,
    /// Attach to a running browser.
    cdp_url: Option<String>,
    useragent: Option<String>,
    locale: Option<String>,
    timezone_id: Option<String>,
    /// As in Playwright: {name, value, url}
    #[serde(default)]
    cookies: Vec<Map<String, Value>>,
    /// A URL, or {server, username, password}.
    proxy: Option<ProxyArg>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
enum ProxyArg {
    Url(String),
    Parts(Map<String, Value>),
}

#[derive(Deserialize, JsonSchema)]
struct ProxyParts {
    server: String,
    username: Option<String>,
    password: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CookieArg {
    name: String,
    value: String,
    url: Option<String>,
    domain: Option<String>,
    path: Option<String>,
    #[schemars(extend("x-aliases" = ["expirationDate", "expiry"]))]
    expires: Option<f64>,
    http_only: Option<bool>,
    secure: Option<bool>,
    #[schemars(extend("enum" = ["Lax", "None", "Strict", "no_restriction", "unspecified"]))]
    same_site: Option<String>,
    partition_key: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct StealthArgs {
    /// Pass a Cloudflare challenge; may take 60 s.
    pub solve_cloudflare: Option<bool>,
    /// Add noise to canvas reads.
    hide_canvas: Option<bool>,
    block_webrtc: Option<bool>,
    #[schemars(extend("default" = true))]
    allow_webgl: Option<bool>,
    /// Playwright context options, such as viewport.
    #[serde(default)]
    additional_args: Map<String, Value>,
}

/// A context's specification, and the defaults of the loads in it.
pub(crate) struct BrowserSetup {
    pub spec: ContextSpec,
    pub load_options: LoadOptions,
}

impl LaunchArgs {
    /// A cookie that names no site is scoped to `only_url`, if the call has just one URL.
    pub fn to_setup(
        &self,
        stealth: &StealthArgs,
        only_url: Option<&Url>,
        warnings: &mut Warnings,
    ) -> Result<BrowserSetup> {
        let mut spec = ContextSpec {
            launch: LaunchOptions {
                headful: self.headless == Some(false),
                real_chrome: self.real_chrome == Some(true),
                executable: self.executable_path.clone(),
                no_webgl: stealth.allow_webgl == Some(false),
                ..LaunchOptions::default()
            },
            context: ContextOptions {
                proxy: self.parse_proxy(warnings)?,
                user_agent: self.useragent.as_deref().map(parse_user_agent).transpose()?,
                locale: self.locale.as_deref().map(parse_locale).transpose()?,
                timezone: self.timezone_id.as_deref().map(|zone| zone.trim().into()),
                hide_canvas: stealth.hide_canvas == Some(true),
                block_webrtc: stealth.block_webrtc == Some(true),
                ..ContextOptions::default()
            },
            cookies: self
                .cookies
                .iter()
                .map(|fields| parse_cookie(fields, only_url))
                .collect::<Result<_>>()?,
        };
        if let Some(url) = &self.cdp_url {
            if spec.launch != LaunchOptions::default() {
                warnings.push(
                    WarningCode::IgnoredParameter,
                    "headless, real_chrome, executable_path and allow_webgl do not apply to a \
                     running browser, and were ignored.",
                );
            }
            spec.launch =
                LaunchOptions { remote: Some(url.parse::<CdpUrl>()?.0), ..Default::default() };
        }
        let mut setup = BrowserSetup { spec, load_options: LoadOptions::default() };
        apply_additional_args(&stealth.additional_args, &mut setup)?;
        Ok(setup)
    }

    pub fn parse_proxy(&self, warnings: &mut Warnings) -> Result<Option<Proxy>> {
        Ok(match &self.proxy {
            None => None,
            Some(ProxyArg::Url(url)) => Some(url.parse()?),
            Some(ProxyArg::Parts(parts)) => {
                let ProxyParts { server, username, password } =
                    schema::parse(parts.clone().into(), "proxy", warnings)?;
                let proxy: Proxy = server.parse()?;
                Some(match username.is_some() || password.is_some() {
                    true => proxy.with_credentials(
                        username.unwrap_or_default(),
                        password.unwrap_or_default(),
                    ),
                    false => proxy,
                })
            }
        })
    }

    /// The names of those that were given a value other than their default, except `proxy`.
    pub fn list_given(&self) -> Vec<&'static str> {
        select_names([
            ("headless", self.headless == Some(false)),
            ("real_chrome", self.real_chrome == Some(true)),
            ("executable_path", self.executable_path.is_some()),
            ("cdp_url", self.cdp_url.is_some()),
            ("useragent", self.useragent.is_some()),
            ("locale", self.locale.is_some()),
            ("timezone_id", self.timezone_id.is_some()),
            ("cookies", !self.cookies.is_empty()),
        ])
    }
}

impl StealthArgs {
    /// As [`LaunchArgs::list_given`], except `solve_cloudflare`, which a call may set.
    pub fn list_given(&self) -> Vec<&'static str> {
        select_names([
            ("hide_canvas", self.hide_canvas == Some(true)),
            ("block_webrtc", self.block_webrtc == Some(true)),
            ("allow_webgl", self.allow_webgl == Some(false)),
            ("additional_args", !self.additional_args.is_empty()),
        ])
    }
}

pub(super) fn select_names<const N: usize>(flags: [(&'static str, bool); N]) -> Vec<&'static str> {
    flags.into_iter().filter_map(|(name, is_given)| is_given.then_some(name)).collect()
}

fn parse_cookie(fields: &Map<String, Value>, only_url: Option<&Url>) -> Result<Cookie> {
    // Cookies exported from a browser have further fields, none of which matters.
    let mut cookie: CookieArg =
        schema::parse(fields.clone().into(), "cookies[]", &mut Warnings::default())?;
    cookie.url = cookie.url.as_deref().map(parse_url).transpose()?.map(String::from);
    if cookie.url.is_none() && cookie.domain.is_none() {
        let missing =
            || Error::invalid(format!("the cookie {:?} needs a url or a domain", cookie.name));
        cookie.url = Some(only_url.ok_or_else(missing)?.origin().ascii_serialization());
    }
    cookie.path.get_or_insert_with(|| "/".into());
    cookie.expires.take_if(|seconds| *seconds <= 0.0);
    cookie.same_site = match cookie.same_site.as_deref() {
        Some("no_restriction") => Some("None".into()),
        Some("unspecified") => None,
        _ => cookie.same_site,
    };
    if cookie.same_site.as_deref() == Some("None") || cookie.partition_key.is_some() {
        // The browser silently drops such a cookie unless it is secure.
        cookie.secure = Some(true);
    }
    let mut fields = json!(cookie);
    fields
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    if let Some(site) = cookie.partition_key {
        fields["partitionKey"] = json!({"topLevelSite": site, "hasCrossSiteAncestor": false});
    }
    serde_json::from_value(fields)
        .map_err(|cause| Error::invalid(format!("a cookie is not valid: {cause}")))
}

/// A user agent that is a valid header value.
pub(crate) fn parse_user_agent(text: &str) -> Result<String> {
    match text.trim() {
        agent if agent.contains(char::is_control) => {
            Err(Error::invalid("a user agent must be one line of text"))
        }
        agent => Ok(agent.into()),
    }
}

/// A language tag, also from the spelling that POSIX systems use, such as `de_DE.UTF-8`.
pub(super) fn parse_locale(text: &str) -> Result<String> {
    let tag = text.trim().split('.').next().unwrap_or_default().replace('_', "-");
    let is_part = |part: &str| {
        (1..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric())
    };
    let is_language =
        tag.split('-').next().is_some_and(|language| (2..=3).contains(&language.len()));
    match is_language && tag.split('-').all(is_part) {
        true => Ok(tag),
        false => Err(Error::invalid("`locale` must be one language tag, such as de-DE")),
    }
}
