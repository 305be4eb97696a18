//! The error type of calls that span several crates.

use std::fmt;

use crate::{Classify, ErrorKind};

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any classified error. Each module has its own enum, which `?` boxes into this type.
#[derive(Debug)]
pub struct Error(Box<dyn Classify + Send + Sync>);

impl Error {
    /// An error of the class `kind` that no caller needs to match on.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        MessageError { kind, message: message.into() }.into()
    }

    /// Arguments that are malformed or mutually exclusive.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind()
    }

    /// The boxed error, if its type is `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        let cause: &(dyn std::error::Error + 'static) = &*self.0;
        cause.downcast_ref()
    }
}

impl<E: Classify + Send + Sync + 'static> From<E> for Error {
    fn from(cause: E) -> Self {
        Self(Box::new(cause))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl std::error::Error for Error {}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct MessageError {
    kind: ErrorKind,
    message: String,
}

impl Classify for MessageError {
    fn kind(&self) -> ErrorKind {
        self.kind
    }
}
