//! The built-in step types. Each checks that what it did took effect, or fails saying why not.
//!
//! The host has checked each step against `plugin.toml`, and has filled in its defaults.

mod choose;
mod keyboard;
mod look;
mod mouse;
mod travel;
mod wait;

use scrapehost_sdk::action_step::{ActionStep, Element, Page, State};
use scrapehost_sdk::{Error, ErrorKind, Result, Value, export_action_step};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Step {
    Click(mouse::ClickStep),
    Hover(mouse::Hover),
    Drag(mouse::Drag),
    Scroll(mouse::Scroll),
    Type(keyboard::Type),
    Press(keyboard::Press),
    Select(choose::Select),
    Check(choose::Check),
    Upload(choose::Upload),
    Wait(wait::Wait),
    Navigate(travel::Navigate),
    Back,
    Dialog(travel::Dialog),
    Tab(travel::Tab),
    Snapshot(Value),
    Screenshot(look::Screenshot),
    ExecuteJavaScript(look::Script),
}

impl ActionStep for Step {
    fn check(&self) -> Result<()> {
        match self {
            Self::Drag(step) => step.check(),
            Self::Select(step) => step.check(),
            Self::Wait(step) => step.check(),
            Self::ExecuteJavaScript(step) => step.check(),
            _ => Ok(()),
        }
    }

    fn run(self, page: &Page) -> Result<Value> {
        match self {
            Self::Click(step) => step.run(page),
            Self::Hover(step) => step.run(page),
            Self::Drag(step) => step.run(page),
            Self::Scroll(step) => step.run(page),
            Self::Type(step) => step.run(page),
            Self::Press(step) => step.run(page),
            Self::Select(step) => step.run(page),
            Self::Check(step) => step.run(page),
            Self::Upload(step) => step.run(page),
            Self::Wait(step) => step.run(page),
            Self::Navigate(step) => step.run(page),
            Self::Back => travel::back(page),
            Self::Dialog(step) => step.run(page),
            Self::Tab(step) => step.run(page),
            Self::Snapshot(options) => page.snapshot(&options),
            Self::Screenshot(step) => step.run(page),
            Self::ExecuteJavaScript(step) => step.run(page),
        }
    }
}

export_action_step!(Step);

/// How many looks at the page, of at most a tenth of a second each, a step gives something that is
/// due at once. Waiting out the whole timeout would only delay the news of a mistake.
const BRIEF_LOOKS: u32 = 20;

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Other, message)
}

/// Whether `condition` holds now, or comes to within a moment.
fn briefly(page: &Page, mut condition: impl FnMut() -> Result<bool>) -> Result<bool> {
    for _ in 0..BRIEF_LOOKS {
        if condition()? {
            return Ok(true);
        }
        if !page.next_change()? {
            break;
        }
    }
    condition()
}

/// The state of an element that has been acted on. `None` if the page answered by replacing it,
/// leaving or opening a dialog, so that there is nothing to read back.
fn state_after(page: &Page, element: &Element) -> Result<Option<State>> {
    match element.state() {
        Err(error) if error.kind == ErrorKind::NotFound || page.dialog().is_some() => Ok(None),
        state => state.map(Some),
    }
}

/// Waits for `selector` to match, and gives its element and its state.
fn present(page: &Page, selector: &str) -> Result<(Element, State)> {
    page.wait_on(selector, "in the page", |element| element.state().map(Ok))
}
