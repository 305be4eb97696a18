//! The built-in plugins, compiled to wasm and embedded.

/// The folder name, the manifest and the component of each plugin in plugins/.
///
/// Each component holds its manifest too, but finding it there would page in megabytes of them.
pub static PLUGINS: &[(&str, &[u8], &[u8])] = include!(concat!(env!("OUT_DIR"), "/plugins.rs"));

/// The path and text of each file that the SDK is built from, for `host plugin new` to write out.
pub static SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
