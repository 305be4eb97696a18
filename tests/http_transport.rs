//! `host mcp --http`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::{Mutex, mpsc};

use serde_json::json;

use crate::support::http::{HttpServer, finish, result};
use crate::support::{
    Host, Response, Site, assert_contains, assert_not_contains, text_of, wait_until,
};

/// A site that answers only once the sender is dropped.
fn held_site() -> (Site, mpsc::Sender<()>) {
    let (release, held) = mpsc::channel();
    let held = Mutex::new(held);
    let site = Site::new(move |_| {
        held.lock().unwrap().recv().ok();
        Response::new("text/plain", "late")
    });
    (site, release)
}

#[test]
fn a_request_needs_one_of_the_tokens() {
    let host = Host::new();
    host.write("config.toml", "auth_token = ['first', 'clé']");
    let server = HttpServer::start(host, &[]);
    for refused in [
        "",
        "Authorization: Bearer",
        "Authorization: Bearer firs",
        "Authorization: Bearer first1",
        "Authorization: Basic1 first",
    ] {
        assert_eq!(server.status(refused), 401, "{refused}");
    }
    for accepted in [
        "Authorization: bearer first".as_bytes(),
        "Authorization: Bearer clé".as_bytes(),
        b"Authorization: Bearer cl\xE9",
    ] {
        assert_eq!(server.status(accepted), 200);
    }
    assert_eq!(finish(server.begin("GET /health", b"", "")), (200, "ok\n".into()));
    assert_not_contains(&server.warnings, "WARN");
}

#[test]
fn scraplings_token_variable_is_read() {
    let server = HttpServer::start(Host::new().env("SCRAPLING_MCP_AUTH_TOKEN", "a,b"), &[]);
    assert_eq!([server.status(""), server.status("Authorization: Bearer a,b")], [401, 200]);
}

#[test]
fn start_up_refuses_or_warns_of_an_open_server() {
    assert_contains(
        Host::new().run(&["mcp", "--http", "--host", "0.0.0.0"]).fails(2),
        "needs --auth-token",
    );
    assert_contains(Host::new().run(&["mcp", "--http", "--auth-token", " "]).fails(2), "empty");
    assert_contains(&HttpServer::start(Host::new(), &[]).warnings, "no --auth-token");
    assert_contains(
        Host::new().run(&["mcp", "--auth-token", "x"]).stderr,
        "ignored without --http",
    );
}

#[test]
fn host_and_origin_are_checked() {
    let server = HttpServer::start(Host::new(), &[]);
    assert_eq!(server.status(format!("Origin: http://{}", server.address)), 200);
    for refused in [
        "Host: rebound.example",
        "Origin: https://other.example",
        "Origin: http://localhost:1",
        "Origin: null",
    ] {
        assert_eq!(server.status(refused), 403, "{refused}");
    }
    let server = HttpServer::start(Host::new(), &["--allowed-host", "mcp.example:8443"]);
    assert_eq!(
        [
            server.status("Host: mcp.example:8443\r\nOrigin: https://mcp.example:8443"),
            server.status("")
        ],
        [200, 403]
    );
}

#[test]
fn one_tokens_cursors_are_invisible_to_another() {
    let site = Site::new(|_| Response::new("text/plain", "0123456789"));
    let server = HttpServer::start(Host::new(), &["--auth-token", "a", "--auth-token", "b"]);
    let cursor = &server.call("a", "get", json!({"url": site.url("/"), "max_chars": 2}))["structuredContent"]
        ["cursor"];
    assert_contains(text_of(&server.call("b", "web_fetch", json!({"cursor": cursor}))), "expired");
    assert_eq!(
        server.call("b", "web_fetch", json!({"cursor": cursor, "action": "delete"}))["structuredContent"]
            ["deleted"],
        false
    );
    assert_eq!(
        server.call("a", "web_fetch", json!({"cursor": cursor, "offset": 2}))["structuredContent"]
            ["content"],
        "23456789"
    );
}

#[test]
fn a_full_server_says_that_it_is_busy_and_a_dropped_call_frees_its_place() {
    let (site, _release) = held_site();
    let server = HttpServer::start(Host::new(), &["--max-calls", "1"]);
    let first = server.begin_call("", "get", json!({"url": site.url("/"), "timeout": 3000}));
    wait_until("the call starts", || !site.requests().is_empty());
    assert_contains(text_of(&server.call("", "list_plugins", json!({}))), "busy");
    drop(first);
    wait_until("the place is free", || {
        server.call("", "list_plugins", json!({}))["isError"] == false
    });
}

#[test]
fn a_cancel_notification_ends_the_call_of_that_client_alone() {
    let (site, release) = held_site();
    let server = HttpServer::start(Host::new(), &["--auth-token", "a", "--auth-token", "b"]);
    let post = |headers: &str, mut message: serde_json::Value| {
        message["jsonrpc"] = "2.0".into();
        server.begin("POST /mcp", headers.as_bytes(), &message.to_string())
    };
    let initialize = || {
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let message = json!({"id": 0, "method": "initialize", "params": params});
        let mut lines = BufReader::new(post("Authorization: Bearer a", message)).lines();
        let session = lines.find(|line| line.as_ref().unwrap().starts_with("mcp-session-id"));
        format!("Authorization: Bearer a\r\n{}", session.unwrap().unwrap())
    };
    let cancel = |headers: &str| {
        let message = json!({"method": "notifications/cancelled", "params": {"requestId": 1}});
        finish(post(headers, message)).0
    };
    let (first, second) = (initialize(), initialize());
    let sessionless = ["Authorization: Bearer a", "Authorization: Bearer b"];
    let params = json!({"name": "get", "arguments": {"url": site.url("/"), "timeout": 3000}});
    let [first_call, sessionless_call, others @ ..] =
        [&first, sessionless[0], &second, sessionless[1], sessionless[1]].map(|headers| {
            post(headers, json!({"id": 1, "method": "tools/call", "params": params}))
        });
    wait_until("the calls start", || site.requests().len() == 5);

    assert_eq!(cancel(&format!("{second}\r\nOrigin: https://other.example")), 403);
    assert_eq!([&first, sessionless[0], sessionless[1]].map(cancel), [202; 3]);
    assert_contains(finish(first_call).1, "cancelled");
    assert_contains(finish(sessionless_call).1, "cancelled");
    drop(release);
    for call in others {
        assert_eq!(result(call)["structuredContent"]["content"], json!(["late"]));
    }
}

#[test]
fn a_lone_surrogate_is_accepted() {
    let server = HttpServer::start(Host::new(), &[]);
    let ping = r#"{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"a": "\ud83d"}}"#;
    assert!(result(server.begin("POST /mcp", b"", ping)).is_object());
}

#[test]
fn an_oversized_request_is_refused() {
    let server = HttpServer::start(Host::new(), &[]);
    let mut stream = TcpStream::connect(&server.address).unwrap();
    let accept = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
    write!(
        stream,
        "POST /mcp HTTP/1.1\r\nHost: {}\r\n{accept}\r\nContent-Length: {}\r\n\r\n",
        server.address,
        (4 << 20) + 1
    )
    .unwrap();
    stream.write_all(&vec![b' '; (4 << 20) + 1]).ok();
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    assert_contains(line, "413");
}

#[cfg(unix)]
#[test]
fn a_signal_lets_calls_under_way_finish() {
    let (site, release) = held_site();
    let mut server = HttpServer::start(Host::new(), &[]);
    let call = server.begin_call("", "get", json!({"url": site.url("/")}));
    wait_until("the call starts", || !site.requests().is_empty());
    std::process::Command::new("sh")
        .args(["-c", &format!("kill {}", server.process.id())])
        .status()
        .unwrap();
    wait_until("the port closes", || TcpStream::connect(&server.address).is_err());
    drop(release);
    assert_eq!(result(call)["structuredContent"]["content"], json!(["late"]));
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn a_remote_caller_has_its_own_sessions_and_runs_scripts_only_if_allowed() {
    let site = Site::pages(&[("/", "Page")]);
    let script = json!([{"type": "executeJavaScript", "script": "return 6 * 7"}]);
    let scrape = json!({"url": site.url("/"), "actions": script});
    let server = HttpServer::start(Host::new(), &["--auth-token", "one", "--auth-token", "two"]);
    assert_contains(server.call("one", "scrape_with_actions", scrape.clone()), "--allow-js");

    let open = json!({"session_type": "dynamic", "session_id": "s", "profile": "work"});
    assert_eq!(server.call("one", "open_session", open.clone())["isError"], false);
    assert_contains(
        server.call("two", "close_session", json!({"session_id": "s"})),
        "SESSION_NOT_FOUND",
    );
    assert_eq!(server.call("two", "open_session", open)["isError"], false);

    let server = HttpServer::start(Host::new(), &["--auth-token", "one", "--allow-js"]);
    assert_contains(server.call("one", "scrape_with_actions", scrape), r#""jsResult":42"#);
}
