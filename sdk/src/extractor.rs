//! The `extractor` world: a document and options in, content out.

use serde::de::DeserializeOwned;

use crate::shared::types as wit;
use crate::{Document, Error, Extraction, Result, options};

#[doc(hidden)]
#[allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "extractor",
        pub_export_macro: true,
        export_macro_name: "__export_extractor_world",
    });
}

/// A plugin that turns a document into content. Export it with [`export_extractor!`](crate::export_extractor).
///
/// ```
/// use scrapehost_sdk::{Document, Extraction, Extractor, NoOptions, Result};
///
/// struct WordCount;
///
/// impl Extractor for WordCount {
///     type Options = NoOptions;
///
///     fn extract(document: Document, _: NoOptions) -> Result<Extraction> {
///         let words = document.text()?.split_whitespace().count();
///         Ok(Extraction::text(words.to_string()))
///     }
/// }
/// ```
pub trait Extractor {
    /// The options that `plugin.toml` declares. The host fills in the defaults given there.
    type Options: DeserializeOwned;

    /// Reads `document`. Each call runs in a new instance, so nothing is kept between calls.
    fn extract(document: Document, options: Self::Options) -> Result<Extraction>;
}

impl<T: Extractor> bindings::exports::scrapehost::plugin::extract::Guest for T {
    fn extract(document: Document, options: String) -> Result<wit::Extraction, wit::Error> {
        options::parse(&options)
            .and_then(|options| <T as Extractor>::extract(document, options))
            .map(Extraction::into_wit)
            .map_err(Error::into_wit)
    }
}

/// Exports a type that implements [`Extractor`], and embeds the crate's `plugin.toml`.
#[macro_export]
macro_rules! export_extractor {
    ($plugin:ident) => {
        $crate::__embed_manifest!();
        // Native linkers reject the exports' names, and native builds only serve checks and tests.
        #[cfg(target_arch = "wasm32")]
        $crate::extractor::bindings::__export_extractor_world!(
            $plugin with_types_in $crate::extractor::bindings
        );
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            let _ = <$plugin as $crate::Extractor>::extract;
        };
    };
}
