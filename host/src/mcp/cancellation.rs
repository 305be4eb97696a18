//! `notifications/cancelled` over HTTP, which clients before protocol version 2026-07-28 send in a
//! request of its own.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use http::HeaderValue;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

use super::access::Owner;

/// Identifies a call. Every client numbers its requests from the start, so `request_id` alone does not.
#[derive(PartialEq)]
pub(super) struct CallKey {
    pub(super) owner: Owner,
    pub(super) session_id: Option<HeaderValue>,
    pub(super) request_id: RequestId,
}

/// In a call's HTTP extensions. The call can be cancelled until this is dropped.
pub(super) struct RunningCall {
    key: CallKey,
    pub(super) cancellation: CancellationToken,
}

#[derive(Default)]
pub(super) struct RunningCalls(Mutex<Vec<Weak<RunningCall>>>);

impl RunningCalls {
    pub(super) fn register_call(&self, key: CallKey) -> Arc<RunningCall> {
        let call = Arc::new(RunningCall { key, cancellation: CancellationToken::new() });
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|call| call.strong_count() > 0);
        calls.push(Arc::downgrade(&call));
        call
    }

    /// Does nothing if `key` is ambiguous, as it can be among clients that send no session id.
    pub(super) fn cancel_call(&self, key: &CallKey) {
        let calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut matches = calls.iter().filter_map(Weak::upgrade).filter(|call| call.key == *key);
        if let (Some(call), None) = (matches.next(), matches.next()) {
            call.cancellation.cancel();
        }
    }
}
