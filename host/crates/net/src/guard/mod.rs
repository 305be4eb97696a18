//! The one guard that every connection passes. It resolves a name once and hands back the
//! addresses that it checked, which are the only ones that may then be connected to.

mod address;
mod policy;
mod rules;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use url::Url;

pub use address::AddressClass;
pub use policy::GuardPolicy;
pub use rules::{HostPattern, NetRule};
pub(crate) use rules::{Target, parse_authority, parse_host};

use crate::ttl_cache::TtlCache;
use crate::{NetError, Proxy, socket};

/// The system resolver reports no lifetime for its answers. Browsers also assume a minute.
const ANSWER_LIFETIME: Duration = Duration::from_secs(60);
const CACHED_NAMES: usize = 1024;

/// Decides where connections may go. Cheap to clone.
#[derive(Clone)]
pub struct Guard {
    policy: Arc<GuardPolicy>,
    answers: Arc<TtlCache<String, Vec<IpAddr>>>,
    /// Under replay, no name is looked up.
    offline: bool,
}

/// A target that passed the guard.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Checked {
    pub target: Target,
    /// Empty if the name was not resolved here and was judged by its form.
    pub addresses: Vec<SocketAddr>,
    pub public: bool,
}

impl Guard {
    /// A guard with an empty name cache.
    pub fn new(policy: GuardPolicy) -> Self {
        let answers = Arc::new(TtlCache::new(CACHED_NAMES, ANSWER_LIFETIME));
        Self { policy: Arc::new(policy), answers, offline: false }
    }

    /// The same guard with more rules, for an endpoint that the operator configured.
    pub fn with(&self, rules: &[NetRule]) -> Self {
        let mut guard = self.clone();
        if !rules.is_empty() {
            Arc::make_mut(&mut guard.policy).allow.extend_from_slice(rules);
        }
        guard
    }

    /// The addresses at which an http, https, ws or wss URL may be reached.
    pub async fn check(&self, url: &Url) -> Result<Vec<SocketAddr>, NetError> {
        Ok(self.check_target(Target::of(url)?).await?.addresses)
    }

    /// Checks a URL that a proxy or a remote browser will resolve: by name, if it does not resolve here.
    pub async fn permit(&self, url: &Url) -> Result<(), NetError> {
        self.permit_target(Target::of(url)?).await.map(drop)
    }

    /// Checks a URL, and connects straight to a checked address.
    pub async fn connect(&self, url: &Url) -> Result<TcpStream, NetError> {
        socket::connect(&self.check_target(Target::of(url)?).await?).await
    }

    pub(crate) fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    pub(crate) async fn check_target(&self, target: Target) -> Result<Checked, NetError> {
        self.policy.check_blocked(&target)?;
        let addresses = self.policy.check_addresses(&target, &self.resolve(&target).await?)?;
        let public =
            addresses.iter().all(|address| AddressClass::of(address.ip()) == AddressClass::Public);
        Ok(Checked { target, addresses, public })
    }

    pub(crate) async fn permit_target(&self, target: Target) -> Result<Checked, NetError> {
        match self.check_target(target.clone()).await {
            Err(NetError::Resolve { .. }) => {
                let public = self.policy.check_name(&target)? == AddressClass::Public;
                Ok(Checked { target, addresses: Vec::new(), public })
            }
            checked => checked,
        }
    }

    /// Checks a target that is reached through `proxy`. If the proxy resolves names, a public name
    /// is kept from local DNS, whose answer would not bind the proxy anyway. `--block-host` with an
    /// address still needs that answer.
    pub(crate) async fn permit_proxied_target(
        &self,
        target: Target,
        proxy: &Proxy,
    ) -> Result<Checked, NetError> {
        let is_public_name = target.name().map(AddressClass::of_name) == Some(AddressClass::Public);
        if is_public_name && proxy.resolves_names() && !self.policy.blocks_addresses() {
            self.policy.check_blocked(&target)?;
            return Ok(Checked { target, addresses: Vec::new(), public: true });
        }
        self.permit_target(target).await
    }

    /// Resolves the operator's own proxy, which needs no permission.
    pub(crate) async fn trust_target(&self, target: Target) -> Result<Checked, NetError> {
        let addresses = self
            .resolve(&target)
            .await?
            .into_iter()
            .map(|ip| SocketAddr::new(ip, target.port))
            .collect();
        Ok(Checked { target, addresses, public: false })
    }

    async fn resolve(&self, target: &Target) -> Result<Vec<IpAddr>, NetError> {
        let Some(name) = target.name() else { return Ok(target.address().into_iter().collect()) };
        let failed =
            |cause: &str| NetError::Resolve { host: name.to_owned(), cause: cause.to_owned() };
        // RFC 6761 and RFC 7686 keep these names away from DNS.
        match name.rsplit('.').next() {
            Some("localhost") => {
                return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
            }
            Some("invalid" | "onion") => return Err(failed("DNS has no such names")),
            _ if self.offline => return Err(failed("names are not looked up under --replay")),
            _ => {}
        }
        let host = target.host.to_string();
        let lookup = async {
            let found = tokio::net::lookup_host((host.as_str(), 0))
                .await
                .map_err(|error| failed(&error.to_string()))?;
            let found: Vec<IpAddr> = found.map(|address| address.ip()).collect();
            if found.is_empty() { Err(failed("it has no address")) } else { Ok(found) }
        };
        self.answers.get_or_try_init(host.clone(), lookup).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names are answered from the cache, so nothing is looked up or connected to.
    #[tokio::test]
    async fn a_public_name_is_resolved_only_if_the_proxy_or_a_rule_needs_its_address() {
        for (proxy, host, blocked_host, is_resolved) in [
            ("socks5h", "a.example", "b.example", false),
            ("socks4a", "a.example", "b.example", false),
            ("http", "a.example", "b.example", false),
            ("socks5", "a.example", "b.example", true),
            ("http", "a.example", "192.0.2.0/24", true),
            ("http", "wiki.internal", "b.example", true),
        ] {
            let block = vec![blocked_host.parse().unwrap()];
            let guard = Guard::new(GuardPolicy { block, allow_private: true, allow: Vec::new() });
            guard.answers.insert(host.into(), vec![Ipv4Addr::LOCALHOST.into()]);
            let proxy: Proxy = format!("{proxy}://proxy.invalid").parse().unwrap();
            let check = async |host: &str| {
                let target = Target::of(&format!("http://{host}").parse().unwrap()).unwrap();
                guard.permit_proxied_target(target, &proxy).await
            };
            assert_eq!(!check(host).await.unwrap().addresses.is_empty(), is_resolved, "{proxy:?}");
            assert!(check(blocked_host.trim_end_matches("/24")).await.is_err());
        }
    }
}
