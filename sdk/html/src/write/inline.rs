//! Emphasis and links. Neither can span lines in Markdown, so they close at the end of each.

use super::Writer;
use super::blocks::Break;
use crate::Node;
use crate::address::is_safe;
use crate::scan::byte_set;

/// A link around several pictures is written on each, unless its address is longer.
const MAX_REPEATED_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Strong,
    Italic,
    Struck,
    Superscript,
    Subscript,
    Link,
}

impl Kind {
    /// The Markdown delimiter, if there is one, and the name of the element that can stand for it.
    fn markers(self) -> (&'static str, &'static str) {
        match self {
            Self::Strong => ("**", "strong"),
            Self::Italic => ("*", "em"),
            Self::Struck => ("~~", "del"),
            Self::Superscript => ("", "sup"),
            Self::Subscript => ("", "sub"),
            Self::Link => ("", ""),
        }
    }
}

/// An open inline element.
pub(super) struct Inline<'a> {
    kind: Kind,
    node: Node<'a>,
    /// Where its opening marker is on the current line.
    written_at: Option<usize>,
    /// A link around several blocks is written on the first that has text, not on each.
    is_spent: bool,
}

impl Inline<'_> {
    pub fn is_written(&self) -> bool {
        self.written_at.is_some()
    }
}

/// The places of a pair of delimiters.
pub(super) struct Emphasis {
    kind: Kind,
    open: usize,
    close: usize,
}

impl<'a> Writer<'_, 'a> {
    pub(super) fn is_in_link(&self) -> bool {
        self.inlines.iter().any(|it| it.kind == Kind::Link && !it.is_spent)
    }

    /// Returns false if the element adds nothing here.
    pub(super) fn push_inline(&mut self, kind: Kind, node: Node<'a>) -> bool {
        let is_redundant = self.inlines.iter().any(|it| it.kind == kind)
            || (kind == Kind::Strong && self.heading > 0);
        // Unmarked, struck text would read as if it still held.
        let is_marked = (self.is_markdown || kind == Kind::Struck) && !is_redundant;
        if is_marked {
            self.inlines.push(Inline { kind, node, written_at: None, is_spent: false });
        }
        is_marked
    }

    pub(super) fn pop_inline(&mut self) {
        self.close_inline(self.inlines.len() - 1);
        self.inlines.pop();
    }

    pub(super) fn open_inlines(&mut self) {
        for inline in self.inlines.iter_mut().filter(|it| it.written_at.is_none()) {
            let (delimiter, name) = inline.kind.markers();
            inline.written_at = Some(self.out.len());
            if inline.kind == Kind::Link {
                if !inline.is_spent {
                    escape_bang(&mut self.out);
                    inline.written_at = Some(self.out.len());
                    self.out.push('[');
                }
            } else if delimiter.is_empty() {
                self.out.extend(["<", name, ">"]);
            } else if let Some(last) = self
                .emphases
                .pop_if(|it| it.kind == inline.kind && it.close + delimiter.len() == self.out.len())
            {
                // `**a****b**` would not render, so the two become one.
                self.out.truncate(last.close);
                inline.written_at = Some(last.open);
            } else {
                self.out.push_str(delimiter);
            }
        }
    }

    pub(super) fn close_inlines(&mut self) {
        for index in (0..self.inlines.len()).rev() {
            self.close_inline(index);
        }
    }

    fn close_inline(&mut self, index: usize) {
        let inline = &mut self.inlines[index];
        let Some(open) = inline.written_at.take().filter(|_| !inline.is_spent) else { return };
        let (kind, node) = (inline.kind, inline.node);
        match kind.markers() {
            ("", "") => {
                let label = &self.out[open + 1..];
                let href = node.attr("href").unwrap_or_default();
                inline.is_spent = !(label.starts_with("![") && label.ends_with(')'))
                    || href.len() > MAX_REPEATED_BYTES
                    || !node.is_brief();
                let label_end = self.out.len();
                self.destination(href);
                // A link that shows its own address need not say it twice.
                let url = &self.out[label_end + 2..self.out.len() - 1];
                if *url == self.out[open + 1..label_end]
                    && (url.starts_with("http://") || url.starts_with("https://"))
                    && !url.contains(['*', '~', '\\'])
                {
                    self.out.truncate(label_end);
                    self.out.replace_range(open..=open, "<");
                    self.out.push('>');
                }
            }
            ("", name) => self.out.extend(["</", name, ">"]),
            (delimiter, _) => {
                self.emphases.push(Emphasis { kind, open, close: self.out.len() });
                self.out.push_str(delimiter);
            }
        }
    }

    /// Writes `](url)`.
    pub(super) fn destination(&mut self, link: &str) {
        self.out.push_str("](");
        let start = self.out.len();
        self.view.html.base.resolve(link, &mut self.out);
        let url = &self.out.as_bytes()[start..];
        if byte_set!(b' ' | b'(' | b')' | b'<' | b'>' | b'\\' | b'`' | b';').find(url) < url.len() {
            let url = self.out.split_off(start);
            let depth = url.bytes().try_fold(0_u8, |depth, byte| match byte {
                b'(' if depth < 3 => Some(depth + 1),
                b'(' => None,
                b')' => depth.checked_sub(1),
                _ => Some(depth),
            });
            for (index, character) in url.char_indices() {
                match character {
                    ' ' => self.out.push_str("%20"),
                    '(' | ')' if depth == Some(0) => self.out.push(character),
                    '&' if !starts_reference(&url[index + 1..]) => self.out.push('&'),
                    '(' | ')' | '<' | '>' | '\\' | '`' | '&' => self.out.extend(['\\', character]),
                    _ => self.out.push(character),
                }
            }
        }
        self.out.push(')');
    }

    /// Opens a link. Returns false if it leads nowhere.
    pub(super) fn push_link(&mut self, node: Node<'a>) -> bool {
        let href = node.attr("href").unwrap_or_default().trim_ascii();
        // Browsers ignore tabs and line breaks inside a scheme.
        let leads_on = !matches!(href, "" | "#")
            && (href.starts_with(['/', '#'])
                || href.starts_with("http")
                || is_safe(&self.view.html.resolve(href)));
        // Links side by side are usually set apart by a style sheet.
        self.owes_space |= node
            .previous_sibling()
            .is_some_and(|it| it.tag() == node.tag() && it.attr("href") != node.attr("href"));
        leads_on && self.push_inline(Kind::Link, node)
    }

    /// Names a link that has only an icon by its label, if it has one.
    pub(super) fn label_empty_link(&mut self) {
        let Some(link) = self.inlines.last().filter(|it| !it.is_written() && !it.is_spent) else {
            return;
        };
        let node = link.node;
        let is_elsewhere = node.attr("href").is_some_and(|it| !it.starts_with('#'));
        let has_picture = self.view.nodes(node).any(|it| it.tag() == crate::Tag::Img);
        if let Some(label) =
            node.attr("aria-label").or(node.attr("title")).filter(|_| is_elsewhere && !has_picture)
        {
            self.owes_space |= self.owed == Break::None;
            self.text(label);
        }
    }

    /// Replaces with tags the delimiters that CommonMark would not take as emphasis, as in `**(a)**b`.
    pub(super) fn settle_emphasis(&mut self) {
        if self.emphases.is_empty() || !self.is_markdown {
            return self.emphases.clear();
        }
        let line = &self.out[self.line_start..];
        let mut swaps = Vec::new();
        for Emphasis { kind, open, close } in self.emphases.drain(..) {
            let (open, close) = (open - self.line_start, close - self.line_start);
            let delimiter = kind.markers().0;
            if !flanks(line, open, delimiter, true) || !flanks(line, close, delimiter, false) {
                swaps.extend([(open, kind, "<"), (close, kind, "</")]);
            }
        }
        if swaps.is_empty() {
            return;
        }
        // A tag changes what its neighbours touch, but only to punctuation, which they were beside.
        swaps.sort_unstable_by_key(|it| it.0);
        let line = self.out.split_off(self.line_start);
        let mut copied = 0;
        for (place, kind, bracket) in swaps {
            let (delimiter, name) = kind.markers();
            self.out.extend([&line[copied..place], bracket, name, ">"]);
            copied = place + delimiter.len();
        }
        self.out.push_str(&line[copied..]);
    }
}

/// Keeps a `!` from making an image of the link that follows.
pub(super) fn escape_bang(out: &mut String) {
    if out.ends_with('!') {
        out.insert(out.len() - 1, '\\');
    }
}

fn starts_reference(text: &str) -> bool {
    text.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '#').starts_with(';')
}

/// Whether the delimiter at `place` is sure to open emphasis, or else to close it.
fn flanks(line: &str, place: usize, delimiter: &str, opens: bool) -> bool {
    let mark = delimiter.as_bytes()[0] as char;
    let (before, after) = (&line[..place], &line[place + delimiter.len()..]);
    let mut head = before.trim_end_matches(mark);
    if head.ends_with('\\') && head.len() < before.len() {
        head = &before[..=head.len()];
    }
    let tail = after.trim_start_matches(mark);
    let (previous, next) = (head.chars().next_back(), tail.chars().next());
    let (inner, outer) = if opens { (next, previous) } else { (previous, next) };
    let is_word = |it: Option<char>| it.is_some_and(char::is_alphanumeric);
    let is_gap = outer.is_none_or(|it| {
        it == ' ' || it.is_ascii_punctuation() || "“”‘’«»–—…，。、：；！？（）「」".contains(it)
    });
    let is_alone = head.len() == before.len() && tail.len() == after.len();
    // Beside another delimiter, only an edge of a word is certain.
    if is_alone {
        is_word(inner) || is_gap
    } else {
        outer.is_none_or(|it| it == ' ') || (is_word(inner) && is_gap)
    }
}
