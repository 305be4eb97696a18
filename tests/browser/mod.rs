//! The browser engines, sessions and actions, on real Chromium.

mod acting;
mod content;
mod context_options;
mod guard;
mod lifecycle;
mod parameters;
mod sessions;
mod stealth;

use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Client, Request, Site, wait_until};

/// A page's content, joined.
fn content(page: &Value) -> String {
    let entries = page["content"].as_array().unwrap_or_else(|| panic!("no content in {page}"));
    entries.iter().map(|entry| entry.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

/// `base` with the fields of `more`.
fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// A page that shows, as JSON, what the body of an async function returns.
fn reporting(body: &str) -> String {
    format!(
        "<!doctype html><body><script>(async () => {{ {body} }})().catch(String).then(seen => {{
           const out = document.createElement('pre');
           out.id = 'seen'; out.textContent = JSON.stringify(seen); document.body.append(out);
         }})</script>"
    )
}

/// What a [`reporting`] page saw.
#[track_caller]
fn seen(client: &mut Client, tool: &str, url: &str, more: Value) -> Value {
    let arguments = json!({"url": url, "wait_selector": "#seen", "css_selector": "#seen", "extraction_type": "text"});
    let page = client.call(tool, with(arguments, more));
    serde_json::from_str(&content(&page)).unwrap_or_else(|_| panic!("{page}"))
}

#[track_caller]
fn last_request(site: &Site, path: &str) -> Request {
    let found = site.requests().into_iter().rfind(|request| request.path == path);
    found.unwrap_or_else(|| panic!("{path} was never requested"))
}

fn was_requested(site: &Site, path: &str) -> bool {
    site.requests().iter().any(|request| request.path == path)
}

/// The media type and bytes of each image in a result.
fn images(result: &Value) -> Vec<(String, Vec<u8>)> {
    let blocks =
        result["content"].as_array().unwrap().iter().filter(|block| block["type"] == "image");
    let read = |block: &Value| {
        let bytes = BASE64_STANDARD.decode(block["data"].as_str().unwrap()).unwrap();
        (block["mimeType"].as_str().unwrap().to_owned(), bytes)
    };
    blocks.map(read).collect()
}

fn png_size(png: &[u8]) -> (u32, u32) {
    let number = |at: usize| u32::from_be_bytes(png[at..at + 4].try_into().unwrap());
    (number(16), number(20))
}

/// The id and command line of each live process whose command line mentions `folder`.
fn processes_using(folder: &Path) -> Vec<(String, String)> {
    let listing = Command::new("ps").args(["-A", "-ww", "-o", "pid=,args="]).output().unwrap();
    let listing = String::from_utf8_lossy(&listing.stdout);
    let lines = listing.lines().filter(|line| line.contains(folder.to_str().unwrap()));
    lines
        .filter_map(|line| line.trim().split_once(' '))
        .map(|(id, args)| (id.into(), args.into()))
        .collect()
}

/// A browser that the host did not start.
struct OtherBrowser {
    child: Child,
    port: u16,
    _profile: TempDir,
}

impl OtherBrowser {
    fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let flags = "--headless --no-sandbox --no-first-run --remote-debugging-port=0 \
            --disable-background-networking --disable-component-update --disable-sync";
        let child = Command::new("chromium")
            .args(flags.split_whitespace())
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .arg("about:blank")
            .stderr(Stdio::null())
            .spawn()
            .expect("the tests need `chromium` on PATH");
        let mut port = None;
        wait_until("the other browser listens", || {
            let text = std::fs::read_to_string(profile.path().join("DevToolsActivePort"));
            port = text.ok().and_then(|text| text.split_once('\n')?.0.parse().ok());
            port.is_some()
        });
        Self { child, port: port.unwrap(), _profile: profile }
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

impl Drop for OtherBrowser {
    fn drop(&mut self) {
        // Asked politely, it takes its helper processes with it.
        Command::new("kill").arg(self.child.id().to_string()).status().unwrap();
        self.child.wait().unwrap();
    }
}
