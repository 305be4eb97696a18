//! The newest versions of the package that a URL names.
//!
//! The URL's own site is never asked, so a look-alike site cannot forge an answer.

mod order;
mod package;
mod sources;

use scrapehost_sdk::{Answer, Extraction, Result, SiteAdapter, Url, export_site_adapter, json};
use serde::Deserialize;

use crate::package::Package;

#[derive(Deserialize)]
struct Options {
    identify: bool,
}

struct Versions;

impl SiteAdapter for Versions {
    type Options = Options;

    fn adapt(url: Url, options: Options) -> Result<Answer> {
        let Some(package) = Package::of(&url) else { return Ok(Answer::NotMine) };
        let mut row = json!({"kind": package.kind, "name": package.name});
        if !options.identify {
            let releases = sources::releases(&package)?;
            for (field, prerelease) in [("latest_stable", false), ("latest_prerelease", true)] {
                if let Some(release) = order::newest(package.kind, &releases, prerelease) {
                    row[field] = json!(release);
                }
            }
        }
        Ok(Extraction::json(&row).with_metadata("package", package.key()).into())
    }
}

export_site_adapter!(Versions);
