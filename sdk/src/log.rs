//! The host's log. `println!` and `eprintln!` go there too.

use crate::shared::log::{Level, log};

/// Logs detail for the plugin's author.
pub fn debug(message: &str) {
    log(Level::Debug, message);
}

/// Logs ordinary progress.
pub fn info(message: &str) {
    log(Level::Info, message);
}

/// Logs something that the operator should look at.
pub fn warn(message: &str) {
    log(Level::Warn, message);
}
