//! Finds the boundaries of CSS rules and declarations without tokenizing them.
//!
//! Most of a style sheet matches no element or sets no property of interest. Only the rest goes to
//! `cssparser`, which costs about twenty times as much for each byte.

use crate::scan::{ByteSet, byte_set, find_any};

macro_rules! nesting {
    () => {
        b'"' | b'\'' | b'\\' | b'/' | b'(' | b')'
    };
}

pub(super) const BRACES: ByteSet = byte_set!(nesting!() | b'{' | b'}');
pub(super) const SEMICOLON: ByteSet = byte_set!(nesting!() | b';');
pub(super) const COMMA: ByteSet = byte_set!(nesting!() | b',');

/// The index of the first of `delimiters` outside comments, strings, escapes and parentheses, or
/// else the length of `css`.
pub(super) fn find_delimiter(css: &[u8], delimiters: ByteSet) -> usize {
    let (mut index, mut depth) = (0, 0_usize);
    while index < css.len() {
        index += delimiters.find(&css[index..]);
        let Some((&byte, rest)) = css[index..].split_first() else { break };
        index += 1 + match byte {
            b'\\' => 1,
            b'"' | b'\'' => measure_string(rest, [byte, b'\n']),
            b'/' if rest.starts_with(b"*") => measure_comment(rest),
            b'/' => 0,
            b'(' if is_unquoted_url(&css[..index], rest) => measure_string(rest, [b')'; 2]),
            b'(' | b')' => {
                depth = if byte == b'(' { depth + 1 } else { depth.saturating_sub(1) };
                0
            }
            _ if depth == 0 => return index,
            _ => 0,
        };
    }
    css.len()
}

/// The parts of `css` between `delimiters`.
pub(super) fn split_at_delimiter(css: &str, delimiters: ByteSet) -> impl Iterator<Item = &str> {
    let mut remainder = Some(css);
    std::iter::from_fn(move || {
        let text = remainder?;
        let index = find_delimiter(text.as_bytes(), delimiters);
        remainder = text.get(index + 1..);
        Some(&text[..index])
    })
}

/// `css` without leading white space, comments and HTML comment markers.
pub(super) fn skip_trivia(mut css: &str) -> &str {
    loop {
        css = css.trim_ascii_start();
        css = match css.as_bytes() {
            [b'/', b'*', ..] => &css[1 + measure_comment(&css.as_bytes()[1..])..],
            [b'<', b'!', b'-', b'-', ..] => &css[4..],
            [b'-', b'-', b'>', ..] => &css[3..],
            _ => return css,
        };
    }
}

fn is_unquoted_url(before: &[u8], after: &[u8]) -> bool {
    before.last_chunk::<3>().is_some_and(|name| name.eq_ignore_ascii_case(b"url"))
        && !matches!(after.trim_ascii_start().first(), Some(b'"' | b'\''))
}

/// The length up to and including the first unescaped byte of `terminators`.
fn measure_string(css: &[u8], terminators: [u8; 2]) -> usize {
    let mut index = 0;
    while index < css.len() {
        index += find_any(&css[index..], &[terminators[0], terminators[1], b'\\']);
        if css.get(index) != Some(&b'\\') {
            return index + 1;
        }
        index += 2;
    }
    css.len()
}

/// The length of a comment from its first `*`.
fn measure_comment(css: &[u8]) -> usize {
    let mut index = 1;
    while index < css.len() {
        index += find_any(&css[index..], b"*") + 1;
        if css.get(index) == Some(&b'/') {
            return index + 1;
        }
    }
    css.len()
}

#[cfg(test)]
mod tests {
    use cssparser::{Parser, Token};

    use super::*;

    #[test]
    fn finds_the_semicolon_that_cssparser_finds() {
        let pieces = [
            ";", "a", " ", "é", "\"", "'", "\\;", "\\\"", "/*", "*/", "/", "(", ")", " url(", "\n",
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let css: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..15)]).collect();
            let mut parser = Parser::new(&css);
            let expected = loop {
                match parser.next() {
                    Ok(Token::Semicolon) => break parser.position().byte_index() - 1,
                    Ok(_) => {}
                    Err(_) => break css.len(),
                }
            };
            assert_eq!(find_delimiter(css.as_bytes(), SEMICOLON), expected, "{css:?}");
        }
    }
}
