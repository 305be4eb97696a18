//! `host run --urls`: a list of URLs to JSON Lines.

use std::collections::HashSet;
use std::time::Duration;

use clap::Args;
use scrapehost_model::{Error, Result, shorten};
use scrapehost_net::{NetRule, parse_url};
use scrapehost_pipeline::{BatchOptions, PageResult, Pipeline, ReadOptions};
use scrapehost_tools::redact_input_url;
use serde::Serialize;
use url::Url;

use super::exit::{Failure, Outcome};
use super::output;
use super::parsers::parse_seconds;
use super::run::{PageJson, check_page, has_url_shape};

#[derive(Args)]
pub(super) struct BatchFlags {
    /// With --urls: the maximum number of concurrent reads
    #[arg(long, value_name = "N", default_value_t = 16, conflicts_with = "input", value_parser = clap::value_parser!(u8).range(1..))]
    concurrency: u8,

    /// With --urls: the maximum number of concurrent reads of one host
    #[arg(long, value_name = "N", default_value_t = 4, conflicts_with = "input", value_parser = clap::value_parser!(u8).range(1..))]
    host_concurrency: u8,

    /// With --urls: the minimum time between requests to one host
    #[arg(long, value_name = "SECONDS", default_value = "0", conflicts_with = "input", value_parser = parse_seconds)]
    delay: Duration,
}

impl BatchFlags {
    pub(super) fn to_options(&self, page_timeout: Duration) -> BatchOptions {
        BatchOptions {
            concurrency: self.concurrency.into(),
            host_concurrency: self.host_concurrency.into(),
            host_interval: Some(self.delay),
            deadline: None,
            page_timeout: Some(page_timeout),
        }
    }
}

/// The lines of a URL list that are not blank, a comment or a heading.
pub(super) struct UrlList(Vec<ListEntry>);

struct ListEntry {
    line_number: usize,
    text: String,
}

/// One line of output.
#[derive(Serialize)]
struct Row<'a> {
    line: usize,
    input: &'a str,
    #[serde(flatten)]
    page: PageJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl UrlList {
    /// `path` names the list in an error.
    pub(super) fn parse(path: &str, bytes: &[u8]) -> Result<Self, Failure> {
        let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        let mut entries: Vec<_> = (1..)
            .zip(text.split(['\n', '\r']))
            .map(|(line_number, line)| ListEntry { line_number, text: trim_line(line).into() })
            .filter(|entry| !entry.text.is_empty() && !entry.text.starts_with('#'))
            .collect();
        // A column exported from a spreadsheet starts with its heading.
        if entries.first().is_some_and(|entry| {
            entry
                .text
                .chars()
                .all(|character| character.is_alphabetic() || " _".contains(character))
        }) {
            let heading = entries.remove(0);
            output::note(format!(
                "note: line {} is not a URL, and was skipped as a heading",
                heading.line_number
            ));
        }
        if entries.is_empty() {
            return Err(Failure::usage(format!("{path} has no URLs. Write one on each line")));
        }
        Ok(Self(entries))
    }

    /// The guard's rules for the listed hosts, which the user chose.
    pub(super) fn to_net_rules(&self) -> impl Iterator<Item = NetRule> {
        let mut origins = HashSet::new();
        let urls = self.0.iter().flat_map(ListEntry::parse_url);
        urls.filter(move |url| origins.insert(url.origin())).map(|url| NetRule::for_url(&url))
    }

    /// Prints each page as it finishes. Fails with the first failed line's error, if there is one.
    pub(super) async fn read_all(
        &self,
        pipeline: &Pipeline,
        options: ReadOptions,
        batch_options: BatchOptions,
        has_named_plugin: bool,
    ) -> Outcome {
        let mut batch =
            pipeline.read_batch(self.0.iter().map(ListEntry::parse_url), options, batch_options);
        let progress_bar = output::create_progress_bar(self.0.len(), true);
        let (mut failure_count, mut first_failure) = (0, None::<(usize, Error)>);
        while let Some((index, result)) = batch.next().await {
            let ListEntry { line_number, text } = &self.0[index];
            let (page, error) = match result {
                Ok(page) => {
                    let error = check_page(&page, has_named_plugin).err();
                    (page, error)
                }
                Err(error) => {
                    let url = self.0[index].parse_url().ok().as_ref().map(scrapehost_net::redact);
                    (PageResult { url, status: Some(0), ..PageResult::default() }, Some(error))
                }
            };
            // A line that is not a URL is repeated as it is, unless it may contain a password.
            let input = if text.contains('@') { redact_input_url(text) } else { text.clone() };
            let row = Row {
                line: *line_number,
                input: &input,
                page: (&page).into(),
                error: error.as_ref().map(Error::to_string),
            };
            output::content(&serde_json::json!(row).to_string())?;
            if let Some(error) = error {
                progress_bar.suspend(|| {
                    output::note(format!(
                        "failed: line {line_number}: {}: {error}",
                        shorten(&input, 200)
                    ))
                });
                failure_count += 1;
                if first_failure.as_ref().is_none_or(|(first_index, _)| index < *first_index) {
                    first_failure = Some((index, error));
                }
            }
            progress_bar.inc(1);
        }
        progress_bar.finish_and_clear();
        output::note(format!(
            "{} of {} URLs were read.",
            self.0.len() - failure_count,
            self.0.len()
        ));
        first_failure.map_or(Ok(()), |(_, error)| Err(error.into()))
    }
}

impl ListEntry {
    fn parse_url(&self) -> Result<Url> {
        let text = &self.text;
        // The URL parser would drop a tab and encode a space, and so request another page.
        let has_second_value = text.contains('\t')
            || text.contains("\",")
            || text.match_indices("://").skip(1).any(|(index, _)| {
                text[..index].trim_end_matches(char::is_alphabetic).ends_with([' ', ',', ';'])
            });
        if has_second_value {
            return Err(Error::invalid(
                "the line has more than one value. Write one URL on each line",
            ));
        }
        if !has_url_shape(text) {
            return Err(Error::invalid(
                "the line is not a URL. Write it like https://example.com/page",
            ));
        }
        Ok(parse_url(text)?)
    }
}

/// Removes the padding and quotation marks that editors and spreadsheets add.
fn trim_line(line: &str) -> &str {
    let line = line.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}' | '\u{1a}')
    });
    let line = line.trim_end_matches([',', ';']);
    let unquote = |(open, close)| line.strip_prefix(open)?.strip_suffix(close);
    [('"', '"'), ('\'', '\''), ('<', '>')].into_iter().find_map(unquote).unwrap_or(line).trim()
}
