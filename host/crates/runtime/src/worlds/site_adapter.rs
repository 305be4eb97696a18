//! The `site-adapter` world: a URL in; content, a document or "not mine" out.

use scrapehost_model::http::Access;
use scrapehost_model::{Body, Document, Extraction};
use serde_json::Value;
use url::Url;
use wasmtime::component::{Component, Linker};

use self::bindings::exports::scrapehost::plugin::adapt as wit;
use super::imports::{self, ASSUMED_INPUT_BYTES, Connected, Imports};
use super::{World, types};
use crate::sandbox::Sandbox;
use crate::{Fault, Kind, Plugin, PluginError, Runtime, Usage};

pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "site-adapter",
        imports: {
            "scrapehost:plugin/http.send": async,
            "scrapehost:plugin/http.send-all": async,
        },
        exports: { default: async },
        with: {
            "scrapehost:plugin/types": crate::worlds::extractor::bindings::scrapehost::plugin::types,
            "scrapehost:plugin/log": crate::worlds::extractor::bindings::scrapehost::plugin::log,
        },
    });
}

/// What an adapter made of a URL.
#[derive(Debug)]
pub enum Answer {
    /// Finished content.
    Content(Extraction),
    /// A document for an extractor.
    Document(Document),
    /// It does not read this URL.
    NotMine,
}

pub(super) struct SiteAdapter(Imports);

impl World for SiteAdapter {
    const KIND: Kind = Kind::SiteAdapter;
    type Pre = bindings::SiteAdapterPre<Sandbox<Self>>;

    fn link(
        mut linker: Linker<Sandbox<Self>>,
        component: &Component,
    ) -> wasmtime::Result<Self::Pre> {
        imports::link(&mut linker)?;
        bindings::SiteAdapterPre::new(linker.instantiate_pre(component)?)
    }
}

impl Connected for SiteAdapter {
    fn imports(&mut self) -> &mut Imports {
        &mut self.0
    }
}

impl Runtime {
    /// Runs a site adapter on `url`. `options` must already agree with its manifest.
    pub async fn adapt(
        &self,
        plugin: &Plugin,
        access: Box<dyn Access>,
        url: &Url,
        options: &Value,
    ) -> Result<(Answer, Usage), PluginError> {
        let world = SiteAdapter(Imports::new(plugin, access).await);
        let (watch, pre, mut store) = self.prepare(plugin, world, ASSUMED_INPUT_BYTES).await?;
        let options = options.to_string();
        let call = async {
            let instance = pre.instantiate_async(&mut store).await?;
            instance.scrapehost_plugin_adapt().call_adapt(&mut store, url.as_str(), &options).await
        };
        let outcome = watch.run(call).await;
        let (answer, usage) = watch.finish(store, outcome)?;
        let answer = match answer {
            wit::Answer::Content(extraction) => extraction.try_into().map(Answer::Content),
            wit::Answer::Document(document) => read_document(document, url).map(Answer::Document),
            wit::Answer::NotMine => Ok(Answer::NotMine),
        };
        Ok((answer.map_err(|fault| plugin.error(fault))?, usage))
    }
}

/// A document that names no URL of its own stands at the one that was asked for.
fn read_document(document: types::Document, asked: &Url) -> Result<Document, Fault> {
    let url = asked.join(document.url.as_deref().unwrap_or_default()).map_err(|cause| {
        Fault::BadResult(format!("a document whose URL is not valid ({cause})"))
    })?;
    let essence = document.content_type.split(';').next().unwrap_or_default();
    Ok(Document {
        url: Some(url),
        content_type: essence.trim().to_ascii_lowercase(),
        body: match document.body {
            types::Body::Text(text) => Body::Text(text),
            types::Body::Bytes(bytes) => Body::Bytes(bytes),
        },
    })
}
