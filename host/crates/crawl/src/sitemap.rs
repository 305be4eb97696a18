//! Sitemaps: which ones to read, and what they list (sitemaps.org).

use std::collections::{HashSet, VecDeque};
use std::io::Read;

use flate2::read::MultiGzDecoder;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use scrapehost_model::Body;
use scrapehost_net::UrlKey;
use url::Url;

use crate::frontier::QueuedUrl;

const MAX_SITEMAPS: usize = 1000;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A sitemap to fetch.
pub(crate) struct Sitemap {
    pub(crate) queued: QueuedUrl,
    /// Whether its URL is a conventional location, so that its absence is not reported.
    pub(crate) is_guess: bool,
}

/// The sitemaps that are yet to be read, each once.
#[derive(Default)]
pub(crate) struct SitemapQueue {
    pub(crate) pending: VecDeque<Sitemap>,
    known: HashSet<UrlKey>,
}

impl SitemapQueue {
    /// Fails with a warning message if there are too many.
    pub(crate) fn add(&mut self, url: Url, is_guess: bool) -> Result<(), String> {
        if self.known.len() >= MAX_SITEMAPS {
            return Err(format!("Only the first {MAX_SITEMAPS} sitemaps were read."));
        }
        if self.known.insert(UrlKey::new(&url)) {
            let queued = QueuedUrl { follows_redirects: true, ..QueuedUrl::new(url, 0) };
            self.pending.push_back(Sitemap { queued, is_guess });
        }
        Ok(())
    }
}

/// What one sitemap lists.
#[derive(Default)]
pub(crate) struct SitemapEntries {
    pub(crate) pages: Vec<String>,
    pub(crate) sitemaps: Vec<String>,
    /// Why the lists may be incomplete.
    pub(crate) error: Option<String>,
}

impl SitemapEntries {
    /// Reads XML or one URL a line, gzipped or not, decompressing no more than `max_bytes`.
    pub(crate) fn parse(body: &[u8], max_bytes: usize) -> Self {
        let mut entries = Self::default();
        let mut file = Vec::new();
        if !body.starts_with(&GZIP_MAGIC) {
            file.extend_from_slice(body);
        } else {
            let mut decoder = MultiGzDecoder::new(body).take(max_bytes as u64);
            entries.error = match decoder.read_to_end(&mut file) {
                Ok(size) if size < max_bytes => None,
                Ok(_) => Some(format!("it unpacks to over {max_bytes} bytes. Raise --max-body-mb")),
                Err(cause) => Some(cause.to_string()),
            };
        }
        let Body::Text(text) = scrapehost_net::decode(None, Some("text/xml"), file).body else {
            return entries;
        };
        if !text.trim_start().starts_with('<') {
            let lines = text.lines().map(str::trim).filter(|line| line.starts_with("http"));
            entries.pages = lines.map(String::from).collect();
        } else if let Err(cause) = entries.parse_xml(text.trim_start()) {
            entries.error.get_or_insert(cause.to_string());
        }
        entries
    }

    fn parse_xml(&mut self, xml: &str) -> quick_xml::Result<()> {
        let mut reader = quick_xml::Reader::from_str(xml);
        // Many sites do not escape the ampersands in their URLs.
        reader.config_mut().allow_dangling_amp = true;
        let (mut depth, mut is_index, mut text) = (0_usize, false, String::new());
        loop {
            match reader.read_event()? {
                Event::Start(tag) => {
                    is_index |= depth == 0 && tag.local_name().as_ref() == "sitemapindex";
                    depth += 1;
                    text.clear();
                }
                Event::Text(part) => text.push_str(&part),
                Event::CData(part) => text.push_str(&part),
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", &*name);
                    text.push_str(unescape(&reference).as_deref().unwrap_or(&reference));
                }
                Event::End(tag) => {
                    // A deeper `loc` is an image's or a video's.
                    if depth == 3 && tag.local_name().as_ref() == "loc" {
                        let list = if is_index { &mut self.sitemaps } else { &mut self.pages };
                        list.push(text.trim().into());
                    }
                    depth = depth.saturating_sub(1);
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}
