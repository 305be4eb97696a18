//! The handle that holds the guard, the connections and the operator's network settings.

use std::sync::{Arc, OnceLock};

use url::Url;

use crate::engine::Clients;
use crate::guard::{Checked, Target};
use crate::proxy::ProxyVariables;
use crate::recording::RecordingStore;
use crate::{Guard, GuardPolicy, NetError, Proxy, RecordingMode};

/// What the operator chose.
#[derive(Debug, Clone)]
pub struct NetSettings {
    /// Where connections may go.
    pub guard: GuardPolicy,
    /// `--proxy`. Without it, the usual proxy variables apply.
    pub proxy: Option<Proxy>,
    /// The most bytes of a body that are kept, counted after decompression.
    pub max_body_bytes: usize,
    /// `--record` or `--replay`.
    pub recording_mode: Option<RecordingMode>,
}

impl Default for NetSettings {
    fn default() -> Self {
        Self {
            guard: GuardPolicy::default(),
            proxy: None,
            max_body_bytes: 64 << 20,
            recording_mode: None,
        }
    }
}

/// The network. Cheap to clone, and idle until first used.
#[derive(Clone)]
pub struct Net(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    guard: Guard,
    proxy: Option<Proxy>,
    variables: OnceLock<ProxyVariables>,
    pub max_body_bytes: usize,
    pub recording_store: Option<RecordingStore>,
    pub clients: Clients,
}

/// The checked way to a target.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub site: Checked,
    /// The proxy to go through, and where it is.
    pub proxy: Option<(Proxy, Checked)>,
}

impl Net {
    /// Does no work: clients, certificates and recordings are loaded when needed.
    pub fn new(settings: NetSettings) -> Self {
        Self(Arc::new(Shared {
            guard: Guard::new(settings.guard)
                .offline(matches!(settings.recording_mode, Some(RecordingMode::Replay(_)))),
            proxy: settings.proxy,
            variables: OnceLock::new(),
            max_body_bytes: settings.max_body_bytes,
            recording_store: settings.recording_mode.map(RecordingStore::new),
            clients: Clients::new(),
        }))
    }

    /// The guard that all of its connections pass.
    pub fn guard(&self) -> &Guard {
        &self.0.guard
    }

    /// The operator's proxy for a URL: `--proxy`, or else what the proxy variables say.
    pub fn proxy_for(&self, url: &Url) -> Result<Option<Proxy>, NetError> {
        match &self.0.proxy {
            Some(proxy) => Ok(Some(proxy.clone())),
            None => self
                .0
                .variables
                .get_or_init(|| ProxyVariables::read(|name| std::env::var(name).ok()))
                .choose(url),
        }
    }

    /// Checks a URL that a browser is about to load, through `callers_proxy` or the operator's.
    pub async fn permit(&self, url: &Url, callers_proxy: Option<&Proxy>) -> Result<(), NetError> {
        let target = Target::of(url)?;
        match self.select_proxy(url, callers_proxy)? {
            Some(proxy) => self.guard().permit_proxied_target(target, &proxy).await.map(drop),
            None => self.guard().permit_target(target).await.map(drop),
        }
    }

    /// Applies the rule of [`Redirects::Safe`](crate::Redirects::Safe) to a redirect that the
    /// caller follows itself.
    pub async fn check_safe_redirect(
        &self,
        from: &Url,
        to: &Url,
        callers_proxy: Option<&Proxy>,
    ) -> Result<(), NetError> {
        let is_public = async |url| {
            Ok::<_, NetError>(self.route(self.guard(), url, callers_proxy).await?.site.public)
        };
        if from.host() != to.host() && is_public(from).await? && !is_public(to).await? {
            return Err(NetError::UnsafeRedirect(Target::of(to)?.to_string()));
        }
        Ok(())
    }

    fn select_proxy(
        &self,
        url: &Url,
        callers_proxy: Option<&Proxy>,
    ) -> Result<Option<Proxy>, NetError> {
        callers_proxy.map_or_else(|| self.proxy_for(url), |proxy| Ok(Some(proxy.clone())))
    }

    pub(crate) fn is_replaying(&self) -> bool {
        self.0.recording_store.as_ref().is_some_and(RecordingStore::is_replaying)
    }

    /// Checks the URL with `guard`, and the caller's proxy if there is one.
    pub(crate) async fn route(
        &self,
        guard: &Guard,
        url: &Url,
        callers: Option<&Proxy>,
    ) -> Result<Route, NetError> {
        let target = Target::of(url)?;
        if self.is_replaying() {
            return Ok(Route { site: guard.permit_target(target).await?, proxy: None });
        }
        let Some(proxy) = self.select_proxy(url, callers)? else {
            return Ok(Route { site: guard.check_target(target).await?, proxy: None });
        };
        let site = guard.permit_proxied_target(target, &proxy).await?;
        let place = match callers {
            Some(_) => self.guard().check_target(proxy.target.clone()).await?,
            None => self.guard().trust_target(proxy.target.clone()).await?,
        };
        let proxy = if site.addresses.is_empty() { proxy.resolving_remotely() } else { proxy };
        Ok(Route { site, proxy: Some((proxy, place)) })
    }
}
