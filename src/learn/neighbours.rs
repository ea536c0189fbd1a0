//! The k nearest neighbours by Euclidean distance, through an inverted index.

use serde::{Deserialize, Serialize};

use super::matrix::{Cell, Examples, Matrix, squared_length};

#[derive(Clone, Serialize, Deserialize)]
pub struct Neighbours {
    k: usize,
    /// A row for each feature, with a cell for each example that has it.
    index: Matrix,
    half_lengths: Vec<f32>,
    truth: Vec<u16>,
}

impl Neighbours {
    pub fn fit(examples: &Examples, k: usize) -> Self {
        let half_lengths = examples.rows.iter().map(|row| squared_length(row) / 2.0).collect();
        Self { k, index: examples.transposed(), half_lengths, truth: examples.truth.clone() }
    }

    /// Adds each class's share of the neighbours. Among equally near ones, the earlier count.
    pub fn add_shares(&self, row: &[Cell], distances: &mut Vec<f32>, shares: &mut [f32]) {
        // Half the squared distance, less a term that is the same for all.
        distances.clone_from(&self.half_lengths);
        for &(column, value) in row {
            for &(example, other) in self.index.row(column as usize) {
                distances[example as usize] -= value * other;
            }
        }
        let mut nearest = Vec::<(f32, u16)>::new();
        let mut bound = f32::INFINITY;
        for (&distance, &class) in distances.iter().zip(&self.truth) {
            if distance < bound {
                let rank = nearest.partition_point(|&(other, _)| other <= distance);
                nearest.insert(rank, (distance, class));
                nearest.truncate(self.k);
                if let Some(&(farthest, _)) = nearest.get(self.k - 1) {
                    bound = farthest;
                }
            }
        }
        for &(_, class) in nearest.iter() {
            shares[usize::from(class)] += 1.0 / nearest.len() as f32;
        }
    }
}
