//! Attaches to a running browser over a WebSocket, at an address that the guard has checked.

use async_tungstenite::tungstenite::Message;
use async_tungstenite::tungstenite::client::IntoClientRequest;
use async_tungstenite::tungstenite::protocol::WebSocketConfig;
use futures_util::StreamExt;
use scrapehost_net::{Credentials, Net, NetRule, Request, redact, tls_connect};
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::{Position, Url};

use super::Session;
use crate::error::{BrowserError, Result};
use crate::launch::Life;

/// Connects to `url` for the length of `life`. `allow` widens the guard for this alone.
pub async fn attach(net: &Net, url: &Url, allow: &[NetRule], life: Life) -> Result<Session> {
    let life = (life.stop, life.ended.drop_guard());
    let socket_url = match url.scheme() {
        "ws" | "wss" => url.clone(),
        _ => discover(net, url, allow).await?,
    };
    let stream = net.guard().with(allow).connect(&socket_url).await?;
    if socket_url.scheme() == "ws" {
        return serve(&socket_url, stream, life).await;
    }
    let host = socket_url.host_str().unwrap_or_default();
    serve(&socket_url, tls_connect(host, stream).await.map_err(failure(url))?, life).await
}

/// Asks an http endpoint for its WebSocket's path.
async fn discover(net: &Net, url: &Url, allow: &[NetRule]) -> Result<Url> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        web_socket_debugger_url: Url,
    }
    let mut address = url.clone();
    address.set_path(&format!("{}/json/version", url.path().trim_end_matches('/')));
    let response = net.send(Request { allow: allow.to_vec(), ..Request::api(address) }).await?;
    let version: Version = serde_json::from_slice(&response.body)
        .map_err(|_| failure(url)("it does not answer /json/version as a browser does"))?;
    // A browser in a container names the address that it has there, so only the path is taken.
    let scheme = if url.scheme() == "https" { "wss" } else { "ws" };
    let authority = &url[Position::BeforeUsername..Position::AfterPort];
    let path = &version.web_socket_debugger_url[Position::BeforePath..];
    Url::parse(&format!("{scheme}://{authority}{path}")).map_err(failure(url))
}

async fn serve<S>(
    url: &Url,
    stream: S,
    (stop, ended): (CancellationToken, DropGuard),
) -> Result<Session>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let mut request = redact(url).as_str().into_client_request().map_err(failure(url))?;
    if let Some(credentials) = Credentials::of(url) {
        let value = credentials.basic().parse().map_err(failure(url))?;
        request.headers_mut().insert(http::header::AUTHORIZATION, value);
    }
    let config = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
    let (mut socket, _) =
        async_tungstenite::tokio::client_async_with_config(request, stream, Some(config))
            .await
            .map_err(failure(url))?;
    let (session, wire, mut queue) = super::open();
    tokio::spawn(async move {
        let _ended = ended;
        loop {
            tokio::select! {
                biased;
                Some(command) = queue.recv() => {
                    if socket.send(Message::text(command)).await.is_err() {
                        break;
                    }
                }
                () = stop.cancelled() => break,
                message = socket.next() => match message {
                    Some(Ok(Message::Text(text))) => wire.deliver(text.as_bytes().to_vec()),
                    Some(Ok(Message::Close(_)) | Err(_)) | None => break,
                    Some(Ok(_)) => {}
                },
            }
        }
    });
    Ok(session)
}

/// Names only the host and port: the rest of such a URL is often a secret.
fn failure<E: ToString>(url: &Url) -> impl FnOnce(E) -> BrowserError {
    let target = url[Position::BeforeHost..Position::AfterPort].to_owned();
    move |cause| BrowserError::Attach { target, cause: cause.to_string() }
}
