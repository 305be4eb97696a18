//! Finds the main content of a page.
//!
//! [`Page`] reads the structure: blocks of text, the regions that hold them, landmarks, the headline
//! and repeated siblings. The [`model`] gives each block a probability. [`select_blocks`] then
//! decides on whole regions, and uses the probabilities only where the structure leaves a choice.
//!
//! `examples/train` fits `model.bin`. docs/main-content.md credits its training data.

mod features;
pub mod kind;
pub mod model;
mod nodes;
mod page;
mod select;
#[cfg(test)]
mod tests;
mod tokens;

pub use page::{Block, Page, Region};
use scrapehost_html::{Html, Node, View};
pub use select::select_blocks;

/// Narrows `view` to the page's main content. Returns false, and leaves `view` unchanged, if no
/// part of the page stands out as such.
///
/// `find_prices` returns the elements that show the price of the page's product, which are always
/// kept. It is costly, and is called only if the page may be a product's or no price is kept.
pub fn keep_main_content<'a>(
    html: &'a Html<'a>,
    view: &mut View<'a>,
    find_prices: impl FnOnce() -> Vec<Node<'a>>,
) -> bool {
    let page = Page::new(html, view);
    let prediction = model::Model::from_bytes(include_bytes!("../model.bin")).predict(&page);
    let Some(mut is_kept) = select_blocks(&page, &prediction) else { return false };
    let is_price_kept =
        page.blocks.iter().zip(&is_kept).any(|(block, &is_kept)| block.has_price && is_kept);
    if !is_price_kept || prediction.kinds[kind::Kind::Product as usize] > 0.05 {
        for index in find_prices().into_iter().flat_map(|price| page.find_blocks(price)) {
            select::keep_price_with_labels(&page, index, &mut is_kept);
        }
    }
    let is_selected = nodes::select_nodes(html, view, &page, &is_kept);
    view.retain(html.body().subtree().filter(|node| is_selected[node.index()]));
    true
}
