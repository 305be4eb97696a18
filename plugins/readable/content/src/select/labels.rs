//! Makes headings, tab labels and speakers' names follow the text that they label.

use scrapehost_html::Tag;

use super::layout::{Layout, Zone};
use crate::page::{Hints, Page, Semantics};

/// Drops a heading or short label, such as "Related posts", if what it introduces is dropped.
pub(super) fn drop_orphan_labels(
    page: &Page,
    layout: &Layout,
    probabilities: &[f32],
    threshold: f32,
    is_kept: &mut [bool],
) {
    let mut is_section_kept = false;
    for (index, block) in page.blocks.iter().enumerate().rev() {
        let is_orphan = if block.is_heading() {
            !is_section_kept && probabilities[index] < 1.3 * threshold
        } else {
            is_kept.get(index + 1) == Some(&false)
                && block.text.word_count <= 5
                && (block.text.last_byte == b':'
                    || layout.zones[index] != Zone::Subject && block.text.digit_count == 0)
                && probabilities[index] < 0.7 * threshold
        };
        // A manual's headings and labels stay, unless they introduce marked boilerplate.
        is_kept[index] &=
            !is_orphan || (layout.is_manual && layout.zones.get(index + 1) != Some(&Zone::Marked));
        is_section_kept = is_kept[index] || (is_section_kept && !block.is_heading());
    }
}

/// Keeps the headline, and the label of all text that is kept.
pub(super) fn keep_labels(page: &Page, is_kept: &mut [bool]) {
    keep_tab_labels(page, is_kept);
    keep_headings(page, is_kept);
    keep_speakers(page, is_kept);
    if let Some(headline) = page.headline {
        is_kept[headline] = true;
    }
}

/// Keeps each heading or term that is directly followed by kept text in the same region.
fn keep_headings(page: &Page, is_kept: &mut [bool]) {
    for index in (1..is_kept.len()).rev() {
        let (heading, next) = (&page.blocks[index - 1], &page.blocks[index]);
        if is_kept[index - 1]
            || !is_kept[index]
            || heading.context.intersects(Semantics::NAVIGATION)
        {
            continue;
        }
        let is_label_of_next = match heading.tag.heading_level() {
            Some(level) => next.tag.heading_level().is_none_or(|next_level| next_level > level),
            None => {
                matches!(heading.tag, Tag::Dt | Tag::Summary | Tag::Legend | Tag::Caption)
                    && next.tag != heading.tag
            }
        };
        let parent = &page.regions[page.regions[heading.region].parent];
        is_kept[index - 1] = is_label_of_next && parent.blocks.contains(&index);
    }
}

/// Keeps each run of tab labels or accordion buttons that is followed by kept text.
fn keep_tab_labels(page: &Page, is_kept: &mut [bool]) {
    const MAX_LABEL_SIZE: f32 = 25.0;
    for index in (1..is_kept.len()).rev() {
        let label = &page.blocks[index - 1];
        if is_kept[index - 1]
            || !is_kept[index]
            || label.size() > MAX_LABEL_SIZE * label.item_count as f32
        {
            continue;
        }
        let is_control = label.context.intersects(Semantics::CONTROL | Semantics::FRAGMENT_LINK)
            || label.tag == Tag::Li && label.link_word_count == 0;
        let is_label = label.context.intersects(Semantics::DISCLOSURE)
            || (is_control && page.get_near_hints(index - 1).intersects(Hints::TAB));
        // The labels and their panels share a region that is not the whole article.
        let group = &page.regions[page.find_common_region(index - 1, index)].blocks;
        is_kept[index - 1] =
            is_label && (!page.contains_headline(group) || page.headline < Some(index));
    }
}

/// In a discussion, keeps the name above each post, so that a reader knows who says what.
fn keep_speakers(page: &Page, is_kept: &mut [bool]) {
    const MAX_DISTANCE: usize = 16;
    let mut speakers = Vec::new();
    let mut speaker = None;
    for (index, block) in page.blocks.iter().enumerate() {
        let is_near = |speaker: &usize| index - speaker < MAX_DISTANCE;
        if (1..=4).contains(&block.text.word_count)
            && page.get_near_hints(index).intersects(Hints::AUTHOR)
        {
            speaker = speaker.filter(is_near).or(Some(index));
        } else if is_kept[index] && (block.text.word_count > 6 || !speakers.is_empty()) {
            // Once there is a discussion, a reply may be of any length.
            speakers.extend(speaker.take().filter(is_near));
        }
    }
    if speakers.len() > 1 {
        speakers.into_iter().for_each(|index| is_kept[index] = true);
    }
}
