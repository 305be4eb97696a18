//! Creates browser contexts, and shares a profile's context among concurrent calls.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use scrapehost_browser::{Context, ContextOptions, Cookie, Engine, LaunchOptions, Profile};
use scrapehost_model::{Error, Result};
use scrapehost_net::{Net, Proxy};
use tokio::sync::{Mutex as AsyncMutex, OnceCell, OwnedMutexGuard};
use url::Url;

/// Everything that is fixed when a browser context is created.
#[derive(Clone, Default)]
pub struct ContextSpec {
    /// The browser process.
    pub launch: LaunchOptions,
    /// Emulation and connection options.
    pub context: ContextOptions,
    /// The initial cookies. Each needs a `url` or a `domain`.
    pub cookies: Vec<Cookie>,
}

/// A context for the pages of one call, created when the first URL has passed the guard.
pub struct SharedContext {
    spec: ContextSpec,
    context: OnceCell<Context>,
}

impl SharedContext {
    /// Creates nothing yet.
    pub fn new(spec: ContextSpec) -> Self {
        Self { spec, context: OnceCell::new() }
    }

    /// The context, which is created by the first call.
    pub async fn get_or_open(&self, browsers: &Browsers) -> Result<&Context> {
        self.context.get_or_try_init(|| browsers.open_context(&self.spec)).await
    }

    pub(crate) fn spec(&self) -> &ContextSpec {
        &self.spec
    }
}

/// A shared handle that creates browser contexts.
#[derive(Clone)]
pub struct Browsers {
    engine: Arc<Engine>,
    net: Net,
    profile_slots: Arc<Mutex<HashMap<Profile, Arc<ProfileSlot>>>>,
}

#[derive(Default)]
struct ProfileSlot {
    current: AsyncMutex<Weak<ProfileContext>>,
    /// Held from the launch of a [`ProfileContext`] until its browser has released the profile.
    in_use: Arc<AsyncMutex<()>>,
}

/// A profile's context, opened for reads outside any session. The last user's drop closes it.
pub(crate) struct ProfileContext {
    open: Option<(Context, OwnedMutexGuard<()>)>,
    proxy: Option<Proxy>,
}

impl Browsers {
    pub(crate) fn new(engine: Engine, net: Net) -> Self {
        Self { engine: Arc::new(engine), net, profile_slots: Arc::default() }
    }

    /// The browser engine, for its profiles and its shutdown.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Checks `url` with the guard, so that a refused URL does not launch a browser.
    pub async fn check_url(&self, url: &Url, proxy: Option<&Proxy>) -> Result<()> {
        Ok(self.net.permit(url, proxy).await?)
    }

    /// Creates a context that the caller owns.
    pub async fn open_context(&self, spec: &ContextSpec) -> Result<Context> {
        if let Some(profile) = &spec.launch.profile {
            // A read that has just ended may still be closing the profile.
            let slot = self.get_profile_slot(profile);
            if slot.current.lock().await.strong_count() == 0 {
                drop(slot.in_use.lock().await);
            }
        }
        self.create_context(spec).await
    }

    async fn create_context(&self, spec: &ContextSpec) -> Result<Context> {
        let context = self.engine.context(&spec.launch, spec.context.clone()).await?;
        context.set_cookies(spec.cookies.clone()).await?;
        Ok(context)
    }

    /// The context of `profile`, which is launched with `spec` unless another call has it open.
    pub(crate) async fn share_profile_context(
        &self,
        profile: &Profile,
        spec: &ContextSpec,
    ) -> Result<Arc<ProfileContext>> {
        let slot = self.get_profile_slot(profile);
        let mut current = slot.current.lock().await;
        if let Some(shared) = current.upgrade() {
            if shared.proxy != spec.context.proxy {
                return Err(Error::invalid(format!(
                    "another call is using the profile `{}` with a different proxy; retry when it ends",
                    profile.name
                )));
            }
            return Ok(shared);
        }
        let in_use = slot.in_use.clone().lock_owned().await;
        let mut spec = ContextSpec { cookies: Vec::new(), ..spec.clone() };
        spec.launch.profile = Some(profile.clone());
        let open = Some((self.create_context(&spec).await?, in_use));
        let shared = Arc::new(ProfileContext { open, proxy: spec.context.proxy });
        *current = Arc::downgrade(&shared);
        Ok(shared)
    }

    fn get_profile_slot(&self, profile: &Profile) -> Arc<ProfileSlot> {
        let mut slots = self.profile_slots.lock();
        slots.retain(|_, slot| Arc::strong_count(slot) > 1 || Arc::strong_count(&slot.in_use) > 1);
        slots.entry(profile.clone()).or_default().clone()
    }
}

impl ProfileContext {
    pub fn context(&self) -> &Context {
        &self.open.as_ref().expect("it is open until it is dropped").0
    }
}

impl Drop for ProfileContext {
    fn drop(&mut self) {
        if let Some(((context, in_use), runtime)) =
            self.open.take().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(async move {
                context.close().await;
                drop((context, in_use));
            });
        }
    }
}
