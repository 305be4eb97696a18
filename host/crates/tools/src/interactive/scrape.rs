//! `scrape_with_actions`: opens a page, runs a chain on it, reads it and closes it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use scrapehost_actions::{
    Action, BEST_EFFORT_TIMEOUT, ChainResult, ChainStats, Form, ScreenshotSummary, StepReport,
    ValidStep, check_selectors, drain_notices, open_page,
};
use scrapehost_browser::{Context, Page, RequestRules, ScreenshotOptions};
use scrapehost_model::{Result, WarningCode, Warnings};
use scrapehost_net::{decode, parse_url, redact};
use scrapehost_pipeline::{CopiedCookies, ExtractOptions, FetchedPage, Login, PluginChoice};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::content::{ContentDetails, FormattedPage, ReadFormat, deduplicate_formats};
use super::steps::{BudgetedChain, StateRow};
use super::{DEFAULT_TIMEOUT, InteractiveContext, PageStatus, build_context_spec};
use crate::args::{ContentScope, LoginArgs, parse_user_agent};
use crate::pagination::{Budget, Paginator, Truncate, measure_json, truncate_fields};
use crate::registry::Tool;
use crate::sessions::to_profile;
use crate::{Call, Effect, Image, ToolOutput};

/// A failure's screenshot only has to show the state of the page.
const ERROR_SCREENSHOT: ScreenshotOptions = ScreenshotOptions {
    full_page: true,
    jpeg_quality: Some(60),
    max_segments: 2,
    with_text: false,
};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Markdown,
    Html,
    Json,
    Text,
    Screenshots,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BrowserOptions {
    headless: Option<bool>,
    user_agent: Option<String>,
    #[schemars(range(min = 800, max = 1920))]
    viewport_width: Option<u32>,
    #[schemars(range(min = 600, max = 1080))]
    viewport_height: Option<u32>,
    stealth: Option<bool>,
    #[schemars(range(min = 10_000, max = 120_000))]
    timeout: Option<u64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ExtractionOptions {
    include_metadata: Option<bool>,
    include_links: Option<bool>,
    include_images: Option<bool>,
    /// Name to CSS, for content.json.extracted.
    #[serde(default)]
    selectors: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ScrapeWithActions {
    url: String,
    /// As for browser_session.
    #[schemars(length(min = 1, max = 20))]
    actions: Vec<Action>,
    #[serde(default)]
    #[schemars(extend("default" = ["json"]))]
    formats: Vec<Format>,
    #[serde(default)]
    continue_on_action_error: bool,
    /// Reload and replay a chain that fails.
    #[serde(default)]
    #[schemars(range(max = 3))]
    max_retries: u32,
    #[serde(default = "scrapehost_schema::default_true")]
    screenshot_on_error: bool,
    #[serde(default = "scrapehost_schema::default_true")]
    capture_screenshots: bool,
    #[serde(default)]
    capture_intermediate_states: bool,
    form_auto_fill: Option<Form>,
    #[serde(default)]
    browser_options: BrowserOptions,
    #[serde(default)]
    extraction_options: ExtractionOptions,
    #[serde(rename = "respect_robots")]
    respect_robots: Option<bool>,
    #[serde(rename = "max_chars")]
    max_chars: Option<usize>,
    content: Option<ContentScope>,
    #[serde(flatten)]
    choice: PluginChoice,
    #[serde(flatten)]
    login: LoginArgs,
}

impl Tool for ScrapeWithActions {
    const NAME: &'static str = "scrape_with_actions";
    const DESCRIPTION: &'static str = "Open a page, run actions on it and return the page that they reach, in one call. \
        For steps known in advance.";
    const EFFECT: Effect = Effect::Acts;
    type Context = InteractiveContext;
    type Output = ScrapeOutput;

    async fn run(self, context: &InteractiveContext, call: &Call) -> Result<ScrapeOutput> {
        let (started, url) = (Instant::now(), parse_url(&self.url)?);
        let mut warnings = Warnings::default();
        let steps = self.validate(context, call, &mut warnings).await?;
        let _permit = context.scrape_permits.acquire().await;
        let (browser_context, copied_login) = self.open_context(context, call, &url).await?;
        let navigation_check =
            context.reader.pipeline.robots().navigation_check(self.respect_robots, &mut warnings);
        let rules = RequestRules { navigation_check, ..RequestRules::default() };
        let is_stealthy = self.browser_options.stealth == Some(true);
        let page = open_page(browser_context, is_stealthy, &url, rules, self.timeout()).await?;
        drain_notices(&page, &mut warnings);
        check_selectors(&page, &steps).await?;

        let budget = call.create_budget(self.max_chars);
        let has_step_text = steps.iter().any(|step| {
            step.returns_text() || step.captures_state(self.capture_intermediate_states)
        });
        // The steps and the final page each get half.
        let half_budget = budget.divide(if has_step_text { 2 } else { 1 });
        let chain = BudgetedChain::new(&steps, self.capture_intermediate_states, half_budget);
        let (mut result, attempts) =
            self.run_attempts(context, call, &page, &url, &chain, &mut warnings).await;
        let mut status = PageStatus::default();
        if let Some(error) = result.error.take() {
            status.set_error(error);
            if self.screenshot_on_error
                && let Ok(screenshot) =
                    page.screenshot(ERROR_SCREENSHOT, None, BEST_EFFORT_TIMEOUT).await
            {
                result.screenshots.add("error", None, screenshot, &mut warnings);
            }
        }

        let stats = result.stats(steps.len());
        let mut paginator = Paginator::new(&context.reader.captures, call);
        let lists_screenshots = self.formats.contains(&Format::Screenshots);
        let mut output = ScrapeOutput {
            status,
            content: ScrapeContent {
                screenshots: lists_screenshots.then(|| result.screenshots.summaries.clone()),
                ..ScrapeContent::default()
            },
            details: ContentDetails::default(),
            screenshots: self.capture_screenshots.then_some(result.screenshots.summaries),
            intermediate_states: chain.paginate_states(result.states, &mut paginator),
            metadata: Map::from_iter([
                ("finalUrl".into(), page.url().into()),
                ("title".into(), Value::Null),
            ]),
            session_id: uuid::Uuid::new_v4().to_string(),
            url: redact(&url).into(),
            execution_time: 0,
            actions_executed: result.reports.len(),
            action_results: result.reports,
            attempt: attempts.len(),
            attempts,
            totals: stats,
            stats,
            warnings,
            images: Vec::new(),
        };
        if self.capture_screenshots || lists_screenshots {
            output.images = result.screenshots.segments.into_iter().map(Image::from).collect();
        }
        // The steps are reported even if the final page cannot be read.
        let formatted =
            self.read_final_page(context, &page, &mut output).await.unwrap_or_else(|error| {
                output.status.set_error(format!("The page could not be read: {error}"));
                FormattedPage::default()
            });
        drain_notices(&page, &mut output.warnings);
        match copied_login {
            Some((login, cookies)) => {
                login.merge_from(page.context(), &cookies, &mut output.warnings).await
            }
            // The profile is saved and free for the next call when this returns.
            None if self.login.profile.is_some() => page.context().close().await,
            None => {}
        }
        output.set_content(formatted, &mut paginator, budget, half_budget);
        output.execution_time = started.elapsed().as_millis() as u64;
        Ok(output)
    }
}

impl ScrapeWithActions {
    fn timeout(&self) -> Duration {
        self.browser_options.timeout.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }

    /// Checks everything that needs no page, and returns the chain.
    async fn validate(
        &self,
        context: &InteractiveContext,
        call: &Call,
        warnings: &mut Warnings,
    ) -> Result<Vec<ValidStep>> {
        ExtractOptions::new(&context.reader.plugins, &self.choice)?;
        let blank_page =
            FetchedPage::from_response(200, decode(None, Some("text/html"), b"<p>".into()));
        self.select_fields(context, &blank_page).await?;
        let runner = context.actions.for_caller(call.caller.remote);
        let mut steps = runner.validate_steps(&self.actions, "actions", warnings).await?;
        if let Some(form) = &self.form_auto_fill {
            let index =
                steps.iter().position(|step| step.step_type() != "wait").unwrap_or(steps.len());
            steps.splice(index..index, form.to_steps(&runner, warnings).await?);
        }
        steps.iter_mut().for_each(|step| step.limit_timeout(self.timeout()));
        Ok(steps)
    }

    /// A profile that no session has open is used directly. A session's cookies are copied, so that
    /// the steps cannot disturb its page.
    async fn open_context(
        &self,
        context: &InteractiveContext,
        call: &Call,
        url: &Url,
    ) -> Result<(Context, Option<(Login, CopiedCookies)>)> {
        let (pipeline, options) = (&context.reader.pipeline, &self.browser_options);
        let mut spec = build_context_spec(options.viewport_width, options.viewport_height);
        spec.launch.headful = options.headless == Some(false);
        spec.context.user_agent =
            options.user_agent.as_deref().map(parse_user_agent).transpose()?;
        let login = self.login.resolve(pipeline, call).await?;
        let session = login.as_ref().and_then(Login::session);
        pipeline
            .browsers()
            .check_url(url, session.and_then(|session| session.config.spec.context.proxy.as_ref()))
            .await?;
        if let Some(login) = login.filter(|login| login.session().is_some()) {
            let (browser_context, cookies) = login.copy_into(spec).await?;
            return Ok((browser_context, Some((login, cookies))));
        }
        spec.launch.profile = to_profile(call, self.login.profile.as_deref());
        Ok((pipeline.browsers().open_context(&spec).await?, None))
    }

    /// Runs the chain until it succeeds or has no retries left, and returns its last result.
    async fn run_attempts(
        &self,
        context: &InteractiveContext,
        call: &Call,
        page: &Arc<Page>,
        url: &Url,
        chain: &BudgetedChain<'_>,
        warnings: &mut Warnings,
    ) -> (ChainResult, Vec<AttemptRow>) {
        let mut attempts = Vec::new();
        loop {
            let result = chain
                .run(context, call, page, self.timeout(), self.continue_on_action_error, warnings)
                .await;
            let retry_count = attempts.len() as u32;
            attempts.push(AttemptRow {
                attempt: retry_count + 1,
                success: result.error.is_none(),
                error: result.error.clone(),
            });
            if result.error.is_none() || retry_count == self.max_retries {
                return (result, attempts);
            }
            tokio::time::sleep(Duration::from_secs(1 << retry_count)).await;
            if let Err(error) = page.start_over(url, self.timeout()).await {
                warnings.push(
                    WarningCode::StepFailed,
                    format!("The chain was not tried again: {error}."),
                );
                return (result, attempts);
            }
        }
    }

    async fn select_fields(
        &self,
        context: &InteractiveContext,
        page: &FetchedPage,
    ) -> Result<Map<String, Value>> {
        match &self.extraction_options.selectors {
            selectors if selectors.is_empty() => Ok(Map::new()),
            selectors => context.actions.select_fields(page, selectors.clone().into(), true).await,
        }
    }

    /// Sets the page's data in `output`, and returns its content. `content.json` has its own copy
    /// of the text, which is the last entry.
    async fn read_final_page(
        &self,
        context: &InteractiveContext,
        page: &Arc<Page>,
        output: &mut ScrapeOutput,
    ) -> Result<FormattedPage> {
        let (result, source) = context.capture_page(page, self.timeout()).await?;
        output.status.apply_classification(&result, &mut output.warnings);
        let data = context.actions.read_page_data(&source).await?;
        output.metadata.insert("title".into(), data.title().into());

        let options = &self.extraction_options;
        let has_json = self.formats.is_empty()
            || self.formats.contains(&Format::Json)
            || !options.selectors.is_empty();
        let mut formats =
            deduplicate_formats(self.formats.iter().filter_map(|format| match format {
                Format::Markdown => Some(ReadFormat::Markdown),
                Format::Html => Some(ReadFormat::Html),
                Format::Text => Some(ReadFormat::Text),
                Format::Json | Format::Screenshots => None,
            }));
        formats.extend(has_json.then_some(ReadFormat::Text));
        let mut formatted = context
            .extract_formats(&source, &formats, self.content, &self.choice, &mut output.warnings)
            .await?;
        for (key, value) in std::mem::take(&mut formatted.metadata) {
            output.metadata.entry(key).or_insert(value);
        }
        if has_json {
            let mut metadata = Map::new();
            if options.include_metadata != Some(false) {
                metadata = data.metadata();
                metadata.insert("title".into(), data.title().into());
            }
            output.content.json = Some(JsonContent {
                final_content: Value::Null,
                action_summary: output.stats,
                metadata,
                links: (options.include_links != Some(false)).then(|| data.link_urls()),
                images: (options.include_images != Some(false)).then(|| data.image_urls()),
                extracted: self.select_fields(context, &source).await?,
            });
        }
        Ok(formatted)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ScrapeOutput {
    #[serde(flatten)]
    status: PageStatus,
    content: ScrapeContent,
    #[serde(flatten)]
    details: ContentDetails,
    #[serde(skip_serializing_if = "Option::is_none")]
    screenshots: Option<Vec<ScreenshotSummary>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    intermediate_states: Vec<StateRow>,
    /// `finalUrl`, `title`, and the plugin's metadata.
    metadata: Map<String, Value>,
    session_id: String,
    url: String,
    execution_time: u64,
    actions_executed: usize,
    action_results: Vec<StepReport>,
    attempt: usize,
    attempts: Vec<AttemptRow>,
    #[serde(flatten)]
    totals: ChainStats,
    stats: ChainStats,
    #[serde(flatten)]
    warnings: Warnings,
    #[serde(skip)]
    images: Vec<Image>,
}

#[derive(Serialize)]
struct AttemptRow {
    attempt: u32,
    success: bool,
    error: Option<String>,
}

#[derive(Default, Serialize)]
struct ScrapeContent {
    /// The text formats, by name.
    #[serde(flatten)]
    formats: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<JsonContent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    screenshots: Option<Vec<ScreenshotSummary>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonContent {
    final_content: Value,
    action_summary: ChainStats,
    metadata: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<Vec<String>>,
    extracted: Map<String, Value>,
}

impl ScrapeOutput {
    /// `page_budget` is the part of the reply's `budget` that the steps did not get.
    fn set_content(
        &mut self,
        formatted: FormattedPage,
        paginator: &mut Paginator<'_>,
        budget: Budget,
        page_budget: Budget,
    ) {
        let mut fields: Vec<&mut dyn Truncate> =
            vec![&mut self.url, &mut self.status.error, &mut self.metadata];
        fields.extend(
            self.attempts.iter_mut().map(|attempt| &mut attempt.error as &mut dyn Truncate),
        );
        truncate_fields(fields, &mut self.warnings, budget.field_limit(1) / 2);
        if let Some(JsonContent { metadata, links, images, extracted, .. }) = &mut self.content.json
        {
            // These have no cursor, so they take precedence over the text.
            let max_bytes = (page_budget.char_limit() * 3 / 4).max(budget.field_limit(1) / 2);
            truncate_fields(
                [metadata as &mut dyn Truncate, links, images, extracted],
                &mut self.warnings,
                max_bytes,
            );
        }
        let text_budget =
            budget.reserve_bytes(measure_json(self)).limit_chars(page_budget.char_limit());
        let (mut values, details) = formatted.paginate(paginator, text_budget, &mut self.warnings);
        if let Some(json) = &mut self.content.json {
            json.final_content = values.pop().map(|(_, text)| text).unwrap_or_default();
        }
        self.content.formats =
            values.into_iter().map(|(format, value)| (format.name().into(), value)).collect();
        self.details = details;
    }
}

impl ToolOutput for ScrapeOutput {
    fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }

    fn take_images(&mut self) -> Vec<Image> {
        std::mem::take(&mut self.images)
    }
}
