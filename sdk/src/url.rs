//! The parts of an absolute URL. The host does the real parsing, so no plugin carries Unicode tables.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// An absolute URL, taken as it is written.
///
/// ```
/// let url = scrapehost_sdk::Url::from("https://example.com/wiki/High%20tide?lang=en#top");
/// assert_eq!(url.host(), "example.com");
/// assert_eq!(url.segments(), ["wiki", "High tide"]);
/// assert_eq!(url.query("lang").unwrap(), "en");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Url(String);

impl Url {
    /// Percent-encodes text, so that it stays one path segment or one query value.
    pub fn encode(text: &str) -> String {
        utf8_percent_encode(text, RESERVED).to_string()
    }

    /// The whole URL.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The host, with the port if one is written.
    pub fn host(&self) -> &str {
        self.host_and_path().0
    }

    /// The path's segments that are not empty, decoded.
    pub fn segments(&self) -> Vec<String> {
        let segments = self.host_and_path().1.split('/').filter(|segment| !segment.is_empty());
        segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into()).collect()
    }

    /// The first value of a query parameter, decoded.
    pub fn query(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.place_and_query().1.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    /// This URL with `name` set to `value`, in place of any value that it had. The fragment is dropped.
    #[must_use]
    pub fn with_query(&self, name: &str, value: impl fmt::Display) -> Self {
        let (place, query) = self.place_and_query();
        let added = format!("{}={}", Self::encode(name), Self::encode(&value.to_string()));
        // The other pairs keep their bytes, which a signature may cover.
        let is_other = |pair: &&str| {
            form_urlencoded::parse(pair.as_bytes()).next().is_some_and(|(key, _)| key != name)
        };
        let pairs: Vec<_> = query.split('&').filter(is_other).chain([added.as_str()]).collect();
        Self(format!("{place}?{}", pairs.join("&")))
    }

    fn place_and_query(&self) -> (&str, &str) {
        let sent = self.0.split('#').next().unwrap_or_default();
        sent.split_once('?').unwrap_or((sent, ""))
    }

    fn host_and_path(&self) -> (&str, &str) {
        let rest = self.place_and_query().0.split_once("//").unwrap_or_default().1;
        rest.split_once('/').unwrap_or((rest, ""))
    }
}

impl From<String> for Url {
    fn from(url: String) -> Self {
        Self(url)
    }
}

impl From<&str> for Url {
    fn from(url: &str) -> Self {
        Self(url.into())
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
