//! Finds the block that titles the page.

use scrapehost_html::{Html, Tag};

use super::{Block, Hints, Page, Semantics, TextStatistics};

/// The page's declared title. `og:title` is preferred, since it seldom includes the site's name.
pub(super) fn read_title(html: &Html) -> TextStatistics {
    TextStatistics::new(&html.meta("og:title").or_else(|| html.title()).unwrap_or_default())
}

impl Block {
    /// How many of its first words are among the first words of `other`.
    pub(crate) fn count_shared_words(&self, other: &TextStatistics) -> f32 {
        self.text.first_words().iter().filter(|&&word| other.contains_word(word)).count() as f32
    }
}

/// The block that best combines heading rank with likeness to `title`. The first wins a tie.
pub(super) fn find_headline(page: &Page, title: &TextStatistics) -> Option<usize> {
    const MIN_SCORE: f32 = 0.65;
    let title_size = title.first_words().len() as f32;
    // A heading outside `<main>` is often the name of the site, which the title has too.
    let has_main = page.regions.iter().any(|region| region.semantics.intersects(Semantics::MAIN));
    let mut best = (None, MIN_SCORE);
    for (index, block) in page.blocks.iter().enumerate() {
        let is_named_title = page.regions[block.region].hints.intersects(Hints::TITLE);
        let rank_score = match block.tag {
            _ if block.text.word_count > 40 || block.item_count > 1 => continue,
            Tag::H1 => 0.9,
            Tag::H2 => 0.35,
            _ if block.is_heading() => 0.25,
            _ if block.link_word_count == 0 && block.tag != Tag::Li => {
                0.2 * f32::from(is_named_title)
            }
            _ => continue,
        };
        let size = block.text.first_words().len() as f32;
        let similarity = 2.0 * block.count_shared_words(title) / (size + title_size).max(4.0);
        let is_in = |semantics| f32::from(block.context.intersects(semantics));
        let is_link =
            block.link_word_count > 0 && !block.context.intersects(Semantics::FRAGMENT_LINK);
        let score =
            rank_score + similarity.min(1.0) + 0.15 * is_in(Semantics::MAIN | Semantics::ARTICLE)
                - 0.5 * is_in(Semantics::NAVIGATION | Semantics::FOOTER | Semantics::ASIDE)
                - 0.3 * is_in(Semantics::DIALOG | Semantics::ARIA_HIDDEN)
                - 0.35 * f32::from(has_main && !block.context.intersects(Semantics::MAIN))
                - 0.3 * f32::from(is_link);
        if score > best.1 {
            best = (Some(index), score);
        }
    }
    best.0
}
