//! What happened in a context that its user should hear of, and the log of its requests.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use scrapehost_model::shorten;
use serde::Serialize;

use crate::cdp::Session;
use crate::cdp::event::RequestSent;
use crate::redaction::redact_url;
use crate::tab::state::File;

const MAX_NOTICES: usize = 20;
const MAX_REQUESTS: usize = 500;
/// Downloads whose bodies stay readable.
const MAX_FILES: usize = 3;
const MAX_URL_CHARS: usize = 300;

/// Something that happened besides what was asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Notice {
    /// A dialog appeared. One that is not `open` was answered without asking.
    Dialog { kind: String, message: String, open: bool },
    /// A file was offered. With a `request_id`, its body can be read from the request log.
    Download {
        url: String,
        filename: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        request_id: Option<u32>,
    },
    /// A popup opened, and is now the current tab.
    Popup { index: usize, url: String },
    /// The current tab closed or crashed, and this one is now current.
    TabClosed { index: usize, url: String, crashed: bool },
    /// The page tried to go elsewhere between actions, and did not get there.
    NavigationFailed { cause: String },
    /// `force` took a click through `cover`, which did not receive it.
    Forced { cover: String },
}

impl Notice {
    pub(crate) fn download(url: &str, filename: &str, request_id: Option<u32>) -> Self {
        Self::Download { url: loggable(url), filename: shorten(filename, 200), request_id }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dialog { kind, message, open: true } => {
                write!(f, "a {kind} dialog is open: {message:?}; answer it with a `dialog` action")
            }
            Self::Dialog { kind, message, .. } => {
                write!(f, "the page's {kind} dialog was dismissed: {message:?}")
            }
            Self::Download { url, filename, .. } => {
                write!(f, "the page offered the download {filename:?} from {url}")
            }
            Self::Popup { index, url } => write!(f, "a popup opened and is now tab {index}: {url}"),
            Self::TabClosed { index, url, crashed } => {
                let fate = if *crashed { "crashed" } else { "closed" };
                write!(f, "the tab {fate}; the current one is now tab {index}: {url}")
            }
            Self::NavigationFailed { cause } => write!(f, "the page tried to leave, but: {cause}"),
            Self::Forced { cover } => write!(f, "the click was forced through {cover}"),
        }
    }
}

/// One request of a page.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedRequest {
    /// Names it within the context.
    pub id: u32,
    /// Its HTTP method.
    pub method: String,
    /// Its URL, shortened if very long.
    pub url: String,
    /// What it was for, such as `Document` or `Fetch`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its response's status, once there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Its response's media type.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub content_type: String,
    /// The decoded bytes received.
    pub bytes: usize,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub shown: LoggedRequest,
    pub request_id: String,
    /// Where the browser keeps the body.
    pub session: Session,
    /// The body of a download, which the browser never saw.
    pub file: Option<Arc<File>>,
}

#[derive(Default)]
pub(crate) struct Journal {
    notices: Vec<Notice>,
    pub requests: VecDeque<Entry>,
    last_id: u32,
}

impl Journal {
    pub fn note(&mut self, notice: Notice) {
        if self.notices.len() < MAX_NOTICES {
            self.notices.push(notice);
        }
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    pub fn log(&mut self, session: &Session, sent: &RequestSent) {
        if let Some(redirect) = &sent.redirect_response
            && let Some(entry) = self.entry(&sent.request_id)
        {
            entry.shown.status = Some(redirect.status);
            entry.request_id.clear();
        }
        if self.requests.len() == MAX_REQUESTS {
            self.requests.pop_front();
        }
        self.last_id += 1;
        let shown = LoggedRequest {
            id: self.last_id,
            method: sent.request.method.clone(),
            url: loggable(&sent.request.url),
            kind: sent.r#type.clone(),
            status: None,
            content_type: String::new(),
            bytes: 0,
            error: None,
        };
        let (request_id, session) = (sent.request_id.clone(), session.clone());
        self.requests.push_back(Entry { shown, request_id, session, file: None });
    }

    pub fn entry(&mut self, request_id: &str) -> Option<&mut Entry> {
        self.requests.iter_mut().rev().find(|entry| entry.request_id == request_id)
    }

    /// Keeps a download's body with its request, and returns the request's number.
    pub fn keep_file(&mut self, request_id: &str, file: &Arc<File>) -> Option<u32> {
        let kept = self.requests.iter_mut().rev().filter(|entry| entry.file.is_some());
        kept.skip(MAX_FILES - 1).for_each(|entry| entry.file = None);
        let entry = self.entry(request_id)?;
        entry.shown.status = Some(file.head.status);
        entry.shown.content_type.clone_from(&file.document.content_type);
        entry.shown.bytes = file.document.body.as_bytes().len();
        entry.file = Some(file.clone());
        // The navigation is cancelled next, which is no failure of the request.
        entry.request_id.clear();
        Some(entry.shown.id)
    }
}

fn loggable(url: &str) -> String {
    shorten(&redact_url(url), MAX_URL_CHARS)
}
