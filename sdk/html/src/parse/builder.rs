//! The stack of open elements, and the choice of rules for each token.

use html5gum::State;

use super::arena::{Arena, MAX_DEPTH};
use super::formatting::Active;
use crate::Tag::{self, *};
use crate::tag::{FORMATTING, GROUP, IMPLIED_END, SCOPE, VOID};
use crate::tree::{Content, NONE, Span};

/// How far down the stack a search goes, so that deep nesting costs linear time.
const SEARCH_DEPTH: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub content: Content,
    pub is_end_tag: bool,
    pub self_closing: bool,
    /// Where the tag ends in the source.
    pub end: u32,
}

/// The standard's insertion mode, which follows from the nearest open part of a table.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Body,
    Template,
    Table,
    Columns,
    Section,
    Row,
    Cell,
    Caption,
}

#[derive(Clone, Copy)]
pub(super) struct Open {
    pub node: u32,
    pub tag: Tag,
    pub mode: Mode,
}

pub(super) struct Builder<'b, 's> {
    pub arena: &'b mut Arena<'s>,
    /// Never empty: the root stays open.
    pub stack: Vec<Open>,
    /// How many elements of each tag are open, which spares most searches.
    pub open_count: [u32; 256],
    pub active: Vec<Active>,
    pub body: u32,
    pub form: u32,
    pub quirks: bool,
    is_after_head: bool,
    /// Whether `<noscript>` holds raw text.
    pub scripting: bool,
    /// The tokenizer's state for the content of the element just opened.
    pub next_state: Option<State>,
    /// Where the raw text of the current element starts, if it has such.
    raw_text_from: Option<u32>,
    /// Whether a line break that comes next is dropped, as after `<pre>`.
    pub skip_newline: bool,
}

impl<'b, 's> Builder<'b, 's> {
    pub fn for_document(arena: &'b mut Arena<'s>) -> Self {
        let root = arena.create(Content::implied(Html));
        let mut builder = Self::for_fragment(arena, root);
        (builder.body, builder.quirks, builder.scripting) = (NONE, true, true);
        builder.open(Content::implied(Head));
        builder
    }

    pub fn for_fragment(arena: &'b mut Arena<'s>, root: u32) -> Self {
        Self {
            arena,
            stack: vec![Open { node: root, tag: Html, mode: Mode::Body }],
            open_count: [0; 256],
            active: Vec::new(),
            body: root,
            form: NONE,
            quirks: false,
            is_after_head: false,
            scripting: false,
            next_state: None,
            raw_text_from: None,
            skip_newline: false,
        }
    }

    /// Whether what comes next goes straight into the current element.
    #[inline(always)]
    fn is_ordinary(&self) -> bool {
        let top = self.top();
        matches!(top.mode, Mode::Body | Mode::Cell)
            && !matches!(top.tag, Head | Foreign | ForeignHost | Svg | Math)
    }

    #[inline(always)]
    pub fn text(&mut self, text: Span) {
        if text.len() == 0 {
            return;
        }
        if self.is_ordinary() && !self.skip_newline && self.is_formatting_open() {
            self.arena.add(self.top().node, Content { text, ..Content::implied(Text) });
        } else {
            self.text_by_the_rules(text);
        }
    }

    #[inline(never)]
    fn text_by_the_rules(&mut self, mut text: Span) {
        if std::mem::take(&mut self.skip_newline) && self.arena.strings.get(text).starts_with('\n')
        {
            text.start += 1;
        }
        let top = self.top();
        let is_plain = self.raw_text_from.is_some() || self.in_foreign_content();
        if !is_plain && matches!(top.tag, Head | Table | Tbody | Thead | Tfoot | Tr | Colgroup) {
            let rest = self.arena.strings.get(text).trim_ascii_start().len() as u32;
            if rest == 0 {
                return;
            }
            match top.tag {
                Head => self.open_body(),
                Colgroup => self.pop(),
                _ => {}
            }
            if matches!(top.tag, Head | Colgroup) {
                text.start = text.end - rest;
            }
        }
        if text.len() > 0 {
            if !is_plain {
                self.reopen_formatting();
            }
            let node = self.arena.create(Content { text, ..Content::implied(Text) });
            self.place(self.top(), node);
        }
    }

    /// Returns the state that the tokenizer goes on in, if that is not the usual one.
    #[inline(always)]
    pub fn start_tag(&mut self, token: Token) -> Option<State> {
        self.skip_newline = false;
        let tag = token.content.tag;
        if token.self_closing && self.arena.is_xml {
            self.empty_element(token);
            return None;
        }
        // Most tags only open their element.
        let is_simple =
            (tag.is(GROUP) && !self.is_open(P)) || (tag == Tag::Span && self.is_formatting_open());
        if is_simple && self.is_ordinary() {
            self.open_in_place(token.content);
            return None;
        }
        self.start_by_the_rules(token)
    }

    #[inline(never)]
    fn empty_element(&mut self, token: Token) {
        let tag = token.content.tag;
        let closes_itself = tag.is(VOID) || tag.is_foreign() || self.in_foreign_content();
        self.start_by_the_rules(token);
        self.raw_text_from = None;
        if !closes_itself {
            self.end_tag(token.content);
        }
    }

    #[inline(never)]
    fn start_by_the_rules(&mut self, token: Token) -> Option<State> {
        if self.in_foreign_content() && self.start_in_foreign(token) {
            return None;
        }
        let tag = token.content.tag;
        if self.top().tag == Head {
            let stays = matches!(tag, Html | Head | Base | Basefont | Bgsound | Link | Meta)
                || matches!(tag, Title | Noframes | Style | Script | Template)
                || (tag == Noscript && !self.is_after_head);
            if !stays {
                self.open_body();
            }
        }
        if self.top().mode == Mode::Body || !self.start_in_table(token) {
            self.start_in_body(token);
        }
        let state = self.next_state.take();
        if state.is_some() && tag != Plaintext {
            self.raw_text_from = Some(token.end);
        }
        state
    }

    #[inline(always)]
    pub fn end_tag(&mut self, content: Content) {
        self.skip_newline = false;
        let tag = content.tag;
        // Most tags only close the current element.
        if self.top().tag == tag && (tag.is(GROUP) || matches!(tag, Tag::Span | Li)) {
            self.pop();
        } else if self.top().tag == tag && tag.is(FORMATTING) {
            self.close_formatting(tag);
        } else {
            self.end_by_the_rules(content);
        }
    }

    #[inline(never)]
    fn end_by_the_rules(&mut self, content: Content) {
        if let Some(start) = self.raw_text_from.take() {
            if content.tag == Noscript {
                let (node, end) = (self.top().node, content.text.start - "</".len() as u32);
                super::compose::parse_noscript(self.arena, node, Span { start, end });
            }
            return self.pop();
        }
        if self.top().tag.is_foreign() && self.end_in_foreign(content) {
            return;
        }
        if self.top().tag == Head {
            self.is_after_head |= content.tag == Head;
            if !matches!(content.tag, Body | Html | Br) {
                return;
            }
            self.open_body();
        }
        if self.top().mode == Mode::Body || !self.end_in_table(content.tag) {
            self.end_in_body(content);
        }
    }

    /// `rest` is the source from the comment's text on.
    pub fn comment(&mut self, rest: &[u8]) {
        self.skip_newline = false;
        let parent = self.top().node;
        let last = self.arena[parent].end;
        self.arena.pending.note_comment(rest, parent, last);
    }

    pub fn finish(&mut self) {
        if self.body == NONE {
            self.open_body();
        }
    }

    fn open_body(&mut self) {
        self.truncate(1);
        self.body = self.open(Content::implied(Body));
    }

    #[inline(always)]
    pub fn top(&self) -> Open {
        self.stack[self.stack.len() - 1]
    }

    /// Adds a node under `parent`. What does not belong in a table goes in front of the table.
    #[inline]
    pub fn place(&mut self, parent: Open, node: u32) {
        if matches!(parent.tag, Table | Tbody | Thead | Tfoot | Tr)
            && let Some(table) = self.find_in_table_scope(Table)
        {
            self.arena.insert_before(self.stack[table].node, node);
        } else {
            self.arena.append(parent.node, node);
        }
    }

    /// Adds an element and leaves it open.
    pub fn open(&mut self, content: Content) -> u32 {
        let node = self.arena.create(content);
        self.place(self.top(), node);
        self.push(node, content.tag);
        node
    }

    /// As `open`, for an element that may stand directly in a table.
    #[inline(always)]
    pub fn open_in_place(&mut self, content: Content) -> u32 {
        let node = self.arena.add(self.top().node, content);
        self.push(node, content.tag);
        node
    }

    #[inline(always)]
    fn push(&mut self, node: u32, tag: Tag) {
        let mode = match tag {
            Table => Mode::Table,
            Colgroup => Mode::Columns,
            Tbody | Thead | Tfoot => Mode::Section,
            Tr => Mode::Row,
            Td | Th => Mode::Cell,
            Caption => Mode::Caption,
            Template => Mode::Template,
            _ => self.top().mode,
        };
        self.open_count[tag as usize] += 1;
        self.stack.push(Open { node, tag, mode });
        // A `<noscript>` has a stack of its own, on top of the page's.
        self.arena.is_final &= self.stack.len() < MAX_DEPTH / 2;
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        if self.stack.len() > 1 {
            let tag = self.top().tag;
            self.open_count[tag as usize] -= 1;
            self.stack.pop();
        }
    }

    /// Closes the element at `depth` and all above it.
    #[inline]
    pub fn truncate(&mut self, depth: usize) {
        while self.stack.len() > depth.max(1) {
            self.pop();
        }
    }

    /// Closes the element at `depth` alone.
    pub fn remove(&mut self, depth: usize) {
        // The tree is then deeper than the stack.
        self.arena.is_final &= depth + 1 == self.stack.len();
        self.open_count[self.stack.remove(depth).tag as usize] -= 1;
    }

    pub fn close_implied(&mut self, except: Tag) {
        while self.top().tag.is(IMPLIED_END) && self.top().tag != except {
            self.pop();
        }
    }

    /// The depth of the nearest open element that is `wanted`, unless one that `stops` is nearer.
    #[inline]
    pub fn search(
        &self,
        wanted: impl Fn(Open) -> bool,
        stops: impl Fn(Tag) -> bool,
    ) -> Option<usize> {
        let floor = self.stack.len().saturating_sub(SEARCH_DEPTH).max(1);
        let depth = (floor..self.stack.len())
            .rfind(|&depth| wanted(self.stack[depth]) || stops(self.stack[depth].tag))?;
        wanted(self.stack[depth]).then_some(depth)
    }

    #[inline]
    pub fn find(&self, tag: Tag, stops: impl Fn(Tag) -> bool) -> Option<usize> {
        if self.is_open(tag) { self.search(|open| open.tag == tag, stops) } else { None }
    }

    #[inline]
    pub fn is_open(&self, tag: Tag) -> bool {
        self.open_count[tag as usize] > 0
    }

    pub fn find_in_scope(&self, tag: Tag) -> Option<usize> {
        self.find(tag, |it| it.is(SCOPE))
    }

    pub fn find_in_table_scope(&self, tag: Tag) -> Option<usize> {
        self.find(tag, |it| matches!(it, Table | Template))
    }

    /// Closes the element at `depth`, if there is one, and says whether there was.
    #[inline]
    pub fn close(&mut self, depth: Option<usize>) -> bool {
        depth.inspect(|&depth| self.truncate(depth)).is_some()
    }

    /// Whether an open element has the name of this tag.
    pub fn has_name(&self, open: Open, content: Content) -> bool {
        self.arena.strings.is(content.text, self.arena.get_name(open.node))
    }
}
