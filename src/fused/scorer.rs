//! Finds the rows of a text, and adds them up by document or by position.

use std::ops::Range;

use super::adder::RowAdder;
use super::index::Index;
use super::perfect_hash::extend;
use super::rows::{RowIndex, ZEROS};
use super::{ABSENT, Finder, Growth, Table};
use crate::lm::Encoded;
use crate::text::{BEGIN, END, Encoder, Hashed, Preprocessing, Resolve, Spans, UNKNOWN, Unit};

/// Gives each word its hash. An encoder asks for each character only once, so it is told at once if one is unknown.
struct Resolver<'a>(RowIndex<'a>);

impl Resolve for Resolver<'_> {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        Some(Hashed::of(symbol)).filter(|&id| unigram(self.0, id) != ABSENT).unwrap_or(UNKNOWN)
    }

    #[inline(always)]
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        Hashed.push_word(text, length, ids);
    }
}

fn unigram(index: RowIndex, symbol: u32) -> u32 {
    index.find(index.probe(extend(0, symbol)))
}

/// One thread's means of scoring with a table.
pub(crate) struct TableScorer<'a> {
    table: &'a Table,
    encoder: Encoder<Resolver<'a>>,
    text: Encoded,
    /// In a table of words, the text with `<unk>` for those that it lacks.
    known_words: Vec<u32>,
    finder: Finder<RowIndex<'a>>,
    /// The rows of the text: a run with one for each position, or if rows do not include their suffixes', a run for each length.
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
            encoder: Encoder::new(&preprocessing, Resolver(self.rows.index())),
            text: Encoded::default(),
            finder: Finder::new(self.rows.index()),
            known_words: Vec::new(),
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
        let scores = scores.chunks_mut(self.table.rows.shape.classes);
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
        let Self { table, text, known_words, rows, finder, factors, seen, .. } = self;
        let saved = &table.saved;
        let positions = text.ids.len();
        rows.resize(if saved.includes_suffixes { positions } else { saved.order * positions }, ABSENT);
        let is_of_words = saved.preprocessing.unit == Unit::Word;
        if is_of_words || !saved.includes_suffixes {
            finder.find_all(&text.ids, 1, &mut rows[..positions]);
        }
        if is_of_words {
            mark_unknown(&text.ids, rows, unigram(table.rows.index(), UNKNOWN), known_words);
        }
        let symbols = if is_of_words { known_words } else { &text.ids };
        if saved.includes_suffixes {
            finder.find_longest(symbols, saved.order, rows);
        } else {
            for length in 2..=saved.order {
                finder.find_all(symbols, length, &mut rows[(length - 1) * positions..]);
            }
        }

        factors.clear();
        for document in text.documents() {
            let tokens = if saved.preprocessing.distinct {
                for run in rows.chunks_mut(positions) {
                    drop_repeats(&mut run[document.clone()], seen);
                }
                count_distinct(symbols, rows, document)
            } else {
                if !saved.includes_suffixes {
                    drop_unscored_ends(&symbols[document.clone()], &mut rows[document.clone()]);
                }
                scored_tokens(&symbols[document])
            };
            factors.push(table.factor(tokens));
        }
    }
}

/// Copies words to `known`. Those that have no row become `<unk>`, and get its own.
fn mark_unknown(words: &[u32], unigrams: &mut [u32], unknown_row: u32, known: &mut Vec<u32>) {
    known.clear();
    known.extend(words.iter().zip(&*unigrams).map(|(&word, &row)| if row == ABSENT { UNKNOWN } else { word }));
    for row in &mut unigrams[..words.len()] {
        *row = if *row == ABSENT { unknown_row } else { *row };
    }
}

/// Where rows include their suffixes', such an end has a row of its own instead.
fn drop_unscored_ends(symbols: &[u32], unigrams: &mut [u32]) {
    for (pair, row) in symbols.array_windows().zip(&mut unigrams[1..]) {
        *row = if *pair == [UNKNOWN, END] { ZEROS } else { *row };
    }
}

impl Table {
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
