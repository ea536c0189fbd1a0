//! Linear SVMs and logistic regression, one class against the rest, by dual coordinate descent
//! (Hsieh et al. 2008; Yu, Huang and Lin 2011).
//!
//! Several classes are fitted in one sweep, so that each visit to a feature's cache line serves them all.

use rayon::prelude::*;

use super::linear::{Hyperplane, Linear};
use super::matrix::{Cell, Examples};
use super::{add_scaled, shuffle};
use crate::cpu::prefetch;

const MAX_EPOCHS: usize = 200;
/// An example whose margin is this far beyond 1 in every class is set aside until the end.
const SAFE_MARGIN: f32 = 0.1;
/// With many classes, weights this much smaller than a class's largest are dropped.
const NEGLIGIBLE: f32 = 1e-3;

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    SquaredHinge,
    Logistic,
}

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub loss: Loss,
    /// The weight of the loss against the squared length of the weights.
    pub c: f32,
    pub seed: u64,
    /// How far any example's margin may be from its best when the fit stops.
    pub tolerance: f32,
    /// For a class, a factor for each feature.
    pub scales: Option<&'a (dyn Fn(usize) -> Vec<f32> + Sync)>,
}

impl Problem<'_> {
    /// The bias is a feature that is always 1, and is penalised like the others.
    pub fn fit(&self, examples: &Examples) -> Linear {
        let classes = examples.classes;
        let mut planes = Vec::new();
        if classes == 2 {
            // One boundary parts two classes, so the first always scores 0.
            planes.push(Hyperplane::default());
            planes.extend(self.fit_lanes::<1>(examples, 1));
        } else {
            let firsts = (0..classes).into_par_iter().step_by(8);
            planes.par_extend(firsts.flat_map_iter(|first| self.fit_lanes::<8>(examples, first)));
        }
        Linear::from_planes(&planes, examples.columns)
    }

    /// Fits up to `L` classes, starting at `first`.
    fn fit_lanes<const L: usize>(&self, examples: &Examples, first: usize) -> Vec<Hyperplane> {
        let Examples { rows, truth, columns, .. } = examples;
        let lanes = L.min(examples.classes - first);
        // Scaling a feature by `r` is the same as scaling each step along it by `r * r`.
        let mut metric = Vec::new();
        if let Some(scales) = self.scales {
            metric = vec![[0.0; L]; *columns];
            for lane in 0..lanes {
                for (metric, scale) in metric.iter_mut().zip(scales(first + lane)) {
                    metric[lane] = scale * scale;
                }
            }
        }
        let step = |column: u32| metric.get(column as usize).unwrap_or(&[1.0; L]);
        let length = |row: &&[Cell]| {
            let mut sums = [1.0; L];
            for &(column, value) in *row {
                add_scaled(&mut sums, value * value, step(column));
            }
            sums
        };
        let squared_lengths: Vec<[f32; L]> = rows.iter().map(length).collect();

        // Starting on a cache line keeps each feature's weights within one.
        let mut buffer = vec![0.0_f32; L * columns + 16];
        let start = buffer.as_ptr().align_offset(64).min(16);
        let (weights, _) = buffer[start..][..L * columns].as_chunks_mut::<L>();
        let mut biases = [0.0; L];
        let mut duals = vec![[0.0; L]; rows.len()];
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut active = Vec::from_iter(0..rows.len());
        for _ in 0..MAX_EPOCHS {
            let mut max_violation = 0.0_f32;
            let saw_all = active.len() == rows.len();
            shuffle(&mut active, &mut random);
            active.retain(|&example| {
                let scores = dot(rows[example], weights, biases);
                let mut changes = [0.0; L];
                let mut is_safe = true;
                for lane in 0..lanes {
                    let sign = if usize::from(truth[example]) == first + lane { 1.0 } else { -1.0 };
                    let margin = sign * scores[lane];
                    let old = duals[example][lane];
                    let (new, violation) = self.optimise(old, margin, squared_lengths[example][lane]);
                    duals[example][lane] = new;
                    changes[lane] = sign * (new - old);
                    max_violation = max_violation.max(violation);
                    is_safe &= new == 0.0 && margin > 1.0 + SAFE_MARGIN;
                }
                if changes != [0.0; L] {
                    for &(column, value) in rows[example] {
                        let weights = &mut weights[column as usize];
                        let step = step(column);
                        for lane in 0..L {
                            weights[lane] += value * changes[lane] * step[lane];
                        }
                    }
                    add_scaled(&mut biases, 1.0, &changes);
                }
                !is_safe
            });
            if max_violation < 1.0 {
                if saw_all {
                    break;
                }
                active = Vec::from_iter(0..rows.len());
            }
        }
        let plane = |lane: usize| {
            let dense = weights.iter().map(|weights| weights[lane]);
            Hyperplane { weights: sparse_weights(dense, examples.classes), bias: biases[lane] }
        };
        (0..lanes).map(plane).collect()
    }

    /// The best value for one dual variable, and how far it was from that in units of the tolerance.
    #[inline(always)]
    fn optimise(&self, dual: f32, margin: f32, length: f32) -> (f32, f32) {
        if self.loss == Loss::SquaredHinge {
            let (best, violation) = hinge_step(dual, margin, length, self.c);
            return (best, violation / self.tolerance);
        }
        // The dual is `c / (1 + exp(m))` at the margin `m` that it leads to. Newton's method finds
        // that margin, inside a bracket in case it overshoots.
        let mut low = margin - length * dual;
        let mut high = margin + length * (self.c - dual);
        let mut guess = margin;
        let mut violation = None;
        for _ in 0..30 {
            let share = 1.0 / (1.0 + guess.exp());
            let excess = guess - margin - length * (self.c * share - dual);
            let violation = *violation.get_or_insert((share - dual / self.c).abs() * 8.0 / self.tolerance);
            if excess.abs() < 1e-3 || high - low < 1e-4 {
                return (self.c * share, violation);
            }
            if excess > 0.0 {
                high = guess;
            } else {
                low = guess;
            }
            let next = guess - excess / (1.0 + length * self.c * share * (1.0 - share));
            guess = if low < next && next < high { next } else { (low + high) / 2.0 };
        }
        (dual, 1.0)
    }
}

/// The best value for one dual variable of the squared hinge loss, and how far its example's margin was from its best.
#[inline(always)]
pub(super) fn hinge_step(dual: f32, margin: f32, squared_length: f32, c: f32) -> (f32, f32) {
    let gradient = margin - 1.0 + dual / (2.0 * c);
    let violation = if dual == 0.0 { -gradient } else { gradient.abs() };
    ((dual - gradient / (squared_length + 0.5 / c)).max(0.0), violation)
}

fn sparse_weights(dense: impl Iterator<Item = f32> + Clone, classes: usize) -> Vec<Cell> {
    let mut threshold = 0.0;
    if classes > 16 {
        threshold = NEGLIGIBLE * dense.clone().map(f32::abs).fold(0.0, f32::max);
    }
    (0..).zip(dense).filter(|(_, weight)| weight.abs() > threshold).collect()
}

/// Two running sums, so that one addition need not wait for the last.
#[inline(always)]
fn dot<const L: usize>(row: &[Cell], weights: &[[f32; L]], biases: [f32; L]) -> [f32; L] {
    let add = |sums: &mut [f32; L], &(column, value): &Cell| add_scaled(sums, value, &weights[column as usize]);
    let (pairs, rest) = row.as_chunks::<2>();
    let mut even = biases;
    let mut odd = [0.0; L];
    for (index, [a, b]) in pairs.iter().enumerate() {
        // Wide weights outgrow the caches.
        if L > 1
            && let Some(ahead) = pairs.get(index + 12)
        {
            for &(column, _) in ahead.iter() {
                prefetch(weights, column as usize);
            }
        }
        add(&mut even, a);
        add(&mut odd, b);
    }
    add_scaled(&mut even, 1.0, &odd);
    if let [last] = rest {
        add(&mut even, last);
    }
    even
}
