//! How loading or running a plugin fails.

use std::time::Duration;

use scrapehost_model::{Classify, ErrorKind};

use crate::Kind;
use crate::limits::MB;

/// A failure, with the plugin that it belongs to.
#[derive(Debug, thiserror::Error)]
#[error("plugin {plugin} {fault}")]
pub struct PluginError {
    /// The plugin's name, or its file where no name could be read.
    pub plugin: String,
    /// What went wrong.
    pub fault: Fault,
}

/// What went wrong in a plugin. Each text continues "plugin NAME ...".
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Fault {
    #[error("cannot be read: {0}")]
    Unreadable(std::io::Error),
    #[error("is over the size limit of {} MB", .0 / MB)]
    TooLarge(usize),
    #[error("is not a WebAssembly component. Build it with `cargo build --target wasm32-wasip2`")]
    NotWasm,
    #[error(
        "is a core WebAssembly module, not a component. Build it with `--target wasm32-wasip2`"
    )]
    CoreModule,
    #[error("is a damaged component: {0}. Build or download it again")]
    Damaged(String),
    #[error("has no manifest. Export it with the SDK's macro, which embeds plugin.toml")]
    NoManifest,
    #[error("has an invalid plugin.toml: {0}")]
    BadManifest(String),
    #[error("is of the kind {found}, and this call needs the kind {wanted}")]
    WrongKind { found: Kind, wanted: Kind },
    #[error("does not fit the {kind} world that its manifest names: {cause}")]
    WrongWorld { kind: Kind, cause: String },
    #[error("cannot run, since the WebAssembly engine did not start: {0}")]
    NoEngine(String),
    #[error(
        "used up its fuel limit of {0}. If it is not looping, raise limits.fuel or pass --fuel"
    )]
    Fuel(u64),
    #[error("passed its time limit of {0:?}. If it is not stuck, raise limits.timeout_s")]
    Deadline(Duration),
    #[error("passed its memory limit of {} MB. If it is not leaking, raise limits.memory_mb", .0 / MB)]
    Memory(usize),
    #[error("passed its stack limit of {} KB. Replace deep recursion with a loop", .0 / 1024)]
    Stack(usize),
    #[error("passed its output limit of {} MB. Return less, or raise limits.output_mb", .0 / MB)]
    Output(usize),
    #[error("passed its log limit of {} MB, which covers stdout and stderr. Print less", .0 / MB)]
    Log(usize),
    #[error("panicked at {0}. This is a bug in the plugin")]
    Panic(String),
    #[error("crashed: {0}. This is a bug in the plugin")]
    Trap(String),
    #[error("returned {0}. This is a bug in the plugin")]
    BadResult(String),
    /// The plugin returned an error of its own.
    #[error("failed: {message}{}", hint.as_ref().map(|hint| format!(". Hint: {hint}")).unwrap_or_default())]
    Reported { kind: ErrorKind, message: String, hint: Option<String> },
}

impl Classify for PluginError {
    fn kind(&self) -> ErrorKind {
        use Fault::*;
        match self.fault {
            Unreadable(_) | NotWasm | CoreModule | Damaged(_) | NoManifest | BadManifest(_) => {
                ErrorKind::InvalidInput
            }
            WrongKind { .. } | WrongWorld { .. } => ErrorKind::InvalidInput,
            TooLarge(_) | Fuel(_) | Deadline(_) | Memory(_) | Stack(_) | Output(_) | Log(_) => {
                ErrorKind::Limit
            }
            NoEngine(_) | Panic(_) | Trap(_) | BadResult(_) => ErrorKind::Other,
            Reported { kind, .. } => kind,
        }
    }
}
