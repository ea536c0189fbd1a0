//! Documents as a network reads them: symbols, each with rows of the embedding table and a frozen vector.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::learn::neural::network::{Alphabet, Shape};
use crate::resources::{Resources, Rewriter, View, outline};
use crate::text::{BEGIN, CachedInterner, Encoder, Interner, word_key};

/// Rarer traits share a row, which thereby learns to stand for those never seen.
const MIN_COUNT: u64 = 2;
const MAX_ROWS: usize = 200_000;
/// The length of a frozen vector. It was not tuned.
const FROZEN_LENGTH: f32 = 4.0;

/// The traits of a symbol that each have an embedding. Textcat takes all, the last for its bag of words.
const TRAITS: [fn(&str) -> String; 5] = [
    str::to_owned,
    |symbol| symbol.chars().take(1).collect(),
    |symbol| symbol.chars().rev().take(3).collect(),
    |symbol| outline(symbol).collect(),
    str::to_lowercase,
];

/// One thread's means of turning documents into symbols, which it numbers as they come.
pub struct Reader<'a> {
    rewriter: Rewriter<'a>,
    encoder: Encoder<CachedInterner>,
}

impl<'a> Reader<'a> {
    pub fn new(view: View, lowercase: bool, resources: &'a Resources) -> Self {
        Self {
            rewriter: Rewriter::new(view, resources),
            encoder: Encoder::new(&view.preprocessing(lowercase), Interner::new().cached()),
        }
    }

    /// Each line ends in a mark, so no document is empty.
    pub fn read(&mut self, text: &[u8]) -> Vec<u32> {
        let mut symbols = Vec::new();
        self.encoder.document(&self.rewriter.text(text), &mut symbols);
        symbols.retain(|&symbol| symbol != BEGIN);
        symbols
    }

    pub fn symbols(&self) -> &Interner {
        &self.encoder.resolver.interner
    }
}

fn hashes(shape: &Shape, symbol: &str) -> impl Iterator<Item = u64> {
    let traits = TRAITS[..shape.rows_per_symbol + usize::from(shape.has_bag)].iter().zip(0..);
    traits.map(move |(derive, seed)| xxh3_64_with_seed(derive(symbol).as_bytes(), seed))
}

/// The sorted hashes of the traits that have a row. Rows for the unknown of each kind come first.
#[derive(Clone, Serialize, Deserialize)]
pub struct EmbeddingRows(Vec<u64>);

impl EmbeddingRows {
    pub fn learn<'a>(shape: &Shape, symbols: &Interner, documents: impl Iterator<Item = &'a [u32]>) -> Self {
        let mut by_symbol = vec![0; symbols.len()];
        let mut counts = HashMap::<u64, u64>::default();
        for &symbol in documents.flatten() {
            by_symbol[symbol as usize] += 1;
        }
        for (symbol, count) in (0..).zip(by_symbol) {
            for hash in hashes(shape, &String::from_utf8_lossy(symbols.symbol(symbol))) {
                *counts.entry(hash).or_default() += count;
            }
        }
        let common = counts.into_iter().filter(|&(_, count)| count >= MIN_COUNT);
        let kept = common.sorted_unstable_by_key(|&(hash, count)| (Reverse(count), hash)).take(MAX_ROWS);
        Self(kept.map(|(hash, _)| hash).sorted_unstable().collect())
    }

    pub fn count(&self) -> usize {
        TRAITS.len() + self.0.len()
    }

    /// Adds the symbols from `first` on to an alphabet.
    pub fn extend(
        &self,
        alphabet: &mut Alphabet,
        shape: &Shape,
        resources: &Resources,
        symbols: &Interner,
        first: usize,
    ) {
        for symbol in first..symbols.len() {
            let symbol = String::from_utf8_lossy(symbols.symbol(symbol as u32));
            let row = |(kind, hash)| self.0.binary_search(&hash).map_or(kind, |place| TRAITS.len() + place) as u32;
            alphabet.rows.extend(hashes(shape, &symbol).enumerate().map(row));
            if shape.frozen > 0 {
                let vector = resources.vector(&word_key(&symbol)).unwrap_or_default();
                let scaled = vector.iter().map(|value| FROZEN_LENGTH * value);
                alphabet.frozen.extend(scaled.chain(std::iter::repeat(0.0)).take(shape.frozen));
            }
        }
    }
}
