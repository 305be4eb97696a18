//! A plugin as loaded: its bytes, its manifest and, after its first call, its linked code.

use std::any::Any;
use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use crate::limits::MB;
use crate::{Fault, Limits, Manifest, PluginError, section};

/// The largest plugin file: several times a component that embeds a whole Python interpreter.
pub const MAX_FILE_BYTES: usize = 128 * MB;

/// Where a plugin came from, in order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// Named by `--plugin`.
    File,
    /// Installed by the user.
    Installed,
    /// Inside the binary.
    BuiltIn,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One `.wasm` file.
pub struct Plugin {
    /// What it declares.
    pub manifest: Manifest,
    /// Where it came from.
    pub origin: Origin,
    /// The limits on each call: the defaults, then the manifest's. The operator's go on top.
    pub limits: Limits,
    pub(crate) wasm: Arc<Cow<'static, [u8]>>,
    digest: OnceLock<String>,
    /// The `Pre` of the plugin's world.
    pub(crate) linked: OnceCell<Box<dyn Any + Send + Sync>>,
}

impl Plugin {
    /// Reads the manifest in `wasm`. `label` names the plugin in an error.
    pub fn new(label: &str, wasm: Cow<'static, [u8]>, origin: Origin) -> Result<Self, PluginError> {
        let manifest = section::manifest(&wasm).and_then(Manifest::parse);
        Self::assemble(label, manifest, wasm, origin)
    }

    /// A plugin inside the binary, with a copy of its manifest.
    pub fn built_in(
        label: &str,
        manifest: &[u8],
        wasm: &'static [u8],
    ) -> Result<Self, PluginError> {
        Self::assemble(label, Manifest::parse(manifest), wasm.into(), Origin::BuiltIn)
    }

    fn assemble(
        label: &str,
        manifest: Result<Manifest, Fault>,
        wasm: Cow<'static, [u8]>,
        origin: Origin,
    ) -> Result<Self, PluginError> {
        let manifest = manifest.map_err(|fault| PluginError { plugin: label.into(), fault })?;
        Ok(Self {
            limits: Limits::default().with(&manifest.limits),
            manifest,
            origin,
            wasm: Arc::new(wasm),
            digest: OnceLock::new(),
            linked: OnceCell::new(),
        })
    }

    /// Reads the plugin in the file at `path`.
    pub fn open(path: &Path, origin: Origin) -> Result<Self, PluginError> {
        let label = path.display().to_string();
        let mut wasm = Vec::new();
        let read = File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut wasm));
        let fault = match read {
            Ok(size) if size <= MAX_FILE_BYTES => return Self::new(&label, wasm.into(), origin),
            Ok(_) => Fault::TooLarge(MAX_FILE_BYTES),
            Err(cause) => Fault::Unreadable(cause),
        };
        Err(PluginError { plugin: label, fault })
    }

    /// The name in its manifest.
    pub fn name(&self) -> &str {
        self.manifest.name.as_str()
    }

    /// The SHA-256 of the file, in hexadecimal.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| format!("{:x}", Sha256::digest(self.wasm())))
    }

    /// The file.
    pub fn wasm(&self) -> &[u8] {
        &self.wasm
    }

    /// An error of this plugin's.
    pub fn error(&self, fault: Fault) -> PluginError {
        PluginError { plugin: self.name().into(), fault }
    }
}
