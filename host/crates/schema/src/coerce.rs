//! Coerces a value to a schema. Models send numbers, lists and objects as strings, blank values
//! for unset options, and names in another letter case.
//!
//! Errors name the parameter and never quote its value, which may be a password.

use scrapehost_model::{Error, Result, WarningCode, Warnings, shorten, suggest_name};
use serde_json::{Map, Value};

use crate::is_blank;

/// The longest part of an unknown parameter's name that a warning quotes.
const MAX_NAME_CHARS: usize = 100;

/// `value`, converted to the types in `schema` and checked against it. `path` names it in messages.
pub fn coerce(value: Value, schema: &Value, path: &str, warnings: &mut Warnings) -> Result<Value> {
    if schema["x-verbatim"] == true {
        return Ok(value);
    }
    if let Some(choices) = schema["anyOf"].as_array() {
        return coerce_any_of(value, choices, path, warnings);
    }
    let Some(expected) = schema["type"].as_str() else { return Ok(value) };
    let mismatch = || mismatch_error(path, &describe_type(schema));
    let value = match (expected, parse_string_as(value, expected)) {
        ("string", Value::String(text)) => text.into(),
        ("string", scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string().into(),
        ("boolean", Value::Bool(flag)) => flag.into(),
        ("boolean", Value::Number(bit)) if matches!(bit.as_u64(), Some(0 | 1)) => {
            (bit == 1.into()).into()
        }
        ("number", Value::Number(number)) => number.into(),
        ("integer", Value::Number(number)) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 => (float as i64).into(),
            _ if number.is_f64() => return Err(mismatch()),
            _ => number.into(),
        },
        ("array", Value::Array(items)) => coerce_array(items, schema, path, warnings)?,
        ("array", single) => coerce_array(vec![single], schema, path, warnings)?,
        ("object", Value::Object(fields)) => coerce_object(fields, schema, path, warnings)?.into(),
        _ => return Err(mismatch()),
    };
    if let Some(allowed) = schema["enum"].as_array() {
        let is_same_choice = |choice: &&Value| {
            choice.as_str().zip(value.as_str()).is_some_and(|(a, b)| is_same_name(a, b))
        };
        let found = allowed
            .iter()
            .find(|choice| **choice == value)
            .or_else(|| allowed.iter().find(is_same_choice));
        return found.cloned().ok_or_else(mismatch);
    }
    if let Some(number) = value.as_f64() {
        check_bounds(number, &schema["minimum"], &schema["maximum"], path, "be")?;
    }
    Ok(value)
}

/// Reads a string as JSON where the schema expects another type. A declared string stays as it is.
fn parse_string_as(value: Value, expected: &str) -> Value {
    let Value::String(text) = &value else { return value };
    let parsed = match expected {
        "string" => return value,
        "boolean" => serde_json::from_str(&text.to_ascii_lowercase()).ok(),
        "array" => serde_json::from_str(text).ok().filter(Value::is_array),
        _ => serde_json::from_str(text).ok(),
    };
    parsed.unwrap_or(value)
}

/// Tries the choices of the value's own type first, so that nothing is converted without need.
fn coerce_any_of(
    mut value: Value,
    choices: &[Value],
    path: &str,
    warnings: &mut Warnings,
) -> Result<Value> {
    let has_choice_for = |value: &Value| choices.iter().any(|choice| is_of_type(value, choice));
    if let Some(parsed) = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok())
        && (parsed.is_array() || parsed.is_object())
        && has_choice_for(&parsed)
    {
        value = parsed;
    }
    let (own, others): (Vec<_>, Vec<_>) =
        choices.iter().partition(|choice| is_of_type(&value, choice));
    let mut inner_error = None;
    for choice in own.iter().chain(&others) {
        let mut new_warnings = Warnings::default();
        match coerce(value.clone(), choice, path, &mut new_warnings) {
            Ok(value) => {
                warnings.extend(new_warnings);
                return Ok(value);
            }
            Err(error) if !own.is_empty() && (value.is_array() || value.is_object()) => {
                inner_error.get_or_insert(error);
            }
            Err(_) => {}
        }
    }
    Err(inner_error.unwrap_or_else(|| {
        mismatch_error(path, &choices.iter().map(describe_type).collect::<Vec<_>>().join(", or "))
    }))
}

fn is_of_type(value: &Value, schema: &Value) -> bool {
    matches!(
        (value, schema["type"].as_str()),
        (Value::String(_), Some("string"))
            | (Value::Bool(_), Some("boolean"))
            | (Value::Number(_), Some("number" | "integer"))
            | (Value::Array(_), Some("array"))
            | (Value::Object(_), Some("object"))
    )
}

fn coerce_array(
    items: Vec<Value>,
    schema: &Value,
    path: &str,
    warnings: &mut Warnings,
) -> Result<Value> {
    check_bounds(
        items.len() as f64,
        &schema["minItems"],
        &schema["maxItems"],
        path,
        "have a length of",
    )?;
    (items.into_iter().enumerate())
        .map(|(index, item)| coerce(item, &schema["items"], &format!("{path}[{index}]"), warnings))
        .collect()
}

fn coerce_object(
    fields: Map<String, Value>,
    schema: &Value,
    path: &str,
    warnings: &mut Warnings,
) -> Result<Map<String, Value>> {
    let no_properties = Map::new();
    let properties = schema["properties"].as_object().unwrap_or(&no_properties);
    let required = || schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let path_of =
        |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let others = &schema["additionalProperties"];
    let is_open =
        others.is_object() || (others.is_null() && properties.is_empty() && !path.is_empty());

    let mut coerced = Map::new();
    for (key, mut value) in fields {
        let Some((name, property)) = find_property(properties, &key) else {
            if !is_open && !is_blank(&value) {
                let key = shorten(&key, MAX_NAME_CHARS);
                let suggestion = suggest_name(&key, properties.keys().map(String::as_str));
                warnings.push(
                    WarningCode::UnknownParameter,
                    format!("The unknown parameter `{}` was ignored.{suggestion}", path_of(&key)),
                );
            } else if is_open && (others.is_null() || !value.is_null()) {
                let value = coerce(value, others, &path_of(&key), warnings)?;
                coerced.insert(key, value);
            }
            continue;
        };
        if value.is_null() {
            value = property["x-null"].clone();
        }
        let keeps_empty =
            property["x-keep-empty"] == true || required().any(|required| required == name);
        let is_absent = value.is_null() || (is_blank(&value) && !keeps_empty);
        // The canonical name takes precedence over its aliases, whichever comes first.
        if is_absent || (*name != key && coerced.contains_key(name)) {
            continue;
        }
        match coerce(value, property, &path_of(name), warnings) {
            Ok(value) => drop(coerced.insert(name.clone(), value)),
            Err(error) if property["x-lenient"] == true => warnings
                .push(WarningCode::ValueReplaced, format!("{error}, so the default was used.")),
            Err(error) => return Err(error),
        }
    }
    match required().find(|name| !coerced.contains_key(*name)) {
        Some(missing) => Err(Error::invalid(format!("`{}` is required", path_of(missing)))),
        None => Ok(coerced),
    }
}

/// The property that `key` names, directly or through an alias or another spelling.
pub fn find_property<'a>(
    properties: &'a Map<String, Value>,
    key: &str,
) -> Option<(&'a String, &'a Value)> {
    properties.get_key_value(key).or_else(|| {
        properties.iter().find(|(name, property)| {
            let aliases =
                property["x-aliases"].as_array().into_iter().flatten().filter_map(Value::as_str);
            aliases.chain([name.as_str()]).any(|name| is_same_name(name, key))
        })
    })
}

/// Equal except for letter case, spaces and separators.
fn is_same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

fn check_bounds(
    number: f64,
    minimum: &Value,
    maximum: &Value,
    path: &str,
    verb: &str,
) -> Result<()> {
    let bound = match (minimum.as_f64(), maximum.as_f64()) {
        (Some(minimum), Some(maximum)) if number < minimum || number > maximum => {
            format!("{minimum} to {maximum}")
        }
        (Some(minimum), None) if number < minimum => format!("at least {minimum}"),
        (None, Some(maximum)) if number > maximum => format!("at most {maximum}"),
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("`{path}` must {verb} {bound}")))
}

fn mismatch_error(path: &str, expected: &str) -> Error {
    Error::invalid(format!("`{path}` must be {expected}"))
}

fn describe_type(schema: &Value) -> String {
    if let Some(allowed) = schema["enum"].as_array() {
        return format!(
            "one of {}",
            allowed.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
        );
    }
    match schema["type"].as_str().unwrap_or_default() {
        "boolean" => "true or false".into(),
        "integer" => "a whole number".into(),
        vowel @ ("array" | "object") => format!("an {vowel}"),
        other => format!("a {other}"),
    }
}
