//! Serves a test case's page on loopback, for an action step to work on.

use std::convert::Infallible;
use std::io;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use url::Url;

/// Answers every request with `page`, until the process ends.
pub(super) async fn serve_page(page: Vec<u8>) -> io::Result<Url> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?).parse().map_err(io::Error::other)?;
    let page = Bytes::from(page);
    let answer = hyper::service::service_fn(move |_| {
        let mut response = http::Response::new(Full::new(page.clone()));
        response
            .headers_mut()
            .insert(CONTENT_TYPE, http::HeaderValue::from_static("text/html; charset=utf-8"));
        std::future::ready(Ok::<_, Infallible>(response))
    });
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), answer.clone()),
            );
        }
    });
    Ok(url)
}
