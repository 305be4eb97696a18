//! The wildcard syntax of every URL pattern.

/// A pattern for a whole string. `*` matches any text, slashes included, and `**/` at the start of
/// a path segment matches any number of segments, or none.
#[derive(Debug, Clone)]
pub struct Glob {
    prefix: String,
    /// The literal text after each wildcard, and whether it must start a path segment.
    literals: Vec<(String, bool)>,
}

impl Glob {
    /// Every pattern is valid.
    pub fn new(pattern: &str) -> Self {
        let split_literal = |text: &str| text.find('*').unwrap_or(text.len());
        let mut index = split_literal(pattern);
        let mut glob = Self { prefix: pattern[..index].into(), literals: Vec::new() };
        while index < pattern.len() {
            let is_segment_wildcard =
                pattern[index..].starts_with("**/") && is_segment_start(pattern, index);
            let start = index + if is_segment_wildcard { "**/".len() } else { 1 };
            index = start + split_literal(&pattern[start..]);
            glob.literals.push((pattern[start..index].into(), is_segment_wildcard));
        }
        glob
    }

    /// Whether all of `text` matches.
    pub fn matches(&self, text: &str) -> bool {
        let Some((last, middle)) = self.literals.split_last() else { return text == self.prefix };
        let matches_at = |(literal, starts_segment): &(String, bool), index: usize| {
            text.as_bytes()[index..].starts_with(literal.as_bytes())
                && (!starts_segment || is_segment_start(text, index))
        };
        // The leftmost match of each literal leaves the most text for the rest, so none is retried.
        let find_end = |start: usize, literal: &(String, bool)| {
            Some((start..=text.len()).find(|&index| matches_at(literal, index))? + literal.0.len())
        };
        text.starts_with(&self.prefix)
            && (middle.iter().try_fold(self.prefix.len(), find_end))
                .zip(text.len().checked_sub(last.0.len()))
                .is_some_and(|(start, index)| start <= index && matches_at(last, index))
    }
}

fn is_segment_start(text: &str, index: usize) -> bool {
    index == 0 || text.as_bytes()[index - 1] == b'/'
}

#[cfg(test)]
mod tests {
    #[test]
    fn wildcards_match_text_and_segments() {
        for (pattern, text, expected) in [
            ("watch", "watch", true),
            ("watch", "watching", false),
            ("*", "", true),
            ("*/b/*.pdf", "1/b/2/b/é.pdf", true),
            ("ab*ba", "aba", false),
            ("*.pdf", "a.pdf.html", false),
            ("/docs/**/a.html", "/docs/a.html", true),
            ("/docs/**/a.html", "/docs/x/y/a.html", true),
            ("/docs/**/a.html", "/docs/data.html", false),
            ("**/api/**", "api/a", true),
            ("**/api/**", "/xapi/api/", true),
            ("a?[b]", "ax[b]", false),
        ] {
            assert_eq!(super::Glob::new(pattern).matches(text), expected, "{pattern} on {text}");
        }
    }
}
