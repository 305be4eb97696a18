//! One request of a crawl: its pipeline request, and the crawler's reading of the result.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::HeaderMap;
use scrapehost_model::{Classify, Error, ErrorKind, Result, WarningCode, Warnings};
use scrapehost_net::{HopCheck, NetError, RateLimiter, Robots, UrlKey, normalize_url};
use scrapehost_pipeline::{
    EngineChoice, ErrorStatus, ExtractMode, ExtractOptions, FetchOptions, PageFailure, PageResult,
    Pipeline, RateLimit, ReadOptions, RobotsPolicy, Source,
};
use scrapehost_plugins::PluginHost;
use url::Url;

use crate::frontier::{MAX_REDIRECTS, QueuedUrl};
use crate::scope::Scope;
use crate::sitemap::SitemapEntries;
use crate::urls::{UrlKeyExt, parse_link};
use crate::{CrawlOptions, CrawledPage};

#[derive(Debug, thiserror::Error)]
pub(crate) enum VisitError {
    #[error("more than {MAX_REDIRECTS} redirects lead to this URL")]
    TooManyRedirects,
    #[error("the start URL redirects to {0}, which is out of scope. Crawl that URL instead")]
    StartOutOfScope(Url),
    #[error("the host failed on this URL: {0}. This is a bug")]
    Panicked(tokio::task::JoinError),
}

impl Classify for VisitError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::TooManyRedirects => ErrorKind::Limit,
            Self::StartOutOfScope(_) => ErrorKind::InvalidInput,
            Self::Panicked(_) => ErrorKind::Other,
        }
    }
}

/// A page that was read, before duplicate detection.
pub(crate) struct Candidate {
    pub page: CrawledPage,
    pub canonical: Option<Url>,
    pub fingerprint: Option<u64>,
}

pub(crate) enum VisitOutcome {
    /// A page and its links.
    Page(Box<Candidate>, Vec<String>),
    Sitemap(SitemapEntries),
    Redirect(Url),
    NotPage,
    /// The site asked for a retry after `backoff`.
    Throttled {
        status: ErrorStatus,
        backoff: Duration,
    },
}

/// The state that a crawl's tasks share.
pub(crate) struct Visitor {
    pub options: CrawlOptions,
    /// The robots.txt rules, if they bind the crawl.
    pub robots: Option<Robots>,
    pub read_options: ReadOptions,
    obeys_nofollow: bool,
    pipeline: Pipeline,
    /// Shared, so that one throttled request pauses the others.
    limiter: Arc<RateLimiter>,
}

impl Visitor {
    pub fn new(
        pipeline: &Pipeline,
        plugins: &PluginHost,
        options: CrawlOptions,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let mut extract = ExtractOptions::new(plugins, &options.plugin)?;
        if !options.whole_page {
            extract = extract.with_main_content();
        }
        extract.mode =
            if options.list_only { ExtractMode::Links } else { ExtractMode::ContentAndLinks };
        extract.keeps_source = true;
        let limiter = Arc::<RateLimiter>::default();
        let mut fetch = FetchOptions {
            credential_scope: Some(options.url.clone()),
            obeys_robots: pipeline.robots().resolve_policy(options.respect_robots, warnings),
            rate_limit: Some(RateLimit { limiter: limiter.clone(), interval: options.delay }),
            ..options.fetch.clone()
        };
        fetch.http.jar.get_or_insert_default();
        if let Some(login) = &options.login {
            login.apply_settings(&mut fetch)?;
        }
        let robots = pipeline.robots().rules_for(&fetch);
        let (owner, login) = (options.owner.clone(), options.login.clone());
        let read_options = ReadOptions { owner, engine: options.engine, fetch, login, extract };
        // Applications mark every authenticated page `nofollow`, for search engines.
        let is_exempt = read_options.has_credentials()
            && options.respect_robots != Some(true)
            && pipeline.robots().policy() != RobotsPolicy::Always;
        let obeys_nofollow = robots.is_some() && !is_exempt;
        Ok(Self {
            options,
            robots,
            read_options,
            obeys_nofollow,
            pipeline: pipeline.clone(),
            limiter,
        })
    }

    /// Lists a URL without fetching it.
    pub async fn list_url(&self, url: Url) -> Result<VisitOutcome> {
        if let Some(robots) = &self.robots {
            robots.check(&url).await?;
        }
        let candidate =
            Candidate { page: CrawledPage::from_url(url), canonical: None, fingerprint: None };
        Ok(VisitOutcome::Page(Box::new(candidate), Vec::new()))
    }

    pub async fn visit_page(&self, queued: &QueuedUrl, scope: Arc<Scope>) -> Result<VisitOutcome> {
        // A browser's context lasts one visit, and a challenge or a script needs it across hops.
        let follows_redirects =
            queued.follows_redirects || self.options.engine != EngineChoice::Http;
        let (key, is_start) = (UrlKey::new(&queued.url), queued.depth == 0);
        let is_allowed = move |url: &Url| {
            UrlKey::new(url) == key
                || (follows_redirects && scope.check_url(url, is_start).is_none())
        };
        let (result, refused_url) =
            self.read(&queued.url, self.read_options.clone(), is_allowed.clone()).await;
        if let Some(target) = refused_url.filter(|url| UrlKey::new(url) != UrlKey::new(&queued.url))
        {
            return Ok(VisitOutcome::Redirect(target));
        }
        let mut result = result?;
        if let Some(throttled) = self.check_response(queued, &result)? {
            return Ok(throttled);
        }
        if result.warnings.contains(WarningCode::UnsupportedContent) {
            return Ok(VisitOutcome::NotPage);
        }
        if let Some(truncation) = result.classification.failure() {
            return Err(truncation.into());
        }

        // A script can change the page's URL without a request.
        let url = result.url.as_ref().map(normalize_url).filter(is_allowed);
        let url = url.unwrap_or_else(|| queued.url.clone());
        let body = result.source.as_ref().map(|source| source.document.body.as_bytes());
        let fingerprint = body.map(|body| UrlKey::new(&url).fingerprint(body));
        let mut links = std::mem::take(&mut result.links);
        if self.obeys_nofollow && has_nofollow(&links.robots, &result.headers) {
            links.urls.clear();
            result
                .warnings
                .push(WarningCode::Robots, "The page asks robots not to follow its links.");
        }
        let canonical = links.canonical.as_deref().and_then(parse_link);
        let candidate =
            Candidate { page: CrawledPage::from_result(url, result), canonical, fingerprint };
        Ok(VisitOutcome::Page(Box::new(candidate), links.urls))
    }

    /// Sitemaps are fetched over HTTP with any engine, since a browser would render them.
    pub async fn visit_sitemap(
        &self,
        queued: &QueuedUrl,
        scope: Arc<Scope>,
    ) -> Result<VisitOutcome> {
        let mut options = ReadOptions { engine: EngineChoice::Http, ..self.read_options.clone() };
        options.extract.mode = ExtractMode::RawSource;
        let result = self.read(&queued.url, options, move |url| scope.shares_domain(url)).await.0?;
        if let Some(throttled) = self.check_response(queued, &result)? {
            return Ok(throttled);
        }
        let (source, max_bytes) = (result.source, self.options.max_sitemap_bytes);
        let parse = move || {
            let body = source.as_ref().map(|source| source.document.body.as_bytes());
            SitemapEntries::parse(body.unwrap_or_default(), max_bytes)
        };
        let mut entries = tokio::task::spawn_blocking(parse).await.map_err(VisitError::Panicked)?;
        entries.error = result.classification.truncation.or(entries.error);
        Ok(VisitOutcome::Sitemap(entries))
    }

    /// Reads `url`, stopping at the first redirect that `is_allowed` or robots.txt refuses. The
    /// second value is that redirect's target.
    async fn read(
        &self,
        url: &Url,
        mut options: ReadOptions,
        is_allowed: impl Fn(&Url) -> bool + Send + Sync + 'static,
    ) -> (Result<PageResult>, Option<Url>) {
        let refused_url = Arc::new(OnceLock::new());
        let (robots, refused) = (self.robots.clone(), refused_url.clone());
        options.fetch.hop_check = Some(HopCheck::new(move |url| {
            let url = normalize_url(&url);
            let (robots, refused, is_allowed) = (robots.clone(), refused.clone(), is_allowed(&url));
            async move {
                let verdict = match robots {
                    _ if !is_allowed => {
                        Err(NetError::Refused(format!("it redirects out of scope, to {url}")))
                    }
                    Some(robots) => robots.check(&url).await,
                    None => Ok(()),
                };
                verdict.inspect_err(|_| drop(refused.set(url)))
            }
        }));
        let result = self.pipeline.read(options.into_request(Source::Url(url.clone()), None)).await;
        (result, refused_url.get().cloned())
    }

    /// `None` if the response is the requested page.
    fn check_response(
        &self,
        queued: &QueuedUrl,
        result: &PageResult,
    ) -> Result<Option<VisitOutcome>> {
        if let Some(status) = result.classification.throttling() {
            let backoff = status.backoff(queued.retry_count);
            self.limiter.pause(backoff);
            return Ok(Some(VisitOutcome::Throttled { status, backoff }));
        }
        match (result.classification.response_failure(), result.status) {
            (Some(failure), _) => Err(failure.into()),
            // A redirect without a target has no content to keep.
            (None, Some(status @ 300..)) => {
                Err(PageFailure::Status(ErrorStatus { status, retry_after: None }).into())
            }
            (None, _) => Ok(None),
        }
    }
}

/// Whether `error` says that robots.txt disallows the URL.
pub(crate) fn is_robots_refusal(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(NetError::Robots { .. }))
}

/// Reads `<meta name="robots">` and `X-Robots-Tag`. Rules after `otherbot:` do not apply.
fn has_nofollow(meta: &str, headers: &HeaderMap) -> bool {
    let values = headers.get_all("x-robots-tag").iter().filter_map(|value| value.to_str().ok());
    values.chain([meta]).map(str::to_ascii_lowercase).any(|value| {
        let rules = value.strip_prefix("scrapehost:").unwrap_or(&value).split(',').map(str::trim);
        let is_applicable = |rule: &&str| !rule.contains(':') || rule.starts_with("max-");
        let rules = rules.take_while(is_applicable).filter(|rule| !rule.contains(':'));
        rules.flat_map(str::split_whitespace).any(|rule| matches!(rule, "nofollow" | "none"))
    })
}
