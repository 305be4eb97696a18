//! One connection's worth of HTTP/1.1, HTTP/2 and HTTP/3. `link` holds what its requests share.

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{Ending, Outcome, Seen, Server};

pub async fn http1(
    server: Server,
    link: Seen,
    stream: impl AsyncRead + AsyncWrite + Unpin,
) -> Outcome {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if stream.read_until(b'\n', &mut head).await? == 0 {
                return Ok(());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head)?;
        let (method, target) = (request.method.unwrap(), request.path.unwrap());
        let mut seen = describe(
            &link,
            method,
            target,
            request.headers.iter().map(|header| (header.name, header.value)),
        );
        seen.body.resize(seen.header("content-length").parse().unwrap_or(0), 0);
        stream.read_exact(&mut seen.body).await?;

        let reply = server.answer(seen);
        if method == "CONNECT" && reply.status == 200 {
            let mut site =
                TcpStream::connect(("127.0.0.1", target.rsplit(':').next().unwrap().parse()?))
                    .await?;
            stream.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut stream, &mut site).await?;
            return Ok(());
        }
        if reply.ending == Ending::Silence {
            return Ok(());
        }
        let length = reply.body.len() + usize::from(reply.ending != Ending::Whole);
        let headers: String =
            reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "HTTP/1.1 {} Status\r\n{headers}content-length: {length}\r\n\r\n",
            reply.status
        );
        stream
            .write_all(
                &[head.as_bytes(), if method == "HEAD" { &[] } else { &reply.body }].concat(),
            )
            .await?;
        stream.flush().await?;
        if reply.ending == Ending::Break {
            return Ok(());
        }
    }
}

pub async fn http2(
    server: Server,
    link: Seen,
    stream: impl AsyncRead + AsyncWrite + Unpin,
) -> Outcome {
    let mut connection = h2::server::handshake(stream).await?;
    while let Some((request, mut respond)) = connection.accept().await.transpose()? {
        let (head, body) = answer(&server, &link, &request);
        respond.send_response(head, false)?.send_data(body, true)?;
    }
    Ok(())
}

pub async fn http3(server: Server, link: Seen, incoming: quinn::Incoming) -> Outcome {
    let mut connection =
        h3::server::Connection::new(h3_quinn::Connection::new(incoming.await?)).await?;
    while let Some(resolver) = connection.accept().await? {
        let (request, mut stream) = resolver.resolve_request().await?;
        // Dropping a stream before its end stops it with an error code, and the client retries.
        while stream.recv_data().await?.is_some() {}
        let (head, body) = answer(&server, &link, &request);
        stream.send_response(head).await?;
        stream.send_data(body).await?;
        stream.finish().await?;
    }
    Ok(())
}

fn answer<B>(
    server: &Server,
    link: &Seen,
    request: &http::Request<B>,
) -> (http::Response<()>, Bytes) {
    let headers = request.headers().iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
    let reply =
        server.answer(describe(link, request.method().as_str(), request.uri().path(), headers));
    let head = http::Response::builder().status(reply.status);
    let head = reply.headers.iter().fold(head, |head, (name, value)| head.header(*name, value));
    (head.body(()).unwrap(), reply.body.into())
}

fn describe<'a>(
    link: &Seen,
    method: &str,
    target: &str,
    headers: impl Iterator<Item = (&'a str, &'a [u8])>,
) -> Seen {
    let headers = headers
        .map(|(name, value)| (name.to_lowercase(), String::from_utf8_lossy(value).into_owned()));
    Seen {
        method: method.into(),
        target: target.into(),
        headers: headers.collect(),
        ..link.clone()
    }
}
