//! The standard's rules for tags inside tables.

use super::builder::{Builder, Mode, Token};
use super::formatting::Active;
use crate::Tag::{self, *};
use crate::tree::{Content, NONE};

fn is_table_part(tag: Tag) -> bool {
    matches!(tag, Caption | Col | Colgroup | Tbody | Td | Tfoot | Th | Thead | Tr)
}

impl Builder<'_, '_> {
    /// Returns false if the rules for the body apply to the token.
    pub fn start_in_table(&mut self, token: Token) -> bool {
        let content = token.content;
        let tag = content.tag;
        if is_table_part(tag) {
            self.open_table_part(content);
            return true;
        }
        if self.top().mode == Mode::Columns && tag != Template {
            self.pop();
        }
        if !matches!(self.top().mode, Mode::Table | Mode::Section | Mode::Row) {
            return false;
        }
        let is_hidden = |it: &str| it.eq_ignore_ascii_case("hidden");
        match tag {
            Table => return !self.close(self.find_in_table_scope(Table)),
            Input if self.arena.attr(content, "type").is_some_and(is_hidden) => {
                self.open_in_place(content);
            }
            Form if self.form != NONE || self.is_open(Template) => return true,
            Form => self.form = self.open_in_place(content),
            _ => return false,
        }
        self.pop();
        true
    }

    /// Closes and opens elements until the part has its proper parent.
    fn open_table_part(&mut self, content: Content) {
        let tag = content.tag;
        loop {
            let mode = self.top().mode;
            while self.top().mode == mode && self.stack.len() > 1 && !sets_mode(self.top().tag) {
                self.pop();
            }
            match (mode, tag) {
                (Mode::Body, _) => return,
                (Mode::Template, _)
                | (Mode::Table, Caption | Colgroup | Tbody | Thead | Tfoot)
                | (Mode::Columns, Col)
                | (Mode::Section, Tr)
                | (Mode::Row, Td | Th) => break,
                (Mode::Table, Col) => _ = self.open_in_place(Content::implied(Colgroup)),
                (Mode::Table, _) => _ = self.open_in_place(Content::implied(Tbody)),
                (Mode::Section, Td | Th) => _ = self.open_in_place(Content::implied(Tr)),
                _ => self.close_table_part(self.stack.len() - 1),
            }
        }
        self.open_in_place(content);
        match tag {
            Col => self.pop(),
            Td | Th | Caption => self.active.push(Active::MARKER),
            _ => {}
        }
    }

    /// Returns false if the rules for the body apply to the tag.
    pub fn end_in_table(&mut self, tag: Tag) -> bool {
        if self.top().mode == Mode::Columns && !matches!(tag, Col | Template) {
            self.pop();
        }
        if tag != Table && !is_table_part(tag) {
            return false;
        }
        if let Some(depth) = self.find_in_table_scope(tag) {
            self.close_table_part(depth);
        }
        true
    }

    fn close_table_part(&mut self, depth: usize) {
        if matches!(self.top().mode, Mode::Cell | Mode::Caption) {
            self.clear_formatting_to_marker();
        }
        self.truncate(depth);
    }
}

fn sets_mode(tag: Tag) -> bool {
    is_table_part(tag) || matches!(tag, Table | Template)
}
