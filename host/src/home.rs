//! The locations of the user's config, data and cache.

use std::env;
use std::path::PathBuf;

use etcetera::BaseStrategy;

/// The user's three directories. None is created before something is stored in it.
#[derive(Debug, Clone)]
pub struct Home {
    /// `config.toml`.
    pub config_file: PathBuf,
    /// Installed plugins and profiles.
    pub data: PathBuf,
    /// Files that can be rebuilt.
    pub cache: PathBuf,
}

impl Home {
    /// Everything under one directory.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self {
            config_file: root.join("config.toml"),
            data: root.join("data"),
            cache: root.join("cache"),
        }
    }
}

/// `path` with the user's home for a leading `~`. No shell expands a config value.
pub(crate) fn expand_tilde(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

impl Default for Home {
    /// `SCRAPEHOST_HOME`, else the platform's directories.
    fn default() -> Self {
        if let Some(root) = env::var_os("SCRAPEHOST_HOME").filter(|root| !root.is_empty()) {
            return Self::at(expand_tilde(root.into()));
        }
        match etcetera::choose_base_strategy() {
            Ok(base) => Self {
                config_file: base.config_dir().join("scrapehost/config.toml"),
                data: base.data_dir().join("scrapehost"),
                cache: base.cache_dir().join("scrapehost"),
            },
            // An account without a home. A shared or current directory could hold another user's
            // config and plugins, so the name is unpredictable.
            Err(_) => {
                Self::at(env::temp_dir().join(format!("scrapehost-{}", uuid::Uuid::new_v4())))
            }
        }
    }
}
