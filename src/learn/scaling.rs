//! How much an SVM makes of each column of counts, before it has learned anything.

use serde::Deserialize;

use super::counts::CountMatrix;
use crate::error::Result;

/// The pseudo-count that a column gets inside a class and outside it.
const SMOOTHING: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    /// By inverse document frequency.
    Idf,
    /// By the log ratio of its frequencies inside and outside the class, as in NB-SVM (Wang and Manning 2012).
    LogRatio,
    /// By a power of its document frequency, which favours rare columns more than IDF does.
    Rarity,
}

/// What the training rows show of each column.
pub(super) struct ColumnScales {
    scaling: Scaling,
    /// By column, the rows that have it.
    frequencies: Vec<u32>,
    /// The sum of those, and how many are above 0.
    cells: f64,
    used_columns: f64,
    rows: usize,
    /// Brings the squared length of a usual row to about 1, so that one `c` suits all corpora.
    normaliser: f32,
}

impl ColumnScales {
    pub fn new(matrix: &CountMatrix, rows: &[usize], scaling: Scaling) -> Result<Self> {
        // For each column, its frequency and its part in the rows' squared lengths.
        let mut columns = vec![(0_u32, 0.0_f64); matrix.columns];
        let mut buffer = Vec::new();
        for &row in rows {
            let row = matrix.row(row, &mut buffer)?;
            row.for_each(|column, value| {
                columns[column].0 += 1;
                columns[column].1 += f64::from(value * row.scale);
            });
        }
        let frequencies: Vec<_> = columns.iter().map(|&(frequency, _)| frequency).collect();
        let squared_length = |&(frequency, part): &(u32, f64)| match scaling {
            Scaling::Idf => part * f64::from(idf(rows.len(), frequency)).powi(2),
            Scaling::LogRatio => part,
            Scaling::Rarity => part * f64::from(rarity(frequency)).powi(2),
        };
        Ok(Self {
            scaling,
            cells: frequencies.iter().copied().map(f64::from).sum(),
            used_columns: frequencies.iter().filter(|&&frequency| frequency > 0).count() as f64,
            frequencies,
            rows: rows.len(),
            normaliser: (rows.len() as f64 / columns.iter().map(squared_length).sum::<f64>()) as f32,
        })
    }

    /// Whether [`for_class`](Self::for_class) makes use of the class's own frequencies.
    pub fn depend_on_class(&self) -> bool {
        self.scaling == Scaling::LogRatio
    }

    /// A function from a column and its frequency in the class to its squared scale. `own_cells` is the sum of the
    /// class's frequencies.
    pub fn for_class(&self, own_cells: f64) -> impl Fn(usize, u32) -> f32 {
        let smoothed = f64::from(SMOOTHING) * self.used_columns;
        let shift = ((self.cells - own_cells + smoothed) / (own_cells + smoothed)).ln() as f32;
        move |column, own| {
            let all = self.frequencies[column];
            let scale = match self.scaling {
                Scaling::Idf => idf(self.rows, all),
                Scaling::Rarity => rarity(all),
                Scaling::LogRatio => ((own as f32 + SMOOTHING) / ((all - own) as f32 + SMOOTHING)).ln() + shift,
            };
            scale * scale * self.normaliser
        }
    }
}

fn rarity(frequency: u32) -> f32 {
    (frequency as f32 + 3.0).powf(-0.35)
}

fn idf(rows: usize, frequency: u32) -> f32 {
    ((1 + rows) as f32 / (1 + frequency) as f32).ln() + 1.0
}
