//! `prompt`: the passages of an oversized page that match it best, in document order.

use scrapehost_model::relevance::score_passages;

use super::view::{View, ViewFields};
use crate::pagination::{Budget, Capture, TextSize};

/// A passage ends at the first line break after this many bytes, and at the latest after twice as many.
const PASSAGE_BYTES: usize = 600;

/// The size of a marker such as `[offset 123456]` with its line breaks.
const MARKER_SIZE: TextSize = TextSize { chars: 20, bytes: 23 };

/// The share of a passage's score that its neighbours get, since an answer often spans passages.
const NEIGHBOUR_WEIGHT: f64 = 0.3;

/// `None` if no passage that fits has a word of the prompt.
pub(super) fn select_excerpts(capture: &Capture, prompt: &str, budget: Budget) -> Option<View> {
    // A small budget still holds a few passages.
    let budget_bytes = budget.prefix(capture.text.as_str()).len();
    let passages =
        split_passages(capture.text.as_str(), PASSAGE_BYTES.min(budget_bytes / 4).max(40));
    let own_scores = score_passages(prompt, &passages);
    let get_score = |index: usize| own_scores.get(index).copied().unwrap_or_default();
    let scores: Vec<_> = (0..own_scores.len())
        .map(|index| {
            own_scores[index]
                + NEIGHBOUR_WEIGHT * get_score(index.wrapping_sub(1)).max(get_score(index + 1))
        })
        .collect();

    let mut ranked: Vec<_> = (0..passages.len()).filter(|&index| scores[index] > 0.0).collect();
    ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let (mut is_selected, mut total_size) = (vec![false; passages.len()], TextSize::default());
    for index in ranked {
        let size = TextSize::of(passages[index]) + MARKER_SIZE;
        if budget.holds(total_size + size) {
            (is_selected[index], total_size) = (true, total_size + size);
        }
    }

    let (mut view, mut offset) = (View::default(), 0);
    for (index, passage) in passages.iter().enumerate() {
        let end = offset + passage.chars().count();
        if is_selected[index] {
            if view.shown.last().is_none_or(|last| last.end != offset) {
                let gap = if view.text.is_empty() { "" } else { "\n\n" };
                view.text += &format!("{gap}[offset {offset}]\n");
            }
            view.text += passage;
            view.shown.push(offset..end);
        }
        offset = end;
    }
    view.fields = Some(ViewFields::Excerpts {
        content: view.text.clone(),
        truncated: true,
        reduced: true,
        has_more: true,
    });
    (!view.shown.is_empty()).then_some(view)
}

/// Pieces that join to exactly `text`: whole lines where they are short enough, else sentences or words.
fn split_passages(mut text: &str, size: usize) -> Vec<&str> {
    let mut passages = Vec::new();
    while !text.is_empty() {
        let (min_end, max_end) =
            (text.floor_char_boundary(size), text.floor_char_boundary(size * 2));
        let find_end = |delimiter: &&str| {
            text[min_end..max_end].find(delimiter).map(|index| min_end + index + delimiter.len())
        };
        let end = ["\n\n", "\n", ". ", "。", " "].iter().find_map(find_end).unwrap_or(max_end);
        let (passage, rest) = text.split_at(end);
        passages.push(passage);
        text = rest;
    }
    passages
}
