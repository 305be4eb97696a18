//! What each element becomes.

use super::Writer;
use super::blocks::Break;
use super::boundary::{Boundary, Separator, is_currency, may_continue_price};
use super::inline::Kind;
use crate::Node;
use crate::Tag::*;
use crate::layout;
use crate::scan::{contains_trigram, leading_space, mentions};

/// What to do at the end of an element.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Inline,
    Link,
    Heading,
    List,
    Container,
    Space,
    Break(Break),
    Text(&'static str),
}

impl<'a> Writer<'_, 'a> {
    pub(super) fn write(&mut self, root: Node<'a>) {
        let mut rest = root.range();
        while let Some(index) = rest.next() {
            if self.endings.last().is_some_and(|it| it.0 <= index) {
                self.leave(index);
            }
            let (node, is_root) = (root.html.node(index), index == root.index());
            match node.as_text() {
                _ if !self.view.shows(node) && !is_root => rest.start = node.range().end,
                Some(text) if index < self.keeps_lines_until => self.lines(text),
                Some(text) => self.write_text_node(node, text),
                None if self.view.flags[index] & layout::TAB != 0
                    && !is_root
                    && !self.enter_tab_part(node, root) =>
                {
                    rest.start = node.range().end
                }
                None if self.enter(node, is_root) => {}
                None => rest.start = node.range().end,
            }
        }
        self.leave(rest.end);
        self.finish_line();
    }

    #[inline(always)]
    fn write_text_node(&mut self, node: Node<'a>, text: &str) {
        // Most text nodes are only indentation.
        let indent = leading_space(text.as_bytes());
        self.owes_space |= indent > 0;
        if indent < text.len() {
            self.write_words(node, &text[indent..]);
        }
    }

    #[inline(never)]
    fn write_words(&mut self, node: Node<'a>, text: &str) {
        let is_spaced = self.owes_space || self.owed != Break::None;
        if let Some(left) = self.last_text.replace(node)
            && self.in_line
            && (!is_spaced || may_continue_price(text))
        {
            match (Boundary { view: self.view, left, right: node })
                .get_separator(&self.out, is_spaced)
            {
                Separator::Default => {}
                Separator::Space => self.owes_space = true,
                Separator::Price(separator) => {
                    (self.owed, self.owes_space) = (Break::None, false);
                    self.out.push_str(separator);
                }
            }
        }
        self.words(text);
    }

    #[inline(never)]
    fn lines(&mut self, text: &str) {
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                self.line_break();
            }
            self.text(line);
        }
    }

    #[inline(always)]
    fn end_with(&mut self, node: Node, ending: Ending) {
        self.endings.push((node.range().end, ending));
    }

    #[inline(always)]
    fn surround(&mut self, node: Node, wanted: Break) {
        self.owe(wanted);
        self.end_with(node, Ending::Break(wanted));
    }

    fn set_apart(&mut self, node: Node) {
        self.owes_space = true;
        self.end_with(node, Ending::Space);
    }

    fn emphasise(&mut self, kind: Kind, node: Node<'a>) {
        if self.push_inline(kind, node) {
            self.end_with(node, Ending::Inline);
        }
    }

    /// Returns false if the element's content is not to be walked.
    #[inline(always)]
    fn enter(&mut self, node: Node<'a>, is_root: bool) -> bool {
        let tag = node.tag();
        if !matches!(tag, Span | Div | P | Other) {
            return self.enter_special(node, is_root);
        }
        let class = node.attr("class").unwrap_or_default();
        if self.write_rendered_math(node, class) {
            return false;
        }
        // Doxygen's listings have no `<pre>`.
        if class == "fragment"
            && node.child_elements().next().is_some_and(|it| it.has_class("line"))
        {
            self.code_block(node);
            return false;
        }
        if node.attr("style").is_some_and(|style| {
            contains_trigram(style, *b"pre") && mentions(style, &["space:pre", "space: pre"])
        }) {
            self.keeps_lines_until = self.keeps_lines_until.max(node.range().end);
        }
        if tag.is_block() {
            if self.line_prefix.0 == self.out.len() && node.index() < self.line_prefix.1 {
                self.end_with(node, Ending::Break(Break::Blank));
            } else {
                self.surround(node, Break::Blank);
            }
        } else if node.attr_holds("role", &["cell", "header", "listitem"]) {
            self.set_apart(node);
        } else if !self.owes_space {
            self.owes_space = is_set_apart(node);
        }
        if node.may_have(["aria-checked"]) {
            self.write_aria_state(node);
        }
        true
    }

    #[inline(never)]
    fn enter_special(&mut self, node: Node<'a>, is_root: bool) -> bool {
        let tag = node.tag();
        match tag {
            A => return self.enter_link(node),
            B | Strong => self.emphasise(Kind::Strong, node),
            I | Em | Cite => self.emphasise(Kind::Italic, node),
            S | Del | Strike => self.emphasise(Kind::Struck, node),
            Sup | Sub => self.enter_script(node),
            Q => {
                self.text("“");
                self.end_with(node, Ending::Text("”"));
            }
            Rp => return false,
            Rt => {
                self.text("(");
                self.end_with(node, Ending::Text(")"));
            }
            Br => self.line_break(),
            H1 | H2 | H3 | H4 | H5 | H6 => self.enter_heading(node),
            Ul | Ol | Menu | Dir => {
                let is_loose = node.parent().is_some_and(|it| matches!(it.tag(), Ul | Ol));
                if is_loose && self.reopen_item() {
                    self.end_with(node, Ending::Container);
                }
                self.open_list(node);
                self.end_with(node, Ending::List);
            }
            Li if !is_root => {
                self.end_with(node, Ending::Break(Break::Blank));
                if self.open_item(node) {
                    self.end_with(node, Ending::Container);
                }
            }
            Blockquote => {
                self.surround(node, Break::Blank);
                if self.is_markdown && !self.is_flat() && self.open_container("> ".into()) {
                    self.end_with(node, Ending::Container);
                }
            }
            Dt | Summary | Legend => {
                self.surround(node, Break::Blank);
                if node.subtree().take(8).all(|it| it.tag().heading_level().is_none()) {
                    self.emphasise(Kind::Strong, node);
                }
            }
            Hr if self.is_markdown && !self.is_flat() && self.containers.is_empty() => {
                let divides_something = !self.out.is_empty() && !self.out.ends_with("\n---");
                if divides_something {
                    self.verbatim_block(["---"]);
                }
            }
            Pre | Listing | Xmp | Plaintext => {
                self.code_block(node);
                return false;
            }
            Code | Kbd | Samp | Tt => return self.enter_code(node),
            Table if !self.is_flat() && self.write_table(node) => return false,
            Thead | Tbody | Tfoot if is_root && self.write_table(node) => return false,
            Tr if is_root => {
                self.write_row(node);
                return false;
            }
            Td | Th if self.is_gutter_cell(node) => return false,
            Td | Th if self.is_flat() => self.set_apart(node),
            Button | Label | SelectOption => {
                self.set_apart(node);
                self.write_aria_state(node);
            }
            Math | Script => {
                self.write_math(node);
                return false;
            }
            Img | Input | Select | Textarea | Iframe | Frame | Video | Audio | Embed => {
                self.write_embedded(node);
                return false;
            }
            Foreign if node.name() == "text" => self.set_apart(node),
            Foreign if matches!(node.name(), "style" | "script") => return false,
            Noscript if !self.view.sanitised => self.set_apart(node),
            _ if tag.is_unrendered() => return is_root,
            _ if tag.is_block() => self.surround(node, Break::Blank),
            _ => {}
        }
        true
    }

    /// Ends the elements that the node with this index is past.
    #[inline(never)]
    fn leave(&mut self, index: usize) {
        while let Some((_, ending)) = self.endings.pop_if(|it| it.0 <= index) {
            match ending {
                Ending::Inline => self.pop_inline(),
                Ending::Link => {
                    self.label_empty_link();
                    self.pop_inline();
                }
                Ending::Heading => {
                    if self.owed == Break::None {
                        self.finish_line();
                    }
                    self.heading = 0;
                    self.owe(Break::Blank);
                }
                Ending::List => self.close_list(),
                Ending::Container => _ = self.containers.pop(),
                Ending::Space => self.owes_space = true,
                Ending::Break(wanted) => self.owe(wanted),
                Ending::Text(text) => self.text(text),
            }
        }
    }

    fn enter_heading(&mut self, node: Node<'a>) {
        self.owe(Break::Blank);
        if self.heading == 0 {
            self.finish_line();
            self.heading = node.tag().heading_level().unwrap_or(1);
            self.end_with(node, Ending::Heading);
        }
        if let Some((link, _)) = self.card.take_if(|it| it.1 == node)
            && self.push_link(link)
        {
            self.end_with(node, Ending::Inline);
        }
    }

    fn enter_link(&mut self, node: Node<'a>) -> bool {
        if node.range().len() <= 4 && node.attr("href").is_some_and(|it| it.starts_with('#')) {
            // A heading's link to itself, or a note's link back.
            let mut texts = self.view.nodes(node).filter_map(Node::as_text);
            let is_mark = |it: &str| {
                it.trim().chars().all(|it| "#¶§🔗↩↑^\u{200b}\u{fe0e}\u{fe0f}".contains(it))
            };
            if texts.all(is_mark) && node.find(Img).is_none() {
                self.owes_space |= node.raw_text().contains(' ');
                return false;
            }
        }
        let is_title = |it: &Node<'a>| {
            it.tag().heading_level().is_some() && self.view.nodes(*it).any(Node::has_words)
        };
        let is_to_itself =
            self.heading > 0 && node.attr("href").is_some_and(|it| it.starts_with('#'));
        match self.view.nodes(node).take(200).find(is_title) {
            Some(heading) => self.card = Some((node, heading)),
            None if !is_to_itself && self.push_link(node) => self.end_with(node, Ending::Link),
            None => {}
        }
        true
    }

    /// Marks a superscript or subscript, unless it reads well without, as `1st` and `[2]` do.
    fn enter_script(&mut self, node: Node<'a>) {
        let text: String = self.view.nodes(node).take(8).filter_map(Node::as_text).collect();
        let text = text.trim();
        let has_link = self.is_markdown && node.subtree().take(4).any(|it| it.tag() == A);
        let first_text = self.view.nodes(node).take(8).find(|inner| inner.has_words());
        let continues_price = self.last_text.zip(first_text).is_some_and(|(left, right)| {
            Boundary { view: self.view, left, right }.get_price_separator(&self.out).is_some()
        });
        if has_link
            || continues_price
            || text.starts_with(is_currency)
            || text.starts_with(['[', '®', '™', '©', '*', '†'])
            || matches!(text, "" | "st" | "nd" | "rd" | "th")
        {
            return;
        }
        if self.is_markdown {
            self.emphasise(
                if node.tag() == Sup { Kind::Superscript } else { Kind::Subscript },
                node,
            );
        } else if is_numerator(node) {
            self.owes_space |= self.out.ends_with(|it: char| it.is_ascii_digit());
        } else if node.tag() == Sup || self.out.ends_with(|it: char| it.is_ascii_digit()) {
            self.text(if node.tag() == Sup { "^" } else { "_" });
            if !text.trim_start_matches(['-', '−']).chars().all(char::is_alphanumeric) {
                self.text("(");
                self.end_with(node, Ending::Text(")"));
            }
        }
    }
}

/// Whether a superscript starts a fraction, as in `<sup>1</sup>/<sub>2</sub>`.
fn is_numerator(node: Node) -> bool {
    node.next_sibling().is_some_and(|slash| {
        matches!(slash.as_text(), Some("/" | "⁄"))
            && slash.next_sibling().is_some_and(|it| it.tag() == Sub)
    })
}

/// Whether a span follows another directly, with classes that suggest boxes.
fn is_set_apart(node: Node) -> bool {
    let Some(before) = node.previous_sibling().filter(|it| it.tag() == node.tag() || it.tag() == A)
    else {
        return false;
    };
    let last = before.subtree().next_back().and_then(Node::as_text).unwrap_or_default();
    let first = node.subtree().take(4).find_map(Node::as_text).unwrap_or_default();
    let ends_word = last.len() > 2
        && last.ends_with(|it: char| {
            it.is_ascii_lowercase() || it.is_ascii_digit() || matches!(it, ':' | ')')
        });
    let starts_word = first.len() > 1
        && first.starts_with(|it: char| {
            it.is_ascii_uppercase()
                || it == '$'
                || (it.is_ascii_digit()
                    && !last.ends_with(|it: char| it.is_ascii_digit() || it == ':'))
        });
    ends_word && starts_word && node.attr("class").or(before.attr("class")).is_some()
}
