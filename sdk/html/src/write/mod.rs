//! The writers. Markdown and text share one, which differs only in the markup that it adds.

mod blocks;
mod boundary;
mod characters;
mod code;
mod controls;
mod elements;
mod embedded;
mod escape;
mod grid;
mod inline;
mod markup;
mod math;
mod mathml;
mod table;
mod walk;

pub(crate) use characters::{clean, collapse, one_line};
pub(crate) use markup::{markup, push_escaped};
pub(crate) use math::is_tex;

use self::blocks::{Break, Container, Flow};
use self::inline::{Emphasis, Inline};
use crate::{Node, View};

/// Writes a subtree as Markdown, or else as text.
pub(crate) fn prose<'a>(view: &View<'a>, root: Node<'a>, is_markdown: bool) -> String {
    let mut writer = Writer::new(view, is_markdown, Flow::Blocks);
    writer.out.reserve(estimate_length(view, root, false));
    writer.write(root);
    writer.out
}

/// A capacity for the output of `root`. Growing a large string would double it in a guest's memory.
fn estimate_length<'a>(view: &View<'a>, root: Node<'a>, is_html: bool) -> usize {
    /// Below this many bytes, a guess costs less than a count.
    const COUNTED_BYTES: usize = 1 << 20;
    let (source_length, node_count) = (root.html.strings.source.len(), root.range().len());
    if source_length < COUNTED_BYTES {
        return (node_count * 24).min(source_length).min(COUNTED_BYTES);
    }
    let base_length = if node_count > 64 { root.html.resolve("#").len() } else { 0 };
    let get_length = |node: Node| match node.as_text() {
        Some(text) => text.len() + text.len() / 64,
        None => {
            let markup_length = if is_html {
                let attributes = node.attrs().map(|(name, value)| name.len() + value.len() + 4);
                2 * node.name().len() + 5 + attributes.sum::<usize>()
            } else {
                3 + node.attr("href").or(node.attr("src")).map_or(0, |link| link.len() + 2)
            };
            let is_relative = node
                .attr("href")
                .or(node.attr("src"))
                .is_some_and(|link| !link.starts_with("http"));
            markup_length + if is_relative { base_length } else { 0 }
        }
    };
    view.nodes(root)
        .map(get_length)
        .fold(0, usize::saturating_add)
        .min(source_length.saturating_mul(8))
}

/// Markers and breaks are owed until content follows, so that empty elements leave no trace.
struct Writer<'v, 'a> {
    view: &'v View<'a>,
    is_markdown: bool,
    flow: Flow,
    out: String,
    /// Where the current line's content starts, after its indentation and markers.
    line_start: usize,
    /// Whether the current line has content that has yet to be finished.
    in_line: bool,
    owed: Break,
    owes_space: bool,
    /// The last text node with words that was written.
    last_text: Option<Node<'a>>,
    /// The output's length after a checkbox or a list letter, and the end of the element whose
    /// first paragraph continues that line.
    line_prefix: (usize, usize),
    /// The level of the heading that is being written, or zero.
    heading: usize,
    /// The end of the element whose `white-space` keeps line breaks.
    keeps_lines_until: usize,
    containers: Vec<Container>,
    lists: Vec<blocks::List>,
    /// The list that ended last, and the length of the output then.
    last_list: Option<(blocks::List, usize)>,
    inlines: Vec<Inline<'a>>,
    /// The emphasis written on the current line.
    emphases: Vec<Emphasis>,
    /// For each open element that needs it, where it ends and what to do there.
    endings: Vec<(usize, elements::Ending)>,
    /// A link around a whole card, and the heading in it that is to carry the link.
    card: Option<(Node<'a>, Node<'a>)>,
    /// The last code span's place in the output, and its text.
    last_code: (std::ops::Range<usize>, String),
    /// The last run of nodes that was found to hold only numbers, and whether other text ends it.
    numbers: (std::ops::Range<usize>, bool),
}

impl<'v, 'a> Writer<'v, 'a> {
    fn new(view: &'v View<'a>, is_markdown: bool, flow: Flow) -> Self {
        Self {
            view,
            is_markdown,
            flow,
            out: String::new(),
            line_start: 0,
            in_line: false,
            owed: Break::None,
            owes_space: false,
            last_text: None,
            line_prefix: (0, 0),
            heading: 0,
            keeps_lines_until: 0,
            containers: Vec::new(),
            lists: Vec::new(),
            last_list: None,
            inlines: Vec::new(),
            emphases: Vec::new(),
            endings: Vec::new(),
            card: None,
            last_code: (0..0, String::new()),
            numbers: (0..0, false),
        }
    }
}
