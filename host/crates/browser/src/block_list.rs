//! Advertising and tracking hosts, which pages may not load from.

use std::collections::HashSet;
use std::net::IpAddr;
use std::path::PathBuf;

use crate::error::{BrowserError, Result};

/// Names that a hosts file gives to the machine itself.
const OWN_NAMES: [&str; 4] = ["localhost", "localhost.localdomain", "local", "broadcasthost"];

/// A set of hosts, each standing for its subdomains too.
pub struct BlockList(HashSet<String>);

impl BlockList {
    /// The built-in list and those in `files`.
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let mut hosts: HashSet<_> = parse(include_str!("block_list.txt")).collect();
        for path in files {
            let bytes = std::fs::read(path).map_err(BrowserError::file(path))?;
            let listed: Vec<_> = parse(&String::from_utf8_lossy(&bytes)).collect();
            if listed.is_empty() {
                let cause = "it lists no host; give a hosts file, one domain a line, or ||domain^ \
                             rules, in UTF-8";
                return Err(BrowserError::File { path: path.clone(), cause: cause.into() });
            }
            hosts.extend(listed);
        }
        Ok(Self(hosts))
    }

    /// The entry that covers `host`.
    pub fn entry_for<'a>(&self, host: &'a str) -> Option<&'a str> {
        let parents = std::iter::successors(Some(host.trim_end_matches('.')), |host| {
            host.split_once('.').map(|(_, parent)| parent)
        });
        parents.filter(|host| self.0.contains(*host)).last()
    }
}

/// Reads a hosts file, a list of domains, or the whole-domain rules of an Adblock list.
fn parse(text: &str) -> impl Iterator<Item = String> {
    let is_host = |word: &&str| {
        word.contains('.')
            && !word.starts_with(['.', '-', '_'])
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
            && word.parse::<IpAddr>().is_err()
            && !OWN_NAMES.contains(word)
    };
    let words = text.trim_start_matches('\u{feff}').lines().flat_map(|line| {
        let line = line.trim();
        let names = match line.strip_prefix("||") {
            Some(rule) => rule.trim_end_matches("$third-party").strip_suffix('^').unwrap_or(""),
            None if line.starts_with(['!', '[']) => "",
            // `example.com##.banner` hides an element, and must not block the site.
            None if line.split_whitespace().next().is_some_and(|word| word.contains('#')) => "",
            None => line.split('#').next().unwrap_or_default(),
        };
        names.split_whitespace().map(|word| word.trim_start_matches("*."))
    });
    words.filter(is_host).map(str::to_ascii_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_covers_its_subdomains_and_no_look_alike() {
        let list = BlockList::load(&[]).unwrap();
        assert_eq!(list.entry_for("stats.g.doubleclick.net."), Some("doubleclick.net"));
        assert_eq!(list.entry_for("notdoubleclick.net"), None);
        assert_eq!(list.entry_for("www.google.com"), None);
    }

    #[test]
    fn the_usual_formats_are_read() {
        let text = "\u{feff}127.0.0.1 localhost\r\n0.0.0.0\ta.test B.test # c.test\n! see d.test\n\
                    ||e.test^\n||f.test^$third-party\n||g.test/ads\n@@||h.test^\n\
                    i.test##.ad > j.test\n*.k.test\n-ad.png\n||l.test^$domain=m.test";
        let hosts: Vec<_> = parse(text).collect();
        assert_eq!(hosts, ["a.test", "b.test", "e.test", "f.test", "k.test"]);
    }
}
