//! `omitted_chars`, searching beyond the main content, and extracting a cursor's page again.

use serde_json::{Value, json};

use super::{get_codes, merge};
use crate::support::{Client, Host, Site, assert_contains, assert_not_contains, text_of};

fn serve_article() -> Site {
    let paragraphs = "<p>The tide turns about every six hours, and the current is <b>weakest</b> as it turns.</p>".repeat(12);
    let html = format!(
        "<title>Tides</title><link rel=icon href='data:,'><nav><a href=/>Home</a> <a href=/>Moorings</a></nav>\
         <main><article><h1>Tides</h1>{paragraphs}<h2 id=springs>Springs</h2><p>Springs follow the full moon.</p>\
         <table><tr><th>Port<th>Range<tr><td>Oslo<td>0.3</table></article></main>\
         <footer><p>Copyright. Switchboard telephone 555 0142.</p></footer>"
    );
    Site::pages(&[("/", &html)])
}

#[test]
fn every_main_content_result_has_omitted_chars() {
    let (host, site) = (Host::new(), serve_article());
    let (url, mut client) = (site.url("/"), host.mcp(&["--allow-private"]));
    let first = client.result("web_fetch", json!({"url": url, "max_chars": 50}));
    let expected = first["structuredContent"]["omitted_chars"].as_u64().unwrap();
    assert!(expected > 40, "{first}");

    let session_id =
        client.call("browser_session", json!({"operation": "open", "url": url}))["sessionId"]
            .take();
    let actions = json!([{"type": "wait", "duration": 1}]);
    for (tool, arguments, pointer) in [
        ("web_fetch", json!({"url": url}), ""),
        ("web_fetch", json!({"cursor": first["structuredContent"]["cursor"], "offset": 50}), ""),
        ("bulk_get", json!({"urls": [url], "plugin": "readable"}), "/result/0"),
        ("crawl", json!({"url": url}), "/pages/0"),
        (
            "browser_session",
            json!({"operation": "read", "session_id": session_id, "content": "main"}),
            "",
        ),
        ("scrape_with_actions", json!({"url": url, "actions": actions, "content": "main"}), ""),
    ] {
        let result = client.result(tool, arguments);
        assert_eq!(
            result["structuredContent"].pointer(pointer).unwrap()["omitted_chars"],
            expected,
            "{tool}"
        );
        assert_contains(text_of(&result), "omitted_chars");
    }
    for arguments in [vec!["run", "--json", &url], vec!["crawl", &url]] {
        assert_eq!(
            serde_json::from_str::<Value>(&host.run(&arguments).ok()).unwrap()["omitted_chars"],
            expected
        );
    }
    assert_contains(host.run(&["run", &url]).stderr, &format!("omitted_chars: {expected}"));
    assert_eq!(host.run(&["run", "--opt", "content=full", &url]).stderr, "");
}

#[test]
fn find_and_prompt_go_on_to_the_whole_page_without_another_download() {
    let site = serve_article();
    let mut client = Client::new();
    let own_cursor =
        client.call("web_fetch", json!({"url": site.url("/"), "max_chars": 50}))["cursor"].take();
    let crawl_cursor =
        client.call("crawl", json!({"url": site.url("/")}))["pages"][0]["cursor"].take();
    for (source, download_count) in [
        (json!({"url": site.url("/")}), 1),
        (json!({"cursor": own_cursor}), 0),
        (json!({"cursor": crawl_cursor}), 0),
    ] {
        for query in
            [json!({"find": "555 0142"}), json!({"prompt": "What is the switchboard telephone?"})]
        {
            let request_count = site.requests().len();
            let reply = client.call("web_fetch", merge(query, &source));
            assert_contains(&reply["content"], "555 0142");
            assert_eq!(get_codes(&reply), ["whole_page_searched"]);
            assert_eq!(site.requests().len() - request_count, download_count);
        }
    }

    let found = client.call("web_fetch", json!({"cursor": own_cursor, "find": "switchboard"}));
    let window =
        json!({"cursor": found["cursor"], "offset": found["match_offsets"][0], "limit": 60});
    assert_contains(&client.call("web_fetch", window)["content"], "Switchboard");
    let absent = client.call("web_fetch", json!({"cursor": own_cursor, "find": "zebra"}));
    assert_eq!(
        (&absent["match_count"], get_codes(&absent)),
        (&json!(0), vec!["whole_page_searched"])
    );
    for query in [json!({"find": "full moon"}), json!({"prompt": "When is the current weakest?"})] {
        let reply = client.call("web_fetch", merge(json!({"url": site.url("/")}), &query));
        assert_eq!(get_codes(&reply), [""; 0]);
    }
}

#[test]
fn a_cursor_read_applies_extraction_parameters_or_says_why_not() {
    let site = serve_article();
    let mut client = Client::new();
    let cursor =
        client.call("web_fetch", json!({"url": site.url("/"), "max_chars": 50}))["cursor"].take();
    for (arguments, expected, unexpected) in [
        (json!({"anchor": "springs"}), "full moon", "six hours"),
        (json!({"parts": "links"}), "Home: http", "six hours"),
        (json!({"format": "markdown"}), "**weakest**", "Switchboard"),
        (json!({"plugin": "selectors", "plugin_options": {"css": "td"}}), "Oslo", "six hours"),
    ] {
        let reply = client.call("web_fetch", merge(json!({"cursor": cursor}), &arguments));
        assert_contains(&reply["content"], expected);
        assert_not_contains(&reply["content"], unexpected);
    }
    let unchanged = client
        .call("web_fetch", json!({"cursor": cursor, "format": "text", "offset": 50, "limit": 5}));
    assert_eq!((&unchanged["cursor"], get_codes(&unchanged)), (&cursor, vec![]));
    assert_eq!(site.requests().len(), 1);

    let cursor =
        client.call("get", json!({"url": site.url("/missing"), "max_chars": 2}))["cursor"].take();
    let reply = client.call("web_fetch", json!({"cursor": cursor, "anchor": "springs"}));
    assert_eq!(get_codes(&reply), ["error_status", "ignored_parameter"]);
}

#[test]
fn tables_and_state_are_parts_and_url_controls() {
    let site = Site::pages(&[(
        "/",
        "<h1>Tides</h1><table><tr><th>Port<th>Range<tr><td>Oslo<td>0.3</table>\
         <script>window.__INITIAL_STATE__ = {berths: 12}</script>",
    )]);
    let mut client = Client::new();
    for (part, control, expected) in
        [("tables", "tablas", r#"["Oslo","0.3"]"#), ("state", "estado", r#"{"berths":12}"#)]
    {
        for arguments in [
            json!({"url": site.url("/"), "parts": [part]}),
            json!({"url": site.url(&format!("/?enri_parts={control}"))}),
        ] {
            assert_contains(
                client.call("web_fetch", arguments)["content"].as_str().unwrap(),
                expected,
            );
        }
    }
}
