//! Parses JSON written by JavaScript, whose UTF-16 strings may hold half of a surrogate pair.

use serde::de::DeserializeOwned;

/// Deserializes `json`, with U+FFFD for each lone surrogate.
pub fn parse_json_lossy<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|_| {
        let mut repaired = json.to_vec();
        replace_lone_surrogates(&mut repaired);
        serde_json::from_slice(&repaired)
    })
}

/// Rewrites each `\uXXXX` escape of a lone surrogate in `json` as `\ufffd`.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    let parse_escape = |json: &[u8], index: usize| {
        let digits = json.get(index..index + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut index = 0;
    while index < json.len() {
        index += match parse_escape(json, index) {
            Some(0xD800..=0xDBFF)
                if matches!(parse_escape(json, index + 6), Some(0xDC00..=0xDFFF)) =>
            {
                12
            }
            Some(0xD800..=0xDFFF) => {
                json[index + 2..index + 6].copy_from_slice(b"fffd");
                6
            }
            _ if json[index] == b'\\' => 2,
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lone_surrogates_are_replaced() {
        let text: String =
            super::parse_json_lossy(br#""\ud83d \ud83d\ude00 \\ud83d \ude00""#).unwrap();
        assert_eq!(text, "\u{fffd} 😀 \\ud83d \u{fffd}");
    }
}
