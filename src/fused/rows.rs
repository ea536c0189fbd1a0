//! Rows of weights in 16 bits, one weight per class.
//!
//! A *dense* row has every class. A *sparse* row is the number of a dense row, a count, and so many groups of
//! pairs of a class and a weight to add to it.

use crate::store::Array;

/// The weights of one cache line. With no more classes than this, all rows are dense.
pub(super) const LINE: usize = 32;
/// Pairs are padded to a multiple of this, so that the length of the loop over them is easy to predict.
pub(super) const PAIRS_PER_GROUP: usize = 4;

/// The first dense row is all zeros, so an n-gram that is [absent](super::ABSENT) adds nothing.
pub(super) const ZEROS: u32 = 0;
/// The second is what every token gets that is scored. The sparse rows of most words build on it.
pub(super) const ROOT: u32 = 1;

/// A row's id is twice the number of a dense row, or twice the offset of a sparse one plus one.
pub(super) fn dense_id(number: usize) -> u32 {
    2 * number as u32
}

pub(super) fn sparse_id(offset: usize) -> u32 {
    2 * offset as u32 + 1
}

pub(super) fn pair(class: u16, weight: i16) -> u32 {
    u32::from(class) << 16 | u32::from(weight.cast_unsigned())
}

/// The length of a dense row. It is padded so that it straddles no more cache lines than it must.
pub(super) fn stride(classes: usize) -> usize {
    if all_dense(classes) { classes.next_power_of_two().max(2) } else { classes.next_multiple_of(LINE) }
}

pub(super) fn all_dense(classes: usize) -> bool {
    classes <= LINE
}

/// They may be damaged. An id that points outside them adds nothing.
pub(super) struct Rows {
    pub classes: usize,
    pub dense: Array<i16>,
    pub sparse: Array<u32>,
}

impl Rows {
    /// A number above every id.
    pub fn ids(&self) -> usize {
        2 * (self.dense.len() / stride(self.classes)).max(self.sparse.len())
    }
}
