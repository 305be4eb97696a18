//! Hashes words and names into the indices of the linear models' weights.

/// The number of weights in a linear model.
pub const TOKEN_COUNT: usize = 1 << 16;

/// Where a word occurs. One word has a separate weight for each source.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Markup = 1,
    Text,
    Heading,
    Shape,
    Page,
}

pub(crate) const fn to_token(source: Source, hash: u32) -> u16 {
    let mixed = (hash ^ (source as u32).wrapping_mul(0x85eb_ca6b)).wrapping_mul(0x9e37_79b1);
    (mixed >> 16) as u16
}

pub(crate) const fn mix_hash(hash: u32, value: u32) -> u32 {
    (hash.rotate_left(5) ^ value).wrapping_mul(0x0100_0193)
}

/// A name's words are cut to this length, so that `comments` and `commentlist` are one stem.
const STEM_LENGTH: usize = 7;

/// The hash that [`for_each_stem`] gives a lowercase word.
pub(crate) const fn hash_stem(word: &str) -> u32 {
    let (mut hash, mut index) = (0, 0);
    while index < word.len() && index < STEM_LENGTH {
        hash = mix_hash(hash, word.as_bytes()[index] as u32);
        index += 1;
    }
    hash
}

/// Hashes each word of a name such as `postBody main-col2`, ignoring case and digits.
#[inline]
pub(crate) fn for_each_stem(name: &str, mut visit: impl FnMut(u32)) {
    let bytes = &name.as_bytes()[..name.len().min(160)];
    let mut index = 0;
    while index < bytes.len() {
        let (start, mut hash) = (index, 0);
        // A word is uppercase letters followed by lowercase letters.
        for letters in [b'A'..=b'Z', b'a'..=b'z'] {
            while let Some(byte) = bytes.get(index).filter(|byte| letters.contains(byte)) {
                if index - start < STEM_LENGTH {
                    hash = mix_hash(hash, u32::from(byte | 0x20));
                }
                index += 1;
            }
        }
        if index - start > 1 {
            visit(hash);
        }
        index += usize::from(!bytes.get(index).is_some_and(u8::is_ascii_uppercase));
    }
}
