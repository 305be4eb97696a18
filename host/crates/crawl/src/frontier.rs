//! The state of every URL that a crawl has discovered, and the breadth-first queue.

use std::collections::{BTreeMap, HashMap, HashSet};

use scrapehost_net::UrlKey;
use url::Url;

use crate::{SkipReason, Step};

pub(crate) const MAX_REDIRECTS: u8 = 20;

/// One URL to fetch.
#[derive(Clone)]
pub(crate) struct QueuedUrl {
    pub(crate) url: Url,
    pub(crate) depth: u32,
    /// How many redirects led here.
    pub(crate) redirects: u8,
    /// How many times the site has throttled it.
    pub(crate) retry_count: u8,
    /// Whether to follow redirects within the visit. Otherwise each target is queued.
    pub(crate) follows_redirects: bool,
}

impl QueuedUrl {
    pub(crate) fn new(url: Url, depth: u32) -> Self {
        Self { url, depth, redirects: 0, retry_count: 0, follows_redirects: false }
    }
}

/// A depth, and a sequence number within that depth.
type QueuePosition = (u32, i64);

#[derive(Clone, PartialEq)]
pub(crate) enum State {
    Queued(QueuePosition),
    Running,
    /// Read, and deferred until its canonical URL has been visited.
    Deferred,
    Saved,
    Moved(UrlKey),
    /// Skipped or failed.
    Closed,
}

#[derive(Default)]
pub(crate) struct Frontier {
    states: HashMap<UrlKey, State>,
    queue: BTreeMap<QueuePosition, QueuedUrl>,
    last_sequence: i64,
    fingerprints: HashSet<u64>,
    pub(crate) saved: usize,
    pub(crate) failed: usize,
    /// The failures that a retry may resolve.
    pub(crate) retryable: usize,
    pub(crate) skipped: BTreeMap<SkipReason, usize>,
}

impl Frontier {
    /// Records the final state of a URL.
    pub(crate) fn apply(&mut self, step: &Step) {
        let (url, state) = match step {
            Step::Widened | Step::Found { .. } => return,
            Step::Moved { url, to } => (url, State::Moved(UrlKey::new(to))),
            Step::Saved { url, fingerprint } => {
                self.saved += 1;
                self.fingerprints.extend(*fingerprint);
                (url, State::Saved)
            }
            Step::Skipped { url, reason } => {
                self.count_skip(*reason);
                (url, State::Closed)
            }
            Step::Failed { url, is_permanent, .. } => {
                self.failed += 1;
                self.retryable += usize::from(!is_permanent);
                (url, State::Closed)
            }
        };
        self.set_state(UrlKey::new(url), state);
    }

    pub(crate) fn count_skip(&mut self, reason: SkipReason) {
        *self.skipped.entry(reason).or_default() += 1;
    }

    pub(crate) fn set_state(&mut self, key: UrlKey, state: State) {
        if let Some(State::Queued(position)) = self.states.insert(key, state) {
            self.queue.remove(&position);
        }
    }

    pub(crate) fn state(&self, key: &UrlKey) -> Option<&State> {
        self.states.get(key)
    }

    /// The final target of the redirects from `key`.
    pub(crate) fn resolve<'a>(&'a self, mut key: &'a UrlKey) -> &'a UrlKey {
        for _ in 0..=MAX_REDIRECTS {
            let Some(State::Moved(to)) = self.states.get(key) else { break };
            key = to;
        }
        key
    }

    pub(crate) fn has_fingerprint(&self, fingerprint: u64) -> bool {
        self.fingerprints.contains(&fingerprint)
    }

    /// Whether `key` is unknown, or is queued deeper than `depth`.
    pub(crate) fn should_enqueue(&self, key: &UrlKey, depth: u32) -> bool {
        self.state(key)
            .is_none_or(|state| matches!(state, State::Queued(position) if position.0 > depth))
    }

    /// Queues a URL after the others of its depth.
    pub(crate) fn push(&mut self, queued: QueuedUrl) {
        self.insert(queued, 1);
    }

    /// Queues a URL before the others of its depth.
    pub(crate) fn push_front(&mut self, queued: QueuedUrl) {
        self.insert(queued, -1);
    }

    fn insert(&mut self, queued: QueuedUrl, sign: i64) {
        self.last_sequence += 1;
        let position = (queued.depth, sign * self.last_sequence);
        self.set_state(UrlKey::new(&queued.url), State::Queued(position));
        self.queue.insert(position, queued);
    }

    /// Moves a queued URL to the front of `depth`, or of its own depth if that is less.
    pub(crate) fn prioritize(&mut self, key: &UrlKey, depth: u32, redirects: u8) {
        if let Some(State::Queued(position)) = self.states.get(key)
            && let Some(queued) = self.queue.remove(position)
        {
            self.push_front(QueuedUrl { depth: queued.depth.min(depth), redirects, ..queued });
        }
    }

    /// The depth of the next URL.
    pub(crate) fn next_depth(&self) -> Option<u32> {
        self.queue.first_key_value().map(|(position, _)| position.0)
    }

    pub(crate) fn pop(&mut self) -> Option<QueuedUrl> {
        let (_, queued) = self.queue.pop_first()?;
        self.set_state(UrlKey::new(&queued.url), State::Running);
        Some(queued)
    }

    pub(crate) fn queued_count(&self) -> usize {
        self.queue.len()
    }

    pub(crate) fn known_keys(&self) -> impl ExactSizeIterator<Item = &UrlKey> {
        self.states.keys()
    }
}
