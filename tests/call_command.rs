//! `host call`.

use serde_json::{Value, json};

use crate::support::{Host, Output, Response, Site, assert_contains};

fn start_site() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/" => Response::html("<h1>Tides</h1>"),
        "/cut" => Response::raw(|stream| {
            std::io::Write::write_all(stream, b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nTides")
        }),
        "/away" => Response::redirect(&format!("http://{}/", request.query)),
        _ => Response::html("<p>Failure</p>").status(500),
    })
}

fn call_tool(host: &Host, tool: &str, arguments: Value) -> Output {
    host.run(&["call", tool, &arguments.to_string()])
}

#[test]
fn the_result_is_printed_as_json_or_text() {
    let (host, site) = (Host::new(), start_site());
    let arguments = json!({"url": site.url("/")});
    let result: Value =
        serde_json::from_str(&call_tool(&host, "get", arguments.clone()).ok()).unwrap();
    assert_eq!(result["content"], json!(["# Tides"]));
    let text =
        host.run_with_input(&["call", "get", "-", "--text"], format!("\u{feff}{arguments}\r\n"));
    assert_contains(text.ok(), "\n# Tides\n");
    assert_contains(host.run(&["call", "list_plugins"]).ok(), "markdown");
    let first_part = call_tool(&host, "get", json!({"url": site.url("/"), "max_chars": 2}));
    assert_contains(first_part.stderr, "raise max_chars");
}

#[test]
fn the_exit_code_gives_the_class_of_failure() {
    let (host, site, unlisted_site) = (Host::new(), start_site(), start_site());
    let redirect = site.url(&format!("/away?127.0.0.1:{}", unlisted_site.port));
    let click = json!([{"type": "click", "selector": "#missing", "timeout": 100}]);
    for (tool, arguments, expected_code, expected_message) in [
        ("gett", json!({}), 2, "`get`"),
        ("get", json!({}), 2, "`url` is required"),
        ("get", json!([]), 2, "not a JSON object"),
        ("get", json!({"url": redirect}), 3, "--allow-net"),
        ("get", json!({"url": site.url("/cut"), "retries": 1}), 4, "broke off"),
        ("get", json!({"url": site.url("/500")}), 5, "500"),
        ("web_fetch", json!({"url": site.url("/500")}), 5, "500"),
        ("bulk_get", json!({"urls": [site.url("/"), site.url("/500")]}), 5, "500"),
        ("bulk_get", json!({"urls": [site.url("/"), redirect]}), 1, "--allow-net"),
        ("scrape_with_actions", json!({"url": site.url("/"), "actions": click}), 1, "#missing"),
    ] {
        let output = call_tool(&host, tool, arguments.clone());
        assert_eq!(output.code, expected_code, "{tool} {arguments}: {output:?}");
        assert_contains(output.stderr, expected_message);
    }
    assert_contains(host.run(&["call", "get", "{url: 1}"]).fails(2), "not valid JSON");
    let oversized = vec![b' '; (16 << 20) + 1];
    assert_contains(host.run_with_input(&["call", "get", "-"], oversized).fails(6), "16 MiB");
}

#[test]
fn images_are_saved_to_files() {
    let (host, site) = (Host::new(), start_site());
    let arguments = json!({"url": site.url("/"), "actions": [{"type": "screenshot"}]});
    let result = call_tool(&host, "scrape_with_actions", arguments).ok();
    let result: Value = serde_json::from_str(&result).unwrap();
    let image = std::fs::read(host.home().join(result["files"][0].as_str().unwrap())).unwrap();
    assert!(image.starts_with(b"\x89PNG"));
}
