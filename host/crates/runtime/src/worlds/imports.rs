//! The `http` and `config` imports, which site adapters and search providers share.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use scrapehost_model::http::{Access, Failure, Request, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use wasmtime::component::{HasSelf, Linker};

use super::site_adapter::bindings::scrapehost::plugin::{config, http};
use super::{World, types};
use crate::sandbox::Sandbox;
use crate::{Plugin, PluginName};

/// What these plugins download is not known when their fuel is set, so each gets fuel for this much.
pub(super) const ASSUMED_INPUT_BYTES: usize = 4 << 20;

/// A plugin keeps its slot in the pool while it waits for a site. Such plugins get only this much of
/// the pool, so that slow sites never hold up extractors and steps.
static NETWORK_SLOTS: Semaphore = Semaphore::const_new(48);

/// One plugin's share of those, so that its slow site does not hold up the other plugins either.
const SLOTS_EACH: usize = 16;

static SHARES: Mutex<BTreeMap<PluginName, Arc<Semaphore>>> = Mutex::new(BTreeMap::new());

fn share_of(plugin: &Plugin) -> Arc<Semaphore> {
    let mut shares = SHARES.lock();
    let new = || Arc::new(Semaphore::new(SLOTS_EACH));
    shares.entry(plugin.manifest.name.clone()).or_insert_with(new).clone()
}

/// The state of the imports during one call.
pub(super) struct Imports {
    access: Box<dyn Access>,
    request_limit: usize,
    requests: usize,
    _slot: (OwnedSemaphorePermit, SemaphorePermit<'static>),
}

impl Imports {
    pub(super) async fn new(plugin: &Plugin, access: Box<dyn Access>) -> Self {
        let own = share_of(plugin).acquire_owned().await.expect("the semaphore is never closed");
        let _slot = (own, NETWORK_SLOTS.acquire().await.expect("the semaphore is never closed"));
        Self { access, request_limit: plugin.limits.requests as usize, requests: 0, _slot }
    }

    async fn send_all(&mut self, requests: Vec<http::Request>) -> Result<Vec<Reply>, types::Error> {
        if requests.len() > self.request_limit - self.requests {
            return Err(types::Error {
                kind: types::ErrorKind::Limit,
                message: format!("it would pass its limit of {} HTTP requests", self.request_limit),
                hint: Some("ask for less, or raise limits.requests".into()),
            });
        }
        self.requests += requests.len();
        let replies = self.access.send_all(requests.into_iter().map(Into::into).collect()).await;
        Ok(replies.into_iter().map(|reply| Ok(reply?.into())).collect())
    }
}

type Reply = Result<http::Response, types::Error>;

/// A world that has these imports.
pub(super) trait Connected: World {
    fn imports(&mut self) -> &mut Imports;
}

pub(super) fn link<W: Connected>(linker: &mut Linker<Sandbox<W>>) -> wasmtime::Result<()> {
    http::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)?;
    config::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)
}

impl<W: Connected> http::Host for Sandbox<W> {
    async fn send(&mut self, request: http::Request) -> Reply {
        self.world.imports().send_all(vec![request]).await?.remove(0)
    }

    async fn send_all(&mut self, requests: Vec<http::Request>) -> Result<Vec<Reply>, types::Error> {
        self.world.imports().send_all(requests).await
    }
}

impl<W: Connected> config::Host for Sandbox<W> {
    fn get(&mut self, name: String) -> Option<String> {
        self.world.imports().access.setting(&name)
    }
}

impl From<http::Request> for Request {
    fn from(http::Request { method, url, headers, body, options }: http::Request) -> Self {
        Self { method, url, headers, body, options }
    }
}

impl From<Response> for http::Response {
    fn from(Response { status, headers, document }: Response) -> Self {
        Self { status, headers, document: document.into() }
    }
}

impl From<Failure> for types::Error {
    fn from(Failure { kind, message }: Failure) -> Self {
        Self { kind: kind.into(), message, hint: None }
    }
}
