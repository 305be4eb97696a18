//! A public Google Drive or OneDrive folder, as a table of its items with download links.

mod google;
mod onedrive;

use scrapehost_sdk::markdown::{cell, inline, link};
use scrapehost_sdk::{Answer, Extraction, Result, SiteAdapter, Url, export_site_adapter};
use serde::Deserialize;

#[derive(Deserialize)]
struct Options {
    files_offset: usize,
    files_limit: usize,
    folder: Option<String>,
}

struct Folder {
    name: String,
    /// From the first item to at least the end of the window.
    items: Vec<Item>,
    /// Whether further items exist that a later window can read.
    has_more: bool,
    warning: Option<&'static str>,
}

struct Item {
    name: String,
    /// A file's media type, which may be unknown and so empty. A folder has none.
    media_type: Option<String>,
    bytes: Option<u64>,
    modified: String,
    /// Where to download a file, or list a folder.
    url: String,
}

struct Drive;

impl SiteAdapter for Drive {
    type Options = Options;

    fn adapt(url: Url, options: Options) -> Result<Answer> {
        let end = options.files_offset.saturating_add(options.files_limit);
        let folder = match url.host().contains("drive.google.com") {
            true => google::list(&url)?,
            false => onedrive::list(&url, options.folder.as_deref(), end)?,
        };
        Ok(folder.map_or(Answer::NotMine, |folder| folder.write(&url, &options, end).into()))
    }
}

impl Folder {
    fn write(self, url: &Url, options: &Options, end: usize) -> Extraction {
        let (start, count) = (options.files_offset, self.items.len());
        let end = end.min(count);
        let mut page = format!("# {}\n\n", inline(&self.name));
        if count == 0 {
            page += "This folder is empty.";
        } else if start >= count {
            page += &format!("Nothing at offset {start}: the folder has {count} items.");
        } else {
            page += "| Name | Type | Size | Modified | Link |\n| --- | --- | --- | --- | --- |\n";
            page.extend(self.items[start..end].iter().map(Item::row));
            let or_more =
                if self.has_more || self.warning == Some(google::CUT) { " or more" } else { "" };
            page += &format!("\nItems {} to {end} of {count}{or_more}.", start + 1);
        }
        if end < count || self.has_more {
            let mut next = (url.with_query("enri_files_offset", end))
                .with_query("enri_files_limit", options.files_limit);
            if let Some(folder) = &options.folder {
                next = next.with_query("enri_folder", folder);
            }
            page += &format!(" {}", link("Next", next.as_str()));
        }
        let mut extraction = Extraction::markdown(page).with_metadata("title", self.name);
        extraction.warnings.extend(self.warning.map(String::from));
        extraction
    }
}

impl Item {
    fn row(&self) -> String {
        let (kind, action, size) = match &self.media_type {
            Some(media_type) => (media_type.as_str(), "Download", self.bytes.map(size)),
            None => ("folder", "List", None),
        };
        let action = if kind.starts_with(google::OWN_TYPES) && !self.url.contains("/export") {
            "Open"
        } else {
            action
        };
        let [name, kind, modified] = [&self.name, kind, &self.modified].map(cell);
        let (size, link) = (size.unwrap_or_default(), link(action, &self.url));
        format!("| {name} | {kind} | {size} | {modified} | {link} |\n")
    }
}

fn size(bytes: u64) -> String {
    let units = [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)];
    match units.into_iter().find(|(_, unit)| bytes as f64 >= *unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}

export_site_adapter!(Drive);
