//! `navigate`, `back`, `tab` and `dialog`.

use scrapehost_sdk::action_step::{LoadState, Page};
use scrapehost_sdk::{Result, Value, json};
use serde::Deserialize;

use crate::{briefly, failure};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Navigate {
    url: String,
    wait_until: String,
}

impl Navigate {
    pub fn run(self, page: &Page) -> Result<Value> {
        let until = match self.wait_until.as_str() {
            "commit" => LoadState::Commit,
            "load" => LoadState::Load,
            "networkidle" => LoadState::NetworkIdle,
            _ => LoadState::DomContentLoaded,
        };
        page.navigate(&self.url, until)?;
        // What stands between `//` and `@` is a password.
        let url = if self.url.contains('@') { page.url() } else { self.url };
        Ok(json!({"url": url, "finalUrl": page.url(), "waitUntil": self.wait_until}))
    }
}

pub fn back(page: &Page) -> Result<Value> {
    page.back()?;
    page.settle()?;
    Ok(json!({"url": page.url()}))
}

#[derive(Deserialize)]
pub struct Tab {
    index: Option<u32>,
    close: bool,
}

impl Tab {
    pub fn run(self, page: &Page) -> Result<Value> {
        match (self.index, self.close) {
            (Some(index), true) => page.close_tab(index)?,
            (Some(index), false) => page.switch_tab(index)?,
            (None, true) => {
                let tabs = page.tabs()?;
                let current =
                    tabs.as_array().and_then(|all| all.iter().position(|it| it["current"] == true));
                page.close_tab(current.unwrap_or_default() as u32)?;
            }
            (None, false) => {}
        }
        Ok(json!({"tabs": page.tabs()?}))
    }
}

#[derive(Deserialize)]
pub struct Dialog {
    accept: bool,
    text: Option<String>,
}

impl Dialog {
    pub fn run(self, page: &Page) -> Result<Value> {
        briefly(page, || Ok(page.dialog().is_some()))?;
        let missing =
            || failure("no dialog is open".into()).with_hint("an alert is accepted as it opens");
        let message = page.dialog().ok_or_else(missing)?;
        page.answer_dialog(self.accept, self.text.as_deref())?;
        page.settle()?;
        Ok(json!({"message": message, "accepted": self.accept}))
    }
}
