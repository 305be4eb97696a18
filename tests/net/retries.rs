//! Failures, timeouts, and which of them are tried again.

use std::time::{Duration, Instant};

use serde_json::json;

use super::servers::{Ending, Reply, Server, Wire, closed_port};
use super::{Tools, assert_cut};
use crate::support::assert_contains;

#[test]
fn retries_counts_attempts_and_pauses_between_them() {
    let site = Server::start(Wire::Plain, |_| Reply::ok("").ending(Ending::Silence));
    let mut tools = Tools::local();
    for (retries, attempts) in [(0, 1), (1, 1), (3, 3)] {
        assert_contains(
            tools.failure(&site.url("/"), json!({"retries": retries, "retry_delay": 0})),
            "broke",
        );
        assert_eq!(site.take().len(), attempts);
    }
    let start = Instant::now();
    tools.failure(&site.url("/"), json!({"retries": 2, "retry_delay": 1}));
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_broken_download_is_tried_again_and_else_marked() {
    let site = Server::start(Wire::Plain, |seen| match seen.connection {
        0..=2 => Reply::ok("half").ending(Ending::Break),
        _ => Reply::ok("whole"),
    });
    let (mut tools, twice) = (Tools::local(), json!({"retries": 2, "retry_delay": 0}));
    assert_cut(&tools.page(&site.url("/"), twice.clone()), "broke off");
    assert_eq!(tools.text(&site.url("/"), twice), "whole");
}

#[test]
fn an_error_status_is_a_result_after_one_request() {
    let site = Server::start(Wire::Plain, |_| Reply::new(503, "later"));
    assert_eq!(Tools::local().page(&site.url("/"), json!({}))["status"], 503);
    assert_eq!(site.take().len(), 1);
}

#[test]
fn unsafe_methods_are_sent_once() {
    let mut tools = Tools::local();
    for wire in [Wire::Plain, Wire::Tls] {
        let site = Server::start(wire, |_| Reply::ok("").ending(Ending::Silence));
        for method in ["POST", "PUT", "DELETE"] {
            let arguments = json!({"url": site.url("/"), "method": method, "retry_delay": 0});
            tools.client.error("make_request", arguments);
            assert_eq!(site.take().len(), 1, "{method}");
        }
    }
}

#[test]
fn a_timeout_keeps_what_arrived() {
    let site =
        Server::start(Wire::Plain, |seen| Reply::ok(&seen.target[1..]).ending(Ending::Stall));
    let (mut tools, brief) = (Tools::local(), json!({"timeout": 1, "retries": 1}));
    let page = tools.page(&site.url("/start"), brief.clone());
    assert_eq!(page["content"][0], "start");
    assert_cut(&page, "timed out");
    assert_contains(tools.failure(&site.url("/"), brief), "timed out");
}

#[test]
fn each_failure_in_a_batch_names_its_cause() {
    let (site, (_held, port)) = (Server::saying(Wire::Plain, "fine"), closed_port());
    let urls = [
        format!("http://127.0.0.1:{port}"),
        format!("https://127.0.0.1:{port}"),
        "site.invalid".into(),
        site.url("/"),
    ];
    let batch = Tools::local().client.call("bulk_get", json!({"urls": urls, "retries": 1}));
    for (row, cause) in
        ["could not connect", "could not connect", "could not resolve"].into_iter().enumerate()
    {
        assert_contains(batch["result"][row]["error"].as_str().unwrap(), cause);
    }
    assert_eq!(batch["result"][3]["content"][0], "fine");
}
