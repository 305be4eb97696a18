//! Every reading tool classifies the same response in the same way.

use std::io::Write;

use serde_json::{Value, json};

use super::{build_page, get_codes, has_cookie, merge};
use crate::support::{Client, Host, Response, Site, assert_contains, assert_not_contains, text_of};

const READERS: [&str; 13] = [
    "get",
    "bulk_get",
    "make_request",
    "fetch",
    "bulk_fetch",
    "stealthy_fetch",
    "bulk_stealthy_fetch",
    "web_fetch",
    "crawl",
    "browser_session",
    "scrape_with_actions",
    "host run",
    "host run --urls",
];

const CLASSIFICATION_CODES: [&str; 4] =
    ["blocked", "error_status", "truncated_body", "refresh_not_followed"];

fn serve_cases() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/blocked" => build_page("Prove that you are human")
            .status(405)
            .header("x-amzn-waf-action", "captcha"),
        "/error" => build_page("Server error").status(500).header("Retry-After", "7"),
        "/truncated" => Response::raw(|stream| {
            let head =
                "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 90000\r\n\r\n";
            write!(stream, "{head}{}", "<p>The first half of the notice.</p>".repeat(100))
        }),
        "/meta-refresh" => Response::html("<meta http-equiv=refresh content='0; url=/members'>")
            .header("Set-Cookie", "token=abc"),
        "/header-refresh" => {
            Response::html("<p>One moment.</p>").header("Refresh", "0; url=/target")
        }
        "/target" => build_page("Redirect target"),
        "/login" => build_page("Welcome").header("Set-Cookie", "token=abc; HttpOnly"),
        "/members" if has_cookie(request, "token=abc") => build_page("Members only"),
        "/members" => build_page("Sign in").status(403),
        "/index" => Response::html(format!("<p>See <a href='{}'>the page</a>.</p>", request.query)),
        _ => Response::not_found(),
    })
}

/// The result or row that `reader` gives for `path`.
fn read(
    host: &Host,
    client: &mut Client,
    reader: &str,
    site: &Site,
    path: &str,
    profile: Option<&str>,
) -> Value {
    let url = site.url(path);
    let mut call = |tool: &str, arguments: Value| {
        client.call(tool, merge(arguments, &json!({"profile": profile})))
    };
    let profile_flags = profile.map_or(vec![], |name| vec!["--profile", name]);
    match reader {
        "crawl" => {
            let result = call(
                reader,
                json!({"url": site.url(&format!("/index?{path}")), "scope": "site", "sitemaps": false}),
            );
            result["failed"].get(0).unwrap_or(&result["pages"][1]).clone()
        }
        "browser_session" => {
            let session_id =
                call(reader, json!({"operation": "open", "url": url}))["sessionId"].take();
            let result =
                client.call(reader, json!({"operation": "read", "session_id": session_id}));
            client.call("close_session", json!({"session_id": session_id}));
            result
        }
        "scrape_with_actions" => {
            call(reader, json!({"url": url, "actions": [{"type": "wait", "duration": 1}]}))
        }
        "host run" => serde_json::from_str(
            &host.run(&[&["run", "--json", &url], &profile_flags[..]].concat()).stdout,
        )
        .unwrap(),
        "host run --urls" => {
            let output =
                host.run_with_input(&[&["run", "--urls", "-"], &profile_flags[..]].concat(), url);
            serde_json::from_str(&output.stdout).unwrap()
        }
        bulk if bulk.starts_with("bulk_") => call(bulk, json!({"urls": [url]}))["result"][0].take(),
        tool => call(tool, json!({"url": url})),
    }
}

#[test]
fn every_reader_gives_the_same_classification() {
    let (host, site) = (Host::new(), serve_cases());
    let mut client = host.mcp(&["--allow-private"]);
    read(&host, &mut client, "browser_session", &site, "/login", Some("member"));

    // The path, the profile, the expected code, and text that the result must contain.
    for (path, profile, expected_code, expected_text) in [
        ("/blocked", None, Some("blocked"), "AWS WAF"),
        ("/error", None, Some("error_status"), "status 500 (Retry-After: 7 s)"),
        ("/truncated", None, Some("truncated_body"), "incomplete"),
        ("/meta-refresh", None, None, "Members only"),
        ("/header-refresh", None, None, "Redirect target"),
        ("/members", Some("member"), None, "Members only"),
    ] {
        for reader in READERS {
            let result = read(&host, &mut client, reader, &site, path, profile);
            let mut codes = get_codes(&result);
            codes.retain(|code| CLASSIFICATION_CODES.contains(code));
            assert_eq!(codes, Vec::from_iter(expected_code), "{reader} on {path}: {result}");
            assert!(result.to_string().contains(expected_text), "{reader} on {path}: {result}");
            assert_not_contains(&result["content"], "Prove that you are human");
        }
    }
}

#[test]
fn every_error_status_has_one_exit_code() {
    let (host, site) = (Host::new(), serve_cases());
    for command in ["run", "crawl"] {
        for path in ["/error", "/members", "/missing", "/blocked"] {
            host.run(&[command, &site.url(path)]).fails(5);
        }
    }
}

#[test]
fn a_refresh_is_not_followed_when_redirects_are_off_or_the_delay_is_long() {
    let site = Site::new(|request| match request.path.as_str() {
        "/session" => build_page("Account").header("Refresh", "900; url=/logout"),
        _ => Response::html("<p>One moment.</p>").header("Refresh", "0; url=/session"),
    });
    let mut client = Client::new();
    assert_eq!(client.call("get", json!({"url": site.url("/")}))["url"], site.url("/session"));
    let stub = client.call("get", json!({"url": site.url("/"), "follow_redirects": false}));
    assert_eq!(get_codes(&stub), ["refresh_not_followed"]);
    assert_contains(&stub["warnings"], &site.url("/session"));
}

#[test]
fn a_command_with_no_content_fails_and_names_the_cause() {
    let site = Site::new(|request| match request.path.as_str() {
        "/archive" => Response::new("application/x-unknown", &b"\0\x01\x02"[..]),
        "/empty" => Response::html(""),
        _ => build_page("Berths"),
    });
    let host = Host::new();
    assert_contains(host.run(&["run", &site.url("/archive")]).fails(1), "No plugin reads");
    assert_contains(host.run(&["run", &site.url("/empty")]).fails(1), "The body is empty");
    // For a selector, no match is an answer.
    let output = host.run(&["run", "--plugin", "selectors", "--opt", "css=table", &site.url("/")]);
    assert_contains(&output.stderr, "warning:");
    assert_eq!(output.ok(), "");
}

#[test]
fn warnings_have_codes_and_appear_in_the_text() {
    let site = serve_cases();
    let result = Client::new().result("get", json!({"url": site.url("/error"), "max_char": 5}));
    assert_eq!(get_codes(&result["structuredContent"]), ["error_status", "unknown_parameter"]);
    for warning in result["structuredContent"]["warnings"].as_array().unwrap() {
        assert_contains(text_of(&result), warning.as_str().unwrap());
    }
}
