//! A page's JSON-LD, and accessors for the alternative forms that schema.org allows for a value.

use scrapehost_html::Html;
use serde_json::Value;

/// Maximum total size of the parsed scripts. A `Value` takes up to 50 times its source's size.
const MAX_TOTAL_BYTES: usize = 8 << 20;

/// Parses each JSON-LD script. Malformed scripts, and those past 8 MB in total, are skipped.
pub fn parse_scripts(html: &Html) -> Vec<Value> {
    let mut remaining_bytes = MAX_TOTAL_BYTES;
    html.json_ld()
        .filter_map(|script| {
            remaining_bytes = remaining_bytes.checked_sub(script.len())?;
            serde_json::from_str(script).ok().or_else(|| parse_lenient(script))
        })
        .collect()
}

/// Returns a warning if [`parse_scripts`] skips a script because of the size limit.
pub fn check_size(html: &Html) -> Option<String> {
    let total_bytes: usize = html.json_ld().map(str::len).sum();
    (total_bytes > MAX_TOTAL_BYTES).then(|| {
        format!(
            "JSON-LD past {} MB was skipped: read its script with the `selectors` plugin",
            MAX_TOTAL_BYTES >> 20
        )
    })
}

/// Accepts what templates commonly emit: a CDATA wrapper, raw control characters in strings, and
/// text after the value.
fn parse_lenient(script: &str) -> Option<Value> {
    let script = script.split_once("<![CDATA[").map_or(script, |(_, content)| content);
    let json = script[script.find(['{', '['])?..].replace(['\n', '\r', '\t'], " ");
    serde_json::Deserializer::from_str(&json).into_iter().next()?.ok()
}

/// Views a property that holds one value or an array as a slice.
pub fn as_slice(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// Lists the entities at the top level of the scripts, in `@graph` and in `mainEntity`.
pub fn list_entities(scripts: &[Value]) -> Vec<&Value> {
    fn include_children<'v>(entity: &'v Value, key: &str) -> impl Iterator<Item = &'v Value> {
        std::iter::once(entity).chain(as_slice(&entity[key]))
    }
    scripts
        .iter()
        .flat_map(as_slice)
        .flat_map(|root| include_children(root, "@graph"))
        .flat_map(|member| include_children(member, "mainEntity"))
        .collect()
}

/// Whether one of the entity's types ends with one of `suffixes`, in any case. `Article` matches
/// `NewsArticle` and `https://schema.org/Article`.
pub fn has_type(entity: &Value, suffixes: &[&str]) -> bool {
    let mut types = as_slice(&entity["@type"]).iter().filter_map(Value::as_str);
    types.any(|name| {
        suffixes.iter().any(|suffix| {
            let tail = name.len().checked_sub(suffix.len()).and_then(|start| name.get(start..));
            tail.is_some_and(|tail| tail.eq_ignore_ascii_case(suffix))
        })
    })
}

/// Returns a string or a number as one line of text, with HTML character references decoded.
pub fn get_text(value: &Value) -> Option<String> {
    let text = match as_slice(value).first()? {
        Value::String(text) if is_plain_ascii(text) => text.trim().to_owned(),
        Value::String(text) => Html::parse(&text.replace('<', "&lt;")).body().text(),
        Value::Number(number) => number.to_string(),
        Value::Object(object) => return get_text(object.get("@value")?),
        _ => return None,
    };
    Some(text).filter(|text| !text.is_empty())
}

/// Whether decoding and collapsing white space would leave the inside of `text` unchanged.
fn is_plain_ascii(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'&') && !text.contains("  ")
}

/// Returns the text of a value, of its property `key`, or of that property in the member of
/// `entities` that the value references by `@id`.
pub fn get_property(value: &Value, key: &str, entities: &[&Value]) -> Option<String> {
    let value = as_slice(value).first()?;
    get_text(value).or_else(|| get_text(&value[key])).or_else(|| {
        let id = value.get("@id")?;
        entities
            .iter()
            .filter(|entity| entity["@id"] == *id)
            .find_map(|entity| get_text(&entity[key]))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parses_scripts_with_template_artifacts() {
        let html = Html::parse(
            "<script type=application/ld+json>/*<![CDATA[*/{\"name\":\"a\nb\"};/*]]>*/</script>\
             <script type=application/ld+json>{\"name\":</script>",
        );
        assert_eq!(parse_scripts(&html), [json!({"name": "a b"})]);
    }

    #[test]
    fn skips_a_script_past_the_size_limit() {
        let padding = " ".repeat(MAX_TOTAL_BYTES);
        let source = format!(
            "<script type=application/ld+json>[1]{padding}</script><script type=application/ld+json>[2]</script>"
        );
        let html = Html::parse(&source);
        assert_eq!(parse_scripts(&html), [json!([2])]);
        assert!(check_size(&html).is_some());
    }
}
