//! The manifest's custom section, found without validating or compiling a component's code.

use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{BinaryReader, BinaryReaderError, Parser};

use crate::Fault;

const NAME: &str = "scrapehost-manifest";
const HEADER_BYTES: usize = 8;
const CUSTOM_SECTION: u8 = 0;

/// The last manifest in `wasm`, at any depth: the SDK's lands in the nested core module.
pub(crate) fn manifest(wasm: &[u8]) -> Result<&[u8], Fault> {
    if Parser::is_core_wasm(wasm) {
        return Err(Fault::CoreModule);
    }
    if !Parser::is_component(wasm) {
        return Err(Fault::NotWasm);
    }
    find(wasm).map_err(|cause| Fault::Damaged(cause.message().into()))?.ok_or(Fault::NoManifest)
}

/// Appends `manifest` to a component, where it overrides any that is already there.
pub fn stamp(wasm: &mut Vec<u8>, manifest: &[u8]) {
    CustomSection { name: NAME.into(), data: manifest.into() }.append_to_component(wasm);
}

fn find(wasm: &[u8]) -> Result<Option<&[u8]>, BinaryReaderError> {
    let mut reader = BinaryReader::new(&wasm[HEADER_BYTES..], HEADER_BYTES as _);
    let mut found = None;
    while !reader.eof() {
        let id = reader.read_u8()?;
        let size = reader.read_var_u32()? as usize;
        let content = reader.clone().read_bytes(size)?;
        if id == CUSTOM_SECTION {
            let mut section = BinaryReader::new(content, 0);
            if section.read_string()? == NAME {
                found = Some(section.read_bytes(section.bytes_remaining())?);
            }
        }
        // A nested module's sections follow its header directly, so entering it is a short skip.
        let nested = id != CUSTOM_SECTION
            && (Parser::is_core_wasm(content) || Parser::is_component(content));
        reader.read_bytes(if nested { HEADER_BYTES } else { size })?;
    }
    Ok(found)
}
