//! Rounds weights to 8 bits, in memory that does not grow with the model.
//!
//! Equally full bins would spend most codes on rare n-grams, which are many and alike, and leave the frequent ones coarse.
//! So the bin with the largest squared error is split until the codes are used up.

use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;

use crate::error::Result;
use crate::lm::pipeline::tree::{Node, Tree, Walk};
use crate::lm::storage::centres::Centres;

pub(super) const CODES: usize = 256;
/// The code of a back-off of exactly 0.
pub(super) const NO_BACKOFF: u8 = 0;
/// Weights that differ only in so many low bits share a cell of a histogram, so a cell is 0.2% wide.
const DROPPED_BITS: u32 = 14;
/// An infinite weight counts as this, which still gets it a code of its own.
const MAX_MAGNITUDE: f64 = 1e9;

/// How the weights of one order are rounded.
pub(super) struct Quantiser {
    probabilities: Codebook,
    backoffs: Codebook,
}

struct Codebook {
    centres: Centres,
    /// By cell, the nearest centre. It is filled in only for cells that have weights.
    codes: Vec<u8>,
}

impl Codebook {
    #[inline(always)]
    fn code(&self, weight: f32) -> u8 {
        self.codes[cell_of(weight) as usize]
    }
}

#[inline(always)]
fn cell_of(weight: f32) -> u32 {
    weight.to_bits() >> DROPPED_BITS
}

impl Quantiser {
    /// One for each order from 1 up.
    pub fn for_each_order<T: Walk>(tree: &Tree<T>) -> Result<Vec<Self>> {
        let new_histograms = || vec![<[Histogram; 2]>::default(); tree.counts.order()];
        let add = |by_order: &mut Vec<[Histogram; 2]>, length: usize, node: &Node| {
            if length > 0 && node.only_backoff() != 0.0 {
                let [_, backoffs] = &mut by_order[length - 1];
                backoffs.add(node.only_backoff());
            }
            let [probabilities, _] = &mut by_order[length];
            node.listed().for_each(|(_, log10)| probabilities.add(log10));
        };
        let mut all = new_histograms();
        add(&mut all, 0, tree.walk.root());
        for by_order in tree.survey(new_histograms, add)? {
            all.iter_mut().flatten().zip(by_order.into_iter().flatten()).for_each(|(all, part)| all.merge(part));
        }
        let train = |[probabilities, backoffs]: [Histogram; 2]| Self {
            probabilities: probabilities.codebook(CODES),
            backoffs: backoffs.codebook(CODES - 1),
        };
        Ok(all.into_iter().map(train).collect())
    }

    #[inline(always)]
    pub fn probability_code(&self, log10: f32) -> u8 {
        self.probabilities.code(log10)
    }

    #[inline(always)]
    pub fn backoff_code(&self, backoff: f32) -> u8 {
        if backoff == 0.0 { NO_BACKOFF } else { 1 + self.backoffs.code(backoff) }
    }

    /// By code, the probabilities and the back-offs.
    pub fn values(&self) -> [[f32; CODES]; 2] {
        let (Centres(probabilities), Centres(backoffs)) = (&self.probabilities.centres, &self.backoffs.centres);
        let mut values = [[0.0; CODES]; 2];
        values[0][..probabilities.len()].copy_from_slice(probabilities);
        values[1][1..][..backoffs.len()].copy_from_slice(backoffs);
        values
    }
}

/// By cell, how many weights it has and the sum of their dropped bits. Whole numbers add alike in any order.
#[derive(Clone, Default)]
struct Histogram(HashMap<u32, (u64, u64)>);

#[derive(Clone, Copy)]
struct Cell {
    mean: f32,
    count: f64,
}

impl Cell {
    fn finite_mean(&self) -> f64 {
        f64::from(self.mean).clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    }
}

impl Histogram {
    #[inline(always)]
    fn add(&mut self, weight: f32) {
        let (count, sum) = self.0.entry(cell_of(weight)).or_default();
        *count += 1;
        *sum += u64::from(weight.to_bits() % (1 << DROPPED_BITS));
    }

    fn merge(&mut self, other: Self) {
        for (cell, (count, sum)) in other.0 {
            let totals = self.0.entry(cell).or_default();
            *totals = (totals.0 + count, totals.1 + sum);
        }
    }

    /// With at most so many centres.
    fn codebook(self, max_centres: usize) -> Codebook {
        let cell = |(cell, (count, sum)): (u32, (u64, u64))| Cell {
            mean: f32::from_bits(cell << DROPPED_BITS | (sum / count) as u32),
            count: count as f64,
        };
        let cells = self.0.into_iter().map(cell).sorted_by(|a, b| a.mean.total_cmp(&b.mean)).collect_vec();
        let mut bins = Vec::from_iter((!cells.is_empty()).then(|| Bin::new(&cells, 0..cells.len())));
        while bins.len() < max_centres
            && let Some(worst) = bins.iter().position_max_by(|a, b| a.error.total_cmp(&b.error))
            && bins[worst].error > 0.0
        {
            let Bin { cells: Range { start, end }, middle, .. } = bins[worst];
            bins.splice(worst..=worst, [Bin::new(&cells, start..middle), Bin::new(&cells, middle..end)]);
        }
        let centre = |bin: Bin| mean(&cells[bin.cells], |cell| cell.mean.into(), |count| count) as f32;
        let centres = Centres(bins.into_iter().map(centre).collect());
        let mut codes = vec![0; 1 << (u32::BITS - DROPPED_BITS)];
        for cell in &cells {
            codes[cell_of(cell.mean) as usize] = centres.nearest(cell.mean) as u8;
        }
        Codebook { centres, codes }
    }
}

struct Bin {
    cells: Range<usize>,
    /// Where it would be split.
    middle: usize,
    error: f64,
}

impl Bin {
    /// Text uses the rarer weights more often than their number suggests, so a cell counts by the root of its size.
    fn new(all: &[Cell], range: Range<usize>) -> Self {
        let cells = &all[range.clone()];
        let centre = mean(cells, Cell::finite_mean, f64::sqrt);
        let below = cells.partition_point(|cell| cell.finite_mean() < centre);
        let squared_error = |cell: &Cell| cell.count.sqrt() * (cell.finite_mean() - centre).powi(2);
        let can_split = (1..cells.len()).contains(&below);
        let error = if can_split { cells.iter().map(squared_error).sum() } else { 0.0 };
        Self { middle: range.start + below, cells: range, error }
    }
}

fn mean(cells: &[Cell], value: impl Fn(&Cell) -> f64, weight: impl Fn(f64) -> f64) -> f64 {
    let total: f64 = cells.iter().map(|cell| weight(cell.count)).sum();
    cells.iter().map(|cell| weight(cell.count) * value(cell)).sum::<f64>() / total
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(weights: &[f32]) -> Vec<f32> {
        let mut histogram = Histogram::default();
        weights.iter().for_each(|&weight| histogram.add(weight));
        let codebook = histogram.codebook(CODES);
        weights.iter().map(|&weight| codebook.centres.0[usize::from(codebook.code(weight))]).collect()
    }

    #[test]
    fn a_few_weights_stay_as_they_are() {
        let weights = [-0.3125, -1.5, 0.0, -0.3125, 0.25, -99.0, f32::NEG_INFINITY];
        assert_eq!(rounded(&weights), weights);
    }

    #[test]
    fn outliers_are_kept_and_spoil_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let usual = (0..50_000).map(|_| -6.0 * random.f32().powi(3));
        let weights = Vec::from_iter([f32::NEG_INFINITY, -100.0, -99.0].into_iter().chain(usual));
        let rounded = rounded(&weights);
        assert_eq!(rounded[..3], weights[..3]);
        assert!(weights.iter().zip(rounded).skip(3).all(|(weight, rounded)| (weight - rounded).abs() < 0.04));
    }
}
