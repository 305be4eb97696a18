//! BM25 relevance of passages to a prompt, in any script.

use std::collections::{HashMap, HashSet};

/// Words are compared by this many characters, which approximates stemming in any language.
const STEM_CHARS: usize = 6;

// BM25's k1 (term frequency saturation) and b (length normalisation).
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

/// A score for each passage. Zero means that it shares no word with `prompt`.
pub fn score_passages(prompt: &str, passages: &[&str]) -> Vec<f64> {
    let mut query_terms = HashMap::new();
    for_each_term(prompt, |term| {
        let next = query_terms.len();
        query_terms.entry(term.to_owned()).or_insert(next);
    });

    let mut document_frequency = vec![0.0; query_terms.len()];
    let counted: Vec<_> = (passages.iter())
        .map(|passage| {
            let (mut counts, mut length) = (HashMap::<usize, f64>::new(), 0.0);
            for_each_term(passage, |term| {
                length += 1.0;
                if let Some(&index) = query_terms.get(term) {
                    *counts.entry(index).or_default() += 1.0;
                }
            });
            counts.keys().for_each(|&index| document_frequency[index] += 1.0);
            let mut counts: Vec<_> = counts.into_iter().collect();
            // A fixed order of addition, so that equal passages get equal scores.
            counts.sort_by_key(|(index, _)| *index);
            (counts, length)
        })
        .collect();

    let total = passages.len() as f64;
    let mean_length = (counted.iter().map(|(_, length)| length).sum::<f64>() / total).max(1.0);
    let score = |(counts, length): &(Vec<(usize, f64)>, f64)| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length);
        let weight = |&(index, count): &(usize, f64)| {
            let odds: f64 =
                (total - document_frequency[index] + 0.5) / (document_frequency[index] + 0.5);
            odds.ln_1p() * count * (SATURATION + 1.0) / (count + damping)
        };
        counts.iter().map(weight).sum()
    };
    counted.iter().map(score).collect()
}

/// How many of the content words of `prompt` occur in `text`, and how many it has.
pub fn count_matching_terms(prompt: &str, text: &str) -> (usize, usize) {
    // Stemmed like any other term. Shorter function words are excluded by their length.
    const QUESTION_WORDS: &str =
        "what when where which does this that with from have about there page";
    const MIN_TERM_BYTES: usize = 4;
    let (mut all_terms, mut question_terms) = (HashSet::new(), HashSet::new());
    for_each_term(prompt, |term| _ = all_terms.insert(term.to_owned()));
    for_each_term(QUESTION_WORDS, |term| _ = question_terms.insert(term.to_owned()));
    let mut missing = all_terms.clone();
    missing.retain(|term| term.len() >= MIN_TERM_BYTES && !question_terms.contains(term));
    if missing.is_empty() {
        missing = all_terms;
    }
    let term_count = missing.len();
    for_each_term(text, |term| _ = missing.remove(term));
    (term_count - missing.len(), term_count)
}

/// Lower-cased stems, and pairs of characters in the scripts that are written without spaces.
fn for_each_term(text: &str, mut visit: impl FnMut(&str)) {
    let is_unspaced = |c: char| matches!(c, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}');
    let mut term = String::new();
    let mut previous = None;
    for c in text.chars().chain([' ']) {
        let in_word = c.is_alphanumeric() && !is_unspaced(c);
        if in_word {
            term.extend(c.to_lowercase());
        } else if !term.is_empty() {
            let singular = term.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&term);
            visit(
                singular
                    .char_indices()
                    .nth(STEM_CHARS)
                    .map_or(singular, |(end, _)| &singular[..end]),
            );
            term.clear();
        }
        if is_unspaced(c) {
            visit(c.encode_utf8(&mut [0; 4]));
            if let Some(first) = previous {
                visit(&String::from_iter([first, c]));
            }
        }
        previous = is_unspaced(c).then_some(c);
    }
}
