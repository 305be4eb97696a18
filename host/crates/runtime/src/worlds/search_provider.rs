//! The `search-provider` world: a query in, hits out.

use scrapehost_model::http::Access;
use serde::Serialize;
use serde_json::Value;
use wasmtime::component::{Component, Linker};

use self::bindings::exports::scrapehost::plugin::search as wit;
use super::World;
use super::imports::{self, ASSUMED_INPUT_BYTES, Connected, Imports};
use crate::sandbox::Sandbox;
use crate::{Kind, Plugin, PluginError, Runtime, Usage};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "search-provider",
        exports: { default: async },
        with: {
            "scrapehost:plugin/types": crate::worlds::extractor::bindings::scrapehost::plugin::types,
            "scrapehost:plugin/log": crate::worlds::extractor::bindings::scrapehost::plugin::log,
            "scrapehost:plugin/http": crate::worlds::site_adapter::bindings::scrapehost::plugin::http,
            "scrapehost:plugin/config": crate::worlds::site_adapter::bindings::scrapehost::plugin::config,
        },
    });
}

/// One search result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Hit {
    /// The page.
    pub url: String,
    /// Its title.
    pub title: String,
    /// An excerpt.
    pub snippet: String,
    /// When it was published.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published_at: Option<String>,
}

/// A provider's answer to one query.
#[derive(Debug, Clone, Default)]
pub struct Found {
    /// The results, best first.
    pub hits: Vec<Hit>,
    /// What the reader should know.
    pub warnings: Vec<String>,
}

pub(super) struct SearchProvider(Imports);

impl World for SearchProvider {
    const KIND: Kind = Kind::SearchProvider;
    type Pre = bindings::SearchProviderPre<Sandbox<Self>>;

    fn link(
        mut linker: Linker<Sandbox<Self>>,
        component: &Component,
    ) -> wasmtime::Result<Self::Pre> {
        imports::link(&mut linker)?;
        bindings::SearchProviderPre::new(linker.instantiate_pre(component)?)
    }
}

impl Connected for SearchProvider {
    fn imports(&mut self) -> &mut Imports {
        &mut self.0
    }
}

impl Runtime {
    /// Runs a search provider on `query`. `options` must already agree with its manifest.
    pub async fn search(
        &self,
        plugin: &Plugin,
        access: Box<dyn Access>,
        query: &str,
        options: &Value,
    ) -> Result<(Found, Usage), PluginError> {
        let world = SearchProvider(Imports::new(plugin, access).await);
        let (watch, pre, mut store) = self.prepare(plugin, world, ASSUMED_INPUT_BYTES).await?;
        let options = options.to_string();
        let call = async {
            let instance = pre.instantiate_async(&mut store).await?;
            instance.scrapehost_plugin_search().call_search(&mut store, query, &options).await
        };
        let outcome = watch.run(call).await;
        let (wit::Found { hits, warnings }, usage) = watch.finish(store, outcome)?;
        let hits = hits.into_iter().map(|wit::Hit { url, title, snippet, published_at }| Hit {
            url,
            title,
            snippet,
            published_at,
        });
        Ok((Found { hits: hits.collect(), warnings: super::bounded(&warnings) }, usage))
    }
}
