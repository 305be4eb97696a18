//! The values of one plugin's settings: config.toml, then its variable, then the manifest's default.

use std::collections::BTreeMap;

use scrapehost_model::{Error, Result, suggest_name};
use scrapehost_runtime::{LimitOverrides, Plugin};
use serde::Deserialize;
use serde_json::Value;

use crate::PluginHost;

/// One `[plugins.NAME]` table of config.toml.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct PluginConfig {
    /// Overrides of the plugin's limits.
    #[serde(default)]
    pub limits: LimitOverrides,
    /// Values for the settings in its manifest.
    #[serde(flatten)]
    pub settings: BTreeMap<String, Value>,
}

pub(crate) struct SettingValue {
    pub(crate) text: String,
    /// False for the manifest's default, which the plugin's author chose.
    pub(crate) from_operator: bool,
}

impl PluginHost {
    /// Whether the operator gave `plugin` any setting. An invalid one counts, so that it is reported.
    pub fn is_configured(&self, plugin: &Plugin) -> bool {
        let values = self.resolve_settings(plugin);
        values.map_or(true, |values| values.values().any(|value| value.from_operator))
    }

    /// The values that the operator gave to the secret settings of `plugin`.
    pub fn read_secrets(&self, plugin: &Plugin) -> Result<BTreeMap<String, String>> {
        let values = self.resolve_settings(plugin)?.into_iter();
        let secrets = values
            .filter(|(name, value)| value.from_operator && plugin.manifest.settings[name].secret);
        Ok(secrets.map(|(name, value)| (name, value.text)).collect())
    }

    /// The settings of `plugin` that have a value. A blank counts as none.
    pub(crate) fn resolve_settings(
        &self,
        plugin: &Plugin,
    ) -> Result<BTreeMap<String, SettingValue>> {
        let declared = &plugin.manifest.settings;
        let mut configured = BTreeMap::new();
        for (key, value) in
            self.0.settings.configs.get(plugin.name()).iter().flat_map(|config| &config.settings)
        {
            let invalid = |problem: String| {
                Error::invalid(format!("`{key}` in [plugins.{}] {problem}", plugin.name()))
            };
            let normalize_name = |name: &str| name.to_lowercase().replace('-', "_");
            let name = declared
                .keys()
                .find(|name| normalize_name(name) == normalize_name(key))
                .ok_or_else(|| {
                    let names = declared.keys().map(String::as_str);
                    let (suggestion, names) =
                        (suggest_name(key, names.clone()), Vec::from_iter(names));
                    invalid(format!(
                        "is not one of its settings ({}).{suggestion}",
                        names.join(", ")
                    ))
                })?;
            configured.insert(
                name,
                format_value(value).ok_or_else(|| invalid("cannot be a table".into()))?,
            );
        }
        let non_blank = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let values = declared.iter().filter_map(|(name, setting)| {
            // npm, for example, reads its variables in either case.
            let variables = setting
                .env
                .iter()
                .filter(|_| !self.0.settings.hermetic)
                .flat_map(|name| [name.clone(), name.to_lowercase()]);
            let mut candidates =
                configured.remove(name).into_iter().chain(variables.flat_map(std::env::var));
            let value = match candidates.find_map(non_blank) {
                Some(text) => SettingValue { text, from_operator: true },
                None => SettingValue { text: setting.default.clone()?, from_operator: false },
            };
            Some((name.clone(), value))
        });
        Ok(values.collect())
    }
}

/// The text of a scalar, or of a list with its items joined by commas.
fn format_value(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => {
            Some(items.iter().map(format_value).collect::<Option<Vec<_>>>()?.join(","))
        }
        Value::Object(_) => None,
        scalar => Some(scalar.to_string()),
    }
}
