//! Byte searches for short distances, where the set-up of `memchr` would cost more than the search.
//!
//! They take sixteen bytes a step. In a guest, a loop over single bytes also pays for fuel at each.

use wide::{bytemuck, u8x16};

const SPACES: &[u8] = b" \t\n\r\x0c";

/// The first sixteen bytes, with zeros for those past the end.
#[inline(always)]
pub(crate) fn chunk(bytes: &[u8]) -> u8x16 {
    let tail;
    u8x16::from_array(*match bytes.first_chunk() {
        Some(whole) => whole,
        None => {
            tail = padded(bytes);
            &tail
        }
    })
}

/// Overlapping reads take the place of a copy, which from a guest is a call into the host.
#[inline(never)]
fn padded(bytes: &[u8]) -> [u8; 16] {
    let length = bytes.len();
    let halves = if let Some((head, tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        [u64::from_le_bytes(*head), u64::from_le_bytes(*tail) >> 8 >> (8 * (15 - length))]
    } else if let Some((head, tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        let [head, tail] = [head, tail].map(|it| u64::from(u32::from_le_bytes(*it)));
        [head | tail << (8 * (length - 4)), 0]
    } else if length > 0 {
        let placed = |index: usize| u64::from(bytes[index]) << (8 * index);
        [placed(0) | placed(length / 2) | placed(length - 1), 0]
    } else {
        [0; 2]
    };
    bytemuck::cast(halves.map(u64::to_le))
}

/// The index of the first byte that is found, or else the length. `found` gives a bit for each of
/// the first `step` bytes of a chunk.
#[inline(always)]
pub(crate) fn find(bytes: &[u8], step: usize, found: impl Fn(u8x16) -> u32) -> usize {
    // Most searches end in the first step, which is kept out of the loop and its check of fuel.
    let (mut at, mut mask) = (0, found(chunk(bytes)));
    while mask == 0 && at + step < bytes.len() {
        at += step;
        mask = found(chunk(&bytes[at..]));
    }
    bytes.len().min(at + mask.trailing_zeros() as usize)
}

/// A bit for each byte that is one of `needles`.
#[inline(always)]
pub(crate) fn equal_to(chunk: u8x16, needles: &[u8]) -> u32 {
    let mut found = u8x16::splat(0);
    for &needle in needles {
        found |= chunk.simd_eq(u8x16::splat(needle));
    }
    found.to_bitmask()
}

/// The index of the first byte that is one of `needles`, or else the length of `bytes`.
///
/// Always inlined, so that a constant `needles` unrolls into a few vector comparisons.
#[inline(always)]
pub(crate) fn find_any(bytes: &[u8], needles: &[u8]) -> usize {
    find(bytes, 16, |chunk| equal_to(chunk, needles))
}

/// A set too large for [`find_any`]. A byte is in it if the entries for its two halves share a bit.
#[derive(Clone, Copy)]
pub(crate) struct ByteSet {
    low: [u8; 16],
    high: [u8; 16],
}

/// The [`ByteSet`] of a pattern. It fails to compile if more than eight rows of sixteen bytes differ.
macro_rules! byte_set {
    ($pattern:pat) => {
        const {
            let (mut rows, mut byte) = ([0; 16], 0);
            while byte < 256 {
                rows[byte / 16] |= (matches!(byte as u8, $pattern) as u16) << (byte % 16);
                byte += 1;
            }
            $crate::scan::ByteSet::from_rows(rows)
        }
    };
}
pub(crate) use byte_set;

impl ByteSet {
    pub const fn from_rows(rows: [u16; 16]) -> Self {
        let (mut set, mut bits, mut byte) = (Self { low: [0; 16], high: [0; 16] }, 0, 0);
        while byte < 256 {
            let (row, column) = (byte / 16, byte % 16);
            if rows[row] >> column & 1 == 1 {
                let mut twin = 0;
                while rows[twin] != rows[row] {
                    twin += 1;
                }
                if set.high[twin] == 0 {
                    set.high[twin] = 1 << bits;
                    bits += 1;
                }
                set.high[row] = set.high[twin];
                set.low[column] |= set.high[twin];
            }
            byte += 1;
        }
        set
    }

    /// A bit for each byte that is in the set.
    #[inline(always)]
    pub fn members(self, chunk: u8x16) -> u32 {
        let low = u8x16::from_array(self.low).shuffle(chunk & u8x16::splat(15));
        let high = u8x16::from_array(self.high).shuffle(chunk >> 4_u32);
        (low & high).simd_eq(u8x16::splat(0)).to_bitmask() ^ 0xffff
    }

    /// The index of the first byte that is in the set, or else the length of `bytes`.
    #[inline(always)]
    pub fn find(self, bytes: &[u8]) -> usize {
        find(bytes, 16, |chunk| self.members(chunk))
    }
}

/// How many bytes of white space `text` starts with.
#[inline(always)]
pub(crate) fn leading_space(text: &[u8]) -> usize {
    find(text, 16, |chunk| equal_to(chunk, SPACES) ^ 0xffff)
}

/// Whether `text` holds one of `words`, in any case.
#[inline(never)]
pub(crate) fn mentions(text: &str, words: &[&str]) -> bool {
    (0..text.len()).step_by(15).any(|at| {
        let rest = &text.as_bytes()[at..];
        let folded = chunk(rest) | u8x16::splat(0x20);
        words.iter().map(|word| word.as_bytes()).any(|word| {
            let places = |index: usize| {
                word.get(index).map_or(0xffff, |it| equal_to(folded, &[it | 0x20]) >> index)
            };
            let mut starts = places(0) & places(1);
            while starts != 0 {
                let found = rest.get(starts.trailing_zeros() as usize..).unwrap_or_default();
                if found.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word)) {
                    return true;
                }
                starts &= starts - 1;
            }
            false
        })
    })
}

/// As `split_ascii_whitespace`.
#[inline(always)]
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    // `spaces` has a bit for each unread space in the chunk that ends at `chunk_end`.
    let (mut start, mut chunk_end, mut spaces) = (0, 0, 0_u32);
    std::iter::from_fn(move || {
        while start < text.len() {
            if spaces == 0 && chunk_end < text.len() {
                // The last chunk overlaps the one before it, which spares the padding.
                let offset = chunk_end.min(text.len().saturating_sub(16));
                spaces =
                    equal_to(chunk(&text.as_bytes()[offset..]), SPACES) >> (chunk_end - offset);
                chunk_end += 16;
                continue;
            }
            let end = if spaces == 0 {
                text.len()
            } else {
                chunk_end - 16 + spaces.trailing_zeros() as usize
            };
            spaces &= spaces.wrapping_sub(1);
            let word_start = std::mem::replace(&mut start, end + 1);
            if word_start < end {
                return Some(&text[word_start..end]);
            }
        }
        None
    })
}

/// Whether `text` contains `word` in any case. For one short constant, it is faster than [`mentions`].
#[inline(always)]
pub(crate) fn contains_trigram(text: &str, word: [u8; 3]) -> bool {
    let find_word = |chunk: u8x16| {
        let folded = chunk | u8x16::splat(0x20);
        equal_to(folded, &word[..1])
            & equal_to(folded, &word[1..2]) >> 1
            & equal_to(folded, &word[2..]) >> 2
    };
    find(text.as_bytes(), 14, find_word) < text.len()
}

pub(crate) fn starts_with_ignore_case(text: &str, prefix: &str) -> bool {
    text.as_bytes().get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_splits_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let pieces = ["a", "é", "long-name", " ", " ", "\n"];
            let text: String =
                (0..random.usize(..24)).map(|_| random.choice(pieces).unwrap()).collect();
            assert!(super::words(&text).eq(text.split_ascii_whitespace()), "{text:?}");
        }
    }
}
