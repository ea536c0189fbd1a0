//! Finds the rows of a text, and adds them up by document or by position.

use std::ops::Range;

use super::adder::RowAdder;
use super::rows::ZEROS;
use super::{ABSENT, Finder, Growth, NgramIndex, Table};
use crate::lm::Encoded;
use crate::text::{BEGIN, Deferred, END, Encoder, Preprocessing, Spans, UNKNOWN, WordIndex};

/// One thread's means of scoring with a table.
pub(crate) struct TableScorer<'a> {
    table: &'a Table,
    encoder: Encoder<Deferred<WordIndex<'a>>>,
    text: Encoded,
    finder: Finder<'a>,
    /// The rows of the text: a run with one for each position, or where n-grams count once, a run for each length.
    rows: Vec<u32>,
    /// By document, what its rows are multiplied by.
    factors: Vec<f64>,
    /// A bit for each row that the document in hand has had.
    seen: Vec<u64>,
    adder: RowAdder<'a>,
}

impl Table {
    pub fn scorer(&self) -> TableScorer<'_> {
        // The table finds repeats itself, since n-grams are taken from the whole text.
        let preprocessing = Preprocessing { distinct: false, ..self.saved.preprocessing.clone() };
        let bits = if self.saved.preprocessing.distinct { self.rows.ids() } else { 0 };
        TableScorer {
            table: self,
            encoder: Encoder::new(&preprocessing, Deferred::new(self.vocabulary.index())),
            text: Encoded::default(),
            finder: Finder::new(NgramIndex { pilots: &self.pilots, slots: &self.slots }),
            rows: Vec::new(),
            factors: Vec::new(),
            seen: vec![0; bits.div_ceil(64)],
            adder: RowAdder::new(&self.rows),
        }
    }
}

impl TableScorer<'_> {
    /// Adds a score for each document and class.
    pub fn add_scores<'t>(&mut self, documents: impl Iterator<Item = &'t [u8]>, scores: &mut [f64]) {
        self.read(documents);
        let scores = scores.chunks_mut(self.table.rows.classes);
        for ((positions, &factor), scores) in self.text.documents().zip(&self.factors).zip(scores) {
            for run in self.rows.chunks(self.text.ids.len()) {
                self.adder.add(&run[positions.start..], positions.len());
            }
            self.adder.move_to(scores, factor);
        }
    }

    /// The documents that were last scored.
    pub fn text(&self) -> &Encoded {
        &self.text
    }

    /// Makes this the document for [`add_position`](Self::add_position). Returns the token that each position
    /// belongs to, as [`Encoder::owners`] does.
    pub fn read_document(&mut self, spans: &Spans) -> Vec<usize> {
        self.read([spans.text.as_bytes()].into_iter());
        self.encoder.owners(spans.text.as_bytes(), spans)
    }

    /// Adds one position's part of each class's score, times `weight`. An n-gram that has a row to itself is shared
    /// evenly among its symbols.
    pub fn add_position(&mut self, position: usize, weight: f64, scores: &mut [f64]) {
        for (run, length) in self.rows.chunks(self.text.ids.len()).zip(1..) {
            let rows = &run[position..];
            self.adder.add(rows, rows.len().min(length));
            self.adder.move_to(scores, weight * self.factors[0] / length as f64);
        }
    }

    fn read<'t>(&mut self, documents: impl Iterator<Item = &'t [u8]>) {
        self.text.fill(&mut self.encoder, documents);
        self.factors.clear();
        if self.table.saved.preprocessing.distinct { self.find_distinct() } else { self.find_longest() }
    }

    fn find_longest(&mut self) {
        let Self { table, text, rows, finder, .. } = self;
        rows.resize(text.ids.len(), ABSENT);
        finder.find_longest(&text.ids, table.saved.order, rows, |symbol| table.unigram(symbol));
        self.factors.extend(text.documents().map(|positions| table.factor(scored_tokens(&text.ids[positions]))));
    }

    fn find_distinct(&mut self) {
        let Self { table, text, rows, finder, seen, .. } = self;
        let positions = text.ids.len();
        rows.clear();
        rows.extend(text.ids.iter().map(|&symbol| table.unigram(symbol)));
        for length in 2..=table.saved.order {
            rows.resize(length * positions, ABSENT);
            finder.find_all(&text.ids, length, &mut rows[(length - 1) * positions..]);
        }
        for document in text.documents() {
            for run in rows.chunks_mut(positions) {
                drop_repeats(&mut run[document.clone()], seen);
            }
            let tokens = count_distinct(&text.ids, rows, document);
            self.factors.push(table.factor(tokens));
        }
    }
}

impl Table {
    #[inline(always)]
    fn unigram(&self, symbol: u32) -> u32 {
        self.unigrams.get(symbol as usize).copied().unwrap_or(ZEROS)
    }

    fn factor(&self, tokens: usize) -> f64 {
        let step = f64::from(self.saved.step);
        match self.saved.growth {
            Growth::Root => step / (tokens.max(1) as f64).sqrt(),
            Growth::Linear => step,
        }
    }
}

/// The tokens that a language model scores: not `<s>`, an unknown one, or `</s>` after that. The first is `<s>`.
fn scored_tokens(symbols: &[u32]) -> usize {
    let pairs = symbols.iter().zip(&symbols[1..]);
    let is_scored = |(&before, &symbol): (&u32, &u32)| (symbol > END) | (symbol == END) & (before != UNKNOWN);
    pairs.map(|pair| u32::from(is_scored(pair))).sum::<u32>() as usize
}

/// Replaces each row but the first of its kind by zeros. `seen` is all zeros before and after.
#[inline(always)]
fn drop_repeats(rows: &mut [u32], seen: &mut [u64]) {
    for row in rows.iter_mut() {
        if let Some(bits) = seen.get_mut(*row as usize / 64) {
            let place = *row % 64;
            // All ones if the row is new. A choice would be compiled to a branch.
            *row &= (*bits >> place & 1).wrapping_sub(1) as u32;
            *bits |= 1 << place;
        }
    }
    for &row in rows.iter() {
        if let Some(bits) = seen.get_mut(row as usize / 64) {
            *bits = 0;
        }
    }
}

/// The tokens that a language model scores if a document's distinct symbols are one sentence. Where it would not
/// score the end, that row is dropped from `unigrams`.
fn count_distinct(symbols: &[u32], unigrams: &mut [u32], document: Range<usize>) -> usize {
    let symbols = &symbols[document.clone()];
    let unigrams = &mut unigrams[document];
    let firsts = || symbols.iter().zip(&*unigrams);
    let words: u32 = firsts().map(|(&symbol, &row)| u32::from((symbol > END) & (row != ZEROS))).sum();
    let last = firsts().rfind(|&(&symbol, &row)| row != ZEROS && symbol != BEGIN && symbol != END);
    if last.is_some_and(|(&symbol, _)| symbol == UNKNOWN) {
        if let Some(end) = symbols.iter().position(|&symbol| symbol == END) {
            unigrams[end] = ZEROS;
        }
        return words as usize;
    }
    words as usize + 1
}
