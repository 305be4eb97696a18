//! An MCP client over stdio, written against the wire format and not against the server's library.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::Host;

pub struct Client {
    child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    log: NamedTempFile,
    last_id: u64,
    /// Notifications, and replies that nobody has asked for yet, in order of arrival.
    pub unread: Vec<Value>,
    /// The result of `initialize`.
    pub hello: Value,
    _host: Option<Host>,
}

impl Client {
    /// A server in a new home that may reach loopback sites.
    pub fn new() -> Self {
        Self::with_flags(&["--allow-private"])
    }

    /// A server in a new home, with exactly these flags.
    pub fn with_flags(flags: &[&str]) -> Self {
        let host = Host::new();
        let mut client = host.mcp(flags);
        client._host = Some(host);
        client
    }

    pub fn start(command: Command) -> Self {
        let mut client = Self::spawn(command);
        let hello = json!({
            "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"},
        });
        client.hello = client.request("initialize", hello)["result"].take();
        client.notify("notifications/initialized", json!({}));
        client
    }

    /// Without the handshake.
    pub fn spawn(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut child = command.stderr(log.reopen().unwrap()).spawn().unwrap();
        let (sender, lines) = channel();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let stdin = child.stdin.take();
        Self {
            child,
            stdin,
            lines,
            log,
            last_id: 0,
            unread: Vec::new(),
            hello: Value::Null,
            _host: None,
        }
    }

    /// What the server has written on standard error.
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    fn write(&mut self, message: Value) {
        self.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request and returns its id, for [`Self::reply`].
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    /// Starts a tool call and returns its id, for [`Self::reply`].
    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The whole JSON-RPC reply to a request.
    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        loop {
            if let Some(index) = self.unread.iter().position(|message| message["id"] == id) {
                return self.unread.remove(index);
            }
            let Ok(line) = self.lines.recv_timeout(Duration::from_secs(180)) else {
                panic!("no reply to request {id}. The server's log: {}", self.log());
            };
            self.unread.push(serde_json::from_str(&line).expect("stdout holds only JSON-RPC"));
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    /// A tool call's whole result: `content`, `structuredContent` and `isError`.
    #[track_caller]
    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        let mut reply = self.reply(id);
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    /// The structured content of a call that must succeed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_ne!(result["isError"], true, "{}", text_of(&result));
        result["structuredContent"].take()
    }

    /// The message of a call that must fail.
    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{:.2000}", result.to_string());
        text_of(&result)
    }

    /// Closes standard input, and waits for the server to exit.
    pub fn close(&mut self) -> ExitStatus {
        self.stdin = None;
        self.child.wait().unwrap()
    }

    /// Ends the server with SIGKILL.
    pub fn kill(&mut self) {
        self.child.kill().ok();
        self.child.wait().unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.kill();
        } else {
            self.close();
        }
    }
}

/// The text blocks of a result, joined.
pub fn text_of(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap().iter();
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
