//! The DevTools protocol: one connection to a browser, and a session on it for each target.
//!
//! Commands are chromiumoxide's types, but routing is done here: its own handler sends
//! `Runtime.enable`, which pages can detect, and does not drive cross-site frames.

pub mod event;
mod remote;

use std::collections::HashMap;
use std::sync::Arc;

use chromiumoxide::{Command, Method};
use parking_lot::Mutex;
use scrapehost_model::parse_json_lossy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use self::event::Event;
pub use self::remote::attach;
use crate::error::{BrowserError, Result};

/// The protocol's error for a session that has ended.
const NO_SUCH_SESSION: i64 = -32001;

/// Runs on the connection's reader, so a reply is never seen before the events that preceded it.
/// It must not block.
type Handler = Arc<dyn Fn(&Session, Event) + Send + Sync>;

/// A channel to one target, or to the browser itself. Cheap to clone.
#[derive(Clone)]
pub struct Session {
    connection: Arc<Connection>,
    /// Empty for the browser.
    id: Arc<str>,
}

/// The far end of a connection, which a transport drives. Dropping it fails every call.
pub struct Wire {
    connection: Arc<Connection>,
}

struct Connection {
    outgoing: mpsc::UnboundedSender<String>,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    last_id: u32,
    pending: HashMap<u32, Pending>,
    routes: HashMap<Arc<str>, Route>,
    closed: bool,
}

struct Pending {
    session: Arc<str>,
    method: String,
    reply: oneshot::Sender<Result<Vec<u8>>>,
}

struct Route {
    parent: Option<Arc<str>>,
    handler: Handler,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    id: Option<u32>,
    method: Option<String>,
    #[serde(default)]
    session_id: String,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    code: i64,
    message: String,
}

/// A new connection: the browser's session, and the wire and queue for a transport to serve.
pub fn open() -> (Session, Wire, mpsc::UnboundedReceiver<String>) {
    let (outgoing, queue) = mpsc::unbounded_channel();
    let connection = Arc::new(Connection { outgoing, tables: Mutex::default() });
    (Session { connection: connection.clone(), id: "".into() }, Wire { connection }, queue)
}

impl Session {
    /// Sends `command` at once. Commands sent before any is awaited cost one round trip together.
    pub fn call<C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<C::Response>> + use<C> {
        self.call_as(command)
    }

    /// [`Self::call`], decoding only the fields that `R` names.
    pub fn call_as<R: DeserializeOwned, C: Serialize + Method>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<R>> + use<R, C> {
        let method = command.identifier();
        let (reply, replied) = oneshot::channel();
        self.submit(&method, json!(command), Some(reply));
        async move {
            #[derive(Deserialize)]
            struct Reply<R> {
                result: R,
            }
            let message = replied.await.map_err(|_| BrowserError::Exited)??;
            let reply: Reply<R> = parse_json_lossy(&message).map_err(|cause| {
                BrowserError::Protocol { method: method.into(), message: cause.to_string() }
            })?;
            Ok(reply.result)
        }
    }

    /// Sends a command whose outcome does not matter.
    pub fn send<C: Serialize + Method>(&self, command: C) {
        self.submit(&command.identifier(), json!(command), None);
    }

    fn submit(
        &self,
        method: &str,
        params: serde_json::Value,
        reply: Option<oneshot::Sender<Result<Vec<u8>>>>,
    ) {
        let mut tables = self.connection.tables.lock();
        if tables.closed {
            return;
        }
        // The protocol's ids are 32-bit signed integers.
        tables.last_id = tables.last_id % i32::MAX as u32 + 1;
        let id = tables.last_id;
        if let Some(reply) = reply {
            let pending = Pending { session: self.id.clone(), method: method.into(), reply };
            tables.pending.insert(id, pending);
        }
        let mut message = json!({ "id": id, "method": method });
        message["params"] = params;
        if !self.id.is_empty() {
            message["sessionId"] = json!(*self.id);
        }
        // A transport that has gone is about to drop its wire, which fails the call.
        let _ = self.connection.outgoing.send(message.to_string());
    }

    /// Passes the browser's own events to `handler`.
    pub fn listen(&self, handler: impl Fn(&Session, Event) + Send + Sync + 'static) {
        let route = Route { parent: None, handler: Arc::new(handler) };
        self.connection.tables.lock().routes.insert(self.id.clone(), route);
    }

    /// The session of a target that attached under this one. `handler` gets its events, the last
    /// of which is [`Event::Ended`].
    pub fn child(
        &self,
        id: &str,
        handler: impl Fn(&Session, Event) + Send + Sync + 'static,
    ) -> Session {
        let child = self.with_id(id);
        let route = Route { parent: Some(self.id.clone()), handler: Arc::new(handler) };
        self.connection.tables.lock().routes.insert(child.id.clone(), route);
        child
    }

    /// Another session on the same connection.
    pub fn with_id(&self, id: &str) -> Session {
        Session { connection: self.connection.clone(), id: id.into() }
    }

    /// Whether the browser is still connected.
    pub fn is_connected(&self) -> bool {
        !self.connection.tables.lock().closed
    }

    /// Forgets this session and those under it, which get no event of their own when it ends.
    fn end(&self, error: &BrowserError) {
        let mut tables = self.connection.tables.lock();
        let route = tables.routes.remove(&self.id);
        let children: Vec<_> = (tables.routes.iter())
            .filter(|(_, route)| route.parent.as_ref() == Some(&self.id))
            .map(|(id, _)| self.with_id(id))
            .collect();
        drop(tables);
        children.iter().for_each(|child| child.end(error));
        if let Some(route) = route {
            (route.handler)(self, Event::Ended(error.clone()));
        }
        self.fail_pending(error);
    }

    fn fail_pending(&self, error: &BrowserError) {
        let mut tables = self.connection.tables.lock();
        for (_, pending) in tables.pending.extract_if(|_, pending| pending.session == self.id) {
            let _ = pending.reply.send(Err(error.clone()));
        }
    }
}

impl PartialEq for Session {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Wire {
    /// Handles one message from the browser.
    pub fn deliver(&self, message: Vec<u8>) {
        match parse_json_lossy::<Envelope>(&message) {
            Ok(Envelope { id: Some(id), error, .. }) => self.answer(id, error, message),
            Ok(Envelope { method: Some(method), session_id, .. }) => {
                match Event::decode(&method, &message) {
                    Ok(Some(event)) => self.dispatch(&session_id, event),
                    Ok(None) => {}
                    Err(cause) => tracing::warn!("could not read the browser's {method}: {cause}"),
                }
            }
            _ => tracing::warn!("the browser sent a message that is not of its protocol"),
        }
    }

    fn answer(&self, id: u32, refusal: Option<Refusal>, message: Vec<u8>) {
        let Some(pending) = self.connection.tables.lock().pending.remove(&id) else { return };
        let _ = pending.reply.send(match refusal {
            None => Ok(message),
            Some(Refusal { code: NO_SUCH_SESSION, .. }) => Err(BrowserError::Closed),
            Some(Refusal { message, .. }) => {
                Err(BrowserError::Protocol { method: pending.method, message })
            }
        });
    }

    fn dispatch(&self, session_id: &str, event: Event) {
        let session = Session { connection: self.connection.clone(), id: session_id.into() };
        if let Event::Detached(detached) = &event {
            return session.with_id(&detached.session_id).end(&BrowserError::Closed);
        }
        let crashed = matches!(event, Event::Crashed);
        let handler =
            self.connection.tables.lock().routes.get(session_id).map(|route| route.handler.clone());
        if let Some(handler) = handler {
            handler(&session, event);
        }
        if crashed {
            session.fail_pending(&BrowserError::Crashed);
        }
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.connection.tables.lock().closed = true;
        Session { connection: self.connection.clone(), id: "".into() }.end(&BrowserError::Exited);
        self.connection.tables.lock().pending.clear();
    }
}
