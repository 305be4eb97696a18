//! A snapshot of the available plugins, in order of precedence.

use std::collections::BTreeSet;
use std::sync::Arc;

use scrapehost_model::{Classify, ErrorKind, Result};
use scrapehost_runtime::{Fault, Kind, LimitOverrides, Origin, Plugin, PluginError};
use url::Url;

use crate::store::{Listing, Store};
use crate::{PluginSettings, claims};

/// Every plugin: from `--plugin`, then installed, then built in. The first of a name wins.
#[derive(Default)]
pub struct Registry {
    active: Vec<Arc<Plugin>>,
    shadowed: Vec<Arc<Plugin>>,
    broken: Vec<BrokenPlugin>,
}

/// A plugin that could not be loaded. Other plugins are unaffected.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct BrokenPlugin {
    /// The name that its file suggests.
    pub name: String,
    /// Where it came from.
    pub origin: Origin,
    /// Why it did not load.
    pub cause: String,
}

impl Classify for BrokenPlugin {
    fn kind(&self) -> ErrorKind {
        ErrorKind::InvalidInput
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no plugin named {name:?}. Plugins of the kind {kind}: {known}")]
struct UnknownPlugin {
    name: String,
    kind: Kind,
    known: String,
}

impl Classify for UnknownPlugin {
    fn kind(&self) -> ErrorKind {
        ErrorKind::InvalidInput
    }
}

/// Validates the manifest fields whose syntax the runtime's parser does not know.
pub(crate) fn check_manifest(plugin: &Plugin) -> Result<(), PluginError> {
    claims::check_manifest(&plugin.manifest).map_err(|fault| plugin.error(fault))
}

/// Applies the operator's overrides to the plugin's limits.
fn apply_settings(mut plugin: Plugin, settings: &PluginSettings) -> Result<Arc<Plugin>, String> {
    check_manifest(&plugin).map_err(|error| error.to_string())?;
    if let Some(config) = settings.configs.get(plugin.name()) {
        plugin.limits = plugin.limits.with(&config.limits);
    }
    let fuel_per_byte = settings.fuel.map(|_| 0);
    plugin.limits = plugin.limits.with(&LimitOverrides {
        fuel: settings.fuel,
        fuel_per_byte,
        ..Default::default()
    });
    Ok(Arc::new(plugin))
}

impl Registry {
    /// Reloads the installed plugins, and reuses the others from `previous` with their linked code.
    pub(crate) fn load(
        settings: &PluginSettings,
        store: &Store,
        listing: &Listing,
        previous: Option<&Self>,
    ) -> Self {
        let mut registry = Self::default();
        let mut add = |name: &str, origin: Origin, loaded: Result<Plugin, String>| {
            registry.add(name, origin, loaded.and_then(|plugin| apply_settings(plugin, settings)));
        };
        if previous.is_none() {
            for path in &settings.files {
                let name = path.file_stem().unwrap_or_default().to_string_lossy();
                add(
                    &name,
                    Origin::File,
                    Plugin::open(path, Origin::File).map_err(|error| error.to_string()),
                );
            }
            for &(name, manifest, wasm) in scrapehost_builtin::PLUGINS {
                let loaded = Plugin::built_in(name, manifest, wasm);
                add(name, Origin::BuiltIn, loaded.map_err(|error| error.to_string()));
            }
        }
        for name in listing.names() {
            add(name, Origin::Installed, store.load(name).map_err(|error| error.to_string()));
        }
        if let Some(previous) = previous {
            registry.active.extend(
                previous.all().filter(|plugin| plugin.origin != Origin::Installed).cloned(),
            );
            registry.broken.extend(
                previous.broken.iter().filter(|broken| broken.origin != Origin::Installed).cloned(),
            );
        }

        registry.active.sort_by_key(|plugin| plugin.origin);
        let mut names = BTreeSet::new();
        let is_shadowed = |plugin: &mut Arc<Plugin>| !names.insert(plugin.manifest.name.clone());
        registry.shadowed = registry.active.extract_if(.., is_shadowed).collect();
        registry
    }

    fn add(&mut self, name: &str, origin: Origin, loaded: Result<Arc<Plugin>, String>) {
        let cause = match loaded {
            Ok(plugin)
                if self
                    .all()
                    .any(|other| other.origin == origin && other.name() == plugin.name()) =>
            {
                format!(
                    "plugin {name} is named {}, as an earlier one is. Load only one of them",
                    plugin.name()
                )
            }
            Ok(plugin) => return self.active.push(plugin),
            Err(cause) => cause,
        };
        self.broken.push(BrokenPlugin { name: name.into(), origin, cause });
    }

    /// Every plugin that loaded, including shadowed ones.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.active.iter().chain(&self.shadowed)
    }

    /// The plugins in use.
    pub fn active(&self) -> &[Arc<Plugin>] {
        &self.active
    }

    /// The plugins that failed to load.
    pub fn broken(&self) -> &[BrokenPlugin] {
        &self.broken
    }

    /// The active plugins of `kind`.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Arc<Plugin>> {
        self.active.iter().filter(move |plugin| plugin.manifest.kind == kind)
    }

    /// The plugin of this name, of any kind.
    pub fn get(&self, name: &str) -> Option<&Arc<Plugin>> {
        self.active.iter().find(|plugin| plugin.name().eq_ignore_ascii_case(name.trim()))
    }

    /// The plugin that a caller chose by name.
    pub fn find(&self, name: &str, kind: Kind) -> Result<Arc<Plugin>> {
        match (self.get(name), self.broken.iter().find(|broken| broken.name == name)) {
            (Some(plugin), _) if plugin.manifest.kind == kind => Ok(plugin.clone()),
            (Some(plugin), _) => Err(plugin
                .error(Fault::WrongKind { found: plugin.manifest.kind, wanted: kind })
                .into()),
            (None, Some(broken)) => Err(broken.clone().into()),
            (None, None) => {
                let known =
                    self.of_kind(kind).map(|plugin| plugin.name()).collect::<Vec<_>>().join(", ");
                Err(UnknownPlugin { name: name.into(), kind, known }.into())
            }
        }
    }

    /// The site adapters whose `url_patterns` match `url`.
    pub fn find_adapters(&self, url: &Url) -> impl Iterator<Item = &Arc<Plugin>> {
        self.of_kind(Kind::SiteAdapter).filter(|plugin| claims::claims_url(&plugin.manifest, url))
    }

    /// The extractor that claims this media type.
    pub fn find_by_content_type(&self, content_type: &str) -> Option<&Arc<Plugin>> {
        self.active.iter().find(|plugin| {
            plugin.manifest.content_types.iter().any(|claimed| claimed == content_type)
        })
    }
}
