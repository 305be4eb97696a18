//! Code spans and code blocks, without the line numbers and buttons that highlighters add.

use super::Writer;
use super::blocks::Break;
use super::characters::{collapse, push_clean};
use super::walk::{Step, Walk};
use crate::scan::find_any;
use crate::{Node, Tag};

const GUTTER_CLASSES: &[&str] = &[
    "lineno",
    "linenos",
    "linenodiv",
    "line-number",
    "line-numbers",
    "line-numbers-rows",
    "linenumber",
    "line-num",
    "ln",
    "lnt",
    "gutter",
    "rouge-gutter",
    "blob-num",
    "hljs-ln-numbers",
    "crayon-nums",
    "react-syntax-highlighter-line-number",
    "cm-gutters",
    "CodeMirror-gutter-wrapper",
];

/// Whether the node is a line's number that links to its own line, as in rustdoc's source pages.
fn is_line_link(node: Node) -> bool {
    let is_number = |it: &&str| it.bytes().all(|it| it.is_ascii_digit());
    node.tag() == Tag::A
        && node.range().len() == 2
        && node.children().find_map(Node::as_text).filter(is_number).is_some_and(|number| {
            node.attr("id") == Some(number)
                && node.attr("href").and_then(|it| it.strip_prefix('#')) == Some(number)
        })
}

/// Doxygen puts the tooltips of a listing inside it.
fn is_tooltip(node: Node) -> bool {
    node.tag() == Tag::Div && node.has_class("ttc")
}

/// The language that a highlighter's classes name, on the block, in it or around it.
fn language(block: Node<'_>) -> Option<&str> {
    let inner = block.subtree().take(4).find(|it| it.tag() == Tag::Code);
    let mut places = inner.into_iter().chain([block]).chain(
        block
            .ancestors()
            .take(7)
            .take_while(|it| it.tag() != Tag::Body && it.is_brief())
            .enumerate()
            .filter_map(|(depth, it)| {
                (depth < 2 || it.attr_holds("class", &["highlight"])).then_some(it)
            }),
    );
    let name = places.find_map(|node| {
        let prefixes = ["language-", "lang-", "highlight-source-", "highlight-text-", "highlight-"];
        let prefixed = || {
            prefixes.iter().find_map(|prefix| node.classes().find_map(|it| it.strip_prefix(prefix)))
        };
        let after_marker = || {
            node.classes().skip_while(|it| !matches!(*it, "brush:" | "sourceCode" | "hljs")).nth(1)
        };
        node.attr("data-language")
            .or(node.attr("data-lang"))
            .or_else(prefixed)
            .or_else(after_marker)
            .or(node.attr("lang").filter(|_| node == block))
    })?;
    let name = name.trim_end_matches(';');
    let is_name = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"+#-_.".contains(&it));
    let is_vague = matches!(
        name,
        "none"
            | "default"
            | "plaintext"
            | "plain"
            | "text"
            | "undefined"
            | "en"
            | "auto"
            | "wrapper"
    );
    (is_name && !is_vague).then_some(name)
}

/// A run of backticks that is longer than any in `code`.
fn fence_for(code: &str, at_least: usize) -> String {
    let (mut longest, mut rest) = (0, code.as_bytes());
    while !rest.is_empty() {
        rest = &rest[find_any(rest, b"`")..];
        let run = rest.iter().take_while(|&&it| it == b'`').count();
        (longest, rest) = (longest.max(run), &rest[run..]);
    }
    "`".repeat(at_least.max(longest + 1))
}

impl<'a> Writer<'_, 'a> {
    fn is_gutter(&mut self, node: Node) -> bool {
        node.classes().any(|it| GUTTER_CLASSES.contains(&it)) && self.holds_only_numbers(node)
    }

    /// Goes on from the last search, so that nested elements share one.
    fn holds_only_numbers(&mut self, node: Node) -> bool {
        let (run, is_ended) = &mut self.numbers;
        if !run.contains(&node.index()) {
            (*run, *is_ended) = (node.index()..node.index(), false);
        }
        while !*is_ended && run.end < node.range().end {
            let text = node.html.node(run.end).as_text().unwrap_or_default();
            *is_ended = !text.bytes().all(|it| it.is_ascii_digit() || it.is_ascii_whitespace());
            run.end += usize::from(!*is_ended);
        }
        run.end >= node.range().end
    }

    /// Whether a table cell holds the line numbers of the code in the next.
    pub(super) fn is_gutter_cell(&mut self, cell: Node) -> bool {
        let has_code = |it: Node| it.subtree().take(6).any(|it| it.tag() == Tag::Pre);
        cell.previous_element().is_none()
            && cell.next_element().is_some_and(|code| {
                code.next_element().is_none()
                    && (self.is_gutter(cell)
                        || (has_code(cell) && has_code(code) && self.holds_only_numbers(cell)))
            })
    }

    fn code_text(&mut self, root: Node<'a>) -> String {
        // Growing would strand as much memory again.
        let room = |it: Node| it.as_text().map_or(1, str::len);
        let mut code = String::with_capacity(self.view.nodes(root).map(room).sum());
        // A line that is a block ends itself, so a line break that follows it adds none.
        let mut block_ended = false;
        let mut walk = Walk::new(self.view, root);
        while let Some(step) = walk.next() {
            let (Step::Enter(node) | Step::Leave(node)) = step;
            let is_entering = matches!(step, Step::Enter(_));
            let tag = node.tag();
            if let Some(text) = node.as_text() {
                let text = text.strip_prefix('\n').filter(|_| block_ended).unwrap_or(text);
                push_clean(&mut code, text);
                block_ended = false;
            } else if is_entering
                && node != root
                && (tag == Tag::Button
                    || tag.is_unrendered()
                    || is_line_link(node)
                    || is_tooltip(node)
                    || self.is_gutter(node))
            {
                walk.skip_element();
            } else if tag == Tag::Br {
                code.extend(is_entering.then_some('\n'));
            } else if (tag.is_block() && !matches!(tag, Tag::Td | Tag::Th)) || is_bare_line(node) {
                let is_empty_line = !is_entering
                    && (tag == Tag::Tr || is_bare_line(node))
                    && node
                        .children()
                        .skip(usize::from(tag == Tag::Tr))
                        .flat_map(Node::subtree)
                        .all(|it| it.is_element() && it.tag() != Tag::Br);
                if !code.is_empty() && (!code.ends_with('\n') || is_empty_line) {
                    code.push('\n');
                    block_ended = true;
                }
            }
        }
        if memchr::memchr(0xa0, code.as_bytes()).is_some() {
            code.replace('\u{a0}', " ")
        } else {
            code
        }
    }

    pub(super) fn code_block(&mut self, node: Node<'a>) {
        let code = self.code_text(node);
        let code = code.trim_end().trim_start_matches('\n');
        if code.is_empty() {
            return self.owe(Break::Blank);
        }
        if self.is_flat() {
            for line in code.lines() {
                self.owe(Break::Line);
                self.code_span(line);
            }
            self.owe(Break::Line);
        } else if self.is_markdown {
            let fence = fence_for(code, 3);
            let opening = format!("{fence}{}", language(node).unwrap_or_default());
            self.verbatim_block(
                [opening.as_str()].into_iter().chain(code.split('\n')).chain([fence.as_str()]),
            );
        } else {
            self.verbatim_block(code.split('\n'));
        }
    }

    /// Returns true if the content is to be walked, as it is when it holds a link or a block.
    pub(super) fn enter_code(&mut self, node: Node<'a>) -> bool {
        let inside = || node.subtree().skip(1).take(64);
        let keeps_lines = node.attr_holds("style", &["space:pre", "space: pre"])
            && inside().filter_map(Node::as_text).any(|it| it.contains('\n'));
        let has_breaks = inside().any(|it| it.tag() == Tag::Br)
            && node.parent().is_some_and(|it| it.tag() == Tag::Div);
        if keeps_lines || has_breaks {
            self.code_block(node);
            return false;
        }
        if !self.is_markdown || inside().any(|it| it.tag().is_block() || it.tag() == Tag::Kbd) {
            return true;
        }
        let code = self.code_text(node);
        let link = inside().find(|it| it.tag() == Tag::A && self.view.shows(*it));
        let is_linked =
            link.is_some_and(|it| it.raw_text().trim() == code.trim() && self.push_link(it));
        self.code_span(&code);
        if is_linked {
            self.pop_inline();
        }
        false
    }

    fn code_span(&mut self, text: &str) {
        self.owes_space |= text.starts_with(char::is_whitespace);
        let mut code = collapse(text);
        if !self.is_markdown {
            self.text(&code);
        } else if !code.is_empty() {
            self.begin_content();
            // Two spans that touch would run their backticks together.
            let (last, last_text) = &mut self.last_code;
            if last.end == self.out.len()
                && last.start >= self.line_start
                && self.out.ends_with('`')
            {
                if last_text.len() < 256 {
                    self.out.truncate(last.start);
                    code.insert_str(0, last_text);
                } else {
                    self.out.push(' ');
                }
            }
            let fence = fence_for(&code, 1);
            let pad = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
            let start = self.out.len();
            self.out.extend([&fence, pad, &code, pad, &fence]);
            self.last_code = (start..self.out.len(), code);
        }
        self.owes_space |= text.ends_with(char::is_whitespace);
    }
}

/// Whether a span is a line of code that only a style sheet sets on a line of its own.
fn is_bare_line(node: Node) -> bool {
    let is_line = |it: Node| {
        it.tag() == Tag::Span
            && (it.classes().any(|it| matches!(it, "line" | "code-line" | "token-line"))
                || it.attr("data-line").is_some())
    };
    node.next_sibling()
        .is_some_and(|next| next.tag() == Tag::Span && is_line(node) && is_line(next))
}
