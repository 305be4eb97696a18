//! Validates action steps against their plugins' manifests, and runs them on a live page.

mod chain;
mod form;
mod page_data;
mod validate;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use scrapehost_browser::{Context, Notice, Page, RequestRules};
use scrapehost_model::{Result, WarningCode, Warnings};
use scrapehost_pipeline::{Pipeline, to_sentence};
use scrapehost_plugins::PluginHost;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

pub use self::chain::{
    CapturedState, ChainOptions, ChainResult, ChainStats, ScreenshotSet, ScreenshotSummary,
    StepReport, TextLimit,
};
pub use self::form::Form;
pub use self::page_data::PageData;
pub use self::validate::{ValidStep, check_selectors};

/// The timeout for a read of the page that the caller did not request.
pub const BEST_EFFORT_TIMEOUT: Duration = Duration::from_secs(5);

#[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
#[derive(Clone, Deserialize, JsonSchema)]
#[schemars(extend("type" = "object", "x-verbatim" = true, "properties" = {"type": {"type": "string"}}))]
#[serde(transparent)]
pub struct Action(pub Value);

/// The operator's settings for action steps.
#[derive(Debug, Clone)]
pub struct ActionSettings {
    /// The only directory that `upload` steps may read.
    pub upload_directory: Option<PathBuf>,
    /// Whether callers over the network may run scripts.
    pub allows_remote_scripts: bool,
    /// The timeout for one script.
    pub script_timeout: Duration,
}

/// A shared handle that validates and runs steps.
#[derive(Clone)]
pub struct ActionRunner {
    plugins: PluginHost,
    pipeline: Pipeline,
    settings: Arc<ActionSettings>,
    is_remote_caller: bool,
}

impl ActionRunner {
    /// A runner with the local user's permissions.
    pub fn new(plugins: PluginHost, pipeline: Pipeline, settings: ActionSettings) -> Self {
        Self { plugins, pipeline, settings: Arc::new(settings), is_remote_caller: false }
    }

    /// The same runner for a caller who is or is not connected over the network.
    #[must_use]
    pub fn for_caller(&self, is_remote: bool) -> Self {
        Self { is_remote_caller: is_remote, ..self.clone() }
    }
}

/// Opens `url` in `context`, which must be interactive. A failure closes the context.
pub async fn open_page(
    context: Context,
    is_stealthy: bool,
    url: &Url,
    rules: RequestRules,
    timeout: Duration,
) -> Result<Arc<Page>> {
    let page = Page::new(context, is_stealthy).await?;
    page.set_rules(rules).await?;
    if let Err(error) = page.open(url, timeout).await {
        page.context().close().await;
        return Err(error.into());
    }
    Ok(Arc::new(page))
}

/// Removes the page's pending events, and adds a warning for each.
pub fn drain_notices(page: &Page, warnings: &mut Warnings) -> Vec<Notice> {
    let notices = page.take_notices();
    warnings.push_all(WarningCode::Browser, notices.iter().map(to_sentence));
    notices
}

/// Milliseconds since the Unix epoch.
pub fn to_epoch_ms(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
