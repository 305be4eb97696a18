//! HTTP requests, through the host and only to granted hosts.
//!
//! ```no_run
//! use scrapehost_sdk::{Value, http};
//!
//! let tides: Value = http::get("https://api.example.com/tides").query("port", "Cork").json()?;
//! # Ok::<(), scrapehost_sdk::Error>(())
//! ```

use std::fmt::Display;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::shared::types;
use crate::site_adapter::bindings::scrapehost::plugin::http as wit;
use crate::{Document, Error, ErrorKind, Result, Url};

/// Starts a GET request.
pub fn get(url: impl Display) -> Request {
    Request::new("GET", url)
}

/// Starts a POST request.
pub fn post(url: impl Display) -> Request {
    Request::new("POST", url)
}

/// Sends requests side by side, and gives their results in the same order. If they would pass the
/// call's limit on requests, none is sent.
pub fn send_all(requests: impl IntoIterator<Item = Request>) -> Result<Vec<Result<Response>>> {
    let requests: Vec<_> = requests.into_iter().map(Request::into_wit).collect();
    let replies = wit::send_all(&requests).map_err(Error::from_wit)?;
    Ok(replies.into_iter().map(Response::from_wit).collect())
}

/// A request that has not been sent yet.
#[derive(Debug, Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    method: String,
    url: Url,
    headers: Vec<(String, String)>,
    body: Option<Vec<u8>>,
    options: Map<String, Value>,
}

impl Request {
    /// Starts a request with any method.
    pub fn new(method: &str, url: impl Display) -> Self {
        let url = url.to_string().into();
        Self { method: method.into(), url, headers: Vec::new(), body: None, options: Map::new() }
    }

    /// Sets a query parameter.
    pub fn query(mut self, name: &str, value: impl Display) -> Self {
        self.url = self.url.with_query(name, value);
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Display) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Sets the body and its media type.
    pub fn body(mut self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        self.body = Some(body.into());
        self.header("content-type", content_type)
    }

    /// Sets a JSON body.
    pub fn json_body(self, value: &Value) -> Self {
        self.body("application/json", value.to_string())
    }

    /// Sets a form as the body.
    pub fn form(self, fields: &[(&str, &str)]) -> Self {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.body("application/x-www-form-urlencoded", form)
    }

    /// Presents Chrome's handshake and headers, in place of Scrapehost's own name.
    pub fn like_browser(self) -> Self {
        self.option("as_browser", true)
    }

    /// Returns a redirect as the response.
    pub fn without_redirects(self) -> Self {
        self.option("follow_redirects", false)
    }

    /// Sets the time for the request and its redirects, which is otherwise 20 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.option("timeout_ms", u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX))
    }

    /// Sends the request and waits. Any status is a response: see [`Response::ok`].
    pub fn send(self) -> Result<Response> {
        Response::from_wit(wit::send(&self.into_wit()))
    }

    /// Sends the request, and reads a successful reply as JSON.
    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        self.send()?.ok()?.json()
    }

    /// Sends the request, and returns the text of a successful reply.
    pub fn text(self) -> Result<String> {
        Ok(self.send()?.ok()?.text()?.into())
    }

    fn option(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options.insert(name.into(), value.into());
        self
    }

    fn into_wit(self) -> wit::Request {
        let Self { method, url, headers, body, options } = self;
        let options = Value::Object(options).to_string();
        wit::Request { method, url: url.to_string(), headers, body, options }
    }
}

/// The last reply to a request.
#[derive(Debug, Clone)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The final URL, the media type and the body.
    pub document: Document,
}

impl Response {
    /// The URL that answered, after redirects.
    pub fn url(&self) -> Url {
        self.document.url.as_deref().unwrap_or_default().into()
    }

    /// The first value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// This response if its status is 2xx, or else an error of the kind that the status means.
    pub fn ok(self) -> Result<Self> {
        let (kind, meaning) = match self.status {
            200..=299 => return Ok(self),
            401 | 403 => (ErrorKind::Denied, "refused the request"),
            404 | 410 => (ErrorKind::NotFound, "has no such item"),
            429 => (ErrorKind::RateLimited, "is limiting the rate of requests"),
            500.. => (ErrorKind::Unavailable, "is out of order"),
            _ => (ErrorKind::Other, "did not answer as expected"),
        };
        let message = format!("{} {meaning} (HTTP {})", self.url().host(), self.status);
        let hint = match self.header("retry-after").and_then(|wait| wait.parse::<u64>().ok()) {
            Some(seconds) => Some(format!("try again in {seconds} s")),
            None => (self.status == 429 || self.status >= 500).then(|| "try again later".into()),
        };
        Err(Error { kind, message, hint })
    }

    /// The body as text, or an error if it is of a binary type.
    pub fn text(&self) -> Result<&str> {
        if self.document.bytes().is_empty() { Ok("") } else { self.document.text() }
    }

    /// The body, read as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.document.bytes()).map_err(|cause| {
            let (url, found) = (self.url(), &self.document.content_type);
            let message = format!("{} sent {found} of an unexpected shape ({cause})", url.host());
            Error::new(ErrorKind::Unavailable, message)
        })
    }

    fn from_wit(reply: Result<wit::Response, types::Error>) -> Result<Self> {
        let wit::Response { status, headers, document } = reply.map_err(Error::from_wit)?;
        Ok(Self { status, headers, document })
    }
}
