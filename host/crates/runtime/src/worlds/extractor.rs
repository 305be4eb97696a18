//! The `extractor` world: a document and options in, content out.

use scrapehost_model::{Document, Extraction};
use serde_json::Value;
use wasmtime::component::{Component, Linker};

use super::World;
use crate::sandbox::Sandbox;
use crate::{Kind, Plugin, PluginError, Runtime, Usage};

pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "extractor",
        imports: { default: trappable },
        exports: { default: async },
    });
}

/// An extractor imports nothing of its own.
pub(super) struct Extractor;

impl World for Extractor {
    const KIND: Kind = Kind::Extractor;
    type Pre = bindings::ExtractorPre<Sandbox<Self>>;

    fn link(linker: Linker<Sandbox<Self>>, component: &Component) -> wasmtime::Result<Self::Pre> {
        bindings::ExtractorPre::new(linker.instantiate_pre(component)?)
    }
}

impl Runtime {
    /// Runs an extractor on `document`. `options` must already agree with its manifest.
    pub async fn extract(
        &self,
        plugin: &Plugin,
        document: Document,
        options: &Value,
    ) -> Result<(Extraction, Usage), PluginError> {
        let input_bytes = document.body.as_bytes().len();
        let (watch, pre, mut store) = self.prepare(plugin, Extractor, input_bytes).await?;
        let (document, options) = (document.into(), options.to_string());
        let call = async {
            let instance = pre.instantiate_async(&mut store).await?;
            instance.scrapehost_plugin_extract().call_extract(&mut store, &document, &options).await
        };
        let outcome = watch.run(call).await;
        let (extraction, usage) = watch.finish(store, outcome)?;
        Ok((extraction.try_into().map_err(|fault| plugin.error(fault))?, usage))
    }
}
