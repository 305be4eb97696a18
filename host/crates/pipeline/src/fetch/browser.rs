//! The browser and stealth engines as a [`Fetcher`].

use std::time::Duration;

use futures_util::future::BoxFuture;
use scrapehost_browser::{
    ContextOptions, Cookie, LoadOptions, Loaded, Screenshot, ScreenshotOptions, View, Viewport,
};
use scrapehost_model::Result;
use scrapehost_net::Request;

use super::{FetchOutput, FetchRequest, FetchedPage, Fetcher};
use crate::{BrowserOptions, Browsers, ContextSpec, Engine, EngineChoice};

/// A laptop's window, whose text stays legible when a model scales the screenshot down.
pub const SCREENSHOT_VIEWPORT: Viewport = Viewport { width: 1280, height: 800 };

pub(crate) struct BrowserFetcher<'a> {
    pub browsers: &'a Browsers,
    pub engine: Engine,
}

/// A page that stays open in the browser until this is dropped.
pub struct PageView(Box<View>);

impl PageView {
    /// Takes a screenshot without loading the page again.
    pub async fn take_screenshot(
        self,
        options: ScreenshotOptions,
        timeout: Duration,
    ) -> Result<Screenshot> {
        Ok(self.0.screenshot(SCREENSHOT_VIEWPORT, options, timeout).await?)
    }
}

impl Fetcher for BrowserFetcher<'_> {
    fn fetch<'a>(&'a self, request: FetchRequest<'a>) -> BoxFuture<'a, Result<FetchOutput>> {
        Box::pin(async move {
            let FetchRequest { request, options, clearance } = request;
            let (url, browser) = (&request.url, &options.fetch.browser);
            self.browsers.check_url(url, request.proxy.as_ref()).await?;
            let load = self.build_load_options(&request, browser);
            let to_output = |mut loaded: Loaded| FetchOutput {
                screenshot: loaded.screenshot.take(),
                ..FetchedPage::from_browser(
                    loaded.content,
                    loaded.timeout_warning,
                    load.solve_cloudflare,
                )
                .into()
            };

            let spec = match &browser.context {
                Some(shared) => shared.spec().clone(),
                None => self.build_context_spec(&request, browser),
            };
            if let Some(login) = &options.login {
                let loaded = login.load(&spec, url, &load, browser.screenshot).await?;
                return Ok(to_output(loaded));
            }
            if let Some(shared) = &browser.context {
                let context = shared.get_or_open(self.browsers).await?;
                return Ok(to_output(context.load(url, &load, browser.screenshot).await?));
            }

            let context = self.browsers.open_context(&spec).await?;
            context.update_cookies(clearance).await?;
            if browser.screenshot.is_some() {
                return Ok(to_output(context.load(url, &load, browser.screenshot).await?));
            }
            let (loaded, view) = context.view(url, &load).await?;
            let mut output = to_output(loaded);
            if let Some(view) = view {
                if options.engine == EngineChoice::Auto {
                    // Without the cookies, the origin's next page only repeats the challenge.
                    output.clearance =
                        view.context().get_login().await.unwrap_or_default().cookies.into();
                }
                output.view = browser.keeps_view.then(|| PageView(view.into()));
            }
            Ok(output)
        })
    }
}

impl BrowserFetcher<'_> {
    fn build_load_options(&self, request: &Request, browser: &BrowserOptions) -> LoadOptions {
        let mut load = browser.load.clone().unwrap_or_else(|| LoadOptions {
            google_referer: request.stealthy_headers,
            timeout: request.timeout,
            settle: true,
            solve_cloudflare: self.engine == Engine::Stealth,
            ..LoadOptions::default()
        });
        load.rules.headers = request.headers.clone();
        load.rules.navigation_check = request.check.clone();
        load.deadline = request.deadline.map(Into::into);
        load
    }

    fn build_context_spec(&self, request: &Request, browser: &BrowserOptions) -> ContextSpec {
        // Some pages lay themselves out only once. Stealth needs a window of a common size.
        let sets_viewport =
            (browser.keeps_view || browser.screenshot.is_some()) && self.engine != Engine::Stealth;
        let origin = request.url.origin().ascii_serialization();
        let to_cookie = |(name, value): &(String, String)| Cookie {
            url: Some(origin.clone()),
            ..Cookie::new(name, value)
        };
        ContextSpec {
            context: ContextOptions {
                proxy: request.proxy.clone(),
                http_credentials: request.auth.clone(),
                ignore_certificate_errors: !request.verify,
                viewport: sets_viewport.then_some(SCREENSHOT_VIEWPORT),
                ..ContextOptions::default()
            },
            cookies: request.cookies.iter().map(to_cookie).collect(),
            ..ContextSpec::default()
        }
    }
}
