//! `host crawl`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use scrapehost_crawl::{
    CrawlOptions, Crawler, DEFAULT_CONCURRENCY, Event, Layout, OutputDirectory, ScopeKind, Step,
    StopReason, Summary,
};
use scrapehost_model::{Error, ErrorKind};
use scrapehost_net::{NetRule, parse_url};
use scrapehost_pipeline::EngineChoice;
use url::Url;

use super::exit::{Failure, Outcome};
use super::parsers::enum_parser;
use super::plugin_args::{PluginArgs, is_file, key_and_value, require_files};
use super::request_flags::RequestFlags;
use super::{output, with_service};
use crate::{Service, Settings};

/// As many as one sitemap may list.
const DEFAULT_PAGES: usize = 50_000;

const EXAMPLES: &str = "\
A pattern matches a URL's path and query: * is any text, a first / anchors it at the site's root,
and a final $ at the end. Run the same command again to resume an interrupted crawl.

Examples:
  host crawl https://example.com/docs/ --out docs
  host crawl https://example.com/docs/ --out docs --exclude /docs/v1/ --max-pages 500
  host crawl https://example.com/ --list
  host crawl https://example.com/ --plugin selectors --opt css=h1 > headings.jsonl";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FormatFlag {
    /// A file for each page, in directories that follow the URLs
    #[value(alias = "markdown")]
    Tree,
    /// A line of JSON for each page, in pages.jsonl
    Jsonl,
}

#[derive(Args)]
#[command(after_help = EXAMPLES, next_help_heading = None)]
pub(super) struct Crawl {
    /// The first page, or a sitemap
    url: String,

    /// The directory to write to [default: JSON Lines on standard output]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,

    /// How to store pages in the directory [default: tree]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<FormatFlag>,

    /// Delete the pages of an earlier crawl in the directory, and start again
    #[arg(long, requires = "out")]
    restart: bool,

    /// Only print the URLs
    #[arg(long, conflicts_with_all = ["out", "format", "whole_page"])]
    list: bool,

    /// How far to go from the first page
    #[arg(long, ignore_case = true, default_value = "path", value_parser = enum_parser::<ScopeKind>())]
    scope: ScopeKind,

    /// Visit only URLs that match (repeatable)
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,

    /// Leave out URLs that match (repeatable)
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// Find pages by links alone
    #[arg(long)]
    no_sitemaps: bool,

    /// The maximum number of pages [default: 50000]
    #[arg(long, value_name = "N")]
    max_pages: Option<usize>,

    /// The maximum number of links from the first page [default: 100]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,

    /// The maximum number of concurrent requests
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CONCURRENCY)]
    concurrency: usize,

    /// The minimum time between requests
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    delay: f64,

    /// What fetches the pages
    #[arg(long, ignore_case = true, default_value = "http", value_parser = enum_parser::<EngineChoice>())]
    engine: EngineChoice,

    #[command(flatten)]
    request: RequestFlags,

    /// Keep navigation, headers and footers
    #[arg(long, conflicts_with = "plugin")]
    whole_page: bool,

    /// The extractor: the one named, or else the first file. Further files are loaded too
    #[arg(long, value_name = "NAME|FILE.wasm")]
    plugin: Vec<String>,

    /// An option for the extractor (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    opt: Vec<(String, String)>,
}

impl Crawl {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        if self.out.is_none() && self.format == Some(FormatFlag::Tree) {
            return Err(Failure::usage("a tree of files needs a directory: add --out DIR"));
        }
        // Not parsed by clap, whose error would repeat any password in it.
        let url = parse_url(&self.url).map_err(Error::from)?;
        settings.allow_net.push(NetRule::for_url(&url));
        let files = self.plugin.iter().filter(|plugin| is_file(plugin));
        settings.plugin_files.splice(..0, files.map(Into::into));
        let max_body_bytes = settings.max_body_bytes();
        let outcome =
            with_service(settings, async |service| self.run(service, url, max_body_bytes).await)
                .await;
        if matches!(outcome, Err(Failure::Interrupted)) && self.out.is_some() {
            output::note("Interrupted. Run the same command to resume.");
        }
        outcome
    }

    async fn run(&self, service: &Service, url: Url, max_body_bytes: usize) -> Outcome {
        let options = self.to_options(service, url, max_body_bytes).await?;
        let mut crawler = Crawler::new(&service.pipeline, &service.plugins, options)?;
        let layout =
            if self.format == Some(FormatFlag::Jsonl) { Layout::Jsonl } else { Layout::Tree };
        let open = |root: &PathBuf| OutputDirectory::open(root, layout, self.restart, &mut crawler);
        let mut output_directory = self.out.as_ref().map(open).transpose()?;
        if let (kept @ 1.., _) = crawler.progress() {
            output::note(format!("Resuming. Pages kept from before: {kept}."));
        }
        let bar = output::create_progress_bar(1, self.out.is_none());
        while let Some(event) = crawler.next().await? {
            format_notes(&event).into_iter().for_each(|line| bar.suspend(|| output::note(line)));
            match (&mut output_directory, &event.page) {
                (Some(directory), _) => directory.record(event)?,
                (None, Some(page)) if self.list => output::content(page.url.as_str())?,
                (None, Some(page)) => output::content(&page.to_json())?,
                (None, None) => {}
            }
            let (done, total) = crawler.progress();
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        bar.finish_and_clear();
        self.report_summary(crawler.summary())
    }

    async fn to_options(
        &self,
        service: &Service,
        url: Url,
        max_body_bytes: usize,
    ) -> Result<CrawlOptions, Failure> {
        require_files(service)?;
        let mut names = self.plugin.iter().filter(|plugin| !is_file(plugin));
        let plugin = names.next().or(self.plugin.first()).cloned();
        if names.next().is_some() {
            return Err(Failure::usage("--plugin takes any number of files, but only one name"));
        }
        let extractor = PluginArgs { plugin, opt: self.opt.clone() };
        Ok(CrawlOptions {
            url,
            scope: self.scope,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            sitemaps: !self.no_sitemaps,
            max_depth: self.max_depth,
            max_pages: self.max_pages.unwrap_or(DEFAULT_PAGES),
            list_only: self.list,
            engine: self.engine,
            whole_page: self.whole_page,
            plugin: extractor.to_choice(service)?,
            fetch: self.request.to_fetch_options()?,
            login: self.request.resolve_login(&service.pipeline).await?,
            owner: Default::default(),
            concurrency: self.concurrency,
            delay: Duration::try_from_secs_f64(self.delay)
                .map_err(|_| Failure::usage("--delay is a number of seconds"))?,
            respect_robots: None,
            timeout: None,
            max_sitemap_bytes: max_body_bytes,
        })
    }

    /// A script can tell from the exit code whether it has all that it asked for.
    fn report_summary(&self, summary: Summary) -> Outcome {
        output::print_warnings(&summary.warnings);
        output::note(summary.to_string());
        let is_requested = |stop| match stop {
            StopReason::PageLimit => self.max_pages.is_some(),
            StopReason::DepthLimit => self.max_depth.is_some(),
            _ => false,
        };
        let (kind, problem) = match summary.stopped.filter(|stop| !is_requested(*stop)) {
            Some(StopReason::RateLimited | StopReason::Blocked) => {
                (ErrorKind::Blocked, "the site refused")
            }
            Some(_) => (ErrorKind::Limit, "a limit was reached"),
            None if summary.retryable > 0 => {
                (ErrorKind::Unavailable, "some pages failed. Another run will try them again")
            }
            None if summary.total_pages == 0 => (ErrorKind::NotFound, "it found no page"),
            None => return Ok(()),
        };
        Err(Failure::Of(kind, format!("the crawl is incomplete: {problem}")))
    }
}

fn format_notes(event: &Event) -> Vec<String> {
    match (&event.step, &event.page) {
        (Step::Failed { url, error, .. }, _) => vec![format!("failed: {url}: {error}")],
        (_, Some(page)) => page
            .warnings
            .iter()
            .map(|warning| format!("warning: {}: {}", page.url, warning.message))
            .collect(),
        _ => Vec::new(),
    }
}
