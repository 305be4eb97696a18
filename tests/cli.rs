//! `host run`, exit codes, and where settings come from.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{
    Host, Response, Site, assert_contains, assert_not_contains, repository, wasm,
};

const PAGE: &str = "<title>Port</title><h1>Tides</h1><p><a href=neap>Neap</a></p>";

#[test]
fn a_url_a_file_and_stdin_give_the_same_content() {
    let (host, site) = (Host::new(), Site::pages(&[("/", PAGE)]));
    host.write("page.html", PAGE);
    let (url, expected) = (site.url("/"), format!("# Tides\n\n[Neap]({})\n", site.url("/neap")));
    assert_eq!(host.run(&["run", "--plugin", "markdown", &url]).ok(), expected);
    assert_eq!(
        host.run(&["run", "--plugin", "markdown", "--base-url", &url, "page.html"]).ok(),
        expected
    );
    assert_eq!(
        host.run_with_input(&["run", "--plugin", "markdown", "--base-url", &url, "-"], PAGE).ok(),
        expected
    );
}

#[test]
fn the_sample_page_reads_with_a_built_in_and_with_the_example_plugin() {
    let (host, page) = (Host::new(), repository("examples/tides.html"));
    let page = page.to_str().unwrap();
    assert_contains(
        host.run(&["run", "--plugin", "markdown", page]).ok(),
        "# Reading a tide table",
    );
    let outline = host.run(&["run", "--plugin", &wasm("outline"), "--opt", "depth=2", page]).ok();
    assert!(outline.starts_with("- Reading a tide table\n  - "), "{outline}");
}

#[test]
fn a_text_file_with_tags_in_it_passes_through() {
    let (host, text) = (Host::new(), "<h1>Notes</h1>\n\n- *neap*\n- <b>spring</b>\n");
    for name in ["notes.md", "notes.TXT"] {
        host.write(name, text);
        assert_eq!(host.run(&["run", name]).ok(), text);
    }
}

#[test]
fn content_is_never_cut_and_stats_stay_off_stdout() {
    let page = "<p>The tide turns.</p>".repeat(20_000);
    let output = Host::new().run_with_input(&["run", "--plugin", "markdown", "--stats", "-"], page);
    assert_eq!(output.stdout.matches("The tide turns.").count(), 20_000);
    assert_not_contains(&output.stdout, "fuel");
    for word in ["decode", "load markdown", "run markdown", "fuel ", "memory ", "total"] {
        assert_contains(&output.stderr, word);
    }
}

#[test]
fn options_take_their_types_from_the_manifest() {
    let host = Host::new();
    let arguments = [
        "run",
        "--plugin",
        "selectors",
        "--opt",
        "css=title::text",
        "--opt",
        "main_content_only=false",
        "--json",
        "-",
    ];
    let printed: Value = serde_json::from_str(&host.run_with_input(&arguments, PAGE).ok()).unwrap();
    assert_eq!(printed["content"], json!(["Port"]));
    let bad =
        host.run_with_input(&["run", "--plugin", "markdown", "--opt", "format=pdf", "-"], PAGE);
    assert_contains(bad.fails(2), "`format` must be one of");
}

#[test]
fn only_the_typed_host_is_allowed() {
    let other = Site::pages(&[("/", PAGE)]);
    let target = other.url("/");
    let site = Site::new(move |_| Response::redirect(&target));
    assert_contains(Host::new().run(&["run", &site.url("/")]).fails(3), "--allow-net");
    assert!(other.requests().is_empty());
}

#[test]
fn exit_codes_tell_failures_apart() {
    let (host, site) = (Host::new(), Site::pages(&[]));
    assert_contains(host.run(&["run", "missing.html"]).fails(2), "cannot read missing.html");
    assert_contains(host.run(&["run", "--plugin", "nothing", "-"]).fails(2), "markdown");
    let not_found = host.run(&["run", &site.url("/")]);
    assert_contains(&not_found.stdout, "Not found");
    assert_contains(not_found.fails(5), "status 404");
    assert_contains(
        host.run_with_input(&["run", "--max-body-mb", "1", "-"], "x".repeat(2 << 20)).fails(6),
        "--max-body-mb",
    );
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let host = Host::new();
    let mut child = host.command(&["run", "--plugin", "markdown", "-"]).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(PAGE.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

/// The batch limit in force, which an error message gives away.
fn batch_limit(host: &Host, flags: &[&str]) -> String {
    let message =
        host.mcp(flags).error("bulk_get", json!({"urls": vec!["http://127.0.0.1:1/"; 200]}));
    message.split("limit of ").nth(1).unwrap().split(' ').next().unwrap().into()
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_config() {
    let host = Host::new();
    assert_eq!(batch_limit(&host, &[]), "100");
    host.write("config.toml", "max_batch = 3");
    assert_eq!(batch_limit(&host, &[]), "3");
    let host = host.env("SCRAPEHOST_MAX_BATCH", "2");
    assert_eq!(batch_limit(&host, &[]), "2");
    assert_eq!(batch_limit(&host, &["--max-batch", "1"]), "1");
}

#[test]
fn switches_and_lists_come_from_every_source() {
    let site = Site::pages(&[("/", PAGE)]);
    let reaches = |host: &Host, flags: &[&str]| {
        host.mcp(flags).result("get", json!({"url": site.url("/")}))["isError"] != true
    };
    assert!(!reaches(&Host::new(), &[]));
    assert!(reaches(&Host::new().env("SCRAPEHOST_ALLOW_PRIVATE", "1"), &[]));
    assert!(!reaches(&Host::new().env("SCRAPEHOST_ALLOW_PRIVATE", "0"), &[]));
    assert!(reaches(&Host::new().env("SCRAPEHOST_ALLOW_NET", "127.0.0.2,127.0.0.1"), &[]));

    let host = Host::new();
    host.write("config.toml", "allow_private = true");
    assert!(reaches(&host, &[]) && !reaches(&host, &["--allow-private=false"]));
    host.write(
        "config.toml",
        "allow_net = ['127.0.0.2', '127.0.0.1']\nblock_host = []\nproxy = ''",
    );
    assert!(reaches(&host, &[]));
}

#[test]
fn a_config_reads_the_same_however_it_was_saved() {
    let text = "# Limits\r\n  Max-Batch = \" 3 \"\r\n";
    let utf16: Vec<_> =
        format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.as_bytes(), format!("\u{FEFF}{text}").as_bytes(), &utf16] {
        let host = Host::new();
        host.write("config.toml", saved);
        assert_eq!(batch_limit(&host, &[]), "3");
    }
}

#[test]
fn a_path_may_start_with_a_tilde() {
    let user = Host::new();
    let host = Host::new().env("HOME", user.home()).env("SCRAPEHOST_CACHE_DIR", "");
    let host = host.env("SCRAPEHOST_HOME", "~/scrapehost");
    user.write("scrapehost/config.toml", "cache_dir = '~/fast'");
    host.run_with_input(&["run", "--plugin", &wasm("unruly"), "-"], "x").ok();
    assert!(user.home().join("fast/compiled").is_dir() && !host.home().join("~").exists());
}

#[test]
fn a_bad_config_names_the_file_and_the_cause() {
    for (text, cause) in [
        ("max_bacth = 3", "Did you mean `max_batch`?"),
        ("max_batch = 'many'", "`max_batch` is not valid"),
        ("max_batch = [1, 2]", "takes one value"),
        ("\nproxy = http://pilot:hunter2@proxy.example", "line 2 is not valid TOML"),
        ("proxy = 'gopher://pilot:hunter2@proxy.example'", "`proxy` is not valid"),
        ("[settings]\nmax_batch = 3", "top level"),
        ("[plugins.markdown.limits]\nfuell = 3", "fuell"),
    ] {
        let host = Host::new();
        host.write("config.toml", text);
        let message = host.run(&["run", "-"]).fails(2);
        assert_contains(&message, "config.toml");
        assert_contains(&message, cause);
        assert_not_contains(&message, "hunter2");
        assert_contains(host.run(&["--help"]).ok(), "Exit codes");
    }
}

#[test]
fn a_bad_flag_does_not_echo_a_password() {
    assert_not_contains(
        Host::new().run(&["mcp", "--proxy", "gopher://pilot:hunter2@proxy.example"]).fails(2),
        "hunter2",
    );
}
