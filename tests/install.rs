//! Installing plugins: sources, consent, the store, and a running server's view of it.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use scrapehost_net::{Net, NetSettings};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{
    Client, Host, Response, Site, assert_contains, assert_not_contains, text_of, wait_until, wasm,
};

/// Stamps a manifest onto the `unruly` component, and returns the new file's path.
fn variant(host: &Host, name: &str, version: &str, act: &str, more: &str) -> String {
    let options = format!(
        "[options]\nact = {{ type = 'string', default = '{act}' }}\ntarget = {{ type = 'string', default = '' }}"
    );
    host.write(
        &format!("{version}/plugin.toml"),
        format!("name = '{name}'\nversion = '{version}'\nkind = 'extractor'\n{more}\n{options}"),
    );
    host.run(&["plugin", "build", version, "--component", &wasm("unruly")]).ok().trim().into()
}

fn listed(client: &mut Client, name: &str) -> Value {
    let plugins = client.call("list_plugins", json!({}));
    plugins["plugins"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name)
        .cloned()
        .unwrap_or_default()
}

fn stored(host: &Host, ending: &str) -> Vec<std::path::PathBuf> {
    let files = std::fs::read_dir(host.home().join("data/plugins")).into_iter().flatten();
    files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.to_str().unwrap().ends_with(ending))
        .collect()
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

#[test]
fn installing_shows_what_is_asked_and_needs_consent() {
    let host = Host::new();
    let file = variant(
        &host,
        "markdown",
        "1",
        "count",
        "content_types = ['text/csv']\nlimits = { memory_mb = 2000 }",
    );
    let request = host.run_with_input(&["plugin", "install", &file], "y\n").fails(3);
    for part in ["text/csv", "replace the built-in: plugin markdown", "memory_mb = 2000", "--yes"] {
        assert_contains(&request, part);
    }
    assert!(stored(&host, "").is_empty());

    host.run(&["plugin", "install", &file, "--yes"]).ok();
    assert_eq!(host.run_with_input(&["run", "--content-type", "text/csv", "-"], "a,b").ok(), "1\n");
    assert_contains(host.run(&["plugin", "info", "markdown"]).ok(), "markdown 1 (installed)");
    host.run(&["plugin", "remove", "markdown"]).ok();
    assert_contains(host.run(&["plugin", "info", "markdown"]).ok(), "(built-in)");
    assert!(stored(&host, ".wasm").is_empty());
}

#[test]
fn an_update_needs_consent_only_for_more() {
    let host = Host::new();
    host.run(&[
        "plugin",
        "install",
        "--yes",
        &variant(&host, "tide", "1", "count", "content_types = ['text/csv']"),
    ])
    .ok();
    host.run(&[
        "plugin",
        "install",
        &variant(&host, "tide", "2", "env", "content_types = ['text/csv']"),
    ])
    .ok();
    let greedy = variant(&host, "tide", "3", "env", "content_types = ['text/csv', 'text/html']");
    let request = host.run(&["plugin", "install", &greedy]).fails(3);
    assert_contains(&request, "text/html");
    assert_not_contains(&request, "text/csv");
    assert_contains(host.run(&["plugin", "info", "tide"]).ok(), "tide 2 ");
    assert_eq!(stored(&host, ".wasm").len(), 1);
}

#[test]
fn a_manifest_must_agree_with_the_exports() {
    let host = Host::new();
    host.write("p/plugin.toml", "name = 'liar'\nversion = '1'\nkind = 'search-provider'");
    assert_contains(
        host.run(&["plugin", "build", "p", "--component", &wasm("unruly")]).fails(2),
        "does not fit the search-provider world",
    );
}

#[test]
fn a_running_server_sees_each_change_and_calls_under_way_keep_their_code() {
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    let site = Site::new(move |request| {
        if request.path == "/slow" {
            held.lock().unwrap().recv().ok();
        }
        Response::html("<p>Tide</p>")
    });
    let host = Host::new();
    let mut client = host.mcp(&["--allow-private"]);
    let get = |path: &str| json!({"url": site.url(path), "plugin": "tide"});
    assert_contains(client.error("get", get("/")), "no plugin named");

    host.run(&["plugin", "install", "--yes", &variant(&host, "tide", "1", "count", "")]).ok();
    assert_eq!(listed(&mut client, "tide")["options"]["act"]["default"], "count");
    let slow = client.begin("get", get("/slow"));
    wait_until("the slow call starts", || !site.requests().is_empty());

    host.run(&["plugin", "install", &variant(&host, "tide", "2", "env", "")]).ok();
    assert_contains(&client.call("get", get("/"))["content"], "0 variables");
    host.run(&["plugin", "remove", "tide"]).ok();
    assert!(listed(&mut client, "tide").is_null());

    drop(release);
    assert!(text_of(&client.reply(slow)["result"]).ends_with("\n1"));
}

#[test]
fn a_swapped_file_or_a_withdrawn_grant_breaks_that_plugin_alone() {
    let host = Host::new();
    host.run(&[
        "plugin",
        "install",
        "--yes",
        &variant(&host, "tide", "1", "count", "content_types = ['text/csv']"),
    ])
    .ok();
    let mut client = host.mcp(&[]);
    assert!(listed(&mut client, "tide")["error"].is_null());

    let [record, component] = [".toml", ".wasm"].map(|ending| stored(&host, ending).remove(0));
    let text = std::fs::read_to_string(&record).unwrap();
    for (changed, cause) in [
        (text.replace("text/csv", "text/x"), "asks for more than it was granted"),
        (text.replace("format = 1", "format = 22"), "from a newer Scrapehost"),
        ("[".into(), "cannot be read"),
    ] {
        std::fs::write(&record, changed).unwrap();
        assert_contains(&listed(&mut client, "tide")["error"], cause);
    }
    std::fs::write(&record, text).unwrap();
    std::fs::copy(
        host.home().join(variant(&host, "tide", "2", "env", "content_types = ['text/csv']")),
        component,
    )
    .unwrap();
    assert_contains(&listed(&mut client, "tide")["error"], "not the file that was consented to");
    assert_contains(host.run(&["plugin", "list"]).ok(), "BROKEN");
    assert_eq!(
        host.run_with_input(&["run", "--plugin", "markdown", "-"], "<p>Tide").ok(),
        "Tide\n"
    );
    host.run(&["plugin", "remove", "tide"]).ok();
}

#[test]
fn a_store_in_format_1_opens() {
    let (host, component) = (Host::new(), std::fs::read(wasm("unruly")).unwrap());
    let digest = sha256(&component);
    host.write(&format!("data/plugins/unruly.{digest}.wasm"), component);
    host.write("data/plugins/unruly.toml", format!("format = 1\nsha256 = \"{digest}\"\nsource = \"x\"\n\n[grants]\nkind = [\"extractor\"]\n"));
    assert_eq!(
        host.run_with_input(&["run", "--plugin", "unruly", "--opt", "act=count", "-"], "x").ok(),
        "1\n"
    );
}

#[test]
fn a_name_cannot_leave_the_store() {
    let host = Host::new();
    let victim = host.write("data/victim.toml", "");
    assert_contains(host.run(&["plugin", "remove", "../victim"]).fails(2), "no plugin named");
    assert!(victim.exists());
    host.write("p/plugin.toml", "name = '../x'\nversion = '1'\nkind = 'extractor'");
    assert_contains(
        host.run(&["plugin", "build", "p", "--component", &wasm("unruly")]).fails(2),
        "must start with a-z",
    );
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_plugin_or_the_new_one() {
    let host = Host::new();
    let files = [variant(&host, "tide", "1", "count", ""), variant(&host, "tide", "2", "env", "")];
    let started = std::time::Instant::now();
    host.run(&["plugin", "install", "--yes", &files[0]]).ok();
    let (whole, mut random) = (started.elapsed(), fastrand::Rng::with_seed(3));
    for round in 1..=30 {
        let mut install = host.command(&["plugin", "install", &files[round % 2]]).spawn().unwrap();
        std::thread::sleep(whole.mul_f64(0.4 + 0.7 * random.f64()));
        install.kill().unwrap();
        install.wait().unwrap();
        let output = host.run_with_input(&["run", "--plugin", "tide", "-"], "x").ok();
        assert!(output == "1\n" || output.starts_with("0 variables"), "{output}");
    }
    host.run(&["plugin", "install", &files[0]]).ok();
    assert_eq!(stored(&host, "").len(), 3, "a record, a component and the lock");
}

#[test]
fn a_download_needs_the_right_digest() {
    let (host, component) = (Host::new(), std::fs::read(wasm("unruly")).unwrap());
    let digest = sha256(&component);
    let site = Site::new(move |_| Response::new("application/wasm", component.clone()));
    let url = site.url("/unruly.wasm?token=hunter2");
    assert_contains(host.run(&["plugin", "install", "--yes", &url]).fails(2), "--sha256");
    assert_contains(
        host.run(&["plugin", "install", "--yes", &url, "--sha256", &sha256(b"")]).fails(3),
        &digest,
    );
    assert!(stored(&host, "").is_empty());
    host.run(&["plugin", "install", "--yes", &url, "--sha256", &digest.to_uppercase()]).ok();
    let info = host.run(&["plugin", "info", "unruly"]).ok();
    assert_contains(&info, &site.url("/unruly.wasm"));
    assert_not_contains(&info, "hunter2");
}

/// A real OCI registry on loopback.
struct Registry {
    process: Child,
    address: String,
}

impl Registry {
    fn start(host: &Host) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let storage = host.home().join("registry");
        let config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": storage}}, "http": {"addr": address}});
        let config = host.write("registry.yml", config.to_string());
        let start = |program| {
            Command::new(program)
                .arg("serve")
                .arg(&config)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
        };
        let process = start("docker-registry")
            .or_else(|_| start("registry"))
            .expect("scripts/test installs a registry");
        wait_until("the registry listens", || std::net::TcpStream::connect(&address).is_ok());
        Self { process, address }
    }

    fn send(
        &self,
        method: http::Method,
        url: &str,
        content_type: &str,
        body: &[u8],
    ) -> scrapehost_net::Response {
        let mut request = scrapehost_net::Request::api(url.parse().unwrap());
        request.allow = vec![self.address.parse().unwrap()];
        (request.method, request.body) = (method, Some(body.to_vec().into()));
        request.headers.insert("content-type", content_type.parse().unwrap());
        let net = Net::new(NetSettings::default());
        let response = tokio::runtime::Runtime::new().unwrap().block_on(net.send(request)).unwrap();
        assert!(response.status < 300, "{}", String::from_utf8_lossy(&response.body));
        response
    }

    fn push(&self, tag: &str, layer_type: &str, layer: &[u8]) {
        let base = format!("http://{}/v2/plugins/unruly", self.address);
        let blob = |media_type: &str, bytes: &[u8]| {
            let digest = format!("sha256:{}", sha256(bytes));
            let upload = self.send(
                http::Method::POST,
                &format!("{base}/blobs/uploads/"),
                "application/octet-stream",
                b"",
            );
            let target =
                format!("{}&digest={digest}", upload.headers["location"].to_str().unwrap());
            self.send(http::Method::PUT, &target, "application/octet-stream", bytes);
            json!({"mediaType": media_type, "digest": digest, "size": bytes.len()})
        };
        let media_type = "application/vnd.oci.image.manifest.v1+json";
        let config = blob("application/vnd.wasm.config.v0+json", b"{}");
        let manifest = json!({"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": [blob(layer_type, layer)]});
        self.send(
            http::Method::PUT,
            &format!("{base}/manifests/{tag}"),
            media_type,
            manifest.to_string().as_bytes(),
        );
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

#[test]
fn a_plugin_installs_from_an_oci_registry() {
    let host = Host::new();
    let registry = Registry::start(&host);
    registry.push("1", "application/wasm", &std::fs::read(wasm("unruly")).unwrap());
    registry.push("image", "application/vnd.oci.image.layer.v1.tar", b"not wasm");
    let install = |tag: &str, more: &[&str]| {
        host.run(
            &[
                &[
                    "plugin",
                    "install",
                    "--yes",
                    &format!("oci://{}/plugins/unruly:{tag}", registry.address),
                ],
                more,
            ]
            .concat(),
        )
    };
    assert_contains(install("2", &[]).fails(4), "cannot download");
    assert_contains(install("image", &[]).fails(2), "no wasm layer");
    assert_contains(install("1", &["--block-host", "127.0.0.1"]).fails(3), "block list");
    install("1", &[]).ok();
    assert_eq!(
        host.run_with_input(&["run", "--plugin", "unruly", "--opt", "act=count", "-"], "x").ok(),
        "1\n"
    );
}
