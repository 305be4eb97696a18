//! `fetch`, `stealthy_fetch` and their bulk variants: whole pages from a browser.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use scrapehost_browser::{LoadOptions, MAX_PAGES};
use scrapehost_model::{Result, WarningCode, Warnings};
use scrapehost_net::parse_url;
use scrapehost_pipeline::sessions::SessionType;
use scrapehost_pipeline::{
    BrowserOptions, ContextSpec, EngineChoice, FetchOptions, Login, ReadOptions, SharedContext,
};
use serde::Deserialize;
use url::Url;

use crate::args::{LaunchArgs, LoadArgs, LoginArgs, StealthArgs, WholePageArgs};
use crate::page_row::{PageRow, PageRows};
use crate::reader::PreparedRead;
use crate::registry::Tool;
use crate::{Call, Effect, PageReader};

/// The time that the browser allows for solving a challenge.
const CHALLENGE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
struct FetchArgs {
    #[serde(flatten)]
    extraction: WholePageArgs,
    #[serde(flatten)]
    load: LoadArgs,
    #[serde(flatten)]
    launch: LaunchArgs,
    #[serde(flatten)]
    login: LoginArgs,
}

/// Declares a tool that takes `FetchArgs`, and `StealthArgs` if it names a field for them.
macro_rules! define_fetch_tool {
    ($tool:ident { $input:ident: $input_type:ty $(, $stealth:ident)? }, $name:literal, $read:ident -> $output:ty, $description:literal) => {
        #[derive(Deserialize, JsonSchema)]
        pub(crate) struct $tool {
            $input: $input_type,
            #[serde(flatten)]
            args: FetchArgs,
            $(#[serde(flatten)] $stealth: StealthArgs,)?
        }

        impl Tool for $tool {
            const NAME: &'static str = $name;
            const DESCRIPTION: &'static str = $description;
            const EFFECT: Effect = Effect::ReadsWeb;
            type Context = PageReader;
            type Output = $output;

            async fn run(self, reader: &PageReader, call: &Call) -> Result<$output> {
                self.args.$read(reader, call, &self.$input, None $(.or(Some(self.$stealth)))?).await
            }
        }
    };
}

define_fetch_tool!(
    Fetch { url: String }, "fetch", read_page -> PageRow,
    "Get a whole page, or its CSS matches, in a real browser. For pages that scripts build; \
     slower than `get`. Includes frames and shadow DOM."
);
define_fetch_tool!(
    BulkFetch { urls: Vec<String> }, "bulk_fetch", read_batch -> PageRows,
    "Get many whole pages in a real browser at once."
);
define_fetch_tool!(
    StealthyFetch { url: String, stealth }, "stealthy_fetch", read_page -> PageRow,
    "Like `fetch`, for sites that block bots or show a challenge."
);
define_fetch_tool!(
    BulkStealthyFetch { urls: Vec<String>, stealth }, "bulk_stealthy_fetch", read_batch -> PageRows,
    "Get many whole pages at once from sites that block bots."
);

impl FetchArgs {
    async fn read_page(
        self,
        reader: &PageReader,
        call: &Call,
        url: &str,
        stealth: Option<StealthArgs>,
    ) -> Result<PageRow> {
        let url = parse_url(url)?;
        let mut read = self.prepare(reader, call, stealth, Some(&url)).await?;
        // A single load is bounded by its own timeouts.
        read.own_timeout.get_or_insert(LoadOptions::default().timeout);
        reader.read_page(call, url, read).await
    }

    async fn read_batch(
        self,
        reader: &PageReader,
        call: &Call,
        urls: &[String],
        stealth: Option<StealthArgs>,
    ) -> Result<PageRows> {
        reader.check_batch_size(urls.len())?;
        let read = self.prepare(reader, call, stealth, None).await?;
        let ReadOptions { fetch, login, .. } = &read.options;
        // A browser that cannot start fails the call, and not each row.
        if let Some(context) =
            fetch.browser.context.as_ref().filter(|_| login.is_none() && !urls.is_empty())
        {
            context.get_or_open(reader.pipeline.browsers()).await?;
        }
        Ok(reader.read_batch(call, urls, |url| Ok(parse_url(url)?), MAX_PAGES, read).await)
    }

    async fn prepare(
        &self,
        reader: &PageReader,
        call: &Call,
        stealth: Option<StealthArgs>,
        only_url: Option<&Url>,
    ) -> Result<PreparedRead> {
        let mut warnings = Warnings::default();
        let extract = self.extraction.to_extract_options(&reader.plugins)?;
        let engine = if stealth.is_some() { EngineChoice::Stealth } else { EngineChoice::Browser };
        let stealth = stealth.unwrap_or_default();
        let mut login = self.login.resolve(&reader.pipeline, call).await?;
        let (spec, defaults, proxy) = match login.as_ref().and_then(Login::session) {
            None => {
                let setup = self.launch.to_setup(&stealth, only_url, &mut warnings)?;
                (Some(setup.spec), setup.load_options, None)
            }
            Some(session) => {
                if self.login.session_id.is_some() {
                    session.check_pool_type(SessionType::from_stealth(
                        engine == EngineChoice::Stealth,
                    ))?;
                }
                let ignored = [self.launch.list_given(), stealth.list_given()].concat();
                if !ignored.is_empty() {
                    let message =
                        format!("Ignored, as fixed by open_session: {}.", ignored.join(", "));
                    warnings.push(WarningCode::IgnoredParameter, message);
                }
                let (config, mut proxy) =
                    (&session.config, self.launch.parse_proxy(&mut warnings)?);
                // A remote browser's session allows a separate context for another proxy.
                let separate_spec =
                    proxy.take_if(|_| config.spec.launch.remote.is_some()).map(|proxy| {
                        let mut spec = config.spec.clone();
                        spec.context.proxy = Some(proxy);
                        spec
                    });
                (separate_spec, config.load_options.clone(), proxy)
            }
        };
        login.take_if(|login| login.session().is_some() && spec.is_some());

        let mut load = self.load.apply_to(&defaults)?;
        load.solve_cloudflare = stealth.solve_cloudflare.unwrap_or(defaults.solve_cloudflare);
        let challenge_time = if load.solve_cloudflare { CHALLENGE_TIMEOUT } else { Duration::ZERO };
        let own_timeout = Some(load.timeout + load.wait + challenge_time)
            .filter(|time| *time != LoadOptions::default().timeout);
        let mut fetch = build_fetch_options(spec, load);
        fetch.proxy = fetch.proxy.or(proxy);
        if let Some(login) = &login {
            login.apply_settings(&mut fetch)?;
        }
        Ok(PreparedRead {
            options: ReadOptions {
                owner: call.caller.owner.clone(),
                engine,
                fetch,
                login,
                extract,
            },
            own_timeout,
            includes_headers: false,
            budget: call.create_budget(self.extraction.max_chars),
            warnings,
        })
    }
}

/// The options for loads in a context from `spec`, or else in the login's context.
pub(crate) fn build_fetch_options(spec: Option<ContextSpec>, load: LoadOptions) -> FetchOptions {
    FetchOptions {
        headers: load.rules.headers.clone(),
        proxy: spec.as_ref().and_then(|spec| spec.context.proxy.clone()),
        skips_tls_verification: spec
            .as_ref()
            .is_some_and(|spec| spec.context.ignore_certificate_errors),
        browser: BrowserOptions {
            context: spec.map(|spec| Arc::new(SharedContext::new(spec))),
            load: Some(load),
            ..BrowserOptions::default()
        },
        ..FetchOptions::default()
    }
}
