//! A live page, as action steps see it. The WIT's `page` interface documents each primitive.

pub use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Classify, ErrorKind};

/// A place in CSS pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// From the left.
    pub x: f64,
    /// From the top.
    pub y: f64,
}

/// A mouse button.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Button {
    Left,
    Right,
    Middle,
}

/// Whether a press could reach an element.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hit {
    /// It would, at this point of the window.
    At(Point),
    /// This is in the way.
    Covered(String),
    /// The element is not drawn.
    Hidden,
    /// The element is outside the window.
    Outside,
}

/// What focusing a field does to its selection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the WIT documents them")]
pub enum Selection {
    Keep,
    End,
    All,
}

/// How far a navigation is waited for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the WIT documents them")]
pub enum LoadState {
    Commit,
    DomContentLoaded,
    Load,
    NetworkIdle,
}

/// A primitive's failure, as a plugin is told of it.
#[derive(Debug, Clone)]
pub struct PageError {
    /// Its class.
    pub kind: ErrorKind,
    /// Its cause and the next step.
    pub message: String,
}

impl<E: Classify> From<E> for PageError {
    fn from(cause: E) -> Self {
        Self { kind: cause.kind(), message: cause.to_string() }
    }
}

/// The outcome of a primitive.
pub type PageResult<T = ()> = Result<T, PageError>;

/// An element that [`Page::find`] has found during this step.
pub type ElementId = u32;

/// What one step may do to a page: the imports of the `action-step` world.
#[async_trait]
#[expect(missing_docs, reason = "the WIT documents them")]
pub trait Page: Send + Sync {
    fn url(&self) -> String;
    async fn window_size(&self) -> PageResult<Point>;
    async fn scroll_position(&self) -> PageResult<Point>;
    async fn find(&self, target: &str, limit: usize) -> PageResult<Vec<ElementId>>;
    async fn shows_text(&self, text: &str) -> PageResult<bool>;

    /// The plugin has dropped its handle.
    fn release(&self, element: ElementId);
    async fn state(&self, element: ElementId) -> PageResult<Value>;
    async fn text(&self, element: ElementId) -> PageResult<String>;
    async fn attribute(&self, element: ElementId, name: &str) -> PageResult<Option<String>>;
    async fn hit_test(
        &self,
        element: ElementId,
        offset: Option<Point>,
        scroll: bool,
    ) -> PageResult<Hit>;
    async fn is_still(&self, element: ElementId) -> PageResult<bool>;
    async fn scroll_into_view(&self, element: ElementId) -> PageResult;
    async fn focus(&self, element: ElementId, selection: Selection) -> PageResult;
    async fn set_value(&self, element: ElementId, value: &str) -> PageResult<bool>;
    async fn mark_options(&self, element: ElementId, indexes: &[u32], announce: bool)
    -> PageResult;

    async fn mouse_move(&self, to: Point) -> PageResult;
    async fn mouse_down(
        &self,
        button: Button,
        clicks: u8,
        target: Option<ElementId>,
    ) -> PageResult<Option<String>>;
    async fn mouse_up(&self, clicks: u8) -> PageResult;
    async fn wheel(&self, by: Point) -> PageResult<Point>;
    async fn scroll_to(&self, position: Point) -> PageResult;
    async fn press_keys(&self, keys: &str) -> PageResult;
    async fn type_text(&self, text: &str, delay_ms: u32) -> PageResult;
    async fn set_files(
        &self,
        input: Option<ElementId>,
        paths: &[String],
    ) -> PageResult<Vec<String>>;

    async fn navigate(&self, url: &str, until: LoadState) -> PageResult;
    async fn back(&self) -> PageResult;
    async fn next_change(&self) -> PageResult<bool>;
    async fn settle(&self) -> PageResult;
    async fn pause(&self, milliseconds: u32);

    async fn snapshot(&self, options: Value) -> PageResult<Value>;
    async fn screenshot(
        &self,
        subject: Option<ElementId>,
        full_page: bool,
        jpeg_quality: Option<u8>,
    ) -> PageResult<Value>;

    fn tabs(&self) -> Value;
    async fn switch_tab(&self, index: usize) -> PageResult;
    async fn close_tab(&self, index: usize) -> PageResult;
    fn dialog(&self) -> Option<String>;
    async fn answer_dialog(&self, accept: bool, text: Option<String>) -> PageResult;

    async fn evaluate(&self, body: &str, arguments: Vec<Value>) -> PageResult<Value>;
}
