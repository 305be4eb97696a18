//! All that a page loads passes the guard: one loopback site is allowed, and another is not.

use serde_json::{Value, json};

use super::{OtherBrowser, content, reporting, seen, was_requested, with};
use crate::support::{Client, Host, Response, Site, assert_contains};

/// Tries every way to reach the address in the query, and reports when all have ended.
const PROBE: &str = "
    const to = location.search.slice(1), ws = to.replace('http', 'ws');
    const add = (tag, fields) => new Promise(done => document.body.append(
      Object.assign(document.createElement(tag), fields, {onload: done, onerror: done})));
    const said = port => new Promise(done => port.onmessage = done);
    const told = said(new BroadcastChannel('done'));
    navigator.serviceWorker.register('/worker?' + to);
    navigator.sendBeacon(to + '/beacon');
    await Promise.allSettled([
      add('img', {src: to + '/image'}), add('script', {src: to + '/script'}),
      add('link', {rel: 'stylesheet', href: to + '/sheet'}), add('iframe', {src: to + '/frame'}),
      fetch(to + '/fetch', {mode: 'no-cors'}), fetch('/redirect?' + to, {mode: 'no-cors'}),
      new Promise(done => new WebSocket(ws + '/socket').onclose = done),
      said(new Worker('/worker?' + to)), said(new SharedWorker('/worker?' + to).port), told,
    ]);
    return 'done';";
const WORKER: &str = "
    const to = location.search.slice(1), kind = self.constructor.name;
    const tried = Promise.allSettled([fetch(`${to}/${kind}`, {mode: 'no-cors'}),
      new Promise(done => new WebSocket(to.replace('http', 'ws') + '/worker-socket').onclose = done)]);
    if (kind.startsWith('Dedicated')) tried.then(() => postMessage(1));
    if (kind.startsWith('Shared')) onconnect = event => tried.then(() => event.ports[0].postMessage(1));
    if (kind.startsWith('Service')) tried.then(() => new BroadcastChannel('done').postMessage(1));";

fn prober() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/worker" => Response::new("text/javascript", WORKER),
        "/redirect" => Response::redirect(&format!("{}/redirected", request.query)),
        "/leave" => {
            Response::html(format!("Stayed<script>location = '{}/left'</script>", request.query))
        }
        _ => Response::html(reporting(PROBE)),
    })
}

fn allowing(ports: &[u16]) -> Client {
    let rules: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    Client::with_flags(&["--allow-net", &rules.join(",")])
}

fn assert_unreachable(client: &mut Client, site: &Site, options: Value) {
    let forbidden = Site::pages(&[]);
    let url = |path: &str| site.url(&format!("{path}?{}", forbidden.url("")));
    assert_eq!(seen(client, "fetch", &url("/"), options.clone()), "done");
    let arguments = |url: String| with(json!({ "url": url }), options.clone());
    assert_contains(&client.call("fetch", arguments(url("/")))["warnings"], "--allow-net");
    assert_contains(client.error("fetch", arguments(url("/redirect"))), "--allow-net");
    assert_contains(client.error("fetch", arguments(forbidden.url("/"))), "--allow-net");
    let page = client.call("fetch", arguments(url("/leave")));
    assert_contains(content(&page), "Stayed");
    assert_contains(&page["warnings"], "--allow-net");
    assert!(forbidden.requests().is_empty(), "{:?}", forbidden.requests());
}

#[test]
fn the_probe_reaches_a_site_that_is_allowed() {
    let (site, other) = (prober(), Site::pages(&[]));
    seen(
        &mut allowing(&[site.port, other.port]),
        "fetch",
        &site.url(&format!("/?{}", other.url(""))),
        json!({}),
    );
    let paths = "image script sheet frame fetch redirected socket worker-socket \
        DedicatedWorkerGlobalScope SharedWorkerGlobalScope ServiceWorkerGlobalScope";
    for path in paths.split_whitespace() {
        assert!(was_requested(&other, &format!("/{path}")), "{path}");
    }
}

#[test]
fn a_local_browser_reaches_only_what_is_allowed() {
    let site = prober();
    let mut client = allowing(&[site.port]);
    assert_unreachable(&mut client, &site, json!({}));
    client.call(
        "open_session",
        json!({"session_type": "dynamic", "session_id": "p", "profile": "p"}),
    );
    assert_unreachable(&mut client, &site, json!({"session_id": "p"}));
}

#[test]
fn a_remote_browser_reaches_only_what_is_allowed() {
    let (site, other) = (prober(), OtherBrowser::start());
    assert_unreachable(
        &mut allowing(&[site.port, other.port]),
        &site,
        json!({"cdp_url": other.url()}),
    );

    // The operator's endpoint is allowed as a browser, and not as a page.
    let rule = format!("127.0.0.1:{}", site.port);
    let mut client = Client::with_flags(&["--allow-net", &rule, "--cdp-url", &other.url()]);
    client.call("open_session", json!({"session_type": "dynamic"}));
    assert_contains(client.error("fetch", json!({"url": other.url()})), "--allow-net");
}

#[test]
fn a_callers_proxy_and_cdp_url_pass_the_guard() {
    let (site, forbidden) = (Site::pages(&[("/", "Fine")]), Site::pages(&[]));
    let mut client = allowing(&[site.port]);
    for (name, value) in [
        ("proxy", forbidden.url("")),
        ("cdp_url", forbidden.url("")),
        ("cdp_url", forbidden.url("").replace("http", "ws")),
    ] {
        assert_contains(
            client.error("fetch", json!({"url": site.url("/"), name: value})),
            "--allow-net",
        );
    }
    assert!(forbidden.requests().is_empty());
}

#[test]
fn the_browser_asks_for_nothing_on_its_own_account() {
    let proxy =
        Site::new(|_| Response::html("<form><input name=email><input type=password></form>"));
    let site = Site::pages(&[]);
    let mut client = Client::with_flags(&["--allow-private", "--proxy", &proxy.url("")]);
    client.call(
        "open_session",
        json!({"session_type": "dynamic", "session_id": "p", "profile": "p"}),
    );
    client.call("fetch", json!({"url": site.url("/"), "session_id": "p", "wait": 3000}));
    client.call("fetch", json!({"url": site.url("/"), "wait": 1000}));
    drop(client);
    let asked: Vec<_> = proxy.requests().into_iter().map(|request| request.path).collect();
    assert!(
        !asked.is_empty() && asked.iter().all(|url| url.starts_with(&site.url("/"))),
        "{asked:?}"
    );
}

#[test]
fn listed_hosts_are_blocked_unless_visited() {
    // The proxy answers for every name, so none need exist.
    let proxy = Site::new(|_| {
        Response::html(
            "<img src=http://cdn.ads.localhost/ad><img src=http://kept.localhost/picture>",
        )
    });
    let host = Host::new();
    host.write("hosts.txt", "# Advertisers\n0.0.0.0 ads.localhost\n");
    let mut client =
        host.mcp(&["--allow-private", "--block-list", "hosts.txt", "--proxy", &proxy.url("")]);
    client.call("fetch", json!({"url": "http://site.localhost/"}));
    assert!(was_requested(&proxy, "http://kept.localhost/picture"));
    assert!(!was_requested(&proxy, "http://cdn.ads.localhost/ad"));
    client.call("fetch", json!({"url": "http://ads.localhost/"}));
    assert!(was_requested(&proxy, "http://cdn.ads.localhost/ad"));
}
