//! Runs a chain of steps within a reply's budget.

use std::sync::Arc;
use std::time::Duration;

use scrapehost_actions::{CapturedState, ChainOptions, ChainResult, StepReport, ValidStep};
use scrapehost_browser::Page;
use scrapehost_model::Warnings;
use serde::Serialize;
use serde_json::{Map, Value};

use super::content::{ContentDetails, FormattedPage, ReadFormat};
use super::{InteractiveContext, PageStatus};
use crate::Call;
use crate::pagination::{Budget, Content, Paginator, Truncate, truncate_fields};

/// An upper bound on the bytes of one step's report or captured state, without its long fields.
const STEP_REPORT_BYTES: usize = 400;

/// A chain, with each step's share of the budget.
pub(super) struct BudgetedChain<'a> {
    steps: &'a [ValidStep],
    captures_states: bool,
    share: Budget,
    field_limit: usize,
}

/// One entry of `capturedStates` or `intermediateStates`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StateRow {
    after_action_index: usize,
    after_action_id: String,
    url: String,
    timestamp: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(flatten)]
    status: PageStatus,
    content: Map<String, Value>,
    #[serde(flatten)]
    details: ContentDetails,
}

impl<'a> BudgetedChain<'a> {
    pub fn new(steps: &'a [ValidStep], captures_states: bool, budget: Budget) -> Self {
        let state_count = steps.iter().filter(|step| step.captures_state(captures_states)).count();
        let part_count = state_count + steps.iter().filter(|step| step.returns_text()).count();
        let field_limit = budget.field_limit(1) / 2;
        let reserved_bytes = field_limit + (steps.len() + state_count) * STEP_REPORT_BYTES;
        Self {
            steps,
            captures_states,
            share: budget.reserve_bytes(reserved_bytes).divide(part_count),
            field_limit,
        }
    }

    pub async fn run(
        &self,
        context: &InteractiveContext,
        call: &Call,
        page: &Arc<Page>,
        default_timeout: Duration,
        continues_on_error: bool,
        warnings: &mut Warnings,
    ) -> ChainResult {
        let share = self.share;
        let options = ChainOptions {
            default_timeout,
            continues_on_error,
            captures_states: self.captures_states,
            text_limit: Arc::new(move |text| share.prefix(text).len()),
            on_progress: &|completed_count, total_count| {
                call.report_progress(completed_count, total_count)
            },
        };
        let runner = context.actions.for_caller(call.caller.remote);
        let mut result = runner.run_chain(page, self.steps, &options, warnings).await;
        let mut fields: Vec<&mut dyn Truncate> = Vec::new();
        for (StepReport { result, error, events, .. }, step) in
            result.reports.iter_mut().zip(self.steps)
        {
            fields.extend([error as &mut dyn Truncate, events]);
            if !step.returns_text() {
                fields.push(result);
            } else if let (Some(Value::Object(snapshot)), "snapshot") = (result, step.step_type()) {
                // A snapshot's share covers its tree, but not the page's URL and title.
                let others =
                    snapshot.iter_mut().filter(|(key, _)| matches!(key.as_str(), "url" | "title"));
                fields.extend(others.map(|(_, value)| value as &mut dyn Truncate));
            }
        }
        fields.extend(result.states.iter_mut().map(|state| &mut state.url as &mut dyn Truncate));
        truncate_fields(fields, warnings, self.field_limit);
        result
    }

    pub fn paginate_states(
        &self,
        states: Vec<CapturedState>,
        paginator: &mut Paginator<'_>,
    ) -> Vec<StateRow> {
        let to_row = |CapturedState { step_index, step_id, url, timestamp, page }| {
            let (mut status, mut formatted, mut title) =
                (PageStatus::default(), FormattedPage::default(), None);
            // A state reports problems in its own fields, and the call's warnings are about the final page.
            let mut warnings = Warnings::default();
            match page {
                Ok(mut page) => {
                    status.apply_classification(&page, &mut warnings);
                    formatted.contents.push((ReadFormat::Markdown, Content::take_from(&mut page)));
                    title = page.host_metadata.title;
                }
                Err(error) => status.set_error(error.to_string()),
            }
            let (values, details) = formatted.paginate(paginator, self.share, &mut warnings);
            let content =
                values.into_iter().map(|(format, value)| (format.name().into(), value)).collect();
            StateRow {
                after_action_index: step_index,
                after_action_id: step_id,
                url,
                timestamp,
                title,
                status,
                content,
                details,
            }
        };
        states.into_iter().map(to_row).collect()
    }
}
