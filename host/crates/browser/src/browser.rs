//! One browser, launched or attached to: makes its contexts, and gives each new target to its own.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;
use chromiumoxide::cdp::browser_protocol::target::{
    CreateBrowserContextParams, DetachFromTargetParams, SetAutoAttachParams,
};
use chromiumoxide::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use parking_lot::Mutex;
use scrapehost_net::NetRule;
use tokio::time::timeout;
use tokio_util::sync::DropGuard;
use url::{Position, Url};

use crate::cdp::event::{Attached, Event};
use crate::cdp::{self, Session};
use crate::context::Context;
use crate::emulation::TargetKind;
use crate::engine::Common;
use crate::error::{BrowserError, Result};
use crate::identity::Identity;
use crate::launch::directory::LockedDirectory;
use crate::launch::flags::BYPASS_NOTHING;
use crate::launch::{Launch, Life, Running, locate};
use crate::profile::{CookieSync, ProfileDirectory};
use crate::route::Route;
use crate::scope::Scope;
use crate::{ContextOptions, LaunchOptions, Profile};

/// Timeout for one CDP command.
pub(crate) const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
/// The key of a profile's context, which is the browser's default one.
const DEFAULT_CONTEXT: &str = "";

/// The browser ends when this is dropped.
pub(crate) struct Browser {
    pub common: Arc<Common>,
    pub root: Session,
    pub life: Life,
    identity: Arc<Identity>,
    is_local: bool,
    scopes: Scopes,
    _stop: DropGuard,
}

type Scopes = Arc<Mutex<HashMap<String, Weak<Scope>>>>;

impl Browser {
    /// A browser for any number of throwaway contexts.
    pub async fn shared(common: &Arc<Common>, options: &LaunchOptions) -> Result<Arc<Self>> {
        match remote_for(common, options) {
            Some(url) => with_timeout("the remote browser", Self::attach(common, url)).await,
            None => Self::launch(common, options, None).await,
        }
    }

    /// The one context of a browser that runs on a named profile.
    pub async fn with_profile(
        common: &Arc<Common>,
        profile: &Profile,
        launch: &LaunchOptions,
        mut options: ContextOptions,
    ) -> Result<Context> {
        if remote_for(common, launch).is_some() {
            let message = "a profile is kept on this machine, so it cannot be used with cdp_url";
            return Err(BrowserError::Invalid(message.into()));
        }
        let directory = ProfileDirectory::new(&common.settings.profiles_dir, profile)?;
        let stored = directory.read_login().await?.filter(|login| login.has_custom_user_agent);
        // Sites may tie a login to the user agent that it was made with.
        options.user_agent = options.user_agent.or(stored.and_then(|login| login.user_agent));
        let route = Route::local(common, &options).await?;
        let browser =
            Self::launch(common, launch, route.server().map(|proxy| (&directory, proxy))).await?;
        let context = browser.adopt(None, route, options).await?;
        let sync =
            CookieSync::start(directory, context.scope.clone(), browser.life.clone()).await?;
        let mut open_profiles = common.open_profiles.lock();
        open_profiles.retain(|_, sync| sync.strong_count() > 0);
        open_profiles.insert(profile.clone(), Arc::downgrade(&sync));
        Ok(context)
    }

    async fn launch(
        common: &Arc<Common>,
        options: &LaunchOptions,
        profile_and_proxy: Option<(&ProfileDirectory, String)>,
    ) -> Result<Arc<Self>> {
        let settings = &common.settings;
        let executable = &locate::executable(settings, options)?;
        let mut known = Identity::recall(&settings.cache_dir, executable);
        let mut is_fresh = false;
        loop {
            // Learning the identity takes a launch of its own, once for each version.
            let profile = match (&known, &profile_and_proxy) {
                (Some(_), Some((directory, proxy))) => {
                    Some((LockedDirectory::profile(directory)?, proxy.clone()))
                }
                _ => None,
            };
            let life = common.new_life();
            let stop = life.stop.clone().drop_guard();
            let user_agent = known.as_ref().map(|identity| identity.user_agent.as_str());
            let running =
                Launch { executable, options, user_agent, profile }.start(life.clone()).await?;
            known = match known {
                Some(identity) if is_fresh || identity.product == running.product => {
                    return Self::watch(common, running.root, life, stop, identity, true).await;
                }
                Some(_) => None,
                None => {
                    let identity = with_timeout("the browser", Identity::probe(&running)).await?;
                    identity.remember(&settings.cache_dir, executable);
                    is_fresh = true;
                    Some(identity)
                }
            };
            drop(stop);
            life.ended.cancelled().await;
        }
    }

    async fn attach(common: &Arc<Common>, url: &Url) -> Result<Arc<Self>> {
        let mut allow: Vec<NetRule> = Vec::new();
        if common.settings.remote.as_ref() == Some(url) {
            let port = url.port_or_known_default().unwrap_or_default();
            let rule = format!("{}:{port}", &url[Position::BeforeHost..Position::AfterHost]);
            allow.push(rule.parse()?);
        }
        let life = common.new_life();
        let stop = life.stop.clone().drop_guard();
        let root = cdp::attach(&common.net, url, &allow, life.clone()).await?;
        let version = root.call(GetVersionParams::default()).await?;
        let running = Running { root, product: version.product, user_agent: version.user_agent };
        let identity = Identity::probe(&running).await?;
        Self::watch(common, running.root, life, stop, identity, false).await
    }

    /// Has the browser hold each new page and worker until it is set up.
    async fn watch(
        common: &Arc<Common>,
        root: Session,
        life: Life,
        stop: DropGuard,
        identity: Identity,
        is_local: bool,
    ) -> Result<Arc<Self>> {
        let scopes = Scopes::default();
        let listed = scopes.clone();
        root.listen(move |root, event| match event {
            Event::Attached(attached) => assign(&listed, root, attached),
            Event::DownloadBeginning(download) => {
                let scopes: Vec<_> = listed.lock().values().filter_map(Weak::upgrade).collect();
                scopes.iter().for_each(|scope| scope.note_download(&download));
            }
            _ => {}
        });
        let attach_all =
            SetAutoAttachParams { flatten: Some(true), ..SetAutoAttachParams::new(true, true) };
        root.call(attach_all).await?;
        let (common, identity) = (common.clone(), Arc::new(identity));
        Ok(Arc::new(Self { common, root, life, identity, is_local, scopes, _stop: stop }))
    }

    pub fn is_local(&self) -> bool {
        self.is_local
    }

    /// Whether the browser is alive. One that is frozen is ended, so that another can start.
    pub async fn answers(&self) -> bool {
        let answer =
            timeout(COMMAND_TIMEOUT / 3, self.root.call(GetVersionParams::default())).await;
        let alive = matches!(answer, Ok(Ok(_)));
        if !alive {
            self.life.stop.cancel();
        }
        alive
    }

    /// A throwaway context with a blank tab.
    pub async fn new_context(self: &Arc<Self>, options: ContextOptions) -> Result<Context> {
        let route = match self.is_local {
            true => Route::local(&self.common, &options).await?,
            false => Route::remote(&self.common, &options).await?,
        };
        // On a task of its own, so that a caller who gives up leaves no context behind.
        let browser = self.clone();
        let making = tokio::spawn(with_timeout("the browser to open a page", async move {
            let create = CreateBrowserContextParams {
                dispose_on_detach: Some(true),
                proxy_bypass_list: route.server().map(|_| BYPASS_NOTHING.into()),
                proxy_server: route.server(),
                ..Default::default()
            };
            let id = browser.root.call(create).await?.browser_context_id;
            browser.adopt(Some(id.into()), route, options).await
        }));
        making.await.map_err(|_| BrowserError::Exited)?
    }

    async fn adopt(
        self: &Arc<Self>,
        id: Option<String>,
        route: Route,
        options: ContextOptions,
    ) -> Result<Context> {
        let key = id.clone().unwrap_or(DEFAULT_CONTEXT.into());
        let limit = self.common.settings.max_body_bytes;
        let scope = Scope::new(self.root.clone(), id, self.identity.clone(), route, options, limit);
        {
            let mut scopes = self.scopes.lock();
            scopes.retain(|_, scope| scope.strong_count() > 0);
            scopes.insert(key, Arc::downgrade(&scope));
        }
        Context::start(self.clone(), scope).await
    }
}

fn remote_for<'a>(common: &'a Common, options: &'a LaunchOptions) -> Option<&'a Url> {
    let asks_for_local = options.executable.is_some() || options.real_chrome || options.headful;
    options.remote.as_ref().or(common.settings.remote.as_ref().filter(|_| !asks_for_local))
}

/// Gives a new target to its context. One that is none of ours is let go untouched.
fn assign(scopes: &Scopes, root: &Session, attached: Attached) {
    let target = &attached.target_info;
    let scope = {
        let scopes = scopes.lock();
        let found = scopes.get(&target.browser_context_id).or(scopes.get(DEFAULT_CONTEXT));
        found.and_then(Weak::upgrade)
    };
    match (scope, target.r#type.as_str()) {
        (Some(scope), "page") => scope.add_tab(attached),
        (Some(scope), "service_worker" | "shared_worker") => {
            scope.add_worker(root, &attached, TargetKind::SharedWorker)
        }
        _ => {
            root.with_id(&attached.session_id).send(RunIfWaitingForDebuggerParams::default());
            root.send(DetachFromTargetParams { session_id: Some(attached.session_id.into()) });
        }
    }
}

pub(crate) async fn with_timeout<T>(
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let late = |_| BrowserError::Timeout { what: what.into(), after: COMMAND_TIMEOUT };
    timeout(COMMAND_TIMEOUT, work).await.map_err(late)?
}
