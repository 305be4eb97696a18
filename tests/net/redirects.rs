//! Redirects, and the cookies and credentials that travel along them.

use serde_json::json;

use super::servers::{Reply, Server, Wire};
use super::{BASIC, PASSWORD, Tools, USERNAME, credentials};
use crate::support::assert_contains;

/// `/N` redirects to `/N-1`, and `/0` is the page.
fn countdown() -> Server {
    Server::start(Wire::Plain, |seen| match seen.target[1..].parse::<u32>() {
        Ok(0) => Reply::ok("arrived"),
        Ok(left) => Reply::redirect(302, &(left - 1).to_string()),
        Err(_) => Reply::redirect(302, &seen.target),
    })
}

#[test]
fn every_mode_but_false_follows() {
    let (site, mut tools) = (countdown(), Tools::local());
    for mode in [json!("safe"), json!(true), json!("all"), json!("obeycode"), json!("firstonly")] {
        assert_eq!(
            tools.page(&site.url("/2"), json!({"follow_redirects": mode}))["url"],
            site.url("/0")
        );
    }
    assert_eq!(tools.page(&site.url("/2"), json!({"follow_redirects": false}))["status"], 302);
}

#[test]
fn max_redirects_is_exact_and_a_loop_is_named() {
    let (site, mut tools) = (countdown(), Tools::local());
    assert_eq!(tools.text(&site.url("/3"), json!({"max_redirects": 3})), "arrived");
    assert_contains(tools.failure(&site.url("/4"), json!({"max_redirects": 3})), "max_redirects");
    assert_contains(tools.failure(&site.url("/40"), json!({})), "after 30 redirects");
    assert_eq!(tools.text(&site.url("/40"), json!({"max_redirects": -1})), "arrived");
    assert_contains(
        tools.failure(&site.url("/loop"), json!({"max_redirects": -1})),
        "redirect loop",
    );
}

#[test]
fn the_status_decides_whether_a_post_stays_one() {
    let site = Server::start(Wire::Plain, |seen| match seen.target[1..].parse() {
        Ok(status) => Reply::redirect(status, "/end"),
        Err(_) => Reply::ok("done"),
    });
    let mut tools = Tools::local();
    for (status, method, body) in [
        (301, "GET", ""),
        (302, "GET", ""),
        (303, "GET", ""),
        (307, "POST", "a"),
        (308, "POST", "a"),
    ] {
        tools.client.call(
            "make_request",
            json!({"url": site.url(&format!("/{status}")), "method": "POST", "body": "a"}),
        );
        let end = site.last();
        assert_eq!(
            (end.target.as_str(), end.method.as_str(), &end.body[..]),
            ("/end", method, body.as_bytes())
        );
    }
}

#[test]
fn secrets_stay_with_the_first_origin() {
    let other = Server::saying(Wire::Plain, "other");
    let elsewhere = other.url("/");
    let site = Server::start(Wire::Plain, move |seen| match seen.target.as_str() {
        "/" => Reply::redirect(302, "/next"),
        _ => Reply::redirect(302, &elsewhere),
    });
    let headers = json!({"X-Api-Key": "k", "Accept-Language": "de"});
    Tools::local().page(
        &site.url("/"),
        json!({"auth": credentials(), "cookies": {"id": "1"}, "headers": headers}),
    );
    let names = ["authorization", "cookie", "x-api-key", "accept-language"];
    let (same, other) = (site.last(), other.last());
    assert_eq!(names.map(|name| same.header(name)), [BASIC, "id=1", "k", "de"]);
    assert_eq!(names.map(|name| other.header(name)), ["", "", "", "de"]);
}

#[test]
fn credentials_in_a_url_are_sent_but_not_echoed() {
    let site = Server::saying(Wire::Plain, "in");
    let mut url: url::Url = site.url("/").parse().unwrap();
    url.set_username(USERNAME).and_then(|()| url.set_password(Some(PASSWORD))).unwrap();
    assert_eq!(Tools::local().page(url.as_str(), json!({}))["url"], site.url("/"));
    assert_eq!(site.last().header("authorization"), BASIC);
}

#[test]
fn cookies_last_for_one_call() {
    let site = Server::start(Wire::Plain, |seen| match seen.target.as_str() {
        "/login" => Reply::redirect(302, "/").with("set-cookie", "session=7; Path=/; HttpOnly"),
        _ => Reply::ok(format!("[{}]", seen.header("cookie"))),
    });
    let mut tools = Tools::local();
    assert_eq!(
        tools.text(&site.url("/login"), json!({"cookies": {"lang": "de"}})),
        "[lang=de; session=7]"
    );
    assert_eq!(tools.text(&site.url("/"), json!({})), "[]");
}
