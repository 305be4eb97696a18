//! The tree while it is built. Nodes are made in document order, but recovery from bad markup may
//! move them. So each links to its last child for now, and they are sorted at the end if need be.

use super::compose::Pending;
use crate::address::Base;
use crate::scan::{byte_set, chunk, equal_to};
use crate::tree::{Attribute, Content, Entry, NONE, Span, Strings};
use crate::{Html, Tag};

/// Chromium's limit. It bounds the work of descendant selectors, and the stack that `:has` uses.
pub(super) const MAX_DEPTH: usize = 512;

/// From this size on, a page's nodes are counted before the arrays are allocated.
const COUNTED_BYTES: usize = 1 << 20;

pub(super) struct Arena<'a> {
    pub strings: Strings<'a>,
    /// A node without a parent is not in the tree, even if a sibling still links to it.
    pub nodes: Vec<Entry>,
    pub attributes: Vec<Attribute>,
    pub pending: Pending,
    /// Whether `/>` closes any element.
    pub is_xml: bool,
    /// Whether the nodes are sure to be in document order, and within [`MAX_DEPTH`].
    pub is_final: bool,
    /// How many more bytes of attributes the copies of misnested formatting may repeat.
    pub copy_room: usize,
    /// How many more formatting elements may be reopened. Past that, text loses only its emphasis.
    pub remaining_reopens: usize,
}

impl std::ops::Index<u32> for Arena<'_> {
    type Output = Entry;

    fn index(&self, node: u32) -> &Entry {
        &self.nodes[node as usize]
    }
}

impl std::ops::IndexMut<u32> for Arena<'_> {
    fn index_mut(&mut self, node: u32) -> &mut Entry {
        &mut self.nodes[node as usize]
    }
}

impl Content {
    /// An element whose tag the source leaves out.
    pub(super) fn implied(tag: Tag) -> Self {
        Self { tag, names: 0, text: Span::default(), attributes: Span::default() }
    }
}

/// About how many nodes and attributes `source` has, erring high.
fn estimate_counts(source: &[u8]) -> (usize, usize) {
    let tags = memchr::memchr_iter(b'<', source).count();
    // The arrays of a sparse page are small beside it, even if a pair of tags makes three nodes.
    if tags < source.len() / 32 {
        return (tags * 3 / 2, tags * 3 / 2);
    }
    let (mut start_tags, mut texts, mut equal_signs) = (0, 0, 0);
    for offset in (0..source.len()).step_by(15) {
        let bytes = chunk(&source[offset..]);
        let (opening, closing) = (equal_to(bytes, b"<"), equal_to(bytes, b">"));
        let count = |mask: u32| (mask & 0x7fff).count_ones() as usize;
        start_tags += count(opening & byte_set!(b'a'..=b'z' | b'A'..=b'Z').members(bytes) >> 1);
        texts += count(closing & !opening >> 1);
        equal_signs += count(equal_to(bytes, b"="));
    }
    // The margin is for implied and reopened elements.
    let add_margin = |count: usize| count + count / 64 + 1024;
    (
        add_margin(start_tags + texts.min(tags)),
        add_margin(equal_signs.min(start_tags * 16).min(source.len() / 4)),
    )
}

/// As `Vec::push`, but a large array grows by a quarter instead of doubling.
#[inline(always)]
pub(super) fn push_attribute(attributes: &mut Vec<Attribute>, attribute: Attribute) {
    if attributes.len() == attributes.capacity() {
        attributes.reserve_exact(attributes.len() / 4 + 4096);
    }
    attributes.push(attribute);
}

impl<'a> Arena<'a> {
    pub fn new(source: &'a str) -> Self {
        let (node_count, attribute_count) = match source.len() {
            length @ ..COUNTED_BYTES => (length / 40, length / 40),
            _ => estimate_counts(source.as_bytes()),
        };
        Self {
            strings: Strings {
                source,
                decoded: String::with_capacity(source.len().min(COUNTED_BYTES) / 5),
            },
            nodes: Vec::with_capacity(node_count),
            attributes: Vec::with_capacity(attribute_count),
            pending: Pending::default(),
            is_xml: false,
            is_final: true,
            remaining_reopens: source.len().max(1 << 20) / 16,
            copy_room: source.len().max(1 << 18),
        }
    }

    #[inline(always)]
    fn push(&mut self, content: Content, parent: u32, previous: u32) {
        let Content { tag, names, .. } = content;
        let span = match tag {
            Tag::Text => content.text,
            _ if tag.has_custom_name() => self.store_name(content),
            _ => content.attributes,
        };
        if self.nodes.len() == self.nodes.capacity() {
            self.grow_nodes();
        }
        self.nodes.push(Entry { tag, names, span, parent, previous, end: NONE });
    }

    /// Appends the element's name to its attributes, which are the last that were read.
    fn store_name(&mut self, content: Content) -> Span {
        let end = self.attributes.len();
        debug_assert!(content.attributes.len() == 0 || content.attributes.end as usize == end);
        push_attribute(
            &mut self.attributes,
            Attribute { name: content.text, value: Span::default() },
        );
        Span::new(end - content.attributes.len(), end)
    }

    /// A guest's memory never shrinks, so a dense page's array does not grow by doubling.
    #[cold]
    fn grow_nodes(&mut self) {
        let length = self.nodes.len();
        let source = self.strings.source.as_bytes();
        // Only a dense page comes this far, and for it a count is cheap.
        let estimate =
            if length > source.len() / 24 { estimate_counts(source).0 } else { 2 * length };
        self.nodes.reserve_exact(estimate.saturating_sub(length).max(length / 4 + 16));
    }

    #[inline]
    pub fn create(&mut self, content: Content) -> u32 {
        self.push(content, NONE, NONE);
        self.nodes.len() as u32 - 1
    }

    /// Creates a node as the last child.
    #[inline(always)]
    pub fn add(&mut self, parent: u32, content: Content) -> u32 {
        let node = self.nodes.len() as u32;
        let previous = std::mem::replace(&mut self[parent].end, node);
        self.push(content, parent, previous);
        node
    }

    /// A node's tag and attributes, without its name or text.
    pub fn get_content(&self, node: u32) -> Content {
        let Entry { tag, names, span, .. } = self[node];
        let attributes = if tag == Tag::Text { Span::default() } else { span };
        Content { names, attributes, ..Content::implied(tag) }
    }

    pub fn get_name(&self, node: u32) -> &str {
        match self[node].tag {
            tag if tag.has_custom_name() => {
                self.strings.get(self.attributes[self[node].span.end as usize].name)
            }
            tag => tag.name(),
        }
    }

    /// Adds a node that has no parent as the last child.
    #[inline]
    pub fn append(&mut self, parent: u32, node: u32) {
        let previous = std::mem::replace(&mut self[parent].end, node);
        (self[node].parent, self[node].previous) = (parent, previous);
    }

    /// Adds a node that has no parent before one that has.
    pub fn insert_before(&mut self, next: u32, node: u32) {
        self.is_final = false;
        let previous = std::mem::replace(&mut self[next].previous, node);
        (self[node].parent, self[node].previous) = (self[next].parent, previous);
    }

    /// Detaches an open element. At most a table follows one, so the search is short.
    pub fn detach(&mut self, node: u32) {
        self.is_final = false;
        let (parent, previous) =
            (std::mem::replace(&mut self[node].parent, NONE), self[node].previous);
        if parent == NONE {
            return;
        }
        match self.back_from(self[parent].end).take_while(|&it| it != node).last() {
            Some(next) => self[next].previous = previous,
            None => self[parent].end = previous,
        }
    }

    /// Takes the siblings after `kept` out of the tree, up to and including `last`.
    pub fn drop_siblings(&mut self, kept: u32, last: u32) {
        if self[last].parent != self[kept].parent {
            return;
        }
        self.is_final = false;
        let mut node = last;
        while node != kept && node != NONE {
            self[node].parent = NONE;
            node = self[node].previous;
        }
        self[last].previous = node;
    }

    /// Detaches the node's children and returns them.
    pub fn take_children(&mut self, node: u32) -> Vec<u32> {
        self.is_final = false;
        let last = std::mem::replace(&mut self[node].end, NONE);
        let mut children: Vec<u32> = self.back_from(last).collect();
        children.retain(|&it| std::mem::replace(&mut self[it].parent, NONE) != NONE);
        children.reverse();
        children
    }

    /// A node, if it is one, and the siblings before it.
    fn back_from(&self, node: u32) -> impl Iterator<Item = u32> {
        let some = |node: u32| (node != NONE).then_some(node);
        std::iter::successors(some(node), move |&it| some(self[it].previous))
    }

    pub fn attr(&self, content: Content, name: &str) -> Option<&str> {
        self.strings.attribute(&self.attributes[content.attributes.range()], name)
    }

    /// The tree under the first node.
    pub fn flatten(mut self) -> Html<'a> {
        if !self.is_final {
            self.sort();
        }
        let Self { strings, nodes: mut entries, attributes, pending, .. } = self;
        let mut tags = vec![0; entries.len()];
        for index in (0..entries.len()).rev() {
            tags[index] = entries[index].tag as u8;
            // A subtree ends where that of its last child does. A leaf stands in for its own.
            let last = std::mem::replace(&mut entries[index].end, index as u32 + 1);
            entries[index].end = entries[if last == NONE { index } else { last as usize }].end;
        }
        Html {
            strings,
            entries,
            tags,
            attributes,
            base: Base::default(),
            has_shadow_roots: pending.has_shadow_roots,
        }
    }

    /// Puts the nodes in document order. It works in place, since a second array would add half
    /// again to what a large page needs.
    fn sort(&mut self) {
        let mut places = vec![NONE; self.nodes.len()];
        // Each holds nodes with their depths before flattening.
        let (mut waiting, mut open) = (vec![(0, 0)], Vec::<(u32, u32)>::new());
        let mut count = 0;
        while let Some((node, depth)) = waiting.pop() {
            let last = std::mem::replace(&mut self[node].end, NONE);
            let children = self.back_from(last).filter(|&it| self[it].parent != NONE);
            waiting.extend(children.map(|child| (child, depth + 1)));
            while open.pop_if(|it| it.1 >= depth).is_some() {}
            if open.len() == MAX_DEPTH && self[node].tag != Tag::Text {
                open.pop();
            }
            if let Some(&(parent, _)) = open.last() {
                self[node].parent = places[parent as usize];
                self[node].previous = std::mem::replace(&mut self[parent].end, count);
            }
            open.push((node, depth));
            places[node as usize] = count;
            count += 1;
        }
        for at in 0..places.len() {
            while places[at] != NONE && places[at] as usize != at {
                let place = places[at] as usize;
                self.nodes.swap(at, place);
                places.swap(at, place);
            }
        }
        self.nodes.truncate(count as usize);
    }
}
