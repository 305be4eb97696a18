//! The HTTP engine and the guard, parameter by parameter.

mod bodies;
mod guard;
mod library;
mod proxies;
mod recording;
mod redirects;
mod retries;
pub mod servers;
mod transports;

use serde_json::{Value, json};

use self::servers::{CERTIFICATE, Reply, Server, Wire};
use crate::support::{Client, Host, assert_contains};

const USERNAME: &str = "ada";
/// Holds what a URL would have to escape.
const PASSWORD: &str = "p@ss:w/rd";
const BASIC: &str = "Basic YWRhOnBAc3M6dy9yZA==";

fn credentials() -> Value {
    json!({"username": USERNAME, "password": PASSWORD})
}

/// An HTTP proxy that wants those credentials. It tunnels a CONNECT, and answers the rest itself.
fn http_proxy(wire: Wire) -> Server {
    Server::start(wire, |seen| match seen.header("proxy-authorization") {
        BASIC => Reply::ok(format!("forwarded {}", seen.target)),
        _ => Reply::new(407, "").with("proxy-authenticate", "Basic"),
    })
}

#[track_caller]
fn assert_cut(page: &Value, reason: &str) {
    assert_eq!(page["fetched_truncated"], true);
    assert_contains(&page["warnings"], reason);
}

/// An MCP server, with shorthands for `get`.
struct Tools {
    client: Client,
    _host: Host,
}

impl Tools {
    fn start(flags: &[&str]) -> Self {
        Self::on(Host::new(), flags)
    }

    /// Reaches loopback, and trusts the tests' certificate.
    fn local() -> Self {
        let host = Host::new();
        let roots = host.write("roots.pem", CERTIFICATE.cert.pem());
        Self::on(host.env("SSL_CERT_FILE", roots), &["--allow-private"])
    }

    fn on(host: Host, flags: &[&str]) -> Self {
        Self { client: host.mcp(flags), _host: host }
    }

    #[track_caller]
    fn page(&mut self, url: &str, mut arguments: Value) -> Value {
        arguments["url"] = url.into();
        self.client.call("get", arguments)
    }

    #[track_caller]
    fn text(&mut self, url: &str, arguments: Value) -> String {
        self.page(url, arguments)["content"][0].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn failure(&mut self, url: &str, mut arguments: Value) -> String {
        arguments["url"] = url.into();
        self.client.error("get", arguments)
    }
}
