//! `host setup`, `host completions`, and running in a home that is in trouble.

use serde_json::{Value, json};

use crate::support::{Host, assert_contains};

#[test]
fn each_clients_entry_names_the_binary_by_its_absolute_path() {
    let host = Host::new();
    let binary = std::fs::canonicalize(crate::support::binary()).unwrap();
    for (client, table) in [
        ("claude-code", "mcpServers"),
        ("Claude-Desktop", "mcpServers"),
        ("cursor", "mcpServers"),
        ("vscode", "servers"),
        ("codex", "mcp_servers"),
    ] {
        let text = host.run(&["setup", client]).ok();
        let config: Value = if client == "codex" {
            toml::from_str(&text).unwrap()
        } else {
            serde_json::from_str(&text).unwrap()
        };
        let entry = &config[table]["scrapehost"];
        assert_eq!((&entry["command"], &entry["args"]), (&json!(binary), &json!(["mcp"])));
    }
}

#[test]
fn completions_cover_commands_and_settings() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Host::new().run(&["completions", shell]).ok();
        assert_contains(&script, "doctor");
        assert_contains(&script, "allow-net");
    }
}

#[test]
fn a_home_that_cannot_be_written_still_reads_pages() {
    let scratch = Host::new();
    // Permissions do not stop root, but nobody can make a folder under a file.
    let home = scratch.write("file", "").join("home");
    let host = Host::new().env("SCRAPEHOST_HOME", home).env("SCRAPEHOST_CACHE_DIR", "");
    let plugin = crate::support::wasm("unruly");
    let output = host.run_with_input(&["run", "--plugin", &plugin, "-"], "x");
    assert_contains(&output.stderr, "cannot cache compiled plugins");
    assert_eq!(output.ok(), "1 bytes of text/plain\n");
    assert_contains(host.run(&["plugin", "install", "--yes", &plugin]).fails(1), "cannot change");
}

#[test]
fn hosts_that_share_a_cold_home_all_succeed() {
    let (host, plugin) =
        (Host::new().env("SCRAPEHOST_CACHE_DIR", ""), crate::support::wasm("unruly"));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| host.run(&["plugin", "install", "--yes", &plugin]).ok());
        }
    });
    assert_eq!(
        host.run_with_input(&["run", "--plugin", "unruly", "--opt", "act=count", "-"], "x").ok(),
        "1\n"
    );
}

#[test]
fn the_doctor_passes_a_sound_installation_and_gives_a_remedy_for_each_fault() {
    let report = Host::new().run(&["doctor"]).ok();
    for line in ["ok    config", "ok    cache", "ok    browser", "ok    plugin markdown"] {
        assert_contains(&report, line);
    }

    let host = Host::new();
    host.write("config.toml", "max_bacth = 1");
    host.write("data/plugins/tide.toml", "format = 1");
    let host = host.env("SCRAPEHOST_EXECUTABLE_PATH", "no-such-browser");
    let output = host.run(&["doctor"]);
    for line in [
        "FAIL  config",
        "Did you mean `max_batch`?",
        "FAIL  browser",
        "FAIL  plugin tide",
        "host plugin remove tide",
    ] {
        assert_contains(&output.stdout, line);
    }
    output.fails(1);

    let host = Host::new();
    host.write("config.toml", "[plugins.brave]\napikey = 'hunter2'");
    let report = host.run(&["doctor"]).stdout;
    assert_contains(&report, "FAIL  plugin brave: `apikey`");
    assert!(!report.contains("hunter2"));
}
