//! How a crawl ended, as data and as text.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use scrapehost_model::Warnings;
use scrapehost_net::UrlKey;
use serde::Serialize;

use crate::urls::UrlKeyExt;
use crate::{Crawler, ScopeKind, SkipReason};

/// Why a crawl ended with URLs left to visit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// It has as many pages as were asked for.
    PageLimit,
    /// The rest are too many links from the start.
    DepthLimit,
    /// Too many URLs gave no page.
    RequestLimit,
    /// Time ran out.
    Deadline,
    /// The capture store is full.
    StoreFull,
    /// The site kept asking for fewer requests, or for a long pause.
    RateLimited,
    /// The site kept answering with a block page.
    Blocked,
}

/// The outcome of a crawl, earlier runs included.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// What the crawl stayed within.
    pub scope: String,
    /// Whether every URL in scope was visited.
    pub complete: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<StopReason>,
    /// The same in words, with the next step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Pages in the result.
    pub total_pages: usize,
    /// URLs that could not be read.
    pub total_failed: usize,
    /// Those among them that a retry may resolve.
    #[serde(skip)]
    pub retryable: usize,
    /// URLs that were found and not visited.
    pub unvisited: usize,
    /// URLs that were left out, by reason.
    pub skipped: BTreeMap<SkipReason, usize>,
    /// What else the caller should know.
    #[serde(skip)]
    pub warnings: Warnings,
}

impl Crawler {
    /// The outcome so far.
    pub fn summary(&self) -> Summary {
        let directory = self.scope.directory();
        let origin = directory.origin().ascii_serialization();
        Summary {
            scope: match self.options().scope {
                ScopeKind::Path => directory.to_string(),
                ScopeKind::Site => format!("{origin}/"),
                ScopeKind::Domain => format!("the domain of {origin}"),
            },
            complete: self.stop.is_none(),
            stopped: self.stop,
            note: self
                .stop
                .map(|stop| self.describe_stop(stop))
                .or_else(|| self.describe_small_result()),
            total_pages: self.frontier.saved,
            total_failed: self.frontier.failed,
            retryable: self.frontier.retryable,
            unvisited: self.unvisited_count(),
            skipped: self.frontier.skipped.clone(),
            warnings: self.warnings.clone(),
        }
    }

    fn describe_stop(&self, stop: StopReason) -> String {
        const RAISE_LIMIT_ADVICE: &str = "Raise the limit, or narrow the crawl";
        let options = self.options();
        let (cause, advice) = match stop {
            StopReason::PageLimit => {
                (format!("at the page limit of {}", options.max_pages), RAISE_LIMIT_ADVICE)
            }
            StopReason::DepthLimit => {
                (format!("at the depth limit of {}", options.depth_limit()), RAISE_LIMIT_ADVICE)
            }
            StopReason::RequestLimit => (
                format!(
                    "at the limit of {} requests, few of which gave pages",
                    options.request_limit()
                ),
                "Raise the page limit, or narrow the crawl",
            ),
            StopReason::Deadline => {
                ("at the deadline".into(), "Raise timeout, or crawl one directory at a time")
            }
            StopReason::StoreFull => (
                "because its content fills the store for cursors".into(),
                "Crawl one directory at a time, or raise --capture-mb",
            ),
            StopReason::RateLimited => (
                "because the site asks for fewer requests".into(),
                "Try later, with a delay or less concurrency",
            ),
            StopReason::Blocked => {
                ("because the site blocks it".into(), "Try later, or with the stealth engine")
            }
        };
        let unvisited = format_count(self.unvisited_count(), "known URL");
        let mut note =
            format!("The crawl stopped {cause}, with {unvisited} not visited. {advice}.");
        if let Some((pattern, count)) = find_dominant_pattern(self.frontier.known_keys()) {
            note += &format!(
                " {count} URLs match {pattern}: if that is a calendar or another endless series, \
                 exclude it."
            );
        }
        note
    }

    fn describe_small_result(&self) -> Option<String> {
        let has_skipped = |reason| self.frontier.skipped.contains_key(&reason);
        let note = match self.frontier.saved {
            0 if has_skipped(SkipReason::Excluded) => {
                "No URL passed the patterns. One that begins with / must match from the site's root."
            }
            0 => "No page was found.",
            1 if has_skipped(SkipReason::OutOfScope) && self.frontier.skipped.len() == 1 => {
                "No other page is in scope. Start from a higher directory, or widen the scope."
            }
            _ => return None,
        };
        Some(note.into())
    }
}

/// A pattern that most of the URLs match, and that differs among them only in numbers or query.
fn find_dominant_pattern<'a>(
    keys: impl ExactSizeIterator<Item = &'a UrlKey>,
) -> Option<(String, usize)> {
    const MIN_COUNT: usize = 10;
    let total = keys.len();
    let mut counts = HashMap::<String, usize>::new();
    for key in keys {
        let mut pattern = String::new();
        for c in key.path_and_query().split_inclusive('?').next().unwrap_or_default().chars() {
            if !c.is_ascii_digit() {
                pattern.push(c);
            } else if !pattern.ends_with('*') {
                pattern.push('*');
            }
        }
        *counts.entry(pattern).or_default() += 1;
    }
    counts.into_iter().find(|(_, count)| *count >= MIN_COUNT && count * 2 > total)
}

fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}.", format_count(self.total_pages, "page"), self.scope)?;
        if self.total_failed > 0 {
            write!(f, " {} failed.", format_count(self.total_failed, "URL"))?;
        }
        if !self.skipped.is_empty() {
            let parts =
                self.skipped.iter().map(|(reason, count)| format!("{count} {}", reason.label()));
            write!(f, " Left out: {}.", parts.collect::<Vec<_>>().join(", "))?;
        }
        self.note.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}
