//! `host plugin list` and `host plugin info`.

use scrapehost_model::Error;
use scrapehost_plugins::{Grants, Origin, Plugin};
use serde_json::{Map, Value, json};

use crate::Service;
use crate::cli::exit::{Failure, Outcome};
use crate::cli::output;

pub(super) fn list(service: &Service) -> Outcome {
    let plugins = service.plugins.registry();
    let working = plugins.active().iter().map(|plugin| {
        let manifest = &plugin.manifest;
        [
            plugin.name().into(),
            one_line(&manifest.version),
            manifest.kind.to_string(),
            plugin.origin.to_string(),
            one_line(&manifest.description),
        ]
    });
    let broken = (plugins.broken().iter()).map(|broken| {
        [
            broken.name.clone(),
            "-".into(),
            "BROKEN".into(),
            broken.origin.to_string(),
            one_line(&broken.cause),
        ]
    });
    let rows: Vec<_> = working.chain(broken).collect();
    let [name, version, kind, origin] = [0, 1, 2, 3]
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let lines = rows
        .iter()
        .map(|[a, b, c, d, e]| format!("{a:name$}  {b:version$}  {c:kind$}  {d:origin$}  {e}\n"));
    output::content(&lines.collect::<String>())
}

pub(super) fn info(service: &Service, name: &str) -> Outcome {
    let plugins = service.plugins.registry();
    let Some(plugin) = plugins.get(name) else {
        return Err(match plugins.broken().iter().find(|broken| broken.name == name) {
            Some(broken) => Error::from(broken.clone()).into(),
            None => Failure::usage(format!(
                "there is no plugin named {name:?}. `host plugin list` shows them all"
            )),
        });
    };
    let Plugin { manifest, origin, limits, .. } = &**plugin;
    let mut text = format!(
        "{} {} ({origin})\n{}\n",
        manifest.name,
        one_line(&manifest.version),
        one_line(&manifest.description)
    );
    if *origin == Origin::Installed {
        text += &format!(
            "source {}\n",
            service.plugins.store().read_record(plugin.name()).map_err(Error::from)?.source
        );
    }
    text += &format!("sha256 {}\n", plugin.digest());
    if *origin == Origin::BuiltIn {
        text += &format!("\nIt may:\n{}", Grants::declared(manifest));
    } else {
        text += &format!("\nIt may:\n{}", Grants::requested(manifest, &plugins));
    }
    text += &section("Options", &manifest.options);
    for (name, step) in &manifest.steps {
        text += &section(&format!("Step {name}"), &step.fields);
    }
    let settings =
        manifest.settings.iter().map(|(name, setting)| (name.clone(), json!(setting))).collect();
    text +=
        &section(&format!("Settings, under [plugins.{}] in config.toml", manifest.name), &settings);
    text += &format!("\nLimits: {}\n", json!(limits));
    output::content(&text)
}

/// A line for each schema: its name, values or type, default and description.
fn section(heading: &str, schemas: &Map<String, Value>) -> String {
    let line = |(name, schema): (&String, &Value)| {
        let values = schema
            .get("enum")
            .map(Value::to_string)
            .or_else(|| schema["type"].as_str().map(Into::into));
        let default = schema.get("default").map(|default| format!("default {default}"));
        let shape = values.into_iter().chain(default).collect::<Vec<_>>().join(", ");
        let shape = if shape.is_empty() { shape } else { format!(" ({shape})") };
        format!(
            "  {}\n",
            one_line(&format!(
                "{name}{shape} {}",
                schema["description"].as_str().unwrap_or_default()
            ))
        )
    };
    match schemas.is_empty() {
        true => String::new(),
        false => format!("\n{heading}:\n{}", schemas.iter().map(line).collect::<String>()),
    }
}

fn one_line(text: &str) -> String {
    scrapehost_model::one_line(text, usize::MAX)
}
