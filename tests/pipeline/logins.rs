//! One login for every reading tool, and the scope of credentials.

use serde_json::{Value, json};

use super::{build_page, has_cookie, merge};
use crate::support::{Client, Host, Response, Site, assert_contains, assert_not_contains, text_of};

/// `/echo` shows the request's cookies, and `/set?NAME=VALUE` sets one.
fn serve_cookie_echo() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/set" => build_page("Set").header("Set-Cookie", &request.query),
        "/unset" => {
            build_page("Unset").header("Set-Cookie", &format!("{}=; Max-Age=0", request.query))
        }
        "/echo" => build_page(&format!("Cookies: {}", request.header("cookie").unwrap_or("none"))),
        "/store" => {
            Response::html("<script>localStorage.token = 'stored-token'</script><p>Stored</p>")
        }
        "/app" => Response::html(
            "<div id=root></div><script>alert('hello'); root.textContent = 'Token: ' + localStorage.token</script>",
        ),
        _ => Response::not_found(),
    })
}

fn open_page_session(client: &mut Client, url: &str, profile: Option<&str>) -> Value {
    let opened = client
        .call("browser_session", json!({"operation": "open", "url": url, "profile": profile}));
    json!({"session_id": opened["sessionId"]})
}

fn read_cookies(client: &mut Client, tool: &str, site: &Site, login: &Value) -> String {
    let mut arguments = merge(json!({"url": site.url("/echo")}), login);
    if tool == "scrape_with_actions" {
        arguments["actions"] = json!([{"type": "wait", "duration": 1}]);
    }
    client.call(tool, arguments).to_string()
}

#[test]
fn both_session_families_lend_their_cookies_and_receive_new_ones() {
    let site = serve_cookie_echo();
    let mut client = Client::new();
    let pool_id =
        client.call("open_session", json!({"session_type": "dynamic", "useragent": "Harbour/1.0"}))
            ["session_id"]
            .take();
    for login in [
        open_page_session(&mut client, &site.url("/set?other=0"), None),
        json!({"session_id": pool_id}),
    ] {
        client.call("fetch", merge(json!({"url": site.url("/set?browser=1")}), &login));
        client.call("get", merge(json!({"url": site.url("/set?http=2")}), &login));
        let actions = json!([{"type": "wait", "duration": 1}]);
        client.call(
            "scrape_with_actions",
            merge(json!({"url": site.url("/set?steps=3"), "actions": actions}), &login),
        );
        for tool in ["get", "make_request", "web_fetch", "crawl", "fetch", "scrape_with_actions"] {
            let reply = read_cookies(&mut client, tool, &site, &login);
            ["browser=1", "http=2", "steps=3"]
                .iter()
                .for_each(|cookie| assert_contains(&reply, cookie));
        }
        client.call("web_fetch", merge(json!({"url": site.url("/unset?browser")}), &login));
        assert_not_contains(read_cookies(&mut client, "fetch", &site, &login), "browser=1");
    }
    client.call("get", json!({"url": site.url("/echo"), "session_id": pool_id}));
    assert_eq!(site.requests().pop().unwrap().header("user-agent"), Some("Harbour/1.0"));
    assert_contains(read_cookies(&mut client, "get", &site, &json!({})), "Cookies: none");
}

#[test]
fn a_load_in_a_page_session_sees_its_storage_and_leaves_its_page_alone() {
    let site = serve_cookie_echo();
    let mut client = Client::new();
    let login = open_page_session(&mut client, &site.url("/store"), None);
    let pages =
        client.call("bulk_fetch", merge(json!({"urls": vec![site.url("/app"); 3]}), &login));
    pages["result"]
        .as_array()
        .unwrap()
        .iter()
        .for_each(|row| assert_contains(&row["content"], "Token: stored-token"));
    assert_contains(
        text_of(&client.result("screenshot", merge(json!({"url": site.url("/app")}), &login))),
        "/app",
    );

    let page = client.call("browser_session", merge(json!({"operation": "read"}), &login));
    assert_eq!((&page["url"], &page["warnings"]), (&json!(site.url("/store")), &Value::Null));
}

#[test]
fn a_profile_works_while_a_session_has_it_and_after_a_restart() {
    let (host, site) = (Host::new(), serve_cookie_echo());
    let login = json!({"profile": "work"});
    let mut client = host.mcp(&["--allow-private"]);
    open_page_session(&mut client, &site.url("/set?token=abc"), Some("work"));
    client.call("fetch", merge(json!({"url": site.url("/store")}), &login));
    for tool in ["get", "fetch", "scrape_with_actions"] {
        assert_contains(read_cookies(&mut client, tool, &site, &login), "token=abc");
    }
    client.close();

    host.run(&["run", "--profile", "work", &site.url("/set?command=1")]).ok();
    assert_contains(
        host.run(&["crawl", "--profile", "work", &site.url("/echo")]).ok(),
        "command=1",
    );
    let mut client = host.mcp(&["--allow-private"]);
    let concurrent_calls =
        [(); 3].map(|()| client.begin("fetch", merge(json!({"url": site.url("/app")}), &login)));
    for id in concurrent_calls {
        assert_contains(client.reply(id), "Token: stored-token");
    }
    // The reads have released the profile.
    open_page_session(&mut client, &site.url("/echo"), Some("work"));
    assert!(has_cookie(
        site.requests().iter().rfind(|request| request.path == "/echo").unwrap(),
        "command=1"
    ));
}

#[test]
fn a_login_that_cannot_be_applied_is_an_error_and_sends_nothing() {
    let (host, site) = (Host::new(), serve_cookie_echo());
    let mut client = host.mcp(&["--allow-private"]);
    let session_id =
        client.call("open_session", json!({"session_type": "dynamic"}))["session_id"].take();
    for tool in ["get", "fetch", "web_fetch", "crawl"] {
        for (login, expected) in [
            (json!({"session_id": "unknown"}), "SESSION_NOT_FOUND"),
            (json!({"profile": "mistyped"}), "mistyped"),
            (json!({"session_id": session_id, "profile": "other"}), "different logins"),
            (json!({"session_id": session_id, "proxy": site.url("")}), "proxy is fixed"),
            (json!({"session_id": session_id, "plugin": "npm"}), "cannot use a login"),
        ] {
            let arguments = merge(json!({"url": site.url("/echo")}), &login);
            assert_contains(client.error(tool, arguments), expected);
        }
    }
    assert_contains(
        host.run(&["run", "--profile", "mistyped", &site.url("/echo")]).stderr,
        "mistyped",
    );
    assert!(site.requests().iter().all(|request| request.path == "/robots.txt"));
}

#[test]
fn a_session_proxy_carries_its_http_requests() {
    let (site, proxy) = (serve_cookie_echo(), Site::new(|_| build_page("Through the proxy")));
    let mut client = Client::new();
    let session_id = client.call("open_session", json!({"session_type": "dynamic", "proxy": proxy.url("")}))["session_id"].take();
    for login in [json!({"session_id": session_id}), json!({"proxy": proxy.url("")})] {
        for tool in ["get", "web_fetch", "crawl"] {
            assert_contains(read_cookies(&mut client, tool, &site, &login), "Through the proxy");
        }
    }
    assert!(site.requests().is_empty());
}

#[test]
fn headers_and_cookies_stay_with_their_origin_and_out_of_results() {
    let other = Site::new(|_| build_page("Other origin"));
    let other_url = other.url("/").replace("127.0.0.1", "localhost");
    let site = Site::new(move |request| match request.path.as_str() {
        "/away" => Response::html("").header("Refresh", &format!("0; url={other_url}")),
        "/" => Response::html(
            "<p>See <a href=/next>the next page</a>, or <a href=/account/log-out>leave</a>.",
        ),
        _ => build_page("Same origin"),
    });
    let host = Host::new();
    let mut client = host.mcp(&["--allow-private", "--log", "debug"]);
    let credentials =
        json!({"headers": {"X-Api-Key": "secret-key"}, "cookies": {"token": "secret-cookie"}});
    for engine in ["http", "browser"] {
        let options = merge(json!({"engine": engine}), &credentials);
        let page = client.call(
            "web_fetch",
            merge(json!({"url": site.url("/away"), "screenshot": "none"}), &options),
        );
        assert_eq!((&page["title"], &page["engine"]), (&json!("Other origin"), &json!(engine)));
        let index = client.call("crawl", merge(json!({"url": site.url("/")}), &options));
        assert_eq!((&index["total_pages"], &index["skipped"]), (&json!(2), &json!({"logout": 1})));
        assert_not_contains(json!([page, index]), "secret-");
    }
    let flags = ["--header", "X-Api-Key: secret-key", "--cookie", "a=b; token=secret-cookie"];
    let output = host.run(
        &[&["crawl", &site.url("/"), "--out", "site", "--format", "jsonl"], &flags[..]].concat(),
    );
    assert_not_contains(output.stderr + &client.log(), "secret-");
    for file in ["site/pages.jsonl", "site/.scrapehost/journal.jsonl"] {
        assert_not_contains(std::fs::read_to_string(host.home().join(file)).unwrap(), "secret-");
    }

    for request in
        site.requests().iter().filter(|request| ["/", "/next", "/away"].contains(&&*request.path))
    {
        assert!(
            has_cookie(request, "token=secret-cookie")
                && request.header("x-api-key") == Some("secret-key"),
            "{request:?}"
        );
    }
    assert_not_contains(format!("{:?}", other.requests()), "secret-");
    for flag in ["--header", "--cookie"] {
        assert_not_contains(
            host.run(&["run", flag, "secret-value", &site.url("/")]).fails(2),
            "secret-",
        );
    }
}

#[test]
fn a_crawl_with_credentials_follows_links_marked_nofollow() {
    let site = Site::pages(&[
        ("/", "<meta name=robots content='NONE,NOARCHIVE'><a href=/orders>Orders</a>"),
        ("/orders", "<p>Two anchors</p>"),
    ]);
    let cookies = json!({"token": "1"});
    for (policy, options, expected_page_count) in [
        ("auto", json!({"cookies": cookies}), 2),
        ("auto", json!({}), 1),
        ("auto", json!({"cookies": cookies, "respect_robots": true}), 1),
        ("always", json!({"cookies": cookies}), 1),
    ] {
        let mut client = Client::with_flags(&["--allow-private", "--robots", policy]);
        let index = client.call("crawl", merge(json!({"url": site.url("/")}), &options));
        assert_eq!(index["total_pages"], expected_page_count, "{policy} {options}");
    }
}
