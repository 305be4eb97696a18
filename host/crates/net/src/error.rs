//! What can go wrong on the network. No message holds a credential.

use std::time::Duration;

use scrapehost_model::{Classify, ErrorKind};

use crate::AddressClass;

/// A request that was refused or that failed. A `target` is a host and port.
#[derive(Debug, Clone, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum NetError {
    #[error("the URL is not valid ({0}); write it like https://example.com/page")]
    InvalidUrl(url::ParseError),
    #[error("only http and https URLs are fetched, not {0}: URLs")]
    Scheme(String),
    #[error("{0}")]
    Invalid(String),
    #[error(
        "refused {target}: it is a {class} address; to reach it, start Scrapehost with {}",
        .class.remedy(.rule)
    )]
    Guarded { target: String, class: AddressClass, rule: String },
    #[error("refused {target}: it is on the operator's block list (--block-host {pattern})")]
    BlockedHost { target: String, pattern: String },
    #[error(
        "refused a redirect from a public site to {0}, which is not public; \
         set follow_redirects to true to follow it"
    )]
    UnsafeRedirect(String),
    #[error(
        "robots.txt of {origin} disallows {path}; start Scrapehost with --robots never to ignore it"
    )]
    Robots { origin: String, path: String },
    /// A caller's own check said no, in these words.
    #[error("{0}")]
    Refused(String),
    #[error("could not resolve {host} ({cause}); check the spelling and the network")]
    Resolve { host: String, cause: String },
    #[error(
        "could not connect to {target} ({cause}); check that the site is up and the port is right"
    )]
    Connect { target: String, cause: String },
    #[error(
        "the certificate of {target} was rejected ({cause}); set verify to false if you trust the site"
    )]
    Certificate { target: String, cause: String },
    #[error("the connection to {target} broke ({cause}); try again later")]
    Broken { target: String, cause: String },
    #[error(
        "could not reach {target} through the proxy {proxy} ({cause}); check the proxy and the site"
    )]
    Proxy { target: String, proxy: String, cause: String },
    #[error("the proxy {0} refused authentication; check its username and password")]
    ProxyAuth(String),
    #[error(
        "the request to {target} timed out after {after:.1?}; raise timeout or try again later"
    )]
    Timeout { target: String, after: Duration },
    #[error(
        "stopped at {target} after {limit} redirects; raise max_redirects, unless it is a redirect loop"
    )]
    TooManyRedirects { target: String, limit: u32 },
    #[error("{0} is in a redirect loop; the site may need cookies or a browser")]
    RedirectLoop(String),
    #[error("{target} sent a redirect that cannot be followed: {cause}")]
    BadRedirect { target: String, cause: Box<NetError> },
    #[error("no recording of {request} in {folder}; make one with --record")]
    NotRecorded { request: String, folder: String },
    #[error("could not use the recording {path}: {cause}")]
    Recording { path: String, cause: String },
    #[error("could not set up networking: {0}")]
    Setup(String),
}

impl NetError {
    /// Whether another attempt could end differently.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Resolve { .. }
                | Self::Connect { .. }
                | Self::Broken { .. }
                | Self::Proxy { .. }
                | Self::Timeout { .. }
        )
    }

    pub(crate) fn setup(error: impl std::error::Error) -> Self {
        Self::Setup(root_cause(&error))
    }
}

impl Classify for NetError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::InvalidUrl(_) | Self::Scheme(_) | Self::Invalid(_) | Self::Recording { .. } => {
                ErrorKind::InvalidInput
            }
            Self::Guarded { .. }
            | Self::BlockedHost { .. }
            | Self::UnsafeRedirect(_)
            | Self::Robots { .. }
            | Self::Refused(_)
            | Self::ProxyAuth(_) => ErrorKind::Denied,
            Self::Resolve { .. }
            | Self::Connect { .. }
            | Self::Certificate { .. }
            | Self::Broken { .. }
            | Self::Proxy { .. }
            | Self::BadRedirect { .. }
            | Self::NotRecorded { .. } => ErrorKind::Unavailable,
            Self::Timeout { .. } => ErrorKind::Timeout,
            Self::TooManyRedirects { .. } | Self::RedirectLoop(_) => ErrorKind::Limit,
            Self::Setup(_) => ErrorKind::Other,
        }
    }
}

/// The innermost message of an error. The outer ones say little, and may quote a URL with secrets.
pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
