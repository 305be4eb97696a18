//! Cookies with their full scope, in the form that the HTTP engine, the browser and profiles share.

mod date;
mod jar;

use std::collections::HashMap;
use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use url::{Host, Url};

pub use self::jar::CookieJar;
use crate::NetError;
use crate::guard::parse_authority;

/// One cookie. `Debug` does not show its value.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cookie {
    /// The name.
    pub name: String,
    /// The value, as it is sent.
    pub value: String,
    /// A lower-case host. With a leading dot, the cookie also goes to its subdomains.
    pub domain: String,
    /// The path prefix that it is sent to.
    pub path: String,
    /// Seconds since the Unix epoch, or `None` for a session cookie. In a list of changes, a time
    /// in the past deletes the cookie.
    pub expires: Option<i64>,
    /// Sent only over https or to a loopback host.
    pub secure: bool,
    /// Hidden from scripts.
    pub http_only: bool,
    /// The `SameSite` attribute, which only a browser enforces.
    pub same_site: Option<SameSite>,
    /// The partition of a `Partitioned` cookie.
    pub partition_key: Option<PartitionKey>,
}

/// The values of the `SameSite` attribute.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "named as in the attribute")]
pub enum SameSite {
    Strict,
    Lax,
    None,
}

/// The browsing context that a partitioned cookie belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PartitionKey {
    /// The scheme and registrable domain of the top-level page.
    pub top_level_site: String,
    /// Whether the cookie was set inside a cross-site frame.
    pub has_cross_site_ancestor: bool,
}

impl PartitionKey {
    fn for_top_level_url(url: &Url) -> Self {
        let site = url.domain().and_then(psl::domain_str).or(url.host_str()).unwrap_or_default();
        Self {
            top_level_site: format!("{}://{site}", url.scheme()),
            has_cross_site_ancestor: false,
        }
    }
}

impl Cookie {
    /// A session cookie for every path of `domain`.
    pub fn new(
        name: impl Into<String>,
        value: impl Into<String>,
        domain: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            domain: domain.into(),
            path: "/".into(),
            expires: None,
            secure: false,
            http_only: false,
            same_site: None,
            partition_key: None,
        }
    }

    /// Validates a cookie from a file, and spells its domain and path as a browser does.
    pub fn normalize(mut self) -> Result<Self, NetError> {
        let invalid = |problem: &str| NetError::Invalid(problem.into());
        let is_delimiter = |character: char| character == ';' || character.is_ascii_control();
        if [&self.name, &self.value, &self.path].iter().any(|field| field.contains(is_delimiter))
            || self.name.contains('=')
        {
            return Err(invalid(
                "its name, value or path holds a delimiter or a control character",
            ));
        }
        // wget appends a port, which is no part of a cookie's scope.
        let (host, _) =
            parse_authority(self.host()).ok_or_else(|| invalid("its domain is not a host"))?;
        self.domain = match host {
            Host::Domain(name) if self.domain.starts_with('.') && !is_public_suffix(&name) => {
                format!(".{name}")
            }
            host => host.to_string(),
        };
        if !self.path.starts_with('/') {
            self.path.insert(0, '/');
        }
        Ok(self)
    }

    /// Whether `expires` has passed.
    pub fn is_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= get_unix_time())
    }

    /// `domain` without its leading dot.
    pub fn host(&self) -> &str {
        self.domain.trim_start_matches('.')
    }

    /// Whether a top-level request for `url` carries this cookie (RFC 6265, section 5.4).
    pub fn matches(&self, url: &Url) -> bool {
        let is_in_domain = url.host_str() == Some(self.host())
            || (self.domain.starts_with('.')
                && url.domain().is_some_and(|domain| domain.ends_with(&self.domain)));
        let is_in_path = url.path().strip_prefix(&self.path).is_some_and(|remainder| {
            remainder.is_empty() || remainder.starts_with('/') || self.path.ends_with('/')
        });
        is_in_domain
            && is_in_path
            && !self.is_expired()
            && (!self.secure || is_secure_origin(url))
            && self
                .partition_key
                .as_ref()
                .is_none_or(|key| *key == PartitionKey::for_top_level_url(url))
    }

    /// Cookies with equal keys replace each other.
    fn get_key(&self) -> (&str, &str, &str, Option<&PartitionKey>) {
        (&self.name, &self.domain, &self.path, self.partition_key.as_ref())
    }
}

impl fmt::Debug for Cookie {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Cookie({} for {}{})", self.name, self.domain, self.path)
    }
}

/// The changes that turn `old` into `new`. A deletion is an expired cookie.
pub fn diff_cookies(old: &[Cookie], new: &[Cookie]) -> Vec<Cookie> {
    let mut removed: HashMap<_, _> = old.iter().map(|cookie| (cookie.get_key(), cookie)).collect();
    let mut changes: Vec<_> = new
        .iter()
        .filter(|cookie| removed.remove(&cookie.get_key()) != Some(cookie))
        .cloned()
        .collect();
    // Not 0, which the DevTools protocol takes for a session cookie.
    changes
        .extend(removed.into_values().map(|cookie| Cookie { expires: Some(1), ..cookie.clone() }));
    changes
}

/// A cookie for a public suffix such as `co.uk` would go to every site under it.
fn is_public_suffix(domain: &str) -> bool {
    psl::suffix_str(domain) == Some(domain)
}

fn get_unix_time() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |elapsed| elapsed.as_secs().cast_signed())
}

/// As in browsers, loopback hosts count as secure.
fn is_secure_origin(url: &Url) -> bool {
    url.scheme() == "https"
        || match url.host() {
            Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}
