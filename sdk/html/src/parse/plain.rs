//! Short cuts past the tokenizer's state machine, for markup that has nothing to recover from.
//!
//! Nearly all markup is such. Each function gives `None` for the rest, which the tokenizer then
//! reads from the same place.

use html5gum::State;

use super::arena::push_attribute;
use super::builder::Token;
use crate::Tag;
use crate::scan::{byte_set, find_any, leading_space};
use crate::tree::{Attribute, Content, Span, Strings, name_bit};

/// Something that was read, and where it ends in the source.
type Read<T> = Option<(T, usize)>;

#[inline(always)]
fn name_end(source: &[u8], start: usize) -> usize {
    start + byte_set!(0..=b' ' | b'/' | b'=' | b'>').find(&source[start..])
}

/// The character that starts `text`, if it is a line break or one of the usual references.
fn character(text: &str, in_value: bool) -> Read<char> {
    let number = |start: usize, radix: u32| {
        let digits = text[start..].bytes().take(8).take_while(|&it| char::from(it).is_digit(radix));
        let end = start + digits.count();
        let found = char::from_u32(u32::from_str_radix(&text[start..end], radix).ok()?)?;
        let is_remapped = matches!(found, '\0' | '\u{80}'..='\u{9f}');
        (text[end..].starts_with(';') && !is_remapped).then_some((found, end + 1))
    };
    Some(match text.as_bytes() {
        [b'\r', b'\n', ..] => ('\n', 2),
        [b'&', b'q', b'u', b'o', b't', b';', ..] => ('"', 6),
        [b'&', b'a', b'm', b'p', b';', ..] => ('&', 5),
        [b'&', b'n', b'b', b's', b'p', b';', ..] => ('\u{a0}', 6),
        [b'&', b'l', b't', b';', ..] => ('<', 4),
        [b'&', b'g', b't', b';', ..] => ('>', 4),
        [b'&', b'#', b'x', ..] => number(3, 16)?,
        [b'&', b'#', ..] => number(2, 10)?,
        [b'&', rest @ ..] if in_value => {
            let after_name = rest.iter().find(|it| !it.is_ascii_alphanumeric())?;
            (*after_name == b'=').then_some(('&', 1))?
        }
        _ => return None,
    })
}

/// Reads text or a quoted value, up to the byte `stop`.
#[inline(always)]
pub(super) fn text(source: &[u8], start: usize, stop: u8, strings: &mut Strings) -> Read<Span> {
    let end = start + find_any(&source[start..], &[stop, b'&', b'\r', 0]);
    if *source.get(end)? == stop {
        return Some((Span::new(start, end), end));
    }
    decode(Span::new(start, source.len()), stop, strings)
}

#[inline(never)]
fn decode(part: Span, stop: u8, strings: &mut Strings) -> Read<Span> {
    let (first, mut rest) = (strings.decoded.len(), &strings.source[part.range()]);
    loop {
        let plain;
        (plain, rest) = rest.split_at(find_any(rest.as_bytes(), &[stop, b'&', b'\r', 0]));
        strings.decoded.push_str(plain);
        if rest.as_bytes().first() == Some(&stop) {
            return Some((strings.added_since(first), part.end as usize - rest.len()));
        }
        let Some((found, length)) = character(rest, stop != b'<') else {
            strings.decoded.truncate(first);
            return None;
        };
        strings.decoded.push(found);
        rest = &rest[length..];
    }
}

/// Reads the tag at `start`, where there is a `<`. `attributes` may grow even if there is no tag.
#[inline(always)]
pub(super) fn tag(
    source: &[u8],
    start: usize,
    strings: &mut Strings,
    attributes: &mut Vec<Attribute>,
) -> Option<Token> {
    let is_end_tag = *source.get(start + 1)? == b'/';
    let name_start = start + 1 + usize::from(is_end_tag);
    if !source.get(name_start)?.is_ascii_alphabetic() {
        return None;
    }
    let name = Span::new(name_start, name_end(source, name_start));
    let mut content = Content { text: name, ..Content::implied(Tag::named(source, name)) };
    let (mut end, mut self_closing) = (name.end as usize, false);
    if *source.get(end)? != b'>' {
        let first = attributes.len();
        (content.names, end) = read_attributes(source, end, strings, attributes)?;
        content.attributes = Span::new(first, attributes.len());
        self_closing = source[end] == b'/';
    }
    let end = (end + 1 + usize::from(self_closing)) as u32;
    Some(Token { content, is_end_tag, self_closing, end })
}

/// Reads up to the `>` or `/>`, and gives the bits of the names.
#[inline(never)]
fn read_attributes(
    source: &[u8],
    mut at: usize,
    strings: &mut Strings,
    attributes: &mut Vec<Attribute>,
) -> Read<u16> {
    let mut names = 0;
    loop {
        at += usize::from(*source.get(at)? == b' ');
        let first = *source.get(at)?;
        if first == b'>' {
            return Some((names, at));
        }
        if first < b'@' && first != b':' {
            match leading_space(&source[at..]) {
                0 => return source[at..].starts_with(b"/>").then_some((names, at)),
                length => at += length,
            }
            continue;
        }
        let name = Span::new(at, name_end(source, at));
        names |= name_bit(first, name.len());
        at = name.end as usize;
        let value = match source[at..] {
            [b'=', quote, ..] if quote == b'"' || quote == b'\'' => {
                let (value, end) = text(source, at + 2, quote, strings)?;
                at = end + 1;
                value
            }
            [b'=', next, ..] if next > b' ' => {
                let start = at + 1;
                at = start + byte_set!(0..=b' ' | b'&' | b'>').find(&source[start..]);
                Span::new(start, at)
            }
            _ => Span::default(),
        };
        push_attribute(attributes, Attribute { name, value });
    }
}

/// Where the comment whose text starts at `start` ends.
pub(super) fn comment_end(source: &[u8], start: usize) -> Option<usize> {
    memchr::memchr_iter(b'>', &source[start..]).find_map(|length| {
        let text = &source[start..start + length];
        matches!(text, [] | [b'-'] | [.., b'-', b'-'] | [.., b'-', b'-', b'!'])
            .then_some(start + length + 1)
    })
}

/// Where the content of a `<script>`, a `<style>` or their like ends. `start_tag` opened it.
pub(super) fn raw_text_end(source: &[u8], start_tag: Token, state: State) -> Option<usize> {
    if !matches!(state, State::ScriptData | State::RawText) {
        return None;
    }
    let (name, mut at) = (&source[start_tag.content.text.range()], start_tag.end as usize);
    loop {
        at += memchr::memchr3(b'<', b'\r', 0, &source[at..])?;
        match &source[at..] {
            [b'<', b'/', rest @ ..] if rest.get(..name.len())?.eq_ignore_ascii_case(name) => {
                return (rest.get(name.len()) == Some(&b'>')).then_some(at);
            }
            [b'<', b'!', b'-', b'-', ..] if matches!(state, State::ScriptData) => return None,
            [b'<', ..] => at += 1,
            _ => return None,
        }
    }
}
