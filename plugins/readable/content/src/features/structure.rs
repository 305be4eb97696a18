//! The features of a block that come from the page's structure alone.

use rustc_hash::{FxHashMap, FxHashSet};
use scrapehost_html::{Html, Tag};

use super::{
    FEATURE_COUNT, FIRST_SCORE_FEATURE, FeatureRow, RowWriter, encode_count, encode_ratio,
};
use crate::page::{Block, Hints, Page, PrefixSums, Region, Semantics, TextStatistics};
use crate::tokens::mix_hash;

/// Orders tags by how often they hold content, so that one threshold can separate them.
fn get_tag_rank(tag: Tag) -> u8 {
    use Tag::*;
    match tag {
        Figcaption => 1,
        Div => 2,
        Li => 3,
        Dt => 4,
        Dd => 5,
        Td => 6,
        Th => 7,
        Summary => 14,
        Blockquote => 15,
        P => 16,
        Pre => 17,
        _ => tag.heading_level().map_or(0, |level| 14 - level as u8),
    }
}

fn hash_bigrams(text: &TextStatistics) -> impl Iterator<Item = u32> {
    text.first_words().array_windows().map(|&[first, second]| mix_hash(first, second))
}

/// The bigrams at the start of each sentence in the page's description and JSON-LD.
#[inline(never)]
fn collect_declared_bigrams(html: &Html, description: &str) -> FxHashSet<u32> {
    const MAX_SENTENCE_COUNT: usize = 300;
    let strings = html
        .json_ld()
        .flat_map(|script| script.split('"'))
        .filter(|string| string.len() > 12 && string.contains(' '));
    let sentences = [description].into_iter().chain(strings).flat_map(|string| string.split('.'));
    let mut bigrams = FxHashSet::default();
    for sentence in sentences.take(MAX_SENTENCE_COUNT) {
        let start = &sentence[..sentence.floor_char_boundary(160)];
        bigrams.extend(hash_bigrams(&TextStatistics::new(start)));
    }
    bigrams
}

#[derive(Clone, Copy, Default)]
struct TemplateStatistics {
    block_count: f32,
    word_count: f32,
    link_word_count: f32,
}

/// The features of a region, which all blocks in it share.
#[derive(Clone, Copy, Default)]
struct RegionFeatures {
    shape: [u8; 5],
    topic: [u8; 3],
    /// Its own and inherited hints. Those of a region around the headline do not count, since they
    /// describe the layout, as `has-sidebar` does.
    hints: Hints,
    /// Levels up to the nearest region around the headline.
    headline_distance: u8,
    /// 0 outside any `<article>`, 1 inside one, and 2 if the nearest one has the headline.
    article: u8,
}

struct FeatureContext<'p> {
    page: &'p Page,
    description: TextStatistics,
    /// For each block, how many of its first words the title has.
    title_word_counts: Vec<f32>,
    /// Estimated words that the description or JSON-LD repeats.
    declared_words: PrefixSums,
    images: PrefixSums,
    templates: Vec<TemplateStatistics>,
    /// The unlinked words of the template that has most.
    largest_template_size: f32,
    regions: Vec<RegionFeatures>,
}

#[inline(never)]
pub(crate) fn compute_structure_features(
    html: &Html,
    page: &Page,
    title: &TextStatistics,
) -> Vec<FeatureRow> {
    let context = FeatureContext::new(html, page, title);
    let page_features = context.compute_page_features(html);
    let mut occurrences: FxHashMap<u32, [f32; 2]> = FxHashMap::default();
    occurrences.reserve(page.blocks.len());
    for block in &page.blocks {
        occurrences.entry(block.text.hash).or_default()[0] += 1.0;
    }
    let mut rows = vec![[0; FEATURE_COUNT]; page.blocks.len()];
    for (index, row) in rows.iter_mut().enumerate() {
        let mut writer = RowWriter(&mut row[..FIRST_SCORE_FEATURE]);
        let [total_count, earlier_count] =
            occurrences.entry(page.blocks[index].text.hash).or_default();
        writer.write([*total_count, *earlier_count].map(encode_count));
        *earlier_count += 1.0;
        writer.write(page_features);
        context.write_text_features(index, &mut writer);
        context.write_position_features(index, &mut writer);
        context.write_region_features(index, &mut writer);
    }
    rows
}

impl<'p> FeatureContext<'p> {
    fn new(html: &Html, page: &'p Page, title: &TextStatistics) -> Self {
        let description =
            html.meta("og:description").or_else(|| html.meta("description")).unwrap_or_default();
        let declared_bigrams = collect_declared_bigrams(html, &description);
        let count_declared_words = |block: &Block| {
            let count = hash_bigrams(&block.text)
                .filter(|bigram| declared_bigrams.contains(bigram))
                .count();
            block.size() * count as f32 / block.text.first_words().len().max(3) as f32
        };
        let mut templates = vec![TemplateStatistics::default(); page.template_count];
        for block in &page.blocks {
            let template = &mut templates[block.template_index];
            template.block_count += block.item_count as f32;
            template.word_count += block.size();
            template.link_word_count += block.link_word_count as f32;
        }
        let mut context = Self {
            page,
            description: TextStatistics::new(&description),
            title_word_counts: page
                .blocks
                .iter()
                .map(|block| block.count_shared_words(title))
                .collect(),
            declared_words: PrefixSums::new(page.blocks.iter().map(count_declared_words)),
            images: PrefixSums::new(page.blocks.iter().map(|block| block.image_count as f32)),
            largest_template_size: templates
                .iter()
                .map(|template| template.word_count - template.link_word_count)
                .fold(0.0, f32::max),
            templates,
            regions: Vec::with_capacity(page.regions.len()),
        };
        let on_topic =
            PrefixSums::new(context.title_word_counts.iter().map(|count| count.min(1.0)));
        for region in &page.regions {
            context.regions.push(context.compute_region_features(region, &on_topic));
        }
        context
    }

    /// The parent's features must be computed already.
    fn compute_region_features(&self, region: &Region, on_topic: &PrefixSums) -> RegionFeatures {
        let mut features = self.regions.get(region.parent).copied().unwrap_or_default();
        let (blocks, totals) = (&region.blocks, &self.page.totals);
        let has_headline = self.page.contains_headline(blocks);
        if !has_headline {
            features.hints |= region.hints;
            features.headline_distance = (features.headline_distance + 1).min(12);
        }
        if region.semantics.intersects(Semantics::ARTICLE) {
            features.article = 1 + u8::from(has_headline);
        }
        if blocks.len() > 1 {
            let (size, count) = (totals.words.sum(blocks), blocks.len() as f32);
            features.shape = [
                encode_count(size),
                encode_count(size / count),
                encode_ratio(totals.link_words.sum(blocks), size),
                encode_ratio(self.images.sum(blocks), count),
                encode_ratio(totals.headings.sum(blocks), count),
            ];
            features.topic = [
                encode_ratio(self.declared_words.sum(blocks), size),
                encode_ratio(on_topic.sum(blocks), count),
                encode_ratio(totals.prices.sum(blocks) * 2.0, count),
            ];
        }
        features
    }

    fn compute_page_features(&self, html: &Html) -> [u8; 10] {
        let totals = &self.page.totals;
        let size = totals.words.total();
        let get_share_in = |semantics| {
            let blocks =
                self.page.blocks.iter().filter(|block| block.context.intersects(semantics));
            encode_ratio(blocks.map(Block::size).sum(), size)
        };
        [
            encode_count(self.largest_template_size),
            encode_ratio(self.largest_template_size, size),
            encode_ratio(totals.link_words.total(), size),
            encode_count(totals.prices.total()),
            get_share_in(Semantics::MAIN),
            get_share_in(Semantics::ARTICLE),
            encode_count(size / self.page.blocks.len() as f32),
            encode_count(self.declared_words.total()),
            encode_count(self.page.template_count as f32) / 2,
            encode_count(html.root().find_all(Tag::Script).count() as f32) / 4,
        ]
    }

    fn write_text_features(&self, index: usize, writer: &mut RowWriter) {
        let block = &self.page.blocks[index];
        let (text, size) = (&block.text, block.size());
        let item_count = block.item_count as f32;
        let counts = [size, size / item_count, item_count, text.byte_count as f32 / size];
        writer.write(counts.map(encode_count));
        writer.write(
            [block.image_count, text.sentence_count].map(|count| encode_count(count as f32)),
        );
        let word_counts = [
            block.link_word_count,
            block.external_link_word_count,
            block.bold_word_count,
            block.italic_word_count,
            text.capitalized_count,
            text.comma_count,
        ];
        writer.write(word_counts.map(|count| encode_ratio(count as f32, size)));
        let hashed_count = text.first_words().len() as f32;
        writer.write([
            get_tag_rank(block.tag),
            encode_ratio(text.digit_count as f32, text.byte_count as f32),
            block.has_price.into(),
            text.is_truncated.into(),
            b",:?!."
                .iter()
                .position(|&byte| byte == text.last_byte)
                .map_or(0, |rank| rank as u8 + 1),
            encode_ratio(self.title_word_counts[index], hashed_count.max(3.0)),
            encode_ratio(block.count_shared_words(&self.description), hashed_count.max(6.0)),
            encode_ratio(self.declared_words.sum(&(index..index + 1)), size),
            block.context.intersects(Semantics::FRAGMENT_LINK).into(),
        ]);
        writer.write(block.context.to_flags::<15>());
        let template = self.templates[block.template_index];
        writer.write([
            encode_count(template.block_count),
            encode_count(template.word_count),
            encode_count(template.word_count / template.block_count),
            encode_ratio(template.link_word_count, template.word_count),
            encode_ratio(
                template.word_count - template.link_word_count,
                self.largest_template_size,
            ),
        ]);
    }

    fn write_position_features(&self, index: usize, writer: &mut RowWriter) {
        let Page { blocks, totals, headline, .. } = self.page;
        let since_headline = headline.map_or(0..0, |headline| headline.min(index)..index);
        writer.write([
            encode_ratio(totals.words.sum(&(0..index)), totals.words.total()),
            match *headline {
                None => 0,
                Some(headline) if index < headline => {
                    16 - encode_count((headline - index) as f32).min(30) / 2
                }
                Some(headline) => 17 + encode_count((index - headline) as f32).min(46),
            },
            blocks[index].heading.map_or(63, |heading| encode_count((index - heading) as f32)),
            blocks[index].heading.map_or(0, |heading| {
                encode_ratio(blocks[heading].link_word_count as f32, blocks[heading].size())
            }),
            encode_count(
                totals.words.sum(&since_headline) - totals.link_words.sum(&since_headline),
            ),
            encode_count(totals.prices.sum(&since_headline)),
            encode_count(totals.headings.sum(&since_headline)),
            encode_count(totals.prices.sum(&(index.saturating_sub(6)..index + 7))),
        ]);
        for neighbour in [index.wrapping_sub(1), index + 1].map(|index| blocks.get(index)) {
            writer.write(
                neighbour
                    .map_or([0; 2], |block| [encode_count(block.size()), get_tag_rank(block.tag)]),
            );
        }
    }

    fn write_region_features(&self, index: usize, writer: &mut RowWriter) {
        let page = self.page;
        let leaf = page.blocks[index].region;
        let own = &self.regions[leaf];
        writer.write(own.hints.to_flags::<14>());
        writer.write([
            own.hints.intersects(Hints::BOILERPLATE).into(),
            own.headline_distance,
            own.article,
            encode_count(page.regions[leaf].depth as f32),
        ]);
        for (level, ancestor) in page.ancestors(leaf).take(4).enumerate() {
            let blocks = &page.regions[ancestor].blocks;
            if level < 3 {
                writer.write(self.regions[ancestor].shape);
                writer.write([encode_ratio(
                    (index - blocks.start) as f32,
                    blocks.len() as f32 - 1.0,
                )]);
            }
            if level % 2 == 1 {
                writer.write(self.regions[ancestor].topic);
            }
        }
        writer.write(page.regions[leaf].series.map_or([0; 8], |series| {
            let series = &page.series[series];
            let (size, count) = (page.totals.words.sum(&series.blocks), series.items.len() as f32);
            [
                encode_count(count),
                encode_count(size / count),
                encode_ratio(size, page.totals.words.total()),
                encode_ratio(series.uniformity, 1.0),
                encode_ratio(page.totals.link_words.sum(&series.blocks), size),
                encode_ratio(page.totals.prices.sum(&series.blocks), 2.0 * count),
                encode_ratio(page.totals.headings.sum(&series.blocks), 2.0 * count),
                encode_ratio(self.images.sum(&series.blocks), 2.0 * count),
            ]
        }));
    }
}
