//! `host plugin test`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use scrapehost_model::ErrorKind;
use scrapehost_net::NetRule;
use scrapehost_plugins::{Kind, Plugin};

use super::build::build;
use super::case::Case;
use super::{read, write};
use crate::cli::exit::{Failure, Outcome};
use crate::cli::output;
use crate::cli::plugin_args::PluginArgs;
use crate::{Service, Settings};

/// The value of `--record` here, as against one from the environment or config.toml.
const RECORD_CASES: &str = "<cases>";

#[derive(Args)]
pub(in crate::cli) struct Test {
    /// The folder that holds plugin.toml and cases/
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// Test this plugin, and build nothing
    #[arg(long, value_name = "NAME|FILE.wasm")]
    plugin: Option<String>,

    /// Run only the cases whose names hold this text
    #[arg(long, value_name = "TEXT")]
    case: Option<String>,

    /// Use the network, and save each case's exchanges and output as what to expect
    // It shadows the setting `--record DIR`, and clap has the two share one value.
    #[arg(long, num_args = 0, default_missing_value = RECORD_CASES)]
    record: Option<PathBuf>,
}

impl Test {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        let cases = self.cases()?;
        let choice = match self.plugin.clone() {
            Some(plugin) => plugin,
            None => build(&Service::new(settings.clone()), &self.folder, None)
                .await?
                .display()
                .to_string(),
        };
        let choice = PluginArgs { plugin: Some(choice), ..PluginArgs::default() };
        choice.load(&mut settings);
        let service = Service::new(settings.clone());
        let name = choice.name(&service)?.unwrap_or_default();
        let plugins = service.plugins.registry();
        let plugin = plugins
            .get(&name)
            .ok_or_else(|| Failure::usage(format!("there is no plugin named {name:?}")))?;

        // A case must give the same result for everyone, so of the user's own settings only the
        // secrets count, and only when recording.
        let secrets =
            if self.records() { service.plugins.read_secrets(plugin)? } else { BTreeMap::new() };
        let mut failed = 0;
        for path in &cases {
            let label = path.file_stem().unwrap_or_default().display();
            match self.run(plugin, Case::open(path)?, &secrets, settings.clone()).await? {
                None => output::content(&format!(
                    "{} {label}",
                    if self.records() { "saved" } else { "ok   " }
                ))?,
                Some(difference) => {
                    failed += 1;
                    output::content(&format!("FAIL  {label}\n{difference}"))?;
                }
            }
        }
        output::content(&format!("{} passed, {failed} failed", cases.len() - failed))?;
        match failed {
            0 => Ok(()),
            _ => Err(Failure::Of(
                ErrorKind::Other,
                "not every case passed. If the new output is right, save it with --record".into(),
            )),
        }
    }

    fn records(&self) -> bool {
        self.record.as_deref() == Some(Path::new(RECORD_CASES))
    }

    fn cases(&self) -> Result<Vec<PathBuf>, Failure> {
        let folder = self.folder.join("cases");
        let is_wanted = |path: &PathBuf| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            path.extension().is_some_and(|end| end == "toml")
                && self.case.as_ref().is_none_or(|part| name.contains(part))
        };
        let mut cases: Vec<_> = files_in(&folder).filter(is_wanted).collect();
        cases.sort();
        match cases.is_empty() {
            true => Err(Failure::usage(format!("there is no case to run in {}", folder.display()))),
            false => Ok(cases),
        }
    }

    /// Runs one case in a service of its own, and returns what was wrong with its outcome.
    async fn run(
        &self,
        plugin: &Plugin,
        mut case: Case,
        secrets: &BTreeMap<String, String>,
        mut settings: Settings,
    ) -> Result<Option<String>, Failure> {
        let config = settings.plugins.entry(plugin.name().into()).or_default();
        config.settings = case.settings.clone();
        config
            .settings
            .extend(secrets.iter().map(|(name, secret)| (name.clone(), secret.as_str().into())));

        settings.hermetic = true;

        let scratch =
            tempfile::tempdir().map_err(|cause| Failure::io("create a temporary folder", cause))?;
        (settings.record, settings.replay) = match (plugin.manifest.kind, self.records()) {
            (Kind::ActionStep, _) => case.serve().await.map(|()| (None, None))?,
            (_, true) => (Some(scratch.path().into()), None),
            (_, false) if case.recordings().is_dir() => (None, Some(case.recordings())),
            (_, false) => (None, Some(scratch.path().into())),
        };
        settings.allow_net.extend(case.url.as_ref().map(NetRule::for_url));

        let service = Service::new(settings);
        let outcome = case.run(&service, plugin).await;
        service.shut_down().await;
        let outcome = outcome?.map_err(|error| error.to_string());
        if self.records() && (outcome.is_ok() || case.difference(&outcome).is_none()) {
            replace_recordings(scratch.path(), &case.recordings())?;
            case.save(outcome.as_deref().ok(), secrets.keys().cloned())?;
        }
        Ok(case.difference(&outcome))
    }
}

fn replace_recordings(new: &Path, folder: &Path) -> Outcome {
    for old in files_in(folder).filter(|path| path.extension().is_some_and(|end| end == "http")) {
        fs::remove_file(&old)
            .map_err(|cause| Failure::io(&format!("remove {}", old.display()), cause))?;
    }
    files_in(new).try_for_each(|path| {
        write(&folder.join(path.file_name().unwrap_or_default()), read(&path)?)
    })
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
