//! The worlds that plugins implement, one module each, and the interfaces that they share.

pub mod action_step;
pub mod extractor;
pub mod imports;
pub mod search_provider;
pub mod site_adapter;

pub(crate) use extractor::bindings::scrapehost::plugin::{log, types};
use scrapehost_model::{Body, Document, ErrorKind, Extraction, one_line};
use wasmtime::component::{Component, HasSelf, Linker};

use crate::limits::{LOG_BYTES, MAX_MESSAGE_CHARS, MAX_WARNINGS};
use crate::sandbox::Sandbox;
use crate::{Fault, Kind, Plugin, PluginError, Runtime};

/// A world, as the state that its imports work on during one call.
pub(crate) trait World: Send + Sized + 'static {
    const KIND: Kind;

    /// The linked component, ready to instantiate.
    type Pre: Send + Sync + 'static;

    /// Adds the world's own imports to `linker`, which has WASI and the log, and links.
    fn link(linker: Linker<Sandbox<Self>>, component: &Component) -> wasmtime::Result<Self::Pre>;
}

impl Runtime {
    /// Compiles `plugin`, and checks its imports and exports against the world that it names.
    pub async fn check(&self, plugin: &Plugin) -> Result<(), PluginError> {
        let linked = match plugin.manifest.kind {
            Kind::Extractor => self.linked::<extractor::Extractor>(plugin).await.map(drop),
            Kind::SiteAdapter => self.linked::<site_adapter::SiteAdapter>(plugin).await.map(drop),
            Kind::SearchProvider => {
                self.linked::<search_provider::SearchProvider>(plugin).await.map(drop)
            }
            Kind::ActionStep => self.linked::<action_step::ActionStep>(plugin).await.map(drop),
        };
        linked.map_err(|fault| plugin.error(fault))
    }
}

pub(crate) fn link_log<W: World>(linker: &mut Linker<Sandbox<W>>) -> wasmtime::Result<()> {
    log::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)
}

impl<W> types::Host for Sandbox<W> {}

impl<W> log::Host for Sandbox<W> {
    fn log(&mut self, level: log::Level, message: String) -> wasmtime::Result<()> {
        // An empty message costs a line too.
        self.logged_bytes += message.len() + 1;
        if self.logged_bytes >= LOG_BYTES {
            return Err(Fault::Log(LOG_BYTES).into());
        }
        let name = &self.plugin_name;
        for line in message.lines() {
            match level {
                log::Level::Debug => tracing::debug!("plugin {name}: {line}"),
                log::Level::Info => tracing::info!("plugin {name}: {line}"),
                log::Level::Warn => tracing::warn!("plugin {name}: {line}"),
            }
        }
        Ok(())
    }
}

/// Converts between the WIT's error kinds and the model's, which have the same names.
macro_rules! convert_error_kinds {
    ($($kind:ident),*) => {
        impl From<types::ErrorKind> for ErrorKind {
            fn from(kind: types::ErrorKind) -> Self {
                match kind { $(types::ErrorKind::$kind => Self::$kind),* }
            }
        }

        impl From<ErrorKind> for types::ErrorKind {
            fn from(kind: ErrorKind) -> Self {
                match kind { $(ErrorKind::$kind => Self::$kind),* }
            }
        }
    };
}

convert_error_kinds!(
    InvalidInput,
    Unsupported,
    NotFound,
    Denied,
    Blocked,
    RateLimited,
    Unavailable,
    Timeout,
    Limit,
    Other
);

/// A warning may quote the page, so it is cut, and cannot start a line of its own in a reply.
fn bounded(warnings: &[String]) -> Vec<String> {
    let shown = warnings.iter().take(MAX_WARNINGS).map(|text| one_line(text, MAX_MESSAGE_CHARS));
    let left_out = warnings.len().saturating_sub(MAX_WARNINGS);
    shown.chain((left_out > 0).then(|| format!("{left_out} more warnings are left out"))).collect()
}

impl From<Document> for types::Document {
    fn from(document: Document) -> Self {
        Self {
            url: document.url.map(String::from),
            content_type: document.content_type,
            body: match document.body {
                Body::Text(text) => types::Body::Text(text),
                Body::Bytes(bytes) => types::Body::Bytes(bytes),
            },
        }
    }
}

impl TryFrom<types::Extraction> for Extraction {
    type Error = Fault;

    fn try_from(extraction: types::Extraction) -> Result<Self, Fault> {
        let metadata = extraction.metadata.as_deref().map(serde_json::from_str).transpose();
        let metadata = metadata.map_err(|cause| {
            Fault::BadResult(format!("metadata that is not a JSON object ({cause})"))
        })?;
        Ok(Self {
            entries: extraction.entries,
            content_type: extraction.content_type,
            warnings: bounded(&extraction.warnings),
            metadata: metadata.unwrap_or_default(),
        })
    }
}
