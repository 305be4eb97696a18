//! Which URLs belong to a crawl.

use schemars::JsonSchema;
use scrapehost_model::Result;
use scrapehost_net::{UrlKey, get_site, normalize_url};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::pattern::Patterns;
use crate::urls::{UrlKeyExt, get_extension, is_logout_url, parse_link};
use crate::{CrawlOptions, SkipReason};

const MAX_URL_BYTES: usize = 2048;

/// A start URL that ends in one of these is a page, whose directory is the scope.
const PAGE_EXTENSIONS: [&str; 11] =
    ["html", "htm", "xhtml", "shtml", "php", "asp", "aspx", "jsp", "md", "txt", "pdf"];

/// Files that are never pages. `js` and `css` are missing because pages get names such as `node.js`.
const FILE_EXTENSIONS: &str = "7z apk avi avif bmp bz2 deb dll dmg eot epub exe flac gif gz ico \
    iso jar jpeg jpg m4a mkv mov mp3 mp4 msi ogg otf png rar rpm svg tar tgz tif tiff ttf wasm wav \
    webm webp whl woff woff2 xz zip zst";

#[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScopeKind {
    /// The start URL's directory and all below it
    #[default]
    Path,
    /// Its whole host
    Site,
    /// Every host of its registered domain
    Domain,
}

#[derive(Clone)]
pub(crate) struct Scope {
    kind: ScopeKind,
    /// The start URL's directory, with its final slash.
    directory: Url,
    directory_key: UrlKey,
    /// Whether the start URL names a directory only by inference, as `/docs/intro` does.
    is_inferred: bool,
    include: Patterns,
    exclude: Patterns,
    accepts_files: bool,
    skips_logout: bool,
}

impl Scope {
    /// `accepts_files` is for a plugin that reads types other than HTML. `skips_logout` protects a login.
    pub(crate) fn new(
        options: &CrawlOptions,
        accepts_files: bool,
        skips_logout: bool,
    ) -> Result<Self> {
        let mut directory = normalize_url(&options.url);
        directory.set_query(None);
        let is_page = get_extension(&directory)
            .is_some_and(|extension| PAGE_EXTENSIONS.contains(&&*extension));
        let is_inferred = !(is_page || is_sitemap(&directory) || directory.path().ends_with('/'));
        let directory = match is_inferred {
            true => with_path(&directory, &format!("{}/", directory.path())),
            false => list_ancestor_directories(&directory).next().unwrap_or(directory),
        };
        Ok(Self {
            kind: options.scope,
            directory_key: UrlKey::new(&directory),
            directory,
            is_inferred,
            include: Patterns::new(&options.include)?,
            exclude: Patterns::new(&options.exclude)?,
            accepts_files,
            skips_logout,
        })
    }

    /// Whether the start URL is a page among others, since no_patterns of its `links` lead below it.
    /// A top-level URL stays a directory, since widening it would crawl the whole site.
    pub(crate) fn should_widen(&self, links: &[String]) -> bool {
        let is_below = |url: Url| self.covers(&url) && !self.is_home(&UrlKey::new(&url));
        (self.is_inferred && self.kind == ScopeKind::Path && !links.is_empty())
            && self.directory.path().matches('/').count() > 2
            && !links.iter().filter_map(|link| parse_link(link)).any(is_below)
    }

    /// Extends the scope to the directory that holds the start URL.
    pub(crate) fn widen(&mut self) {
        self.directory = list_ancestor_directories(&self.directory)
            .nth(1)
            .unwrap_or_else(|| self.directory.clone());
        self.directory_key = UrlKey::new(&self.directory);
        self.is_inferred = false;
    }

    pub(crate) fn directory(&self) -> &Url {
        &self.directory
    }

    /// The reason to skip `url`, if any. The start URL need not match the patterns.
    pub(crate) fn check_url(&self, url: &Url, is_start: bool) -> Option<SkipReason> {
        let is_file = |found: String| FILE_EXTENSIONS.split(' ').any(|known| known == found);
        if !self.covers(url) {
            Some(SkipReason::OutOfScope)
        } else if is_start {
            None
        } else if !self.selects(url) {
            Some(SkipReason::Excluded)
        } else if self.skips_logout && is_logout_url(url) {
            Some(SkipReason::Logout)
        } else if url.as_str().len() > MAX_URL_BYTES {
            Some(SkipReason::UrlTooLong)
        } else {
            (!self.accepts_files && get_extension(url).is_some_and(is_file))
                .then_some(SkipReason::NotPage)
        }
    }

    pub(crate) fn selects(&self, url: &Url) -> bool {
        (self.include.is_empty() || self.include.matches(url)) && !self.exclude.matches(url)
    }

    /// Whether this is the home page of a site or of the crawl's directory.
    pub(crate) fn is_home(&self, key: &UrlKey) -> bool {
        key.stem() == self.directory_key.stem() || !key.stem().contains('/')
    }

    /// Whether the URL has the same owner as the start URL.
    pub(crate) fn shares_domain(&self, url: &Url) -> bool {
        fn get_registered_domain(url: &Url) -> Option<&str> {
            psl::domain_str(url.domain()?)
        }
        self.shares_site(url)
            || (url.port() == self.directory.port()
                && get_registered_domain(url)
                    .is_some_and(|domain| Some(domain) == get_registered_domain(&self.directory)))
    }

    fn shares_site(&self, url: &Url) -> bool {
        get_site(url) == get_site(&self.directory)
    }

    fn covers(&self, url: &Url) -> bool {
        match self.kind {
            ScopeKind::Domain => self.shares_domain(url),
            ScopeKind::Site => self.shares_site(url),
            ScopeKind::Path if !self.shares_site(url) => false,
            ScopeKind::Path => {
                let (key, directory) = (UrlKey::new(url), self.directory_key.path_and_query());
                key.path_and_query().starts_with(directory)
                    || key.stem() == self.directory_key.stem()
            }
        }
    }
}

/// Whether a start URL is a sitemap, and not a page.
pub(crate) fn is_sitemap(url: &Url) -> bool {
    let path = url.path().to_ascii_lowercase();
    [".xml", ".xml.gz", "/sitemap.txt"].iter().any(|ending| path.ends_with(ending))
}

/// The URL's own directory, and each one up to the root.
pub(crate) fn list_ancestor_directories(url: &Url) -> impl Iterator<Item = Url> + use<> {
    let path = url.path();
    let directories = path.rmatch_indices('/').map(|(slash, _)| with_path(url, &path[..=slash]));
    directories.collect::<Vec<_>>().into_iter()
}

fn with_path(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scope_kind_covers_its_hosts_and_no_similar_one() {
        for (start, link, expected) in [
            ("https://a.com/docs/", "http://www.a.com/docs/x", [true, true, true]),
            ("https://a.com/docs/", "https://a.com/docs", [true, true, true]),
            ("https://a.com/docs/", "https://a.com/docs/../x", [false, true, true]),
            ("https://a.com/docs/", "https://a.com/docs%2Fx", [false, true, true]),
            ("https://docs.a.co.uk/", "https://api.a.co.uk/", [false, false, true]),
            ("https://docs.a.co.uk/", "https://b.co.uk/", [false; 3]),
            ("https://a.github.io/", "https://b.github.io/", [false; 3]),
            ("https://a.com/", "https://a.com.example/", [false; 3]),
            ("https://a.com/", "https://a.com:8443/", [false; 3]),
            ("http://127.0.0.1/", "http://127.1.0.1/", [false; 3]),
        ] {
            let (directory, link) = (Url::parse(start).unwrap(), Url::parse(link).unwrap());
            let no_patterns = Patterns::new(&[]).unwrap();
            let covered = [ScopeKind::Path, ScopeKind::Site, ScopeKind::Domain].map(|kind| {
                let (include, exclude, directory_key) =
                    (no_patterns.clone(), no_patterns.clone(), UrlKey::new(&directory));
                let (directory, is_inferred, accepts_files) = (directory.clone(), false, false);
                Scope {
                    kind,
                    directory,
                    directory_key,
                    is_inferred,
                    include,
                    exclude,
                    accepts_files,
                    skips_logout: false,
                }
                .covers(&link)
            });
            assert_eq!(covered, expected, "{link} from {start}");
        }
    }
}
