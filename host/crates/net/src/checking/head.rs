//! The head of an HTTP/1.1 message, read from a stream and parsed by httparse.

use std::io;

use httparse::{EMPTY_HEADER, Header, ParserConfig};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// Chromium's own limit.
const MAX_HEAD_BYTES: u64 = 256 << 10;

/// A start line and its headers, through the blank line.
pub(super) struct Head(pub Vec<u8>);

impl Head {
    /// Leaves the body in `source`.
    pub async fn read(source: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Self> {
        let (mut source, mut bytes) = (source.take(MAX_HEAD_BYTES), Vec::new());
        while !bytes.ends_with(b"\n\r\n") && !bytes.ends_with(b"\n\n") {
            if source.read_until(b'\n', &mut bytes).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(Self(bytes))
    }

    /// The request in the form that a proxy takes, or `None` if it is an upgrade, which needs a tunnel.
    pub fn rewrite_request(
        &self,
        origin: &str,
        extra_headers: &str,
    ) -> io::Result<Option<Vec<u8>>> {
        let mut headers = self.allocate_headers();
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&self.0).map_err(io::Error::other)?;
        let (Some(method), Some(path)) =
            (request.method, request.path.filter(|path| path.starts_with('/')))
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let is_upgrade = request.headers.iter().any(|header| has_name(header, "upgrade"));
        let start_line = format!("{method} {origin}{path} HTTP/1.1");
        Ok((!is_upgrade).then(|| serialize_head(&start_line, request.headers, extra_headers)))
    }

    /// The status, and the response marked as the last of its connection.
    pub fn rewrite_response(&self) -> io::Result<(u16, Vec<u8>)> {
        let mut headers = self.allocate_headers();
        let mut response = httparse::Response::new(&mut headers);
        ParserConfig::default()
            .allow_multiple_spaces_in_response_status_delimiters(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .parse_response(&mut response, &self.0)
            .ok();
        let (Some(version), Some(status), Some(reason)) =
            (response.version, response.code, response.reason)
        else {
            return Err(io::Error::other("its response was not HTTP"));
        };
        let start_line = format!("HTTP/1.{version} {status} {reason}");
        Ok((status, serialize_head(&start_line, response.headers, "")))
    }

    fn allocate_headers(&self) -> Vec<Header<'_>> {
        vec![EMPTY_HEADER; memchr::memchr_iter(b'\n', &self.0).count()]
    }
}

fn has_name(header: &Header, name: &str) -> bool {
    header.name.eq_ignore_ascii_case(name)
}

fn serialize_head(start_line: &str, headers: &[Header], extra_headers: &str) -> Vec<u8> {
    let mut head = format!("{start_line}\r\n").into_bytes();
    for header in headers {
        if !has_name(header, "connection") && !has_name(header, "proxy-connection") {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(format!("{extra_headers}Connection: close\r\n\r\n").bytes());
    head
}
