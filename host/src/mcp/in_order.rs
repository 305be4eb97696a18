//! Starts tool calls in the order that they arrive.
//!
//! rmcp spawns a task for each request, and the runtime may start a later one first. Calls that a
//! client sends together on one browser session would then queue for it in the wrong order.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientRequest, GetExtensions, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// In a call's extensions. The next message is read once this is dropped.
#[derive(Clone)]
pub(super) struct Starting {
    _turn: Arc<OwnedMutexGuard<()>>,
}

pub(super) struct InOrder<T> {
    transport: T,
    turns: Arc<Mutex<()>>,
}

impl<T> InOrder<T> {
    pub(super) fn new(transport: T) -> Self {
        Self { transport, turns: Arc::default() }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for InOrder<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(item)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let turn = self.turns.clone().lock_owned().await;
        let mut message = self.transport.receive().await?;
        if let JsonRpcMessage::Request(sent) = &mut message
            && matches!(sent.request, ClientRequest::CallToolRequest(_))
        {
            sent.request.extensions_mut().insert(Starting { _turn: Arc::new(turn) });
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
