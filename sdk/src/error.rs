//! Failures, written for the person or agent who made the call.

use std::fmt;

use crate::shared::types as wit;
pub use crate::shared::types::ErrorKind;

/// The result of a plugin's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and what to try next. `?` converts any standard error into one.
#[derive(Debug, Clone)]
pub struct Error {
    /// The class of failure, which the host acts on.
    pub kind: ErrorKind,
    /// What went wrong.
    pub message: String,
    /// What to try next.
    pub hint: Option<String>,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    /// An option or argument is malformed.
    pub fn invalid_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// The plugin does not handle input of this sort.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// Adds what to try next.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `Error` must not implement `std::error::Error`, or this would overlap with `From<T> for T`.
impl<E: std::error::Error> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::new(ErrorKind::Other, cause.to_string())
    }
}

impl Error {
    pub(crate) fn from_wit(wit::Error { kind, message, hint }: wit::Error) -> Self {
        Self { kind, message, hint }
    }

    pub(crate) fn into_wit(self) -> wit::Error {
        wit::Error { kind: self.kind, message: self.message, hint: self.hint }
    }
}
