//! A press of a mouse button that reaches its target or nothing at all.

use std::sync::Arc;

use futures_util::future::try_join_all;
use scrapehost_model::page::Button;
use serde::Deserialize;

use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::tab::element::Element;
use crate::tab::world::World;

#[derive(Deserialize)]
struct Verdict {
    landed: bool,
    miss: Option<String>,
}

/// Presses `button` where the mouse is. If that did not reach `target`, the page has seen nothing
/// of it, the button is up again, and the result says why.
pub async fn press_on(target: &Element, button: Button, clicks: u8) -> Result<Option<String>> {
    let tab = &target.tab;
    let owners = target.owners().await?;
    let worlds: Vec<_> =
        [target].into_iter().chain(&owners).map(|element| &element.world).collect();
    let watches = worlds.iter().enumerate().map(|(level, world)| {
        world.call::<()>("watchPress", ((level == 0).then_some(target.id), &target.shown))
    });
    let watches: Vec<_> = watches.collect();
    let pressing = async {
        tab.attend(try_join_all(watches)).await.map_err(|error| match error {
            BrowserError::Navigated => target.stale("the page has navigated"),
            other => other,
        })?;
        tab.mouse_down(button, clicks).await?;
        if judge(tab, &worlds).await?.landed {
            return Ok(None);
        }
        tab.mouse_up(clicks).await?;
        // A page's own listeners can keep the press from ours, which then see only the release.
        match judge(tab, &worlds).await? {
            Verdict { landed: true, .. } => Ok(None),
            Verdict { miss: Some(cause), .. } => Ok(Some(cause)),
            // Nothing was swallowed, so another try could do it twice.
            Verdict { .. } => Err(BrowserError::NotFound(format!(
                "the press on {} could not be confirmed; take a snapshot to see what it did",
                target.label
            ))),
        }
    };
    // A watch that stayed would swallow every later press, even if this call is cancelled.
    let _watching = Watching(&worlds);
    pressing.await
}

/// What the watchers saw: whether the target's frame got the press, and the first miss in any.
async fn judge(tab: &Tab, worlds: &[&Arc<World>]) -> Result<Verdict> {
    let asked: Vec<_> =
        worlds.iter().map(|world| world.call::<Verdict>("judgePress", ())).collect();
    match tab.attend(try_join_all(asked)).await {
        Ok(verdicts) => Ok(Verdict {
            landed: verdicts[0].landed,
            miss: verdicts.into_iter().find_map(|it| it.miss),
        }),
        // Only a press that the page was allowed to see can have had such an effect.
        Err(BrowserError::Navigated | BrowserError::DialogOpen { .. } | BrowserError::Closed) => {
            Ok(Verdict { landed: true, miss: None })
        }
        Err(error) => Err(error),
    }
}

struct Watching<'a>(&'a [&'a Arc<World>]);

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|world| world.notify("endPress"));
    }
}
