//! The names that a selector requires, by which rules are indexed and rejected before matching.

use cssparser::{Parser, Token};

use crate::Tag;
use crate::scan::byte_set;
use crate::tree::Span;

/// What the subject of a selector must have.
#[derive(Clone, Copy)]
pub(super) enum Key {
    /// The hash of a class or an id.
    Name(u32),
    Tag(Tag),
    Universal,
}

/// Classes and ids share one hash space. A collision only costs a failed match.
#[inline(always)]
pub(super) fn hash_name(name: &str) -> u32 {
    let bytes = name.as_bytes();
    let word = match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(head), Some(tail)) => {
            u64::from_le_bytes(*head).rotate_left(29) ^ u64::from_le_bytes(*tail)
        }
        _ => match (bytes.first_chunk(), bytes.last_chunk()) {
            (Some(head), Some(tail)) => {
                u64::from(u32::from_le_bytes(*head)) << 32 | u64::from(u32::from_le_bytes(*tail))
            }
            _ => bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        },
    };
    ((word ^ word >> 31).wrapping_add(bytes.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32)
        as u32
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0);
        while byte < 128 {
            table[byte] =
                matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn get_tag_key(name: &str) -> Key {
    match Tag::named(name.as_bytes(), Span::new(0, name.len())) {
        Tag::Other => Key::Name(hash_name(&name.to_ascii_lowercase())),
        tag => Key::Tag(tag),
    }
}

/// The key of the last compound selector, or `None` if it selects a pseudo-element.
pub(super) fn get_subject_key(selector: &str) -> Option<Key> {
    let mut rest = selector;
    // Most selectors end in a plain name, which is found without tokenizing.
    loop {
        let start = rest.bytes().rposition(|byte| !is_name_byte(byte)).map_or(0, |index| index + 1);
        let (before, name) = rest.split_at(start);
        match before.as_bytes() {
            _ if name.is_empty() => break,
            [.., b'\\', _] => break,
            [.., b':', b':'] => return None,
            [.., b':'] if matches!(name, "before" | "after") => return None,
            [.., b':'] => rest = &before[..start - 1],
            [.., b'.' | b'#'] => return Some(Key::Name(hash_name(name))),
            // A space may end a hexadecimal escape.
            [] | [.., b' ' | b'>' | b'+' | b'~'] if !before.contains('\\') => {
                return Some(get_tag_key(name));
            }
            _ => break,
        }
    }
    Some(parse_subject_key(&mut Parser::new(selector)))
}

fn parse_subject_key(input: &mut Parser) -> Key {
    let (mut key, mut previous) = (Key::Universal, Token::Comma);
    while let Ok(token) = input.next_including_whitespace().cloned() {
        key = match (&previous, &token) {
            (Token::Delim('.'), Token::Ident(name)) | (_, Token::IDHash(name)) => {
                Key::Name(hash_name(name))
            }
            (Token::Colon, Token::Function(name)) if matches!(&**name, "is" | "where") => {
                let inner = input.parse_nested_block(|input| {
                    Ok::<_, cssparser::ParseError<()>>(parse_subject_key(input))
                });
                inner.ok().filter(|_| matches!(key, Key::Universal)).unwrap_or(key)
            }
            (Token::Colon, _) => key,
            (_, Token::Ident(name)) => get_tag_key(name),
            (_, Token::WhiteSpace(_) | Token::Delim('>' | '+' | '~')) => Key::Universal,
            (_, Token::Comma) => {
                while input.next().is_ok() {}
                Key::Universal
            }
            _ => key,
        };
        previous = token;
    }
    key
}

/// The hash of the class or id that starts `selector`, if it names an ancestor of the subject.
pub(super) fn get_ancestor_hash(selector: &str) -> Option<u32> {
    let rest = selector.strip_prefix(['.', '#'])?;
    let name_end = byte_set!(0..=b',' | b'.' | b'/' | b':'..=b'@' | b'['..=b'^' | b'{'..=b'~')
        .find(rest.as_bytes());
    let is_ancestor = match rest.as_bytes()[name_end..] {
        [b' ', next, ..] => next > b' ' && !matches!(next, b'+' | b'~' | b'/'),
        [b'>', ..] => true,
        _ => false,
    };
    is_ancestor.then(|| hash_name(&rest[..name_end]))
}
