//! Operations that move and merge the rows of a batch, each with its derivative.

use std::ops::Range;

use itertools::izip;

use super::tensor::{Engine, Matrix, Plain, tanh};
use crate::learn::{add_scaled, softmax};

fn add_linked_rows(links: impl Iterator<Item = (usize, usize)>, values: &[f32], rows: usize, columns: usize) -> Plain {
    let mut sums = vec![0.0; rows * columns];
    for (to, from) in links {
        add_scaled(&mut sums[to * columns..][..columns], 1.0, &values[from * columns..]);
    }
    Plain::new(sums, columns)
}

impl<E: Engine> Matrix<E> {
    /// A matrix of so many rows, where each link `(to, from)` adds a row of this one.
    pub fn scatter_add(&self, rows: usize, links: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let links = Vec::from_iter(links);
        let own_rows = self.rows();
        let columns = self.columns();
        let result = add_linked_rows(links.iter().copied(), self.plain().values(), rows, columns);
        Self::computed([self], result, move |gradient| {
            let reversed = links.iter().map(|&(to, from)| (from, to));
            [add_linked_rows(reversed, gradient, own_rows, columns)]
        })
    }

    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let links = Vec::from_iter(rows.into_iter().enumerate());
        self.scatter_add(links.len(), links)
    }

    pub fn tanh(&self) -> Self {
        let result = Plain::new(self.plain().values().iter().map(|&value| tanh(value)).collect(), self.columns());
        Self::computed([self], result.clone(), move |gradient| {
            let slopes = result.values().iter().zip(gradient).map(|(value, gradient)| gradient * (1.0 - value * value));
            [Plain::new(slopes.collect(), result.columns())]
        })
    }

    /// For each span of rows, the highest value of each column.
    pub fn max_pool(&self, spans: &[Range<usize>]) -> Self {
        let plain = self.plain();
        let rows = self.rows();
        let columns = self.columns();
        let mut highest = vec![f32::NEG_INFINITY; spans.len() * columns];
        let mut winners = vec![0_u32; highest.len()];
        for (span, highest, winners) in izip!(spans, highest.chunks_mut(columns), winners.chunks_mut(columns)) {
            for row in span.clone() {
                let values = &plain.values()[row * columns..];
                for (highest, winner, &value) in izip!(&mut *highest, &mut *winners, values) {
                    *winner = if value > *highest { row as u32 } else { *winner };
                    *highest = if value > *highest { value } else { *highest };
                }
            }
        }
        Self::computed([self], Plain::new(highest, columns), move |gradient| {
            let mut slopes = vec![0.0; rows * columns];
            for (&winner, gradient, column) in izip!(&winners, gradient, (0..columns).cycle()) {
                slopes[winner as usize * columns + column] += gradient;
            }
            [Plain::new(slopes, columns)]
        })
    }

    /// For each span of rows, side by side for each column of `scores`, the mean of the rows as
    /// weighted by the softmax of that column.
    pub fn attention_pool(&self, scores: &Self, spans: &[Range<usize>]) -> Self {
        let plain = self.plain();
        let spans = spans.to_vec();
        let columns = self.columns();
        let heads = scores.columns();
        let mut weights = scores.plain().values().to_vec();
        let mut means = vec![0.0; spans.len() * heads * columns];
        let lanes =
            move || spans.clone().into_iter().flat_map(move |span| (0..heads).map(move |head| (span.clone(), head)));
        for ((span, head), mean) in lanes().zip(means.chunks_mut(columns)) {
            let mut shares: Vec<_> = span.clone().map(|row| f64::from(weights[row * heads + head])).collect();
            softmax(&mut shares);
            for (row, share) in span.zip(shares) {
                weights[row * heads + head] = share as f32;
                add_scaled(mean, share as f32, &plain.values()[row * columns..]);
            }
        }
        let means = Plain::new(means, heads * columns);
        Self::computed([self, scores], means.clone(), move |gradient| {
            let mut by_value = vec![0.0; plain.values().len()];
            let mut by_score = vec![0.0; weights.len()];
            for ((span, head), gradient, mean) in
                izip!(lanes(), gradient.chunks(columns), means.values().chunks(columns))
            {
                let usual = inner_product(gradient, mean);
                for row in span {
                    let weight = weights[row * heads + head];
                    let values = &plain.values()[row * columns..][..columns];
                    add_scaled(&mut by_value[row * columns..], weight, gradient);
                    by_score[row * heads + head] = weight * (inner_product(gradient, values) - usual);
                }
            }
            [Plain::new(by_value, columns), Plain::new(by_score, heads)]
        })
    }
}

/// In lanes, since one running sum cannot be vectorised.
fn inner_product(a: &[f32], b: &[f32]) -> f32 {
    let (a_blocks, a_rest) = a.as_chunks::<8>();
    let (b_blocks, b_rest) = b.as_chunks::<8>();
    let products = a_blocks.iter().zip(b_blocks).map(|(&a, &b)| wide::f32x8::from(a) * wide::f32x8::from(b));
    products.sum::<wide::f32x8>().reduce_add() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
