//! Browsers and tabs that die, hang or idle, and a host that is killed.

use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::{content, processes_using};
use crate::support::{Client, Host, Response, Site, assert_contains, wait_until};

/// A host with a temporary folder of its own, by which its browsers can be told from all others.
fn watched() -> (Host, TempDir) {
    let folder = TempDir::new().unwrap();
    (Host::new().env("TMPDIR", folder.path()), folder)
}

/// Kills those of this host's browser processes that `pick` chooses by their command line.
fn kill(folder: &TempDir, pick: impl Fn(&str) -> bool) {
    for (id, _) in processes_using(folder.path()).iter().filter(|(_, args)| pick(args)) {
        Command::new("kill").args(["-KILL", id]).status().unwrap();
    }
}

fn is_renderer(args: &str) -> bool {
    args.contains("--type=renderer")
}

fn folders(folder: &TempDir) -> Vec<std::path::PathBuf> {
    folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_killed_browser_shows_as_dead_and_the_next_call_gets_a_new_one() {
    let ((host, folder), site) = (watched(), Site::pages(&[("/", "Fine")]));
    let mut client = host.mcp(&["--allow-private"]);
    client.call("open_session", json!({"session_type": "dynamic", "session_id": "s"}));
    kill(&folder, |args| args.contains("--remote-debugging-pipe") && !args.contains("--type="));
    wait_until("it shows", || {
        client.call("list_sessions", json!({}))["result"][0]["is_alive"] == false
    });
    assert_contains(
        client.error("fetch", json!({"url": site.url("/"), "session_id": "s"})),
        "no longer alive",
    );
    assert_contains(content(&client.call("fetch", json!({"url": site.url("/")}))), "Fine");
    client.call("close_session", json!({"session_id": "s"}));
    client.close();
    assert_eq!((processes_using(folder.path()), folders(&folder)), (vec![], vec![]));
}

#[test]
fn a_hung_or_crashed_tab_fails_only_its_own_call() {
    let site = Site::new(|request| match request.path.as_str() {
        "/hang" => Response::html("<script>for (;;);</script>"),
        "/hang-later" => {
            Response::html("Fine<script>setTimeout(() => { for (;;); }, 200)</script>")
        }
        _ => Response::html("Fine<script>fetch('/running')</script>"),
    });
    let (host, folder) = watched();
    let mut client = host.mcp(&["--allow-private"]);
    let doomed = client.begin("fetch", json!({"url": site.url("/"), "wait_selector": "#never"}));
    wait_until("the page runs", || super::was_requested(&site, "/running"));
    kill(&folder, is_renderer);
    assert_contains(&client.reply(doomed)["result"], "crashed");

    // Opened only now, or its blank tab would have been killed too.
    client.call("open_session", json!({"session_type": "dynamic", "session_id": "s"}));
    let call = |path| json!({"url": site.url(path), "session_id": "s", "timeout": 3000});
    let hung = client.begin("fetch", call("/hang"));
    assert_contains(content(&client.call("fetch", call("/"))), "Fine");
    assert_contains(&client.reply(hung)["result"], "too busy");
    client.result("fetch", call("/hang-later"));
    std::thread::sleep(std::time::Duration::from_millis(400));
    assert_contains(content(&client.call("fetch", call("/"))), "Fine");
}

#[test]
fn no_browser_outlives_a_killed_host_and_its_folder_is_cleared_later() {
    let ((host, folder), site) = (watched(), Site::pages(&[("/", "Fine")]));
    let mut client = host.mcp(&["--allow-private"]);
    client.call("fetch", json!({"url": site.url("/")}));
    assert!(!processes_using(folder.path()).is_empty());
    client.kill();
    wait_until("the browser exits", || processes_using(folder.path()).is_empty());
    let left = folders(&folder);
    assert!(!left.is_empty());
    let mut client = host.mcp(&["--allow-private"]);
    client.call("fetch", json!({"url": site.url("/")}));
    wait_until("the folder is cleared", || !left.iter().any(|path| path.exists()));
}

#[test]
fn calls_leave_no_tab_behind_and_an_idle_browser_stops() {
    let ((host, folder), site) =
        (watched(), Site::pages(&[("/", "Fine<script>open('/popup')</script>")]));
    let mut client = host.mcp(&["--allow-private", "--browser-idle", "6"]);
    assert!(processes_using(folder.path()).is_empty());
    for _ in 0..6 {
        client.call("fetch", json!({"url": site.url("/")}));
    }
    let cancelled = client.begin("fetch", json!({"url": site.url("/last"), "wait": 100_000}));
    wait_until("the call has begun", || super::was_requested(&site, "/last"));
    client.notify("notifications/cancelled", json!({"requestId": cancelled}));
    let renderers =
        || processes_using(folder.path()).iter().filter(|(_, args)| is_renderer(args)).count();
    wait_until("only the prepared tab is left", || renderers() == 1);
    wait_until("the browser stops", || {
        processes_using(folder.path()).is_empty() && folders(&folder).is_empty()
    });
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_browser_http_works_and_the_error_says_what_to_do() {
    let site = Site::pages(&[("/", "Fine")]);
    let mut client =
        Client::with_flags(&["--allow-private", "--executable-path", "/nonexistent/chrome"]);
    let error = client.error("fetch", json!({"url": site.url("/")}));
    ["/nonexistent/chrome", "apt install chromium"]
        .iter()
        .for_each(|part| assert_contains(&error, part));
    assert_contains(content(&client.call("get", json!({"url": site.url("/")}))), "Fine");

    let mut client = Client::with_flags(&["--allow-private", "--executable-path", "/bin/false"]);
    assert_contains(client.error("bulk_fetch", json!({"urls": [site.url("/")]})), "exited at once");
}
