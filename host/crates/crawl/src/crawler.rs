//! The crawler's scheduler: which request starts next, and when the crawl stops.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use scrapehost_model::{Error, Result, WarningCode, Warnings};
use scrapehost_net::{UrlKey, normalize_url};
use scrapehost_pipeline::Pipeline;
use scrapehost_plugins::PluginHost;
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, timeout_at};

use crate::concurrency::AdaptiveConcurrency;
use crate::frontier::{Frontier, QueuedUrl};
use crate::scope::{self, Scope};
use crate::sitemap::{Sitemap, SitemapQueue};
use crate::visit::{Candidate, VisitError, VisitOutcome, Visitor};
use crate::{CrawlOptions, Event, Step, StopReason};

/// Time after the deadline in which a list-only crawl lists the URLs that it has not visited.
const LISTING_GRACE: Duration = Duration::from_secs(2);
const MAX_WARNINGS: usize = 10;

pub(crate) enum Task {
    Page(QueuedUrl),
    Sitemap(Sitemap),
}

/// A crawl. It advances while [`Crawler::next`] is awaited, and dropping it cancels its requests.
pub struct Crawler {
    pub(crate) visitor: Arc<Visitor>,
    pub(crate) scope: Arc<Scope>,
    pub(crate) frontier: Frontier,
    pub(crate) sitemaps: SitemapQueue,
    /// The hash of each link as it was written, and its minimum depth. Most links repeat on every
    /// page, and this avoids parsing them again.
    pub(crate) seen_links: HashMap<u64, u32>,
    /// Pages and their depths, by the canonical URL that they wait for.
    pub(crate) deferred: HashMap<UrlKey, Vec<(Candidate, u32)>>,
    pub(crate) running: HashMap<Id, Task>,
    pub(crate) concurrency: AdaptiveConcurrency,
    pub(crate) deadline: Option<Instant>,
    pub(crate) stop: Option<StopReason>,
    /// Consecutive pages that the site has throttled or blocked.
    pub(crate) consecutive_rejections: usize,
    /// Whether URLs were dropped at the URL limit.
    pub(crate) overflowed: bool,
    pub(crate) has_warned_canonical: bool,
    /// Why the start URL gave no page. It ends the crawl only if sitemaps give none either.
    pub(crate) start_error: Option<Error>,
    pub(crate) warnings: Warnings,
    tasks: JoinSet<Result<VisitOutcome>>,
    events: VecDeque<Event>,
    request_count: usize,
    has_discovered_sitemaps: bool,
    has_ended: bool,
}

impl Crawler {
    /// Validates `options`. Nothing is sent yet.
    pub fn new(pipeline: &Pipeline, plugins: &PluginHost, options: CrawlOptions) -> Result<Self> {
        options.validate()?;
        let mut warnings = Warnings::default();
        let visitor = Visitor::new(pipeline, plugins, options, &mut warnings)?;
        let Visitor { options, read_options, .. } = &visitor;
        let start = normalize_url(&options.url);
        let accepts_files =
            read_options.extract.claimed_types().iter().any(|name| !name.contains("html"));
        let mut crawler = Self {
            scope: Arc::new(Scope::new(options, accepts_files, read_options.has_credentials())?),
            frontier: Frontier::default(),
            sitemaps: SitemapQueue::default(),
            seen_links: HashMap::new(),
            deferred: HashMap::new(),
            running: HashMap::new(),
            concurrency: AdaptiveConcurrency::new(options.concurrency),
            deadline: options.timeout.map(|timeout| Instant::now() + timeout),
            stop: None,
            consecutive_rejections: 0,
            overflowed: false,
            has_warned_canonical: false,
            start_error: None,
            warnings,
            tasks: JoinSet::new(),
            events: VecDeque::new(),
            request_count: 0,
            has_discovered_sitemaps: false,
            has_ended: false,
            visitor: Arc::new(visitor),
        };
        match scope::is_sitemap(&start) {
            true => crawler.add_sitemap(start, false),
            false => crawler.frontier.push(QueuedUrl::new(start, 0)),
        }
        Ok(crawler)
    }

    pub(crate) fn options(&self) -> &CrawlOptions {
        &self.visitor.options
    }

    /// The next event, or `None` when the crawl has ended.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        while self.events.is_empty() && !self.has_ended {
            let advanced = match self.deadline {
                // `timeout_at` polls the future first, so it never fires while work is always ready.
                Some(deadline) if deadline <= Instant::now() => None,
                Some(deadline) => timeout_at(deadline, self.advance()).await.ok(),
                None => Some(self.advance().await),
            };
            match advanced {
                Some(advanced) => advanced?,
                None => self.handle_deadline(),
            }
        }
        let event = self.events.pop_front();
        match self.start_error.take_if(|_| event.is_none() && self.frontier.saved == 0) {
            Some(error) => Err(error),
            None => Ok(event),
        }
    }

    /// The pages so far, and how many there may be in all.
    pub fn progress(&self) -> (usize, usize) {
        let saved = self.frontier.saved;
        (saved, (saved + self.unvisited_count()).min(self.options().max_pages).max(saved))
    }

    /// The number of URLs that are queued or being read.
    pub fn unvisited_count(&self) -> usize {
        self.frontier.queued_count() + self.running_pages().count()
    }

    /// Applies a step of this run or of an earlier one.
    pub(crate) fn apply(&mut self, step: &Step) {
        match step {
            Step::Widened => Arc::make_mut(&mut self.scope).widen(),
            Step::Found { depth, urls } => urls.iter().for_each(|url| self.enqueue(url, *depth)),
            step => self.frontier.apply(step),
        }
    }

    pub(crate) fn emit(&mut self, step: Step) {
        self.emit_with(Event { step, page: None });
    }

    pub(crate) fn emit_with(&mut self, event: Event) {
        self.apply(&event.step);
        self.events.push_back(event);
    }

    pub(crate) fn warn(&mut self, code: WarningCode, message: String) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(code, message);
        }
    }

    /// Cancels the running requests, and ends the crawl.
    pub fn halt(&mut self, reason: StopReason) {
        self.cancel_tasks();
        self.stop.get_or_insert(reason);
        self.finish();
    }

    /// Starts eligible tasks, and handles one result. It is cancel safe.
    async fn advance(&mut self) -> Result<()> {
        if !self.has_discovered_sitemaps && !self.is_start_pending() {
            self.discover_sitemaps().await;
            self.has_discovered_sitemaps = true;
        }
        while self.running.len() < self.concurrency.limit()
            && let Some(task) = self.next_task()
        {
            self.spawn_task(task);
        }
        let (id, outcome) = match self.tasks.join_next_with_id().await {
            Some(Ok(finished)) => finished,
            Some(Err(panic)) => (panic.id(), Err(VisitError::Panicked(panic).into())),
            None => {
                self.finish();
                return Ok(());
            }
        };
        match self.running.remove(&id).expect("the task was started here") {
            Task::Page(queued) => self.finish_page(queued, outcome)?,
            Task::Sitemap(sitemap) => self.finish_sitemap(sitemap, outcome),
        }
        Ok(())
    }

    /// Whether the start page is yet to be read. It decides the scope, so sitemaps wait for it.
    fn is_start_pending(&self) -> bool {
        self.frontier.next_depth() == Some(0)
            || self.running_pages().any(|queued| queued.depth == 0)
    }

    async fn discover_sitemaps(&mut self) {
        let (visitor, directory) = (self.visitor.clone(), self.scope.directory().clone());
        let rules = match &visitor.robots {
            Some(robots) => Some(robots.rules(&directory).await),
            None => None,
        };
        if let Some(delay) = rules.as_ref().and_then(|rules| rules.crawl_delay()) {
            let note = format!("robots.txt asks for {delay:.1?} between requests.");
            tracing::info!("{note}");
            self.warn(WarningCode::Robots, note);
        }
        let options = &visitor.options;
        if !options.sitemaps || options.depth_limit() == 0 || scope::is_sitemap(&options.url) {
            return;
        }
        if let Some(rules) = rules {
            self.add_sitemaps(rules.sitemaps());
        }
        // Documentation that lives in a directory of a larger site often has a sitemap of its own.
        let guesses = scope::list_ancestor_directories(&directory)
            .filter_map(|directory| directory.join("sitemap.xml").ok());
        guesses.for_each(|guess| self.add_sitemap(guess, true));
    }

    fn running_pages(&self) -> impl Iterator<Item = &QueuedUrl> {
        self.running.values().filter_map(|task| match task {
            Task::Page(queued) => Some(queued),
            Task::Sitemap(_) => None,
        })
    }

    /// One sitemap at a time runs beside the pages, so that neither kind starves the other.
    fn next_task(&mut self) -> Option<Task> {
        let is_full =
            self.frontier.saved >= self.options().max_pages && self.frontier.queued_count() > 0;
        let may_start_page = self.may_start_page();
        let sitemap_is_due = match self.running.len() > self.running_pages().count() {
            true => self.frontier.queued_count() == 0,
            false => true,
        };
        if sitemap_is_due
            && !(is_full || self.stop.is_some())
            && let Some(sitemap) = self.sitemaps.pending.pop_front()
        {
            return Some(Task::Sitemap(sitemap));
        }
        may_start_page.then(|| self.frontier.pop()).flatten().map(Task::Page)
    }

    fn may_start_page(&self) -> bool {
        let options = self.options();
        let Some(depth) = self.frontier.next_depth() else { return false };
        // A page that is still being read may have a shorter path to this one.
        let has_shallower_task = self.running.values().any(|task| match task {
            Task::Page(queued) | Task::Sitemap(Sitemap { queued, .. }) => queued.depth + 1 < depth,
        });
        depth <= options.depth_limit()
            && !(options.max_depth.is_some() && has_shallower_task)
            && self.frontier.saved + self.running_pages().count() < options.max_pages
            && self.request_count < options.request_limit()
    }

    fn spawn_task(&mut self, task: Task) {
        let (visitor, scope) = (self.visitor.clone(), self.scope.clone());
        let handle = match &task {
            Task::Sitemap(Sitemap { queued, .. }) => {
                let queued = queued.clone();
                self.tasks.spawn(async move { visitor.visit_sitemap(&queued, scope).await })
            }
            Task::Page(queued) => {
                let (queued, options) = (queued.clone(), self.options());
                // A list-only crawl fetches a page only for its links, and it needs no more.
                let known = self.frontier.saved + self.unvisited_count();
                if options.list_only && (known >= options.max_pages || self.stop.is_some()) {
                    self.tasks.spawn(async move { visitor.list_url(queued.url).await })
                } else {
                    self.request_count += 1;
                    self.tasks.spawn(async move { visitor.visit_page(&queued, scope).await })
                }
            }
        };
        self.running.insert(handle.id(), task);
    }

    fn handle_deadline(&mut self) {
        if self.options().list_only && self.stop.is_none() && self.frontier.saved > 0 {
            self.cancel_tasks();
            self.stop = Some(StopReason::Deadline);
            self.deadline = Some(Instant::now() + LISTING_GRACE);
        } else {
            self.halt(StopReason::Deadline);
        }
    }

    fn cancel_tasks(&mut self) {
        self.tasks = JoinSet::new();
        for task in std::mem::take(&mut self.running).into_values() {
            if let Task::Page(queued) = task {
                self.frontier.push_front(queued);
            }
        }
    }

    fn finish(&mut self) {
        self.save_deferred_pages();
        self.has_ended = true;
        let options = self.options();
        self.stop = self.stop.or(match self.frontier.next_depth() {
            None => self.overflowed.then_some(StopReason::RequestLimit),
            Some(depth) if depth > options.depth_limit() => Some(StopReason::DepthLimit),
            Some(_) if self.frontier.saved >= options.max_pages => Some(StopReason::PageLimit),
            Some(_) => Some(StopReason::RequestLimit),
        });
    }
}
