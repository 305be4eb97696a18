//! `host mcp` over stdio: lines that are not valid requests, and the end of input.

use std::io::Write;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Host, Response, Site, assert_contains, wait_until};

const INITIALIZE: &str = r#"{"jsonrpc": "2.0", "id": "init", "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}}"#;

/// The responses to `lines`, which follow the handshake. The last line has no newline.
fn exchange_lines(lines: &[&[u8]]) -> Vec<Value> {
    let input = [&[INITIALIZE.as_bytes()], lines].concat().join(&b'\n');
    let output = Host::new().run_with_input(&["mcp", "--allow-private"], input).ok();
    output.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A ping whose `id` comes last, as the TypeScript SDK writes it.
fn build_ping(params: impl AsRef<[u8]>) -> Vec<u8> {
    [br#"{"method": "ping", "params": "#, params.as_ref(), br#", "jsonrpc": "2.0", "id": 7}"#]
        .concat()
}

fn build_get_call(url: &str) -> String {
    let params = json!({"name": "get", "arguments": {"url": url, "timeout": 3000}});
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string()
}

/// A site that responds only once the sender is dropped.
fn start_gated_site() -> (Site, mpsc::Sender<()>) {
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    let site = Site::new(move |_| {
        receiver.lock().unwrap().recv().ok();
        Response::new("text/plain", "delayed body")
    });
    (site, sender)
}

#[test]
fn an_invalid_request_gets_an_error_with_its_id_and_the_next_is_served() {
    let nested = format!(r#"{{"a": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let oversized = format!(r#"{{"id": 8, "a": "{}"}}"#, "x".repeat(17 << 20));
    for (line, expected_code, expected_id) in [
        (b"hello".to_vec(), -32700, None),
        (br#"{"jsonrpc": "2.0", "id": 7, "method": "ping", "params": {"#.to_vec(), -32700, Some(7)),
        (br#"{"jsonrpc": "2.0", "method": "ping", "params": {"#.to_vec(), -32700, None),
        (build_ping(b"{\"a\": \"caf\xE9\"}"), -32700, Some(7)),
        (build_ping(nested), -32700, Some(7)),
        (build_ping(oversized), -32600, Some(7)),
        (vec![b'x'; 17 << 20], -32600, None),
        (br#"{"jsonrpc": "1.0", "id": 7, "method": "ping"}"#.to_vec(), -32600, Some(7)),
        (br#"{"jsonrpc": "2.0", "id": 7}"#.to_vec(), -32600, Some(7)),
        (br#"{"jsonrpc": "2.0", "method": 1, "id": 7}"#.to_vec(), -32600, Some(7)),
        (br#"{"jsonrpc": "2.0", "id": null, "method": "ping"}"#.to_vec(), -32600, None),
        ([&b"["[..], &build_ping("{}"), b"]"].concat(), -32600, None),
    ] {
        let responses = exchange_lines(&[&line, &build_ping("{}")]);
        let label = format!("{:.80}", String::from_utf8_lossy(&line));
        assert_eq!(responses.len(), 2, "{label}");
        assert_eq!(responses[0]["error"]["code"], expected_code, "{label}");
        assert_eq!(responses[0]["id"].as_u64(), expected_id, "{label}");
        assert!(responses[1]["result"].is_object(), "{label}");
    }
}

#[test]
fn notifications_responses_and_blank_lines_get_no_response() {
    let responses = exchange_lines(&[
        br#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 3}"#,
        br#"{"jsonrpc": "2.0", "id": 3, "result": {}}"#,
        br#"{"jsonrpc": "2.0", "id": null, "error": "malformed"}"#,
        b" \r",
    ]);
    assert_eq!(responses, Vec::<Value>::new());
}

#[test]
fn a_lone_surrogate_a_bom_and_crlf_are_accepted() {
    let line = [b"\xEF\xBB\xBF", &build_ping(r#"{"a": "\ud83d"}"#)[..], b"\r"].concat();
    assert!(exchange_lines(&[&line, b""])[0]["result"].is_object());
}

#[test]
fn a_call_is_answered_after_stdin_closes_and_its_id_cannot_be_reused_meanwhile() {
    let (site, gate) = start_gated_site();
    let call = build_get_call(&site.url("/"));
    let client = std::thread::spawn(move || exchange_lines(&[call.as_bytes(), call.as_bytes()]));
    wait_until("the request arrives", || !site.requests().is_empty());
    // Longer than the five seconds that rmcp allows after the end of input.
    std::thread::sleep(Duration::from_secs(6));
    drop(gate);
    let responses = client.join().unwrap();
    assert_eq!(responses[0]["error"]["code"], -32600);
    assert_contains(&responses[1]["result"], "delayed body");
}

#[cfg(unix)]
#[test]
fn the_server_exits_during_a_call_when_both_pipes_close() {
    let (site, _gate) = start_gated_site();
    let host = Host::new();
    let mut server = host.command(&["mcp", "--allow-private"]).spawn().unwrap();
    let call = build_get_call(&site.url("/"));
    writeln!(server.stdin.take().unwrap(), "{INITIALIZE}\n{call}").unwrap();
    wait_until("the request arrives", || !site.requests().is_empty());
    server.stdout = None;
    assert!(server.wait().unwrap().success());
}
