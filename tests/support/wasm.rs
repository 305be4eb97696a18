//! Builds the workspace's test and example plugins.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use super::repository;

/// The path of this package's component, which is built on first use.
pub fn wasm(package: &str) -> String {
    build(package, "--lib", &package.replace('-', "_"))
}

/// The same for one of a package's example targets.
pub fn example_wasm(package: &str, example: &str) -> String {
    build(package, "--examples", &format!("examples/{example}"))
}

fn build(package: &str, targets: &str, stem: &str) -> String {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

    // The built-in plugins' folder and flags, so that the SDK is not compiled again.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("plugins");
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.contains(package) {
        let output = Command::new(env!("CARGO"))
            .args([
                "build",
                "--profile",
                "plugin",
                "--target",
                "wasm32-wasip2",
                "--package",
                package,
            ])
            .args([targets, "--target-dir"])
            .arg(&target)
            .current_dir(repository(""))
            .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128")
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        built.insert(package.into());
    }
    let file = format!("wasm32-wasip2/plugin/{stem}.wasm");
    target.join(file).to_str().unwrap().into()
}
