//! The part of a capture that one reply shows.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pagination::{Budget, Capture, MAX_CHARS};

/// An upper bound on the bytes of a [`RangeRow`] without its content.
const RANGE_ROW_BYTES: usize = 300;

const RANGE_HINT: &str = "Offsets count characters of the whole content. Pass the cursor with other ranges to read more.";

#[derive(Default)]
pub(super) struct View {
    pub fields: Option<ViewFields>,
    /// The content as it appears in the text block.
    pub text: String,
    /// The character ranges that count as read.
    pub shown: Vec<Range<usize>>,
    /// The offset at which to continue, if more follows.
    pub next_offset: Option<usize>,
}

/// The result fields of each kind of view.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum ViewFields {
    Window {
        content: String,
        truncated: bool,
        #[serde(flatten)]
        position: Option<WindowPosition>,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    Ranges {
        range_applied: bool,
        range_count: usize,
        range_hint: &'static str,
        truncated: bool,
        ranges: Vec<RangeRow>,
    },
    Matches {
        content: String,
        truncated: bool,
        match_count: usize,
        match_offsets: Vec<usize>,
        note: String,
    },
    Excerpts {
        content: String,
        truncated: bool,
        reduced: bool,
        has_more: bool,
    },
}

#[derive(Serialize)]
pub(super) struct WindowPosition {
    offset_chars: usize,
    limit_chars: usize,
    has_more: bool,
}

#[derive(Serialize)]
pub(super) struct RangeRow {
    index: usize,
    #[serde(flatten)]
    position: WindowPosition,
    content: String,
    status: u16,
    content_type: String,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
pub(super) struct Window {
    #[serde(default)]
    #[schemars(extend("x-aliases" = ["offset"]))]
    pub offset_chars: usize,
    #[schemars(extend("x-aliases" = ["limit"]))]
    pub limit_chars: Option<usize>,
}

impl Window {
    fn limit(self) -> Option<usize> {
        self.limit_chars.filter(|limit| *limit > 0)
    }

    fn slice(self, capture: &Capture) -> &str {
        capture.text.window(self.offset_chars, self.limit().unwrap_or(MAX_CHARS))
    }

    /// The position of `content`, a prefix of this window, and the range that it covers.
    fn locate(self, content: &str, total_chars: usize) -> (WindowPosition, Range<usize>) {
        let (start, length) = (self.offset_chars, content.chars().count());
        let end = start.saturating_add(length);
        let limit_chars = self.limit().unwrap_or(length);
        (
            WindowPosition { offset_chars: start, limit_chars, has_more: end < total_chars },
            start..end,
        )
    }
}

/// The total length of `windows`, if each has a limit. It then replaces the default `max_chars`.
pub(super) fn sum_limits(windows: &[Window]) -> Option<usize> {
    windows.iter().try_fold(0_usize, |sum, window| Some(sum.saturating_add(window.limit()?)))
}

/// One window, as `content`.
pub(super) fn read_window(capture: &Capture, window: Window, budget: Budget) -> View {
    let (content, total_chars) = (budget.prefix(window.slice(capture)), capture.text.char_count());
    let (position, range) = window.locate(content, total_chars);
    let note = describe_overrun(range.start, total_chars);
    View {
        text: note.clone().unwrap_or_else(|| content.into()),
        next_offset: position.has_more.then_some(range.end),
        fields: Some(ViewFields::Window {
            content: content.into(),
            truncated: position.has_more,
            position: (range.len() < total_chars).then_some(position),
            note,
        }),
        shown: vec![range],
    }
}

/// Several windows that share the budget, as `ranges`.
pub(super) fn read_ranges(capture: &Capture, windows: &[Window], budget: Budget) -> View {
    let budget = budget.reserve_bytes(windows.len() * RANGE_ROW_BYTES);
    let sizes: Vec<_> =
        windows.iter().map(|window| budget.measure_all([window.slice(capture)])).collect();
    let total_chars = capture.text.char_count();
    let (mut view, mut ranges) = (View::default(), Vec::new());
    for ((index, window), share) in (1..).zip(windows).zip(budget.share(&sizes)) {
        let requested = window.slice(capture);
        let content = share.prefix(requested);
        let (position, range) = window.locate(content, total_chars);
        let is_short = content.len() < requested.len() || range.len() < position.limit_chars;
        let error = (content.is_empty() && !requested.is_empty())
            .then_some("max_chars left no room for this range. Raise it, or ask for fewer ranges.");
        let note = describe_overrun(range.start, total_chars);
        let body = error.or(note.as_deref()).unwrap_or(content);
        view.text +=
            &format!("[Range {index}: characters {} to {}]\n{body}\n\n", range.start, range.end);
        view.next_offset = position.has_more.then_some(range.end);
        view.shown.push(range);
        ranges.push(RangeRow {
            index,
            position,
            content: content.into(),
            status: capture.info.status,
            content_type: scrapehost_model::shorten(&capture.info.content_type, 100),
            truncated: is_short && !requested.is_empty(),
            error,
            note,
        });
    }
    view.text.truncate(view.text.trim_end().len());
    view.fields = Some(ViewFields::Ranges {
        range_applied: true,
        range_count: ranges.len(),
        range_hint: RANGE_HINT,
        truncated: !covers_all(&view.shown, total_chars),
        ranges,
    });
    view
}

/// Whether `ranges` cover every character of a text of `total_chars` characters.
pub(super) fn covers_all(ranges: &[Range<usize>], total_chars: usize) -> bool {
    let mut sorted = ranges.to_vec();
    sorted.sort_by_key(|range| range.start);
    sorted.iter().fold(0, |end, range| if range.start <= end { end.max(range.end) } else { end })
        >= total_chars
}

fn describe_overrun(offset: usize, total_chars: usize) -> Option<String> {
    (offset > 0 && offset >= total_chars).then(|| {
        format!("Offset {offset} is past the end: the content has {total_chars} characters.")
    })
}
