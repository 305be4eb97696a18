//! Reads a file of cookies in either format.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use scrapehost_browser::LocalStorage;
use scrapehost_net::Cookie;

use super::netscape::parse_cookies_txt;
use super::storage_state::parse_storage_state;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// From 1601, where Chromium's clock starts, to 1970.
const CHROMIUM_EPOCH_OFFSET_SECONDS: f64 = 11_644_473_600.0;
/// The end of the year 9999. Playwright refuses a later expiry.
const MAX_EXPIRY_SECONDS: f64 = 253_402_300_799.0;

#[derive(Default)]
pub(super) struct ImportedLogin {
    pub(super) cookies: Vec<Cookie>,
    pub(super) local_storage: LocalStorage,
    pub(super) expired_count: usize,
    pub(super) warnings: Vec<String>,
}

impl ImportedLogin {
    /// Reads `path`, or standard input for `-`.
    pub(super) fn read_file(path: &Path) -> Result<Self, String> {
        let source: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(path).map_err(|cause| cause.to_string())?),
        };
        let mut bytes = Vec::new();
        source
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| cause.to_string())?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(format!("it exceeds the limit of {} MiB", MAX_FILE_BYTES >> 20));
        }
        let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(&bytes);
        if has_invalid_bytes || text.contains('\0') {
            return Err("it is not UTF-8 text; export it as cookies.txt or JSON, in UTF-8".into());
        }
        // An IPv6 host also starts with a bracket.
        let start = text.trim_start();
        let is_json = start.trim_start_matches('[').trim_start().starts_with(['{', ']']);
        let login = if is_json { parse_storage_state(&text) } else { parse_cookies_txt(&text) }?;
        match (login.cookies.is_empty() && login.local_storage.is_empty(), login.warnings.first()) {
            (false, _) => Ok(login),
            _ if login.expired_count > 0 => {
                Err("its cookies have expired; sign in and export them again".into())
            }
            (true, Some(warning)) => Err(warning.clone()),
            (true, None) => Err("it holds no cookies and no localStorage".into()),
        }
    }

    /// A browser's export may hold entries that no site could use, so those are only warnings.
    pub(super) fn add_cookie(&mut self, cookie: Cookie, location: &str) {
        match cookie.normalize() {
            Ok(cookie) if cookie.is_expired() => self.expired_count += 1,
            Ok(cookie) => self.cookies.push(cookie),
            Err(cause) => self.warnings.push(format!("{location} was skipped: {cause}")),
        }
    }
}

/// Unix seconds, or `None` for a session cookie. Exporters that copy a browser's database write
/// Firefox's milliseconds or Chromium's microseconds.
pub(super) fn convert_expiry(expiry: f64) -> Option<i64> {
    let seconds = match expiry {
        1e16.. => expiry / 1e6 - CHROMIUM_EPOCH_OFFSET_SECONDS,
        1e12.. => expiry / 1e3,
        _ => expiry,
    };
    (expiry > 0.0).then_some(seconds.min(MAX_EXPIRY_SECONDS) as i64)
}
