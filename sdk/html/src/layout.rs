//! What a view records about an element's layout, in one byte for each node.

use cssparser::match_ignore_ascii_case;

/// The node is in the view.
pub(crate) const SHOWN: u8 = 1;
/// A style makes it a block, a cell or a flex or grid item. Without this bit or [`INLINE`], its tag decides.
pub(crate) const BLOCK: u8 = 1 << 1;
/// A style makes it part of its line.
pub(crate) const INLINE: u8 = 1 << 2;
/// A margin or padding separates it from the text beside it.
pub(crate) const SPACED: u8 = 1 << 3;
/// A tab's label or panel, or the input that selects it.
pub(crate) const TAB: u8 = 1 << 4;
/// The remaining bits hold the [`ListStyle`] of a list or an item.
pub(crate) const LIST_STYLE_SHIFT: u8 = 5;
/// On any other element, a style raises it like a superscript.
pub(crate) const RAISED: u8 = 1 << LIST_STYLE_SHIFT;

/// How the items of a list are numbered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ListStyle {
    Decimal = 1,
    LowerAlpha,
    UpperAlpha,
    LowerRoman,
    UpperRoman,
}

impl ListStyle {
    /// Parses a value of `list-style-type`.
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        Some(match_ignore_ascii_case! { keyword,
            "decimal" | "decimal-leading-zero" => Self::Decimal,
            "lower-alpha" | "lower-latin" => Self::LowerAlpha,
            "upper-alpha" | "upper-latin" => Self::UpperAlpha,
            "lower-roman" => Self::LowerRoman,
            "upper-roman" => Self::UpperRoman,
            _ => return None,
        })
    }

    /// Parses the `type` attribute.
    pub fn from_attribute(value: &str) -> Option<Self> {
        let index = ["1", "a", "A", "i", "I"].iter().position(|known| *known == value)?;
        Self::from_flags((index as u8 + 1) << LIST_STYLE_SHIFT)
    }

    pub fn from_flags(flags: u8) -> Option<Self> {
        use ListStyle::*;
        let index = usize::from(flags >> LIST_STYLE_SHIFT).checked_sub(1)?;
        [Decimal, LowerAlpha, UpperAlpha, LowerRoman, UpperRoman].get(index).copied()
    }

    /// Whether `number` is written in letters. Outside a style's range, CSS falls back to digits.
    pub fn uses_letters(self, number: i64) -> bool {
        match self {
            Self::Decimal => false,
            Self::LowerAlpha | Self::UpperAlpha => number > 0,
            Self::LowerRoman | Self::UpperRoman => (1..4000).contains(&number),
        }
    }

    pub fn format_number(self, mut number: i64) -> String {
        const NUMERALS: [&str; 13] =
            ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"];
        const VALUES: [i64; 13] = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
        if !self.uses_letters(number) {
            return number.to_string();
        }
        let mut label = String::new();
        if matches!(self, Self::LowerAlpha | Self::UpperAlpha) {
            while number > 0 {
                label.insert(0, char::from(b'a' + ((number - 1) % 26) as u8));
                number = (number - 1) / 26;
            }
        } else {
            for (numeral, value) in NUMERALS.into_iter().zip(VALUES) {
                label.extend(std::iter::repeat_n(numeral, (number / value) as usize));
                number %= value;
            }
        }
        if matches!(self, Self::UpperAlpha | Self::UpperRoman) {
            label.make_ascii_uppercase();
        }
        label
    }
}
