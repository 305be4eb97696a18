//! The host imports of one plugin call: its settings, and HTTP to its granted hosts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use http::header::{AUTHORIZATION, HOST};
use http::{HeaderName, HeaderValue};
use scrapehost_model::http::{Access, Failure, Replies, Request, Response};
use scrapehost_model::{Classify, Error, ErrorKind, Result};
use scrapehost_net::{
    BlockPage, CookieJar, HopCheck, HostPattern, Net, NetError, NetRule, Profile, Proxy, Redirects,
    Truncation, parse_url, redact,
};
use scrapehost_runtime::Plugin;
use serde::Deserialize;
use url::{Position, Url};

use crate::PluginHost;
use crate::claims::{HostGrant, parse_host_grants};
use crate::secrets::Secrets;

/// Concurrent requests in one `send-all`.
const MAX_CONCURRENT_REQUESTS: usize = 8;

const MAX_TIMEOUT_MS: u64 = 3_600_000;

#[derive(Debug, thiserror::Error)]
enum RequestError {
    #[error("its request has {0}. This is a bug in the plugin")]
    Malformed(String),
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("{host} answered with a block page of {} ({})", block_page.vendor, block_page.evidence)]
    Blocked { host: String, block_page: BlockPage },
    #[error("the reply from {host} is incomplete: {truncation}")]
    Truncated { host: String, truncation: Truncation },
    #[error(
        "its downloads are over its memory limit. If it is not looping, raise limits.memory_mb"
    )]
    MemoryLimit,
}

impl Classify for RequestError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Malformed(_) => ErrorKind::Other,
            Self::Net(error) => error.kind(),
            Self::Blocked { .. } => ErrorKind::Blocked,
            Self::Truncated { truncation: Truncation::Limit(_), .. } | Self::MemoryLimit => {
                ErrorKind::Limit
            }
            Self::Truncated { truncation: Truncation::Deadline, .. } => ErrorKind::Timeout,
            Self::Truncated { truncation: Truncation::Broken(_), .. } => ErrorKind::Unavailable,
        }
    }
}

/// A request's `options`, as wit/http.wit describes them.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    as_browser: bool,
    follow_redirects: bool,
    timeout_ms: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { as_browser: false, follow_redirects: true, timeout_ms: 20_000 }
    }
}

/// Where a plugin may connect.
#[derive(Default)]
struct AllowedHosts {
    hosts: Vec<HostPattern>,
    /// The URLs in its settings, with their credentials.
    endpoints: Vec<Url>,
}

impl AllowedHosts {
    fn check(&self, url: &Url) -> Result<(), NetError> {
        let is_same_authority =
            |endpoint: &Url| (endpoint.host(), endpoint.port()) == (url.host(), url.port());
        if self.hosts.iter().any(|host| host.matches(url))
            || self.endpoints.iter().any(is_same_authority)
        {
            return Ok(());
        }
        let host = &url[Position::BeforeHost..Position::AfterPort];
        Err(NetError::Refused(format!(
            "it was not granted the host {host}. To reach it, its plugin.toml needs hosts = [\"{host}\"]"
        )))
    }
}

struct PluginAccess {
    net: Net,
    proxy: Option<Proxy>,
    settings: BTreeMap<String, String>,
    secrets: Secrets,
    allowed_hosts: Arc<AllowedHosts>,
    /// The endpoints that the operator chose, which pass the guard.
    trusted: Vec<NetRule>,
    jar: CookieJar,
    memory_limit: usize,
}

impl PluginHost {
    /// The imports for one call of `plugin`. `proxy` replaces the operator's proxy.
    pub fn create_access(&self, plugin: &Plugin, proxy: Option<Proxy>) -> Result<Box<dyn Access>> {
        let mut values = self.resolve_settings(plugin)?;
        let (mut allowed_hosts, mut trusted) = (AllowedHosts::default(), Vec::new());
        for grant in parse_host_grants(&plugin.manifest).map_err(|fault| plugin.error(fault))? {
            match grant {
                HostGrant::Fixed(host) => allowed_hosts.hosts.push(host),
                HostGrant::Setting(name) => {
                    let Some(value) = values.get_mut(name) else { continue };
                    let url = parse_url(&value.text).map_err(|cause| {
                        Error::invalid(format!("in `{name}` of plugin {}, {cause}", plugin.name()))
                    })?;
                    value.text = redact(&url).as_str().trim_end_matches('/').into();
                    trusted.extend(value.from_operator.then(|| NetRule::for_url(&url)));
                    allowed_hosts.endpoints.push(url);
                }
            }
        }
        let mut secrets = Secrets::default();
        let settings = values.into_iter().map(|(name, value)| {
            let is_secret = plugin.manifest.settings[&name].secret;
            (name, if is_secret { secrets.register(value.text) } else { value.text })
        });
        Ok(Box::new(PluginAccess {
            net: self.0.net.clone(),
            proxy,
            settings: settings.collect(),
            secrets,
            allowed_hosts: Arc::new(allowed_hosts),
            trusted,
            jar: CookieJar::default(),
            memory_limit: (plugin.limits.memory_mb as usize) << 20,
        }))
    }
}

impl Access for PluginAccess {
    fn send_all(&self, requests: Vec<Request>) -> Replies<'_> {
        Box::pin(async move {
            let buffered_bytes = &AtomicUsize::new(0);
            let sends = requests.into_iter().enumerate().map(|(index, request)| async move {
                (
                    index,
                    self.send(request, buffered_bytes)
                        .await
                        .map_err(|error| self.to_failure(&error)),
                )
            });
            // Unordered, so that one slow request does not keep the later ones from starting.
            let mut replies: Vec<_> =
                stream::iter(sends).buffer_unordered(MAX_CONCURRENT_REQUESTS).collect().await;
            replies.sort_by_key(|(index, _)| *index);
            replies.into_iter().map(|(_, reply)| reply).collect()
        })
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.settings.get(name).cloned()
    }
}

impl PluginAccess {
    /// `buffered_bytes` counts the bodies of a batch, which are buffered until all have arrived.
    async fn send(
        &self,
        mut request: Request,
        buffered_bytes: &AtomicUsize,
    ) -> Result<Response, RequestError> {
        if buffered_bytes.load(Ordering::Relaxed) > self.memory_limit {
            return Err(RequestError::MemoryLimit);
        }
        self.secrets.substitute(&mut request);
        let mut reply = self.net.send(self.build_request(request)?).await?;
        buffered_bytes.fetch_add(reply.body.len(), Ordering::Relaxed);
        let host = reply.url.host_str().unwrap_or_default().to_owned();
        if let Some(block_page) = reply.detect_block_page() {
            return Err(RequestError::Blocked { host, block_page });
        }
        if let Some(truncation) = reply.truncation.take() {
            return Err(RequestError::Truncated { host, truncation });
        }
        let headers = (reply.headers.iter()).map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
        });
        let mut response = Response {
            status: reply.status,
            headers: headers.collect(),
            document: reply.into_document(),
        };
        self.secrets.redact_response(&mut response);
        Ok(response)
    }

    fn build_request(
        &self,
        guest_request: Request,
    ) -> Result<scrapehost_net::Request, RequestError> {
        let malformed = RequestError::Malformed;
        let options: Options = serde_json::from_str(&guest_request.options)
            .map_err(|cause| malformed(format!("options that are not valid ({cause})")))?;
        let mut request = scrapehost_net::Request::api(parse_url(&guest_request.url)?);
        request.method = (guest_request.method.to_ascii_uppercase().parse())
            .map_err(|_| malformed("a method that is not valid".into()))?;
        for (name, value) in &guest_request.headers {
            // Another `Host` would reach an ungranted site that shares the granted one's address.
            match (name.parse::<HeaderName>(), HeaderValue::from_bytes(value.as_bytes())) {
                (Ok(name), Ok(value)) if name != HOST => request.headers.append(name, value),
                _ => return Err(malformed(format!("a header {name:?} that cannot be sent"))),
            };
        }
        let endpoint =
            self.allowed_hosts.endpoints.iter().find(|url| url.origin() == request.url.origin());
        if let Some(endpoint) = endpoint.filter(|_| !request.headers.contains_key(AUTHORIZATION)) {
            // Both fail only for a URL without a host.
            let _ = request.url.set_username(endpoint.username());
            let _ = request.url.set_password(endpoint.password());
        }
        request.body = guest_request.body.map(Into::into);
        request.proxy = self.proxy.clone();
        request.jar = Some(self.jar.clone());
        request.impersonate.extend(options.as_browser.then(Profile::default));
        request.redirects =
            if options.follow_redirects { Redirects::Safe } else { Redirects::None };
        request.timeout = Duration::from_millis(options.timeout_ms.min(MAX_TIMEOUT_MS));
        request.deadline = Some(Instant::now() + request.timeout);
        // One retry covers a keep-alive connection that the server has closed.
        (request.attempts, request.retry_delay) = (2, Duration::from_millis(100));
        request.allow = self.trusted.clone();
        request.secrets = self.secrets.encodings().map(|(form, _)| form.into()).collect();
        let allowed_hosts = self.allowed_hosts.clone();
        request.check =
            Some(HopCheck::new(move |url| std::future::ready(allowed_hosts.check(&url))));
        Ok(request)
    }

    fn to_failure(&self, error: &RequestError) -> Failure {
        let mut message = error.to_string();
        self.secrets.redact_text(&mut message);
        Failure { kind: error.kind(), message }
    }
}
