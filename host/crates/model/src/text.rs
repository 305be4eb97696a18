//! Making text that a page or a plugin wrote safe to put in a reply or on a terminal.

/// `text`, or its first `max_chars` characters and an ellipsis.
pub fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// `text` with one space for each run of white space and controls, [shortened](shorten).
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words = words.filter(|word| !word.is_empty()).take(max_chars.saturating_add(1));
    shorten(&words.collect::<Vec<_>>().join(" "), max_chars)
}

/// Removes C0 controls other than tab, line feed and carriage return. Some MCP clients reject
/// them, and an escape sequence would let a page control the user's terminal.
pub fn strip_controls(text: &mut String) {
    let is_control = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r');
    // A fold has no early exit, so it is vectorised. Almost no text contains a control.
    if text.bytes().fold(false, |found, byte| found | is_control(byte)) {
        text.retain(|c| !u8::try_from(c).is_ok_and(is_control));
    }
}

/// A " Did you mean ...?" sentence with the candidate most similar to `input`, or an empty string.
pub fn suggest_name<'a>(input: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let scored = candidates.into_iter().map(|name| (strsim::jaro_winkler(input, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.85 => format!(" Did you mean `{name}`?"),
        _ => String::new(),
    }
}
