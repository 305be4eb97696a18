//! JSON Schemas for arguments: generated from types, reduced to the subset that strict clients
//! accept, and used to coerce the values that models send.
//!
//! A property may carry these extensions, which clients are not shown:
//!
//! | Keyword | Meaning |
//! |---|---|
//! | `x-aliases` | Other names. Letter case, `_` and `-` never matter, so `maxChars` needs none. |
//! | `x-null` | The value that `null` stands for, where it does not mean "absent". |
//! | `x-keep-empty` | `""`, `[]` and `{}` are values, and do not mean "absent". |
//! | `x-verbatim` | Any value passes as it is. |
//! | `x-lenient` | An invalid value gives a warning and the default, not an error. |

mod coerce;

pub use coerce::{coerce, find_property};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use scrapehost_model::{Error, Result, Warnings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// The schema of `T`: inlined, with no null types, formats or empty defaults.
pub fn generate<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    visit_subschemas(&mut schema, &mut simplify_node);
    if let Some(root) = schema.as_object_mut() {
        root.shift_remove("description");
    }
    schema
}

/// The schema of an object with these properties.
pub fn build_object(properties: &Map<String, Value>, required: &[String]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// Coerces `value` to the schema of `T` and deserialises it. `path` names it in messages.
pub fn parse<T: JsonSchema + DeserializeOwned>(
    value: Value,
    path: &str,
    warnings: &mut Warnings,
) -> Result<T> {
    serde_json::from_value(coerce(value, &generate::<T>(), path, warnings)?)
        .map_err(|cause| Error::invalid(format!("`{path}` is not valid: {cause}")))
}

/// The default of a boolean parameter that is on unless set, for `#[serde(default = "...")]`.
pub fn default_true() -> bool {
    true
}

/// `schema` as clients receive it: without the `x-` extensions.
pub fn strip_extensions(schema: &Value) -> Map<String, Value> {
    let mut schema = schema.clone();
    visit_subschemas(&mut schema, &mut |node| {
        node.retain(|key, value| {
            // A minimum of zero is implied by the parameter, and omitting it shortens the list.
            !(key.starts_with("x-") || (key == "minimum" && value.as_f64() == Some(0.0)))
        });
    });
    match schema {
        Value::Object(schema) => schema,
        _ => unreachable!("a tool's arguments are an object"),
    }
}

/// Calls `change` on each subschema, children first.
fn visit_subschemas(schema: &mut Value, change: &mut impl FnMut(&mut Map<String, Value>)) {
    let Value::Object(node) = schema else { return };
    for (key, child) in node.iter_mut() {
        match (key.as_str(), child) {
            ("properties", Value::Object(children)) => {
                children.values_mut().for_each(|child| visit_subschemas(child, change))
            }
            ("anyOf" | "oneOf", Value::Array(children)) => {
                children.iter_mut().for_each(|child| visit_subschemas(child, change))
            }
            ("items" | "additionalProperties", child) => visit_subschemas(child, change),
            _ => {}
        }
    }
    change(node);
}

fn simplify_node(node: &mut Map<String, Value>) {
    node.retain(|key, value| match key.as_str() {
        "title" | "format" => false,
        "default" => !is_blank(value),
        "additionalProperties" => *value != true,
        _ => true,
    });
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if let Some(value) = node.shift_remove("const") {
        node.insert("enum".into(), json!([value]));
    }
    if let Some(Value::Array(values)) = node.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = node.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        node.insert("type".into(), only);
    }
    if let Some(Value::Array(choices)) =
        node.shift_remove("anyOf").or_else(|| node.shift_remove("oneOf"))
    {
        merge_choices(node, choices);
    }
    if node.get("type").is_some_and(|name| name == "object") {
        node.entry("properties").or_insert_with(|| json!({}));
    }
}

/// Drops the null choice, and merges the documented variants of an enum into one list.
fn merge_choices(node: &mut Map<String, Value>, mut choices: Vec<Value>) {
    choices.retain(|choice| choice["type"] != "null");
    if choices.iter().all(|choice| choice["type"] == "string" && choice["enum"].is_array()) {
        let values: Vec<_> =
            choices.iter().filter_map(|choice| choice["enum"].as_array()).flatten().collect();
        choices = vec![json!({"type": "string", "enum": values})];
    }
    match &mut choices[..] {
        [Value::Object(only)] => {
            for (key, value) in std::mem::take(only) {
                node.entry(key).or_insert(value);
            }
        }
        _ => drop(node.insert("anyOf".into(), choices.into())),
    }
}

/// Whether `value` is one of the ways in which clients send an option that is not set.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
