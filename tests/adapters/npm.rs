//! `npm` against a registry on loopback. Its other sources are replayed by the cases beside it.

use serde_json::json;

use crate::support::{Host, Response, Site, assert_contains, assert_not_contains};

/// A gzipped archive with `package/docs/README.md`, `package/README.txt` and `package/Readme.md`.
const TARBALL: &[u8] = include_bytes!("tide-table-1.0.0.tgz");

#[test]
fn an_older_versions_readme_comes_from_its_tarball_in_the_configured_registry() {
    let registry = Site::new(|request| match request.path.as_str() {
        "/npm/@tide%2Ftable" => {
            let old =
                json!({"version": "1.0.0", "dist": {"tarball": "https://upstream.invalid/a.tgz"}});
            let packument = json!({"dist-tags": {"latest": "2.0.0"}, "readme": "Version two", "versions": {"1.0.0": old}});
            Response::new("application/json", packument.to_string())
        }
        "/npm/@tide/table/-/table-1.0.0.tgz" => Response::new("application/octet-stream", TARBALL),
        _ => Response::not_found(),
    });
    let host = Host::new().env("npm_config_registry", registry.url("/npm/"));
    host.write(
        "config.toml",
        "block_host = 'jsdelivr.net'\n[plugins.npm]\ntoken = 'registry-token'",
    );
    // The adapter is named and the CDN is blocked, so that no failure can lead off loopback.
    let page = host
        .run(&["run", "--plugin", "npm", "https://npmjs.example/package/@tide%2Ftable/v/1.0.0"])
        .ok();
    assert_contains(&page, "The README of version one.");
    assert_not_contains(&page, "Version two");
    let requests = registry.requests();
    assert_eq!(requests.len(), 2);
    assert!(
        requests
            .iter()
            .all(|request| request.header("authorization") == Some("Bearer registry-token"))
    );
}
