//! What is known about a tab from its events.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use scrapehost_model::Document;
use scrapehost_net::NetError;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::world::World;
use crate::cdp::Session;
use crate::cdp::event::{Dialog, FileChooser};
use crate::error::BrowserError;
use crate::journal::Notice;

/// How far the top document has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Committed,
    Parsed,
    #[default]
    Loaded,
}

#[derive(Default)]
pub struct State {
    pub is_ready: bool,
    /// Why the tab can no longer be used.
    pub gone: Option<BrowserError>,
    pub frames: HashMap<String, Frame>,

    /// How many documents the top frame has shown, other than blank ones.
    pub documents: u64,
    /// The loaders of the latest of those. A document's request has its loader's id.
    pub loaders: Vec<String>,
    pub stage: Stage,
    /// The top frame is on its way to another document.
    pub is_navigating: bool,
    /// The top frame is about to be, as after `<meta http-equiv=refresh content=0>`.
    pub is_redirect_due: bool,
    /// The responses to top-frame navigations, by loader.
    pub heads: HashMap<String, Head>,
    /// What the latest navigation led to, if that was not a page.
    pub file: Option<Arc<File>>,
    /// A file that was gone to on purpose, and is read in the page's place until the page is used.
    pub shown_file: Option<Arc<File>>,
    /// Whether `failure` has been reported. It is kept for as long as its error page shows.
    pub is_failure_told: bool,
    /// Why the latest navigation failed.
    pub failure: Option<BrowserError>,

    pub in_flight: HashMap<String, Request>,
    pub last_traffic: Option<Instant>,
    /// The first thing that the guard kept from the current document.
    pub refusal: Option<NetError>,
    /// Requests whose authentication challenge has had its one answer.
    pub challenged: HashSet<String>,

    /// A dialog that waits for an answer.
    pub dialog: Option<Dialog>,
    /// Dialogs answered and files offered since the load began, where nobody is acting.
    pub notices: Vec<Notice>,
    /// When the page last asked for a new window.
    pub window_opened: Option<Instant>,
    pub file_chooser: Option<(Session, FileChooser)>,
    /// What is being dragged, from the moment that the page starts a drag.
    pub drag: Option<serde_json::Value>,
}

impl State {
    /// Whether the top frame has reached `stage` and is going nowhere else.
    pub fn has_reached(&self, stage: Stage) -> bool {
        self.stage >= stage && !self.is_navigating && !self.is_redirect_due
    }

    /// Whether the top frame shows the browser's own error page.
    pub fn shows_error(&self) -> bool {
        self.frames.values().any(|frame| frame.is_error && frame.parent.is_none())
    }

    /// Whether the latest navigation came to a file or a failure.
    pub fn has_ended(&self) -> bool {
        self.file.is_some() || self.failure.is_some()
    }

    /// The response that the current document came in.
    pub fn head(&self) -> Option<&Head> {
        self.heads.get(self.loaders.last()?)
    }

    /// Whether a script is waiting for data that it asked for after `since`.
    pub fn is_fetching(&self, since: Option<Instant>) -> bool {
        self.in_flight.values().any(|request| request.is_data && Some(request.sent) >= since)
    }

    pub fn remove_frame(&mut self, id: &str) {
        self.frames.remove(id);
        self.in_flight.retain(|_, request| request.frame_id != id);
        self.remove_children(id);
    }

    pub fn remove_children(&mut self, id: &str) {
        self.children(id).iter().for_each(|child| self.remove_frame(child));
    }

    pub fn children(&self, id: &str) -> Vec<String> {
        let mut children: Vec<_> =
            self.frames.iter().filter(|(_, frame)| frame.parent.as_deref() == Some(id)).collect();
        children.sort_by_key(|(_, frame)| frame.created);
        children.into_iter().map(|(id, _)| id.clone()).collect()
    }
}

/// A frame with one document in it. A navigation replaces it.
#[derive(Clone)]
pub struct Frame {
    pub parent: Option<String>,
    pub session: Session,
    pub url: String,
    /// It shows the browser's own error page.
    pub is_error: bool,
    pub world: Arc<OnceCell<Arc<World>>>,
    created: Instant,
}

impl Frame {
    pub fn new(parent: Option<String>, session: &Session, url: String) -> Self {
        let (session, created) = (session.clone(), Instant::now());
        Self { parent, session, url, is_error: false, world: Arc::default(), created }
    }
}

pub struct Request {
    pub url: String,
    pub loader_id: String,
    pub frame_id: String,
    /// It is a script, or a script's request for data.
    pub is_data: bool,
    pub is_top_document: bool,
    pub bytes: usize,
    pub sent: Instant,
}

#[derive(Clone, Default)]
pub struct Head {
    pub status: u16,
    pub headers: HeaderMap,
    /// The network error that ended the body early.
    pub body_error: Option<String>,
}

impl Head {
    pub fn new<'a>(status: u16, pairs: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let parse = |(name, value): (&String, &String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        Self { status, headers: pairs.filter_map(parse).collect(), body_error: None }
    }

    pub fn header(&self, name: HeaderName) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }
}

/// A response that was read as bytes, and not shown.
pub struct File {
    pub head: Head,
    pub document: Document,
}
