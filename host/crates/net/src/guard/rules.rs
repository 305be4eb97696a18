//! Hosts, ports and ranges as the operator writes them.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use url::{Host, Url};

use super::address::is_under;
use crate::NetError;

/// Where a connection goes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    pub fn of(url: &Url) -> Result<Self, NetError> {
        match (url.scheme(), url.host(), url.port_or_known_default()) {
            ("http" | "https" | "ws" | "wss", Some(host), Some(port)) => {
                Ok(Self { host: host.to_owned(), port })
            }
            (scheme, ..) => Err(NetError::Scheme(scheme.to_owned())),
        }
    }

    /// The host if it is a name, without the trailing dot that would slip it past a rule.
    pub fn name(&self) -> Option<&str> {
        match &self.host {
            Host::Domain(name) => Some(name.trim_end_matches('.')),
            _ => None,
        }
    }

    /// The host if it is an address.
    pub fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    /// The host without brackets, as SOCKS and TLS want it.
    pub fn bare_host(&self) -> String {
        self.address().map_or_else(|| self.host.to_string(), |address| address.to_string())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Reads a host, taking an IPv6 address with or without brackets.
pub(crate) fn parse_host(text: &str) -> Option<Host> {
    text.parse().map(Host::Ipv6).or_else(|_| Host::parse(text)).ok()
}

/// Reads `HOST` or `HOST:PORT`.
pub(crate) fn parse_authority(text: &str) -> Option<(Host, Option<u16>)> {
    if let Some(host) = parse_host(text) {
        return Some((host, None));
    }
    let (host, port) = text.rsplit_once(':')?;
    Some((Host::parse(host).ok()?, Some(port.parse().ok()?)))
}

/// What a rule and a pattern have in common: some hosts, and some of their ports.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Scope {
    hosts: Hosts,
    /// Empty means every port.
    ports: Vec<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Hosts {
    Name(String),
    Range(IpNet),
}

impl Scope {
    fn new(host: Host, ports: Vec<u16>) -> Self {
        let hosts = match host {
            Host::Domain(name) => Hosts::Name(name.trim_end_matches('.').to_owned()),
            Host::Ipv4(address) => Hosts::Range(IpAddr::from(address).into()),
            Host::Ipv6(address) => Hosts::Range(address.to_canonical().into()),
        };
        Self { hosts, ports }
    }

    /// Reads a range, a host with or without a port, or the origin of a pasted URL.
    fn parse(text: &str) -> Option<Self> {
        if let Ok(range) = text.parse() {
            return Some(Self { hosts: Hosts::Range(range), ports: Vec::new() });
        }
        let authority = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
        let (host, port) = parse_authority(authority)?;
        let plain = |name: &str| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let odd = matches!(&host, Host::Domain(name) if !plain(name) || name.starts_with('.'));
        (!odd).then(|| Self::new(host, port.into_iter().collect()))
    }

    fn has_port(&self, port: u16) -> bool {
        self.ports.is_empty() || self.ports.contains(&port)
    }

    fn has_address(&self, address: IpAddr, port: u16) -> bool {
        matches!(&self.hosts, Hosts::Range(range) if range.contains(&address.to_canonical()))
            && self.has_port(port)
    }

    /// The name that this scope gives for `port`.
    fn name(&self, port: u16) -> Option<&str> {
        match &self.hosts {
            Hosts::Name(name) if self.has_port(port) => Some(name),
            _ => None,
        }
    }
}

/// An exception to the guard: `HOST[:PORT]` or a CIDR range. A name does not cover its subdomains.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NetRule(Scope);

impl NetRule {
    /// Allows a URL's host on the port that it states, or else on 80 and 443.
    pub fn for_url(url: &Url) -> Self {
        let host = url.host().map_or(Host::Domain(String::new()), |host| host.to_owned());
        Self(Scope::new(host, url.port().map_or(vec![80, 443], |port| vec![port])))
    }

    pub(super) fn has_name(&self, target: &Target) -> bool {
        target.name().is_some_and(|name| self.0.name(target.port) == Some(name))
    }

    pub(super) fn has_address(&self, address: IpAddr, port: u16) -> bool {
        self.0.has_address(address, port)
    }
}

impl FromStr for NetRule {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        Scope::parse(text.trim()).map(Self).ok_or_else(|| {
            NetError::Invalid(
                "expected one HOST, HOST:PORT or CIDR range, such as wiki.lan:8080 or 10.0.0.0/8"
                    .into(),
            )
        })
    }
}

/// A host and its subdomains, an address, a CIDR range, or `*` for any host. It may state a port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostPattern {
    text: String,
    /// `None` for `*`.
    scope: Option<Scope>,
}

impl HostPattern {
    /// Whether the URL's host is one of these.
    pub fn matches(&self, url: &Url) -> bool {
        Target::of(url).is_ok_and(|target| self.has_target(&target))
    }

    pub(super) fn is_address_range(&self) -> bool {
        matches!(self.scope, Some(Scope { hosts: Hosts::Range(_), .. }))
    }

    pub(super) fn has_target(&self, target: &Target) -> bool {
        let Some(scope) = &self.scope else { return true };
        target.address().is_some_and(|address| scope.has_address(address, target.port))
            || target
                .name()
                .zip(scope.name(target.port))
                .is_some_and(|(name, domain)| is_under(name, domain))
    }

    pub(super) fn has_address(&self, address: IpAddr, port: u16) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.has_address(address, port))
    }
}

impl FromStr for HostPattern {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        let text = text.trim();
        let scope = Scope::parse(text.trim_start_matches("*.").trim_start_matches('.'));
        if scope.is_none() && text != "*" {
            return Err(NetError::Invalid(
                "expected one host, such as example.com; its subdomains are included".into(),
            ));
        }
        Ok(Self { text: text.to_owned(), scope })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_a_host_and_its_subdomains() {
        let matches = |pattern: &str, url: &str| {
            pattern.parse::<HostPattern>().unwrap().matches(&url.parse().unwrap())
        };
        for pattern in [
            "example.com",
            "*.Example.com",
            ".example.com",
            " https://example.com/ ",
            "example.com.",
        ] {
            assert!(matches(pattern, "http://example.com"), "{pattern}");
            assert!(matches(pattern, "https://a.b.EXAMPLE.com.:8443/"), "{pattern}");
            assert!(!matches(pattern, "https://badexample.com"), "{pattern}");
            assert!(!matches(pattern, "https://example.com.evil.example"), "{pattern}");
        }
        assert!(matches("bücher.example", "https://xn--bcher-kva.example"));
        assert!(matches("127.0.0.1", "http://[::ffff:127.0.0.1]"));
        assert!(matches("*", "http://any.example"));
        assert!(
            matches("a.example:81", "http://a.example:81")
                && !matches("a.example:81", "http://a.example")
        );
    }

    #[test]
    fn malformed_rules_are_refused() {
        for text in [
            "",
            "a b",
            "a,b",
            "*",
            "*.a.example",
            "10.0.0.0/33",
            "a:port",
            "a.example/path",
            "me:pw@a",
        ] {
            assert!(text.parse::<NetRule>().is_err(), "{text}");
        }
        for text in
            ["::1", "[::1]", "[::1]:80", "fd00::/8", "localhost:80", "http://localhost:3000/"]
        {
            assert!(text.parse::<NetRule>().is_ok(), "{text}");
        }
    }
}
