//! Resolves settings, once: flag, then `SCRAPEHOST_*`, then config.toml, then the default.
//!
//! A setting is declared only as a flag. Its variable and its config value are attached to that
//! flag as clap's fallbacks, so all three sources go through the same parser.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::builder::{BoolishValueParser, PathBufValueParser, TypedValueParser};
use clap::{Arg, ArgAction, Command};
use scrapehost_model::{one_line, suggest_name};
use scrapehost_plugins::PluginConfig;
use toml::{Table, Value};

use crate::home::expand_tilde;

/// The subcommand whose flags are settings too, beside those of the root.
const SERVER: &str = "mcp";

/// Variables of Scrapling's server, read so that its client entries need only a new command.
const OTHER_VARIABLES: [(&str, &str); 2] =
    [("executable_path", "SCRAPLING_EXECUTABLE_PATH"), ("auth_token", "SCRAPLING_MCP_AUTH_TOKEN")];

#[derive(Debug, Clone, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub(super) struct ConfigError {
    path: PathBuf,
    problem: String,
}

/// The content of config.toml.
#[derive(Default)]
pub(super) struct Config {
    path: PathBuf,
    /// By flag id, as the text that the flag would be given.
    values: BTreeMap<String, Vec<String>>,
    pub(super) plugins: BTreeMap<String, PluginConfig>,
}

impl Config {
    /// Reads the file and checks it against the flags of `command`. A missing file is an empty config.
    pub(super) fn read(path: &Path, command: fn() -> Command) -> Result<Self, ConfigError> {
        let mut config =
            Self { path: path.into(), values: BTreeMap::new(), plugins: BTreeMap::new() };
        let bytes = match fs::read(path) {
            Ok(bytes) => bytes,
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(config);
            }
            Err(cause) => return Err(config.error(cause.to_string())),
        };
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        // The parser's own display quotes the line, which may hold a token.
        let table: Table = text.parse().map_err(|cause: toml::de::Error| {
            let line = cause.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1;
            config.error(format!("line {line} is not valid TOML: {}", cause.message()))
        })?;
        for (key, value) in table {
            let key = key.to_lowercase().replace('-', "_");
            if key == "plugins" {
                let plugins: BTreeMap<String, PluginConfig> =
                    (value.try_into()).map_err(|cause: toml::de::Error| {
                        config.error(format!("in [plugins]: {}", one_line(&cause.to_string(), 500)))
                    })?;
                config.plugins.extend(
                    plugins.into_iter().map(|(name, plugin)| (name.to_lowercase(), plugin)),
                );
                continue;
            }
            let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            // An empty string is how people leave a setting unset.
            let items = items.iter().filter(|item| item.as_str() != Some(""));
            let texts = items.map(flag_text).collect::<Option<_>>();
            let texts = texts.ok_or_else(|| {
                config.error(format!(
                    "`{key}` is a table. Settings go at the top level, before any [table]"
                ))
            })?;
            if config.values.insert(key.clone(), texts).is_some() {
                return Err(config.error(format!("`{key}` is set twice")));
            }
        }
        config.check_all(&command())?;
        Ok(config)
    }

    fn check_all(&self, command: &Command) -> Result<(), ConfigError> {
        let server = command.find_subcommand(SERVER).into_iter().flat_map(Command::get_arguments);
        let settings: Vec<_> = command.get_arguments().chain(server).collect();
        for (key, values) in &self.values {
            match settings.iter().find(|setting| setting.get_id() == key) {
                Some(setting) => self.check(setting, values)?,
                None => {
                    let known = settings.iter().map(|setting| setting.get_id().as_str());
                    return Err(self
                        .error(format!("`{key}` is not a setting.{}", suggest_name(key, known))));
                }
            }
        }
        Ok(())
    }

    /// `command`, with the environment and this config as the fallbacks of its settings.
    pub(super) fn apply(&self, command: Command) -> Command {
        let command = command.mut_args(|setting| self.attach(setting).global(true));
        command.mut_subcommand(SERVER, |server| server.mut_args(|setting| self.attach(setting)))
    }

    fn attach(&self, mut setting: Arg) -> Arg {
        let id = setting.get_id().to_string();
        let other = OTHER_VARIABLES
            .iter()
            .find(|(setting, _)| *setting == id)
            .map(|(_, name)| name.to_string());
        // Client entries often list a variable and leave it empty.
        let is_set = |name: &String| env::var_os(name).is_some_and(|value| !value.is_empty());
        if let Some(variable) =
            [format!("SCRAPEHOST_{}", id.to_uppercase())].into_iter().chain(other).find(is_set)
        {
            setting = setting.env(variable).hide_env(true);
        }
        if let Some(values) = self.values.get(&id).filter(|values| !values.is_empty()) {
            setting = setting.default_values(values).hide_default_value(true);
        }
        if setting.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
            setting = setting.value_parser(PathBufValueParser::new().map(expand_tilde));
        }
        with_optional_value(setting)
    }

    /// Parses `values` alone, so that a bad one is blamed on the file and not on a flag.
    fn check(&self, setting: &Arg, values: &[String]) -> Result<(), ConfigError> {
        let id = setting.get_id();
        if values.len() > 1 && !matches!(setting.get_action(), ArgAction::Append) {
            return Err(self.error(format!("`{id}` takes one value, not a list")));
        }
        let parser = with_optional_value(setting.clone()).get_value_parser().clone();
        let alone = Arg::new(id)
            .action(ArgAction::Append)
            .value_parser(parser)
            .value_delimiter(setting.get_value_delimiter());
        let arguments = ["host", "--"].into_iter().chain(values.iter().map(String::as_str));
        Command::new("host").arg(alone).try_get_matches_from(arguments).map(drop).map_err(|error| {
            let cause = std::error::Error::source(&error)
                .map_or_else(|| error.kind().to_string(), ToString::to_string);
            self.error(format!("`{id}` is not valid: {cause}. `host --help` describes it"))
        })
    }

    fn error(&self, problem: String) -> ConfigError {
        ConfigError { path: self.path.clone(), problem }
    }
}

/// Lets a switch take `=false`, to override the config, and `1` or `yes` from the environment.
fn with_optional_value(setting: Arg) -> Arg {
    if !matches!(setting.get_action(), ArgAction::SetTrue) {
        return setting;
    }
    let setting = if setting.get_default_values().is_empty() {
        setting.default_value("false")
    } else {
        setting
    };
    (setting
        .action(ArgAction::Set)
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true"))
    .value_parser(BoolishValueParser::new())
    .value_name("BOOL")
    .hide_default_value(true)
    .hide_possible_values(true)
}

fn flag_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Array(_) | Value::Table(_) => None,
        scalar => Some(scalar.to_string()),
    }
}
