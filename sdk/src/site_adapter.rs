//! The `site-adapter` world: the URLs of one site.

use serde::de::DeserializeOwned;

use self::bindings::exports::scrapehost::plugin::adapt as wit;
use crate::shared::types;
use crate::{Document, Error, Extraction, Result, Url, options};

#[doc(hidden)]
#[allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "site-adapter",
        pub_export_macro: true,
        export_macro_name: "__export_site_adapter_world",
        with: {
            "scrapehost:plugin/types@0.1.0": crate::shared::types,
            "scrapehost:plugin/log@0.1.0": crate::shared::log,
        },
    });
}

/// What an adapter made of a URL. An [`Extraction`] and a [`Document`] each convert into one.
#[derive(Debug, Clone)]
pub enum Answer {
    /// Finished content.
    Content(Extraction),
    /// A document for the host to pass to an extractor.
    Document(Document),
    /// The URL is not one that this adapter reads, so the next one or the plain page is tried.
    NotMine,
}

impl From<Extraction> for Answer {
    fn from(extraction: Extraction) -> Self {
        Self::Content(extraction)
    }
}

impl From<Document> for Answer {
    fn from(document: Document) -> Self {
        Self::Document(document)
    }
}

/// A plugin that reads the URLs that its `url_patterns` claim. Export it with
/// [`export_site_adapter!`](crate::export_site_adapter).
///
/// ```
/// use scrapehost_sdk::{Answer, Extraction, Result, SiteAdapter, Url, http, markdown};
/// use serde::Deserialize;
///
/// #[derive(Deserialize)]
/// struct Options {
///     days: u32,
/// }
///
/// #[derive(Deserialize)]
/// struct Tide {
///     time: String,
///     metres: f64,
/// }
///
/// struct Tides;
///
/// impl SiteAdapter for Tides {
///     type Options = Options;
///
///     fn adapt(url: Url, options: Options) -> Result<Answer> {
///         let [_, port] = &url.segments()[..] else { return Ok(Answer::NotMine) };
///         let request = http::get("https://api.example.com/tides").query("port", port);
///         let tides: Vec<Tide> = request.query("days", options.days).json()?;
///         let mut page = format!("# {}\n", markdown::inline(port));
///         for Tide { time, metres } in tides {
///             page += &format!("\n- {}: {metres} m", markdown::inline(&time));
///         }
///         Ok(Extraction::markdown(page).into())
///     }
/// }
/// ```
pub trait SiteAdapter {
    /// The options that `plugin.toml` declares. The host fills in the defaults given there.
    type Options: DeserializeOwned;

    /// Reads `url`. After an error, the host reads the plain page and reports the error beside it.
    fn adapt(url: Url, options: Self::Options) -> Result<Answer>;
}

impl<T: SiteAdapter> wit::Guest for T {
    fn adapt(url: String, options: String) -> Result<wit::Answer, types::Error> {
        let answer = options::parse(&options)
            .and_then(|options| <T as SiteAdapter>::adapt(url.into(), options));
        Ok(match answer.map_err(Error::into_wit)? {
            Answer::Content(extraction) => wit::Answer::Content(extraction.into_wit()),
            Answer::Document(document) => wit::Answer::Document(document),
            Answer::NotMine => wit::Answer::NotMine,
        })
    }
}

/// Exports a type that implements [`SiteAdapter`], and embeds the crate's `plugin.toml`.
#[macro_export]
macro_rules! export_site_adapter {
    ($plugin:ident) => {
        $crate::__embed_manifest!();
        #[cfg(target_arch = "wasm32")]
        $crate::site_adapter::bindings::__export_site_adapter_world!(
            $plugin with_types_in $crate::site_adapter::bindings
        );
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            let _ = <$plugin as $crate::SiteAdapter>::adapt;
        };
    };
}
