//! Lines and what holds them: breaks, indentation, lists and quotations.

use super::Writer;
use crate::layout::ListStyle;
use crate::{Node, Tag};

/// Deeper lists and quotations are not indented further, since every line pays for each level.
const MAX_CONTAINERS: usize = 12;

/// What separates the next content from the last. A stronger break replaces a weaker.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Break {
    None,
    /// A new line in the same paragraph.
    Line,
    /// A new line that starts a block, such as a list item.
    Item,
    Blank,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Blocks,
    /// A table cell, which Markdown keeps on one line.
    Cell,
}

/// A list item or a quotation.
pub(super) struct Container {
    /// What starts its first line.
    marker: String,
    is_started: bool,
}

#[derive(Clone, Copy)]
pub(super) struct List {
    /// The next item's number, in a list that counts.
    number: Option<i64>,
    step: i64,
    style: ListStyle,
    /// Whether its last marker was a bullet.
    has_bullets: bool,
    /// The width of its last marker.
    marker_width: usize,
    /// Two lists in a row stay two only if their markers differ.
    is_alternate: bool,
    has_content: bool,
    depth: usize,
}

impl<'a> Writer<'_, 'a> {
    #[inline]
    pub(super) fn owe(&mut self, wanted: Break) {
        if self.heading > 0 {
            self.owes_space = true;
        } else if wanted > self.owed {
            self.owed = wanted;
        }
    }

    pub(super) fn line_break(&mut self) {
        if self.is_in_link() {
            self.owes_space = true;
        } else {
            self.owe(if self.owed == Break::Line { Break::Blank } else { Break::Line });
        }
    }

    /// Pays what is owed before content: the break or the space, and any opening markers.
    #[inline]
    pub(super) fn begin_content(&mut self) {
        self.begin_spaced();
        if self.inlines.last().is_some_and(|it| !it.is_written()) {
            self.open_inlines();
        }
    }

    #[inline]
    pub(super) fn begin_spaced(&mut self) {
        if self.owed != Break::None || !self.in_line {
            self.start_line();
            self.in_line = true;
        } else if self.owes_space {
            self.out.push(' ');
        }
        self.owes_space = false;
    }

    fn start_line(&mut self) {
        self.finish_line();
        let owed = std::mem::replace(&mut self.owed, Break::None);
        if !self.out.is_empty() {
            match (self.flow, owed) {
                (Flow::Cell, _) => self.out.push_str(if self.is_markdown { "<br>" } else { " " }),
                (_, Break::Line) if self.is_markdown => self.out.push_str("  \n"),
                (_, Break::Blank) => {
                    self.out.push('\n');
                    self.blank_line();
                    self.out.push('\n');
                }
                _ => self.out.push('\n'),
            }
        }
        for container in &mut self.containers {
            if !std::mem::replace(&mut container.is_started, true) || container.marker == "> " {
                self.out.push_str(&container.marker);
            } else if self.flow == Flow::Blocks {
                self.out.extend(std::iter::repeat_n(' ', container.marker.len()));
            }
        }
        for list in self.lists.iter_mut().rev().take(MAX_CONTAINERS) {
            list.has_content |= list.depth < self.containers.len();
        }
        if self.heading > 0 && self.is_markdown && self.flow == Flow::Blocks {
            self.out.push_str(&"###### "[6 - self.heading..]);
        }
        self.line_start = self.out.len();
    }

    /// Continues the open quotations across an empty line.
    fn blank_line(&mut self) {
        let Some(last) = self.containers.iter().rposition(|it| it.is_started && it.marker == "> ")
        else {
            return;
        };
        for container in &self.containers[..last] {
            match container.marker.as_str() {
                "> " => self.out.push_str("> "),
                marker => self.out.extend(std::iter::repeat_n(' ', marker.len())),
            }
        }
        self.out.push('>');
    }

    pub(super) fn finish_line(&mut self) {
        if std::mem::take(&mut self.in_line) {
            self.close_inlines();
            self.settle_emphasis();
            if self.is_markdown && self.flow == Flow::Blocks {
                self.escape_line();
            }
        }
    }

    /// Writes lines that need no escaping as a block of their own.
    pub(super) fn verbatim_block<'l>(&mut self, lines: impl IntoIterator<Item = &'l str>) {
        self.owe(Break::Blank);
        for line in lines {
            if line.is_empty() {
                self.out.push('\n');
                self.blank_line();
            } else {
                self.write_verbatim_line(line);
            }
        }
        self.owe(Break::Blank);
    }

    pub(super) fn write_verbatim_line(&mut self, line: &str) {
        self.start_line();
        self.out.push_str(line);
    }

    /// Whether only inline content can be written here.
    pub(super) fn is_flat(&self) -> bool {
        self.flow == Flow::Cell || self.heading > 0
    }

    /// Returns false if no container was opened.
    pub(super) fn open_container(&mut self, marker: String) -> bool {
        let fits = self.containers.len() < MAX_CONTAINERS && self.heading == 0;
        if fits {
            self.containers.push(Container { marker, is_started: false });
        }
        fits
    }

    pub(super) fn open_list(&mut self, node: Node<'a>) {
        let items = || node.children().filter(|it| it.tag() == Tag::Li).count() as i64;
        let is_reversed = node.attr("reversed").is_some();
        let style = self.get_list_style(node);
        let number = (node.tag() == Tag::Ol || style.is_some()).then(|| {
            number_in(node, "start").unwrap_or_else(|| if is_reversed { items() } else { 1 })
        });
        let style = style.unwrap_or(ListStyle::Decimal);
        let has_bullets = number.is_none_or(|number| style.uses_letters(number));
        let depth = self.containers.len();
        let is_alternate = self.last_list.is_some_and(|(last, end)| {
            let is_adjacent = end == self.out.len() && last.depth == depth;
            is_adjacent && last.has_bullets == has_bullets && !last.is_alternate
        });
        if self.lists.is_empty() {
            self.owe(Break::Blank);
        } else if self.in_line && self.heading == 0 {
            self.owed = Break::Item;
        }
        let step = if is_reversed { -1 } else { 1 };
        let is_alternate =
            is_alternate && self.is_markdown && self.containers.iter().all(|it| it.is_started);
        self.lists.push(List {
            number,
            step,
            style,
            has_bullets,
            marker_width: 2,
            is_alternate,
            has_content: false,
            depth,
        });
    }

    /// The numbering that CSS or the `type` attribute gives a list or an item.
    fn get_list_style(&self, node: Node) -> Option<ListStyle> {
        ListStyle::from_flags(self.view.flags[node.index()])
            .or_else(|| ListStyle::from_attribute(node.attr("type")?))
    }

    /// Writes a marker that belongs on one line with the first paragraph before node `scope_end`.
    pub(super) fn write_line_prefix(&mut self, marker: &str, scope_end: usize) {
        self.begin_spaced();
        self.out.push_str(marker);
        (self.line_prefix, self.owes_space, self.last_text) =
            ((self.out.len(), scope_end), true, None);
    }

    pub(super) fn close_list(&mut self) {
        if let Some(list) = self.lists.pop().filter(|it| it.has_content) {
            self.finish_line();
            self.last_list = Some((list, self.out.len()));
        }
        self.owe(Break::Blank);
    }

    /// Returns false if no container was opened.
    pub(super) fn open_item(&mut self, node: Node) -> bool {
        let (mut marker, mut letters) = ("- ".to_owned(), None);
        let own_style = self.get_list_style(node);
        if let Some(list) = self.lists.last_mut() {
            if list.is_alternate {
                marker.replace_range(..1, "*");
            }
            if let Some(next) = &mut list.number {
                let number = number_in(node, "value").unwrap_or(*next);
                *next = number + list.step;
                let style = own_style.unwrap_or(list.style);
                let label = style.format_number(number.max(0));
                // CommonMark counts only in digits, so letters follow a bullet.
                list.has_bullets = self.is_markdown && style.uses_letters(number);
                if list.has_bullets {
                    letters = Some(label + ".");
                } else {
                    marker = label + if list.is_alternate { ") " } else { ". " };
                }
            }
            list.marker_width = marker.len();
            if list.has_content && self.heading == 0 {
                self.owed = Break::Item;
            } else if !matches!(marker.as_str(), "- " | "* " | "1. " | "1) ") {
                // Only a list that starts at one may follow text directly.
                self.owe(Break::Blank);
            }
        }
        self.owe(Break::Item);
        let is_open = self.open_container(marker);
        if let Some(letters) = letters {
            self.write_line_prefix(&letters, node.range().end);
        }
        is_open
    }

    /// Indents a list that stands directly in a list as if the item before it held it.
    pub(super) fn reopen_item(&mut self) -> bool {
        let Some(list) =
            self.lists.last().filter(|it| it.has_content && it.depth == self.containers.len())
        else {
            return false;
        };
        self.open_container(" ".repeat(list.marker_width))
    }
}

/// CommonMark allows nine digits.
fn number_in(node: Node, name: &str) -> Option<i64> {
    node.attr(name)?.trim().parse().ok().filter(|it| (-99_999_999..=99_999_999).contains(it))
}
