//! Compression, the size limit, encodings and walls.

use async_compression::tokio::bufread::{
    BrotliEncoder, DeflateEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder,
};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::servers::{RUNTIME, Reply, Server, Wire};
use super::{Tools, assert_cut};
use crate::support::assert_contains;

const TEXT: &str = "The tide turns about every six hours.";

fn packed(mut encoder: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    RUNTIME.block_on(encoder.read_to_end(&mut bytes)).unwrap();
    bytes
}

fn serving(wire: Wire, header: (&'static str, &'static str), body: Vec<u8>) -> Server {
    Server::start(wire, move |_| Reply::ok(body.clone()).with(header.0, header.1))
}

#[test]
fn every_compression_is_undone_on_both_transports() {
    let text = TEXT.as_bytes();
    let gzip = packed(GzipEncoder::new(text));
    let members =
        [packed(GzipEncoder::new(&text[..9])), packed(GzipEncoder::new(&text[9..]))].concat();
    let mut tools = Tools::local();
    for (coding, body) in [
        ("gzip", members),
        ("deflate", packed(ZlibEncoder::new(text))),
        ("deflate", packed(DeflateEncoder::new(text))),
        ("br", packed(BrotliEncoder::new(text))),
        ("zstd", packed(ZstdEncoder::new(text))),
        ("GZIP, br", packed(BrotliEncoder::new(&gzip[..]))),
        ("utf-8", text.to_vec()),
    ] {
        for wire in [Wire::Plain, Wire::Http2] {
            let site = serving(wire, ("content-encoding", coding), body.clone());
            assert_eq!(tools.text(&site.url("/"), json!({})), TEXT, "{coding}");
        }
    }
}

#[test]
fn bytes_after_a_complete_stream_are_ignored() {
    let (text, mut tools) = (TEXT.as_bytes(), Tools::local());
    for (coding, stream) in [
        ("gzip", packed(GzipEncoder::new(text))),
        ("deflate", packed(ZlibEncoder::new(text))),
        ("br", packed(BrotliEncoder::new(text))),
        ("zstd", packed(ZstdEncoder::new(text))),
    ] {
        for suffix in ["\n", "\0\0\0\0", "<!-- generated in 0.2 s -->", "\x1F not a member"] {
            let body = [&stream, suffix.as_bytes()].concat();
            let site = serving(Wire::Plain, ("content-encoding", coding), body);
            let page = tools.page(&site.url("/"), json!({"retries": 1}));
            assert_eq!(page["content"], json!([TEXT]), "{coding} {suffix:?}");
            assert_ne!(page["fetched_truncated"], true, "{coding} {suffix:?}");
        }
    }
}

#[test]
fn faulty_compression_is_never_passed_off_as_whole() {
    let (gzip, mut tools) = (packed(GzipEncoder::new(TEXT.as_bytes())), Tools::local());
    let short =
        serving(Wire::Plain, ("content-encoding", "gzip"), gzip[..gzip.len() - 12].to_vec());
    assert_cut(&tools.page(&short.url("/"), json!({"retries": 1})), "broke off");
    assert_eq!(
        tools.client.call("make_request", json!({"url": short.url("/"), "method": "HEAD"}))["status"],
        200
    );

    let layered = serving(Wire::Plain, ("content-encoding", "gzip, gzip, gzip, gzip, gzip"), gzip);
    assert_contains(
        tools.failure(&layered.url("/"), json!({"retries": 1})),
        "compressed more than 4 times",
    );
}

#[test]
fn the_size_limit_counts_decompressed_bytes() {
    const LIMIT: usize = 1 << 20;
    let mut tools = Tools::start(&["--allow-private", "--max-body-mb", "1"]);
    let exact = serving(Wire::Plain, ("content-encoding", "identity"), vec![b'a'; 1_000_000]);
    assert_ne!(tools.page(&exact.url("/"), json!({}))["fetched_truncated"], true);

    let over = serving(Wire::Plain, ("content-encoding", "identity"), vec![b'a'; LIMIT + 1]);
    assert_cut(&tools.page(&over.url("/"), json!({})), "larger than the limit");
    let gigabyte = packed(GzipEncoder::new(&vec![b'a'; LIMIT][..])).repeat(1024);
    let bomb = serving(Wire::Plain, ("content-encoding", "gzip"), gigabyte);
    assert_cut(&tools.page(&bomb.url("/"), json!({})), "larger than the limit");
}

#[test]
fn a_bomb_that_unpacks_to_nothing_meets_the_timeout() {
    let layer = |inner: Vec<u8>| packed(GzipEncoder::new(&inner[..])).repeat(5000);
    let site =
        serving(Wire::Plain, ("content-encoding", "gzip, gzip, gzip"), layer(layer(layer(vec![]))));
    assert_contains(
        Tools::local().failure(&site.url("/"), json!({"timeout": 0.3, "retries": 1})),
        "timed out",
    );
}

#[test]
fn legacy_encodings_read_correctly() {
    let mut tools = Tools::local();
    for (encoding, content_type, opening, words) in [
        (encoding_rs::SHIFT_JIS, "text/html", "<meta charset=Shift_JIS><p>", "日本語のページ"),
        (encoding_rs::GBK, "text/html; charset=gb2312", "<meta charset=utf-8><p>", "潮汐表"),
        (
            encoding_rs::WINDOWS_1251,
            "application/rss+xml",
            "<?xml version='1.0' encoding='cp1251'?><rss>",
            "Прилив",
        ),
        (encoding_rs::EUC_KR, "text/plain; charset=euc-kr", "", "밀물과 썰물"),
    ] {
        let body = encoding.encode(&format!("{opening}{words}")).0.into_owned();
        let site = serving(Wire::Plain, ("content-type", content_type), body);
        assert_contains(tools.text(&site.url("/"), json!({})), words);
    }
}

#[test]
fn a_challenge_is_reported_as_blocked() {
    let site = Server::start(Wire::Plain, |_| {
        Reply::new(403, "Just a moment...").with("cf-mitigated", "challenge")
    });
    let reply = Tools::local().client.result("get", json!({"url": site.url("/")}));
    assert_contains(&reply, "blocked");
    assert_contains(&reply, "Cloudflare");
}
