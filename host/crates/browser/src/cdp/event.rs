//! The events that matter here, with only the fields that are read.
//!
//! chromiumoxide's event types refuse an enum value that a newer browser has added, and a lost
//! `Fetch.requestPaused` would stall its request for good.

use std::collections::HashMap;

use chromiumoxide::cdp::browser_protocol::fetch::HeaderEntry;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::BrowserError;

/// Something that happened in the browser.
pub enum Event {
    Attached(Attached),
    Detached(Detached),
    Crashed,
    /// The session is over. Made here, not by the browser.
    Ended(BrowserError),
    FrameAttached(FrameChange),
    FrameDetached(FrameChange),
    NavigationScheduled(FrameChange),
    NavigationUnscheduled(FrameChange),
    NavigationRequested(FrameChange),
    NavigationStarted(FrameChange),
    Navigated(Navigated),
    NavigatedWithinDocument(FrameChange),
    StoppedLoading(FrameChange),
    ContentLoaded,
    Loaded,
    WindowOpening,
    DialogOpening(Dialog),
    DialogClosed,
    FileChooserOpened(FileChooser),
    DragStarted(Drag),
    DownloadBeginning(Download),
    Paused(Paused),
    AuthRequired(Paused),
    RequestSent(RequestSent),
    ResponseReceived(ResponseReceived),
    DataReceived(Transfer),
    RequestEnded(Transfer),
}

impl Event {
    /// `None` for an event that nothing here needs.
    pub fn decode(method: &str, message: &[u8]) -> serde_json::Result<Option<Self>> {
        fn params<P: DeserializeOwned>(message: &[u8]) -> serde_json::Result<P> {
            #[derive(Deserialize)]
            struct Message<P> {
                params: P,
            }
            scrapehost_model::parse_json_lossy::<Message<P>>(message).map(|message| message.params)
        }
        Ok(Some(match method {
            "Target.attachedToTarget" => Self::Attached(params(message)?),
            "Target.detachedFromTarget" => Self::Detached(params(message)?),
            "Inspector.targetCrashed" => Self::Crashed,
            "Page.frameAttached" => Self::FrameAttached(params(message)?),
            "Page.frameDetached" => Self::FrameDetached(params(message)?),
            "Page.frameScheduledNavigation" => Self::NavigationScheduled(params(message)?),
            "Page.frameClearedScheduledNavigation" => Self::NavigationUnscheduled(params(message)?),
            "Page.frameRequestedNavigation" => Self::NavigationRequested(params(message)?),
            "Page.frameStartedNavigating" => Self::NavigationStarted(params(message)?),
            "Page.frameNavigated" => Self::Navigated(params(message)?),
            "Page.navigatedWithinDocument" => Self::NavigatedWithinDocument(params(message)?),
            "Page.frameStoppedLoading" => Self::StoppedLoading(params(message)?),
            "Page.domContentEventFired" => Self::ContentLoaded,
            "Page.loadEventFired" => Self::Loaded,
            "Page.windowOpen" => Self::WindowOpening,
            "Page.javascriptDialogOpening" => Self::DialogOpening(params(message)?),
            "Page.javascriptDialogClosed" => Self::DialogClosed,
            "Page.fileChooserOpened" => Self::FileChooserOpened(params(message)?),
            "Input.dragIntercepted" => Self::DragStarted(params(message)?),
            "Browser.downloadWillBegin" => Self::DownloadBeginning(params(message)?),
            "Fetch.requestPaused" => Self::Paused(params(message)?),
            "Fetch.authRequired" => Self::AuthRequired(params(message)?),
            "Network.requestWillBeSent" => Self::RequestSent(params(message)?),
            "Network.responseReceived" => Self::ResponseReceived(params(message)?),
            "Network.dataReceived" => Self::DataReceived(params(message)?),
            "Network.loadingFinished" | "Network.loadingFailed" => {
                Self::RequestEnded(params(message)?)
            }
            _ => return Ok(None),
        }))
    }
}

/// Declares a struct whose fields are all optional on the wire.
macro_rules! loose {
    ($(struct $name:ident { $($field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $(pub $field: $type,)* }
    )*};
}

loose! {
    struct Attached {
        session_id: String,
        target_info: Target,
    }
    struct Target {
        target_id: String,
        r#type: String,
        url: String,
        browser_context_id: String,
        parent_frame_id: Option<String>,
        opener_id: Option<String>,
    }
    struct Detached {
        session_id: String,
    }
    struct FrameChange {
        frame_id: String,
        parent_frame_id: Option<String>,
        url: String,
        reason: String,
        disposition: String,
        navigation_type: String,
        delay: f64,
    }
    struct Navigated {
        frame: Frame,
    }
    struct Frame {
        id: String,
        parent_id: Option<String>,
        loader_id: String,
        url: String,
        url_fragment: String,
        unreachable_url: Option<String>,
    }
    struct Dialog {
        r#type: String,
        message: String,
        default_prompt: String,
    }
    struct FileChooser {
        backend_node_id: i64,
        mode: String,
    }
    struct Drag {
        data: Option<serde_json::Value>,
    }
    struct Download {
        frame_id: String,
        url: String,
        suggested_filename: String,
    }
    struct Paused {
        request_id: String,
        network_id: String,
        request: Request,
        frame_id: String,
        resource_type: String,
        response_error_reason: Option<String>,
        response_status_code: Option<u16>,
        response_headers: Vec<HeaderEntry>,
        auth_challenge: AuthChallenge,
    }
    struct AuthChallenge {
        source: String,
    }
    struct Request {
        url: String,
        method: String,
        headers: HashMap<String, String>,
    }
    struct RequestSent {
        request_id: String,
        loader_id: String,
        frame_id: String,
        r#type: String,
        request: Request,
        redirect_response: Option<Response>,
    }
    struct ResponseReceived {
        request_id: String,
        response: Response,
    }
    struct Response {
        status: u16,
        mime_type: String,
        headers: HashMap<String, String>,
    }
    struct Transfer {
        request_id: String,
        data_length: usize,
        error_text: Option<String>,
    }
}
