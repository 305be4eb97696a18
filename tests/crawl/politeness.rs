//! What a crawl owes a site: robots.txt, pauses, and few requests at once.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{crawl, hits, html, hub, page, paths, with_url};
use crate::support::{Client, Host, Response, Site, assert_contains, assert_not_contains};

fn guarded() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/robots.txt" => Response::new("text/plain", "User-agent: *\nDisallow: /private"),
        "/" => page(request, &["/private/a", "/detour", "/meta", "/header", "/other-bot"]),
        "/detour" => Response::redirect("/private/b"),
        "/meta" => {
            Response::html(format!("<meta name=robots content='NOFOLLOW'>{}", html("m", &["/x"])))
        }
        "/header" => page(request, &["/y"]).header("X-Robots-Tag", "noindex, nofollow"),
        "/other-bot" => {
            page(request, &["/z"]).header("X-Robots-Tag", "otherbot: noindex, nofollow")
        }
        _ => page(request, &[]),
    })
}

#[test]
fn robots_txt_binds_links_redirects_and_the_start() {
    let site = guarded();
    let result = crawl(&site, "/", json!({}));
    assert_eq!(paths(&result), ["/", "/header", "/meta", "/other-bot", "/z"]);
    assert_eq!(result["skipped"]["robots"], 2);
    assert_contains(
        Client::new().error("crawl", with_url(&site, "/private/", json!({}))),
        "robots.txt",
    );
    assert!(site.requests().iter().all(|request| !request.path.starts_with("/private")));
}

#[test]
fn the_operator_decides_whether_a_call_may_opt_out() {
    let run = |mode: &str, arguments| {
        let site = guarded();
        let mut client = Client::with_flags(&["--allow-private", "--robots", mode]);
        let result = client.call("crawl", with_url(&site, "/", arguments));
        (hits(&site, "/private/a"), result["warnings"].to_string(), client.log())
    };
    let (read, warnings, log) = run("auto", json!({"respect_robots": false}));
    assert_eq!(read, 1);
    assert_contains(warnings, "robots.txt");
    assert_contains(log, "robots.txt");
    let (read, warnings, _) = run("always", json!({"respect_robots": false}));
    assert_eq!(read, 0);
    assert_contains(warnings, "--robots always");
    assert_eq!(run("never", json!({})).0, 1);
    assert_eq!(run("never", json!({"respect_robots": true})).0, 0);
}

#[test]
fn requests_keep_the_sites_delay_or_the_callers() {
    for (robots, delay) in [("User-agent: *\nCrawl-delay: 0.2", 0.0), ("", 0.2)] {
        let site = Site::new(move |request| match request.path.as_str() {
            "/robots.txt" => Response::new("text/plain", robots),
            "/old" => Response::redirect("/new"),
            _ => page(request, &["/a", "/b", "/old"]),
        });
        let mut client = Client::new();
        let started = Instant::now();
        client.call("crawl", with_url(&site, "/", json!({"delay": delay})));
        let gaps = site.requests().len() as u32 - 2;
        assert!(gaps >= 4 && started.elapsed() >= Duration::from_millis(200) * gaps);
    }
}

#[test]
fn only_so_many_requests_run_at_once() {
    for (arguments, limit) in [(json!({}), 4), (json!({"concurrency": 2}), 2)] {
        let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
        let noted = most.clone();
        let site = hub(12, move |request| {
            noted.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(100));
            now.fetch_sub(1, SeqCst);
            page(request, &[])
        });
        assert_eq!(paths(&crawl(&site, "/", arguments)).len(), 13);
        assert!((2..=limit).contains(&most.load(SeqCst)));
    }
}

#[test]
fn a_429_pauses_the_crawl_for_as_long_as_it_asks() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let noted = times.clone();
    let site = hub(3, move |request| {
        let mut times = noted.lock().unwrap();
        times.push(Instant::now());
        match times.len() {
            1 => Response::html("").status(429).header("Retry-After", "2"),
            _ => page(request, &[]),
        }
    });
    let result = crawl(&site, "/", json!({"concurrency": 1}));
    assert_eq!((paths(&result).len(), &result["complete"]), (4, &json!(true)));
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
fn a_site_that_keeps_refusing_ends_the_crawl() {
    let refusing =
        |wait| hub(30, move |_| Response::html("").status(429).header("Retry-After", wait));
    let result = crawl(&refusing("3600"), "/", json!({}));
    assert_eq!((&result["stopped"], &result["unvisited"]), (&json!("rate_limited"), &json!(30)));
    assert_contains(&result["warnings"], "3600 seconds");
    let result = crawl(&refusing("0"), "/", json!({}));
    assert_eq!((&result["stopped"], &result["total_failed"]), (&json!("rate_limited"), &json!(5)));

    let walled =
        hub(30, |_| Response::html("<p>Wait").status(403).header("cf-mitigated", "challenge"));
    let result = crawl(&walled, "/", json!({}));
    assert_eq!((paths(&result), &result["stopped"]), (vec!["/"], &json!("blocked")));
    assert_contains(&result["failed"][0]["error"], "Cloudflare");
}

#[test]
fn the_guard_applies() {
    let site = guarded();
    let error = Client::with_flags(&[]).error("crawl", with_url(&site, "/", json!({})));
    assert_contains(error, "--allow-net");
    assert!(site.requests().is_empty());
}

#[test]
fn a_password_reaches_every_page_and_no_output() {
    let site = hub(2, |request| match request.header("authorization") {
        Some(_) => page(request, &["/p/gone"]),
        None => Response::not_found().status(401),
    });
    let (host, url) = (Host::new(), site.url("/").replace("//", "//me:hunter2@"));
    let output = host.run(&["crawl", &url, "--out", "out"]);
    assert_contains(&output.stderr, "4 pages");
    assert_not_contains(&output.stderr, "hunter2");
    for file in ["out/.scrapehost/journal.jsonl", "out/index.md"] {
        assert_not_contains(std::fs::read_to_string(host.home().join(file)).unwrap(), "hunter2");
    }
}
