//! Reads the live page, with its frames, as one document.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use http::HeaderMap;
use scrapehost_model::shorten;
use scrapehost_model::{Body, Document};
use scrapehost_net::BlockPage;
use serde::Deserialize;
use tokio::time::timeout;
use url::Url;

use super::Tab;
use super::navigate::EMPTY_ERROR_PAGE;
use super::state::{File, Head};
use crate::error::{BrowserError, Result};
use crate::redaction::redact_url;

/// A busy frame, which is usually an advertisement, must not hold up the page around it.
pub const FRAME_TIMEOUT: Duration = Duration::from_secs(3);

/// What a tab shows, or the file that it was sent to.
#[derive(Debug, Clone)]
pub struct Content {
    /// The status of the response that it came in.
    pub status: u16,
    /// The headers of that response.
    pub headers: HeaderMap,
    /// The live page as HTML, or the response's body if that is of another type.
    pub document: Document,
    /// The challenge or block page that it is, if it is one.
    pub block_page: Option<BlockPage>,
    /// Why the document is incomplete, if its download failed part of the way through.
    pub truncation: Option<String>,
    /// What the reader should know, such as that a part is missing.
    pub warnings: Vec<String>,
}

impl Content {
    fn new(head: &Head, document: Document, warnings: Vec<String>) -> Self {
        let block_page = BlockPage::detect(head.status, &head.headers, document.body.as_bytes());
        Self {
            status: head.status,
            headers: head.headers.clone(),
            document,
            block_page,
            truncation: None,
            warnings,
        }
    }
}

impl From<&File> for Content {
    fn from(file: &File) -> Self {
        Self::new(&file.head, file.document.clone(), Vec::new())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlainText {
    content_type: String,
    text: String,
}

impl Tab {
    /// The page as it is now. Fails as `Navigated` if another takes its place meanwhile.
    pub async fn content(&self) -> Result<Content> {
        let (head, is_error, failure, refusal) = {
            let state = self.state();
            // A page that a script made, such as a blank popup, came in no response.
            let head = state.head().cloned().unwrap_or(Head { status: 200, ..Head::default() });
            (head, state.shows_error(), state.failure.clone(), state.refusal.clone())
        };
        let mut warnings = Vec::from_iter(
            refusal.map(|cause| format!("part of the page was not loaded: {cause}")),
        );
        let (content_type, text) = match failure {
            Some(BrowserError::Load { code, .. }) if is_error && code == EMPTY_ERROR_PAGE => {
                ("text/plain".into(), String::new())
            }
            Some(failure) if is_error => return Err(failure),
            None if is_error => ("text/plain".into(), String::new()),
            _ => self.attend(self.text(&mut warnings)).await?,
        };
        if text.len() > self.scope.max_body_bytes {
            return Err(BrowserError::TooLarge {
                url: self.url(),
                limit: self.scope.max_body_bytes,
            });
        }
        let url = Url::parse(&self.url()).ok();
        let truncation = (head.body_error.clone().filter(|_| !is_error))
            .map(|code| scrapehost_net::Truncation::Broken(code).to_string());
        let document = Document { url, content_type, body: Body::Text(text) };
        Ok(Content { truncation, ..Content::new(&head, document, warnings) })
    }

    /// The media type and the text of what the tab shows.
    async fn text(&self, warnings: &mut Vec<String>) -> Result<(String, String)> {
        if self.policy().draws {
            let plain: Option<PlainText> = self.top_world().await?.call("plainText", ()).await?;
            if let Some(plain) = plain {
                return Ok((plain.content_type, plain.text));
            }
        }
        if self.state().frames.values().any(|frame| frame.url.is_empty()) {
            self.load_deferred("iframe").await?;
        }
        let (html, missing) = self.markup(&self.id).await?;
        warnings.extend(
            missing.iter().map(|url| {
                format!("the frame {} did not answer, and is left out", shorten(url, 200))
            }),
        );
        Ok(("text/html".into(), html))
    }

    /// Has the page load its lazy frames or images, and waits a little for them.
    pub async fn load_deferred(&self, tag: &str) -> Result<()> {
        let world = self.top_world().await?;
        timeout(FRAME_TIMEOUT / 2, world.call("loadDeferred", (tag,))).await.unwrap_or(Ok(()))
    }

    /// A frame's HTML with that of its frames in place, and the URLs of those that gave none.
    fn markup<'a>(&'a self, frame_id: &'a str) -> BoxFuture<'a, Result<(String, Vec<String>)>> {
        async move {
            let world = self.surveyed_world(frame_id).await?;
            let mut parts: Vec<String> = world.call("serialize", (frame_id != self.id,)).await?;
            let slots = parts.iter_mut().skip(1).step_by(2);
            let filling: Vec<_> = slots.map(|slot| self.fill(slot)).collect();
            let missing = join_all(filling).await.concat();
            Ok((if parts.len() == 1 { parts.remove(0) } else { parts.concat() }, missing))
        }
        .boxed()
    }

    /// Replaces a frame's id with its HTML.
    async fn fill(&self, slot: &mut String) -> Vec<String> {
        let frame_id = std::mem::take(slot);
        let frame = self.state().frames.get(&frame_id).cloned();
        let Some(frame) = frame.filter(|frame| !frame.is_error) else { return Vec::new() };
        match timeout(FRAME_TIMEOUT, self.markup(&frame_id)).await {
            Ok(Ok((html, missing))) => {
                *slot = html;
                missing
            }
            _ => vec![redact_url(&frame.url)],
        }
    }
}
