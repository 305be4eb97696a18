//! Fits a result into its reply's budget, and stores the remainder under a cursor.

mod budget;
mod captures;
mod fields;
mod indexed;

use std::sync::Arc;

use scrapehost_model::{WarningCode, Warnings};
use scrapehost_pipeline::{FetchedPage, PageResult};
use serde::Serialize;

pub(crate) use self::budget::{Budget, MAX_CHARS, TextSize};
pub use self::captures::CaptureStore;
pub(crate) use self::captures::{Capture, CaptureInfo, Cursor};
pub(crate) use self::fields::{Truncate, measure_json, truncate_fields};
pub(crate) use self::indexed::IndexedText;
use crate::Call;

/// The separator of a result's entries, when offsets are counted over them.
pub(crate) const SEPARATOR: &str = PageResult::SEPARATOR;

/// An upper bound on the bytes that a [`Continuation`] and its warning add to a result.
pub(crate) const CONTINUATION_BYTES: usize = 180;

/// The result fields that say how to read the content that did not fit.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Continuation {
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<Cursor>,
    next_offset_chars: usize,
    total_chars: usize,
}

impl std::fmt::Display for Continuation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { next_offset_chars: offset, total_chars, .. } = self;
        write!(f, "[Cut at {offset} of {total_chars} characters.")?;
        if let Some(cursor) = self.cursor {
            write!(f, " To read on: web_fetch(cursor=\"{cursor}\", offset_chars={offset})")?;
        }
        f.write_str("]")
    }
}

/// Content on its way into a reply.
#[derive(Default)]
pub(crate) struct Content {
    pub entries: Vec<String>,
    /// What a cursor read reports about it.
    pub info: CaptureInfo,
    /// The fetched page, if a cursor read may extract it again.
    pub source: Option<FetchedPage>,
    /// The number of characters that were dropped from the end to bound memory.
    discarded_chars: usize,
}

impl Content {
    pub fn new(entries: Vec<String>, info: CaptureInfo) -> Self {
        Self { entries, info, ..Self::default() }
    }

    pub fn byte_count(&self) -> usize {
        self.entries.iter().map(String::len).sum()
    }

    fn measure(&self, budget: Budget) -> TextSize {
        let separators = std::iter::repeat_n(SEPARATOR, self.entries.len().saturating_sub(1));
        match self.discarded_chars {
            0 => budget.measure_all(self.entries.iter().map(String::as_str).chain(separators)),
            _ => TextSize::UNBOUNDED,
        }
    }

    /// Drops what no reply within `budget` could show. Such content gets no cursor.
    pub fn discard_overflow(&mut self, budget: Budget) {
        let (text, kept_chars) = self.truncate_entries(budget);
        self.discarded_chars += text.chars().count() - kept_chars;
    }

    /// Truncates the entries to `budget`. Returns the whole text and the number of characters kept.
    fn truncate_entries(&mut self, budget: Budget) -> (String, usize) {
        let lengths: Vec<_> = self.entries.iter().map(String::len).collect();
        let text = match &mut self.entries[..] {
            [only] => std::mem::take(only),
            entries => entries.join(SEPARATOR),
        };
        let prefix = budget.prefix(&text);
        self.entries.clear();
        let mut start = 0;
        for length in lengths {
            if start >= prefix.len() {
                break;
            }
            self.entries.push(prefix[start..prefix.len().min(start + length)].into());
            start += length + SEPARATOR.len();
        }
        let kept_chars = prefix.chars().count();
        (text, kept_chars)
    }
}

/// Issues the cursors of one reply. Together they never exceed the store's capacity, so that none
/// evicts another.
pub(crate) struct Paginator<'a> {
    captures: &'a CaptureStore,
    call: &'a Call,
    stored_bytes: usize,
}

impl<'a> Paginator<'a> {
    pub fn new(captures: &'a CaptureStore, call: &'a Call) -> Self {
        Self { captures, call, stored_bytes: 0 }
    }

    /// Stores `capture`, of which the first `read_chars` characters have been shown. The first
    /// capture of a reply is always stored.
    pub fn store(
        &mut self,
        capture: Capture,
        source: Option<FetchedPage>,
        read_chars: usize,
    ) -> Option<Cursor> {
        let total_bytes = self.stored_bytes + capture.byte_count();
        if self.stored_bytes > 0 && total_bytes > self.captures.capacity_bytes() {
            return None;
        }
        self.stored_bytes = total_bytes;
        let cursor = self.captures.insert(self.call, Arc::new(capture), source);
        self.captures.mark_read(self.call, cursor, Some(0..read_chars))
    }

    /// Shares `budget` among `contents`, and truncates each that exceeds its share.
    pub fn paginate(
        &mut self,
        contents: &mut [&mut Content],
        budget: Budget,
    ) -> Vec<Option<Continuation>> {
        let sizes: Vec<_> = contents.iter().map(|content| content.measure(budget)).collect();
        if budget.holds(sizes.iter().copied().sum()) {
            return vec![None; contents.len()];
        }
        let shares = budget.reserve_bytes(contents.len() * CONTINUATION_BYTES).share(&sizes);
        (contents.iter_mut().zip(sizes).zip(shares))
            .map(|((content, size), share)| {
                (!share.holds(size)).then(|| self.truncate(content, share))
            })
            .collect()
    }

    fn truncate(&mut self, content: &mut Content, share: Budget) -> Continuation {
        let (text, next_offset_chars) = content.truncate_entries(share);
        let capture = Capture { text: IndexedText::new(text), info: content.info.clone() };
        let total_chars = capture.text.char_count() + content.discarded_chars;
        let cursor = (content.discarded_chars == 0)
            .then(|| self.store(capture, content.source.take(), next_offset_chars))
            .flatten();
        Continuation { truncated: true, cursor, next_offset_chars, total_chars }
    }
}

impl Continuation {
    /// Adds a warning if the remainder could not be stored.
    pub fn warn_if_not_stored(&self, warnings: &mut Warnings) {
        if self.cursor.is_none() {
            warnings.push(
                WarningCode::CaptureStoreFull,
                "No room for a cursor: request this URL alone.",
            );
        }
    }
}
