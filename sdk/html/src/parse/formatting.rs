//! Misnested formatting: the standard's list of active formatting elements and its adoption agency.

use super::builder::{Builder, Open};
use crate::Tag;
use crate::tag::{SCOPE, SPECIAL};
use crate::tree::{Content, NONE};

/// Each paragraph reopens all active elements, so their number bounds the growth of the tree.
const MAX_ACTIVE: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Active {
    node: u32,
    tag: Tag,
}

impl Active {
    /// Keeps formatting from leaking into a cell, an object or a template.
    pub const MARKER: Self = Self { node: NONE, tag: Tag::Other };
}

impl Builder<'_, '_> {
    /// Where the entries after the last marker start.
    fn active_start(&self) -> usize {
        self.active.iter().rposition(|it| it.node == NONE).map_or(0, |marker| marker + 1)
    }

    fn find_active(&self, wanted: impl Fn(Active) -> bool) -> Option<usize> {
        (self.active_start()..self.active.len()).rfind(|&index| wanted(self.active[index]))
    }

    fn depth_of(&self, node: u32) -> Option<usize> {
        self.search(|open| open.node == node, |_| false)
    }

    /// A copy's attributes are written out again, so once their room is used up it gets none.
    fn copy_of(&mut self, node: u32) -> Content {
        let content = self.arena.get_content(node);
        for attribute in &self.arena.attributes[content.attributes.range()] {
            let size = attribute.name.len() + attribute.value.len();
            self.arena.copy_room = self.arena.copy_room.saturating_sub(size);
            if self.arena.copy_room == 0 {
                return Content::implied(content.tag);
            }
        }
        content
    }

    fn create_copy(&mut self, node: u32) -> u32 {
        let content = self.copy_of(node);
        self.arena.create(content)
    }

    pub fn clear_formatting_to_marker(&mut self) {
        self.active.truncate(self.active_start().saturating_sub(1));
    }

    /// False if some formatting may have been closed, and have to be opened again.
    #[inline(always)]
    pub fn is_formatting_open(&self) -> bool {
        self.active.last().is_none_or(|it| it.node == NONE || it.node == self.top().node)
    }

    #[inline]
    pub fn reopen_formatting(&mut self) {
        if !self.is_formatting_open() {
            self.reopen_closed();
        }
    }

    fn reopen_closed(&mut self) {
        let is_settled = |it: &Active| {
            it.node == NONE || (self.is_open(it.tag) && self.depth_of(it.node).is_some())
        };
        let first = self.active.iter().rposition(is_settled).map_or(0, |index| index + 1);
        match self.arena.remaining_reopens.checked_sub(self.active.len() - first) {
            Some(remaining) => self.arena.remaining_reopens = remaining,
            None => self.active.truncate(first),
        }
        for index in first..self.active.len() {
            let copy = self.copy_of(self.active[index].node);
            self.active[index].node = self.open(copy);
        }
    }

    pub fn open_formatting(&mut self, content: Content) {
        let tag = content.tag;
        if tag == Tag::A
            && let Some(index) = self.find_active(|it| it.tag == tag)
        {
            let link = self.active[index];
            self.close_formatting(tag);
            if let Some(index) = self.find_active(|it| it == link) {
                self.active.remove(index);
            }
            if let Some(depth) = self.depth_of(link.node) {
                self.remove(depth);
            }
        }
        self.reopen_formatting();
        if tag == Tag::Nobr && self.find_in_scope(tag).is_some() {
            self.close_formatting(tag);
            self.reopen_formatting();
        }
        let start = self.active_start();
        if self.active.len() - start >= 3 {
            let twins: Vec<_> = (start..self.active.len())
                .filter(|&index| {
                    self.are_alike(self.arena.get_content(self.active[index].node), content)
                })
                .collect();
            if twins.len() >= 3 {
                self.active.remove(twins[0]);
            } else if self.active.len() - start >= MAX_ACTIVE {
                self.active.remove(start);
            }
        }
        let node = self.open(content);
        self.active.push(Active { node, tag });
    }

    fn are_alike(&self, a: Content, b: Content) -> bool {
        let strings = &self.arena.strings;
        let pairs = |content: Content| {
            let attributes = self.arena.attributes[content.attributes.range()].iter();
            attributes.map(|it| (strings.get(it.name), strings.get(it.value)))
        };
        a.tag == b.tag && pairs(a).eq(pairs(b))
    }

    pub fn close_formatting(&mut self, tag: Tag) {
        let top = self.top();
        if top.tag == tag {
            if self.active.last().is_some_and(|it| it.node == top.node) {
                self.active.pop();
                return self.pop();
            }
            if self.find_active(|it| it.node == top.node).is_none() {
                return self.pop();
            }
        }
        for _ in 0..8 {
            let Some(index) = self.find_active(|it| it.tag == tag) else {
                self.close(self.find(tag, |it| it.is(SPECIAL)));
                return;
            };
            let Some(depth) = self.depth_of(self.active[index].node) else {
                self.active.remove(index);
                return;
            };
            if self.stack[depth..].iter().any(|open| open.tag.is(SCOPE)) {
                return;
            }
            let Some(block) = self.stack[depth..].iter().position(|it| it.tag.is(SPECIAL)) else {
                self.active.remove(index);
                return self.truncate(depth);
            };
            self.adopt(index, depth, depth + block);
        }
    }

    /// Moves the block at `block_depth` out of the formatting element at `depth`, which is entry
    /// `index` of the active list, and repeats that formatting inside the block.
    fn adopt(&mut self, index: usize, depth: usize, mut block_depth: usize) {
        let (element, block) = (self.active[index], self.stack[block_depth]);
        let (mut bookmark, mut last) = (element.node, block.node);
        for (count, between) in (depth + 1..block_depth).rev().enumerate() {
            let node = self.stack[between].node;
            match self.find_active(|it| it.node == node) {
                Some(entry) if count < 3 => {
                    let copy = self.create_copy(node);
                    (self.active[entry].node, self.stack[between].node) = (copy, copy);
                    if last == block.node {
                        bookmark = copy;
                    }
                    self.arena.detach(last);
                    self.arena.append(copy, last);
                    last = copy;
                }
                entry => {
                    entry.map(|entry| self.active.remove(entry));
                    self.remove(between);
                    block_depth -= 1;
                }
            }
        }
        self.arena.detach(last);
        self.place(self.stack[depth - 1], last);

        let copy = self.create_copy(element.node);
        for child in self.arena.take_children(block.node) {
            self.arena.append(copy, child);
        }
        self.arena.append(block.node, copy);

        let after = self.find_active(|it| it.node == bookmark).unwrap_or(index);
        self.active.insert(after + 1, Active { node: copy, ..element });
        if let Some(index) = self.find_active(|it| it == element) {
            self.active.remove(index);
        }
        self.stack.insert(block_depth + 1, Open { node: copy, tag: element.tag, ..block });
        self.stack.remove(depth);
    }
}
