//! A profile on disk: Chromium's `data` directory, and `login.json` beside it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use scrapehost_net::Cookie;
use scrapehost_platform::create_private_dir;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::Profile;
use crate::error::{BrowserError, Result};

const MAX_NAME_CHARS: usize = 64;
const LOGIN_FILE: &str = "login.json";
const LOGIN_LOCK_FILE: &str = "login.lock";

/// The contents of `login.json`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LoginFile {
    /// The user agent of the last browser session.
    pub user_agent: Option<String>,
    /// Whether a caller chose `user_agent`, in which case later sessions keep it.
    pub has_custom_user_agent: bool,
    pub cookies: Vec<Cookie>,
}

#[derive(Clone)]
pub(crate) struct ProfileDirectory {
    pub name: String,
    pub path: PathBuf,
}

fn is_valid_name(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

pub(super) fn get_owner_directory(profiles_dir: &Path, owner: &str) -> PathBuf {
    match owner {
        "" => profiles_dir.into(),
        _ => profiles_dir.join(format!("@{:x}", Sha256::digest(owner))),
    }
}

impl ProfileDirectory {
    /// Validates the name. The directory need not exist.
    pub fn new(profiles_dir: &Path, Profile { owner, name }: &Profile) -> Result<Self> {
        if !is_valid_name(name) {
            return Err(BrowserError::Invalid(format!(
                "a profile's name is 1 to {MAX_NAME_CHARS} ASCII letters, digits, `-` or `_`"
            )));
        }
        Ok(Self { name: name.clone(), path: get_owner_directory(profiles_dir, owner).join(name) })
    }

    pub fn create(&self) -> Result<()> {
        create_private_dir(&self.path).map_err(BrowserError::file(&self.path))
    }

    pub fn require_existing(self) -> Result<Self> {
        if self.path.is_dir() { Ok(self) } else { Err(BrowserError::ProfileNotFound(self.name)) }
    }

    /// Whether the cookies are only in Chromium's database, as in a profile of version 0.1.0.
    pub fn needs_migration(&self) -> bool {
        !self.path.join(LOGIN_FILE).exists() && self.path.join("data").exists()
    }

    /// `None` if there is no `login.json`. Needs no lock, since the file is replaced atomically.
    pub async fn read_login(&self) -> Result<Option<LoginFile>> {
        self.run_blocking(LOGIN_FILE, |path| match fs::read(path) {
            Ok(json) => Ok(Some(serde_json::from_slice(&json).map_err(|cause| {
                // The parser's message could quote a cookie's value.
                let (line, column) = (cause.line(), cause.column());
                io::Error::other(format!(
                    "invalid JSON at line {line}, column {column}; delete the file to rebuild it \
                     from the browser's cookies"
                ))
            })?)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause),
        })
        .await
    }

    /// Excludes other writers of `login.json`, in any process, until the file is dropped.
    pub async fn lock_login(&self) -> Result<File> {
        self.run_blocking(LOGIN_LOCK_FILE, |path| {
            let lock = File::create(path)?;
            lock.lock().map(|()| lock)
        })
        .await
    }

    /// Replaces `login.json`, and then releases `lock`.
    pub async fn write_login(&self, lock: File, login: LoginFile) -> Result<()> {
        let directory = self.path.clone();
        self.run_blocking(LOGIN_FILE, move |path| {
            let mut file = NamedTempFile::new_in(directory)?;
            io::Write::write_all(&mut file, &serde_json::to_vec(&login)?)?;
            file.as_file().sync_data()?;
            file.persist(path)?;
            drop(lock);
            Ok(())
        })
        .await
    }

    /// Runs `operation` on the blocking pool, with the path of `file_name`.
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        file_name: &str,
        operation: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.path.join(file_name);
        let run = move || operation(&path).map_err(BrowserError::file(&path));
        tokio::task::spawn_blocking(run)
            .await
            .map_err(|cause| BrowserError::file(&self.path)(cause.into()))?
    }
}
