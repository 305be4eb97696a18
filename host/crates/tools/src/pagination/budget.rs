//! The size limit of one reply, and its fair division among the reply's parts.

/// The maximum value of `max_chars`.
pub(crate) const MAX_CHARS: usize = 4_000_000;

const DEFAULT_CHARS: usize = 40_000;

/// The default limit on the whole serialised result. Some clients truncate a larger one. It also
/// keeps a reply under about 20,000 tokens in any script.
const DEFAULT_BYTES: usize = 48_000;

/// The least that the fields other than content may take, however small `max_chars` is.
const MIN_FIELD_BYTES: usize = 3000;

/// The size of a text: in characters, and in bytes as a JSON string.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct TextSize {
    pub chars: usize,
    pub bytes: usize,
}

impl TextSize {
    /// The size of any text that exceeds the whole budget.
    pub const UNBOUNDED: Self = Self { chars: usize::MAX, bytes: usize::MAX };

    pub fn of(text: &str) -> Self {
        // An astral character costs about two tokens, so it counts as five bytes.
        let has_extra_byte = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ' | 0xF0..);
        let extra_bytes = text.bytes().filter(has_extra_byte).count();
        Self { chars: text.chars().count(), bytes: text.len() + extra_bytes }
    }
}

impl std::ops::Add for TextSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            chars: self.chars.saturating_add(other.chars),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

impl std::iter::Sum for TextSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |total, size| total + size)
    }
}

/// The content limit of a reply, or one part's share of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Budget {
    limit: TextSize,
    /// The caller's `max_chars`, which lifts the byte limit.
    max_chars: Option<usize>,
}

impl Budget {
    /// A `max_chars` of zero selects the default.
    pub fn new(max_chars: Option<usize>) -> Self {
        let max_chars = max_chars.filter(|chars| *chars > 0).map(|chars| chars.min(MAX_CHARS));
        let limit = match max_chars {
            Some(chars) => TextSize { chars, bytes: usize::MAX / 2 },
            None => TextSize { chars: DEFAULT_CHARS, bytes: DEFAULT_BYTES },
        };
        Self { limit, max_chars }
    }

    pub(super) fn from_bytes(bytes: usize) -> Self {
        Self { limit: TextSize { chars: bytes, bytes }, max_chars: None }
    }

    /// The limit in characters.
    pub fn char_limit(self) -> usize {
        self.limit.chars
    }

    /// The limit on the variable-length fields other than content, in a reply of `row_count` rows.
    pub fn field_limit(self, row_count: usize) -> usize {
        const BYTES_PER_ROW: usize = 300;
        const MAX_DEFAULT_BYTES: usize = 22_000;
        let limit = (self.max_chars.unwrap_or(DEFAULT_CHARS) / 4).max(MIN_FIELD_BYTES);
        let limit = limit.max(row_count * BYTES_PER_ROW);
        if self.max_chars.is_some() { limit } else { limit.min(MAX_DEFAULT_BYTES) }
    }

    /// What remains after `byte_count` bytes of the result that are not content.
    pub fn reserve_bytes(self, byte_count: usize) -> Self {
        self.subtract(TextSize { chars: 0, bytes: byte_count })
    }

    /// What remains after content of `size`.
    pub fn subtract(self, size: TextSize) -> Self {
        let TextSize { chars, bytes } = self.limit;
        let limit = TextSize {
            chars: chars.saturating_sub(size.chars),
            bytes: bytes.saturating_sub(size.bytes),
        };
        Self { limit, ..self }
    }

    /// The same budget with at most `max_chars` characters.
    pub fn limit_chars(self, max_chars: usize) -> Self {
        Self { limit: TextSize { chars: self.limit.chars.min(max_chars), ..self.limit }, ..self }
    }

    /// Whether content of `size` fits.
    pub fn holds(self, size: TextSize) -> bool {
        size.chars <= self.limit.chars && size.bytes <= self.limit.bytes
    }

    /// The total size of `texts`. The time is bounded by the budget, and not by their length.
    pub fn measure_all<'a>(self, texts: impl IntoIterator<Item = &'a str>) -> TextSize {
        let mut total = TextSize::default();
        for text in texts {
            if text.len() / 4 > self.limit.chars || !self.holds(total) {
                return TextSize::UNBOUNDED;
            }
            total = total + TextSize::of(text);
        }
        total
    }

    /// The longest prefix of `text` that fits.
    pub fn prefix(self, text: &str) -> &str {
        let (mut end, mut size) = (0, TextSize::default());
        // Large steps are measured with vector instructions; only the last few go by character.
        for step_bytes in [4096, 128, 1] {
            while end < text.len() {
                let next_end = text.ceil_char_boundary(end + step_bytes);
                let next_size = size + TextSize::of(&text[end..next_end]);
                if !self.holds(next_size) {
                    break;
                }
                (end, size) = (next_end, next_size);
            }
        }
        &text[..end]
    }

    /// One share for each of `sizes`: see [`share_fairly`].
    pub fn share(self, sizes: &[TextSize]) -> Vec<Self> {
        let chars = share_fairly(self.limit.chars, sizes.iter().map(|size| size.chars));
        let bytes = share_fairly(self.limit.bytes, sizes.iter().map(|size| size.bytes));
        let limits = chars.into_iter().zip(bytes).map(|(chars, bytes)| TextSize { chars, bytes });
        limits.map(|limit| Self { limit, ..self }).collect()
    }

    /// One of `part_count` equal shares.
    pub fn divide(self, part_count: usize) -> Self {
        let (TextSize { chars, bytes }, part_count) = (self.limit, part_count.max(1));
        Self { limit: TextSize { chars: chars / part_count, bytes: bytes / part_count }, ..self }
    }
}

/// Max-min fair shares of `total`: small demands are met, and large ones divide the rest equally.
pub(super) fn share_fairly(total: usize, demands: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut shares: Vec<_> = demands.collect();
    let mut order: Vec<_> = (0..shares.len()).collect();
    order.sort_by_key(|&index| shares[index]);
    let mut remaining = total;
    for (rank, &index) in order.iter().enumerate() {
        shares[index] = shares[index].min(remaining.div_ceil(order.len() - rank));
        remaining -= shares[index];
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fair_shares_use_the_total_and_never_starve_a_smaller_demand() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let demands: Vec<_> = (0..random.usize(1..12)).map(|_| random.usize(..300)).collect();
            let total = random.usize(1..2000);
            let shares = share_fairly(total, demands.iter().copied());
            assert_eq!(shares.iter().sum::<usize>(), total.min(demands.iter().sum()));
            let largest = *shares.iter().max().unwrap();
            for (share, demand) in shares.iter().zip(&demands) {
                assert!(share == demand || share + 1 >= largest, "{demands:?} got {shares:?}");
            }
        }
    }

    #[test]
    fn prefix_is_the_longest_that_fits_in_characters_and_json_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        let alphabet: Vec<_> = "a\n\"\\é港".chars().collect();
        for _ in 0..200 {
            let text: String = (0..6000).map(|_| random.choice(&alphabet).unwrap()).collect();
            let limit = TextSize { chars: random.usize(..5900), bytes: random.usize(..12_000) };
            let prefix = Budget { limit, max_chars: None }.prefix(&text);
            let fits = |text: &str| {
                text.chars().count() <= limit.chars
                    && serde_json::to_string(text).unwrap().len() - 2 <= limit.bytes
            };
            assert!(fits(prefix) && !fits(&text[..text.ceil_char_boundary(prefix.len() + 1)]));
        }
    }
}
