//! Upstream proxies: a call's, the operator's and the environment's.

use serde_json::json;

use super::servers::{Server, Socks, Wire, closed_port};
use super::{PASSWORD, Tools, USERNAME, credentials, http_proxy};
use crate::support::{Host, assert_contains};

#[test]
fn http_proxies_forward_and_tunnel_with_credentials() {
    let (site, mut tools) = (Server::saying(Wire::Http2, "tunnelled"), Tools::local());
    for (wire, profile) in
        [Wire::Plain, Wire::Tls].into_iter().flat_map(|wire| [(wire, Some("chrome")), (wire, None)])
    {
        let proxy = http_proxy(wire);
        let arguments =
            json!({"proxy": proxy.url(""), "proxy_auth": credentials(), "impersonate": profile});
        assert_eq!(
            tools.text("http://site.invalid/a", arguments.clone()),
            "forwarded http://site.invalid/a"
        );
        assert_eq!(
            tools.text(&format!("https://site.invalid:{}/", site.port), arguments),
            "tunnelled"
        );
        assert_eq!(proxy.last().method, "CONNECT");
        assert_eq!(site.last().header("proxy-authorization"), "");
    }
}

#[test]
fn socks_proxies_get_the_address_or_the_name() {
    let (socks, mut tools) = (Socks::start(), Tools::local());
    for site in [Server::saying(Wire::Plain, "hello"), Server::saying(Wire::Http2, "hello")] {
        for (scheme, host, asked) in [
            ("socks5", "localhost", "127.0.0.1"),
            ("socks5h", "localhost", "localhost"),
            ("socks5", "site.invalid", "site.invalid"),
            ("socks4", "localhost", "127.0.0.1"),
            ("socks4a", "localhost", "localhost"),
        ] {
            let user = if scheme.starts_with("socks5") {
                format!("{USERNAME}:{PASSWORD}@")
            } else {
                String::new()
            };
            let proxy = format!("{scheme}://{user}127.0.0.1:{}", socks.port);
            assert_eq!(
                tools.text(&site.url("/").replace("127.0.0.1", host), json!({"proxy": proxy})),
                "hello"
            );
            assert_eq!(socks.take(), [asked], "{scheme}");
        }
    }
}

#[test]
fn a_wrong_password_is_named_but_not_shown() {
    let (proxy, socks, mut tools) = (http_proxy(Wire::Plain), Socks::start(), Tools::local());
    for (scheme, port) in [("http", proxy.port), ("socks5h", socks.port)] {
        for (url, profile) in [
            ("http://site.invalid", None),
            ("https://site.invalid", None),
            ("https://site.invalid", Some("chrome")),
        ] {
            let proxy = format!("{scheme}://me:hunter2@localhost:{port}");
            let error =
                tools.failure(url, json!({"proxy": proxy, "impersonate": profile, "retries": 1}));
            assert_contains(&error, "refused authentication");
            assert!(!error.contains("hunter2"));
        }
    }
}

#[test]
fn a_dead_proxy_is_never_bypassed() {
    let (site, (_held, port)) = (Server::saying(Wire::Plain, "direct"), closed_port());
    let error = Tools::local()
        .failure(&site.url("/"), json!({"proxy": format!("127.0.0.1:{port}"), "retries": 1}));
    assert_contains(&error, "through the proxy");
    assert!(site.take().is_empty());
}

#[test]
fn the_operator_s_proxy_is_allowed_as_a_proxy_only() {
    let proxy = http_proxy(Wire::Plain);
    let mut tools = Tools::start(&[
        "--proxy",
        &format!("http://{USERNAME}:{PASSWORD}@127.0.0.1:{}", proxy.port),
    ]);
    assert_contains(tools.failure(&proxy.url("/"), json!({})), "--allow-private");
    assert!(proxy.take().is_empty());
    assert_eq!(tools.text("http://site.invalid/", json!({})), "forwarded http://site.invalid/");
}

#[test]
fn proxy_variables_apply_unless_exempted() {
    let (proxy, site) =
        (Server::saying(Wire::Plain, "proxied"), Server::saying(Wire::Plain, "direct"));
    let mut tools = Tools::on(
        Host::new().env("http_proxy", proxy.url("")).env("no_proxy", "localhost"),
        &["--allow-private"],
    );
    assert_eq!(tools.text(&site.url("/"), json!({})), "proxied");
    assert_eq!(tools.text(&format!("http://localhost:{}/", site.port), json!({})), "direct");
}
