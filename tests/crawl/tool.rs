//! The tool over MCP: its index, its cursors, its deadline, progress and cancellation.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{crawl, html, hub, page, paths, with_url};
use crate::support::{Client, Host, Response, Site, assert_contains, text_of, wait_until, wasm};

fn content(client: &mut Client, row: &Value) -> String {
    text_of(&client.result("web_fetch", json!({"cursor": row["cursor"]})))
}

fn row<'a>(result: &'a Value, site: &Site, path: &str) -> &'a Value {
    result["pages"].as_array().unwrap().iter().find(|row| row["url"] == site.url(path)).unwrap()
}

/// Its pages never answer. The number counts those that the host has hung up on.
fn stalling(count: usize) -> (Site, Arc<AtomicUsize>) {
    let closed = Arc::new(AtomicUsize::new(0));
    let noted = closed.clone();
    let site = hub(count, move |_| {
        let closed = noted.clone();
        Response::raw(move |stream| {
            let read = stream.read(&mut [0]);
            closed.fetch_add(1, SeqCst);
            read.map(drop)
        })
    });
    (site, closed)
}

#[test]
fn its_listing_is_small() {
    let listing = Client::new().request("tools/list", json!({}));
    let mut tools = listing["result"]["tools"].as_array().unwrap().iter();
    let entry = tools.find(|tool| tool["name"] == "crawl").unwrap().to_string();
    assert!(entry.len() < 1800, "{} bytes: {entry}", entry.len());
}

#[test]
fn each_page_has_a_cursor_to_its_content() {
    let site = hub(4, |request| match request.path.as_str() {
        "/p/0" => Response::new("text/markdown", "# As *written*"),
        "/p/1" => Response::new("application/zip", b"PK\x03\x04\0\0"),
        "/p/2" => Response::raw(|stream| {
            let reply =
                b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>Half";
            std::io::Write::write_all(stream, reply)
        }),
        _ => page(request, &[]),
    });
    let mut client = Client::new();
    let reply = client.result("crawl", with_url(&site, "/", json!({})));
    let result = &reply["structuredContent"];
    assert_eq!(
        (paths(result), &result["skipped"]["not_page"]),
        (vec!["/", "/p/0", "/p/3"], &json!(1))
    );
    assert_contains(&result["failed"][0]["error"], "incomplete");
    let last = row(result, &site, "/p/3");
    assert_eq!(last["title"], "/p/3");
    assert_contains(text_of(&reply), last["cursor"].as_str().unwrap());
    assert_contains(content(&mut client, last), "All about /p/3.");
    assert_contains(content(&mut client, row(result, &site, "/p/0")), "# As *written*");
    assert_contains(
        client.error("web_fetch", json!({"cursor": last["cursor"]})),
        "Repeat the crawl call",
    );
}

#[test]
fn it_keeps_the_main_content_unless_asked_and_follows_the_navigation() {
    let site = Site::new(|_| {
        let prose =
            "<p>The tide turns about every six hours, and a table gives the times.".repeat(9);
        Response::html(format!(
            "<nav><a href=/>Home</a> <a href=/other>Site menu</a></nav><main><h1>Tides</h1>{prose}</main>"
        ))
    });
    let mut client = Client::new();
    for whole_page in [false, true] {
        let result = client.call("crawl", with_url(&site, "/", json!({"whole_page": whole_page})));
        assert_eq!(paths(&result), ["/", "/other"]);
        let text = content(&mut client, &result["pages"][0]);
        assert_contains(&text, "The tide turns");
        assert_eq!(text.contains("Site menu"), whole_page, "{text}");
    }
}

#[test]
fn any_extractor_reads_the_pages_and_links_are_still_followed() {
    let site = hub(2, |request| page(request, &[]));
    let host = Host::new();
    let mut client = host.mcp(&["--allow-private", "--plugin", &wasm("outline")]);
    for (choice, wanted) in [
        (json!({"plugin": "outline"}), "\n- /p/1\n"),
        (
            json!({"plugin": "selectors", "plugin_options": {"css": "p::text"}}),
            "\n\nAll about /p/1.\n",
        ),
        (json!({"plugin": "markdown", "plugin_options": {"links": false}}), "# /p/1"),
    ] {
        let result = client.call("crawl", with_url(&site, "/", choice));
        assert_contains(content(&mut client, row(&result, &site, "/p/1")), wanted);
    }
}

#[test]
fn an_index_over_the_budget_is_read_on_by_cursor() {
    let site = hub(30, |request| page(request, &[]));
    let mut client = Client::new();
    let result = client.call("crawl", with_url(&site, "/", json!({"max_chars": 1000})));
    assert!(result["pages"].to_string().len() < 1100);
    let more = json!({"cursor": result["cursor"], "offset_chars": result["next_offset_chars"]});
    let rest = text_of(&client.result("web_fetch", more));
    assert_eq!(paths(&result).len() + rest.matches("| cursor ").count(), 31);
}

#[test]
fn it_stops_before_its_own_pages_would_be_evicted() {
    let site = hub(30, |_| Response::new("text/plain", "word ".repeat(20_000)));
    let mut client = Client::with_flags(&["--allow-private", "--capture-mb", "1"]);
    let result = client.call("crawl", with_url(&site, "/", json!({})));
    assert_eq!(result["stopped"], "store_full");
    assert_contains(content(&mut client, &result["pages"][0]), "All about hub");
}

#[test]
fn the_deadline_gives_a_partial_result() {
    let (site, _) = stalling(6);
    let mut client = Client::new();
    // So that compiling the plugins is not part of the time.
    client.call("crawl", with_url(&site, "/", json!({"max_pages": 1})));
    client.call("crawl", with_url(&site, "/", json!({"max_pages": 1, "list_only": true})));
    let result = client.call("crawl", with_url(&site, "/", json!({"timeout": 2})));
    assert_eq!((paths(&result), &result["unvisited"]), (vec!["/"], &json!(6)));
    assert_eq!(result["stopped"], "deadline");
    let listed =
        client.call("crawl", with_url(&site, "/", json!({"timeout": 2, "list_only": true})));
    assert_eq!((paths(&listed).len(), &listed["stopped"]), (7, &json!("deadline")));
}

#[test]
fn it_reports_progress() {
    let site = hub(3, |request| page(request, &[]));
    let mut client = Client::new();
    let arguments = with_url(&site, "/", json!({}));
    client.request(
        "tools/call",
        json!({"name": "crawl", "arguments": arguments, "_meta": {"progressToken": 1}}),
    );
    let done: Vec<_> = client.unread.iter().map(|update| &update["params"]["progress"]).collect();
    assert_eq!(json!(done), json!([1.0, 2.0, 3.0, 4.0]));
    assert!(client.unread.iter().all(|update| update["params"]["total"] == 4.0));
}

#[test]
fn cancelling_drops_its_requests() {
    let (site, closed) = stalling(20);
    let started = || site.requests().iter().filter(|it| it.path.starts_with("/p/")).count();
    let mut client = Client::new();
    let id = client.begin("crawl", with_url(&site, "/", json!({})));
    wait_until("four requests", || started() == 4);
    client.notify("notifications/cancelled", json!({"requestId": id}));
    wait_until("four closed connections", || closed.load(SeqCst) == 4);
    client.close();
    assert_eq!(started(), 4);
}

#[test]
fn bad_arguments_cost_no_request() {
    let site = Site::new(|_| Response::html(html("page", &["/"])));
    let mut client = Client::new();
    for (arguments, message) in [
        (json!({"max_pages": 0}), "at least 1"),
        (json!({"max_pages": 50_001}), "over the limit"),
        (json!({"concurrency": 65}), "from 1 to 64"),
        (json!({"timeout": 50_000}), "in seconds"),
        (json!({"plugin": "nonesuch"}), "nonesuch"),
        (json!({"plugin": "markdown", "list_only": true}), "takes no plugin"),
    ] {
        assert_contains(client.error("crawl", with_url(&site, "/", arguments)), message);
    }
    assert!(site.requests().is_empty());
}

#[test]
fn a_url_of_absurd_length_is_not_followed() {
    let site = Site::new(|_| Response::html(html("page", &["a".repeat(3000)])));
    assert_eq!(crawl(&site, "/", json!({}))["skipped"], json!({"url_too_long": 1}));
}
