//! Keeps a tab's state in step with the browser's events.

use chromiumoxide::cdp::browser_protocol::page::{HandleJavaScriptDialogParams, StopLoadingParams};
use scrapehost_model::shorten;
use scrapehost_net::NetError;
use tokio::time::Instant;

use super::state::{Frame, Head, Request, Stage, State};
use super::{Tab, intercept};
use crate::cdp::Session;
use crate::cdp::event::{self, Attached, Dialog, Event, RequestSent, ResponseReceived, Transfer};
use crate::emulation::TargetKind;
use crate::error::BrowserError;
use crate::journal::{LoggedRequest, Notice};
use crate::redaction::redact_url;

const MAX_MESSAGE_CHARS: usize = 500;
const MAX_NOTICES: usize = 5;
/// Enough to see a navigation commit even if scripts redirect it several times at once.
const REMEMBERED_LOADERS: usize = 32;
/// A refresh this soon is a redirect, and the page that declares it is not the one to read.
const REDIRECT_SECONDS: f64 = 1.0;

impl Tab {
    pub(super) fn on_event(&self, session: &Session, event: Event) {
        let is_own = *session == self.session;
        match event {
            Event::Attached(attached) => self.on_child(session, &attached),
            Event::Crashed if is_own => self.update(|s| s.gone = Some(BrowserError::Crashed)),
            Event::Ended(error) if is_own => {
                self.update(|state| _ = state.gone.get_or_insert(error));
                self.scope.tabs.send_modify(|tabs| tabs.retain(|tab| tab != self));
            }
            Event::Crashed | Event::Ended(_) => self.update(|state| {
                let hosted = state.frames.iter().filter(|(_, frame)| frame.session == *session);
                let hosted: Vec<_> = hosted.map(|(id, _)| id.clone()).collect();
                hosted.iter().for_each(|id| state.remove_frame(id));
            }),
            Event::DialogOpening(dialog) => self.on_dialog(session, dialog),
            Event::Paused(paused) => intercept::on_request(self, session, paused),
            Event::AuthRequired(asked) => {
                intercept::on_challenge(&self.scope, Some(self), session, asked);
            }
            Event::RequestSent(sent) => self.on_request(session, sent),
            Event::ResponseReceived(received) => self.on_response(session, received),
            Event::DataReceived(transfer) => self.on_data(&transfer),
            Event::RequestEnded(transfer) => self.on_request_end(transfer),
            event => self.update(|state| self.on_page_event(state, session, event)),
        }
    }

    fn on_page_event(&self, state: &mut State, session: &Session, event: Event) {
        let is_own = *session == self.session;
        match event {
            Event::FrameAttached(change) => {
                let frame = Frame::new(change.parent_frame_id, session, String::new());
                state.frames.insert(change.frame_id, frame);
            }
            // A frame that moves to another process lives on there.
            Event::FrameDetached(change) if change.reason != "swap" => {
                state.remove_frame(&change.frame_id);
            }
            Event::Navigated(navigated) => self.on_commit(state, session, navigated.frame),
            Event::NavigatedWithinDocument(change) => {
                if change.frame_id == self.id && change.navigation_type != "historyApi" {
                    state.is_navigating = false;
                }
                if let Some(frame) = state.frames.get_mut(&change.frame_id) {
                    frame.url = change.url;
                }
            }
            Event::NavigationScheduled(change) if change.frame_id == self.id => {
                let is_elsewhere = state.frames.get(&self.id).is_some_and(|f| f.url != change.url);
                state.is_redirect_due = change.delay <= REDIRECT_SECONDS && is_elsewhere;
            }
            Event::NavigationUnscheduled(change) if change.frame_id == self.id => {
                state.is_redirect_due = false;
            }
            Event::NavigationRequested(change) if change.frame_id == self.id => {
                match change.disposition.as_str() {
                    "currentTab" => state.is_navigating |= change.url.starts_with("http"),
                    "newTab" | "newWindow" => state.window_opened = Some(Instant::now()),
                    _ => {}
                }
            }
            Event::NavigationStarted(change) if change.frame_id == self.id => {
                state.is_navigating |= !change.navigation_type.ends_with("ameDocument");
            }
            Event::StoppedLoading(change) if change.frame_id == self.id => {
                (state.stage, state.is_navigating) = (Stage::Loaded, false);
            }
            Event::ContentLoaded if is_own => state.stage = state.stage.max(Stage::Parsed),
            Event::Loaded if is_own => state.stage = Stage::Loaded,
            Event::WindowOpening => state.window_opened = Some(Instant::now()),
            Event::DialogClosed => state.dialog = None,
            Event::FileChooserOpened(chooser) => {
                state.file_chooser = Some((session.clone(), chooser))
            }
            Event::DragStarted(drag) => state.drag = drag.data,
            _ => {}
        }
    }

    fn on_commit(&self, state: &mut State, session: &Session, committed: event::Frame) {
        let is_error = committed.unreachable_url.is_some();
        let url = committed.unreachable_url.unwrap_or(committed.url + &committed.url_fragment);
        let is_blank = url == "about:blank";
        let mut frame = Frame::new(committed.parent_id, session, url);
        frame.is_error = is_error;
        state.remove_children(&committed.id);
        let is_top = committed.id == self.id;
        state.in_flight.retain(|_, request| {
            request.loader_id == committed.loader_id
                || !(is_top || request.frame_id == committed.id)
        });
        state.frames.insert(committed.id, frame);
        if !is_top {
            return;
        }
        state.documents += u64::from(!is_blank);
        state.heads.retain(|loader, _| *loader == committed.loader_id);
        if state.loaders.len() == REMEMBERED_LOADERS {
            state.loaders.remove(0);
        }
        state.loaders.push(committed.loader_id);
        (state.stage, state.is_navigating, state.is_redirect_due) =
            (Stage::Committed, false, false);
        if !is_blank {
            (state.file, state.shown_file) = (None, None);
        }
        (state.refusal, state.dialog) = (None, None);
        state.challenged.clear();
        if !is_error && !is_blank {
            state.failure = None;
        }
    }

    fn on_child(&self, parent: &Session, attached: &Attached) {
        let target = &attached.target_info;
        if target.r#type == "service_worker" {
            return self.scope.add_worker(parent, attached, TargetKind::Registration);
        }
        let is_frame = target.r#type == "iframe";
        if is_frame {
            self.update(|state| {
                let known = state.frames.get(&target.target_id).and_then(|f| f.parent.clone());
                let above = known.or(target.parent_frame_id.clone());
                let session = parent.with_id(&attached.session_id);
                let frame = Frame::new(above, &session, target.url.clone());
                state.frames.insert(target.target_id.clone(), frame);
            });
        }
        let kind = if is_frame { TargetKind::Frame } else { TargetKind::Worker };
        drop(self.adopt(parent, attached, kind));
    }

    fn on_dialog(&self, session: &Session, mut dialog: Dialog) {
        dialog.message = shorten(&dialog.message, MAX_MESSAGE_CHARS);
        let is_question = matches!(dialog.r#type.as_str(), "confirm" | "prompt");
        let open = is_question && self.is_interactive();
        if dialog.r#type != "beforeunload" {
            let (kind, message) = (dialog.r#type.clone(), dialog.message.clone());
            self.note(Notice::Dialog { kind, message, open });
        }
        if open {
            self.update(|state| state.dialog = Some(dialog));
        } else {
            session.send(HandleJavaScriptDialogParams::new(!is_question));
        }
    }

    /// Tells whoever is acting in the context, or else whoever is loading this tab.
    pub fn note(&self, notice: Notice) {
        if self.is_interactive() {
            return self.scope.note(notice);
        }
        self.update(|state| {
            if state.notices.len() < MAX_NOTICES && !state.notices.contains(&notice) {
                state.notices.push(notice);
            }
        });
    }

    fn on_request(&self, session: &Session, sent: RequestSent) {
        if !sent.request.url.starts_with("http") {
            return;
        }
        if self.is_interactive() {
            self.scope.journal.lock().log(session, &sent);
        }
        let kind = sent.r#type.as_str();
        // Streams never end, and the end of a worker's script is reported to the worker.
        let is_workers = sent.loader_id.is_empty() && matches!(kind, "Script" | "Other");
        if is_workers || matches!(kind, "EventSource" | "Media" | "Ping") {
            return;
        }
        let request = Request {
            is_data: matches!(kind, "XHR" | "Fetch" | "Script"),
            is_top_document: kind == "Document" && sent.frame_id == self.id,
            url: sent.request.url,
            loader_id: sent.loader_id,
            frame_id: sent.frame_id,
            bytes: 0,
            sent: Instant::now(),
        };
        self.update(|state| {
            state.is_navigating |= request.is_top_document;
            state.in_flight.insert(sent.request_id, request);
        });
    }

    fn on_response(&self, session: &Session, received: ResponseReceived) {
        let ResponseReceived { request_id, response } = received;
        if let Some(entry) = self.scope.journal.lock().entry(&request_id) {
            entry.session = session.clone();
            (entry.shown.status, entry.shown.content_type) =
                (Some(response.status), response.mime_type);
        }
        self.update(|state| {
            // A navigation that a service worker answers is not intercepted.
            if state.in_flight.get(&request_id).is_some_and(|request| request.is_top_document) {
                let head = || Head::new(response.status, response.headers.iter());
                state.heads.entry(request_id).or_insert_with(head);
            }
        });
    }

    fn on_data(&self, transfer: &Transfer) {
        self.amend_log(&transfer.request_id, |logged| logged.bytes += transfer.data_length);
        let limit = self.scope.max_body_bytes;
        self.state.send_if_modified(|state| {
            let Some(request) = state.in_flight.get_mut(&transfer.request_id) else { return false };
            request.bytes += transfer.data_length;
            let is_too_large = request.is_top_document && request.bytes > limit;
            if is_too_large {
                let url = redact_url(&request.url);
                state.gone = Some(BrowserError::TooLarge { url, limit });
                self.session.send(StopLoadingParams::default());
            }
            is_too_large
        });
    }

    fn on_request_end(&self, transfer: Transfer) {
        let mut reason = transfer.error_text.clone();
        self.update(|state| {
            let Some(request) = state.in_flight.remove(&transfer.request_id) else { return };
            state.last_traffic = Some(Instant::now());
            let Some(code) = transfer.error_text.filter(|code| code != "net::ERR_ABORTED") else {
                return;
            };
            let cause = self.scope.route.failure(&request.url);
            if let Some(cause) = &cause {
                reason = Some(cause.to_string());
            }
            if request.is_top_document {
                if let Some(head) = state.heads.get_mut(&transfer.request_id) {
                    head.body_error = Some(code.clone());
                }
                let url = redact_url(&request.url);
                state.failure = Some(cause.map_or(BrowserError::Load { url, code }, Into::into));
                state.is_failure_told = false;
            } else if let Some(cause) = cause {
                state.note_refusal(cause);
            }
        });
        self.amend_log(&transfer.request_id, |logged| logged.error = reason);
    }

    fn amend_log(&self, request_id: &str, change: impl FnOnce(&mut LoggedRequest)) {
        if let Some(entry) = self.scope.journal.lock().entry(request_id) {
            change(&mut entry.shown);
        }
    }
}

impl State {
    /// Remembers a refusal by the guard. Blocked advertisements are not worth a word.
    pub fn note_refusal(&mut self, cause: NetError) {
        if matches!(cause, NetError::Guarded { .. } | NetError::BlockedHost { .. }) {
            self.refusal.get_or_insert(cause);
        }
    }
}
