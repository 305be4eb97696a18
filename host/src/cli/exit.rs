//! How a command ends: its message and its exit code.

use std::io;
use std::process::ExitCode;

use scrapehost_model::ErrorKind;
use scrapehost_pipeline::PageFailure;

use super::config::ConfigError;
use super::output;

pub(super) const HELP: &str = "\
Each setting can also come from SCRAPEHOST_<NAME> or from config.toml.

Exit codes:
  0  done
  1  a plugin or step failed, or the page has no content
  2  bad arguments, settings or input
  3  refused by the guard or for want of a permission
  4  the site could not be reached in time, or the download was cut
  5  the site answered with an error status or a block page
  6  a limit was passed";

pub(super) type Outcome = Result<(), Failure>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Service(#[from] scrapehost_model::Error),
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A failure that the command itself found.
    #[error("{1}")]
    Of(ErrorKind, String),
    /// The reader of standard output has all that it wanted.
    #[error("standard output was closed")]
    ClosedPipe,
    #[error("interrupted")]
    Interrupted,
}

impl Failure {
    pub(super) fn usage(message: impl Into<String>) -> Self {
        Self::Of(ErrorKind::InvalidInput, message.into())
    }

    /// `action` continues "cannot ...".
    pub(super) fn io(action: &str, cause: io::Error) -> Self {
        Self::Of(ErrorKind::Other, format!("cannot {action}: {cause}"))
    }
}

pub(super) fn report(outcome: Outcome) -> ExitCode {
    let kind = match &outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Interrupted) => return ExitCode::from(130),
        Err(Failure::Service(error)) => match error.downcast_ref() {
            // Every error status has the exit code of a block page, whatever its class.
            Some(PageFailure::Status(_)) => ErrorKind::Blocked,
            _ => error.kind(),
        },
        Err(Failure::Config(_)) => ErrorKind::InvalidInput,
        Err(Failure::Of(kind, _)) => *kind,
    };
    if let Err(failure) = outcome {
        output::note(format!("error: {failure}"));
    }
    ExitCode::from(match kind {
        ErrorKind::Other | ErrorKind::Unsupported => 1,
        ErrorKind::InvalidInput => 2,
        ErrorKind::Denied => 3,
        ErrorKind::Unavailable | ErrorKind::Timeout => 4,
        ErrorKind::Blocked | ErrorKind::RateLimited | ErrorKind::NotFound => 5,
        ErrorKind::Limit => 6,
    })
}
