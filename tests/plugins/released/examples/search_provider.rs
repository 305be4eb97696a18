//! The released `search-provider` world.

wit_bindgen::generate!({ path: "wit", world: "search-provider" });

use exports::scrapehost::plugin::search::{Error, Found, Guest, Hit};
use scrapehost::plugin::config;

pub struct Plugin;

impl Guest for Plugin {
    fn search(query: String, _options: String) -> Result<Found, Error> {
        let url = config::get("url").unwrap_or_default();
        let hit = Hit { url, title: query, snippet: String::new(), published_at: None };
        Ok(Found { hits: vec![hit], warnings: Vec::new() })
    }
}

#[cfg(target_arch = "wasm32")]
export!(Plugin);
