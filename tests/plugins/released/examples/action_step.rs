//! The released `action-step` world.

wit_bindgen::generate!({ path: "wit", world: "action-step" });

use exports::scrapehost::plugin::act::{Error, Guest, Page};

pub struct Plugin;

impl Guest for Plugin {
    fn check(_step: String) -> Result<(), Error> {
        Ok(())
    }

    fn run(page: &Page, _step: String) -> Result<String, Error> {
        Ok(format!("{{\"heading\": {:?}}}", page.find("h1", 1)?[0].text()?))
    }
}

#[cfg(target_arch = "wasm32")]
export!(Plugin);
