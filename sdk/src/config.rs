//! The settings that the operator gave this plugin.
//!
//! A plugin sees only the `[settings]` of its own `plugin.toml`. One marked `secret` arrives as a
//! stand-in, which the host replaces with the real value in a request's URL, headers and body.

use crate::site_adapter::bindings::scrapehost::plugin::config as wit;
use crate::{Error, Result};

/// The operator's value, else the manifest's default.
pub fn get(name: &str) -> Option<String> {
    wit::get(name)
}

/// As [`get`], for a setting that the plugin cannot work without.
pub fn require(name: &str) -> Result<String> {
    get(name).ok_or_else(|| {
        Error::invalid_input(format!("its setting `{name}` has no value"))
            .with_hint("set it in this plugin's [plugins.NAME] table in config.toml")
    })
}
