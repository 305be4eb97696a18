//! jsDelivr, which serves the files of every published version.

use scrapehost_sdk::{Result, http};

use crate::Wanted;
use crate::package::{Manifest, Package};

const CDN: &str = "https://cdn.jsdelivr.net/npm";

/// Names are case-sensitive there. The first group covers nearly every package.
const README_NAMES: [&[&str]; 2] = [
    &["README.md", "readme.md"],
    &[
        "Readme.md",
        "ReadMe.md",
        "README.MD",
        "README.markdown",
        "README",
        "README.rst",
        "README.txt",
    ],
];

pub fn read(wanted: &Wanted) -> Result<Package> {
    let folder = |version: &str| format!("{CDN}/{}@{version}", wanted.name);
    let reply = http::get(format!("{}/package.json", folder(&wanted.version))).send()?;
    if reply.status == 404 {
        return Err(wanted.missing("jsDelivr"));
    }
    let manifest: Manifest = reply.ok()?.json()?;
    // By number, since a tag may move between two requests.
    let readme = readme(&folder(&scrapehost_sdk::Url::encode(&manifest.version)));
    Ok(Package { manifest, published: None, readme })
}

fn readme(folder: &str) -> Result<Option<String>> {
    for names in README_NAMES {
        let requests = names.iter().map(|name| http::get(format!("{folder}/{name}")));
        for reply in http::send_all(requests)? {
            let reply = reply?;
            if reply.status != 404 {
                return Ok(Some(String::from_utf8_lossy(reply.ok()?.document.bytes()).into()));
            }
        }
    }
    Ok(None)
}
