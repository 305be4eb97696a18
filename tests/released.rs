//! Plugins built against the released WIT still run.

use serde_json::json;

use crate::support::{Client, Host, Site, assert_contains, example_wasm};

/// A server with the released world's component of this kind installed as `old`.
fn server(host: &Host, kind: &str, manifest: &str) -> Client {
    host.write(
        "old/plugin.toml",
        format!("name = 'old'\nversion = '1'\nkind = '{kind}'\n{manifest}"),
    );
    let component = example_wasm("released", &kind.replace('-', "_"));
    let plugin = host.run(&["plugin", "build", "old", "--component", &component]).ok();
    host.run(&["plugin", "install", "--yes", plugin.trim()]).ok();
    host.mcp(&["--allow-private"])
}

#[test]
fn each_released_world_runs() {
    let (host, site) =
        (Host::new(), Site::pages(&[("/", "<h1>Tides</h1>"), ("/api", "<p>From the API</p>")]));
    let url = site.url("/");

    let page = server(&host, "extractor", "").call("get", json!({"url": url, "plugin": "old"}));
    assert_eq!(page["content"], json!(["text/html {}"]));

    let page =
        server(&host, "site-adapter", "url_patterns = ['127.0.0.1/*']\nhosts = ['127.0.0.1']")
            .call("web_fetch", json!({"url": url, "plugin": "old"}));
    assert_contains(&page["content"], "From the API");

    let found =
        server(&host, "search-provider", "settings.url.default = 'https://harbour.example/'")
            .call("web_search", json!({"query": "tides", "plugin": "old"}));
    assert_eq!(
        [&found["results"][0]["url"], &found["results"][0]["title"]],
        ["https://harbour.example/", "tides"]
    );

    let done = server(&host, "action-step", "[steps.heading]")
        .call("scrape_with_actions", json!({"url": url, "actions": [{"type": "heading"}]}));
    assert_eq!(done["actionResults"][0]["result"], json!({"heading": "Tides"}));
}
