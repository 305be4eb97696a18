//! From `host plugin new` to a call over MCP, outside the checkout, as docs/plugins.md tells it.

use std::path::Path;

use serde_json::json;

use crate::support::{Host, Response, Site, assert_contains, assert_not_contains};

/// A home with a new project of this kind, named `mine`, tested and installed.
fn installed(kind: &str) -> Host {
    // One target folder, so that the SDK's dependencies are compiled once for all kinds.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("authoring");
    let host = Host::new().env("CARGO_BUILD_BUILD_DIR", target).env("CARGO_TARGET_DIR", "target");
    let name = format!("my-{kind}");
    host.run(&["plugin", "new", &name, "--kind", kind]).ok();
    assert_contains(host.run(&["plugin", "test", &name]).ok(), "1 passed, 0 failed");
    host.run(&["plugin", "install", &name, "--yes"]).ok();
    host
}

#[test]
fn a_new_extractor_is_chosen_by_name() {
    let (host, site) = (installed("extractor"), Site::pages(&[("/", "<a href=neap>Neap</a>")]));
    let page = host
        .mcp(&["--allow-private"])
        .call("get", json!({"url": site.url("/"), "plugin": "my-extractor"}));
    assert_eq!(page["content"][0], format!("Neap: {}", site.url("/neap")));

    // A changed expectation shows as a diff, and recording puts it right without touching the rest.
    let case = host.home().join("my-extractor/cases/basic.toml");
    std::fs::write(
        &case,
        format!("# Kept\n{}", std::fs::read_to_string(&case).unwrap().replace("Tides: ", "Ebbs: ")),
    )
    .unwrap();
    let test = ["plugin", "test", "my-extractor", "--plugin", "my-extractor"];
    let failed = host.run(&test);
    assert_contains(&failed.stdout, "-Ebbs: https://harbour.example/tides\n+Tides: ");
    failed.fails(1);
    host.run(&[&test[..], &["--record"]].concat()).ok();
    host.run(&test).ok();
    assert!(std::fs::read_to_string(&case).unwrap().starts_with("# Kept"));

    assert_contains(host.run(&["plugin", "new", "my-extractor"]).fails(2), "already holds files");
}

#[test]
fn a_new_site_adapter_gets_its_urls() {
    let host = installed("site-adapter");
    let mut client = host.mcp(&["--replay", "my-site-adapter/cases/basic"]);
    let page = client.call("web_fetch", json!({"url": "https://news.example/today"}));
    assert_eq!(page["adapter"], "my-site-adapter");
    assert_contains(&page["content"], "East gate reopens");
}

#[test]
fn a_new_search_provider_is_chosen_by_name() {
    let host = installed("search-provider");
    let mut client = host.mcp(&["--replay", "my-search-provider/cases/basic"]);
    let found =
        client.call("web_search", json!({"query": "tides", "plugin": "my-search-provider"}));
    assert_eq!(found["results"][0]["title"], "Tide tables");
}

#[test]
fn a_new_action_step_is_accepted_in_a_chain() {
    let (host, site) = (installed("action-step"), Site::pages(&[("/", "<button>Accept</button>")]));
    let call =
        json!({"url": site.url("/"), "actions": [{"type": "dismiss", "selector": "button"}]});
    let done = host.mcp(&["--allow-private"]).call("scrape_with_actions", call);
    assert_eq!(done["actionResults"][0]["result"], json!({"dismissed": true}));
}

#[test]
fn recording_saves_the_exchanges_without_the_key_and_they_replay_offline() {
    let site = Site::new(|request| {
        let key = request.header("x-subscription-token").unwrap_or_default();
        let hit = json!({"url": "https://harbour.example/", "title": "Tides", "description": "", "echo": key});
        Response::new(
            "application/json",
            json!({"query": {}, "web": {"results": [hit]}}).to_string(),
        )
        .header("Set-Cookie", "id=hunter2-cookie")
    });
    let host = Host::new();
    host.write("config.toml", "[plugins.brave]\napi_key = 'hunter2-key'");
    host.write(
        "p/cases/tides.toml",
        format!("query = 'tides'\n[settings]\nurl = '{}'", site.url("/")),
    );
    host.run(&["plugin", "test", "p", "--plugin", "brave", "--record"]).ok();
    assert_eq!(site.requests()[0].header("x-subscription-token"), Some("hunter2-key"));

    let recordings = std::fs::read_dir(host.home().join("p/cases/tides"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for file in recordings.chain([host.home().join("p/cases/tides.toml")]) {
        let text = std::fs::read_to_string(file).unwrap();
        assert_contains(&text, "Tides");
        assert_not_contains(&text, "hunter2");
    }
    host.write("config.toml", "");
    assert_contains(host.run(&["plugin", "test", "p", "--plugin", "brave"]).ok(), "1 passed");
    assert_eq!(site.requests().len(), 1);
}
