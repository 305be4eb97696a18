//! Keeps a running browser and its profile's `login.json` in agreement.

use std::sync::Arc;
use std::time::Duration;

use scrapehost_net::{Cookie, diff_cookies};
use tokio::sync::Mutex;

use super::directory::{LoginFile, ProfileDirectory};
use crate::error::Result;
use crate::launch::Life;
use crate::scope::Scope;

/// How far other processes may lag behind an open session, and how much a crash can lose.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct CookieSync {
    directory: ProfileDirectory,
    scope: Arc<Scope>,
    /// The cookies that the browser and the file last agreed on.
    baseline: Mutex<Vec<Cookie>>,
}

impl CookieSync {
    /// Gives the browser the file's cookies, then synchronizes periodically and before it closes.
    pub async fn start(
        directory: ProfileDirectory,
        scope: Arc<Scope>,
        life: Life,
    ) -> Result<Arc<Self>> {
        let close_barrier = life.close_barrier.clone().lock_owned().await;
        // Against this baseline, every difference counts as a change to the file, which so wins.
        let baseline = Mutex::new(scope.get_cookies().await?);
        let sync = Arc::new(Self { directory, scope, baseline });
        sync.synchronize().await?;

        let periodic = sync.clone();
        tokio::spawn(async move {
            let _close_barrier = close_barrier;
            let mut has_warned = false;
            while periodic.is_running() {
                let is_last =
                    tokio::time::timeout(SYNC_INTERVAL, life.stop.cancelled()).await.is_ok();
                if let Err(cause) = periodic.synchronize().await
                    && periodic.is_running()
                    && !std::mem::replace(&mut has_warned, true)
                {
                    tracing::warn!(
                        "cannot save the profile `{}`: {cause}",
                        periodic.directory.name
                    );
                }
                if is_last {
                    break;
                }
            }
        });
        Ok(sync)
    }

    pub fn is_running(&self) -> bool {
        self.scope.root.is_connected()
    }

    /// Applies the file's changes since the baseline to the browser, and saves the result.
    pub async fn synchronize(self: &Arc<Self>) -> Result<()> {
        // On its own task: cancellation between the write and the baseline update would replay
        // old cookies over newer ones.
        let sync = self.clone();
        let task = tokio::spawn(async move { sync.merge_cookies().await });
        task.await.map_err(|_| crate::BrowserError::Exited)?
    }

    async fn merge_cookies(&self) -> Result<()> {
        let mut baseline = self.baseline.lock().await;
        let lock = self.directory.lock_login().await?;
        let stored = self.directory.read_login().await?;
        if let Some(stored) = &stored {
            // Expiry is not a deletion: the browser may hold a renewed cookie.
            baseline.retain(|cookie| !cookie.is_expired());
            let unexpired: Vec<_> =
                stored.cookies.iter().filter(|cookie| !cookie.is_expired()).cloned().collect();
            self.scope.update_cookies(&diff_cookies(&baseline, &unexpired)).await?;
            *baseline = unexpired;
        }
        let cookies = self.scope.get_cookies().await?;
        let current = LoginFile {
            user_agent: Some(self.scope.get_user_agent().into()),
            has_custom_user_agent: self.scope.options.user_agent.is_some(),
            cookies: cookies.clone(),
        };
        if stored.as_ref() != Some(&current) {
            self.directory.write_login(lock, current).await?;
        }
        *baseline = cookies;
        Ok(())
    }
}
