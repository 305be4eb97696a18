//! An example step type: `{"type": "loadMore", "button": "#more", "items": "li"}`.

use scrapehost_sdk::action_step::{ActionStep, Click, Page};
use scrapehost_sdk::{Result, Value, export_action_step, json};
use serde::Deserialize;

const MAX_ITEMS: u32 = 5_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoadMore {
    button: String,
    items: String,
    max_clicks: u32,
}

impl ActionStep for LoadMore {
    fn run(self, page: &Page) -> Result<Value> {
        let mut items = self.count(page)?;
        let mut clicks = 0;
        while clicks < self.max_clicks && self.offers_more(page)? {
            page.click(&self.button, Click::default())?;
            page.settle()?;
            clicks += 1;
            items = page.wait_until("the list to grow", || {
                // The last click may find nothing, and only take the button away.
                let now = self.count(page)?;
                let has_answered = now > items || page.find(&self.button)?.is_none();
                Ok(if has_answered { Ok(now) } else { Err(format!("it still has {now} items")) })
            })?;
        }
        Ok(json!({"clicks": clicks, "items": items, "ended": !self.offers_more(page)?}))
    }
}

impl LoadMore {
    fn count(&self, page: &Page) -> Result<usize> {
        Ok(page.find_all(&self.items, MAX_ITEMS)?.len())
    }

    fn offers_more(&self, page: &Page) -> Result<bool> {
        let state = page.find(&self.button)?.map(|button| button.state()).transpose()?;
        Ok(state.is_some_and(|state| state.visible && state.enabled))
    }
}

export_action_step!(LoadMore);
