//! The headers of one hop: a profile's, in its order, under the caller's.

use http::header::{
    ACCEPT, ACCEPT_ENCODING, ACCEPT_LANGUAGE, CONNECTION, COOKIE, HOST, HeaderName, REFERER,
    USER_AGENT,
};
use http::{HeaderMap, HeaderValue};
use url::{Position, Url};

use crate::Profile;

const OWN_USER_AGENT: &str = concat!("scrapehost/", env!("CARGO_PKG_VERSION"));
const SEARCH_REFERER: &str = "https://www.google.com/";
const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

/// Lays `own`, the caller's headers and the cookies, over those of a browser or of Scrapehost.
pub(super) fn compose(
    url: &Url,
    mut own: HeaderMap,
    browser: Option<&Profile>,
    from_search: bool,
) -> HeaderMap {
    if from_search {
        own.entry(REFERER).or_insert(HeaderValue::from_static(SEARCH_REFERER));
    }
    let mut headers = match browser {
        Some(profile) => browser_headers(url, profile, &own),
        None => [
            (USER_AGENT, OWN_USER_AGENT),
            (ACCEPT, "*/*"),
            (ACCEPT_ENCODING, "gzip, deflate, br, zstd"),
        ]
        .into_iter()
        .map(|(name, value)| (name, HeaderValue::from_static(value)))
        .collect(),
    };
    // A name that is already there keeps its place.
    headers.extend(own);
    headers
}

fn browser_headers(url: &Url, profile: &Profile, own: &HeaderMap) -> HeaderMap {
    let settings = primp::imp::get_browser_settings(profile.browser, Some(profile.system));
    let mut headers = HeaderMap::with_capacity(24);
    if url.scheme() == "http" {
        // Without TLS this is HTTP/1.1, where browsers open with these two.
        headers.extend(
            url[Position::BeforeHost..Position::AfterPort].parse().ok().map(|host| (HOST, host)),
        );
        headers.insert(CONNECTION, HeaderValue::from_static("keep-alive"));
    }
    // Client hints that name one browser would give away a user agent that names another.
    let foreign_agent = own.contains_key(USER_AGENT);
    let in_order = settings.http2.headers_order.iter().flatten().chain(settings.headers.keys());
    for name in in_order {
        // primp's Chrome claims to be prefetching, which some sites refuse.
        let stray =
            name == "sec-purpose" || (foreign_agent && name.as_str().starts_with("sec-ch-ua"));
        let Some(value) = settings.headers.get(name).filter(|_| !stray) else { continue };
        if name == ACCEPT_ENCODING {
            headers.extend(own.get(REFERER).map(|referer| (REFERER, referer.clone())));
        }
        headers.insert(name, value.clone());
        if name == ACCEPT_LANGUAGE {
            headers.extend(own.get(COOKIE).map(|cookie| (COOKIE, cookie.clone())));
        }
    }
    if let (Some(site), Some(referer)) = (headers.get_mut(FETCH_SITE), own.get(REFERER)) {
        *site = HeaderValue::from_static(fetch_site(url, referer));
    }
    headers
}

/// The `Sec-Fetch-Site` that a browser sends along with this referer.
fn fetch_site(url: &Url, referer: &HeaderValue) -> &'static str {
    fn site(url: &Url) -> (&str, Option<&str>) {
        (url.scheme(), url.domain().and_then(psl::domain_str).or(url.host_str()))
    }
    match referer.to_str().ok().and_then(|referer| Url::parse(referer).ok()) {
        Some(from) if from.origin() == url.origin() => "same-origin",
        Some(from) if site(&from) == site(url) => "same-site",
        _ => "cross-site",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fetch_site_follows_the_referer() {
        let url = "https://www.a.co.uk/x".parse().unwrap();
        let sites =
            ["https://www.a.co.uk/", "https://shop.a.co.uk/", "https://b.co.uk/", "nonsense"]
                .map(|referer| fetch_site(&url, &HeaderValue::from_static(referer)));
        assert_eq!(sites, ["same-origin", "same-site", "cross-site", "cross-site"]);
    }
}
