//! The isolated world in which our scripts run, one for each document.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::dom::{
    BackendNodeId, DescribeNodeParams, GetFrameOwnerParams, GetOuterHtmlParams, ResolveNodeParams,
};
use chromiumoxide::cdp::browser_protocol::dom_debugger::GetEventListenersParams;
use chromiumoxide::cdp::browser_protocol::dom_snapshot::CaptureSnapshotParams;
use chromiumoxide::cdp::browser_protocol::page::CreateIsolatedWorldParams;
use chromiumoxide::cdp::js_protocol::runtime::{
    CallArgument, CallFunctionOnParams, EvaluateParams, ExecutionContextId, ReleaseObjectParams,
    RemoteObjectId,
};
use futures_util::future::join_all;
use parking_lot::Mutex;
use scrapehost_model::shorten;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::Tab;
use super::dom_snapshot::DomSnapshot;
use crate::cdp::Session;
use crate::error::{BrowserError, Result};

const AGENT: &str = concat!(
    "(() => { 'use strict';\n",
    include_str!("../../scripts/agent/tree.js"),
    include_str!("../../scripts/agent/look.js"),
    include_str!("../../scripts/agent/serialize.js"),
    include_str!("../../scripts/agent/describe.js"),
    include_str!("../../scripts/agent/snapshot.js"),
    include_str!("../../scripts/agent/target.js"),
    include_str!("../../scripts/agent/areas.js"),
    include_str!("../../scripts/agent/force.js"),
    include_str!("../../scripts/agent/wait.js"),
    include_str!("../../scripts/agent/api.js"),
    "return api; })()",
);
/// Results travel as JSON text, which is several times faster than the protocol's own encoding.
const CALL: &str =
    "async function (name, ...rest) { return JSON.stringify(await this[name](...rest) ?? null) }";
const CLOSED_ROOT: &str = "<template shadowrootmode=\"closed\"";
const PRESS_EVENTS: [&str; 5] = ["click", "dblclick", "mousedown", "mouseup", "pointerdown"];
/// Bounds the round trips for one look at a page whose every node has a listener.
const MAX_NODES_RESOLVED: usize = 3000;

/// Our scripts in one document. Once the document is gone, calls fail as `Navigated`.
pub struct World {
    pub frame_id: String,
    pub session: Session,
    context: ExecutionContextId,
    agent: RemoteObjectId,
    document: RemoteObjectId,
    page_document: OnceCell<RemoteObjectId>,
    known: Mutex<Known>,
}

/// What only the protocol can see, and the scripts have been told.
#[derive(Default)]
struct Known {
    /// The number of each child frame's element.
    frames: HashMap<String, u32>,
    listening: HashSet<i64>,
    /// Closed roots in the markup that hold nothing to find.
    empty_roots: usize,
}

/// The outcome of running a script.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluated<T> {
    result: Remote<T>,
    exception_details: Option<Thrown>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Remote<T> {
    value: Option<T>,
    object_id: Option<RemoteObjectId>,
    description: Option<String>,
}

#[derive(Deserialize)]
struct Resolved {
    object: Remote<Value>,
}

#[derive(Deserialize)]
struct Thrown {
    text: String,
    exception: Option<Remote<Value>>,
}

impl<T> Evaluated<T> {
    fn remote(self) -> Result<Remote<T>> {
        let Some(thrown) = self.exception_details else { return Ok(self.result) };
        let said = thrown.exception.and_then(|e| e.description.or(e.value.map(|v| v.to_string())));
        let said = said.unwrap_or(thrown.text);
        Err(BrowserError::Script(shorten(said.split("\n    at ").next().unwrap_or_default(), 500)))
    }

    pub fn value(self) -> Result<T> {
        self.remote()?.value.ok_or_else(|| BrowserError::Script("it returned nothing".into()))
    }

    /// `None` for `null` and `undefined`.
    pub fn optional_value(self) -> Result<Option<T>> {
        Ok(self.remote()?.value)
    }

    pub fn object(self) -> Result<RemoteObjectId> {
        self.remote()?.object_id.ok_or(BrowserError::Navigated)
    }
}

/// The protocol has many ways, and no code, to say that a document went away during a command.
fn gone(error: BrowserError) -> BrowserError {
    match error {
        BrowserError::Protocol { .. } | BrowserError::Closed => {
            tracing::debug!("taken for a navigation: {error}");
            BrowserError::Navigated
        }
        other => other,
    }
}

impl Tab {
    pub async fn top_world(&self) -> Result<Arc<World>> {
        self.world(&self.id).await
    }

    /// The world of the document that is now in a frame.
    pub async fn world(&self, frame_id: &str) -> Result<Arc<World>> {
        let frame = self.state().frames.get(frame_id).cloned().ok_or(BrowserError::Navigated)?;
        let create = || async { World::create(&frame.session, frame_id).await.map_err(gone) };
        frame.world.get_or_try_init(create).await.cloned()
    }

    /// [`Self::world`], with its closed shadow roots and its frames made known to the scripts.
    pub async fn surveyed_world(&self, frame_id: &str) -> Result<Arc<World>> {
        let world = self.world(frame_id).await?;
        let children = self.state().children(frame_id);
        // A frame that has just gone has no element, and is not missed.
        let frames = join_all(children.iter().map(|child| world.owner_of(child)));
        tokio::join!(world.find_closed_roots(), frames).0.map_err(gone)?;
        Ok(world)
    }

    /// Whether `world` belongs to a document that is still shown.
    pub fn shows(&self, world: &Arc<World>) -> bool {
        let state = self.state();
        let current = state.frames.get(&world.frame_id).and_then(|frame| frame.world.get());
        current.is_some_and(|current| Arc::ptr_eq(current, world))
    }
}

impl World {
    async fn create(session: &Session, frame_id: &str) -> Result<Arc<Self>> {
        let create = CreateIsolatedWorldParams {
            world_name: Some("utility".into()),
            ..CreateIsolatedWorldParams::new(frame_id.to_owned())
        };
        let context = session.call(create).await?.execution_context_id;
        // Calls go to an object, not to the context: another process may reuse a context's number.
        let evaluate = |source: &str| {
            let command =
                EvaluateParams { context_id: Some(context), ..EvaluateParams::new(source) };
            session.call_as::<Evaluated<Value>, _>(command)
        };
        let (agent, document) = tokio::try_join!(evaluate(AGENT), evaluate("document"))?;
        Ok(Arc::new(Self {
            frame_id: frame_id.into(),
            session: session.clone(),
            context,
            agent: agent.object()?,
            document: document.object()?,
            page_document: OnceCell::new(),
            known: Mutex::default(),
        }))
    }

    /// Calls a function of `scripts/agent/api.js` with a tuple of arguments.
    pub async fn call<T: DeserializeOwned>(&self, name: &str, rest: impl Serialize) -> Result<T> {
        self.call_with_nodes(name, rest, &[]).await
    }

    /// Calls such a function, with no arguments, and does not wait.
    pub fn notify(&self, name: &str) {
        let name = CallArgument { value: Some(json!(name)), ..Default::default() };
        drop(self.call_on_agent::<String>(CALL, vec![name]));
    }

    async fn call_with_nodes<T: DeserializeOwned>(
        &self,
        name: &str,
        rest: impl Serialize,
        nodes: &[RemoteObjectId],
    ) -> Result<T> {
        let rest = match json!(rest) {
            Value::Array(values) => values,
            _ => Vec::new(),
        };
        let values = [json!(name)].into_iter().chain(rest);
        let values = values.map(|value| CallArgument { value: Some(value), ..Default::default() });
        let objects = (nodes.iter().cloned())
            .map(|node| CallArgument { object_id: Some(node), ..Default::default() });
        let calling = self.call_on_agent::<String>(CALL, values.chain(objects).collect());
        for node in nodes {
            self.session.send(ReleaseObjectParams::new(node.clone()));
        }
        let text = calling.await.map_err(gone)?.value()?;
        scrapehost_model::parse_json_lossy(text.as_bytes())
            .map_err(|cause| BrowserError::Script(format!("{name}: {cause}")))
    }

    fn call_on_agent<T: DeserializeOwned>(
        &self,
        function: &str,
        arguments: Vec<CallArgument>,
    ) -> impl Future<Output = Result<Evaluated<T>>> + use<T> {
        self.session.call_as(CallFunctionOnParams {
            object_id: Some(self.agent.clone()),
            arguments: Some(arguments),
            await_promise: Some(true),
            ..CallFunctionOnParams::new(function)
        })
    }

    /// The protocol's handle to the element with that number, or to its control if it is a label.
    pub async fn control_handle(&self, id: u32) -> Result<RemoteObjectId> {
        let id = CallArgument { value: Some(json!(id)), ..Default::default() };
        let finding = self
            .call_on_agent::<Value>("function (id) { return this.controlWithId(id) }", vec![id]);
        finding.await.map_err(gone)?.object()
    }

    /// Handles to those of `nodes` that are in this document.
    async fn resolve(&self, nodes: impl IntoIterator<Item = i64>) -> Vec<RemoteObjectId> {
        let resolving = nodes.into_iter().map(|node| {
            self.session.call_as::<Resolved, _>(ResolveNodeParams {
                backend_node_id: Some(BackendNodeId::new(node)),
                execution_context_id: Some(self.context),
                ..Default::default()
            })
        });
        let resolving: Vec<_> = resolving.collect();
        join_all(resolving)
            .await
            .into_iter()
            .filter_map(|node| node.ok()?.object.object_id)
            .collect()
    }

    /// The number of the element that holds a child frame.
    pub async fn owner_of(&self, frame_id: &str) -> Result<u32> {
        if let Some(&id) = self.known.lock().frames.get(frame_id) {
            return Ok(id);
        }
        let asking = self.session.call(GetFrameOwnerParams::new(frame_id.to_owned()));
        let owner = self.resolve([*asking.await.map_err(gone)?.backend_node_id.inner()]).await;
        if owner.is_empty() {
            return Err(BrowserError::Navigated);
        }
        let id = self.call_with_nodes("addFrame", (frame_id,), &owner).await?;
        self.known.lock().frames.insert(frame_id.into(), id);
        Ok(id)
    }

    /// A DOM snapshot sees into closed roots, but costs five times a walk by script. The markup is
    /// cheap, and tells whether there is any root that the scripts do not know.
    async fn find_closed_roots(&self) -> Result<()> {
        let markup = self.session.call(GetOuterHtmlParams {
            object_id: Some(self.document.clone()),
            include_shadow_dom: Some(true),
            ..Default::default()
        });
        let present = markup.await?.outer_html.matches(CLOSED_ROOT).count();
        if present == 0 {
            return Ok(());
        }
        let found: usize = self.call("countClosedRoots", ()).await?;
        if present == found + self.known.lock().empty_roots {
            return Ok(());
        }
        // An empty list of styles would be left out of the command, which needs one.
        let capture = CaptureSnapshotParams::new(vec!["display".into()]);
        let snapshot: DomSnapshot = self.session.call_as(capture).await?;
        for nodes in snapshot.nodes_in_closed_roots(&self.frame_id).chunks(MAX_NODES_RESOLVED) {
            let nodes = self.resolve(nodes.iter().copied()).await;
            self.call_with_nodes::<()>("addClosedRoots", (), &nodes).await?;
        }
        let found: usize = self.call("countClosedRoots", ()).await?;
        self.known.lock().empty_roots = present.saturating_sub(found);
        Ok(())
    }

    /// The document as the page's own scripts have it. Asked for a page's listeners through our
    /// handle, Chromium mixes up the two worlds' objects, and now and then crashes.
    async fn page_document(&self) -> Result<RemoteObjectId> {
        let resolve = || async {
            let describe = DescribeNodeParams {
                object_id: Some(self.document.clone()),
                depth: Some(0),
                ..Default::default()
            };
            let backend_node_id = Some(self.session.call(describe).await?.node.backend_node_id);
            let resolve = ResolveNodeParams { backend_node_id, ..Default::default() };
            let resolved: Resolved = self.session.call_as(resolve).await?;
            resolved.object.object_id.ok_or(BrowserError::Navigated)
        };
        self.page_document.get_or_try_init(resolve).await.cloned().map_err(gone)
    }

    /// Tells the scripts which elements the page listens to for clicks.
    pub async fn find_listeners(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct Listeners {
            listeners: Vec<Listener>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listener {
            r#type: String,
            backend_node_id: Option<i64>,
        }
        let asking = self.session.call_as::<Listeners, _>(GetEventListenersParams {
            object_id: self.page_document().await?,
            depth: Some(-1),
            pierce: Some(true),
        });
        let listeners = asking.await.map_err(gone)?.listeners.into_iter();
        let nodes = listeners.filter(|listener| PRESS_EVENTS.contains(&listener.r#type.as_str()));
        let new: Vec<_> = {
            let listening = &mut self.known.lock().listening;
            let nodes = nodes.filter_map(|listener| listener.backend_node_id);
            nodes.filter(|&node| listening.insert(node)).take(MAX_NODES_RESOLVED).collect()
        };
        if new.is_empty() {
            return Ok(());
        }
        self.call_with_nodes("addListening", (), &self.resolve(new).await).await
    }
}
