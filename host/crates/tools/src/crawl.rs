//! `crawl`: an index of a site's pages, with a cursor for each.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use scrapehost_crawl::{
    CrawlOptions, CrawledPage, Crawler, DEFAULT_CONCURRENCY, ScopeKind, Step, StopReason, Summary,
};
use scrapehost_model::{Error, Result, WarningCode, Warnings};
use scrapehost_net::parse_url;
use scrapehost_pipeline::{EngineChoice, Format, PluginChoice};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::args::{ContentScope, ExtractionArgs, LoginArgs, RequestArgs};
use crate::pagination::{
    Budget, CONTINUATION_BYTES, Capture, CaptureInfo, Cursor, IndexedText, Paginator, TextSize,
    Truncate, measure_json, truncate_fields,
};
use crate::registry::Tool;
use crate::reply::append_warning_block;
use crate::{Call, Effect, PageReader, ToolOutput};

const DEFAULT_MAX_PAGES: usize = 100;
const DEFAULT_MAX_LISTED_URLS: usize = 1000;
const MAX_PAGES: usize = 50_000;
/// Some clients cancel a call after 60 seconds.
const DEFAULT_TIMEOUT_SECONDS: f64 = 50.0;
const MAX_SECONDS: f64 = 3600.0;
/// The limit on one row's URL, title, metadata and warnings together.
const MAX_ROW_FIELD_BYTES: usize = 3000;
/// An estimate of what the capture store charges for a page beyond its content.
const PAGE_OVERHEAD_BYTES: usize = 1500;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Crawl {
    url: String,
    /// Default 100.
    #[schemars(extend("x-aliases" = ["limit"]))]
    max_pages: Option<usize>,
    #[schemars(extend("x-aliases" = ["depth"]))]
    max_depth: Option<u32>,
    /// Only URLs like these: /docs/*/api, *.pdf$
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    scope: ScopeKind,
    /// Only list URLs (1000).
    #[serde(default)]
    list_only: bool,
    #[serde(default = "scrapehost_schema::default_true")]
    sitemaps: bool,
    /// Keep navigation too.
    #[serde(default)]
    whole_page: bool,
    #[schemars(extend("default" = "http"))]
    engine: Option<EngineChoice>,
    /// Seconds (50), then a partial result.
    timeout: Option<f64>,
    concurrency: Option<usize>,
    /// Seconds between requests.
    delay: Option<f64>,
    respect_robots: Option<bool>,
    max_chars: Option<usize>,
    #[serde(flatten)]
    choice: PluginChoice,
    #[serde(flatten)]
    request: RequestArgs,
    #[serde(flatten)]
    login: LoginArgs,
}

impl Tool for Crawl {
    const NAME: &'static str = "crawl";
    const DESCRIPTION: &'static str = "Read a whole site, such as documentation, from its sitemaps and the links \
        below url. Returns an index of pages: read one with web_fetch(cursor).";
    const EFFECT: Effect = Effect::ReadsWeb;
    type Context = PageReader;
    type Output = CrawlOutput;

    async fn run(self, reader: &PageReader, call: &Call) -> Result<CrawlOutput> {
        let mut crawler =
            Crawler::new(&reader.pipeline, &reader.plugins, self.to_options(reader, call).await?)?;
        // The other half of the store is for the index and for other calls.
        let max_content_bytes = reader.captures.capacity_bytes() / 2;
        let (mut pages, mut failures) = (Vec::new(), Vec::new());
        let (mut content_bytes, mut source_bytes) = (0, 0);
        while let Some(event) = crawler.next().await? {
            if let Step::Failed { url, error, code, .. } = event.step {
                failures.push(IndexRow::from_failure(url.into(), error, code));
            }
            let Some(mut page) = event.page else { continue };
            if !page.content.is_empty() {
                content_bytes += page.content.len() + PAGE_OVERHEAD_BYTES;
            }
            // A source serves to search what main-content extraction left out.
            page.source.take_if(|_| page.omitted_chars.unwrap_or(0) == 0);
            source_bytes +=
                page.source.as_ref().map_or(0, |source| source.document.body.as_bytes().len());
            page.source.take_if(|_| source_bytes > max_content_bytes / 2);
            pages.push(page);
            call.report_progress(pages.len(), crawler.progress().1);
            if content_bytes >= max_content_bytes && crawler.unvisited_count() > 0 {
                crawler.halt(StopReason::StoreFull);
            }
        }

        // Stored only now, so that a cancelled call leaves nothing and every cursor has its full lifetime.
        let mut paginator = Paginator::new(&reader.captures, call);
        let extraction = Arc::new(ExtractionArgs {
            content: self.whole_page.then_some(ContentScope::Full),
            ..ExtractionArgs::for_main_content(Format::Markdown, self.choice)
        });
        let rows =
            pages.into_iter().map(|page| IndexRow::from_page(page, &extraction, &mut paginator));
        let rows = rows.chain(failures).collect();
        Ok(CrawlOutput::new(
            crawler.summary(),
            rows,
            &mut paginator,
            call.create_budget(self.max_chars),
        ))
    }
}

impl Crawl {
    async fn to_options(&self, reader: &PageReader, call: &Call) -> Result<CrawlOptions> {
        let parse_seconds = |name: &str, seconds: f64| match (0.0..=MAX_SECONDS).contains(&seconds)
        {
            true => Ok(Duration::from_secs_f64(seconds)),
            false => Err(Error::invalid(format!("`{name}` is in seconds, up to {MAX_SECONDS}"))),
        };
        let max_pages = self.max_pages.unwrap_or(if self.list_only {
            DEFAULT_MAX_LISTED_URLS
        } else {
            DEFAULT_MAX_PAGES
        });
        if max_pages > MAX_PAGES {
            return Err(Error::invalid(format!(
                "`max_pages` is over the limit of {MAX_PAGES}. For more, run `host crawl`"
            )));
        }
        let timeout_seconds =
            self.timeout.filter(|seconds| *seconds != 0.0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Ok(CrawlOptions {
            url: parse_url(&self.url)?,
            scope: self.scope,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            sitemaps: self.sitemaps,
            max_depth: self.max_depth,
            max_pages,
            list_only: self.list_only,
            engine: self.engine.unwrap_or(EngineChoice::Http),
            whole_page: self.whole_page,
            plugin: self.choice.clone(),
            fetch: self.request.to_fetch_options()?,
            owner: call.caller.owner.clone(),
            concurrency: self.concurrency.unwrap_or(DEFAULT_CONCURRENCY),
            delay: parse_seconds("delay", self.delay.unwrap_or_default())?,
            respect_robots: self.respect_robots,
            timeout: Some(parse_seconds("timeout", timeout_seconds)?),
            max_sitemap_bytes: reader.limits.max_body_bytes,
            login: self.login.resolve(&reader.pipeline, call).await?,
        })
    }
}

/// One row of the index.
#[derive(Default, Serialize)]
struct IndexRow {
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chars: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted_chars: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<Cursor>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    metadata: Map<String, Value>,
    #[serde(flatten)]
    warnings: Warnings,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The classification of a failed row's response, whose message is `error`.
    #[serde(rename = "warning_codes", skip_serializing_if = "Option::is_none")]
    failure_codes: Option<[WarningCode; 1]>,
}

impl IndexRow {
    fn from_failure(url: String, mut error: String, code: Option<WarningCode>) -> Self {
        if error.json_bytes() > MAX_ROW_FIELD_BYTES {
            error.truncate_to(MAX_ROW_FIELD_BYTES);
        }
        Self { url, error: Some(error), failure_codes: code.map(|code| [code]), ..Self::default() }
    }

    fn from_page(
        page: CrawledPage,
        extraction: &Arc<ExtractionArgs>,
        paginator: &mut Paginator<'_>,
    ) -> Self {
        let CrawledPage {
            url,
            title,
            content_type,
            content,
            omitted_chars,
            metadata,
            warnings,
            status,
            source,
        } = page;
        let mut row = Self {
            url: url.into(),
            title,
            omitted_chars,
            warnings: warnings.clone(),
            ..Self::default()
        };
        // The default extractors' metadata would halve the rows that fit, so it comes with the cursor.
        if extraction.choice.plugin.is_some() {
            row.metadata.clone_from(&metadata);
        }
        if !content.is_empty() {
            let (url, extraction) = (row.url.clone(), Some(extraction.clone()));
            let info = CaptureInfo {
                url,
                status,
                content_type,
                fetched_truncated: false,
                omitted_chars,
                metadata,
                warnings,
                extraction,
            };
            let text = IndexedText::new(content);
            row.chars = Some(text.char_count());
            row.cursor = paginator.store(Capture { text, info }, source, 0);
            if row.cursor.is_none() {
                row.warnings.push(
                    WarningCode::CaptureStoreFull,
                    "No room for a cursor: read this URL with web_fetch.",
                );
            }
        }
        let fields: [&mut dyn Truncate; 3] = [&mut row.url, &mut row.title, &mut row.metadata];
        truncate_fields(fields, &mut row.warnings, MAX_ROW_FIELD_BYTES);
        row
    }
}

impl fmt::Display for IndexRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.url)?;
        self.title.iter().try_for_each(|title| write!(f, " | {title}"))?;
        self.chars.iter().try_for_each(|count| write!(f, " | {count} chars"))?;
        self.omitted_chars.iter().try_for_each(|count| write!(f, " | omitted_chars {count}"))?;
        self.cursor.iter().try_for_each(|cursor| write!(f, " | cursor {cursor}"))?;
        if !self.metadata.is_empty() {
            write!(f, " | metadata {}", Value::from(self.metadata.clone()))?;
        }
        self.warnings
            .iter()
            .try_for_each(|warning| write!(f, " | Warning: {}", warning.message))?;
        self.error.iter().try_for_each(|error| write!(f, " | Failed: {error}"))?;
        writeln!(f)
    }
}

#[derive(Serialize)]
pub(crate) struct CrawlOutput {
    #[serde(flatten)]
    summary: Summary,
    pages: Vec<IndexRow>,
    failed: Vec<IndexRow>,
    #[serde(flatten)]
    remainder: Option<IndexRemainder>,
    #[serde(flatten)]
    warnings: Warnings,
}

/// The rows that did not fit, which are read like the rest of a long page.
#[derive(Serialize)]
struct IndexRemainder {
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<Cursor>,
    next_offset_chars: usize,
    #[serde(skip)]
    row_count: usize,
}

impl CrawlOutput {
    fn new(
        mut summary: Summary,
        mut rows: Vec<IndexRow>,
        paginator: &mut Paginator<'_>,
        budget: Budget,
    ) -> Self {
        let mut warnings = std::mem::take(&mut summary.warnings);
        let fields: [&mut dyn Truncate; 2] = [&mut summary.scope, &mut summary.note];
        truncate_fields(fields, &mut warnings, budget.field_limit(1));
        let mut output =
            Self { summary, pages: Vec::new(), failed: Vec::new(), remainder: None, warnings };
        let budget = budget.reserve_bytes(measure_json(&output) + CONTINUATION_BYTES);
        let mut total_bytes = 0;
        let fitting = rows.iter().take_while(|row| {
            total_bytes += measure_json(row) + 1;
            budget.holds(TextSize { chars: total_bytes, bytes: total_bytes })
        });
        let hidden_rows = rows.split_off(fitting.count());
        if !hidden_rows.is_empty() {
            let shown_text = render_rows(&rows);
            let next_offset_chars = shown_text.chars().count();
            let (url, content_type) = (output.summary.scope.clone(), "text/plain".into());
            let capture = Capture {
                text: IndexedText::new(shown_text + &render_rows(&hidden_rows)),
                info: CaptureInfo { url, status: 200, content_type, ..CaptureInfo::default() },
            };
            let cursor = paginator.store(capture, None, next_offset_chars);
            if cursor.is_none() {
                output.warnings.push(
                    WarningCode::CaptureStoreFull,
                    "No room for the rest of the index: raise --capture-mb.",
                );
            }
            output.remainder = Some(IndexRemainder {
                truncated: true,
                cursor,
                next_offset_chars,
                row_count: hidden_rows.len(),
            });
        }
        (output.failed, output.pages) = rows.into_iter().partition(|row| row.error.is_some());
        output
    }
}

fn render_rows(rows: &[IndexRow]) -> String {
    rows.iter().map(IndexRow::to_string).collect()
}

impl ToolOutput for CrawlOutput {
    fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }

    fn render_text(&self) -> Vec<String> {
        let mut text = format!(
            "{}\n\n{}{}",
            self.summary,
            render_rows(&self.pages),
            render_rows(&self.failed)
        );
        if let Some(IndexRemainder { cursor: Some(cursor), next_offset_chars, row_count, .. }) =
            self.remainder
        {
            text += &format!(
                "\n[{row_count} more rows. To read on: web_fetch(cursor=\"{cursor}\", offset_chars={next_offset_chars})]"
            );
        }
        append_warning_block(vec![text], &self.warnings)
    }
}
