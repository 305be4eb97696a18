//! A page that has been read, and is held open in case its picture is wanted too.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::emulation::SetDeviceMetricsOverrideParams;
use tokio::time::{Instant, timeout};

use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::{Context, Screenshot, ScreenshotOptions, Viewport};

/// For a page's scripts to lay it out again in a window of another size.
const RESIZE_TIME: Duration = Duration::from_secs(2);

/// A loaded page. Dropping it closes the page and its context.
pub struct View {
    pub(crate) tab: Tab,
    pub(crate) context: Context,
}

impl View {
    /// The context that the page is in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Its picture in a window of the size `window`.
    pub async fn screenshot(
        self,
        window: Viewport,
        options: ScreenshotOptions,
        limit: Duration,
    ) -> Result<Screenshot> {
        let (tab, started) = (&self.tab, Instant::now());
        let capturing = async {
            let resize = SetDeviceMetricsOverrideParams::new(window.width, window.height, 0, false);
            tab.session.call(resize).await?;
            tab.next_frame().await?;
            tab.quiet(Some(started), started + RESIZE_TIME).await?;
            tab.screenshot(options, None).await
        };
        timeout(limit, tab.attend(capturing))
            .await
            .map_err(|_| BrowserError::Unresponsive(limit))?
    }
}
