//! A network's weights, and its logits for sequences of symbols.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Architecture;
use super::layers::{Packed, Pass};
use super::tensor::{Engine, Matrix, Plain};
use crate::learn::add_scaled;

/// Longer documents are cut into pieces, which bounds the memory of a batch.
const MAX_PIECE_LENGTH: usize = 256;
/// So many pieces are scored at a time.
const PIECES_AT_ONCE: usize = 48;

/// The sizes of a network.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shape {
    pub architecture: Architecture,
    pub hidden: usize,
    pub classes: usize,
    /// The length of a row of the embedding table.
    pub embedding: usize,
    /// How many rows make up a symbol's vector.
    pub rows_per_symbol: usize,
    /// Whether a symbol has one more row, for the bag of words.
    pub has_bag: bool,
    /// The length of the frozen vector that follows those rows.
    pub frozen: usize,
}

/// What a network knows of each symbol, end to end.
#[derive(Default)]
pub struct Alphabet {
    /// Rows of the embedding table.
    pub rows: Vec<u32>,
    pub frozen: Vec<f32>,
}

/// A document in parts of nearly equal length.
pub fn pieces(document: &[u32]) -> impl Iterator<Item = &[u32]> {
    document.chunks(document.len().div_ceil(document.len().div_ceil(MAX_PIECE_LENGTH)))
}

/// A batch, with the vectors of its distinct symbols.
pub(super) struct Embedded {
    pub packed: Packed,
    /// The vectors, and then the bag's if there is one.
    pub inputs: Vec<Plain>,
    pub distinct: Vec<u32>,
}

impl Shape {
    /// The rows of the table for a symbol: those of its vector, and that for the bag.
    pub(super) fn rows<'a>(&self, alphabet: &'a Alphabet, symbol: u32) -> (&'a [u32], &'a [u32]) {
        let count = self.rows_per_symbol + usize::from(self.has_bag);
        alphabet.rows[symbol as usize * count..][..count].split_at(self.rows_per_symbol)
    }

    /// The longest sequence must come first, and none may be empty.
    pub(super) fn embed<'a>(
        &self,
        table: &[f32],
        alphabet: &Alphabet,
        sequences: impl Iterator<Item = &'a [u32]>,
    ) -> Embedded {
        let mut packed = Packed { symbols: Vec::new(), spans: Vec::new() };
        let mut places = HashMap::default();
        let mut distinct = Vec::new();
        let mut vectors = Vec::new();
        let mut bag = Vec::new();
        let look_up = |out: &mut Vec<f32>, rows: &[u32]| {
            for &row in rows {
                out.extend_from_slice(&table[row as usize * self.embedding..][..self.embedding]);
            }
        };
        for sequence in sequences {
            let start = packed.symbols.len();
            packed.spans.push(start..start + sequence.len());
            for &symbol in sequence {
                let place = *places.entry(symbol).or_insert(distinct.len());
                if place == distinct.len() {
                    let (vector_rows, bag_rows) = self.rows(alphabet, symbol);
                    look_up(&mut vectors, vector_rows);
                    vectors.extend_from_slice(&alphabet.frozen[symbol as usize * self.frozen..][..self.frozen]);
                    look_up(&mut bag, bag_rows);
                    distinct.push(symbol);
                }
                packed.symbols.push(place);
            }
        }
        let mut inputs = vec![Plain::new(vectors, self.vector_length())];
        if self.has_bag {
            inputs.push(Plain::new(bag, self.embedding));
        }
        Embedded { packed, inputs, distinct }
    }

    fn vector_length(&self) -> usize {
        self.rows_per_symbol * self.embedding + self.frozen
    }

    /// `dropout` may change the input of the last layer.
    pub(super) fn logits<E: Engine>(
        &self,
        batch: &Packed,
        inputs: &[Matrix<E>],
        weights: &mut dyn FnMut(usize, usize) -> Matrix<E>,
        dropout: impl FnOnce(Matrix<E>) -> Matrix<E>,
    ) -> Matrix<E> {
        let mut pass = Pass { batch, hidden: self.hidden, weights };
        let summary = pass.summarise(self.architecture, &inputs[0], inputs.get(1));
        pass.affine(&dropout(summary), self.classes)
    }

    /// Makes each matrix of weights from its rows and columns, in the order that a pass uses them.
    pub(super) fn weights(&self, mut make: impl FnMut(usize, usize) -> Vec<f32>) -> Vec<Plain> {
        let zeros = |length| Plain::new(vec![0.0; length], length);
        let mut inputs = vec![zeros(self.vector_length())];
        if self.has_bag {
            inputs.push(zeros(self.embedding));
        }
        let batch = Packed { symbols: vec![0], spans: std::iter::once(0..1).collect() };
        let mut all = Vec::new();
        let mut next = |rows, columns| {
            let matrix = Plain::new(make(rows, columns), columns);
            all.push(matrix.clone());
            matrix
        };
        self.logits(&batch, &inputs, &mut next, |summary| summary);
        all
    }
}

/// A network but for its embedding table, which can stay in a file.
#[derive(Clone)]
pub struct Network {
    pub shape: Shape,
    pub(super) weights: Vec<Plain>,
}

impl Network {
    /// The inverse of [`values`](Self::values), if their number fits the shape.
    pub fn from_values(shape: Shape, values: &[f32]) -> Option<Self> {
        let mut used = 0;
        let weights = shape.weights(|rows, columns| {
            let range = used..used + rows * columns;
            used = range.end;
            match values.get(range) {
                Some(own) => own.to_vec(),
                None => vec![0.0; rows * columns],
            }
        });
        (used == values.len()).then_some(Self { shape, weights })
    }

    pub fn values(&self) -> Vec<f32> {
        self.weights.iter().flat_map(Plain::values).copied().collect()
    }

    /// Appends the logits of each document: the mean over its pieces. They never depend on the others.
    pub fn score(&self, table: &[f32], alphabet: &Alphabet, documents: &[&[u32]], logits: &mut Vec<f32>) {
        let start = logits.len();
        let classes = self.shape.classes;
        logits.resize(start + documents.len() * classes, 0.0);
        let mut all = Vec::new();
        for (index, document) in documents.iter().enumerate() {
            all.extend(pieces(document).map(|piece| (index, piece)));
        }
        all.sort_by_key(|(_, piece)| Reverse(piece.len()));
        for batch in all.chunks(PIECES_AT_ONCE) {
            let embedded = self.shape.embed(table, alphabet, batch.iter().map(|&(_, piece)| piece));
            let mut weights = self.weights.iter();
            let mut next = |_, _| weights.next().expect("the weights fit the shape").clone();
            let own = self.shape.logits(&embedded.packed, &embedded.inputs, &mut next, |summary| summary).plain();
            for (&(index, piece), own) in batch.iter().zip(own.values().chunks(classes)) {
                let share = piece.len() as f32 / documents[index].len() as f32;
                add_scaled(&mut logits[start + index * classes..], share, own);
            }
        }
    }
}
