//! Redirects by the `Refresh` header or its `<meta>` equivalent.

use memchr::memmem;
use scrapehost_model::Document;
use scrapehost_net::{parse_url, redact};
use url::{Position, Url};

use crate::PageResult;

/// A longer delay is a periodic reload or a session timeout, and not a redirect.
const MAX_DELAY_SECONDS: f64 = 5.0;

/// A page with more text than this is content in its own right, unless it redirects immediately.
pub(crate) const MAX_STUB_TEXT_BYTES: usize = 1000;

/// The other page that `result` redirects to, if it is only a redirect stub.
pub(crate) fn find_target(result: &PageResult) -> Option<Url> {
    let url = result.url.as_ref().filter(|_| result.classification.failure().is_none())?;
    let from_header = || {
        let value = String::from_utf8_lossy(result.headers.get("refresh")?.as_bytes());
        let (delay_seconds, target) = parse_header(&value)?;
        let is_stub = result.content.iter().map(String::len).sum::<usize>() <= MAX_STUB_TEXT_BYTES;
        let is_redirect = delay_seconds == 0.0 || (is_stub && delay_seconds <= MAX_DELAY_SECONDS);
        // A download may carry the header too, and is itself the content.
        let is_page = matches!(&*result.source_type, "text/html" | "application/xhtml+xml");
        url.join(target).ok().filter(|_| is_redirect && (is_page || is_stub)).map(String::from)
    };
    let target = from_header().or_else(|| result.host_metadata.redirect.clone())?;
    let target = redact(&parse_url(&target).ok()?);
    (target[..Position::AfterQuery] != url[..Position::AfterQuery]).then_some(target)
}

/// A cheap necessary condition for a `<meta http-equiv=refresh>`, which avoids a second parse.
pub(crate) fn may_have_meta_refresh(document: &Document) -> bool {
    const MAX_STUB_BYTES: usize = 64 << 10;
    let body = document.body.as_bytes();
    body.len() <= MAX_STUB_BYTES
        && ["efresh", "EFRESH"].iter().any(|text| memmem::find(body, text.as_bytes()).is_some())
}

/// The delay and URL of a `Refresh` value, as in HTML's "shared declarative refresh steps".
fn parse_header(value: &str) -> Option<(f64, &str)> {
    let (delay, rest) = value.trim().split_once([';', ',', ' '])?;
    let rest = rest.trim_start_matches([';', ',', ' ', '\t']);
    let named = rest.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("url"));
    let target = named.map_or(rest, |(_, target)| target.trim_start());
    let target = match target.chars().next()? {
        quote @ ('"' | '\'') => target[1..].split(quote).next()?,
        _ => target,
    };
    Some((delay.parse().ok().filter(|seconds| *seconds >= 0.0)?, target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn header_parsing_accepts_the_forms_that_browsers_do() {
        for (value, expected) in [
            ("0; url=/a?b=c", Some((0.0, "/a?b=c"))),
            ("1,URL = '/a b'ignored", Some((1.0, "/a b"))),
            ("0.5 ; /a?url=b", Some((0.5, "/a?url=b"))),
            ("30", None),
            ("0; url=", None),
            ("soon; url=/a", None),
        ] {
            assert_eq!(parse_header(value), expected, "{value}");
        }
    }
}
