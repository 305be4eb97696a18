//! A plugin's options, which arrive as JSON.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The options of a plugin that takes none.
#[derive(Debug, Default, Deserialize)]
pub struct NoOptions {}

pub(crate) fn parse<T: DeserializeOwned>(options: &str) -> Result<T> {
    serde_json::from_str(options)
        .map_err(|cause| Error::invalid_input(format!("the options are not valid: {cause}")))
}
