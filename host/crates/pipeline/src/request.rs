//! The input of the pipeline.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, Method};
use schemars::JsonSchema;
use scrapehost_browser::{LoadOptions, Page, ScreenshotOptions};
use scrapehost_net::{
    CookieJar, Credentials, HopCheck, Profile, Proxy, RateLimiter, Redirects, Request,
};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{ExtractOptions, FetchedPage, Login, SharedContext};

/// One page to read.
pub struct PageRequest {
    /// Where the page comes from.
    pub source: Source,
    /// How to fetch and extract it.
    pub options: ReadOptions,
    /// When fetching and queueing must end, over all engines and attempts.
    pub deadline: Option<Instant>,
}

/// Where a page comes from.
pub enum Source {
    /// A page on the web.
    Url(Url),
    /// The content of a file.
    Bytes {
        /// The content.
        bytes: Vec<u8>,
        /// The base URL of its relative links.
        base_url: Option<Url>,
        /// Its media type, if the content does not identify it.
        content_type: Option<String>,
    },
    /// The current state of a session's page.
    LivePage {
        /// The page.
        page: Arc<Page>,
        /// The timeout for serialising it.
        timeout: Duration,
    },
    /// The [`source`](crate::PageResult::source) of an earlier result, to extract again.
    Fetched(FetchedPage),
}

/// The options that the pages of one call share.
#[derive(Clone)]
pub struct ReadOptions {
    /// The caller's identity, which scopes remembered escalations. Empty for the local user.
    pub owner: Arc<str>,
    /// The engine. Only `Auto` uses site adapters that are not named, and escalates.
    pub engine: EngineChoice,
    /// The options of the request.
    pub fetch: FetchOptions,
    /// The session or profile whose cookies the request carries.
    pub login: Option<Login>,
    /// The plugin and its options.
    pub extract: ExtractOptions,
}

impl ReadOptions {
    /// Options for the local user, with automatic routing and no credentials.
    pub fn new(extract: ExtractOptions) -> Self {
        let (owner, fetch) = Default::default();
        Self { owner, engine: EngineChoice::Auto, fetch, login: None, extract }
    }

    /// A request for `source` with these options.
    pub fn into_request(self, source: Source, deadline: Option<Instant>) -> PageRequest {
        PageRequest { source, options: self, deadline }
    }

    /// Whether requests are made on behalf of a signed-in user.
    pub fn has_credentials(&self) -> bool {
        let FetchOptions { headers, cookies, auth, .. } = &self.fetch;
        self.login.is_some()
            || auth.is_some()
            || !cookies.is_empty()
            || headers.contains_key(http::header::COOKIE)
            || headers.contains_key(http::header::AUTHORIZATION)
    }
}

/// An engine, in order of cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// One HTTP request.
    Http,
    /// A browser.
    Browser,
    /// A browser that also solves challenges.
    Stealth,
}

impl std::fmt::Display for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

// The variants' doc comments are the command line's help.
#[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EngineChoice {
    /// Site adapters, then HTTP, then a browser if the page needs one
    Auto,
    /// One request, with no JavaScript
    Http,
    /// A real browser
    Browser,
    /// A browser that hides its automation and solves challenges
    Stealth,
}

impl EngineChoice {
    /// The engine of the first attempt.
    pub(crate) fn first_engine(self) -> Engine {
        match self {
            Self::Auto | Self::Http => Engine::Http,
            Self::Browser => Engine::Browser,
            Self::Stealth => Engine::Stealth,
        }
    }
}

/// The options of a request that every engine applies, and those of each engine.
#[derive(Clone, Default)]
pub struct FetchOptions {
    /// Extra request headers.
    pub headers: HeaderMap,
    /// Extra cookies, as names and values.
    pub cookies: Vec<(String, String)>,
    /// HTTP Basic credentials.
    pub auth: Option<Credentials>,
    /// The URL whose origin receives `headers`, `cookies` and `auth`. By default, the page's URL.
    pub credential_scope: Option<Url>,
    /// A proxy that replaces the operator's.
    pub proxy: Option<Proxy>,
    /// Whether to accept any TLS certificate.
    pub skips_tls_verification: bool,
    /// Whether to obey robots.txt even if the operator's policy does not require it.
    pub obeys_robots: bool,
    /// A check on the URL and on each redirect.
    pub hop_check: Option<HopCheck>,
    /// The limiter to acquire before the page is fetched.
    pub rate_limit: Option<RateLimit>,
    /// The options of the HTTP engine.
    pub http: HttpOptions,
    /// The options of the browser engines.
    pub browser: BrowserOptions,
}

/// Spaces out the requests that share `limiter`.
#[derive(Clone)]
pub struct RateLimit {
    /// The shared limiter.
    pub limiter: Arc<RateLimiter>,
    /// The minimum time between requests. A longer `Crawl-delay` replaces it.
    pub interval: Duration,
}

/// The options of the HTTP engine. [`Request`] documents each field.
#[derive(Clone)]
#[expect(missing_docs, reason = "the fields mirror those of Request")]
pub struct HttpOptions {
    pub method: Method,
    pub body: Option<Bytes>,
    pub jar: Option<CookieJar>,
    pub impersonate: Vec<Profile>,
    pub stealthy_headers: bool,
    pub timeout: Duration,
    pub redirects: Redirects,
    pub max_redirects: Option<u32>,
    pub attempts: u32,
    pub retry_delay: Duration,
    pub http3: bool,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            method: Method::GET,
            body: None,
            jar: None,
            impersonate: vec![Profile::default()],
            stealthy_headers: true,
            timeout: Duration::from_secs(30),
            redirects: Redirects::Safe,
            max_redirects: Some(30),
            attempts: 3,
            retry_delay: Duration::from_secs(1),
            http3: false,
        }
    }
}

/// The options of the browser engines.
#[derive(Clone, Default)]
pub struct BrowserOptions {
    /// The context that the call's pages share. By default each page has a new one.
    pub context: Option<Arc<SharedContext>>,
    /// The waits of a load. By default it waits for the page's scripts to settle.
    pub load: Option<LoadOptions>,
    /// The screenshot to take after the load.
    pub screenshot: Option<ScreenshotOptions>,
    /// Whether to keep the page open as [`PageResult::view`](crate::PageResult::view).
    pub keeps_view: bool,
}

impl FetchOptions {
    /// The request for `url`. It has the credentials only if `url` is within `scope`'s origin.
    pub(crate) fn build_request(&self, scope: &Url, url: Url) -> Request {
        let http = self.http.clone();
        let request = Request {
            headers: self.headers.clone(),
            cookies: self.cookies.clone(),
            auth: self.auth.clone(),
            proxy: self.proxy.clone(),
            verify: !self.skips_tls_verification,
            method: http.method,
            body: http.body,
            jar: http.jar,
            impersonate: http.impersonate,
            stealthy_headers: http.stealthy_headers,
            timeout: http.timeout,
            redirects: http.redirects,
            max_redirects: http.max_redirects,
            attempts: http.attempts,
            retry_delay: http.retry_delay,
            http3: http.http3,
            ..Request::api(scope.clone())
        };
        request.with_url(url)
    }
}
