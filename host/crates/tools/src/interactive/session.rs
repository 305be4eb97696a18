//! `browser_session`: one page, kept open across calls.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use scrapehost_actions::{
    Action, BEST_EFFORT_TIMEOUT, ScreenshotSet, check_selectors, drain_notices, open_page,
};
use scrapehost_browser::{LoadOptions, Page, RequestRules, ScreenshotOptions, SnapshotOptions};
use scrapehost_model::{Error, Result, WarningCode, Warnings, shorten};
use scrapehost_net::parse_url;
use scrapehost_pipeline::sessions::{SessionConfig, SessionState, SessionType};
use scrapehost_pipeline::{FetchedPage, PluginChoice};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::content::{FormattedPage, ReadFormat, deduplicate_formats};
use super::session_output::{MAX_FIELD_CHARS, OperationFields, SessionListRow, SessionOutput};
use super::steps::BudgetedChain;
use super::{DEFAULT_TIMEOUT, InteractiveContext, build_context_spec};
use crate::args::ContentScope;
use crate::pagination::{Budget, Paginator, TextSize, measure_json};
use crate::registry::Tool;
use crate::screenshot::{DEFAULT_JPEG_QUALITY, ImageType};
use crate::sessions::to_profile;
use crate::{Call, Effect, Image};

const MAX_LISTED_REQUESTS: usize = 50;

/// An upper bound on the bytes of the session's fields, and of an operation's fixed fields.
const ENVELOPE_BYTES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Operation {
    Open,
    Snapshot,
    Act,
    Read,
    Screenshot,
    Network,
    Close,
    List,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
struct ViewportArgs {
    #[schemars(range(min = 800, max = 1920))]
    width: Option<u32>,
    #[schemars(range(min = 600, max = 1080))]
    height: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BrowserSession {
    pub(super) operation: Operation,
    /// The sessionId from open.
    pub(super) session_id: Option<String>,
    /// open. For network: list only URLs that hold this text.
    url: Option<String>,
    /// open: human-like input.
    #[serde(default)]
    stealth: bool,
    /// open: keep the login on disk under this name.
    profile: Option<String>,
    /// open: seconds to live.
    #[schemars(range(min = 30, max = 3600), extend("default" = 600))]
    ttl: Option<u64>,
    /// open: idle seconds.
    #[schemars(range(min = 10, max = 3600), extend("default" = 300))]
    activity_ttl: Option<u64>,
    viewport: Option<ViewportArgs>,
    /// snapshot: false adds headings and landmarks.
    #[schemars(extend("default" = true))]
    interactive_only: Option<bool>,
    #[schemars(range(min = 1, max = 1000), extend("default" = 200))]
    max_nodes: Option<usize>,
    /// snapshot, network: entries to skip.
    #[serde(default)]
    offset: usize,
    /// snapshot: only what changed.
    #[serde(default)]
    diff: bool,
    /// snapshot, screenshot: only this CSS or ref.
    selector: Option<String>,
    /// act: each is {type, ...}; selector is CSS or a ref such as @e3. click{selector,button,clickCount}, type{selector,text,clear}, press{key,modifiers,selector}, select{selector,value|values}, check{selector,checked}, hover{selector}, drag{selector,to}, upload{selector,files}, scroll{direction,distance|toElement|x,y}, wait{duration|selector,condition|text}, navigate{url,waitUntil}, back, dialog{accept,text}, tab{index,close}, snapshot{diff}, screenshot{fullPage}, executeJavaScript{script,args}, and plugins' own. All take timeout and continueOnError.
    #[serde(default)]
    #[schemars(length(max = 20))]
    pub(super) actions: Vec<Action>,
    #[serde(default)]
    continue_on_error: bool,
    /// read (markdown).
    #[serde(default)]
    formats: Vec<ReadFormat>,
    /// read (full).
    content: Option<ContentScope>,
    #[serde(default)]
    full_page: bool,
    #[serde(default)]
    format: ImageType,
    #[schemars(range(max = 100))]
    quality: Option<u8>,
    /// network: get this request's response body.
    #[schemars(extend("x-aliases" = ["id"]))]
    request_id: Option<u32>,
    /// Milliseconds.
    #[schemars(range(min = 10_000, max = 120_000), extend("default" = 30000))]
    timeout: Option<u64>,
    respect_robots: Option<bool>,
    max_chars: Option<usize>,
    #[serde(flatten)]
    choice: PluginChoice,
}

impl Tool for BrowserSession {
    const NAME: &'static str = "browser_session";
    const DESCRIPTION: &'static str = "Drive one live page: open a URL, snapshot it for refs, act on the refs, \
        snapshot again or read it, then close. For logins, forms and anything that needs a click.";
    const EFFECT: Effect = Effect::Acts;
    type Context = InteractiveContext;
    type Output = SessionOutput;

    async fn run(self, context: &InteractiveContext, call: &Call) -> Result<SessionOutput> {
        let mut output = SessionOutput::new(self.operation);
        let (sessions, owner) = (context.reader.pipeline.sessions(), &call.caller.owner);
        let budget = call.create_budget(self.max_chars);
        match self.operation {
            Operation::Open => self.open_session(context, call, &mut output).await?,
            Operation::List => {
                let all = sessions.list(owner);
                let sessions: Vec<_> =
                    all.iter().filter_map(|session| SessionListRow::new(session)).collect();
                output.fields = Some(OperationFields::List { count: sessions.len(), sessions });
            }
            Operation::Close => {
                let session_id = self.require_session_id()?.to_owned();
                sessions.close(owner, &session_id).await?;
                output.fields = Some(OperationFields::Close { session_id, closed: true });
            }
            _ => {
                let session = sessions.get(owner, self.require_session_id()?)?;
                let page = session.page()?;
                let _exclusive_lock = session.operation_lock.write().await;
                page.set_rules(self.build_request_rules(context, &mut output.warnings)).await?;
                let unpaginated =
                    self.run_page_operation(context, call, page, budget, &mut output).await?;
                output.set_session(&session, page, budget);
                if let Some(formatted) = unpaginated {
                    output.set_content(
                        formatted,
                        &mut Paginator::new(&context.reader.captures, call),
                        budget,
                    );
                }
            }
        }
        Ok(output)
    }
}

impl BrowserSession {
    fn require_session_id(&self) -> Result<&str> {
        self.session_id
            .as_deref()
            .ok_or_else(|| Error::invalid("`session_id` is required; `open` gives one"))
    }

    fn timeout(&self) -> Duration {
        self.timeout.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }

    fn build_request_rules(
        &self,
        context: &InteractiveContext,
        warnings: &mut Warnings,
    ) -> RequestRules {
        let navigation_check =
            context.reader.pipeline.robots().navigation_check(self.respect_robots, warnings);
        RequestRules { navigation_check, ..RequestRules::default() }
    }

    async fn open_session(
        &self,
        context: &InteractiveContext,
        call: &Call,
        output: &mut SessionOutput,
    ) -> Result<()> {
        let url = parse_url(
            self.url.as_deref().ok_or_else(|| Error::invalid("`url` is required for `open`"))?,
        )?;
        if !self.actions.is_empty() {
            output
                .warnings
                .push(WarningCode::IgnoredParameter, "`actions` were not run: pass them to `act`.");
        }
        let pipeline = &context.reader.pipeline;
        let reservation =
            pipeline.sessions().reserve(&call.caller.owner, uuid::Uuid::new_v4().to_string())?;
        let mut spec = build_context_spec(
            self.viewport.and_then(|size| size.width),
            self.viewport.and_then(|size| size.height),
        );
        spec.launch.profile = to_profile(call, self.profile.as_deref());
        let rules = self.build_request_rules(context, &mut output.warnings);
        pipeline.browsers().check_url(&url, None).await?;
        let browser_context = pipeline.browsers().open_context(&spec).await?;
        let page = open_page(browser_context, self.stealth, &url, rules, self.timeout()).await?;
        // The session stays open even if the page cannot be read yet, as with an open dialog.
        match context.capture_page(&page, BEST_EFFORT_TIMEOUT).await {
            Ok((result, _)) => output.status.apply_classification(&result, &mut output.warnings),
            Err(_) => output.status.http_status = page.status(),
        }
        let config = SessionConfig {
            session_type: SessionType::from_stealth(self.stealth),
            spec,
            // A signed-in user does not arrive from a search engine.
            load_options: LoadOptions { google_referer: false, ..LoadOptions::default() },
            lifetime: Some(Duration::from_secs(self.ttl.unwrap_or(600))),
            idle_timeout: Duration::from_secs(self.activity_ttl.unwrap_or(300)),
        };
        let session = reservation.insert(config, SessionState::Page(page.clone()));
        output.set_session(&session, &page, call.create_budget(self.max_chars));
        Ok(())
    }

    /// Returns the content of an operation that has any, to be paginated after the other fields.
    async fn run_page_operation(
        &self,
        context: &InteractiveContext,
        call: &Call,
        page: &Arc<Page>,
        budget: Budget,
        output: &mut SessionOutput,
    ) -> Result<Option<FormattedPage>> {
        // For the operations that fit their own content: the page's URL and events come later.
        let inner_budget = budget.reserve_bytes(ENVELOPE_BYTES + 4 * MAX_FIELD_CHARS);
        let warnings = &mut output.warnings;
        let (fields, source, formats) = match (self.operation, self.request_id) {
            (Operation::Read, _) => {
                let (result, source) = context.capture_page(page, self.timeout()).await?;
                output.status.apply_classification(&result, warnings);
                let default_method =
                    if self.content == Some(ContentScope::Main) { "main" } else { "full" };
                let fields = OperationFields::Read {
                    extraction_method: self
                        .choice
                        .plugin
                        .as_deref()
                        .unwrap_or(default_method)
                        .into(),
                    title: shorten(&page.title(self.timeout()).await?, MAX_FIELD_CHARS),
                    content: Map::new(),
                };
                let default_format = self.formats.is_empty().then_some(ReadFormat::Markdown);
                (
                    fields,
                    source,
                    deduplicate_formats(self.formats.iter().copied().chain(default_format)),
                )
            }
            (Operation::Network, Some(id)) => {
                let (mut request, document) = page.response(id, self.timeout()).await?;
                request.url = shorten(&request.url, MAX_FIELD_CHARS);
                let source =
                    FetchedPage::from_response(request.status.unwrap_or_default(), document);
                (
                    OperationFields::Response { request, body: Value::Null },
                    source,
                    vec![ReadFormat::Markdown],
                )
            }
            (operation, _) => {
                let fields = match operation {
                    Operation::Snapshot => self.take_snapshot(page, inner_budget).await?,
                    Operation::Act => {
                        self.run_actions(context, call, page, inner_budget, output).await?
                    }
                    Operation::Screenshot => self.take_screenshot(page, output).await?,
                    _ => self.list_requests(page, inner_budget, warnings),
                };
                output.fields = Some(fields);
                return Ok(None);
            }
        };
        let mut formatted = context
            .extract_formats(&source, &formats, self.content, &self.choice, warnings)
            .await?;
        (output.fields, output.metadata) = (Some(fields), std::mem::take(&mut formatted.metadata));
        Ok(Some(formatted))
    }

    async fn take_snapshot(&self, page: &Page, budget: Budget) -> Result<OperationFields> {
        let defaults = SnapshotOptions::default();
        let options = SnapshotOptions {
            interactive_only: self.interactive_only.unwrap_or(defaults.interactive_only),
            max_nodes: self.max_nodes.unwrap_or(defaults.max_nodes),
            offset: self.offset,
            selector: self.selector.clone(),
            diff: self.diff,
        };
        let mut snapshot =
            page.snapshot(&options, &|text| budget.prefix(text).len(), self.timeout()).await?;
        snapshot.url = shorten(&snapshot.url, MAX_FIELD_CHARS);
        snapshot.title = shorten(&snapshot.title, MAX_FIELD_CHARS);
        Ok(OperationFields::Snapshot { snapshot })
    }

    async fn take_screenshot(
        &self,
        page: &Page,
        output: &mut SessionOutput,
    ) -> Result<OperationFields> {
        let jpeg_quality =
            (self.format == ImageType::Jpeg).then(|| self.quality.unwrap_or(DEFAULT_JPEG_QUALITY));
        let options =
            ScreenshotOptions { full_page: self.full_page, jpeg_quality, ..Default::default() };
        let screenshot = page.screenshot(options, self.selector.as_deref(), self.timeout()).await?;
        let mut screenshots = ScreenshotSet::default();
        screenshots.add("screenshot", self.selector.as_deref(), screenshot, &mut output.warnings);
        output.images = screenshots.segments.into_iter().map(Image::from).collect();
        Ok(OperationFields::Screenshot { screenshot: screenshots.summaries.pop() })
    }

    async fn run_actions(
        &self,
        context: &InteractiveContext,
        call: &Call,
        page: &Arc<Page>,
        budget: Budget,
        output: &mut SessionOutput,
    ) -> Result<OperationFields> {
        if self.actions.is_empty() {
            return Err(Error::invalid("`actions` is required for `act`, with 1 to 20 steps"));
        }
        let warnings = &mut output.warnings;
        let steps = context
            .actions
            .for_caller(call.caller.remote)
            .validate_steps(&self.actions, "actions", warnings)
            .await?;
        check_selectors(page, &steps).await?;
        drain_notices(page, warnings);
        let chain = BudgetedChain::new(&steps, false, budget);
        let result =
            chain.run(context, call, page, self.timeout(), self.continue_on_error, warnings).await;
        let stats = result.stats(steps.len());
        output.status.http_status = page.status();
        result.error.into_iter().for_each(|error| output.status.set_error(error));
        output.images = result.screenshots.segments.into_iter().map(Image::from).collect();
        Ok(OperationFields::Act {
            stats,
            action_results: result.reports,
            screenshots: result.screenshots.summaries,
            captured_states: chain.paginate_states(
                result.states,
                &mut Paginator::new(&context.reader.captures, call),
            ),
        })
    }

    /// The latest requests that fit the budget, oldest first.
    fn list_requests(
        &self,
        page: &Page,
        budget: Budget,
        warnings: &mut Warnings,
    ) -> OperationFields {
        let mut requests = page.requests();
        requests.retain(|request| self.url.as_ref().is_none_or(|part| request.url.contains(part)));
        let total = requests.len();
        requests.truncate(total.saturating_sub(self.offset));
        let (mut count, mut bytes) = (0, 0);
        for request in requests.iter_mut().rev().take(MAX_LISTED_REQUESTS) {
            request.url = shorten(&request.url, MAX_FIELD_CHARS);
            bytes += measure_json(request) + 1;
            if count > 0 && !budget.holds(TextSize { chars: bytes, bytes }) {
                break;
            }
            count += 1;
        }
        let (earlier_count, next_offset) = (requests.len() - count, self.offset + count);
        if earlier_count > 0 {
            let message = format!(
                "{earlier_count} earlier requests are left out: repeat with offset={next_offset}, or filter with url."
            );
            warnings.push(WarningCode::ContentTruncated, message);
        }
        OperationFields::Requests { total, requests: requests.split_off(earlier_count) }
    }
}
