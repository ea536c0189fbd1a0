//! The parts that explanations are made of.

use std::ops::Range;

use super::MemberScorer;
use crate::corpus::Batch;
use crate::text::Spans;

/// What each token of a document gives each class. It comes a stretch of tokens at a time, since a row for every token
/// of a book would fill the memory. Up to a constant, the rows and the rest add up to the evidence.
pub(crate) trait Attribution {
    /// Adds each token's part, times `weight`, to its row. It is called with each of the [`stretches`] in turn.
    fn add_tokens(&mut self, tokens: Range<usize>, weight: f64, rows: &mut [f64]);

    /// Adds what no token accounts for, times `weight`. It is called last.
    fn add_rest(&mut self, weight: f64, row: &mut [f64]);
}

/// Cuts a document's tokens into stretches whose rows take little memory.
pub(crate) fn stretches(spans: &Spans, classes: usize) -> impl Iterator<Item = Range<usize>> + use<> {
    const MAX_PARTS: usize = 1 << 20;
    const MAX_TOKENS: usize = 1 << 12;
    let length = (MAX_PARTS / classes).clamp(1, MAX_TOKENS);
    let tokens = spans.tokens.len();
    (0..tokens).step_by(length).map(move |start| start..tokens.min(start + length))
}

/// Adds `scores` times `weight` to as much of `row`.
pub(crate) fn add_weighted(row: &mut [f64], weight: f64, scores: &[impl Into<f64> + Copy]) {
    for (part, &score) in row.iter_mut().zip(scores) {
        *part += weight * score.into();
    }
}

/// The evidence of a member for which it is no sum over tokens.
pub(crate) struct Undivided {
    pub scores: Vec<f32>,
}

impl Undivided {
    pub fn new(scorer: &mut (impl MemberScorer + ?Sized), spans: &Spans) -> Self {
        let mut scores = Vec::new();
        scorer.scores(&Batch::of_text(spans.text.as_bytes()), &mut scores, None);
        Self { scores }
    }
}

impl Attribution for Undivided {
    fn add_tokens(&mut self, _tokens: Range<usize>, _weight: f64, _rows: &mut [f64]) {}

    fn add_rest(&mut self, weight: f64, row: &mut [f64]) {
        add_weighted(row, weight, &self.scores);
    }
}

/// The logits of a classifier: its members' evidence, each with its weight, and what it starts from.
pub(crate) struct WeightedSum<'a> {
    pub members: Vec<(Box<dyn Attribution + 'a>, f64)>,
    pub start: &'a [f64],
}

impl Attribution for WeightedSum<'_> {
    fn add_tokens(&mut self, tokens: Range<usize>, weight: f64, rows: &mut [f64]) {
        for (member, own_weight) in &mut self.members {
            member.add_tokens(tokens.clone(), weight * *own_weight, rows);
        }
    }

    fn add_rest(&mut self, weight: f64, row: &mut [f64]) {
        add_weighted(row, weight, self.start);
        for (member, own_weight) in &mut self.members {
            member.add_rest(weight * *own_weight, row);
        }
    }
}
