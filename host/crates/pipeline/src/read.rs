//! The order of the pipeline's stages, and the policies that wrap every engine: robots.txt, rate
//! limits, refresh redirects and escalation.

use std::sync::Arc;
use std::time::{Duration, Instant};

use scrapehost_model::{Error, Result, WarningCode};
use scrapehost_net::{HopCheck, Redirects, Robots, decode, parse_url, redact};
use scrapehost_plugins::Kind;
use url::Url;

use crate::adapter::{AdapterOutcome, read_with_adapter};
use crate::escalation::{Clearance, EscalationKey, EscalationReason};
use crate::extract::Extractor;
use crate::fetch::{BrowserFetcher, FetchRequest, Fetcher, HttpFetcher};
use crate::url_controls::{apply_controls, take_controls};
use crate::{
    Engine, EngineChoice, ExtractMode, FetchedPage, PageRequest, PageResult, Pipeline, RateLimit,
    ReadOptions, Source, is_html, refresh,
};

/// A browser cannot load a page in less time, so escalation is skipped.
const MIN_ESCALATION_TIME: Duration = Duration::from_secs(2);

const MAX_REFRESH_REDIRECTS: u32 = 5;

impl Pipeline {
    /// Reads one page. A block page, an error status and a truncated body are results, with a
    /// [`Classification`](crate::Classification) and a warning. Dropping the future cancels it.
    pub async fn read(&self, request: PageRequest) -> Result<PageResult> {
        let PageRequest { mut source, mut options, deadline } = request;
        if let (Source::Url(url), true) = (&mut source, options.extract.applies_url_controls) {
            apply_controls(take_controls(url), &mut options.extract);
        }
        if let Some(login) = &options.login {
            login.apply_settings(&mut options.fetch)?;
        }
        // One jar spans the refresh redirects, whose stubs often set a cookie.
        options.fetch.http.jar.get_or_insert_default();
        let extractor = Extractor { pipeline: self, options: &options.extract, deadline };
        let robots = self.robots.rules_for(&options.fetch);
        let read = PageRead { pipeline: self, options: &options, extractor, robots, deadline };
        // Boxed, so that the engines' state does not enlarge every caller's future.
        Box::pin(read.read_source(source)).await
    }
}

/// The state of one call to [`Pipeline::read`].
struct PageRead<'a> {
    pipeline: &'a Pipeline,
    options: &'a ReadOptions,
    extractor: Extractor<'a>,
    robots: Option<Robots>,
    deadline: Option<Instant>,
}

/// One engine's result for one URL.
struct Attempt {
    engine: Engine,
    /// The URL that was requested, after any refresh redirects.
    url: Url,
    result: PageResult,
    clearance: Clearance,
}

impl PageRead<'_> {
    async fn read_source(&self, source: Source) -> Result<PageResult> {
        let started = Instant::now();
        let page = match source {
            Source::Url(url) => return self.read_url(url).await,
            Source::Fetched(page) => page,
            Source::LivePage { page, timeout } => {
                FetchedPage::from_browser(page.content(timeout).await?, None, false)
            }
            Source::Bytes { bytes, base_url, content_type } => {
                FetchedPage::from_document(decode(base_url, content_type.as_deref(), bytes))
            }
        };
        if let Some(adapter) = self.options.extract.named_plugin(Kind::SiteAdapter) {
            let url = page.document.url.as_ref().filter(|_| page.status.is_some());
            let url = url.ok_or_else(|| {
                let name = adapter.name();
                Error::invalid(format!("plugin {name} is a site-adapter, and reads only a URL"))
            })?;
            let url = parse_url(url.as_str())?;
            if let AdapterOutcome::Read(result) =
                read_with_adapter(&self.extractor, &url, self.options).await?
            {
                return Ok(*result);
            }
        }
        self.extract_page(page, started.elapsed(), false).await
    }

    async fn read_url(&self, url: Url) -> Result<PageResult> {
        self.acquire_permission(&url).await?;
        match read_with_adapter(&self.extractor, &url, self.options).await? {
            AdapterOutcome::Read(mut result) => {
                if self.options.extract.is_crawling() && result.links.urls.is_empty() {
                    self.add_plain_page_links(url, &mut result).await;
                }
                Ok(*result)
            }
            AdapterOutcome::Failed(adapter_error) => {
                let mut result = self.read_with_escalation(url).await.map_err(|error| {
                    let message = format!("{adapter_error}. The fallback failed too: {error}");
                    Error::new(error.kind(), message)
                })?;
                let message = format!("This is the plain page, because {adapter_error}.");
                result.warnings.push(WarningCode::AdapterFailed, message);
                Ok(result)
            }
            AdapterOutcome::NotClaimed => {
                let mut result = self.read_with_escalation(url).await?;
                let names = self.options.extract.adapter_options.keys();
                for name in names.filter(|name| *name != "format") {
                    let message =
                        format!("`{name}` was ignored, since no site adapter read this URL.");
                    result.warnings.push(WarningCode::IgnoredParameter, message);
                }
                Ok(result)
            }
        }
    }

    /// An adapter reports no links, so a crawl takes them from the plain page.
    async fn add_plain_page_links(&self, url: Url, result: &mut PageResult) {
        let mut options = self.options.clone();
        options.extract.mode = ExtractMode::Links;
        let request = options.into_request(Source::Url(url), self.deadline);
        let plain_page = Box::pin(self.pipeline.read(request)).await.and_then(|page| {
            page.classification.failure().map_or(Ok(page), |failure| Err(failure.into()))
        });
        match plain_page {
            Ok(page) => result.links = page.links,
            Err(error) => result
                .warnings
                .push(WarningCode::PageFailed, format!("Its links were not read: {error}.")),
        }
    }

    /// Checks robots.txt, and waits for the rate limit.
    async fn acquire_permission(&self, url: &Url) -> Result<()> {
        if let Some(robots) = &self.robots {
            robots.check(url).await?;
        }
        if let Some(RateLimit { limiter, interval }) = &self.options.fetch.rate_limit {
            let crawl_delay = match &self.robots {
                Some(robots) => robots.rules(url).await.crawl_delay(),
                None => None,
            };
            limiter.acquire(crawl_delay.unwrap_or_default().max(*interval)).await;
            if let Some(robots) = self.robots.as_ref().filter(|_| crawl_delay.is_some()) {
                // This limiter is shared with other calls to the same origin.
                robots.wait_turn(url).await;
            }
        }
        Ok(())
    }

    /// Tries engines in order of cost, starting from the one that the origin last needed.
    async fn read_with_escalation(&self, url: Url) -> Result<PageResult> {
        let scope = self.options.fetch.credential_scope.clone().unwrap_or_else(|| url.clone());
        let no_clearance = Clearance::default();
        if self.options.engine != EngineChoice::Auto {
            let engine = self.options.engine.first_engine();
            return Ok(self.follow_refreshes(engine, &scope, url, &no_clearance).await?.result);
        }

        let escalations = &self.pipeline.escalations;
        let key = EscalationKey::new(self.options, &url);
        let mut remembered = None;
        if let Some((engine, clearance)) = escalations.get(&key, &url) {
            remembered = self.follow_refreshes(engine, &scope, url.clone(), &clearance).await.ok();
            if remembered.is_none() {
                escalations.remove(&key);
            }
        }
        let mut best = match remembered {
            Some(attempt) => attempt,
            None => self.follow_refreshes(Engine::Http, &scope, url, &no_clearance).await?,
        };

        let mut escalation_reason = None;
        while let Some(reason) = EscalationReason::detect(&best.result)
            && let Some(engine) = reason.next_engine(best.engine)
        {
            let time_left = self.deadline.map(|end| end.saturating_duration_since(Instant::now()));
            let attempt = match time_left {
                Some(time) if time < MIN_ESCALATION_TIME => Err("there was no time left".into()),
                _ => (self.follow_refreshes(engine, &scope, best.url.clone(), &no_clearance).await)
                    .map_err(|error| error.to_string()),
            };
            match attempt {
                Ok(attempt) => {
                    let earlier = std::mem::replace(&mut best, attempt);
                    best.result.add_costs(earlier.result);
                    escalation_reason = Some(reason);
                }
                Err(cause) => {
                    best.result.warnings.push(
                        WarningCode::EscalationFailed,
                        format!("This may not be all: {reason}, and the {engine} engine could not read it: {cause}."),
                    );
                    return Ok(best.result);
                }
            }
        }
        // Cookies from an authenticated request may be a login, which other calls must not inherit.
        let is_anonymous = !self.options.has_credentials()
            && self.options.fetch.headers.is_empty()
            && redact(&scope) == scope;
        let clearance = if is_anonymous { best.clearance } else { no_clearance };
        escalations.record(key, &best.result, escalation_reason, clearance);
        Ok(best.result)
    }

    /// Reads `url` with `engine`, passing through pages that only redirect.
    async fn follow_refreshes(
        &self,
        engine: Engine,
        scope: &Url,
        url: Url,
        clearance: &Clearance,
    ) -> Result<Attempt> {
        let http = &self.options.fetch.http;
        let is_enabled = http.redirects != Redirects::None && http.method == http::Method::GET;
        let max_count = http.max_redirects.unwrap_or(u32::MAX).min(MAX_REFRESH_REDIRECTS);
        let mut current = self.read_once(engine, scope, url, clearance).await?;
        let mut redirect_count = 0;
        while let Some(target) = refresh::find_target(&current.result) {
            let next = async {
                if !is_enabled {
                    return Err(Error::invalid("this request does not follow redirects"));
                } else if redirect_count == max_count {
                    return Err(Error::invalid(format!("more than {max_count} refresh redirects")));
                } else if http.redirects == Redirects::Safe {
                    self.pipeline
                        .net
                        .check_safe_redirect(
                            &current.url,
                            &target,
                            self.options.fetch.proxy.as_ref(),
                        )
                        .await?;
                }
                self.read_once(engine, scope, target.clone(), clearance).await
            };
            match next.await {
                Ok(attempt) => {
                    let stub = std::mem::replace(&mut current, attempt);
                    current.result.add_costs(stub.result);
                    redirect_count += 1;
                }
                Err(error) => {
                    let message =
                        format!("The page redirects to {target}, which was not read: {error}.");
                    current.result.warnings.push(WarningCode::RefreshNotFollowed, message);
                    break;
                }
            }
        }
        Ok(current)
    }

    /// Fetches, classifies and extracts `url` with one engine.
    async fn read_once(
        &self,
        engine: Engine,
        scope: &Url,
        url: Url,
        clearance: &Clearance,
    ) -> Result<Attempt> {
        let Pipeline { net, browsers, memory, .. } = self.pipeline;
        let body_reservation = memory.reserve_body();
        let mut request = self.options.fetch.build_request(scope, url.clone());
        request.deadline = self.deadline;
        request.check = self.build_hop_check();
        request.body_budget = Some(body_reservation.clone());
        let fetcher: &dyn Fetcher = match engine {
            Engine::Http => &HttpFetcher { net },
            Engine::Browser | Engine::Stealth => &BrowserFetcher { browsers, engine },
        };
        let started = Instant::now();
        let output =
            fetcher.fetch(FetchRequest { request, options: self.options, clearance }).await?;
        let mut result = self.extract_page(output.page, started.elapsed(), true).await?;
        result.engine = Some(engine);
        result.view = output.view.filter(|_| result.classification.blocked.is_none());
        result.screenshot = output.screenshot;
        Ok(Attempt { engine, url, result, clearance: output.clearance })
    }

    /// The caller's check, and then robots.txt.
    fn build_hop_check(&self) -> Option<HopCheck> {
        match (self.options.fetch.hop_check.clone(), self.robots.as_ref().map(Robots::hop_check)) {
            (Some(first), Some(second)) => Some(HopCheck::new(move |url| {
                let (first, second) = (first.clone(), second.clone());
                async move {
                    first.run(&url).await?;
                    second.run(&url).await
                }
            })),
            (first, second) => first.or(second),
        }
    }

    /// `is_routable` says whether a redirect or an escalation can follow.
    async fn extract_page(
        &self,
        page: FetchedPage,
        fetch_time: Duration,
        is_routable: bool,
    ) -> Result<PageResult> {
        let options = &self.options.extract;
        let is_source_only = matches!(options.mode, ExtractMode::Source | ExtractMode::RawSource);
        let source = (options.keeps_source || is_source_only).then(|| page.clone());
        let FetchedPage { status, headers, document, classification, mut warnings } = page;
        warnings.extend(classification.failures().map(|failure| failure.to_warning()));
        let mut result = PageResult {
            url: document.url.as_ref().map(redact),
            source_type: document.content_type.clone(),
            status,
            headers,
            classification,
            warnings,
            source,
            fetch_time,
            ..PageResult::default()
        };
        let may_escalate = self.options.engine == EngineChoice::Auto
            && EscalationReason::allows_script_shell(status);
        let is_skipped = is_source_only
            || result.classification.blocked.is_some()
            || (options.is_crawling()
                && result.classification.error_status.is_some()
                && !may_escalate);
        if is_skipped {
            return Ok(result);
        }

        let needs_signals = is_routable
            && is_html(&document)
            && (may_escalate || refresh::may_have_meta_refresh(&document));
        // Only the default main-content extractor is sure to report them.
        let retained = (needs_signals && !options.reports_signals()).then(|| Arc::clone(&document));
        let outcome = self.extractor.extract(document, &mut result).await;
        let text_bytes: usize = result.content.iter().map(String::len).sum();
        if let Some(document) = retained
            && result.host_metadata.script_shell.is_none()
            && text_bytes <= refresh::MAX_STUB_TEXT_BYTES
            && let Ok(signals) = self.extractor.inspect(document, &mut result).await
        {
            let is_placeholder =
                signals.redirect.is_some() || (may_escalate && signals.script_shell == Some(true));
            result.host_metadata.redirect =
                result.host_metadata.redirect.take().or(signals.redirect);
            result.host_metadata.script_shell = signals.script_shell;
            // The extractor may have failed only because this is not yet the page.
            if let Some(error) = outcome.as_ref().err().filter(|_| is_placeholder) {
                result.warnings.push(WarningCode::EmptyContent, crate::to_sentence(error));
                return Ok(result);
            }
        }
        outcome.map(|()| result)
    }
}
