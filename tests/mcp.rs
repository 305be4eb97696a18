//! The protocol: the listing, arguments as clients send them, progress, cancellation and exit.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{
    Client, Host, Response, Site, assert_contains, assert_not_contains, text_of, wait_until,
};

fn list(client: &mut Client) -> Vec<Value> {
    serde_json::from_value(client.request("tools/list", json!({}))["result"]["tools"].take())
        .unwrap()
}

/// Fails on anything that a strict client is known to reject.
fn lint(schema: &Value, path: &str) {
    let node = schema.as_object().unwrap_or_else(|| panic!("{path} is {schema}"));
    for key in node.keys() {
        let rejected = [
            "$ref",
            "$defs",
            "format",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "oneOf",
            "allOf",
            "const",
        ];
        assert!(!rejected.contains(&key.as_str()) && !key.starts_with("x-"), "{path} has {key}");
    }
    match schema["type"].as_str() {
        Some("object") => {
            let properties = schema["properties"]
                .as_object()
                .unwrap_or_else(|| panic!("{path} has no properties"));
            properties.iter().for_each(|(name, child)| lint(child, &format!("{path}.{name}")));
        }
        Some("array") => lint(&schema["items"], &format!("{path}[]")),
        Some("string" | "integer" | "number" | "boolean") => {}
        _ => {
            let choices =
                schema["anyOf"].as_array().unwrap_or_else(|| panic!("{path} has no type"));
            choices.iter().for_each(|choice| lint(choice, path));
        }
    }
}

#[test]
fn the_listing_is_small_annotated_and_acceptable_to_strict_clients() {
    let mut client = Client::new();
    assert_eq!(client.hello["serverInfo"]["name"], "scrapehost");
    assert_contains(&client.hello["instructions"], "web_fetch");
    let tools = list(&mut client);
    for tool in &tools {
        assert_eq!(tool["inputSchema"]["type"], "object");
        lint(&tool["inputSchema"], tool["name"].as_str().unwrap());
    }
    let read_only = |name: &str| {
        &tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"]["readOnlyHint"]
    };
    assert_eq!([read_only("get"), read_only("make_request")], [true, false]);
    let size = json!({"tools": tools}).to_string().len();
    assert!(size < 32_000, "the listing is {size} bytes");
}

#[test]
fn the_tools_flag_narrows_what_is_offered() {
    let mut client = Client::with_flags(&["--tools", "get,list_plugins"]);
    assert_eq!(
        list(&mut client).iter().map(|tool| &tool["name"]).collect::<Vec<_>>(),
        ["get", "list_plugins"]
    );
    let refused =
        client.request("tools/call", json!({"name": "bulk_get", "arguments": {"urls": []}}));
    assert_contains(&refused["error"]["message"], "no tool named");
    assert_contains(
        Host::new().run(&["mcp", "--tools", "bulk_gett"]).fails(2),
        "Did you mean `bulk_get`?",
    );
}

#[test]
fn nothing_is_compiled_or_stored_before_the_first_call() {
    let host = Host::new().env("SCRAPEHOST_CACHE_DIR", "");
    let mut client = host.mcp(&[]);
    list(&mut client);
    assert_contains(client.call("list_plugins", json!({})), "markdown");
    assert_eq!(std::fs::read_dir(host.home()).unwrap().count(), 0);
}

#[test]
fn arguments_are_taken_as_models_send_them() {
    let site = Site::pages(&[("/", "<title>Port</title><p>Tide</p>")]);
    let mut client = Client::new();
    let page = client.call(
        "get",
        json!({
            "url": site.url("/"), "mainContentOnly": "False", "css_selector": "title", "extraction_type": "TEXT",
            "timeout": "10", "retries": 2.0, "headers": "{\"X-Berth\": 7}", "impersonate": "[\"firefox\"]",
            "follow_redirects": "true", "params": {}, "proxy": "", "auth": null, "cookies": [],
        }),
    );
    assert_eq!(
        page,
        json!({"status": 200, "url": site.url("/"), "metadata": {"title": "Port"}, "content": ["Port"]})
    );
    assert_eq!(site.requests()[0].header("x-berth"), Some("7"));
    assert_contains(site.requests()[0].header("user-agent").unwrap(), "Firefox");
    assert_eq!(
        client.call("bulk_get", json!({"urls": site.url("/")}))["result"][0]["content"],
        json!(["Tide"])
    );
}

#[test]
fn bad_arguments_are_named_and_never_passed_over() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let mut client = Client::new();
    for (arguments, message) in [
        (json!({"extraction_type": "pdf"}), "`extraction_type` must be one of \"markdown\""),
        (json!({"timeout": -1}), "`timeout` must be 0 to 3600"),
        (json!({"retries": "many"}), "`retries` must be a whole number"),
        (json!({"auth": {"password": "hunter2"}}), "`auth.username` is required"),
        (json!({"headers": {"X": "hunter2\r\nY: 1"}}), "the header \"X\""),
        (json!({"url": null}), "`url` is required"),
    ] {
        let mut all = json!({"url": site.url("/")});
        all.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
        let error = client.error("get", all);
        assert_contains(&error, message);
        assert_not_contains(&error, "hunter2");
    }
    assert!(site.requests().is_empty());

    let result = client.result("get", json!({"url": site.url("/"), "css_selectr": "p"}));
    assert_contains(&result["structuredContent"]["warnings"], "Did you mean `css_selector`?");
    assert_contains(text_of(&result), "`css_selectr` was ignored");
}

#[test]
fn a_batch_reports_progress() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let mut client = Client::new();
    let arguments = json!({"urls": vec![site.url("/"); 3]});
    client.request(
        "tools/call",
        json!({"name": "bulk_get", "arguments": arguments, "_meta": {"progressToken": "p"}}),
    );
    let updates: Vec<_> = client.unread.iter().map(|message| &message["params"]).collect();
    assert_eq!(
        updates.iter().map(|update| update["progress"].as_f64().unwrap()).collect::<Vec<_>>(),
        [1.0, 2.0, 3.0]
    );
    assert!(updates.iter().all(|update| update["progressToken"] == "p" && update["total"] == 3.0));
}

/// A site that never answers, and a flag that is set when its client hangs up.
fn stalling_site() -> (Site, Arc<AtomicBool>) {
    let hung_up = Arc::new(AtomicBool::new(false));
    let flag = hung_up.clone();
    let site = Site::new(move |_| {
        let flag = flag.clone();
        Response::raw(move |stream| {
            stream.read_to_end(&mut Vec::new()).ok();
            flag.store(true, Ordering::SeqCst);
            Ok(())
        })
    });
    (site, hung_up)
}

#[test]
fn cancelling_a_batch_drops_its_requests() {
    let (site, hung_up) = stalling_site();
    let mut client = Client::new();
    let id = client.begin("bulk_get", json!({"urls": [site.url("/")], "timeout": 3000}));
    wait_until("the request arrives", || !site.requests().is_empty());
    client.notify("notifications/cancelled", json!({"requestId": id}));
    wait_until("the connection closes", || hung_up.load(Ordering::SeqCst));
    assert!(client.request("ping", json!({}))["error"].is_null());
}

#[test]
fn the_server_exits_cleanly_when_stdin_closes() {
    assert_eq!(Host::new().run(&["mcp"]).ok(), "");
}

#[test]
fn an_oversized_message_is_refused_and_the_next_is_answered() {
    let mut client = Client::new();
    let id = client.begin("get", json!({"url": "x".repeat(17 << 20)}));
    assert_eq!(client.reply(id)["error"]["code"], -32600);
    assert!(client.call("list_sessions", json!({})).is_object());
}

#[test]
fn old_and_new_protocol_versions_work() {
    let host = Host::new();
    for version in ["2024-11-05", "2025-03-26", "2025-11-25"] {
        let mut client = Client::spawn(host.command(&["mcp"]));
        let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        assert_eq!(client.request("initialize", hello)["result"]["protocolVersion"], version);
        client.notify("notifications/initialized", json!({}));
        assert!(!list(&mut client).is_empty());
    }
    // This version has no handshake.
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "t", "version": "1"},
    });
    let reply = Client::spawn(host.command(&["mcp"]))
        .request("tools/call", json!({"name": "list_plugins", "_meta": meta}));
    assert_contains(&reply["result"]["structuredContent"], "markdown");
}
