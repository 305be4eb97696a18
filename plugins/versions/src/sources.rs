//! Where versions come from: deps.dev for packages, and GitHub for a repository's releases.

use scrapehost_sdk::{Error, ErrorKind, Result, Url, config, http};
use serde::{Deserialize, Serialize};

use crate::package::{Kind, Package};

#[derive(Serialize)]
pub struct Release {
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published_at: Option<String>,
    pub source_url: String,
    /// Yanked or deprecated.
    #[serde(skip)]
    pub withdrawn: bool,
    /// GitHub's flag. Elsewhere the version itself tells.
    #[serde(skip)]
    pub prerelease: Option<bool>,
}

/// At least one release.
pub fn releases(package: &Package) -> Result<Vec<Release>> {
    let name = &package.name;
    let releases = match package.kind {
        Kind::Github => github(name),
        Kind::Npm => deps_dev("npm", name),
        Kind::Pypi => deps_dev("pypi", name),
        Kind::Crates => deps_dev("cargo", name),
        Kind::Nuget => deps_dev("nuget", &name.to_lowercase()),
    }?;
    if releases.is_empty() {
        return Err(Error::new(ErrorKind::NotFound, format!("{name} has published no releases")));
    }
    Ok(releases)
}

fn deps_dev(system: &str, name: &str) -> Result<Vec<Release>> {
    #[derive(Deserialize)]
    struct Reply {
        versions: Vec<Row>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Row {
        version_key: Key,
        published_at: Option<String>,
        is_deprecated: Option<bool>,
    }
    #[derive(Deserialize)]
    struct Key {
        version: String,
    }

    let site = config::require("deps_dev_url")?;
    let url = format!("{site}/v3/systems/{system}/packages/{}", Url::encode(name));
    let Reply { versions } = http::get(&url).json()?;
    let release = |row: Row| Release {
        version: row.version_key.version,
        published_at: row.published_at,
        source_url: url.clone(),
        withdrawn: row.is_deprecated == Some(true),
        prerelease: None,
    };
    Ok(versions.into_iter().map(release).collect())
}

fn github(repository: &str) -> Result<Vec<Release>> {
    #[derive(Deserialize)]
    struct Row {
        tag_name: String,
        draft: bool,
        prerelease: bool,
        published_at: Option<String>,
    }

    let url =
        format!("{}/repos/{repository}/releases?per_page=100", config::require("github_url")?);
    let mut request = http::get(&url).header("accept", "application/vnd.github+json");
    if let Some(token) = config::get("github_token") {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    let reply = request.send()?;
    let hint = "set a valid github_token in [plugins.versions], or GITHUB_TOKEN";
    match (reply.status, reply.header("x-ratelimit-remaining")) {
        (401, _) => {
            return Err(Error::new(ErrorKind::Denied, "GitHub rejected the token").with_hint(hint));
        }
        (403 | 429, Some("0")) => {
            let message = "GitHub's hourly limit on requests is used up";
            return Err(Error::new(ErrorKind::RateLimited, message).with_hint(hint));
        }
        _ => {}
    }
    let rows: Vec<Row> = reply.ok()?.json()?;
    let release = |row: Row| Release {
        version: without_v(&row.tag_name).into(),
        published_at: row.published_at,
        source_url: url.clone(),
        withdrawn: false,
        prerelease: Some(row.prerelease),
    };
    Ok(rows.into_iter().filter(|row| !row.draft).map(release).collect())
}

fn without_v(tag: &str) -> &str {
    let number = tag.strip_prefix(['v', 'V']);
    number.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(tag)
}
