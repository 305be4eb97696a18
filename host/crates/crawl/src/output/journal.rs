//! The journal from which a crawl resumes: one line for the options, then one for each step.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use scrapehost_net::normalize_url;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Layout;
use crate::{CrawlOptions, Step};

/// The options that decide which pages a directory holds, and in what form.
#[derive(Deserialize, Serialize)]
pub(super) struct Header {
    pub(super) layout: Layout,
    exclude: Vec<String>,
    /// Keyed by flag name.
    fixed: Map<String, Value>,
}

impl Header {
    pub(super) fn new(options: &CrawlOptions, layout: Layout) -> Self {
        let mut include = options.include.clone();
        include.sort();
        let fixed = [
            ("URL", json!(normalize_url(&options.url))),
            ("--scope", json!(options.scope)),
            ("--include", json!(include)),
            ("--engine", json!(options.engine)),
            ("--whole-page", json!(options.whole_page)),
            ("--plugin", json!(options.plugin.plugin)),
            ("--opt", json!(options.plugin.plugin_options)),
        ];
        let fixed = fixed.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { layout, exclude: options.exclude.clone(), fixed }
    }

    /// The flag that prevents resuming an `earlier` crawl. It may exclude more, but not less,
    /// since links that were excluded are not journaled.
    pub(super) fn find_conflict(&self, earlier: &Self) -> Option<&str> {
        let changed =
            self.fixed.iter().find(|(name, value)| earlier.fixed.get(*name) != Some(value));
        let excludes_less = earlier.exclude.iter().any(|pattern| !self.exclude.contains(pattern));
        (changed.map(|(name, _)| name.as_str()))
            .or((self.layout != earlier.layout).then_some("--format"))
            .or(excludes_less.then_some("--exclude"))
    }
}

/// A step. It is written before its page, and counts only if the page is there.
#[derive(Deserialize, Serialize)]
pub(super) struct Entry {
    pub(super) step: Step,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stored: Option<Stored>,
}

/// Where a page is.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stored {
    File(String),
    /// In the JSON Lines file, up to this byte.
    LineEnd(u64),
}

/// The journal at `path`, if there is one. A line that a kill truncated is skipped.
pub(super) fn read(
    path: &Path,
) -> io::Result<Option<(Header, impl Iterator<Item = io::Result<Entry>> + use<>)>> {
    fn parse<T: DeserializeOwned>(line: io::Result<Vec<u8>>) -> Option<io::Result<T>> {
        line.map(|line| serde_json::from_slice(&line).ok()).transpose()
    }
    if !path.try_exists()? {
        return Ok(None);
    }
    let mut lines = BufReader::new(File::open(path)?).split(b'\n');
    let header = lines.next().and_then(parse).transpose()?;
    Ok(header.map(|header| (header, lines.filter_map(parse))))
}

/// Replaces the journal at `path` atomically, and opens it for more entries.
pub(super) fn rewrite(
    path: &Path,
    header: &Header,
    entries: impl Iterator<Item = io::Result<Entry>>,
) -> io::Result<File> {
    let temporary_path = path.with_extension("new");
    let mut writer = BufWriter::new(File::create(&temporary_path)?);
    append(&mut writer, header)?;
    for entry in entries {
        append(&mut writer, &entry?)?;
    }
    writer.into_inner()?.sync_all()?;
    fs::rename(temporary_path, path)?;
    File::options().append(true).open(path)
}

pub(super) fn append(file: &mut impl Write, line: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(line)?;
    line.push(b'\n');
    file.write_all(&line)
}
