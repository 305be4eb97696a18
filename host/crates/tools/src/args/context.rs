//! `additional_args`: the Playwright context options that are supported.

use schemars::JsonSchema;
use scrapehost_browser::{Geolocation, Viewport};
use scrapehost_model::{Error, Result, Warnings, shorten};
use scrapehost_schema as schema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::http::CredentialArgs;
use super::launch::{BrowserSetup, parse_locale, parse_user_agent};
use super::load::parse_browser_headers;

#[derive(Deserialize, JsonSchema)]
struct ContextArgs {
    viewport: Option<ViewportArgs>,
    #[schemars(range(min = 0.5, max = 4))]
    device_scale_factor: Option<f64>,
    #[serde(default)]
    is_mobile: bool,
    #[serde(default)]
    has_touch: bool,
    #[schemars(extend("enum" = ["light", "dark", "no-preference"]))]
    color_scheme: Option<String>,
    #[schemars(extend("enum" = ["reduce", "no-preference"]))]
    reduced_motion: Option<String>,
    #[schemars(extend("enum" = ["active", "none"]))]
    forced_colors: Option<String>,
    geolocation: Option<Coordinates>,
    #[serde(default)]
    permissions: Vec<String>,
    #[serde(default)]
    ignore_https_errors: bool,
    java_script_enabled: Option<bool>,
    #[serde(default)]
    bypass_csp: bool,
    http_credentials: Option<CredentialArgs>,
    #[serde(default)]
    extra_http_headers: Map<String, Value>,
    user_agent: Option<String>,
    locale: Option<String>,
    timezone_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ViewportArgs {
    #[schemars(range(min = 100, max = 8000))]
    width: u32,
    #[schemars(range(min = 100, max = 8000))]
    height: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Coordinates {
    #[schemars(range(min = -90, max = 90))]
    latitude: f64,
    #[schemars(range(min = -180, max = 180))]
    longitude: f64,
    #[schemars(range(min = 0))]
    accuracy: Option<f64>,
}

/// Applies `fields`, which take precedence over the other arguments in `setup`.
pub(super) fn apply_additional_args(
    fields: &Map<String, Value>,
    setup: &mut BrowserSetup,
) -> Result<()> {
    if fields.is_empty() {
        return Ok(());
    }
    reject_unknown_fields(fields, &schema::generate::<ContextArgs>(), "additional_args")?;
    let args: ContextArgs =
        schema::parse(fields.clone().into(), "additional_args", &mut Warnings::default())?;

    let context = &mut setup.spec.context;
    context.viewport =
        args.viewport.map(|ViewportArgs { width, height }| Viewport { width, height });
    context.device_scale_factor = args.device_scale_factor;
    (context.mobile, context.touch) = (args.is_mobile, args.has_touch);
    let features = [
        ("prefers-color-scheme", args.color_scheme),
        ("prefers-reduced-motion", args.reduced_motion),
        ("forced-colors", args.forced_colors),
    ];
    context.media_features =
        features.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
    context.geolocation =
        (args.geolocation).map(|Coordinates { latitude, longitude, accuracy }| Geolocation {
            latitude,
            longitude,
            accuracy,
        });
    context.permissions = args.permissions;
    context.ignore_certificate_errors = args.ignore_https_errors;
    context.no_javascript = args.java_script_enabled == Some(false);
    context.bypass_csp = args.bypass_csp;
    context.http_credentials = args.http_credentials.map(Into::into);
    context.user_agent =
        args.user_agent.as_deref().map(parse_user_agent).transpose()?.or(context.user_agent.take());
    context.locale =
        args.locale.as_deref().map(parse_locale).transpose()?.or(context.locale.take());
    context.timezone = args.timezone_id.map(|zone| zone.trim().into()).or(context.timezone.take());
    setup.load_options.rules.headers =
        parse_browser_headers(&args.extra_http_headers, "additional_args.extra_http_headers")?;
    Ok(())
}

/// An ignored option could change what a site sees, so it is an error and not a warning.
fn reject_unknown_fields(fields: &Map<String, Value>, schema: &Value, path: &str) -> Result<()> {
    let Some(properties) = schema["properties"].as_object().filter(|known| !known.is_empty())
    else {
        return Ok(());
    };
    for (key, value) in fields.iter().filter(|(_, value)| !schema::is_blank(value)) {
        let path = format!("{path}.{}", shorten(key, 100));
        let Some((_, property)) = schema::find_property(properties, key) else {
            let supported = properties.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(Error::invalid(format!(
                "`{path}` is not supported. These are: {supported}"
            )));
        };
        if let Some(nested) = value.as_object() {
            reject_unknown_fields(nested, property, &path)?;
        }
    }
    Ok(())
}
