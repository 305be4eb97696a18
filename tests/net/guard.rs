//! The guard's flags. Every address here is a loopback server of the test's own.

use serde_json::json;

use super::Tools;
use super::servers::{Reply, Server, Wire};
use crate::support::assert_contains;

#[test]
fn loopback_is_refused_by_default_however_it_is_spelt() {
    let site = Server::saying(Wire::Plain, "secret");
    let mut tools = Tools::start(&[]);
    for host in [
        "127.0.0.1",
        "localhost",
        "LOCALHOST.",
        "app.localhost",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ] {
        let refusal = tools
            .failure(&format!("http://{host}:{}/", site.port), json!({"follow_redirects": true}));
        assert_contains(&refusal, "--allow-private");
    }
    assert!(site.take().is_empty());
}

#[test]
fn allow_net_opens_one_port_and_no_redirect_leaves_it() {
    let other = Server::saying(Wire::Plain, "secret");
    let elsewhere = other.url("/");
    let site = Server::start(Wire::Plain, move |seen| match seen.target.as_str() {
        "/away" => Reply::redirect(302, &elsewhere),
        _ => Reply::ok("open"),
    });
    let mut tools = Tools::start(&["--allow-net", &format!("127.0.0.1:{}", site.port)]);
    assert_eq!(tools.text(&site.url("/"), json!({})), "open");
    let remedy = format!("--allow-net 127.0.0.1:{}", other.port);
    assert_contains(tools.failure(&other.url("/"), json!({})), &remedy);
    assert_contains(tools.failure(&site.url("/away"), json!({"follow_redirects": true})), &remedy);
    assert_contains(tools.failure(&site.url("/"), json!({"proxy": other.url("")})), &remedy);
    assert!(other.take().is_empty());
}

#[test]
fn allow_net_takes_a_range() {
    let site = Server::saying(Wire::Plain, "open");
    assert_eq!(
        Tools::start(&["--allow-net", "127.0.0.0/8"]).text(&site.url("/"), json!({})),
        "open"
    );
}

#[test]
fn block_host_beats_allow_private() {
    let site = Server::saying(Wire::Plain, "open");
    let mut tools = Tools::start(&["--allow-private", "--block-host", "ads.localhost"]);
    let at = |host| format!("http://{host}:{}/", site.port);
    assert_contains(tools.failure(&at("cdn.ads.localhost."), json!({})), "--block-host");
    assert!(site.take().is_empty());
    assert_eq!(tools.text(&at("news.localhost"), json!({})), "open");
}

#[test]
fn other_schemes_are_refused_first_and_after_a_redirect() {
    let site = Server::start(Wire::Plain, |_| Reply::redirect(302, "file:///no/such/file"));
    let mut tools = Tools::local();
    assert_contains(tools.failure(" FILE:///no/such/file", json!({})), "only http and https");
    assert_contains(tools.failure(&site.url("/"), json!({})), "only http and https");
}
