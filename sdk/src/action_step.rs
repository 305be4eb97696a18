//! The `action-step` world: one step on a live page.

mod gestures;
mod page;

use serde::de::DeserializeOwned;

use self::bindings::scrapehost::plugin::page as wit;
pub use self::gestures::{Click, Patience};
pub use self::page::{Choice, Element, Page, State};
pub use self::wit::{Button, Hit, LoadState, Point, Selection};
use crate::shared::types;
use crate::{Error, Result, Value};

#[doc(hidden)]
#[allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "action-step",
        pub_export_macro: true,
        export_macro_name: "__export_action_step_world",
        with: {
            "scrapehost:plugin/types@0.1.0": crate::shared::types,
            "scrapehost:plugin/log@0.1.0": crate::shared::log,
        },
    });
}

/// A plugin that adds the step types under `[steps]` in its `plugin.toml`. Export it with
/// [`export_action_step!`](crate::export_action_step).
///
/// ```
/// use scrapehost_sdk::action_step::{ActionStep, Click, Page};
/// use scrapehost_sdk::{Result, Value, json};
///
/// #[derive(serde::Deserialize)]
/// struct Dismiss {
///     selector: String,
/// }
///
/// impl ActionStep for Dismiss {
///     fn run(self, page: &Page) -> Result<Value> {
///         let is_there = page.find(&self.selector)?.is_some();
///         if is_there {
///             page.click(&self.selector, Click::default())?;
///             page.settle()?;
///         }
///         Ok(json!({ "dismissed": is_there }))
///     }
/// }
/// ```
///
/// The type is read from the step's JSON. For several step types, use an enum with
/// `#[serde(tag = "type")]`.
pub trait ActionStep: DeserializeOwned {
    /// Checks what the manifest's schema cannot. It is called before any step of the chain runs.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Does the step, and returns what the caller should know of it.
    fn run(self, page: &Page) -> Result<Value>;
}

fn read<T: ActionStep>(step: &str) -> Result<T> {
    serde_json::from_str(step)
        .map_err(|cause| Error::invalid_input(format!("the step is not valid: {cause}")))
}

impl<T: ActionStep> bindings::exports::scrapehost::plugin::act::Guest for T {
    fn check(step: String) -> Result<(), types::Error> {
        read::<T>(&step).and_then(|step| ActionStep::check(&step)).map_err(Error::into_wit)
    }

    fn run(page: &wit::Page, step: String) -> Result<String, types::Error> {
        let result = read::<T>(&step).and_then(|step| ActionStep::run(step, &Page(page)));
        result.map(|value| value.to_string()).map_err(Error::into_wit)
    }
}

/// Exports a type that implements [`ActionStep`], and embeds the crate's `plugin.toml`.
#[macro_export]
macro_rules! export_action_step {
    ($plugin:ident) => {
        $crate::__embed_manifest!();
        #[cfg(target_arch = "wasm32")]
        $crate::action_step::bindings::__export_action_step_world!(
            $plugin with_types_in $crate::action_step::bindings
        );
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = {
            let _ = <$plugin as $crate::action_step::ActionStep>::check;
            let _ = <$plugin as $crate::action_step::ActionStep>::run;
        };
    };
}
