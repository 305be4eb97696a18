//! An extractor that misbehaves on request, to trip each of the sandbox's limits.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use scrapehost_sdk::{Document, Error, ErrorKind, Extraction, Extractor, Result, log};
use serde::Deserialize;

struct Unruly;

#[derive(Deserialize)]
struct Options {
    act: String,
    /// The file or address to reach for.
    target: String,
}

impl Extractor for Unruly {
    type Options = Options;

    fn extract(document: Document, Options { act, target }: Options) -> Result<Extraction> {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        Ok(Extraction::text(match act.as_str() {
            "loop" => loop {
                black_box(());
            },
            "eat" => loop {
                std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)));
            },
            "recurse" => recurse(0).to_string(),
            "panic" => panic!("the tide came in"),
            "sleep" => loop {
                std::thread::sleep(Duration::from_secs(3600));
            },
            "flood" => "x".repeat(8 << 20),
            "print" => {
                println!("{{\"jsonrpc\": \"printed \x1b[31m\"}}");
                log::warn("logged");
                "printed".into()
            }
            "print-flood" => loop {
                println!("{}", "x".repeat(4096));
            },
            "log-flood" => loop {
                log::debug(&"x".repeat(4096));
            },
            "nag" => {
                let mut extraction = Extraction::text("nagged");
                extraction.warnings = (0..25)
                    .map(|index| format!("a\x1b\nStatus: x{index}{}", "x".repeat(9000)))
                    .collect();
                return Ok(extraction);
            }
            "exit" => std::process::exit(3),
            "fail" => {
                return Err(Error::new(ErrorKind::NotFound, "no harbour").with_hint("look again"));
            }
            "count" => (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string(),
            "env" => format!(
                "{} variables, {} arguments",
                std::env::vars().count(),
                std::env::args().count()
            ),
            "read" => std::fs::read_to_string(target)?,
            "connect" => format!("{:?}", std::net::TcpStream::connect(target)?),
            _ => format!("{} bytes of {}", document.bytes().len(), document.content_type),
        }))
    }
}

/// Keeps nothing in linear memory, so that the native stack is what runs out.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(3) ^ depth }
}

scrapehost_sdk::export_extractor!(Unruly);
