//! What can go wrong in a browser.

use std::path::PathBuf;
use std::time::Duration;

use scrapehost_model::{Classify, ErrorKind};
use scrapehost_net::NetError;

pub(crate) type Result<T, E = BrowserError> = std::result::Result<T, E>;

/// A failure of the browser, of a page, or of something done to a page.
#[derive(Debug, Clone, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum BrowserError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("{0}")]
    Invalid(String),
    #[error(
        "no {wanted} was found; looked for {looked}. Install one ({install}), or name it with \
         --executable-path. The HTTP tools work without it"
    )]
    NoBrowser { wanted: &'static str, looked: String, install: &'static str },
    #[error(
        "executable_path {0} is not a browser that Scrapehost found or was given; start \
         Scrapehost with --allow-executable {0} to permit it"
    )]
    UnlistedExecutable(PathBuf),
    #[error("could not start {path}: {cause}")]
    Launch { path: PathBuf, cause: String },
    #[error("headless is false, but there is no display; set DISPLAY, or run under xvfb-run")]
    NoDisplay,
    #[error("could not attach to the browser at {target} ({cause}); check cdp_url")]
    Attach { target: String, cause: String },
    #[error("the profile `{0}` is in use; close the session that has it, or choose another name")]
    ProfileInUse(String),
    #[error(
        "there is no profile named `{0}`; create it with `host profile login`, `host profile \
         import`, or a browser session that has this profile"
    )]
    ProfileNotFound(String),
    #[error("could not use {path}: {cause}")]
    File { path: PathBuf, cause: String },
    #[error("the browser has exited; the next call starts a new one, but its sessions are lost")]
    Exited,
    #[error("the tab crashed, perhaps for want of memory; load the page again, or use `get`")]
    Crashed,
    #[error("the tab or frame has closed")]
    Closed,
    #[error("the page navigated while it was being read; try again")]
    Navigated,
    #[error("timed out after {after:.1?} waiting for {what}; raise timeout or try again later")]
    Timeout { what: String, after: Duration },
    #[error(
        "timed out after {0:.1?} on a page that is too busy to answer; raise timeout, or load it again"
    )]
    Unresponsive(Duration),
    #[error("could not load {url}: {}", explain(.code))]
    Load { url: String, code: String },
    #[error("{url} is larger than the limit of {} MB; raise --max-body-mb to read it", .limit >> 20)]
    TooLarge { url: String, limit: usize },
    #[error("`{0}` is not a valid CSS selector")]
    Selector(String),
    #[error("the browser refused {method}: {message}")]
    Protocol { method: String, message: String },
    #[error("a script failed: {0}")]
    Script(String),
    #[error("a {kind} dialog is open ({message:?}); answer it with a `dialog` action")]
    DialogOpen { kind: String, message: String },
    #[error("{target} is stale: {reason}; take a new snapshot and use its refs")]
    Stale { target: String, reason: String },
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Denied(String),
}

/// Says what one of Chromium's network error codes means, and what to do about it.
fn explain(code: &str) -> String {
    let advice = match code.trim_start_matches("net::ERR_") {
        "TOO_MANY_REDIRECTS" => "it is in a redirect loop; the site may need cookies",
        "EMPTY_RESPONSE" | "CONNECTION_CLOSED" | "CONNECTION_RESET" => {
            "the server closed the connection without answering; try again later"
        }
        "UNSAFE_PORT" => "browsers refuse this port; use `get`",
        "UNSAFE_REDIRECT" => "it redirects to something other than an http or https URL",
        "ABORTED" => "the page or the browser cancelled the navigation",
        name if name.starts_with("CERT_") => {
            "its certificate was rejected; if you trust the site, use `get` with verify: false, or \
             additional_args.ignore_https_errors"
        }
        name if name.starts_with("SSL_") => "the TLS handshake failed; check that it serves https",
        _ => "check the URL, and that the site is up",
    };
    format!("{advice} ({code})")
}

impl BrowserError {
    /// Whether loading the page again could end differently.
    pub(crate) fn is_transient(&self) -> bool {
        match self {
            Self::Net(error) => error.kind() == ErrorKind::Unavailable,
            Self::Load { code, .. } => ["CONNECTION", "EMPTY_RESPONSE", "NETWORK_CHANGED", "HTTP2"]
                .iter()
                .any(|name| code.contains(name)),
            _ => false,
        }
    }

    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause: cause.to_string() }
    }
}

impl Classify for BrowserError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Net(error) => error.kind(),
            Self::Invalid(_) | Self::Selector(_) | Self::ProfileNotFound(_) => {
                ErrorKind::InvalidInput
            }
            Self::NoBrowser { .. } | Self::NoDisplay => ErrorKind::Unsupported,
            Self::UnlistedExecutable(_) | Self::ProfileInUse(_) | Self::Denied(_) => {
                ErrorKind::Denied
            }
            Self::Launch { .. }
            | Self::Attach { .. }
            | Self::Exited
            | Self::Crashed
            | Self::Closed
            | Self::Load { .. } => ErrorKind::Unavailable,
            Self::Timeout { .. } | Self::Unresponsive(_) => ErrorKind::Timeout,
            Self::TooLarge { .. } => ErrorKind::Limit,
            Self::Stale { .. } | Self::NotFound(_) => ErrorKind::NotFound,
            Self::File { .. }
            | Self::Navigated
            | Self::Protocol { .. }
            | Self::Script(_)
            | Self::DialogOpen { .. } => ErrorKind::Other,
        }
    }
}
