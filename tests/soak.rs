//! Many clients at once, with a hostile plugin, dropped connections and browser kills among them.
//!
//! `SOAK_CALLS` sets the length. docs/performance.md gives the command for a long run.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::http::HttpServer;
use crate::support::{Host, Response, Site, assert_contains, text_of, wait_until, wasm};

const CLIENTS: u64 = 32;

/// The page for a number: its content shows whether a reply went to the right caller.
fn page(number: &str) -> String {
    format!(
        "<title>T</title><h1>Page {number}</h1>{}<p id=end>End {number}</p>",
        "<p>The tide turns twice a day.</p>".repeat(200)
    )
}

struct Load {
    server: HttpServer,
    site: Site,
    next: AtomicUsize,
    kills: AtomicUsize,
}

impl Load {
    fn data(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.server.call("", tool, arguments);
        assert_eq!(result["isError"], false, "{}", text_of(&result));
        result["structuredContent"].take()
    }

    fn one_call(&self, random: &mut fastrand::Rng) {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let (url, end) = (self.site.url(&format!("/?{number}")), format!("End {number}"));
        match random.u32(..1000) {
            0..400 => assert!(
                self.data("get", json!({"url": url}))["content"][0]
                    .as_str()
                    .unwrap()
                    .ends_with(&end)
            ),
            400..550 => assert_eq!(
                self.data("get", json!({"url": url, "css_selector": "#end"}))["content"],
                json!([end])
            ),
            550..750 => {
                let first = self.data("web_fetch", json!({"url": url, "max_chars": 100}));
                let rest =
                    self.data("web_fetch", json!({"cursor": first["cursor"], "offset": 100}));
                assert_contains(&rest["content"], &end);
            }
            750..850 => {
                let rows = self.data(
                    "bulk_get",
                    json!({"urls": [url, "ftp://127.0.0.1/", url], "css_selector": "#end"}),
                );
                assert_eq!(
                    [&rows["result"][1]["status"], &rows["result"][2]["content"][0]],
                    [&json!(0), &json!(end)]
                );
            }
            850..930 => {
                let act = random
                    .choice(["loop", "eat", "recurse", "panic", "sleep", "flood", "log-flood"])
                    .unwrap();
                let call = json!({"url": url, "plugin": "unruly", "plugin_options": {"act": act}});
                assert_contains(text_of(&self.server.call("", "get", call)), "plugin unruly ");
            }
            930..995 => {
                let abandoned = self.server.begin_call(
                    "",
                    "get",
                    json!({"url": self.site.url("/stall"), "timeout": 3000}),
                );
                thread::sleep(Duration::from_millis(random.u64(..20)));
                drop(abandoned);
            }
            kind => {
                if kind == 999 {
                    self.kill_browser();
                }
                // A call that a kill catches may fail, but it never gives another page.
                let result = self.server.call(
                    "",
                    "fetch",
                    json!({"url": url, "css_selector": "#end", "timeout": 120_000}),
                );
                match result["isError"] == true {
                    true => assert!(self.kills.load(Ordering::SeqCst) > 0, "{}", text_of(&result)),
                    false => assert_eq!(result["structuredContent"]["content"], json!([end])),
                }
            }
        }
    }

    fn run(&self, calls: usize, seed: u64) {
        let end = self.next.load(Ordering::Relaxed) + calls;
        thread::scope(|scope| {
            for client in 0..CLIENTS {
                let mut random = fastrand::Rng::with_seed(seed + client);
                scope.spawn(move || {
                    while self.next.load(Ordering::Relaxed) < end {
                        self.one_call(&mut random);
                    }
                });
            }
        });
    }

    fn children(&self) -> Vec<String> {
        let tasks =
            fs::read_dir(format!("/proc/{}/task", self.server.process.id())).unwrap().flatten();
        let lists = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok());
        lists
            .flat_map(|list| list.split_whitespace().map(String::from).collect::<Vec<_>>())
            .collect()
    }

    fn kill_browser(&self) {
        self.kills.fetch_add(1, Ordering::SeqCst);
        for child in self.children() {
            std::process::Command::new("sh")
                .args(["-c", &format!("kill -9 {child}")])
                .output()
                .unwrap();
        }
    }

    /// Open descriptors and resident megabytes, once the browser has gone.
    fn at_rest(&self) -> (usize, usize) {
        self.data("fetch", json!({"url": self.site.url("/?0")}));
        wait_until("the browser is gone, and reaped", || {
            self.kill_browser();
            self.children().is_empty()
        });
        thread::sleep(Duration::from_secs(1));
        let folder = format!("/proc/{}", self.server.process.id());
        let status = fs::read_to_string(format!("{folder}/status")).unwrap();
        let kilobytes = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
        (
            fs::read_dir(format!("{folder}/fd")).unwrap().count(),
            kilobytes.parse::<usize>().unwrap() / 1024,
        )
    }
}

#[test]
fn mixed_load_loses_nothing_and_leaks_nothing() {
    let calls = std::env::var("SOAK_CALLS").map_or(1500, |calls| calls.parse().unwrap());
    let site = Site::new(|request| match request.path.as_str() {
        "/stall" => Response::raw(|stream| stream.read_to_end(&mut Vec::new()).map(drop)),
        _ => Response::html(page(&request.query)),
    });
    let host = Host::new();
    host.write("config.toml", "[plugins.unruly.limits]\nfuel = 5_000_000\nfuel_per_byte = 0\ntimeout_s = 0.2\nmemory_mb = 16");
    let server = HttpServer::start(host, &["--plugin", &wasm("unruly")]);
    let load = Load { server, site, next: AtomicUsize::new(1), kills: AtomicUsize::new(0) };

    load.run((calls / 10).max(300), 0);
    let (before, started) = (load.at_rest(), Instant::now());
    load.run(calls, 1000);
    let (time, after) = (started.elapsed(), load.at_rest());
    println!("{calls} calls in {time:.0?}; (descriptors, MB) before {before:?}, after {after:?}");
    // Idle connections to the site stay pooled, and their number varies.
    assert!(
        after.0 <= before.0 + 2 * CLIENTS as usize,
        "descriptors went from {} to {}",
        before.0,
        after.0
    );
    assert!(after.1 <= before.1 + 100, "memory went from {} to {} MB", before.1, after.1);
}
