//! `wait`.

use scrapehost_sdk::action_step::{Element, Page};
use scrapehost_sdk::{Error, ErrorKind, Result, Value, json};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Wait {
    duration: Option<u32>,
    selector: Option<String>,
    condition: String,
    text: Option<String>,
    timeout: Option<u32>,
}

impl Wait {
    pub fn check(&self) -> Result<()> {
        match self.duration.or(self.timeout).is_some()
            || self.selector.is_some()
            || self.text.is_some()
        {
            true => Ok(()),
            false => Err(Error::invalid_input("a wait needs `duration`, `selector` or `text`")),
        }
    }

    pub fn run(self, page: &Page) -> Result<Value> {
        match (self.duration, &self.selector, &self.text) {
            (None, Some(selector), _) => {
                self.for_element(page, selector)?;
                Ok(json!({"selector": selector, "condition": self.condition}))
            }
            (None, None, Some(text)) => {
                let (shown, goal, obstacle) = match self.condition.as_str() {
                    "hidden" => {
                        (false, format!("the text {text:?} to go"), "the page still shows it")
                    }
                    _ => (true, format!("the text {text:?}"), "the page does not show it"),
                };
                page.wait_until(&goal, || Ok(unless(page.shows_text(text)? == shown, obstacle)))?;
                Ok(json!({"text": text}))
            }
            (duration, ..) => {
                let waited = duration.or(self.timeout).unwrap_or_default();
                page.pause(waited);
                Ok(json!({"waited": waited}))
            }
        }
    }

    fn for_element(&self, page: &Page, selector: &str) -> Result<()> {
        if self.condition == "hidden" {
            return page.wait_until(&format!("`{selector}` to be hidden"), || {
                let Some(element) = page.find(selector)? else { return Ok(Ok(())) };
                match element.state() {
                    Err(error) if error.kind == ErrorKind::NotFound => Ok(Ok(())),
                    state => Ok(unless(!state?.visible, "it is visible")),
                }
            });
        }
        page.wait_on(selector, &self.condition, |element| self.holds_for(element)).map(drop)
    }

    fn holds_for(&self, element: &Element) -> Result<Result<(), String>> {
        let state = element.state()?;
        Ok(match self.condition.as_str() {
            "enabled" => unless(state.enabled, "it is disabled"),
            "disabled" => unless(!state.enabled, "it is enabled"),
            "stable" if state.visible => unless(element.is_still()?, "it keeps moving"),
            _ => unless(state.visible, "it is not visible"),
        })
    }
}

fn unless(is_met: bool, obstacle: &str) -> Result<(), String> {
    if is_met { Ok(()) } else { Err(obstacle.into()) }
}
