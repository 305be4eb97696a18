//! `host search`.

use serde_json::Value;

use super::{home, parameter, results, urls};
use crate::support::{Host, Response, Site, assert_contains, repository, wasm};

#[test]
fn it_prints_results_as_text_or_json() {
    let site = Site::new(|request| match parameter(request, "q").as_str() {
        "too fast" => Response::html("").status(429),
        _ => results(&["https://a.example/", "https://b.example/"]),
    });
    let host = home(&site, "searxng");
    let output =
        host.run(&["search", "tide tables", "--blocked-domain", "a.example", "--recency", "Day"]);
    let expected = "Results for \"tide tables\" from searxng: 1\n\n1. Title\n   https://b.example/\n   Snippet\n";
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), (expected, ""));
    assert_eq!(parameter(&site.requests()[0], "time_range"), "day");

    let output = host.run(&["search", "--json", "tide", "tables"]);
    assert_contains(&output.stderr, "each word is a query");
    let reply: Value = serde_json::from_str(&output.ok()).unwrap();
    assert_eq!(urls(&reply), ["https://a.example/", "https://b.example/"]);

    assert_contains(host.run(&["search", "too fast"]).fails(5), "limiting the rate");
    assert_contains(host.run(&["search", "q", "--plugin", "bing"]).fails(2), "duckduckgo");
}

#[test]
fn a_provider_from_a_file_takes_over() {
    let (tape, plugin) = (repository("examples/plugins/wikipedia/cases/tides"), wasm("wikipedia"));
    let flags = ["--replay", tape.to_str().unwrap(), "--plugin", &plugin, "--recency", "year"];
    let output = Host::new().run(&[&["search", "spring tide"], &flags[..]].concat());
    assert_contains(&output.stderr, "`recency` does not apply to plugin wikipedia");
    assert_contains(output.ok(), "1. Tide\n   https://en.wikipedia.org/wiki/Tide");
}
