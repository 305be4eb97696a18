//! Reads many URLs concurrently, with limits for each host and one deadline for all.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use scrapehost_model::{Error, ErrorKind, Result};
use scrapehost_net::RateLimiter;
use tokio::task::{Id, JoinSet};
use url::Url;

use crate::{PageResult, Pipeline, RateLimit, ReadOptions, Source};

/// Time after the deadline in which running pages may extract what they have received.
const DEADLINE_GRACE: Duration = Duration::from_millis(1500);

/// Retries of one URL after status 429 or 503.
const MAX_THROTTLED_RETRIES: u8 = 3;

/// A URL whose `Retry-After` is longer is reported with its status, and not retried.
const MAX_BACKOFF: Duration = Duration::from_secs(120);

/// The limits of a [`Batch`].
#[derive(Debug, Clone, Copy)]
pub struct BatchOptions {
    /// The maximum number of concurrent reads.
    pub concurrency: usize,
    /// The maximum number of concurrent reads of one host.
    pub host_concurrency: usize,
    /// The minimum time between requests to one host. If set, a host that answers with status 429
    /// or 503 is also paused, and the URL retried.
    pub host_interval: Option<Duration>,
    /// When unfinished URLs fail with [`ErrorKind::Timeout`].
    pub deadline: Option<Instant>,
    /// The time for one URL, if the batch has no deadline.
    pub page_timeout: Option<Duration>,
}

#[derive(Default)]
struct HostQueue {
    pending: VecDeque<(usize, Url)>,
    limiter: Arc<RateLimiter>,
}

/// A running batch. It advances while [`Batch::next`] is awaited; dropping it cancels its reads.
pub struct Batch {
    pipeline: Pipeline,
    read_options: ReadOptions,
    options: BatchOptions,
    hosts: Vec<HostQueue>,
    /// One host index for each read that its host's limit would allow to start.
    ready: VecDeque<usize>,
    /// Results that are known without a read.
    failed: VecDeque<(usize, Error)>,
    tasks: JoinSet<Result<PageResult>>,
    /// The URL index and host index of each task.
    running: HashMap<Id, (usize, usize)>,
}

impl Pipeline {
    /// A batch over `urls`. An entry that is already an error is returned as such.
    pub fn read_batch(
        &self,
        urls: impl IntoIterator<Item = Result<Url>>,
        read_options: ReadOptions,
        options: BatchOptions,
    ) -> Batch {
        let (mut hosts, mut host_indexes) = (Vec::<HostQueue>::new(), HashMap::new());
        let (mut ready, mut failed) = (VecDeque::new(), VecDeque::new());
        for (index, url) in urls.into_iter().enumerate() {
            let url = match url {
                Ok(url) => url,
                Err(error) => {
                    failed.push_back((index, error));
                    continue;
                }
            };
            let authority = (url.host().map(|host| host.to_owned()), url.port());
            let host_index = *host_indexes.entry(authority).or_insert_with(|| {
                hosts.push(HostQueue::default());
                hosts.len() - 1
            });
            if hosts[host_index].pending.len() < options.host_concurrency.max(1) {
                ready.push_back(host_index);
            }
            hosts[host_index].pending.push_back((index, url));
        }
        let (tasks, running) = Default::default();
        Batch {
            pipeline: self.clone(),
            read_options,
            options,
            hosts,
            ready,
            failed,
            tasks,
            running,
        }
    }
}

impl Batch {
    /// The index and result of the next URL to finish, or `None` when all have been returned.
    pub async fn next(&mut self) -> Option<(usize, Result<PageResult>)> {
        loop {
            if let Some((index, error)) = self.failed.pop_front() {
                return Some((index, Err(error)));
            }
            self.start_ready_reads();
            let join = self.tasks.join_next_with_id();
            let joined = match self.options.deadline {
                None => join.await,
                Some(deadline) => {
                    let end = (deadline + DEADLINE_GRACE).into();
                    tokio::time::timeout_at(end, join).await.unwrap_or(None)
                }
            };
            let (id, result) = match joined {
                Some(Ok(finished)) => finished,
                Some(Err(panic)) => {
                    let message = format!("the host failed on this URL: {panic}. This is a bug");
                    (panic.id(), Err(Error::new(ErrorKind::Other, message)))
                }
                None => {
                    self.fail_unfinished();
                    if self.failed.is_empty() {
                        return None;
                    }
                    continue;
                }
            };
            let (index, host_index) = self.running.remove(&id).expect("every task is registered");
            self.ready.push_back(host_index);
            return Some((index, result));
        }
    }

    fn start_ready_reads(&mut self) {
        let BatchOptions { concurrency, host_interval, deadline, page_timeout, .. } = self.options;
        while self.running.len() < concurrency.max(1)
            && deadline.is_none_or(|deadline| Instant::now() < deadline)
            && let Some(host_index) = self.ready.pop_front()
        {
            let host = &mut self.hosts[host_index];
            let Some((index, url)) = host.pending.pop_front() else { continue };
            let rate_limit =
                host_interval.map(|interval| RateLimit { limiter: host.limiter.clone(), interval });
            let (pipeline, options) = (self.pipeline.clone(), self.read_options.clone());
            let get_deadline = move || deadline.or(page_timeout.map(|time| Instant::now() + time));
            let task = self.tasks.spawn(read_with_retries(
                pipeline,
                url,
                options,
                rate_limit,
                get_deadline,
            ));
            self.running.insert(task.id(), (index, host_index));
        }
    }

    fn fail_unfinished(&mut self) {
        self.tasks = JoinSet::new();
        let running = self.running.drain().map(|(_, (index, _))| index);
        let pending = self.hosts.drain(..).flat_map(|host| host.pending).map(|(index, _)| index);
        let message = "the batch's deadline passed before this URL was read; request it again";
        let errors =
            running.chain(pending).map(|index| (index, Error::new(ErrorKind::Timeout, message)));
        self.failed.extend(errors);
        self.ready.clear();
    }
}

async fn read_with_retries(
    pipeline: Pipeline,
    url: Url,
    options: ReadOptions,
    rate_limit: Option<RateLimit>,
    get_deadline: impl Fn() -> Option<Instant>,
) -> Result<PageResult> {
    let Some(RateLimit { limiter, interval }) = rate_limit else {
        return pipeline.read(options.into_request(Source::Url(url), get_deadline())).await;
    };
    let mut retry_count = 0;
    loop {
        // Acquired here, so that the wait does not count against the page's timeout.
        limiter.acquire(interval).await;
        let request = options.clone().into_request(Source::Url(url.clone()), get_deadline());
        let result = pipeline.read(request).await?;
        match result.classification.throttling().map(|status| status.backoff(retry_count)) {
            Some(backoff) if backoff <= MAX_BACKOFF && retry_count < MAX_THROTTLED_RETRIES => {
                limiter.pause(backoff);
                retry_count += 1;
            }
            _ => return Ok(result),
        }
    }
}
