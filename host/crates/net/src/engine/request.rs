//! What a caller asks of the HTTP engine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Method};
use url::Url;

use crate::{CookieJar, Credentials, NetError, NetRule, Profile, Proxy};

/// One request, with its redirects and retries.
#[derive(Clone)]
pub struct Request {
    /// Where to send it. Credentials in it act as `auth`.
    pub url: Url,
    /// Only safe methods are retried.
    pub method: Method,
    /// These win over a profile's. Those that could be secret stay with the first origin.
    pub headers: HeaderMap,
    /// The body to send.
    pub body: Option<Bytes>,
    /// Cookies for the first origin.
    pub cookies: Vec<(String, String)>,
    /// Where cookies that sites set are kept. Without one, they last for this request.
    pub jar: Option<CookieJar>,
    /// Basic credentials for the first origin.
    pub auth: Option<Credentials>,
    /// A caller's proxy, which must pass the guard. It replaces the operator's.
    pub proxy: Option<Proxy>,
    /// The browsers to pass as, one drawn for each attempt. Empty means none.
    pub impersonate: Vec<Profile>,
    /// Claim to come from Google, with a browser's headers even when not impersonating.
    pub stealthy_headers: bool,
    /// The time for one attempt, with its redirects and body.
    pub timeout: Duration,
    /// The end of all attempts.
    pub deadline: Option<Instant>,
    /// Which redirects to follow.
    pub redirects: Redirects,
    /// How many redirects to follow. `None` means any number, short of a loop.
    pub max_redirects: Option<u32>,
    /// Attempts in all. There is always one.
    pub attempts: u32,
    /// The pause between attempts.
    pub retry_delay: Duration,
    /// Check certificates.
    pub verify: bool,
    /// Use HTTP/3 and nothing else.
    pub http3: bool,
    /// A body limit below the operator's.
    pub max_body_bytes: Option<usize>,
    /// A further check on the first URL and on each redirect.
    pub check: Option<HopCheck>,
    /// Endpoints that the operator configured, allowed for this request alone. Never fill this
    /// from a tool's arguments.
    pub allow: Vec<NetRule>,
    /// Keys that this request holds, in each form, to be kept out of recordings.
    pub secrets: Vec<String>,
    /// The memory budget that the response body is charged to.
    pub body_budget: Option<Arc<dyn BodyBudget>>,
}

/// Admission control for the memory of one response body.
pub trait BodyBudget: Send + Sync {
    /// Waits until the body may occupy `byte_count` bytes in total.
    fn reserve(&self, byte_count: usize) -> BoxFuture<'_, ()>;
}

impl Request {
    /// A GET that passes as Chrome, with the defaults of the `get` tool.
    pub fn get(url: Url) -> Self {
        Self { impersonate: vec![Profile::default()], stealthy_headers: true, ..Self::api(url) }
    }

    /// A GET under Scrapehost's own name.
    pub fn api(url: Url) -> Self {
        Self {
            url,
            method: Method::GET,
            headers: HeaderMap::new(),
            body: None,
            cookies: Vec::new(),
            jar: None,
            auth: None,
            proxy: None,
            impersonate: Vec::new(),
            stealthy_headers: false,
            timeout: Duration::from_secs(30),
            deadline: None,
            redirects: Redirects::Safe,
            max_redirects: Some(30),
            attempts: 3,
            retry_delay: Duration::from_secs(1),
            verify: true,
            http3: false,
            max_body_bytes: None,
            check: None,
            allow: Vec::new(),
            secrets: Vec::new(),
            body_budget: None,
        }
    }
}

/// Which redirects to follow. Every hop passes the guard whatever the mode, and the status code
/// decides whether the method is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Redirects {
    /// Return the redirect itself.
    None,
    /// Follow, but never from a public first URL to an address that is not public.
    #[default]
    Safe,
    /// Follow any that the guard allows.
    All,
}

/// A caller's check on every URL of a request. It runs before the name is looked up, so a refused
/// name leaks nothing through DNS.
#[derive(Clone)]
pub struct HopCheck(Arc<dyn Fn(Url) -> BoxFuture<'static, Result<(), NetError>> + Send + Sync>);

impl HopCheck {
    /// Wraps a function whose error, such as [`NetError::Refused`], ends the request.
    pub fn new<F>(check: impl Fn(Url) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), NetError>> + Send + 'static,
    {
        Self(Arc::new(move |url| check(url).boxed()))
    }

    /// Checks one URL.
    pub async fn run(&self, url: &Url) -> Result<(), NetError> {
        self.0(url.clone()).await
    }
}
