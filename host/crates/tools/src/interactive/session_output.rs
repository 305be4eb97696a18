//! The result of `browser_session`.

use scrapehost_actions::{ChainStats, ScreenshotSummary, StepReport, drain_notices, to_epoch_ms};
use scrapehost_browser::{LoggedRequest, Page, Snapshot};
use scrapehost_model::{Warnings, shorten};
use scrapehost_pipeline::sessions::{Session, SessionType};
use serde::Serialize;
use serde_json::{Map, Value};

use super::PageStatus;
use super::content::{ContentDetails, FormattedPage};
use super::session::Operation;
use super::steps::StateRow;
use crate::pagination::{Budget, Paginator, Truncate, measure_json, truncate_fields};
use crate::{Image, ToolOutput};

/// The limit on a URL or a title that a page controls.
pub(super) const MAX_FIELD_CHARS: usize = 1000;

#[derive(Serialize)]
pub(crate) struct SessionOutput {
    #[serde(flatten)]
    pub(super) status: PageStatus,
    operation: Operation,
    #[serde(flatten)]
    pub(super) fields: Option<OperationFields>,
    #[serde(flatten)]
    details: ContentDetails,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) metadata: Map<String, Value>,
    #[serde(flatten)]
    pub(super) session: Option<SessionFields>,
    #[serde(flatten)]
    pub(super) warnings: Warnings,
    #[serde(skip)]
    pub(super) images: Vec<Image>,
}

/// The fields that depend on the operation.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum OperationFields {
    List {
        count: usize,
        sessions: Vec<SessionListRow>,
    },
    Close {
        session_id: String,
        closed: bool,
    },
    Snapshot {
        snapshot: Snapshot,
    },
    Act {
        stats: ChainStats,
        action_results: Vec<StepReport>,
        screenshots: Vec<ScreenshotSummary>,
        captured_states: Vec<StateRow>,
    },
    Read {
        extraction_method: String,
        title: String,
        content: Map<String, Value>,
    },
    Screenshot {
        screenshot: Option<ScreenshotSummary>,
    },
    Requests {
        total: usize,
        requests: Vec<LoggedRequest>,
    },
    Response {
        request: LoggedRequest,
        body: Value,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionFields {
    pub session_id: String,
    pub url: String,
    stealth: bool,
    expires_at: Option<u64>,
    idle_expires_at: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionListRow {
    #[serde(flatten)]
    session: SessionFields,
    created_at: u64,
    last_used_at: u64,
}

impl SessionFields {
    fn new(session: &Session, url: String) -> Self {
        Self {
            session_id: session.id.clone(),
            url,
            stealth: session.config.session_type == SessionType::Stealthy,
            expires_at: session.expires_at().map(to_epoch_ms),
            idle_expires_at: to_epoch_ms(session.idle_expires_at()),
        }
    }
}

impl SessionListRow {
    /// `None` for a session from `open_session`.
    pub fn new(session: &Session) -> Option<Self> {
        Some(Self {
            session: SessionFields::new(
                session,
                shorten(&session.page().ok()?.url(), MAX_FIELD_CHARS),
            ),
            created_at: to_epoch_ms(session.created_at),
            last_used_at: to_epoch_ms(session.last_used_at()),
        })
    }
}

impl SessionOutput {
    pub(super) fn new(operation: Operation) -> Self {
        let (status, details, metadata, warnings, images) = Default::default();
        Self { status, operation, fields: None, details, metadata, session: None, warnings, images }
    }

    /// Adds the session's fields and the page's pending events, and bounds the long fields.
    pub(super) fn set_session(&mut self, session: &Session, page: &Page, budget: Budget) {
        drain_notices(page, &mut self.warnings);
        let session = self.session.insert(SessionFields::new(session, page.url()));
        let fields: [&mut dyn Truncate; 3] =
            [&mut session.url, &mut self.status.error, &mut self.metadata];
        // Other operations have already sized their content, and left only this much.
        let max_bytes =
            if self.operation == Operation::Read { usize::MAX } else { 3 * MAX_FIELD_CHARS };
        truncate_fields(fields, &mut self.warnings, budget.field_limit(1).min(max_bytes));
    }

    /// Fits the content into what the other fields leave of `budget`.
    pub(super) fn set_content(
        &mut self,
        formatted: FormattedPage,
        paginator: &mut Paginator<'_>,
        budget: Budget,
    ) {
        let budget = budget.reserve_bytes(measure_json(self));
        let (values, details) = formatted.paginate(paginator, budget, &mut self.warnings);
        self.details = details;
        for (format, value) in values {
            match &mut self.fields {
                Some(OperationFields::Read { content, .. }) => {
                    drop(content.insert(format.name().into(), value))
                }
                Some(OperationFields::Response { body, .. }) => *body = value,
                _ => {}
            }
        }
    }
}

impl ToolOutput for SessionOutput {
    fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }

    fn take_images(&mut self) -> Vec<Image> {
        std::mem::take(&mut self.images)
    }
}
