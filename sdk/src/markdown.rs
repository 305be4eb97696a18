//! Putting a site's text into Markdown, so that it stays text.

/// Text on one line, safe in a heading, a list item or a link's label.
///
/// ```
/// use scrapehost_sdk::markdown::inline;
///
/// assert_eq!(inline("a\n[c] *d* snake_case"), r"a \[c\] \*d\* snake_case");
/// assert_eq!(inline("1. Not a list"), r"1\. Not a list");
/// ```
pub fn inline(text: &str) -> String {
    escape(text, false)
}

fn escape(text: &str, in_table: bool) -> String {
    let chars: Vec<_> = text.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    let leading_digits = chars.iter().take_while(|c| c.is_ascii_digit()).count();
    let mut out = String::with_capacity(text.len());
    for (at, &c) in chars.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| chars[at]), chars.get(at + 1).copied());
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '~' => true,
            '_' => ![before, after].iter().all(|c| c.is_some_and(char::is_alphanumeric)),
            '&' => {
                let mut name = chars[at + 1..].iter().take(32);
                name.find(|c| !c.is_ascii_alphanumeric() && **c != '#') == Some(&';')
            }
            '#' | '>' | '-' | '+' | '=' | ':' => at == 0,
            '|' => at == 0 || in_table,
            '.' | ')' => at > 0 && at == leading_digits && after.is_none_or(|c| c == ' '),
            _ => false,
        };
        if is_markup {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// As [`inline`], for a cell of a table.
pub fn cell(text: &str) -> String {
    escape(text, true)
}

/// Text that keeps its lines, each escaped as by [`inline`] and begun with `prefix`, such as `"> "`.
pub fn lines(text: &str, prefix: &str) -> String {
    let line = |line| format!("{prefix}{}", inline(line)).trim_end().to_owned();
    text.trim().lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A link. A URL that is not http or https gives the label alone.
pub fn link(label: &str, url: &str) -> String {
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return inline(label);
    }
    let mut target = String::with_capacity(url.len());
    for c in url.chars() {
        match c {
            '\0'..=' ' | '(' | ')' | '<' | '>' | '|' | '\\' => {
                target += percent_encoding::percent_encode_byte(c as u8);
            }
            _ => target.push(c),
        }
    }
    if label == url { format!("<{target}>") } else { format!("[{}]({target})", inline(label)) }
}
