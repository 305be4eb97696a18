//! Navigations, popups, dialogs, downloads and the request log.

use std::time::Duration;

use serde_json::json;

use super::{Driver, click, fill};
use crate::browser::{was_requested, with};
use crate::support::{Client, Response, Site, assert_contains, assert_not_contains};

#[test]
fn a_login_leads_to_the_page_behind_it_and_a_profile_keeps_it() {
    let site = Site::new(|request| {
        match (request.path.as_str(), request.header("cookie")) {
        ("/login", _) if request.body == b"user=ann&password=slack+water" => {
            std::thread::sleep(Duration::from_millis(300));
            Response::redirect("/").header("Set-Cookie", "sid=1; HttpOnly")
        }
        ("/data", _) => Response::new("application/json", r#"{"berth": 14}"#),
        (_, Some("sid=1")) => Response::html(
            "<title>Account</title><meta name=description content=Yours><nav><a href=/out>Sign out</a></nav><h1></h1>
             <script>fetch('/data').then(it => it.json()).then(it => document.querySelector('h1').append('Berth ' + it.berth))</script>",
        ),
        _ => Response::html("<form method=post action=/login><input name=user><input name=password type=password></form><script>document.forms[0].append(document.createElement('button'))</script>"),
    }
    });
    let mut client = Client::new();
    let mut page = Driver::open_with(&mut client, &site.url("/"), json!({"profile": "ann"}));
    page.tree(json!({}));
    page.act(
        json!([fill("@e1", "ann"), fill("@e2", "slack water"), {"type": "press", "key": "Enter"}]),
    );
    page.find("Sign out");
    let read = page.call("read", json!({"formats": ["markdown", "json"]}));
    assert_contains(&read["content"]["markdown"], "# Berth 14");
    assert_eq!(
        (&read["title"], &read["content"]["json"]["metadata"]["description"]),
        (&json!("Account"), &json!("Yours"))
    );

    let requests = page.call("network", json!({"url": "/data"}))["requests"].take();
    assert_eq!((&requests[0]["status"], &requests[0]["type"]), (&json!(200), &json!("Fetch")));
    assert_eq!(
        page.call("network", json!({"request_id": requests[0]["id"]}))["body"],
        r#"{"berth": 14}"#
    );
    assert_contains(page.error("network", json!({"request_id": 999})), "no request 999");
    page.call("close", json!({}));
    assert_contains(page.error("snapshot", json!({})), "SESSION_NOT_FOUND");

    assert_contains(
        Driver::open_with(&mut client, &site.url("/"), json!({"profile": "ann"})).read(),
        "Berth 14",
    );
    assert_not_contains(Driver::open(&mut client, &site.url("/")).read(), "Berth 14");
}

#[test]
fn popups_dialogs_and_downloads_are_reported_and_the_page_lives_on() {
    let site = Site::new(|request| match request.path.as_str() {
        "/popup" => Response::html("<button onclick=window.close()>Done</button>"),
        "/report" => Response::new("text/csv", "a,b")
            .header("Content-Disposition", "attachment; filename=\"r.csv\""),
        "/next" => Response::html("Next page"),
        _ => Response::html(
            r#"<button id=open onclick="window.open('/popup')">Open</button><a id=blank href=/next target=_blank>New</a>
            <a id=file href=/report>File</a><a id=away href=/report target=_blank>Away</a><a id=next href=/next>Next</a>
            <button id=ask onclick="alert('Hello'); this.textContent = prompt('Name?') + confirm('Sure?')">Ask</button>
            <form action=/next><input name=password type=password></form>"#,
        ),
    });
    let mut client = Client::new();
    let mut page = Driver::open(&mut client, &site.url("/"));
    let opener = page.find("Open");
    let result = page.click(&opener);
    assert_eq!(
        result["actionResults"][0]["events"],
        json!([{"type": "popup", "index": 1, "url": site.url("/popup")}])
    );
    assert_contains(page.fails(click(&opener)), "is in tab 0");
    assert_contains(page.click("button"), "The tab closed");
    page.click("#blank");
    assert_contains(page.read(), "Next page");
    let tabs =
        page.act(json!([{"type": "tab", "index": 0}, {"type": "tab", "index": 1, "close": true}]));
    assert_eq!(
        tabs["actionResults"][1]["result"]["tabs"],
        json!([{"index": 0, "url": site.url("/"), "current": true}])
    );
    assert_contains(page.fails(json!({"type": "tab", "close": true})), "last tab");

    let result = page.click("#ask");
    ["Hello", "a prompt dialog is open"]
        .iter()
        .for_each(|part| assert_contains(result.to_string().to_lowercase(), &part.to_lowercase()));
    assert_contains(page.error("snapshot", json!({})), "`dialog` action");
    page.act(json!([{"type": "dialog", "text": "Ann"}, {"type": "dialog", "accept": false}]));
    page.find("\"Annfalse\"");

    for link in ["#file", "#away"] {
        let result = page.click(link);
        let event = &result["actionResults"][0]["events"][0];
        assert_eq!(
            (&event["filename"], &result["url"]),
            (&json!("r.csv"), &json!(site.url("/"))),
            "{result}"
        );
        assert_eq!(page.call("network", json!({"request_id": event["requestId"]}))["body"], "a,b");
    }
    assert_eq!(page.click("#next")["url"], site.url("/next"));
    assert_eq!(page.act(json!([{"type": "back"}]))["url"], site.url("/"));
    assert_not_contains(page.act(json!([fill("input", "hunter2\n")])), "hunter2");
}

#[test]
fn every_navigation_passes_the_guard_the_block_list_and_robots() {
    let forbidden = Site::pages(&[]);
    let site = Site::new(|request| match request.path.as_str() {
        "/robots.txt" => Response::new("text/plain", "User-agent: *\nDisallow: /private"),
        "/hop" => Response::redirect("/private"),
        _ => Response::html("<a id=here>Here</a><a id=there target=_blank>There</a>"),
    });
    let rule = format!("127.0.0.1:{0},localhost:{0}", site.port);
    let mut client = Client::with_flags(&["--allow-net", &rule, "--block-host", "localhost"]);
    let mut page = Driver::open(&mut client, &site.url("/"));
    let blocked = format!("http://localhost:{}/blocked", site.port);
    for (url, cause) in [
        (forbidden.url("/"), "--allow-net"),
        (blocked, "--block-host"),
        (site.url("/hop"), "ROBOTS_DISALLOWED"),
    ] {
        page.run(&format!("here.href = there.href = '{url}'"));
        let by_script = json!({"type": "executeJavaScript", "script": "location = here.href"});
        for action in
            [json!({"type": "navigate", "url": url}), click("#here"), click("#there"), by_script]
        {
            assert_contains(page.fails(with(action, json!({"timeout": 20_000}))), cause);
        }
        assert_eq!(page.call("read", json!({}))["url"], site.url("/"));
    }
    assert!(
        forbidden.requests().is_empty()
            && !was_requested(&site, "/private")
            && !was_requested(&site, "/blocked")
    );

    let result = page.call("act", json!({"actions": [click("#here")], "respect_robots": false}));
    assert_eq!(result["url"], site.url("/private"));
    assert_contains(&result["warnings"], "robots.txt was not consulted");

    let open = json!({"operation": "open", "url": site.url("/private")});
    assert_contains(client.error("browser_session", open.clone()), "ROBOTS_DISALLOWED");
    Client::with_flags(&["--allow-private", "--robots", "never"])
        .call("browser_session", open.clone());
    let mut strict = Client::with_flags(&["--allow-private", "--robots", "always"]);
    assert_contains(
        strict.error("browser_session", with(open, json!({"respect_robots": false}))),
        "ROBOTS_DISALLOWED",
    );
    assert_contains(strict.error("fetch", json!({"url": site.url("/hop")})), "robots.txt");
}

#[test]
fn a_wall_or_an_error_page_fails_the_call_and_keeps_the_session() {
    let site = Site::new(|request| match request.path.as_str() {
        "/wall" => Response::html("Wait").status(403).header("cf-mitigated", "challenge"),
        "/data" => Response::new("application/json", r#"{"a_b": 1}"#),
        "/long" => Response::html("<p>Word</p>".repeat(500)),
        _ => Response::not_found(),
    });
    let mut client = Client::new();
    let opened =
        client.call("browser_session", json!({"operation": "open", "url": site.url("/wall")}));
    assert_eq!(
        (&opened["success"], &opened["blocked"]["vendor"]),
        (&json!(false), &json!("Cloudflare"))
    );
    let mut page = Driver { client: &mut client, id: opened["sessionId"].clone() };
    let mut read = |path: &str| {
        page.act(json!([{"type": "navigate", "url": path, "waitUntil": "load"}]));
        page.call("read", json!({"max_chars": 100}))
    };
    let missing = read("/missing");
    assert_eq!((&missing["success"], &missing["httpStatus"]), (&json!(false), &json!(404)));
    assert_eq!(read("/data")["content"]["markdown"], r#"{"a_b": 1}"#);
    let long = read("/long");
    let rest = client.call(
        "web_fetch",
        json!({"cursor": long["cursor"], "offset_chars": long["next_offset_chars"]}),
    );
    assert_eq!((&long["truncated"], &long["next_offset_chars"]), (&json!(true), &json!(100)));
    assert_contains(&rest, "Word");
}
