//! Finds the sections that belong to a page's subject by their title or name, such as a list of
//! references or a product's specifications. They look like boilerplate: short lines, many links.

use crate::page::{Block, Hints, Page, Semantics, hash_words};

/// A title of a few words with one of these introduces a part of the subject. English, German,
/// French, Spanish, Italian, Portuguese, Dutch and Polish.
#[rustfmt::skip]
const TITLE_WORDS: [u32; 55] = hash_words([
    "references", "bibliography", "sources", "footnotes", "endnotes", "citations", "cited",
    "quellen", "literatur", "einzelnachweise", "fußnoten", "anmerkungen", "literaturverzeichnis",
    "références", "bibliographie", "referencias", "bibliografía", "fuentes", "bibliografia",
    "referências", "fonti", "bronnen", "przypisy",
    "specifications", "specification", "specs", "dimensions", "ingredients", "nutrition",
    "spezifikationen", "produktdetails", "abmessungen", "zutaten", "caractéristiques", "ingrédients",
    "especificaciones", "características", "ingredientes", "specifiche", "ingredienti",
    "especificações", "specificaties", "specyfikacja", "składniki",
    "verdict", "pros", "cons", "fazit", "vorteile", "nachteile", "avantages", "inconvénients",
    "ventajas", "desventajas", "appendix",
]);

fn is_subject_title(block: &Block) -> bool {
    block.is_heading()
        && block.text.word_count <= 3
        && !block.is_link_to_page()
        && block.text.first_words().iter().any(|word| TITLE_WORDS.contains(word))
}

/// For each block, whether it is in such a section.
pub(super) fn find_subject_sections(page: &Page) -> Vec<bool> {
    let mut is_in_section = vec![false; page.blocks.len()];
    let mut index = 0;
    while let Some(title) = page.blocks.get(index) {
        let mut end = index + 1;
        if is_subject_title(title) {
            let has_next_block =
                |&region: &usize| region == 0 || page.regions[region].blocks.end > index + 1;
            let region =
                &page.regions[page.ancestors(title.region).find(has_next_block).unwrap_or(0)];
            let level = title.tag.heading_level();
            let ends_section =
                |block: &Block| block.is_heading() && block.tag.heading_level() <= level;
            end += page.blocks[end..region.blocks.end]
                .iter()
                .take_while(|block| !ends_section(block))
                .count();
            is_in_section[index..end].fill(true);
        }
        index = end;
    }
    let mut named_end = 0;
    for region in page.regions.iter().filter(|region| region.hints.intersects(Hints::REFERENCES)) {
        if region.blocks.start >= named_end && !page.contains_headline(&region.blocks) {
            is_in_section[region.blocks.clone()].fill(true);
            named_end = region.blocks.end;
        }
    }
    for (block, is_in_section) in page.blocks.iter().zip(&mut is_in_section) {
        *is_in_section &= !block.context.intersects(Semantics::NAVIGATION | Semantics::CONTROL);
    }
    is_in_section
}

/// Whether a block is in an answer to the page's question, which may be much shorter than that.
pub(super) fn is_in_answer(page: &Page, block: &Block) -> bool {
    let mut regions = [block.region].into_iter().chain(page.ancestors(block.region)).take(4);
    regions.any(|region| page.regions[region].hints.intersects(Hints::ANSWER))
}
