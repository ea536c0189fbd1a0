//! Turns each n-gram's own weights into a row, which also holds those of a shorter n-gram.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::rows::{self, COUNT_BITS, MAX_SHIFT, PADDING, RowShape, SHIFT_BITS, ZEROS};
use crate::error::{Error, Result, ensure};
use crate::store::{Scratch, SpillBuffer, SpillWriter};

/// A row that later ones can build on, in steps and before rounding.
#[derive(Clone, Default)]
struct Parent {
    /// The number of its dense row.
    dense: usize,
    /// The place of the parent that has that row's weights.
    dense_place: usize,
    weights: Vec<f32>,
    /// What it adds to the dense row, by class.
    extra: Vec<(u16, f32)>,
}

/// Keeps the last row that was written to each of a few *places*. Short rows are written as dense ones, to be moved into
/// their slots later.
pub(super) struct RowWriter {
    shape: RowShape,
    /// A row with more is dense.
    max_pairs: usize,
    steps_per_unit: f32,
    parents: Vec<Parent>,
    dense: SpillWriter<u8>,
    dense_rows: usize,
    sparse: SpillWriter<u8>,
    bytes: Vec<u8>,
}

impl RowWriter {
    /// `step` is what one unit of a stored weight is worth. Place 0 has a row of zeros.
    pub fn new(shape: RowShape, max_pairs: usize, step: f32, places: usize, scratch: &Arc<Scratch>) -> Self {
        let zeros = Parent { dense: ZEROS as usize, weights: vec![0.0; shape.classes], ..Parent::default() };
        let mut writer = Self {
            shape,
            max_pairs: max_pairs.min((1 << COUNT_BITS) - 1),
            steps_per_unit: step.recip(),
            parents: vec![zeros; places],
            dense: SpillWriter::new(scratch),
            dense_rows: 0,
            sparse: SpillWriter::new(scratch),
            bytes: Vec::new(),
        };
        writer.write_dense(0);
        writer
    }

    /// Writes the row at `parent` plus some weights, sorted by class, and keeps it at a later place. Returns its id.
    pub fn write(&mut self, parent: usize, weights: &[(u16, f32)], place: usize, must_be_dense: bool) -> u32 {
        let (earlier, later) = self.parents.split_at_mut(place);
        let parent = &earlier[parent];
        let row = &mut later[0];
        let own = weights.iter().map(|&(class, weight)| (class, weight * self.steps_per_unit));
        row.extra.clear();
        row.extra.extend(parent.extra.iter().copied().merge_join_by(own, |a, b| a.0.cmp(&b.0)).map(
            |pair| match pair {
                EitherOrBoth::Both((class, inherited), (_, own)) => (class, inherited + own),
                EitherOrBoth::Left(one) | EitherOrBoth::Right(one) => one,
            },
        ));
        let can_be_sparse = !must_be_dense && row.extra.len() <= self.max_pairs;
        if can_be_sparse && self.shape.header_can_name(parent.dense) {
            row.dense = parent.dense;
            row.dense_place = parent.dense_place;
            return self.write_sparse(place);
        }
        row.dense = self.dense_rows;
        row.dense_place = place;
        row.weights.copy_from_slice(&earlier[parent.dense_place].weights);
        for (class, weight) in row.extra.drain(..) {
            row.weights[usize::from(class)] += weight;
        }
        self.write_dense(place)
    }

    fn write_dense(&mut self, place: usize) -> u32 {
        let weights = &self.parents[place].weights;
        // What all classes share changes nothing, and would only take up bits.
        let (skipped, baseline) = if self.shape.is_short() { (1, weights[0]) } else { (0, midrange(weights)) };
        let weights = weights[skipped..].iter().map(|weight| weight - baseline);
        self.bytes.clear();
        if self.shape.classes == 2 {
            self.bytes.extend(weights.flat_map(|weight| (weight.round() as i16).to_le_bytes()));
        } else {
            let shift = shift_for(weights.clone());
            self.bytes.push(shift as u8);
            self.bytes.extend(weights.map(|weight| round(weight, shift)));
        }
        self.dense.extend(&self.bytes);
        self.dense_rows += 1;
        rows::dense_id(self.dense_rows - 1)
    }

    fn write_sparse(&mut self, place: usize) -> u32 {
        let Parent { dense, extra, .. } = &self.parents[place];
        let shift = shift_for(extra.iter().map(|&(_, weight)| weight));
        let pairs = extra.iter().map(|&(class, weight)| (class, round(weight, shift))).filter(|pair| pair.1 != 0);
        self.bytes.clear();
        for (class, weight) in pairs {
            let [low, high] = class.to_le_bytes();
            self.bytes.extend(&[weight, low, high][..self.shape.pair_bytes()]);
        }
        let count = (self.bytes.len() / self.shape.pair_bytes()) as u64;
        let header = ((*dense as u64) << SHIFT_BITS | u64::from(shift)) << COUNT_BITS | count;
        let id = rows::sparse_id(self.sparse.len());
        self.sparse.extend(&header.to_le_bytes()[..self.shape.header_bytes]);
        self.sparse.extend(&self.bytes);
        id
    }

    /// The dense rows and the sparse ones.
    pub fn finish(mut self) -> Result<[SpillBuffer; 2]> {
        ensure!(
            self.sparse.len().max(self.dense_rows) < 1 << 31,
            Error::input("the classifier has over a billion weights, the most it holds; use a lower order or prune")
        );
        self.dense.extend(&[0; PADDING]);
        self.sparse.extend(&[0; PADDING]);
        Ok([self.dense.finish()?, self.sparse.finish()?])
    }
}

fn midrange(weights: &[f32]) -> f32 {
    weights.iter().copied().minmax().into_option().map_or(0.0, |(lowest, highest)| lowest.midpoint(highest))
}

/// The least at which all these weights fit 8 bits.
fn shift_for(weights: impl Iterator<Item = f32>) -> u32 {
    let largest = weights.fold(0.0, |largest: f32, weight| largest.max(weight.abs()));
    (0..MAX_SHIFT).find(|shift| largest <= (i32::from(i8::MAX) << shift) as f32).unwrap_or(MAX_SHIFT)
}

#[inline(always)]
fn round(weight: f32, shift: u32) -> u8 {
    ((weight / (1 << shift) as f32 + 0.5_f32.copysign(weight)) as i8).cast_unsigned()
}
