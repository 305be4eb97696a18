//! Installed plugins on disk. docs/plugins.md gives the layout.
//!
//! A component's file is named by its digest and never rewritten, so renaming the record that
//! points to it is the one step that installs or updates.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use scrapehost_model::{Classify, ErrorKind};
use scrapehost_runtime::{Origin, Plugin, PluginError, PluginName};
use serde::{Deserialize, Serialize};

use crate::Grants;

const FORMAT_VERSION: u32 = 1;

/// The stored record of an installed plugin.
#[derive(Debug, Clone, Deserialize, Serialize)]
pub struct Record {
    format: u32,
    /// The digest of the file that the user consented to.
    pub sha256: String,
    /// Where it was installed from.
    pub source: String,
    /// What the user consented to.
    pub grants: Grants,
}

/// A failure of the store.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum StoreError {
    #[error("no plugin named {0:?} is installed. `host plugin list` shows those that are")]
    NotInstalled(String),
    #[error("cannot change {}: {cause}. The installed plugins are unchanged", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("the record {} cannot be read: {cause}. Install the plugin again", path.display())]
    BadRecord { path: PathBuf, cause: String },
    #[error("the record {} has format {found}, from a newer Scrapehost. Upgrade to use it", path.display())]
    NewerFormat { path: PathBuf, found: i64 },
    #[error(
        "plugin {0} is not the file that was consented to: its digest or name differs. Install it again"
    )]
    DigestMismatch(String),
    #[error("plugin {0} asks for more than it was granted. Install it again to consent")]
    NotGranted(String),
    #[error(transparent)]
    Plugin(#[from] PluginError),
}

impl Classify for StoreError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NotInstalled(_) | Self::BadRecord { .. } | Self::NewerFormat { .. } => {
                ErrorKind::InvalidInput
            }
            Self::DigestMismatch(_) | Self::NotGranted(_) => ErrorKind::Denied,
            Self::Write { .. } => ErrorKind::Other,
            Self::Plugin(error) => error.kind(),
        }
    }
}

/// A snapshot of the directory's files. It changes whenever a plugin does.
#[derive(PartialEq, Eq, Default)]
pub(crate) struct Listing(Vec<(PathBuf, u64, Option<SystemTime>)>);

impl Listing {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let records = self
            .0
            .iter()
            .filter(|(path, ..)| path.extension().is_some_and(|extension| extension == "toml"));
        records.filter_map(|(path, ..)| path.file_stem()?.to_str())
    }
}

/// The directory of installed plugins.
pub struct Store {
    directory: PathBuf,
}

impl Store {
    /// The store under `data_directory`. Nothing is created until a plugin is installed.
    pub(crate) fn new(data_directory: &Path) -> Self {
        Self { directory: data_directory.join("plugins") }
    }

    pub(crate) fn list_files(&self) -> Listing {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            let is_temporary = entry.file_name().as_encoded_bytes().starts_with(b".");
            (!is_temporary).then(|| (entry.path(), metadata.len(), metadata.modified().ok()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.directory)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(describe)
            .collect();
        files.sort();
        Listing(files)
    }

    fn record_path(&self, name: &str) -> Result<PathBuf, StoreError> {
        let name = PluginName::try_from(name.to_owned())
            .map_err(|_| StoreError::NotInstalled(name.into()))?;
        Ok(self.directory.join(format!("{name}.toml")))
    }

    fn wasm_path(&self, name: &str, sha256: &str) -> PathBuf {
        self.directory.join(format!("{name}.{sha256}.wasm"))
    }

    /// The record of the plugin of this name.
    pub fn read_record(&self, name: &str) -> Result<Record, StoreError> {
        let path = self.record_path(name)?;
        let bad_record = |cause: &dyn ToString| StoreError::BadRecord {
            path: path.clone(),
            cause: cause.to_string(),
        };
        let table: toml::Table = match fs::read(&path) {
            Ok(bytes) => toml::from_slice(&bytes).map_err(|cause| bad_record(&cause.message()))?,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                return Err(StoreError::NotInstalled(name.into()));
            }
            Err(cause) => return Err(bad_record(&cause)),
        };
        match table.get("format").and_then(toml::Value::as_integer) {
            Some(found) if found > FORMAT_VERSION.into() => {
                Err(StoreError::NewerFormat { path, found })
            }
            _ => table.try_into().map_err(|cause: toml::de::Error| bad_record(&cause.message())),
        }
    }

    /// The plugin, if it is the exact file that was consented to.
    pub(crate) fn load(&self, name: &str) -> Result<Plugin, StoreError> {
        let record = self.read_record(name)?;
        let plugin = Plugin::open(&self.wasm_path(name, &record.sha256), Origin::Installed)?;
        if plugin.digest() != record.sha256 || plugin.name() != name {
            return Err(StoreError::DigestMismatch(name.into()));
        }
        if !Grants::declared(&plugin.manifest).difference(&record.grants).is_empty() {
            return Err(StoreError::NotGranted(name.into()));
        }
        Ok(plugin)
    }

    /// Installs or updates. A kill at any moment leaves the old plugin or the new one.
    pub fn install(
        &self,
        plugin: &Plugin,
        source: String,
        grants: Grants,
    ) -> Result<(), StoreError> {
        let record_path = self.record_path(plugin.name())?;
        let record =
            Record { format: FORMAT_VERSION, sha256: plugin.digest().into(), source, grants };
        let wasm_path = self.wasm_path(plugin.name(), &record.sha256);
        self.with_lock(|| {
            self.write_atomically(&wasm_path, plugin.wasm())?;
            self.write_atomically(
                &record_path,
                toml::to_string(&record).map_err(io::Error::other)?.as_bytes(),
            )?;
            self.remove_components(plugin.name(), Some(&wasm_path))
        })
    }

    /// Removes a plugin, even a broken one.
    pub fn remove(&self, name: &str) -> Result<(), StoreError> {
        let record_path = self.record_path(name)?;
        if !record_path.exists() {
            return Err(StoreError::NotInstalled(name.into()));
        }
        self.with_lock(|| {
            fs::remove_file(&record_path).and_then(|()| self.remove_components(name, None))
        })
    }

    /// Runs `change` while no other process is changing the store.
    fn with_lock(&self, change: impl FnOnce() -> io::Result<()>) -> Result<(), StoreError> {
        let locked = || {
            fs::create_dir_all(&self.directory)?;
            let lock = File::create(self.directory.join(".lock"))?;
            lock.lock()?;
            change()
        };
        locked().map_err(|cause| StoreError::Write { path: self.directory.clone(), cause })
    }

    fn write_atomically(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::with_prefix_in(".partial", &self.directory)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        // The component's name must be on disk before the record's. Windows cannot open a directory.
        File::open(&self.directory).map_or(Ok(()), |directory| directory.sync_all())
    }

    /// Removes the plugin's other versions, and the temporary files of an interrupted install.
    fn remove_components(&self, name: &str, keep: Option<&Path>) -> io::Result<()> {
        for entry in fs::read_dir(&self.directory)?.flatten() {
            let file = entry.file_name().to_string_lossy().into_owned();
            let is_version = file.starts_with(&format!("{name}.")) && file.ends_with(".wasm");
            if (is_version && keep != Some(&entry.path())) || file.starts_with(".partial") {
                // The change has been made, and the next one will try again.
                fs::remove_file(entry.path()).ok();
            }
        }
        Ok(())
    }
}
