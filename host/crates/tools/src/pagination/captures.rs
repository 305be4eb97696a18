//! The store of content that did not fit its reply, from which `web_fetch` continues reading.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::{Arc, Once};
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;
use scrapehost_model::{Error, Warnings};
use scrapehost_pipeline::{FetchedPage, PageResult};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{IndexedText, measure_json};
use crate::Call;
use crate::args::ExtractionArgs;

/// The fixed charge for a capture, which bounds the number of small ones.
const OVERHEAD_BYTES: usize = 1024;

/// How often an idle server frees expired entries.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

/// One result's whole content, which never changes.
pub(crate) struct Capture {
    pub text: IndexedText,
    pub info: CaptureInfo,
}

/// What a cursor read reports about its content.
#[derive(Clone, Default)]
pub(crate) struct CaptureInfo {
    pub url: String,
    pub status: u16,
    pub content_type: String,
    pub fetched_truncated: bool,
    pub omitted_chars: Option<u64>,
    /// The metadata, if the reply that issued the cursor did not show it.
    pub metadata: Map<String, Value>,
    /// The warnings about the page.
    pub warnings: Warnings,
    /// The `web_fetch` arguments that reproduce the content from its source.
    pub extraction: Option<Arc<ExtractionArgs>>,
}

impl CaptureInfo {
    pub fn from_result(result: &PageResult) -> Self {
        Self {
            url: result.url.as_ref().map(ToString::to_string).unwrap_or_default(),
            status: result.status.unwrap_or_default(),
            content_type: result.content_type.clone(),
            fetched_truncated: result.classification.truncation.is_some(),
            omitted_chars: result.host_metadata.omitted_chars,
            warnings: result.warnings.clone(),
            ..Self::default()
        }
    }
}

impl Capture {
    /// Its charge against the store's capacity.
    pub fn byte_count(&self) -> usize {
        let CaptureInfo { url, metadata, warnings, .. } = &self.info;
        self.text.as_str().len()
            + url.len()
            + measure_json(metadata)
            + warnings.byte_count()
            + OVERHEAD_BYTES
    }
}

/// A capture's key: a random UUID whose last two bytes identify the tool that issued it, so that
/// the error for an expired cursor can name the call to repeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Cursor(Uuid);

type IssuerTag = [u8; 2];

fn hash_tool_name(name: &str) -> IssuerTag {
    name.bytes()
        .fold(0_u16, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
        .to_be_bytes()
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed =
            |_| Error::invalid("`cursor` is malformed. Copy it whole from the result that gave it");
        text.trim().parse().map(Self).map_err(malformed)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A value's weight in bytes, and the value, which is `None` once it has been evicted.
type CacheEntry<V> = (u32, Arc<Mutex<Option<V>>>);

/// An LRU cache, bounded in bytes and in idle time, whose keys are scoped by owner.
struct ByteCache<V>(Cache<(Arc<str>, Cursor), CacheEntry<V>>);

impl<V: Send + 'static> ByteCache<V> {
    fn new(capacity_bytes: usize, idle_timeout: Duration) -> Self {
        let builder = Cache::builder()
            .max_capacity(capacity_bytes.max(1) as u64)
            .time_to_idle(idle_timeout)
            .eviction_policy(EvictionPolicy::lru())
            .weigher(|_, (weight, _): &CacheEntry<V>| *weight)
            // moka defers dropping a removed entry, which could hold many megabytes.
            .eviction_listener(|_, (_, value), _| drop(value.lock().take()));
        Self(builder.build())
    }

    /// A value larger than the cache is charged as its whole capacity, and so evicts all others.
    fn insert(&self, call: &Call, cursor: Cursor, value: V, byte_count: usize) {
        let capacity = self.0.policy().max_capacity().unwrap_or(u64::MAX);
        let weight = u32::try_from(capacity.min(byte_count as u64)).unwrap_or(u32::MAX);
        self.0.insert(
            (call.caller.owner.clone(), cursor),
            (weight, Arc::new(Mutex::new(Some(value)))),
        );
        self.0.run_pending_tasks();
    }

    fn with_value<T>(
        &self,
        call: &Call,
        cursor: Cursor,
        access: impl FnOnce(&mut V) -> T,
    ) -> Option<T> {
        let (_, value) = self.0.get(&(call.caller.owner.clone(), cursor))?;
        value.lock().as_mut().map(access)
    }

    fn remove(&self, call: &Call, cursor: Cursor) -> bool {
        let is_removed = self.0.remove(&(call.caller.owner.clone(), cursor)).is_some();
        self.0.run_pending_tasks();
        is_removed
    }
}

struct StoredCapture {
    capture: Arc<Capture>,
    /// The character ranges that no reply has shown yet.
    unread: Vec<Range<usize>>,
}

/// A shared handle to the captures of every owner.
#[derive(Clone)]
pub struct CaptureStore(Arc<CaptureStoreInner>);

struct CaptureStoreInner {
    captures: ByteCache<StoredCapture>,
    /// Separate, so that the much larger sources never evict a capture.
    sources: ByteCache<FetchedPage>,
    capacity_bytes: usize,
    issuers: Mutex<HashMap<IssuerTag, Arc<str>>>,
    sweeper: Once,
}

impl CaptureStore {
    /// A store of `capacity_bytes` of content, and half as much again of source documents.
    pub fn new(capacity_bytes: usize, idle_timeout: Duration) -> Self {
        Self(Arc::new(CaptureStoreInner {
            captures: ByteCache::new(capacity_bytes, idle_timeout),
            sources: ByteCache::new(capacity_bytes / 2, idle_timeout),
            capacity_bytes,
            issuers: Mutex::default(),
            sweeper: Once::new(),
        }))
    }

    pub(crate) fn capacity_bytes(&self) -> usize {
        self.0.capacity_bytes
    }

    /// Makes the cursors of `tool_name` recognisable, including those of an earlier process.
    pub(crate) fn register_issuer(&self, tool_name: &str) -> IssuerTag {
        let tag = hash_tool_name(tool_name);
        self.0.issuers.lock().entry(tag).or_insert_with(|| tool_name.into());
        tag
    }

    /// The name of the tool that issued `cursor`.
    pub(crate) fn get_issuer(&self, cursor: Cursor) -> Option<Arc<str>> {
        self.0.issuers.lock().get(&cursor.0.as_bytes()[14..]).cloned()
    }

    /// Stores `capture` with all of it unread.
    pub(crate) fn insert(
        &self,
        call: &Call,
        capture: Arc<Capture>,
        source: Option<FetchedPage>,
    ) -> Cursor {
        let mut bytes = Uuid::new_v4().into_bytes();
        bytes[14..].copy_from_slice(&self.register_issuer(&call.tool_name));
        let cursor = Cursor(Uuid::from_bytes(bytes));
        let (byte_count, unread) =
            (capture.byte_count(), std::iter::once(0..capture.text.char_count()).collect());
        self.0.captures.insert(call, cursor, StoredCapture { capture, unread }, byte_count);
        if let Some(source) = source {
            let byte_count = source.document.body.as_bytes().len() + OVERHEAD_BYTES;
            self.0.sources.insert(call, cursor, source, byte_count);
        }
        self.0.sweeper.call_once(|| self.spawn_sweeper());
        cursor
    }

    /// The caller's capture, and its source if that is still stored.
    pub(crate) fn get(
        &self,
        call: &Call,
        cursor: Cursor,
    ) -> Option<(Arc<Capture>, Option<FetchedPage>)> {
        let capture = self.0.captures.with_value(call, cursor, |stored| stored.capture.clone())?;
        Some((capture, self.0.sources.with_value(call, cursor, |source| source.clone())))
    }

    /// Records that the `shown` ranges were read. Returns the cursor, unless every part has now
    /// been read, which releases the capture.
    pub(crate) fn mark_read(
        &self,
        call: &Call,
        cursor: Cursor,
        shown: impl IntoIterator<Item = Range<usize>>,
    ) -> Option<Cursor> {
        let is_fully_read =
            self.0.captures.with_value(call, cursor, |StoredCapture { unread, .. }| {
                for shown in shown.into_iter().filter(|shown| !shown.is_empty()) {
                    let subtract = |range: &Range<usize>| {
                        [
                            range.start..range.end.min(shown.start),
                            range.start.max(shown.end)..range.end,
                        ]
                    };
                    *unread = unread
                        .iter()
                        .flat_map(subtract)
                        .filter(|range| !range.is_empty())
                        .collect();
                }
                unread.is_empty()
            })?;
        if is_fully_read {
            self.remove(call, cursor);
        }
        (!is_fully_read).then_some(cursor)
    }

    /// Returns whether there was such a capture.
    pub(crate) fn remove(&self, call: &Call, cursor: Cursor) -> bool {
        self.0.sources.remove(call, cursor);
        self.0.captures.remove(call, cursor)
    }

    fn spawn_sweeper(&self) {
        let store = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                let Some(store) = store.upgrade() else { return };
                store.captures.0.run_pending_tasks();
                store.sources.0.run_pending_tasks();
            }
        });
    }
}
