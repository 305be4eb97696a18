//! Bounds the result fields other than content, whose length a page or a caller controls.

use scrapehost_model::{WarningCode, Warnings};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Budget;
use super::budget::share_fairly;

/// An upper bound on the bytes that the warning from [`truncate_fields`] adds.
const WARNING_BYTES: usize = 170;

/// A field that can be shortened.
pub(crate) trait Truncate {
    /// Its serialised size.
    fn json_bytes(&self) -> usize;

    /// Shortens it to about `max_bytes`, which is less than its size.
    fn truncate_to(&mut self, max_bytes: usize);
}

/// The length of `value` as compact JSON.
pub(crate) fn measure_json(value: &(impl Serialize + ?Sized)) -> usize {
    struct ByteCounter(usize);
    impl std::io::Write for ByteCounter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = ByteCounter(0);
    serde_json::to_writer(&mut counter, value).expect("a result has only string keys");
    counter.0
}

/// Shortens the longest of `fields` and `warnings` until all take at most about `max_bytes`, and
/// adds a warning if any was shortened.
pub(crate) fn truncate_fields<'a>(
    fields: impl IntoIterator<Item = &'a mut dyn Truncate>,
    warnings: &mut Warnings,
    max_bytes: usize,
) {
    let mut all: Vec<&mut dyn Truncate> = Vec::new();
    fields.into_iter().for_each(|field| all.push(field));
    all.push(warnings);
    if share_among(&mut all, max_bytes.saturating_sub(WARNING_BYTES)) {
        warnings.push(
            WarningCode::FieldsTruncated,
            "Long fields other than the content were shortened to fit the reply. Raise max_chars for more.",
        );
    }
}

/// Returns whether any field was shortened.
fn share_among(fields: &mut [&mut dyn Truncate], max_bytes: usize) -> bool {
    let sizes: Vec<_> = fields.iter().map(|field| field.json_bytes()).collect();
    if sizes.iter().sum::<usize>() <= max_bytes {
        return false;
    }
    let shares = share_fairly(max_bytes, sizes.iter().copied());
    for ((field, size), share) in fields.iter_mut().zip(sizes).zip(shares) {
        if share < size {
            field.truncate_to(share);
        }
    }
    true
}

impl Truncate for String {
    fn json_bytes(&self) -> usize {
        measure_json(self)
    }

    fn truncate_to(&mut self, max_bytes: usize) {
        // The quotation marks and the ellipsis take five bytes.
        let budget = Budget::from_bytes(max_bytes.saturating_sub(5));
        self.retain(|character| character >= ' ' || matches!(character, '\n' | '\t'));
        self.truncate(budget.prefix(self).len());
        self.push('…');
    }
}

impl<T: Truncate> Truncate for Option<T> {
    fn json_bytes(&self) -> usize {
        self.as_ref().map_or(0, T::json_bytes)
    }

    fn truncate_to(&mut self, max_bytes: usize) {
        if let Some(field) = self {
            field.truncate_to(max_bytes);
        }
    }
}

impl Truncate for Warnings {
    fn json_bytes(&self) -> usize {
        measure_json(self) - "{}".len()
    }

    fn truncate_to(&mut self, max_bytes: usize) {
        // Escapes, keys and codes take part of the space, in a proportion that shortening raises.
        let mut message_bytes = max_bytes;
        while self.json_bytes() > max_bytes && message_bytes > 0 {
            message_bytes = message_bytes * 7 / 8;
            self.truncate(message_bytes);
        }
    }
}

impl<T: Truncate + Serialize> Truncate for Vec<T> {
    fn json_bytes(&self) -> usize {
        measure_json(self)
    }

    /// Keeps whole leading items. Only an item that is too long by itself is shortened.
    fn truncate_to(&mut self, max_bytes: usize) {
        let mut total_bytes = 1;
        let fitting = self.iter().take_while(|item| {
            total_bytes += item.json_bytes() + 1;
            total_bytes <= max_bytes
        });
        let count = fitting.count();
        self.truncate(count.max(1));
        if let Some(first) = self.first_mut().filter(|_| count == 0) {
            first.truncate_to(max_bytes.saturating_sub(2));
        }
    }
}

impl Truncate for Map<String, Value> {
    fn json_bytes(&self) -> usize {
        measure_json(self)
    }

    /// Drops the entries that cannot keep a useful value, and shortens the longest of the rest.
    fn truncate_to(&mut self, max_bytes: usize) {
        const MIN_VALUE_BYTES: usize = 60;
        let (mut key_bytes, mut min_value_bytes) = (1, 0);
        self.retain(|key, value| {
            let next_key_bytes = key_bytes + key.json_bytes() + 2;
            let next_value_bytes = min_value_bytes + value.json_bytes().min(MIN_VALUE_BYTES);
            let fits = next_key_bytes + next_value_bytes <= max_bytes;
            if fits {
                (key_bytes, min_value_bytes) = (next_key_bytes, next_value_bytes);
            }
            fits
        });
        let mut values: Vec<_> =
            self.values_mut().map(|value| value as &mut dyn Truncate).collect();
        share_among(&mut values, max_bytes.saturating_sub(key_bytes));
    }
}

impl Truncate for Value {
    fn json_bytes(&self) -> usize {
        measure_json(self)
    }

    fn truncate_to(&mut self, max_bytes: usize) {
        match self {
            Self::String(text) => text.truncate_to(max_bytes),
            Self::Array(items) => items.truncate_to(max_bytes),
            Self::Object(fields) => fields.truncate_to(max_bytes),
            Self::Null | Self::Bool(_) | Self::Number(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn short_fields_survive_and_long_ones_share_the_remainder() {
        let mut url = String::from("https://a.example/");
        let many_keys: Map<_, _> =
            (0..5000).map(|index| (format!("key{index}"), json!(index))).collect();
        let mut metadata = json!({"author": "Ada", "title": "\"".repeat(90_000), "list": vec!["item"; 9000], "map": many_keys});
        let mut warnings = Warnings::default();
        (0..40)
            .for_each(|index| warnings.push(WarningCode::Plugin, format!("{index}").repeat(2000)));
        warnings.push(WarningCode::Blocked, "Blocked.");

        truncate_fields([&mut url as &mut dyn Truncate, &mut metadata], &mut warnings, 3000);
        assert!(url.json_bytes() + metadata.json_bytes() + warnings.json_bytes() <= 3000);
        assert_eq!((url.as_str(), &metadata["author"]), ("https://a.example/", &json!("Ada")));
        assert!(
            warnings.contains(WarningCode::Blocked)
                && warnings.contains(WarningCode::FieldsTruncated)
        );
    }
}
