//! Drops the copies that a page holds for other screen sizes.

use rustc_hash::FxHashMap;
use scrapehost_html::Tag;

use crate::page::{Page, Semantics};

pub(super) fn drop_duplicates(page: &Page, is_kept: &mut [bool]) {
    drop_repeated_passages(page, is_kept);
    drop_repeated_titles(page, is_kept);
}

/// Drops a passage that is kept already. Under another heading or term, the same words say
/// something new, and side by side they are the author's own repetition.
fn drop_repeated_passages(page: &Page, is_kept: &mut [bool]) {
    let mut first_parents = FxHashMap::default();
    let mut subject = None;
    for (block, is_kept) in page.blocks.iter().zip(is_kept) {
        if block.tag == Tag::Dt || block.is_heading() {
            subject = Some(block.text.hash);
        }
        let is_passage = block.text.word_count >= 12
            && (matches!(block.tag, Tag::P | Tag::Div | Tag::Blockquote) || block.item_count > 1);
        if *is_kept && is_passage {
            let parent = page.regions[block.region].parent;
            let mut is_first_under = |subject| {
                *first_parents.entry((block.text.hash, subject)).or_insert(parent) == parent
            };
            let (is_first, is_first_under_subject) =
                (is_first_under(None), is_first_under(subject));
            *is_kept =
                is_first || (is_first_under_subject && !block.context.intersects(Semantics::QUOTE));
        }
    }
}

/// A card often has its title twice, of which a linked style sheet shows one.
fn drop_repeated_titles(page: &Page, is_kept: &mut [bool]) {
    for (index, block) in page.blocks.iter().enumerate() {
        let is_title = block.is_heading() || (block.tag == Tag::Div && block.link_word_count > 0);
        if !is_kept[index] || !is_title || block.text.word_count < 3 {
            continue;
        }
        let is_copy_of = |earlier: usize| {
            let other = &page.blocks[earlier];
            other.text.hash == block.text.hash
                && is_kept[earlier]
                && other.tag == block.tag
                && other.template != block.template
        };
        is_kept[index] = !(index.saturating_sub(3)..index).any(is_copy_of);
    }
}
