//! The released `site-adapter` world.

wit_bindgen::generate!({ path: "wit", world: "site-adapter" });

use exports::scrapehost::plugin::adapt::{Answer, Error, Guest};
use scrapehost::plugin::http::{Request, send};

pub struct Plugin;

impl Guest for Plugin {
    fn adapt(url: String, _options: String) -> Result<Answer, Error> {
        let request = Request {
            method: "GET".into(),
            url: url + "api",
            headers: Vec::new(),
            body: None,
            options: "{}".into(),
        };
        Ok(Answer::Document(send(&request)?.document))
    }
}

#[cfg(target_arch = "wasm32")]
export!(Plugin);
