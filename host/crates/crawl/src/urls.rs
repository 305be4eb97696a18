//! What the crawler derives from a URL, beyond its [`UrlKey`].

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use scrapehost_net::{UrlKey, normalize_url};
use url::Url;

/// The parts of a [`UrlKey`].
pub(crate) trait UrlKeyExt {
    fn path_and_query(&self) -> &str;

    /// What `/a`, `/a/`, `/a/index.html` and `/a?b` have in common, with the site.
    fn stem(&self) -> &str;

    /// Equal for a body that is served under several forms of one path.
    fn fingerprint(&self, body: &[u8]) -> u64 {
        stable_hash((self.stem(), body))
    }
}

impl UrlKeyExt for UrlKey {
    fn path_and_query(&self) -> &str {
        let key = self.as_str();
        &key[key.find('/').unwrap_or(0)..]
    }

    fn stem(&self) -> &str {
        let path = self.as_str().split('?').next().unwrap_or_default();
        let directory = path.rsplit_once('/').filter(|(_, name)| {
            name.is_empty() || matches!(*name, "index.html" | "index.htm" | "index.php")
        });
        directory.map_or(path, |(directory, _)| directory)
    }
}

/// The page number in a paginated URL, such as `?page=2` or `/page/2/`.
pub(crate) fn parse_page_number(url: &Url) -> u64 {
    let is_paging = |name: &str| matches!(name, "page" | "paged" | "pg" | "offset" | "start");
    let in_query = url.query_pairs().find(|(name, _)| is_paging(name));
    let in_path = || url.path().rsplit_once("/page/")?.1.trim_end_matches('/').parse().ok();
    in_query.and_then(|(_, value)| value.parse().ok()).or_else(in_path).unwrap_or(1).max(1)
}

/// The normalised form of `link`, if it is an http or https URL.
pub(crate) fn parse_link(link: &str) -> Option<Url> {
    let url = Url::parse(link).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| normalize_url(&url))
}

/// The extension of the last path segment, in lower case.
pub(crate) fn get_extension(url: &Url) -> Option<String> {
    let name = url.path_segments()?.next_back()?;
    Some(name.rsplit_once('.')?.1.to_ascii_lowercase())
}

/// Whether requesting `url` probably ends the user's login.
pub(crate) fn is_logout_url(url: &Url) -> bool {
    let is_logout = |name: &str| {
        let name = name.split('.').next().unwrap_or_default().replace(['-', '_'], "");
        ["logout", "logoff", "signout", "signoff"]
            .iter()
            .any(|word| name.eq_ignore_ascii_case(word))
    };
    url.path_segments().into_iter().flatten().any(is_logout)
        || url.query_pairs().any(|(name, value)| is_logout(&name) || is_logout(&value))
}

/// Equal in every run of one build, since a resumed crawl compares it with stored values.
pub(crate) fn stable_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
