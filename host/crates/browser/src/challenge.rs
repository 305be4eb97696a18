//! Gets past a Cloudflare challenge as a visitor does: by waiting, and by ticking its box.

use std::time::Duration;

use scrapehost_model::page::{Button, Hit, Point};
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout_at};

use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::tab::element::Element;
use crate::tab::input::hesitate;
use crate::tab::state::Stage;

const MAX_CLICKS: u32 = 3;
const POLL: Duration = Duration::from_millis(200);
/// How long the widget gets to judge a click before the next.
const VERDICT_TIME: Duration = Duration::from_secs(6);
/// How long a challenge gets to pass by itself, or to show a box.
const INTERSTITIAL_TIME: Duration = Duration::from_secs(30);
/// A page may load the widget's script and never show the widget.
const EMBEDDED_TIME: Duration = Duration::from_secs(8);
/// After this long, a widget in which no checkbox is found is clicked where it draws one.
const BLIND_AFTER: Duration = Duration::from_secs(4);
const DRAWN_BOX: Point = Point { x: 27.0, y: 26.0 };
const WIDGET_URLS: [&str; 3] =
    ["/cdn-cgi/challenge-platform/", "challenges.cloudflare.com", "turnstile"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    NoChallenge,
    Passed,
    Failed,
}

/// What a page shows of a challenge.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Signs {
    interstitial: bool,
    embedded: bool,
    has_token_field: bool,
    has_token: bool,
}

struct Solver<'a> {
    tab: &'a Tab,
    started: Instant,
    last_click: Option<Instant>,
    clicks: u32,
    /// The document in which a challenge was first seen, and whether it stood in for the page.
    first_seen: Option<(u64, bool)>,
}

/// Works on the challenge in `tab`, if there is one, until `deadline` at the latest.
pub async fn solve(tab: &Tab, deadline: Instant) -> Result<Outcome> {
    let mut solver =
        Solver { tab, started: Instant::now(), last_click: None, clicks: 0, first_seen: None };
    let solving = async {
        loop {
            tab.reach(Stage::Parsed, deadline).await?;
            match solver.step().await {
                Ok(Some(outcome)) => return Ok(outcome),
                // Challenges reload themselves and their frames.
                Ok(None) | Err(BrowserError::Navigated | BrowserError::Stale { .. }) => {}
                Err(error) => return Err(error),
            }
            sleep(POLL).await;
        }
    };
    timeout_at(deadline, solving).await.unwrap_or(Ok(Outcome::Failed))
}

impl Solver<'_> {
    async fn step(&mut self) -> Result<Option<Outcome>> {
        let signs: Signs = self.tab.top_world().await?.call("challenge", ()).await?;
        let frames = self.widget_frames(signs.interstitial || signs.embedded);
        let document = self.tab.state().documents;
        let has_widget = signs.embedded || !frames.is_empty();
        if !signs.interstitial && (!has_widget || signs.has_token) {
            return Ok(Some(self.first_seen.map_or(Outcome::NoChallenge, |_| Outcome::Passed)));
        }
        let (first_document, was_interstitial) =
            *self.first_seen.get_or_insert((document, signs.interstitial));
        if !signs.interstitial && (was_interstitial || document != first_document) {
            return Ok(Some(Outcome::Passed));
        }
        let checkbox = self.checkbox(&frames).await?;
        // With no field for a token, a box that stays ticked or goes away is the only sign.
        if self.clicks > 0 && !signs.interstitial && !signs.has_token_field && checkbox.is_none() {
            sleep(POLL * 2).await;
            return Ok(Some(Outcome::Passed));
        }
        if self.last_click.is_some_and(|at| at.elapsed() < VERDICT_TIME) {
            return Ok(None);
        }
        let click_timeout = if signs.interstitial { INTERSTITIAL_TIME } else { EMBEDDED_TIME };
        if self.clicks == MAX_CLICKS
            || self.last_click.unwrap_or(self.started).elapsed() > click_timeout
        {
            let is_unshown = !signs.interstitial && frames.is_empty() && !signs.has_token_field;
            return Ok(Some(if is_unshown { Outcome::NoChallenge } else { Outcome::Failed }));
        }
        let hit = match (checkbox, frames.iter().find(|(_, is_named)| *is_named)) {
            (Some(checkbox), _) => checkbox.hit_test(None, true).await?,
            (None, Some((frame, _))) if self.started.elapsed() > BLIND_AFTER => {
                let root = self.tab.query_frame(frame, ":root", 1).await?;
                let Some(root) = root.first() else { return Ok(None) };
                let Some(owner) = root.owners().await?.into_iter().next() else { return Ok(None) };
                owner.hit_test(Some(DRAWN_BOX), true).await?
            }
            _ => return Ok(None),
        };
        if let Hit::At(point) = hit {
            self.click(point).await?;
        }
        Ok(None)
    }

    /// The frames that may be the widget, and whether their URL says so. Only a page that is
    /// nothing but a challenge has its other frames tried: elsewhere, a checkbox may mean anything.
    fn widget_frames(&self, has_signs: bool) -> Vec<(String, bool)> {
        let frames = self.tab.frames_below(&self.tab.id);
        let state = self.tab.state();
        let is_wall = has_signs && self.first_seen.is_some_and(|(_, interstitial)| interstitial);
        let is_named = |id: &String| {
            let url = state.frames.get(id).map_or("", |frame| &frame.url);
            WIDGET_URLS.iter().any(|part| url.contains(part))
        };
        let named = frames.into_iter().map(|id| (is_named(&id), id));
        named.filter(|(named, _)| *named || is_wall).map(|(named, id)| (id, named)).collect()
    }

    async fn checkbox(&self, frames: &[(String, bool)]) -> Result<Option<Element>> {
        let unticked =
            "input[type=checkbox]:not(:checked), [role=checkbox]:not([aria-checked=true])";
        for (frame, _) in frames {
            if let Some(checkbox) = self.tab.query_frame(frame, unticked, 1).await?.pop() {
                return Ok(Some(checkbox));
            }
        }
        Ok(None)
    }

    async fn click(&mut self, point: Point) -> Result<()> {
        let jitter = || fastrand::f64() * 2.0 - 1.0;
        self.tab.move_mouse(Point { x: point.x + jitter(), y: point.y + jitter() }, true).await?;
        hesitate(60..160).await;
        self.tab.mouse_down(Button::Left, 1).await?;
        hesitate(100..200).await;
        (self.clicks, self.last_click) = (self.clicks + 1, Some(Instant::now()));
        self.tab.mouse_up(1).await
    }
}
