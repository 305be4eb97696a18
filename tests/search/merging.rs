//! Parameters, merging, filters, the budget and fetched pages.

use std::sync::Barrier;

use serde_json::json;

use super::{Searching, json_reply, parameter, results, urls};
use crate::support::{Response, Site, assert_contains, assert_not_contains, text_of};

#[test]
fn queries_merge_by_rank_with_each_page_once() {
    let mut server = Searching::new(&[], |request| match parameter(request, "q").as_str() {
        "one" => {
            results(&["https://a.example/", "https://b.example/", "https://c.example/p?x=1&y=2"])
        }
        "two" => results(&[
            "https://d.example/",
            "javascript:alert(1)",
            "http://www.c.example/p/?y=2&utm_source=z&x=1#top",
            "https://c.example/p?x=2",
        ]),
        _ => Response::html("Down").status(500),
    });
    let result = server
        .client
        .result("web_search", json!({"query": "x", "queries": [" one", "two", "one", "three"]}));
    let reply = &result["structuredContent"];
    let shared = "https://c.example/p?x=1&y=2";
    let (a, b, d) = ("https://a.example/", "https://b.example/", "https://d.example/");
    assert_eq!(urls(reply), [shared, a, d, b, "https://c.example/p?x=2"]);
    assert_eq!((&reply["query"], &reply["count"]), (&json!("one"), &json!(5)));
    assert_eq!(reply["queries"], json!(["one", "two", "three"]));
    assert_eq!(reply["perQuery"][0], json!({"query": "one", "urls": [a, b, shared]}));
    assert_eq!(reply["perQuery"][1]["urls"], json!([d, shared, "https://c.example/p?x=2"]));
    assert_eq!(reply["failedQueries"], json!(["three"]));
    assert_contains(&reply["warnings"], "HTTP 500");
    assert!(reply.get("verified").is_none());
    let text = text_of(&result);
    assert_contains(
        &text,
        &format!("1. Title\n   {shared}\n   Found by: \"one\", \"two\"\n   Snippet"),
    );
    assert!(text.ends_with("Cite the URLs that you use."), "{text}");

    assert_contains(
        server.client.error("web_search", json!({"query": ["three", "four"]})),
        "HTTP 500",
    );
}

#[test]
fn four_queries_run_side_by_side() {
    let all_arrived = Barrier::new(4);
    let mut server = Searching::new(&[], move |request| {
        all_arrived.wait();
        results(&[format!("https://{}.example/", parameter(request, "q"))])
    });
    assert_eq!(server.search(json!({"query": r#"["a", "b", "c", "d"]"#}))["count"], 4);
}

#[test]
fn bad_arguments_cost_no_request() {
    let mut server = Searching::new(&[], |_| results(&["https://a.example/"]));
    for (arguments, cause) in [
        (json!({}), "give `query`"),
        (json!({"queries": []}), "give `query`"),
        (json!({"queries": ["a", " "]}), "blank"),
        (json!({"queries": ["a", "b", "c", "d", "e"]}), "at most 4"),
        (json!({"query": "a".repeat(2001)}), "over 2000"),
        (json!({"query": "a", "recency": "hour"}), "oneDay"),
        (json!({"query": "a", "allowed_domains": ["two words"]}), "not a domain"),
        (json!({"query": "a", "plugin": "markdown"}), "search-provider"),
    ] {
        assert_contains(server.client.error("web_search", arguments), cause);
    }
    assert!(server.site.requests().is_empty());
}

#[test]
fn domains_filter_and_then_narrow_the_query() {
    let mut server = Searching::new(&[], |request| match parameter(request, "q").as_str() {
        "q site:b.example/docs" => {
            results(&["https://b.example/docs/deep", "https://b.example/docs2"])
        }
        _ => results(&[
            "https://a.example/",
            "https://x.a.example/",
            "https://y.a.example/",
            "https://ads.a.example/",
            "https://nota.example/",
        ]),
    });
    let reply = server.search(json!({
        "query": "q", "allowedDomains": "https://www.A.example/", "blocked_domains": ["*.ads.a.example"],
    }));
    assert_eq!(
        urls(&reply),
        ["https://a.example/", "https://x.a.example/", "https://y.a.example/"]
    );
    assert_eq!(server.site.requests().len(), 1);

    let reply = server.search(json!({"query": "q", "allowed_domains": ["b.example/Docs"]}));
    assert_eq!(urls(&reply), ["https://b.example/docs/deep"]);

    let reply = server.search(json!({"query": "q", "blocked_domains": ["example"]}));
    assert_eq!(reply["count"], 0);
    assert_contains(&reply["warnings"], "removed all 5");
}

#[test]
fn the_prompt_brings_up_a_result_from_past_the_count() {
    let mut server = Searching::new(&["--search-results", "2"], |_| {
        let row = |(index, text)| json!({"url": format!("https://{index}.example/"), "title": "Jaguar", "content": text});
        let texts = ["A luxury car", "Car dealers", "The big cat's habitat\u{1b}[2J"];
        json_reply(json!({"results": texts.into_iter().enumerate().map(row).collect::<Vec<_>>()}))
    });
    assert_eq!(
        urls(&server.search(json!({"query": "jaguar"}))),
        ["https://0.example/", "https://1.example/"]
    );
    let prompt = format!("habitat of cats {}", "é".repeat(3000));
    let reply = server.search(json!({"query": "jaguar", "searchPrompt": prompt}));
    assert_eq!(urls(&reply), ["https://2.example/", "https://0.example/"]);
    assert_eq!(reply["searchPromptTruncated"], true);
    assert_not_contains(reply["results"][0]["snippet"].as_str().unwrap(), "\u{1b}");
    assert_not_contains(&server.site.requests()[1].query, "habitat");
}

#[test]
fn top_pages_share_what_the_results_leave_of_the_budget() {
    let long = format!("{}The end.", "A sentence about tides. ".repeat(400));
    let pages = Site::new(move |request| match request.path.as_str() {
        "/long" => Response::new("text/plain", long.as_str()),
        "/short" => Response::new("text/plain", "Short."),
        _ => Response::not_found(),
    });
    let found = ["/long", "/gone", "/short", "/fourth"].map(|path| pages.url(path));
    let listed = found.clone();
    let allowed = format!("127.0.0.1:{}", pages.port);
    let mut server = Searching::new(&["--search-fetch", "3", "--allow-net", &allowed], move |_| {
        results(&listed)
    });

    let reply = server.search(json!({"query": "tides", "max_chars": 1000}));
    assert_eq!((&reply["count"], &reply["fetchedCount"]), (&json!(4), &json!(2)));
    let [long, short] = &reply["fetchedContents"].as_array().unwrap()[..] else {
        panic!("{reply}")
    };
    assert_eq!(
        *short,
        json!({"url": found[2], "title": "Title", "content": "Short.", "truncated": false})
    );
    assert_eq!(long["truncated"], true);
    let list: usize = found.iter().map(|url| url.len() + "TitleSnippet".len()).sum();
    assert_eq!(list + long["content"].as_str().unwrap().len() + "Short.".len(), 1000);
    assert_contains(&reply["warnings"], "/gone was not read: the site answered with status 404");
    assert_eq!(pages.requests().len(), 3);
    let rest = json!({"cursor": long["cursor"], "offset_chars": long["next_offset_chars"]});
    assert_contains(&server.client.call("web_fetch", rest)["content"], "The end.");

    let reply = server.search(json!({"query": "tides", "max_chars": 90}));
    assert_eq!(reply["count"], 2);
    assert_contains(&reply["warnings"], "2 more results did not fit");
}

#[test]
fn a_providers_own_address_is_not_open_to_pages() {
    let mut server = Searching::new(&["--search-fetch", "1"], |request| {
        results(&[format!("http://{}/admin", request.header("host").unwrap())])
    });
    let reply = server.search(json!({"query": "q"}));
    assert_contains(&reply["warnings"], "--allow-net");
    assert_eq!(server.site.requests().len(), 1);
}

#[test]
fn the_listing_is_small() {
    let mut server = Searching::new(&["--tools", "web_search"], |_| Response::not_found());
    let listing = server.client.request("tools/list", json!({}))["result"]["tools"][0].to_string();
    assert!(listing.len() < 1500, "{} bytes: {listing}", listing.len());
}
