//! The streamable HTTP transport: `/mcp`, and `/health` for probes.
//!
//! It keeps no MCP sessions. Browser sessions and cursors are named by ids of their own, so a client
//! outlives any idle timeout or restart, and closing a request's connection cancels its call. The
//! session id given to older clients only tells their request ids apart.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use rmcp::model::RequestId;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use scrapehost_model::replace_lone_surrogates;
use serde::Deserialize;
use tokio::net::TcpListener;
use uuid::Uuid;

use super::Server;
use super::access::{Access, Owner};
use super::cancellation::{CallKey, RunningCalls};

/// How long calls under way get to finish at shutdown.
const DRAIN: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 4 << 20;
const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

type Reply = Response<BoxBody<Bytes, Infallible>>;

struct Endpoint {
    service: StreamableHttpService<Server, NeverSessionManager>,
    access: Access,
    running_calls: RunningCalls,
}

/// The fields of a message that cancellation needs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct MessageSummary {
    id: Option<RequestId>,
    method: String,
    params: ParamsSummary,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ParamsSummary {
    request_id: Option<RequestId>,
}

/// Serves until `stop` completes, and then lets the calls under way finish.
pub(crate) async fn serve_http(
    server: Server,
    listener: TcpListener,
    access: Access,
    stop: impl Future<Output = ()>,
) {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_allowed_hosts(access.hosts.clone())
        .with_allowed_origins(access.origins())
        .enforce_origin_validation();
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let endpoint = Arc::new(Endpoint { service, access, running_calls: RunningCalls::default() });

    let connections = GracefulShutdown::new();
    let mut stop = std::pin::pin!(stop);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(cause) => {
                // Usually the limit on open files, which passes as connections close.
                tracing::warn!("cannot accept a connection: {cause}");
                tokio::time::sleep(Duration::from_millis(200)).await;
                continue;
            }
        };
        stream.set_nodelay(true).ok();
        let endpoint = endpoint.clone();
        let answer = hyper::service::service_fn(move |request| {
            let endpoint = endpoint.clone();
            async move { Ok::<_, Infallible>(endpoint.route_request(request).await) }
        });
        // The timer gives a connection 30 seconds to send its headers.
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .serve_connection(TokioIo::new(stream), answer);
        tokio::spawn(connections.watch(connection));
    }
    drop(listener);
    if tokio::time::timeout(DRAIN, connections.shutdown()).await.is_err() {
        tracing::warn!(
            "calls were still running {DRAIN:?} after the signal to stop, and were cancelled"
        );
    }
}

impl Endpoint {
    async fn route_request(&self, request: Request<Incoming>) -> Reply {
        match request.uri().path().trim_end_matches('/') {
            "/health" => build_text_reply(StatusCode::OK, "ok\n"),
            "/mcp" => match self.access.owner(request.headers()) {
                Some(owner) => self.handle_message(owner, request).await,
                None => {
                    let mut reply = build_text_reply(
                        StatusCode::UNAUTHORIZED,
                        "Send a valid token as `Authorization: Bearer TOKEN`.\n",
                    );
                    reply
                        .headers_mut()
                        .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
                    reply
                }
            },
            _ => build_text_reply(StatusCode::NOT_FOUND, "The MCP endpoint is /mcp.\n"),
        }
    }

    async fn handle_message(&self, owner: Owner, request: Request<Incoming>) -> Reply {
        let (mut parts, body) = request.into_parts();
        let mut body = match Limited::new(body, MAX_BODY_BYTES).collect().await {
            Ok(collected) => Vec::from(collected.to_bytes()),
            Err(cause) if cause.is::<LengthLimitError>() => {
                return build_text_reply(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "The request body exceeds 4 MiB.\n",
                );
            }
            Err(_) => {
                return build_text_reply(
                    StatusCode::BAD_REQUEST,
                    "The request body is incomplete.\n",
                );
            }
        };
        replace_lone_surrogates(&mut body);
        // rmcp answers a message that is malformed.
        let message: MessageSummary = serde_json::from_slice(&body).unwrap_or_default();

        parts.extensions.insert(owner.clone());
        let session_id = parts.headers.get(SESSION_ID).cloned();
        let build_key = |request_id| CallKey {
            owner: owner.clone(),
            session_id: session_id.clone(),
            request_id,
        };
        if let ("tools/call", Some(id)) = (message.method.as_str(), message.id) {
            parts.extensions.insert(self.running_calls.register_call(build_key(id)));
        }
        let mut reply =
            self.service.handle(Request::from_parts(parts, Full::<Bytes>::from(body))).await;

        // Only on success, since rmcp is what validates `Host` and `Origin`.
        match (message.method.as_str(), message.params.request_id) {
            _ if !reply.status().is_success() => {}
            ("notifications/cancelled", Some(id)) => self.running_calls.cancel_call(&build_key(id)),
            ("initialize", _) => {
                let session_id = Uuid::new_v4().to_string().parse().expect("a UUID is ASCII");
                reply.headers_mut().insert(SESSION_ID, session_id);
            }
            _ => {}
        }
        reply
    }
}

fn build_text_reply(status: StatusCode, text: &'static str) -> Reply {
    let mut reply = Response::new(Full::from(text).boxed());
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    reply
}
