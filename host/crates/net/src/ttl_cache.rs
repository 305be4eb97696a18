//! A shared cache, bounded in entries and in age.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::OnceCell;

/// moka panics on a time to live of more than 1,000 years.
const MAX_TIME_TO_LIVE: Duration = Duration::from_secs(365 * 24 * 3600);

/// Evicts the least recently used entry when it is full.
pub struct TtlCache<K, V>(Cache<K, Arc<OnceCell<V>>>);

impl<K: Hash + Eq + Send + Sync + 'static, V: Clone + Send + Sync + 'static> TtlCache<K, V> {
    /// An entry expires `time_to_live` after its insertion.
    pub fn new(capacity: usize, time_to_live: Duration) -> Self {
        let builder = Cache::builder().max_capacity(capacity as u64);
        let builder = builder.time_to_live(time_to_live.min(MAX_TIME_TO_LIVE));
        Self(builder.eviction_policy(EvictionPolicy::lru()).build())
    }

    /// The value for `key`, unless it has expired.
    pub fn get(&self, key: &K) -> Option<V> {
        self.0.get(key)?.get().cloned()
    }

    /// Adds or replaces an entry.
    pub fn insert(&self, key: K, value: V) {
        self.0.insert(key, Arc::new(value.into()));
        self.0.run_pending_tasks();
    }

    /// Removes an entry.
    pub fn remove(&self, key: &K) {
        self.0.invalidate(key);
    }

    /// The cached value, or else the result of `init`, which concurrent callers share.
    pub(crate) async fn get_or_try_init<E>(
        &self,
        key: K,
        init: impl Future<Output = Result<V, E>>,
    ) -> Result<V, E> {
        let entry = self.0.entry(key).or_default();
        if entry.is_fresh() {
            // moka evicts in batches, and an HTTP client holds sockets until it is evicted.
            self.0.run_pending_tasks();
        }
        entry.into_value().get_or_try_init(|| init).await.cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_evicted_by_count_and_by_age() {
        let small = TtlCache::new(2, Duration::MAX);
        (1..=3).for_each(|key| small.insert(key, key));
        assert_eq!([1, 2, 3].map(|key| small.get(&key)), [None, Some(2), Some(3)]);

        let short_lived = TtlCache::new(2, Duration::ZERO);
        short_lived.insert(1, 1);
        assert_eq!(short_lived.get(&1), None);
    }
}
