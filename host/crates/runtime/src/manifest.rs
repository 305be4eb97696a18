//! `plugin.toml`: what a plugin is, what it claims and what it asks for.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Fault, LimitOverrides};

/// A plugin's manifest. docs/plugins.md describes each field.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// What calls and settings name it by.
    pub name: PluginName,
    /// The author's version of it.
    pub version: String,
    /// The world that it implements.
    pub kind: Kind,
    /// One sentence on what it does.
    #[serde(default)]
    pub description: String,
    /// The media types for which an extractor is the default reader.
    #[serde(default)]
    pub content_types: Vec<String>,
    /// The URLs that a site adapter claims.
    #[serde(default)]
    pub url_patterns: Vec<String>,
    /// URLs that the patterns are meant to match.
    #[serde(default)]
    pub example_urls: Vec<String>,
    /// The step types that an action-step plugin adds.
    #[serde(default)]
    pub steps: BTreeMap<String, Step>,
    /// A JSON Schema for each option.
    #[serde(default)]
    pub options: Map<String, Value>,
    /// The hosts that it asks to reach.
    #[serde(default)]
    pub hosts: Vec<String>,
    /// The settings that it asks to read.
    #[serde(default)]
    pub settings: BTreeMap<String, Setting>,
    /// Whether it asks to run scripts in the page.
    #[serde(default)]
    pub evaluate_scripts: bool,
    /// The limits that it asks for in place of the defaults.
    #[serde(default)]
    pub limits: LimitOverrides,
}

/// A step type.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// One sentence on what it does.
    #[serde(default)]
    pub description: String,
    /// A JSON Schema for each field.
    #[serde(default)]
    pub fields: Map<String, Value>,
    /// The fields that must be given.
    #[serde(default)]
    pub required: Vec<String>,
}

/// A value that the operator gives a plugin in config.toml.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    /// One sentence on what it is for.
    #[serde(default)]
    pub description: String,
    /// Its value where the operator gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// An environment variable to read where the operator gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<String>,
    /// Whether it is a key or token, to be kept out of results and logs.
    #[serde(default)]
    pub secret: bool,
}

/// The worlds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Turns a document into content.
    Extractor,
    /// Does one step on a live page.
    ActionStep,
    /// Reads the URLs of one site.
    SiteAdapter,
    /// Answers a search query.
    SearchProvider,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A name that is safe as a file name, a config key and a tool argument.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct PluginName(String);

impl PluginName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for PluginName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let allowed =
            |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
        if name.len() <= 48
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(allowed)
        {
            return Ok(Self(name));
        }
        Err(format!(
            "the name {name:?} must start with a-z and hold at most 48 of a-z, 0-9, - and _"
        ))
    }
}

impl fmt::Display for PluginName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Manifest {
    /// Reads the bytes of a `plugin.toml`.
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let mut manifest: Self = toml::from_str(&text)
            .map_err(|cause| Fault::BadManifest(cause.to_string().trim_end().into()))?;
        for content_type in &mut manifest.content_types {
            *content_type = content_type.trim().to_ascii_lowercase();
        }
        manifest.check().map_err(Fault::BadManifest)?;
        Ok(manifest)
    }

    /// Refuses fields that would parse and then do nothing.
    fn check(&self) -> Result<(), String> {
        use Kind::*;
        let fields: [(&str, bool, &[Kind]); 6] = [
            ("content_types", !self.content_types.is_empty(), &[Extractor]),
            ("url_patterns", !self.url_patterns.is_empty(), &[SiteAdapter]),
            ("steps", !self.steps.is_empty(), &[ActionStep]),
            ("evaluate_scripts", self.evaluate_scripts, &[ActionStep]),
            ("hosts", !self.hosts.is_empty(), &[ActionStep, SiteAdapter, SearchProvider]),
            ("settings", !self.settings.is_empty(), &[SiteAdapter, SearchProvider]),
        ];
        let misplaced = fields.iter().find(|(_, used, kinds)| *used && !kinds.contains(&self.kind));
        if let Some((field, ..)) = misplaced {
            return Err(format!("`{field}` does not apply to the kind {}", self.kind));
        }
        let step_fields = self.steps.values().flat_map(|step| &step.fields);
        self.options
            .iter()
            .chain(step_fields)
            .try_for_each(|(name, schema)| check_schema(name, schema))
    }
}

/// Holds a schema to what strict MCP clients accept, since it is shown to them.
fn check_schema(name: &str, schema: &Value) -> Result<(), String> {
    if let Some(choices) = schema["anyOf"].as_array() {
        return choices.iter().try_for_each(|choice| check_schema(name, choice));
    }
    match schema["type"].as_str() {
        Some("string" | "integer" | "number" | "boolean") => Ok(()),
        Some("array") => check_schema(&format!("{name}.items"), &schema["items"]),
        Some("object") => (schema["properties"].as_object().into_iter().flatten())
            .try_for_each(|(field, schema)| check_schema(&format!("{name}.{field}"), schema)),
        _ => Err(format!(
            "`{name}` needs a `type`: string, integer, number, boolean, array or object"
        )),
    }
}
