//! Detects a bot-protection service's challenge or block page.
//!
//! Ordinary pages load the same vendors' scripts, and articles quote their marks. So a mark in the
//! body counts only on a short page, and nearly always only with a refusing status.

use std::fmt;

use http::HeaderMap;
use memchr::memmem;

/// A challenge or block page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BlockPage {
    /// Whose it is.
    pub vendor: &'static str,
    /// What gave it away.
    pub evidence: String,
    /// Whether a browser has a chance of getting past it.
    pub solvable: bool,
}

/// Headers that a vendor sends only when it answers in the site's place: vendor, name, value, solvable.
const HEADER_MARKS: [(&str, &str, &str, bool); 4] = [
    ("Cloudflare", "cf-mitigated", "challenge", true),
    ("AWS WAF", "x-amzn-waf-action", "challenge", true),
    ("AWS WAF", "x-amzn-waf-action", "captcha", false),
    ("Vercel", "x-vercel-mitigated", "challenge", true),
];

struct BodyMark {
    vendor: &'static str,
    statuses: &'static [u16],
    /// All of these are in the page. The first is quoted as evidence.
    texts: &'static [&'static str],
    solvable: bool,
}

const fn challenge(
    vendor: &'static str,
    statuses: &'static [u16],
    texts: &'static [&'static str],
) -> BodyMark {
    BodyMark { vendor, statuses, texts, solvable: true }
}

const fn block(
    vendor: &'static str,
    statuses: &'static [u16],
    texts: &'static [&'static str],
) -> BodyMark {
    BodyMark { vendor, statuses, texts, solvable: false }
}

const REFUSALS: &[u16] = &[401, 403, 429, 503];
const ANY: &[u16] = &[200, 401, 403, 429, 503];

/// The marks for status 200 are markup, which an article would have had to escape.
const BODY_MARKS: [BodyMark; 11] = [
    challenge("Cloudflare", REFUSALS, &["window._cf_chl_opt"]),
    challenge("Cloudflare", ANY, &["window._cf_chl_opt", "<title>Just a moment...</title>"]),
    block(
        "Cloudflare",
        ANY,
        &["<title>Attention Required! | Cloudflare</title>", "cf-error-details"],
    ),
    block("Cloudflare", &[403, 429], &["cf-error-details", "Ray ID"]),
    challenge("AWS WAF", &[202], &["gokuProps"]),
    challenge("DataDome", REFUSALS, &["captcha-delivery.com"]),
    block("HUMAN (PerimeterX)", REFUSALS, &["px-captcha"]),
    block("Imperva", ANY, &["Incapsula incident ID", "<iframe", "src=\"/_Incapsula_Resource"]),
    block("Akamai", &[403], &["edgesuite", "Access Denied"]),
    challenge("Kasada", &[429], &["KPSDK"]),
    challenge("Anubis", ANY, &["<script id=\"anubis_challenge\""]),
];

/// Walls are small. A refusal may be dressed in the site's own template, so it gets more room.
const MAX_BYTES_WITH_OK: usize = 32 << 10;
const MAX_BYTES_WITH_REFUSAL: usize = 1 << 20;

impl BlockPage {
    /// Looks for a block page in a response, or in the HTML of a page in a browser.
    pub fn detect(status: u16, headers: &HeaderMap, body: &[u8]) -> Option<Self> {
        for (vendor, name, value, solvable) in HEADER_MARKS {
            if headers.get(name).is_some_and(|found| found == value) {
                return Some(Self {
                    vendor,
                    evidence: format!("the header {name}: {value}"),
                    solvable,
                });
            }
        }
        let max_bytes = if status == 200 { MAX_BYTES_WITH_OK } else { MAX_BYTES_WITH_REFUSAL };
        // Source code, Markdown and JSON can quote markup unescaped.
        if body.len() > max_bytes || !body.trim_ascii_start().starts_with(b"<") {
            return None;
        }
        let has = |text: &&str| memmem::find(body, text.as_bytes()).is_some();
        let mark = BODY_MARKS
            .iter()
            .find(|mark| mark.statuses.contains(&status) && mark.texts.iter().all(has))?;
        let evidence = format!("status {status} and `{}` in the page", mark.texts[0]);
        Some(Self { vendor: mark.vendor, evidence, solvable: mark.solvable })
    }
}

impl fmt::Display for BlockPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.solvable { "challenge" } else { "block" };
        write!(f, "a {kind} page from {} ({})", self.vendor, self.evidence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(status: u16, body: &str) -> Option<(&'static str, bool)> {
        BlockPage::detect(status, &HeaderMap::new(), body.as_bytes())
            .map(|block_page| (block_page.vendor, block_page.solvable))
    }

    #[test]
    fn challenges_and_blocks_are_told_apart() {
        assert_eq!(
            detect(403, "<script>window._cf_chl_opt = {}</script>"),
            Some(("Cloudflare", true))
        );
        assert_eq!(
            detect(403, "<div id=cf-error-details>Cloudflare Ray ID: 1"),
            Some(("Cloudflare", false))
        );
        assert_eq!(
            detect(200, "<script id=\"anubis_challenge\" type=\"application/json\">"),
            Some(("Anubis", true))
        );
        let headers =
            HeaderMap::from_iter([("cf-mitigated".parse().unwrap(), "challenge".parse().unwrap())]);
        assert!(
            BlockPage::detect(403, &headers, b"").is_some_and(|block_page| block_page.solvable)
        );
    }

    #[test]
    fn ordinary_pages_are_not_walls() {
        for (status, body) in [
            (
                200,
                "<script src=/cdn-cgi/challenge-platform/main.js></script><div class=cf-turnstile></div>",
            ),
            (
                200,
                "<p>Look for <code>window._cf_chl_opt</code> and &lt;title&gt;Just a moment...&lt;/title&gt;",
            ),
            (200, "# Notes\nwindow._cf_chl_opt <title>Just a moment...</title>"),
            (403, "<h1>Access Denied</h1><p>Please log in."),
            (522, "<div id=cf-error-details>Connection timed out. Cloudflare Ray ID: 1"),
        ] {
            assert_eq!(detect(status, body), None, "{body}");
        }
    }
}
