//! Making links absolute. Most links need only be joined to a prefix of the base, which is many
//! times as fast as the `url` crate. That crate handles the rest, and a test holds the two equal.

use url::{Position, Url};

use crate::scan::{self, byte_set, equal_to};

/// What relative links resolve against.
#[derive(Default)]
pub(crate) struct Base {
    url: Option<Url>,
    /// Set for an http or https base.
    prefixes: Option<Prefixes>,
}

/// Lengths of the base's prefixes.
struct Prefixes {
    scheme: usize,
    origin: usize,
    folder: usize,
    query: usize,
}

impl Base {
    pub fn new(address: Option<&str>, declared: Option<&str>) -> Self {
        let address = address.and_then(|it| Url::parse(it).ok());
        let declared =
            declared.and_then(|it| Url::options().base_url(address.as_ref()).parse(it).ok());
        let url = declared.filter(|it| !it.cannot_be_a_base()).or(address);
        let prefixes =
            url.as_ref().filter(|it| matches!(it.scheme(), "http" | "https")).map(|url| {
                let path = &url[..Position::AfterPath];
                Prefixes {
                    scheme: url.scheme().len() + 1,
                    origin: url[..Position::BeforePath].len(),
                    folder: path.rfind('/').map_or(path.len(), |slash| slash + 1),
                    query: url[..Position::AfterQuery].len(),
                }
            });
        Self { url, prefixes }
    }

    /// Appends the absolute form of `link` to `out`, or the link itself if it has none.
    pub fn resolve(&self, link: &str, out: &mut String) {
        let link = link.trim_ascii();
        if let Some(prefix) = self.prefix_for(link) {
            out.push_str(prefix);
            out.push_str(link);
        } else if let Ok(url) = Url::options().base_url(self.url.as_ref()).parse(link) {
            out.push_str(url.as_str());
        } else {
            out.extend(link.chars().filter(|it| !it.is_control()));
        }
    }

    /// What to put before a link that needs no other change.
    fn prefix_for(&self, link: &str) -> Option<&str> {
        if !is_plain(link.as_bytes()) {
            return None;
        }
        if let Some(rest) = link.strip_prefix("https://").or_else(|| link.strip_prefix("http://")) {
            return has_plain_host(rest).then_some("");
        }
        let prefixes = self.prefixes.as_ref()?;
        let length = match link.as_bytes() {
            [b'/', b'/', ..] => has_plain_host(&link[2..]).then_some(prefixes.scheme)?,
            [b'/', ..] => prefixes.origin,
            [b'#', ..] => prefixes.query,
            [first, ..] if first.is_ascii_alphanumeric() && !link.contains(':') => prefixes.folder,
            _ => return None,
        };
        Some(&self.url.as_ref()?.as_str()[..length])
    }
}

/// Whether nothing needs encoding, and no segment could be `.` or `..`.
fn is_plain(link: &[u8]) -> bool {
    let encoded = byte_set!(0..=b' ' | b'"' | b'\'' | b'<' | b'>' | b'\\' | b'^' | b'`' | b'{'..=b'}' | 0x7f..);
    let found =
        |chunk| encoded.members(chunk) | equal_to(chunk, b"/") & equal_to(chunk, b".%") >> 1;
    scan::find(link, 15, found) == link.len()
}

/// Whether the text starts with a name in lower case that is not an IP address, and then a path.
fn has_plain_host(text: &str) -> bool {
    let mut label = 0;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'/' => return text.as_bytes()[label].is_ascii_lowercase(),
            b'.' if index > label => label = index + 1,
            b'-' if !text[..index].ends_with('-') => {}
            b'a'..=b'z' | b'0'..=b'9' => {}
            _ => return false,
        }
    }
    false
}

/// Whether following the link runs no script and embeds no content.
pub(crate) fn is_safe(url: &str) -> bool {
    url.starts_with("http")
        || !["javascript:", "vbscript:", "data:", "blob:", "about:"]
            .iter()
            .any(|scheme| scan::starts_with_ignore_case(url.trim_start(), scheme))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_as_the_url_crate_does() {
        let pieces = [
            "http://",
            "https://",
            "//",
            "/",
            "/",
            "a",
            "site.example",
            "Site",
            "xn--a",
            "1.2",
            "0x1",
            ".",
            "..",
            "%2e",
            "%20",
            "?",
            "#",
            ":",
            ":80",
            "@",
            "-",
            "_",
            "é",
            " ",
            "'",
            "|",
            "[",
            "\\",
            "&q=",
            "~",
            "(",
            "mailto:",
        ];
        let bases =
            ["https://site.example/a/b.html?q=1#top", "http://u:p@site.example:81", "file:///a/b"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut joined = 0;
        for address in bases {
            let (base, url) = (Base::new(Some(address), None), Url::parse(address).unwrap());
            for _ in 0..20_000 {
                let link: String =
                    (0..random.usize(..7)).map(|_| random.choice(pieces).unwrap()).collect();
                if let Some(prefix) = base.prefix_for(&link) {
                    joined += 1;
                    assert_eq!(
                        Ok(format!("{prefix}{link}")),
                        url.join(&link).map(String::from),
                        "{link}"
                    );
                }
            }
        }
        assert!(joined > 3_000, "only {joined} links took the fast path");
    }
}
