//! Language-independent statistics of a piece of text.

use crate::tokens::mix_hash;

/// Only a text's first words are hashed into tokens: they say most about its kind.
const HASHED_WORD_COUNT: usize = 16;

/// Currencies that are written with letters.
#[rustfmt::skip]
const CURRENCY_WORDS: [u32; 36] = hash_words([
    "aed", "aud", "bgn", "brl", "cad", "chf", "czk", "dkk", "eur", "euro", "ft", "gbp", "huf",
    "inr", "kn", "kr", "lei", "mxn", "nok", "nzd", "pln", "rm", "ron", "rp", "rs", "rub", "sar",
    "sek", "tl", "usd", "zł", "kč", "руб", "грн", "лв", "р",
]);

/// The hashes that [`TextStatistics::first_words`] gives words of an alphabet.
pub(crate) const fn hash_words<const N: usize>(words: [&str; N]) -> [u32; N] {
    let mut hashes = [0; N];
    let mut index = 0;
    while index < N {
        let mut rest = words[index].as_bytes();
        while let [byte, tail @ ..] = rest {
            (hashes[index], rest) = (mix_hash(hashes[index], *byte as u32 | 0x20), tail);
        }
        index += 1;
    }
    hashes
}

fn get_filter_bit(hash: u32) -> u64 {
    1 << (hash % 64)
}

#[derive(Clone, Default)]
pub(crate) struct TextStatistics {
    pub word_count: u32,
    pub byte_count: u32,
    pub capitalized_count: u32,
    pub digit_count: u32,
    pub comma_count: u32,
    pub sentence_count: u32,
    currency_sign_count: u32,
    pub last_byte: u8,
    /// Ends in an ellipsis, as a teaser does.
    pub is_truncated: bool,
    /// Hash of all words and numbers, to detect duplicates.
    pub hash: u32,
    first_words: [u32; HASHED_WORD_COUNT],
    /// A Bloom filter of `first_words`.
    word_filter: u64,
}

impl TextStatistics {
    pub fn new(text: &str) -> Self {
        let mut statistics = Self::default();
        statistics.add_text(text);
        statistics
    }

    /// Hashes of the first words. Numbers of equal length have equal hashes.
    pub fn first_words(&self) -> &[u32] {
        &self.first_words[..HASHED_WORD_COUNT.min(self.word_count as usize)]
    }

    /// Whether one of the first words has this hash.
    #[inline]
    pub fn contains_word(&self, hash: u32) -> bool {
        self.word_filter & get_filter_bit(hash) != 0 && self.first_words().contains(&hash)
    }

    /// Whether one of the first words is a number of four digits.
    pub fn has_year(&self) -> bool {
        self.contains_word(4)
    }

    /// Whether the second word is a small number, as in "Figure 2".
    pub fn is_numbered_label(&self) -> bool {
        matches!(self.first_words(), [_, 1 | 2, ..])
    }

    /// Whether the text has a number and a currency.
    pub fn has_price(&self) -> bool {
        self.digit_count > 0
            && (self.currency_sign_count > 0
                || self.first_words().iter().any(|word| CURRENCY_WORDS.contains(word)))
    }

    pub fn add_text(&mut self, text: &str) {
        let text = text.trim_ascii();
        let bytes = text.as_bytes();
        self.byte_count += bytes.len() as u32;
        self.last_byte = bytes.last().copied().unwrap_or(self.last_byte);
        let end = text.strip_suffix(']').unwrap_or(text);
        self.is_truncated |= end.ends_with("...") || end.ends_with('…');
        let mut index = 0;
        while let Some(&byte) = bytes.get(index) {
            let start = index;
            index += 1;
            match byte {
                b'a'..=b'z' | b'A'..=b'Z' | 0xc3..=0xdf => {
                    self.capitalized_count += u32::from(byte.is_ascii_uppercase());
                    let mut hash = mix_hash(0, u32::from(byte | 0x20));
                    while let Some(&next) = bytes.get(index).filter(|&&next| {
                        matches!(next | 0x20, b'a'..=b'z' | 0xa0..=0xbf)
                            || matches!(next, 0xc3..=0xdf)
                    }) {
                        hash = mix_hash(hash, u32::from(next | 0x20));
                        index += 1;
                    }
                    self.add_word(hash);
                }
                b',' => self.comma_count += 1,
                b'.' | b'!' | b'?' => {
                    self.sentence_count +=
                        u32::from(bytes.get(index).is_none_or(|next| *next == b' '))
                }
                b'$' => self.currency_sign_count += 1,
                b'0'..=b'9' => {
                    index = start;
                    while let Some(&digit) = bytes.get(index).filter(|next| next.is_ascii_digit()) {
                        self.hash = mix_hash(self.hash, digit.into());
                        index += 1;
                    }
                    self.digit_count += (index - start) as u32;
                    self.add_word((index - start).min(5) as u32);
                }
                0xc2 | 0xe0.. => index = start + self.add_non_latin(&text[start..]),
                _ => {}
            }
        }
    }

    /// Consumes a symbol, or a few letters of a script without spaces, which count as one word.
    /// Returns the number of bytes consumed.
    fn add_non_latin(&mut self, text: &str) -> usize {
        let first = text.chars().next().unwrap_or_default();
        match first {
            '。' | '！' | '？' | '।' => {
                (self.sentence_count, self.last_byte) = (self.sentence_count + 1, b'.')
            }
            '，' | '、' => self.comma_count += 1,
            '£' | '¥' | '￥' | '฿' | '円' | '元' | '원' | '\u{20a0}'..='\u{20bf}' => {
                self.currency_sign_count += 1
            }
            _ if first.is_alphabetic() => {
                // An ideograph carries as much as two or three letters of Thai or Hindi.
                let letter_count = if first < '\u{2000}' { 5 } else { 2 };
                let word =
                    text.chars().take(letter_count).take_while(|letter| letter.is_alphabetic());
                let (hash, length) = word.fold((0, 0), |(hash, length), letter| {
                    (mix_hash(hash, letter.into()), length + letter.len_utf8())
                });
                self.add_word(hash);
                return length;
            }
            _ => {}
        }
        first.len_utf8()
    }

    fn add_word(&mut self, hash: u32) {
        if let Some(slot) = self.first_words.get_mut(self.word_count as usize) {
            *slot = hash;
            self.word_filter |= get_filter_bit(hash);
        }
        self.hash = mix_hash(self.hash, hash);
        self.word_count += 1;
    }
}
