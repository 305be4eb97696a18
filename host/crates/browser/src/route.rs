//! How one context's requests are held to the guard and the block list.
//!
//! A local browser can reach only its checking proxy. A remote one cannot reach that, so each of its
//! requests is intercepted and checked here.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use scrapehost_net::{CheckingOptions, CheckingProxy, Credentials, Net, NetError, Proxy};
use url::Url;

use crate::ContextOptions;
use crate::block_list::BlockList;
use crate::engine::Common;
use crate::error::Result;
use crate::launch::flags::NOWHERE;

pub(crate) struct Route {
    net: Net,
    /// The proxy that applies to every URL, if there is one.
    proxy: Option<Proxy>,
    filter: Arc<Filter>,
    way: Way,
}

enum Way {
    Checked(CheckingProxy),
    Intercepted,
}

struct Filter {
    list: Arc<BlockList>,
    /// The list's entries for sites that were visited on purpose.
    exempt: Mutex<HashSet<String>>,
}

impl Filter {
    fn new(common: &Common) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { list: common.block_list()?, exempt: Mutex::default() }))
    }

    fn blocks(&self, host: &str) -> bool {
        let entry = self.list.entry_for(host);
        host.ends_with(NOWHERE) || entry.is_some_and(|entry| !self.exempt.lock().contains(entry))
    }
}

impl Route {
    pub async fn local(common: &Common, options: &ContextOptions) -> Result<Self> {
        let filter = Filter::new(common)?;
        let held = filter.clone();
        let checking = CheckingOptions {
            upstream: options.proxy.clone(),
            blocked: Some(Arc::new(move |host| held.blocks(host))),
        };
        let way = Way::Checked(common.net.checking_proxy(checking).await?);
        Ok(Self { net: common.net.clone(), proxy: options.proxy.clone(), filter, way })
    }

    pub async fn remote(common: &Common, options: &ContextOptions) -> Result<Self> {
        let net = common.net.clone();
        let parse = |text: &str| Url::parse(text).map_err(NetError::InvalidUrl);
        let proxy = match &options.proxy {
            Some(proxy) => {
                let server = proxy.server();
                let address = server.split_once("://").map_or("", |(_, address)| address);
                net.guard().permit(&parse(&format!("http://{address}"))?).await?;
                Some(proxy.clone())
            }
            // A context has one proxy for every site: the operator's for a site with no exemption.
            None => common.net.proxy_for(&parse(&format!("https://{NOWHERE}"))?)?,
        };
        Ok(Self { net, proxy, filter: Filter::new(common)?, way: Way::Intercepted })
    }

    /// The proxy server to give the browser.
    pub fn server(&self) -> Option<String> {
        match &self.way {
            Way::Checked(proxy) => Some(proxy.url()),
            Way::Intercepted => self.proxy.as_ref().map(Proxy::server),
        }
    }

    pub fn is_intercepted(&self) -> bool {
        matches!(self.way, Way::Intercepted)
    }

    /// What to answer when the browser's proxy asks for a password.
    pub fn proxy_credentials(&self) -> Option<&Credentials> {
        match &self.way {
            Way::Intercepted => self.proxy.as_ref()?.credentials(),
            Way::Checked(_) => None,
        }
    }

    /// Checks a navigation of the top frame. A listed host is a site like any other when visited.
    pub async fn permit_visit(&self, url: &Url) -> Result<(), NetError> {
        self.net.permit(url, self.proxy.as_ref()).await?;
        let entry = url.host_str().and_then(|host| self.filter.list.entry_for(host));
        self.filter.exempt.lock().extend(entry.map(String::from));
        Ok(())
    }

    /// Checks any other intercepted request.
    pub async fn permit_request(&self, url: &Url) -> Result<(), NetError> {
        match url.host_str() {
            _ if !self.is_intercepted() => Ok(()),
            Some(host) if self.filter.blocks(host) => {
                Err(NetError::Refused(format!("{host} is an advertising or tracking host")))
            }
            _ => self.net.permit(url, self.proxy.as_ref()).await,
        }
    }

    /// Why a request failed, where the browser knows only that its proxy said no.
    pub fn failure(&self, url: &str) -> Option<NetError> {
        match &self.way {
            Way::Checked(proxy) => proxy.failure(&Url::parse(url).ok()?),
            Way::Intercepted => None,
        }
    }
}
