//! A linear model over sparse rows, whoever fitted it.

use serde::{Deserialize, Serialize};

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

impl Linear {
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
