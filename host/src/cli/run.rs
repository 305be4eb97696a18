//! `host run`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Instant;

use clap::Args;
use scrapehost_model::{Error, ErrorKind, WarningCode, Warnings};
use scrapehost_net::{NetRule, by_extension, parse_url};
use scrapehost_pipeline::{
    Blocked, Engine, EngineChoice, ExtractOptions, PageResult, ReadOptions, Source,
};
use serde::Serialize;
use serde_json::{Map, Value};
use url::Url;

use super::exit::{Failure, Outcome};
use super::parsers::enum_parser;
use super::plugin_args::PluginArgs;
use super::request_flags::RequestFlags;
use super::run_urls::{BatchFlags, UrlList};
use super::{output, with_service};
use crate::{Service, Settings};

const EXAMPLES: &str = "\
Examples:
  host run https://example.com/
  host run --plugin markdown page.html
  host run --plugin selectors --opt css='h2 a::attr(href)' https://example.com/
  host run --urls urls.txt --profile work > pages.jsonl
  host run --plugin ./mine.wasm --stats - < page.html";

#[derive(Args)]
#[command(after_help = EXAMPLES, next_help_heading = None)]
pub(super) struct Run {
    /// A URL, a file, or - for standard input
    #[arg(value_name = "URL|FILE|-", required_unless_present = "urls")]
    input: Option<String>,

    #[command(flatten)]
    plugin: PluginArgs,

    /// The engine that fetches a URL
    #[arg(long, ignore_case = true, default_value = "auto", value_parser = enum_parser::<EngineChoice>())]
    engine: EngineChoice,

    #[command(flatten)]
    request: RequestFlags,

    /// Read every URL in this file, one on each line, and print a line of JSON for each
    #[arg(long, value_name = "FILE|-", conflicts_with_all = ["input", "base_url", "content_type", "stats"])]
    urls: Option<String>,

    #[command(flatten)]
    batch: BatchFlags,

    /// What a file's links are relative to
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    base_url: Option<Url>,

    /// A file's media type, with its charset if known [default: from its name and content]
    #[arg(long, value_name = "TYPE")]
    content_type: Option<String>,

    /// The plugin's fuel, in place of an amount that scales with the input
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,

    /// Show each stage's time, and the fuel and memory used, on stderr
    #[arg(long)]
    stats: bool,

    /// Print one JSON object with the content, status, metadata and warnings
    #[arg(long)]
    json: bool,
}

/// One page as `--json` and `--urls` print it.
#[derive(Serialize)]
pub(super) struct PageJson<'a> {
    url: Option<&'a Url>,
    status: Option<u16>,
    engine: Option<Engine>,
    adapter: Option<&'a str>,
    content_type: &'a str,
    content: &'a [String],
    omitted_chars: Option<u64>,
    metadata: &'a Map<String, Value>,
    warnings: Vec<&'a str>,
    warning_codes: Vec<WarningCode>,
    fetched_truncated: bool,
    blocked: Option<&'a Blocked>,
}

impl<'a> From<&'a PageResult> for PageJson<'a> {
    fn from(page: &'a PageResult) -> Self {
        let (warnings, warning_codes) =
            page.warnings.iter().map(|warning| (warning.message.as_str(), warning.code)).unzip();
        Self {
            url: page.url.as_ref(),
            status: page.status,
            engine: page.engine,
            adapter: page.adapter.as_deref(),
            content_type: &page.content_type,
            content: &page.content,
            omitted_chars: page.host_metadata.omitted_chars,
            metadata: &page.metadata,
            warnings,
            warning_codes,
            fetched_truncated: page.classification.truncation.is_some(),
            blocked: page.classification.blocked.as_ref(),
        }
    }
}

impl Run {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        let (started, timeout) = (Instant::now(), settings.call_timeout);
        settings.fuel = self.fuel;
        self.plugin.load(&mut settings);
        if let Some(path) = &self.urls {
            let list = UrlList::parse(path, &read_input(path, &settings)?)?;
            settings.allow_net.extend(list.to_net_rules());
            let has_named_plugin = self.plugin.plugin.is_some();
            return with_service(settings, async |service| {
                let options = self.to_read_options(service).await?;
                list.read_all(
                    &service.pipeline,
                    options,
                    self.batch.to_options(timeout),
                    has_named_plugin,
                )
                .await
            })
            .await;
        }

        let source = self.to_source(&settings)?;
        if let Source::Url(url) = &source {
            settings.allow_net.push(NetRule::for_url(url));
        }
        with_service(settings, async |service| {
            let request = self
                .to_read_options(service)
                .await?
                .into_request(source, Some(Instant::now() + timeout));
            let page = service.pipeline.read(request).await?;
            self.print_page(&page)?;
            if self.stats {
                print_stats(&page, started);
            }
            // The content has been printed either way; a script also needs to know that it is not the page.
            Ok(check_page(&page, self.plugin.plugin.is_some())?)
        })
        .await
    }

    async fn to_read_options(&self, service: &Service) -> Result<ReadOptions, Failure> {
        let mut extract = ExtractOptions::new(&service.plugins, &self.plugin.to_choice(service)?)?
            .with_main_content();
        extract.applies_url_controls = true;
        Ok(ReadOptions {
            engine: self.engine,
            fetch: self.request.to_fetch_options()?,
            login: self.request.resolve_login(&service.pipeline).await?,
            ..ReadOptions::new(extract)
        })
    }

    fn to_source(&self, settings: &Settings) -> Result<Source, Failure> {
        let input = self.input.as_deref().unwrap_or_default();
        if input != "-" && is_url(input) {
            if self.base_url.is_some() || self.content_type.is_some() {
                return Err(Failure::usage(
                    "--base-url and --content-type apply to a file or standard input, not to a URL",
                ));
            }
            return Ok(Source::Url(parse_url(input).map_err(Error::from)?));
        }
        if matches!(self.engine, EngineChoice::Browser | EngineChoice::Stealth) {
            return Err(Failure::usage(
                "--engine applies to a URL. Serve the file on loopback to open it in a browser",
            ));
        }
        if !self.request.is_empty() {
            return Err(Failure::usage(
                "--header, --cookie and --profile apply to a URL, not to a file or standard input",
            ));
        }
        // Markdown that contains a tag would be sniffed as HTML. Markup is identified by its content,
        // which also declares its encoding.
        let type_by_name =
            by_extension(input).filter(|name| !name.ends_with("html") && !name.ends_with("xml"));
        Ok(Source::Bytes {
            bytes: read_input(input, settings)?,
            base_url: self.base_url.clone(),
            content_type: self.content_type.clone().or(type_by_name.map(Into::into)),
        })
    }

    fn print_page(&self, page: &PageResult) -> Outcome {
        if self.json {
            return output::content(&serde_json::json!(PageJson::from(page)).to_string());
        }
        output::content(&page.content.join(PageResult::SEPARATOR))?;
        // The most significant finding is printed as the command's error.
        let failure = page.classification.failure().map(|failure| failure.code());
        let mut warnings = Warnings::default();
        warnings
            .extend(page.warnings.iter().filter(|warning| Some(warning.code) != failure).cloned());
        output::print_warnings(&warnings);
        if let Some(count @ 1..) = page.host_metadata.omitted_chars {
            output::note(format!(
                "note: omitted_chars: {count} visible characters are outside the main content. --opt content=full keeps them"
            ));
        }
        Ok(())
    }
}

/// Reads the file at `path`, or standard input for `-`, up to the body limit.
fn read_input(path: &str, settings: &Settings) -> Result<Vec<u8>, Failure> {
    let max_bytes = settings.max_body_bytes() as u64;
    let mut bytes = Vec::new();
    let outcome = match path {
        "-" => io::stdin().take(max_bytes.saturating_add(1)).read_to_end(&mut bytes),
        path => File::open(path).and_then(|file| {
            bytes.reserve_exact(file.metadata()?.len().min(max_bytes) as usize);
            file.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)
        }),
    };
    if outcome.map_err(|cause| Failure::usage(format!("cannot read {path}: {cause}")))? as u64
        > max_bytes
    {
        let message = format!(
            "the input is over the limit of {} MB. Raise --max-body-mb",
            settings.max_body_mb
        );
        return Err(Failure::Of(ErrorKind::Limit, message));
    }
    Ok(bytes)
}

/// Fails unless `page` is complete and has content. An empty result is an answer only from a plugin
/// that the user named and that explains it, as a selector with no match does.
pub(super) fn check_page(page: &PageResult, has_named_plugin: bool) -> Result<(), Error> {
    if let Some(failure) = page.classification.failure() {
        return Err(failure.into());
    }
    let is_explained = has_named_plugin && page.warnings.contains(WarningCode::Plugin);
    if page.warnings.contains(WarningCode::RefreshNotFollowed) {
        Err(Error::new(
            ErrorKind::Unavailable,
            "the page only redirects, and its target was not read",
        ))
    } else if page.has_no_text() && !is_explained {
        Err(Error::new(
            ErrorKind::Unsupported,
            format!("no content was extracted from {}", page.source_type),
        ))
    } else {
        Ok(())
    }
}

/// An existing file takes precedence over a bare host name.
fn is_url(input: &str) -> bool {
    let first_segment = input.split(['/', '?', '#']).next().unwrap_or_default();
    input.contains("://") || (has_url_shape(input) && !Path::new(first_segment).exists())
}

/// Whether `input` has a scheme or starts like a host. A mistyped file name must not become a request.
pub(super) fn has_url_shape(input: &str) -> bool {
    const FILE_EXTENSIONS: [&str; 10] =
        ["html", "htm", "xhtml", "xml", "pdf", "txt", "json", "md", "rss", "csv"];
    let first_segment = input.split(['/', '?', '#']).next().unwrap_or_default();
    let has_host_shape = match first_segment.rsplit_once('.') {
        Some((name, extension)) => {
            !name.trim_matches('.').is_empty()
                && !FILE_EXTENSIONS.contains(&extension.to_lowercase().as_str())
        }
        None => {
            first_segment == "localhost"
                || first_segment
                    .rsplit_once(':')
                    .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
        }
    };
    input.contains("://") || (has_host_shape && !input.contains('\\'))
}

fn print_stats(page: &PageResult, started: Instant) {
    let print_line = |stage: &str, time: std::time::Duration, detail: String| {
        output::note(format!("{stage:<24}{:>10.2} ms{detail}", time.as_secs_f64() * 1000.0));
    };
    print_line(
        if page.status.is_some() { "fetch" } else { "decode" },
        page.fetch_time,
        String::new(),
    );
    for (plugin, usage) in &page.usage {
        print_line(&format!("load {plugin}"), usage.load, String::new());
        let megabytes = usage.memory_bytes as f64 / f64::from(1 << 20);
        print_line(
            &format!("run {plugin}"),
            usage.run,
            format!("  fuel {}  memory {megabytes:.1} MB", usage.fuel),
        );
    }
    print_line("total", started.elapsed(), String::new());
}
