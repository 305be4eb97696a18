//! Validates a caller's options against a plugin's manifest.

use scrapehost_model::{Error, Result, Warnings};
use scrapehost_schema as schema;
use serde_json::{Map, Value};

use crate::Plugin;

/// Coerces and checks the `explicit` options, then fills the rest from `implicit` and from the
/// manifest's defaults.
///
/// `implicit` holds the tool's own parameters, such as the format. A plugin receives only those
/// that it declares.
pub fn resolve_options(
    plugin: &Plugin,
    explicit: &Map<String, Value>,
    implicit: &Map<String, Value>,
    warnings: &mut Warnings,
) -> Result<Value> {
    let declared = &plugin.manifest.options;
    let add_plugin_name = |error| {
        Error::invalid(format!("plugin {} cannot take these options: {error}", plugin.name()))
    };
    let mut options = Value::Object(Map::new());
    if !explicit.is_empty() {
        let schema = schema::build_object(declared, &[]);
        options = schema::coerce(explicit.clone().into(), &schema, "", warnings)
            .map_err(add_plugin_name)?;
    }
    for (name, schema) in declared {
        if options.get(name).is_some() {
            continue;
        }
        if let Some(value) = implicit.get(name) {
            options[name] =
                schema::coerce(value.clone(), schema, name, warnings).map_err(add_plugin_name)?;
        } else if let Some(default) = schema.get("default") {
            options[name] = default.clone();
        }
    }
    Ok(options)
}
