//! The mouse. Its events enter the browser as a real one's do, so pages see them as trusted.

use std::time::Duration;

use chromiumoxide::Method;
use chromiumoxide::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType as DragType, DispatchMouseEventParams,
    DispatchMouseEventType as MouseType, MouseButton, SetInterceptDragsParams,
};
use chromiumoxide::types::MethodId;
use scrapehost_model::page::{Button, Point};
use serde::Serialize;
use serde::de::IgnoredAny;
use tokio::time::{sleep, timeout};

use super::Tab;
use super::element::DRAW_TIMEOUT;
use crate::error::{BrowserError, Result};

/// Bounds the wait for a page that animates its own scrolling.
const MAX_SCROLL_DRAWINGS: u32 = 40;

/// Where the mouse is, and what it holds.
#[derive(Clone, Copy, Default)]
pub struct Pointer {
    at: Option<Point>,
    held: Option<Button>,
}

/// chromiumoxide's own type leaves out an empty list of items, which the browser requires.
#[derive(Serialize)]
struct DragEvent<'a> {
    r#type: DragType,
    #[serde(flatten)]
    at: Point,
    data: &'a serde_json::Value,
}

impl Method for DragEvent<'_> {
    fn identifier(&self) -> MethodId {
        DispatchDragEventParams::IDENTIFIER.into()
    }
}

/// A pause of a length that a person might make, in a range of milliseconds.
pub async fn hesitate(range: std::ops::Range<u64>) {
    sleep(Duration::from_millis(fastrand::u64(range))).await;
}

impl Tab {
    /// Sends an input event, and waits until the page has handled it, or has opened a dialog or
    /// closed the tab in response.
    pub async fn dispatch<C: Serialize + Method>(&self, event: C) -> Result<()> {
        // Input must not queue up behind a dialog that is open already.
        self.attend(async { Ok(()) }).await?;
        self.update(|state| state.shown_file = None);
        match self.attend(self.session.call_as::<IgnoredAny, _>(event)).await {
            Ok(_) | Err(BrowserError::DialogOpen { .. } | BrowserError::Closed) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub fn pointer_position(&self) -> Option<Point> {
        self.pointer.lock().at
    }

    /// Moves to `to`: like a hand if `human`, and otherwise at once unless a button is held.
    pub async fn move_mouse(&self, to: Point, human: bool) -> Result<()> {
        let Pointer { at, held } = *self.pointer.lock();
        let from = at.unwrap_or(Point { x: to.x * fastrand::f64(), y: to.y * fastrand::f64() });
        let distance = (to.x - from.x).hypot(to.y - from.y);
        let steps = match (human, held) {
            (true, _) if distance > 2.0 => (distance / 40.0).clamp(6.0, 18.0) as u32,
            // Pages start a drag only after the first few moves.
            (false, Some(_)) if distance > 2.0 => 6,
            _ => 1,
        };
        let bend = if human { (fastrand::f64() - 0.5) * 0.4 } else { 0.0 };
        for step in 1..=steps {
            let time = f64::from(step) / f64::from(steps);
            let along = time * time * (3.0 - 2.0 * time);
            let aside = bend * along * (1.0 - along);
            let (across, down) = (to.x - from.x, to.y - from.y);
            let x = from.x + across * along - down * aside;
            let y = from.y + down * along + across * aside;
            self.step_to(Point { x, y }, held).await?;
        }
        Ok(())
    }

    async fn step_to(&self, point: Point, held: Option<Button>) -> Result<()> {
        self.pointer.lock().at = Some(point);
        let dragged = self.state().drag.clone();
        match dragged.filter(|_| held.is_some()) {
            Some(data) => {
                for kind in [DragType::DragEnter, DragType::DragOver] {
                    self.dispatch(DragEvent { r#type: kind, at: point, data: &data }).await?;
                }
                Ok(())
            }
            None => self.dispatch(self.mouse_event(MouseType::MouseMoved, held, 0)).await,
        }
    }

    pub async fn mouse_down(&self, button: Button, clicks: u8) -> Result<()> {
        // The system would carry a native drag, out of the protocol's reach.
        self.session.send(SetInterceptDragsParams::new(true));
        self.update(|state| state.drag = None);
        self.pointer.lock().held = Some(button);
        self.dispatch(self.mouse_event(MouseType::MousePressed, Some(button), clicks)).await
    }

    /// Releases the button that is held, if one is.
    pub async fn mouse_up(&self, clicks: u8) -> Result<()> {
        let Some(button) = self.pointer.lock().held.take() else { return Ok(()) };
        let release = self.mouse_event(MouseType::MouseReleased, Some(button), clicks);
        let mut dragged = None;
        self.update(|state| dragged = state.drag.take());
        let released = match dragged {
            Some(data) => {
                let at = Point { x: release.x, y: release.y };
                self.dispatch(DragEvent { r#type: DragType::Drop, at, data: &data }).await
            }
            None => self.dispatch(release).await,
        };
        match released {
            // The press itself opened a dialog or closed the tab.
            Err(BrowserError::DialogOpen { .. } | BrowserError::Closed) => Ok(()),
            released => released,
        }
    }

    /// Turns the wheel, notch by notch if `human`. Returns how far what is under the mouse moved.
    pub async fn scroll_by_wheel(&self, by: Point, human: bool) -> Result<Point> {
        let at = self.pointer_position().unwrap_or_default();
        let before = self.scroll_offsets(Some(at)).await?;
        let notches = if human { (by.x.hypot(by.y) / 120.0).ceil().clamp(1.0, 15.0) } else { 1.0 };
        for _ in 0..notches as u32 {
            self.turn_wheel(Point { x: by.x / notches, y: by.y / notches }).await?;
            if human {
                hesitate(15..60).await;
            }
        }
        // The page learns of a scroll a drawing or two after the wheel has turned.
        let mut now = before;
        for look in 0..MAX_SCROLL_DRAWINGS {
            self.next_frame().await?;
            let last = std::mem::replace(&mut now, self.scroll_offsets(None).await?);
            if now == last && (now != before || look > 2) {
                break;
            }
        }
        Ok(Point { x: now.x - before.x, y: now.y - before.y })
    }

    /// The sum of the scroll offsets of the frames, and of the boxes under a point of the top one.
    /// Without a point, they are the same boxes as last time.
    async fn scroll_offsets(&self, at: Option<Point>) -> Result<Point> {
        let mut sum: Point = self
            .attend(async { self.top_world().await?.call("scrollOffsets", (at,)).await })
            .await?;
        for frame in self.frames_below(&self.id) {
            let asking = async { self.world(&frame).await?.call::<Point>("viewport", ()).await };
            if let Ok(Ok(offset)) = timeout(DRAW_TIMEOUT, asking).await {
                sum = Point { x: sum.x + offset.x, y: sum.y + offset.y };
            }
        }
        Ok(sum)
    }

    async fn turn_wheel(&self, by: Point) -> Result<()> {
        let event = self.mouse_event(MouseType::MouseWheel, None, 0);
        self.dispatch(DispatchMouseEventParams {
            delta_x: Some(by.x),
            delta_y: Some(by.y),
            ..event
        })
        .await
    }

    fn mouse_event(
        &self,
        kind: MouseType,
        button: Option<Button>,
        clicks: u8,
    ) -> DispatchMouseEventParams {
        let Pointer { at, held } = *self.pointer.lock();
        let Point { x, y } = at.unwrap_or_default();
        let name_and_bit = |button| match button {
            Button::Left => (MouseButton::Left, 1),
            Button::Right => (MouseButton::Right, 2),
            Button::Middle => (MouseButton::Middle, 4),
        };
        DispatchMouseEventParams {
            button: button.map(|button| name_and_bit(button).0),
            buttons: held.map(|button| name_and_bit(button).1),
            // A real mouse reports this pressure while a button is down.
            force: held.map(|_| 0.5),
            click_count: Some(clicks.into()),
            ..DispatchMouseEventParams::new(kind, x, y)
        }
    }
}
