//! Web search: queries providers, merges their results, and adds package versions and top pages.

mod domains;
mod merge;
mod providers;
mod rate_limit;
mod versions;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use scrapehost_model::{Error, ErrorKind, Result, WarningCode, Warnings};
use scrapehost_net::TtlCache;
use scrapehost_pipeline::{
    ExtractOptions, PageResult, Pipeline, PluginChoice, ReadOptions, Source,
};
use scrapehost_plugins::PluginHost;
use serde_json::{Map, Value};
use url::Url;

pub use self::domains::DomainFilter;
pub use self::merge::RankedHit;
use self::rate_limit::ProviderLimiters;
pub use self::versions::{PackageVersions, Release};

/// The timeout for reading one top result, so that a slow site does not delay the search.
const PAGE_TIMEOUT: Duration = Duration::from_secs(20);

/// The operator's settings for search.
#[derive(Debug, Clone)]
pub struct SearcherSettings {
    /// The providers to try, in order. Empty selects the configured ones, then the default.
    pub providers: Vec<String>,
    /// The minimum time between two requests to one provider.
    pub interval: Duration,
    /// The number of results that each query adds.
    pub results_per_query: usize,
    /// The number of top results whose pages are read.
    pub fetch_count: usize,
    /// Whether to look up the versions of packages among the results.
    pub verifies_versions: bool,
}

/// One search.
pub struct SearchRequest {
    /// The queries, whose results are merged.
    pub queries: Vec<String>,
    /// The domains to keep and to drop.
    pub filter: DomainFilter,
    /// Text by which the results are re-ranked.
    pub prompt: Option<String>,
    /// The provider and its options.
    pub provider: PluginChoice,
    /// Tool parameters for whichever provider declares them.
    pub implicit_options: Map<String, Value>,
    /// The caller's identity.
    pub owner: Arc<str>,
}

/// The outcome of a search in which at least one query succeeded.
#[derive(Default)]
pub struct SearchResult {
    /// The providers that answered.
    pub providers: Vec<String>,
    /// The queries that succeeded, in the order of [`RankedHit::ranks`].
    pub answered_queries: Vec<String>,
    /// The queries that every provider failed on.
    pub failed_queries: Vec<String>,
    /// The merged results, best first.
    pub hits: Vec<RankedHit>,
    /// The pages of the first results.
    pub pages: Vec<Result<PageResult>>,
    /// The packages among the results.
    pub packages: Vec<PackageVersions>,
    /// What the caller should know.
    pub warnings: Warnings,
}

/// Runs searches.
pub struct Searcher {
    plugins: PluginHost,
    pipeline: Pipeline,
    settings: SearcherSettings,
    limiters: ProviderLimiters,
    version_cache: TtlCache<String, PackageVersions>,
}

impl Searcher {
    /// Sends nothing until a search runs.
    pub fn new(plugins: PluginHost, pipeline: Pipeline, settings: SearcherSettings) -> Self {
        let limiters = ProviderLimiters::new(settings.interval);
        Self { plugins, pipeline, settings, limiters, version_cache: versions::create_cache() }
    }

    /// Runs the queries concurrently. Fails only if all of them fail.
    pub async fn search(&self, request: SearchRequest) -> Result<SearchResult> {
        let providers = self.select_providers(&request.provider, &request.implicit_options)?;
        let run_query = |query| self.query_with_fallback(&providers, query, &request.filter);
        let answers = join_all(request.queries.iter().map(String::as_str).map(run_query)).await;

        let mut result = SearchResult::default();
        let (mut hit_lists, mut errors) = (Vec::new(), Vec::new());
        for (query, answer) in request.queries.iter().cloned().zip(answers) {
            match answer {
                Ok(answer) => {
                    if !result.providers.contains(&answer.provider) {
                        result.providers.push(answer.provider);
                    }
                    result.warnings.extend(answer.warnings);
                    result.answered_queries.push(query);
                    hit_lists.push(answer.hits);
                }
                Err(error) => {
                    let message = format!("The query {query:?} failed: {error}.");
                    result.warnings.push(WarningCode::SearchFailed, message);
                    result.failed_queries.push(query);
                    errors.push(error);
                }
            }
        }
        if hit_lists.is_empty() {
            return Err(providers::combine_errors(&errors));
        }

        let max_count = self.settings.results_per_query * hit_lists.len();
        result.hits = merge::merge_hits(hit_lists, request.prompt.as_deref(), max_count);
        let urls: Vec<_> = result.hits.iter().map(|hit| hit.url.clone()).collect();
        let top_urls = urls.iter().take(self.settings.fetch_count);
        let pages = join_all(top_urls.map(|url| self.read_page(url, &request.owner)));
        let (packages, pages) = join(self.find_package_versions(&urls), pages).await;
        result.pages = pages;
        match packages {
            Ok(packages) => result.packages = packages,
            Err(error) => result
                .warnings
                .push(WarningCode::SearchFailed, format!("No versions were verified: {error}.")),
        }
        Ok(result)
    }

    /// Reads a result as `web_fetch` does. A block page or an error page is an error.
    async fn read_page(&self, url: &Url, owner: &Arc<str>) -> Result<PageResult> {
        let extract = ExtractOptions::new(&self.plugins, &PluginChoice::default())?;
        let options =
            ReadOptions { owner: owner.clone(), ..ReadOptions::new(extract.with_main_content()) };
        let read = self.pipeline.read(options.into_request(Source::Url(url.clone()), None));
        let page = tokio::time::timeout(PAGE_TIMEOUT, read).await.map_err(|_| {
            let message =
                format!("it took over {} s. web_fetch waits longer", PAGE_TIMEOUT.as_secs());
            Error::new(ErrorKind::Timeout, message)
        })??;
        page.classification.response_failure().map_or(Ok(page), |failure| Err(failure.into()))
    }
}
