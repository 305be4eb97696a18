//! Text: white space collapsed, and escaped only where CommonMark would misread it.

use super::Writer;
use super::blocks::Flow;
use super::characters::{is_unseen, plain_run, suspect};
use crate::scan::{ByteSet, byte_set, leading_space};

macro_rules! markup {
    () => {
        b'\\' | b'*' | b'_' | b'`' | b'[' | b']' | b'<' | b'&' | b'~'
    };
}

const SPECIAL: ByteSet = byte_set!(suspect!() | 0..=b' ' | markup!());

impl Writer<'_, '_> {
    #[inline(never)]
    pub(super) fn text(&mut self, text: &str) {
        // Most text nodes are only indentation.
        let indent = leading_space(text.as_bytes());
        self.owes_space |= indent > 0;
        if indent < text.len() {
            self.words(&text[indent..]);
        }
    }

    /// `rest` does not start with ASCII white space.
    #[inline(never)]
    pub(super) fn words(&mut self, mut rest: &str) {
        while let Some(&byte) = rest.as_bytes().first() {
            let length = match plain_run(rest.as_bytes(), SPECIAL) {
                0 if matches!(byte, markup!()) => self.markup_characters(rest),
                0 => self.suspect_character(rest),
                length => {
                    self.begin_content();
                    // `[a]` followed by either would be a link or a link's definition.
                    if matches!(byte, b'(' | b':') && self.is_markdown && self.follows_bracket(byte)
                    {
                        self.out.push('\\');
                    }
                    self.out.push_str(&rest[..length]);
                    length
                }
            };
            if length == rest.len() {
                return;
            }
            let spaces = leading_space(&rest.as_bytes()[length..]);
            self.owes_space |= spaces > 0;
            rest = &rest[length + spaces..];
        }
    }

    fn follows_bracket(&self, byte: u8) -> bool {
        let line = &self.out[self.line_start..];
        line.ends_with(']') && (byte == b'(' || line.starts_with('['))
    }

    #[inline(never)]
    fn suspect_character(&mut self, rest: &str) -> usize {
        let mut after = rest.chars();
        let character = after.next().unwrap_or_default();
        if character.is_whitespace() {
            self.owes_space = true;
        } else if !is_unseen(
            if self.owes_space { "" } else { &self.out },
            character,
            after.as_str(),
        ) {
            self.begin_content();
            self.out.push(character);
        }
        character.len_utf8()
    }

    /// Writes a run of one character that can be markup, and returns its length.
    #[inline(never)]
    fn markup_characters(&mut self, rest: &str) -> usize {
        self.begin_content();
        let byte = rest.as_bytes()[0];
        let length = if matches!(byte, b'*' | b'_' | b'~') {
            rest.bytes().take_while(|&it| it == byte).count()
        } else {
            1
        };
        let after = &rest[length..];
        // The end of the text gives `None`: anything may follow.
        let (previous, next) =
            (self.out[self.line_start..].chars().next_back(), after.chars().next());
        let is_spaced = previous == Some(' ')
            && next == Some(' ')
            && after.trim_start().starts_with(char::is_alphanumeric);
        let needs_escape = match byte {
            b'\\' => next.is_none_or(|it| !it.is_alphanumeric()),
            b'*' => !is_spaced,
            b'_' => {
                !is_spaced
                    && !previous
                        .zip(next)
                        .is_some_and(|(a, b)| a.is_alphanumeric() && b.is_alphanumeric())
            }
            b'[' | b']' => self.is_in_link(),
            b'<' => next.is_none_or(|it| !matches!(it, ' ' | '=' | '0'..='9')),
            b'&' => {
                let name = after
                    .bytes()
                    .take(32)
                    .take_while(|it| it.is_ascii_alphanumeric() || *it == b'#')
                    .count();
                after.as_bytes().get(name).is_none_or(|&it| it == b';')
                    && (name > 0 || after.is_empty())
            }
            b'~' => length > 1 || previous.is_some_and(|it| it != ' ') || next.is_none(),
            _ => true,
        };
        for _ in 0..length {
            if needs_escape && self.is_markdown {
                self.out.push('\\');
            }
            self.out.push(byte as char);
        }
        length
    }

    /// Escapes what would make a block of the finished line.
    pub(super) fn escape_line(&mut self) {
        let line = &self.out.as_bytes()[self.line_start..];
        let run = |wanted: fn(&u8) -> bool| line.iter().take_while(|it| wanted(it)).count();
        let ends_marker = |index| matches!(line.get(index), None | Some(b' '));
        let place = if self.heading > 0 && self.flow == Flow::Blocks {
            let hashes = line.len() - line.iter().rev().take_while(|&&it| it == b'#').count();
            (hashes < line.len() && (hashes == 0 || line[hashes - 1] == b' ')).then_some(hashes)
        } else {
            match line.first() {
                Some(b'#') => ends_marker(run(|&it| it == b'#')).then_some(0),
                Some(b'>') => Some(0),
                Some(b'-' | b'+') if ends_marker(1) => Some(0),
                Some(b'-' | b'=' | b'|' | b':') => {
                    let is_rule =
                        run(|it| matches!(it, b'-' | b'=' | b'|' | b':' | b' ')) == line.len();
                    (is_rule && line.iter().any(|it| matches!(it, b'-' | b'='))).then_some(0)
                }
                Some(b'0'..=b'9') => {
                    let digits = run(u8::is_ascii_digit);
                    (matches!(line.get(digits), Some(b'.' | b')')) && ends_marker(digits + 1))
                        .then_some(digits)
                }
                _ => None,
            }
        };
        if let Some(place) = place {
            self.out.insert(self.line_start + place, '\\');
        }
    }
}
