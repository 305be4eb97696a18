//! Named profiles, and the logins that they and live contexts hold.
//!
//! A profile's cookies are kept in `login.json`, which outranks Chromium's own database. HTTP
//! requests therefore use a profile without a browser, whether or not a session has it open.

mod directory;
mod local_storage;
mod sync;

use std::sync::{Arc, Weak};

use scrapehost_net::{Cookie, CookieJar};

pub(crate) use self::directory::ProfileDirectory;
pub use self::local_storage::LocalStorage;
pub(crate) use self::sync::CookieSync;
use crate::error::{BrowserError, Result};
use crate::launch::directory::LockedDirectory;
use crate::{Context, ContextOptions, Engine, LaunchOptions, Profile};

/// What a request needs to count as signed in.
#[derive(Debug, Clone, Default)]
pub struct Login {
    /// Every cookie, session cookies included.
    pub cookies: Vec<Cookie>,
    /// `None` for a profile that no browser has opened yet.
    pub user_agent: Option<String>,
}

/// One row of a listing of profiles.
#[derive(Debug)]
pub struct ProfileSummary {
    /// Its name.
    pub name: String,
    /// Its unexpired cookies. `None` if reading them would take a migration, or fails.
    pub cookies: Option<Vec<Cookie>>,
}

impl Engine {
    /// The profiles of `owner`, by name. No browser is started.
    pub async fn list_profiles(&self, owner: &str) -> Result<Vec<ProfileSummary>> {
        let parent = directory::get_owner_directory(&self.common.settings.profiles_dir, owner);
        let entries = match std::fs::read_dir(&parent) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(BrowserError::file(&parent))?,
        };
        let mut summaries = Vec::new();
        for name in entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()) {
            let profile = Profile { owner: owner.into(), name };
            let directory = self.get_profile_directory(&profile);
            let cookies = match directory.and_then(ProfileDirectory::require_existing) {
                Ok(directory) if directory.needs_migration() => None,
                Ok(_) => self.read_profile(&profile).await.ok().map(|login| login.cookies),
                Err(_) => continue,
            };
            summaries.push(ProfileSummary { name: profile.name, cookies });
        }
        summaries.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(summaries)
    }

    /// Deletes an existing profile, which no session may have open.
    pub fn remove_profile(&self, profile: &Profile) -> Result<()> {
        let directory = self.get_profile_directory(profile)?.require_existing()?;
        let _lock = LockedDirectory::profile(&directory)?;
        std::fs::remove_dir_all(&directory.path).map_err(BrowserError::file(&directory.path))
    }

    /// Creates an empty profile, unless it exists.
    pub fn create_profile(&self, profile: &Profile) -> Result<()> {
        self.get_profile_directory(profile)?.create()
    }

    /// The login of an existing profile, open or closed.
    pub async fn read_profile(&self, profile: &Profile) -> Result<Login> {
        let directory = self.prepare_profile(profile).await?;
        self.synchronize_open_profile(profile).await?;
        let mut stored = directory.read_login().await?.unwrap_or_default();
        stored.cookies.retain(|cookie| !cookie.is_expired());
        Ok(Login { cookies: stored.cookies, user_agent: stored.user_agent })
    }

    /// Applies cookie `changes` to an existing profile, open or closed. An expired cookie is a deletion.
    pub async fn update_profile(&self, profile: &Profile, changes: &[Cookie]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let directory = self.prepare_profile(profile).await?;
        // First, so that a deletion finds a cookie that the browser set a moment ago.
        self.synchronize_open_profile(profile).await?;
        let lock = directory.lock_login().await?;
        let mut stored = directory.read_login().await?.unwrap_or_default();
        let jar = CookieJar::default();
        jar.update_cookies(stored.cookies.drain(..).chain(changes.iter().cloned()));
        stored.cookies = jar.get_cookies();
        directory.write_login(lock, stored).await?;
        self.synchronize_open_profile(profile).await
    }

    fn get_profile_directory(&self, profile: &Profile) -> Result<ProfileDirectory> {
        ProfileDirectory::new(&self.common.settings.profiles_dir, profile)
    }

    /// Checks that `profile` exists, and migrates it if it has no `login.json` yet.
    async fn prepare_profile(&self, profile: &Profile) -> Result<ProfileDirectory> {
        let directory = self.get_profile_directory(profile)?.require_existing()?;
        let deadline = tokio::time::Instant::now() + crate::browser::COMMAND_TIMEOUT;
        while directory.needs_migration() {
            match self.open_profile(profile).await {
                Ok(context) => context.close().await,
                // Another browser is starting on it, and is about to write the file.
                Err(BrowserError::ProfileInUse(_)) if tokio::time::Instant::now() < deadline => {
                    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(directory)
    }

    async fn open_profile(&self, profile: &Profile) -> Result<Context> {
        let launch = LaunchOptions { profile: Some(profile.clone()), ..LaunchOptions::default() };
        self.context(&launch, ContextOptions::default()).await
    }

    async fn synchronize_open_profile(&self, profile: &Profile) -> Result<()> {
        let sync: Option<Arc<CookieSync>> =
            self.common.open_profiles.lock().get(profile).and_then(Weak::upgrade);
        match sync {
            // If the browser has exited, the file holds its last state.
            Some(sync) => match sync.synchronize().await {
                Err(BrowserError::Exited | BrowserError::Closed) => Ok(()),
                result => result,
            },
            None => Ok(()),
        }
    }
}

impl Context {
    /// Its cookies and user agent.
    pub async fn get_login(&self) -> Result<Login> {
        let user_agent = Some(self.scope.get_user_agent().into());
        Ok(Login { cookies: self.scope.get_cookies().await?, user_agent })
    }

    /// Applies cookie `changes`. An expired cookie is a deletion.
    pub async fn update_cookies(&self, changes: &[Cookie]) -> Result<()> {
        self.scope.update_cookies(changes).await
    }
}
