//! `open_session`, `close_session` and `list_sessions`.

use std::time::Duration;

use schemars::JsonSchema;
use scrapehost_browser::Profile;
use scrapehost_model::{Error, Result, WarningCode, Warnings};
use scrapehost_pipeline::Pipeline;
use scrapehost_pipeline::sessions::{
    Session, SessionConfig, SessionState, SessionStore, SessionType,
};
use serde::{Deserialize, Serialize};

use crate::args::{BrowserSetup, LaunchArgs, LoadArgs, StealthArgs};
use crate::registry::Tool;
use crate::{Call, Effect, JsonOutput};

const MAX_ID_CHARS: usize = 128;
const DEFAULT_MAX_PAGES: usize = 5;

#[derive(Serialize)]
pub(crate) struct SessionRow {
    session_id: String,
    session_type: SessionType,
    created_at: String,
    is_alive: bool,
    opened_by: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
}

impl From<&Session> for SessionRow {
    fn from(session: &Session) -> Self {
        Self {
            session_id: session.id.clone(),
            session_type: session.config.session_type,
            created_at: humantime::format_rfc3339_millis(session.created_at).to_string(),
            is_alive: session.is_alive(),
            opened_by: if session.page().is_ok() { "browser_session" } else { "open_session" },
            message: None,
        }
    }
}

/// The caller's profile `name`.
pub(crate) fn to_profile(call: &Call, name: Option<&str>) -> Option<Profile> {
    name.map(|name| Profile { owner: call.caller.owner.to_string(), name: name.trim().into() })
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct OpenSession {
    /// dynamic for fetch, stealthy for stealthy_fetch.
    session_type: SessionType,
    /// A name for it.
    session_id: Option<String>,
    #[schemars(range(min = 1, max = 50), extend("default" = 5))]
    max_pages: Option<usize>,
    /// Keep cookies and storage on disk under this name.
    profile: Option<String>,
    #[serde(flatten)]
    load: LoadArgs,
    #[serde(flatten)]
    launch: LaunchArgs,
    #[serde(flatten)]
    stealth: StealthArgs,
}

impl Tool for OpenSession {
    const NAME: &'static str = "open_session";
    const DESCRIPTION: &'static str =
        "Keep cookies and settings across calls of any reading tool. Ends after 30 idle minutes.";
    const EFFECT: Effect = Effect::Acts;
    /// With the idle timeout.
    type Context = (Pipeline, Duration);
    type Output = JsonOutput<SessionRow>;

    async fn run(
        mut self,
        (pipeline, idle_timeout): &Self::Context,
        call: &Call,
    ) -> Result<Self::Output> {
        let mut warnings = Warnings::default();
        if self.session_type == SessionType::Dynamic {
            let stealth = std::mem::take(&mut self.stealth);
            let mut ignored = stealth.list_given();
            ignored.extend((stealth.solve_cloudflare == Some(true)).then_some("solve_cloudflare"));
            if !ignored.is_empty() {
                let message =
                    format!("Ignored, as only for stealthy sessions: {}.", ignored.join(", "));
                warnings.push(WarningCode::IgnoredParameter, message);
            }
        }
        let id = self
            .session_id
            .unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string()[..12].into());
        if id.chars().count() > MAX_ID_CHARS {
            return Err(Error::invalid(format!(
                "`session_id` may have {MAX_ID_CHARS} characters at most"
            )));
        }
        let BrowserSetup { mut spec, load_options } =
            self.launch.to_setup(&self.stealth, None, &mut warnings)?;
        spec.launch.profile = to_profile(call, self.profile.as_deref());
        let mut load_options = self.load.apply_to(&load_options)?;
        load_options.solve_cloudflare = self.stealth.solve_cloudflare == Some(true);

        let reservation = pipeline.sessions().reserve(&call.caller.owner, id)?;
        let context = pipeline.browsers().open_context(&spec).await?;
        let context = context.with_max_pages(self.max_pages.unwrap_or(DEFAULT_MAX_PAGES));
        let (session_type, idle_timeout) = (self.session_type, *idle_timeout);
        let config =
            SessionConfig { session_type, spec, load_options, lifetime: None, idle_timeout };
        let session = reservation.insert(config, SessionState::Pool(context.into()));
        let message = Some("Opened. Pass session_id to later calls, and close_session when done.");
        Ok(JsonOutput { fields: SessionRow { message, ..SessionRow::from(&*session) }, warnings })
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CloseSession {
    session_id: String,
}

#[derive(Serialize)]
pub(crate) struct ClosedSession {
    session_id: String,
    message: &'static str,
}

impl Tool for CloseSession {
    const NAME: &'static str = "close_session";
    const DESCRIPTION: &'static str = "Close a session of either kind.";
    const EFFECT: Effect = Effect::Acts;
    type Context = SessionStore;
    type Output = JsonOutput<ClosedSession>;

    async fn run(self, sessions: &SessionStore, call: &Call) -> Result<Self::Output> {
        sessions.close(&call.caller.owner, &self.session_id).await?;
        Ok(ClosedSession { session_id: self.session_id, message: "Closed." }.into())
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListSessions {}

#[derive(Serialize)]
pub(crate) struct SessionList {
    result: Vec<SessionRow>,
}

impl Tool for ListSessions {
    const NAME: &'static str = "list_sessions";
    const DESCRIPTION: &'static str = "List the sessions of open_session and browser_session.";
    const EFFECT: Effect = Effect::ReadsHost;
    type Context = SessionStore;
    type Output = JsonOutput<SessionList>;

    async fn run(self, sessions: &SessionStore, call: &Call) -> Result<Self::Output> {
        let sessions = sessions.list(&call.caller.owner);
        Ok(SessionList {
            result: sessions.iter().map(|session| SessionRow::from(&**session)).collect(),
        }
        .into())
    }
}
