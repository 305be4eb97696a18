//! Upstream proxies: how they are written, and which one the environment picks.

use std::str::FromStr;

use url::Url;

use crate::guard::{Target, parse_authority};
use crate::{Credentials, HostPattern, NetError};

/// An HTTP or SOCKS proxy. `Debug` does not show its credentials.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Proxy {
    pub(crate) protocol: Protocol,
    pub(crate) target: Target,
    credentials: Option<Credentials>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Protocol {
    Http,
    Https,
    Socks4 { remote_names: bool },
    Socks5 { remote_names: bool },
}

/// Each scheme with its default port.
const SCHEMES: [(&str, Protocol, u16); 6] = [
    ("http", Protocol::Http, 80),
    ("https", Protocol::Https, 443),
    ("socks4", Protocol::Socks4 { remote_names: false }, 1080),
    ("socks4a", Protocol::Socks4 { remote_names: true }, 1080),
    ("socks5", Protocol::Socks5 { remote_names: false }, 1080),
    ("socks5h", Protocol::Socks5 { remote_names: true }, 1080),
];

impl Proxy {
    /// The same proxy with these credentials in place of any in its URL.
    pub fn with_credentials(
        self,
        username: impl Into<String>,
        password: impl Into<String>,
    ) -> Self {
        Self {
            credentials: Some(Credentials { username: username.into(), password: password.into() }),
            ..self
        }
    }

    /// Its username and password.
    pub fn credentials(&self) -> Option<&Credentials> {
        self.credentials.as_ref()
    }

    /// Its URL, without credentials.
    pub fn server(&self) -> String {
        let scheme = SCHEMES
            .iter()
            .find(|(_, protocol, _)| *protocol == self.protocol)
            .map_or("", |entry| entry.0);
        format!("{scheme}://{}", self.target)
    }

    /// Whether the proxy is given a site's name, and not its address.
    pub(crate) fn resolves_names(&self) -> bool {
        match self.protocol {
            Protocol::Http | Protocol::Https => true,
            Protocol::Socks4 { remote_names } | Protocol::Socks5 { remote_names } => remote_names,
        }
    }

    /// Leaves name lookup to the proxy, for a name that does not resolve here.
    pub(crate) fn resolving_remotely(mut self) -> Self {
        if let Protocol::Socks4 { remote_names } | Protocol::Socks5 { remote_names } =
            &mut self.protocol
        {
            *remote_names = true;
        }
        self
    }

    pub(crate) fn failed(&self, target: &Target, cause: impl ToString) -> NetError {
        NetError::Proxy {
            target: target.to_string(),
            proxy: self.server(),
            cause: cause.to_string(),
        }
    }
}

impl FromStr for Proxy {
    type Err = NetError;

    /// Not a URL parser's job: passwords are pasted with `#`, `/` and `@` unescaped. The error
    /// never quotes the text, which may hold one.
    fn from_str(text: &str) -> Result<Self, NetError> {
        let invalid = || {
            NetError::Invalid(
                "the proxy is not valid; write it as SCHEME://[USER:PASSWORD@]HOST:PORT, \
                 where SCHEME is http, https, socks4, socks4a, socks5 or socks5h"
                    .into(),
            )
        };
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        let &(_, protocol, default_port) = SCHEMES
            .iter()
            .find(|(name, ..)| name.eq_ignore_ascii_case(scheme))
            .ok_or_else(invalid)?;
        let (user, authority) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (username, password) = user.split_once(':').unwrap_or((user, ""));
        let (host, port) = parse_authority(authority.trim_end_matches('/')).ok_or_else(invalid)?;
        let target = Target { host, port: port.unwrap_or(default_port) };
        Ok(Self { protocol, target, credentials: Credentials::decode(username, password) })
    }
}

/// The usual proxy variables. A malformed one is an error, since ignoring it would send the
/// traffic straight out.
pub(crate) struct ProxyVariables {
    http: Result<Option<Proxy>, NetError>,
    https: Result<Option<Proxy>, NetError>,
    /// The entries of `NO_PROXY`.
    exempt_hosts: Vec<HostPattern>,
}

impl ProxyVariables {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let either_case = |name: &str| {
            [name.to_lowercase(), name.to_owned()]
                .iter()
                .filter_map(|name| variable(name))
                .find(|set| !set.is_empty())
        };
        let proxy = |name| {
            let set =
                [name, "ALL_PROXY"].into_iter().find_map(|name| Some((name, either_case(name)?)));
            set.map(|(name, text)| {
                text.parse().map_err(|error| NetError::Invalid(format!("{name}: {error}")))
            })
            .transpose()
        };
        let no_proxy = either_case("NO_PROXY").unwrap_or_default();
        let entries = no_proxy.split([',', ';']).flat_map(str::split_whitespace);
        Self {
            http: proxy("HTTP_PROXY"),
            https: proxy("HTTPS_PROXY"),
            // Other programs read the variable too, so an entry in their syntax is not an error.
            exempt_hosts: entries.filter_map(|entry| entry.parse().ok()).collect(),
        }
    }

    pub fn choose(&self, url: &Url) -> Result<Option<Proxy>, NetError> {
        let proxy = if matches!(url.scheme(), "https" | "wss") { &self.https } else { &self.http };
        let is_exempt = self.exempt_hosts.iter().any(|pattern| pattern.matches(url));
        if is_exempt { Ok(None) } else { proxy.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proxies_are_read_as_people_paste_them() {
        for (text, server, password) in [
            ("proxy.example:3128", "http://proxy.example:3128", None),
            (" SOCKS5H://[::1]/ ", "socks5h://[::1]:1080", None),
            ("https://me:p%40ss@proxy.example", "https://proxy.example:443", Some("p@ss")),
            (
                "http://me:a#b/c@d:e@proxy.example:8080",
                "http://proxy.example:8080",
                Some("a#b/c@d:e"),
            ),
        ] {
            let proxy: Proxy = text.parse().unwrap();
            assert_eq!(proxy.server(), server);
            assert_eq!(proxy.credentials().map(|found| found.password.as_str()), password);
        }
    }

    #[test]
    fn passwords_are_never_shown() {
        assert!(
            !format!("{:?}", "http://me:secret@a.example".parse::<Proxy>().unwrap())
                .contains("secret")
        );
        for text in ["ftp://me:secret@a.example", "a.example:80:me:secret"] {
            assert!(!text.parse::<Proxy>().unwrap_err().to_string().contains("secret"));
        }
    }

    #[test]
    fn no_proxy_takes_ports_wildcards_and_any_separator() {
        let variables = ProxyVariables::read(|name| match name {
            "http_proxy" => Some("proxy.example:3128".into()),
            "no_proxy" => {
                Some(" a.example:8080 *.B.example,, .c.example;<local> ::1,[::2]:81".into())
            }
            _ => None,
        });
        for (authority, is_exempt) in [
            ("a.example:8080", true),
            ("a.example", false),
            ("www.b.example", true),
            ("notb.example", false),
            ("c.example.", true),
            ("[::1]:5", true),
            ("[::2]:81", true),
            ("[::2]", false),
        ] {
            let proxy = variables.choose(&format!("http://{authority}").parse().unwrap()).unwrap();
            assert_eq!(proxy.is_none(), is_exempt, "{authority}");
        }
    }

    #[test]
    fn variables_choose_by_scheme_and_exemption() {
        let set = [
            ("HTTPS_PROXY", "gopher://x"),
            ("all_proxy", "socks5://all"),
            ("NO_PROXY", "a.example, 10.0.0.0/8"),
        ];
        let variables = ProxyVariables::read(|name| {
            set.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into())
        });
        let choose = |url: &str| {
            variables.choose(&url.parse().unwrap()).map(|proxy| proxy.map(|proxy| proxy.server()))
        };
        assert_eq!(choose("http://b.example").unwrap().as_deref(), Some("socks5://all:1080"));
        assert_eq!(choose("http://www.a.example").unwrap(), None);
        assert_eq!(choose("https://10.1.2.3").unwrap(), None);
        assert!(choose("https://b.example").unwrap_err().to_string().starts_with("HTTPS_PROXY"));
    }
}
