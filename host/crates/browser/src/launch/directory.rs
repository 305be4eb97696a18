//! The folders that a browser writes to. Each is private, and locked for as long as it is in use.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use scrapehost_platform::create_private_dir;

use crate::error::{BrowserError, Result};
use crate::profile::ProfileDirectory;

const TEMPORARY_PREFIX: &str = "scrapehost-browser-";
const LOCK: &str = "scrapehost.lock";

/// A locked folder. The system releases the lock however the process ends.
pub struct LockedDirectory {
    pub path: PathBuf,
    temporary: bool,
    _lock: File,
}

impl LockedDirectory {
    /// A new folder, which is deleted on drop.
    pub fn temporary() -> Result<Self> {
        let name = format!("{TEMPORARY_PREFIX}{:08x}", fastrand::u32(..));
        let path = std::env::temp_dir().join(name);
        let create = || {
            create_private_dir(&path)?;
            // The lock gets its name only once held, or another process could sweep the folder.
            let lock = File::create_new(path.join("new.lock"))?;
            lock.lock()?;
            fs::rename(path.join("new.lock"), path.join(LOCK)).map(|()| lock)
        };
        let lock = create().map_err(BrowserError::file(&path))?;
        Ok(Self { path, temporary: true, _lock: lock })
    }

    /// The lasting folder of a profile.
    pub fn profile(directory: &ProfileDirectory) -> Result<Self> {
        directory.create()?;
        let ProfileDirectory { name, path } = directory.clone();
        let lock = File::create(path.join(LOCK)).map_err(BrowserError::file(&path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, temporary: false, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(BrowserError::ProfileInUse(name)),
            Err(TryLockError::Error(cause)) => Err(BrowserError::file(path)(cause)),
        }
    }
}

impl Drop for LockedDirectory {
    fn drop(&mut self) {
        if self.temporary {
            remove(&self.path);
        }
    }
}

/// The lock goes last, so that what cannot be deleted now is found by the next sweep.
fn remove(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let emptied = entries.filter(|entry| entry.file_name() != LOCK).try_for_each(|entry| {
        fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()))
    });
    if let Err(cause) = emptied.and_then(|()| fs::remove_dir_all(folder)) {
        tracing::debug!("could not delete {}: {cause}", folder.display());
    }
}

/// Deletes the temporary folders of processes that were killed.
pub fn sweep() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_ours
            && let Ok(lock) = File::open(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}
