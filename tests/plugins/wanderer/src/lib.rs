//! Action steps that overreach, to trip each grant.

use scrapehost_sdk::action_step::{ActionStep, Button, LoadState, Page, Point};
use scrapehost_sdk::{Result, Value, export_action_step, json};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Step {
    Follow,
    Peek,
    Leak,
    Stray,
}

impl ActionStep for Step {
    fn run(self, page: &Page) -> Result<Value> {
        let link = page.find("a")?.expect("the page has a link");
        Ok(match self {
            Self::Follow => {
                page.navigate(&link.attribute("href")?.unwrap_or_default(), LoadState::Load)?;
                json!(page.url())
            }
            Self::Peek => page.evaluate("return document.cookie", &[])?,
            Self::Leak => {
                json!(page.set_files(page.find("input")?.as_ref(), &["note.txt".into()])?)
            }
            Self::Stray => {
                page.mouse_move(Point { x: 600.0, y: 400.0 })?;
                json!(page.mouse_down(Button::Left, 1, Some(&link))?)
            }
        })
    }
}

export_action_step!(Step);
