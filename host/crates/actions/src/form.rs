//! `formAutoFill`: a form's fields, as the steps that fill them.

use std::time::Duration;

use schemars::JsonSchema;
use scrapehost_model::{Result, Warnings};
use serde::Deserialize;
use serde_json::json;

use crate::{Action, ActionRunner, ValidStep};

/// Short, since a missing field is skipped.
const FIELD_TIMEOUT_MS: u64 = 5_000;

#[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    #[schemars(length(max = 100))]
    fields: Vec<Field>,
    submit_selector: Option<String>,
    #[schemars(range(max = 30_000))]
    wait_after_submit: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Field {
    selector: String,
    value: String,
    #[serde(default)]
    r#type: FieldType,
    #[schemars(range(max = 5_000))]
    wait_after: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FieldType {
    #[default]
    Text,
    Select,
    Checkbox,
    Radio,
    File,
}

impl Field {
    fn to_action(&self) -> Action {
        let value = &self.value;
        let is_one_of = |words: &[&str]| words.contains(&value.trim().to_lowercase().as_str());
        let mut step = match self.r#type {
            FieldType::Text => json!({"type": "type", "text": value, "clear": true}),
            FieldType::Select => json!({"type": "select", "value": value}),
            FieldType::File => json!({"type": "upload", "files": [value]}),
            FieldType::Checkbox if is_one_of(&["false", "off", "no", "0", "", "unchecked"]) => {
                json!({"type": "check", "checked": false})
            }
            FieldType::Checkbox | FieldType::Radio => json!({"type": "check", "value": value}),
        };
        step["selector"] = self.selector.as_str().into();
        step["timeout"] = FIELD_TIMEOUT_MS.into();
        step["continueOnError"] = true.into();
        Action(step)
    }
}

impl Form {
    /// The steps that fill and submit the form.
    pub async fn to_steps(
        &self,
        runner: &ActionRunner,
        warnings: &mut Warnings,
    ) -> Result<Vec<ValidStep>> {
        let submit = self
            .submit_selector
            .iter()
            .map(|selector| Action(json!({"type": "click", "selector": selector})));
        let actions: Vec<_> = self.fields.iter().map(Field::to_action).chain(submit).collect();
        let mut steps = runner.validate_steps(&actions, "formAutoFill.fields", warnings).await?;
        let delays_ms = self.fields.iter().map(|field| field.wait_after.unwrap_or(100));
        for (step, delay_ms) in
            steps.iter_mut().zip(delays_ms.chain([self.wait_after_submit.unwrap_or(2_000)]))
        {
            step.delay_after = Duration::from_millis(delay_ms);
        }
        Ok(steps)
    }
}
