//! Keeps passwords out of URLs. A form without a `method` puts its fields in the query.

use url::{Url, form_urlencoded};

const PASSWORD_NAME_PARTS: [&str; 2] = ["passw", "pwd"];
/// Values of switches such as `passwordless=true`.
const FLAG_VALUES: [&str; 9] = ["", "0", "1", "true", "false", "on", "off", "yes", "no"];
const MAX_INPUT_BYTES: usize = 1 << 20;

/// For messages and logs: `url` without credentials or anything that looks like a password.
pub(crate) fn redact_url(url: &str) -> String {
    redact_matching_values(url, |_| true)
}

/// The most recent text that the caller has entered in a context, by keyboard or by script.
#[derive(Default)]
pub(crate) struct InputHistory(String);

impl InputHistory {
    pub fn record_text(&mut self, text: &str) {
        self.0.push_str(text);
        if self.0.len() > 2 * MAX_INPUT_BYTES {
            self.0.drain(..self.0.floor_char_boundary(self.0.len() - MAX_INPUT_BYTES));
        }
    }

    pub fn record_backspace(&mut self) {
        self.0.pop();
    }

    /// A page's URL is the base of its links, so only a password that the caller entered is
    /// replaced. Any other parameter is the site's own, whatever its name.
    pub fn redact_page_url(&self, url: &str) -> String {
        redact_matching_values(url, |value| self.0.contains(value))
    }
}

fn redact_matching_values(url: &str, is_secret: impl Fn(&str) -> bool) -> String {
    let Ok(url) = Url::parse(url) else { return url.into() };
    let mut url = scrapehost_net::redact(&url);
    let is_password = |pair: &str| {
        form_urlencoded::parse(pair.as_bytes()).any(|(name, value)| {
            PASSWORD_NAME_PARTS.iter().any(|part| name.to_lowercase().contains(part))
                && !FLAG_VALUES.iter().any(|flag| value.eq_ignore_ascii_case(flag))
                // A form in a legacy encoding sends bytes that cannot be compared with the input.
                && value.split(char::REPLACEMENT_CHARACTER).all(&is_secret)
        })
    };
    let redact_pair = |pair: &str| match pair.split_once('=') {
        Some((name, _)) if is_password(pair) => format!("{name}=REDACTED"),
        _ => pair.into(),
    };
    let query =
        url.query().map(|query| query.split('&').map(redact_pair).collect::<Vec<_>>().join("&"));
    url.set_query(query.as_deref());
    url.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_url_loses_only_a_password_that_was_entered() {
        let mut history = InputHistory::default();
        history.record_text("ann true slack wätex");
        history.record_backspace();
        history.record_text("r");
        for (query, expected) in [
            ("u=ann&user%5BPassword%5D=slack+w%C3%A4ter", "u=ann&user%5BPassword%5D=REDACTED"),
            ("pwd=slack+w%E4ter", "pwd=REDACTED"),
            ("passwordless=true&pwd=Zm9v", "passwordless=true&pwd=Zm9v"),
        ] {
            let redacted = history.redact_page_url(&format!("https://me:x@a.example/?{query}"));
            assert_eq!(redacted, format!("https://a.example/?{expected}"));
        }
        assert_eq!(redact_url("https://a.example/?pwd=Zm9v"), "https://a.example/?pwd=REDACTED");
    }
}
