//! The input of the boosted trees. Each feature is a byte below 64, so trees need no binning.

mod scores;
mod structure;

pub(crate) use scores::add_score_features;
pub(crate) use structure::compute_structure_features;

/// The capacity of a [`FeatureRow`].
pub const FEATURE_COUNT: usize = 185;
/// The index of the first feature that depends on the linear models' scores.
const FIRST_SCORE_FEATURE: usize = 115;

/// The features of one block.
pub type FeatureRow = [u8; FEATURE_COUNT];

/// Encodes a count with four steps for each doubling.
fn encode_count(count: f32) -> u8 {
    clamp_feature(((count + 1.0).to_bits().cast_signed() >> 21) - (127 << 2))
}

/// Encodes a ratio between 0 and 1.
fn encode_ratio(part: f32, whole: f32) -> u8 {
    clamp_feature((63.0 * part / (whole + 1e-3) + 0.5) as i32)
}

/// In WebAssembly, clamping costs much less for an integer than for a float.
fn clamp_feature(value: i32) -> u8 {
    value.clamp(0, 63) as u8
}

/// Appends features to a part of a row.
struct RowWriter<'r>(&'r mut [u8]);

impl RowWriter<'_> {
    #[inline(always)]
    fn write<const N: usize>(&mut self, values: [u8; N]) {
        let (head, rest) =
            std::mem::take(&mut self.0).split_first_chunk_mut().expect("the row has capacity");
        (*head, self.0) = (values, rest);
    }
}
