//! Each parameter's effect, as the page or the server sees it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use super::{
    OtherBrowser, content, last_request, processes_using, reporting, seen, was_requested, with,
};
use crate::support::{Client, Host, Response, Site, assert_contains, assert_not_contains};

#[test]
fn waits_hold_the_read_back() {
    let site = Site::new(|request| {
        match request.path.as_str() {
        "/slow" => {
            std::thread::sleep(Duration::from_millis(700));
            Response::new("text/plain", "Arrived")
        }
        "/idle" => Response::html("<body><script>fetch('/slow').then(r => r.text()).then(t => document.body.append(t))</script>"),
        _ => Response::html(
            "<p id=going>Loading</p><p id=hiding>Veil</p><p id=showing hidden>Shown</p><script>
             setTimeout(() => { going.remove(); hiding.hidden = true; showing.hidden = false;
               document.body.insertAdjacentHTML('beforeend', '<p id=coming>Arrived') }, 700)</script>",
        ),
    }
    });
    let mut client = Client::new();
    let mut fetch = |path, more| client.call("fetch", with(json!({"url": site.url(path)}), more));
    let states = [
        ("#coming", "attached"),
        ("#going", "detached"),
        ("#showing", "visible"),
        ("#hiding", "hidden"),
    ];
    for (selector, state) in states {
        let page = fetch("/", json!({"wait_selector": selector, "wait_selector_state": state}));
        assert_contains(content(&page), "Arrived");
    }
    assert_contains(content(&fetch("/", json!({"wait": 1500}))), "Arrived");
    assert_contains(content(&fetch("/idle", json!({"network_idle": true}))), "Arrived");
    assert_contains(
        &fetch("/", json!({"wait_selector": "#never", "timeout": 2000}))["warnings"],
        "`#never` was not attached",
    );
    assert_contains(
        client.error("fetch", json!({"url": site.url("/"), "wait_selector": "p:::"})),
        "not a valid CSS",
    );
}

#[test]
fn locale_zone_agent_cookies_and_referer_reach_the_page_and_the_server() {
    let page = reporting(
        "return [navigator.language, (1234.5).toLocaleString(), new Date(0).getHours(),
                 navigator.userAgent, navigator.platform, document.cookie]",
    );
    let site = Site::pages(&[("/", &page)]);
    let agent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36";
    let cookies = json!([
        {"name": "plain", "value": "1"},
        {"name": "secret", "value": "2", "domain": "127.0.0.1", "httpOnly": true, "sameSite": "lax", "expires": -1},
    ]);
    let options = json!({"locale": "de_DE", "timezone_id": "Asia/Tokyo", "useragent": agent, "cookies": cookies});
    let mut client = Client::new();
    let found = seen(&mut client, "fetch", &site.url("/"), options);
    assert_eq!(found, json!(["de-DE", "1.234,5", 9, agent, "Win32", "plain=1"]));
    let request = last_request(&site, "/");
    assert_eq!(request.header("accept-language"), Some("de-DE,de;q=0.9"));
    assert_eq!(request.header("user-agent"), Some(agent));
    assert_eq!(request.header("sec-ch-ua-platform"), Some("\"Windows\""));
    assert_contains(request.header("sec-ch-ua").unwrap(), "v=\"140\"");
    assert_contains(request.header("cookie").unwrap(), "secret=2");
    assert_eq!(request.header("referer"), Some("https://www.google.com/"));

    client.call("fetch", json!({"url": site.url("/"), "google_search": false}));
    let request = last_request(&site, "/");
    assert_eq!((request.header("referer"), request.header("cookie")), (None, None));
    assert_contains(
        client.error("fetch", json!({"url": site.url("/"), "timezone_id": "Mars/Olympus"})),
        "IANA",
    );
}

#[test]
fn extra_headers_go_to_the_site_and_to_no_third_party() {
    let other = Site::pages(&[("/landing", "Landed")]);
    let (pixel, landing) = (other.url("/pixel"), other.url("/landing"));
    let site = Site::new(move |request| match request.path.as_str() {
        "/away" => Response::redirect(&landing),
        _ => Response::html(format!("<img src=/own><img src={pixel}>")),
    });
    let headers = json!({"Authorization": "Bearer t", "Referer": "http://from.test/a"});
    let urls = [site.url("/"), site.url("/away")];
    let mut client = Client::new();
    client.call("bulk_fetch", json!({"urls": urls, "extra_headers": headers}));
    assert_eq!(last_request(&site, "/").header("referer"), Some("http://from.test/a"));
    for path in ["/", "/own", "/away"] {
        assert_eq!(last_request(&site, path).header("authorization"), Some("Bearer t"));
    }
    for path in ["/pixel", "/landing"] {
        assert_eq!(last_request(&other, path).header("authorization"), None);
    }
    let reserved = json!({"url": site.url("/"), "extra_headers": {"Host": "x"}});
    assert_contains(client.error("fetch", reserved), "`host`");
}

#[test]
fn disable_resources_keeps_only_documents_scripts_and_data() {
    let page = "<link rel=stylesheet href=/sheet><img src=/image><script src=/script></script>"
        .to_owned()
        + &reporting(
            "await fetch('/data'); await new Promise(done => new WebSocket(`ws://${location.host}/socket`).onclose = done); return 1",
        );
    let site = Site::pages(&[("/", &page)]);
    let mut client = Client::new();
    client.call("open_session", json!({"session_type": "dynamic", "session_id": "s"}));
    let requested = || {
        ["/sheet", "/image", "/socket", "/script", "/data"].map(|path| was_requested(&site, path))
    };
    seen(
        &mut client,
        "fetch",
        &site.url("/"),
        json!({"session_id": "s", "disable_resources": true}),
    );
    assert_eq!(requested(), [false, false, false, true, true]);
    seen(&mut client, "fetch", &site.url("/"), json!({"session_id": "s"}));
    assert_eq!(requested(), [true; 5]);
}

/// An HTTP proxy that wants the password `p@ss` of `me`, and answers in the site's place.
fn guarded_proxy() -> Site {
    Site::new(|request| match request.header("proxy-authorization") {
        Some("Basic bWU6cEBzcw==") => Response::html(format!("Proxied {}", request.path)),
        _ => Response::html("").status(407).header("Proxy-Authenticate", "Basic realm=\"p\""),
    })
}

#[test]
fn a_proxy_is_given_its_password() {
    let (proxy, site) = (guarded_proxy(), Site::pages(&[]));
    let mut client = Client::new();
    let in_url = json!(format!("http://me:p%40ss@127.0.0.1:{}", proxy.port));
    let in_parts = json!({"server": proxy.url(""), "username": "me", "password": "p@ss"});
    for given in [in_url, in_parts] {
        let page = client.call("fetch", json!({"url": site.url("/a"), "proxy": given}));
        assert_contains(content(&page), "Proxied");
    }
    let wrong = json!({"server": proxy.url(""), "username": "me", "password": "wrong-one"});
    let error = client.error("fetch", json!({"url": site.url("/a"), "proxy": wrong}));
    assert_contains(&error, "refused authentication");
    assert_not_contains(&error, "wrong-one");
    assert!(site.requests().is_empty());
}

#[test]
fn cdp_url_uses_a_running_browser_in_a_fresh_context() {
    let other = OtherBrowser::start();
    let page = reporting(
        "const before = localStorage.mark ?? null; localStorage.mark = 1; return [navigator.language, navigator.userAgent.includes('Headless'), before]",
    );
    let (site, proxy) = (Site::pages(&[("/", &page)]), guarded_proxy());
    // With no browser of its own, the host can only have used the other.
    let mut client = Client::with_flags(&["--allow-private", "--executable-path", "/nonexistent"]);
    for _ in 0..2 {
        let options = json!({"cdp_url": other.url(), "locale": "fr-FR"});
        assert_eq!(
            seen(&mut client, "fetch", &site.url("/"), options),
            json!(["fr-FR", false, null])
        );
    }
    client.call(
        "open_session",
        json!({"session_type": "dynamic", "session_id": "s", "cdp_url": other.url()}),
    );
    let given = json!({"server": proxy.url(""), "username": "me", "password": "p@ss"});
    let page =
        client.call("fetch", json!({"url": site.url("/"), "session_id": "s", "proxy": given}));
    assert_contains(content(&page), "Proxied");
    assert_contains(
        client.error("fetch", json!({"url": site.url("/"), "cdp_url": "file:///x"})),
        "ws, wss",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn headless_false_opens_a_window() {
    let mut display = (Command::new("Xvfb").args([
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "1400x900x24",
    ]))
    .stdout(Stdio::piped())
    .stderr(Stdio::null())
    .spawn()
    .expect("the tests need Xvfb");
    let mut number = String::new();
    BufReader::new(display.stdout.take().unwrap()).read_line(&mut number).unwrap();
    let site = Site::pages(&[("/", &reporting("return screen.width"))]);
    let host = Host::new().env("DISPLAY", format!(":{}", number.trim()));
    let width = seen(
        &mut host.mcp(&["--allow-private"]),
        "fetch",
        &site.url("/"),
        json!({"headless": false}),
    );
    Command::new("kill").arg(display.id().to_string()).status().unwrap();
    display.wait().unwrap();
    assert_eq!(width, 1400);

    let blind = Host::new().env("DISPLAY", "").env("WAYLAND_DISPLAY", "");
    let arguments = json!({"url": site.url("/"), "headless": false});
    assert_contains(blind.mcp(&["--allow-private"]).error("fetch", arguments), "no display");
}

#[test]
#[cfg(unix)]
fn a_call_may_name_only_a_listed_browser() {
    use std::os::unix::fs::PermissionsExt;
    let host = Host::new();
    let mark = host.home().join("mark");
    let script = format!("#!/bin/sh\nexec chromium --mark={} \"$@\"\n", mark.display());
    let wrapper = host.write("bin/google-chrome", script);
    std::fs::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755)).unwrap();
    let site = Site::pages(&[("/", "Fine")]);
    let named = json!({"url": site.url("/"), "executable_path": wrapper});
    assert_contains(
        host.mcp(&["--allow-private"]).error("fetch", named.clone()),
        "--allow-executable",
    );

    let mut client =
        host.mcp(&["--allow-private", "--allow-executable", wrapper.to_str().unwrap()]);
    client.call("fetch", named);
    assert!(!processes_using(&mark).is_empty());
    drop(client);

    let path =
        format!("{}:{}", wrapper.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let host = host.env("PATH", path);
    let mut client = host.mcp(&["--allow-private"]);
    client.call("fetch", json!({"url": site.url("/"), "real_chrome": true}));
    assert!(!processes_using(&mark).is_empty());
}
