//! A page as a tree of regions whose leaves are blocks of text.

mod headline;
mod markup;
mod segment;
mod series;
mod text;

use std::ops::Range;

pub(crate) use markup::{Hints, Semantics};
use scrapehost_html::{Html, Node, Tag, View};
pub(crate) use series::Series;
pub(crate) use text::{TextStatistics, hash_words};

use crate::features::{self, FeatureRow};
use crate::kind::{self, KindTokens};
use crate::tokens::{Source, mix_hash, to_token};

pub(crate) const SHAPE_TOKEN_COUNT: usize = 2;

/// Text with no block boundary in it, such as a paragraph, heading or cell. The plain items of one
/// list are one block.
pub struct Block {
    /// Node indices, from its first text node to its last.
    pub nodes: Range<usize>,
    /// Index of its leaf in [`Page::regions`].
    pub region: usize,
    /// Its words and then [`SHAPE_TOKEN_COUNT`] tokens of its shape, as a range of [`Page::tokens`].
    pub tokens: Range<usize>,
    /// The words of the heading above it, as a range of [`Page::tokens`].
    pub heading_tokens: Range<usize>,
    /// Hash of the tags and leading classes above it. Blocks that a template repeats share it.
    pub template: u32,
    /// Tag of the nearest block-level ancestor.
    pub(crate) tag: Tag,
    /// What encloses its first text.
    pub(crate) context: Semantics,
    pub(crate) text: TextStatistics,
    /// How many list items were merged into it.
    pub(crate) item_count: u32,
    pub(crate) link_word_count: u32,
    pub(crate) external_link_word_count: u32,
    pub(crate) bold_word_count: u32,
    pub(crate) italic_word_count: u32,
    /// Images since the previous block.
    pub(crate) image_count: u32,
    pub(crate) has_price: bool,
    /// `template` as an index below [`Page::template_count`].
    pub(crate) template_index: usize,
    /// Index of the nearest heading block at or before it.
    pub(crate) heading: Option<usize>,
}

impl Block {
    /// Its word count, and at least 1.
    pub fn size(&self) -> f32 {
        self.text.word_count.max(1) as f32
    }

    /// Whether all of it links to another page.
    pub(crate) fn is_link_to_page(&self) -> bool {
        self.link_word_count as f32 >= self.size()
            && !self.context.intersects(Semantics::FRAGMENT_LINK)
    }

    /// Whether it is in the site's header, and not in that of the content.
    pub(crate) fn is_in_banner(&self) -> bool {
        self.context.intersects(Semantics::HEADER)
            && !self.context.intersects(Semantics::MAIN | Semantics::ARTICLE)
    }

    pub(crate) fn is_heading(&self) -> bool {
        self.context.intersects(Semantics::HEADING)
    }
}

/// An element, with the nested wrappers that contain exactly the same blocks. Each block has a leaf
/// region of its own, and parents precede their children.
#[derive(Clone)]
pub struct Region {
    /// Index of the parent. The root is its own parent.
    pub parent: usize,
    /// The words of the elements' names and attributes, as a range of [`Page::tokens`].
    pub tokens: Range<usize>,
    /// Indices of the blocks in it.
    pub blocks: Range<usize>,
    /// Tag of the innermost element, which is the parent of the child regions.
    pub(crate) tag: Tag,
    /// What its own elements are.
    pub(crate) semantics: Semantics,
    /// What its own elements' names suggest.
    pub(crate) hints: Hints,
    /// Hash of the outermost element's tag and leading class, which like siblings share.
    pub(crate) signature: u32,
    pub(crate) depth: u32,
    /// Index of the innermost series in [`Page::series`] that has it in one of its items.
    pub(crate) series: Option<usize>,
}

/// The structure of a page. It borrows nothing, so that training can hold a whole corpus.
#[derive(Default)]
pub struct Page {
    /// In document order.
    pub blocks: Vec<Block>,
    /// In document order.
    pub regions: Vec<Region>,
    /// Indices into the linear model's weights.
    pub tokens: Vec<u16>,
    /// The input of the page classifier.
    pub kind_tokens: KindTokens,
    /// Index of the block that titles the page.
    pub headline: Option<usize>,
    /// On a page of very many blocks, the index of the first node that was not segmented.
    pub(crate) overflow_start: Option<usize>,
    /// Runs of repeated siblings. An outer one precedes those inside it.
    pub(crate) series: Vec<Series>,
    pub(crate) template_count: usize,
    /// How many links were merged into the blocks of menus.
    pub(crate) menu_link_count: usize,
    pub(crate) totals: Totals,
    /// For each block, the features that depend on no score.
    pub(crate) feature_rows: Vec<FeatureRow>,
}

/// Prefix sums over the blocks, which many steps need.
#[derive(Default)]
pub(crate) struct Totals {
    pub words: PrefixSums,
    pub link_words: PrefixSums,
    /// Linked words that cite another site, in phrases longer than the name of a sharing button.
    pub citation_words: PrefixSums,
    pub prices: PrefixSums,
    pub headings: PrefixSums,
}

impl Page {
    /// Segments the part of the body that `view` shows.
    pub fn new<'a>(html: &'a Html<'a>, view: &View<'a>) -> Self {
        let mut page = segment::segment_body(html, view);
        page.index_blocks();
        let sum = |value: fn(&Block) -> f32| PrefixSums::new(page.blocks.iter().map(value));
        page.totals = Totals {
            words: sum(Block::size),
            link_words: sum(|block| block.link_word_count as f32),
            citation_words: sum(|block| {
                let word_count = block.external_link_word_count;
                if word_count >= 3 * block.item_count { word_count as f32 } else { 0.0 }
            }),
            prices: sum(|block| block.has_price.into()),
            headings: sum(|block| block.is_heading().into()),
        };
        let title = headline::read_title(html);
        page.headline = headline::find_headline(&page, &title);
        series::find_series(&mut page);
        page.kind_tokens = kind::collect_tokens(html, &page);
        page.feature_rows = features::compute_structure_features(html, &page, &title);
        page
    }

    /// Sets each block's template index, heading and tokens.
    fn index_blocks(&mut self) {
        let mut template_indices = rustc_hash::FxHashMap::default();
        let (mut heading, mut heading_tokens) = (None, 0..0);
        for (index, block) in self.blocks.iter_mut().enumerate() {
            let next_index = template_indices.len();
            block.template_index = *template_indices.entry(block.template).or_insert(next_index);
            block.has_price = block.text.has_price()
                || (block.text.digit_count > 0
                    && self.regions[block.region].hints.intersects(Hints::PRICE));
            let words = block.text.first_words();
            if block.is_heading() {
                let start = self.tokens.len();
                self.tokens
                    .extend(words.iter().take(4).map(|&word| to_token(Source::Heading, word)));
                (heading, heading_tokens) = (Some(index), start..self.tokens.len());
            }
            let start = self.tokens.len();
            self.tokens.extend(words.iter().map(|&word| to_token(Source::Text, word)));
            let size = (block.text.word_count / block.item_count + 1).ilog2();
            let link_density = 3 * block.link_word_count / block.text.word_count.max(1);
            if words.len() <= 4 {
                self.tokens.push(to_token(Source::Shape, block.text.hash));
            }
            let shapes: [u32; SHAPE_TOKEN_COUNT] =
                [mix_hash(size + 1, link_density), mix_hash(size + 100, block.tag as u32)];
            self.tokens.extend(shapes.map(|shape| to_token(Source::Shape, shape)));
            (block.tokens, block.heading, block.heading_tokens) =
                (start..self.tokens.len(), heading, heading_tokens.clone());
        }
        self.template_count = template_indices.len();
    }

    /// Indices of the regions around a region, innermost first. The root repeats without end.
    pub(crate) fn ancestors(&self, region: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.regions[region].parent), |&index| {
            Some(self.regions[index].parent)
        })
    }

    /// Index of the smallest region that contains both blocks.
    pub fn find_common_region(&self, first_block: usize, second_block: usize) -> usize {
        let mut region = self.blocks[first_block].region;
        while !self.regions[region].blocks.contains(&second_block) {
            region = self.regions[region].parent;
        }
        region
    }

    /// Indices of the blocks that overlap `node`.
    pub(crate) fn find_blocks(&self, node: Node) -> Range<usize> {
        let nodes = node.range();
        self.blocks.partition_point(|block| block.nodes.end <= nodes.start)
            ..self.blocks.partition_point(|block| block.nodes.start < nodes.end)
    }

    /// Index of the nearest region, from `region` outward, that is one of `landmarks`.
    pub(crate) fn find_landmark(&self, region: usize, landmarks: Semantics) -> Option<usize> {
        let candidates = [region].into_iter().chain(self.ancestors(region));
        candidates
            .take(self.regions[region].depth as usize + 1)
            .find(|&index| self.regions[index].semantics.intersects(landmarks))
    }

    /// The hints of a block's own elements, and of its parent region if that is small.
    pub(crate) fn get_near_hints(&self, block: usize) -> Hints {
        let leaf = &self.regions[self.blocks[block].region];
        let parent = &self.regions[leaf.parent];
        if parent.blocks.len() <= 6 { leaf.hints | parent.hints } else { leaf.hints }
    }

    pub(crate) fn contains_headline(&self, blocks: &Range<usize>) -> bool {
        self.headline.is_some_and(|headline| blocks.contains(&headline))
    }

    /// The share of the blocks' words that are links.
    pub(crate) fn get_link_density(&self, blocks: &Range<usize>) -> f32 {
        self.totals.link_words.sum(blocks) / self.totals.words.sum(blocks).max(1.0)
    }
}

/// Prefix sums over blocks, so that the sum of any range is one subtraction.
#[derive(Default)]
pub(crate) struct PrefixSums(Vec<f32>);

impl PrefixSums {
    pub fn new(values: impl ExactSizeIterator<Item = f32>) -> Self {
        let (mut sums, mut sum) = (Vec::with_capacity(values.len() + 1), 0.0_f64);
        sums.push(0.0);
        sums.extend(values.map(|value| {
            sum += f64::from(value);
            sum as f32
        }));
        Self(sums)
    }

    /// `range` may extend past the last block.
    #[inline]
    pub fn sum(&self, range: &Range<usize>) -> f32 {
        let get = |index: usize| self.0[index.min(self.0.len() - 1)];
        get(range.end) - get(range.start)
    }

    pub fn total(&self) -> f32 {
        self.0[self.0.len() - 1]
    }
}
