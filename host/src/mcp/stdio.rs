//! The stdio transport. Every request gets a response, even after standard input has closed.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioWriter, stdio_pipes};
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Server;
use super::framing::{Frame, read_frame};
use super::in_order::InOrder;

/// Serves until standard input has closed and every call has been answered, or until the client
/// can no longer read responses.
pub(crate) async fn serve_stdio(server: Server) -> Result<(), Box<ServerInitializeError>> {
    let (frame_sender, incoming) = mpsc::channel(1);
    let (outgoing, line_receiver) = mpsc::unbounded_channel();
    let disconnected = CancellationToken::new();

    // Not on the blocking pool, where a pending read would delay the runtime's shutdown.
    let disconnect = disconnected.clone();
    std::thread::spawn(move || {
        read_frames(frame_sender);
        scrapehost_platform::wait_until_stdout_closes();
        disconnect.cancel();
    });
    let writer = tokio::spawn(write_lines(stdio_pipes().1, line_receiver, disconnected.clone()));

    let transport = StdioTransport { incoming, outgoing, pending_requests: HashMap::new() };
    let result =
        match server.serve_with_ct(InOrder::new(transport), disconnected.child_token()).await {
            Ok(running) => {
                running.waiting().await.ok();
                Ok(())
            }
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            Err(cause) => Err(cause.into()),
        };
    writer.await.ok();
    result
}

/// Standard input, even if the parent process left the descriptor non-blocking.
struct BlockingStdin;

impl Read for BlockingStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match io::stdin().read(buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                result => return result,
            }
        }
    }
}

fn read_frames(sender: mpsc::Sender<Frame>) {
    let mut input = BufReader::with_capacity(64 << 10, BlockingStdin);
    let log_error = |cause: &io::Error| tracing::error!("cannot read standard input: {cause}");
    while let Ok(Some(frame)) = read_frame(&mut input).inspect_err(log_error) {
        if sender.blocking_send(frame).is_err() {
            break;
        }
    }
}

async fn write_lines(
    mut output: StdioWriter,
    mut lines: mpsc::UnboundedReceiver<Vec<u8>>,
    disconnected: CancellationToken,
) {
    while let Some(line) = lines.recv().await {
        if output.write_all(&line).await.is_err() || output.flush().await.is_err() {
            return disconnected.cancel();
        }
    }
}

struct StdioTransport {
    incoming: mpsc::Receiver<Frame>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    /// Unanswered requests, and whether each is a tool call.
    pending_requests: HashMap<RequestId, bool>,
}

impl StdioTransport {
    fn write_message(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.outgoing.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// Updates `pending_requests`. Returns `None` for a message that rmcp must not see.
    fn track_message(&mut self, message: ClientJsonRpcMessage) -> Option<Frame> {
        match &message {
            // rmcp would answer only one of the two requests.
            JsonRpcMessage::Request(request) if self.pending_requests.contains_key(&request.id) => {
                let text = format!("the id {} belongs to a request that is running", request.id);
                let error = ErrorData::invalid_request(text, None);
                let response = rmcp::model::JsonRpcError::new(Some(request.id.clone()), error);
                return Some(Err(response.into()));
            }
            JsonRpcMessage::Request(request) => {
                let is_tool_call = matches!(request.request, ClientRequest::CallToolRequest(_));
                self.pending_requests.insert(request.id.clone(), is_tool_call);
            }
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancelled) =
                    &notification.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.pending_requests.remove(id);
                }
            }
            // The server sends no requests, and a response would fail rmcp's handshake.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return None,
        }
        Some(Ok(message))
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered_id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered_id {
            self.pending_requests.remove(id);
        }
        std::future::ready(self.write_message(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(frame) = self.incoming.recv().await {
            match frame.map_or_else(|error| Some(Err(error)), |message| self.track_message(message))
            {
                Some(Ok(message)) => return Some(message),
                Some(Err(error)) => self.write_message(&JsonRpcMessage::Error(*error)).ok()?,
                None => {}
            }
        }
        // rmcp aborts calls five seconds after the end of input, so that is reported only once
        // none is running. `send` borrows the transport, so rmcp calls this again after each one.
        if self.pending_requests.values().any(|&is_tool_call| is_tool_call) {
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
