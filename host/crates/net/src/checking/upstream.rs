//! Opens the far side of a browser's connection: to the site, or through a proxy.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio_socks::tcp::{Socks4Stream, Socks5Stream};
use tokio_socks::{IntoTargetAddr, TargetAddr};

use super::http_proxy::{Fault, open_tunnel};
use crate::guard::Checked;
use crate::net::Route;
use crate::proxy::Protocol;
use crate::{NetError, Proxy, socket};

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) enum Upstream {
    /// Bytes written here reach the site.
    Site(Box<dyn Duplex>),
    /// An HTTP proxy that has yet to be told where to go.
    HttpProxy(Proxy, Box<dyn Duplex>),
}

pub(super) async fn open(route: &Route) -> Result<Upstream, NetError> {
    let site = &route.site;
    let Some((proxy, place)) = &route.proxy else {
        return Ok(Upstream::Site(Box::new(socket::connect(site).await?)));
    };
    let stream = socket::connect(place).await.map_err(|error| match error {
        NetError::Connect { cause, .. } => proxy.failed(&site.target, cause),
        other => other,
    })?;
    let socks = match proxy.protocol {
        Protocol::Http => return Ok(Upstream::HttpProxy(proxy.clone(), Box::new(stream))),
        Protocol::Https => {
            let secured = socket::tls_connect(&proxy.target.bare_host(), stream).await;
            let secured = secured.map_err(|error| proxy.failed(&site.target, error))?;
            return Ok(Upstream::HttpProxy(proxy.clone(), Box::new(secured)));
        }
        Protocol::Socks4 { remote_names } => socks4(stream, site, remote_names).await,
        Protocol::Socks5 { remote_names } => socks5(stream, site, remote_names, proxy).await,
    };
    use tokio_socks::Error::{AuthorizationRequired, NoAcceptableAuthMethods, PasswordAuthFailure};
    socks.map(Upstream::Site).map_err(|error| match error {
        AuthorizationRequired | NoAcceptableAuthMethods | PasswordAuthFailure(_) => {
            NetError::ProxyAuth(proxy.server())
        }
        other => proxy.failed(&site.target, other),
    })
}

/// Repeats the handshake with the route's proxy. Fails only if the proxy refuses authentication.
pub(crate) async fn test_proxy_credentials(route: &Route) -> Result<(), NetError> {
    match open(route).await {
        Ok(Upstream::HttpProxy(proxy, stream)) => {
            match open_tunnel(&mut BufReader::new(stream), &proxy, &route.site.target).await {
                Err(Fault::Status(407)) => Err(NetError::ProxyAuth(proxy.server())),
                _ => Ok(()),
            }
        }
        Err(error @ NetError::ProxyAuth(_)) => Err(error),
        _ => Ok(()),
    }
}

type Socks = tokio_socks::Result<Box<dyn Duplex>>;

async fn socks4(stream: impl Duplex + 'static, site: &Checked, remote_names: bool) -> Socks {
    Ok(Box::new(Socks4Stream::connect_with_socket(stream, destination(site, remote_names)?).await?))
}

async fn socks5(
    stream: impl Duplex + 'static,
    site: &Checked,
    remote_names: bool,
    proxy: &Proxy,
) -> Socks {
    let to = destination(site, remote_names)?;
    Ok(Box::new(match proxy.credentials() {
        Some(user) => {
            Socks5Stream::connect_with_password_and_socket(
                stream,
                to,
                &user.username,
                &user.password,
            )
            .await?
        }
        None => Socks5Stream::connect_with_socket(stream, to).await?,
    }))
}

/// The name, or a checked address. IPv4 goes first, as the proxy may have no IPv6.
fn destination(site: &Checked, remote_names: bool) -> tokio_socks::Result<TargetAddr<'static>> {
    if remote_names && site.target.name().is_some() {
        return (site.target.bare_host(), site.target.port).into_target_addr();
    }
    let address = site.addresses.iter().min_by_key(|address| address.is_ipv6());
    Ok(TargetAddr::Ip(*address.ok_or(io::Error::from(io::ErrorKind::AddrNotAvailable))?))
}
