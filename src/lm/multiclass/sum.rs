//! A running sum of rows, for models of many classes.

use itertools::izip;

use super::rows::{ClassWeight, Row};
use crate::cpu::{prefetch, with_avx2};

/// Dense rows are added so many at a time, so that their cache misses overlap and the sums are stored less often.
const GROUP: usize = 8;

pub(super) struct RowSum<'a> {
    sums: Vec<f32>,
    waiting: Vec<&'a [f32]>,
}

impl<'a> RowSum<'a> {
    pub fn new(classes: usize) -> Self {
        Self { sums: vec![0.0; classes], waiting: Vec::new() }
    }

    /// Adds rows as far as the first dense one, which includes the rest.
    #[inline(always)]
    pub fn add(&mut self, rows: impl Iterator<Item = Row<'a>>) {
        for row in rows {
            match row {
                Row::Dense([]) => return,
                Row::Dense(weights) => {
                    prefetch(weights, 0);
                    return self.waiting.push(weights);
                }
                Row::Sparse(pairs) => {
                    let sums = &mut self.sums[..];
                    for &ClassWeight { class, weight } in pairs {
                        if let Some(sum) = sums.get_mut(class as usize) {
                            *sum += weight;
                        }
                    }
                }
            }
        }
    }

    /// Adds the sum to `totals`, and starts again.
    #[inline(never)]
    pub fn move_to(&mut self, totals: &mut [f64]) {
        let Self { sums, waiting } = self;
        let (groups, rest) = waiting.as_chunks::<GROUP>();
        with_avx2(
            #[inline(always)]
            || {
                for &[a, b, c, d, e, f, g, h] in groups {
                    for (sum, a, b, c, d, e, f, g, h) in izip!(&mut *sums, a, b, c, d, e, f, g, h) {
                        *sum += ((a + b) + (c + d)) + ((e + f) + (g + h));
                    }
                }
                for &row in rest {
                    for (sum, weight) in sums.iter_mut().zip(row) {
                        *sum += weight;
                    }
                }
                for (total, sum) in totals.iter_mut().zip(sums) {
                    *total += f64::from(std::mem::take(sum));
                }
            },
        );
        waiting.clear();
    }
}
