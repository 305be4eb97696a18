//! The single definition of what a block page, an error status and a truncated body mean.

use std::time::{Duration, SystemTime};

use http::HeaderMap;
use http::header::{DATE, RETRY_AFTER};
use scrapehost_model::{Classify, ErrorKind, Warning, WarningCode};
use scrapehost_net::BlockPage;
use serde::Serialize;

/// The ways in which a response is not the complete page that was requested.
#[derive(Debug, Clone, Default)]
pub struct Classification {
    /// The challenge or block page that was served instead.
    pub blocked: Option<Blocked>,
    /// The status, if it is 400 or above.
    pub error_status: Option<ErrorStatus>,
    /// Why the body is incomplete.
    pub truncation: Option<String>,
}

/// A challenge or block page.
#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[error("blocked by {vendor} ({evidence}): {advice}")]
pub struct Blocked {
    /// The anti-bot vendor.
    pub vendor: &'static str,
    /// The header or markup that identified it.
    pub evidence: String,
    /// Whether it is a challenge that a browser may pass.
    #[serde(skip)]
    pub is_solvable: bool,
    #[serde(skip)]
    advice: &'static str,
}

/// An HTTP status that does not deliver the page.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error(
    "the site answered with status {status}{}",
    .retry_after.map(|delay| format!(" (Retry-After: {} s)", delay.as_secs())).unwrap_or_default()
)]
pub struct ErrorStatus {
    /// The status code.
    pub status: u16,
    /// The delay in the `Retry-After` header.
    pub retry_after: Option<Duration>,
}

/// One finding of a [`Classification`], as an error.
#[derive(Debug, Clone, thiserror::Error)]
pub enum PageFailure {
    /// A challenge or block page.
    #[error(transparent)]
    Blocked(Blocked),
    /// An error status.
    #[error(transparent)]
    Status(ErrorStatus),
    /// An incomplete body, with the cause.
    #[error("the page is incomplete: {0}")]
    Truncated(String),
}

/// What an engine observed about a response.
pub(crate) struct Observation<'a> {
    pub status: u16,
    pub headers: &'a HeaderMap,
    pub block_page: Option<BlockPage>,
    pub truncation: Option<String>,
    /// Whether the engine tried to solve a challenge.
    pub attempted_challenge: bool,
}

pub(crate) fn classify_response(observation: Observation<'_>) -> Classification {
    let Observation { status, headers, block_page, truncation, attempted_challenge } = observation;
    let blocked = block_page.map(|page| Blocked {
        vendor: page.vendor,
        evidence: page.evidence,
        is_solvable: page.solvable,
        advice: match (page.solvable, attempted_challenge) {
            (true, false) => {
                "stealthy_fetch with solve_cloudflare, or the stealth engine, may pass it"
            }
            (true, true) => "the stealth engine did not pass it, though another proxy may",
            (false, _) => "repeating the call will not help, though another proxy may",
        },
    });
    let error_status =
        (status >= 400).then(|| ErrorStatus { status, retry_after: parse_retry_after(headers) });
    Classification { blocked, error_status, truncation }
}

impl Classification {
    /// The finding that the response is not the page at all. A block page's status is not a
    /// finding of its own.
    pub fn response_failure(&self) -> Option<PageFailure> {
        (self.blocked.clone().map(PageFailure::Blocked))
            .or(self.error_status.map(PageFailure::Status))
    }

    /// Every finding, most significant first.
    pub fn failures(&self) -> impl Iterator<Item = PageFailure> + use<> {
        self.response_failure()
            .into_iter()
            .chain(self.truncation.clone().map(PageFailure::Truncated))
    }

    /// The most significant finding, for callers that accept only a complete page.
    pub fn failure(&self) -> Option<PageFailure> {
        self.failures().next()
    }

    /// The status, if it asks the client to retry later. A challenge does not, whatever its status.
    pub fn throttling(&self) -> Option<ErrorStatus> {
        self.error_status.filter(|error| match &self.blocked {
            None => matches!(error.status, 429 | 503),
            Some(blocked) => error.status == 429 && !blocked.is_solvable,
        })
    }
}

impl ErrorStatus {
    /// The delay before the next request: `Retry-After`, or else exponential in `retry_count`.
    pub fn backoff(self, retry_count: u8) -> Duration {
        self.retry_after.unwrap_or(Duration::from_secs(1 << retry_count.min(10)))
    }

    /// Whether the URL itself is wrong, so that a later request would fail too.
    pub fn is_permanent(self) -> bool {
        matches!(self.status, 400 | 404 | 405 | 410 | 414)
    }
}

impl PageFailure {
    /// The code under which results report it.
    pub fn code(&self) -> WarningCode {
        match self {
            Self::Blocked(_) => WarningCode::Blocked,
            Self::Status(_) => WarningCode::ErrorStatus,
            Self::Truncated(_) => WarningCode::TruncatedBody,
        }
    }

    /// The failure as a warning.
    pub fn to_warning(&self) -> Warning {
        Warning { code: self.code(), message: crate::to_sentence(self) }
    }
}

impl Classify for PageFailure {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Blocked(_) => ErrorKind::Blocked,
            Self::Truncated(_) => ErrorKind::Unavailable,
            Self::Status(ErrorStatus { status, .. }) => match status {
                404 | 410 => ErrorKind::NotFound,
                401 | 403 | 407 | 451 => ErrorKind::Denied,
                408 | 504 => ErrorKind::Timeout,
                429 => ErrorKind::RateLimited,
                500.. => ErrorKind::Unavailable,
                _ => ErrorKind::Other,
            },
        }
    }
}

fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let get_text = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let get_date = |name| httpdate::parse_http_date(get_text(name)?).ok();
    match get_text(RETRY_AFTER)?.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // A date is relative to the server's clock, which may differ from the local one.
        Err(_) => {
            get_date(RETRY_AFTER)?.duration_since(get_date(DATE).unwrap_or(SystemTime::now())).ok()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_on_the_server_clock() {
        for (value, expected_seconds) in [
            ("120", Some(120)),
            ("Sun, 06 Nov 1994 08:50:07 GMT", Some(30)),
            ("Sun, 06 Nov 1994 08:00:00 GMT", None),
            ("-1", None),
            ("soon", None),
        ] {
            let pairs = [(RETRY_AFTER, value), (DATE, "Sun, 06 Nov 1994 08:49:37 GMT")];
            let headers = pairs.map(|(name, value)| (name, value.parse().unwrap()));
            let delay = parse_retry_after(&HeaderMap::from_iter(headers));
            assert_eq!(delay, expected_seconds.map(Duration::from_secs), "{value}");
        }
    }

    #[test]
    fn error_kind_follows_the_status() {
        for (status, expected) in [
            (404, ErrorKind::NotFound),
            (403, ErrorKind::Denied),
            (429, ErrorKind::RateLimited),
            (500, ErrorKind::Unavailable),
        ] {
            assert_eq!(
                PageFailure::Status(ErrorStatus { status, retry_after: None }).kind(),
                expected
            );
        }
    }
}
