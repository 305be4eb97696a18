//! File names for URLs, which are safe and distinct on every platform, whichever one makes them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use scrapehost_net::get_site;
use unicode_normalization::UnicodeNormalization;
use url::Url;

/// Most file systems allow a name 255 bytes, and many Windows programs a whole path 260.
const MAX_NAME_BYTES: usize = 100;
const MAX_DIRECTORY_BYTES: usize = 100;

/// Windows opens a device for these, with any extension.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

/// Allocates paths below one directory. A path is relative, with `/` between its parts.
pub(super) struct PathAllocator {
    root: PathBuf,
    site: String,
    /// The [`fold_path`] of every file's path.
    files: HashSet<String>,
    /// Every directory's path, by its [`fold_path`].
    directories: HashMap<String, String>,
    /// The last number that each preferred path was given, so that a series need not count from one.
    numbers: HashMap<String, usize>,
}

impl PathAllocator {
    /// Pages of another host than `start`'s go in a directory of its name.
    pub(super) fn new(root: &Path, start: &Url) -> Self {
        let (files, directories, numbers) = Default::default();
        Self { root: root.into(), site: get_site(start), files, directories, numbers }
    }

    /// Reserves a path that an earlier run allocated.
    pub(super) fn reserve(&mut self, path: &str) {
        self.files.insert(fold_path(path));
        for (slash, _) in path.match_indices('/') {
            self.directories
                .entry(fold_path(&path[..slash]))
                .or_insert_with(|| path[..slash].into());
        }
    }

    /// A path that no other page has, and that names nothing on disk.
    pub(super) fn assign(&mut self, url: &Url, extension: &str) -> String {
        let site = Some(get_site(url)).filter(|site| *site != self.site);
        let mut segments: Vec<_> =
            site.as_deref().into_iter().chain(url.path_segments().into_iter().flatten()).collect();
        let last = segments.pop().filter(|last| !last.is_empty()).unwrap_or("index");
        let is_dropped = |ending| ["html", "htm", "xhtml", extension].contains(&ending);
        let stem =
            last.rsplit_once('.').filter(|parts| is_dropped(parts.1)).map_or(last, |parts| parts.0);
        let stem =
            sanitize_name(&url.query().map_or(stem.into(), |query| format!("{stem}_{query}")));

        let mut directory = String::new();
        for name in segments.into_iter().filter(|segment| !segment.is_empty()).map(sanitize_name) {
            if directory.len() + name.len() > MAX_DIRECTORY_BYTES {
                break;
            }
            directory = self.assign_directory(&format!("{directory}{name}")) + "/";
        }
        let preferred = format!("{directory}{stem}");
        let number = self.numbers.entry(fold_path(&preferred)).or_default();
        loop {
            *number += 1;
            let path = format!("{}.{extension}", add_number(&preferred, *number));
            let folded = fold_path(&path);
            if !self.directories.contains_key(&folded)
                && self.root.join(&path).symlink_metadata().is_err()
                && self.files.insert(folded)
            {
                return path;
            }
        }
    }

    /// `preferred`, unless a file has that name, or a link that could lead out of the root.
    fn assign_directory(&mut self, preferred: &str) -> String {
        let mut number = 0;
        loop {
            number += 1;
            let path = add_number(preferred, number);
            let folded = fold_path(&path);
            if let Some(known) = self.directories.get(&folded) {
                return known.clone();
            }
            let on_disk = self.root.join(&path).symlink_metadata().ok();
            if !self.files.contains(&folded) && on_disk.is_none_or(|found| found.is_dir()) {
                self.directories.insert(folded, path.clone());
                return path;
            }
        }
    }
}

fn add_number(path: &str, number: usize) -> String {
    if number == 1 { path.into() } else { format!("{path}-{number}") }
}

/// What a file system that ignores case and accent encoding would compare.
fn fold_path(path: &str) -> String {
    path.to_lowercase().to_uppercase().nfd().collect()
}

/// One part of a URL as one name.
fn sanitize_name(segment: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || "-_.,+=@()".contains(c);
    let text = percent_decode_str(segment).decode_utf8_lossy();
    let mut name: String = text.nfc().map(|c| if is_safe(c) { c } else { '_' }).collect();
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES - 2));
    let base = name.split('.').next().unwrap_or_default().to_lowercase();
    let port = base.strip_prefix("com").or_else(|| base.strip_prefix("lpt"));
    let is_port = port
        .is_some_and(|suffix| suffix.chars().count() == 1 && suffix.starts_with(char::is_numeric));
    // A leading dot hides a file, and commands take a leading hyphen for an option.
    if base.is_empty() || base.starts_with('-') || is_port || DEVICES.contains(&base.as_str()) {
        name.insert(0, '_');
    }
    // Windows drops a final dot.
    if name.ends_with('.') {
        name.push('_');
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assign_all(tails: &[String]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        let url = |tail: &str| Url::parse(&format!("https://a.example/{tail}")).unwrap();
        let mut names = PathAllocator::new(root.path(), &url(""));
        tails.iter().map(|tail| names.assign(&url(tail), "md")).collect()
    }

    #[test]
    fn paths_follow_the_url_and_never_collide() {
        let (tails, paths): (Vec<_>, Vec<_>) = [
            ("", "index.md"),
            ("index.html", "index-2.md"),
            ("Guide/a.html", "Guide/a.md"),
            ("guide/A", "Guide/A-2.md"),
            ("guide", "guide.md"),
            ("guide.md/x", "guide.md-2/x.md"),
            ("list?page=2&q=a/b", "list_page=2_q=a_b.md"),
            ("caf%C3%A9", "café.md"),
            ("cafe%CC%81", "café-2.md"),
            ("NUL/com1.txt", "_NUL/_com1.txt.md"),
            (".git/..%2F..%5Cx.", "_.git/_.._.._x._.md"),
            ("-rf", "_-rf.md"),
        ]
        .into_iter()
        .map(|(tail, path)| (tail.to_owned(), path))
        .unzip();
        assert_eq!(assign_all(&tails), paths);
    }

    #[test]
    fn any_urls_get_short_distinct_paths_below_the_root() {
        let long = "é".repeat(90);
        let pieces = [
            "/", "/", "a", "A", ".", "%2e", "%2F", "%5C", "%00", ":", "?", ".md", "-2", "~1", &long,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut tail = || (0..random.usize(..9)).map(|_| random.choice(pieces).unwrap()).collect();
        let paths = assign_all(&(0..3000).map(|_| tail()).collect::<Vec<_>>());
        let files: HashSet<_> = paths.iter().map(|path| path.to_lowercase()).collect();
        assert_eq!(files.len(), paths.len());
        for path in &files {
            assert!(path.len() < 220 && !path.contains(['\\', ':', '\0', '?', '~']), "{path}");
            let is_plain = |name: &str| !name.is_empty() && name.trim_matches('.') == name;
            assert!(path.split('/').all(is_plain), "{path}");
            assert!(path.match_indices('/').all(|(at, _)| !files.contains(&path[..at])), "{path}");
        }
    }
}
