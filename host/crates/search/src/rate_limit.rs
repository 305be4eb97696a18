//! Limits the request rate to each provider, over all calls.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use scrapehost_model::ErrorKind;
use scrapehost_model::http::{Access, Failure, Replies, Request};
use scrapehost_net::RateLimiter;

/// A request that would queue for longer fails, so that the next provider is tried.
const MAX_WAIT: Duration = Duration::from_secs(15);

pub(crate) struct ProviderLimiters {
    interval: Duration,
    limiters: Mutex<HashMap<String, Arc<RateLimiter>>>,
}

impl ProviderLimiters {
    pub fn new(interval: Duration) -> Self {
        Self { interval, limiters: Mutex::default() }
    }

    /// Limits requests, and not plugin calls: calls that waited for one compilation start together.
    pub fn wrap(&self, provider: &str, access: Box<dyn Access>) -> Box<dyn Access> {
        if self.interval.is_zero() {
            return access;
        }
        let limiter = self.limiters.lock().entry(provider.into()).or_default().clone();
        Box::new(RateLimitedAccess { access, interval: self.interval, limiter })
    }
}

struct RateLimitedAccess {
    access: Box<dyn Access>,
    interval: Duration,
    limiter: Arc<RateLimiter>,
}

impl Access for RateLimitedAccess {
    fn send_all(&self, requests: Vec<Request>) -> Replies<'_> {
        Box::pin(join_all(requests.into_iter().map(|request| async {
            self.limiter.acquire_within(self.interval, MAX_WAIT).await.map_err(|wait| Failure {
                kind: ErrorKind::RateLimited,
                message: format!(
                    "its next request could start only in {} s. Search less often, or lower --search-interval",
                    wait.as_secs()
                ),
            })?;
            self.access.send_all(vec![request]).await.remove(0)
        })))
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.access.setting(name)
    }
}
