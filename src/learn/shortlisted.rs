//! Linear SVMs over counts, one class against the rest, whose cost does not grow with the number of classes.
//!
//! Each class learns from its own rows and from those that list it as a rival. The method is dual coordinate descent
//! on the squared hinge loss (Hsieh et al. 2008), stopped early, since stacking needs no more.

use super::counts::{CountMatrix, CountRow};
use super::dual::hinge_step;
use super::linear::{Hyperplane, Linear};
use super::matrix::Cell;
use super::scaling::{ColumnScales, Scaling};
use super::shuffle;
use crate::error::Result;
use crate::parallel;
use crate::store::Scratch;

const MAX_EPOCHS: usize = 8;
/// How far any row's margin may be from its best when the fit stops.
const TOLERANCE: f32 = 0.5;
/// A row whose margin is this far beyond 1 is set aside until the end.
const SAFE_MARGIN: f32 = 0.1;
/// The squared scale of the column that is always 1.
const BIAS_METRIC: f32 = 0.1;
/// With more than two classes, each keeps this share of its weights.
const KEPT_SHARE: f32 = 0.3;

/// About the most that a fit of two classes takes, with its lists of weights.
pub const BYTES_PER_COLUMN: usize = 48;

pub struct Problem<'a> {
    pub matrix: &'a CountMatrix,
    /// Whether a row is in a class.
    pub is_in: &'a (dyn Fn(usize, usize) -> bool + Sync),
    /// Whether the first class always scores 0. With two classes, one boundary then parts them.
    pub has_reference: bool,
    /// By class, its own rows and those of which it is a rival.
    pub examples: &'a [Vec<u32>],
    pub scaling: Scaling,
    /// The weight of the loss against the squared length of the weights.
    pub c: f32,
    pub seed: u64,
}

impl Problem<'_> {
    /// Fits on the given rows, which are sorted. With two classes it takes one thread.
    pub fn fit(&self, rows: &[usize], scratch: &Scratch) -> Result<Linear> {
        let scales = ColumnScales::new(self.matrix, rows, self.scaling)?;
        let mut is_training = vec![false; rows.last().map_or(0, |last| last + 1)];
        for &row in rows {
            is_training[row] = true;
        }
        let columns = self.matrix.columns;
        let classes = self.examples.len();
        let solver_bytes = columns * (size_of::<Column>() + 2 * size_of::<u32>());
        let workers = if classes == 2 { 1 } else { scratch.workers(solver_bytes) };
        let fit_class = |solver: &mut Solver, class: usize| {
            if self.has_reference && class == 0 {
                return Ok(vec![Hyperplane::default()]);
            }
            let rows = self.examples[class].iter().filter(|&&row| is_training.get(row as usize) == Some(&true));
            let examples = rows.map(|&row| Example::new(row, (self.is_in)(row as usize, class))).collect();
            Ok(vec![solver.fit(self, &scales, examples, class)?])
        };
        let mut solvers = Vec::from_iter((0..workers).map(|_| Solver::new(columns)));
        let planes = parallel::concat_on(&mut solvers, (0..classes).map(Ok), fit_class)?;
        drop(solvers);
        Ok(Linear::from_planes(&planes, columns))
    }
}

#[derive(Clone, Copy)]
struct Example {
    row: u32,
    /// 1 in the class, and -1 outside it.
    sign: f32,
    dual: f32,
    /// Worked out when the example first changes the weights.
    squared_length: Option<f32>,
}

impl Example {
    fn new(row: u32, is_in_class: bool) -> Self {
        Self { row, sign: if is_in_class { 1.0 } else { -1.0 }, dual: 0.0, squared_length: None }
    }
}

/// What is known of a column, side by side so that an update touches one cache line.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Column {
    weight: f32,
    /// Scaling a column by `r` is the same as scaling each step along it by `r * r`. It is 0 until it is needed.
    metric: f32,
}

/// One thread's working memory. Between classes it is all zeros, and a class pays only for the columns that it meets.
struct Solver {
    columns: Vec<Column>,
    /// The columns that have a metric.
    touched: Vec<u32>,
    /// By column, the rows of the class that have it.
    own_frequencies: Vec<u32>,
    /// The columns where that is above 0.
    own_columns: Vec<u32>,
}

impl Solver {
    fn new(columns: usize) -> Self {
        Self {
            columns: bytemuck::zeroed_vec(columns),
            touched: Vec::new(),
            own_frequencies: vec![0; columns],
            own_columns: Vec::new(),
        }
    }

    fn fit(
        &mut self,
        problem: &Problem,
        scales: &ColumnScales,
        mut examples: Vec<Example>,
        class: usize,
    ) -> Result<Hyperplane> {
        let own_cells = if scales.depend_on_class() { self.count_own(problem.matrix, &examples)? } else { 0.0 };
        let metric = scales.for_class(own_cells);
        let mut random = fastrand::Rng::with_seed(problem.seed.wrapping_add(class as u64));
        let mut buffer = Vec::new();
        let mut bias = 0.0;
        // The examples before this index are not set aside.
        let mut active = examples.len();
        for _ in 0..MAX_EPOCHS {
            parallel::check_interrupt()?;
            let saw_all = active == examples.len();
            let mut max_violation = 0.0_f32;
            shuffle(&mut examples[..active], &mut random);
            for index in 0..std::mem::take(&mut active) {
                let example = &mut examples[index];
                let row = problem.matrix.row(example.row as usize, &mut buffer)?;
                let margin = example.sign * (self.dot(row) + bias);
                if example.dual > 0.0 || margin < 1.0 {
                    let length = *example.squared_length.get_or_insert_with(|| self.squared_length(row, &metric));
                    let (dual, violation) = hinge_step(example.dual, margin, length, problem.c);
                    let change = example.sign * (dual - std::mem::replace(&mut example.dual, dual));
                    self.step(row, change);
                    bias += change * BIAS_METRIC;
                    max_violation = max_violation.max(violation);
                }
                if example.dual > 0.0 || margin < 1.0 + SAFE_MARGIN {
                    examples.swap(active, index);
                    active += 1;
                }
            }
            if max_violation < TOLERANCE {
                if saw_all {
                    break;
                }
                active = examples.len();
            }
        }
        let kept_share = if problem.examples.len() > 2 { KEPT_SHARE } else { 1.0 };
        Ok(Hyperplane { weights: self.take_weights(kept_share), bias })
    }

    /// Returns the sum of the frequencies.
    fn count_own(&mut self, matrix: &CountMatrix, examples: &[Example]) -> Result<f64> {
        let mut buffer = Vec::new();
        for example in examples.iter().filter(|example| example.sign > 0.0) {
            matrix.row(example.row as usize, &mut buffer)?.for_each(|column, _| {
                if self.own_frequencies[column] == 0 {
                    self.own_columns.push(column as u32);
                }
                self.own_frequencies[column] += 1;
            });
        }
        Ok(self.own_columns.iter().map(|&column| f64::from(self.own_frequencies[column as usize])).sum())
    }

    /// Four running sums, so that one addition need not wait for the last.
    #[inline(always)]
    fn dot(&self, row: CountRow) -> f32 {
        let columns = &self.columns[..];
        let weight = |column: u32| columns[column as usize].weight;
        let (groups, rest) = row.once.as_chunks::<4>();
        let mut sums = [0.0; 4];
        for group in groups {
            for (sum, &column) in sums.iter_mut().zip(group) {
                *sum += weight(column);
            }
        }
        let rest: f32 = rest.iter().map(|&column| weight(column)).sum();
        let repeated: f32 = row.repeated.iter().map(|&[column, count]| weight(column) * count as f32).sum();
        (sums.iter().sum::<f32>() + rest + repeated) * row.scale
    }

    #[inline(always)]
    fn step(&mut self, row: CountRow, change: f32) {
        let columns = &mut self.columns[..];
        row.for_each(|column, value| {
            let Column { weight, metric } = &mut columns[column];
            *weight += change * value * *metric;
        });
    }

    /// Also gives the row's columns their metric.
    fn squared_length(&mut self, row: CountRow, metric: impl Fn(usize, u32) -> f32) -> f32 {
        let mut sum = BIAS_METRIC;
        row.for_each(|index, value| {
            let column = &mut self.columns[index];
            if column.metric == 0.0 {
                column.metric = metric(index, self.own_frequencies[index]).max(f32::MIN_POSITIVE);
                self.touched.push(index as u32);
            }
            sum += value * value * column.metric;
        });
        sum
    }

    /// The weights that are largest for their column's scale. It leaves the solver ready for the next class.
    fn take_weights(&mut self, kept_share: f32) -> Vec<Cell> {
        for column in self.own_columns.drain(..) {
            self.own_frequencies[column as usize] = 0;
        }
        let mut weights = Vec::with_capacity(self.touched.len());
        for index in self.touched.drain(..) {
            let Column { weight, metric } =
                std::mem::replace(&mut self.columns[index as usize], bytemuck::Zeroable::zeroed());
            if weight != 0.0 {
                weights.push((weight * weight / metric, (index, weight)));
            }
        }
        let kept = (weights.len() as f32 * kept_share).ceil() as usize;
        if kept < weights.len() {
            weights.select_nth_unstable_by(kept, |(a, (first, _)), (b, (second, _))| {
                b.total_cmp(a).then(first.cmp(second))
            });
        }
        weights.iter().take(kept).map(|&(_, cell)| cell).collect()
    }
}
