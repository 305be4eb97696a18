//! `host run --urls`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::Value;

use super::build_page;
use crate::support::{Host, Response, Site, assert_contains, assert_not_contains, wait_until};

/// The rows, in the order of their lines.
fn parse_rows(stdout: &str) -> Vec<Value> {
    let mut rows: Vec<Value> =
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    rows.sort_by_key(|row| row["line"].as_u64());
    rows
}

#[test]
fn a_list_is_read_however_it_was_saved() {
    let site = Site::new(|request| build_page(&request.path));
    let (host, first, second) = (Host::new(), site.url("/a"), site.url("/b,c"));
    let utf16: Vec<u8> = format!("\u{feff}{first}\r\n{second}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for list in [
        format!("{first}\n{second}").into_bytes(),
        format!("\u{feff}# Berths\r\n\r\n  {first} \r\n{second}\r\n\r\n").into_bytes(),
        format!("URL\r{first},\r\"{second}\"\r").into_bytes(),
        utf16,
    ] {
        host.write("urls.txt", list);
        let rows = parse_rows(&host.run(&["run", "--urls", "urls.txt"]).ok());
        assert_eq!(
            rows.iter().map(|row| &row["metadata"]["title"]).collect::<Vec<_>>(),
            ["/a", "/b,c"]
        );
    }
    assert_contains(
        host.run_with_input(&["run", "--urls", "-"], "\n# None\n").fails(2),
        "has no URLs",
    );
}

#[test]
fn each_failure_has_a_row_and_the_first_sets_the_exit_code() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let (url, missing_url) = (site.url("/"), site.url("/missing").replace("//", "//ann:hunter2@"));
    let output = Host::new().run_with_input(
        &["run", "--urls", "-"],
        format!("{url}\n{missing_url}\nnot a URL\n{url} {url}\n{url}"),
    );
    assert_not_contains(format!("{output:?}"), "hunter2");
    let rows = parse_rows(&output.stdout);
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), [200, 404, 0, 0, 200]);
    for (row, expected) in rows[1..].iter().zip(["status 404", "not a URL", "more than one value"])
    {
        assert_contains(&row["error"], expected);
    }
    assert_contains(output.fails(5), "2 of 5 URLs were read");
}

#[test]
fn a_slow_host_is_limited_and_does_not_delay_another() {
    let fast = Arc::new(Site::new(|_| Response::new("text/plain", "Fast")));
    let (active_count, max_active_count) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let (observed_max, observed_fast) = (max_active_count.clone(), fast.clone());
    let slow = Site::new(move |_| {
        observed_max.fetch_max(active_count.fetch_add(1, SeqCst) + 1, SeqCst);
        wait_until("the other host has been read", || observed_fast.requests().len() == 150);
        active_count.fetch_sub(1, SeqCst);
        Response::new("text/plain", "Slow")
    });
    let list = [vec![slow.url("/"); 40], vec![fast.url("/"); 150]].concat().join("\n");
    let stdout =
        Host::new().run_with_input(&["run", "--urls", "-", "--host-concurrency", "2"], list).ok();
    assert_eq!((parse_rows(&stdout).len(), max_active_count.load(SeqCst)), (190, 2));
}

#[test]
fn a_throttled_url_is_retried() {
    let request_count = AtomicUsize::new(0);
    let site = Site::new(move |_| match request_count.fetch_add(1, SeqCst) {
        0 => Response::html("").status(429).header("Retry-After", "0"),
        _ => build_page("Berths"),
    });
    assert_contains(
        Host::new().run_with_input(&["run", "--urls", "-"], site.url("/")).ok(),
        "Berths",
    );
}
