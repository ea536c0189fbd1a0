//! Turns each n-gram's own weights into a row, which also holds those of a shorter n-gram.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::rows::{self, PAIRS_PER_GROUP, ZEROS};
use crate::error::{Error, Result, ensure};
use crate::store::{ModelWriter, Scratch, Section, SpillWriter};

/// A row is dense if it would have a pair for more than one class in this many.
const DENSE_SHARE: usize = 24;

/// A row that later ones can build on, before rounding.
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

/// Keeps the last row that was written to each of a few *places*.
pub(super) struct RowWriter {
    classes: usize,
    /// What one unit of a stored weight is worth.
    step: f32,
    parents: Vec<Parent>,
    dense: SpillWriter<i16>,
    sparse: SpillWriter<u32>,
    rounded: Vec<i16>,
}

impl RowWriter {
    /// Place 0 has a row of zeros.
    pub fn new(classes: usize, step: f32, places: usize, scratch: &Arc<Scratch>) -> Self {
        let zeros = Parent { dense: ZEROS as usize, weights: vec![0.0; classes], ..Parent::default() };
        let rounded = vec![0; rows::stride(classes)];
        let mut dense = SpillWriter::new(scratch);
        dense.extend(&rounded);
        Self { classes, step, parents: vec![zeros; places], dense, sparse: SpillWriter::new(scratch), rounded }
    }

    /// Writes the row at `parent` plus some weights, sorted by class, and keeps it at a later place. Returns its id.
    pub fn write(&mut self, parent: usize, weights: &[(u16, f32)], place: usize) -> u32 {
        let (earlier, later) = self.parents.split_at_mut(place);
        let parent = &earlier[parent];
        let row = &mut later[0];
        row.extra.clear();
        let merged = parent.extra.iter().merge_join_by(weights, |a, b| a.0.cmp(&b.0));
        row.extra.extend(merged.map(|pair| match pair {
            EitherOrBoth::Both(&(class, inherited), &(_, own)) => (class, inherited + own),
            EitherOrBoth::Left(&one) | EitherOrBoth::Right(&one) => one,
        }));
        let per_step = self.step.recip();
        let round = |weight: f32| (weight * per_step + 0.5_f32.copysign(weight)) as i16;

        let pairs = row.extra.len();
        if !rows::all_dense(self.classes) && pairs * DENSE_SHARE <= self.classes {
            row.dense = parent.dense;
            row.dense_place = parent.dense_place;
            let id = rows::sparse_id(self.sparse.len());
            self.sparse.push(row.dense as u32);
            let groups = pairs.div_ceil(PAIRS_PER_GROUP);
            self.sparse.push(groups as u32);
            for &(class, weight) in &row.extra {
                self.sparse.push(rows::pair(class, round(weight)));
            }
            // Padding goes to different classes, so that one addition need not wait for another.
            for class in pairs..groups * PAIRS_PER_GROUP {
                self.sparse.push(rows::pair(class as u16, 0));
            }
            return id;
        }
        row.dense = self.dense.len() / self.rounded.len();
        row.dense_place = place;
        row.weights.copy_from_slice(&earlier[parent.dense_place].weights);
        for (class, weight) in row.extra.drain(..) {
            row.weights[usize::from(class)] += weight;
        }
        for (rounded, &weight) in self.rounded.iter_mut().zip(&row.weights) {
            *rounded = round(weight);
        }
        self.dense.extend(&self.rounded);
        rows::dense_id(row.dense)
    }

    /// The sections of the dense rows and of the sparse ones.
    pub fn finish(self, file: &ModelWriter) -> Result<[Section; 2]> {
        ensure!(
            self.sparse.len().max(self.dense.len() / self.rounded.len()) < 1 << 31,
            Error::input("the classifier has over two billion weights, the most it holds; use a lower order or prune")
        );
        Ok([file.section_of_buffers(&[self.dense.finish()?])?, file.section_of_buffers(&[self.sparse.finish()?])?])
    }
}
