//! Warnings: a stable code for programs, and a message for the reader.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::{shorten, strip_controls};

/// The machine-readable class of a warning. docs/tools.md lists the serialised names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    /// An argument has a name that the schema does not declare.
    UnknownParameter,
    /// A known parameter does not apply to this call.
    IgnoredParameter,
    /// An argument's value was replaced by a default or by the nearest supported value.
    ValueReplaced,
    /// The response is a challenge or block page.
    Blocked,
    /// The response has a status of 400 or above.
    ErrorStatus,
    /// The response body is incomplete.
    TruncatedBody,
    /// A refresh redirect was not followed to its target.
    RefreshNotFollowed,
    /// The page needs another engine, which failed or had no time left.
    EscalationFailed,
    /// A site adapter failed, so the plain page was read.
    AdapterFailed,
    /// Extraction produced no text.
    EmptyContent,
    /// No extractor reads the body's media type.
    UnsupportedContent,
    /// A plugin reported this warning.
    Plugin,
    /// The browser reported this warning or page event.
    Browser,
    /// The cookies that the site set could not be stored in the login.
    LoginNotSaved,
    /// robots.txt or a robots directive affected the call, or was bypassed.
    Robots,
    /// `prompt` or a search query matched nothing.
    NoMatch,
    /// The main content had no match, so the whole page was searched.
    WholePageSearched,
    /// Only the main content could be searched.
    MainContentOnly,
    /// Content or rows were left out to fit the reply's budget.
    ContentTruncated,
    /// Fields other than the content were shortened to fit the reply's budget.
    FieldsTruncated,
    /// The capture store has no capacity for the remainder, so there is no cursor.
    CaptureStoreFull,
    /// The call's deadline passed before this part finished.
    DeadlineExceeded,
    /// A screenshot or image could not be produced or described.
    ImageFailed,
    /// An action step failed, and the chain continued or was not retried.
    StepFailed,
    /// A search provider, query or version lookup failed.
    SearchFailed,
    /// A page that the call reads in addition to its main result failed.
    PageFailed,
    /// A sitemap was skipped or read in part.
    Sitemap,
    /// Pages were dropped in favour of their canonical URL.
    Duplicate,
    /// A site requested a pause between requests.
    RateLimited,
}

/// One warning.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// Its class.
    pub code: WarningCode,
    /// The cause and the next step.
    pub message: String,
}

/// An ordered set of warnings. With `#[serde(flatten)]` it adds the parallel lists `warnings` and
/// `warning_codes` to a result, or nothing if it is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Warnings(Vec<Warning>);

impl Warnings {
    /// Further warnings are dropped unless their code is new, which bounds time and memory.
    const MAX_COUNT: usize = 50;

    /// Adds a warning, unless an equal one is present.
    pub fn push(&mut self, code: WarningCode, message: impl Into<String>) {
        let mut warning = Warning { code, message: message.into() };
        strip_controls(&mut warning.message);
        let has_capacity = self.0.len() < Self::MAX_COUNT || !self.contains(code);
        if has_capacity && !self.0.contains(&warning) {
            self.0.push(warning);
        }
    }

    /// Adds each of `messages` under `code`.
    pub fn push_all(&mut self, code: WarningCode, messages: impl IntoIterator<Item = String>) {
        messages.into_iter().for_each(|message| self.push(code, message));
    }

    /// Reports that `parameter` had no effect on `subject`.
    pub fn push_ignored(&mut self, parameter: &str, subject: &str) {
        let message = format!("`{parameter}` does not apply to {subject}, and was ignored.");
        self.push(WarningCode::IgnoredParameter, message);
    }

    /// Whether any warning has `code`.
    pub fn contains(&self, code: WarningCode) -> bool {
        self.0.iter().any(|warning| warning.code == code)
    }

    /// Shortens the messages to about `max_bytes` in total. Every distinct code is kept.
    pub fn truncate(&mut self, max_bytes: usize) {
        const MIN_MESSAGE_BYTES: usize = 100;
        if self.byte_count() <= max_bytes {
            return;
        }
        let max_count = max_bytes / MIN_MESSAGE_BYTES;
        let mut kept = Self::default();
        for warning in std::mem::take(&mut self.0) {
            if kept.0.len() < max_count || !kept.contains(warning.code) {
                kept.0.push(warning);
            }
        }
        let message_bytes = max_bytes / kept.0.len();
        for Warning { message, .. } in &mut kept.0 {
            let char_count = message[..message.floor_char_boundary(message_bytes)].chars().count();
            *message = shorten(message, char_count);
        }
        *self = kept;
    }

    /// The total length of the messages.
    pub fn byte_count(&self) -> usize {
        self.0.iter().map(|warning| warning.message.len()).sum()
    }
}

impl std::ops::Deref for Warnings {
    type Target = [Warning];

    fn deref(&self) -> &[Warning] {
        &self.0
    }
}

impl Extend<Warning> for Warnings {
    fn extend<I: IntoIterator<Item = Warning>>(&mut self, warnings: I) {
        warnings.into_iter().for_each(|warning| self.push(warning.code, warning.message));
    }
}

impl IntoIterator for Warnings {
    type Item = Warning;
    type IntoIter = std::vec::IntoIter<Warning>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Serialize for Warnings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if !self.0.is_empty() {
            let (messages, codes): (Vec<_>, Vec<_>) =
                self.0.iter().map(|warning| (&warning.message, warning.code)).unzip();
            map.serialize_entry("warnings", &messages)?;
            map.serialize_entry("warning_codes", &codes)?;
        }
        map.end()
    }
}

/// One `Warning: ...` line for each warning.
impl std::fmt::Display for Warnings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|warning| writeln!(f, "Warning: {}", warning.message))
    }
}
