//! Divides a page into zones by its structure: the container of its subject, what surrounds that,
//! and what is marked as boilerplate.

use std::ops::Range;

use scrapehost_html::Tag;

use super::marks::{self, Mark};
use super::sections::{find_subject_sections, is_in_answer};
use crate::kind::Kind;
use crate::model::Prediction;
use crate::page::{Page, PrefixSums, Semantics};

/// Manuals are read with little filtering, so a low probability of that kind suffices.
const MIN_MANUAL_PROBABILITY: f32 = 0.3;
/// A page with no more templates than this has little besides its content. Two menu links count as one.
const MAX_SIMPLE_TEMPLATE_COUNT: usize = 22;

/// What the structure says of a block.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Zone {
    /// Dropped whatever its probability.
    Navigation,
    /// Not inside the container.
    Outside,
    /// Inside the container, where a landmark, name or shape marks it as boilerplate.
    Marked,
    /// Inside the container, before the headline or after the last likely content.
    Edge,
    /// Inside the container, from the headline to the last likely content.
    Interior,
    /// Kept whatever its probability, since the structure makes it a part of the subject.
    Subject,
}

pub(super) struct Layout {
    /// For each block.
    pub zones: Vec<Zone>,
    /// For each region, whether it is marked itself, and not only through an ancestor.
    pub is_marked: Vec<bool>,
    /// In a manual, lists of links are content, and so is all from the headline to the last content.
    pub is_manual: bool,
}

impl Layout {
    pub fn new(
        page: &Page,
        prediction: &Prediction,
        probabilities: &[f32],
        threshold: f32,
    ) -> Self {
        // The model has seen only the start of a page that overflows, so structure decides.
        let is_manual = prediction.kinds[Kind::Documentation as usize] > MIN_MANUAL_PROBABILITY
            || page.overflow_start.is_some();
        let is_simple = page.template_count + page.menu_link_count / 2 <= MAX_SIMPLE_TEMPLATE_COUNT;
        let content =
            PrefixSums::new(page.blocks.iter().zip(probabilities).map(|(block, &probability)| {
                block.size() * probability * f32::from(probability >= threshold)
            }));
        let container = &page.regions[find_container(page, &content, is_manual)];
        let article = find_headline_article(page);

        let own_marks = marks::mark_regions(page, &content, &article, is_manual, is_simple);
        let is_marked = own_marks.iter().map(|&mark| mark != Mark::None).collect();
        let mut marks = own_marks;
        for (index, region) in page.regions.iter().enumerate() {
            marks[index] = marks[index].max(marks[region.parent]);
        }
        let get_mark = |index: usize| marks[page.blocks[index].region];

        let is_likely_content =
            |&index: &usize| probabilities[index] >= threshold && get_mark(index) == Mark::None;
        // A manual's banner may have the only `<h1>`, which is the name of the site.
        let headline =
            page.headline.filter(|&headline| !is_manual || !page.blocks[headline].is_in_banner());
        let start =
            headline.or_else(|| container.blocks.clone().find(is_likely_content)).unwrap_or(0);
        let interior = match page.overflow_start {
            Some(_) => start..page.blocks.len(),
            None => {
                start..container.blocks.clone().rfind(is_likely_content).map_or(0, |last| last + 1)
            }
        };
        // Whatever its markup, a block may be boilerplate by its words, as "Subscribe now" is. The
        // score of a few words is noisy, so more is needed against a section or on a simple page.
        let has_content_words = |index: usize| {
            let block = &page.blocks[index];
            let is_in_section = block.heading > page.headline;
            let min_score = if is_simple || is_in_section { -1.0 } else { -0.35 };
            let score = &prediction.scores[index];
            // The model takes nearly every aside and footer for the site's, whatever its words.
            let is_supplement = block.context.intersects(Semantics::ASIDE | Semantics::FOOTER)
                && block.link_word_count == 0;
            is_supplement || probabilities[index] > 0.1 || score.words + score.heading > min_score
        };
        let is_in_subject_section = find_subject_sections(page);
        // Cells and terms are data, such as specifications, which the training labels often omit.
        let is_datum = |index: usize| {
            let block = &page.blocks[index];
            matches!(block.tag, Tag::Td | Tag::Th | Tag::Dt | Tag::Dd)
                && probabilities[index] > 0.08
        };
        let get_zone = |index: usize| {
            let (mark, is_interior) = (get_mark(index), interior.contains(&index));
            let is_after_start = index >= start;
            match mark {
                Mark::Navigation if !is_interior => Zone::Navigation,
                Mark::None
                    if article.contains(&index) && is_after_start && has_content_words(index) =>
                {
                    Zone::Subject
                }
                _ if !container.blocks.contains(&index) => Zone::Outside,
                _ if is_manual && is_interior => Zone::Subject,
                Mark::None if is_manual && (is_after_start || container.depth > 0) => Zone::Subject,
                Mark::None if is_simple && is_after_start && has_content_words(index) => {
                    Zone::Subject
                }
                _ if is_after_start && is_in_subject_section[index] => Zone::Subject,
                Mark::None if is_after_start && is_datum(index) => Zone::Subject,
                Mark::None if is_after_start && is_in_answer(page, &page.blocks[index]) => {
                    Zone::Subject
                }
                Mark::None if is_interior => Zone::Interior,
                Mark::None => Zone::Edge,
                _ => Zone::Marked,
            }
        };
        Self { zones: (0..page.blocks.len()).map(get_zone).collect(), is_marked, is_manual }
    }
}

/// The blocks of the nearest `<article>` around the headline. Empty if there is none.
fn find_headline_article(page: &Page) -> Range<usize> {
    let article = page
        .headline
        .and_then(|headline| page.find_landmark(page.blocks[headline].region, Semantics::ARTICLE));
    article.map_or(0..0, |article| page.regions[article].blocks.clone())
}

/// The smallest region with the headline and nearly all likely content, widened to the landmark
/// around it. Without a landmark, a manual's container is the body.
fn find_container(page: &Page, content: &PrefixSums, is_manual: bool) -> usize {
    const CORE_SHARE: f32 = 0.9;
    let landmarks = Semantics::MAIN | Semantics::ARTICLE;
    let has_content = |blocks: &Range<usize>| {
        blocks.len() > 1
            && content.sum(blocks) >= CORE_SHARE * content.total()
            && (page.overflow_start.is_none() || blocks.end == page.blocks.len())
    };
    let core = page.regions.iter().rposition(|region| has_content(&region.blocks));
    let mut container = core.filter(|_| content.total() > 0.0).unwrap_or(0);
    if is_manual {
        let main = page.find_landmark(container, Semantics::MAIN);
        let has_headline = |&article: &usize| page.contains_headline(&page.regions[article].blocks);
        return page
            .find_landmark(container, Semantics::ARTICLE)
            .filter(has_headline)
            .or(main)
            .unwrap_or(0);
    }
    while page.headline.is_some() && !page.contains_headline(&page.regions[container].blocks) {
        container = page.regions[container].parent;
    }
    page.find_landmark(container, landmarks).unwrap_or(container)
}
