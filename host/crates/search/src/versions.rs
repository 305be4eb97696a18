//! `verified[]`: the newest versions of the packages among the results. The `versions` plugin says
//! which pages are packages, and looks them up.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use scrapehost_model::Result;
use scrapehost_net::TtlCache;
use scrapehost_plugins::{Answer, Fault, Kind, Plugin};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::Searcher;

const MAX_PACKAGES: usize = 6;
const MAX_CONCURRENT_LOOKUPS: usize = 3;
const CACHE_TIME_TO_LIVE: Duration = Duration::from_secs(300);
const CACHE_CAPACITY: usize = 200;

/// One row of `verified[]`.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[expect(missing_docs, reason = "docs/search.md documents the result fields")]
pub struct PackageVersions {
    pub kind: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_stable: Option<Release>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_prerelease: Option<Release>,
    #[serde(skip_deserializing)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One published version.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[expect(missing_docs, reason = "docs/search.md documents the result fields")]
pub struct Release {
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published_at: Option<String>,
    pub source_url: String,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    #[default]
    Ok,
    Error,
}

/// A row, and the plugin's key for its package, which all spellings of the name share.
struct KeyedRow {
    key: String,
    row: PackageVersions,
}

/// The cache of successful lookups, by package key.
pub(crate) fn create_cache() -> TtlCache<String, PackageVersions> {
    TtlCache::new(CACHE_CAPACITY, CACHE_TIME_TO_LIVE)
}

impl Searcher {
    /// A row for each of the first packages among `urls`. An error means that the plugin cannot run.
    pub(crate) async fn find_package_versions(&self, urls: &[Url]) -> Result<Vec<PackageVersions>> {
        if !self.settings.verifies_versions {
            return Ok(Vec::new());
        }
        let plugin = self.plugins.registry().find("versions", Kind::SiteAdapter)?;
        let (mut seen, mut lookups) = (HashSet::new(), Vec::new());
        for url in urls {
            if lookups.len() < MAX_PACKAGES
                && let Some(package) = self.run_versions_plugin(&plugin, url, true).await?
                && seen.insert(package.key.clone())
            {
                lookups.push(self.look_up_package(&plugin, url, package));
            }
        }
        Ok(stream::iter(lookups).buffered(MAX_CONCURRENT_LOOKUPS).collect().await)
    }

    async fn look_up_package(
        &self,
        plugin: &Plugin,
        url: &Url,
        package: KeyedRow,
    ) -> PackageVersions {
        if let Some(row) = self.version_cache.get(&package.key) {
            return row;
        }
        let error = match self.run_versions_plugin(plugin, url, false).await {
            Ok(Some(found)) => {
                self.version_cache.insert(found.key, found.row.clone());
                return found.row;
            }
            Ok(None) => format!("plugin {} gave no versions", plugin.name()),
            Err(error) => error.to_string(),
        };
        PackageVersions { status: Status::Error, error: Some(error), ..package.row }
    }

    /// With `identify`, the plugin only names the package, and makes no request.
    async fn run_versions_plugin(
        &self,
        plugin: &Plugin,
        url: &Url,
        identify: bool,
    ) -> Result<Option<KeyedRow>> {
        let (answer, _) =
            self.plugins.run_adapter(plugin, url, &json!({"identify": identify}), None).await?;
        let Answer::Content(extraction) = answer else { return Ok(None) };
        let row: PackageVersions =
            serde_json::from_str(&extraction.entries.concat()).map_err(|cause| {
                plugin.error(Fault::BadResult(format!(
                    "something other than a package's row ({cause})"
                )))
            })?;
        let key = extraction.metadata.get("package").map_or(url.to_string(), ToString::to_string);
        Ok(Some(KeyedRow { key, row }))
    }
}
