//! Rows of weights, one weight per class.
//!
//! A *dense* row has every class, and includes the rows of all suffixes. A *sparse* row is a count
//! and then pairs of class and weight, to be added to the suffix's row. The first context row of each
//! length is a dense row of zeros, and the first unigram row is the dense row of each class's back-off to
//! the base distribution. A word's probability in that distribution is the same for all classes, and is
//! kept out of the rows.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::error::{Error, Result, ensure};
use crate::lm::storage::{ContextId, Storage};
use crate::store::{Array, Scratch, SpillBuffer, SpillWriter};

/// With this many classes or fewer, a row fits a cache line and all rows are dense.
const FEW_CLASSES: usize = 16;
/// Otherwise a row is dense if at least one class in this many has its n-gram.
const DENSE_SHARE: usize = 12;

/// A layout whose values point to rows, and which numbers its contexts.
pub(super) trait RowStorage: Storage<Value = RowId, Context = ContextId> {}

impl<S: Storage<Value = RowId, Context = ContextId>> RowStorage for S {}

/// Where a row lies among those of its order: its offset in weights, doubled, plus one if it is sparse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct RowId(pub u32);

impl RowId {
    const FIRST: Self = Self(0);

    fn dense(offset: usize) -> Self {
        Self((2 * offset) as u32)
    }

    fn sparse(offset: usize) -> Self {
        Self((2 * offset + 1) as u32)
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        self.0 as usize / 2
    }

    #[inline(always)]
    fn is_dense(self) -> bool {
        self.0.is_multiple_of(2)
    }
}

#[derive(Clone, Copy)]
pub(super) struct RowFormat {
    pub classes: usize,
}

impl RowFormat {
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

/// The rows of a model. Weights are stored as their bits.
pub(super) struct ClassRows {
    pub format: RowFormat,
    /// By word, its log probability in the base distribution. Empty if there is none.
    pub base: Array<f32>,
    /// Both by length less one.
    pub ngrams: Vec<Array<u32>>,
    pub contexts: Vec<Array<u32>>,
}

impl ClassRows {
    #[inline(always)]
    pub fn ngram(&self, length: usize, id: RowId) -> Row<'_> {
        Row::at(&self.ngrams[length - 1], id, self.format)
    }

    /// The weights of a word that a class has not seen.
    #[inline(always)]
    pub fn unseen(&self) -> Row<'_> {
        self.ngram(1, RowId::FIRST)
    }

    #[inline(always)]
    pub fn context(&self, storage: &impl RowStorage, length: usize, context: ContextId) -> Row<'_> {
        let id = if self.format.all_dense() {
            RowId::dense(context.index() * self.format.stride())
        } else {
            storage.context_value(length, context)
        };
        Row::at(&self.contexts[length - 1], id, self.format)
    }
}

pub(super) enum Row<'a> {
    Dense(&'a [f32]),
    Sparse(&'a [ClassWeight]),
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ClassWeight {
    pub class: u32,
    pub weight: f32,
}

impl<'a> Row<'a> {
    /// An id that points outside `rows` gives an empty row.
    #[inline(always)]
    fn at(rows: &'a [u32], id: RowId, format: RowFormat) -> Self {
        let rest = rows.get(id.offset()..).unwrap_or_default();
        if id.is_dense() {
            return Self::Dense(bytemuck::cast_slice(rest.get(..format.classes).unwrap_or_default()));
        }
        let pairs = rest.split_first().and_then(|(&count, pairs)| pairs.as_chunks::<2>().0.get(..count as usize));
        Self::Sparse(bytemuck::cast_slice(pairs.unwrap_or_default()))
    }

    /// One class's weight, together with that of all suffixes, which is `suffix_sum`.
    pub fn sum_for(&self, class: usize, suffix_sum: f32) -> f32 {
        match self {
            Self::Dense(weights) => weights.get(class).copied().unwrap_or(0.0),
            Self::Sparse(pairs) => {
                suffix_sum + pairs.iter().find(|pair| pair.class as usize == class).map_or(0.0, |pair| pair.weight)
            }
        }
    }
}

/// Writes rows and gives their ids, which count from its own first row.
pub(super) struct RowWriter(SpillWriter<u32>);

impl RowWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        Self(SpillWriter::new(scratch))
    }

    #[inline(always)]
    pub fn dense(&mut self, weights: &[f32]) -> RowId {
        let id = RowId::dense(self.0.len());
        self.0.extend(bytemuck::cast_slice(weights));
        id
    }

    pub fn sparse(&mut self, weights: impl ExactSizeIterator<Item = (u32, f32)>) -> RowId {
        let id = RowId::sparse(self.0.len());
        self.0.push(weights.len() as u32);
        for (class, weight) in weights {
            self.0.extend(&[class, weight.to_bits()]);
        }
        id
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
    /// Returns what must be added to the ids that point into `rows`.
    pub fn append(&mut self, rows: SpillBuffer) -> Result<u32> {
        let base = RowId::dense(self.bytes as usize / size_of::<u32>());
        self.bytes += rows.bytes() as u64;
        ensure!(
            self.bytes < 1 << 33,
            Error::input(
                "the weights of one order take more than 8 GiB, the most a classifier holds; use a lower order or prune"
            )
        );
        self.buffers.push(rows);
        Ok(base.0)
    }
}
