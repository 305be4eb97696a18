//! Text that can be sliced by character offsets without a scan from its start.

/// The approximate number of bytes between checkpoints.
const STRIDE_BYTES: usize = 4096;

/// A text, addressed in Unicode scalar values.
pub(crate) struct IndexedText {
    text: String,
    char_count: usize,
    /// Character offsets, each with its byte offset. The first is the start.
    checkpoints: Vec<(usize, usize)>,
}

impl IndexedText {
    pub(crate) fn new(mut text: String) -> Self {
        text.shrink_to_fit();
        let (mut checkpoints, mut chars, mut index) = (vec![(0, 0)], 0, 0);
        while index < text.len() {
            let end = text.floor_char_boundary(index + STRIDE_BYTES);
            chars += text[index..end].chars().count();
            checkpoints.push((chars, end));
            index = end;
        }
        Self { text, char_count: chars, checkpoints }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn char_count(&self) -> usize {
        self.char_count
    }

    /// At most `limit` characters from `offset` on. Empty past the end.
    pub(crate) fn window(&self, offset: usize, limit: usize) -> &str {
        &self.text[self.to_byte_offset(offset)..self.to_byte_offset(offset.saturating_add(limit))]
    }

    fn to_byte_offset(&self, offset: usize) -> usize {
        let (chars, checkpoint) =
            self.checkpoints[self.checkpoints.partition_point(|(chars, _)| *chars <= offset) - 1];
        self.text[checkpoint..]
            .char_indices()
            .nth(offset - chars)
            .map_or(self.text.len(), |(index, _)| checkpoint + index)
    }
}
