//! When two URLs name the same page.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use url::Url;

use crate::redact;

/// Query parameters that record where a visitor came from, besides those that start with `utm_`.
const TRACKING_PARAMETERS: [&str; 7] =
    ["gclid", "fbclid", "msclkid", "srsltid", "mc_cid", "mc_eid", "igshid"];
/// Keeps a decoded path segment from merging with its neighbours.
const SEGMENT_DELIMITERS: &AsciiSet = &CONTROLS.add(b'/').add(b'?').add(b'%');
const QUERY_DELIMITERS: &AsciiSet = &CONTROLS.add(b'&').add(b'=').add(b'#').add(b'%').add(b' ');

/// A URL without its scheme, credentials, `www.`, choice of escapes, tracking parameters, order of
/// parameter names, or fragment unless that is an application's route.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct UrlKey(Box<str>);

impl UrlKey {
    /// The key of `url`.
    pub fn new(url: &Url) -> Self {
        let mut key = get_site(url);
        for segment in url.path_segments().into_iter().flatten() {
            key.push('/');
            push_reencoded(&mut key, segment, SEGMENT_DELIMITERS);
        }
        let mut pairs: Vec<_> = split_query(url).filter(|pair| !pair.is_empty()).collect();
        // Stable, since the order of one name's values can matter.
        pairs.sort_by_key(|pair| pair.split('=').next());
        for (index, pair) in pairs.into_iter().enumerate() {
            let separators = [if index == 0 { '?' } else { '&' }, '='];
            for (separator, part) in separators.into_iter().zip(pair.splitn(2, '=')) {
                key.push(separator);
                push_reencoded(&mut key, &part.replace('+', " "), QUERY_DELIMITERS);
            }
        }
        if let Some(route) = url.fragment().filter(|fragment| fragment.starts_with(['/', '!'])) {
            // The `?` ends the path, in which a decoded `#` is ordinary text.
            key.extend([if key.contains('?') { "#" } else { "?#" }, route]);
        }
        Self(key.into())
    }

    /// `SITE/PATH`, then `?` and the rest if there is more.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Merges `/a/` with `/a`. A crawler must keep them apart, since one often redirects to the other.
    #[must_use]
    pub fn without_trailing_slash(&self) -> Self {
        let (path, remainder) = self.0.split_at(self.0.find('?').unwrap_or(self.0.len()));
        Self([path.trim_end_matches('/'), remainder].concat().into())
    }
}

/// `url` without credentials, fragment or tracking parameters.
pub fn normalize_url(url: &Url) -> Url {
    let mut normalized = redact(url);
    normalized.set_fragment(None);
    if url.query().is_some() {
        let query = split_query(url).collect::<Vec<_>>().join("&");
        normalized.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    }
    normalized
}

/// The host without `www.` or a final dot, and any port that is not the scheme's default.
pub fn get_site(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let host = host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host);
    url.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"))
}

/// Whether a query parameter only records where a visitor came from.
fn is_tracking_parameter(name: &str) -> bool {
    name.starts_with("utm_") || TRACKING_PARAMETERS.contains(&name)
}

/// The query's `NAME=VALUE` pairs, still encoded, without tracking parameters.
fn split_query(url: &Url) -> impl Iterator<Item = &str> {
    let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    pairs.filter(|pair| !is_tracking_parameter(pair.split('=').next().unwrap_or_default()))
}

fn push_reencoded(key: &mut String, text: &str, delimiters: &'static AsciiSet) {
    let decoded: std::borrow::Cow<[u8]> = percent_decode_str(text).into();
    key.extend(percent_encode(&decoded, delimiters));
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn build_key(url: &str) -> UrlKey {
        UrlKey::new(&url.parse().unwrap())
    }

    #[test]
    fn spellings_of_one_url_share_a_key() {
        for url in [
            "http://www.a.example./caf%c3%a9/~x?p=1&q=a+b",
            "https://me:pw@A.example:443/café/%7Ex?utm_source=b&q=a%20b&p=%31#top",
            "https://a.example/b/../café/~x?p=1&gclid=2&&q=a b",
        ] {
            assert_eq!(build_key(url), build_key("https://a.example/café/~x?p=1&q=a+b"), "{url}");
        }
        let [with_slash, without_slash] = ["https://a.example/a/?b", "https://a.example/a?b"]
            .map(|url| build_key(url).without_trailing_slash());
        assert_eq!(with_slash, without_slash);
    }

    #[test]
    fn different_pages_have_different_keys() {
        let suffixes = [
            ":81/a/b",
            "/a/b",
            "/a%2Fb",
            "/a%252Fb",
            "/a/B",
            "/a/b/",
            "/a/b?c",
            "/a/b%3Fc",
            "/a#/b",
            "/a%23/b",
            "/?a=1&a=2",
            "/?a=2&a=1",
            "/?a=1%26a=2",
            "/?a=%2B",
            "/?a=+",
        ];
        let keys = suffixes.map(|suffix| build_key(&format!("https://a.example{suffix}")));
        assert_eq!(HashSet::from(keys).len(), suffixes.len());
    }
}
