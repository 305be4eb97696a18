//! The cases beside each built-in and example plugin, run by `host plugin test`.

use crate::support::{Host, repository, wasm};

fn run_cases(parent: &str, plugin_of: impl Fn(&str) -> String) {
    let host = Host::new();
    for entry in std::fs::read_dir(repository(parent)).unwrap() {
        let folder = entry.unwrap().path();
        let plugin = plugin_of(folder.file_name().unwrap().to_str().unwrap());
        let output = host.run(&["plugin", "test", folder.to_str().unwrap(), "--plugin", &plugin]);
        assert_eq!(output.code, 0, "{}:\n{}{}", folder.display(), output.stdout, output.stderr);
    }
}

#[test]
fn built_in_plugins_pass_their_cases() {
    run_cases("plugins", str::to_owned);
}

#[test]
fn example_plugins_pass_their_cases() {
    run_cases("examples/plugins", wasm);
}
