//! Waiting for an element and clicking it, built from the primitives.

use super::{Button, Element, Hit, Page, Point};
use crate::{Error, ErrorKind, Result};

/// How a click is made.
#[derive(Debug, Clone, Copy)]
pub struct Click {
    /// Which button.
    pub button: Button,
    /// 2 for a double click.
    pub count: u8,
    /// How long the button is held.
    pub hold_ms: u32,
    /// Where, from the element's corner. Without one, any point that reaches it.
    pub offset: Option<Point>,
    /// What is waited for first.
    pub patience: Patience,
    /// How many times to aim again after the page moved under the pointer.
    pub retries: u32,
}

impl Default for Click {
    fn default() -> Self {
        let patience = Patience::Operable;
        Self { button: Button::Left, count: 1, hold_ms: 0, offset: None, patience, retries: 1 }
    }
}

/// What an element must be before the mouse is put on it. It must always be uncovered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// Visible, still and enabled.
    Operable,
    /// Visible and still.
    Reachable,
    /// There, and nothing more is waited for.
    None,
}

impl Page<'_> {
    /// Tries `attempt` each time the page changes. It gives a value, or says what is in the way,
    /// and the last such answer is in the error when time runs out. `goal` follows "waiting for".
    pub fn wait_until<T>(
        &self,
        goal: &str,
        mut attempt: impl FnMut() -> Result<Result<T, String>>,
    ) -> Result<T> {
        loop {
            let obstacle = match attempt()? {
                Ok(value) => return Ok(value),
                Err(obstacle) => obstacle,
            };
            if !self.next_change()? {
                let message = format!("timed out waiting for {goal}: {obstacle}");
                return Err(Error::new(ErrorKind::Timeout, message));
            }
        }
    }

    /// [`Self::wait_until`] for the element of `target`. A selector is matched again if the page
    /// replaces its element, and a ref never is.
    pub fn wait_on<T>(
        &self,
        target: &str,
        condition: &str,
        mut attempt: impl FnMut(&Element) -> Result<Result<T, String>>,
    ) -> Result<(Element, T)> {
        self.wait_until(&format!("`{target}` to be {condition}"), || {
            let Some(element) = self.find(target)? else {
                return Ok(Err("no element matches".into()));
            };
            match attempt(&element) {
                Err(error) if error.kind == ErrorKind::NotFound && !is_ref(target) => {
                    Ok(Err("the page keeps replacing it".into()))
                }
                outcome => Ok(outcome?.map(|value| (element, value))),
            }
        })
    }

    /// Puts the mouse on `target`, once it can be pressed there.
    pub fn hover(
        &self,
        target: &str,
        offset: Option<Point>,
        patience: Patience,
    ) -> Result<(Element, Point)> {
        let condition = if patience == Patience::Operable { "clickable" } else { "reachable" };
        self.wait_on(target, condition, |element| {
            match self.approach(element, offset, patience)? {
                Err(obstacle) if patience == Patience::None => Err(Error::new(
                    ErrorKind::Other,
                    format!("`{target}` cannot be reached: {obstacle}"),
                )),
                outcome => Ok(outcome),
            }
        })
    }

    fn approach(
        &self,
        element: &Element,
        offset: Option<Point>,
        patience: Patience,
    ) -> Result<Result<Point, String>> {
        if patience == Patience::Operable && !element.state()?.enabled {
            return Ok(Err("it is disabled".into()));
        }
        let mut aimed = reached(element.hit_test(offset, true)?);
        // The pointer's arrival can itself move the element, or open something over it.
        for _ in 0..3 {
            let Ok(point) = aimed else { return Ok(aimed) };
            self.mouse_move(point)?;
            if patience != Patience::None && !element.is_still()? {
                break;
            }
            aimed = reached(element.hit_test(offset, false)?);
            if aimed.as_ref().is_ok_and(|now| patience == Patience::None || is_near(*now, point)) {
                return Ok(Ok(point));
            }
        }
        Ok(Err("it keeps moving".into()))
    }

    /// Presses a button on `target` and keeps it down. No other element receives the press.
    pub fn grab(&self, target: &str, click: Click) -> Result<(Element, Point)> {
        self.press(target, click).map(|(element, point, _)| (element, point))
    }

    /// [`Self::grab`], and whether the element needs the release too.
    fn press(&self, target: &str, click: Click) -> Result<(Element, Point, bool)> {
        let mut retries = click.retries;
        loop {
            let (element, point) = self.hover(target, click.offset, click.patience)?;
            // An element that has just gone is caught by the press, which then misses.
            let state = element.state().ok();
            if state.as_ref().is_some_and(|state| !state.enabled) {
                return Err(Error::new(ErrorKind::Other, format!("`{target}` is disabled")));
            }
            match self.mouse_down(click.button, 1, Some(&element))? {
                None => return Ok((element, point, state.is_some_and(|it| it.needs_click))),
                Some(_) if retries > 0 => retries -= 1,
                Some(cause) => {
                    let message = format!("the press did not reach `{target}`: {cause}");
                    return Err(Error::new(ErrorKind::Other, message)
                        .with_hint("take a new snapshot and try again"));
                }
            }
        }
    }

    /// Clicks `target`. Call [`Self::settle`] afterwards to wait for what that sets off.
    pub fn click(&self, target: &str, click: Click) -> Result<Element> {
        let (element, mut point, needs_click) = self.press(target, click)?;
        for nth in 1..=click.count {
            if nth > 1
                && let Some(cause) = self.mouse_down(click.button, nth, Some(&element))?
            {
                let message =
                    format!("click {nth} of {} did not reach `{target}`: {cause}", click.count);
                return Err(Error::new(ErrorKind::Other, message));
            }
            if click.hold_ms > 0 {
                self.pause(click.hold_ms);
            }
            // A press takes the focus from a field, whose error message may then push the element
            // away. Released where it was, the button would click nothing.
            let aimed = match element.hit_test(click.offset, false) {
                Ok(hit) => reached(hit),
                Err(error) if error.kind == ErrorKind::NotFound => Err("it was replaced".into()),
                // The press opened a dialog or closed the tab.
                Err(_) => Ok(point),
            };
            if let Ok(now) = aimed
                && !is_near(now, point)
            {
                self.mouse_move(now)?;
                point = now;
            }
            self.mouse_up(nth)?;
            if let Err(cause) = aimed
                && needs_click
                && click.button == Button::Left
            {
                let message =
                    format!("`{target}` was pressed but not clicked: before the release, {cause}");
                return Err(Error::new(ErrorKind::Other, message)
                    .with_hint("take a snapshot to see what the press did"));
            }
        }
        Ok(element)
    }
}

fn is_ref(target: &str) -> bool {
    target.trim_start().starts_with('@')
}

fn is_near(a: Point, b: Point) -> bool {
    (a.x - b.x).hypot(a.y - b.y) < 3.0
}

fn reached(hit: Hit) -> Result<Point, String> {
    match hit {
        Hit::At(point) => Ok(point),
        Hit::Covered(cover) => Err(format!("it is covered by {cover}")),
        Hit::Hidden => Err("it is not visible".into()),
        Hit::Outside => Err("it is outside the window, and scrolling does not bring it in".into()),
    }
}
