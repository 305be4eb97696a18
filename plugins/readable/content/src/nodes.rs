//! Maps the selected blocks to the nodes that are written.

use rustc_hash::FxHashMap;
use scrapehost_html::{Html, Node, Tag, View};

use crate::page::{Page, PrefixSums, Semantics};

/// An image that a page uses this often is an icon.
const ICON_USE_COUNT: usize = 4;

struct NodeSelector<'a, 'p> {
    page: &'p Page,
    is_kept: &'p [bool],
    kept_counts: PrefixSums,
    /// For each image source, how often the page uses it and whether it is selected already.
    image_uses: FxHashMap<&'a str, (usize, bool)>,
}

/// For each node, whether to write it: the nodes of the kept blocks, and the images, players,
/// controls and empty cells among them.
#[inline(never)]
pub(crate) fn select_nodes<'a>(
    html: &'a Html<'a>,
    view: &View<'a>,
    page: &Page,
    is_kept: &[bool],
) -> Vec<bool> {
    let kept_counts = PrefixSums::new(is_kept.iter().map(|&is_kept| is_kept.into()));
    let mut selector =
        NodeSelector { page, is_kept, kept_counts, image_uses: FxHashMap::default() };
    let images = html.body().find_all(Tag::Img).filter(|image| view.shows(*image));
    for source in images.filter_map(|image| image.attr("src")) {
        selector.image_uses.entry(source).or_default().0 += 1;
    }
    let mut is_selected = vec![false; html.node_count()];
    let end = page.overflow_start.unwrap_or(html.body().range().end);
    let mut gap_start = html.body().index();
    for next_block in 0..=page.blocks.len() {
        let block_nodes = page.blocks.get(next_block).map_or(end..end, |block| block.nodes.clone());
        if selector.kept_counts.sum(&(next_block.saturating_sub(1)..next_block + 2)) > 0.0 {
            for node in (gap_start..block_nodes.start).map(|index| html.node(index)) {
                is_selected[node.index()] =
                    view.shows(node) && selector.is_gap_node_selected(node, next_block);
            }
        }
        gap_start = block_nodes.end;
        if selector.is_block_kept(next_block) {
            is_selected[block_nodes].fill(true);
        }
    }
    select_overflow(html, end, &mut is_selected);
    is_selected
}

/// Selects all from the node `start` on, except the site's landmarks.
fn select_overflow(html: &Html, start: usize, is_selected: &mut [bool]) {
    let get_semantics =
        |node: Node| Semantics::from_element(node.tag(), node.attr("role").unwrap_or_default());
    let is_content =
        |node: &Node| get_semantics(*node).intersects(Semantics::MAIN | Semantics::ARTICLE);
    let (mut index, end) = (start, html.body().range().end);
    if start == end {
        return;
    }
    let mut content_end =
        html.node(start).ancestors().filter(is_content).last().map_or(0, |node| node.range().end);
    while index < end {
        let node = html.node(index);
        if get_semantics(node).is_site_landmark(index < content_end) {
            index = node.range().end;
            continue;
        }
        if is_content(&node) {
            content_end = content_end.max(node.range().end);
        }
        is_selected[index] = true;
        index += 1;
    }
}

impl<'a> NodeSelector<'a, '_> {
    fn is_block_kept(&self, index: usize) -> bool {
        self.is_kept.get(index) == Some(&true)
    }

    /// Decides on a node between the block `next_block` and the previous one.
    fn is_gap_node_selected(&mut self, node: Node<'a>, next_block: usize) -> bool {
        match node.tag() {
            // White space is the indentation of code.
            Tag::Text => {
                self.is_block_kept(next_block) && self.page.blocks[next_block].tag == Tag::Pre
            }
            Tag::Td | Tag::Th | Tag::Li => node
                .parent()
                .is_some_and(|parent| self.kept_counts.sum(&self.page.find_blocks(parent)) > 0.0),
            Tag::Hr => {
                self.is_block_kept(next_block) && self.is_block_kept(next_block.wrapping_sub(1))
            }
            Tag::Img => {
                let is_in_cell = node.ancestors().take(3).any(|ancestor| ancestor.tag() == Tag::Td);
                let is_datum = is_in_cell && node.attr("alt").is_some_and(|alt| !alt.is_empty());
                (is_datum || !is_decoration(node))
                    && self.is_beside_kept_text(node, next_block)
                    && (is_in_cell || self.claim_image(node))
            }
            Tag::Input | Tag::Iframe | Tag::Video | Tag::Audio | Tag::Source => {
                self.is_beside_kept_text(node, next_block)
            }
            _ => false,
        }
    }

    /// Whether the text that `node` belongs to is kept: the next block in the nearest ancestor that
    /// has text, or else the previous block. A dropped caption does not take its image with it.
    fn is_beside_kept_text(&self, node: Node, next_block: usize) -> bool {
        let is_dropped_caption = |index: usize| {
            !self.is_kept[index] && self.page.blocks[index].context.intersects(Semantics::FIGURE)
        };
        let mut surroundings =
            node.ancestors().take(12).map(|ancestor| self.page.find_blocks(ancestor));
        surroundings
            .find(|blocks| {
                blocks.len() > 1 || blocks.clone().any(|index| !is_dropped_caption(index))
            })
            .is_some_and(|blocks| {
                let next = next_block
                    + usize::from(blocks.contains(&next_block) && is_dropped_caption(next_block));
                self.is_block_kept(if blocks.contains(&next) {
                    next
                } else {
                    next_block.wrapping_sub(1)
                })
            })
    }

    /// Returns true the first time that it is called for an image's source, unless that is an icon.
    fn claim_image(&mut self, image: Node<'a>) -> bool {
        // Lazy images share a placeholder as `src`.
        let source = image.attr("src").filter(|source| image.image_source() == Some(source));
        source.and_then(|source| self.image_uses.get_mut(source)).is_none_or(
            |(use_count, is_claimed)| {
                *use_count < ICON_USE_COUNT && !std::mem::replace(is_claimed, true)
            },
        )
    }
}

fn is_decoration(image: Node) -> bool {
    let is_small = |name| {
        image.attr(name).and_then(|size| size.parse::<u32>().ok()).is_some_and(|size| size <= 64)
    };
    let is_symbol =
        image.attr("alt").is_none_or(str::is_empty) && image.attr_holds("src", &[".svg"]);
    is_symbol
        || (is_small("width") && is_small("height"))
        || image.attr_holds("class", &["avatar", "icon", "logo"])
}
