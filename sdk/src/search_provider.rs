//! The `search-provider` world: a query in, hits out.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::bindings::exports::scrapehost::plugin::search as wit;
pub use self::bindings::exports::scrapehost::plugin::search::{Found, Hit};
use crate::shared::types;
use crate::{Error, Result, options};

#[doc(hidden)]
#[allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "search-provider",
        pub_export_macro: true,
        export_macro_name: "__export_search_provider_world",
        with: {
            "scrapehost:plugin/types@0.1.0": crate::shared::types,
            "scrapehost:plugin/log@0.1.0": crate::shared::log,
            "scrapehost:plugin/http@0.1.0": crate::site_adapter::bindings::scrapehost::plugin::http,
            "scrapehost:plugin/config@0.1.0": crate::site_adapter::bindings::scrapehost::plugin::config,
        },
    });
}

/// How new results must be. A provider that declares the option `recency` gets the caller's choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recency {
    /// From the past day.
    Day,
    /// From the past week.
    Week,
    /// From the past month.
    Month,
    /// From the past year.
    Year,
}

impl FromIterator<Hit> for Found {
    fn from_iter<I: IntoIterator<Item = Hit>>(hits: I) -> Self {
        Self { hits: hits.into_iter().collect(), warnings: Vec::new() }
    }
}

/// A plugin that answers queries. Export it with
/// [`export_search_provider!`](crate::export_search_provider).
///
/// ```
/// use scrapehost_sdk::{Found, Hit, NoOptions, Result, SearchProvider, config, http};
///
/// struct Wiki;
///
/// impl SearchProvider for Wiki {
///     type Options = NoOptions;
///
///     fn search(query: &str, _: NoOptions) -> Result<Found> {
///         let request = http::get("https://wiki.example.com/search").query("q", query);
///         let rows: Vec<[String; 3]> = request.header("x-key", config::require("key")?).json()?;
///         let hit = |[url, title, snippet]: [String; 3]| Hit { url, title, snippet, published_at: None };
///         Ok(rows.into_iter().map(hit).collect())
///     }
/// }
/// ```
pub trait SearchProvider {
    /// The options that `plugin.toml` declares. The host fills in the defaults given there.
    type Options: DeserializeOwned;

    /// Answers `query`. A block, a rate limit or a bad key must be an error and not an empty list,
    /// so that the host tries the next provider.
    fn search(query: &str, options: Self::Options) -> Result<Found>;
}

impl<T: SearchProvider> wit::Guest for T {
    fn search(query: String, options: String) -> Result<Found, types::Error> {
        options::parse(&options)
            .and_then(|options| <T as SearchProvider>::search(&query, options))
            .map_err(Error::into_wit)
    }
}

/// Exports a type that implements [`SearchProvider`], and embeds the crate's `plugin.toml`.
#[macro_export]
macro_rules! export_search_provider {
    ($plugin:ident) => {
        $crate::__embed_manifest!();
        #[cfg(target_arch = "wasm32")]
        $crate::search_provider::bindings::__export_search_provider_world!(
            $plugin with_types_in $crate::search_provider::bindings
        );
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            let _ = <$plugin as $crate::SearchProvider>::search;
        };
    };
}
