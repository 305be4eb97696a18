//! Runs a chain of steps on a page, and reports on each.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use scrapehost_browser::{Grants, Page, Screenshot, Segment, Step};
use scrapehost_model::{Result, WarningCode, Warnings, shorten};
use scrapehost_pipeline::{
    ExtractOptions, PageResult, PluginChoice, ReadOptions, Source, to_sentence,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::validate::{collect_strings, describe_failure};
use crate::{ActionRunner, BEST_EFFORT_TIMEOUT, ValidStep, drain_notices, to_epoch_ms};

/// Some model APIs refuse a message with more images.
const MAX_IMAGES: usize = 20;

/// The step types after which `captureIntermediateStates` records the page.
const CAPTURED_STEP_TYPES: [&str; 3] = ["click", "type", "press"];

/// The longest `description` that a report repeats.
const MAX_DESCRIPTION_CHARS: usize = 200;

/// A result up to this size is never truncated, since its truncated form would be no smaller.
const MIN_TRUNCATED_BYTES: usize = 300;

/// Returns the length in bytes of the longest prefix of a text that one step may return.
pub type TextLimit = Arc<dyn Fn(&str) -> usize + Send + Sync>;

/// How a chain runs.
pub struct ChainOptions<'a> {
    /// The timeout for steps that set none.
    pub default_timeout: Duration,
    /// Whether the chain continues after any failed step.
    pub continues_on_error: bool,
    /// Whether the page is read after each step that changes it.
    pub captures_states: bool,
    /// The limit on each step's result.
    pub text_limit: TextLimit,
    /// Receives the number of finished steps and the total.
    pub on_progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// The outcome of a chain.
#[derive(Default)]
pub struct ChainResult {
    /// One report for each step that ran.
    pub reports: Vec<StepReport>,
    /// The screenshots that the steps took.
    pub screenshots: ScreenshotSet,
    /// The page after each step that captures it.
    pub states: Vec<CapturedState>,
    /// Why the chain stopped early.
    pub error: Option<String>,
}

/// One entry of `actionResults`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "docs/actions.md documents the result fields")]
pub struct StepReport {
    pub id: String,
    #[serde(rename = "type")]
    pub step_type: String,
    pub success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub js_result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub execution_time: u64,
    pub timestamp: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Value>,
}

/// The step counts of a chain.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainStats {
    total_actions: usize,
    successful_actions: usize,
    failed_actions: usize,
}

/// The page as it was after one step.
pub struct CapturedState {
    /// The step's index.
    pub step_index: usize,
    /// The step's id.
    pub step_id: String,
    /// The page's URL.
    pub url: String,
    /// When it was read, in milliseconds since the Unix epoch.
    pub timestamp: u64,
    /// The page as Markdown.
    pub page: Result<PageResult>,
}

/// The screenshots of one reply.
#[derive(Default)]
pub struct ScreenshotSet {
    /// One summary for each screenshot.
    pub summaries: Vec<ScreenshotSummary>,
    /// The images of all screenshots, in order.
    pub segments: Vec<Segment>,
}

/// What a result says about one screenshot.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScreenshotSummary {
    #[serde(flatten)]
    image: Value,
    action_id: String,
    selector: Option<String>,
    timestamp: u64,
}

impl ScreenshotSet {
    /// Adds `screenshot` under `action_id`, unless the reply would have too many images.
    pub fn add(
        &mut self,
        action_id: &str,
        selector: Option<&str>,
        screenshot: Screenshot,
        warnings: &mut Warnings,
    ) {
        if self.segments.len() + screenshot.segments.len() > MAX_IMAGES {
            let message = format!(
                "The screenshot of {action_id} is left out: a reply holds {MAX_IMAGES} images at most."
            );
            return warnings.push(WarningCode::ImageFailed, message);
        }
        self.summaries.push(ScreenshotSummary {
            image: screenshot.summary(),
            action_id: action_id.into(),
            selector: selector.map(Into::into),
            timestamp: to_epoch_ms(SystemTime::now()),
        });
        warnings.push_all(WarningCode::Browser, screenshot.warnings.iter().map(to_sentence));
        self.segments.extend(screenshot.segments);
    }
}

impl ChainResult {
    /// The step counts of a chain of `step_count` steps.
    pub fn stats(&self, step_count: usize) -> ChainStats {
        let successful_actions = self.reports.iter().filter(|report| report.success).count();
        let failed_actions = self.reports.len() - successful_actions;
        ChainStats { total_actions: step_count, successful_actions, failed_actions }
    }
}

impl ValidStep {
    /// Whether the page is read after this step, given the chain's `captures_states`.
    pub fn captures_state(&self, captures_states: bool) -> bool {
        self.common.capture_after
            || (captures_states && CAPTURED_STEP_TYPES.contains(&self.step_type()))
    }
}

impl ActionRunner {
    /// Runs `steps` in order, until one fails that may not.
    pub async fn run_chain(
        &self,
        page: &Arc<Page>,
        steps: &[ValidStep],
        options: &ChainOptions<'_>,
        warnings: &mut Warnings,
    ) -> ChainResult {
        let mut chain = ChainResult::default();
        for (index, step) in steps.iter().enumerate() {
            let id = format!("action_{}", index + 1);
            let (started, timestamp) = (Instant::now(), to_epoch_ms(SystemTime::now()));
            let (outcome, screenshots) = self.run_step(page, step, options).await;
            if !step.delay_after.is_zero() {
                tokio::time::sleep(step.delay_after).await;
            }
            let (mut result, error) = (outcome.clone().ok(), outcome.err());
            // A snapshot has already been truncated at a line, by the browser.
            if let Some(value) = result.as_mut().filter(|_| step.step_type() != "snapshot") {
                truncate_result(value, &options.text_limit, warnings);
            }
            let js_result =
                result.as_mut().and_then(|value| value.as_object_mut()?.shift_remove("jsResult"));
            let report = StepReport {
                id: id.clone(),
                step_type: step.step_type().into(),
                success: error.is_none(),
                js_result,
                result,
                error,
                execution_time: started.elapsed().as_millis() as u64,
                timestamp,
                description: (step.common.description.as_deref())
                    .map(|text| shorten(text, MAX_DESCRIPTION_CHARS)),
                events: drain_notices(page, warnings).iter().map(|notice| json!(notice)).collect(),
            };
            for screenshot in screenshots {
                chain.screenshots.add(&id, step.fields["selector"].as_str(), screenshot, warnings);
            }
            if step.captures_state(options.captures_states) {
                chain.states.push(CapturedState {
                    step_index: index,
                    step_id: id,
                    url: page.url(),
                    timestamp: to_epoch_ms(SystemTime::now()),
                    page: self.read_markdown(page).await,
                });
            }
            if let Some(error) = &report.error {
                let message =
                    format!("Action {} ({}) failed: {error}", index + 1, step.step_type());
                if options.continues_on_error || step.common.continue_on_error {
                    warnings
                        .push(WarningCode::StepFailed, format!("{message}. The chain went on."));
                } else {
                    chain.error = Some(message);
                }
            }
            chain.reports.push(report);
            (options.on_progress)(index + 1, steps.len());
            if chain.error.is_some() {
                break;
            }
        }
        chain
    }

    async fn run_step(
        &self,
        page: &Arc<Page>,
        step: &ValidStep,
        options: &ChainOptions<'_>,
    ) -> (Result<Value, String>, Vec<Screenshot>) {
        let (plugin, text_limit) = (&step.plugin, options.text_limit.clone());
        let grants = Grants {
            named: collect_strings(&step.fields),
            hosts: plugin.manifest.hosts.iter().filter_map(|host| host.parse().ok()).collect(),
            upload_dir: self.settings.upload_directory.clone(),
            scripts: self.get_script_timeout(plugin),
            forces: step.values_with_role("force").any(|force| *force == true),
            fit: Box::new(move |text| text_limit(text)),
        };
        let timeout_ms = step.common.timeout.filter(|timeout_ms| *timeout_ms > 0);
        let timeout = timeout_ms.map_or(options.default_timeout, Duration::from_millis);
        let running = match Step::begin(page.clone(), grants, timeout).await {
            Ok(running) => Arc::new(running),
            Err(error) => return (Err(error.to_string()), Vec::new()),
        };
        let result = self.plugins.runtime().run_step(plugin, running.clone(), &step.fields).await;
        (result.map_err(|error| describe_failure(&error)), running.finish().await)
    }

    async fn read_markdown(&self, page: &Arc<Page>) -> Result<PageResult> {
        let options =
            ReadOptions::new(ExtractOptions::new(&self.plugins, &PluginChoice::default())?);
        let source = Source::LivePage { page: page.clone(), timeout: BEST_EFFORT_TIMEOUT };
        self.pipeline.read(options.into_request(source, None)).await
    }
}

/// Replaces a result that exceeds `text_limit` with the start of its JSON text.
fn truncate_result(value: &mut Value, text_limit: &TextLimit, warnings: &mut Warnings) {
    let text = value.to_string();
    let prefix_bytes = text_limit(&text);
    if prefix_bytes < text.len() && text.len() > MIN_TRUNCATED_BYTES {
        let note = format!(
            "the result has {} characters and was cut; return less, or raise max_chars",
            text.chars().count()
        );
        warnings.push(WarningCode::ContentTruncated, format!("In one step, {note}."));
        *value = json!({"truncated": true, "start": &text[..prefix_bytes], "note": note});
    }
}
