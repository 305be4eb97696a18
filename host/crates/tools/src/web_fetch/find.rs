//! `find`: the lines of a capture that contain a text, with offsets that can be read back.

use regex::{Regex, RegexBuilder};
use scrapehost_model::{Error, Result};

use super::view::{View, ViewFields};
use crate::pagination::{Budget, Capture, TextSize, measure_json};

/// Characters kept on each side of a match in a long line.
const CONTEXT_CHARS: usize = 120;

const MAX_NEEDLE_CHARS: usize = 1000;

/// An upper bound on the bytes of one entry of `match_offsets`.
const OFFSET_SIZE: TextSize = TextSize { chars: 0, bytes: 10 };

/// The matches at or after the character `start_offset`.
pub(super) fn find_lines(
    capture: &Capture,
    needle: &str,
    start_offset: usize,
    budget: Budget,
) -> Result<View> {
    let pattern = build_pattern(needle)?;
    // The note quotes the needle.
    let budget = budget.reserve_bytes(measure_json(&format!("{needle:?}")));
    let text = capture.text.window(start_offset, usize::MAX);
    let (mut content, mut offsets, mut total_size) =
        (String::new(), Vec::new(), TextSize::default());
    let (mut count, mut next_offset) = (0, None);
    // How far the text has been counted, and where the last excerpt ended, in bytes.
    let (mut counted_bytes, mut offset, mut shown_bytes) = (0, start_offset, 0);
    for found in pattern.find_iter(text) {
        count += 1;
        if next_offset.is_some() || found.end() <= shown_bytes {
            continue;
        }
        let before = text[counted_bytes..found.start()].chars().rev().take(CONTEXT_CHARS);
        let start = found.start() - count_bytes_in_line(before);
        shown_bytes =
            found.end() + count_bytes_in_line(text[found.end()..].chars().take(CONTEXT_CHARS));
        offset += text[counted_bytes..start].chars().count();
        counted_bytes = start;

        let line = format!("{offset}: {}\n", text[start..shown_bytes].replace('\n', " "));
        total_size = total_size + TextSize::of(&line) + OFFSET_SIZE;
        if !budget.holds(total_size) && !offsets.is_empty() {
            next_offset = Some(offset);
            continue;
        }
        content += budget.prefix(&line);
        offsets.push(offset);
    }
    let summary = match (count, next_offset) {
        (0, _) => format!("No match for {needle:?}."),
        (_, None) => {
            format!("Matches for {needle:?}: {count}. Each line starts with its offset_chars.")
        }
        (_, Some(next_offset)) => format!(
            "Matches for {needle:?}: {count}. Each line starts with its offset_chars. For the rest, repeat with offset_chars={next_offset}."
        ),
    };
    let text = format!("{summary}\n{content}");
    let fields = ViewFields::Matches {
        content,
        truncated: next_offset.is_some(),
        match_count: count,
        match_offsets: offsets,
        note: summary,
    };
    Ok(View { fields: Some(fields), text, shown: Vec::new(), next_offset })
}

fn count_bytes_in_line(chars: impl Iterator<Item = char>) -> usize {
    chars.take_while(|c| *c != '\n').map(char::len_utf8).sum()
}

/// `needle` as literal text, in any letter case, with any white space, and whether or not Markdown
/// has escaped its punctuation.
pub(super) fn build_pattern(needle: &str) -> Result<Regex> {
    if !(1..=MAX_NEEDLE_CHARS).contains(&needle.trim().chars().count()) {
        return Err(Error::invalid(format!("`find` must have 1 to {MAX_NEEDLE_CHARS} characters")));
    }
    let literal = |c: char| {
        let escaped = regex::escape(c.encode_utf8(&mut [0; 4]));
        if c.is_ascii_punctuation() { format!(r"\\?{escaped}") } else { escaped }
    };
    let words: Vec<String> =
        needle.split_whitespace().map(|word| word.chars().map(literal).collect()).collect();
    (RegexBuilder::new(&words.join(r"\s+")).case_insensitive(true).build())
        .map_err(|cause| Error::invalid(format!("`find` cannot be searched for: {cause}")))
}
