//! Finding calendar dates in text, in the notations of the major languages.

use std::ops::Range;

use time::Date;

use super::months::parse_month;
use crate::locale::Locale;
use crate::text::parse_digit;

/// Years outside this range are placeholders, or not Gregorian.
const YEARS: Range<u32> = 1800..2100;
const BUDDHIST_ERA_OFFSET: u32 = 543;
/// Words that may stand between the fields of a date.
const CONNECTORS: &[&str] =
    &["st", "nd", "rd", "th", "of", "er", "de", "del", "d", "º", "tháng", "năm"];
const CJK_UNITS: &[&str] = &["年", "月", "년", "월"];
/// Countries where `01/02/2024` is in January.
const MONTH_FIRST_COUNTRIES: &[&str] = &["us", "ph"];
/// Countries where `01/02/2024` in English is in February.
const DAY_FIRST_COUNTRIES: &[&str] = &[
    "uk", "gb", "ie", "au", "nz", "in", "za", "sg", "ng", "pk", "eu", "de", "fr", "at", "ch", "es",
    "it", "nl", "be", "pt", "br", "pl",
];

/// A date and its offsets in the text.
pub(super) struct DateMatch {
    pub date: Date,
    pub range: Range<usize>,
    /// Whether the year has two digits, so that the text could be a version or another number.
    pub has_short_year: bool,
}

#[derive(Clone, Copy, Default)]
struct Token<'t> {
    text: &'t str,
    start: usize,
    number: Option<u32>,
    digit_count: usize,
}

impl Token<'_> {
    fn get_end(&self) -> usize {
        self.start + self.text.len()
    }

    fn as_day_or_month(&self) -> Option<u32> {
        self.number.filter(|_| self.digit_count <= 2)
    }

    fn as_year(&self) -> Option<u32> {
        self.number.filter(|_| self.digit_count == 4)
    }
}

/// Splits text into runs of digits and runs of letters, without connectors.
fn tokenize(text: &str) -> impl Iterator<Item = Token<'_>> {
    // Devanagari and Thai words contain combining marks that are not alphabetic.
    let is_letter = |c: char| {
        c.is_alphabetic() || (matches!(c, '\u{900}'..='\u{e7f}') && parse_digit(c).is_none())
    };
    let mut offset = 0;
    let tokens = std::iter::from_fn(move || {
        let start = offset + text[offset..].find(|c| parse_digit(c).is_some() || is_letter(c))?;
        let rest = &text[start..];
        let (digit_count, value) =
            rest.chars().map_while(parse_digit).fold((0, 0_u32), |(count, value), digit| {
                (count + 1, value.saturating_mul(10).saturating_add(digit))
            });
        let length =
            rest.find(|c| if digit_count > 0 { parse_digit(c).is_none() } else { !is_letter(c) });
        offset = start + length.unwrap_or(rest.len());
        Some(Token {
            text: &text[start..offset],
            start,
            number: (digit_count > 0).then_some(value),
            digit_count,
        })
    });
    tokens.filter(|token| {
        token.number.is_some()
            || !CONNECTORS.iter().chain(CJK_UNITS).any(|word| word.eq_ignore_ascii_case(token.text))
    })
}

/// Iterates over the valid dates in `text`. A date whose field order is ambiguous in `locale` is
/// skipped.
pub(super) fn find_dates<'t>(
    text: &'t str,
    locale: &'t Locale,
) -> impl Iterator<Item = DateMatch> + 't {
    let mut window = [Token::default(); 3];
    tokenize(text).filter_map(move |token| {
        window = [window[1], window[2], token];
        let found = match_fields(text, window, locale).filter(|_| !window[0].text.is_empty())?;
        window = [Token::default(); 3];
        Some(found)
    })
}

fn match_fields(
    text: &str,
    [first, second, third]: [Token; 3],
    locale: &Locale,
) -> Option<DateMatch> {
    third.number?;
    let separators = [
        text.get(first.get_end()..second.start)?.trim(),
        text.get(second.get_end()..third.start)?.trim(),
    ];
    let is_uniform = separators[0] == separators[1] && matches!(separators[0], "." | "/" | "-");
    let has_units = CJK_UNITS.contains(&separators[0]) || separators[0] == "tháng";
    let read_month_name = |token: Token| {
        parse_month(token.text, &locale.language)
            .filter(|_| separators.iter().all(|separator| separator.len() <= 5))
    };
    let before = &text[..first.start];
    let era_offset = [("令和", 2018), ("平成", 1988), ("民國", 1911)]
        .iter()
        .find(|(era, _)| has_units && before.ends_with(era));
    let mut has_short_year = false;
    let (year, month, day) = match (first.number, second.number) {
        (Some(_), Some(_)) if !is_uniform && !has_units => return None,
        (Some(year), Some(month)) if era_offset.is_some() => {
            (year.saturating_add(era_offset?.1), month, third.as_day_or_month()?)
        }
        (Some(year), Some(_)) if first.digit_count == 4 => {
            (year, second.as_day_or_month()?, third.as_day_or_month()?)
        }
        (Some(_), Some(_)) => {
            // Languages that write the year first make `24.03.09` ambiguous.
            let is_year_first =
                matches!(locale.language.as_str(), "ja" | "zh" | "ko" | "hu" | "sv" | "lt");
            has_short_year =
                third.digit_count == 2 && is_uniform && separators[0] != "-" && !is_year_first;
            let year = if has_short_year { expand_year(third.number?) } else { third.as_year()? };
            let (month, day) = order_month_and_day(
                first.as_day_or_month()?,
                second.as_day_or_month()?,
                separators[0],
                locale,
            )?;
            (year, month, day)
        }
        (Some(year), None) if first.digit_count == 4 => {
            // `2024 March 9` is also the end of one date and the start of the next.
            let day = third.as_day_or_month().filter(|_| {
                separators[0] != "," && !text[third.get_end()..].starts_with([',', ':'])
                    || locale.language == "hu"
            })?;
            (year, read_month_name(second)?, day)
        }
        (Some(_), None) => (
            third.as_year()?,
            first.as_day_or_month().and_then(|_| read_month_name(second))?,
            first.number?,
        ),
        (None, Some(_)) => (
            third.as_year()?,
            second.as_day_or_month().and_then(|_| read_month_name(first))?,
            second.number?,
        ),
        (None, None) => return None,
    };
    let year =
        if locale.language == "th" && year > 2400 { year - BUDDHIST_ERA_OFFSET } else { year };
    // A fourth numeric field makes it a version, an address or a telephone number.
    let is_digit = |c: char| c.is_ascii_digit();
    let is_part_of_number = is_uniform
        && separators[0] == "."
        && (before.strip_suffix('.').is_some_and(|rest| rest.ends_with(is_digit))
            || text[third.get_end()..]
                .strip_prefix('.')
                .is_some_and(|rest| rest.starts_with(is_digit)));
    let date = build_date(year, month, day).filter(|_| !is_part_of_number)?;
    Some(DateMatch { date, range: first.start..third.get_end(), has_short_year })
}

fn expand_year(two_digits: u32) -> u32 {
    two_digits + if two_digits >= 90 { 1900 } else { 2000 }
}

/// Returns `(month, day)` for the first two fields of a date that ends with its year.
fn order_month_and_day(
    first: u32,
    second: u32,
    separator: &str,
    locale: &Locale,
) -> Option<(u32, u32)> {
    let is_english = matches!(locale.language.as_str(), "en" | "");
    let is_in = |countries: &[&str], code: &String| countries.contains(&code.as_str());
    // The domain comes before the region, as `en-US` is the default of most publishing software.
    let is_day_first = if first > 12 || second > 12 || first == second {
        first > 12
    } else if !is_english
        || is_in(DAY_FIRST_COUNTRIES, &locale.top_level_domain)
        || is_in(DAY_FIRST_COUNTRIES, &locale.region)
    {
        true
    } else if is_in(MONTH_FIRST_COUNTRIES, &locale.region)
        || matches!(locale.top_level_domain.as_str(), "us" | "gov" | "edu")
    {
        false
    } else if separator == "." && locale.language.is_empty() {
        true
    } else {
        return None;
    };
    Some(if is_day_first { (second, first) } else { (first, second) })
}

pub(super) fn build_date(year: u32, month: u32, day: u32) -> Option<Date> {
    let month = u8::try_from(month).ok()?.try_into().ok()?;
    let date = Date::from_calendar_date(year.try_into().ok()?, month, day.try_into().ok()?).ok()?;
    // The Unix epoch is what an unset timestamp prints as.
    (YEARS.contains(&year) && !matches!((year, date.ordinal()), (1970, 1) | (1969, 365)))
        .then_some(date)
}

/// Parses `20240309`.
pub(super) fn parse_compact_date(digits: &str) -> Option<Date> {
    let value: u32 = digits.parse().ok().filter(|_| digits.len() == 8)?;
    build_date(value / 10_000, value / 100 % 100, value % 100)
}

/// Parses the value of an attribute or a JSON-LD property.
pub(super) fn parse_declared_date(value: &str, locale: &Locale) -> Option<Date> {
    let value = crate::text::take_prefix(value.trim(), 100);
    let digits = &value[..value.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.len())];
    match digits.len() {
        8 | 12 | 14 => parse_compact_date(&digits[..8]),
        _ => find_dates(value, locale).next().map(|found| found.date),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_date(text: &str, language: &str, region: &str) -> Option<String> {
        let locale =
            Locale { language: language.into(), region: region.into(), ..Locale::default() };
        find_dates(text, &locale).next().map(|found| found.date.to_string())
    }

    #[test]
    fn reads_the_notations_of_many_languages() {
        for (text, language) in [
            ("2024-03-09T23:10:00-08:00", "en"),
            ("Sat, 09 Mar 2024 10:00 GMT", "en"),
            ("March 9th, 2024", "en"),
            ("the 9th of March 2024", "en"),
            ("am 9. März 2024", "de"),
            ("09.03.24, 10:15", "de"),
            ("9. 3. 2024", "cs"),
            ("le 9 mars 2024 à 10h", "fr"),
            ("9 de marzo de 2024", "es"),
            ("9 marca 2024", "pl"),
            ("9 марта 2024 г.", "ru"),
            ("2024. március 9.", "hu"),
            ("9. maaliskuuta 2024", "fi"),
            ("9 Mart 2024", "tr"),
            ("٩ مارس ٢٠٢٤", "ar"),
            ("9 मार्च 2024", "hi"),
            ("9 มีนาคม 2567", "th"),
            ("ngày 9 tháng 3 năm 2024", "vi"),
            ("发布于2024年03月09日", "zh"),
            ("令和6年3月9日", "ja"),
            ("2024년 3월 9일", "ko"),
        ] {
            assert_eq!(parse_date(text, language, "").as_deref(), Some("2024-03-09"), "{text}");
        }
    }

    #[test]
    fn the_locale_resolves_the_field_order() {
        assert_eq!(parse_date("01/02/2024", "en", "us").as_deref(), Some("2024-01-02"));
        assert_eq!(parse_date("01/02/2024", "en", "gb").as_deref(), Some("2024-02-01"));
        assert_eq!(parse_date("01/02/2024", "fr", "").as_deref(), Some("2024-02-01"));
        assert_eq!(parse_date("01/02/2024", "en", ""), None);
        assert_eq!(parse_date("13/02/2024", "en", "").as_deref(), Some("2024-02-13"));
        assert_eq!(parse_date("9 listopada 2024", "hr", "").as_deref(), Some("2024-10-09"));
    }

    #[test]
    fn rejects_what_is_not_a_date() {
        for text in [
            "2023-02-29",
            "0001-01-01",
            "1970-01-01",
            "10.10.10.10",
            "March 2024",
            "9 boats 2024",
            "2024 03 09",
        ] {
            assert_eq!(parse_date(text, "de", ""), None, "{text}");
        }
    }
}
