//! Runs a caller's script in the page's own world.

use std::time::Duration;

use chromiumoxide::cdp::js_protocol::runtime::{
    CallArgument, CallFunctionOnParams, EvaluateParams, TerminateExecutionParams,
};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::error::{BrowserError, Result};
use crate::redaction::redact_url;
use crate::tab::Tab;
use crate::tab::world::Evaluated;

/// A page that takes longer than this to answer is stuck in a script.
const BUSY_AFTER: Duration = Duration::from_secs(1);

/// Ends a script that is hogging the page. Told to while idle, the browser would end the next one.
pub async fn interrupt_if_busy(tab: &Tab) {
    let is_held = tab.state().dialog.is_some() || tab.state().is_navigating;
    if !is_held && timeout(BUSY_AFTER, tab.session.call(EvaluateParams::new("0"))).await.is_err() {
        let _ = timeout(BUSY_AFTER, tab.session.call(TerminateExecutionParams::default())).await;
    }
}

pub async fn evaluate(
    tab: &Tab,
    body: &str,
    arguments: Vec<Value>,
    limit: Duration,
) -> Result<Value> {
    tracing::info!(
        "running a script with SHA-256 {:x} on {}",
        Sha256::digest(body),
        redact_url(&tab.url())
    );
    tab.scope.input_history.lock().record_text(&format!("{body}{}", Value::from(&arguments[..])));
    let running = async {
        let global: Evaluated<Value> =
            tab.session.call_as(EvaluateParams::new("globalThis")).await?;
        let arguments = arguments
            .into_iter()
            .map(|value| CallArgument { value: Some(value), ..Default::default() });
        let call = CallFunctionOnParams {
            object_id: Some(global.object()?),
            arguments: Some(arguments.collect()),
            await_promise: Some(true),
            return_by_value: Some(true),
            ..CallFunctionOnParams::new(format!("async function (...args) {{\n{body}\n}}"))
        };
        tab.session.call_as::<Evaluated<Value>, _>(call).await?.optional_value()
    };
    match timeout(limit, tab.attend(running)).await {
        Ok(Ok(value)) => Ok(value.unwrap_or_default()),
        Ok(Err(BrowserError::Protocol { message, .. })) => Err(BrowserError::Script(message)),
        Ok(Err(error)) => Err(error),
        Err(_) => {
            interrupt_if_busy(tab).await;
            Err(BrowserError::Script(format!(
                "it timed out after {limit:.1?}; --js-timeout raises the limit"
            )))
        }
    }
}
