//! The order of providers, their failures, their keys and their pace.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{Searching, home, json_reply, parameter, results, urls};
use crate::support::{Host, Response, Site, assert_contains, assert_not_contains, repository};

const KEY: &str = "key-for-brave-alone";

#[test]
fn each_failure_is_named_and_the_next_provider_is_tried() {
    let site =
        Site::new(|request| match (request.path.as_str(), parameter(request, "q").as_str()) {
            ("/html/", _) => Response::html("<form id=challenge-form></form>").status(202),
            ("/search", "found") => results(&["https://a.example/"]),
            ("/search", _) => Response::html("Slow down").status(429).header("Retry-After", "7"),
            _ => {
                json_reply(json!({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": KEY}}))
                    .status(422)
            }
        });
    let host = home(&site, "duckduckgo, brave, searxng").env("BRAVE_API_KEY", KEY);
    let mut client = host.mcp(&[]);

    let reply = client.call("web_search", json!({"query": "found", "recency": "oneWeek"}));
    assert_eq!(
        (urls(&reply), &reply["providers"]),
        (vec!["https://a.example/"], &json!(["searxng"]))
    );
    assert_contains(&reply["warnings"][0], "DuckDuckGo blocked the search");
    assert_contains(&reply["warnings"][1], "Brave rejected the API key");
    let [duck, brave, searx] = &site.requests()[..] else { panic!("{:?}", site.requests()) };
    let periods =
        [parameter(duck, "df"), parameter(brave, "freshness"), parameter(searx, "time_range")];
    assert_eq!(periods, ["w", "pw", "week"]);
    assert_eq!(brave.header("x-subscription-token"), Some(KEY));
    assert_not_contains(format!("{duck:?} {searx:?} {reply} {}", client.log()), KEY);

    let error = client.error("web_search", json!({"query": "other"}));
    for cause in ["bot check", "API key", "limiting the rate", "in 7 s"] {
        assert_contains(&error, cause);
    }
    let error = client.error("web_search", json!({"query": "found", "plugin": "brave"}));
    assert_not_contains(&error, "DuckDuckGo");
}

#[test]
fn no_results_is_an_answer_and_says_so() {
    let site = Site::new(|_| results::<&str>(&[]));
    let host = home(&site, "searxng,duckduckgo");
    let reply = host.mcp(&[]).call("web_search", json!({"query": "zxqv"}));
    assert_eq!(reply["results"], json!([]));
    assert_contains(&reply["warnings"], "Nothing was found");
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn by_default_a_provider_that_is_set_up_goes_before_duckduckgo() {
    let tape = repository("plugins/duckduckgo/cases/results");
    let search = |key| {
        let host = Host::new().env("BRAVE_API_KEY", key).env("SEARXNG_URL", "");
        host.mcp(&["--replay", tape.to_str().unwrap()])
            .call("web_search", json!({"query": "tide tables"}))
    };
    let reply = search("");
    assert_eq!((&reply["providers"], reply.get("warnings")), (&json!(["duckduckgo"]), None));
    assert_contains(&search(KEY)["warnings"][0], "Used duckduckgo, since plugin brave failed");
}

#[test]
fn requests_to_one_provider_are_paced() {
    let mut server =
        Searching::new(&["--search-interval", "0.3"], |_| results(&["https://a.example/"]));
    server.search(json!({"query": "first"}));
    let started = Instant::now();
    server.search(json!({"queries": ["a", "b", "c"]}));
    assert!(started.elapsed() >= Duration::from_millis(600));
}

#[test]
fn a_long_queue_is_refused() {
    let mut server =
        Searching::new(&["--search-interval", "3600"], |_| results(&["https://a.example/"]));
    let reply = server.search(json!({"queries": ["a", "b"]}));
    assert_eq!(reply["failedQueries"].as_array().unwrap().len(), 1);
    assert_contains(&reply["warnings"], "--search-interval");
}

#[test]
fn a_bang_stays_a_word() {
    let site = Site::new(|_| Response::html("<div class=no-results>No results.</div>"));
    home(&site, "duckduckgo").run(&["search", "css !important & more"]).ok();
    assert_eq!(parameter(&site.requests()[0], "q"), "css '!important' & more");
}
