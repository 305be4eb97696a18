//! The `action-step` world: one step on a live page.

use std::sync::Arc;

use scrapehost_model::ErrorKind;
use scrapehost_model::page::{self as model, Page, PageError, PageResult};
use serde::de::DeserializeOwned;
use serde_json::Value;
use wasmtime::component::{Component, HasSelf, Linker, Resource};

use self::bindings::scrapehost::plugin::{page as wit, script};
use super::{World, types};
use crate::sandbox::Sandbox;
use crate::{Fault, Kind, Plugin, PluginError, Runtime};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "action-step",
        imports: { default: async },
        exports: { default: async },
        with: {
            "scrapehost:plugin/types": crate::worlds::extractor::bindings::scrapehost::plugin::types,
            "scrapehost:plugin/log": crate::worlds::extractor::bindings::scrapehost::plugin::log,
        },
    });
}

/// The page of the step that is running. A step that is only being checked has none.
pub(super) struct ActionStep(Option<Arc<dyn Page>>);

impl World for ActionStep {
    const KIND: Kind = Kind::ActionStep;
    type Pre = bindings::ActionStepPre<Sandbox<Self>>;

    fn link(
        mut linker: Linker<Sandbox<Self>>,
        component: &Component,
    ) -> wasmtime::Result<Self::Pre> {
        wit::add_to_linker::<_, HasSelf<_>>(&mut linker, |sandbox| &mut sandbox.world)?;
        script::add_to_linker::<_, HasSelf<_>>(&mut linker, |sandbox| &mut sandbox.world)?;
        bindings::ActionStepPre::new(linker.instantiate_pre(component)?)
    }
}

impl Runtime {
    /// Has a plugin check a step, which must already agree with its manifest.
    pub async fn check_step(&self, plugin: &Plugin, step: &Value) -> Result<(), PluginError> {
        let step = step.to_string();
        let (watch, pre, mut store) = self.prepare(plugin, ActionStep(None), step.len()).await?;
        let call = async {
            let instance = pre.instantiate_async(&mut store).await?;
            instance.scrapehost_plugin_act().call_check(&mut store, &step).await
        };
        let outcome = watch.run(call).await;
        watch.finish(store, outcome).map(drop)
    }

    /// Runs a step on `page`, which holds the plugin to its grants.
    pub async fn run_step(
        &self,
        plugin: &Plugin,
        page: Arc<dyn Page>,
        step: &Value,
    ) -> Result<Value, PluginError> {
        let step = step.to_string();
        let (watch, pre, mut store) =
            self.prepare(plugin, ActionStep(Some(page)), step.len()).await?;
        let call = async {
            let instance = pre.instantiate_async(&mut store).await?;
            instance
                .scrapehost_plugin_act()
                .call_run(&mut store, Resource::new_borrow(0), &step)
                .await
        };
        let outcome = watch.run(call).await;
        let (result, _) = watch.finish(store, outcome)?;
        serde_json::from_str(&result).map_err(|cause| {
            plugin.error(Fault::BadResult(format!("a result that is not JSON ({cause})")))
        })
    }
}

impl ActionStep {
    fn page(&self) -> &dyn Page {
        self.0.as_deref().expect("every import needs a handle, and only `run` is given one")
    }
}

type Answer<T = ()> = Result<T, types::Error>;
type PageHandle = Resource<wit::Page>;
/// Its `rep` is the element's id.
type ElementHandle = Resource<wit::Element>;

impl From<PageError> for types::Error {
    fn from(PageError { kind, message }: PageError) -> Self {
        Self { kind: kind.into(), message, hint: None }
    }
}

fn parse<T: DeserializeOwned>(json: &str) -> PageResult<T> {
    serde_json::from_str(json).map_err(|cause| PageError {
        kind: ErrorKind::InvalidInput,
        message: format!("the plugin passed JSON that is not valid here: {cause}"),
    })
}

impl From<wit::Point> for model::Point {
    fn from(wit::Point { x, y }: wit::Point) -> Self {
        Self { x, y }
    }
}

impl From<model::Point> for wit::Point {
    fn from(model::Point { x, y }: model::Point) -> Self {
        Self { x, y }
    }
}

impl wit::Host for ActionStep {}

impl wit::HostElement for ActionStep {
    async fn state(&mut self, element: ElementHandle) -> Answer<String> {
        Ok(self.page().state(element.rep()).await?.to_string())
    }

    async fn text(&mut self, element: ElementHandle) -> Answer<String> {
        Ok(self.page().text(element.rep()).await?)
    }

    async fn attribute(&mut self, element: ElementHandle, name: String) -> Answer<Option<String>> {
        Ok(self.page().attribute(element.rep(), &name).await?)
    }

    async fn hit_test(
        &mut self,
        element: ElementHandle,
        offset: Option<wit::Point>,
        scroll: bool,
    ) -> Answer<wit::Hit> {
        Ok(match self.page().hit_test(element.rep(), offset.map(Into::into), scroll).await? {
            model::Hit::At(point) => wit::Hit::At(point.into()),
            model::Hit::Covered(cover) => wit::Hit::Covered(cover),
            model::Hit::Hidden => wit::Hit::Hidden,
            model::Hit::Outside => wit::Hit::Outside,
        })
    }

    async fn is_still(&mut self, element: ElementHandle) -> Answer<bool> {
        Ok(self.page().is_still(element.rep()).await?)
    }

    async fn scroll_into_view(&mut self, element: ElementHandle) -> Answer {
        Ok(self.page().scroll_into_view(element.rep()).await?)
    }

    async fn focus(&mut self, element: ElementHandle, selection: wit::Selection) -> Answer {
        let selection = match selection {
            wit::Selection::Keep => model::Selection::Keep,
            wit::Selection::End => model::Selection::End,
            wit::Selection::All => model::Selection::All,
        };
        Ok(self.page().focus(element.rep(), selection).await?)
    }

    async fn set_value(&mut self, element: ElementHandle, value: String) -> Answer<bool> {
        Ok(self.page().set_value(element.rep(), &value).await?)
    }

    async fn mark_options(
        &mut self,
        element: ElementHandle,
        indexes: Vec<u32>,
        announce: bool,
    ) -> Answer {
        Ok(self.page().mark_options(element.rep(), &indexes, announce).await?)
    }

    async fn drop(&mut self, element: ElementHandle) -> wasmtime::Result<()> {
        self.page().release(element.rep());
        Ok(())
    }
}

impl wit::HostPage for ActionStep {
    async fn url(&mut self, _: PageHandle) -> String {
        self.page().url()
    }

    async fn window_size(&mut self, _: PageHandle) -> Answer<wit::Point> {
        Ok(self.page().window_size().await?.into())
    }

    async fn scroll_position(&mut self, _: PageHandle) -> Answer<wit::Point> {
        Ok(self.page().scroll_position().await?.into())
    }

    async fn find(
        &mut self,
        _: PageHandle,
        target: String,
        limit: u32,
    ) -> Answer<Vec<ElementHandle>> {
        let found = self.page().find(&target, limit as usize).await?;
        Ok(found.into_iter().map(Resource::new_own).collect())
    }

    async fn shows_text(&mut self, _: PageHandle, text: String) -> Answer<bool> {
        Ok(self.page().shows_text(&text).await?)
    }

    async fn mouse_move(&mut self, _: PageHandle, to: wit::Point) -> Answer {
        Ok(self.page().mouse_move(to.into()).await?)
    }

    async fn mouse_down(
        &mut self,
        _: PageHandle,
        button: wit::Button,
        clicks: u8,
        target: Option<ElementHandle>,
    ) -> Answer<Option<String>> {
        let button = match button {
            wit::Button::Left => model::Button::Left,
            wit::Button::Right => model::Button::Right,
            wit::Button::Middle => model::Button::Middle,
        };
        Ok(self.page().mouse_down(button, clicks, target.map(|target| target.rep())).await?)
    }

    async fn mouse_up(&mut self, _: PageHandle, clicks: u8) -> Answer {
        Ok(self.page().mouse_up(clicks).await?)
    }

    async fn wheel(&mut self, _: PageHandle, by: wit::Point) -> Answer<wit::Point> {
        Ok(self.page().wheel(by.into()).await?.into())
    }

    async fn scroll_to(&mut self, _: PageHandle, position: wit::Point) -> Answer {
        Ok(self.page().scroll_to(position.into()).await?)
    }

    async fn press_keys(&mut self, _: PageHandle, keys: String) -> Answer {
        Ok(self.page().press_keys(&keys).await?)
    }

    async fn type_text(&mut self, _: PageHandle, text: String, delay_ms: u32) -> Answer {
        Ok(self.page().type_text(&text, delay_ms).await?)
    }

    async fn set_files(
        &mut self,
        _: PageHandle,
        input: Option<ElementHandle>,
        paths: Vec<String>,
    ) -> Answer<Vec<String>> {
        Ok(self.page().set_files(input.map(|input| input.rep()), &paths).await?)
    }

    async fn navigate(&mut self, _: PageHandle, url: String, until: wit::LoadState) -> Answer {
        let until = match until {
            wit::LoadState::Commit => model::LoadState::Commit,
            wit::LoadState::DomContentLoaded => model::LoadState::DomContentLoaded,
            wit::LoadState::Load => model::LoadState::Load,
            wit::LoadState::NetworkIdle => model::LoadState::NetworkIdle,
        };
        Ok(self.page().navigate(&url, until).await?)
    }

    async fn back(&mut self, _: PageHandle) -> Answer {
        Ok(self.page().back().await?)
    }

    async fn next_change(&mut self, _: PageHandle) -> Answer<bool> {
        Ok(self.page().next_change().await?)
    }

    async fn settle(&mut self, _: PageHandle) -> Answer {
        Ok(self.page().settle().await?)
    }

    async fn pause(&mut self, _: PageHandle, milliseconds: u32) {
        self.page().pause(milliseconds).await;
    }

    async fn snapshot(&mut self, _: PageHandle, options: String) -> Answer<String> {
        Ok(self.page().snapshot(parse(&options)?).await?.to_string())
    }

    async fn screenshot(
        &mut self,
        _: PageHandle,
        subject: Option<ElementHandle>,
        full_page: bool,
        jpeg_quality: Option<u8>,
    ) -> Answer<String> {
        let subject = subject.map(|subject| subject.rep());
        Ok(self.page().screenshot(subject, full_page, jpeg_quality).await?.to_string())
    }

    async fn tabs(&mut self, _: PageHandle) -> String {
        self.page().tabs().to_string()
    }

    async fn switch_tab(&mut self, _: PageHandle, index: u32) -> Answer {
        Ok(self.page().switch_tab(index as usize).await?)
    }

    async fn close_tab(&mut self, _: PageHandle, index: u32) -> Answer {
        Ok(self.page().close_tab(index as usize).await?)
    }

    async fn dialog(&mut self, _: PageHandle) -> Option<String> {
        self.page().dialog()
    }

    async fn answer_dialog(&mut self, _: PageHandle, accept: bool, text: Option<String>) -> Answer {
        Ok(self.page().answer_dialog(accept, text).await?)
    }

    async fn drop(&mut self, _: PageHandle) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl script::Host for ActionStep {
    async fn evaluate(&mut self, _: PageHandle, body: String, arguments: String) -> Answer<String> {
        Ok(self.page().evaluate(&body, parse(&arguments)?).await?.to_string())
    }
}
