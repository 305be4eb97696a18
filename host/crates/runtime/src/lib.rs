//! Loads plugins and runs them under limits.
//!
//! A [`Plugin`] is read without compiling anything. Its first call compiles it, or maps its code
//! from the disk cache, and links it once. Every call then gets a new store and instance: a trapped
//! instance cannot be entered again, and no request may see what another left behind.

mod cache;
mod engine;
mod error;
mod limits;
mod manifest;
mod plugin;
mod sandbox;
mod section;
pub mod worlds;

pub use engine::Runtime;
pub use error::{Fault, PluginError};
pub use limits::{LimitOverrides, Limits};
pub use manifest::{Kind, Manifest, PluginName, Setting, Step};
pub use plugin::{MAX_FILE_BYTES, Origin, Plugin};
pub use sandbox::Usage;
pub use section::stamp;
