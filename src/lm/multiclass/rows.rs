//! Rows of weights, one weight per class.
//!
//! A *dense* row has every class, and includes the rows of all suffixes. A *sparse* row is a count
//! and then pairs of class and weight, to be added to the suffix's row. A table value is a row's
//! offset, doubled, plus one if the row is sparse. Offset 0 of the context rows is a dense row of
//! zeros, and offset 0 of the unigram rows is the dense row of each class's back-off to the base
//! distribution. A word's probability in that distribution is the same for all classes, and is kept
//! out of the rows.

use std::sync::Arc;

use crate::error::{Error, Result, ensure};
use crate::store::{Scratch, SpillBuffer, SpillWriter};

/// With this many classes or fewer, a row fits a cache line and all rows are dense.
const FEW_CLASSES: usize = 16;
/// Otherwise a row is dense if at least one class in this many has its n-gram.
const DENSE_SHARE: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub classes: usize,
}

impl Format {
    pub fn new(classes: usize) -> Self {
        Self { classes }
    }

    /// The length of a dense row. Short ones are padded, so that none straddles two cache lines.
    pub fn stride(self) -> usize {
        if self.all_dense() { self.classes.next_power_of_two().max(2) } else { self.classes }
    }

    /// If so, a context's row is found from its id, and the table stores no context values.
    pub fn all_dense(self) -> bool {
        self.classes <= FEW_CLASSES
    }

    /// A suffix occurs in all the classes that its n-gram does, so a dense row's suffix is dense.
    #[inline(always)]
    pub fn is_dense(self, classes_present: usize) -> bool {
        self.all_dense() || classes_present * DENSE_SHARE >= self.classes
    }
}

/// The rows of a model, each list by order from 1. Weights are stored as their bits.
#[derive(Clone)]
pub(super) struct Rows<'a> {
    pub format: Format,
    /// By word, its log probability in the base distribution.
    pub base: &'a [f32],
    pub ngrams: Vec<&'a [u32]>,
    pub contexts: Vec<&'a [u32]>,
}

pub(super) enum Row<'a> {
    Dense(&'a [f32]),
    Sparse(&'a [[u32; 2]]),
}

impl<'a> Row<'a> {
    /// A value that points outside `rows` gives an empty row.
    #[inline(always)]
    pub fn at(rows: &'a [u32], value: u32, format: Format) -> Self {
        let rest = rows.get(value as usize / 2..).unwrap_or_default();
        if value.is_multiple_of(2) {
            return Self::Dense(bytemuck::cast_slice(rest.get(..format.classes).unwrap_or_default()));
        }
        let pairs = rest.split_first().and_then(|(&count, pairs)| pairs.as_chunks().0.get(..count as usize));
        Self::Sparse(pairs.unwrap_or_default())
    }
}

/// Writes rows and gives their values, which count from its own first row.
pub(super) struct RowWriter(SpillWriter<u32>);

impl RowWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        Self(SpillWriter::new(scratch))
    }

    #[inline(always)]
    pub fn dense(&mut self, weights: &[f32]) -> u32 {
        let value = (2 * self.0.len()) as u32;
        self.0.extend(bytemuck::cast_slice(weights));
        value
    }

    pub fn sparse(&mut self, weights: impl ExactSizeIterator<Item = (u32, f32)>) -> u32 {
        let value = (2 * self.0.len() + 1) as u32;
        self.0.push(weights.len() as u32);
        for (class, weight) in weights {
            self.0.extend(&[class, weight.to_bits()]);
        }
        value
    }

    pub fn finish(self) -> Result<SpillBuffer> {
        self.0.finish()
    }
}

/// The rows of one order, as they come in from the shards.
#[derive(Default)]
pub(super) struct RowStore {
    pub buffers: Vec<SpillBuffer>,
    bytes: u64,
}

impl RowStore {
    /// Returns what must be added to the values that point into `rows`.
    pub fn append(&mut self, rows: SpillBuffer) -> Result<u32> {
        let base = self.bytes / 2;
        self.bytes += rows.bytes() as u64;
        ensure!(
            self.bytes < 1 << 33,
            Error::other(
                "the weights of one order take more than 8 GiB, the most a classifier holds; use a lower order or prune"
            )
        );
        self.buffers.push(rows);
        Ok(base as u32)
    }
}
