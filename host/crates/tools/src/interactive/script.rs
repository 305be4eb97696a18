//! A steps file: the calls of one `browser_session`, run from `open` to `close`.

use scrapehost_model::{Error, Result, Warnings};
use scrapehost_schema as schema;
use serde_json::{Value, json};

use super::InteractiveContext;
use super::session::{BrowserSession, Operation};
use super::session_output::SessionOutput;
use crate::pagination::MAX_CHARS;
use crate::registry::Tool;
use crate::{Call, Caller, Reply};

/// The calls of one session.
pub struct Script {
    /// The arguments of `open`.
    pub open: Value,
    /// Calls without their `session_id`. An entry with a `type` is a single action.
    pub steps: Vec<Value>,
    /// The arguments of a final `read`, which runs even if a step failed.
    pub read: Option<Value>,
}

/// The outcome of a script.
#[derive(Default)]
pub struct Transcript {
    /// The page's final URL.
    pub url: String,
    /// The reply of each call.
    pub replies: Vec<Reply>,
    /// Why it stopped early.
    pub error: Option<String>,
}

impl InteractiveContext {
    /// Validates every step, then opens the page, takes a snapshot, runs the steps and closes it.
    pub async fn run_script(&self, script: Script) -> Result<Transcript> {
        let call = Call::new(BrowserSession::NAME, Caller::default());
        let mut warnings = Warnings::default();
        let with_operation = |operation: &str, mut arguments: Value| {
            arguments["operation"] = operation.into();
            arguments
        };
        let open = self.parse_call(with_operation("open", script.open), "", &mut warnings).await?;
        let snapshot = self
            .parse_call(json!({"operation": "snapshot", "max_nodes": 1000}), "", &mut warnings)
            .await?;
        let mut steps = Vec::new();
        for (index, step) in script.steps.into_iter().enumerate() {
            let is_action = step.get("operation").is_none() && step.get("type").is_some();
            let step =
                if is_action { json!({"operation": "act", "actions": [step]}) } else { step };
            let step = self.parse_call(step, &format!("steps[{index}]"), &mut warnings).await?;
            if matches!(step.operation, Operation::Open | Operation::Close | Operation::List) {
                return Err(Error::invalid(format!(
                    "`steps[{index}]`: the command opens and closes the session itself"
                )));
            }
            steps.push(step);
        }
        let read = match script.read {
            Some(read) => {
                Some(self.parse_call(with_operation("read", read), "", &mut warnings).await?)
            }
            None => None,
        };
        warnings.iter().for_each(|warning| tracing::warn!("{}", warning.message));

        let opened = open.run(self, &call).await?;
        let session_id =
            opened.session.as_ref().map(|session| session.session_id.clone()).unwrap_or_default();
        let mut transcript = Transcript::default();
        transcript.add_output(opened);
        let run_step = async |mut step: BrowserSession, transcript: &mut Transcript| {
            step.session_id = Some(session_id.clone());
            let mut failed = SessionOutput::new(step.operation);
            transcript.add_output(step.run(self, &call).await.unwrap_or_else(|error| {
                failed.status.set_error(error.to_string());
                failed
            }))
        };
        // A page may open with a dialog, which fails this snapshot but not the script.
        run_step(snapshot, &mut transcript).await;
        for step in steps {
            transcript.error = run_step(step, &mut transcript).await;
            if transcript.error.is_some() {
                break;
            }
        }
        if let Some(read) = read {
            let error = run_step(read, &mut transcript).await;
            transcript.error = transcript.error.or(error);
        }
        // If the session has expired, a step has reported it.
        let _ = self.reader.pipeline.sessions().close(&call.caller.owner, &session_id).await;
        Ok(transcript)
    }

    async fn parse_call(
        &self,
        mut arguments: Value,
        path: &str,
        warnings: &mut Warnings,
    ) -> Result<BrowserSession> {
        if let Some(fields) = arguments.as_object_mut() {
            // A cursor would not outlive the command, so nothing is truncated.
            fields.entry("max_chars").or_insert(MAX_CHARS.into());
        }
        let step: BrowserSession = schema::parse(arguments, path, warnings)?;
        self.actions.validate_steps(&step.actions, &format!("{path}.actions"), warnings).await?;
        Ok(step)
    }
}

impl Transcript {
    /// Returns the call's error, if it failed.
    fn add_output(&mut self, output: SessionOutput) -> Option<String> {
        if let Some(session) = &output.session {
            self.url.clone_from(&session.url);
        }
        let error = output.status.error.clone();
        self.replies.push(Reply::from_output(output));
        error
    }
}
