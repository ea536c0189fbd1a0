//! The seven architectures, from the vectors of a batch's symbols to one row for each sequence.

use std::ops::Range;

use super::Architecture;
use super::recurrence::Cell;
use super::tensor::{Engine, Matrix};

const FILTER_WIDTHS: [usize; 3] = [3, 4, 5];
const ATTENTION_HEADS: usize = 4;
const RESIDUAL_LAYERS: usize = 2;

/// Sequences end to end, the longest first.
pub struct Packed {
    /// For each position, which of the batch's distinct symbols is there.
    pub symbols: Vec<usize>,
    pub spans: Vec<Range<usize>>,
}

/// One pass through a network. Whatever depends on a symbol alone is computed once per distinct symbol.
pub struct Pass<'a, E: Engine> {
    pub batch: &'a Packed,
    pub hidden: usize,
    /// Gives the next weights, which have so many rows and columns.
    pub weights: &'a mut dyn FnMut(usize, usize) -> Matrix<E>,
}

impl<E: Engine> Pass<'_, E> {
    fn linear(&mut self, input: &Matrix<E>, columns: usize) -> Matrix<E> {
        input.dot(&(self.weights)(input.columns(), columns))
    }

    pub fn affine(&mut self, input: &Matrix<E>, columns: usize) -> Matrix<E> {
        self.linear(input, columns).plus(&(self.weights)(1, columns))
    }

    fn recurrent(&mut self, cell: Cell, vectors: &Matrix<E>, is_reversed: bool) -> Matrix<E> {
        let inputs = self.affine(vectors, cell.gates() * self.hidden);
        let weights = (self.weights)(self.hidden, inputs.columns());
        cell.run(&inputs, &weights, &self.batch.symbols, &self.batch.spans, is_reversed)
    }

    fn bidirectional(&mut self, cell: Cell, vectors: &Matrix<E>) -> [Matrix<E>; 2] {
        [false, true].map(|is_reversed| self.recurrent(cell, vectors, is_reversed))
    }

    /// For each position and each place in the window around it, the position that is there, if any.
    fn windows(&self, width: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        self.batch.spans.iter().flat_map(move |span| {
            itertools::iproduct!(span.clone(), 0..width).filter_map(move |(centre, place)| {
                let position = (centre + place).checked_sub(width / 2).filter(|position| span.contains(position))?;
                Some((centre, place, position))
            })
        })
    }

    /// `row_of` gives the row of `input` for a position.
    fn convolution(
        &mut self,
        input: &Matrix<E>,
        row_of: impl Fn(usize) -> usize,
        width: usize,
        filters: usize,
    ) -> Matrix<E> {
        let by_place = self.linear(input, width * filters).reshaped(filters);
        let links = self.windows(width).map(|(centre, place, position)| (centre, row_of(position) * width + place));
        by_place.scatter_add(self.batch.symbols.len(), links).plus(&(self.weights)(1, filters))
    }

    /// `vectors` has a row for each distinct symbol. So has `bag`, if there is a bag of words.
    pub fn summarise(&mut self, architecture: Architecture, vectors: &Matrix<E>, bag: Option<&Matrix<E>>) -> Matrix<E> {
        let Packed { symbols, spans } = self.batch;
        let hidden = self.hidden;
        let last = |states: &Matrix<E>| states.select(spans.iter().map(|span| span.end - 1));
        let owners = || spans.iter().enumerate().flat_map(|(owner, span)| std::iter::repeat_n(owner, span.len()));
        let summary = match architecture {
            Architecture::Cnn => Matrix::side_by_side(FILTER_WIDTHS.map(|width| {
                self.convolution(vectors, |position| symbols[position], width, hidden).max_pool(spans).relu()
            })),
            Architecture::Rnn => {
                let [forwards, backwards] = self.bidirectional(Cell::Elman, vectors);
                Matrix::side_by_side([last(&forwards), backwards.select(spans.iter().map(|span| span.start))])
            }
            Architecture::Lstm => last(&self.recurrent(Cell::Lstm, vectors, false)),
            Architecture::LstmAttention => {
                let states = self.recurrent(Cell::Lstm, vectors, false);
                let queries = last(&states).select(owners());
                let scores = queries.times(&states).row_sums();
                states.attention_pool(&scores, spans)
            }
            Architecture::SelfAttention => {
                let states = Matrix::side_by_side(self.bidirectional(Cell::Lstm, vectors));
                let keys = self.linear(&states, hidden).tanh();
                let means = states.attention_pool(&self.linear(&keys, ATTENTION_HEADS), spans);
                self.affine(&means, hidden).relu()
            }
            Architecture::Rcnn => {
                let contexts = Matrix::side_by_side(self.bidirectional(Cell::Lstm, vectors));
                let own = self.affine(vectors, hidden).select(symbols.iter().copied());
                self.linear(&contexts, hidden).plus(&own).max_pool(spans).tanh()
            }
            Architecture::Textcat => {
                let mut states = self.affine(vectors, hidden).relu().select(symbols.iter().copied());
                for _ in 0..RESIDUAL_LAYERS {
                    states = self.convolution(&states, |position| position, 3, hidden).relu().plus(&states);
                }
                let mean = states.attention_pool(&self.linear(&states, 1), spans);
                self.affine(&mean, hidden).relu().plus(&mean)
            }
        };
        match bag {
            Some(bag) => {
                Matrix::side_by_side([summary, bag.scatter_add(spans.len(), owners().zip(symbols.iter().copied()))])
            }
            None => summary,
        }
    }
}
