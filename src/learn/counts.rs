//! Sparse rows of counts that go to disk when memory is short, and can be read in any order.

use std::sync::Arc;

use crate::error::Result;
use crate::store::{Scratch, SpillBuffer, SpillWriter};

/// A document's counts. Its value in a column is the count times `scale`.
#[derive(Clone, Copy)]
pub struct CountRow<'a> {
    pub scale: f32,
    /// The columns whose count is 1. They are most, and take half the room like this.
    pub once: &'a [u32],
    /// The others, each with its count.
    pub repeated: &'a [[u32; 2]],
}

impl CountRow<'_> {
    /// The row whose values are the counts themselves.
    pub fn unscaled(self) -> Self {
        Self { scale: 1.0, ..self }
    }

    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f32)) {
        for &column in self.once {
            visit(column as usize, self.scale);
        }
        for &[column, count] in self.repeated {
            visit(column as usize, self.scale * count as f32);
        }
    }

    /// Appends the row to `words`, in the form that [`CountMatrixWriter::add`] takes.
    pub fn encode(&self, words: &mut Vec<u32>) {
        words.extend([self.scale.to_bits(), self.once.len() as u32, self.repeated.len() as u32]);
        words.extend(self.once);
        words.extend(self.repeated.as_flattened());
    }

    /// The first row in `words`, and the number of words that it takes.
    #[inline(always)]
    fn decode(words: &[u32]) -> (CountRow<'_>, usize) {
        let (&[scale, once, repeated], rest) = words.split_first_chunk().expect("a row has a header");
        let (once, rest) = rest.split_at(once as usize);
        let repeated = &rest.as_chunks().0[..repeated as usize];
        (CountRow { scale: f32::from_bits(scale), once, repeated }, 3 + once.len() + 2 * repeated.len())
    }
}

pub struct CountMatrix {
    pub columns: usize,
    words: SpillBuffer,
    /// Where each row starts, and where the last one ends.
    bounds: Vec<usize>,
}

impl CountMatrix {
    /// `buffer` is for a row that does not lie in memory in one piece.
    #[inline(always)]
    pub fn row<'a>(&'a self, row: usize, buffer: &'a mut Vec<u32>) -> Result<CountRow<'a>> {
        Ok(CountRow::decode(self.words.slice(self.bounds[row]..self.bounds[row + 1], buffer)?).0)
    }
}

pub struct CountMatrixWriter {
    words: SpillWriter<u32>,
    bounds: Vec<usize>,
}

impl CountMatrixWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        Self { words: SpillWriter::new(scratch), bounds: vec![0] }
    }

    /// Takes any number of [encoded](CountRow::encode) rows.
    pub fn add(&mut self, rows: &[u32]) {
        let mut done = 0;
        while done < rows.len() {
            done += CountRow::decode(&rows[done..]).1;
            self.bounds.push(self.words.len() + done);
        }
        self.words.extend(rows);
    }

    pub fn finish(self, columns: usize) -> Result<CountMatrix> {
        Ok(CountMatrix { columns, words: self.words.finish()?, bounds: self.bounds })
    }
}
