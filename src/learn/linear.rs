//! A linear model over sparse rows, whoever fitted it.

use serde::{Deserialize, Serialize};

use super::TopItems;
use super::matrix::{Cell, Matrix};

#[derive(Clone, Serialize, Deserialize)]
pub struct Linear {
    /// A row for each feature, with a cell for each class in which it has a weight.
    pub weights: Matrix,
    /// By class, a weight that every feature has besides its own.
    pub common: Vec<f32>,
    pub biases: Vec<f32>,
    /// Whether every value above 0 counts as 1, and the rest as 0.
    pub binary: bool,
}

/// What is fitted for one class.
#[derive(Default)]
pub(super) struct Hyperplane {
    pub weights: Vec<Cell>,
    pub bias: f32,
}

impl Linear {
    pub(super) fn from_planes(planes: &[Hyperplane], columns: usize) -> Self {
        let weights = Matrix::from_columns(planes.iter().map(|plane| &plane.weights[..]), columns);
        let biases = planes.iter().map(|plane| plane.bias).collect();
        Self { weights, common: Vec::new(), biases, binary: false }
    }

    /// By class, at most so many columns that have a name, strongest first. A column speaks for a class by how far
    /// its weight there is above its mean weight.
    pub fn top_columns(&self, max_columns: usize, name: impl Fn(usize) -> Option<String>) -> Vec<Vec<(String, f32)>> {
        let classes = self.biases.len();
        let mut best = TopItems::new(classes, max_columns);
        let mut weights = vec![0.0; classes];
        for column in 0..self.weights.rows() {
            let cells = self.weights.row(column);
            // With many classes, one that has no weight of its own is hardly above the mean.
            if classes > 2 && self.common.is_empty() {
                let mean = cells.iter().map(|(_, weight)| weight).sum::<f32>() / classes as f32;
                for &(class, weight) in cells {
                    best.offer(class as usize, weight - mean, || name(column));
                }
            } else if !cells.is_empty() {
                weights.fill(0.0);
                self.add(&[(column as u32, 1.0)], &mut weights);
                let mean = weights.iter().sum::<f32>() / classes as f32;
                for (class, weight) in weights.iter().enumerate() {
                    best.offer(class, weight - mean, || name(column));
                }
            }
        }
        best.finish()
    }

    #[inline(always)]
    fn input(&self, value: f32) -> f32 {
        if self.binary { f32::from(value > 0.0) } else { value }
    }

    /// Adds the part of each class's score that is due to these cells.
    pub fn add(&self, row: &[Cell], scores: &mut [f32]) {
        let mut total = 0.0;
        for &(column, value) in row {
            let value = self.input(value);
            for &(class, weight) in self.weights.row(column as usize) {
                scores[class as usize] += value * weight;
            }
            total += value;
        }
        for (score, common) in scores.iter_mut().zip(&self.common) {
            *score += total * common;
        }
    }
}
