//! Runs a tool's page requests through the pipeline, one or a batch, and paginates the results.

use std::time::{Duration, Instant};

use scrapehost_model::{Error, ErrorKind, Result, Warnings};
use scrapehost_pipeline::{BatchOptions, Pipeline, ReadOptions, Source};
use scrapehost_plugins::PluginHost;
use url::Url;

use crate::page_row::{PageRow, PageRows, truncate_rows};
use crate::pagination::{Budget, Paginator};
use crate::{Call, CaptureStore};

/// Time that a batch allows beyond one URL's own timeouts, for launching and extracting.
const BATCH_MARGIN: Duration = Duration::from_secs(5);

/// The operator's limits on one call.
#[derive(Debug, Clone, Copy)]
pub struct CallLimits {
    /// The time for a call that sets no timeouts of its own.
    pub timeout: Duration,
    /// The maximum number of URLs in a batch.
    pub max_batch_size: usize,
    /// The maximum size of a decoded body.
    pub max_body_bytes: usize,
}

/// The handles of the tools that read pages.
#[derive(Clone)]
pub struct PageReader {
    /// Reads the pages.
    pub pipeline: Pipeline,
    /// Resolves `plugin`.
    pub plugins: PluginHost,
    /// Stores what does not fit a reply.
    pub captures: CaptureStore,
    /// The limits on one call.
    pub limits: CallLimits,
}

/// A call's validated arguments, other than its URLs.
pub(crate) struct PreparedRead {
    pub options: ReadOptions,
    /// The time that the call's own timeouts allow one URL, if it sets any.
    pub own_timeout: Option<Duration>,
    pub includes_headers: bool,
    pub budget: Budget,
    pub warnings: Warnings,
}

impl PageReader {
    pub(crate) async fn read_page(
        &self,
        call: &Call,
        url: Url,
        read: PreparedRead,
    ) -> Result<PageRow> {
        let deadline = read.own_timeout.is_none().then(|| Instant::now() + self.limits.timeout);
        let result =
            self.pipeline.read(read.options.into_request(Source::Url(url), deadline)).await?;
        let mut row = PageRow::from_result(result, read.includes_headers);
        row.warnings.extend(read.warnings);
        row.truncate(&mut Paginator::new(&self.captures, call), read.budget);
        Ok(row)
    }

    pub(crate) fn check_batch_size(&self, url_count: usize) -> Result<()> {
        let limit = self.limits.max_batch_size;
        if url_count <= limit {
            return Ok(());
        }
        let message = format!(
            "{url_count} URLs are over the limit of {limit} a batch. Split the list, or raise --max-batch"
        );
        Err(Error::new(ErrorKind::Limit, message))
    }

    /// One row for each of `inputs`, in order. A URL that fails becomes an error row.
    pub(crate) async fn read_batch(
        &self,
        call: &Call,
        inputs: &[String],
        build_url: impl Fn(&str) -> Result<Url>,
        concurrency: usize,
        read: PreparedRead,
    ) -> PageRows {
        let PreparedRead { options, own_timeout, includes_headers, budget, mut warnings } = read;
        let timeout = own_timeout
            .map_or(self.limits.timeout, |own| self.limits.timeout.max(own + BATCH_MARGIN));
        let deadline = Instant::now() + timeout;
        let batch_options = BatchOptions {
            concurrency,
            host_concurrency: concurrency,
            host_interval: None,
            deadline: Some(deadline),
            page_timeout: None,
        };
        let urls = inputs.iter().map(|input| build_url(input));
        let mut batch = self.pipeline.read_batch(urls, options, batch_options);
        let mut rows: Vec<_> = inputs.iter().map(|_| PageRow::default()).collect();
        let (mut completed_count, mut retained_bytes) = (0, 0);
        while let Some((index, result)) = batch.next().await {
            let row = &mut rows[index];
            match result {
                Ok(result) => *row = PageRow::from_result(result, includes_headers),
                Err(error) => {
                    *row = PageRow::from_error(&inputs[index], &error);
                    if error.kind() == ErrorKind::Timeout && Instant::now() >= deadline {
                        row.mark_deadline_exceeded();
                    }
                }
            }
            // What the capture store cannot hold is dropped now, so that memory stays bounded.
            if retained_bytes > 0
                && retained_bytes + row.content.byte_count() > self.captures.capacity_bytes()
            {
                row.content.discard_overflow(budget);
            }
            retained_bytes += row.content.byte_count();
            completed_count += 1;
            call.report_progress(completed_count, inputs.len());
        }
        truncate_rows(&mut rows, &mut warnings, &mut Paginator::new(&self.captures, call), budget);
        PageRows { result: rows, warnings }
    }
}
