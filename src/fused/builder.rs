//! Sorts the terms of several models by their n-grams read backwards, and writes a row for each n-gram.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::row_writer::RowWriter;
use super::{Growth, IndexBuilder, SavedTable, max_length};
use crate::error::Result;
use crate::parallel;
use crate::store::{ModelWriter, Scratch, SpillBuffer, SpillWriter};
use crate::text::{END, Preprocessing, SavedVocabulary, UNKNOWN};

/// Terms are dealt to shards by their last symbol, so an n-gram shares one with its suffixes.
const SHARDS: usize = 61;
const CLASS_BITS: u32 = u16::BITS;
/// The places in a [`RowWriter`] of the row of zeros and of the empty n-gram's. Each length has the one after the last.
const NOTHING: usize = 0;
const ROOT: usize = 1;

type Symbols = SmallVec<[u32; 6]>;

/// From the top: each symbol plus one, the last first; zeros; and the class.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Term {
    key: u128,
    weight: f32,
}

impl Term {
    fn ngram(&self) -> u128 {
        self.key >> CLASS_BITS
    }

    fn class(&self) -> u16 {
        self.key as u16
    }
}

/// Takes terms in any order. Those of one n-gram and class add up.
pub(crate) struct TableBuilder {
    preprocessing: Preprocessing,
    symbols: usize,
    symbol_bits: u32,
    /// By class, what each token that is scored gets.
    root: Vec<f32>,
    shards: Vec<SpillWriter<Term>>,
    /// By length, the largest term of the model in hand.
    largest: Vec<f32>,
    /// No row has a larger weight.
    bound: f32,
    scratch: Arc<Scratch>,
}

impl TableBuilder {
    /// If the preprocessing is `distinct`, each n-gram counts once in a document.
    pub fn new(preprocessing: &Preprocessing, symbols: usize, classes: usize, scratch: &Arc<Scratch>) -> Self {
        let max_length = max_length(preprocessing.unit);
        let mut builder = Self {
            preprocessing: preprocessing.clone(),
            symbols,
            symbol_bits: ((u128::BITS - CLASS_BITS) / max_length as u32).min(u32::BITS),
            root: vec![0.0; classes],
            shards: (0..SHARDS).map(|_| SpillWriter::new(scratch)).collect(),
            largest: vec![0.0; max_length + 1],
            bound: 0.0,
            scratch: scratch.clone(),
        };
        // Each symbol needs a row of its own, by which its repeats are known.
        for symbol in 0..symbols as u32 {
            builder.add(&[symbol], 0, 0.0);
        }
        builder.add(&[UNKNOWN, END], 0, 0.0);
        builder
    }

    /// The n-gram is first to last. An empty one stands for every token that is scored.
    #[inline]
    pub fn add(&mut self, ngram: &[u32], class: u16, weight: f32) {
        let largest = &mut self.largest[ngram.len()];
        *largest = largest.max(weight.abs());
        let Some(&last) = ngram.last() else {
            self.root[usize::from(class)] += weight;
            return;
        };
        let bits = self.symbol_bits;
        let key = ngram.iter().fold(0, |key, &symbol| key >> bits | u128::from(symbol + 1) << (u128::BITS - bits));
        self.shards[last as usize % SHARDS].push(Term { key: key | u128::from(class), weight });
    }

    /// Must be called after each model's terms. A model may have two terms for an n-gram and class.
    pub fn end_model(&mut self) {
        self.bound += 2.0 * self.largest.iter().sum::<f32>();
        self.largest.fill(0.0);
    }

    /// The vocabulary must be in the same file.
    pub fn write(self, vocabulary: SavedVocabulary, growth: Growth, file: &ModelWriter) -> Result<SavedTable> {
        let Self { preprocessing, symbols, symbol_bits, root, shards, largest, bound, scratch } = self;
        let step = (bound / f32::from(i16::MAX)).max(f32::MIN_POSITIVE);
        let mut writer = NgramWriter {
            rows: RowWriter::new(root.len(), step, ROOT + largest.len(), &scratch),
            index: IndexBuilder::default(),
            unigrams: vec![0; symbols],
            order: 1,
            symbol_bits,
            includes_suffixes: !preprocessing.distinct,
            path: Vec::new(),
        };
        writer.rows.write(NOTHING, &Vec::from_iter((0..).zip(root)), ROOT);

        let shards: Vec<_> = shards.into_iter().map(SpillWriter::finish).collect::<Result<_>>()?;
        let largest_shard = shards.iter().map(SpillBuffer::bytes).max().unwrap_or(0);
        let mut shards = shards.into_iter().map(Ok);
        // Sorted shards must not pile up while they wait for the writer.
        let workers = scratch.workers(largest_shard);
        while shards.len() > 0 {
            let consume = |terms: Vec<Term>| {
                writer.write_shard(&terms);
                Ok(())
            };
            parallel::in_order(
                shards.by_ref().take(2 * workers),
                &mut vec![(); workers],
                |(), shard| sort(shard),
                consume,
            )?;
        }

        let [dense, sparse] = writer.rows.finish(file)?;
        let (pilots, slots) = writer.index.finish();
        Ok(SavedTable {
            preprocessing,
            order: writer.order,
            step,
            growth,
            vocabulary,
            unigrams: file.section(&writer.unigrams)?,
            pilots: file.section(&pilots)?,
            slots: file.section(&slots)?,
            dense,
            sparse,
        })
    }
}

fn sort(shard: SpillBuffer) -> Result<Vec<Term>> {
    let mut terms = Vec::with_capacity(shard.bytes() / size_of::<Term>());
    for page in shard.pages::<Term>() {
        terms.extend_from_slice(&page?);
    }
    // Equal keys stay in the order in which they came, so their sum is always rounded alike.
    terms.sort_by_key(|term| term.key);
    Ok(terms)
}

/// Goes through sorted terms, in which an n-gram comes after its suffixes.
struct NgramWriter {
    rows: RowWriter,
    index: IndexBuilder,
    /// By symbol, the id of its row.
    unigrams: Vec<u32>,
    order: usize,
    symbol_bits: u32,
    /// If so, the longest n-gram at a position is all that needs finding.
    includes_suffixes: bool,
    /// The last n-gram and those of its suffixes that have rows, shortest first.
    path: Vec<Symbols>,
}

impl NgramWriter {
    fn write_shard(&mut self, terms: &[Term]) {
        let mut weights = Vec::new();
        for terms in terms.chunk_by(|a, b| a.ngram() == b.ngram()) {
            weights.clear();
            for same in terms.chunk_by(|a, b| a.class() == b.class()) {
                weights.push((same[0].class(), same.iter().map(|term| term.weight).sum()));
            }
            self.write(self.unpack(terms[0]), &weights);
        }
    }

    fn unpack(&self, term: Term) -> Symbols {
        let mut symbols = Symbols::new();
        let mut key = term.ngram() << CLASS_BITS;
        while key != 0 {
            symbols.push((key >> (u128::BITS - self.symbol_bits)) as u32 - 1);
            key <<= self.symbol_bits;
        }
        symbols.reverse();
        symbols
    }

    fn write(&mut self, ngram: Symbols, weights: &[(u16, f32)]) {
        while self.path.pop_if(|last| !ngram.ends_with(last)).is_some() {}
        // What is not scored does not get the root's weights either. See `ClassTotals`.
        let parent = match ngram[..] {
            [symbol] if symbol >= END => ROOT,
            [_] | [UNKNOWN, END] => NOTHING,
            _ if self.includes_suffixes => ROOT + self.path.last().map_or(0, Symbols::len),
            _ => NOTHING,
        };
        let id = self.rows.write(parent, weights, ROOT + ngram.len());
        if let [symbol] = ngram[..] {
            self.unigrams[symbol as usize] = id;
        } else if self.includes_suffixes || ngram[0] != UNKNOWN {
            self.index.add(&ngram, id);
            self.order = self.order.max(ngram.len());
        }
        self.path.push(ngram);
    }
}
