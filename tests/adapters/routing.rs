//! Which adapter gets a URL, and what happens when it fails. Nothing here leaves the process.

use serde_json::json;

use super::replay;
use crate::support::{Host, assert_contains, assert_not_contains, repository, wasm};

/// `web_fetch`'s warnings for `url`, when only the plain page can be had.
fn warnings_with_only_the_page(url: &str) -> String {
    let host = Host::new();
    host.write(
        "tape/page.http",
        format!("GET {url}\n\nHTTP 200\ncontent-type: text/plain\n\nThe plain page"),
    );
    let reply = host
        .mcp(&["--replay", "tape"])
        .call("web_fetch", json!({"url": url, "screenshot": "none"}));
    assert_contains(&reply["content"], "The plain page");
    reply["warnings"].to_string()
}

#[test]
fn an_adapter_that_fails_falls_back_to_the_plain_page_and_says_so() {
    for (adapter, url) in [
        ("npm", "https://www.npmjs.com/package/@tide/table/v/1.0.0"),
        ("youtube", "https://youtu.be/TideTable01"),
        ("drive", "https://drive.google.com/drive/u/1/folders/Folder1"),
        ("drive", "https://1drv.ms/f/c/abc/Share"),
    ] {
        assert_contains(
            warnings_with_only_the_page(url),
            &format!("plain page, because plugin {adapter} failed"),
        );
    }
}

#[test]
fn other_pages_of_a_claimed_site_are_read_plainly() {
    for url in [
        "https://www.npmjs.com/search?q=tide",
        "https://www.npmjs.com/package/tide/access",
        "https://www.npmjs.com/package/..%2F..%2Fgh",
        "https://npmjs.com.example/package/tide",
        "https://www.youtube.com/@channel",
        "https://www.youtube.com/watch?v=short",
        "https://www.youtube.com/embed/videoseries?list=PL1",
        "https://drive.google.com/file/d/File1/view",
        "https://onedrive.live.com/?view=1",
        "https://github.com/owner/repository",
    ] {
        assert_not_contains(warnings_with_only_the_page(url), "plugin");
    }
}

#[test]
fn a_control_that_the_adapter_lacks_is_reported() {
    let output =
        replay("npm/latest", "https://www.npmjs.com/package/tide-table?enri_section=comments");
    assert_contains(&output.stderr, "`section` does not apply to plugin npm");
    assert_contains(output.ok(), "# tide-table");
}

#[test]
fn an_adapter_from_a_file_routes_by_its_patterns() {
    let tape = repository("examples/plugins/hacker-news/cases/thread");
    let host = Host::new();
    let mut client =
        host.mcp(&["--replay", tape.to_str().unwrap(), "--plugin", &wasm("hacker-news")]);
    let url = "https://news.ycombinator.com/item?id=1";
    let reply = client.call("web_fetch", json!({"url": url, "plugin_options": {"depth": "0"}}));
    assert_contains(&reply["content"], "**user1**");
    assert_not_contains(&reply["content"], "**user2**");
}
