//! Classifies a transport's failure by its error types.

use std::error::Error;
use std::io;

use tokio_rustls::rustls::{self, AlertDescription};

use crate::NetError;
use crate::checking::test_proxy_credentials;
use crate::error::root_cause;
use crate::net::Route;

/// The TLS alerts with which a client rejects a certificate. QUIC reports only the alert.
const CERTIFICATE_ALERTS: [AlertDescription; 6] = [
    AlertDescription::BadCertificate,
    AlertDescription::UnsupportedCertificate,
    AlertDescription::CertificateRevoked,
    AlertDescription::CertificateExpired,
    AlertDescription::CertificateUnknown,
    AlertDescription::UnknownCA,
];

pub(super) async fn classify_failure(
    route: &Route,
    is_connect_error: bool,
    error: &(dyn Error + Send + Sync + 'static),
) -> NetError {
    let target = route.site.target.to_string();
    // primp quotes a proxy's whole response, whose headers may hold secrets.
    let cause = root_cause(error).lines().next().unwrap_or_default().to_owned();
    if list_causes(error).any(is_certificate_error) {
        return NetError::Certificate { target, cause };
    }
    let is_io_failure =
        list_causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|cause| {
            cause.raw_os_error().is_some()
                || matches!(cause.kind(), io::ErrorKind::TimedOut | io::ErrorKind::UnexpectedEof)
        });
    // primp reports a refused CONNECT as a bare I/O error.
    let is_handshake_failure = !is_io_failure
        && (is_connect_error || list_causes(error).any(|cause| cause.is::<io::Error>()));
    match &route.proxy {
        // The libraries' proxy errors have private types, so the handshake is repeated with our
        // own client to learn whether the credentials were the cause.
        Some((proxy, _)) if is_handshake_failure => (test_proxy_credentials(route).await)
            .err()
            .unwrap_or_else(|| proxy.failed(&route.site.target, cause)),
        Some((proxy, _)) => proxy.failed(&route.site.target, cause),
        None if is_connect_error => NetError::Connect { target, cause },
        None => NetError::Broken { target, cause },
    }
}

/// `error` and its sources. `io::Error::source` skips the error that it wraps, so that is unwrapped.
fn list_causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        }
    })
}

fn is_certificate_error(error: &(dyn Error + 'static)) -> bool {
    let is_certificate_alert = |code| {
        CERTIFICATE_ALERTS
            .iter()
            .any(|&alert| quinn::TransportErrorCode::crypto(alert.into()) == code)
    };
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || matches!(error.downcast_ref(), Some(primp_rustls::Error::InvalidCertificate(_)))
        || matches!(
            error.downcast_ref(),
            Some(quinn::ConnectionError::TransportError(error)) if is_certificate_alert(error.code)
        )
}
