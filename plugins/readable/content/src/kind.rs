//! Classifies a page. A row of product cards is the content of a listing, and boilerplate on a
//! product's page.

use scrapehost_html::{Html, Tag};

use crate::page::{Page, Semantics};
use crate::tokens::{Source, TOKEN_COUNT, for_each_stem, mix_hash, to_token};

/// A kind of page. Its value indexes [`KindProbabilities`].
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// News, blog posts and other prose.
    Article,
    /// A home or marketing page.
    Service,
    /// One product.
    Product,
    /// A list of products or of other pages.
    Listing,
    /// A discussion.
    Forum,
    /// A page of a manual.
    Documentation,
}

/// The number of [`Kind`]s.
pub const KIND_COUNT: usize = 6;

/// The probability of each [`Kind`].
pub type KindProbabilities = [f32; KIND_COUNT];

/// The score of one unit of a stored weight.
pub const KIND_WEIGHT_UNIT: f32 = 1.0 / 32.0;

/// A page's distinct tokens, each with its input value.
pub type KindTokens = Vec<(u16, f32)>;

pub(crate) fn collect_tokens(html: &Html, page: &Page) -> KindTokens {
    let mut is_seen = vec![0_u64; TOKEN_COUNT / 64];
    let mut kind_tokens = KindTokens::with_capacity(page.tokens.len() / 2);
    let groups = [
        (&collect_declared_tokens(html)[..], 1.0),
        (&collect_shape_tokens(html, page), 1.5),
        (&page.tokens, 2.0),
    ];
    for (tokens, norm) in groups {
        let start = kind_tokens.len();
        for &token in tokens {
            let (word, bit) = (&mut is_seen[token as usize / 64], 1 << (token % 64));
            if std::mem::replace(word, *word | bit) & bit == 0 {
                kind_tokens.push((token, 0.0));
            }
        }
        let value = norm / ((kind_tokens.len() - start) as f32 + 8.0).sqrt();
        kind_tokens[start..].iter_mut().for_each(|entry| entry.1 = value);
    }
    kind_tokens
}

/// Tokens for what the URL, the body's class and the structured data declare.
fn collect_declared_tokens(html: &Html) -> Vec<u16> {
    let mut tokens = Vec::new();
    let mut add_name = |source: u32, name: &str| {
        for_each_stem(name, |stem| tokens.push(to_token(Source::Page, mix_hash(stem, source))))
    };
    let url = html.resolve("");
    let path = url.splitn(4, '/').nth(3).unwrap_or_default().split('?').next().unwrap_or_default();
    add_name(1, path);
    add_name(3, html.body().attr("class").unwrap_or_default());
    add_name(4, &html.meta("og:type").unwrap_or_else(|| "none".into()));
    for script in html.json_ld() {
        for declaration in script.split("\"@type\"").skip(1).take(40) {
            add_name(5, declaration.split('"').nth(1).unwrap_or_default());
        }
    }
    tokens
}

/// Tokens for the page's proportions, which hold across languages and site generators.
fn collect_shape_tokens(html: &Html, page: &Page) -> Vec<u16> {
    let count_tags = |tag| html.root().find_all(tag).take(256).count();
    let tag_counts = [
        Tag::Script,
        Tag::Meta,
        Tag::Img,
        Tag::Pre,
        Tag::Code,
        Tag::Dt,
        Tag::Time,
        Tag::Button,
        Tag::Article,
    ]
    .map(count_tags);
    let (mut prose_words, mut fragment_link_count) = (0, 0);
    for block in &page.blocks {
        prose_words +=
            if block.text.sentence_count > 1 { block.text.word_count as usize } else { 0 };
        fragment_link_count += usize::from(block.context.intersects(Semantics::FRAGMENT_LINK));
    }
    let totals = &page.totals;
    let largest_series =
        page.series.iter().map(|series| totals.words.sum(&series.blocks) as usize).max();
    let longest_priced_series = page
        .series
        .iter()
        .filter(|series| totals.prices.sum(&series.blocks) as usize >= series.items.len())
        .map(|series| series.items.len())
        .max();
    let to_share =
        |word_count: usize| (1 << (6 * word_count / (totals.words.total() as usize + 1))) - 1;
    let after_headline = page.headline.map_or(0..0, |headline| headline..headline + 8);
    let counts = [
        totals.prices.total() as usize,
        totals.prices.sum(&after_headline) as usize,
        longest_priced_series.unwrap_or(0),
        fragment_link_count,
        page.template_count,
        to_share(prose_words),
        to_share(largest_series.unwrap_or(0)),
    ];
    let to_bucket_token = |(count, source): (usize, u32)| {
        to_token(Source::Page, mix_hash((count + 1).ilog2() + 1, source))
    };
    tag_counts.into_iter().chain(counts).zip(100..).map(to_bucket_token).collect()
}

/// The index of a token's weight for a kind. All kinds share one table, and one token's weights
/// are adjacent.
pub fn get_weight_index(token: u16, kind: usize) -> usize {
    (token as usize + 1 + kind) % TOKEN_COUNT
}

/// The softmax of each kind's weighted sum.
pub fn predict_kinds(tokens: &KindTokens, get_weight: impl Fn(usize) -> f32) -> KindProbabilities {
    let mut scores = [0.0_f32; KIND_COUNT];
    for &(token, value) in tokens {
        for (kind, score) in scores.iter_mut().enumerate() {
            *score += value * get_weight(get_weight_index(token, kind));
        }
    }
    let odds = scores.map(|score| score.min(40.0).exp());
    let total: f32 = odds.iter().sum();
    odds.map(|value| value / total)
}

/// The index of the most probable kind.
pub fn find_likeliest_kind(probabilities: &KindProbabilities) -> usize {
    (0..KIND_COUNT).max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b])).unwrap_or(0)
}
