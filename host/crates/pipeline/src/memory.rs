//! The memory budget that the response bodies and extractor instances of all calls share.
//!
//! The budget is partitioned, which rules out two failures of a single queue: bodies cannot occupy
//! the memory that their own extraction needs, and a small page never queues behind large ones.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use scrapehost_model::{Body, Document};
use scrapehost_net::BodyBudget;
use scrapehost_plugins::Plugin;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

/// Text up to this size is extracted in a few milliseconds, so it runs on the async worker.
const MAX_SMALL_BYTES: usize = 512 << 10;
const MAX_MEDIUM_BYTES: usize = 2 << 20;

/// An instance's estimated memory is this base plus a multiple of the document's size. The
/// multiple is that of a dense HTML table, the worst case among ordinary pages.
const BASE_INSTANCE_BYTES: usize = 1 << 20;
const INSTANCE_BYTES_PER_INPUT_BYTE: usize = 16;

/// Binary formats are compressed, so they count as this many times their size.
const BINARY_EXPANSION: usize = 4;

pub(crate) struct MemoryBudget {
    bodies: Arc<BodyPool>,
    small: InstancePool,
    medium: InstancePool,
    large: InstancePool,
}

/// Admission for one extractor call.
pub(crate) struct InstancePermit {
    /// Whether the call may run long enough to stall an async worker.
    pub is_long_running: bool,
    _permit: OwnedSemaphorePermit,
}

impl MemoryBudget {
    pub fn new(total_bytes: usize) -> Self {
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        let eighth = total_bytes / 8;
        Self {
            bodies: Arc::new(BodyPool::new(3 * eighth)),
            small: InstancePool::new(eighth, usize::MAX),
            medium: InstancePool::new(eighth, core_count),
            large: InstancePool::new(3 * eighth, core_count),
        }
    }

    /// An empty reservation, which grows with the body that is charged to it.
    pub fn reserve_body(&self) -> Arc<BodyReservation> {
        let id = self.bodies.next_id.fetch_add(1, Ordering::Relaxed);
        Arc::new(BodyReservation { pool: self.bodies.clone(), id })
    }

    /// Waits until the budget admits running `plugin` on `document`.
    pub async fn admit(&self, plugin: &Plugin, document: &Document) -> InstancePermit {
        let (input_bytes, is_text) = match &document.body {
            Body::Text(text) => (text.len(), true),
            Body::Bytes(bytes) => (bytes.len().saturating_mul(BINARY_EXPANSION), false),
        };
        let is_small = is_text && input_bytes <= MAX_SMALL_BYTES;
        let pool = match input_bytes {
            _ if is_small => &self.small,
            ..=MAX_MEDIUM_BYTES => &self.medium,
            _ => &self.large,
        };
        let estimate = (input_bytes.saturating_mul(INSTANCE_BYTES_PER_INPUT_BYTE))
            .saturating_add(BASE_INSTANCE_BYTES)
            .min((plugin.limits.memory_mb as usize) << 20);
        InstancePermit { is_long_running: !is_small, _permit: pool.acquire(estimate).await }
    }
}

/// A semaphore with one permit for each kilobyte.
struct InstancePool {
    semaphore: Arc<Semaphore>,
    capacity_kb: usize,
    /// The minimum charge, which limits the number of concurrent instances.
    min_charge_kb: usize,
}

impl InstancePool {
    fn new(capacity_bytes: usize, max_concurrency: usize) -> Self {
        let capacity_kb = (capacity_bytes >> 10).clamp(1, u32::MAX as usize >> 3);
        let min_charge_kb = (capacity_kb / max_concurrency).max(1);
        Self { semaphore: Arc::new(Semaphore::new(capacity_kb)), capacity_kb, min_charge_kb }
    }

    /// A request larger than the pool takes all of it, and so runs alone.
    async fn acquire(&self, byte_count: usize) -> OwnedSemaphorePermit {
        let charge_kb = (byte_count >> 10).clamp(self.min_charge_kb, self.capacity_kb);
        let permit = self.semaphore.clone().acquire_many_owned(charge_kb as u32).await;
        permit.expect("the semaphore is never closed")
    }
}

struct BodyPool {
    capacity_bytes: usize,
    next_id: AtomicU64,
    /// The bytes of each non-empty reservation, by id.
    reserved: watch::Sender<BTreeMap<u64, usize>>,
}

impl BodyPool {
    fn new(capacity_bytes: usize) -> Self {
        Self { capacity_bytes, next_id: AtomicU64::new(0), reserved: watch::Sender::default() }
    }
}

/// The memory of one response body, released on drop.
pub(crate) struct BodyReservation {
    pool: Arc<BodyPool>,
    id: u64,
}

impl BodyReservation {
    fn try_grow(&self, byte_count: usize) -> bool {
        let mut is_granted = false;
        // Growth cannot unblock another reservation, so waiters are not notified.
        self.pool.reserved.send_if_modified(|reserved| {
            let own_bytes = reserved.get(&self.id).copied();
            let other_bytes = reserved.values().sum::<usize>() - own_bytes.unwrap_or(0);
            // The oldest holder may exceed the capacity. Otherwise partial bodies of unknown
            // length could fill the pool and wait for each other forever.
            let is_oldest = reserved.keys().next().is_none_or(|oldest| *oldest == self.id);
            is_granted = is_oldest || other_bytes + byte_count <= self.pool.capacity_bytes;
            if is_granted {
                reserved.insert(self.id, byte_count.max(own_bytes.unwrap_or(0)));
            }
            false
        });
        is_granted
    }
}

impl BodyBudget for BodyReservation {
    fn reserve(&self, byte_count: usize) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if byte_count <= MAX_SMALL_BYTES {
                return;
            }
            let mut releases = self.pool.reserved.subscribe();
            while !self.try_grow(byte_count) && releases.changed().await.is_ok() {}
        })
    }
}

impl Drop for BodyReservation {
    fn drop(&mut self) {
        self.pool.reserved.send_if_modified(|reserved| reserved.remove(&self.id).is_some());
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const MB: usize = 1 << 20;

    #[test]
    fn a_body_waits_for_capacity_unless_it_is_small_or_the_oldest() {
        let budget = MemoryBudget::new(8 * MB);
        let [oldest, large, small] = [(); 3].map(|()| budget.reserve_body());
        assert!(oldest.reserve(2 * MB).now_or_never().is_some());
        let mut waiting = large.reserve(2 * MB);
        assert!((&mut waiting).now_or_never().is_none());
        assert!(small.reserve(MAX_SMALL_BYTES).now_or_never().is_some());
        assert!(oldest.reserve(64 * MB).now_or_never().is_some());
        drop(oldest);
        assert!(waiting.now_or_never().is_some());
    }

    #[test]
    fn an_instance_larger_than_its_pool_runs_alone() {
        let pool = InstancePool::new(8 * MB, 4);
        let oversized = pool.acquire(1000 * MB).now_or_never().unwrap();
        assert!(pool.acquire(1).now_or_never().is_none());
        drop(oversized);
        let permits = [(); 5].map(|()| pool.acquire(1).now_or_never());
        assert_eq!(permits.iter().flatten().count(), 4);
    }
}
