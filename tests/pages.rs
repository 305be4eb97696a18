//! What `get`, `bulk_get` and `make_request` return.

use serde_json::json;

use crate::support::{Client, Response, Site, assert_contains, assert_not_contains, text_of};

const PAGE: &str = "<title>Port</title><h1>Tides</h1><ul><li><a href=neap>Neap</a><li><a href=spring>Spring</a></ul>";

#[test]
fn a_page_comes_whole_in_both_the_data_and_the_text() {
    let site = Site::new(|request| match request.path.as_str() {
        "/old" => Response::redirect("/guide/"),
        _ => Response::html(PAGE),
    });
    let result = Client::new().result("get", json!({"url": site.url("/old")}));
    let page = &result["structuredContent"];
    assert_eq!(page["url"], site.url("/guide/"));
    let content = page["content"][0].as_str().unwrap();
    assert_contains(content, "# Tides");
    assert_contains(content, &format!("[Neap]({})", site.url("/guide/neap")));
    assert_contains(text_of(&result), content);
    assert_contains(text_of(&result), "Status: 200");
}

#[test]
fn a_selector_gives_one_entry_for_each_match_or_a_warning() {
    let site = Site::pages(&[("/", PAGE)]);
    let mut client = Client::new();
    let select =
        |css: &str| json!({"url": site.url("/"), "css_selector": css, "extraction_type": "text"});
    assert_eq!(client.call("get", select("li"))["content"], json!(["Neap", "Spring"]));
    let none = client.call("get", select("table"));
    assert_eq!(none["content"], json!([]));
    assert_contains(&none["warnings"], "table");
    assert_contains(client.error("get", select("li[")), "selector");
}

#[test]
fn a_call_picks_a_plugin_and_passes_it_options() {
    let site = Site::pages(&[("/", PAGE)]);
    let options = json!({"fields": {"heading": "h1::text"}, "formt": "text"});
    let page = Client::new().call(
        "get",
        json!({"url": site.url("/"), "plugin": "selectors", "plugin_options": options}),
    );
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(page["content"][0].as_str().unwrap()).unwrap(),
        json!({"heading": "Tides"})
    );
    assert_contains(&page["warnings"], "Did you mean `format`?");
}

#[test]
fn other_types_pass_through_or_say_why_not() {
    const JSON: &str = r#"{"user_id": 1, "html": "<b>x</b> &amp; *y*"}"#;
    let site = Site::new(|request| match request.path.as_str() {
        "/json" => Response::new("application/json", JSON),
        "/text" => Response::new("text/plain", "a_b <i>\x1b[31m\n"),
        "/zip" => Response::new("application/zip", &b"PK\x03\x04\0\0"[..]),
        _ => Response::html(""),
    });
    let mut client = Client::new();
    let mut get = |path: &str, css: &str| {
        client.call("get", json!({"url": site.url(path), "css_selector": css}))
    };
    assert_eq!(get("/json", "")["content"], json!([JSON]));
    assert_contains(
        &get("/json", "b")["warnings"],
        "`css_selector` does not apply to application/json",
    );
    assert_eq!(get("/text", "")["content"], json!(["a_b <i>[31m\n"]));
    assert_contains(&get("/zip", "")["warnings"], "6 bytes of application/zip");
    assert_contains(&get("/empty", "")["warnings"], "empty");
}

#[test]
fn a_wall_is_reported_and_not_returned_as_content() {
    let site = Site::new(|_| {
        Response::html("<title>Just a moment...</title>Checking")
            .status(403)
            .header("cf-mitigated", "challenge")
    });
    let result = Client::new().result("get", json!({"url": site.url("/")}));
    let page = &result["structuredContent"];
    assert_eq!(
        (&page["status"], &page["blocked"]["vendor"], &page["content"]),
        (&json!(403), &json!("Cloudflare"), &json!([]))
    );
    assert_contains(text_of(&result), "Blocked by Cloudflare");
}

#[test]
fn a_failed_url_in_a_batch_is_a_row_and_the_rest_keep_their_order() {
    let site = Site::new(|request| match request.path.as_str() {
        "/dead" => Response::raw(|_| Ok(())),
        path => Response::html(format!("<p>Page {}</p>", &path[1..])),
    });
    let mut urls: Vec<_> = (0..25).map(|number| site.url(&format!("/{number}"))).collect();
    urls[3] = site.url("/dead").replace("://", "://pilot:hunter2@");
    urls[4] = "ftp://pilot:hunter2@127.0.0.1/".into();
    let result = Client::new().result("bulk_get", json!({"urls": urls, "retries": 1}));
    assert_not_contains(&result, "hunter2");
    assert_eq!(result["content"].as_array().unwrap().len(), 25);
    for (number, row) in
        result["structuredContent"]["result"].as_array().unwrap().iter().enumerate()
    {
        match number {
            3 | 4 => assert!(row["status"] == 0 && row["error"].is_string(), "{row}"),
            _ => assert_eq!(row["content"][0], format!("Page {number}")),
        }
    }
}

#[test]
fn a_batch_over_the_limit_is_refused_before_any_request() {
    let site = Site::pages(&[]);
    let mut client = Client::new();
    assert_contains(
        client.error("bulk_get", json!({"urls": vec![site.url("/"); 101]})),
        "limit of 100",
    );
    assert_eq!(client.call("bulk_get", json!({"urls": []}))["result"], json!([]));
    assert!(site.requests().is_empty());
}

#[test]
fn make_request_sends_each_kind_of_body() {
    let site = Site::new(|_| {
        Response::new("application/json", "{}")
            .status(201)
            .header("ETag", "v1")
            .header("Set-Cookie", "key=hunter2")
    });
    let mut client = Client::new();
    for (field, value, content_type, body) in [
        ("json", json!({"b": null, "a": []}), "application/json", r#"{"b":null,"a":[]}"#),
        ("json", json!({}), "application/json", "{}"),
        ("json", json!([1, 2]), "application/json", "[1,2]"),
        ("json", json!("[1, 2]"), "application/json", "[1, 2]"),
        (
            "form",
            json!({"q": "a&b c", "n": [1, 2]}),
            "application/x-www-form-urlencoded",
            "q=a%26b+c&n=1&n=2",
        ),
        ("body", json!("港"), "text/plain; charset=utf-8", "港"),
    ] {
        let page = client
            .call("make_request", json!({"url": site.url("/"), "method": "put", field: value}));
        assert_eq!((&page["status"], &page["headers"]["etag"]), (&json!(201), &json!("v1")));
        assert_not_contains(&page, "hunter2");
        let seen = site.requests().pop().unwrap();
        assert_eq!(
            (seen.method.as_str(), seen.header("content-type")),
            ("PUT", Some(content_type))
        );
        assert_eq!(seen.body, body.as_bytes());
    }
    let both = json!({"url": site.url("/"), "method": "POST", "json": {"a": 1}, "body": "b"});
    assert_contains(client.error("make_request", both), "only one of");
}

#[test]
fn robots_always_binds_get() {
    let site = Site::new(|_| Response::new("text/plain", "User-agent: *\nDisallow: /private"));
    let call = json!({"url": site.url("/private")});
    assert_eq!(Client::new().call("get", call.clone())["status"], 200);
    assert_contains(
        Client::with_flags(&["--allow-private", "--robots", "always"]).error("get", call),
        "robots.txt",
    );
}
