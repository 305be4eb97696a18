//! `host profile login`.

use std::time::Duration;

use scrapehost_browser::{BrowserError, ContextOptions, Engine, LaunchOptions, Page, Profile};
use scrapehost_model::ErrorKind;
use tokio::io::{AsyncBufReadExt, BufReader};
use url::Url;

use super::format_count;
use crate::cli::exit::{Failure, Outcome};
use crate::cli::output;

const LOAD_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn sign_in(engine: &Engine, profile: &Profile, url: &Url) -> Outcome {
    if !scrapehost_platform::has_display() {
        let message = "there is no display to open a window on; set DISPLAY, or sign in elsewhere \
                       and use `host profile import`";
        return Err(Failure::Of(ErrorKind::Unsupported, message.into()));
    }
    let launch =
        LaunchOptions { headful: true, profile: Some(profile.clone()), ..Default::default() };
    let options = ContextOptions { interactive: true, ..Default::default() };
    let page = Page::new(engine.context(&launch, options).await?, false).await?;
    match page.open(url, LOAD_TIMEOUT).await {
        // The window may be closed, or show a dialog, before the page has settled.
        Ok(())
        | Err(BrowserError::Closed | BrowserError::Exited | BrowserError::DialogOpen { .. }) => {}
        Err(error) => return Err(error.into()),
    }
    output::note("Sign in, then close the window or press Enter here.");
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    tokio::select! {
        () = page.wait_until_closed() => {}
        // At the end of input, only the window is waited for.
        Ok(Some(_)) = lines.next_segment() => {}
    }
    page.context().close().await;
    let cookie_count = engine.read_profile(profile).await?.cookies.len();
    output::note(format!("saved `{}` with {}", profile.name, format_count(cookie_count, "cookie")));
    Ok(())
}
