//! A crawl's pages on disk, journaled so that the crawl can resume after a kill at any point.

mod journal;
mod names;

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Component, Path, PathBuf};

use scrapehost_model::{Classify, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use self::journal::{Entry, Header, Stored};
use self::names::PathAllocator;
use crate::{CrawledPage, Crawler, Event, SkipReason, Step};

/// No page's path begins with a dot.
const STATE_DIRECTORY: &str = ".scrapehost";
const LINES_FILE: &str = "pages.jsonl";

/// How pages are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// A file for each page, in directories that follow the URLs
    #[default]
    Tree,
    /// A line of JSON for each page, in pages.jsonl
    Jsonl,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", root.display())]
struct OutputError {
    root: PathBuf,
    fault: OutputFault,
}

#[derive(Debug, thiserror::Error)]
enum OutputFault {
    #[error("cannot write to the output directory: {0}; rerun the command to resume")]
    Io(#[from] io::Error),
    #[error("another crawl is writing to this directory. Wait for it, or choose another directory")]
    Busy,
    #[error(
        "it holds a crawl with another {0}. Choose another directory, or add --restart to replace it"
    )]
    OtherCrawl(String),
    #[error(
        "it has a {LINES_FILE} that is in no crawl journal. Move that file, or choose another directory"
    )]
    ForeignLines,
    #[error(
        "its {LINES_FILE} has been edited, so the crawl cannot resume. Choose another directory, or \
         add --restart to replace it"
    )]
    EditedLines,
}

impl Classify for OutputError {
    fn kind(&self) -> ErrorKind {
        match self.fault {
            OutputFault::Io(_) => ErrorKind::Other,
            _ => ErrorKind::InvalidInput,
        }
    }
}

/// The directory that a crawl writes to. It never changes a file that it did not write.
pub struct OutputDirectory {
    root: PathBuf,
    header: Header,
    start: Url,
    /// None while an earlier crawl waits to be replaced, which happens at the first page.
    output: Option<Output>,
    /// The steps that came before that page.
    pending_steps: Vec<Step>,
    _lock: File,
}

struct Output {
    journal: File,
    store: Store,
}

enum Store {
    Tree(Box<PathAllocator>),
    Lines { file: File, length: u64 },
}

impl OutputDirectory {
    /// Opens `root`, and replays the steps of earlier runs into `crawler`. `restart` replaces their pages instead.
    pub fn open(root: &Path, layout: Layout, restart: bool, crawler: &mut Crawler) -> Result<Self> {
        Self::try_open(root, layout, restart, crawler)
            .map_err(|fault| OutputError { root: root.into(), fault }.into())
    }

    /// Stores a step, and its page.
    pub fn record(&mut self, event: Event) -> Result<()> {
        self.try_record(event)
            .map_err(|cause| OutputError { root: self.root.clone(), fault: cause.into() }.into())
    }

    fn try_open(
        root: &Path,
        layout: Layout,
        restart: bool,
        crawler: &mut Crawler,
    ) -> Result<Self, OutputFault> {
        let state = root.join(STATE_DIRECTORY);
        fs::create_dir_all(&state)?;
        let lock = File::create(state.join("lock"))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(OutputFault::Busy);
        }
        let (header, start) =
            (Header::new(crawler.options(), layout), crawler.options().url.clone());
        let mut directory = Self {
            root: root.into(),
            header,
            start,
            output: None,
            pending_steps: Vec::new(),
            _lock: lock,
        };
        let (earlier, entries) = journal::read(&journal_path(root))?.unzip();
        let stored = entries.into_iter().flatten().filter_map(|entry| entry.ok()?.stored);
        let mut stored = stored.peekable();
        // A run that got no page, as after a typo in the URL, is discarded.
        let resumed = earlier.as_ref().filter(|_| !restart && stored.peek().is_some());
        if let Some(conflict) = resumed.and_then(|earlier| directory.header.find_conflict(earlier))
        {
            return Err(OutputFault::OtherCrawl(conflict.into()));
        }
        let lines = root.join(LINES_FILE);
        if layout == Layout::Jsonl && lines.metadata().is_ok_and(|file| file.len() > 0) {
            if earlier.as_ref().is_none_or(|earlier| earlier.layout != layout) {
                return Err(OutputFault::ForeignLines);
            }
            if !restart && !matches_journal(&lines, &mut stored)? {
                return Err(OutputFault::EditedLines);
            }
        }
        if resumed.is_some() {
            let apply = |step: &Step| crawler.apply(step);
            directory.output =
                Some(Output::open(root, &directory.header, &directory.start, apply)?);
        } else if !restart {
            directory.reset_output()?;
        }
        Ok(directory)
    }

    /// Deletes an earlier crawl's pages, and starts a new journal.
    fn reset_output(&mut self) -> io::Result<()> {
        let path = journal_path(&self.root);
        if let Some((earlier, entries)) = journal::read(&path)? {
            let stored = entries.filter_map(|entry| entry.ok()?.stored);
            delete_pages(&self.root, earlier.layout, stored)?;
            fs::remove_file(path)?;
        }
        let output = Output::open(&self.root, &self.header, &self.start, |_| {})?;
        let output = self.output.insert(output);
        self.pending_steps
            .drain(..)
            .try_for_each(|step| output.record(&self.root, Event { step, page: None }))
    }

    fn try_record(&mut self, event: Event) -> io::Result<()> {
        if self.output.is_none() && event.page.is_some() {
            self.reset_output()?;
        }
        match &mut self.output {
            Some(output) => output.record(&self.root, event)?,
            None => self.pending_steps.push(event.step),
        }
        Ok(())
    }
}

impl Output {
    /// Gives `apply` each step of an earlier run that is still valid.
    fn open(
        root: &Path,
        header: &Header,
        start: &Url,
        mut apply: impl FnMut(&Step),
    ) -> io::Result<Self> {
        let (path, lines_path) = (journal_path(root), root.join(LINES_FILE));
        let lines_on_disk = lines_path.metadata().map_or(0, |file| file.len());
        let (mut names, mut length) = (PathAllocator::new(root, start), 0);
        let entries = journal::read(&path)?.into_iter().flat_map(|(_, entries)| entries);
        let kept = entries.filter(|entry| {
            let Ok(Entry { step, stored }) = entry else { return true };
            match stored {
                Some(Stored::File(file)) if root.join(file).is_file() => names.reserve(file),
                Some(Stored::LineEnd(end)) if *end <= lines_on_disk => length = *end,
                None if is_still_valid(step) => {}
                _ => return false,
            }
            apply(step);
            true
        });
        let journal = journal::rewrite(&path, header, kept)?;
        let store = match header.layout {
            Layout::Tree => Store::Tree(Box::new(names)),
            Layout::Jsonl => {
                let mut options = File::options();
                options
                    .create(true)
                    .write(true)
                    .truncate(false)
                    .open(&lines_path)?
                    .set_len(length)?;
                Store::Lines { file: File::options().append(true).open(lines_path)?, length }
            }
        };
        Ok(Self { journal, store })
    }

    fn record(&mut self, root: &Path, Event { step, page }: Event) -> io::Result<()> {
        let append_entry = |stored| journal::append(&mut self.journal, &Entry { step, stored });
        match (page, &mut self.store) {
            (None, _) => append_entry(None),
            (Some(page), Store::Lines { file, length }) => {
                let line = page.to_json() + "\n";
                *length += line.len() as u64;
                append_entry(Some(Stored::LineEnd(*length)))?;
                file.write_all(line.as_bytes())
            }
            (Some(page), Store::Tree(names)) => {
                let name = names.assign(&page.url, get_extension(&page.content_type));
                let path = root.join(&name);
                append_entry(Some(Stored::File(name)))?;
                // The rename makes the page appear atomically.
                let temporary_path = root.join(STATE_DIRECTORY).join("page");
                write_page(&temporary_path, &page)?;
                fs::create_dir_all(path.parent().unwrap_or(root))?;
                fs::rename(temporary_path, path)
            }
        }
    }
}

fn journal_path(root: &Path) -> PathBuf {
    root.join(STATE_DIRECTORY).join("journal.jsonl")
}

/// Whether each line ends where the journal says. The last may be truncated, and later ones missing.
fn matches_journal(lines: &Path, stored: &mut impl Iterator<Item = Stored>) -> io::Result<bool> {
    let (mut reader, mut line, mut offset) = (BufReader::new(File::open(lines)?), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 {
        offset += line.len() as u64;
        let is_valid = match stored.next() {
            Some(Stored::LineEnd(end)) => offset == end || (offset < end && !line.ends_with(b"\n")),
            // A power failure may truncate the journal. Such pages are fetched again.
            _ => line.iter().zip(br#"{"url":"#).all(|(found, expected)| found == expected),
        };
        if !is_valid {
            return Ok(false);
        }
        line.clear();
    }
    Ok(true)
}

/// Whether a step is still valid in a later run. robots.txt can change, and a failure be transient.
fn is_still_valid(step: &Step) -> bool {
    !matches!(
        step,
        Step::Failed { is_permanent: false, .. } | Step::Skipped { reason: SkipReason::Robots, .. }
    )
}

fn delete_pages(
    root: &Path,
    layout: Layout,
    stored: impl Iterator<Item = Stored>,
) -> io::Result<()> {
    let files = stored.filter_map(|stored| match stored {
        Stored::File(file) => Some(PathBuf::from(file)),
        Stored::LineEnd(_) => None,
    });
    let files = files.chain((layout == Layout::Jsonl).then(|| LINES_FILE.into()));
    let real_root = root.canonicalize()?;
    for file in files {
        // The directory, and so its journal, may come from an untrusted source.
        let is_inside = file.components().all(|part| matches!(part, Component::Normal(_)))
            && root.join(&file).canonicalize().is_ok_and(|real| real.starts_with(&real_root));
        if is_inside {
            fs::remove_file(root.join(&file))?;
            let directories = file.ancestors().skip(1).filter(|path| !path.as_os_str().is_empty());
            directories.map(|directory| root.join(directory)).try_for_each(fs::remove_dir).ok();
        }
    }
    Ok(())
}

fn get_extension(content_type: &str) -> &'static str {
    match content_type {
        "text/markdown" => "md",
        "text/html" | "application/xhtml+xml" => "html",
        json if json.ends_with("json") => "json",
        xml if xml.ends_with("xml") => "xml",
        _ => "txt",
    }
}

/// Markdown opens with YAML front matter, whose values are quoted as JSON.
fn write_page(path: &Path, page: &CrawledPage) -> io::Result<()> {
    let mut front_matter = String::new();
    if get_extension(&page.content_type) == "md" {
        let title = page.title.iter().map(|title| format!("title: {}\n", json!(title)));
        front_matter =
            format!("---\nurl: {}\n{}---\n\n", json!(page.url), title.collect::<String>());
    }
    let end = if page.content.ends_with('\n') { "" } else { "\n" };
    fs::write(path, [&front_matter, &page.content, end].concat())
}
