//! Builds every plugin in plugins/ for wasm32-wasip2, and lists the components and the SDK's
//! sources for embedding.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "wasm32-wasip2";

fn main() {
    if let Err(cause) = build() {
        eprintln!("error: {cause}");
        std::process::exit(1);
    }
}

fn build() -> Result<(), Box<dyn std::error::Error>> {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let root = here.ancestors().nth(3).ok_or("this crate is not inside its workspace")?;
    for input in ["plugins", "sdk", "wit", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    require_target()?;

    let mut names = Vec::new();
    for entry in fs::read_dir(root.join("plugins"))? {
        let entry = entry?;
        if entry.path().join("plugin.toml").exists() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort();

    // OUT_DIR is TARGET/PROFILE/build/CRATE/out. The outer cargo holds the lock on TARGET/PROFILE,
    // so the nested one gets a folder beside it, which all profiles share.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("plugins");
    compile(root, &target_dir, &names)?;

    let mut sources = String::new();
    for path in [
        "wit",
        "sdk/src",
        "sdk/Cargo.toml",
        "sdk/html/src",
        "sdk/html/Cargo.toml",
        "Cargo.toml",
        "Cargo.lock",
        "LICENSE-MIT",
        "LICENSE-APACHE",
    ] {
        list_sources(root, path, &mut sources)?;
    }
    fs::write(out.join("sdk.rs"), format!("&[\n{sources}]"))?;

    let mut list = String::new();
    for name in &names {
        let file = format!("scrapehost_plugin_{}.wasm", name.replace('-', "_"));
        let path = target_dir.join(TARGET).join("plugin").join(file);
        let manifest = root.join("plugins").join(name).join("plugin.toml");
        list += &format!("({name:?}, include_bytes!({manifest:?}), include_bytes!({path:?})),\n");
    }
    Ok(fs::write(out.join("plugins.rs"), format!("&[\n{list}]"))?)
}

fn list_sources(root: &Path, name: &str, list: &mut String) -> std::io::Result<()> {
    let path = root.join(name);
    if path.is_file() {
        *list += &format!("({name:?}, include_str!({path:?})),\n");
        return Ok(());
    }
    let mut children = fs::read_dir(path)?
        .map(|entry| Ok(entry?.file_name()))
        .collect::<std::io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| {
        list_sources(root, &format!("{name}/{}", child.to_string_lossy()), list)
    })
}

fn require_target() -> Result<(), Box<dyn std::error::Error>> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    let libdir = rustc.args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
    if Path::new(String::from_utf8(libdir)?.trim()).exists() {
        return Ok(());
    }
    Err(format!(
        "the built-in plugins need Rust's {TARGET} target. Run: rustup target add {TARGET}"
    )
    .into())
}

fn compile(
    root: &Path,
    target_dir: &Path,
    names: &[String],
) -> Result<(), Box<dyn std::error::Error>> {
    if names.is_empty() {
        return Ok(());
    }
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args(["build", "--locked", "--profile", "plugin", "--target", TARGET]);
    cargo.arg("--target-dir").arg(target_dir);
    cargo.args(names.iter().map(|name| format!("--package=scrapehost-plugin-{name}")));
    // These are meant for the native build. Under clippy the wrapper would lint here a second time.
    for inherited in [
        "RUSTFLAGS",
        "RUSTC_WRAPPER",
        "RUSTC_WORKSPACE_WRAPPER",
        "CLIPPY_ARGS",
        "CARGO_BUILD_BUILD_DIR",
    ] {
        cargo.env_remove(inherited);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128");
    if cargo.stdout(std::io::stderr()).status()?.success() {
        return Ok(());
    }
    Err("the built-in plugins did not compile".into())
}
