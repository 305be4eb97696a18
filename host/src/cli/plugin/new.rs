//! `host plugin new`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use scrapehost_plugins::PluginName;
use toml_edit::{Array, DocumentMut, value};

use super::write;
use crate::cli::exit::{Failure, Outcome};
use crate::cli::output;

/// The folder, inside a new project, of its copy of the SDK.
const SDK_FOLDER: &str = "scrapehost";

#[derive(Args)]
pub(in crate::cli) struct New {
    /// The folder to create. Its last part is the plugin's name
    #[arg(value_name = "NAME")]
    folder: PathBuf,

    /// What the plugin does
    #[arg(long, value_enum, ignore_case = true, default_value = "extractor")]
    kind: Template,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    Extractor,
    ActionStep,
    SiteAdapter,
    SearchProvider,
}

/// The paths and texts of some files in a folder of templates/.
macro_rules! files {
    ($folder:literal: $($path:literal),*) => {
        &[$(($path, include_str!(concat!("../../../../templates/", $folder, "/", $path)))),*]
    };
}

impl Template {
    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Extractor => files!("extractor": "plugin.toml", "src/lib.rs", "cases/basic.toml"),
            Self::ActionStep => {
                files!("action-step": "plugin.toml", "src/lib.rs", "cases/basic.toml")
            }
            Self::SiteAdapter => {
                files!("site-adapter": "plugin.toml", "src/lib.rs", "cases/basic.toml", "cases/basic/page.http")
            }
            Self::SearchProvider => {
                files!("search-provider": "plugin.toml", "src/lib.rs", "cases/basic.toml", "cases/basic/results.http")
            }
        }
    }
}

impl New {
    pub(super) fn execute(self) -> Outcome {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = PluginName::try_from(name).map_err(Failure::usage)?;
        if self.folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Failure::usage(format!(
                "{} already holds files. Choose another name",
                self.folder.display()
            )));
        }
        let shared = [
            ("Cargo.toml", include_str!("../../../../templates/Cargo.toml.in")),
            (".gitignore", "/target\n/*.wasm\n"),
        ];
        for (path, text) in shared.iter().chain(self.kind.files()) {
            write(&self.folder.join(path), text.replace("PLUGIN_NAME", name.as_str()))?;
        }
        write_sdk(&self.folder)?;
        let folder = self.folder.display();
        output::note(format!(
            "Created {folder}. Edit src/lib.rs and plugin.toml there, then:\n  host plugin test {folder}\n  host plugin install {folder}"
        ));
        Ok(())
    }
}

/// Writes the copy of the SDK that this binary carries, with the versions that it was tested on.
fn write_sdk(project: &Path) -> Outcome {
    let sdk = project.join(SDK_FOLDER);
    scrapehost_builtin::SDK.iter().try_for_each(|&(path, text)| match path {
        "Cargo.lock" => write(&project.join(path), text),
        "Cargo.toml" => write(&sdk.join(path), sdk_workspace(text)),
        _ => write(&sdk.join(path), text),
    })
}

/// Scrapehost's workspace manifest, from which the SDK's crates inherit, without the host.
fn sdk_workspace(manifest: &str) -> String {
    let mut manifest: DocumentMut = manifest.parse().expect("this binary was built from it");
    manifest.remove("profile");
    manifest["workspace"]["members"] = value(Array::from_iter(["sdk", "sdk/html"]));
    manifest["workspace"]["default-members"] = manifest["workspace"]["members"].clone();
    if let Some(dependencies) = manifest["workspace"]["dependencies"].as_table_mut() {
        dependencies.retain(|_, dependency| !dependency.to_string().contains("host/crates"));
    }
    manifest.to_string()
}
