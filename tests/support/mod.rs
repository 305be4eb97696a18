//! What the tests share: a host in a home of its own, an MCP client, a site, and built components.

mod client;
mod host;
pub mod http;
mod site;
mod wasm;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use client::{Client, text_of};
pub use host::{Host, Output, binary};
pub use site::{Request, Response, Site};
pub use wasm::{example_wasm, wasm};

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// Waits until `condition` holds. The bound is only there to end a test that would hang.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in: {text:.2000}");
}

#[track_caller]
pub fn assert_not_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "{part:?} is in: {text:.2000}");
}
