//! Which terms of a table are worth their bytes.
//!
//! Leaving a term out adds its square to the squared error of a document's logits, as often as its n-gram occurs. That
//! is its *worth*, and a term is kept if that covers its bytes at some *price*.

use super::rows::RowShape;
use super::terms::Terms;
use super::{Finder, Growth, IndexBuilder, NgramIndex};
use crate::corpus::{Batch, Batches};
use crate::error::Result;
use crate::lm::Encoded;
use crate::parallel;
use crate::text::{END, Encoder, Hashed, Preprocessing, UNKNOWN};

/// An n-gram is expected so much less often in new text than in as much training text, as in absolute discounting.
const DISCOUNT: f32 = 0.7;
/// What an n-gram takes besides its weights: its slot, its share of the pilots, and the header of a sparse row.
const NGRAM_BYTES: f32 = 9.0;
/// Prices are told apart by their top bits, which makes steps of 4 to 6%.
const DROPPED_BITS: u32 = 19;

/// What a byte must be worth. The default keeps every term.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Price(pub u32);

impl Price {
    /// Keeps no term that can be left out.
    pub const MAX: Self = Self(f32::INFINITY.to_bits() >> DROPPED_BITS);

    fn of(worth_per_byte: f32) -> Self {
        Self(worth_per_byte.to_bits() >> DROPPED_BITS)
    }

    fn value(self) -> f32 {
        f32::from_bits(self.0 << DROPPED_BITS)
    }

    /// The highest at which the terms that are left out have at most this share of the worth of all.
    pub fn for_loss<'a>(share: f64, tables: impl Iterator<Item = (&'a Terms, &'a Usage)>) -> Result<Self> {
        let mut by_price = vec![0.0; Self::MAX.0 as usize + 1];
        for (terms, usage) in tables.filter(|(terms, _)| terms.growth == Growth::Root) {
            usage.for_each_ngram(terms, |_, _, worth| {
                for (worth, bytes) in worth.parts() {
                    by_price[Self::of(worth / bytes).0.min(Self::MAX.0) as usize] += f64::from(worth);
                }
            })?;
        }
        let mut left = share * by_price.iter().sum::<f64>();
        let is_affordable = |worth: &&f64| {
            left -= *worth;
            left > 0.0
        };
        Ok(Self(by_price.iter().take_while(is_affordable).count() as u32))
    }
}

/// For each n-gram of a table in turn, how often it is expected in each token of new text.
pub(crate) struct Usage(Vec<f32>);

impl Usage {
    /// From the text that the terms were learned from.
    pub fn measure(terms: &Terms, corpus: impl Batches) -> Result<Self> {
        let (counts, tokens) = count(terms, corpus)?;
        // By symbol. The training text has no unknown ones, but new text has about as many as it had single ones.
        let mut unigrams = vec![0; terms.hashes.len()];
        let mut by_ngram = counts.iter();
        terms.for_each_ngram(|ngram, _| {
            if let (Some(&count), &[symbol]) = (by_ngram.next(), ngram) {
                unigrams[symbol as usize] = count;
            }
        })?;
        let tokens = tokens.max(1) as f32;
        let unknown_rate = unigrams.iter().filter(|&&count| count == 1).count() as f32 / tokens;

        let mut rates = Vec::with_capacity(counts.len());
        terms.for_each_ngram(|ngram, _| {
            let rate = |count: u32| (count as f32 - DISCOUNT).max(0.0) / tokens;
            rates.push(match *ngram {
                [.., last, UNKNOWN] => rate(unigrams[last as usize]) * unknown_rate,
                _ => rate(counts[rates.len()]),
            });
        })?;
        Ok(Self(rates))
    }

    fn for_each_ngram(&self, terms: &Terms, mut visit: impl FnMut(&[u32], &[(u16, f32)], Worth)) -> Result<()> {
        let shape = RowShape { classes: terms.classes(), id_bytes: 0, header_bytes: 0 };
        let mut rates = self.0.iter();
        terms.for_each_ngram(|ngram, weights| {
            let rate = rates.next().copied().unwrap_or(0.0);
            let worth = if shape.is_short() {
                // A symbol with no row is unknown, and does not get the root's weights either.
                let root = if ngram.len() == 1 { &terms.root[..] } else { &[] };
                Worth::Row { worth: rate * spread(weights, root, shape.classes), bytes: shape.slot_bytes() as f32 }
            } else {
                // A weight matters only to the documents of its own class and its close rivals.
                Worth::Pairs { weights, rate: rate / (weights.len() as f32).sqrt(), bytes: shape.pair_bytes() as f32 }
            };
            visit(ngram, weights, worth);
        })
    }

    /// Visits the n-grams that are kept, each with the weights that are. All their symbols are among them.
    pub(super) fn for_each_kept(
        &self,
        terms: &Terms,
        price: Price,
        mut visit: impl FnMut(&[u32], &[(u16, f32)]),
    ) -> Result<()> {
        // Other growth is that of a few frequent words.
        let price = if terms.growth == Growth::Root || price == Price::MAX { price.value() } else { 0.0 };
        let mut is_needed = Vec::from_iter((0..terms.hashes.len() as u32).map(|symbol| symbol <= END));
        self.for_each_ngram(terms, |ngram, _, worth| {
            if worth.covers(price) {
                ngram.iter().for_each(|&symbol| is_needed[symbol as usize] = true);
            }
        })?;
        let mut kept = Vec::new();
        self.for_each_ngram(terms, |ngram, weights, worth| {
            let is_kept = match *ngram {
                [symbol] => is_needed[symbol as usize],
                [UNKNOWN, END] => true,
                _ => worth.covers(price),
            };
            if is_kept {
                kept.clear();
                kept.extend(weights.iter().filter(|&&(_, weight)| worth.keeps(weight, price)));
                visit(ngram, &kept);
            }
        })
    }
}

/// That of one n-gram.
#[derive(Clone, Copy)]
enum Worth<'a> {
    /// A short row stays or goes whole.
    Row { worth: f32, bytes: f32 },
    /// `rate` and `bytes` are those of each weight.
    Pairs { weights: &'a [(u16, f32)], rate: f32, bytes: f32 },
}

impl Worth<'_> {
    fn covers(self, price: f32) -> bool {
        match self {
            Self::Row { worth, bytes } => worth >= price * bytes,
            Self::Pairs { weights, rate, bytes } => {
                let gains = weights.iter().map(|(_, weight)| (rate * weight * weight - price * bytes).max(0.0));
                gains.sum::<f32>() >= price * NGRAM_BYTES
            }
        }
    }

    /// For an n-gram that is kept.
    fn keeps(self, weight: f32, price: f32) -> bool {
        match self {
            Self::Row { .. } => true,
            Self::Pairs { rate, bytes, .. } => rate * weight * weight >= price * bytes,
        }
    }

    /// The worth and the bytes of each part that can go by itself.
    fn parts(self) -> impl Iterator<Item = (f32, f32)> {
        let (row, weights, rate, bytes) = match self {
            Self::Row { worth, bytes } => (Some((worth, bytes)), &[][..], 0.0, 0.0),
            Self::Pairs { weights, rate, bytes } => (None, weights, rate, bytes + NGRAM_BYTES / weights.len() as f32),
        };
        row.into_iter().chain(weights.iter().map(move |(_, weight)| (rate * weight * weight, bytes)))
    }
}

/// The squared distances of some weights plus `root` from their mean, since what all classes share changes nothing.
fn spread(weights: &[(u16, f32)], root: &[f32], classes: usize) -> f32 {
    let mut row = [0.0; super::rows::LANES];
    row[..root.len()].copy_from_slice(root);
    for &(class, weight) in weights {
        row[usize::from(class)] += weight;
    }
    let mean = row.iter().sum::<f32>() / classes as f32;
    row[..classes].iter().map(|weight| (weight - mean).powi(2)).sum()
}

/// How often each n-gram occurs, and the number of tokens.
fn count(terms: &Terms, corpus: impl Batches) -> Result<(Vec<u32>, u64)> {
    let mut numbers = IndexBuilder::default();
    let (mut number, mut order) = (0, 1);
    terms.for_each_ngram(|ngram, _| {
        number += 1;
        order = order.max(ngram.len());
        numbers.add(&terms.hashed(ngram), number);
    })?;
    let (pilots, slots) = numbers.finish();
    let preprocessing = Preprocessing { distinct: false, ..terms.preprocessing.clone() };
    let new_reader = || {
        let finder = Finder::new(NgramIndex { pilots: &pilots, slots: &slots });
        (Encoder::new(&preprocessing, Hashed), Encoded::default(), finder)
    };
    let find = |(encoder, text, finder): &mut (Encoder<_>, Encoded, Finder<_>), batch: Batch| {
        text.fill(encoder, batch.texts());
        let mut found = vec![0; order * text.ids.len()];
        for (run, length) in found.chunks_mut(text.ids.len().max(1)).zip(1..) {
            finder.find_all(&text.ids, length, run);
        }
        Ok(found)
    };
    // The first is for what is absent.
    let mut counts = vec![0_u32; 1 + terms.ngrams];
    let mut tokens = 0;
    parallel::in_order(corpus, &mut parallel::per_thread(new_reader), find, |found| {
        tokens += (found.len() / order) as u64;
        for number in found {
            counts[number as usize] = counts[number as usize].saturating_add(1);
        }
        Ok(())
    })?;
    counts.remove(0);
    Ok((counts, tokens))
}
