//! A named plugin works in every reading tool, and its metadata reaches the caller.

use serde_json::{Value, json};

use super::merge;
use crate::support::{Client, Host, Response, Site, assert_contains, wasm};

/// The result of each reading tool for `url`, with `choice` as its plugin parameters.
fn read_with_every_tool(
    client: &mut Client,
    url: &str,
    choice: &Value,
) -> Vec<(&'static str, Value)> {
    let session_id =
        client.call("browser_session", json!({"operation": "open", "url": url}))["sessionId"]
            .take();
    let mut results = Vec::new();
    for (tool, arguments) in [
        ("get", json!({"url": url})),
        ("bulk_get", json!({"urls": [url]})),
        ("make_request", json!({"url": url})),
        ("fetch", json!({"url": url})),
        ("web_fetch", json!({"url": url})),
        ("crawl", json!({"url": url})),
        ("browser_session", json!({"operation": "read", "session_id": session_id})),
        (
            "scrape_with_actions",
            json!({"url": url, "actions": [{"type": "wait", "duration": 1}], "formats": ["text"]}),
        ),
    ] {
        let mut result = client.call(tool, merge(arguments, choice));
        results.push(match tool {
            "bulk_get" => (tool, result["result"][0].take()),
            "crawl" => {
                (tool, client.call("web_fetch", json!({"cursor": result["pages"][0]["cursor"]})))
            }
            _ => (tool, result),
        });
    }
    results
}

#[test]
fn a_named_adapter_works_in_every_tool() {
    let site = Site::new(|_| Response::html("<p>The plain page</p>"));
    let mut client = Host::new().mcp(&["--allow-private", "--plugin", &wasm("courier")]);
    let choice = json!({"plugin": "courier", "plugin_options": {"names": ["greeting"]}});
    for (tool, result) in read_with_every_tool(&mut client, &site.url("/any/settings"), &choice) {
        assert!(result["content"].to_string().contains("hello"), "{tool}: {result}");
    }
    let post = merge(json!({"url": site.url("/any/settings"), "method": "POST"}), &choice);
    assert_contains(client.error("make_request", post), "other than GET");
}

#[test]
fn plugin_metadata_reaches_the_caller_of_every_tool() {
    let site = Site::pages(&[(
        "/",
        "<title>Tides</title><meta name=author content='Ada Berg'><p>High water is at noon.</p>",
    )]);
    for (tool, result) in
        read_with_every_tool(&mut Client::new(), &site.url("/"), &json!({"plugin": "readable"}))
    {
        assert_eq!(result["metadata"]["author"], "Ada Berg", "{tool}: {result}");
    }
}

#[test]
fn the_product_extractor_returns_one_json_object_in_every_tool() {
    let product = json!({"@context": "https://schema.org", "@type": "Product", "name": "Mooring line",
        "offers": {"@type": "Offer", "price": "24.50", "priceCurrency": "EUR"}});
    let html = format!(
        "<script type='application/ld+json'>{product}</script><h1>Mooring line</h1><p>€24.50</p>"
    );
    let site = Site::pages(&[("/", &html)]);
    for (tool, result) in
        read_with_every_tool(&mut Client::new(), &site.url("/"), &json!({"plugin": "product"}))
    {
        let content = &result["content"];
        let text = [content, &content[0], &content["text"], &content["markdown"]]
            .into_iter()
            .find_map(Value::as_str);
        let parsed: Value = serde_json::from_str(text.expect(tool)).expect(tool);
        assert!(parsed.is_object(), "{tool}: {parsed}");
        assert_contains(&parsed, r#""name":"Mooring line""#);
    }
}

#[test]
fn a_config_value_of_the_wrong_type_names_its_key() {
    let host = Host::new();
    host.write("config.toml", "[plugins.readable.limits]\ntimeout_s = \"120\"");
    assert_contains(host.run(&["plugin", "list"]).fails(2), "timeout_s");
}
