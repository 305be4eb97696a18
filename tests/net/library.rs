//! What the network crate offers the other engines: the checking proxy, robots.txt and per-request checks.

use std::sync::Arc;

use scrapehost_net::{
    CheckingOptions, CheckingProxy, GuardPolicy, Net, NetError, NetRule, NetSettings, Request,
    Robots,
};
use url::Url;

use super::servers::{RUNTIME, Reply, Server, Socks, Wire, closed_port};
use super::{PASSWORD, USERNAME, http_proxy};
use crate::support::assert_contains;

/// A network that allows these loopback ports alone.
fn allowing(ports: &[u16]) -> Net {
    let allow = ports.iter().map(|port| format!("127.0.0.1:{port}").parse().unwrap()).collect();
    Net::new(NetSettings {
        guard: GuardPolicy { allow, ..GuardPolicy::default() },
        ..NetSettings::default()
    })
}

fn once(url: &str) -> Request {
    Request { attempts: 1, verify: false, ..Request::api(url.parse().unwrap()) }
}

fn send(net: &Net, request: Request) -> Result<String, NetError> {
    RUNTIME.block_on(net.send(request)).map(|response| String::from_utf8(response.body).unwrap())
}

/// A checking proxy, and an unguarded client that uses it as a browser would.
struct Context(CheckingProxy, Net);

impl Context {
    fn open(net: &Net, options: CheckingOptions) -> Self {
        let proxy = RUNTIME.block_on(net.checking_proxy(options)).unwrap();
        let guard = GuardPolicy { allow_private: true, ..GuardPolicy::default() };
        let socks = proxy.url().replace("socks5", "socks5h").parse().ok();
        Self(proxy, Net::new(NetSettings { guard, proxy: socks, ..NetSettings::default() }))
    }

    /// The body, or the cause that the proxy remembers.
    fn load(&self, request: Request) -> Result<String, String> {
        let url = request.url.clone();
        send(&self.1, request)
            .map_err(|_| self.0.failure(&url).expect("no cause was kept").to_string())
    }
}

#[test]
fn the_checking_proxy_applies_the_guard_and_remembers_why() {
    let (open, shut) = (Server::saying(Wire::Plain, "open"), Server::saying(Wire::Plain, "shut"));
    let (_held, dead) = closed_port();
    let options =
        CheckingOptions { blocked: Some(Arc::new(|host| host == "ads.localhost")), upstream: None };
    let context = Context::open(&allowing(&[open.port, dead]), options);
    assert_eq!(context.load(once(&open.url("/"))).unwrap(), "open");
    assert_contains(context.load(once(&shut.url("/"))).unwrap_err(), "--allow-net");
    assert_contains(
        context.load(once(&format!("http://ads.localhost:{}", open.port))).unwrap_err(),
        "advertising",
    );
    assert_contains(
        context.load(once(&format!("http://localhost:{dead}"))).unwrap_err(),
        "could not connect",
    );
    assert_eq!((open.take().len(), shut.take().len()), (1, 0));
}

#[test]
fn the_checking_proxy_logs_in_to_its_upstream() {
    let (http, socks) = (http_proxy(Wire::Plain), Socks::start());
    let (plain, secure) =
        (Server::saying(Wire::Plain, "plain"), Server::saying(Wire::Tls, "secure"));
    let [plain, secure] =
        [plain, secure].map(|site| site.url("/a").replace("127.0.0.1", "site.invalid"));
    let through = |scheme: &str, port: u16, password: &str| {
        let upstream = format!("{scheme}://{USERNAME}:{password}@127.0.0.1:{port}").parse().ok();
        Context::open(&allowing(&[port]), CheckingOptions { upstream, blocked: None })
    };
    for context in [through("socks5", socks.port, PASSWORD), through("socks4", socks.port, "")] {
        assert_eq!(context.load(once(&plain)).unwrap(), "plain");
        assert_eq!(socks.take(), ["site.invalid"]);
    }

    let context = through("http", http.port, PASSWORD);
    assert_eq!(context.load(once(&secure)).unwrap(), "secure");
    for body in ["first", "second"] {
        let post = Request { method: http::Method::POST, body: Some(body.into()), ..once(&plain) };
        assert_eq!(context.load(post).unwrap(), format!("forwarded {plain}"));
        assert_eq!(http.last().body, body.as_bytes());
    }
    let mut websocket = once(&plain);
    websocket.headers.insert("upgrade", "websocket".parse().unwrap());
    assert_eq!(context.load(websocket).unwrap(), "plain");

    for context in [through("http", http.port, "wrong"), through("socks5", socks.port, "wrong")] {
        for url in [&plain, &secure] {
            assert_contains(context.load(once(url)).unwrap_err(), "refused authentication");
        }
    }
}

#[test]
fn the_checking_proxy_guards_its_upstream_and_stops_when_dropped() {
    let (site, net) = (Server::saying(Wire::Plain, "open"), allowing(&[]));
    let options = CheckingOptions { upstream: site.url("").parse().ok(), blocked: None };
    assert!(matches!(RUNTIME.block_on(net.checking_proxy(options)), Err(NetError::Guarded { .. })));

    let Context(proxy, client) = Context::open(&allowing(&[site.port]), CheckingOptions::default());
    send(&client, once(&site.url("/"))).unwrap();
    drop(proxy);
    // The runtime ends the proxy's tasks a moment later.
    assert!((0..1000).any(|_| send(&client, once(&site.url("/"))).is_err()));
}

/// Only root can start a process as another user. For anyone else, the same user must be served.
#[cfg(target_os = "linux")]
#[test]
fn the_checking_proxy_serves_only_its_own_user() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    const NOBODY: u32 = 65534;
    let context = Context::open(&allowing(&[]), CheckingOptions::default());
    let port = context.0.url().parse::<Url>().unwrap().port().unwrap();
    let send_greeting = |uid| {
        let script = format!(
            r"exec 3<>/dev/tcp/127.0.0.1/{port}; echo connected; printf '\5\1\0' >&3; head -c2 <&3"
        );
        let mut command = std::process::Command::new("bash");
        command.args(["-c", &script]).current_dir("/").uid(uid).output().unwrap().stdout
    };
    let own_uid = std::fs::metadata("/proc/self").unwrap().uid();
    assert_eq!(send_greeting(own_uid), b"connected\n\x05\x00");
    if own_uid == 0 {
        assert_eq!(send_greeting(NOBODY), b"connected\n");
    }
}

#[test]
fn an_operator_s_endpoint_is_allowed_for_one_request() {
    let (site, net) = (Server::saying(Wire::Plain, "open"), allowing(&[]));
    let request = once(&site.url("/"));
    assert_eq!(
        send(&net, Request { allow: vec![NetRule::for_url(&request.url)], ..request.clone() })
            .unwrap(),
        "open"
    );
    assert!(matches!(send(&net, request), Err(NetError::Guarded { .. })));
}

#[test]
fn a_deadline_ends_the_retries() {
    let (_held, port) = closed_port();
    let deadline = Some(std::time::Instant::now() + std::time::Duration::from_millis(500));
    let request =
        Request { attempts: u32::MAX, deadline, ..once(&format!("http://127.0.0.1:{port}")) };
    assert!(send(&allowing(&[port]), request).is_err());
}

#[test]
fn robots_txt_is_fetched_once_and_binds_redirects() {
    let site = Server::start(Wire::Plain, |seen| match seen.target.as_str() {
        "/robots.txt" => Reply::ok("User-agent: scrapehost\nDisallow: /private"),
        _ => Reply::redirect(302, "/private/page"),
    });
    let net = allowing(&[site.port]);
    let request =
        Request { check: Some(Robots::new(net.clone()).hop_check()), ..once(&site.url("/public")) };
    assert_contains(send(&net, request).unwrap_err(), "disallows /private/page");
    assert_eq!(
        site.take().iter().map(|seen| seen.target.as_str()).collect::<Vec<_>>(),
        ["/robots.txt", "/public"]
    );
}

#[test]
fn an_unreadable_robots_txt_allows_everything() {
    let site = Server::start(Wire::Plain, |_| Reply::new(500, "User-agent: *\nDisallow: /"));
    let url: Url = site.url("/page").parse().unwrap();
    assert!(RUNTIME.block_on(Robots::new(allowing(&[site.port])).check(&url)).is_ok());
}
