//! Adapts the number of concurrent requests to the site's throttling.

/// A concurrency limit that halves when the site throttles a request, and recovers additively.
pub(crate) struct AdaptiveConcurrency {
    max_limit: usize,
    limit: usize,
    success_count: usize,
}

impl AdaptiveConcurrency {
    const SUCCESSES_PER_INCREASE: usize = 20;

    pub fn new(max_limit: usize) -> Self {
        Self { max_limit, limit: max_limit, success_count: 0 }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn record_throttling(&mut self) {
        self.limit = self.limit.div_ceil(2);
        self.success_count = 0;
    }

    pub fn record_success(&mut self) {
        self.success_count += 1;
        if self.success_count.is_multiple_of(Self::SUCCESSES_PER_INCREASE) {
            self.limit = self.max_limit.min(self.limit + 1);
        }
    }
}
