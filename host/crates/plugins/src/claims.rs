//! The syntax of a manifest's `url_patterns` and `hosts`.

use std::str::FromStr;

use scrapehost_net::{Glob, HostPattern, parse_url};
use scrapehost_runtime::{Fault, Manifest};
use url::Url;

/// Prefixes of the variables that hold the host's settings, including its auth token.
const HOST_VARIABLE_PREFIXES: [&str; 2] = ["SCRAPEHOST_", "SCRAPLING_"];

/// `HOST/PATH`: a host with its subdomains, and a path in which `*` stands for any characters.
struct UrlPattern {
    host: HostPattern,
    /// Without the slashes at its ends.
    path: Glob,
}

impl FromStr for UrlPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = |reason: &str| format!("{text:?} in `url_patterns` {reason}");
        let rest = text.trim().split_once("://").map_or(text.trim(), |(_, rest)| rest);
        let (host, path) = rest
            .split_once('/')
            .ok_or_else(|| invalid("needs a host and a path, as in \"example.com/items/*\""))?;
        if path.contains(['?', '#']) {
            return Err(invalid("may match only the host and the path. Check the query in code"));
        }
        let host = host.parse().map_err(|_| invalid("does not start with a valid host"))?;
        // Encoded as the path of a URL would be.
        let encoded = parse_url(&format!("https://pattern.invalid/{path}"))
            .map_err(|_| invalid("does not have a valid path"))?;
        Ok(Self { host, path: Glob::new(encoded.path().trim_matches('/')) })
    }
}

impl UrlPattern {
    fn matches(&self, url: &Url) -> bool {
        self.host.matches(url) && self.path.matches(url.path().trim_matches('/'))
    }
}

/// One entry of `hosts`.
pub(crate) enum HostGrant<'a> {
    /// A host and its subdomains.
    Fixed(HostPattern),
    /// `setting:NAME`: the host and port of the URL in that setting.
    Setting(&'a str),
}

pub(crate) fn parse_host_grants(manifest: &Manifest) -> Result<Vec<HostGrant<'_>>, Fault> {
    let grants = manifest.hosts.iter().map(|text| match text.trim().strip_prefix("setting:") {
        Some(name) => match manifest.settings.get(name.trim()) {
            Some(setting) if !setting.secret => Ok(HostGrant::Setting(name.trim())),
            Some(_) => Err(format!(
                "{text:?} in `hosts` names a secret. Keep the key separate from the URL"
            )),
            None => Err(format!("{text:?} in `hosts` names no entry of `settings`")),
        },
        None => text.parse().map(HostGrant::Fixed).map_err(|_| {
            format!(
                "{text:?} in `hosts` must be a host, such as \"example.com\", or \"setting:NAME\""
            )
        }),
    });
    grants.collect::<Result<_, _>>().map_err(Fault::BadManifest)
}

/// Whether one of the manifest's patterns matches `url`.
pub(crate) fn claims_url(manifest: &Manifest, url: &Url) -> bool {
    let mut patterns = manifest.url_patterns.iter().flat_map(|text| text.parse::<UrlPattern>());
    patterns.any(|pattern| pattern.matches(url))
}

/// Checks a manifest's `url_patterns`, `example_urls`, `hosts` and `settings`.
pub(crate) fn check_manifest(manifest: &Manifest) -> Result<(), Fault> {
    parse_host_grants(manifest)?;
    for pattern in &manifest.url_patterns {
        pattern.parse::<UrlPattern>().map_err(Fault::BadManifest)?;
    }
    // An adapter without patterns runs only by name, and its examples show what to give it.
    let is_claimed = |url: Url| manifest.url_patterns.is_empty() || claims_url(manifest, &url);
    if let Some(url) =
        manifest.example_urls.iter().find(|url| !parse_url(url).is_ok_and(is_claimed))
    {
        let problem = format!("{url:?} in `example_urls` is not a URL that `url_patterns` matches");
        return Err(Fault::BadManifest(problem));
    }
    let is_host_variable = |name: &&String| {
        HOST_VARIABLE_PREFIXES.iter().any(|prefix| name.to_uppercase().starts_with(prefix))
    };
    match manifest.settings.values().flat_map(|setting| &setting.env).find(is_host_variable) {
        Some(name) => Err(Fault::BadManifest(format!(
            "a setting may not read {name}, which belongs to the host. Choose another `env`"
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_labels_and_the_whole_path() {
        for (pattern, url, expected) in [
            ("a.example/watch", "https://www.A.example./watch/?v=1#t", true),
            ("https://a.example/x/*", "http://a.example/x/y/z", true),
            ("a.example/*/b/*.pdf", "https://a.example/1/b/2/b/3.pdf", true),
            ("a.example/café/*", "https://a.example/café/1", true),
            ("a.example/*", "https://a.example", true),
            ("a.example/watch", "https://a.example/watching", false),
            ("a.example/x/*", "https://a.example/x/", false),
            ("a.example/ab*ba", "https://a.example/aba", false),
            ("a.example/*", "https://nota.example/", false),
            ("a.example/*", "https://a.example.b.example/", false),
            ("a.example/*", "https://a.example@b.example/a.example/", false),
            ("a.example:81/*", "https://a.example/", false),
        ] {
            let matches = pattern.parse::<UrlPattern>().unwrap().matches(&url.parse().unwrap());
            assert_eq!(matches, expected, "{pattern} on {url}");
        }
    }

    #[test]
    fn no_adapter_claims_the_examples_of_another() {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../..");
        let manifests: Vec<_> = (["plugins", "examples/plugins"].iter())
            .flat_map(|directory| std::fs::read_dir(format!("{root}/{directory}")).unwrap())
            .flat_map(|entry| std::fs::read(entry.unwrap().path().join("plugin.toml")))
            .map(|bytes| Manifest::parse(&bytes).unwrap())
            .collect();
        let mut checked = 0;
        for owner in &manifests {
            check_manifest(owner).unwrap();
            assert!(
                owner.url_patterns.is_empty() || !owner.example_urls.is_empty(),
                "{}",
                owner.name
            );
            for url in &owner.example_urls {
                for other in manifests.iter().filter(|other| other.name != owner.name) {
                    assert!(
                        !claims_url(other, &url.parse().unwrap()),
                        "{} claims {url}",
                        other.name
                    );
                }
                checked += 1;
            }
        }
        assert!(checked > 10);
    }

    #[test]
    fn a_bad_manifest_names_its_fault() {
        for (lines, fault) in [
            ("url_patterns = ['a.example']", "needs a host and a path"),
            ("url_patterns = ['a.example/?v=*']", "only the host and the path"),
            ("url_patterns = ['a*.example/']", "valid host"),
            ("url_patterns = ['a.example/x']\nexample_urls = ['a.example/y']", "`example_urls`"),
            ("hosts = ['a.example/path']", "must be a host"),
            ("hosts = ['setting:url']", "names no entry"),
            ("hosts = ['setting:url']\nsettings.url.secret = true", "names a secret"),
            ("settings.key.env = 'scrapehost_auth_token'", "belongs to the host"),
        ] {
            let text = format!("name = 'a'\nversion = '1'\nkind = 'site-adapter'\n{lines}");
            let error = check_manifest(&Manifest::parse(text.as_bytes()).unwrap()).unwrap_err();
            assert!(error.to_string().contains(fault), "{error}");
        }
    }
}
