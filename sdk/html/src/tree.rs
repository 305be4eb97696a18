//! The parsed document: nodes in one array in document order, with strings as spans.

use std::fmt;

use crate::address::Base;
use crate::{Tag, parse, scan, write};

/// Stands for "no node" where an `Option` would double the size.
pub(crate) const NONE: u32 = u32::MAX;

/// A range of [`Strings`], or of the attribute array.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }
}

/// The source, and the strings that differ from it, such as text with character references.
pub(crate) struct Strings<'a> {
    pub source: &'a str,
    pub decoded: String,
}

impl Strings<'_> {
    /// Spans of `decoded` start here. No source in a 32-bit memory is this long.
    pub const DECODED: usize = 1 << 31;

    #[inline(always)]
    pub fn get(&self, span: Span) -> &str {
        match (span.start as usize).checked_sub(Self::DECODED) {
            None => &self.source[span.range()],
            Some(start) => &self.decoded[start..start + span.len()],
        }
    }

    pub fn add(&mut self, text: &str) -> Span {
        self.decoded.push_str(text);
        self.added_since(self.decoded.len() - text.len())
    }

    /// What was added to `decoded` since it had this length.
    pub fn added_since(&self, length: usize) -> Span {
        Span::new(Self::DECODED + length, Self::DECODED + self.decoded.len())
    }

    /// The first attribute of this name wins, as in a browser.
    #[inline(always)]
    pub fn attribute(&self, attributes: &[Attribute], name: &str) -> Option<&str> {
        self.find_attribute(attributes, name, pack_name(name.as_bytes()))
    }

    #[inline(never)]
    fn find_attribute(&self, attributes: &[Attribute], name: &str, key: u64) -> Option<&str> {
        let is_named = |span: Span| {
            span.len() == name.len()
                && self.get_name_key(span) == key
                && (name.len() <= 8 || self.is(span, name))
        };
        attributes
            .iter()
            .find(|attribute| is_named(attribute.name))
            .map(|attribute| self.get(attribute.value))
    }

    /// [`pack_name`] of a name in the source, which is not empty.
    #[inline(always)]
    pub fn get_name_key(&self, name: Span) -> u64 {
        let source = self.source.as_bytes();
        match source[name.start as usize..].first_chunk() {
            Some(bytes) => {
                fold_case(u64::from_le_bytes(*bytes) & u64::MAX >> (64 - 8 * name.len().min(8)))
            }
            None => pack_name(&source[name.range()]),
        }
    }

    /// Whether a name in the source is `name`, in any case.
    #[inline(always)]
    pub fn is(&self, span: Span, name: &str) -> bool {
        let own = &self.source.as_bytes()[span.range()];
        own.len() == name.len()
            && own.iter().zip(name.as_bytes()).all(|(a, b)| a == b || a.eq_ignore_ascii_case(b))
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Attribute {
    pub name: Span,
    pub value: Span,
}

/// The first eight bytes of a name, whatever its case. For a constant, this is a constant.
#[inline(always)]
pub(crate) const fn pack_name(name: &[u8]) -> u64 {
    let (mut word, mut index) = (0, 0);
    while index < 8 && index < name.len() {
        word |= (name[index] as u64) << (8 * index);
        index += 1;
    }
    fold_case(word)
}

#[inline(always)]
const fn fold_case(word: u64) -> u64 {
    word | (word & 0x4040_4040_4040_4040) >> 1
}

/// A name's bit in [`Content::names`], whatever its case. The factors keep `style`, `hidden` and
/// `role`, which are often asked for and seldom there, apart from `class` and `href`.
#[inline(always)]
pub(crate) const fn name_bit(first: u8, length: usize) -> u16 {
    1 << ((((first & 31) as usize * 15 / 4) + length) % 16)
}

/// What a node holds, apart from its place in the tree.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Content {
    pub tag: Tag,
    /// The bits of its attributes' names, so that most searches for an absent one read none.
    pub names: u16,
    /// A text node's text, or an element's name as written.
    pub text: Span,
    pub attributes: Span,
}

/// A node in 24 bytes. A dense page has a node for every few bytes, so this size decides its memory.
pub(crate) struct Entry {
    pub tag: Tag,
    /// As [`Content::names`].
    pub names: u16,
    /// A text node's text, or an element's attributes. If the tag does not give the element's
    /// name, that is the name of one more attribute after these.
    pub span: Span,
    pub parent: u32,
    pub previous: u32,
    /// One past the last descendant. While the tree is built, this is the last child instead.
    pub end: u32,
}

/// A parsed document, which borrows its source.
pub struct Html<'a> {
    pub(crate) strings: Strings<'a>,
    pub(crate) entries: Vec<Entry>,
    /// Each entry's tag again, to be searched as bytes.
    pub(crate) tags: Vec<u8>,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) base: Base,
    pub(crate) has_shadow_roots: bool,
}

impl<'a> Html<'a> {
    /// Parses a document or a fragment as a browser would. Any text is a document.
    ///
    /// Comments are dropped. `<noscript>` holds elements. Declarative shadow roots and content
    /// that React streamed stand where a browser would show them. Nesting past 512 is flattened.
    pub fn parse(text: &'a str) -> Self {
        parse::document(text, false)
    }

    /// As [`Html::parse`], but if the media type is XHTML's, `<script/>` and its like are empty.
    pub fn parse_as(text: &'a str, media_type: &str) -> Self {
        parse::document(text, media_type.ends_with("xml"))
    }

    /// Sets the document's address. Links resolve against it, and then against `<base href>`.
    #[must_use]
    pub fn with_url<'u>(mut self, url: impl Into<Option<&'u str>>) -> Self {
        let declared = self.root().find_all(Tag::Base).find_map(|base| base.attr("href"));
        self.base = Base::new(url.into(), declared);
        self
    }

    /// The `<html>` element.
    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    /// The `<body>` element, which every document has.
    pub fn body(&self) -> Node<'_> {
        self.root().children().last().unwrap_or(self.root())
    }

    /// How many nodes there are. Each [`Node::index`] is below this.
    pub fn node_count(&self) -> usize {
        self.entries.len()
    }

    /// The node with this [`Node::index`], which must be below [`Html::node_count`].
    pub fn node(&self, index: usize) -> Node<'_> {
        Node { html: self, index: index as u32 }
    }

    /// Makes a link absolute. It stays as it is if it is malformed or the address is unknown.
    pub fn resolve(&self, link: &str) -> String {
        let mut url = String::new();
        self.base.resolve(link, &mut url);
        url
    }
}

/// An element or a piece of text.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(crate) html: &'a Html<'a>,
    index: u32,
}

impl<'a> Node<'a> {
    #[inline]
    pub(crate) fn entry(self) -> &'a Entry {
        &self.html.entries[self.index as usize]
    }

    fn at(self, index: u32) -> Option<Self> {
        (index != NONE).then_some(Self { index, ..self })
    }

    /// The node's place in document order.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The indices of the node and of its descendants.
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.index()..self.entry().end as usize
    }

    /// What the node is.
    #[inline]
    pub fn tag(self) -> Tag {
        self.entry().tag
    }

    /// Whether the node is an element, and not text.
    #[inline]
    pub fn is_element(self) -> bool {
        self.tag() != Tag::Text
    }

    /// The element's name: in lower case for HTML, as written for SVG and MathML, empty for text.
    pub fn name(self) -> &'a str {
        match self.tag() {
            tag if tag.has_custom_name() => {
                self.html.strings.get(self.html.attributes[self.entry().span.end as usize].name)
            }
            tag => tag.name(),
        }
    }

    /// A text node's own text, with its white space.
    #[inline(always)]
    pub fn as_text(self) -> Option<&'a str> {
        (!self.is_element()).then(|| self.html.strings.get(self.entry().span))
    }

    /// Whether this is a text node with more than white space.
    #[inline]
    pub fn has_words(self) -> bool {
        self.as_text().is_some_and(|it| {
            let rest = &it[scan::leading_space(it.as_bytes())..];
            rest.starts_with(|it: char| it.is_ascii_graphic()) || !rest.trim_start().is_empty()
        })
    }

    /// The length of a text node without the space around it, or zero if it is code or data.
    pub(crate) fn rendered_length(self) -> usize {
        let is_rendered = || self.parent().is_some_and(|it| !it.tag().is_unrendered());
        self.as_text().filter(|_| is_rendered()).map_or(0, |it| it.trim_ascii().len())
    }

    /// All text inside, exactly as parsed. This is how to read a `<script>`.
    pub fn raw_text(self) -> String {
        self.subtree().filter_map(Node::as_text).collect()
    }

    /// The text inside on one line, without scripts and styles. Hidden text is included.
    pub fn text(self) -> String {
        write::one_line(self, None)
    }

    #[inline]
    pub(crate) fn attribute_spans(self) -> &'a [Attribute] {
        if self.is_element() { &self.html.attributes[self.entry().span.range()] } else { &[] }
    }

    /// False if the element surely has none of these attributes.
    #[inline(always)]
    pub(crate) fn may_have<const N: usize>(self, names: [&str; N]) -> bool {
        let bit = |name: &str| name_bit(name.bytes().next().unwrap_or(0), name.len());
        self.entry().names & names.into_iter().fold(0, |bits, it| bits | bit(it)) != 0
    }

    /// An attribute's value.
    #[inline(always)]
    pub fn attr(self, name: &str) -> Option<&'a str> {
        if !self.may_have([name]) {
            return None;
        }
        self.html.strings.attribute(&self.html.attributes[self.entry().span.range()], name)
    }

    /// Whether an attribute has this value, in any case.
    #[inline(always)]
    pub fn attr_is(self, name: &str, value: &str) -> bool {
        self.attr(name).is_some_and(|it| it.trim_ascii().eq_ignore_ascii_case(value))
    }

    /// Whether an attribute's value holds one of `words`, in any case.
    #[inline]
    pub fn attr_holds(self, name: &str, words: &[&str]) -> bool {
        self.attr(name).is_some_and(|it| scan::mentions(it, words))
    }

    /// Whether the attributes are few and short enough to be read again for each descendant.
    pub(crate) fn is_brief(self) -> bool {
        self.attribute_spans().len() <= 64 && self.attr("class").is_none_or(|it| it.len() <= 2048)
    }

    /// The attributes as written: names keep their case, and a repeated name is repeated.
    pub fn attrs(self) -> impl ExactSizeIterator<Item = (&'a str, &'a str)> {
        let strings = &self.html.strings;
        self.attribute_spans().iter().map(|it| (strings.get(it.name), strings.get(it.value)))
    }

    /// An attribute's value as an absolute URL. See [`Html::resolve`].
    pub fn url(self, name: &str) -> Option<String> {
        self.attr(name).map(|link| self.html.resolve(link))
    }

    /// The words of the `class` attribute.
    pub fn classes(self) -> impl Iterator<Item = &'a str> {
        scan::words(self.attr("class").unwrap_or_default())
    }

    /// Whether the element has this class.
    pub fn has_class(self, name: &str) -> bool {
        self.classes().any(|class| class == name)
    }

    /// The element that holds this node.
    pub fn parent(self) -> Option<Self> {
        self.at(self.entry().parent)
    }

    /// The parent, its parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// The elements and text directly inside.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let end = self.entry().end;
        let inside = move |index| (index < end).then_some(Self { index, ..self });
        std::iter::successors(inside(self.index + 1), move |node| inside(node.entry().end))
    }

    /// The elements directly inside.
    pub fn child_elements(self) -> impl Iterator<Item = Self> {
        self.children().filter(|node| node.is_element())
    }

    /// The node that follows in the same parent.
    pub fn next_sibling(self) -> Option<Self> {
        let index = self.entry().end;
        (index < self.parent()?.entry().end).then_some(Self { index, ..self })
    }

    /// The node that comes before in the same parent.
    pub fn previous_sibling(self) -> Option<Self> {
        self.at(self.entry().previous)
    }

    /// The element that follows in the same parent.
    pub fn next_element(self) -> Option<Self> {
        std::iter::successors(self.next_sibling(), |it| it.next_sibling())
            .find(|it| it.is_element())
    }

    /// The element that comes before in the same parent.
    pub fn previous_element(self) -> Option<Self> {
        std::iter::successors(self.previous_sibling(), |it| it.previous_sibling())
            .find(|it| it.is_element())
    }

    /// The node and everything inside it, in document order.
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.index..self.entry().end).map(move |index| Self { index, ..self })
    }

    /// The nodes of the subtree that have this tag.
    pub fn find_all(self, tag: Tag) -> impl Iterator<Item = Self> {
        let found = memchr::memchr_iter(tag as u8, &self.html.tags[self.range()]);
        found.map(move |offset| Self { index: self.index + offset as u32, ..self })
    }

    /// The first node of the subtree that has this tag.
    pub fn find(self, tag: Tag) -> Option<Self> {
        self.find_all(tag).next()
    }

    /// Whether `other` is this node or inside it.
    pub fn contains(self, other: Self) -> bool {
        self.range().contains(&other.index())
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.html, other.html)
    }
}

impl Eq for Node<'_> {}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_text() {
            Some(text) => f.write_str(text),
            None => write!(f, "<{}>", self.name()),
        }
    }
}
