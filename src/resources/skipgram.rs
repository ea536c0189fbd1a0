//! fastText's word vectors (Bojanowski et al. 2017): skip-gram with negative sampling, in which a
//! word is the mean of its own vector and those of its character n-grams.
//!
//! fastText lets threads race, so no two runs agree. Here a small batch of positions is worked out
//! in parallel from unchanging weights, and then applied in order.

use std::collections::hash_map::Entry;

use rayon::prelude::*;
use wide::f32x8;

use super::Vectors;
use crate::corpus::Batches;
use crate::error::{Error, Result, ensure};
use crate::text::{BEGIN, END, Encoder, Interner, Preprocessing};

const NGRAMS: std::ops::RangeInclusive<usize> = 3..=6;
const WINDOW: u32 = 5;
/// Negatives per neighbour. All neighbours of a position share a few, with weights to match.
const NEGATIVES: f32 = 5.0;
const SHARED_NEGATIVES: usize = 10;
const LEARNING_RATE: f32 = 0.05;
/// Words more frequent than this are skipped more and more often.
const SAMPLING_THRESHOLD: f64 = 1e-4;
const BATCH: usize = 256;
/// Long strings have too many n-grams to be worth them.
const MAX_SUBWORD_CHARACTERS: usize = 37;
/// Stands between the lines of a [`RankedText`].
const LINE_BREAK: u32 = u32::MAX;

/// Settings for training word vectors.
#[derive(Clone, Debug)]
pub struct Skipgram {
    /// The length of each vector.
    pub dimensions: u16,
    /// The number of passes over the text.
    pub epochs: u16,
    /// Words that occur less often get no vector.
    pub min_count: u64,
    /// Whether the text is lowercased first.
    pub lowercase: bool,
    /// The same seed and text give the same vectors, on any number of threads.
    pub seed: u64,
}

impl Default for Skipgram {
    fn default() -> Self {
        Self { dimensions: 100, epochs: 5, min_count: 5, lowercase: false, seed: 0 }
    }
}

/// A position's word, and the words that it should and should not predict.
#[derive(Clone, Default)]
struct Step {
    word: u32,
    neighbours: usize,
    /// The neighbours and then the negatives, each with the error on it.
    targets: Vec<(u32, f32)>,
    hidden: Vec<f32x8>,
    gradient: Vec<f32x8>,
}

/// A text with each word as its rank by frequency, and the rare ones left out.
struct RankedText {
    ranks: Vec<u32>,
    /// By rank.
    words: Vec<String>,
    counts: Vec<u64>,
}

struct Network {
    width: usize,
    /// By word, its rows of `inputs`.
    input_rows: Vec<Vec<u32>>,
    inputs: Vec<f32x8>,
    outputs: Vec<f32x8>,
}

impl Skipgram {
    /// Trains on raw text, which is held in memory at four bytes a token. The result has no words
    /// if none is frequent enough.
    pub fn train(&self, corpus: impl Batches) -> Result<Vectors> {
        ensure!(self.dimensions > 0, Error::settings("vectors need at least one dimension"));
        let RankedText { ranks, words, counts } = self.read(corpus)?;
        let dimensions = usize::from(self.dimensions);
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut network = Network::new(&words, dimensions, &mut random);
        let total = counts.iter().sum::<u64>() as f64;
        let kept: Vec<_> = counts.iter().map(|&count| keep_probability(count, total)).collect();
        let negatives = negative_table(&counts);
        // In a tiny vocabulary every step touches the same rows, and a full batch would overshoot.
        let batch_size = BATCH.min(1 + words.len() / 16);

        let mut steps = vec![Step::default(); BATCH];
        let mut filled = 0;
        let mut sentence = Vec::new();
        let mut done = 0;
        for line in (0..self.epochs).flat_map(|_| ranks.split(|&word| word == LINE_BREAK)) {
            let rate = LEARNING_RATE * (1.0 - done as f64 / total / f64::from(self.epochs)) as f32;
            done += line.len() as u64;
            sentence.clear();
            sentence.extend(line.iter().filter(|&&word| random.f32() < kept[word as usize]));
            if sentence.len() < 2 {
                continue;
            }
            for at in 0..sentence.len() {
                steps[filled].sample(&sentence, at, &negatives, &mut random);
                filled += 1;
                if filled == batch_size {
                    network.learn(&mut steps[..filled], rate);
                    filled = 0;
                    crate::parallel::check_interrupt()?;
                }
            }
        }
        let mut values = Vec::new();
        let mut hidden = Vec::new();
        for word in 0..words.len() as u32 {
            network.embed(word, &mut hidden);
            values.extend_from_slice(&bytemuck::cast_slice(&hidden)[..dimensions]);
        }
        Ok(Vectors { dimensions, words, values })
    }

    fn read(&self, corpus: impl Batches) -> Result<RankedText> {
        let preprocessing = Preprocessing { tokenise: true, lowercase: self.lowercase, ..Preprocessing::default() };
        let mut encoder = Encoder::new(&preprocessing, Interner::new().cached());
        let mut text = Vec::new();
        for batch in corpus {
            for document in batch?.texts() {
                encoder.document(document, &mut text);
            }
        }
        let symbols = &encoder.resolver.interner;
        let mut counts = vec![0; encoder.resolver.interner.len()];
        for &id in text.iter() {
            counts[id as usize] += 1;
        }
        let mut ranked: Vec<_> =
            (END + 1..symbols.len() as u32).filter(|&id| counts[id as usize] >= self.min_count).collect();
        ranked.sort_by_key(|&id| std::cmp::Reverse(counts[id as usize]));
        let mut ranks = vec![None; symbols.len()];
        ranks[BEGIN as usize] = Some(LINE_BREAK);
        for (&id, rank) in ranked.iter().zip(0..) {
            ranks[id as usize] = Some(rank);
        }
        let words = ranked.iter().map(|&id| String::from_utf8_lossy(symbols.symbol(id)).into_owned()).collect();
        Ok(RankedText {
            ranks: text.into_iter().filter_map(|id| ranks[id as usize]).collect(),
            words,
            counts: ranked.iter().map(|&id| counts[id as usize]).collect(),
        })
    }
}

/// The chance that subsampling keeps an occurrence of a word.
fn keep_probability(count: u64, total: f64) -> f32 {
    let ratio = SAMPLING_THRESHOLD * total / count as f64;
    (ratio.sqrt() + ratio) as f32
}

/// Each word as often as the root of its count, to draw negatives from.
fn negative_table(counts: &[u64]) -> Vec<u32> {
    let mut table = Vec::new();
    for (word, &count) in (0..).zip(counts) {
        table.extend(std::iter::repeat_n(word, (count as f64).sqrt().round() as usize));
    }
    table
}

impl Step {
    /// Takes the word at `at`, its neighbours in a window of random size, and random negatives.
    fn sample(&mut self, sentence: &[u32], at: usize, negatives: &[u32], random: &mut fastrand::Rng) {
        let reach = random.u32(1..=WINDOW) as usize;
        let window = at.saturating_sub(reach)..sentence.len().min(at + reach + 1);
        self.word = sentence[at];
        self.targets.clear();
        self.targets.extend(window.filter(|&other| other != at).map(|other| (sentence[other], 0.0)));
        self.neighbours = self.targets.len();
        for _ in 0..SHARED_NEGATIVES {
            let negative = negatives[random.u32(..negatives.len() as u32) as usize];
            self.targets.push((negative, 0.0));
        }
    }
}

fn character_ngrams(word: &str) -> Vec<u64> {
    if word.chars().count() > MAX_SUBWORD_CHARACTERS {
        return Vec::new();
    }
    let marked = format!("<{word}>");
    let bounds: Vec<_> = marked.char_indices().map(|(at, _)| at).chain([marked.len()]).collect();
    let windows = NGRAMS.flat_map(|length| bounds.windows(length + 1));
    windows.map(|window| xxhash_rust::xxh3::xxh3_64(&marked.as_bytes()[window[0]..window[window.len() - 1]])).collect()
}

#[inline(always)]
fn dot(first: &[f32x8], second: &[f32x8]) -> f32 {
    let lanes = first.iter().zip(second).fold(f32x8::splat(0.0), |sum, (&a, &b)| sum + a * b);
    lanes.to_array().iter().sum()
}

#[inline(always)]
fn add_scaled(target: &mut [f32x8], scale: f32, other: &[f32x8]) {
    for (target, &other) in target.iter_mut().zip(other) {
        *target += other * f32x8::splat(scale);
    }
}

impl Network {
    fn new(words: &[String], dimensions: usize, random: &mut fastrand::Rng) -> Self {
        // An n-gram that only one word has would just repeat that word's own row, so it gets none.
        let ngrams: Vec<_> = words.iter().map(|word| character_ngrams(word)).collect();
        let mut rows = words.len() as u32;
        let mut shared = foldhash::HashMap::<u64, Option<u32>>::default();
        for &ngram in ngrams.iter().flatten() {
            match shared.entry(ngram) {
                Entry::Vacant(first) => _ = first.insert(None),
                Entry::Occupied(mut again) if again.get().is_none() => {
                    again.insert(Some(rows));
                    rows += 1;
                }
                Entry::Occupied(_) => {}
            }
        }
        let mut input_rows = Vec::new();
        for (word, ngrams) in (0..).zip(&ngrams) {
            let ngram_rows = ngrams.iter().filter_map(|ngram| shared[ngram]);
            input_rows.push([word].into_iter().chain(ngram_rows).collect());
        }
        let width = dimensions.div_ceil(8);
        let mut inputs = vec![f32x8::splat(0.0); rows as usize * width];
        for row in bytemuck::cast_slice_mut::<_, f32>(&mut inputs).chunks_mut(8 * width) {
            row[..dimensions].fill_with(|| (2.0 * random.f32() - 1.0) / dimensions as f32);
        }
        Self { width, input_rows, inputs, outputs: vec![f32x8::splat(0.0); words.len() * width] }
    }

    fn embed(&self, word: u32, hidden: &mut Vec<f32x8>) {
        let input_rows = &self.input_rows[word as usize];
        hidden.clear();
        hidden.resize(self.width, f32x8::splat(0.0));
        for &row in input_rows.iter() {
            add_scaled(hidden, (input_rows.len() as f32).recip(), &self.inputs[row as usize * self.width..]);
        }
    }

    /// Works out a step's errors and gradient, and changes no weight.
    fn backpropagate(&self, step: &mut Step, rate: f32) {
        let Step { word, neighbours, targets, hidden, gradient } = step;
        self.embed(*word, hidden);
        gradient.clear();
        gradient.resize(self.width, f32x8::splat(0.0));
        for (index, (target, error)) in targets.iter_mut().enumerate() {
            let output = &self.outputs[*target as usize * self.width..][..self.width];
            let probability = 1.0 / (1.0 + (-dot(hidden, output)).exp());
            let slope = if index < *neighbours {
                1.0 - probability
            } else {
                -probability * NEGATIVES * *neighbours as f32 / SHARED_NEGATIVES as f32
            };
            *error = rate * slope;
            add_scaled(gradient, *error, output);
        }
    }

    fn learn(&mut self, steps: &mut [Step], rate: f32) {
        steps.par_iter_mut().with_min_len(32).for_each(|step| self.backpropagate(step, rate));
        let width = self.width;
        let update_inputs = || {
            for step in steps.iter() {
                for &row in &self.input_rows[step.word as usize] {
                    add_scaled(&mut self.inputs[row as usize * width..], 1.0, &step.gradient);
                }
            }
        };
        let update_outputs = || {
            for step in steps.iter() {
                for &(target, error) in &step.targets {
                    add_scaled(&mut self.outputs[target as usize * width..], error, &step.hidden);
                }
            }
        };
        rayon::join(update_inputs, update_outputs);
    }
}
