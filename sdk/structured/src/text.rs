//! String and tree helpers that several readers share.

use scrapehost_html::Node;

/// Lowercases `text` and replaces each run of non-alphanumeric characters with one space.
pub(crate) fn normalize_words(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len());
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if !normalized.is_empty() {
            normalized.push(' ');
        }
        normalized.push_str(&word.to_lowercase());
    }
    normalized
}

/// Whether `c` belongs to a script that is written without spaces between words.
fn is_unspaced_script(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0e7f}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// Whether two adjacent characters are parts of one word.
pub(crate) fn is_same_word(left: Option<char>, right: Option<char>) -> bool {
    [left, right].iter().all(|c| c.is_some_and(|c| c.is_alphabetic() && !is_unspaced_script(c)))
}

/// Whether `text` starts with `phrase`, followed by a word boundary.
pub(crate) fn starts_with_phrase(text: &str, phrase: &str) -> bool {
    text.strip_prefix(phrase)
        .is_some_and(|rest| !is_same_word(phrase.chars().next_back(), rest.chars().next()))
}

/// Whether `text` ends with `phrase`, preceded by a word boundary.
pub(crate) fn ends_with_phrase(text: &str, phrase: &str) -> bool {
    text.strip_suffix(phrase)
        .is_some_and(|rest| !is_same_word(rest.chars().next_back(), phrase.chars().next()))
}

/// Whether `text` contains one of `phrases` between word boundaries.
pub(crate) fn contains_phrase(text: &str, phrases: &[&str]) -> bool {
    let mut previous = None;
    text.char_indices().any(|(offset, c)| {
        let first_byte = text.as_bytes()[offset];
        !is_same_word(previous.replace(c), Some(c))
            && phrases.iter().any(|phrase| {
                phrase.as_bytes()[0] == first_byte && starts_with_phrase(&text[offset..], phrase)
            })
    })
}

/// Returns at most the first `max_bytes` of `text`.
pub(crate) fn take_prefix(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Returns at most the last `max_bytes` of `text`.
pub(crate) fn take_suffix(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// Returns the value of a decimal digit in ASCII, Arabic, Persian, Devanagari, Bengali, Thai or
/// full-width form.
pub(crate) fn parse_digit(c: char) -> Option<u32> {
    if c.is_ascii() {
        return c.to_digit(10);
    }
    let zeros = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50, 0xff10];
    zeros.iter().find_map(|zero| (c as u32).checked_sub(*zero).filter(|digit| *digit < 10))
}

/// Returns the lowercase words of the attributes that name an element's role. `oldPrice_2` gives
/// `old price`.
pub(crate) fn read_name_words(element: Node) -> String {
    const MAX_ATTRIBUTE_BYTES: usize = 256;
    let attributes = ["class", "id", "data-testid", "data-test", "data-price-type"];
    let mut words = String::new();
    for value in attributes.iter().filter_map(|name| element.attr(name)) {
        let mut previous = b' ';
        for byte in take_prefix(value, MAX_ATTRIBUTE_BYTES).bytes().chain([b' ']) {
            let is_letter = byte.is_ascii_alphabetic();
            let starts_word = byte.is_ascii_uppercase() && previous.is_ascii_lowercase();
            if starts_word || (!is_letter && previous.is_ascii_alphabetic()) {
                words.push(' ');
            }
            if is_letter {
                words.push(byte.to_ascii_lowercase().into());
            }
            previous = byte;
        }
    }
    words
}

/// Iterates over a node and its ancestors.
pub(crate) fn walk_up(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::once(node).chain(node.ancestors())
}

/// Returns the lowest node that contains both nodes.
pub(crate) fn find_common_ancestor<'a>(first: Node<'a>, second: Node<'a>) -> Node<'a> {
    walk_up(first).find(|ancestor| ancestor.contains(second)).unwrap_or(first)
}

/// Declares a list of lowercase phrases from lines of `|`-separated text, which keeps a
/// multilingual vocabulary to a line per language group. It is split on first use.
macro_rules! phrases {
    ($(#[$attribute:meta])* $name:ident = $($line:literal)+) => {
        $(#[$attribute])*
        static $name: std::sync::LazyLock<Vec<&'static str>> = std::sync::LazyLock::new(|| {
            [$($line),+].iter().flat_map(|line| line.split('|')).collect()
        });
    };
}
pub(crate) use phrases;

#[cfg(test)]
mod tests {
    use scrapehost_html::{Html, Tag};

    use super::*;

    #[test]
    fn phrases_match_at_word_boundaries() {
        assert!(contains_phrase("it was 20", &["was"]));
        assert!(!contains_phrase("washer", &["was"]));
        assert!(contains_phrase("全国送料込", &["送料"]));
    }

    #[test]
    fn name_words_split_at_case_changes_and_punctuation() {
        let html = Html::parse("<p class='oldPrice_2 a-b' id=X>");
        assert_eq!(read_name_words(html.body().find(Tag::P).unwrap()), "old price a b x ");
    }
}
