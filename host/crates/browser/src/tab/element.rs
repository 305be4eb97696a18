//! An element in any frame of a tab: finding it, asking about it, and finding where to press it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use scrapehost_model::page::{Hit, Point};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Tab;
use super::content::FRAME_TIMEOUT;
use super::screenshot::Area;
use super::world::World;
use crate::error::{BrowserError, Result};

/// Where to bring an element, in turn, until nothing covers it. A sticky bar covers some places only.
const ALIGNMENTS: [&str; 3] = ["center", "end", "start"];
/// Frames that are out of sight are not drawn, and their scripts wait for ever for the next drawing.
pub const DRAW_TIMEOUT: Duration = Duration::from_millis(150);

/// What a snapshot showed of an element. Its ref is good only while these hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Shown {
    pub role: String,
    pub name: String,
    pub row: String,
}

/// A handle to one element of one document.
#[derive(Clone)]
pub struct Element {
    pub tab: Tab,
    pub world: Arc<World>,
    pub id: u32,
    pub shown: Option<Shown>,
    /// The ref or selector that it was found by.
    pub label: Arc<str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Outcome<T> {
    Value(T),
    Stale(String),
}

impl Tab {
    /// The first `limit` matches: in the top document, then its shadow roots, then its frames.
    pub async fn query(&self, selector: &str, limit: usize) -> Result<Vec<Element>> {
        if limit == 1 {
            // Most selectors match in plain sight, which needs no survey.
            let found = self.query_in(self.top_world().await?, selector, limit).await?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let mut found = self.query_frame(&self.id, selector, limit).await?;
        if found.len() < limit {
            let frames = self.frames_below(&self.id);
            let searches = frames
                .iter()
                .map(|frame| timeout(FRAME_TIMEOUT, self.query_frame(frame, selector, limit)));
            let searches: Vec<_> = searches.collect();
            found.extend(join_all(searches).await.into_iter().flatten().flatten().flatten());
        }
        found.truncate(limit);
        Ok(found)
    }

    pub async fn query_frame(
        &self,
        id: &str,
        selector: &str,
        limit: usize,
    ) -> Result<Vec<Element>> {
        self.query_in(self.surveyed_world(id).await?, selector, limit).await
    }

    async fn query_in(
        &self,
        world: Arc<World>,
        selector: &str,
        limit: usize,
    ) -> Result<Vec<Element>> {
        let ids: Option<Vec<u32>> = world.call("query", (selector, limit)).await?;
        let ids = ids.ok_or_else(|| BrowserError::Selector(selector.into()))?;
        let label: Arc<str> = format!("`{selector}`").into();
        let element = |id| Element {
            tab: self.clone(),
            world: world.clone(),
            id,
            shown: None,
            label: label.clone(),
        };
        Ok(ids.into_iter().map(element).collect())
    }

    /// The frames within a frame that hold a page, outermost first.
    pub fn frames_below(&self, id: &str) -> Vec<String> {
        let state = self.state();
        let mut frames = state.children(id);
        let mut next = 0;
        while let Some(frame) = frames.get(next) {
            frames.extend(state.children(frame));
            next += 1;
        }
        frames.retain(|id| state.frames.get(id).is_some_and(|frame| !frame.is_error));
        frames
    }
}

impl Element {
    pub fn stale(&self, reason: impl Into<String>) -> BrowserError {
        BrowserError::Stale { target: self.label.to_string(), reason: reason.into() }
    }

    /// Calls one of the agent's functions of an element, if this one still is what it was.
    pub async fn call<T: DeserializeOwned>(&self, name: &str, rest: impl Serialize) -> Result<T> {
        let mut arguments = vec![json!(self.id), json!(self.shown)];
        if let Value::Array(rest) = json!(rest) {
            arguments.extend(rest);
        }
        let outcome = match self.tab.shows(&self.world) {
            true => self.tab.attend(self.world.call(name, arguments)).await,
            false => Err(BrowserError::Navigated),
        };
        match outcome {
            Ok(Outcome::Value(value)) => Ok(value),
            Ok(Outcome::Stale(reason)) => Err(self.stale(reason)),
            Err(BrowserError::Navigated) => Err(self.stale("the page has navigated")),
            Err(error) => Err(error),
        }
    }

    /// The frame elements around this one, innermost first.
    pub async fn owners(&self) -> Result<Vec<Element>> {
        let mut owners = Vec::new();
        let mut frame_id = self.world.frame_id.clone();
        loop {
            let parent = self.tab.state().frames.get(&frame_id).and_then(|f| f.parent.clone());
            let Some(parent) = parent else { return Ok(owners) };
            let world = self.tab.attend(self.tab.surveyed_world(&parent)).await?;
            let id = world.owner_of(&frame_id).await?;
            owners.push(Element { world, id, shown: None, ..self.clone() });
            frame_id = parent;
        }
    }

    pub async fn is_visible(&self) -> Result<bool> {
        Ok(self.call("isVisible", ()).await? && self.are_frames_visible().await?)
    }

    pub async fn are_frames_visible(&self) -> Result<bool> {
        for owner in self.owners().await? {
            if !owner.call::<bool>("isVisible", ()).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether it keeps its place from one drawing to the next, as do the frames around it.
    pub async fn is_still(&self) -> Result<bool> {
        let mut elements = self.owners().await?;
        elements.push(self.clone());
        let watches: Vec<_> = elements
            .iter()
            .map(|element| timeout(DRAW_TIMEOUT, element.call("isStill", ())))
            .collect();
        let watched = join_all(watches).await.into_iter().map(|still| still.unwrap_or(Ok(true)));
        Ok(watched.collect::<Result<Vec<bool>>>()?.into_iter().all(|still| still))
    }

    pub async fn scroll_into_view(&self) -> Result<()> {
        self.call::<()>("scrollIntoView", ()).await?;
        self.await_scroll().await
    }

    /// A scroll reaches the frames above in other processes, and their hit tests, a drawing later.
    async fn await_scroll(&self) -> Result<()> {
        if self.world.session != self.tab.session {
            self.tab.await_hit_tests().await?;
        }
        Ok(())
    }

    /// Where a press would reach it, in the window's coordinates.
    pub async fn hit_test(&self, offset: Option<Point>, scroll: bool) -> Result<Hit> {
        let owners = self.owners().await?;
        let mut hit = self.aim(&owners, offset, None).await?;
        for alignment in ALIGNMENTS.into_iter().filter(|_| scroll) {
            if matches!(hit, Hit::At(_) | Hit::Hidden) {
                return Ok(hit);
            }
            hit = self.aim(&owners, offset, Some(alignment)).await?;
        }
        Ok(hit)
    }

    async fn aim(
        &self,
        owners: &[Element],
        offset: Option<Point>,
        alignment: Option<&str>,
    ) -> Result<Hit> {
        let hit = self.call("aim", (offset, alignment)).await?;
        if alignment.is_some() {
            self.await_scroll().await?;
        }
        through(owners, "throughFrame", hit).await
    }

    /// [`Self::hit_test`], with its covers transparent to the pointer until `lifted` is dropped.
    pub async fn force(&self, offset: Option<Point>, lifted: &Lifted) -> Result<Hit> {
        let owners = self.owners().await?;
        lifted.0.lock().extend(owners.iter().chain([self]).map(|element| element.world.clone()));
        let hit = self.call("forceAim", (offset,)).await?;
        let hit = through(&owners, "forceThroughFrame", hit).await?;
        // A cover may be a frame in another process.
        self.tab.await_hit_tests().await?;
        Ok(hit)
    }

    /// Its box, in the window's coordinates.
    pub async fn area(&self) -> Result<Area> {
        let [mut near, mut far]: [Point; 2] = self.call("corners", ()).await?;
        for owner in self.owners().await? {
            near = owner.call("fromFrame", (near,)).await?;
            far = owner.call("fromFrame", (far,)).await?;
        }
        Ok(Area { x: near.x, y: near.y, width: far.x - near.x, height: far.y - near.y })
    }
}

/// Carries a hit out through the frames around it, with the agent's function `name`.
async fn through(owners: &[Element], name: &str, mut hit: Hit) -> Result<Hit> {
    for owner in owners {
        let Hit::At(point) = hit else { break };
        hit = owner.call(name, (point,)).await?;
    }
    Ok(hit)
}

/// The documents in which covers let the pointer through. Dropping it puts them back.
#[derive(Default)]
pub struct Lifted(Mutex<Vec<Arc<World>>>);

impl Drop for Lifted {
    fn drop(&mut self) {
        self.0.lock().iter().for_each(|world| world.notify("restoreCovers"));
    }
}

impl Tab {
    /// The browser chooses the process that gets a press by what was last drawn.
    async fn await_hit_tests(&self) -> Result<()> {
        self.next_frame().await?;
        self.next_frame().await
    }

    /// Waits until the page has been drawn again.
    pub async fn next_frame(&self) -> Result<()> {
        let drawing = async { self.top_world().await?.call("nextFrame", ()).await };
        match timeout(DRAW_TIMEOUT, self.attend(drawing)).await {
            Ok(Err(BrowserError::Navigated)) | Err(_) => Ok(()),
            Ok(drawn) => drawn,
        }
    }
}
