//! Loopback servers that see and say things an ordinary test site cannot: handshakes, connections,
//! broken bodies and proxy protocols.

mod protocols;
mod socks;

use std::sync::{Arc, LazyLock, Mutex};

use rcgen::{CertifiedKey, KeyPair};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, server::Acceptor};

pub use socks::Socks;

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Runs the servers, so that they answer while a test blocks.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Self-signed, for every name that the tests use.
pub static CERTIFICATE: LazyLock<CertifiedKey<KeyPair>> = LazyLock::new(|| {
    rcgen::generate_simple_self_signed(["localhost", "127.0.0.1", "site.invalid"].map(String::from))
        .unwrap()
});

/// A request as a server saw it.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    /// Counts the server's connections from 0.
    pub connection: usize,
    /// The cipher suites that the client offered.
    pub ciphers: Vec<u16>,
    pub method: String,
    pub target: String,
    /// In the order sent, with names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Seen {
    /// A header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(found, _)| found == name).map_or("", |(_, value)| value)
    }
}

pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    ending: Ending,
}

/// How an HTTP/1.1 reply ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Whole,
    /// Hang up before the body's last byte.
    Break,
    /// Never send the body's last byte.
    Stall,
    /// Hang up without a word.
    Silence,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let headers = vec![("content-type", "text/plain".into())];
        Self { status, headers, body: body.into(), ending: Ending::Whole }
    }

    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, body)
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new(status, "moved").with("location", location)
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, value.into()));
        self
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

/// What a server speaks. Over HTTP/1.1 it is also a proxy: a CONNECT that it answers with 200
/// becomes a tunnel to that port of 127.0.0.1, whatever the name.
#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    Plain,
    Tls,
    Http2,
    Http3,
}

#[derive(Clone)]
pub struct Server {
    pub port: u16,
    wire: Wire,
    handler: Arc<dyn Fn(&Seen) -> Reply + Send + Sync>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn start(wire: Wire, handler: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let server = |port| Self { port, wire, handler: Arc::new(handler), seen: Arc::default() };
        if wire == Wire::Http3 {
            let _inside = RUNTIME.enter();
            let tls = quinn::crypto::rustls::QuicServerConfig::try_from(tls_config(b"h3")).unwrap();
            let config = quinn::ServerConfig::with_crypto(Arc::new(tls));
            let endpoint = quinn::Endpoint::server(config, ([127, 0, 0, 1], 0).into()).unwrap();
            let server = server(endpoint.local_addr().unwrap().port());
            RUNTIME.spawn(server.clone().accept_quic(endpoint));
            return server;
        }
        let (listener, port) = listen();
        let server = server(port);
        RUNTIME.spawn(server.clone().accept_tcp(listener));
        server
    }

    /// Answers everything with `text`.
    pub fn saying(wire: Wire, text: &'static str) -> Self {
        Self::start(wire, move |_| Reply::ok(text))
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if self.wire == Wire::Plain { "http" } else { "https" };
        format!("{scheme}://127.0.0.1:{}{path}", self.port)
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    /// The latest request.
    pub fn last(&self) -> Seen {
        self.take().pop().expect("no request arrived")
    }

    fn answer(&self, seen: Seen) -> Reply {
        let reply = (self.handler)(&seen);
        self.seen.lock().unwrap().push(seen);
        reply
    }

    async fn accept_tcp(self, listener: TcpListener) {
        for connection in 0.. {
            let (stream, _) = listener.accept().await.unwrap();
            let (server, mut link) = (self.clone(), Seen { connection, ..Seen::default() });
            tokio::spawn(async move {
                if server.wire == Wire::Plain {
                    return protocols::http1(server, link, stream).await;
                }
                let start = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
                link.ciphers = start
                    .client_hello()
                    .cipher_suites()
                    .iter()
                    .map(|&suite| suite.into())
                    .collect();
                match server.wire {
                    Wire::Http2 => {
                        protocols::http2(server, link, start.into_stream(tls_config(b"h2")).await?)
                            .await
                    }
                    _ => {
                        protocols::http1(
                            server,
                            link,
                            start.into_stream(tls_config(b"http/1.1")).await?,
                        )
                        .await
                    }
                }
            });
        }
    }

    async fn accept_quic(self, endpoint: quinn::Endpoint) {
        for connection in 0.. {
            let incoming = endpoint.accept().await.unwrap();
            tokio::spawn(protocols::http3(
                self.clone(),
                Seen { connection, ..Seen::default() },
                incoming,
            ));
        }
    }
}

fn listen() -> (TcpListener, u16) {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A loopback port that refuses connections for as long as the socket is kept.
pub fn closed_port() -> (tokio::net::TcpSocket, u16) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

fn tls_config(protocol: &[u8]) -> Arc<ServerConfig> {
    let key = PrivatePkcs8KeyDer::from(CERTIFICATE.signing_key.serialize_der());
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![CERTIFICATE.cert.der().clone()], key.into())
        .unwrap();
    config.alpn_protocols = vec![protocol.to_vec()];
    Arc::new(config)
}
