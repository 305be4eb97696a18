//! `get` and `bulk_get`: whole pages over HTTP.

use schemars::JsonSchema;
use scrapehost_model::{Result, Warnings};
use scrapehost_net::CookieJar;
use scrapehost_pipeline::{EngineChoice, HttpOptions, ReadOptions};
use serde::Deserialize;

use crate::args::{HttpArgs, LoginArgs, WholePageArgs};
use crate::page_row::{PageRow, PageRows};
use crate::reader::PreparedRead;
use crate::registry::Tool;
use crate::{Call, Effect, PageReader};

/// Enough concurrent requests to hide latency, and few enough not to overload one site.
const BATCH_CONCURRENCY: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct GetArgs {
    #[serde(flatten)]
    extraction: WholePageArgs,
    #[serde(flatten)]
    pub http: HttpArgs,
    #[serde(flatten)]
    login: LoginArgs,
}

impl GetArgs {
    pub async fn prepare(&self, reader: &PageReader, call: &Call) -> Result<PreparedRead> {
        let mut warnings = Warnings::default();
        let extract = self.extraction.to_extract_options(&reader.plugins)?;
        let mut fetch = self.http.to_fetch_options(&mut warnings)?;
        // The URLs of a batch share their cookies.
        fetch.http.jar = Some(CookieJar::default());
        let get_timing = |http: &HttpOptions| (http.timeout, http.attempts, http.retry_delay);
        let own_timeout = (get_timing(&fetch.http) != get_timing(&HttpOptions::default()))
            .then_some(fetch.http.timeout);
        let login = self.login.resolve(&reader.pipeline, call).await?;
        if let Some(login) = &login {
            login.apply_settings(&mut fetch)?;
        }
        let owner = call.caller.owner.clone();
        Ok(PreparedRead {
            options: ReadOptions { owner, engine: EngineChoice::Http, fetch, login, extract },
            own_timeout,
            includes_headers: false,
            budget: call.create_budget(self.extraction.max_chars),
            warnings,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Get {
    url: String,
    #[serde(flatten)]
    args: GetArgs,
}

impl Tool for Get {
    const NAME: &'static str = "get";
    const DESCRIPTION: &'static str = "Get a whole page, or its CSS matches, over HTTP as a browser would ask for it. \
        Fast; runs no JavaScript. JSON and text come back untouched.";
    const EFFECT: Effect = Effect::ReadsWeb;
    type Context = PageReader;
    type Output = PageRow;

    async fn run(self, reader: &PageReader, call: &Call) -> Result<PageRow> {
        let read = self.args.prepare(reader, call).await?;
        reader.read_page(call, self.args.http.build_url(&self.url)?, read).await
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BulkGet {
    urls: Vec<String>,
    #[serde(flatten)]
    args: GetArgs,
}

impl Tool for BulkGet {
    const NAME: &'static str = "bulk_get";
    const DESCRIPTION: &'static str =
        "Get many whole pages over HTTP at once. A failed URL is a row with status 0 and error.";
    const EFFECT: Effect = Effect::ReadsWeb;
    type Context = PageReader;
    type Output = PageRows;

    async fn run(self, reader: &PageReader, call: &Call) -> Result<PageRows> {
        reader.check_batch_size(self.urls.len())?;
        let read = self.args.prepare(reader, call).await?;
        let build_url = |url: &str| self.args.http.build_url(url);
        Ok(reader.read_batch(call, &self.urls, build_url, BATCH_CONCURRENCY, read).await)
    }
}
