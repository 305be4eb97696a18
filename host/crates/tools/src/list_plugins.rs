//! `list_plugins`: the plugins that `plugin` can name, and those that are routed to automatically.

use schemars::JsonSchema;
use scrapehost_model::Result;
use scrapehost_plugins::{Plugin, PluginHost};
use scrapehost_schema as schema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::registry::Tool;
use crate::{Call, Effect, JsonOutput};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListPlugins {}

#[derive(Serialize)]
pub(crate) struct PluginList {
    plugins: Vec<Value>,
}

impl Tool for ListPlugins {
    const NAME: &'static str = "list_plugins";
    const DESCRIPTION: &'static str = "List the plugins with their options: extractors to pass as `plugin`, site \
        adapters, search providers and action steps.";
    const EFFECT: Effect = Effect::ReadsHost;
    type Context = PluginHost;
    type Output = JsonOutput<PluginList>;

    async fn run(self, plugins: &PluginHost, _: &Call) -> Result<Self::Output> {
        let registry = plugins.registry();
        let active = registry.active().iter().map(|plugin| describe_plugin(plugin));
        let broken = (registry.broken().iter()).map(
            |broken| json!({"name": broken.name, "origin": broken.origin, "error": broken.cause}),
        );
        Ok(PluginList { plugins: active.chain(broken).collect() }.into())
    }
}

/// The manifest's fields that are not empty.
fn describe_plugin(plugin: &Plugin) -> Value {
    let manifest = &plugin.manifest;
    let mut row = json!({
        "name": manifest.name,
        "version": manifest.version,
        "kind": manifest.kind,
        "origin": plugin.origin,
        "description": manifest.description,
        "content_types": manifest.content_types,
        "url_patterns": manifest.url_patterns,
        "steps": manifest.steps,
        "options": manifest.options,
        "hosts": manifest.hosts,
    });
    if let Some(fields) = row.as_object_mut() {
        fields.retain(|_, value| !schema::is_blank(value));
    }
    row
}
