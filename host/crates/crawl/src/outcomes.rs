//! Handles each finished request: new URLs, redirects, duplicates and failures.

use std::time::Duration;

use scrapehost_model::{Error, ErrorKind, Result, WarningCode};
use scrapehost_net::{UrlKey, get_site, normalize_url};
use scrapehost_pipeline::PageFailure;
use tokio::time::Instant;
use url::Url;

use crate::frontier::{MAX_REDIRECTS, QueuedUrl, State};
use crate::sitemap::Sitemap;
use crate::urls::{UrlKeyExt, parse_link, parse_page_number, stable_hash};
use crate::visit::{Candidate, VisitError, VisitOutcome, is_robots_refusal};
use crate::{Crawler, Event, SkipReason, Step, StopReason};

/// Retries of one URL after status 429 or 503.
const MAX_RETRIES: u8 = 3;
/// The crawl stops after this many consecutive throttled or blocked pages.
const MAX_CONSECUTIVE_REJECTIONS: usize = 5;
/// The longest `Retry-After` that the crawl waits for.
const MAX_BACKOFF: Duration = Duration::from_secs(600);

impl Crawler {
    pub(crate) fn finish_page(
        &mut self,
        queued: QueuedUrl,
        outcome: Result<VisitOutcome>,
    ) -> Result<()> {
        let key = UrlKey::new(&queued.url);
        // Another visit may have followed a redirect to here in the meantime.
        if self.frontier.state(&key) == Some(&State::Saved) {
            return Ok(());
        }
        let is_start = queued.depth == 0 && !self.deferred.contains_key(&key);
        match outcome {
            Ok(VisitOutcome::Page(candidate, links)) => {
                self.handle_page(queued, *candidate, &links)
            }
            Ok(VisitOutcome::Redirect(target)) => self.handle_redirect(queued, target, is_start)?,
            Ok(VisitOutcome::NotPage | VisitOutcome::Sitemap(_)) => {
                self.skip_url(queued.url, SkipReason::NotPage)
            }
            Ok(VisitOutcome::Throttled { status, backoff })
                if queued.retry_count >= MAX_RETRIES =>
            {
                self.abandon_url(queued, PageFailure::Status(status).into(), is_start)?;
                self.back_off(backoff);
            }
            Ok(VisitOutcome::Throttled { backoff, .. }) => {
                self.frontier
                    .push_front(QueuedUrl { retry_count: queued.retry_count + 1, ..queued });
                self.back_off(backoff);
            }
            Err(error) if is_robots_refusal(&error) && !is_start => {
                self.skip_url(queued.url, SkipReason::Robots)
            }
            Err(error) => match error.downcast_ref() {
                // A directory may have no index page, and yet have pages that a sitemap lists.
                Some(&PageFailure::Status(status))
                    if is_start && matches!(status.status, 403 | 404) =>
                {
                    self.start_error = Some(PageFailure::Status(status).into());
                    self.record_failure(queued, error, true);
                }
                Some(&PageFailure::Status(status)) if !is_start => {
                    self.record_failure(queued, error, status.is_permanent())
                }
                _ => self.abandon_url(queued, error, is_start)?,
            },
        }
        self.resume_deferred_pages(&key);
        Ok(())
    }

    fn resume_deferred_pages(&mut self, canonical: &UrlKey) {
        for (candidate, depth) in self.deferred.remove(canonical).unwrap_or_default() {
            self.deduplicate_page(candidate, depth);
        }
    }

    pub(crate) fn finish_sitemap(&mut self, mut sitemap: Sitemap, outcome: Result<VisitOutcome>) {
        let error = match outcome {
            Ok(VisitOutcome::Sitemap(entries)) => {
                self.add_sitemaps(&entries.sitemaps);
                self.enqueue_links(&entries.pages, 1);
                // Many sites answer a guess with an HTML page.
                sitemap.is_guess &= entries.pages.is_empty() && entries.sitemaps.is_empty();
                entries.error
            }
            Ok(VisitOutcome::Throttled { backoff, .. })
                if sitemap.queued.retry_count < MAX_RETRIES =>
            {
                sitemap.queued.retry_count += 1;
                self.sitemaps.pending.push_front(sitemap);
                return self.back_off(backoff);
            }
            Ok(VisitOutcome::Throttled { status, .. }) => {
                return self.finish_sitemap(sitemap, Err(PageFailure::Status(status).into()));
            }
            Ok(_) => unreachable!("only a page's visit has these outcomes"),
            Err(error) if sitemap.queued.url == normalize_url(&self.options().url) => {
                return self.start_error = Some(error);
            }
            Err(error) => Some(error.to_string()),
        };
        if let Some(error) = error.filter(|_| !sitemap.is_guess) {
            self.warn(
                WarningCode::Sitemap,
                format!("The sitemap {} was not read whole: {error}.", sitemap.queued.url),
            );
        }
    }

    pub(crate) fn add_sitemaps(&mut self, links: &[String]) {
        for url in links.iter().filter_map(|link| parse_link(link)) {
            if self.scope.shares_domain(&url) {
                self.add_sitemap(url, false);
            } else {
                let site = get_site(&url);
                self.warn(
                    WarningCode::Sitemap,
                    format!("A sitemap on another site, {site}, was not read."),
                );
            }
        }
    }

    pub(crate) fn add_sitemap(&mut self, url: Url, is_guess: bool) {
        if let Err(warning) = self.sitemaps.add(url, is_guess) {
            self.warn(WarningCode::Sitemap, warning);
        }
    }

    pub(crate) fn enqueue(&mut self, url: &Url, depth: u32) {
        // An earlier run may have had fewer patterns to exclude.
        let is_in_scope = self.scope.check_url(url, depth == 0).is_none();
        if !(is_in_scope && self.frontier.should_enqueue(&UrlKey::new(url), depth)) {
            return;
        }
        if self.frontier.known_keys().len() < self.options().url_limit() {
            self.frontier.push(QueuedUrl::new(url.clone(), depth));
        } else {
            self.overflowed = true;
        }
    }

    /// Saves one of the pages that wait for each canonical URL, which will not be fetched now.
    pub(crate) fn save_deferred_pages(&mut self) {
        for pending in std::mem::take(&mut self.deferred).into_values() {
            if let Some((candidate, depth)) = pending.into_iter().next() {
                self.save_page(candidate, depth);
            }
        }
    }

    /// Queues those of the links that are new and in scope.
    fn enqueue_links(&mut self, links: &[String], depth: u32) {
        let mut urls = Vec::new();
        for link in links {
            let hash = stable_hash(link);
            let seen_depth = self.seen_links.get(&hash).copied();
            if seen_depth.is_some_and(|seen_depth| seen_depth <= depth) {
                continue;
            }
            if self.seen_links.len() < self.options().url_limit().saturating_mul(2) {
                self.seen_links.insert(hash, depth);
            }
            let Some(url) = parse_link(link) else { continue };
            match self.scope.check_url(&url, false) {
                Some(reason) if seen_depth.is_none() => self.frontier.count_skip(reason),
                None if self.frontier.should_enqueue(&UrlKey::new(&url), depth) => urls.push(url),
                _ => {}
            }
        }
        if !urls.is_empty() {
            self.emit(Step::Found { depth, urls });
        }
    }

    /// Makes a URL that is in scope the next of its depth, unless it has been visited.
    fn prioritize_url(&mut self, url: Url, depth: u32, redirects: u8) {
        let key = UrlKey::new(&url);
        if self.frontier.should_enqueue(&key, depth) {
            self.emit(Step::Found { depth, urls: vec![url] });
        }
        self.frontier.prioritize(&key, depth, redirects);
    }

    fn handle_page(&mut self, queued: QueuedUrl, candidate: Candidate, links: &[String]) {
        self.concurrency.record_success();
        self.consecutive_rejections = 0;
        if queued.depth == 0 && self.scope.should_widen(links) {
            self.emit(Step::Widened);
        }
        // Before the page is saved, so that an interruption between the two loses no link.
        self.enqueue_links(links, queued.depth + 1);
        let url = &candidate.page.url;
        let key = UrlKey::new(url);
        if key != UrlKey::new(&queued.url) {
            self.prioritize_url(url.clone(), queued.depth, 0);
            self.emit(Step::Moved { url: queued.url, to: url.clone() });
        }
        self.deduplicate_page(candidate, queued.depth);
        self.resume_deferred_pages(&key);
    }

    fn handle_redirect(&mut self, queued: QueuedUrl, target: Url, is_start: bool) -> Result<()> {
        let (key, target_key) = (UrlKey::new(&queued.url), UrlKey::new(&target));
        if let Some(reason) = self.scope.check_url(&target, queued.depth == 0) {
            if is_start {
                return Err(VisitError::StartOutOfScope(target).into());
            }
            self.skip_url(queued.url, reason);
        } else if queued.redirects >= MAX_REDIRECTS {
            self.abandon_url(queued, VisitError::TooManyRedirects.into(), is_start)?;
        } else if *self.frontier.resolve(&target_key) == key {
            // A redirect cycle that sets a cookie must be followed within one visit.
            self.frontier.set_state(key, State::Moved(target_key));
            self.frontier.push_front(QueuedUrl {
                follows_redirects: true,
                ..QueuedUrl::new(target, queued.depth)
            });
        } else {
            self.prioritize_url(target.clone(), queued.depth, queued.redirects + 1);
            self.emit(Step::Moved { url: queued.url, to: target });
        }
        Ok(())
    }

    /// Saves a page, drops it as a duplicate, or defers it until its canonical URL has been
    /// visited, so that the only copy is not lost if that URL fails.
    fn deduplicate_page(&mut self, candidate: Candidate, depth: u32) {
        let url = candidate.page.url.clone();
        let key = UrlKey::new(&url);
        if self.frontier.state(&key) == Some(&State::Saved) {
            return;
        }
        if !self.scope.selects(&url) {
            return self.skip_url(url, SkipReason::Excluded);
        }
        if candidate.fingerprint.is_some_and(|hash| self.frontier.has_fingerprint(hash)) {
            return self.skip_url(url, SkipReason::Duplicate);
        }
        self.frontier.set_state(key.clone(), State::Deferred);
        let Some(canonical) = candidate
            .canonical
            .as_ref()
            .filter(|canonical| self.is_canonical_trusted(&url, &key, canonical))
        else {
            return self.save_page(candidate, depth);
        };
        self.prioritize_url(canonical.clone(), depth, 0);
        let target = self.frontier.resolve(&UrlKey::new(canonical)).clone();
        match self.frontier.state(&target) {
            Some(State::Saved) => {
                if !std::mem::replace(&mut self.has_warned_canonical, true) {
                    self.warn(WarningCode::Duplicate, format!(
                        "Pages that name another as canonical are left out as duplicates, such as {url}."
                    ));
                }
                self.skip_url(url, SkipReason::Duplicate);
            }
            Some(State::Queued(_) | State::Running) => {
                self.deferred.entry(target).or_default().push((candidate, depth));
            }
            _ => self.save_page(candidate, depth),
        }
    }

    /// Two mistakes are common: naming the home page as the canonical URL of every page, and the
    /// first page of a list as that of the later ones.
    fn is_canonical_trusted(&self, url: &Url, page: &UrlKey, canonical: &Url) -> bool {
        let key = UrlKey::new(canonical);
        key != *page
            && parse_page_number(url) == parse_page_number(canonical)
            && (key.stem() == page.stem() || !self.scope.is_home(&key))
            && self.scope.check_url(canonical, false).is_none()
    }

    fn save_page(&mut self, Candidate { page, fingerprint, .. }: Candidate, depth: u32) {
        if self.frontier.saved >= self.options().max_pages {
            return self.frontier.push_front(QueuedUrl::new(page.url, depth));
        }
        let step = Step::Saved { url: page.url.clone(), fingerprint };
        self.emit_with(Event { step, page: Some(page) });
    }

    fn skip_url(&mut self, url: Url, reason: SkipReason) {
        self.emit(Step::Skipped { url, reason });
    }

    /// Records a retryable failure. A failure of the start URL fails the crawl.
    fn abandon_url(&mut self, queued: QueuedUrl, error: Error, is_start: bool) -> Result<()> {
        if is_start {
            return Err(error);
        }
        self.record_failure(queued, error, false);
        Ok(())
    }

    fn record_failure(&mut self, queued: QueuedUrl, error: Error, is_permanent: bool) {
        let (kind, code) = (error.kind(), error.downcast_ref().map(PageFailure::code));
        self.emit(Step::Failed { url: queued.url, error: error.to_string(), is_permanent, code });
        if kind == ErrorKind::Blocked || queued.retry_count >= MAX_RETRIES {
            self.consecutive_rejections += 1;
        }
        if self.consecutive_rejections >= MAX_CONSECUTIVE_REJECTIONS {
            self.halt(if kind == ErrorKind::Blocked {
                StopReason::Blocked
            } else {
                StopReason::RateLimited
            });
        }
    }

    fn back_off(&mut self, backoff: Duration) {
        self.concurrency.record_throttling();
        let time_left = self.deadline.map_or(MAX_BACKOFF, |deadline| deadline - Instant::now());
        if backoff > time_left.min(MAX_BACKOFF) {
            self.warn(
                WarningCode::RateLimited,
                format!("The site asked for a pause of {} seconds.", backoff.as_secs()),
            );
            self.halt(StopReason::RateLimited);
        } else {
            tracing::info!("the site asked for a pause, so the crawl waits {backoff:.0?}");
        }
    }
}
