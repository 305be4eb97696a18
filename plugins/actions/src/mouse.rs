//! `click`, `hover`, `drag` and `scroll`.

use scrapehost_sdk::action_step::{Button, Click, Hit, Page, Patience, Point};
use scrapehost_sdk::{Error, Result, Value, json};
use serde::Deserialize;

use crate::{failure, present};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Offset {
    x: f64,
    y: f64,
}

impl From<Offset> for Point {
    fn from(Offset { x, y }: Offset) -> Self {
        Self { x, y }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClickStep {
    selector: String,
    button: String,
    click_count: u8,
    delay: u32,
    force: bool,
    position: Option<Offset>,
    retries: u32,
}

impl ClickStep {
    pub fn run(self, page: &Page) -> Result<Value> {
        let click = Click {
            button: match self.button.as_str() {
                "right" => Button::Right,
                "middle" => Button::Middle,
                _ => Button::Left,
            },
            count: self.click_count,
            hold_ms: self.delay,
            offset: self.position.map(Into::into),
            patience: if self.force { Patience::None } else { Patience::Operable },
            retries: self.retries,
        };
        page.click(&self.selector, click)?;
        page.settle()?;
        Ok(
            json!({"selector": self.selector, "button": self.button, "clickCount": self.click_count}),
        )
    }
}

#[derive(Deserialize)]
pub struct Hover {
    selector: String,
    force: bool,
    position: Option<Offset>,
}

impl Hover {
    pub fn run(self, page: &Page) -> Result<Value> {
        let patience = if self.force { Patience::None } else { Patience::Reachable };
        page.hover(&self.selector, self.position.map(Into::into), patience)?;
        Ok(json!({"selector": self.selector}))
    }
}

#[derive(Deserialize)]
pub struct Drag {
    selector: String,
    to: Option<String>,
    by: Option<Offset>,
    retries: u32,
}

impl Drag {
    pub fn check(&self) -> Result<()> {
        match self.to.is_some() == self.by.is_some() {
            true => Err(Error::invalid_input("a drag needs either `to` or `by`")),
            false => Ok(()),
        }
    }

    pub fn run(self, page: &Page) -> Result<Value> {
        // The end is checked before the start, so that nothing is picked up in vain.
        let end =
            self.to.as_ref().map(|to| page.hover(to, None, Patience::Reachable)).transpose()?;
        page.hover(&self.selector, None, Patience::Operable)?;
        // What is dragged often covers the end, which is therefore found while it still shows.
        let in_sight = end.as_ref().map(|(end, _)| end.hit_test(None, false)).transpose()?;
        let click = Click { retries: self.retries, ..Click::default() };
        let (_, start) = page.grab(&self.selector, click)?;
        let point = match (end, in_sight) {
            (Some((end, _)), Some(before)) => {
                page.mouse_move(Point { x: start.x + 6.0, y: start.y + 6.0 })?;
                let is_in_sight = matches!(before, Hit::At(_));
                match (end.hit_test(None, !is_in_sight)?, before) {
                    (Hit::At(point), _) | (Hit::Covered(_), Hit::At(point)) => point,
                    _ => {
                        return Err(failure(
                            "the place to drop went out of reach during the drag".into(),
                        ));
                    }
                }
            }
            _ => {
                let by = self.by.unwrap_or_default();
                Point { x: start.x + by.x, y: start.y + by.y }
            }
        };
        page.mouse_move(point)?;
        // Drop zones accept only after a move within them.
        page.mouse_move(point)?;
        page.mouse_up(1)?;
        page.settle()?;
        Ok(json!({"selector": self.selector, "to": self.to}))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scroll {
    to_element: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    direction: String,
    distance: f64,
    selector: Option<String>,
}

impl Scroll {
    pub fn run(self, page: &Page) -> Result<Value> {
        let mut result = json!({});
        if let Some(target) = &self.to_element {
            let (element, state) = present(page, target)?;
            element.scroll_into_view()?;
            // The marker at the end of an endless list has no size, and can still be scrolled to.
            if !state.visible {
                result["note"] = "the element is not visible".into();
            }
            result["toElement"] = target.as_str().into();
        } else if self.x.is_some() || self.y.is_some() {
            let wanted = Point { x: self.x.unwrap_or(0.0), y: self.y.unwrap_or(0.0) };
            page.scroll_to(wanted)?;
            let reached = page.scroll_position()?;
            if (wanted.x - reached.x).hypot(wanted.y - reached.y) > 2.0 {
                result["note"] =
                    "the page does not reach that far; to scroll a box in it, give `selector`"
                        .into();
            }
        } else {
            let moved = self.turn_wheel(page)?;
            result = json!({"direction": self.direction, "scrolled": moved.x.hypot(moved.y).round() as u64});
            if result["scrolled"] == 0 {
                result["note"] = "nothing moved: this is the end, or nothing here scrolls".into();
            }
        }
        page.settle()?;
        if let Ok(Point { x, y }) = page.scroll_position() {
            result["position"] = json!({"x": x as i64, "y": y as i64});
        }
        Ok(result)
    }

    fn turn_wheel(&self, page: &Page) -> Result<Point> {
        let (across, down) = match self.direction.as_str() {
            "up" => (0.0, -1.0),
            "left" => (-1.0, 0.0),
            "right" => (1.0, 0.0),
            _ => (0.0, 1.0),
        };
        let by = Point { x: across * self.distance, y: down * self.distance };
        if let Some(selector) = &self.selector {
            page.hover(selector, None, Patience::Reachable)?;
            return page.wheel(by);
        }
        let window = page.window_size()?;
        page.mouse_move(Point { x: window.x / 2.0, y: window.y / 2.0 })?;
        let moved = page.wheel(by)?;
        if moved.x != 0.0 || moved.y != 0.0 {
            return Ok(moved);
        }
        // A map or a frame in the middle of the window keeps the wheel to itself.
        let before = page.scroll_position()?;
        page.scroll_to(Point { x: before.x + by.x, y: before.y + by.y })?;
        let after = page.scroll_position()?;
        Ok(Point { x: after.x - before.x, y: after.y - before.y })
    }
}
