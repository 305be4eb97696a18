//! Saves the engine's exchanges as files, and answers from such files in place of the network.
//!
//! A file is the request line, conditions on the request's body, a blank line and an HTTP response:
//!
//! ```text
//! POST https://api.example/search
//! body-contains: tides
//!
//! HTTP 200
//! content-type: application/json
//!
//! {"hits": []}
//! ```

use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures_util::StreamExt;
use http::header::LOCATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use url::Url;

use crate::engine::{Hop, Reply};
use crate::{NetError, Response};

/// The only response headers that are saved. A list of those to drop would miss some site's token.
const SAVED_HEADERS: [&str; 13] = [
    "cf-mitigated",
    "content-disposition",
    "content-language",
    "content-type",
    "etag",
    "last-modified",
    "link",
    "location",
    "retry-after",
    "x-amzn-waf-action",
    "x-ratelimit-remaining",
    "x-ratelimit-reset",
    "x-vercel-mitigated",
];
/// A query parameter whose name ends in one of these has its value left out.
const SECRET_ENDINGS: [&str; 8] =
    ["key", "token", "secret", "password", "signature", "sig", "auth", "credential"];

/// A folder of recorded exchanges, and what to do with it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RecordingMode {
    /// Use the network, and save each exchange here.
    Record(PathBuf),
    /// Answer from the `.http` files here, and never use the network.
    Replay(PathBuf),
}

pub(crate) struct RecordingStore {
    recording_mode: RecordingMode,
    recordings: OnceCell<Vec<Recording>>,
}

struct Recording {
    /// The request line in the form of [`request_line`].
    request: String,
    conditions: Vec<Condition>,
    status: u16,
    headers: HeaderMap,
    body: Bytes,
}

/// Tells apart requests that differ only in their body.
enum Condition {
    Contains(String),
    Digest(String),
}

impl RecordingStore {
    pub fn new(recording_mode: RecordingMode) -> Self {
        Self { recording_mode, recordings: OnceCell::new() }
    }

    pub fn is_replaying(&self) -> bool {
        matches!(self.recording_mode, RecordingMode::Replay(_))
    }

    /// Saves an exchange, if recording. A body that was cut is left out, as it would replay as whole.
    pub async fn record(&self, hop: &Hop<'_>, response: &Response) -> Result<(), NetError> {
        let (RecordingMode::Record(folder), None) = (&self.recording_mode, &response.truncation)
        else {
            return Ok(());
        };
        let url = masked_url(hop);
        let mut head = request_line(hop.method.as_str(), &url);
        // The body itself may hold a password.
        if let Some(body) = &hop.body {
            head += &format!("\nbody-sha256: {}", digest(&masked(hop, body)));
        }
        let place = format!("{}{}", url.host_str().unwrap_or_default(), url.path());
        let stem: String = place
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
            .take(80)
            .collect();
        let path = folder.join(format!(
            "{}-{}.http",
            stem.trim_matches('-'),
            &digest(head.as_bytes())[..12]
        ));

        head += &format!("\n\nHTTP {}\n", response.status);
        for (name, value) in
            response.headers.iter().filter(|(name, _)| SAVED_HEADERS.contains(&name.as_str()))
        {
            let value = String::from_utf8_lossy(value.as_bytes());
            match hop.url.join(&value).ok().filter(|_| name == LOCATION) {
                Some(location) => head += &format!("{name}: {}\n", without_secrets(&location)),
                None => head += &format!("{name}: {value}\n"),
            }
        }
        tokio::fs::create_dir_all(folder).await.map_err(|error| unusable(folder, error))?;
        let file = masked(hop, &[head.as_bytes(), b"\n", &response.body].concat());
        tokio::fs::write(&path, file).await.map_err(|error| unusable(&path, error))
    }

    /// The recorded reply to a hop. Of several that fit, the one with the most conditions wins.
    pub async fn replay(&self, hop: &Hop<'_>) -> Result<Reply, NetError> {
        let (RecordingMode::Record(folder) | RecordingMode::Replay(folder)) = &self.recording_mode;
        let recordings = self.recordings.get_or_try_init(|| async { load(folder) }).await?;
        let request = request_line(hop.method.as_str(), &masked_url(hop));
        let sent = &masked(hop, hop.body.as_deref().unwrap_or_default());
        let found = recordings
            .iter()
            .filter(|found| {
                found.request == request
                    && found.conditions.iter().all(|condition| condition.holds(sent))
            })
            .max_by_key(|found| found.conditions.len())
            .ok_or_else(|| NetError::NotRecorded {
                request,
                folder: folder.display().to_string(),
            })?;
        let body = futures_util::stream::iter([Ok(found.body.clone())]).boxed();
        Ok(Reply { status: found.status, headers: found.headers.clone(), body })
    }
}

impl Condition {
    fn holds(&self, body: &[u8]) -> bool {
        match self {
            Self::Contains(text) => memchr::memmem::find(body, text.as_bytes()).is_some(),
            Self::Digest(expected) => digest(body) == *expected,
        }
    }
}

/// The form in which requests are saved and compared: no secrets, no fragment, the query sorted.
fn request_line(method: &str, url: &Url) -> String {
    let mut url = without_secrets(url);
    let mut pairs: Vec<_> = url.query_pairs().into_owned().collect();
    pairs.sort();
    url.set_fragment(None);
    url.set_query(None);
    if !pairs.is_empty() {
        url.query_pairs_mut().extend_pairs(pairs);
    }
    format!("{} {url}", method.to_ascii_uppercase())
}

/// `bytes` without the keys that the request is known to hold, wherever they stand.
fn masked(hop: &Hop<'_>, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    hop.secrets().iter().for_each(|secret| replace_bytes(&mut bytes, secret, "REDACTED"));
    bytes
}

fn masked_url(hop: &Hop<'_>) -> Url {
    let text = masked(hop, hop.url.as_str().as_bytes());
    String::from_utf8_lossy(&text).parse().unwrap_or_else(|_| hop.url.clone())
}

/// Replaces each `from` in `bytes`.
pub fn replace_bytes(bytes: &mut Vec<u8>, from: &str, to: &str) {
    let (mut out, mut copied) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(bytes, from) {
        out.extend_from_slice(&bytes[copied..at]);
        out.extend_from_slice(to.as_bytes());
        copied = at + from.len();
    }
    if copied > 0 {
        out.extend_from_slice(&bytes[copied..]);
        *bytes = out;
    }
}

fn without_secrets(url: &Url) -> Url {
    let mask = |part: &str| {
        let masked = part.split('&').map(|pair| match pair.split_once('=') {
            Some((name, _))
                if SECRET_ENDINGS
                    .iter()
                    .any(|ending| name.to_ascii_lowercase().ends_with(ending)) =>
            {
                format!("{name}=REDACTED")
            }
            _ => pair.to_owned(),
        });
        masked.collect::<Vec<_>>().join("&")
    };
    let mut safe = crate::redact(url);
    safe.set_query(url.query().map(mask).as_deref());
    safe.set_fragment(url.fragment().map(mask).as_deref());
    safe
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn unusable(path: &Path, cause: impl ToString) -> NetError {
    NetError::Recording { path: path.display().to_string(), cause: cause.to_string() }
}

fn load(folder: &Path) -> Result<Vec<Recording>, NetError> {
    let listed = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|error| unusable(folder, error))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "http"));
    paths.sort();
    let read = |path: &PathBuf| {
        let file = std::fs::read(path).map_err(|error| unusable(path, error))?;
        parse(&file).map_err(|cause| unusable(path, cause))
    };
    paths.iter().map(read).collect()
}

fn parse(file: &[u8]) -> Result<Recording, &'static str> {
    let mut rest = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let (request, response) = (take_paragraph(&mut rest), take_paragraph(&mut rest));
    let line = request.first().and_then(|line| line.split_once(' '));
    let (method, url) = line
        .and_then(|(method, url)| Some((method, Url::parse(url).ok()?)))
        .ok_or("its first line must be a method and a URL, like GET https://example.com/")?;
    let conditions = request.iter().skip(1).map(|line| match line.split_once(':') {
        Some(("body-contains", text)) => Ok(Condition::Contains(text.trim().to_owned())),
        Some(("body-sha256", hex)) => Ok(Condition::Digest(hex.trim().to_owned())),
        _ => Err(
            "only body-contains and body-sha256 may follow its first line, and then a blank line",
        ),
    });
    let conditions = conditions.collect::<Result<_, _>>()?;
    let status = response
        .first()
        .and_then(|line| line.strip_prefix("HTTP")?.split(' ').nth(1)?.parse().ok());
    let status = status.ok_or("its response must start with a line like HTTP 200")?;
    let headers = response.iter().skip(1).map(|line| {
        let (name, value) = line.split_once(':')?;
        Some((
            name.parse::<HeaderName>().ok()?,
            HeaderValue::from_bytes(value.trim().as_bytes()).ok()?,
        ))
    });
    let headers = headers
        .collect::<Option<_>>()
        .ok_or("a header is malformed, or no blank line precedes the body")?;
    Ok(Recording {
        request: request_line(method, &url),
        conditions,
        status,
        headers,
        body: rest.to_vec().into(),
    })
}

/// Takes the next run of lines, and the blank line that ends it.
fn take_paragraph(rest: &mut &[u8]) -> Vec<String> {
    *rest = rest.trim_ascii_start();
    let mut lines = Vec::new();
    for line in rest.split_inclusive(|&byte| byte == b'\n') {
        *rest = &rest[line.len()..];
        match line.trim_ascii() {
            [] => break,
            line => lines.push(String::from_utf8_lossy(line).into_owned()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let file = "\u{feff}get https://a.example/?b=1&a=x y\r\n\r\n\r\nHTTP/1.1 404 Not Found\r\nA: b\r\n\r\n\nbody";
        let recording = parse(file.as_bytes()).unwrap();
        assert_eq!(recording.request, "GET https://a.example/?a=x+y&b=1");
        assert_eq!(
            (recording.status, recording.headers.len(), &recording.body[..]),
            (404, 1, &b"\nbody"[..])
        );
    }

    #[test]
    fn a_malformed_file_names_its_fault() {
        for (file, fault) in [
            ("", "first line must"),
            ("GET https://a.example\nHTTP 200", "blank line"),
            ("GET https://a.example\n\n200", "HTTP 200"),
            ("GET https://a.example\n\nHTTP 200\n<p>body", "precedes the body"),
        ] {
            assert!(parse(file.as_bytes()).is_err_and(|cause| cause.contains(fault)), "{file}");
        }
    }

    #[test]
    fn secrets_in_a_url_are_left_out() {
        let url = "https://me:pw@a.example/?q=1&api_key=k&accessToken=t#part".parse().unwrap();
        assert_eq!(
            request_line("GET", &url),
            "GET https://a.example/?accessToken=REDACTED&api_key=REDACTED&q=1"
        );
    }
}
