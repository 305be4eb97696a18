//! The disk cache of compiled code.
//!
//! An entry is native code that the host will run, so the folder must be the user's alone. The
//! cache only saves time: whatever goes wrong here, the plugin is compiled in memory instead.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use scrapehost_platform::{check_private, create_private_dir, release_free_memory};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::engine::config;
use crate::limits::MB;

/// Room for about a hundred plugins. Each build of a plugin under development adds an entry.
const MAX_BYTES: u64 = 512 * MB as u64;

/// The CRC-32 of any bytes followed by their own CRC-32.
const CRC_RESIDUE: u32 = 0x2144_DF1C;

/// The component in `wasm`: mapped from `folder`, or compiled and stored there.
pub(crate) fn load(
    engine: &Engine,
    folder: &Path,
    digest: &str,
    wasm: &[u8],
) -> wasmtime::Result<Component> {
    let entry = match Entry::new(engine, folder, digest) {
        Ok(entry) => entry,
        Err(cause) => {
            warn(folder, &cause);
            return in_memory(engine, &compile(wasm)?);
        }
    };
    if let Some(component) = entry.map(engine) {
        return Ok(component);
    }
    // Another host may be compiling the same plugin: wait, and take its result.
    let _lock = entry.lock();
    if let Some(component) = entry.map(engine) {
        return Ok(component);
    }
    let code = compile(wasm)?;
    if let Err(cause) = entry.write(&code.0).and_then(|()| prune(folder)) {
        warn(folder, &cause);
    }
    entry.map(engine).map_or_else(|| in_memory(engine, &code), Ok)
}

/// Native code that this process has just compiled.
struct Code(Vec<u8>);

/// Uses an engine of its own, since an engine keeps the compiler's buffers for as long as it lives.
fn compile(wasm: &[u8]) -> wasmtime::Result<Code> {
    let code = Engine::new(&config())?.precompile_component(wasm);
    release_free_memory();
    code.map(Code)
}

#[allow(unsafe_code)]
fn in_memory(engine: &Engine, code: &Code) -> wasmtime::Result<Component> {
    // SAFETY: the bytes came straight from wasmtime's compiler.
    unsafe { Component::deserialize(engine, &code.0) }
}

/// Whether entries can be kept in `folder`.
pub(crate) fn check(folder: &Path) -> io::Result<()> {
    create_private(folder)?;
    tempfile::tempfile_in(folder)?.write_all(b"room")
}

fn create_private(folder: &Path) -> io::Result<()> {
    create_private_dir(folder).and_then(|()| check_private(folder))
}

fn warn(folder: &Path, cause: &io::Error) {
    tracing::warn!(
        "cannot cache compiled plugins in {}: {cause}. Each start will compile them again; \
         --cache-dir names another folder",
        folder.display()
    );
}

struct Entry<'a> {
    folder: &'a Path,
    path: PathBuf,
}

impl<'a> Entry<'a> {
    fn new(engine: &Engine, folder: &'a Path, digest: &str) -> io::Result<Self> {
        create_private(folder)?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { folder, path: folder.join(format!("{digest}-{:016x}.cwasm", hasher.finish())) })
    }

    fn lock(&self) -> io::Result<File> {
        let file = File::create(self.path.with_extension("lock"))?;
        file.lock()?;
        Ok(file)
    }

    #[allow(unsafe_code)]
    fn map(&self, engine: &Engine) -> Option<Component> {
        if checksum(&self.path).ok()? != CRC_RESIDUE {
            return None;
        }
        // SAFETY: only this user can write in the folder, the file is as `write` left it, and
        // entries are replaced by renaming, so a mapped one never changes.
        unsafe { Component::deserialize_file(engine, &self.path) }.ok()
    }

    /// Appends a checksum, since wasmtime checks only the header and would run damaged code.
    fn write(&self, code: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.folder)?;
        file.write_all(code)?;
        file.write_all(&crc32fast::hash(code).to_le_bytes())?;
        file.persist(&self.path)?;
        Ok(())
    }
}

fn checksum(path: &Path) -> io::Result<u32> {
    let mut file = File::open(path)?;
    let mut hasher = crc32fast::Hasher::new();
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize()),
            read => hasher.update(&buffer[..read]),
        }
    }
}

/// Removes the oldest files past [`MAX_BYTES`].
fn prune(folder: &Path) -> io::Result<()> {
    let mut files: Vec<_> = fs::read_dir(folder)?
        .filter_map(|entry| {
            let path = entry.ok()?.path();
            let metadata = path.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), path))
        })
        .collect();
    files.sort();
    let mut total = 0;
    for (_, size, path) in files.iter().rev() {
        total += size;
        if total > MAX_BYTES {
            // Another host may be pruning too, or have the file mapped on Windows.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}
