//! The terms of a table, sorted by their n-grams read backwards, so that an n-gram comes after its suffixes.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::{Growth, max_length};
use crate::error::Result;
use crate::parallel;
use crate::store::{Scratch, SpillBuffer, SpillWriter};
use crate::text::{BEGIN, END, Hashed, Interner, Preprocessing, UNKNOWN};

/// Terms are dealt to shards by their last symbol, so an n-gram shares one with its suffixes.
const SHARDS: usize = 61;
const CLASS_BITS: u32 = u16::BITS;

pub(super) type NgramSymbols = SmallVec<[u32; 6]>;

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

    fn symbols(&self, bits: u32) -> NgramSymbols {
        let mut symbols = NgramSymbols::new();
        let mut key = self.ngram() << CLASS_BITS;
        while key != 0 {
            symbols.push((key >> (u128::BITS - bits)) as u32 - 1);
            key <<= bits;
        }
        symbols.reverse();
        symbols
    }
}

/// Takes terms in any order. Those of one n-gram and class add up.
pub(crate) struct TableBuilder {
    /// It lacks its n-grams until the end.
    terms: Terms,
    /// By symbol, the first that has the same hash.
    firsts: Vec<u32>,
    symbol_bits: u32,
    shards: Vec<SpillWriter<Term>>,
    /// By length, the largest term of the model in hand.
    largest: Vec<f32>,
}

/// All that a table is made from. Symbols are numbered as in the training text.
pub(crate) struct Terms {
    /// If it is `distinct`, each n-gram counts once in a document.
    pub preprocessing: Preprocessing,
    pub(super) growth: Growth,
    /// By symbol, the id that the table knows it by.
    pub(super) hashes: Vec<u32>,
    /// By class, what each token that is scored gets.
    pub(super) root: Vec<f32>,
    /// No row has a larger weight.
    pub(super) bound: f32,
    pub(super) ngrams: usize,
    /// For each n-gram: its length, the number of its terms, its symbols, and a class and a weight for each term.
    shards: Vec<SpillBuffer>,
    pub(super) scratch: Arc<Scratch>,
}

impl TableBuilder {
    pub fn new(
        preprocessing: &Preprocessing,
        growth: Growth,
        symbols: &Interner,
        classes: usize,
        scratch: &Arc<Scratch>,
    ) -> Self {
        let max_length = max_length(preprocessing.unit);
        let hashes = Vec::from_iter([UNKNOWN, BEGIN, END].into_iter().chain(symbols.ordinary().map(Hashed::of)));
        let mut by_hash = foldhash::HashMap::default();
        let mut builder = Self {
            firsts: hashes.iter().zip(0..).map(|(&hash, symbol)| *by_hash.entry(hash).or_insert(symbol)).collect(),
            terms: Terms {
                preprocessing: preprocessing.clone(),
                growth,
                hashes,
                root: vec![0.0; classes],
                bound: 0.0,
                ngrams: 0,
                shards: Vec::new(),
                scratch: scratch.clone(),
            },
            symbol_bits: ((u128::BITS - CLASS_BITS) / max_length as u32).min(u32::BITS),
            shards: (0..SHARDS).map(|_| SpillWriter::new(scratch)).collect(),
            largest: vec![0.0; max_length + 1],
        };
        // A symbol is known by its row, and so are its repeats.
        for symbol in 0..symbols.len() as u32 {
            builder.add(&[symbol], 0, 0.0);
        }
        builder.add(&[UNKNOWN, END], 0, 0.0);
        builder
    }

    pub fn is_for(&self, preprocessing: &Preprocessing, growth: Growth) -> bool {
        self.terms.preprocessing == *preprocessing && self.terms.growth == growth
    }

    /// The n-gram is first to last. An empty one stands for every token that is scored.
    #[inline]
    pub fn add(&mut self, ngram: &[u32], class: u16, weight: f32) {
        let largest = &mut self.largest[ngram.len()];
        *largest = largest.max(weight.abs());
        let Some(&last) = ngram.last() else {
            self.terms.root[usize::from(class)] += weight;
            return;
        };
        let bits = self.symbol_bits;
        let stored = |symbol: u32| u128::from(self.firsts[symbol as usize] + 1);
        let key = ngram.iter().fold(0, |key, &symbol| key >> bits | stored(symbol) << (u128::BITS - bits));
        self.shards[self.firsts[last as usize] as usize % SHARDS].push(Term { key: key | u128::from(class), weight });
    }

    /// Must be called after each model's terms. A model may have two terms for an n-gram and class.
    pub fn end_model(&mut self) {
        self.terms.bound += 2.0 * self.largest.iter().sum::<f32>();
        self.largest.fill(0.0);
    }

    pub fn sort(self) -> Result<Terms> {
        let Self { mut terms, symbol_bits, shards, .. } = self;
        let shards: Vec<_> = shards.into_iter().map(SpillWriter::finish).collect::<Result<_>>()?;
        let scratch = terms.scratch.clone();
        let workers = scratch.workers(shards.iter().map(SpillBuffer::bytes).max().unwrap_or(0));
        parallel::in_order(
            shards.into_iter().map(Ok),
            &mut vec![(); workers],
            |(), shard| sort_shard(shard, symbol_bits, &scratch),
            |(shard, ngrams)| {
                terms.shards.push(shard);
                terms.ngrams += ngrams;
                Ok(())
            },
        )?;
        Ok(terms)
    }
}

/// Also returns the number of n-grams.
fn sort_shard(shard: SpillBuffer, symbol_bits: u32, scratch: &Arc<Scratch>) -> Result<(SpillBuffer, usize)> {
    let mut terms = Vec::with_capacity(shard.bytes() / size_of::<Term>());
    for page in shard.pages::<Term>() {
        terms.extend_from_slice(&page?);
    }
    drop(shard);
    // Equal keys stay in the order in which they came, so their sum is always rounded alike.
    terms.sort_by_key(|term| term.key);
    let mut sorted = SpillWriter::<u32>::new(scratch);
    let mut ngrams = 0;
    for terms in terms.chunk_by(|a, b| a.ngram() == b.ngram()) {
        let symbols = terms[0].symbols(symbol_bits);
        let by_class = || terms.chunk_by(|a, b| { a.key } == { b.key });
        sorted.extend(&[symbols.len() as u32, by_class().count() as u32]);
        sorted.extend(&symbols);
        for same in by_class() {
            sorted.push(u32::from(same[0].key as u16));
            sorted.push(same.iter().map(|term| term.weight).sum::<f32>().to_bits());
        }
        ngrams += 1;
    }
    Ok((sorted.finish()?, ngrams))
}

impl Terms {
    pub(super) fn classes(&self) -> usize {
        self.root.len()
    }

    /// Visits each n-gram with its weights, which are sorted by class.
    pub(super) fn for_each_ngram(&self, mut visit: impl FnMut(&[u32], &[(u16, f32)])) -> Result<()> {
        let mut symbols = Vec::new();
        let mut weights = Vec::new();
        for shard in &self.shards {
            let mut reader = shard.reader::<u32>();
            while !reader.at_end() {
                let (length, count) = (reader.read()?, reader.read()?);
                symbols.clear();
                for _ in 0..length {
                    symbols.push(reader.read()?);
                }
                weights.clear();
                for _ in 0..count {
                    weights.push((reader.read()? as u16, f32::from_bits(reader.read()?)));
                }
                visit(&symbols, &weights);
            }
        }
        Ok(())
    }

    /// An n-gram as the table knows it.
    pub(super) fn hashed(&self, ngram: &[u32]) -> NgramSymbols {
        ngram.iter().map(|&symbol| self.hashes[symbol as usize]).collect()
    }
}
