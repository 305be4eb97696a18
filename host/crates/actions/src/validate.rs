//! Validates a whole chain before its first step runs, and finds each step's plugin.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use scrapehost_browser::{Page, check_keys, destination, upload_path};
use scrapehost_model::{Error, Result, Warnings, suggest_name};
use scrapehost_plugins::{Fault, Kind, Origin, Plugin, PluginError};
use scrapehost_schema as schema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::{Action, ActionRunner};

/// The schemas of the fields that every step has.
static COMMON_FIELD_SCHEMAS: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "type": {"type": "string"},
        "timeout": {"type": "integer", "minimum": 0, "maximum": 120_000},
        "description": {"type": "string"},
        "continueOnError": {"type": "boolean", "default": false},
        "retries": {"type": "integer", "minimum": 0, "maximum": 5, "default": 1},
        "captureAfter": {"type": "boolean", "default": false},
    })
});

/// The fields that the host acts on.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommonFields {
    #[serde(rename = "type")]
    pub step_type: String,
    pub timeout: Option<u64>,
    pub description: Option<String>,
    pub continue_on_error: bool,
    pub capture_after: bool,
}

/// A step that has passed validation.
#[derive(Clone)]
pub struct ValidStep {
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) common: CommonFields,
    /// All of its fields, coerced and with defaults, as the plugin receives them.
    pub(crate) fields: Value,
    pub(crate) delay_after: Duration,
    /// Its position in the arguments, for messages.
    path: String,
}

impl ValidStep {
    /// The step's `type`.
    pub fn step_type(&self) -> &str {
        &self.common.step_type
    }

    /// Whether its result may be long, and so gets a share of the reply's budget.
    pub fn returns_text(&self) -> bool {
        matches!(self.step_type(), "snapshot" | "executeJavaScript")
            || self.plugin.origin != Origin::BuiltIn
    }

    /// Lowers the step's own `timeout` to `max_timeout`.
    pub fn limit_timeout(&mut self, max_timeout: Duration) {
        let max_ms = max_timeout.as_millis() as u64;
        if self.common.timeout > Some(max_ms) {
            self.common.timeout = Some(max_ms);
            self.fields["timeout"] = max_ms.into();
        }
    }

    /// The values of the fields whose `x-role` in the manifest is `role`.
    pub(crate) fn values_with_role(&self, role: &str) -> impl Iterator<Item = &Value> {
        let declared = self.plugin.manifest.steps.get(self.step_type()).map(|step| &step.fields);
        let matching =
            declared.into_iter().flatten().filter(move |(_, schema)| schema["x-role"] == role);
        matching.map(|(name, _)| &self.fields[name])
    }

    fn strings_with_role(&self, role: &str) -> Vec<String> {
        self.values_with_role(role).flat_map(collect_strings).collect()
    }

    fn to_error(&self, cause: impl std::fmt::Display) -> Error {
        Error::invalid(format!("`{}` ({}): {cause}. No step was run", self.path, self.step_type()))
    }
}

/// Every string within `value`.
pub(crate) fn collect_strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(collect_strings).collect(),
        Value::Object(fields) => fields.values().flat_map(collect_strings).collect(),
        _ => Vec::new(),
    }
}

/// The message for a failed step. It names the plugin only if the plugin itself failed.
pub(crate) fn describe_failure(error: &PluginError) -> String {
    match &error.fault {
        Fault::Reported { message, hint: Some(hint), .. } => format!("{message}; {hint}"),
        Fault::Reported { message, .. } => message.clone(),
        _ => error.to_string(),
    }
}

impl ActionRunner {
    /// Validates `actions`, which are the argument named `parameter`.
    pub async fn validate_steps(
        &self,
        actions: &[Action],
        parameter: &str,
        warnings: &mut Warnings,
    ) -> Result<Vec<ValidStep>> {
        let mut steps = Vec::new();
        for (index, Action(action)) in actions.iter().enumerate() {
            let step =
                self.parse_step(action.clone(), format!("{parameter}[{index}]"), warnings)?;
            self.check_roles(&step)?;
            let check = self.plugins.runtime().check_step(&step.plugin, &step.fields);
            check.await.map_err(|error| step.to_error(describe_failure(&error)))?;
            steps.push(step);
        }
        Ok(steps)
    }

    /// The timeout for a script of `plugin`, or the reason why the caller may run none.
    pub(crate) fn get_script_timeout(&self, plugin: &Plugin) -> Result<Duration, String> {
        if !plugin.manifest.evaluate_scripts {
            Err(format!(
                "plugin {} may not run scripts; set `evaluate_scripts = true` in its plugin.toml",
                plugin.name()
            ))
        } else if self.is_remote_caller && !self.settings.allows_remote_scripts {
            Err("JS_EXECUTION_REFUSED_REMOTE: scripts are off over HTTP; start Scrapehost with --allow-js".into())
        } else {
            Ok(self.settings.script_timeout)
        }
    }

    /// Finds the step's plugin, and coerces the step to the fields in its manifest.
    fn parse_step(
        &self,
        action: Value,
        path: String,
        warnings: &mut Warnings,
    ) -> Result<ValidStep> {
        let action = schema::coerce(action, &json!({"type": "object"}), &path, warnings)?;
        let registry = self.plugins.registry();
        let list_steps = || {
            let plugins = registry.of_kind(Kind::ActionStep);
            plugins.flat_map(|plugin| plugin.manifest.steps.iter().map(move |step| (plugin, step)))
        };
        let step_type = action["type"].as_str().unwrap_or_default();
        let normalize = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
        let found = list_steps().find(|(_, (name, _))| normalize(name) == normalize(step_type));
        let Some((plugin, (name, declared))) = found else {
            let names: Vec<_> = list_steps().map(|(_, (name, _))| name.as_str()).collect();
            let suggestion = suggest_name(step_type, names.iter().copied());
            return Err(Error::invalid(format!(
                "`{path}.type` must be one of {}.{suggestion}",
                names.join(", ")
            )));
        };
        let mut schemas = declared.fields.clone();
        schemas.extend(COMMON_FIELD_SCHEMAS.as_object().cloned().unwrap_or_default());
        let step_schema = schema::build_object(&schemas, &declared.required);
        let mut fields = schema::coerce(action, &step_schema, &path, warnings)?;
        fields["type"] = name.as_str().into();
        for (name, schema) in &schemas {
            if let Some(default) = schema.get("default").filter(|_| fields.get(name).is_none()) {
                fields[name] = default.clone();
            }
        }
        let common = CommonFields::deserialize(&fields)
            .map_err(|cause| Error::invalid(format!("`{path}` is not valid: {cause}")))?;
        Ok(ValidStep { plugin: plugin.clone(), common, fields, delay_after: Duration::ZERO, path })
    }

    /// Checks the fields that have a role, except selectors, which need a browser.
    fn check_roles(&self, step: &ValidStep) -> Result<()> {
        let upload_directory = self.settings.upload_directory.as_deref();
        let base_url = Url::parse("https://page.invalid/").ok();
        let strings = |role| step.strings_with_role(role).into_iter();
        (strings("keys").try_for_each(|keys| check_keys(&keys)))
            .and_then(|()| {
                strings("url").try_for_each(|url| destination(base_url.as_ref(), &url).map(drop))
            })
            .and_then(|()| {
                strings("file").try_for_each(|name| upload_path(upload_directory, &name).map(drop))
            })
            .map_err(|cause| step.to_error(cause))?;
        strings("script")
            .try_for_each(|_| self.get_script_timeout(&step.plugin).map(drop))
            .map_err(|cause| step.to_error(cause))
    }
}

/// Checks the syntax of every selector in `steps`.
pub async fn check_selectors(page: &Page, steps: &[ValidStep]) -> Result<()> {
    for step in steps {
        for selector in step.strings_with_role("selector") {
            page.check_target(&selector).await.map_err(|cause| step.to_error(cause))?;
        }
    }
    Ok(())
}
