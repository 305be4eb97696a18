//! `verified[]`. The order of versions is tested by the cases beside the plugin.

use serde_json::json;

use super::{Searching, home, json_reply, parameter, results};
use crate::support::{Request, Response, Site, assert_contains, assert_not_contains, text_of};

/// Finds the URLs that the query lists, and knows every package but `missing`.
fn services(request: &Request) -> Response {
    let version =
        |number| json!({"versionKey": {"version": number}, "publishedAt": "2026-01-02T00:00:00Z"});
    match request.path.as_str() {
        "/search" => results(&parameter(request, "q").split(' ').collect::<Vec<_>>()),
        path if path.ends_with("/missing") => Response::not_found(),
        path if path.starts_with("/repos/") => {
            json_reply(json!([{"tag_name": "v3.0.0", "draft": false, "prerelease": false}]))
        }
        _ => json_reply(
            json!({"versions": [version("1.10.0"), version("1.9.0"), version("2.0.0-rc.1")]}),
        ),
    }
}

fn lookups(site: &Site) -> Vec<String> {
    let mut paths: Vec<_> = site.requests().into_iter().map(|request| request.path).collect();
    paths.retain(|path| path != "/search");
    paths.sort();
    paths
}

#[test]
fn six_distinct_packages_are_looked_up_once_and_a_failure_is_a_row() {
    let mut server = Searching::new(&[], services);
    let query = [
        "https://www.npmjs.example/package/@scope/name/v/1.0.0",
        "https://pypi.example/project/Some_Name/",
        "https://pypi.example/project/some-name/1.0/",
        "https://github.com/topics/rust",
        "https://crates.example/crates/missing",
        "https://www.nuget.example/packages/Some.Id",
        "https://github.com/Owner/Repo/issues/1",
        "https://github.com/owner/repo",
        "https://crates.example/crates/sixth",
        "https://crates.example/crates/seventh",
    ]
    .join(" ");
    let result = server.client.result("web_search", json!({"query": query}));
    let rows = result["structuredContent"]["verified"].as_array().unwrap();
    let names: Vec<_> = rows
        .iter()
        .map(|row| format!("{} {} {}", row["kind"], row["name"], row["status"]).replace('"', ""))
        .collect();
    let expected = [
        "npm @scope/name ok",
        "pypi some-name ok",
        "crates missing error",
        "nuget Some.Id ok",
        "github Owner/Repo ok",
        "crates sixth ok",
    ];
    assert_eq!(names, expected);
    let source = server.site.url("/v3/systems/npm/packages/%40scope%2Fname");
    let stable =
        json!({"version": "1.10.0", "published_at": "2026-01-02T00:00:00Z", "source_url": source});
    assert_eq!(rows[0]["latest_stable"], stable);
    assert_eq!(rows[0]["latest_prerelease"]["version"], "2.0.0-rc.1");
    assert_contains(&rows[2]["error"], "HTTP 404");
    assert_contains(text_of(&result), "- github Owner/Repo: stable 3.0.0, from http");
    assert_eq!(lookups(&server.site).len(), 6);

    // Only the failure is asked for again.
    assert_eq!(server.search(json!({"query": query}))["verified"].as_array().unwrap(), rows);
    assert_eq!(lookups(&server.site).len(), 7);
}

#[test]
fn the_token_goes_to_github_alone() {
    let site = Site::new(services);
    let host = home(&site, "searxng").env("GITHUB_TOKEN", "token-for-github");
    let output =
        host.run(&["search", "https://github.com/a/b https://pypi.example/project/c"]).ok();
    assert_not_contains(output, "token-for-github");
    assert_eq!(lookups(&site).len(), 2);
    for request in site.requests() {
        let wanted = request.path.starts_with("/repos/").then_some("Bearer token-for-github");
        assert_eq!(request.header("authorization"), wanted);
    }
}

#[test]
fn lookups_can_be_turned_off() {
    let mut server = Searching::new(&["--search-skip-versions"], services);
    assert!(server.search(json!({"query": "https://github.com/a/b"})).get("verified").is_none());
    assert!(lookups(&server.site).is_empty());
}
