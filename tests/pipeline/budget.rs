//! The size of a whole reply, the deadline of a batch, and the validity of cursors.

use serde_json::{Map, Value, json};

use super::{build_page, get_codes, merge};
use crate::support::{Client, Response, Site, assert_contains, text_of};

const MAX_DEFAULT_BYTES: usize = 48_000;

/// A page whose every field is long, and whose text needs escaping in JSON.
fn serve_oversized_page() -> Site {
    let filler = "\"long\" ".repeat(20_000);
    let html = format!(
        "<title>{filler}</title><meta name=description content='{filler}'><meta name=author content='{filler}'>\
         <link rel=icon href='data:,'><main>{}</main>",
        (0..4000)
            .map(|index| format!("<p>Row \"{index}\" of <a href=/{index}>港の一覧</a></p>"))
            .collect::<String>()
    );
    Site::new(move |_| {
        (0..40).fold(Response::html(html.as_str()), |response, index| {
            response.header(&format!("x-{index}"), &"v".repeat(900))
        })
    })
}

#[test]
fn the_budget_covers_the_whole_reply_of_every_tool() {
    let site = serve_oversized_page();
    let url = site.url(&format!("/#{}", "f".repeat(60_000)));
    let unknown: Map<_, _> =
        (0..300).map(|index| (format!("{}{index}", "u".repeat(500)), json!(1))).collect();
    let mut client = Client::new();
    let session_id =
        client.call("browser_session", json!({"operation": "open", "url": url}))["sessionId"]
            .take();
    let script = json!([{"type": "executeJavaScript", "script": "return document.body.innerText"}]);
    for (tool, arguments) in [
        ("get", json!({"url": url})),
        ("make_request", json!({"url": url})),
        ("fetch", json!({"url": url})),
        ("web_fetch", json!({"url": url})),
        ("web_fetch", json!({"url": url, "find": "row"})),
        ("web_fetch", json!({"url": url, "prompt": "row"})),
        ("web_fetch", json!({"url": url, "ranges": vec![json!({"offset": 1}); 10]})),
        ("crawl", json!({"url": site.url("/"), "max_pages": 3, "plugin": "readable"})),
        (
            "browser_session",
            json!({"operation": "read", "session_id": session_id, "formats": ["markdown", "json"], "content": "main"}),
        ),
        (
            "browser_session",
            json!({"operation": "snapshot", "session_id": session_id, "max_nodes": 1000}),
        ),
        (
            "browser_session",
            json!({"operation": "act", "session_id": session_id, "actions": script}),
        ),
        (
            "scrape_with_actions",
            json!({"url": url, "actions": script, "formats": ["json", "text", "markdown"]}),
        ),
    ] {
        for (max_chars, max_bytes) in [(0, MAX_DEFAULT_BYTES), (2000, 14_000)] {
            let arguments = merge(
                merge(json!({"max_chars": max_chars}), &arguments),
                &Value::from(unknown.clone()),
            );
            let result = client.result(tool, arguments);
            let sizes = [result["structuredContent"].to_string().len(), text_of(&result).len()];
            assert_ne!(result["isError"], true, "{tool}: {}", text_of(&result));
            assert!(
                sizes.iter().all(|size| *size <= max_bytes),
                "{tool} with max_chars {max_chars}: {sizes:?}"
            );
            assert!(get_codes(&result["structuredContent"]).contains(&"unknown_parameter"));
        }
    }
}

#[test]
fn a_batch_of_long_pages_fits_the_default_budget() {
    let site = Site::new(|_| Response::new("text/plain", "\"quoted\"\n".repeat(5000)));
    for padding in [0, 3000] {
        let urls: Vec<_> =
            (0..100).map(|index| site.url(&format!("/{index}?{}", "q".repeat(padding)))).collect();
        let reply = Client::new().call("bulk_get", json!({"urls": urls}));
        assert!(
            (40_000..=MAX_DEFAULT_BYTES).contains(&reply.to_string().len()),
            "{}",
            reply.to_string().len()
        );
        assert!(reply["result"].as_array().unwrap().iter().all(|row| row["cursor"].is_string()));
        assert_eq!(get_codes(&reply).contains(&"fields_truncated"), padding > 0);
    }
}

#[test]
fn a_script_result_is_returned_once() {
    let site = Site::new(|_| build_page("Berths"));
    let actions = json!([{"type": "executeJavaScript", "script": "return 'value' + 42"}]);
    let reply = Client::new()
        .call("scrape_with_actions", json!({"url": site.url("/"), "actions": actions}));
    assert_eq!(reply["actionResults"][0]["jsResult"], "value42");
    assert_eq!(reply.to_string().matches("value42").count(), 1);
}

#[test]
fn a_batch_returns_finished_rows_at_its_deadline_and_marks_the_rest() {
    let site = Site::new(|request| match request.path.as_str() {
        "/stalled" => Response::raw(|stream| std::io::copy(stream, &mut std::io::sink()).map(drop)),
        _ => Response::new("text/plain", "Finished"),
    });
    let mut client = Client::with_flags(&["--allow-private", "--call-timeout", "3"]);
    // Ten stall, and the others never start.
    let urls = [vec![site.url("/"); 2], vec![site.url("/stalled"); 25]].concat();
    let reply = client.call("bulk_get", json!({"urls": urls}));
    let (finished, unfinished) = reply["result"].as_array().unwrap().split_at(2);
    assert!(finished.iter().all(|row| row["content"] == json!(["Finished"])));
    assert_eq!(unfinished.len(), 25);
    for row in unfinished {
        assert_eq!(
            (&row["status"], get_codes(row)),
            (&json!(0), vec!["deadline_exceeded"]),
            "{row}"
        );
    }
}

#[test]
fn every_cursor_of_a_reply_is_readable() {
    let site = Site::new(|_| Response::new("text/plain", "x".repeat(300_000)));
    let mut client = Client::with_flags(&["--allow-private", "--capture-mb", "1"]);
    let reply = client.call("bulk_get", json!({"urls": vec![site.url("/"); 10]}));
    let (stored, dropped): (Vec<_>, Vec<_>) =
        reply["result"].as_array().unwrap().iter().partition(|row| row["cursor"].is_string());
    assert_eq!((stored.len(), dropped.len()), (3, 7));
    for row in stored {
        assert_eq!(
            client.call("web_fetch", json!({"cursor": row["cursor"], "offset": 299_999}))["content"],
            "x"
        );
    }
    for row in dropped {
        assert_eq!(
            (&row["total_chars"], get_codes(row)),
            (&json!(300_000), vec!["capture_store_full"])
        );
    }
}

#[test]
fn pages_larger_than_the_memory_budget_are_all_read() {
    let html = format!("{}<p>Last row</p>", "<p>A row of the list.</p>".repeat(40_000));
    let site = Site::new(move |_| Response::html(html.as_str()));
    let mut client = Client::with_flags(&["--allow-private", "--memory-mb", "1"]);
    let reply = client
        .call("bulk_get", json!({"urls": vec![site.url("/"); 6], "css_selector": "p:last-child"}));
    reply["result"]
        .as_array()
        .unwrap()
        .iter()
        .for_each(|row| assert_contains(&row["content"], "Last row"));
}

#[test]
fn a_small_page_does_not_queue_behind_large_ones() {
    let site =
        Site::new(|request| Response::html("<p>Tide</p>".repeat(request.query.parse().unwrap())));
    let host = crate::support::Host::new();
    host.write(
        "config.toml",
        "[plugins.unruly.limits]\nfuel = 1_000_000_000_000_000\ntimeout_s = 600",
    );
    let mut client = host.mcp(&["--allow-private", "--plugin", &crate::support::wasm("unruly")]);
    // More endless extractions than the runtime has instance slots.
    let endless =
        json!({"url": site.url("/?60000"), "plugin": "unruly", "plugin_options": {"act": "loop"}});
    let ids: Vec<_> = (0..80).map(|_| client.begin("get", endless.clone())).collect();
    crate::support::wait_until("the large pages are downloaded", || {
        site.requests().len() == ids.len()
    });
    assert_eq!(client.call("get", json!({"url": site.url("/?1")}))["content"], json!(["Tide"]));
    assert!(client.unread.is_empty(), "{:?}", client.unread);
    for id in ids {
        client.notify("notifications/cancelled", json!({"requestId": id}));
    }
}
