//! A closed profile's `localStorage`.
//!
//! It is written through a browser. It is read from Chromium's LevelDB, since the DevTools
//! protocol cannot list the origins that have any.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use rusty_leveldb::{DB, LdbIterator, Options};
use serde_json::json;

use super::ProfileDirectory;
use crate::browser::with_timeout;
use crate::error::{BrowserError, Result};
use crate::launch::directory::LockedDirectory;
use crate::launch::flags::NOWHERE;
use crate::launch::{Launch, locate};
use crate::stub_tab::StubTab;
use crate::{Engine, LaunchOptions, Profile};

/// Items by name, for each origin.
pub type LocalStorage = BTreeMap<String, BTreeMap<String, String>>;

const CHROMIUM_PROFILE: &str = "data/Default";

/// Takes the origin and the items, and returns an error message, or an empty string.
const WRITE_ITEMS: &str = "(origin, items) => {
    if (location.origin !== origin) return 'the browser does not open this origin';
    try { for (const [name, value] of items) localStorage.setItem(name, value); }
    catch (error) { return error.name; }
    return '';
}";

impl Engine {
    /// The first-party `localStorage` of an existing profile, which no session may have open.
    pub async fn read_local_storage(&self, profile: &Profile) -> Result<LocalStorage> {
        let directory = self.get_profile_directory(profile)?.require_existing()?;
        let _lock = LockedDirectory::profile(&directory)?;
        directory.run_blocking(CHROMIUM_PROFILE, read_database).await
    }

    /// Adds `storage` to a profile, which no session may have open. No site is contacted.
    pub async fn write_local_storage(
        &self,
        profile: &Profile,
        storage: &LocalStorage,
    ) -> Result<()> {
        if storage.is_empty() {
            return Ok(());
        }
        let options = &LaunchOptions::default();
        let executable = &locate::executable(&self.common.settings, options)?;
        let directory = self.get_profile_directory(profile)?;
        let lock = LockedDirectory::profile(&directory)?;
        let launch = Launch {
            executable,
            options,
            user_agent: None,
            profile: Some((lock, format!("socks5://{NOWHERE}"))),
        };
        let life = self.common.new_life();
        let stop = life.stop.clone().drop_guard();
        let result = async {
            let root = launch.start(life.clone()).await?.root;
            let mut tab =
                with_timeout("the browser to open a tab", StubTab::open(&root, None)).await?;
            for (origin, items) in storage {
                let script =
                    format!("({WRITE_ITEMS})({}, {})", json!(origin), json!(Vec::from_iter(items)));
                let error: String = with_timeout(origin, tab.evaluate_at(origin, &script)).await?;
                if !error.is_empty() {
                    let message = format!("cannot write the localStorage of {origin}: {error}");
                    return Err(BrowserError::Invalid(message));
                }
            }
            // Leaving an origin makes the browser commit its items. Closing it first can lose them.
            with_timeout("localStorage to be saved", async {
                tab.evaluate_at::<bool>(&format!("https://{NOWHERE}/"), "true").await?;
                wait_until_committed(&directory, storage).await;
                Ok(())
            })
            .await
        }
        .await;
        drop(stop);
        life.ended.cancelled().await;
        result
    }
}

async fn wait_until_committed(directory: &ProfileDirectory, expected: &LocalStorage) {
    let is_committed = |stored: LocalStorage| {
        expected.iter().all(|(origin, items)| {
            items.iter().all(|(name, value)| {
                stored.get(origin).and_then(|stored| stored.get(name)) == Some(value)
            })
        })
    };
    // A read fails while the browser is replacing the database's files.
    while !directory.run_blocking(CHROMIUM_PROFILE, read_database).await.is_ok_and(is_committed) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

fn read_database(chromium_profile: &Path) -> io::Result<LocalStorage> {
    let mut storage = LocalStorage::new();
    let source = chromium_profile.join("Local Storage/leveldb");
    if chromium_profile.join("LocalStorage").exists() {
        return Err(io::Error::other(
            "this browser keeps localStorage in SQLite, which is not supported",
        ));
    } else if !source.join("CURRENT").exists() {
        return Ok(storage);
    }
    // Opening a database writes to it, so a copy is opened.
    let copy = tempfile::tempdir_in(chromium_profile)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        fs::copy(entry.path(), copy.path().join(entry.file_name()))?;
    }
    let options = Options { create_if_missing: false, ..Options::default() };
    let mut database = DB::open(copy.path(), options).map_err(io::Error::other)?;
    let mut entries = database.new_iter().map_err(io::Error::other)?;
    while let Some((key, value)) = entries.next() {
        if let Some((origin, name, value)) = parse_entry(&key, &value) {
            storage.entry(origin).or_default().insert(name, value);
        }
    }
    Ok(storage)
}

/// An item's key is `_`, its storage key, a zero byte and its name. Other keys are metadata.
fn parse_entry(key: &[u8], value: &[u8]) -> Option<(String, String, String)> {
    let key = key.strip_prefix(b"_")?;
    let separator = key.iter().position(|&byte| byte == 0)?;
    let origin = str::from_utf8(&key[..separator]).ok()?;
    // A caret marks the partition of a third-party frame.
    let is_first_party = origin.starts_with("http") && !origin.contains('^');
    let name = decode_string(&key[separator + 1..]).filter(|_| is_first_party)?;
    Some((origin.trim_end_matches('/').into(), name, decode_string(value)?))
}

/// The first byte gives the encoding: 0 for UTF-16LE, 1 for Latin-1.
fn decode_string(bytes: &[u8]) -> Option<String> {
    match bytes.split_first()? {
        (0, utf16) => {
            let units: Vec<_> =
                utf16.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
            Some(String::from_utf16_lossy(&units))
        }
        (1, latin1) => Some(latin1.iter().copied().map(char::from).collect()),
        _ => None,
    }
}
