//! Include and exclude patterns, whose syntax follows the rules of robots.txt.

use percent_encoding::percent_decode_str;
use scrapehost_model::{Error, Result};
use scrapehost_net::Glob;
use url::{Position, Url};

/// A list of patterns, any of which may match.
#[derive(Clone)]
pub(crate) struct Patterns {
    /// Matched against the path and query.
    paths: Vec<Glob>,
    /// Matched against the whole URL.
    urls: Vec<Glob>,
}

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let patterns = patterns.iter().map(|pattern| pattern.trim());
        let (urls, paths): (Vec<_>, Vec<_>) = patterns
            .filter(|pattern| !pattern.is_empty())
            .partition(|pattern| pattern.contains("://"));
        let parse_all =
            |patterns: Vec<&str>| patterns.into_iter().map(parse_pattern).collect::<Result<_>>();
        Ok(Self { paths: parse_all(paths)?, urls: parse_all(urls)? })
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.urls.is_empty()
    }

    pub fn matches(&self, url: &Url) -> bool {
        let matches_any = |globs: &[Glob], text: &str| {
            globs.iter().any(|glob| glob.matches(&percent_decode_str(text).decode_utf8_lossy()))
        };
        matches_any(&self.paths, &url[Position::BeforePath..])
            || matches_any(&self.urls, url.as_str())
    }
}

/// A pattern is anchored at its start only by a leading `/` or a scheme, and at its end by `$`.
fn parse_pattern(pattern: &str) -> Result<Glob> {
    // A regular expression would be read literally, and silently match nothing.
    let is_regex = pattern.contains(['^', '\\', '|', '{'])
        || pattern.starts_with(".*")
        || ["/.*", "/.+", "(.*", "[0-9]"].iter().any(|syntax| pattern.contains(syntax));
    if is_regex {
        return Err(Error::invalid(format!(
            "`{pattern}` is not a URL pattern: only `*` (any text) and a final `$` are special. \
             Write it like /docs/*/api or *.pdf$, one pattern for each alternative"
        )));
    }
    let (body, suffix) = pattern.strip_suffix('$').map_or((pattern, "*"), |body| (body, ""));
    let prefix = if body.starts_with(['/', '*']) || body.contains("://") { "" } else { "*" };
    Ok(Glob::new(&format!("{prefix}{}{suffix}", percent_decode_str(body).decode_utf8_lossy())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_paths_and_whole_urls() {
        for (pattern, tail, expected) in [
            ("/docs/", "/docs/a/b", true),
            ("/docs/", "/old/docs/a", false),
            ("docs/", "/old/docs/a", true),
            ("example", "/a", false),
            (" /docs/*/api ", "/docs/v1/x/api/y", true),
            ("/docs/**/*.html", "/docs/a.html", true),
            ("**/api/**", "/api/a", true),
            ("*.pdf$", "/a.pdf", true),
            ("*.pdf$", "/a.pdf.html", false),
            ("*.pdf", "/a-pdf", false),
            ("?page=", "/list?page=2", true),
            ("/café (1)", "/caf%C3%A9%20(1)", true),
            ("/caf%C3%A9", "/café", true),
            ("https://a.example/docs/*", "/docs/a", true),
            ("https://b.example/docs/*", "/docs/a", false),
        ] {
            let url = format!("https://a.example{tail}").parse().unwrap();
            let found = Patterns::new(&[pattern.into()]).unwrap().matches(&url);
            assert_eq!(found, expected, "{pattern} on {tail}");
        }
    }
}
