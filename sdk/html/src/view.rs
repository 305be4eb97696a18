//! A choice of a document's nodes, and the formats to write it in.

use std::sync::Arc;

use serde::Deserialize;

use crate::layout::{BLOCK, INLINE, SHOWN, TAB};
use crate::{Html, Match, Node, Tag, visibility, write};

/// An output format. Options name it in lower case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// CommonMark with tables, strikethrough, task lists and `$` math.
    #[default]
    Markdown,
    /// Paragraphs, list markers and table rows, with no other markup.
    Text,
    /// HTML.
    Html,
}

impl Format {
    /// The media type of the output.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Markdown => "text/markdown",
            Self::Text => "text/plain",
            Self::Html => "text/html",
        }
    }
}

/// The nodes of a document that are to be written.
#[derive(Clone)]
pub struct View<'a> {
    pub(crate) html: &'a Html<'a>,
    /// For each node, the bits of [`crate::layout`].
    pub(crate) flags: Vec<u8>,
    pub(crate) sanitised: bool,
    /// Whether a style sheet that is not at hand may lay out the elements.
    pub(crate) has_linked_styles: bool,
    /// Sorted by panel.
    pub(crate) tabs: Arc<[Tab]>,
    /// Each label's index with its panel's, sorted.
    pub(crate) tab_labels: Arc<[(usize, usize)]>,
}

/// A tab, by the indices of its nodes.
pub(crate) struct Tab {
    pub label: usize,
    pub panel: usize,
    /// The label's visible text.
    pub text: String,
}

impl<'a> View<'a> {
    /// Every node. HTML is written as it was parsed, scripts included.
    pub fn all(html: &'a Html<'a>) -> Self {
        let mut view = Self { sanitised: false, ..Self::visible(html) };
        view.show(html.root());
        view
    }

    /// What a reader sees in the body, or can open with a click. HTML is written sanitised.
    pub fn visible(html: &'a Html<'a>) -> Self {
        let mut view = Self {
            html,
            flags: vec![SHOWN; html.node_count()],
            sanitised: true,
            has_linked_styles: false,
            tabs: Arc::default(),
            tab_labels: Arc::default(),
        };
        visibility::resolve_styles(&mut view);
        view
    }

    pub(crate) fn set_tabs(&mut self, tabs: Vec<Tab>) {
        let mut labels: Vec<_> = tabs.iter().map(|tab| (tab.label, tab.panel)).collect();
        labels.sort_unstable();
        for &(label, _) in &labels {
            self.flags[label] |= TAB;
        }
        (self.tabs, self.tab_labels) = (tabs.into(), labels.into());
    }

    /// Whether the element is laid out as a block: by its tag, by the page's own `display`, `float`
    /// or `position`, or as an item of a flex or grid container. It takes constant time.
    ///
    /// A style that cannot move text to another line is not evaluated, such as that of an image or
    /// of a link that is all the content of a block.
    ///
    /// ```
    /// use scrapehost_html::{Html, View};
    ///
    /// let html = Html::parse("<style>.row{display:flex}</style><p class=row><b>3</b><b>18</b></p><i>x</i>");
    /// let view = View::visible(&html);
    /// assert!(view.is_block(html.select("b")?[0]));
    /// assert!(!view.is_block(html.select("i")?[0]));
    /// # Ok::<(), scrapehost_html::SelectorError>(())
    /// ```
    #[inline]
    pub fn is_block(&self, node: Node) -> bool {
        let flags = self.flags[node.index()];
        flags & BLOCK != 0 || (flags & INLINE == 0 && node.tag().is_block())
    }

    /// Whether the node is in the view.
    #[inline]
    pub fn shows(&self, node: Node) -> bool {
        self.flags[node.index()] & SHOWN != 0
    }

    /// Takes a node and its descendants out of the view.
    pub fn hide(&mut self, node: Node) {
        self.flags[node.range()].iter_mut().for_each(|flags| *flags &= !SHOWN);
    }

    /// Puts a node and its descendants in the view.
    pub(crate) fn show(&mut self, node: Node) {
        self.flags[node.range()].iter_mut().for_each(|flags| *flags |= SHOWN);
    }

    /// Takes out all but `nodes` and their ancestors. Descendants must be listed too.
    pub fn retain(&mut self, nodes: impl IntoIterator<Item = Node<'a>>) {
        let mut kept = vec![false; self.flags.len()];
        for node in nodes.into_iter().filter(|&node| self.shows(node)) {
            for node in std::iter::once(node).chain(node.ancestors()) {
                if std::mem::replace(&mut kept[node.index()], true) {
                    break;
                }
            }
        }
        for (flags, is_kept) in self.flags.iter_mut().zip(kept) {
            *flags = *flags & !SHOWN | if is_kept { SHOWN } else { 0 };
        }
    }

    /// The nodes of a subtree that are in the view, in document order.
    pub fn nodes(&self, root: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let mut rest = root.range();
        std::iter::from_fn(move || {
            loop {
                let node = root.html.node(rest.next()?);
                if self.shows(node) {
                    return Some(node);
                }
                // Nothing inside a hidden node is shown.
                rest.start = node.range().end;
            }
        })
    }

    /// Those of [`View::nodes`] that are `wanted`, and are not inside another that is.
    pub fn outermost(
        &self,
        root: Node<'a>,
        wanted: impl Fn(Node<'a>) -> bool,
    ) -> impl Iterator<Item = Node<'a>> {
        let mut end = 0;
        self.nodes(root).filter(move |&node| {
            let is_next = node.index() >= end && wanted(node);
            end = if is_next { node.range().end } else { end };
            is_next
        })
    }

    /// The text of a subtree on one line.
    pub fn text(&self, root: Node) -> String {
        write::one_line(root, Some(self))
    }

    /// Writes a subtree. The root is written even if it is hidden, as far as its content is not.
    pub fn write(&self, root: Node<'a>, format: Format) -> String {
        match format {
            Format::Html => write::markup(self, root),
            _ if matches!(root.tag(), Tag::Script | Tag::Style) => {
                write::clean(root.raw_text().trim())
            }
            _ => write::prose(self, root, format == Format::Markdown),
        }
    }

    /// As [`View::write`], but HTML comes without the root's own tags.
    pub fn write_inside(&self, root: Node<'a>, format: Format) -> String {
        if format != Format::Html {
            return self.write(root, format);
        }
        let children = root.children().filter(|it| self.shows(*it));
        children.map(|it| self.write(it, format)).collect::<String>().trim().to_owned()
    }

    /// Writes each match that is in the view. Text and attributes are the same in every format.
    ///
    /// Text that only a comment divides is one entry, and blank text is none.
    pub fn write_matches(&self, matches: &[Match<'a>], format: Format) -> Vec<String> {
        let is_text = |node: &Node| !node.is_element();
        let write = |found: &Match<'a>| match *found {
            Match::Element(node) => Some(self.write(node, format)),
            Match::Attribute(node, ref name, _)
                if name == "value" && node.attr_is("type", "password") =>
            {
                Some(String::new())
            }
            Match::Attribute(_, _, value) => Some(write::clean(value)),
            Match::Text(node) if node.previous_sibling().is_some_and(|it| is_text(&it)) => None,
            Match::Text(node) => {
                let run = std::iter::successors(Some(node), |it| it.next_sibling());
                let text: String = run.map_while(Node::as_text).collect();
                let is_verbatim = |it: Node| {
                    matches!(it.tag(), Tag::Pre | Tag::Script | Tag::Style | Tag::Textarea)
                };
                let text = if node.ancestors().any(is_verbatim) {
                    write::clean(&text)
                } else {
                    write::collapse(&text)
                };
                (!text.trim().is_empty()).then_some(text)
            }
        };
        let mut entries = Vec::with_capacity(matches.len());
        entries.extend(matches.iter().filter(|found| self.shows(found.node())).filter_map(write));
        entries
    }
}
