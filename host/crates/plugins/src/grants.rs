//! The rights that a plugin requests, as the user consents to them and the store records them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use scrapehost_runtime::{Kind, Limits, Manifest};
use serde::{Deserialize, Serialize};

use crate::{Origin, Registry};

/// A class of right. The names are part of the stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Right {
    Kind,
    Hosts,
    Settings,
    Environment,
    Page,
    UrlPatterns,
    ContentTypes,
    Steps,
    Replaces,
    Limits,
}

impl Right {
    fn label(self) -> &'static str {
        match self {
            Self::Kind => "run as",
            Self::Hosts => "reach these hosts",
            Self::Settings => "read its settings",
            Self::Environment => "read these environment variables",
            Self::Page => "on a page that is open in your browser session",
            Self::UrlPatterns => "answer for these URLs",
            Self::ContentTypes => "read every document of these types",
            Self::Steps => "add these steps",
            Self::Replaces => "replace the built-in",
            Self::Limits => "use more than the default limits",
        }
    }
}

/// A set of rights. Claims count as rights, since a plugin that claims a site can forge its content.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Grants(BTreeMap<Right, BTreeSet<String>>);

impl Grants {
    /// The rights that follow from the manifest alone, and so never change for one file.
    pub fn declared(manifest: &Manifest) -> Self {
        let mut grants = Self::default();
        grants.add(Right::Kind, [&manifest.kind]);
        grants.add(Right::Hosts, &manifest.hosts);
        // A default can name a host, so a new default is a new request.
        let settings = manifest.settings.iter().map(|(name, setting)| match &setting.default {
            Some(default) => format!("{name} (default {default})"),
            None => name.clone(),
        });
        grants.add(Right::Settings, settings);
        grants.add(Right::Environment, manifest.settings.values().flat_map(|setting| &setting.env));
        grants.add(Right::Page, (manifest.kind == Kind::ActionStep).then_some("read and act"));
        grants.add(Right::Page, manifest.evaluate_scripts.then_some("run scripts"));
        grants.add(Right::UrlPatterns, &manifest.url_patterns);
        grants.add(Right::ContentTypes, &manifest.content_types);
        grants.add(Right::Steps, manifest.steps.keys());
        grants
    }

    /// Every right that needs consent, including those that depend on this host's built-ins and defaults.
    pub fn requested(manifest: &Manifest, registry: &Registry) -> Self {
        let mut grants = Self::declared(manifest);
        for other in registry.all().filter(|plugin| plugin.origin == Origin::BuiltIn) {
            let other = &other.manifest;
            grants.add(
                Right::Replaces,
                (other.name == manifest.name).then(|| format!("plugin {}", other.name)),
            );
            let steps = manifest.steps.keys().filter(|step| other.steps.contains_key(*step));
            grants.add(Right::Replaces, steps.map(|step| format!("step {step}")));
        }
        let (default_limits, requested_limits) =
            (Limits::default(), Limits::default().with(&manifest.limits));
        let (default_limits, requested_limits) =
            (serde_json::json!(default_limits), serde_json::json!(requested_limits));
        let raised =
            (requested_limits.as_object().into_iter().flatten()).filter(|(name, value)| {
                value.as_f64().is_none() || value.as_f64() > default_limits[name].as_f64()
            });
        grants.add(Right::Limits, raised.map(|(name, value)| format!("{name} = {value}")));
        grants
    }

    fn add(&mut self, right: Right, items: impl IntoIterator<Item = impl ToString>) {
        for item in items {
            self.0.entry(right).or_default().insert(item.to_string());
        }
    }

    /// The rights here that `granted` lacks.
    #[must_use]
    pub fn difference(&self, granted: &Self) -> Self {
        let mut missing = Self::default();
        for (right, items) in &self.0 {
            missing.add(
                *right,
                items.iter().filter(|item| {
                    !granted.0.get(right).is_some_and(|known| known.contains(*item))
                }),
            );
        }
        missing
    }

    /// Whether there are no rights.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// One line for each class of right. A manifest's text is escaped, so it cannot forge or hide a line.
impl fmt::Display for Grants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (right, items) in &self.0 {
            let items: Vec<_> = items.iter().map(|item| item.escape_debug().to_string()).collect();
            writeln!(f, "  {}: {}", right.label(), items.join(", "))?;
        }
        Ok(())
    }
}
