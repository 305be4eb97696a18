//! The two ends of html5gum: a reader that searches with SIMD, and an emitter that keeps spans of
//! the source in place of strings.

use std::cell::Cell;
use std::convert::Infallible;

use html5gum::{Emitter, Reader, State, Tokenizer};

use super::arena::{Arena, push_attribute};
use super::builder::{Builder, Token};
use super::plain;
use crate::Tag;
use crate::scan::find_any;
use crate::tree::{Attribute, Content, Span, name_bit};

/// Tokenizes a part of the arena's source into `builder`.
pub(super) fn feed(builder: Builder, part: Span) {
    let position = Cell::new(part.start as usize);
    let source = &builder.arena.strings.source.as_bytes()[..part.end as usize];
    let cursor = Cursor { source, position: &position };
    let sink = Sink {
        cursor,
        builder,
        text: Gathered::default(),
        value: Gathered::default(),
        name: Span::default(),
        first_attribute: 0,
        is_end_tag: false,
        self_closing: false,
        raw_text_of: Span::default(),
    };
    let Ok(()) = Tokenizer::new_with_emitter(cursor, sink).finish();
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    source: &'a [u8],
    position: &'a Cell<usize>,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn rest(self) -> &'a [u8] {
        &self.source[self.position.get()..]
    }

    #[inline(always)]
    fn advance(self, count: usize) {
        self.position.set(self.position.get() + count);
    }

    /// The byte that was read last.
    #[inline(always)]
    fn last(self) -> Span {
        Span::new(self.position.get() - 1, self.position.get())
    }
}

impl Reader for Cursor<'_> {
    type Error = Infallible;

    #[inline(always)]
    fn read_byte(&mut self) -> Result<Option<u8>, Infallible> {
        let byte = self.source.get(self.position.get()).copied();
        self.advance(usize::from(byte.is_some()));
        Ok(byte)
    }

    fn try_read_string(&mut self, text: &[u8], exact: bool) -> Result<bool, Infallible> {
        let next = self.rest().get(..text.len());
        let found =
            next.is_some_and(|it| if exact { it == text } else { it.eq_ignore_ascii_case(text) });
        self.advance(if found { text.len() } else { 0 });
        Ok(found)
    }

    #[inline(always)]
    fn read_until<'b>(
        &'b mut self,
        needles: &[u8],
        _: &'b mut [u8; 4],
    ) -> Result<Option<&'b [u8]>, Infallible> {
        let rest = self.rest();
        if rest.is_empty() {
            return Ok(None);
        }
        let count = find_any(rest, needles).max(1);
        self.advance(count);
        Ok(Some(&rest[..count]))
    }
}

/// A string that arrives in pieces. It stays a span for as long as it equals the source.
#[derive(Default)]
struct Gathered {
    span: Span,
    copy: Vec<u8>,
}

impl Gathered {
    #[inline(always)]
    fn push(&mut self, source: &[u8], piece: &[u8]) {
        let offset = piece.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
        if self.span.len() == 0 && self.copy.is_empty() && offset < source.len() {
            self.span = Span::new(offset, offset + piece.len());
        } else {
            self.extend(source, piece, offset);
        }
    }

    fn extend(&mut self, source: &[u8], piece: &[u8], offset: usize) {
        let end = self.span.end as usize;
        if self.span.len() > 0 && (offset == end || source[end..].starts_with(piece)) {
            self.span.end += piece.len() as u32;
        } else {
            self.copy.extend_from_slice(&source[std::mem::take(&mut self.span).range()]);
            self.copy.extend_from_slice(piece);
        }
    }

    #[inline(always)]
    fn take(&mut self, builder: &mut Builder) -> Span {
        if self.copy.is_empty() { std::mem::take(&mut self.span) } else { self.store(builder) }
    }

    fn store(&mut self, builder: &mut Builder) -> Span {
        let text = str::from_utf8(&self.copy).expect("the tokenizer keeps characters whole");
        let span = builder.arena.strings.add(text);
        self.copy.clear();
        span
    }
}

struct Sink<'a, 'b, 's> {
    cursor: Cursor<'a>,
    builder: Builder<'b, 's>,
    text: Gathered,
    value: Gathered,
    /// Names are read from the source, because the tokenizer hands them over in small pieces.
    name: Span,
    first_attribute: usize,
    is_end_tag: bool,
    self_closing: bool,
    /// The name of the element whose end tag ends the raw text.
    raw_text_of: Span,
}

impl Sink<'_, '_, '_> {
    /// Hands over a tag, and then all that follows it for as long as that is plain. Between tags
    /// the tokenizer has no state, so it goes on from wherever this stops.
    #[inline(never)]
    fn read_on(&mut self, mut token: Token) -> Option<State> {
        let source = self.cursor.source;
        loop {
            let mut at = token.end as usize;
            if token.is_end_tag {
                self.builder.end_tag(token.content);
            } else if let Some(state) = self.builder.start_tag(token) {
                self.raw_text_of = token.content.text;
                let Some(end) = plain::raw_text_end(source, token, state) else {
                    self.cursor.position.set(at);
                    return Some(state);
                };
                self.builder.text(Span::new(std::mem::replace(&mut at, end), end));
            }
            let Some(next) = self.next_plain_tag(&mut at) else {
                self.cursor.position.set(at);
                return None;
            };
            token = next;
        }
    }

    /// Hands over the text and comments before the next tag, and moves `at` past each comment.
    #[inline(always)]
    fn next_plain_tag(&mut self, at: &mut usize) -> Option<Token> {
        let source = self.cursor.source;
        loop {
            let Arena { strings, attributes, .. } = self.builder.arena;
            let (text, end) = match source.get(*at)? {
                b'<' => (Span::default(), *at),
                _ => plain::text(source, *at, b'<', strings)?,
            };
            let first_attribute = attributes.len();
            if let Some(token) = plain::tag(source, end, strings, attributes) {
                self.builder.text(text);
                return Some(token);
            }
            attributes.truncate(first_attribute);
            let comment = source[end..].strip_prefix(b"<!--")?;
            *at = plain::comment_end(source, source.len() - comment.len())?;
            self.builder.text(text);
            self.builder.comment(comment);
        }
    }

    #[inline(never)]
    fn flush_text(&mut self) {
        let text = self.text.take(&mut self.builder);
        self.builder.text(text);
    }

    #[inline(always)]
    fn begin_tag(&mut self, is_end_tag: bool) {
        self.name = self.cursor.last();
        self.first_attribute = self.builder.arena.attributes.len();
        (self.is_end_tag, self.self_closing) = (is_end_tag, false);
    }

    #[inline(always)]
    fn finish_attribute(&mut self) {
        let value = self.value.take(&mut self.builder);
        if value.len() > 0
            && let Some(attribute) = self.builder.arena.attributes.last_mut()
        {
            attribute.value = value;
        }
    }
}

impl Emitter for Sink<'_, '_, '_> {
    type Token = Infallible;

    #[inline(always)]
    fn should_emit_errors(&mut self) -> bool {
        false
    }

    #[inline(always)]
    fn pop_token(&mut self) -> Option<Infallible> {
        None
    }

    fn emit_eof(&mut self) {
        self.flush_text();
        self.builder.finish();
    }

    #[inline(always)]
    fn emit_string(&mut self, piece: &[u8]) {
        if piece != b"\0" {
            self.text.push(self.cursor.source, piece);
        }
    }

    fn init_start_tag(&mut self) {
        self.begin_tag(false);
    }

    fn init_end_tag(&mut self) {
        self.begin_tag(true);
    }

    fn push_tag_name(&mut self, _: &[u8]) {
        self.name.end = self.cursor.last().end;
    }

    fn set_self_closing(&mut self) {
        self.self_closing = true;
    }

    #[inline(always)]
    fn init_attribute(&mut self) {
        self.finish_attribute();
        let attribute = Attribute { name: self.cursor.last(), value: Span::default() };
        push_attribute(&mut self.builder.arena.attributes, attribute);
    }

    #[inline(always)]
    fn push_attribute_name(&mut self, _: &[u8]) {
        if let Some(attribute) = self.builder.arena.attributes.last_mut() {
            attribute.name.end = self.cursor.last().end;
        }
    }

    #[inline(always)]
    fn push_attribute_value(&mut self, piece: &[u8]) {
        self.value.push(self.cursor.source, piece);
    }

    #[inline(never)]
    fn emit_current_tag(&mut self) -> Option<State> {
        self.finish_attribute();
        self.flush_text();
        let (source, all) = (self.cursor.source, &self.builder.arena.attributes);
        let bit = |it: &Attribute| name_bit(source[it.name.start as usize], it.name.len());
        let content = Content {
            tag: Tag::named(source, self.name),
            names: all[self.first_attribute..].iter().fold(0, |bits, it| bits | bit(it)),
            text: self.name,
            attributes: Span::new(self.first_attribute, all.len()),
        };
        let Self { is_end_tag, self_closing, .. } = *self;
        self.read_on(Token { content, is_end_tag, self_closing, end: self.cursor.last().end })
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        let source = self.cursor.source;
        source[self.name.range()].eq_ignore_ascii_case(&source[self.raw_text_of.range()])
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.builder.top().tag.is_foreign()
    }

    fn init_comment(&mut self) {
        self.flush_text();
        self.builder.comment(self.cursor.rest());
    }

    fn init_doctype(&mut self) {
        self.builder.quirks = false;
    }

    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn emit_error(&mut self, _: html5gum::Error) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn emit_current_comment(&mut self) {}
    fn emit_current_doctype(&mut self) {}
    fn set_force_quirks(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
