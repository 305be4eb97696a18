//! Which package a page is about, from its site's label and its path.

use scrapehost_sdk::Url;
use serde::Serialize;

/// GitHub's own pages, whose paths look like `owner/repository`.
const NOT_OWNERS: [&str; 24] = [
    "about",
    "advisories",
    "apps",
    "collections",
    "customer-stories",
    "education",
    "enterprise",
    "events",
    "features",
    "login",
    "marketplace",
    "mcp",
    "newsroom",
    "orgs",
    "readme",
    "resources",
    "security",
    "settings",
    "site",
    "solutions",
    "sponsors",
    "topics",
    "trending",
    "users",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Npm,
    Pypi,
    Crates,
    Nuget,
    Github,
}

pub struct Package {
    pub kind: Kind,
    pub name: String,
}

impl Package {
    pub fn of(url: &Url) -> Option<Self> {
        let labels: Vec<_> = url.host().trim_start_matches("www.").split('.').rev().collect();
        // Joined and split again, since a scope's slash may be percent-encoded.
        let path = url.segments().join("/");
        let path: Vec<_> = path.split('/').collect();
        let (kind, parts) = match (&labels[..], &path[..]) {
            ([_, "npmjs", ..], ["package", scope, _, ..]) if scope.starts_with('@') => {
                (Kind::Npm, &path[1..3])
            }
            ([_, "npmjs", ..], ["package", name, ..]) if !name.starts_with('@') => {
                (Kind::Npm, &path[1..2])
            }
            ([_, "pypi", ..], ["project", _, ..]) => (Kind::Pypi, &path[1..2]),
            ([_, "crates", ..], ["crates", _, ..]) => (Kind::Crates, &path[1..2]),
            ([_, "nuget", ..], ["packages", _, ..]) => (Kind::Nuget, &path[1..2]),
            // Its subdomains and its blog hold no repositories.
            ([ending, "github"], [owner, _, ..])
                if *ending != "blog" && !NOT_OWNERS.contains(owner) =>
            {
                (Kind::Github, &path[..2])
            }
            _ => return None,
        };
        let is_plain = |part: &&str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "@-._~".contains(c))
        };
        let name = parts.iter().all(is_plain).then(|| parts.join("/"))?;
        let name = match kind {
            Kind::Pypi => normal_python_name(&name),
            Kind::Github => name.trim_end_matches(".git").into(),
            _ => name,
        };
        Some(Self { kind, name })
    }

    /// Equal for two spellings of one package.
    pub fn key(&self) -> String {
        let name = match self.kind {
            Kind::Npm | Kind::Pypi => self.name.clone(),
            Kind::Crates => self.name.to_lowercase().replace('_', "-"),
            Kind::Nuget | Kind::Github => self.name.to_lowercase(),
        };
        format!("{:?} {name}", self.kind)
    }
}

/// As PEP 503 has it.
fn normal_python_name(name: &str) -> String {
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}
