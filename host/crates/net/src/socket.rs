//! TCP and TLS connections to checked addresses, and the certificates that are trusted.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use crate::NetError;
use crate::guard::Checked;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one address has to itself before the next is tried as well (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// The system's roots, or Mozilla's on a system that has none. Loading takes milliseconds, so it
/// is done once, and only when a certificate has to be checked.
pub(crate) static ROOTS: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    // One root that rustls cannot parse would fail the building of every client.
    roots.retain(|root| RootCertStore::empty().add(root.clone()).is_ok());
    if roots.is_empty() { webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec() } else { roots }
});

/// Connects to whichever of the checked addresses answers first.
pub(crate) async fn connect(checked: &Checked) -> Result<TcpStream, NetError> {
    let mut waiting = checked.addresses.iter();
    let mut tries = FuturesUnordered::new();
    let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
    loop {
        tries.extend(
            waiting
                .next()
                .map(|address| tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(address))),
        );
        let Ok(outcome) = tokio::time::timeout(HEAD_START, tries.next()).await else { continue };
        let Some(outcome) = outcome else {
            return Err(NetError::Connect {
                target: checked.target.to_string(),
                cause: failure.to_string(),
            });
        };
        match outcome.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(stream) => {
                return stream.set_nodelay(true).map(|()| stream).map_err(NetError::setup);
            }
            Err(error) => failure = error,
        }
    }
}

/// Starts TLS on a connection, and checks the certificate for `host`.
pub async fn tls_connect<S: AsyncRead + AsyncWrite + Unpin>(
    host: &str,
    stream: S,
) -> io::Result<TlsStream<S>> {
    static CONNECTOR: LazyLock<Result<TlsConnector, rustls::Error>> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(ROOTS.iter().cloned());
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions()?;
        Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
    });
    let name =
        ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
    CONNECTOR.clone().map_err(io::Error::other)?.connect(name, stream).await
}
