//! `host crawl`: what it writes, and how it carries on after an interruption.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, RwLock};

use serde_json::Value;

use super::{hits, html, hub, linked, page};
use crate::support::{Host, Output, Response, Site, assert_contains, wait_until, wasm};

fn run(host: &Host, site: &Site, flags: &[&str]) -> Output {
    host.run(&[&["crawl", &site.url("/"), "--out", "out"], flags].concat())
}

/// Every file below `folder` but the crawl's own state, by its relative path.
fn files(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, kind) = (entry.file_name().into_string().unwrap(), entry.file_type().unwrap());
        if kind.is_file() {
            found.insert(name, fs::read_to_string(entry.path()).unwrap());
        } else if kind.is_dir() && name != ".scrapehost" {
            let below = files(&entry.path()).into_iter();
            found.extend(below.map(|(path, text)| (format!("{name}/{path}"), text)));
        }
    }
    found
}

fn output(host: &Host) -> BTreeMap<String, String> {
    files(&host.home().join("out"))
}

/// The pages in the folder, as files or as lines, sorted.
fn pages(host: &Host) -> Vec<String> {
    let mut files = output(host);
    let mut pages: Vec<_> = match files.remove("pages.jsonl") {
        Some(lines) => lines.lines().map(String::from).collect(),
        None => files.into_iter().map(|(path, text)| path + &text).collect(),
    };
    pages.sort();
    pages
}

/// Page `n` links to pages `2n + 1` and `2n + 2`, so a lost link loses a branch.
fn tree(size: usize, before_answering: impl Fn(usize) + Send + Sync + 'static) -> Site {
    hub(1, move |request| {
        let number: usize = request.path[3..].parse().unwrap();
        before_answering(number);
        let children = (2 * number + 1..size).take(2).map(|child| format!("/p/{child}"));
        Response::html(html(&request.path, &children.collect::<Vec<_>>()))
    })
}

#[test]
fn pages_become_a_tree_of_markdown_files() {
    let site = linked(&[("/", &["a.html", "a/", "gone"]), ("/a.html", &[]), ("/a/", &[])]);
    let host = Host::new();
    let ended = run(&host, &site, &[]);
    assert_contains(&ended.stderr, "3 pages");
    assert_contains(&ended.stderr, &format!("failed: {}", site.url("/gone")));
    assert!(!ended.stderr.contains(['\r', '█', '░']), "no bar off a terminal: {ended:?}");
    assert_eq!(ended.ok(), "");
    let files = output(&host);
    assert_eq!(Vec::from_iter(files.keys()), ["a.md", "a/index.md", "index.md"]);
    let head = format!("---\nurl: \"{}\"\ntitle: \"/a.html\"\n---\n\n", site.url("/a.html"));
    assert_eq!(files["a.md"], head + "# /a.html\n\nAll about /a.html.\n");
}

#[test]
fn without_a_folder_it_prints_json_lines_or_urls() {
    let (host, site) = (Host::new(), hub(1, |request| page(request, &[])));
    let url = site.url("/");
    let printed = host.run(&["crawl", &url, "--plugin", "selectors", "--opt", "css=h1::text"]).ok();
    let lines: Vec<Value> = printed.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["content"])), ["hub", "/p/0"]);
    assert_eq!(host.run(&["crawl", &url, "--list"]).ok(), format!("{url}\n{url}p/0\n"));
}

#[test]
fn the_extractor_is_the_named_plugin_or_the_first_file() {
    let (host, site) = (Host::new(), hub(1, |request| page(request, &[])));
    let (url, outline, unruly) = (site.url("/"), wasm("outline"), wasm("unruly"));
    for (plugins, code) in [
        (vec![&outline[..], &unruly], 0),
        (vec![&unruly, &outline, "outline"], 0),
        (vec![&outline, "outline", "markdown"], 2),
    ] {
        let flags = plugins.into_iter().flat_map(|plugin| ["--plugin", plugin]);
        let ended = host.run(&Vec::from_iter(["crawl", &url].into_iter().chain(flags)));
        assert_eq!(
            (ended.code, ended.stdout.contains("\"- /p/0\"")),
            (code, code == 0),
            "{ended:?}"
        );
    }
}

#[test]
fn no_url_leaves_the_folder_or_replaces_a_file() {
    let long = format!("/{}", "long".repeat(100));
    let links =
        ["/..%2F..%2Fup", "/%2e%2e%5cup", "/Page", "/page", "/page?a", "/notes", "/CON", &long];
    let links = [&links[..], &["/notes.md/x", "/link/x", "/.scrapehost/lock"]].concat();
    let front = html("front", &links);
    let site = Site::new(move |request| match request.path.as_str() {
        "/" => Response::html(front.as_str()),
        path => Response::html(html(&format!("{path}?{}", request.query), &["/"])),
    });
    let host = Host::new();
    host.write("out/notes.md", "mine");
    #[cfg(unix)]
    std::os::unix::fs::symlink(host.home(), host.home().join("out/link")).unwrap();
    run(&host, &site, &[]).ok();
    let written = output(&host);
    assert_eq!((written.len(), written["notes.md"].as_str()), (links.len() + 2, "mine"));
    assert_eq!(files(host.home()).len(), written.len());
}

#[test]
fn a_killed_crawl_resumes_without_fetching_finished_pages_again() {
    for format in ["tree", "jsonl"] {
        let gate = Arc::new(RwLock::new(()));
        let (waiting, closed) = (gate.clone(), gate.write().unwrap());
        let site = tree(40, move |number| drop((number >= 15).then(|| waiting.read())));
        let (host, url) = (Host::new(), site.url("/"));
        let arguments = ["crawl", &url, "--out", "out", "--format", format, "--concurrency", "1"];
        let mut child = host.command(&arguments).spawn().unwrap();
        wait_until("a request that hangs", || hits(&site, "/p/15") == 1);
        assert_contains(host.run(&arguments).fails(2), "another crawl");
        child.kill().unwrap();
        child.wait().unwrap();
        drop(closed);

        assert_contains(host.run(&arguments).stderr, "kept from before: 16");
        assert_eq!(pages(&host).len(), 41);
        assert!((0..40).all(|n| hits(&site, &format!("/p/{n}")) == 1 + usize::from(n == 15)));
    }
}

/// A kill leaves the journal cut at some byte, and perhaps without the page of its last line.
#[test]
fn it_resumes_from_a_journal_cut_at_any_byte() {
    let site = tree(12, drop);
    let mut random = fastrand::Rng::with_seed(1);
    for format in ["tree", "jsonl"] {
        let host = Host::new();
        run(&host, &site, &["--format", format]).ok();
        let (whole, out) = (pages(&host), host.home().join("out"));
        for _ in 0..8 {
            let journal = out.join(".scrapehost/journal.jsonl");
            let mut text = fs::read_to_string(&journal).unwrap();
            text.truncate(random.usize(text.find('\n').unwrap() + 1..text.len()));
            fs::write(journal, &text).unwrap();
            let before_last_line = &text[..text[..text.len() - 1].rfind('\n').unwrap_or(0)];
            for (path, content) in output(&host) {
                if format == "jsonl" {
                    fs::write(out.join(path), &content[..random.usize(..content.len())]).unwrap();
                } else if !before_last_line.contains(&format!("\"{path}\"")) {
                    fs::remove_file(out.join(path)).unwrap();
                }
            }
            run(&host, &site, &["--format", format]).ok();
            assert_eq!(pages(&host), whole);
        }
    }
}

#[test]
fn a_later_run_raises_limits_and_retries_what_may_mend() {
    let is_down = Arc::new(AtomicBool::new(true));
    let flag = is_down.clone();
    let site = hub(4, move |request| match request.path.as_str() {
        "/p/1" if flag.load(SeqCst) => Response::html("").status(403),
        "/p/2" => Response::not_found(),
        _ => page(request, &[]),
    });
    let host = Host::new();
    let ended = run(&host, &site, &["--max-pages", "2"]);
    assert_contains(&ended.stderr, "page limit of 2");
    ended.ok();
    assert_contains(run(&host, &site, &[]).fails(4), "status 403");
    is_down.store(false, SeqCst);
    run(&host, &site, &[]).ok();
    assert_eq!(pages(&host).len(), 4);
    assert_eq!(["/", "/p/0", "/p/1", "/p/2"].map(|path| hits(&site, path)), [1, 1, 2, 1]);
}

#[test]
fn a_limit_that_nobody_asked_for_is_an_error() {
    let site = hub(1, |request| page(request, &[&format!("{}0", request.path)]));
    let host = Host::new();
    assert_contains(run(&host, &site, &[]).fails(6), "match /p/*:");
    run(&host, &site, &["--exclude", "/p/*"]).ok();
}

#[test]
fn another_crawls_folder_is_replaced_only_on_request() {
    let (host, site) = (Host::new(), hub(2, |request| page(request, &[])));
    host.run(&["crawl", &site.url("/typo/"), "--out", "out"]).fails(5);
    run(&host, &site, &[]).ok();
    assert_contains(run(&host, &site, &["--include", "/p/0"]).fails(2), "another --include");
    host.write("out/pages.jsonl", "mine");
    assert_contains(run(&host, &site, &["--format", "jsonl", "--restart"]).fails(2), "pages.jsonl");
    run(&host, &site, &["--include", "/p/0", "--restart"]).ok();
    assert_eq!(Vec::from_iter(output(&host).keys()), ["p/0.md", "pages.jsonl"]);
}

#[test]
fn neither_an_edit_nor_an_outage_costs_the_pages_on_disk() {
    let is_down = Arc::new(AtomicBool::new(false));
    let (host, down) = (Host::new(), is_down.clone());
    let site = Site::new(move |request| match down.load(SeqCst) {
        true if request.path == "/" => Response::not_found(),
        _ => page(request, &["/a", "/b"]),
    });
    run(&host, &site, &["--format", "jsonl"]).ok();
    let path = host.home().join("out/pages.jsonl");
    let whole = fs::read_to_string(&path).unwrap();
    for edited in [whole.split_once('\n').unwrap().1, &format!("{whole}{{}}")] {
        fs::write(&path, edited).unwrap();
        assert_contains(run(&host, &site, &["--format", "jsonl"]).fails(2), "has been edited");
        assert_eq!(fs::read_to_string(&path).unwrap(), edited);
    }
    fs::write(&path, &whole).unwrap();
    is_down.store(true, SeqCst);
    run(&host, &site, &["--format", "jsonl", "--restart"]).fails(5);
    assert_eq!(fs::read_to_string(&path).unwrap(), whole);
}
