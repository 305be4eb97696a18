//! `host plugin`: writing, testing and installing plugins.

mod build;
mod case;
mod install;
mod new;
mod page;
mod show;
mod test;

use std::path::Path;

use clap::Subcommand;
use scrapehost_model::Error;

use super::exit::{Failure, Outcome};
use super::output;
use crate::{Service, Settings};

#[derive(Subcommand)]
#[command(next_help_heading = None)]
pub(super) enum PluginCommand {
    /// Write a small project that builds and passes its test
    New(new::New),
    /// Build a project into NAME.wasm, or stamp its manifest onto any component
    Build(build::Build),
    /// Run the cases beside a plugin in this host, offline
    Test(test::Test),
    /// Install or update a plugin, after showing what it asks for
    Install(install::Install),
    /// List the plugins, broken ones included
    List,
    /// Show a plugin's options, rights and limits
    Info {
        /// The plugin
        name: String,
    },
    /// Remove an installed plugin
    Remove {
        /// The plugin
        name: String,
    },
}

impl PluginCommand {
    pub(super) async fn execute(self, settings: Settings) -> Outcome {
        match self {
            Self::New(new) => new.execute(),
            Self::Build(build) => build.execute(&Service::new(settings)).await,
            Self::Test(test) => test.execute(settings).await,
            Self::Install(install) => install.execute(settings).await,
            Self::List => show::list(&Service::new(settings)),
            Self::Info { name } => show::info(&Service::new(settings), &name),
            Self::Remove { name } => {
                Service::new(settings).plugins.store().remove(&name).map_err(Error::from)?;
                output::note(format!("Removed {name}."));
                Ok(())
            }
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    std::fs::read(path)
        .map_err(|cause| Failure::usage(format!("cannot read {}: {cause}", path.display())))
}

/// Writes a file whole or not at all, and any folders above it.
fn write(path: &Path, content: impl AsRef<[u8]>) -> Outcome {
    let partial = path.with_added_extension("partial");
    (path.parent().map_or(Ok(()), std::fs::create_dir_all))
        .and_then(|()| std::fs::write(&partial, content))
        .and_then(|()| std::fs::rename(&partial, path))
        .map_err(|cause| Failure::io(&format!("write {}", path.display()), cause))
}
