//! Netscape's cookies.txt, as curl, wget, yt-dlp, Python and browser extensions write it.

use scrapehost_net::Cookie;

use super::import::{ImportedLogin, convert_expiry};

const HEADER: &str = "# Netscape HTTP Cookie File\n";
const HTTP_ONLY_PREFIX: &str = "#HttpOnly_";

/// An error names the line and never quotes it, since it may hold a secret.
pub(super) fn parse_cookies_txt(text: &str) -> Result<ImportedLogin, String> {
    let mut login = ImportedLogin::default();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        // Concatenated files have a byte order mark in the middle.
        let line = line.trim_start_matches([' ', '\t', '\u{a0}', '\u{feff}']);
        let (line, http_only) =
            line.strip_prefix(HTTP_ONLY_PREFIX).map_or((line, false), |rest| (rest, true));
        if !line.is_empty() && !line.starts_with('#') {
            let location = format!("line {}", index + 1);
            let cookie = parse_line(line).map_err(|cause| format!("{location}: {cause}"))?;
            login.add_cookie(Cookie { http_only, ..cookie }, &location);
        }
    }
    Ok(login)
}

fn parse_line(line: &str) -> Result<Cookie, String> {
    let mut fields = split_fields(line);
    // An editor that trims lines removes the tab before an empty value.
    if fields.len() == 6 {
        fields.push("");
    }
    let [domain, includes_subdomains, path, secure, expiry, name, value] = fields[..] else {
        return Err(
            "expected 7 tab-separated fields (domain, subdomains, path, secure, expiry, name, \
                    value), or a file of JSON"
                .into(),
        );
    };
    let parse_flag = |field: &str, field_name: &str| {
        (field.to_ascii_lowercase().parse::<bool>())
            .map_err(|_| format!("the {field_name} field must be TRUE or FALSE"))
    };
    let needs_dot = parse_flag(includes_subdomains, "subdomains")? && !domain.starts_with('.');
    // Python leaves the field empty for a session cookie.
    let expiry = if expiry.is_empty() { Ok(0.0) } else { expiry.parse() };
    Ok(Cookie {
        path: path.into(),
        secure: parse_flag(secure, "secure")?,
        expires: convert_expiry(expiry.map_err(|_| "the expiry field must be a Unix time, or 0")?),
        ..Cookie::new(name, value, format!("{}{domain}", if needs_dot { "." } else { "" }))
    })
}

/// At most seven fields. Copying from a terminal or a web page turns the tabs into spaces.
fn split_fields(line: &str) -> Vec<&str> {
    if line.trim_end().contains('\t') {
        return line.splitn(7, '\t').map(str::trim).collect();
    }
    let (mut fields, mut remainder) = (Vec::new(), line.trim());
    while let Some((field, rest)) =
        remainder.split_once(char::is_whitespace).filter(|_| fields.len() < 6)
    {
        fields.push(field);
        remainder = rest.trim_start();
    }
    fields.push(remainder);
    fields
}

/// Whether the format can hold `cookie` without widening its scope or splitting its line.
pub(super) fn is_representable(cookie: &Cookie) -> bool {
    cookie.partition_key.is_none()
        && ![&cookie.name, &cookie.value, &cookie.path]
            .iter()
            .any(|field| field.contains(char::is_control))
}

pub(super) fn format_cookies_txt(cookies: &[Cookie]) -> String {
    let format_flag = |flag: bool| if flag { "TRUE" } else { "FALSE" };
    let lines = cookies.iter().map(|cookie @ Cookie { domain, path, name, value, .. }| {
        let prefix = if cookie.http_only { HTTP_ONLY_PREFIX } else { "" };
        let (subdomains, secure) =
            (format_flag(domain.starts_with('.')), format_flag(cookie.secure));
        let expiry = cookie.expires.unwrap_or(0);
        format!("{prefix}{domain}\t{subdomains}\t{path}\t{secure}\t{expiry}\t{name}\t{value}\n")
    });
    std::iter::once(HEADER.to_owned()).chain(lines).collect()
}
