//! Adds up the rows that a text matches, for all classes at once and in any layout.

use std::ops::Range;

use super::rows::{ClassRows, RowStorage};
use super::sum::RowSum;
use super::totals::ClassTotals;
use crate::cpu::prefetch;
use crate::lm::query::encoded::Encoded;
use crate::lm::storage::{Matcher, WINDOW, Window, WordId, previous};
use crate::store::Array;

/// How many positions ahead dense rows are asked for.
const DENSE_PREFETCH_DISTANCE: usize = 24;
/// The same with sparse rows, where a position is more work.
const MIXED_PREFETCH_DISTANCE: usize = 4;
/// Sums in single precision are moved to the totals after so many tokens of a document.
const TOKENS_PER_SUM: u64 = 32;

/// A [`RowAdder`] with the type of its layout hidden.
pub(super) trait AddRows: Send {
    /// Replaces `totals`.
    fn add_up(&mut self, text: &Encoded, totals: &mut ClassTotals, with_shared: bool);
}

pub(super) struct RowAdder<'a, S: RowStorage> {
    storage: &'a S,
    matcher: Matcher<'a, S>,
    rows: &'a ClassRows,
    scores_unknown: bool,
}

impl<'a, S: RowStorage> RowAdder<'a, S> {
    pub fn new(storage: &'a S, rows: &'a ClassRows, scores_unknown: bool) -> Self {
        Self { storage, matcher: Matcher::new(storage), rows, scores_unknown }
    }
}

impl<S: RowStorage> AddRows for RowAdder<'_, S> {
    fn add_up(&mut self, text: &Encoded, totals: &mut ClassTotals, with_shared: bool) {
        let Self { storage, rows, scores_unknown, .. } = *self;
        let format = rows.format;
        totals.reset(text.ends.len(), format.classes, with_shared);
        let mut sum = RowSum::new(if format.all_dense() { 0 } else { format.classes });
        self.matcher.for_each_window(text.words(), |window| {
            let stretch = Stretch { storage, rows, scores_unknown, text, window };
            match format.stride() {
                2 => stretch.add_dense::<2>(totals),
                4 => stretch.add_dense::<4>(totals),
                8 => stretch.add_dense::<8>(totals),
                16 => stretch.add_dense::<16>(totals),
                _ => stretch.add_mixed(totals, &mut sum),
            }
            if with_shared {
                stretch.add_shared(totals);
            }
        });
    }
}

/// One window of a text, with what is needed to score it.
struct Stretch<'w, 'a, S: RowStorage> {
    storage: &'a S,
    rows: &'a ClassRows,
    scores_unknown: bool,
    text: &'w Encoded,
    window: &'w Window<S>,
}

impl<'a, S: RowStorage> Stretch<'_, 'a, S> {
    /// Each document in the window, with its positions there.
    #[inline(always)]
    fn documents(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.text.pieces(self.window.offset, self.window.start..self.window.end)
    }

    /// See [`ClassTotals`] for the tokens that are left out.
    #[inline(always)]
    fn is_scored(&self, position: usize) -> bool {
        match self.window.words[position % WINDOW] {
            WordId::UNKNOWN => self.scores_unknown,
            WordId::END => self.scores_unknown || self.window.words[previous(position)] != WordId::UNKNOWN,
            other => other != WordId::BEGIN && other != WordId::BREAK,
        }
    }

    /// The length of the longest n-gram that ends at a position.
    #[inline(always)]
    fn ngram_length(&self, position: usize) -> usize {
        self.window.lengths[position % WINDOW].into()
    }

    /// The length of the longest context before a position.
    #[inline(always)]
    fn context_length(&self, position: usize) -> usize {
        self.ngram_length(previous(position)).min(self.rows.contexts.len())
    }

    fn add_shared(&self, totals: &mut ClassTotals) {
        for (document, positions) in self.documents() {
            for position in positions.filter(|&position| self.is_scored(position)) {
                if let Some(&weight) = self.rows.base.get(self.window.words[position].index()) {
                    totals.shared[document] += f64::from(weight);
                }
            }
        }
    }

    /// For a model whose rows are all dense and `LANES` long. That is a constant so that the sums stay
    /// in registers.
    #[inline(never)]
    fn add_dense<const LANES: usize>(&self, totals: &mut ClassTotals) {
        let found = self.dense_rows::<LANES>();
        let classes = self.rows.format.classes;
        for (document, positions) in self.documents() {
            let mut sums = totals.lanes::<LANES>(document, classes);
            let mut tokens = 0;
            for position in positions {
                for row in found[position + DENSE_PREFETCH_DISTANCE] {
                    prefetch(row, 0);
                }
                if self.is_scored(position) {
                    let [ngram, context] = found[position];
                    for lane in 0..LANES {
                        sums[lane] += f64::from(ngram[lane] + context[lane]);
                    }
                    tokens += 1;
                }
            }
            totals.set_lanes(document, classes, sums);
            totals.tokens[document] += tokens;
        }
    }

    /// For each position, the rows of its longest n-gram and of its longest context. Zeros follow, so that
    /// prefetching can run past the end.
    #[inline(always)]
    fn dense_rows<const LANES: usize>(&self) -> Vec<[&'a [f32; LANES]; 2]> {
        let window = self.window;
        let as_rows = |weights: &'a Array<u32>| bytemuck::cast_slice::<_, f32>(weights).as_chunks::<LANES>().0;
        let ngrams: Vec<_> = self.rows.ngrams.iter().map(as_rows).collect();
        let mut contexts: Vec<_> = self.rows.contexts.iter().map(as_rows).collect();
        // The longest n-gram is too long to be a context, and a unigram model has none at all.
        let longest_context = contexts.len().max(1);
        contexts.resize(longest_context, &[]);
        let zeros = &[0.0; LANES];

        let mut found = Vec::with_capacity(window.end + DENSE_PREFETCH_DISTANCE);
        found.extend((0..window.end.min(WINDOW)).map(|position| {
            let level = self.ngram_length(position) - 1;
            let ngram = ngrams[level].get(window.entries[level][position].value.offset() / LANES);
            let level = self.ngram_length(previous(position)).clamp(1, longest_context) - 1;
            let context = contexts[level].get(window.entries[level][previous(position)].context.index());
            [ngram.unwrap_or(zeros), context.unwrap_or(zeros)]
        }));
        found.extend([[zeros; 2]; DENSE_PREFETCH_DISTANCE]);
        found
    }

    /// For a model with sparse rows too. Weights are summed in single precision, which is twice as quick,
    /// and moved to the totals at fixed points of each document.
    #[inline(never)]
    fn add_mixed(&self, totals: &mut ClassTotals, sum: &mut RowSum<'a>) {
        let classes = self.rows.format.classes;
        for (document, positions) in self.documents() {
            let ends_document = self.window.offset + positions.end == self.text.ends[document];
            let tokens = &mut totals.tokens[document];
            let log10 = &mut totals.log10[document * classes..][..classes];
            for position in positions.filter(|&position| self.is_scored(position)) {
                self.prefetch_rows(position);
                self.add_rows(position, sum);
                *tokens += 1;
                if tokens.is_multiple_of(TOKENS_PER_SUM) {
                    sum.move_to(log10);
                }
            }
            if ends_document {
                sum.move_to(log10);
            }
        }
    }

    #[inline(always)]
    fn add_rows(&self, position: usize, sum: &mut RowSum<'a>) {
        let Self { storage, rows, window, .. } = *self;
        let ngram = |level: usize| rows.ngram(level + 1, window.entries[level][position].value);
        let unseen = std::iter::once_with(|| rows.unseen());
        sum.add((0..self.ngram_length(position)).rev().map(ngram).chain(unseen));

        let context =
            |level: usize| rows.context(storage, level + 1, window.entries[level][previous(position)].context);
        sum.add((0..self.context_length(position)).rev().map(context));
    }

    /// Asks for the rows of a later position.
    #[inline(always)]
    fn prefetch_rows(&self, position: usize) {
        let Self { storage, rows, window, .. } = *self;
        let near = (position + MIXED_PREFETCH_DISTANCE).min(window.end - 1);
        for level in 0..self.ngram_length(near) {
            prefetch(&rows.ngrams[level], window.entries[level][near].value.offset());
        }
        for level in 0..self.context_length(near) {
            let row = storage.context_value(level + 1, window.entries[level][previous(near)].context);
            prefetch(&rows.contexts[level], row.offset());
        }
        // A context's row is two steps away, so its value is asked for earlier still.
        let far = (position + 2 * MIXED_PREFETCH_DISTANCE).min(window.end - 1);
        for level in 0..self.context_length(far) {
            storage.prefetch_context(level + 1, window.entries[level][previous(far)].context);
        }
    }
}
