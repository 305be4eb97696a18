//! Reads a body, undoing its compression, up to a size and a time.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use bytes::BytesMut;
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio::task::coop::consume_budget;
use tokio::time::{Instant, timeout_at};
use tokio_util::io::StreamReader;
use url::Url;

use super::Reply;
use crate::error::root_cause;
use crate::{BodyBudget, Response, Truncation};

type Source = Pin<Box<dyn AsyncBufRead + Send>>;

/// How much is decompressed between checks of the limits.
const STEP_BYTES: usize = 64 << 10;
/// A stated length is believed up to here; the rest must arrive before it takes memory.
const MAX_RESERVED_BYTES: usize = 8 << 20;
/// Each layer holds a window of some megabytes. Real servers apply one, or two by mistake.
const MAX_CODINGS: usize = 4;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

pub(super) async fn read(
    url: Url,
    reply: Reply,
    limit: usize,
    deadline: Instant,
    budget: Option<&dyn BodyBudget>,
) -> Response {
    let Reply { status, mut headers, body: chunks } = reply;
    let stated = headers
        .get(CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok())
        .unwrap_or(0);
    let mut body = Vec::with_capacity(limit.min(stated).min(MAX_RESERVED_BYTES));
    let codings = take_codings(&mut headers);
    let truncation = match timeout_at(
        deadline,
        fill(&mut body, Box::pin(StreamReader::new(chunks)), &codings, limit, budget),
    )
    .await
    {
        Ok(Ok(truncation)) => truncation,
        Ok(Err(error)) => Some(Truncation::Broken(root_cause(&error))),
        Err(_) => Some(Truncation::Deadline),
    };
    Response { status, url, headers, body, truncation }
}

/// The codings in the order that they were applied. Like browsers, this ignores unknown names,
/// since servers put `utf-8` and `none` here.
fn take_codings(headers: &mut HeaderMap) -> Vec<Coding> {
    let names = headers
        .get_all(CONTENT_ENCODING)
        .iter()
        .flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let codings: Vec<_> = names
        .filter_map(|name| match name.trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Coding::Gzip),
            "deflate" => Some(Coding::Deflate),
            "br" => Some(Coding::Brotli),
            "zstd" => Some(Coding::Zstd),
            _ => None,
        })
        .collect();
    if !codings.is_empty() {
        headers.remove(CONTENT_ENCODING);
        headers.remove(CONTENT_LENGTH);
    }
    codings
}

async fn fill(
    body: &mut Vec<u8>,
    mut source: Source,
    codings: &[Coding],
    limit: usize,
    budget: Option<&dyn BodyBudget>,
) -> io::Result<Option<Truncation>> {
    if codings.len() > MAX_CODINGS {
        return Err(io::Error::other(format!(
            "the body is compressed more than {MAX_CODINGS} times over"
        )));
    }
    for &coding in codings.iter().rev() {
        source = decompress(source, coding).await?;
    }
    loop {
        let chunk = source.fill_buf().await?;
        let (size, room) = (chunk.len(), limit - body.len());
        if let Some(budget) = budget {
            budget.reserve(body.len() + size.min(room)).await;
        }
        body.extend_from_slice(&chunk[..size.min(room)]);
        if size == 0 || size > room {
            return Ok((size > room).then_some(Truncation::Limit(limit)));
        }
        source.consume(size);
    }
}

async fn decompress(mut source: Source, coding: Coding) -> io::Result<Source> {
    // The reply to a HEAD names a coding but has no body.
    let Some(&first) = source.fill_buf().await?.first() else { return Ok(source) };
    Ok(match coding {
        Coding::Gzip => {
            decode_members(source, GzipDecoder::new, GzipDecoder::into_inner, |start| {
                matches!(start, [0x1F] | [0x1F, 0x8B, ..])
            })
        }
        // A data frame or a skippable frame.
        Coding::Zstd => {
            decode_members(source, ZstdDecoder::new, ZstdDecoder::into_inner, |start| {
                matches!(start, [0x28 | 0x50..=0x5F] | [0x28, 0xB5, ..] | [0x50..=0x5F, 0x2A, ..])
            })
        }
        // "deflate" means a zlib stream, but some servers leave its header out.
        Coding::Deflate if first & 0x8f == 0x08 => {
            decode_members(source, ZlibDecoder::new, ZlibDecoder::into_inner, |_| false)
        }
        Coding::Deflate => {
            decode_members(source, DeflateDecoder::new, DeflateDecoder::into_inner, |_| false)
        }
        Coding::Brotli => {
            decode_members(source, BrotliDecoder::new, BrotliDecoder::into_inner, |_| false)
        }
    })
}

/// Decodes concatenated streams for as long as `is_member_start` accepts the next bytes. Anything
/// else after a complete stream is ignored, as in browsers: servers append padding and debug output.
fn decode_members<D: AsyncRead + Send + Unpin + 'static>(
    source: Source,
    new_decoder: fn(Source) -> D,
    into_source: fn(D) -> Source,
    is_member_start: fn(&[u8]) -> bool,
) -> Source {
    let chunks = stream::try_unfold(new_decoder(source), move |mut decoder| async move {
        loop {
            // A bomb never waits for the network. Unless each layer yields, the deadline cannot fire.
            consume_budget().await;
            let mut chunk = BytesMut::with_capacity(STEP_BYTES);
            if decoder.read_buf(&mut chunk).await? > 0 {
                return io::Result::Ok(Some((chunk, decoder)));
            }
            let mut source = into_source(decoder);
            if !is_member_start(source.fill_buf().await?) {
                return Ok(None);
            }
            decoder = new_decoder(source);
        }
    });
    // Fused, since an outer layer reads on after the end.
    Box::pin(StreamReader::new(chunks.fuse()))
}
