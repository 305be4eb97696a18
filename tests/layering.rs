//! The direction of the dependencies between the host's crates.

use std::fs;

use crate::support::repository;

/// From the top down. A crate may depend only on crates that come after it.
const LAYERS: [&str; 13] = [
    "tools", "crawl", "search", "actions", "pipeline", "plugins", "schema", "runtime", "browser",
    "net", "builtin", "platform", "model",
];

/// The packages that `manifest` depends on, in any dependency table of any target.
fn list_dependencies(manifest: &toml::Table) -> Vec<String> {
    let mut packages = Vec::new();
    for (key, table) in manifest.iter().filter_map(|(key, value)| Some((key, value.as_table()?))) {
        if !key.ends_with("dependencies") {
            packages.extend(list_dependencies(table));
            continue;
        }
        for (name, dependency) in table {
            packages.push(
                dependency.get("package").and_then(toml::Value::as_str).unwrap_or(name).into(),
            );
        }
    }
    packages
}

/// The dependencies that the crate `name` may not have.
fn find_violations(name: &str, manifest: &str) -> Vec<String> {
    let index = LAYERS.iter().position(|layer| *layer == name);
    let lower_layers = &LAYERS[index.unwrap_or_else(|| panic!("add {name} to LAYERS")) + 1..];
    let mut packages = list_dependencies(&manifest.parse().unwrap());
    packages.retain(|package| match package.strip_prefix("scrapehost") {
        Some(suffix) => !lower_layers.contains(&suffix.trim_start_matches('-')),
        // The command line and the protocol belong to the binary.
        None => package.starts_with("clap") || package == "rmcp",
    });
    packages
}

#[test]
fn no_crate_depends_on_a_higher_layer() {
    let mut crate_count = 0;
    for entry in fs::read_dir(repository("host/crates")).unwrap().map(Result::unwrap) {
        let Ok(manifest) = fs::read_to_string(entry.path().join("Cargo.toml")) else { continue };
        let name = entry.file_name().into_string().unwrap();
        assert_eq!(find_violations(&name, &manifest), [""; 0], "in {name}");
        crate_count += 1;
    }
    assert_eq!(crate_count, LAYERS.len());
}

#[test]
fn an_upward_dependency_is_found_in_any_table() {
    let manifest = r#"
        dependencies = { scrapehost-net = "1", clap = "4" }
        dev-dependencies = { renamed = { package = "scrapehost-tools" } }
        target.'cfg(unix)'.dependencies = { scrapehost = "1" }
    "#;
    let mut violations = find_violations("pipeline", manifest);
    violations.sort();
    assert_eq!(violations, ["clap", "scrapehost", "scrapehost-tools"]);
}
