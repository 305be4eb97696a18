//! Enforces a minimum interval between the requests of tasks that share a site or a provider.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// Longer durations are clamped to this, so that adding one to an `Instant` cannot overflow.
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

/// The earliest time at which the next request may start.
pub struct RateLimiter(Mutex<Instant>);

impl Default for RateLimiter {
    fn default() -> Self {
        Self(Mutex::new(Instant::now()))
    }
}

impl RateLimiter {
    /// Waits until a request may start, and delays the next by `interval`. Nothing is reserved
    /// while waiting, so a cancelled caller delays nobody and [`Self::pause`] applies to waiters.
    pub async fn acquire(&self, interval: Duration) {
        while let Err(start) = self.reserve(interval, Duration::ZERO) {
            sleep_until(start).await;
        }
    }

    /// Reserves the next start time and waits for it. If that would take longer than `max_wait`,
    /// fails at once with the time that it would take.
    pub async fn acquire_within(
        &self,
        interval: Duration,
        max_wait: Duration,
    ) -> Result<(), Duration> {
        let start = self.reserve(interval, max_wait).map_err(|start| start - Instant::now())?;
        if start > Instant::now() {
            sleep_until(start).await;
        }
        Ok(())
    }

    /// Lets no request start for `duration`.
    pub fn pause(&self, duration: Duration) {
        let mut next_start = self.0.lock();
        *next_start = (*next_start).max(Instant::now() + duration.min(MAX_DURATION));
    }

    /// The next start time, which is reserved only if it is within `max_wait`.
    fn reserve(&self, interval: Duration, max_wait: Duration) -> Result<Instant, Instant> {
        let (mut next_start, now) = (self.0.lock(), Instant::now());
        let start = now.max(*next_start);
        if start - now > max_wait {
            return Err(start);
        }
        *next_start = start + interval.min(MAX_DURATION);
        Ok(start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn reservations_are_one_interval_apart_up_to_max_wait() {
        let limiter = RateLimiter::default();
        let first = limiter.reserve(HOUR, Duration::ZERO).unwrap();
        assert_eq!(limiter.reserve(HOUR, Duration::ZERO), Err(first + HOUR));
        assert_eq!(limiter.reserve(HOUR, HOUR), Ok(first + HOUR));
        assert_eq!(limiter.reserve(HOUR, HOUR), Err(first + 2 * HOUR));
    }

    #[tokio::test]
    async fn a_pause_is_never_shortened() {
        let limiter = RateLimiter::default();
        limiter.pause(Duration::MAX);
        limiter.pause(Duration::ZERO);
        assert!(limiter.acquire_within(Duration::ZERO, HOUR).await.unwrap_err() > HOUR);
    }
}
