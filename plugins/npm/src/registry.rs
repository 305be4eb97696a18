//! The registry that the operator configured. No other host learns which package was asked for.

use std::collections::BTreeMap;
use std::io::Read;

use flate2::read::GzDecoder;
use scrapehost_sdk::http::{self, Request};
use scrapehost_sdk::{Result, Url, Value, config};
use serde::Deserialize;

use crate::Wanted;
use crate::package::{Manifest, Package};

/// The registry keeps the first 64 KB of a README, so one of about that size may have been cut.
const MAYBE_CUT_BYTES: usize = 63_000;

/// The registry's document for all versions of a package.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Packument {
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    versions: BTreeMap<String, Manifest>,
    time: Value,
    readme: Value,
}

pub fn read(registry: &str, wanted: &Wanted) -> Result<Package> {
    let reply = get(format!("{registry}/{}", wanted.name.replace('/', "%2F"))).send()?;
    if reply.status == 404 {
        return Err(wanted.missing("the registry"));
    }
    let mut packument: Packument = reply.ok()?.json()?;
    let version = packument.tags.get(&wanted.version).unwrap_or(&wanted.version);
    let manifest =
        packument.versions.remove(version).ok_or_else(|| wanted.missing("the registry"))?;

    // The README at the top belongs to the latest version alone.
    let is_latest = packument.tags.get("latest") == Some(version);
    let listed = whole(&manifest.readme).or(whole(&packument.readme).filter(|_| is_latest));
    let readme = match listed {
        Some(readme) => Ok(Some(readme.into())),
        None => from_tarball(&tarball_url(registry, &wanted.name, &manifest)),
    };
    let published = packument.time[version].as_str().map(String::from);
    Ok(Package { manifest, published, readme })
}

fn get(url: String) -> Request {
    match config::get("token") {
        Some(token) => http::get(url).header("authorization", format!("Bearer {token}")),
        None => http::get(url),
    }
}

fn whole(readme: &Value) -> Option<&str> {
    readme.as_str().filter(|text| {
        !text.trim().is_empty()
            && !text.starts_with("ERROR: No README")
            && text.len() < MAYBE_CUT_BYTES
    })
}

/// A mirror may list its upstream's address, which must not get the token.
fn tarball_url(registry: &str, name: &str, manifest: &Manifest) -> String {
    match manifest.dist.tarball.as_str() {
        Some(listed) if listed.starts_with(&format!("{registry}/")) => listed.into(),
        _ => {
            let unscoped = name.rsplit('/').next().unwrap_or(name);
            format!("{registry}/{name}/-/{unscoped}-{}.tgz", Url::encode(&manifest.version))
        }
    }
}

/// The README in the archive's top folder. One in Markdown is preferred.
fn from_tarball(url: &str) -> Result<Option<String>> {
    let reply = get(url.into()).send()?.ok()?;
    let mut found = None;
    for entry in tar::Archive::new(GzDecoder::new(reply.document.bytes())).entries()? {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).to_lowercase();
        let file = path.trim_start_matches("./").split_once('/').unwrap_or_default().1;
        let is_markdown = matches!(file, "readme.md" | "readme.markdown");
        if is_markdown || matches!(file, "readme" | "readme.txt" | "readme.rst") {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            found = Some(String::from_utf8_lossy(&bytes).into());
            if is_markdown {
                break;
            }
        }
    }
    Ok(found)
}
