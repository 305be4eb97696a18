//! `host plugin install`.

use std::io::{self, IsTerminal};
use std::path::Path;

use clap::Args;
use scrapehost_model::{Error, ErrorKind};
use scrapehost_plugins::{Grants, Origin, Plugin, Remote};

use super::build::build;
use crate::cli::exit::{Failure, Outcome};
use crate::cli::output;
use crate::{Service, Settings};

#[derive(Args)]
pub(in crate::cli) struct Install {
    /// A .wasm file, a project folder, an HTTPS URL, or oci://REGISTRY/NAME:TAG
    source: String,

    /// The file's expected digest. Required with a URL
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,

    /// Consent without being asked
    #[arg(long, short)]
    yes: bool,
}

impl Install {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        let remote = Remote::parse(self.source.trim())?;
        if matches!(remote, Some(Remote::File(_))) && self.sha256.is_none() {
            return Err(Failure::usage(
                "a URL needs --sha256, with the digest that the plugin's author published",
            ));
        }
        settings.allow_net.extend(remote.as_ref().map(Remote::to_net_rule));
        let service = Service::new(settings);

        let (plugin, source) = match remote {
            Some(remote) => {
                let (source, wasm) = (remote.to_string(), remote.download(&service.plugins).await?);
                (Plugin::new(&source, wasm.into(), Origin::Installed), source)
            }
            None => {
                let path = Path::new(&self.source);
                let file = if path.is_dir() {
                    self.build_project(&service, path).await?
                } else {
                    path.into()
                };
                let source = std::path::absolute(path).unwrap_or_else(|_| path.into());
                (Plugin::open(&file, Origin::Installed), source.display().to_string())
            }
        };
        let plugin = plugin.map_err(Error::from)?;
        self.check_digest(&plugin)?;
        service.plugins.check_plugin(&plugin).await?;

        let asked = Grants::requested(&plugin.manifest, &service.plugins.registry());
        let before = service.plugins.store().read_record(plugin.name()).ok();
        let title = format!("{} {}", plugin.name(), plugin.manifest.version.escape_debug());
        output::note(format!(
            "{title}: {}\nsha256 {}",
            plugin.manifest.description.escape_debug(),
            plugin.digest()
        ));
        match before.as_ref().map(|record| asked.difference(&record.grants)) {
            None => self.ask(&format!("It asks to:\n{asked}"))?,
            Some(more) if !more.is_empty() => {
                self.ask(&format!("This update also asks to:\n{more}"))?
            }
            Some(_) => {}
        }
        service.plugins.store().install(&plugin, source, asked).map_err(Error::from)?;
        output::note(format!(
            "{} {title}.",
            if before.is_some() { "Updated" } else { "Installed" }
        ));
        Ok(())
    }

    /// Only the built plugin is sandboxed: a build runs the project's own build scripts.
    async fn build_project(
        &self,
        service: &Service,
        folder: &Path,
    ) -> Result<std::path::PathBuf, Failure> {
        output::note(format!("Building {} with cargo, which is not sandboxed.", folder.display()));
        build(service, folder, None).await
    }

    fn check_digest(&self, plugin: &Plugin) -> Outcome {
        // Digests are copied as `sha256:HEX`, and as lines of sha256sum's output.
        let expected =
            self.sha256.as_deref().map(|text| text.split_whitespace().next().unwrap_or_default());
        match expected.map(|hex| hex.trim_start_matches("sha256:")) {
            Some(expected) if !expected.eq_ignore_ascii_case(plugin.digest()) => Err(Failure::Of(
                ErrorKind::Denied,
                format!(
                    "the file's digest is {}, not {expected}. Nothing was installed",
                    plugin.digest()
                ),
            )),
            _ => Ok(()),
        }
    }

    fn ask(&self, request: &str) -> Outcome {
        output::note(request.trim_end());
        if self.yes {
            return Ok(());
        }
        let mut answer = String::new();
        if io::stdin().is_terminal() {
            output::note("Allow this? [y/N]");
            io::stdin()
                .read_line(&mut answer)
                .map_err(|cause| Failure::io("read the answer", cause))?;
        }
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Failure::Of(
                ErrorKind::Denied,
                "nothing was installed, for want of consent. In a script, pass --yes".into(),
            )),
        }
    }
}
