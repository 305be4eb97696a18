//! Embedding `plugin.toml`, so that the host can list and route a plugin without compiling it.

/// Puts the calling crate's `plugin.toml` in a custom section, which survives `strip`.
#[doc(hidden)]
#[macro_export]
macro_rules! __embed_manifest {
    () => {
        const _: () = {
            const MANIFEST: &[u8] =
                include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin.toml"));
            #[cfg_attr(target_arch = "wasm32", unsafe(link_section = "scrapehost-manifest"))]
            #[allow(dead_code)]
            static SECTION: [u8; MANIFEST.len()] = *MANIFEST.first_chunk().unwrap();
        };
    };
}
