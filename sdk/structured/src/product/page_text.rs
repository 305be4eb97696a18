//! The visible text of a page as one string, with a map from offsets back to nodes.
//!
//! Shops split a price or a label over several elements, so patterns are matched on this string.

use std::ops::Range;

use scrapehost_html::{Html, Node, Tag, View};

use crate::text::{find_common_ancestor, take_prefix};

/// Separates text nodes within a line.
pub(crate) const NODE_BREAK: char = '\u{1f}';
/// Separates text nodes in different blocks.
pub(crate) const LINE_BREAK: char = '\n';
/// A longer text node is prose, which holds neither the product's price nor a label.
const MAX_NODE_BYTES: usize = 240;

/// Whether `c` is a space or a break between text nodes.
pub(crate) fn is_gap(c: char) -> bool {
    matches!(c, ' ' | NODE_BREAK | LINE_BREAK)
}

pub(crate) struct PageText<'a> {
    html: &'a Html<'a>,
    pub text: String,
    /// The offset in `text` and the node index of each text node, in ascending order.
    segments: Vec<(u32, u32)>,
}

impl<'a> PageText<'a> {
    pub fn build(html: &'a Html<'a>, view: &View<'a>) -> Self {
        let (mut text, mut segments) = (String::new(), Vec::new());
        let mut block_ends = Vec::new();
        let mut separator = LINE_BREAK;
        for node in view.nodes(html.body()) {
            while block_ends.pop_if(|end| *end <= node.index()).is_some() {
                separator = LINE_BREAK;
            }
            if node.tag().is_block()
                || matches!(node.tag(), Tag::Br | Tag::Button | Tag::SelectOption)
            {
                block_ends.push(node.range().end);
                separator = LINE_BREAK;
            }
            let Some(content) = node.as_text().filter(|_| node.has_words()) else { continue };
            let content = content.trim_ascii();
            text.push(std::mem::replace(&mut separator, NODE_BREAK));
            segments.push((text.len() as u32, node.index() as u32));
            let start = text.len();
            let is_space = |c: char| {
                c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}'..='\u{200f}')
            };
            for word in take_prefix(content, MAX_NODE_BYTES * 4)
                .split(is_space)
                .filter(|word| !word.is_empty())
            {
                if text.len() > start {
                    text.push(' ');
                }
                text.push_str(word);
                if text.len() - start > MAX_NODE_BYTES {
                    // The placeholder keeps offsets usable as a measure of distance.
                    text.truncate(start);
                    text.extend(std::iter::repeat_n('_', MAX_NODE_BYTES));
                    break;
                }
            }
        }
        Self { html, text, segments }
    }

    /// Returns the text node at `offset`.
    pub fn get_node(&self, offset: usize) -> Node<'a> {
        let position = self.segments.partition_point(|(start, _)| *start as usize <= offset);
        self.html.node(self.segments[position.saturating_sub(1)].1 as usize)
    }

    /// Returns the lowest element that contains all of the non-empty `range`.
    pub fn get_element(&self, range: Range<usize>) -> Node<'a> {
        let node = find_common_ancestor(self.get_node(range.start), self.get_node(range.end - 1));
        if node.is_element() { node } else { node.parent().unwrap_or(node) }
    }

    /// Returns the range of the text inside `node`.
    pub fn get_range(&self, node: Node) -> Range<usize> {
        let get_offset = |node_index: usize| {
            let position =
                self.segments.partition_point(|(_, index)| (*index as usize) < node_index);
            self.segments.get(position).map_or(self.text.len(), |(start, _)| *start as usize)
        };
        get_offset(node.range().start)..get_offset(node.range().end)
    }

    /// Iterates over the text nodes, with the offset of each.
    pub fn list_segments(&self) -> impl Iterator<Item = (usize, &str)> {
        self.segments.iter().map(|(start, _)| {
            let rest = &self.text[*start as usize..];
            (*start as usize, rest.split([NODE_BREAK, LINE_BREAK]).next().unwrap_or(rest))
        })
    }
}
