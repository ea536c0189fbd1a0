//! Scores documents under the models of all classes at once.

use std::ops::Range;

use super::ClassDescription;
use super::memo::{self, Memo};
use super::rows::{Row, Rows};
use super::sum::RowSum;
use super::totals::ClassTotals;
use crate::cpu::prefetch;
use crate::lm::query::encoded::Encoded;
use crate::lm::storage::hash::{Matcher, Table};
use crate::lm::storage::positions::WINDOW;
use crate::lm::storage::window::{BREAK, Matches};
use crate::store::ModelFile;
use crate::text::{BEGIN, END, Encoder, Spans, UNKNOWN, Unit, Vocabulary};

pub(crate) struct ClassScorer<'a> {
    encoder: Encoder<Vocabulary<'a>>,
    encoded: Encoded,
    tables: Tables<'a>,
    /// Only for models that it suits.
    memo: Option<Memo>,
    pub totals: ClassTotals,
}

impl<'a> ClassScorer<'a> {
    /// The description must have passed its check.
    pub fn new(file: &'a ModelFile, description: &ClassDescription) -> Self {
        let (vocabulary, table, rows) = description.open(file).expect("the models opened before");
        let is_small = table.order() <= memo::MAX_ORDER && table.symbols() <= memo::MAX_SYMBOLS;
        Self {
            encoder: Encoder::new(&description.preprocessing, vocabulary),
            encoded: Encoded::default(),
            memo: (is_small && description.preprocessing.unit == Unit::Char && rows.format.all_dense())
                .then(Memo::default),
            tables: Tables { matcher: Matcher::new(table), rows, scores_unknown: description.scores_unknown },
            totals: ClassTotals::default(),
        }
    }

    pub fn classes(&self) -> usize {
        self.tables.rows.format.classes
    }

    /// Leaves the result in `totals`.
    pub fn score_all(&mut self, documents: impl IntoIterator<Item = impl AsRef<[u8]>>, with_shared: bool) {
        self.encoded.fill(&mut self.encoder, documents);
        let Self { encoded, tables, memo: Some(memo), totals, .. } = self else {
            return self.score_encoded(with_shared);
        };
        if with_shared || encoded.ids.len() < WINDOW {
            return self.score_encoded(with_shared);
        }
        let format = tables.rows.format;
        let score = |new: &Encoded, totals: &mut ClassTotals| tables.score(new, totals, false);
        totals.reset(encoded.ends.len(), format.classes, false);
        match format.stride() {
            2 => memo.add_up::<2>(encoded, format.classes, totals, score),
            4 => memo.add_up::<4>(encoded, format.classes, totals, score),
            8 => memo.add_up::<8>(encoded, format.classes, totals, score),
            _ => memo.add_up::<16>(encoded, format.classes, totals, score),
        }
    }

    /// The symbols of a document, and the token that each belongs to.
    pub fn symbols(&mut self, text: &[u8], spans: &Spans) -> (Vec<u32>, Vec<usize>) {
        self.encoded.fill(&mut self.encoder, [text]);
        (std::mem::take(&mut self.encoded.ids), self.encoder.owners(text, spans))
    }

    /// For each symbol in `range`, its score under each class, in its context.
    pub fn score_symbols(&mut self, symbols: &[u32], range: Range<usize>) -> impl Iterator<Item = &[f64]> {
        // The context is scored as a document of its own, and passed over.
        let order = self.tables.rows.ngrams.len();
        let Encoded { ids, ends } = &mut self.encoded;
        ids.clear();
        ids.push(BREAK);
        ids.extend(&symbols[range.start.saturating_sub(order)..range.end]);
        ends.clear();
        ends.extend(ids.len() - range.len()..=ids.len());
        self.score_encoded(false);
        self.totals.log10.chunks(self.classes()).skip(1)
    }

    /// Scores texts that are given as ids.
    pub(super) fn score_ids(&mut self, texts: impl Iterator<Item = impl Iterator<Item = u32>>, with_shared: bool) {
        self.encoded = Encoded::default();
        for text in texts {
            self.encoded.ids.extend(text);
            self.encoded.ends.push(self.encoded.ids.len());
        }
        self.score_encoded(with_shared);
    }

    fn score_encoded(&mut self, with_shared: bool) {
        self.tables.score(&self.encoded, &mut self.totals, with_shared);
    }
}

struct Tables<'a> {
    matcher: Matcher<'a>,
    rows: Rows<'a>,
    scores_unknown: bool,
}

impl Tables<'_> {
    fn score(&mut self, encoded: &Encoded, totals: &mut ClassTotals, with_shared: bool) {
        let Self { matcher, rows, scores_unknown } = self;
        let classes = rows.format.classes;
        totals.reset(encoded.ends.len(), classes, with_shared);
        let mut sum = RowSum::new(if rows.format.all_dense() { 0 } else { classes });
        matcher.run(&encoded.ids, |table, matches| {
            let window = Window { table, matches, rows, scores_unknown: *scores_unknown };
            let pieces = || encoded.pieces(matches.offset, matches.start..matches.end);
            match rows.format.stride() {
                2 => window.add_dense::<2>(encoded, totals),
                4 => window.add_dense::<4>(encoded, totals),
                8 => window.add_dense::<8>(encoded, totals),
                16 => window.add_dense::<16>(encoded, totals),
                _ => window.add_mixed(encoded, totals, &mut sum),
            }
            for (document, positions) in pieces().take_while(|_| with_shared) {
                let words =
                    positions.filter(|&position| window.counts(position)).map(|position| matches.words[position]);
                for &weight in words.filter_map(|word| rows.base.get(word as usize)) {
                    totals.shared[document] += f64::from(weight);
                }
            }
        });
    }
}

struct Window<'w, 'a> {
    table: &'w Table<'a>,
    matches: &'w Matches,
    rows: &'w Rows<'a>,
    scores_unknown: bool,
}

const PREFETCH_DISTANCE: usize = 24;

impl<'a> Window<'_, 'a> {
    #[inline(always)]
    fn counts(&self, position: usize) -> bool {
        let word = |position: usize| self.matches.words[position % WINDOW];
        match word(position) {
            UNKNOWN => self.scores_unknown,
            END => self.scores_unknown || word(position.wrapping_sub(1)) != UNKNOWN,
            other => other != BEGIN && other != BREAK,
        }
    }

    /// The lengths of the longest n-gram at a position, and of the longest context before it.
    #[inline(always)]
    fn lengths(&self, position: usize) -> (usize, usize) {
        let length = |position: usize| usize::from(self.matches.lengths[position % WINDOW]);
        (length(position), length(position.wrapping_sub(1)).min(self.rows.contexts.len()))
    }

    /// Adds up a window, for a model whose rows are all dense and `LANES` long. That is a constant
    /// so that the sums stay in registers.
    #[inline(never)]
    fn add_dense<const LANES: usize>(&self, encoded: &Encoded, totals: &mut ClassTotals) {
        let Self { matches, rows, .. } = *self;
        let by_row = |rows: &[&'a [u32]]| {
            rows.iter().map(|rows| bytemuck::cast_slice::<_, f32>(rows).as_chunks::<LANES>().0).collect::<Vec<_>>()
        };
        let ngrams = by_row(&rows.ngrams);
        let mut contexts = by_row(&rows.contexts);
        // The longest n-gram is too long to be a context, and a unigram model has none at all.
        let longest_context = contexts.len().max(1);
        contexts.resize(longest_context, &[]);
        let zeros = &[0.0; LANES];
        let mut found: Vec<[&[f32; LANES]; 2]> = Vec::with_capacity(matches.end + PREFETCH_DISTANCE);
        found.extend((0..matches.end.min(WINDOW)).map(|position| {
            let before = position.wrapping_sub(1) % WINDOW;
            let ngram = usize::from(matches.lengths[position]) - 1;
            let context = usize::from(matches.lengths[before]).clamp(1, longest_context) - 1;
            let ngram = ngrams[ngram].get(matches.found[ngram][position].value as usize / 2 / LANES);
            [ngram.unwrap_or(zeros), contexts[context].get(matches.found[context][before].id as usize).unwrap_or(zeros)]
        }));
        found.extend([[zeros; 2]; PREFETCH_DISTANCE]);
        let classes = rows.format.classes;
        for (document, positions) in encoded.pieces(matches.offset, matches.start..matches.end) {
            let sums = &mut totals.log10[document * classes..][..classes];
            let mut lanes = [0.0; LANES];
            let mut tokens = 0;
            for (lane, &sum) in lanes.iter_mut().zip(&*sums) {
                *lane = sum;
            }
            let mut running = lanes;
            for position in positions {
                for &row in found[position + PREFETCH_DISTANCE].iter() {
                    prefetch(row, 0);
                }
                if self.counts(position) {
                    let [ngram, context] = found[position];
                    for lane in 0..LANES {
                        running[lane] += f64::from(ngram[lane] + context[lane]);
                    }
                    tokens += 1;
                }
            }
            lanes = running;
            sums.copy_from_slice(&lanes[..classes]);
            totals.tokens[document] += tokens;
        }
    }

    /// Adds up a window, for a model with sparse rows too. Weights are summed in single precision,
    /// which is twice as quick, and moved to the totals at fixed points of each document.
    #[inline(never)]
    fn add_mixed(&self, encoded: &Encoded, totals: &mut ClassTotals, sum: &mut RowSum<'a>) {
        const TOKENS_PER_SUM: u64 = 32;
        let Self { matches, rows: Rows { format, ngrams, contexts, .. }, .. } = *self;
        let ngram_row =
            |level: usize, position: usize| Row::at(ngrams[level], matches.found[level][position].value, *format);
        let context_values = Vec::from_iter((1..=contexts.len()).map(|length| self.table.context_values(length)));
        let context_id = |level: usize, position: usize| matches.found[level][position - 1].id as usize;
        let context_value =
            |level: usize, position| context_values[level].get(context_id(level, position)).copied().unwrap_or(0);
        let context_row = |level: usize, position| Row::at(contexts[level], context_value(level, position), *format);
        for (document, positions) in encoded.pieces(matches.offset, matches.start..matches.end) {
            let is_last = matches.offset + positions.end == encoded.ends[document];
            let tokens = &mut totals.tokens[document];
            let log10 = &mut totals.log10[document * format.classes..][..format.classes];
            for position in positions.filter(|&position| self.counts(position)) {
                // A context's row is two steps away, so its value is asked for earlier still.
                let [near, far] = [4, 8].map(|distance| (position + distance).min(matches.end - 1));
                let (ngram, context) = self.lengths(near);
                for level in 0..ngram {
                    prefetch(ngrams[level], matches.found[level][near].value as usize / 2);
                }
                for level in 0..context {
                    prefetch(contexts[level], context_value(level, near) as usize / 2);
                }
                for level in 0..self.lengths(far).1 {
                    prefetch(context_values[level], context_id(level, far));
                }
                let (ngram, context) = self.lengths(position);
                let unseen = std::iter::once_with(|| Row::at(ngrams[0], 0, *format));
                sum.add((0..ngram).rev().map(|level| ngram_row(level, position)).chain(unseen));
                sum.add((0..context).rev().map(|level| context_row(level, position)));
                *tokens += 1;
                if tokens.is_multiple_of(TOKENS_PER_SUM) {
                    sum.move_to(log10);
                }
            }
            if is_last {
                sum.move_to(log10);
            }
        }
    }
}
