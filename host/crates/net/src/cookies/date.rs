//! The `Expires` attribute. The `cookie` crate reads four fixed formats and takes any other date for
//! a session cookie, so a deletion would be missed.

use time::{Date, Month};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Seconds since the Unix epoch, by the algorithm of RFC 6265, section 5.1.1.
pub(super) fn parse_cookie_date(text: &str) -> Option<i64> {
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    let is_delimiter = |character: char| {
        character != ':' && (character.is_ascii_punctuation() || matches!(character, ' ' | '\t'))
    };
    for token in text.split(is_delimiter) {
        if let (None, Some(parsed)) = (time, parse_time(token)) {
            time = Some(parsed);
        } else if let (None, Some(parsed)) = (day, parse_digits(token, 1, 2)) {
            day = Some(parsed);
        } else if let (None, Some(parsed)) = (month, parse_month(token)) {
            month = Some(parsed);
        } else if year.is_none() {
            year = parse_digits::<i32>(token, 2, 4);
        }
    }
    let year = match year? {
        year @ 0..=69 => year + 2000,
        year @ 70..=99 => year + 1900,
        100..=1600 => return None,
        year => year,
    };
    let (hour, minute, second) = time?;
    let date = Date::from_calendar_date(year, month?, day?).ok()?;
    Some(date.with_hms(hour, minute, second).ok()?.assume_utc().unix_timestamp())
}

fn parse_digits<T: std::str::FromStr>(
    token: &str,
    min_count: usize,
    max_count: usize,
) -> Option<T> {
    let count = token.bytes().take_while(u8::is_ascii_digit).count();
    token[..count].parse().ok().filter(|_| (min_count..=max_count).contains(&count))
}

fn parse_time(token: &str) -> Option<(u8, u8, u8)> {
    let mut fields = token.splitn(3, ':').map(|field| parse_digits(field, 1, 2));
    Some((fields.next()??, fields.next()??, fields.next()??))
}

fn parse_month(token: &str) -> Option<Month> {
    let prefix = token.get(..3)?;
    let index = MONTHS.iter().position(|name| name.eq_ignore_ascii_case(prefix))?;
    Some(Month::January.nth_next(index as u8))
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_are_parsed_in_any_field_order() {
        for (text, expected) in [
            ("1 Jan 1970 00:00:00 UTC", Some(0)),
            ("Thu, 01-Jan-70 00:00:01 GMT", Some(1)),
            ("Thursday, 1 JANUARY 1970 0:1:0 +0000", Some(60)),
            ("Sun Nov  6 08:49:37 1994", Some(784_111_777)),
            ("Mon Nov 06 1994 08:49:37 GMT+0000 (UTC)", Some(784_111_777)),
            ("31 Feb 2030 00:00:00", None),
            ("1 Jan 2030", None),
            ("1 Jan 1600 00:00:00", None),
            ("é", None),
        ] {
            assert_eq!(super::parse_cookie_date(text), expected, "{text}");
        }
    }
}
