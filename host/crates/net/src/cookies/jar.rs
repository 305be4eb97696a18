//! Stores the cookies that sites set, and builds the `Cookie` header (RFC 6265, section 5).
//!
//! `cookie_store`'s own jar keeps no creation order and merges a host-only cookie with a domain
//! cookie, so a browser's cookies would not survive a round trip. Only its parser is used.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use cookie_store::{CookieDomain, RawCookie};
use http::HeaderMap;
use http::header::SET_COOKIE;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use super::date::parse_cookie_date;
use super::{
    Cookie, PartitionKey, SameSite, diff_cookies, get_unix_time, is_public_suffix, is_secure_origin,
};

/// Characters that would end a cookie's value, or the header.
const VALUE_DELIMITERS: &AsciiSet = &CONTROLS.add(b';');
const NAME_DELIMITERS: &AsciiSet = &VALUE_DELIMITERS.add(b'=').add(b' ');
/// Chromium's limit. Past it, a site's new cookie evicts its oldest.
const MAX_COOKIES_PER_HOST: usize = 180;
/// The longest lifetime that browsers grant: 400 days.
const MAX_AGE_SECONDS: i64 = 400 * 24 * 3600;

/// Cookies kept between requests. Clones share them.
#[derive(Clone, Default)]
pub struct CookieJar(Arc<Mutex<JarState>>);

#[derive(Default)]
struct JarState {
    /// By [`Cookie::host`], each with its creation index.
    cookies: HashMap<String, Vec<(u64, Cookie)>>,
    next_index: u64,
    /// The contents when changes were last taken.
    baseline: Vec<Cookie>,
}

impl CookieJar {
    /// A jar that starts with `cookies`, which do not count as changes.
    pub fn from_cookies(cookies: impl IntoIterator<Item = Cookie>) -> Self {
        let jar = Self::default();
        jar.update_cookies(cookies);
        jar.take_changes();
        jar
    }

    /// Adds or replaces cookies. An expired one deletes its counterpart.
    pub fn update_cookies(&self, changes: impl IntoIterator<Item = Cookie>) {
        let mut state = self.0.lock();
        changes.into_iter().for_each(|cookie| state.insert_cookie(cookie, usize::MAX));
    }

    /// The unexpired cookies, oldest first.
    pub fn get_cookies(&self) -> Vec<Cookie> {
        self.0.lock().list_cookies()
    }

    /// What changed since the jar was made or this was last called. A deletion is an expired cookie.
    pub fn take_changes(&self) -> Vec<Cookie> {
        let mut state = self.0.lock();
        let cookies = state.list_cookies();
        // A cookie that merely expired is no change: the login may have renewed it elsewhere.
        state.baseline.retain(|cookie| !cookie.is_expired());
        let changes = diff_cookies(&state.baseline, &cookies);
        state.baseline = cookies;
        changes
    }

    pub(crate) fn store_response_cookies(&self, url: &Url, headers: &HeaderMap) {
        for header in headers.get_all(SET_COOKIE) {
            let Some(cookie) = parse_set_cookie(&String::from_utf8_lossy(header.as_bytes()), url)
            else {
                continue;
            };
            let mut state = self.0.lock();
            // An insecure origin may neither set nor replace a secure cookie.
            let is_secure = cookie.secure
                || (state.cookies.get(cookie.host()).into_iter().flatten())
                    .any(|(_, old)| old.secure && old.get_key() == cookie.get_key());
            if !is_secure || is_secure_origin(url) {
                state.insert_cookie(cookie, MAX_COOKIES_PER_HOST);
            }
        }
    }

    /// The `Cookie` header for `url`. Where a name is in both the jar and `caller_cookies`, the
    /// caller's value is sent on the first hop, and the jar's on later hops.
    pub(crate) fn build_header(
        &self,
        url: &Url,
        caller_cookies: &[(String, String)],
        is_first_hop: bool,
    ) -> String {
        let state = self.0.lock();
        let hosts = std::iter::successors(url.host_str(), |host| Some(host.split_once('.')?.1));
        let is_overridden = |cookie: &Cookie| {
            is_first_hop && caller_cookies.iter().any(|(name, _)| *name == cookie.name)
        };
        let mut stored: Vec<_> = (hosts.filter_map(|host| state.cookies.get(host)).flatten())
            .filter(|(_, cookie)| cookie.matches(url) && !is_overridden(cookie))
            .collect();
        stored.sort_by_key(|(index, cookie)| (Reverse(cookie.path.len()), *index));
        let caller_pairs = (caller_cookies.iter())
            .filter(|(name, _)| !stored.iter().any(|(_, cookie)| cookie.name == *name))
            .map(|(name, value)| {
                let name = utf8_percent_encode(name, NAME_DELIMITERS);
                format!("{name}={}", utf8_percent_encode(value, VALUE_DELIMITERS))
            });
        let stored_pairs = stored.iter().map(|(_, Cookie { name, value, .. })| {
            if name.is_empty() { value.clone() } else { format!("{name}={value}") }
        });
        caller_pairs.chain(stored_pairs).collect::<Vec<_>>().join("; ")
    }
}

impl JarState {
    fn insert_cookie(&mut self, cookie: Cookie, max_per_host: usize) {
        let siblings = self.cookies.entry(cookie.host().into()).or_default();
        match siblings.iter().position(|(_, old)| old.get_key() == cookie.get_key()) {
            Some(position) if cookie.is_expired() => drop(siblings.remove(position)),
            Some(position) => siblings[position].1 = cookie,
            None if cookie.is_expired() => {}
            None => {
                siblings.retain(|(_, old)| !old.is_expired());
                if siblings.len() >= max_per_host {
                    siblings.remove(0);
                }
                siblings.push((self.next_index, cookie));
                self.next_index += 1;
            }
        }
    }

    fn list_cookies(&self) -> Vec<Cookie> {
        let mut entries: Vec<_> = self.cookies.values().flatten().collect();
        entries.retain(|(_, cookie)| !cookie.is_expired());
        entries.sort_by_key(|(index, _)| index);
        entries.into_iter().map(|(_, cookie)| cookie.clone()).collect()
    }
}

/// `None` for a header that a browser would ignore.
fn parse_set_cookie(header: &str, url: &Url) -> Option<Cookie> {
    let raw = RawCookie::parse(header).ok()?;
    let scoped = cookie_store::Cookie::try_from_raw_cookie(&raw, url).ok()?;
    let host = url.host_str()?;
    let domain = match &scoped.domain {
        CookieDomain::Suffix(domain) if url.domain().is_some() && !is_public_suffix(domain) => {
            format!(".{domain}")
        }
        CookieDomain::Suffix(domain) if domain != host => return None,
        _ => host.into(),
    };
    let now = get_unix_time();
    let attributes = header.split(';').skip(1).filter_map(|attribute| attribute.split_once('='));
    let expires =
        (raw.max_age().map(|age| now.saturating_add(age.whole_seconds()))).or_else(|| {
            let dates = attributes.filter(|(name, _)| name.trim().eq_ignore_ascii_case("expires"));
            dates.filter_map(|(_, date)| parse_cookie_date(date)).last()
        });
    let same_site = raw.same_site().map(|policy| match policy {
        _ if policy.is_strict() => SameSite::Strict,
        _ if policy.is_lax() => SameSite::Lax,
        _ => SameSite::None,
    });
    Some(Cookie {
        path: scoped.path.into(),
        expires: expires.map(|expires| expires.min(now + MAX_AGE_SECONDS)),
        secure: raw.secure() == Some(true),
        http_only: raw.http_only() == Some(true),
        same_site,
        partition_key: (raw.partitioned() == Some(true))
            .then(|| PartitionKey::for_top_level_url(url)),
        ..Cookie::new(raw.name(), raw.value(), domain)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn receive_cookies(jar: &CookieJar, url: &str, headers: &[&str]) {
        let headers = headers.iter().map(|header| (SET_COOKIE, header.parse().unwrap()));
        jar.store_response_cookies(&url.parse().unwrap(), &headers.collect());
    }

    fn get_header(jar: &CookieJar, url: &str) -> String {
        jar.build_header(&url.parse().unwrap(), &[], true)
    }

    #[test]
    fn a_cookie_is_sent_only_within_its_scope() {
        for (attributes, url, is_sent) in [
            ("", "https://www.a.co.uk/dir/x", true),
            ("", "https://www.a.co.uk/directory", false),
            ("Path=/", "https://sub.www.a.co.uk/", false),
            ("Path=/; Domain=A.co.uk", "https://shop.a.co.uk/", true),
            ("Path=/; Domain=a.co.uk", "https://nota.co.uk/", false),
            ("Path=/; Domain=.CO.uk", "https://b.co.uk/", false),
            ("Path=/; Domain=b.co.uk", "https://b.co.uk/", false),
            ("Secure", "http://www.a.co.uk/dir", false),
            ("Secure; Partitioned", "https://www.a.co.uk/dir", true),
            ("Expires=1 Jan 1970 00:00:00 UTC", "https://www.a.co.uk/dir", false),
            ("Max-Age=60; Expires=1 Jan 1970 00:00:00 UTC", "https://www.a.co.uk/dir", true),
            ("Max-Age=-1", "https://www.a.co.uk/dir", false),
        ] {
            let jar = CookieJar::default();
            receive_cookies(
                &jar,
                "https://www.a.co.uk/dir/page",
                &[&format!("id=1; {attributes}")],
            );
            assert_eq!(get_header(&jar, url) == "id=1", is_sent, "{attributes} to {url}");
        }
    }

    #[test]
    fn longer_paths_come_first_and_then_older_cookies() {
        let jar = CookieJar::default();
        let headers =
            ["z=1; Path=/", "a=2; Path=/; Domain=a.example", "z=3; Path=/x", "z=4; Path=/"];
        receive_cookies(&jar, "https://www.a.example", &headers);
        assert_eq!(get_header(&jar, "https://www.a.example/x"), "z=3; z=4; a=2");
    }

    #[test]
    fn changes_are_reported_once_and_include_deletions() {
        let seed = ["kept", "replaced", "deleted"].map(|name| Cookie::new(name, "1", "a.example"));
        let jar = CookieJar::from_cookies(seed.clone());
        let headers = ["kept=1", "replaced=2", "deleted=; Max-Age=0", "added=3"];
        receive_cookies(&jar, "https://a.example", &headers);
        let changes = jar.take_changes();
        let names: Vec<_> = changes.iter().map(|cookie| &cookie.name).collect();
        assert_eq!(names, ["replaced", "added", "deleted"]);
        assert_eq!(jar.take_changes(), []);

        let copy = CookieJar::from_cookies(seed);
        copy.update_cookies(changes);
        assert_eq!(get_header(&copy, "https://a.example"), "kept=1; replaced=2; added=3");
    }

    #[test]
    fn an_insecure_origin_cannot_set_or_replace_a_secure_cookie() {
        let jar = CookieJar::default();
        receive_cookies(&jar, "https://a.example", &["id=1; Secure"]);
        receive_cookies(&jar, "http://a.example", &["id=2", "other=3; Secure"]);
        assert_eq!(get_header(&jar, "https://a.example"), "id=1");
    }

    #[test]
    fn a_host_past_its_limit_loses_its_oldest_cookie() {
        let jar = CookieJar::default();
        for index in 0..=MAX_COOKIES_PER_HOST {
            receive_cookies(&jar, "https://a.example", &[&format!("c{index}=1")]);
        }
        let cookies = jar.get_cookies();
        assert_eq!((cookies.len(), cookies[0].name.as_str()), (MAX_COOKIES_PER_HOST, "c1"));
    }

    #[test]
    fn caller_cookies_are_escaped_and_apply_only_until_the_site_updates_them() {
        let (jar, url) = (CookieJar::default(), "https://a.example".parse().unwrap());
        receive_cookies(&jar, "https://a.example", &["id=new"]);
        let caller_cookies = [("id".to_owned(), "old; admin=1\r\n".to_owned())];
        assert_eq!(jar.build_header(&url, &caller_cookies, true), "id=old%3B admin=1%0D%0A");
        assert_eq!(jar.build_header(&url, &caller_cookies, false), "id=new");
    }
}
