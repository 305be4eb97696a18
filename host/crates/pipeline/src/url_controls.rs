//! The `enri_*` controls in a URL's query. They are removed before the URL is requested.

use serde_json::{Map, Value};
use url::{Url, form_urlencoded};

use crate::ExtractOptions;

const PREFIX: &str = "enri_";

/// Removes the controls from `url` and returns them without their prefix. The rest of the query
/// keeps its exact bytes, since some sites sign it.
pub fn take_controls(url: &mut Url) -> Map<String, Value> {
    let query = url.query().unwrap_or_default().to_owned();
    let is_control = |pair: &&str| {
        pair.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX))
    };
    let (controls, kept): (Vec<_>, Vec<_>) = query.split('&').partition(is_control);
    if !controls.is_empty() {
        url.set_query(Some(kept.join("&").as_str()).filter(|query| !query.is_empty()));
    }
    (controls.iter().flat_map(|pair| form_urlencoded::parse(&pair.as_bytes()[PREFIX.len()..])))
        .map(|(name, value)| (name.to_lowercase(), value.into_owned().into()))
        .collect()
}

/// Passes `parts` to the extractor, and every other control to the site adapter.
pub fn apply_controls(controls: Map<String, Value>, options: &mut ExtractOptions) {
    for (name, mut value) in controls {
        let text = value.as_str().unwrap_or_default();
        if name == "parts" {
            let parts = text.split(',').map(translate_name).filter(|part| !part.is_empty());
            options.require_option("parts", "parts", parts.collect::<Vec<_>>());
            continue;
        }
        if name == "section" {
            value = translate_name(text).into();
        }
        options.adapter_options.insert(name, value);
    }
}

/// The English name of a part or section, which may be given in Spanish.
fn translate_name(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let english = match name.replace('á', "a").replace('ó', "o").as_str() {
        "imagenes" => "images",
        "variantes" => "variants",
        "nota" => "notes",
        "archivos" | "drive" => "files",
        "enlaces" => "links",
        "secciones" => "sections",
        "cuerpo" => "body",
        "tablas" => "tables",
        "estado" => "state",
        "transcripcion" => "transcript",
        "comentarios" => "comments",
        "descripcion" => "description",
        "manifiesto" => "manifest",
        "todo" => "all",
        _ => &name,
    };
    english.into()
}
