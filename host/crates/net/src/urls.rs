//! URLs as people type them, and the credentials that can hide in them.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::NetError;

/// Reads an http or https URL. Without a scheme, https is assumed.
pub fn parse_url(text: &str) -> Result<Url, NetError> {
    let text = text.trim();
    // `example.com:8080/x` would otherwise parse as the scheme `example.com`.
    let is_port = |rest: &str| {
        rest.split(['/', '?', '#']).next().is_some_and(|port| port.parse::<u16>().is_ok())
    };
    let parsed = match Url::parse(text) {
        Ok(url) if !(url.cannot_be_a_base() && is_port(url.path())) => Ok(url),
        Err(error) if text.contains("://") && error != url::ParseError::RelativeUrlWithoutBase => {
            Err(error)
        }
        // A path is no host: `/etc/hosts` must not become `https://etc/hosts`.
        Err(error) if text.starts_with(['/', '.', '\\']) && !text.starts_with("//") => Err(error),
        _ => Url::parse(&format!("https://{text}")),
    };
    let url = parsed.map_err(NetError::InvalidUrl)?;
    require_http(&url)?;
    Ok(url)
}

pub(crate) fn require_http(url: &Url) -> Result<(), NetError> {
    match url.scheme() {
        "http" | "https" => Ok(()),
        other => Err(NetError::Scheme(other.to_owned())),
    }
}

/// The URL without its username and password.
pub fn redact(url: &Url) -> Url {
    let mut url = url.clone();
    // Both fail only for a URL that cannot hold credentials.
    let _ = url.set_password(None);
    let _ = url.set_username("");
    url
}

/// A username and password. `Debug` shows neither.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Credentials {
    /// The username.
    pub username: String,
    /// The password.
    pub password: String,
}

impl Credentials {
    /// Those in a URL, if it has any.
    pub fn of(url: &Url) -> Option<Self> {
        Self::decode(url.username(), url.password().unwrap_or_default())
    }

    /// Undoes the percent-encoding that they have inside a URL.
    pub fn decode(username: &str, password: &str) -> Option<Self> {
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        (!username.is_empty() || !password.is_empty())
            .then(|| Self { username: decode(username), password: decode(password) })
    }

    /// The value of an `Authorization` or `Proxy-Authorization` header.
    pub fn basic(&self) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password)))
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_scheme_means_https() {
        for (typed, url) in [
            (" example.com\n", "https://example.com/"),
            ("localhost:8080/x", "https://localhost:8080/x"),
            ("example.com:8080?a=b", "https://example.com:8080/?a=b"),
            ("127.0.0.1:81", "https://127.0.0.1:81/"),
            ("[::1]:81", "https://[::1]:81/"),
            ("//example.com/a", "https://example.com/a"),
            ("example.com/?next=http://b.example", "https://example.com/?next=http://b.example"),
            ("HTTP://Example.com", "http://example.com/"),
        ] {
            assert_eq!(parse_url(typed).unwrap().as_str(), url);
        }
    }

    #[test]
    fn other_schemes_are_refused_however_disguised() {
        for typed in [
            "file:///a",
            " FiLe:/a",
            "fi\tle:///a",
            "view-source:http://a",
            "javascript:f()",
            "ftp://a",
        ] {
            assert!(matches!(parse_url(typed), Err(NetError::Scheme(_))), "{typed}");
        }
        for typed in ["", "/etc/hosts", "./page.html", "http://", "http://a:99999", "two words"] {
            assert!(matches!(parse_url(typed), Err(NetError::InvalidUrl(_))), "{typed}");
        }
    }

    #[test]
    fn redacting_drops_credentials() {
        assert_eq!(
            redact(&parse_url("http://me:secret@a.example/x").unwrap()).as_str(),
            "http://a.example/x"
        );
    }
}
