//! Every limit of the sandbox, tripped by a real component.

use serde_json::json;

use crate::support::{Client, Host, Site, assert_contains, assert_not_contains, text_of, wasm};

fn act(host: &Host, act: &str, more: &[&str]) -> crate::support::Output {
    let act = format!("act={act}");
    let arguments =
        [&["run", "--plugin", &wasm("unruly"), "--opt", &act, "-"], more].concat().join("\n");
    host.run_with_input(&arguments.lines().collect::<Vec<_>>(), "<p>Tide</p>")
}

/// Each act, and what its error must say.
const FAULTS: [(&str, &str); 9] = [
    ("loop", "plugin unruly used up its fuel limit"),
    ("eat", "plugin unruly passed its memory limit of 64 MB"),
    ("recurse", "plugin unruly passed its stack limit"),
    ("sleep", "plugin unruly passed its time limit"),
    ("flood", "plugin unruly passed its output limit of 4 MB"),
    ("print-flood", "plugin unruly passed its log limit"),
    ("log-flood", "plugin unruly passed its log limit"),
    ("panic", "plugin unruly panicked at tests/plugins/unruly/src/lib.rs:"),
    ("exit", "plugin unruly crashed"),
];

#[test]
fn each_fault_names_the_plugin_and_its_limit_while_other_calls_go_on() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let host = Host::new();
    host.write("config.toml", "[plugins.unruly.limits]\ntimeout_s = 5");
    let mut client = host.mcp(&["--allow-private", "--plugin", &wasm("unruly")]);
    let call = |act: &str| json!({"url": site.url("/"), "plugin": "unruly", "plugin_options": {"act": act}});

    let running: Vec<_> = FAULTS.iter().map(|(act, _)| client.begin("get", call(act))).collect();
    assert_eq!(client.call("get", json!({"url": site.url("/")}))["content"], json!(["Tide"]));
    for (id, (act, message)) in running.into_iter().zip(FAULTS) {
        let result = client.reply(id)["result"].take();
        assert_eq!(result["isError"], true, "{act}");
        assert_contains(text_of(&result), message);
    }
    assert_eq!(client.call("get", call("behave"))["content"], json!(["11 bytes of text/html"]));
}

#[test]
fn spinning_plugins_do_not_starve_other_calls() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let host = Host::new();
    host.write(
        "config.toml",
        "[plugins.unruly.limits]\nfuel = 1_000_000_000_000_000\ntimeout_s = 600",
    );
    let mut client = host.mcp(&["--allow-private", "--plugin", &wasm("unruly")]);
    let call = |act: &str| json!({"url": site.url("/"), "plugin": "unruly", "plugin_options": {"act": act}});
    client.call("get", call("behave"));

    let spinning: Vec<_> = (0..8).map(|_| client.begin("get", call("loop"))).collect();
    assert_eq!(client.call("get", call("count"))["content"], json!(["1"]));
    assert!(client.unread.is_empty(), "a loop ended: {:?}", client.unread);
    for id in spinning {
        client.notify("notifications/cancelled", json!({"requestId": id}));
    }
}

#[test]
fn more_calls_than_slots_wait_their_turn() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let host = Host::new();
    host.write("config.toml", "[plugins.unruly.limits]\ntimeout_s = 0.5");
    let mut client = host.mcp(&["--allow-private", "--plugin", &wasm("unruly")]);
    let call =
        json!({"url": site.url("/"), "plugin": "unruly", "plugin_options": {"act": "sleep"}});
    for id in (0..150).map(|_| client.begin("get", call.clone())).collect::<Vec<_>>() {
        assert_contains(client.reply(id), "passed its time limit");
    }
}

#[test]
fn printing_goes_to_the_log_and_never_to_stdout() {
    let output = act(&Host::new(), "print", &[]);
    assert_eq!(output.stdout, "printed\n");
    assert_contains(&output.stderr, "plugin unruly: {\"jsonrpc\"");
    assert_contains(&output.stderr, "WARN plugin unruly: logged");
    assert_not_contains(&output.stderr, "\x1b");
}

#[test]
fn warnings_are_bounded_and_stay_on_their_lines() {
    let printed = act(&Host::new(), "nag", &["--json"]).ok();
    let printed: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let first = printed["warnings"][0].as_str().unwrap();
    assert!(first.starts_with("a Status: x") && first.chars().count() == 2001, "{first}");
    assert_eq!(printed["warnings"][20], "5 more warnings are left out");
}

#[test]
fn a_panic_shows_its_message_and_a_plugins_error_its_hint() {
    assert_contains(act(&Host::new(), "panic", &[]).fails(1), "the tide came in");
    assert_contains(
        act(&Host::new(), "fail", &[]).fails(5),
        "plugin unruly failed: no harbour. Hint: look again",
    );
}

#[test]
fn the_fuel_flag_replaces_the_scaled_amount() {
    assert_contains(act(&Host::new(), "behave", &["--fuel", "100"]).fails(6), "fuel limit of 100.");
}

#[test]
fn fuel_grows_with_the_input() {
    assert_contains(act(&Host::new(), "loop", &[]).fails(6), "fuel limit of 300022000.");
}

#[test]
fn nothing_is_kept_from_the_previous_call() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let mut client = Client::with_flags(&["--allow-private", "--plugin", &wasm("unruly")]);
    let call =
        json!({"url": site.url("/"), "plugin": "unruly", "plugin_options": {"act": "count"}});
    for _ in 0..3 {
        assert_eq!(client.call("get", call.clone())["content"], json!(["1"]));
    }
}

#[test]
fn a_plugin_gets_no_files_environment_or_sockets() {
    let (host, site) = (Host::new(), Site::pages(&[]));
    assert_eq!(act(&host, "env", &[]).ok(), "0 variables, 0 arguments\n");

    let secret = host.write("secret.txt", "harbour");
    for path in [secret.to_str().unwrap(), "secret.txt"] {
        assert_contains(
            act(&host, "read", &["--opt", &format!("target={path}")]).fails(1),
            "No such file",
        );
    }
    let address = format!("target=127.0.0.1:{}", site.port);
    assert_contains(
        act(&host, "connect", &["--opt", &address, "--allow-private"]).fails(1),
        "Permission denied",
    );
}

#[test]
fn what_is_not_a_plugin_is_named_as_such() {
    let host = Host::new();
    let whole = std::fs::read(wasm("unruly")).unwrap();
    let empty_component = b"\0asm\x0d\0\x01\0";
    let with_manifest = |manifest: &str| {
        let content = [b"\x13scrapehost-manifest", manifest.as_bytes()].concat();
        [&empty_component[..], &[0, content.len() as u8], &content].concat()
    };
    let cases: [(&[u8], &str); 7] = [
        (b"<html>", "is not a WebAssembly component"),
        (b"\0asm\x01\0\0\0", "is a core WebAssembly module, not a component"),
        (empty_component, "has no manifest"),
        (&whole[..whole.len() / 2], "is a damaged component"),
        (&with_manifest("name='../x'\nversion='1'\nkind='extractor'"), "must start with a-z"),
        (
            &with_manifest("name='x'\nversion='1'\nkind='extractor'\nhosts=['a.example']"),
            "`hosts` does not apply",
        ),
        (
            &with_manifest("name='x'\nversion='1'\nkind='extractor'"),
            "does not fit the extractor world",
        ),
    ];
    for (bytes, message) in cases {
        host.write("bad.wasm", bytes);
        assert_contains(
            host.run_with_input(&["run", "--plugin", "bad.wasm", "-"], "<p>x</p>").fails(2),
            message,
        );
    }

    std::fs::File::create(host.home().join("huge.wasm")).unwrap().set_len(129 << 20).unwrap();
    assert_contains(
        host.run(&["run", "--plugin", "huge.wasm", "-"]).fails(2),
        "over the size limit of 128 MB",
    );
}

#[test]
fn a_broken_plugin_is_listed_with_its_cause_and_harms_nothing() {
    let (host, site) = (Host::new(), Site::pages(&[("/", "<p>Tide</p>")]));
    host.write("bad.wasm", "<html>");
    let mut client = host.mcp(&["--allow-private", "--plugin", "bad.wasm"]);
    let listed = client.call("list_plugins", json!({}));
    let row =
        listed["plugins"].as_array().unwrap().iter().find(|row| row["name"] == "bad").unwrap();
    assert_contains(&row["error"], "not a WebAssembly component");
    assert_contains(
        client.error("get", json!({"url": site.url("/"), "plugin": "bad"})),
        "plugin bad.wasm is not",
    );
    assert_eq!(client.call("get", json!({"url": site.url("/")}))["content"], json!(["Tide"]));
    assert_contains(client.log(), "bad.wasm");
}

#[test]
fn a_plugin_is_chosen_by_name_and_never_by_path_over_mcp() {
    let site = Site::pages(&[("/", "<p>Tide</p>")]);
    let message =
        Client::new().error("get", json!({"url": site.url("/"), "plugin": wasm("unruly")}));
    assert_contains(message, "there is no plugin named");
    assert!(site.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn compiled_code_is_cached_privately_and_a_damaged_entry_is_rebuilt() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let host = Host::new().env("SCRAPEHOST_CACHE_DIR", "");
    let folder = host.home().join("cache/compiled");
    let run = || act(&host, "count", &[]);
    assert_eq!(run().ok(), "1\n");
    assert_eq!(folder.metadata().unwrap().mode() & 0o777, 0o700);
    let mut files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let entry = files.find(|path| path.extension().unwrap() == "cwasm").unwrap();

    let (first, code) = (entry.metadata().unwrap().ino(), std::fs::read(&entry).unwrap());
    run().ok();
    assert_eq!(entry.metadata().unwrap().ino(), first, "a sound entry is used as it is");

    let mut damaged = code.clone();
    damaged[8192..code.len() / 2].fill(0xCC);
    std::fs::write(&entry, &damaged).unwrap();
    assert_eq!(run().ok(), "1\n");
    assert!(std::fs::read(&entry).unwrap() != damaged);

    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
    let output = run();
    assert_contains(&output.stderr, "other users can write there");
    assert_eq!(output.ok(), "1\n");
}
