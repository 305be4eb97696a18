//! Plugins as the host manages them: the registry, the store of installed plugins, their grants
//! and settings, and the imports that they call.

mod access;
mod claims;
mod download;
mod grants;
mod options;
mod registry;
mod secrets;
mod settings;
mod store;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use scrapehost_model::Result;
use scrapehost_net::{Net, Proxy};
pub use scrapehost_runtime::worlds::search_provider::{Found, Hit};
pub use scrapehost_runtime::worlds::site_adapter::Answer;
pub use scrapehost_runtime::{
    Fault, Kind, Manifest, Origin, Plugin, PluginError, PluginName, Runtime, Usage, stamp,
};
use serde_json::Value;
use url::Url;

pub use self::download::Remote;
pub use self::grants::Grants;
pub use self::options::resolve_options;
pub use self::registry::{BrokenPlugin, Registry};
pub use self::settings::PluginConfig;
use self::store::Listing;
pub use self::store::{Record, Store, StoreError};

/// The operator's settings for plugins.
#[derive(Debug, Clone)]
pub struct PluginSettings {
    /// The parent of the directory of installed plugins.
    pub data_directory: PathBuf,
    /// The parent of the directory of compiled code.
    pub cache_directory: PathBuf,
    /// Plugin files that take precedence over installed and built-in plugins.
    pub files: Vec<PathBuf>,
    /// The `[plugins.NAME]` tables of config.toml.
    pub configs: BTreeMap<String, PluginConfig>,
    /// Whether plugin settings ignore environment variables.
    pub hermetic: bool,
    /// A fixed amount of fuel for every call, independent of the input size.
    pub fuel: Option<u64>,
}

/// A shared handle that finds and runs plugins.
#[derive(Clone)]
pub struct PluginHost(Arc<PluginHostInner>);

struct PluginHostInner {
    settings: PluginSettings,
    net: Net,
    runtime: Runtime,
    store: Store,
    cached_registry: Mutex<Option<(Listing, Arc<Registry>)>>,
}

impl PluginHost {
    /// Loads nothing: the registry and the runtime are initialised on first use.
    pub fn new(net: Net, settings: PluginSettings) -> Self {
        Self(Arc::new(PluginHostInner {
            runtime: Runtime::new(settings.cache_directory.join("compiled")),
            store: Store::new(&settings.data_directory),
            cached_registry: Mutex::default(),
            settings,
            net,
        }))
    }

    /// The current plugins. A call keeps one snapshot, so an install does not affect it.
    pub fn registry(&self) -> Arc<Registry> {
        let PluginHostInner { settings, store, cached_registry, .. } = &*self.0;
        let mut cached = cached_registry.lock();
        // A concurrent update can delete a file during the load, so list the files again after it.
        loop {
            let listing = store.list_files();
            match &*cached {
                Some((known, registry)) if *known == listing => return registry.clone(),
                stale => {
                    let previous = stale.as_ref().map(|(_, registry)| &**registry);
                    let registry = Registry::load(settings, store, &listing, previous);
                    *cached = Some((listing, Arc::new(registry)));
                }
            }
        }
    }

    /// The store of installed plugins.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// The WebAssembly runtime.
    pub fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    /// Compiles `plugin`, and checks that its manifest is valid and matches its exports.
    pub async fn check_plugin(&self, plugin: &Plugin) -> Result<()> {
        registry::check_manifest(plugin)?;
        Ok(self.runtime().check(plugin).await?)
    }

    /// Runs a site adapter on `url`. `options` must come from [`resolve_options`].
    pub async fn run_adapter(
        &self,
        adapter: &Plugin,
        url: &Url,
        options: &Value,
        proxy: Option<Proxy>,
    ) -> Result<(Answer, Usage)> {
        let access = self.create_access(adapter, proxy)?;
        Ok(self.runtime().adapt(adapter, access, url, options).await?)
    }
}
