//! Sessions from `open_session`, profiles and `screenshot`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use super::{images, last_request, png_size, reporting, seen, with};
use crate::support::{Client, Host, Response, Site, assert_contains, text_of, wait_until};

/// Reports what earlier visits left, then leaves a session cookie and an item in storage.
fn counter() -> Site {
    let script = "const before = [document.cookie, localStorage.item ?? '']; \
        document.cookie = 'login=1'; localStorage.item = 'kept'; return before";
    Site::pages(&[("/", &reporting(script))])
}

fn open(client: &mut Client, more: Value) -> Value {
    let opened = client.call("open_session", with(json!({"session_type": "dynamic"}), more));
    json!({"session_id": opened["session_id"]})
}

#[test]
fn a_session_keeps_state_and_settings_and_unrelated_calls_share_nothing() {
    let site = counter();
    let mut client = Client::new();
    let session = open(&mut client, json!({"extra_headers": {"X-A": "1"}, "google_search": false}));
    let (fresh, known) = (json!(["", ""]), json!(["login=1", "kept"]));
    for (options, expected) in
        [(&session, &fresh), (&json!({}), &fresh), (&json!({}), &fresh), (&session, &known)]
    {
        assert_eq!(seen(&mut client, "fetch", &site.url("/"), options.clone()), *expected);
    }
    let call = json!({"url": site.url("/#part"), "extra_headers": {"X-B": "2"}, "locale": "de"});
    assert_contains(&client.call("fetch", with(call, session.clone()))["warnings"], "locale");
    let request = last_request(&site, "/");
    assert_eq!(
        ["x-a", "x-b", "referer"].map(|name| request.header(name)),
        [Some("1"), Some("2"), None]
    );

    let listed = client.call("list_sessions", json!({}))["result"].take();
    assert_eq!(
        (&listed[0]["session_id"], &listed[0]["is_alive"]),
        (&session["session_id"], &json!(true))
    );
    let call = with(json!({"url": site.url("/")}), session.clone());
    assert_contains(client.error("stealthy_fetch", call.clone()), "wrong type");
    assert_contains(
        client.error("fetch", with(call.clone(), json!({"proxy": site.url("")}))),
        "proxy is fixed",
    );
    assert_contains(
        client.error("open_session", with(json!({"session_type": "stealthy"}), session.clone())),
        "already exists",
    );
    client.call("close_session", session.clone());
    assert_contains(client.error("fetch", call), "list_sessions");
    assert_contains(client.error("close_session", session), "list_sessions");
}

#[test]
fn sessions_are_capped_and_expire_and_load_at_most_max_pages() {
    let (now, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let peak = most.clone();
    let site = Site::new(move |request| {
        if request.path == "/" {
            peak.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(300));
            now.fetch_sub(1, SeqCst);
        }
        Response::html("Page")
    });
    let mut client =
        Client::with_flags(&["--allow-private", "--max-sessions", "1", "--session-idle", "3"]);
    let session = open(&mut client, json!({"max_pages": 2}));
    assert_contains(
        client.error("open_session", json!({"session_type": "dynamic"})),
        "SESSION_LIMIT",
    );
    let urls: Vec<_> = (0..8).map(|n| site.url(&format!("/?{n}"))).collect();
    client.call("bulk_fetch", with(json!({ "urls": urls }), session));
    assert!((1..=2).contains(&most.load(SeqCst)));
    wait_until("the session expires", || {
        client.call("list_sessions", json!({}))["result"] == json!([])
    });
    open(&mut client, json!({}));
}

#[test]
fn a_profile_keeps_a_login_across_restarts_and_serves_one_session_at_a_time() {
    let (site, host) = (counter(), Host::new());
    let mut first = host.mcp(&["--allow-private"]);
    let session = open(&mut first, json!({"profile": "work"}));
    seen(&mut first, "fetch", &site.url("/"), session);
    let mut second = host.mcp(&["--allow-private"]);
    let named = |name| json!({"session_type": "dynamic", "profile": name});
    assert_contains(second.error("open_session", named("work")), "in use");
    assert_contains(second.error("open_session", named("../work")), "profile's name");
    first.close();

    for _ in 0..2 {
        let session = open(&mut second, json!({"profile": "work"}));
        let visits = site.requests().len();
        assert_eq!(
            seen(&mut second, "fetch", &site.url("/"), session.clone()),
            json!(["login=1", "kept"])
        );
        let pages = site.requests()[visits..].iter().filter(|request| request.path == "/").count();
        assert_eq!(pages, 1, "the last session's tabs were restored");
        second.call("close_session", session);
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = host.home().join("data/profiles/work").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0);
    }
}

#[test]
fn screenshots_wait_and_stay_within_the_size_that_models_take() {
    let site = Site::new(|request| match request.path.as_str() {
        "/file" => Response::new("application/zip", "PK"),
        _ => Response::html(format!(
            "<!doctype html><body style=margin:0><script>setTimeout(() => document.body.innerHTML = '<div style=height:{}px>Tall</div>', 300)</script>",
            request.query
        )),
    });
    let mut client = Client::new();
    let session = with(open(&mut client, json!({})), json!({"wait_selector": "div"}));
    let call = |path, more| with(with(json!({"url": site.url(path)}), session.clone()), more);
    let result = client.result("screenshot", call("/?4500", json!({})));
    assert_eq!(
        (text_of(&result), &result["structuredContent"]),
        (site.url("/?4500"), &Value::Null)
    );
    assert_eq!(png_size(&images(&result)[0].1).0, 1920);

    let heights =
        |result: &Value| images(result).iter().map(|(_, png)| png_size(png).1).collect::<Vec<_>>();
    assert_eq!(
        heights(&client.result("screenshot", call("/?4500", json!({"full_page": true})))),
        [2000, 2000, 500]
    );
    let result = client.result(
        "screenshot",
        call("/?12000", json!({"full_page": true, "image_type": "jpeg", "quality": 20})),
    );
    assert_eq!(images(&result).len(), 5);
    assert!(
        images(&result)
            .iter()
            .all(|(kind, bytes)| kind == "image/jpeg" && bytes.starts_with(b"\xff\xd8"))
    );
    assert_contains(text_of(&result), "top 10000 of 12000");
    assert_contains(client.error("screenshot", call("/", json!({"quality": 50}))), "jpeg only");
    assert_contains(client.error("screenshot", call("/file", json!({}))), "application/zip");
}
