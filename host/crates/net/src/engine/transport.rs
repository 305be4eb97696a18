//! One exchange with a server, by reqwest, or by primp where the handshake must be a browser's or
//! the protocol HTTP/3. Neither follows redirects, keeps cookies, decompresses or resolves names.

use std::convert::identity;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::HeaderMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Hop;
use super::failure::classify_failure;
use crate::net::Route;
use crate::proxy::Protocol;
use crate::socket::{CONNECT_TIMEOUT, ROOTS};
use crate::ttl_cache::TtlCache;
use crate::{NetError, Profile, Proxy};

/// Each holds a few sockets, and macOS lets a process open only 256.
const CACHED_CLIENTS: usize = 32;
/// Browsers accept more than the hundred that hyper does by default.
const MAX_HEADERS: usize = 400;
/// How long primp waits for one address of several, so that the others get a turn.
const TURN_TIMEOUT: Duration = Duration::from_secs(10);
/// The engine keeps time itself, but primp's own limit cannot be switched off.
const NO_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// A reply whose body is still to be read.
pub(crate) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

/// All that two requests must have in common to share a connection. The route is part of it
/// because pinning, the only way to keep primp from the hosts file, is set for a whole client.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Channel {
    pub route: Route,
    pub tls: bool,
    pub profile: Option<Profile>,
    pub verify: bool,
    pub http3: bool,
}

#[derive(Clone)]
enum Client {
    Plain(reqwest::Client),
    Browser(primp::Client),
}

/// The clients used most recently, with their open connections.
pub(crate) struct Clients(TtlCache<Channel, Client>);

/// Applies a channel to a client builder. The two crates' builders are alike but share no trait.
macro_rules! builder {
    ($library:ident, $channel:expr, $order:expr) => {{
        let Channel { route, tls, verify, .. } = $channel;
        let mut builder = $library::Client::builder()
            .no_proxy()
            .redirect($library::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .http1_title_case_headers()
            .http1_max_headers(MAX_HEADERS)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .tls_danger_accept_invalid_certs(!verify);
        // Given no roots, either library would load the system's again for every client.
        let uses_tls = *tls
            || route.proxy.as_ref().is_some_and(|(proxy, _)| proxy.protocol == Protocol::Https);
        let roots = if *verify && uses_tls { &ROOTS[..] } else { &[] };
        builder = builder.tls_certs_only(
            roots.iter().filter_map(|root| $library::Certificate::from_der(root).ok()),
        );
        if let Some((proxy, _)) = &route.proxy {
            builder =
                builder.proxy($library::Proxy::all(proxy_url(proxy)).map_err(NetError::setup)?);
        }
        for checked in [&route.site].into_iter().chain(route.proxy.as_ref().map(|(_, place)| place))
        {
            // Port 0 leaves the port to the URL, which matters when a site and its proxy share a name.
            let addresses = checked.addresses.iter().map(|address| SocketAddr::new(address.ip(), 0)).collect();
            builder = builder.resolve_to_addrs(&checked.target.host.to_string(), &$order(addresses));
        }
        builder
    }};
}

impl Clients {
    pub fn new() -> Self {
        Self(TtlCache::new(CACHED_CLIENTS, Duration::MAX))
    }

    pub(super) async fn send(
        &self,
        channel: Channel,
        hop: &Hop<'_>,
        headers: HeaderMap,
    ) -> Result<Reply, NetError> {
        let client = self.0.get_or_try_init(channel.clone(), async { build(&channel) }).await?;
        let (method, url, route) = (hop.method.clone(), hop.url.clone(), &channel.route);
        // Many servers refuse a POST that states no length.
        let body = hop.body.clone().or_else(|| (!method.is_safe()).then(Bytes::new));
        let reply = match client {
            Client::Plain(client) => {
                let mut request = reqwest::Request::new(method, url);
                (*request.headers_mut(), *request.body_mut()) = (headers, body.map(Into::into));
                let mut response = match client.execute(request).await {
                    Ok(response) => response,
                    Err(error) => {
                        return Err(classify_failure(route, error.is_connect(), &error).await);
                    }
                };
                let (status, headers) =
                    (response.status().as_u16(), std::mem::take(response.headers_mut()));
                Reply {
                    status,
                    headers,
                    body: response.bytes_stream().map_err(io::Error::other).boxed(),
                }
            }
            Client::Browser(client) => {
                let mut request = primp::Request::new(method, url);
                // primp sends a failed PUT or DELETE again unless its body is one that it cannot copy.
                let body = body.map(|body| primp::Body::wrap(reqwest::Body::from(body)));
                (*request.headers_mut(), *request.body_mut()) = (headers, body);
                let mut response = match client.execute(request).await {
                    Ok(response) => response,
                    Err(error) => {
                        return Err(classify_failure(route, error.is_connect(), &error).await);
                    }
                };
                let (status, headers) =
                    (response.status().as_u16(), std::mem::take(response.headers_mut()));
                // Dropping a primp client ends its downloads, so the body holds on to it.
                let body = response.bytes_stream().map_err(move |error| {
                    let _held = &client;
                    io::Error::other(error)
                });
                Reply { status, headers, body: body.boxed() }
            }
        };
        match channel.route.proxy {
            Some((proxy, _)) if reply.status == 407 => Err(NetError::ProxyAuth(proxy.server())),
            _ => Ok(reply),
        }
    }
}

fn build(channel: &Channel) -> Result<Client, NetError> {
    if channel.profile.is_none() && !channel.http3 {
        return builder!(reqwest, channel, identity::<Vec<_>>)
            .build()
            .map(Client::Plain)
            .map_err(NetError::setup);
    }
    let mut builder = builder!(primp, channel, in_turn).timeout(NO_TIMEOUT);
    if channel.route.proxy.is_none() && channel.route.site.addresses.len() > 1 {
        builder = builder.connect_timeout(TURN_TIMEOUT);
    }
    if let Some(profile) = &channel.profile {
        builder = builder.impersonate(profile.browser).impersonate_os(profile.system);
    }
    if channel.http3 {
        builder = builder.http3_prior_knowledge();
        // primp's default is an IPv6 socket, which not every machine can open.
        if channel.route.site.addresses.iter().any(|address| address.is_ipv4()) {
            builder = builder.local_address(IpAddr::from([0, 0, 0, 0]));
        }
    }
    let mut client = builder.build().map_err(NetError::setup)?;
    client.headers_mut().clear();
    Ok(Client::Browser(client))
}

/// primp tries addresses one at a time and reports only the last failure. So IPv4, which is less
/// often a black hole, goes first, and the first comes again at the end: otherwise a bad
/// certificate would be reported as an unreachable IPv6 network.
fn in_turn(mut addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    addresses.sort_by_key(SocketAddr::is_ipv6);
    if let [first, _, ..] = addresses[..] {
        addresses.push(first);
    }
    addresses
}

fn proxy_url(proxy: &Proxy) -> String {
    let Some(credentials) = proxy.credentials() else { return proxy.server() };
    let [username, password] = [&credentials.username, &credentials.password]
        .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC));
    proxy.server().replacen("://", &format!("://{username}:{password}@"), 1)
}
