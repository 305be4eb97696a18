//! The primitives that a step's plugin calls.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::HandleJavaScriptDialogParams;
use futures_util::future::join_all;
use scrapehost_model::page::{
    self as model, Button, ElementId, Hit, LoadState, PageResult, Point, Selection, async_trait,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::{GRACE, Step};
use crate::ScreenshotOptions;
use crate::error::{BrowserError, Result};
use crate::journal::Notice;
use crate::page::{keyboard, press, script, upload};
use crate::tab::Tab;
use crate::tab::content::FRAME_TIMEOUT;
use crate::tab::input::hesitate;
use crate::tab::state::Stage;

/// Handles that a plugin may hold at once.
const MAX_ELEMENTS: usize = 5_000;
/// A person's pace would make a long text take minutes, so it is typed within about this time.
const HUMAN_TYPING_MS: u64 = 6_000;
/// Menus close if the pointer strays on its way to a nearby item, so short moves go straight there.
const HUMAN_MOVE_FROM: f64 = 200.0;

#[async_trait]
impl model::Page for Step {
    fn url(&self) -> String {
        self.page.url()
    }

    async fn window_size(&self) -> PageResult<Point> {
        let tab = self.tab();
        self.bounded(tab.attend(tab.viewport()))
            .await
            .map(|area| Point { x: area.width, y: area.height })
    }

    async fn scroll_position(&self) -> PageResult<Point> {
        self.ask_page("viewport", json!([])).await
    }

    async fn find(&self, target: &str, limit: usize) -> PageResult<Vec<ElementId>> {
        let tab = self.tab();
        let finding = async {
            loop {
                match self.page.find(&tab, target, limit.min(MAX_ELEMENTS + 1)).await {
                    Err(BrowserError::Navigated) => tab.pause_for_change().await?,
                    found => return found,
                }
            }
        };
        let found = self.bounded(finding).await?;
        let mut progress = self.progress.lock();
        if progress.elements.len() + found.len() > MAX_ELEMENTS {
            let advice =
                format!("a step may hold {MAX_ELEMENTS} elements at once; use a narrower selector");
            return Err(BrowserError::Invalid(advice).into());
        }
        let ids = progress.last_id + 1..=progress.last_id + found.len() as u32;
        progress.last_id = *ids.end();
        progress.elements.extend(ids.clone().zip(found));
        Ok(ids.collect())
    }

    async fn shows_text(&self, text: &str) -> PageResult<bool> {
        let tab = &self.tab();
        let frames = [vec![tab.id.clone()], tab.frames_below(&tab.id)].concat();
        let search = |frame: String| async move {
            let searching =
                async { tab.surveyed_world(&frame).await?.call("showsText", (text,)).await };
            matches!(timeout(FRAME_TIMEOUT, searching).await, Ok(Ok(true)))
        };
        let searches: Vec<_> = frames.into_iter().map(search).collect();
        self.bounded(tab.attend(async { Ok(join_all(searches).await.contains(&true)) })).await
    }

    fn release(&self, element: ElementId) {
        self.progress.lock().elements.remove(&element);
    }

    async fn state(&self, element: ElementId) -> PageResult<Value> {
        let mut state: Value = self.ask(element, "inspect", json!([])).await?;
        if state["visible"] == true
            && !self.bounded(self.element(element)?.are_frames_visible()).await?
        {
            state["visible"] = false.into();
        }
        Ok(state)
    }

    async fn text(&self, element: ElementId) -> PageResult<String> {
        self.ask(element, "text", json!([])).await
    }

    async fn attribute(&self, element: ElementId, name: &str) -> PageResult<Option<String>> {
        self.ask(element, "attribute", json!([name])).await
    }

    async fn hit_test(
        &self,
        element: ElementId,
        offset: Option<Point>,
        scroll: bool,
    ) -> PageResult<Hit> {
        let element = self.element(element)?;
        match self.bounded(element.hit_test(offset, scroll)).await? {
            Hit::Covered(cover) if self.grants.forces => {
                let hit = self.bounded(element.force(offset, &self.lifted)).await?;
                if !matches!(hit, Hit::At(_)) {
                    return Ok(Hit::Covered(cover));
                }
                element.tab.note(Notice::Forced { cover });
                Ok(hit)
            }
            hit => Ok(hit),
        }
    }

    async fn is_still(&self, element: ElementId) -> PageResult<bool> {
        self.bounded(self.element(element)?.is_still()).await
    }

    async fn scroll_into_view(&self, element: ElementId) -> PageResult {
        self.bounded(self.element(element)?.scroll_into_view()).await
    }

    async fn focus(&self, element: ElementId, selection: Selection) -> PageResult {
        self.ask::<()>(element, "focus", json!([selection])).await?;
        self.commit_to(element);
        Ok(())
    }

    async fn set_value(&self, element: ElementId, value: &str) -> PageResult<bool> {
        self.ask(element, "setValue", json!([value])).await
    }

    async fn mark_options(
        &self,
        element: ElementId,
        indexes: &[u32],
        announce: bool,
    ) -> PageResult {
        self.ask(element, "markOptions", json!([indexes, announce])).await
    }

    async fn mouse_move(&self, to: Point) -> PageResult {
        let tab = self.tab();
        let is_far = |from: Point| (to.x - from.x).hypot(to.y - from.y) > HUMAN_MOVE_FROM;
        self.bounded(
            tab.move_mouse(to, self.page.human && tab.pointer_position().is_none_or(is_far)),
        )
        .await
    }

    async fn mouse_down(
        &self,
        button: Button,
        clicks: u8,
        target: Option<ElementId>,
    ) -> PageResult<Option<String>> {
        let Some(id) = target else {
            return self.bounded(self.tab().mouse_down(button, clicks)).await.map(|()| None);
        };
        let miss = self.bounded(press::press_on(&self.element(id)?, button, clicks)).await?;
        if miss.is_none() {
            self.commit_to(id);
        }
        Ok(miss)
    }

    async fn mouse_up(&self, clicks: u8) -> PageResult {
        if self.page.human {
            hesitate(40..110).await;
        }
        self.bounded(self.tab().mouse_up(clicks)).await
    }

    async fn wheel(&self, by: Point) -> PageResult<Point> {
        self.bounded(self.tab().scroll_by_wheel(by, self.page.human)).await
    }

    async fn scroll_to(&self, position: Point) -> PageResult {
        self.ask_page("scrollTo", json!([position])).await
    }

    async fn press_keys(&self, keys: &str) -> PageResult {
        self.bounded(keyboard::press(&self.tab(), keys)).await
    }

    async fn type_text(&self, text: &str, delay_ms: u32) -> PageResult {
        let (tab, text) = (self.tab(), text.replace("\r\n", "\n"));
        let pace =
            if self.page.human { (HUMAN_TYPING_MS / text.len().max(1) as u64).min(90) } else { 0 };
        for character in text.chars() {
            let pause = Duration::from_millis(
                u64::from(delay_ms).max(fastrand::u64(pace / 2..=pace * 3 / 2)),
            );
            // Typing is progress, and not waiting.
            let started = Instant::now();
            self.bounded(keyboard::type_character(&tab, character, pause)).await?;
            self.progress.lock().deadline += started.elapsed();
        }
        Ok(())
    }

    async fn set_files(
        &self,
        input: Option<ElementId>,
        paths: &[String],
    ) -> PageResult<Vec<String>> {
        if !paths.iter().all(|path| self.grants.named.contains(path)) {
            return Err(BrowserError::Denied(
                "a plugin may upload only files that the step names".into(),
            )
            .into());
        }
        let folder = self.grants.upload_dir.as_deref();
        let files = paths
            .iter()
            .map(|path| upload::upload_path(folder, path))
            .collect::<Result<Vec<_>>>()?;
        let input = input.map(|id| self.element(id)).transpose()?;
        self.bounded(upload::give(&self.tab(), input.as_ref(), &files)).await?;
        Ok(files
            .iter()
            .filter_map(|file| Some(file.file_name()?.to_string_lossy().into()))
            .collect())
    }

    async fn navigate(&self, url: &str, until: LoadState) -> PageResult {
        let (tab, url) = (self.tab(), self.destination(url)?);
        script::interrupt_if_busy(&tab).await;
        let deadline = self.deadline();
        tab.navigate(&url, None, self.time_left()).await?;
        tab.update(|state| state.shown_file = state.file.clone());
        let is_ready = match until {
            LoadState::Commit => true,
            LoadState::DomContentLoaded => tab.reach(Stage::Parsed, deadline).await?,
            LoadState::Load => tab.reach(Stage::Loaded, deadline).await?,
            LoadState::NetworkIdle => {
                tab.reach(Stage::Loaded, deadline).await? && tab.network_idle(deadline).await?
            }
        };
        let what = format!("{} to reach the state {until:?}", tab.url());
        if is_ready {
            Ok(())
        } else {
            Err(BrowserError::Timeout { what, after: self.limit }.into())
        }
    }

    async fn back(&self) -> PageResult {
        self.bounded(self.tab().go_back()).await
    }

    async fn next_change(&self) -> PageResult<bool> {
        if Instant::now() >= self.deadline() {
            return Ok(false);
        }
        match self.tab().pause_for_change().await {
            Ok(()) | Err(BrowserError::DialogOpen { .. }) => Ok(true),
            Err(error) => Err(error.into()),
        }
    }

    async fn settle(&self) -> PageResult {
        let (since, documents) = self.progress.lock().settled;
        // What an action set off gets its time, even if the action came at the last moment.
        let deadline = self.deadline().max(Instant::now() + GRACE);
        let settled = self.page.settle(&self.tab(), documents, since, deadline).await;
        let documents = self.tab().state().documents;
        self.progress.lock().settled = (Instant::now(), documents);
        Ok(settled?)
    }

    async fn pause(&self, milliseconds: u32) {
        let pause = Duration::from_millis(milliseconds.into());
        self.progress.lock().deadline += pause;
        sleep(pause).await;
    }

    async fn snapshot(&self, options: Value) -> PageResult<Value> {
        let invalid =
            |cause| BrowserError::Invalid(format!("the snapshot's options are not valid: {cause}"));
        let options = serde_json::from_value(options).map_err(invalid)?;
        Ok(json!(self.page.snapshot(&options, &*self.grants.fit, self.time_left() + GRACE).await?))
    }

    async fn screenshot(
        &self,
        subject: Option<ElementId>,
        full_page: bool,
        jpeg_quality: Option<u8>,
    ) -> PageResult<Value> {
        let (tab, subject) = (self.tab(), subject.map(|id| self.element(id)).transpose()?);
        let options = ScreenshotOptions { full_page, jpeg_quality, ..Default::default() };
        let shot = self.bounded(tab.attend(tab.screenshot(options, subject.as_ref()))).await?;
        let summary = shot.summary();
        self.progress.lock().screenshots.push(shot);
        Ok(summary)
    }

    fn tabs(&self) -> Value {
        let current = self.tab();
        let describe = |(index, tab): (usize, &Tab)| json!({"index": index, "url": tab.url(), "current": *tab == current});
        self.page.open_tabs().iter().enumerate().map(describe).collect()
    }

    async fn switch_tab(&self, index: usize) -> PageResult {
        self.page.make_current(&self.tab_at(index)?);
        Ok(())
    }

    async fn close_tab(&self, index: usize) -> PageResult {
        let tab = self.tab_at(index)?;
        let last = "the last tab cannot be closed; close the session";
        let other = self.page.open_tabs().into_iter().rfind(|other| *other != tab);
        let other = other.ok_or_else(|| BrowserError::Invalid(last.into()))?;
        if tab == self.tab() {
            self.page.make_current(&other);
        }
        tab.close_and_wait().await;
        Ok(())
    }

    fn dialog(&self) -> Option<String> {
        self.tab().state().dialog.as_ref().map(|dialog| dialog.message.clone())
    }

    async fn answer_dialog(&self, accept: bool, text: Option<String>) -> PageResult {
        let tab = self.tab();
        let mut dialog = None;
        tab.update(|state| dialog = state.dialog.take());
        let dialog = dialog.ok_or_else(|| BrowserError::NotFound("no dialog is open".into()))?;
        let answer = HandleJavaScriptDialogParams {
            accept,
            prompt_text: text.or(Some(dialog.default_prompt)),
        };
        self.bounded(tab.session.call(answer)).await.map(drop)
    }

    async fn evaluate(&self, body: &str, arguments: Vec<Value>) -> PageResult<Value> {
        let limit = self.grants.scripts.clone().map_err(BrowserError::Denied)?;
        Ok(script::evaluate(&self.tab(), body, arguments, limit).await?)
    }
}
