//! Finds the regions that a landmark, name or shape marks as boilerplate.

use std::ops::Range;

use crate::page::{Block, Hints, Page, PrefixSums, Region, Semantics};

/// How strongly the structure says that a region is boilerplate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    None,
    /// The model decides.
    Suspect,
    /// It is boilerplate unless it lies between parts of the content.
    Navigation,
}

/// Each region's own mark. `content` is the expected words of content, and `article` the blocks of
/// the headline's article.
pub(super) fn mark_regions(
    page: &Page,
    content: &PrefixSums,
    article: &Range<usize>,
    is_manual: bool,
    is_simple: bool,
) -> Vec<Mark> {
    const MIN_ARTICLE_SIZE: f32 = 60.0;
    let has_article = page.totals.words.sum(article) >= MIN_ARTICLE_SIZE;
    let mark_region = |region: &Region| {
        // A wrapper of the content may have any name, such as `has-sidebar`.
        let is_wrapper = page.contains_headline(&region.blocks)
            || (content.sum(&region.blocks) > 0.6 * content.total()
                && !region.semantics.intersects(Semantics::NAVIGATION));
        if is_wrapper || region.depth == 0 {
            Mark::None
        } else if has_article && region.blocks.end <= article.start && is_teaser(page, region) {
            // Some sites show an article over their feed.
            Mark::Navigation
        } else if is_manual {
            mark_manual_region(page, region)
        } else if is_suspect(page, region, is_simple) {
            Mark::Suspect
        } else {
            Mark::None
        }
    };
    page.regions.iter().map(mark_region).collect()
}

fn is_suspect(page: &Page, region: &Region, is_simple: bool) -> bool {
    let (blocks, totals) = (&region.blocks, &page.totals);
    let context = page.blocks[blocks.start].context;
    // On a simple page, a form is more often the subject than a search box.
    let is_form = region.semantics.intersects(Semantics::FORM | Semantics::CONTROL) && !is_simple;
    let content_landmarks =
        if is_simple { Semantics::ARTICLE | Semantics::MAIN } else { Semantics::ARTICLE };
    let navigation_size = totals.link_words.sum(blocks) - totals.citation_words.sum(blocks);
    region.semantics.is_site_landmark(context.intersects(content_landmarks))
        || (region.hints.intersects(Hints::BOILERPLATE) && !is_article_note(page, region))
        || region.semantics.intersects(Semantics::ARIA_HIDDEN)
        || (!is_simple && is_photo_caption(page, region))
        || is_form
        || navigation_size > 0.5 * totals.words.sum(blocks)
        || is_teaser(page, region)
}

/// Whether a region that is named only as an article's footer or metadata states facts, such as a
/// correction or a cooking time. The usual ones have links to tags, or a date.
fn is_article_note(page: &Page, region: &Region) -> bool {
    let blocks = &page.blocks[region.blocks.clone()];
    let names = Hints(region.hints.0 & Hints::BOILERPLATE.0);
    let is_fact = |block: &Block| match names {
        Hints::FOOTER => block.text.last_byte == b'.',
        _ => block.text.digit_count > 0 && !block.text.has_year(),
    };
    matches!(names, Hints::FOOTER | Hints::METADATA)
        && blocks[0].context.intersects(Semantics::ARTICLE)
        && page.totals.link_words.sum(&region.blocks) == 0.0
        && blocks.iter().any(is_fact)
}

/// In a manual, links are no mark, and ids and classes repeat the names that it documents.
fn mark_manual_region(page: &Page, region: &Region) -> Mark {
    let first_block = &page.blocks[region.blocks.start];
    let is_in_main = first_block.context.intersects(Semantics::MAIN);
    let is_in_content = is_in_main || first_block.context.intersects(Semantics::ARTICLE);
    let is_short = page.totals.words.sum(&region.blocks) < 40.0;
    let is_named_bar = region.hints.intersects(Hints::NAVIGATION | Hints::FOOTER | Hints::SIDEBAR)
        || first_block.is_in_banner()
        || (region.hints.intersects(Hints::HEADER) && region.blocks.len() == 1);
    let is_link_bar =
        is_named_bar && page.get_link_density(&region.blocks) > if is_short { 0.1 } else { 0.5 };
    let is_entry = first_block.is_heading()
        && !region.semantics.intersects(Semantics::ASIDE)
        && !(region.hints.intersects(Hints::RELATED | Hints::SIDEBAR)
            && page.get_link_density(&region.blocks) > 0.3);
    let is_landmark = region.semantics.is_site_landmark(is_in_content);
    if ((is_landmark || is_link_bar) && !is_in_main) || is_blog_appendix(page, region) {
        Mark::Navigation
    } else if is_landmark
        || (region.hints.intersects(Hints::BOILERPLATE)
            && !is_entry
            && !is_article_note(page, region))
        || (region.semantics.intersects(Semantics::FORM) && !is_in_main)
    {
        Mark::Suspect
    } else {
        Mark::None
    }
}

/// Whether a region is a blog's comments, teasers or archive. Names alone would not tell, since a
/// manual may document any of these.
fn is_blog_appendix(page: &Page, region: &Region) -> bool {
    let has_block_with =
        |hints| region.blocks.clone().any(|index| page.get_near_hints(index).intersects(hints));
    let is_in_series = || page.regions[page.blocks[region.blocks.end - 1].region].series.is_some();
    let has_linked_heading = || {
        page.blocks[region.blocks.clone()]
            .iter()
            .any(|block| block.is_heading() && block.is_link_to_page())
    };
    (region.hints.intersects(Hints::COMMENTS) && has_block_with(Hints::AUTHOR))
        || (region.hints.intersects(Hints::RELATED) && is_in_series() && has_linked_heading())
        || (region.hints.intersects(Hints::SIDEBAR) && page.get_link_density(&region.blocks) > 0.8)
}

/// Whether a region is the text under a picture, which is often only a credit. A numbered caption,
/// such as "Figure 2", is referred to by the text.
fn is_photo_caption(page: &Page, region: &Region) -> bool {
    let first_block = &page.blocks[region.blocks.start];
    region.blocks.len() <= 4
        && (region.semantics.intersects(Semantics::FIGURE)
            || region.hints.intersects(Hints::CAPTION))
        && first_block.image_count > 0
        && !first_block.text.is_numbered_label()
}

/// Whether a region is a card for another page: it is short, and its heading is a link.
fn is_teaser(page: &Page, region: &Region) -> bool {
    (2..=10).contains(&region.blocks.len())
        && page.totals.words.sum(&region.blocks) < 120.0
        && page.blocks[region.blocks.clone()]
            .iter()
            .any(|block| (block.is_heading() || block.image_count > 0) && block.is_link_to_page())
}
