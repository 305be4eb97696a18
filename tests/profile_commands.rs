//! `host profile`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Host, Response, Site, assert_contains, assert_not_contains, wait_until};

const COOKIES_TXT: &str = "# Netscape HTTP Cookie File
#HttpOnly_.a.example\tTRUE\t/\tTRUE\t0\tsid\ts3cret=
www.a.example\tFALSE\t/shop\tFALSE\t4102444800\tcart\t\"two items\"
b.example\tFALSE\t/\tFALSE\t0\tempty\t
";

/// The profile that `file` gives, as cookies.txt.
fn import_and_export(file: impl AsRef<[u8]>) -> String {
    let host = Host::new();
    host.run_with_input(&["profile", "import", "work", "-"], file).ok();
    host.run(&["profile", "export", "work"]).ok()
}

/// `/login` sets a cookie and a `localStorage` item. Other pages show both.
fn start_login_site() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/login" => Response::html("<script>localStorage.token = 'café'; fetch('/done')</script>")
            .header("Set-Cookie", "member=ann; HttpOnly"),
        _ => Response::html(format!(
            "<p>{}</p><script>document.write(localStorage.token)</script>",
            request.header("cookie").unwrap_or("anonymous")
        )),
    })
}

#[test]
fn cookies_txt_is_read_as_exporters_write_it() {
    let utf16: Vec<u8> =
        format!("\u{feff}{COOKIES_TXT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(import_and_export(utf16), COOKIES_TXT);
    for variant in [
        COOKIES_TXT.to_owned(),
        format!("\u{feff}{}", COOKIES_TXT.replace('\n', "\r\n\r\n")),
        COOKIES_TXT.replace('\t', "    "),
        COOKIES_TXT.replace("\t0\t", "\t\t"),
        COOKIES_TXT.replace("\t0\t", "\t-1\t").replace("TRUE", "true"),
        COOKIES_TXT.replace("_.a.example", "_A.example").replace("b.example", "b.example:8080"),
        COOKIES_TXT.replace("4102444800", "4102444800000"),
        COOKIES_TXT.replace("4102444800", "15746918400000000"),
        COOKIES_TXT.trim_end().to_owned(),
        format!("{COOKIES_TXT}.a.example\tTRUE\t/\tTRUE\t1000\tsid\texpired\n"),
        format!("{COOKIES_TXT}b.example\tFALSE\t/\tFALSE\t0\tinjected\t1; admin=1\n"),
    ] {
        assert_eq!(import_and_export(&variant), COOKIES_TXT, "{variant:?}");
    }
}

#[test]
fn an_extensions_list_of_cookies_is_read() {
    let cookies = json!([
        {"domain": "a.example", "hostOnly": false, "httpOnly": true, "secure": true, "sameSite": "no_restriction", "name": "sid", "value": "s3cret="},
        {"domain": "www.a.example", "path": "/shop", "expirationDate": 4102444800.25, "sameSite": null, "name": "cart", "value": "\"two items\""},
        {"domain": "b.example", "expires": -1, "name": "empty", "value": ""},
    ]);
    assert_eq!(import_and_export(format!("{cookies:#}")), COOKIES_TXT);
}

#[test]
fn a_malformed_file_imports_nothing_and_is_not_quoted() {
    let host = Host::new();
    for (file, expected) in [
        (format!("{COOKIES_TXT}sid=s3cret"), "line 5: expected 7"),
        (COOKIES_TXT.replace("4102444800", "s3cret"), "line 3: the expiry"),
        (COOKIES_TXT.replace("TRUE", "s3cret"), "line 2: the subdomains field"),
        ("a.example\tFALSE\t/\tFALSE\t5\tsid\ts3cret".into(), "expired"),
        (r#"{"cookies": ["s3cret"]}"#.into(), "cookies[0] must have"),
        (r#"{"cookies": [{"value": "s3cret"#.into(), "invalid JSON"),
        ("SQLite format 3\0".into(), "not UTF-8 text"),
        (" ".repeat((64 << 20) + 1), "64 MiB"),
        (String::new(), "no cookies"),
    ] {
        let error = host.run_with_input(&["profile", "import", "work", "-"], file).fails(2);
        assert_contains(&error, expected);
        assert_not_contains(&error, "s3cret");
    }
    assert_eq!(host.run(&["profile", "list"]).ok(), "");
}

#[test]
fn storage_state_reaches_pages_and_is_exported_unchanged() {
    let (host, site) = (Host::new(), start_login_site());
    let state = json!({
        "cookies": [
            {"name": "member", "value": "ann", "domain": "127.0.0.1", "path": "/", "expires": -1, "httpOnly": true, "secure": false, "sameSite": "Strict"},
            {"name": "chat", "value": "1", "domain": "a.example", "path": "/", "expires": -1, "httpOnly": false, "secure": true, "sameSite": "None", "partitionKey": "https://b.example", "_crHasCrossSiteAncestor": true},
        ],
        "origins": [
            {"origin": site.url(""), "localStorage": [{"name": "token", "value": "潮汐'); 🌊"}]},
            {"origin": "https://site.invalid", "localStorage": [{"name": "__proto__", "value": "é"}, {"name": "empty", "value": ""}]},
        ],
    });
    host.write("in.json", state.to_string());
    host.run(&["profile", "import", "work", "in.json"]).ok();
    assert!(site.requests().is_empty());

    let exported = host.write("out.json", "world-readable");
    host.run(&["profile", "export", "work", "out.json"]).ok();
    assert_eq!(serde_json::from_slice::<Value>(&std::fs::read(&exported).unwrap()).unwrap(), state);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&exported.metadata().unwrap()) & 0o777, 0o600);
    assert_contains(host.run(&["profile", "export", "work"]).stderr, "left out");

    let page = host.run(&["browser", &site.url("/"), "--profile", "work", "--read"]).ok();
    assert_contains(&page, "member=ann");
    assert_contains(&page, "潮汐'); 🌊");
}

#[test]
fn megabytes_of_local_storage_are_imported_whole() {
    let items = (100..250)
        .map(|index| json!({"name": index.to_string(), "value": "潮 tide ".repeat(1500)}));
    let items = Value::from_iter(items);
    let origins = ["https://a.invalid", "https://b.invalid"]
        .map(|origin| json!({"origin": origin, "localStorage": items}));
    let (host, state) = (Host::new(), json!({"cookies": [], "origins": origins}));
    host.run_with_input(&["profile", "import", "work", "-"], state.to_string()).ok();
    let exported = host.run(&["profile", "export", "work", "--format", "playwright"]).ok();
    assert!(serde_json::from_str::<Value>(&exported).unwrap() == state);
}

#[test]
fn profiles_are_listed_and_removed() {
    let host = Host::new();
    host.run_with_input(&["profile", "import", "work", "-"], COOKIES_TXT).ok();
    assert_eq!(
        host.run(&["profile", "list"]).ok(),
        "work\t3 cookies\ta.example, b.example, www.a.example\n"
    );
    assert_contains(host.run(&["profile", "remove", ".."]).fails(2), "name");
    host.run(&["profile", "remove", "work"]).ok();
    for command in ["remove", "export"] {
        assert_contains(
            host.run(&["profile", command, "work"]).fails(2),
            "no profile named `work`",
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn login_opens_a_window_and_saves_the_profile() {
    let site = start_login_site();
    let arguments = ["profile", "login", "work", &site.url("/login")];
    let headless = Host::new().env("DISPLAY", "").env("WAYLAND_DISPLAY", "");
    assert_contains(headless.run(&arguments).fails(1), "host profile import");

    let mut xvfb = Command::new("Xvfb");
    xvfb.args(["-displayfd", "1", "-nolisten", "tcp"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut xvfb = xvfb.spawn().expect("the tests need Xvfb");
    let display = BufReader::new(xvfb.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let host = Host::new().env("DISPLAY", format!(":{display}"));
    let mut login = host.command(&arguments).spawn().unwrap();
    wait_until("the page signs in", || {
        site.requests().iter().any(|request| request.path == "/done")
    });
    let removal = host.run(&["profile", "remove", "work"]);
    writeln!(login.stdin.as_mut().unwrap()).unwrap();
    let output = login.wait_with_output().unwrap();
    xvfb.kill().unwrap();
    xvfb.wait().unwrap();

    assert!(output.status.success(), "{output:?}");
    assert_contains(removal.fails(3), "in use");
    let state = host.run(&["profile", "export", "work", "--format", "playwright"]).ok();
    assert_contains(&state, "\"ann\"");
    assert_contains(&state, "café");
}
