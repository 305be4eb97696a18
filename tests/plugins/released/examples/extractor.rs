//! The released `extractor` world.

wit_bindgen::generate!({ path: "wit", world: "extractor" });

use exports::scrapehost::plugin::extract::{Document, Error, Extraction, Guest};
use scrapehost::plugin::log::{Level, log};

pub struct Plugin;

impl Guest for Plugin {
    fn extract(document: Document, options: String) -> Result<Extraction, Error> {
        log(Level::Debug, "extracting");
        Ok(Extraction {
            entries: vec![format!("{} {options}", document.content_type)],
            content_type: "text/plain".into(),
            warnings: Vec::new(),
            metadata: None,
        })
    }
}

#[cfg(target_arch = "wasm32")]
export!(Plugin);
