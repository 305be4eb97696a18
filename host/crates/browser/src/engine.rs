//! Hands out contexts. Browsers start on first use, stay warm with a context prepared ahead, and
//! stop when idle.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use scrapehost_net::Net;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::block_list::BlockList;
use crate::browser::Browser;
use crate::context::Context;
use crate::error::Result;
use crate::launch::{Life, directory, locate};
use crate::profile::CookieSync;
use crate::{BrowserSettings, ContextOptions, LaunchOptions, MAX_PAGES, Profile};

/// A call this soon after the last is probably followed as soon by another.
const BACK_TO_BACK: Duration = Duration::from_millis(200);

/// The browser engine. Making one does no work.
pub struct Engine {
    pub(crate) common: Arc<Common>,
    warm: Mutex<HashMap<LaunchOptions, Arc<tokio::sync::Mutex<Weak<PooledBrowser>>>>>,
}

/// What every browser of an engine shares.
pub(crate) struct Common {
    pub net: Net,
    pub settings: BrowserSettings,
    /// A permit for each page that is loading.
    pub pages: Semaphore,
    /// The profiles that a browser of this engine has open.
    pub open_profiles: Mutex<HashMap<Profile, Weak<CookieSync>>>,
    block_list: OnceLock<Arc<BlockList>>,
    stop: CancellationToken,
    endings: Mutex<Vec<CancellationToken>>,
}

/// A browser that unrelated calls share, each in a context of its own.
pub(crate) struct PooledBrowser {
    browser: Arc<Browser>,
    spare: Mutex<Option<(ContextOptions, JoinHandle<Result<Context>>)>>,
    last_used: Mutex<Instant>,
}

impl Engine {
    /// An engine whose pages reach the network through `net`'s guard.
    pub fn new(net: Net, settings: BrowserSettings) -> Self {
        let common = Common {
            net,
            settings,
            pages: Semaphore::new(MAX_PAGES),
            open_profiles: Mutex::default(),
            block_list: OnceLock::new(),
            stop: CancellationToken::new(),
            endings: Mutex::default(),
        };
        Self { common: Arc::new(common), warm: Mutex::default() }
    }

    /// The program that would be run, or an error that says where it was looked for.
    pub fn executable(&self) -> Result<std::path::PathBuf> {
        locate::executable(&self.common.settings, &LaunchOptions::default())
    }

    /// A context that shares no cookies or storage with any other, unless it has a profile.
    pub async fn context(
        &self,
        launch: &LaunchOptions,
        options: ContextOptions,
    ) -> Result<Context> {
        if let Some(profile) = &launch.profile {
            return Browser::with_profile(&self.common, profile, launch, options).await;
        }
        let warm = self.warm(launch).await?;
        let spare = warm.spare.lock().take_if(|(prepared, _)| *prepared == options);
        let spare = match spare {
            Some((_, preparing)) => {
                // Preparing slows this call down, so it waits for its end unless calls are queueing.
                if warm.last_used.lock().elapsed() < BACK_TO_BACK {
                    warm.prepare(&options);
                }
                preparing.await.ok().and_then(Result::ok)
            }
            None => None,
        };
        let context = match spare {
            Some(context) => context,
            None => warm.browser.new_context(options).await?,
        };
        Ok(context.lent_by(warm))
    }

    async fn warm(&self, launch: &LaunchOptions) -> Result<Arc<PooledBrowser>> {
        let slot = {
            let mut slots = self.warm.lock();
            slots.retain(|_, slot| {
                Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|w| w.strong_count() > 0)
            });
            slots.entry(launch.clone()).or_default().clone()
        };
        let mut slot = slot.lock().await;
        if let Some(warm) = slot.upgrade()
            && warm.browser.answers().await
        {
            return Ok(warm);
        }
        let browser = Browser::shared(&self.common, launch).await?;
        let warm = PooledBrowser {
            browser,
            spare: Mutex::default(),
            last_used: Mutex::new(Instant::now()),
        };
        let warm = Arc::new(warm);
        *slot = Arc::downgrade(&warm);
        tokio::spawn(warm.clone().keep_until_idle());
        Ok(warm)
    }

    /// Ends every browser, and waits until their profiles are saved or deleted.
    pub async fn shutdown(&self) {
        self.common.stop.cancel();
        let endings = std::mem::take(&mut *self.common.endings.lock());
        for ending in endings {
            ending.cancelled().await;
        }
    }
}

impl PooledBrowser {
    /// Starts making a context for the next call, which is likely to want what the last one did.
    fn prepare(&self, options: &ContextOptions) {
        *self.last_used.lock() = Instant::now();
        let mut spare = self.spare.lock();
        if spare.as_ref().is_none_or(|(prepared, _)| prepared != options) {
            let (browser, wanted) = (self.browser.clone(), options.clone());
            *spare = Some((
                options.clone(),
                tokio::spawn(async move { browser.new_context(wanted).await }),
            ));
        }
    }

    /// Called when a context that was lent is dropped.
    pub fn released(&self, options: &ContextOptions) {
        *self.last_used.lock() = Instant::now();
        if self.browser.is_local() && tokio::runtime::Handle::try_current().is_ok() {
            self.prepare(options);
        }
    }

    /// Holds the browser until it has had no context out for the idle time.
    async fn keep_until_idle(self: Arc<Self>) {
        let idle_timeout = self.browser.common.settings.idle_timeout;
        let mut due = Instant::now() + idle_timeout;
        while tokio::time::timeout_at(due, self.browser.life.ended.cancelled()).await.is_err() {
            let in_use = Arc::strong_count(&self) > 1;
            due = if in_use { Instant::now() } else { *self.last_used.lock() } + idle_timeout;
            if !in_use && due <= Instant::now() {
                return;
            }
            due = due.max(Instant::now() + Duration::from_millis(100));
        }
    }
}

impl Common {
    /// The life of a new browser, which [`Engine::shutdown`] ends and waits for.
    pub fn new_life(&self) -> Life {
        static SWEPT: std::sync::Once = std::sync::Once::new();
        SWEPT.call_once(|| drop(tokio::task::spawn_blocking(directory::sweep)));
        let life = Life {
            stop: self.stop.child_token(),
            ended: CancellationToken::new(),
            close_barrier: Arc::default(),
        };
        let mut endings = self.endings.lock();
        endings.retain(|ending| !ending.is_cancelled());
        endings.push(life.ended.clone());
        life
    }

    pub fn block_list(&self) -> Result<Arc<BlockList>> {
        if let Some(list) = self.block_list.get() {
            return Ok(list.clone());
        }
        let list = Arc::new(BlockList::load(&self.settings.block_lists)?);
        Ok(self.block_list.get_or_init(|| list).clone())
    }
}
