//! `host plugin build`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use clap::Args;
use scrapehost_model::{Error, ErrorKind};
use scrapehost_plugins::{Origin, Plugin, stamp};
use serde_json::Value;
use tokio::process::Command;

use super::{read, write};
use crate::Service;
use crate::cli::exit::{Failure, Outcome};
use crate::cli::output;

const TARGET: &str = "wasm32-wasip2";

#[derive(Args)]
pub(in crate::cli) struct Build {
    /// The folder that holds plugin.toml
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// A component built by other means, in any language, to stamp plugin.toml onto
    #[arg(long, value_name = "FILE.wasm")]
    component: Option<PathBuf>,
}

impl Build {
    pub(super) async fn execute(self, service: &Service) -> Outcome {
        let path = build(service, &self.folder, self.component).await?;
        output::content(&path.display().to_string())
    }
}

/// Builds the project in `folder`, checks the result, and returns its path: `folder/NAME.wasm`.
pub(super) async fn build(
    service: &Service,
    folder: &Path,
    component: Option<PathBuf>,
) -> Result<PathBuf, Failure> {
    let manifest_path = folder.join("plugin.toml");
    let manifest = read(&manifest_path)?;
    let wasm = match component {
        Some(path) => {
            let mut wasm = read(&path)?;
            stamp(&mut wasm, &manifest);
            wasm
        }
        None => read(&compile(folder).await?)?,
    };
    let plugin = Plugin::new(&folder.display().to_string(), wasm.into(), Origin::File)
        .map_err(Error::from)?;
    service.plugins.check_plugin(&plugin).await?;
    let path = folder.join(format!("{}.wasm", plugin.name()));
    write(&path, plugin.wasm())?;
    Ok(path)
}

async fn compile(folder: &Path) -> Result<PathBuf, Failure> {
    if !folder.join("Cargo.toml").exists() {
        let folder = folder.display();
        return Err(Failure::usage(format!(
            "{folder} has no Cargo.toml. For a plugin in another language, pass `host plugin build --component FILE.wasm`"
        )));
    }
    add_target(folder).await?;
    let simd = format!("target.{TARGET}.rustflags = ['-Ctarget-feature=+simd128']");
    let arguments = [
        "build",
        "--release",
        "--target",
        TARGET,
        "--config",
        &simd,
        "--message-format=json-render-diagnostics",
    ];
    let messages = run("cargo", &arguments, folder).await?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut files = artifacts.flat_map(|mut artifact| {
        serde_json::from_value::<Vec<PathBuf>>(artifact["filenames"].take()).unwrap_or_default()
    });
    files.rfind(|file| file.extension().is_some_and(|end| end == "wasm")).ok_or_else(|| {
        Failure::usage(
            "cargo built no .wasm file. Put `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml",
        )
    })
}

async fn add_target(folder: &Path) -> Outcome {
    let libraries = run("rustc", &["--print", "target-libdir", "--target", TARGET], folder).await?;
    if !Path::new(libraries.trim()).exists() {
        output::note(format!("Running `rustup target add {TARGET}`, which plugins are built for."));
        run("rustup", &["target", "add", TARGET], folder).await?;
    }
    Ok(())
}

/// Runs one of Rust's tools, with its messages on our standard error, and returns its output.
async fn run(program: &str, arguments: &[&str], folder: &Path) -> Result<String, Failure> {
    let failed = |cause: String| {
        Failure::Of(ErrorKind::Other, format!("`{program} {}` {cause}", arguments[0]))
    };
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).stdout(Stdio::piped()).kill_on_drop(true);
    let child = command
        .spawn()
        .map_err(|cause| failed(format!("did not start: {cause}. Install Rust with rustup")))?;
    match child.wait_with_output().await {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        _ => Err(failed("failed: see its messages above".into())),
    }
}
