//! `--plugin` and `--opt`, for the commands that read with one plugin.

use clap::Args;
use scrapehost_model::Error;
use scrapehost_pipeline::PluginChoice;
use scrapehost_plugins::Origin;
use serde_json::{Map, Value, json};

use super::exit::Failure;
use crate::{Service, Settings};

#[derive(Args, Default)]
pub(super) struct PluginArgs {
    /// The plugin to read with [default: by URL and content type]
    #[arg(long, value_name = "NAME|FILE.wasm")]
    pub(super) plugin: Option<String>,

    /// An option for the plugin (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub(super) opt: Vec<(String, String)>,
}

pub(super) fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.into()))
}

/// No plugin's name has these characters, and every path to one does.
pub(super) fn is_file(plugin: &str) -> bool {
    plugin.contains(['/', '\\', '.'])
}

impl PluginArgs {
    fn file(&self) -> Option<&String> {
        self.plugin.as_ref().filter(|plugin| is_file(plugin))
    }

    /// Has the service load the plugin, if it is a file.
    pub(super) fn load(&self, settings: &mut Settings) {
        settings.plugin_files.splice(..0, self.file().map(Into::into));
    }

    /// The chosen plugin's name, which for a file is in its manifest.
    pub(super) fn name(&self, service: &Service) -> Result<Option<String>, Failure> {
        if self.file().is_none() {
            return Ok(self.plugin.clone());
        }
        require_files(service)?;
        Ok(Some(service.plugins.registry().active()[0].name().into()))
    }

    pub(super) fn to_choice(&self, service: &Service) -> Result<PluginChoice, Failure> {
        Ok(PluginChoice { plugin: self.name(service)?, plugin_options: self.options() })
    }

    /// The plugin's manifest gives each its type. A repeated key makes a list.
    pub(super) fn options(&self) -> Map<String, Value> {
        let value_of = |key: &String| {
            let values: Vec<_> =
                self.opt.iter().filter(|(other, _)| other == key).map(|(_, value)| value).collect();
            if let [only] = values[..] { json!(only) } else { json!(values) }
        };
        self.opt.iter().map(|(key, _)| (key.clone(), value_of(key))).collect()
    }
}

/// Fails if a plugin that `--plugin` named by its file did not load.
pub(super) fn require_files(service: &Service) -> Result<(), Failure> {
    match service.plugins.registry().broken().iter().find(|broken| broken.origin == Origin::File) {
        Some(broken) => Err(Error::from(broken.clone()).into()),
        None => Ok(()),
    }
}
