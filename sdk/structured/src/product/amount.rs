//! Decimal amounts, and their notation in any locale.

use std::cmp::Ordering;
use std::fmt;

use serde::{Serialize, Serializer};

use crate::text::parse_digit;

const SCALE: u64 = 1_000_000;
const SCALE_DIGITS: usize = 6;
/// Currencies whose minor unit is a thousandth.
const THREE_DECIMAL_CURRENCIES: [&str; 6] = ["BHD", "JOD", "KWD", "LYD", "OMR", "TND"];
/// Currencies whose prices are written without a fraction.
const INTEGER_CURRENCIES: [&str; 9] =
    ["CLP", "COP", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "VND"];

/// A positive decimal number, serialized as a string. Zero is excluded: shops write it for an
/// unknown price.
#[derive(Debug, Clone, Copy, Eq)]
pub struct Amount {
    millionths: u64,
    /// Whether the source had decimals. It affects formatting, but not comparison.
    has_fraction: bool,
}

impl Amount {
    /// Parses a number as displayed, such as `1.299,00`, `1 299`, `1'299.50` or `1,29,900`.
    ///
    /// A single separator before three digits groups thousands, unless `currency` and `language`
    /// show that it is a decimal separator.
    pub(crate) fn parse_displayed(number: &str, currency: &str, language: &str) -> Option<Self> {
        let number: String = number.chars().filter_map(normalize_character).collect();
        let Some(index) = number.rfind(['.', ',']) else { return Self::from_digits(&number, "") };
        let (whole, separator, fraction) =
            (&number[..index], &number[index..=index], &number[index + 1..]);
        let is_decimal = if whole.contains(separator) {
            false
        } else if fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0') {
            true
        } else if THREE_DECIMAL_CURRENCIES.contains(&currency) {
            separator == "." || currency == "TND"
        } else {
            separator == "."
                && language == "en"
                && matches!(currency, "USD" | "GBP" | "CAD" | "AUD")
        };
        let (whole, fraction) = if is_decimal { (whole, fraction) } else { (&number[..], "") };
        // Rejects dates and version numbers. Indian grouping has two digits in all but the last group.
        let groups: Vec<&str> = whole.split(['.', ',']).collect();
        let is_grouped = match &groups[1..] {
            [] => true,
            [middle @ .., last] => {
                last.len() == 3 && middle.iter().all(|group| matches!(group.len(), 2 | 3))
            }
        };
        Self::from_digits(&groups.concat(), fraction).filter(|_| is_grouped)
    }

    /// Parses a machine-readable value, in which `.` is the decimal separator. Display notation,
    /// which many sites put there, is accepted too.
    pub(crate) fn parse_declared(value: &str, currency: &str) -> Option<Self> {
        let value = value.trim();
        let (whole, fraction) = value.split_once('.').unwrap_or((value, ""));
        let is_grouped = fraction.len() == 3 && INTEGER_CURRENCIES.contains(&currency);
        if !is_grouped && let Some(amount) = Self::from_digits(whole, fraction) {
            return Some(amount);
        }
        let is_digit = |c: char| parse_digit(c).is_some();
        let number = value.trim_matches(|c: char| !is_digit(c));
        let is_single_number = !value.starts_with('-')
            && number.chars().all(|c| is_digit(c) || is_separator(c) || c.is_whitespace());
        Self::parse_displayed(number, currency, "").filter(|_| is_single_number)
    }

    fn from_digits(whole: &str, fraction: &str) -> Option<Self> {
        if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        // One more digit is read for rounding, as binary floats give 19.989999999999998.
        let digits = fraction.bytes().chain(std::iter::repeat(b'0')).take(SCALE_DIGITS + 1);
        let fraction_value = digits.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
        let millionths = whole
            .parse::<u64>()
            .ok()?
            .checked_mul(SCALE)?
            .checked_add((fraction_value + 5) / 10)?;
        (millionths > 0).then_some(Self { millionths, has_fraction: !fraction.is_empty() })
    }

    pub(crate) fn has_fraction(self) -> bool {
        self.has_fraction
    }

    /// Multiplies by ten to the power of `exponent`.
    pub(crate) fn shift_decimal_point(self, exponent: i32) -> Option<Self> {
        let factor = 10_u64.checked_pow(exponent.unsigned_abs())?;
        let millionths = if exponent < 0 {
            self.millionths / factor
        } else {
            self.millionths.checked_mul(factor)?
        };
        (millionths > 0).then_some(Self { millionths, has_fraction: exponent < 0 })
    }
}

/// Whether `c` is a decimal or grouping separator other than a space.
pub(crate) fn is_separator(c: char) -> bool {
    matches!(c, '.' | ',' | '\'' | '’' | '٫' | '٬' | '，' | '．')
}

/// Maps to an ASCII digit, `.` or `,`. Characters that can only group digits are dropped.
fn normalize_character(c: char) -> Option<char> {
    match c {
        '.' | '٫' | '．' => Some('.'),
        ',' | '，' => Some(','),
        _ => char::from_digit(parse_digit(c)?, 10),
    }
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.millionths == other.millionths
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        self.millionths.cmp(&other.millionths)
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, fraction) = (self.millionths / SCALE, self.millionths % SCALE);
        if fraction == 0 && !self.has_fraction {
            return write!(formatter, "{whole}");
        }
        let digits = format!("{fraction:0SCALE_DIGITS$}");
        write!(formatter, "{whole}.{:0<2}", digits.trim_end_matches('0'))
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_displayed_numbers() {
        for (number, currency, language, expected) in [
            ("1,299.50", "USD", "en", Some("1299.50")),
            ("1.299,5", "EUR", "de", Some("1299.50")),
            ("1.299", "EUR", "en", Some("1299")),
            ("3.499", "USD", "en", Some("3.499")),
            ("24.990", "CLP", "es", Some("24990")),
            ("1 299,00", "EUR", "fr", Some("1299.00")),
            ("1’299.90", "CHF", "de", Some("1299.90")),
            ("1,29,900", "INR", "en", Some("129900")),
            ("12.500", "KWD", "ar", Some("12.50")),
            ("0,125", "EUR", "de", Some("0.125")),
            ("١٢٬٣٤٥٫٥٠", "SAR", "ar", Some("12345.50")),
            ("１，２８０", "JPY", "ja", Some("1280")),
            ("12.03.2024", "EUR", "de", None),
            ("0.00", "USD", "en", None),
            ("99999999999999999999", "USD", "en", None),
        ] {
            let actual = Amount::parse_displayed(number, currency, language)
                .map(|amount| amount.to_string());
            assert_eq!(actual.as_deref(), expected, "{number}");
        }
    }

    #[test]
    fn parses_declared_values() {
        for (value, currency, expected) in [
            ("67.8400", "EUR", Some("67.84")),
            ("19.989999999999998", "USD", Some("19.99")),
            ("19.990", "EUR", Some("19.99")),
            ("19.990", "CLP", Some("19990")),
            ("1.299,00 €", "EUR", Some("1299.00")),
            ("$1,299", "USD", Some("1299")),
            ("10 - 20", "USD", None),
            ("-1", "USD", None),
            ("on request", "USD", None),
        ] {
            let actual = Amount::parse_declared(value, currency).map(|amount| amount.to_string());
            assert_eq!(actual.as_deref(), expected, "{value}");
        }
    }
}
