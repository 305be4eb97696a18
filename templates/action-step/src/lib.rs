//! An action step: one thing done to a live page.

use scrapehost_sdk::action_step::{ActionStep, Click, Page};
use scrapehost_sdk::{Result, Value, export_action_step, json};
use serde::Deserialize;

/// As declared in plugin.toml. The host checks the fields and fills in the defaults.
#[derive(Deserialize)]
struct Dismiss {
    selector: String,
}

impl ActionStep for Dismiss {
    fn run(self, page: &Page) -> Result<Value> {
        let is_there = page.find(&self.selector)?.is_some();
        if is_there {
            page.click(&self.selector, Click::default())?;
            page.settle()?;
        }
        Ok(json!({ "dismissed": is_there }))
    }
}

export_action_step!(Dismiss);
