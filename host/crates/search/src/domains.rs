//! `allowed_domains` and `blocked_domains`.

use scrapehost_model::{Error, Result};
use scrapehost_net::{HostPattern, parse_url};
use url::Url;

/// A longer list of `site:` terms would exceed the engines' limits on a query's length.
const MAX_SITE_TERMS: usize = 8;

/// A domain with its subdomains, and optionally a path prefix.
struct Domain {
    name: String,
    hosts: HostPattern,
    /// Empty, or with a leading slash and no trailing one.
    path: String,
}

impl Domain {
    /// Accepts `example.com` in any common form: `*.example.com`, `site:example.com`, a whole URL.
    fn parse(text: &str) -> Option<Self> {
        let url = parse_url(text.trim().trim_start_matches("site:").trim_start_matches(['*', '.']))
            .ok()?;
        let name = url.host_str()?.trim_start_matches("www.");
        let path = url.path().trim_end_matches(['/', '*']).to_lowercase();
        Some(Self { name: name.into(), hosts: name.parse().ok()?, path })
    }

    fn contains(&self, url: &Url) -> bool {
        // Sites such as GitHub ignore the case of a path, and engines give either.
        let path = url.path().to_lowercase();
        let remainder = path.strip_prefix(&self.path);
        self.hosts.matches(url)
            && remainder.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// The domains whose results a search keeps and drops.
pub struct DomainFilter {
    allowed: Vec<Domain>,
    blocked: Vec<Domain>,
}

impl DomainFilter {
    /// Parses the two lists.
    pub fn new(allowed: &[String], blocked: &[String]) -> Result<Self> {
        let parse = |parameter: &str, texts: &[String]| -> Result<Vec<Domain>> {
            let entries = texts.iter().flat_map(|text| text.split(','));
            let domain = |text: &str| {
                Domain::parse(text).ok_or_else(|| {
                    Error::invalid(format!(
                        "{text:?} in `{parameter}` is not a domain like example.com"
                    ))
                })
            };
            entries.filter(|text| !text.trim().is_empty()).map(domain).collect()
        };
        Ok(Self {
            allowed: parse("allowed_domains", allowed)?,
            blocked: parse("blocked_domains", blocked)?,
        })
    }

    pub(crate) fn allows(&self, url: &Url) -> bool {
        let is_in = |domains: &[Domain]| domains.iter().any(|domain| domain.contains(url));
        (self.allowed.is_empty() || is_in(&self.allowed)) && !is_in(&self.blocked)
    }

    /// `query`, restricted to the allowed domains by the operator that the engines share.
    pub(crate) fn restrict_query(&self, query: &str) -> Option<String> {
        let sites: Vec<_> = self
            .allowed
            .iter()
            .map(|Domain { name, path, .. }| format!("site:{name}{path}"))
            .collect();
        let can_restrict = (1..=MAX_SITE_TERMS).contains(&sites.len()) && !query.contains("site:");
        can_restrict.then(|| format!("{query} {}", sites.join(" OR ")))
    }
}
