//! Carries a browser's connection through an upstream HTTP proxy.
//!
//! TLS and WebSockets go through a CONNECT tunnel. Many proxies refuse to tunnel to port 80, so a
//! plain request is rewritten into the form that proxies take, one request to a connection.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::head::Head;
use super::upstream::Duplex;
use crate::guard::Target;
use crate::{NetError, Proxy};

const TLS_HANDSHAKE: u8 = 0x16;

/// Relays until either side closes. `fail` hears of a failure before the browser can notice it.
pub(super) async fn relay(
    client: TcpStream,
    upstream: Box<dyn Duplex>,
    proxy: &Proxy,
    to: &Target,
    fail: impl Fn(NetError),
) {
    let mut link =
        Link { client: BufReader::new(client), upstream: BufReader::new(upstream), proxy, to };
    match link.run().await {
        Ok(()) | Err(Fault::Closed) => {}
        Err(Fault::Status(407)) => fail(NetError::ProxyAuth(proxy.server())),
        Err(Fault::Status(status)) => {
            fail(proxy.failed(to, format!("it answered with status {status}")))
        }
        Err(Fault::NoAnswer(error)) => fail(proxy.failed(to, error)),
    }
}

pub(super) enum Fault {
    /// One side hung up, which is how connections end.
    Closed,
    Status(u16),
    NoAnswer(io::Error),
}

impl From<io::Error> for Fault {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

struct Link<'a> {
    client: BufReader<TcpStream>,
    upstream: BufReader<Box<dyn Duplex>>,
    proxy: &'a Proxy,
    to: &'a Target,
}

impl Link<'_> {
    async fn run(&mut self) -> Result<(), Fault> {
        if *self.client.fill_buf().await?.first().ok_or(Fault::Closed)? == TLS_HANDSHAKE {
            return self.tunnel(&[]).await;
        }
        let head = Head::read(&mut self.client).await?;
        // The URL is made from the checked target, whatever the request's own `Host` says.
        let origin = format!("http://{}", self.to);
        let origin = origin.strip_suffix(":80").unwrap_or(&origin);
        match head.rewrite_request(origin, &format_authorization(self.proxy))? {
            Some(request) => self.forward(&request).await,
            None => self.tunnel(&head.0).await,
        }
    }

    /// `buffered` is what has already been read from the browser.
    async fn tunnel(&mut self, buffered: &[u8]) -> Result<(), Fault> {
        open_tunnel(&mut self.upstream, self.proxy, self.to).await?;
        send_bytes(&mut self.upstream, buffered).await?;
        tokio::io::copy_bidirectional(&mut self.client, &mut self.upstream).await?;
        Ok(())
    }

    async fn forward(&mut self, request: &[u8]) -> Result<(), Fault> {
        send_bytes(&mut self.upstream, request).await?;
        let (mut from_client, mut to_client) = tokio::io::split(&mut self.client);
        let (from_proxy, mut to_proxy) = tokio::io::split(&mut self.upstream);
        let mut from_proxy = BufReader::new(from_proxy);
        let response = async {
            let head = loop {
                match read_response(&mut from_proxy).await? {
                    (407, _) => return Err(Fault::Status(407)),
                    (100..=199, _) => {}
                    (_, head) => break head,
                }
            };
            to_client.write_all(&head).await?;
            tokio::io::copy_buf(&mut from_proxy, &mut to_client).await?;
            Ok(())
        };
        tokio::select! {
            outcome = response => outcome,
            // A failed upload is left for the response to explain.
            Ok(_) = tokio::io::copy(&mut from_client, &mut to_proxy) => Ok(()),
        }
    }
}

/// Sends `CONNECT`, and reads the head of the response.
pub(super) async fn open_tunnel(
    upstream: &mut BufReader<Box<dyn Duplex>>,
    proxy: &Proxy,
    target: &Target,
) -> Result<(), Fault> {
    let authorization = format_authorization(proxy);
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{authorization}\r\n");
    send_bytes(upstream, request.as_bytes()).await?;
    match read_response(upstream).await? {
        (200..=299, _) => Ok(()),
        (status, _) => Err(Fault::Status(status)),
    }
}

async fn send_bytes(upstream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> Result<(), Fault> {
    upstream.write_all(bytes).await.map_err(Fault::NoAnswer)?;
    upstream.flush().await.map_err(Fault::NoAnswer)
}

async fn read_response(
    upstream: &mut (impl AsyncBufRead + Unpin),
) -> Result<(u16, Vec<u8>), Fault> {
    Head::read(upstream).await.and_then(|head| head.rewrite_response()).map_err(Fault::NoAnswer)
}

fn format_authorization(proxy: &Proxy) -> String {
    let header =
        proxy.credentials().map(|user| format!("Proxy-Authorization: {}\r\n", user.basic()));
    header.unwrap_or_default()
}
