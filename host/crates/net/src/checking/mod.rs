//! The local proxy that a browser is made to use, so that all it loads passes the guard:
//! redirects, frames, workers and WebSockets alike.
//!
//! It speaks SOCKS5, where each connection names one target. An HTTP proxy's connection may carry
//! requests for several, and its refusals would show up as pages.

mod head;
mod http_proxy;
mod socks;
mod upstream;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use scrapehost_platform::is_peer_same_user;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use url::Url;

use self::upstream::Upstream;
pub(crate) use self::upstream::test_proxy_credentials;
use crate::guard::Target;
use crate::socket::CONNECT_TIMEOUT;
use crate::ttl_cache::TtlCache;
use crate::{Net, NetError, Proxy};

const REMEMBERED_FAILURES: usize = 256;
const FAILURE_LIFETIME: Duration = Duration::from_secs(120);
/// The pause after a failed accept, which usually means that file descriptors ran out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const RELAY_BUFFER_BYTES: usize = 32 << 10;

/// Says whether connections to a host are to be dropped.
pub type HostFilter = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// How one browser context reaches the network.
#[derive(Clone, Default)]
pub struct CheckingOptions {
    /// A caller's proxy, which must pass the guard. Without one, the operator's applies.
    pub upstream: Option<Proxy>,
    /// Hosts to drop besides those that the guard refuses, such as advertisers.
    pub blocked: Option<HostFilter>,
}

/// A running checking proxy. Dropping it closes its port and its connections.
pub struct CheckingProxy {
    address: SocketAddr,
    relay: Arc<Relay>,
    task: AbortHandle,
}

struct Relay {
    net: Net,
    options: CheckingOptions,
    failures: TtlCache<Target, NetError>,
}

impl Net {
    /// Starts a checking proxy on a free port of 127.0.0.1.
    pub async fn checking_proxy(
        &self,
        options: CheckingOptions,
    ) -> Result<CheckingProxy, NetError> {
        if let Some(proxy) = &options.upstream {
            self.guard().check_target(proxy.target.clone()).await?;
        }
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(NetError::setup)?;
        let address = listener.local_addr().map_err(NetError::setup)?;
        let failures = TtlCache::new(REMEMBERED_FAILURES, FAILURE_LIFETIME);
        let relay = Arc::new(Relay { net: self.clone(), options, failures });
        let task = tokio::spawn(relay.clone().listen(listener)).abort_handle();
        Ok(CheckingProxy { address, relay, task })
    }
}

impl CheckingProxy {
    /// What to give the browser as its proxy server.
    pub fn url(&self) -> String {
        format!("socks5://{}", self.address)
    }

    /// Why the latest connection to the URL's host and port failed, if it did. The browser knows
    /// only that its proxy said no.
    pub fn failure(&self, url: &Url) -> Option<NetError> {
        self.relay.failures.get(&Target::of(url).ok()?)
    }
}

impl Drop for CheckingProxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Relay {
    async fn listen(self: Arc<Self>, listener: TcpListener) {
        // Dropping the set, when this task is aborted, ends every connection.
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((client, _)) => drop(connections.spawn(self.clone().serve(client))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn serve(self: Arc<Self>, mut client: TcpStream) -> std::io::Result<()> {
        // Chromium cannot authenticate to a SOCKS proxy, so the socket's owner is checked instead.
        let addresses = (client.local_addr()?, client.peer_addr()?);
        let (SocketAddr::V4(local), SocketAddr::V4(peer)) = addresses else { return Ok(()) };
        let log_error = |cause: &std::io::Error| {
            tracing::warn!(
                "refused a connection to the browser's proxy: cannot identify its user: {cause}"
            );
        };
        if !is_peer_same_user(local, peer).inspect_err(log_error)? {
            return Ok(());
        }
        client.set_nodelay(true)?;
        let target = tokio::time::timeout(CONNECT_TIMEOUT, socks::accept(&mut client)).await??;
        let fail = |error| self.failures.insert(target.clone(), error);
        let opened = tokio::time::timeout(CONNECT_TIMEOUT, self.open(&target)).await;
        let timed_out =
            |_| Err(NetError::Timeout { target: target.to_string(), after: CONNECT_TIMEOUT });
        let Ok(upstream) = opened.unwrap_or_else(timed_out).map_err(fail) else {
            return socks::answer(&mut client, false).await;
        };
        self.failures.remove(&target);
        socks::answer(&mut client, true).await?;
        match upstream {
            Upstream::Site(mut site) => {
                let size = RELAY_BUFFER_BYTES;
                tokio::io::copy_bidirectional_with_sizes(&mut client, &mut site, size, size)
                    .await?;
            }
            Upstream::HttpProxy(proxy, stream) => {
                http_proxy::relay(client, stream, &proxy, &target, fail).await
            }
        }
        Ok(())
    }

    async fn open(&self, target: &Target) -> Result<Upstream, NetError> {
        let host = target.name().map_or_else(|| target.bare_host(), str::to_owned);
        if self.options.blocked.as_ref().is_some_and(|blocked| blocked(&host)) {
            return Err(NetError::Refused(format!(
                "refused {host}: it is on the list of advertising and tracking hosts"
            )));
        }
        if self.net.is_replaying() {
            return Err(NetError::Refused(format!(
                "refused {host}: a browser cannot use the network under --replay"
            )));
        }
        // SOCKS does not tell the scheme, by which the proxy variables choose. A port that only
        // one of them covers goes through that one, rather than around it.
        let [plain, secure] =
            ["http", "https"].map(|scheme| Url::parse(&format!("{scheme}://{target}")));
        let (plain, secure) =
            (plain.map_err(NetError::InvalidUrl)?, secure.map_err(NetError::InvalidUrl)?);
        let url = match target.port {
            80 => plain,
            443 => secure,
            _ if matches!(self.net.proxy_for(&secure), Ok(None)) => plain,
            _ => secure,
        };
        upstream::open(
            &self.net.route(self.net.guard(), &url, self.options.upstream.as_ref()).await?,
        )
        .await
    }
}
