//! Each grant and limit on a plugin's requests and settings, tripped by the `courier` plugin.

use std::sync::{Arc, Barrier, RwLock};

use serde_json::{Value, json};

use crate::support::{
    Client, Host, Response, Site, assert_contains, assert_not_contains, text_of, wait_until, wasm,
};

/// A server with the courier, and the site whose pages it claims.
struct Courier {
    client: Client,
    pages: Site,
    _host: Host,
}

impl Courier {
    /// `settings` are the lines of `[plugins.courier]`.
    fn new(settings: &str, flags: &[&str]) -> Self {
        Self::start(Host::new(), &wasm("courier"), settings, flags)
    }

    fn start(host: Host, plugin: &str, settings: &str, flags: &[&str]) -> Self {
        let pages = Site::new(|_| Response::new("text/plain", "The plain page"));
        host.write("config.toml", format!("[plugins.courier]\n{settings}"));
        let allowed = format!("127.0.0.1:{}", pages.port);
        let client = host.mcp(&[&["--plugin", plugin, "--allow-net", &allowed], flags].concat());
        Self { client, pages, _host: host }
    }

    fn arguments(&self, job: &str, options: Value) -> Value {
        let url = self.pages.url(&format!("/courier/{job}"));
        json!({"url": url, "plugin_options": options, "screenshot": "none"})
    }

    /// The reply as text, with its warnings.
    #[track_caller]
    fn run(&mut self, job: &str, options: Value) -> String {
        text_of(&self.client.result("web_fetch", self.arguments(job, options)))
    }
}

fn text(body: impl Into<Vec<u8>>) -> Response {
    Response::new("text/plain", body)
}

fn endpoint(site: &Site) -> String {
    format!("endpoint = '{}'\n", site.url("/"))
}

#[test]
fn an_ungranted_host_is_refused_directly_and_after_a_redirect() {
    let other = Site::new(|_| text("Other"));
    let target = other.url("/");
    let granted = Site::new(move |_| Response::redirect(&target));
    // The guard would let both through.
    let mut courier = Courier::new(&endpoint(&granted), &["--allow-private"]);
    for url in [other.url("/"), granted.url("/")] {
        let refusal = format!("not granted the host 127.0.0.1:{}", other.port);
        assert_contains(courier.run("send", json!({"urls": [url]})), &refusal);
    }
    let disguised = courier.run("send", json!({"urls": [granted.url("/")], "header": "Host"}));
    assert_contains(disguised, "cannot be sent");
    assert_eq!((granted.requests().len(), other.requests().len()), (1, 0));
}

#[test]
fn the_operators_endpoint_passes_the_guard_for_that_plugin_alone() {
    let api = Site::new(|_| text("From the API"));
    let host = Host::new().env("COURIER_ENDPOINT", api.url("").replace("//", "//me:p%40ss@"));
    let mut courier = Courier::start(host, &wasm("courier"), "", &[]);
    assert_contains(courier.run("send", json!({"urls": [api.url("/a")]})), "From the API");
    assert_eq!(api.requests()[0].header("authorization"), Some("Basic bWU6cEBzcw=="));
    let seen = courier.run("settings", json!({"names": ["endpoint"]}));
    assert_contains(seen, &format!("endpoint=Some({:?})", api.url("")));

    assert_contains(courier.client.error("get", json!({"url": api.url("/a")})), "--allow-net");
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn the_block_list_beats_a_grant() {
    let api = Site::new(|_| text("From the API"));
    let blocked = format!("127.0.0.1:{}", api.port);
    let mut courier = Courier::new(&endpoint(&api), &["--block-host", &blocked]);
    assert_contains(courier.run("send", json!({"urls": [api.url("/")]})), "block list");
    assert!(api.requests().is_empty());
}

#[test]
fn a_manifests_default_does_not_pass_the_guard() {
    let api = Site::new(|_| text("From the API"));
    let (old, new) = (b"http://unset.invalid:1", format!("http://127.0.0.1:{:05}", api.port));
    let mut component = std::fs::read(wasm("courier")).unwrap();
    while let Some(at) = component.windows(old.len()).position(|bytes| bytes == old) {
        component[at..at + old.len()].copy_from_slice(new.as_bytes());
    }
    let host = Host::new();
    let plugin = host.write("courier.wasm", component);
    let mut courier = Courier::start(host, plugin.to_str().unwrap(), "", &[]);
    assert_contains(courier.run("send", json!({"urls": [api.url("/")]})), "--allow-net");
    assert!(api.requests().is_empty());
}

#[test]
fn a_plugin_reads_only_its_own_settings() {
    let settings = "Greeting = ['a', 2]\n[plugins.brave]\napi_key = 'for-brave'";
    let seen = Courier::new(settings, &[])
        .run("settings", json!({"names": ["greeting", "api_key", "PATH"]}));
    assert_contains(seen, "greeting=Some(\"a,2\")\napi_key=None\nPATH=None");

    let misspelt = Courier::new("greetng = 'hi'", &[]).run("settings", json!({}));
    assert_contains(misspelt, "Did you mean `greeting`?");
}

#[test]
fn a_secret_reaches_the_site_and_neither_results_nor_logs() {
    const KEY: &str = "hunter2+/\"&hunter2";
    let api = Site::new(|request| {
        let (key, body) =
            (request.header("x-key").unwrap(), String::from_utf8_lossy(&request.body));
        text(format!("{key} {} {body}", request.query)).header("X-Echo", key)
    });
    let mut courier = Courier::new(&format!("{}key = '{KEY}'", endpoint(&api)), &[]);
    let reply = courier.run("leak", json!({"urls": [api.url("/")]}));
    for seen in [reply, courier.client.log()] {
        assert_contains(&seen, "x-echo");
        assert_not_contains(&seen, "hunter2");
    }
    let in_url = "k=hunter2%2B%2F%22%26hunter2";
    let mut bodies = Vec::new();
    for request in api.requests() {
        assert_eq!((request.header("x-key"), request.query.as_str()), (Some(KEY), in_url));
        bodies.push(String::from_utf8(request.body).unwrap());
    }
    bodies.sort();
    assert_eq!(bodies, [in_url.into(), json!({"k": KEY}).to_string()]);
}

#[test]
fn requests_are_counted() {
    let api = Site::new(|_| text("Fine"));
    let mut courier = Courier::new(&format!("{}limits.requests = 2", endpoint(&api)), &[]);
    let three = json!({"urls": vec![api.url("/"); 3]});
    assert_contains(courier.run("send-all", three.clone()), "limit of 2 HTTP requests");
    assert_eq!(api.requests().len(), 0);
    assert_contains(courier.run("send", three), "limit of 2 HTTP requests");
    assert_eq!(api.requests().len(), 2);
    assert_contains(courier.run("send-all", json!({"urls": vec![api.url("/"); 2]})), "Fine\nFine");
}

#[test]
fn downloads_are_bounded() {
    let api = Site::new(|request| text("a".repeat(request.query.parse().unwrap())));
    let settings = format!("{}limits.memory_mb = 8", endpoint(&api));
    let mut courier = Courier::new(&settings, &["--max-body-mb", "1"]);
    assert_contains(courier.run("send", json!({"urls": [api.url("/?2000000")]})), "is incomplete");
    assert_contains(
        courier.run("send-all", json!({"urls": vec![api.url("/?1000000"); 50]})),
        "memory limit",
    );
    assert!(api.requests().len() < 25, "{}", api.requests().len());
}

#[test]
fn send_all_runs_side_by_side_and_keeps_its_order() {
    let all_arrived = Barrier::new(3);
    let api = Site::new(move |request| {
        all_arrived.wait();
        match request.path.as_str() {
            "/wall" => {
                Response::html("Just a moment").status(403).header("cf-mitigated", "challenge")
            }
            path => text(path),
        }
    });
    let urls = ["/1", "/wall", "/3"].map(|path| api.url(path));
    let reply = Courier::new(&endpoint(&api), &[]).run("send-all", json!({"urls": urls}));
    assert_contains(&reply, "/1\n127.0.0.1 answered with a block page of Cloudflare");
    assert_contains(&reply, ")\n/3");
}

#[test]
fn plugins_that_wait_on_a_site_do_not_hold_up_others() {
    let gate = Arc::new(RwLock::new(()));
    let (closed, waiting) = (gate.write().unwrap(), gate.clone());
    let api = Site::new(move |request| match request.path.as_str() {
        "/slow" => waiting.read().map(|_| text("At last")).unwrap(),
        "/search" => Response::new("application/json", r#"{"results": []}"#),
        _ => Response::html("<h1>Quick</h1>"),
    });
    let settings = format!("{}[plugins.searxng]\nurl = '{}'", endpoint(&api), api.url(""));
    let flags = ["--allow-private", "--search-providers", "searxng", "--search-interval", "0"];
    let mut courier = Courier::new(&settings, &flags);
    let (quick, search) = (json!({"url": api.url("/quick")}), json!({"query": "q"}));
    // Compiled first, so that the slow calls do not run out of time meanwhile.
    courier.client.call("get", quick.clone());
    courier.client.call("web_search", search.clone());

    // More than the pool has slots.
    let slow = courier.arguments("send", json!({"urls": [api.url("/slow")]}));
    let calls: Vec<_> = (0..70).map(|_| courier.client.begin("web_fetch", slow.clone())).collect();
    wait_until("the plugins are waiting", || api.requests().len() >= 2 + 16);
    assert_contains(courier.client.call("get", quick), "# Quick");
    assert_eq!(courier.client.call("web_search", search)["count"], 0);
    assert!(courier.client.unread.is_empty());
    drop(closed);
    for id in calls {
        assert_contains(courier.client.reply(id), "At last");
    }
}

#[test]
fn an_adapter_may_hand_over_a_document_or_decline() {
    let api =
        Site::new(|_| Response::html("<h1>Print view</h1><p>See <a href=next>the next page</a>."));
    let mut courier = Courier::new(&endpoint(&api), &[]);
    let mut arguments = courier.arguments("document", json!({"urls": [api.url("/print/1")]}));
    arguments["format"] = "markdown".into();
    let reply = courier.client.call("web_fetch", arguments);
    assert_contains(&reply["content"], &format!("[the next page]({})", api.url("/print/next")));
    assert!(courier.pages.requests().is_empty());

    let declined = courier.run("other", json!({}));
    assert_contains(&declined, "The plain page");
    assert_not_contains(&declined, "plugin courier");
    let failed = courier.run("fail", json!({}));
    assert_contains(&failed, "The plain page");
    assert_contains(&failed, "the courier is on strike");

    let mut named = courier.arguments("other", json!({}));
    named["plugin"] = "courier".into();
    assert_contains(courier.client.error("web_fetch", named), "does not read this URL");
}
