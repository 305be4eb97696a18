//! TLS, HTTP/3, impersonation and the reuse of connections.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Tools;
use super::servers::{Server, Wire};
use crate::support::assert_contains;

/// Each kind of server, with arguments that reach it by each transport that can.
fn secure_cases() -> [(Wire, Value); 6] {
    [
        (Wire::Tls, json!({})),
        (Wire::Tls, json!({"impersonate": null})),
        (Wire::Http2, json!({})),
        (Wire::Http2, json!({"impersonate": null})),
        (Wire::Http3, json!({"http3": true})),
        (Wire::Http3, json!({"http3": true, "impersonate": null})),
    ]
}

#[test]
fn an_unknown_certificate_needs_verify_false() {
    let mut tools = Tools::start(&["--allow-private"]);
    for (wire, arguments) in secure_cases() {
        let site = Server::saying(wire, "hello");
        let url = format!("https://localhost:{}/", site.port);
        let mut unverified = arguments.clone();
        unverified["verify"] = false.into();
        assert_eq!(tools.text(&url, unverified), "hello");
        // The unverified connection is still open, and must not be the one that is used.
        assert_contains(tools.failure(&url, arguments), "set verify to false");
    }
}

#[test]
fn a_trusted_certificate_holds_only_for_its_names() {
    let mut tools = Tools::local();
    for (wire, arguments) in secure_cases() {
        let site = Server::saying(wire, "hello");
        assert_eq!(tools.text(&site.url("/"), arguments.clone()), "hello");
        assert_contains(
            tools.failure(&format!("https://other.localhost:{}/", site.port), arguments),
            "certificate",
        );
    }
}

#[test]
fn connections_are_reused_across_calls() {
    let mut tools = Tools::local();
    for (wire, arguments) in secure_cases().into_iter().chain([(Wire::Plain, json!({}))]) {
        let site = Server::saying(wire, "hello");
        (0..4).for_each(|_| drop(tools.page(&site.url("/"), arguments.clone())));
        assert_eq!(
            site.take().iter().map(|seen| seen.connection).collect::<Vec<_>>(),
            [0; 4],
            "{arguments}"
        );
    }
}

#[test]
fn http3_never_falls_back() {
    let (plain, secure) = (Server::saying(Wire::Plain, "tcp"), Server::saying(Wire::Http2, "tcp"));
    let mut tools = Tools::local();
    assert_contains(tools.failure(&plain.url("/"), json!({"http3": true})), "needs an https URL");
    assert_contains(
        tools.failure(&secure.url("/"), json!({"http3": true, "proxy": plain.url("")})),
        "proxy",
    );
    tools.failure(&secure.url("/"), json!({"http3": true, "timeout": 0.3, "retries": 1}));
    assert!(plain.take().is_empty() && secure.take().is_empty());
}

#[test]
fn each_family_has_its_own_handshake_and_user_agent() {
    let (site, mut tools) = (Server::saying(Wire::Http2, "hello"), Tools::local());
    // GREASE values are drawn at random, and would make any two handshakes differ.
    let is_grease = |suite: &u16| suite & 0x0f0f == 0x0a0a;
    let mut handshakes = HashSet::new();
    for (profile, agent) in [
        (json!("chrome"), "Chrome/152"),
        (json!("firefox147"), "Firefox/147"),
        (json!("safari_ios"), "iPhone"),
        (json!(null), "Chrome/152"),
    ] {
        tools.page(&site.url("/"), json!({"impersonate": profile}));
        let mut seen = site.last();
        assert_contains(seen.header("user-agent"), agent);
        seen.ciphers.retain(|suite| !is_grease(suite));
        assert!(handshakes.insert(seen.ciphers), "{profile} shares a handshake");
    }
}

#[test]
fn chrome_sends_a_navigation_s_headers_in_order() {
    let (site, mut tools) = (Server::saying(Wire::Http2, "hello"), Tools::local());
    tools.page(&site.url("/"), json!({"stealthy_headers": false}));
    let seen = site.last();
    assert_eq!(
        seen.headers.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" "),
        "sec-ch-ua sec-ch-ua-mobile sec-ch-ua-platform upgrade-insecure-requests user-agent accept sec-fetch-site \
         sec-fetch-mode sec-fetch-user sec-fetch-dest accept-encoding accept-language priority"
    );
    assert_eq!(seen.header("sec-fetch-site"), "none");

    tools.page(&site.url("/"), json!({}));
    let seen = site.last();
    assert_eq!(
        [seen.header("referer"), seen.header("sec-fetch-site")],
        ["https://www.google.com/", "cross-site"]
    );
}

#[test]
fn the_caller_s_headers_win() {
    let (site, mut tools) = (Server::saying(Wire::Plain, "hello"), Tools::local());
    tools.page(&site.url("/?a=1"), json!({"params": {"b": "x&y"}, "headers": {"User-Agent": "mine", "Referer": site.url("/")}}));
    let seen = site.last();
    assert_eq!(seen.target, "/?a=1&b=x%26y");
    assert_eq!(
        ["user-agent", "sec-ch-ua", "sec-fetch-site"].map(|name| seen.header(name)),
        ["mine", "", "same-origin"]
    );

    tools.page(&site.url("/"), json!({"impersonate": null, "stealthy_headers": false}));
    let seen = site.last();
    assert!(
        seen.header("user-agent").starts_with("scrapehost/") && seen.header("referer").is_empty()
    );
}

#[test]
fn a_list_is_drawn_from_and_a_stand_in_is_announced() {
    let (site, mut tools) = (Server::saying(Wire::Plain, "hello"), Tools::local());
    tools.client.call(
        "bulk_get",
        json!({"urls": vec![site.url("/"); 40], "impersonate": ["edge", "firefox"]}),
    );
    let agents: HashSet<_> =
        site.take().iter().map(|seen| seen.header("user-agent").to_owned()).collect();
    assert_eq!(agents.len(), 2);
    assert_contains(
        tools.page(&site.url("/"), json!({"impersonate": "chrome99"}))["warnings"].take(),
        "chrome 144",
    );
}
