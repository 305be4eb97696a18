//! `host mcp --http`, and a client that opens a connection for each request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};

use super::Host;

pub struct HttpServer {
    pub process: Child,
    pub address: String,
    /// What it logged before it listened.
    pub warnings: String,
    _host: Host,
}

impl HttpServer {
    pub fn start(host: Host, flags: &[&str]) -> Self {
        let mut process = host
            .command(&[&["mcp", "--http", "--port", "0", "--allow-private"], flags].concat())
            .spawn()
            .unwrap();
        let (mut log, mut warnings) =
            (BufReader::new(process.stderr.take().unwrap()), String::new());
        while !warnings.contains("listening on") {
            assert!(log.read_line(&mut warnings).unwrap() > 0, "{warnings}");
        }
        let address = warnings.rsplit("http://").next().unwrap().split('/').next().unwrap().into();
        // A full pipe would stop the server.
        std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
        Self { process, address, warnings, _host: host }
    }

    /// Sends a request, with `Host` unless `headers` has one, and leaves the reply unread.
    pub fn begin(&self, target: &str, headers: &[u8], body: &str) -> TcpStream {
        let mut head =
            format!("{target} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
        head += "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n";
        if !headers.starts_with(b"Host") {
            head += &format!("Host: {}\r\n", self.address);
        }
        let end: &[u8] = if headers.is_empty() { b"\r\n" } else { b"\r\n\r\n" };
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
        stream.write_all(&[head.as_bytes(), headers, end, body.as_bytes()].concat()).unwrap();
        stream
    }

    pub fn begin_call(&self, token: &str, tool: &str, arguments: Value) -> TcpStream {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
        self.begin(
            "POST /mcp",
            format!("Authorization: Bearer {token}").as_bytes(),
            &body.to_string(),
        )
    }

    pub fn call(&self, token: &str, tool: &str, arguments: Value) -> Value {
        result(self.begin_call(token, tool, arguments))
    }

    pub fn status(&self, headers: impl AsRef<[u8]>) -> u16 {
        finish(self.begin(
            "POST /mcp",
            headers.as_ref(),
            r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#,
        ))
        .0
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// The status and body of the reply on `stream`.
pub fn finish(mut stream: TcpStream) -> (u16, String) {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
}

/// The JSON-RPC result on `stream`.
pub fn result(stream: TcpStream) -> Value {
    let (_, body) = finish(stream);
    serde_json::from_str::<Value>(&body).unwrap_or_else(|_| panic!("{body}"))["result"].take()
}
