//! One step of a request, and how a redirect turns it into the next.

use std::collections::HashMap;

use bytes::Bytes;
use http::header::{
    AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, LOCATION, TRANSFER_ENCODING,
};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::{CONTROLS, percent_encode};
use url::Url;

use crate::guard::Target;
use crate::urls::require_http;
use crate::{CookieJar, Credentials, NetError, Redirects, Request, redact};

/// The caller's headers that follow a redirect to another origin. Any other could be an API key.
const HARMLESS_HEADERS: [&str; 8] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-type",
    "range",
    "referer",
    "user-agent",
];

/// Sites send a visitor back to one URL a few times to set cookies, but not this often.
const VISITS_IN_A_LOOP: u32 = 10;

pub(crate) struct Hop<'a> {
    request: &'a Request,
    pub url: Url,
    pub method: Method,
    pub body: Option<Bytes>,
    headers: HeaderMap,
    redirects: u32,
    visits: HashMap<Url, u32>,
}

impl<'a> Hop<'a> {
    pub fn secrets(&self) -> &[String] {
        &self.request.secrets
    }

    pub fn first(request: &'a Request) -> Result<Self, NetError> {
        let url = &request.url;
        require_http(url)?;
        let mut headers = request.headers.clone();
        // The transport frames the body. A caller's wrong length would cut it or hang the server.
        headers.remove(CONTENT_LENGTH);
        headers.remove(TRANSFER_ENCODING);
        let in_url = Credentials::of(url);
        if let Some(credentials) = request.auth.as_ref().or(in_url.as_ref()) {
            headers.entry(AUTHORIZATION).or_insert(secret(credentials.basic().as_bytes())?);
        }
        let (method, body) = (request.method.clone(), request.body.clone());
        Ok(Self {
            request,
            url: redact(url),
            method,
            body,
            headers,
            redirects: 0,
            visits: HashMap::new(),
        })
    }

    /// The host and port, for messages.
    pub fn target(&self) -> String {
        Target::of(&self.url).map(|target| target.to_string()).unwrap_or_default()
    }

    /// The caller's headers that this hop may carry, with its cookies.
    pub fn own_headers(&self, jar: &CookieJar) -> Result<HeaderMap, NetError> {
        let given = if keeps_secrets(&self.request.url, &self.url) {
            &self.request.cookies[..]
        } else {
            &[]
        };
        let cookies = jar.build_header(&self.url, given, self.redirects == 0);
        let mut headers = self.headers.clone();
        if !cookies.is_empty() {
            let mut parts: Vec<_> =
                self.headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
            parts.push(cookies.as_bytes());
            headers.insert(COOKIE, secret(&parts.join(&b"; "[..]))?);
        }
        Ok(headers)
    }

    /// Where a reply redirects to, if it does and the request follows redirects.
    pub fn location<'h>(&self, status: u16, headers: &'h HeaderMap) -> Option<&'h HeaderValue> {
        let follows =
            matches!(status, 301..=303 | 307 | 308) && self.request.redirects != Redirects::None;
        headers.get(LOCATION).filter(|_| follows)
    }

    /// Becomes the next hop, as the Fetch standard says.
    pub fn follow(&mut self, status: u16, location: &HeaderValue) -> Result<(), NetError> {
        let next = self.resolve(location).map_err(|cause| NetError::BadRedirect {
            target: self.target(),
            cause: Box::new(cause),
        })?;
        if let Some(limit) = self.request.max_redirects.filter(|&limit| self.redirects >= limit) {
            return Err(NetError::TooManyRedirects { target: self.target(), limit });
        }
        let visits = self.visits.entry(next.clone()).or_default();
        *visits += 1;
        if *visits > VISITS_IN_A_LOOP {
            return Err(NetError::RedirectLoop(self.target()));
        }
        if (status == 303 && self.method != Method::HEAD)
            || (status < 303 && self.method == Method::POST)
        {
            self.method = Method::GET;
            self.body = None;
            self.headers.remove(CONTENT_TYPE);
        }
        if !keeps_secrets(&self.url, &next) {
            self.headers = select_harmless_headers(&self.headers);
        }
        self.redirects += 1;
        self.url = next;
        Ok(())
    }

    fn resolve(&self, location: &HeaderValue) -> Result<Url, NetError> {
        // Servers put raw bytes here, in any encoding, and want the same bytes back.
        let location = percent_encode(location.as_bytes(), CONTROLS).to_string();
        let mut next = redact(&self.url.join(&location).map_err(NetError::InvalidUrl)?);
        require_http(&next)?;
        if next.fragment().is_none() {
            next.set_fragment(self.url.fragment());
        }
        Ok(next)
    }
}

impl Request {
    /// The same request for `url`. Its credentials are kept only if a redirect would keep them.
    #[must_use]
    pub fn with_url(mut self, url: Url) -> Self {
        if keeps_secrets(&self.url, &url) {
            self.auth = self.auth.or_else(|| Credentials::of(&self.url));
        } else {
            self.headers = select_harmless_headers(&self.headers);
            (self.cookies, self.auth) = (Vec::new(), None);
        }
        Self { url, ..self }
    }
}

fn select_harmless_headers(headers: &HeaderMap) -> HeaderMap {
    let harmless = headers.iter().filter(|(name, _)| HARMLESS_HEADERS.contains(&name.as_str()));
    harmless.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Whether secrets meant for `from` may go to `to`: the same origin, or its upgrade to https.
fn keeps_secrets(from: &Url, to: &Url) -> bool {
    from.host() == to.host()
        && from.port() == to.port()
        && (from.scheme() == to.scheme() || to.scheme() == "https")
}

fn secret(value: &[u8]) -> Result<HeaderValue, NetError> {
    HeaderValue::from_bytes(value)
        .map_err(|_| NetError::Invalid("a cookie holds a control character".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_survive_only_the_same_origin_and_its_upgrade() {
        let keeps =
            |from: &str, to: &str| keeps_secrets(&from.parse().unwrap(), &to.parse().unwrap());
        assert!(keeps("https://a.example/x", "https://a.example:443/y"));
        assert!(keeps("http://a.example", "https://a.example"));
        assert!(!keeps("https://a.example", "http://a.example"));
        assert!(!keeps("https://a.example", "https://a.example:8443"));
        assert!(!keeps("https://a.example", "https://www.a.example"));
    }

    #[test]
    fn a_location_keeps_its_bytes_and_inherits_the_fragment() {
        let request = Request::get("https://a.example/dir/page#part".parse().unwrap());
        let mut hop = Hop::first(&request).unwrap();
        hop.follow(302, &HeaderValue::from_bytes(b"caf\xe9 x?q=%20").unwrap()).unwrap();
        assert_eq!(hop.url.as_str(), "https://a.example/dir/caf%E9%20x?q=%20#part");
    }
}
