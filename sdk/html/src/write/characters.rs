//! Characters that a reader cannot see, and that can carry hidden text or drive a terminal.

use super::boundary::{Boundary, Separator};
use crate::scan::{self, ByteSet, byte_set, equal_to};
use crate::{Node, Tag, View};

/// The bytes that may start a character that [`is_unseen`], or that is white space beyond ASCII.
macro_rules! suspect {
    () => {
        0..=8 | 0x0b | 0x0e..=0x1f | 0x7f | 0xc2 | 0xe1 | 0xe2 | 0xef | 0xf0..
    };
}
pub(super) use suspect;

/// Whether to drop `character`, which stands between `before` and `after`.
pub(super) fn is_unseen(before: &str, character: char, after: &str) -> bool {
    let follows_ascii = || before.as_bytes().last().is_none_or(u8::is_ascii);
    match character {
        '\t' | '\n' => false,
        '\u{ad}' | '\u{180e}' | '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' => true,
        // These reorder text, so that it reads one way and is another.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // Joiners and selectors shape emoji and many scripts, one at a time.
        '\u{200c}' | '\u{200d}' => follows_ascii() || before.ends_with(['\u{200c}', '\u{200d}']),
        '\u{200e}' | '\u{200f}' => {
            follows_ascii() && after.as_bytes().first().is_none_or(u8::is_ascii)
        }
        '\u{e0100}'..='\u{e01ef}' => !before.ends_with(char::is_alphabetic) || follows_ascii(),
        '\u{e0000}'..='\u{e007f}' => !is_in_flag(before),
        _ => character.is_control(),
    }
}

/// Tag characters spell hidden ASCII. Their one honest use is the flags of England and its like.
fn is_in_flag(before: &str) -> bool {
    let is_tag = |it: &char| ('\u{e0020}'..='\u{e007e}').contains(it);
    before.chars().rev().take(6).find(|it| !is_tag(it)) == Some('\u{1f3f4}')
}

/// The text without unseen characters.
pub(crate) fn clean(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    push_clean(&mut out, text);
    out
}

pub(super) fn push_clean(out: &mut String, text: &str) {
    let mut rest = text;
    loop {
        let index = byte_set!(suspect!() | 0x0c | b'\r').find(rest.as_bytes());
        out.push_str(&rest[..index]);
        let mut characters = rest[index..].chars();
        let Some(character) = characters.next() else { return };
        rest = characters.as_str();
        if !is_unseen(out, character, rest) {
            out.push(character);
        }
    }
}

/// The length of the run that can be copied as it is: bytes outside `special`, which holds the
/// space and zero, and single spaces between them.
#[inline(always)]
pub(super) fn plain_run(bytes: &[u8], special: ByteSet) -> usize {
    scan::find(bytes, 15, |chunk| {
        let found = special.members(chunk);
        found & (!equal_to(chunk, b" ") | found >> 1)
    })
}

/// The text without unseen characters, and with one space between words.
pub(crate) fn collapse(text: &str) -> String {
    let text = text.trim_ascii();
    if plain_run(text.as_bytes(), byte_set!(suspect!() | 0..=b' ' | 0xe3)) == text.len() {
        return text.to_owned();
    }
    let mut out = String::with_capacity(text.len());
    for word in clean(text).split_whitespace() {
        if !out.is_empty() {
            out.push(' ');
        }
        out.push_str(word);
    }
    out
}

/// The text under `root` on one line: all of it, or what `view` shows, as that lays it out.
pub(crate) fn one_line(root: Node, view: Option<&View>) -> String {
    let mut text = String::new();
    let mut index = root.index();
    let mut last_text = None;
    while index < root.range().end {
        let node = root.html.node(index);
        if node != root
            && (node.tag().is_unrendered() || view.is_some_and(|view| !view.shows(node)))
        {
            index = node.range().end;
            continue;
        }
        let separates_words =
            |node: Node| node.tag().is_block() || matches!(node.tag(), Tag::Br | Tag::SelectOption);
        if separates_words(node) || node.previous_sibling().is_some_and(separates_words) {
            text.push(' ');
        }
        let mut content = node.as_text().unwrap_or_default();
        if let Some(view) = view.filter(|_| node.has_words())
            && let Some(left) = last_text.replace(index)
        {
            let boundary =
                Boundary { view, left: view.html.node(left), right: view.html.node(index) };
            let is_spaced =
                text.ends_with(char::is_whitespace) || content.starts_with(char::is_whitespace);
            match boundary.get_separator(text.trim_end(), is_spaced) {
                Separator::Default => {}
                Separator::Space => text.push(' '),
                Separator::Price(separator) => {
                    text.truncate(text.trim_end().len());
                    text.push_str(separator);
                    content = content.trim_start();
                }
            }
        }
        text.push_str(content);
        index += 1;
    }
    collapse(&text)
}
