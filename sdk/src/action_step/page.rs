//! The host's primitives, with this crate's errors and with JSON decoded.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::bindings::scrapehost::plugin::script;
use super::{Button, Hit, LoadState, Point, Selection, wit};
use crate::shared::types;
use crate::{Error, Result, Value};

/// The current tab of a session.
pub struct Page<'a>(pub(super) &'a wit::Page);

/// One element, in any frame or shadow root. Its methods fail as `NotFound` once it has left the
/// page or, if it was found by a ref, is no longer what the snapshot showed.
pub struct Element(wit::Element);

/// What an element is now. A label answers for its control.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct State {
    /// Its tag, in lower case.
    pub tag: String,
    /// Its `type`, for an `input`.
    pub input_type: Option<String>,
    /// A few words that name it in a message.
    pub description: String,
    /// It is drawn, or is a control whose label is.
    pub visible: bool,
    /// It is not disabled.
    pub enabled: bool,
    /// Keys type into it.
    pub takes_text: bool,
    /// It is marked read-only.
    pub read_only: bool,
    /// It acts on a whole click, and not on the press alone as a menu does.
    pub needs_click: bool,
    /// It has the focus.
    pub focused: bool,
    /// Whether it is checked, if it can be.
    pub checked: Option<bool>,
    /// It holds a password.
    pub secret: bool,
    /// It takes several options or files.
    pub multiple: bool,
    /// What it holds, if it is a field. For a secret, a `•` for each character.
    pub value: Option<String>,
    /// Its options, for a `select`.
    pub options: Vec<Choice>,
}

/// An option of a `select`.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// What it submits.
    pub value: String,
    /// What it shows.
    pub label: String,
    /// It is chosen.
    pub selected: bool,
    /// A user could choose it.
    pub enabled: bool,
}

fn lift<T>(answer: Result<T, types::Error>) -> Result<T> {
    answer.map_err(Error::from_wit)
}

fn decode<T: DeserializeOwned>(answer: Result<String, types::Error>) -> Result<T> {
    Ok(serde_json::from_str(&lift(answer)?)?)
}

impl Element {
    /// What it is now.
    pub fn state(&self) -> Result<State> {
        decode(self.0.state())
    }

    /// Its drawn text.
    pub fn text(&self) -> Result<String> {
        lift(self.0.text())
    }

    /// One attribute.
    pub fn attribute(&self, name: &str) -> Result<Option<String>> {
        lift(self.0.attribute(name))
    }

    /// Finds a point at which a press reaches it: `offset` from its corner, or else any. `scroll`
    /// lets the page be scrolled.
    pub fn hit_test(&self, offset: Option<Point>, scroll: bool) -> Result<Hit> {
        lift(self.0.hit_test(offset, scroll))
    }

    /// Whether it keeps its place from one drawing of the page to the next.
    pub fn is_still(&self) -> Result<bool> {
        lift(self.0.is_still())
    }

    /// Scrolls it to the middle of the window.
    pub fn scroll_into_view(&self) -> Result<()> {
        lift(self.0.scroll_into_view())
    }

    /// Gives it the focus, if it takes it.
    pub fn focus(&self, selection: Selection) -> Result<()> {
        lift(self.0.focus(selection))
    }

    /// Sets an input that no key can type into, with untrusted events. False if it refuses.
    pub fn set_value(&self, value: &str) -> Result<bool> {
        lift(self.0.set_value(value))
    }

    /// Marks these options of a `select` as chosen. `announce` sends untrusted events.
    pub fn mark_options(&self, indexes: &[u32], announce: bool) -> Result<()> {
        lift(self.0.mark_options(indexes, announce))
    }
}

impl Page<'_> {
    /// Its address.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// The size of its window.
    pub fn window_size(&self) -> Result<Point> {
        lift(self.0.window_size())
    }

    /// How far it is scrolled.
    pub fn scroll_position(&self) -> Result<Point> {
        lift(self.0.scroll_position())
    }

    /// The first match of a CSS selector, or the element of a ref. It does not wait.
    pub fn find(&self, target: &str) -> Result<Option<Element>> {
        Ok(self.find_all(target, 1)?.pop())
    }

    /// The first `limit` matches.
    pub fn find_all(&self, target: &str, limit: u32) -> Result<Vec<Element>> {
        Ok(lift(self.0.find(target, limit))?.into_iter().map(Element).collect())
    }

    /// Whether this text is drawn in any frame.
    pub fn shows_text(&self, text: &str) -> Result<bool> {
        lift(self.0.shows_text(text))
    }

    /// Moves the mouse, and drags if a button is held.
    pub fn mouse_move(&self, to: Point) -> Result<()> {
        lift(self.0.mouse_move(to))
    }

    /// Presses a button, for the `clicks`th time in a row. With a `target`, a press that is about
    /// to land elsewhere is swallowed and released, and the result names the cause.
    pub fn mouse_down(
        &self,
        button: Button,
        clicks: u8,
        target: Option<&Element>,
    ) -> Result<Option<String>> {
        lift(self.0.mouse_down(button, clicks, target.map(|target| &target.0)))
    }

    /// Releases the button that is held.
    pub fn mouse_up(&self, clicks: u8) -> Result<()> {
        lift(self.0.mouse_up(clicks))
    }

    /// Turns the wheel where the mouse is. Returns how far anything under it scrolled.
    pub fn wheel(&self, by: Point) -> Result<Point> {
        lift(self.0.wheel(by))
    }

    /// Scrolls the page.
    pub fn scroll_to(&self, position: Point) -> Result<()> {
        lift(self.0.scroll_to(position))
    }

    /// Presses keys together and releases them. `keys` is like `Enter` or `Control+Shift+K`.
    pub fn press_keys(&self, keys: &str) -> Result<()> {
        lift(self.0.press_keys(keys))
    }

    /// Types into whatever has the focus, key by key.
    pub fn type_text(&self, text: &str, delay_ms: u32) -> Result<()> {
        lift(self.0.type_text(text, delay_ms))
    }

    /// Gives files that the step names to a file input, or else to the file chooser that this step
    /// opened. Returns their names.
    pub fn set_files(&self, input: Option<&Element>, paths: &[String]) -> Result<Vec<String>> {
        lift(self.0.set_files(input.map(|input| &input.0), paths))
    }

    /// Goes to a URL of the page's origin, of the step's own fields, or of a granted host.
    pub fn navigate(&self, url: &str, until: LoadState) -> Result<()> {
        lift(self.0.navigate(url, until))
    }

    /// Goes back in the tab's history.
    pub fn back(&self) -> Result<()> {
        lift(self.0.back())
    }

    /// Waits briefly, until it is worth looking at the page again. False once the step's time is up.
    pub fn next_change(&self) -> Result<bool> {
        lift(self.0.next_change())
    }

    /// Waits for what the step's input set off: a navigation, a popup, requests and redrawing.
    /// Fails if a navigation was refused or failed.
    pub fn settle(&self) -> Result<()> {
        lift(self.0.settle())
    }

    /// Waits for a fixed time, which does not count against the step's.
    pub fn pause(&self, milliseconds: u32) {
        self.0.pause(milliseconds);
    }

    /// Takes a snapshot. The options are `interactiveOnly`, `maxNodes`, `offset`, `selector` and `diff`.
    pub fn snapshot(&self, options: &Value) -> Result<Value> {
        decode(self.0.snapshot(&options.to_string()))
    }

    /// Adds a picture of `subject`, or else of the page, to the reply, and describes it.
    pub fn screenshot(
        &self,
        subject: Option<&Element>,
        full_page: bool,
        jpeg_quality: Option<u8>,
    ) -> Result<Value> {
        decode(self.0.screenshot(subject.map(|subject| &subject.0), full_page, jpeg_quality))
    }

    /// A list of objects: `index`, `url` and `current`.
    pub fn tabs(&self) -> Result<Value> {
        decode(Ok(self.0.tabs()))
    }

    /// Makes a tab the current one.
    pub fn switch_tab(&self, index: u32) -> Result<()> {
        lift(self.0.switch_tab(index))
    }

    /// Closes a tab other than the last.
    pub fn close_tab(&self, index: u32) -> Result<()> {
        lift(self.0.close_tab(index))
    }

    /// The message of the dialog that is open, if one is.
    pub fn dialog(&self) -> Option<String> {
        self.0.dialog()
    }

    /// Answers it. `text` is for a prompt.
    pub fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<()> {
        lift(self.0.answer_dialog(accept, text))
    }

    /// Runs `body` as an async function in the page. The manifest must set `evaluate_scripts`.
    pub fn evaluate(&self, body: &str, arguments: &[Value]) -> Result<Value> {
        decode(script::evaluate(self.0, body, &serde_json::to_string(arguments)?))
    }
}
