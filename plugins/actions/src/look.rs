//! `screenshot` and `executeJavaScript`.

use scrapehost_sdk::action_step::Page;
use scrapehost_sdk::{Error, Result, Value, json};
use serde::Deserialize;

const MAX_SCRIPT_CHARS: usize = 10_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Screenshot {
    selector: Option<String>,
    full_page: bool,
    format: String,
    quality: u8,
}

impl Screenshot {
    pub fn run(self, page: &Page) -> Result<Value> {
        let visible = |selector: &String| {
            page.wait_on(selector, "visible", |element| {
                Ok(if element.state()?.visible { Ok(()) } else { Err("it is not visible".into()) })
            })
        };
        let subject = self.selector.as_ref().map(visible).transpose()?.map(|(element, ())| element);
        let quality = (self.format == "jpeg").then_some(self.quality);
        let mut result = page.screenshot(subject.as_ref(), self.full_page, quality)?;
        result["selector"] = self.selector.into();
        Ok(result)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Script {
    script: String,
    #[serde(default)]
    args: Vec<Value>,
    return_result: bool,
}

impl Script {
    pub fn check(&self) -> Result<()> {
        match self.script.chars().count() {
            ..=MAX_SCRIPT_CHARS => Ok(()),
            count => Err(Error::invalid_input(format!(
                "the script has {count} characters, over the limit of {MAX_SCRIPT_CHARS}"
            ))),
        }
    }

    pub fn run(self, page: &Page) -> Result<Value> {
        let value = page.evaluate(&self.script, &self.args)?;
        page.settle()?;
        Ok(if self.return_result { json!({"jsResult": value}) } else { json!({}) })
    }
}
