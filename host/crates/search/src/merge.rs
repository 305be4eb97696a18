//! Merges the answers to several queries by reciprocal rank, with each page once.

use std::collections::HashMap;

use scrapehost_model::relevance::score_passages;
use scrapehost_net::UrlKey;
use scrapehost_plugins::Hit;
use url::Url;

/// Reciprocal rank fusion's usual constant. A page that two queries found outranks the top result of one.
const RANK_OFFSET: f64 = 60.0;

/// The best match for the prompt gains this share of the best rank's score.
const PROMPT_WEIGHT: f64 = 0.6;

/// A hit whose URL has been parsed.
pub(crate) struct ParsedHit {
    pub(crate) url: Url,
    pub(crate) hit: Hit,
}

/// One page among the results.
pub struct RankedHit {
    /// The URL of `hit`, parsed.
    pub url: Url,
    /// What the provider said about it.
    pub hit: Hit,
    /// Its rank in each list, where it has one.
    pub ranks: Vec<Option<usize>>,
    score: f64,
}

/// The best `count` pages. Pages of equal score keep the order of the queries.
pub(crate) fn merge_hits(
    lists: Vec<Vec<ParsedHit>>,
    prompt: Option<&str>,
    count: usize,
) -> Vec<RankedHit> {
    let list_count = lists.len();
    let (mut pages, mut indexes) = (Vec::<RankedHit>::new(), HashMap::new());
    for (list, hits) in lists.into_iter().enumerate() {
        let mut rank = 0;
        for ParsedHit { url, hit } in hits {
            let index =
                *indexes.entry(UrlKey::new(&url).without_trailing_slash()).or_insert(pages.len());
            if index == pages.len() {
                pages.push(RankedHit { url, hit, ranks: vec![None; list_count], score: 0.0 });
            } else {
                let existing = &mut pages[index].hit;
                existing.published_at = existing.published_at.take().or(hit.published_at);
                if existing.snippet.is_empty() {
                    existing.snippet = hit.snippet;
                }
            }
            let page = &mut pages[index];
            if page.ranks[list].is_none() {
                rank += 1;
                page.ranks[list] = Some(rank);
                page.score += 1.0 / (RANK_OFFSET + rank as f64);
            }
        }
    }
    if let Some(prompt) = prompt {
        boost_by_prompt(&mut pages, prompt);
    }
    pages.sort_by(|a, b| b.score.total_cmp(&a.score));
    pages.truncate(count);
    pages
}

fn boost_by_prompt(pages: &mut [RankedHit], prompt: &str) {
    let texts: Vec<_> = (pages.iter())
        .map(|RankedHit { hit, .. }| format!("{} {} {}", hit.title, hit.snippet, hit.url))
        .collect();
    let relevances = score_passages(prompt, &texts.iter().map(String::as_str).collect::<Vec<_>>());
    let max_relevance = relevances.iter().copied().fold(f64::EPSILON, f64::max);
    let max_score = pages.iter().map(|page| page.score).fold(0.0, f64::max);
    for (page, relevance) in pages.iter_mut().zip(relevances) {
        page.score += PROMPT_WEIGHT * max_score * relevance / max_relevance;
    }
}
