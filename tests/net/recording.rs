//! `--record` and `--replay`.

use std::path::Path;

use serde_json::json;

use super::servers::{Reply, Server, Wire};
use super::{BASIC, Tools, credentials};
use crate::support::assert_contains;

fn tools(mode: &str, folder: &Path) -> Tools {
    Tools::start(&["--allow-private", mode, folder.to_str().unwrap()])
}

#[test]
fn a_recording_replays_without_the_site_or_its_secrets() {
    let site = Server::start(Wire::Plain, |seen| match seen.target.as_str() {
        "/end" => Reply::ok("recorded"),
        _ => Reply::redirect(303, "/end").with("set-cookie", "session=hunter2"),
    });
    let folder = tempfile::tempdir().unwrap();
    let request = json!({"url": site.url("/?api_key=hunter2"), "method": "POST", "body": "hunter2", "auth": credentials()});
    tools("--record", folder.path()).client.call("make_request", request.clone());
    let saved: Vec<_> = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert_eq!((saved.len(), site.take().len()), (2, 2));
    assert!(
        saved.iter().all(|file| !file.contains("hunter2") && !file.contains(BASIC)),
        "{saved:?}"
    );

    let mut replay = tools("--replay", folder.path());
    assert_eq!(replay.client.call("make_request", request)["content"][0], "recorded");
    assert_contains(replay.failure(&site.url("/new"), json!({})), "no recording of GET");
    assert!(site.take().is_empty());
}

#[test]
fn written_files_are_told_apart_by_body() {
    let folder = tempfile::tempdir().unwrap();
    for (name, condition) in [("any", ""), ("tides", "body-contains: tides\n")] {
        let file = format!(
            "POST https://api.invalid/search\n{condition}\nHTTP 200\ncontent-type: text/plain\n\n{name}"
        );
        std::fs::write(folder.path().join(format!("{name}.http")), file).unwrap();
    }
    let mut tools = tools("--replay", folder.path());
    for (body, answer) in [("about tides", "tides"), ("about wind", "any")] {
        let request = json!({"url": "https://api.invalid/search", "method": "POST", "body": body});
        assert_eq!(tools.client.call("make_request", request)["content"][0], answer);
    }
}

/// Only a recording can play a public site here.
#[test]
fn safe_redirects_never_lead_from_a_public_site_to_an_allowed_private_one() {
    let folder = tempfile::tempdir().unwrap();
    let redirect = "GET https://public.invalid/\n\nHTTP 302\nlocation: http://localhost/";
    std::fs::write(folder.path().join("a.http"), redirect).unwrap();
    std::fs::write(folder.path().join("b.http"), "GET http://localhost/\n\nHTTP 200\n\ninside")
        .unwrap();
    let mut tools = tools("--replay", folder.path());
    assert_contains(tools.failure("https://public.invalid/", json!({})), "follow_redirects");
    assert_eq!(tools.text("https://public.invalid/", json!({"follow_redirects": true})), "inside");
}
