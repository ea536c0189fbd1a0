//! Sparse rows.

use serde::{Deserialize, Serialize};

/// A column and its value.
pub type Cell = (u32, f32);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Matrix {
    pub columns: usize,
    pub cells: Vec<Cell>,
    /// Where each row ends in `cells`.
    ends: Vec<usize>,
}

impl Matrix {
    pub fn new(columns: usize) -> Self {
        Self { columns, ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Cell] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.cells[start..self.ends[row]]
    }

    /// Makes a row of the cells that were pushed since the last.
    pub fn end_row(&mut self) {
        self.ends.push(self.cells.len());
    }

    /// A matrix whose columns are these rows, of `height` cells each.
    pub fn from_columns<'a>(columns: impl Iterator<Item = &'a [Cell]> + Clone, height: usize) -> Self {
        let mut ends = vec![0; height];
        for column in columns.clone() {
            for &(row, _) in column {
                ends[row as usize] += 1;
            }
        }
        // Each row starts empty where the one before it will end, and grows as it is filled.
        let mut total = 0;
        for end in &mut ends {
            let length = *end;
            *end = total;
            total += length;
        }
        let mut matrix = Self { columns: 0, cells: vec![(0, 0.0); total], ends };
        for column in columns {
            for &(row, value) in column {
                matrix.cells[matrix.ends[row as usize]] = (matrix.columns as u32, value);
                matrix.ends[row as usize] += 1;
            }
            matrix.columns += 1;
        }
        matrix
    }
}

/// Some rows of a matrix, with their classes.
#[derive(Clone)]
pub struct Examples<'a> {
    pub rows: Vec<&'a [Cell]>,
    pub truth: Vec<u16>,
    /// By row. Learners that look for evidence which holds in every genre use it.
    pub genres: Vec<u16>,
    pub columns: usize,
    pub classes: usize,
}

impl Examples<'_> {
    /// A row for each column, with a cell for each example that has it.
    pub fn transposed(&self) -> Matrix {
        Matrix::from_columns(self.rows.iter().copied(), self.columns)
    }

    pub fn class_sizes(&self) -> Vec<f32> {
        let mut sizes = vec![0.0; self.classes];
        for &class in self.truth.iter() {
            sizes[usize::from(class)] += 1.0;
        }
        sizes
    }
}

pub fn squared_length(row: &[Cell]) -> f32 {
    row.iter().map(|(_, value)| value * value).sum()
}
