//! The classes of failure. Each crate has its own error enum and says which class a variant is in.

use serde::Serialize;

/// Why something failed, for code that must act on it. The same set as the WIT's `error-kind`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// An argument, option or setting is malformed.
    InvalidInput,
    /// The input is well formed, but nothing here handles its like.
    Unsupported,
    /// What was asked for does not exist.
    NotFound,
    /// A permission, a credential or the guard refused.
    Denied,
    /// A site answered with a challenge or a block page.
    Blocked,
    /// A site asked for fewer requests.
    RateLimited,
    /// A site or browser could not be reached, or gave a broken reply.
    Unavailable,
    /// Time ran out.
    Timeout,
    /// A stated limit of size or count was passed.
    Limit,
    /// Anything else.
    Other,
}

/// An error that knows its class. Its `Display` text names the cause and the next step in full,
/// so callers never need to walk `source()`.
pub trait Classify: std::error::Error {
    /// The class of this failure.
    fn kind(&self) -> ErrorKind;
}
