//! Value parsers for flags whose types are declared in crates that do not use clap.

use std::ffi::OsStr;
use std::marker::PhantomData;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses a unit-variant enum by its serde names. The variants' doc comments become their help.
pub(super) fn enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: JsonSchema + DeserializeOwned + Clone + Send + Sync + 'static,
{
    let schema = T::json_schema(&mut schemars::SchemaGenerator::default()).to_value();
    let list_items = |key: &str| schema[key].as_array().cloned().unwrap_or_default();
    let to_value = |name: &Value| PossibleValue::new(name.as_str().unwrap_or_default().to_owned());
    let documented = list_items("oneOf").into_iter().map(|variant| {
        to_value(&variant["const"])
            .help(variant["description"].as_str().unwrap_or_default().to_owned())
    });
    let values: Vec<_> = documented.chain(list_items("enum").iter().map(to_value)).collect();
    PossibleValuesParser::new(values)
        .try_map(|name| serde_json::from_value::<T>(name.to_lowercase().into()))
}

/// Parses a value that may contain a password. clap's own error would quote it.
#[derive(Clone)]
pub(super) struct RedactingParser<T>(PhantomData<T>);

impl<T> Default for RedactingParser<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T> TypedValueParser for RedactingParser<T>
where
    T: FromStr<Err: std::error::Error + Send + Sync> + Clone + Send + Sync + 'static,
{
    type Value = T;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        (|text: &str| text.parse::<T>()).parse_ref(command, flag, value).map_err(|mut error| {
            error.insert(ContextKind::InvalidValue, ContextValue::String("(not shown)".into()));
            error
        })
    }
}

/// Parses a number of seconds.
pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    const MAX_SECONDS: f64 = 365.0 * 24.0 * 3600.0;
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, up to a year")
}
