//! A finished model as a list of n-grams in any order, which can be sorted into a tree.

use crate::error::{Error, Message, Result};
use crate::text::{Interner, Preprocessing};

/// The base-10 log probability and back-off of an n-gram.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Weights {
    pub log10: f32,
    pub backoff: f32,
}

impl Weights {
    /// Those of a `<s>` that a model lacks. It is never predicted.
    pub const ADDED_BEGIN: Self = Self { log10: -99.0, backoff: 0.0 };
    /// In place of a weight that another entry for the same n-gram may give. Without one, it follows from backing off.
    pub const UNSTATED: f32 = f32::from_bits(super::assemble::IMPLIED);
}

/// Some n-grams of one order.
pub(crate) struct NgramBlock {
    pub order: usize,
    /// End to end.
    pub words: Vec<u32>,
    pub weights: Vec<Weights>,
}

/// A model whose unigrams have been read, and whose longer n-grams are still to come.
pub(crate) struct Source<'a> {
    /// For messages.
    pub name: String,
    /// What the model records of it.
    pub preprocessing: Option<Preprocessing>,
    /// The number of n-grams of each order.
    pub counts: Vec<u64>,
    pub symbols: Interner,
    /// By id. Only a mark can be missing.
    pub unigrams: Vec<Option<Weights>>,
    /// The ids of the unigrams, in the order in which the model lists them.
    pub unigram_order: Vec<u32>,
    pub longer: Box<dyn ReadNgrams + 'a>,
}

impl Source<'_> {
    /// The error for an n-gram that the source with this name gives different weights.
    pub fn conflict(name: &str, ngram: &str) -> Error {
        let fault = format_args!("is damaged: the n-gram {ngram:?} is listed twice, with different weights");
        Error::corrupt_model(name, fault)
    }
}

pub(crate) type Consume<'a> = dyn FnMut(NgramBlock) -> Result<()> + Send + 'a;

pub(crate) trait ReadNgrams {
    /// Gives every n-gram above the unigrams to any of the `sinks`, which are one for each thread, and then to
    /// `consume` in the source's order, lower orders first. `ids` turns the source's own ids into those that they
    /// take. Returns warnings.
    fn read(self: Box<Self>, ids: &[u32], sinks: &mut [&mut dyn Sink], consume: &mut Consume) -> Result<Vec<Message>>;
}

pub(crate) trait Sink: Send {
    /// Takes n-grams of one order, with their words end to end.
    fn add(&mut self, order: usize, words: &[u32], weights: &[Weights]);
}

/// For a reader that wants its n-grams only in order.
impl Sink for () {
    fn add(&mut self, _order: usize, _words: &[u32], _weights: &[Weights]) {}
}

/// For each id, a guess at how many of `total` n-grams have that word in a given place. It only balances shards.
/// `unigrams` has each word with its id there and its log probability.
pub(crate) fn frequencies(unigrams: impl Iterator<Item = (u32, u32, f32)>, ids: usize, total: f64) -> Vec<u64> {
    let mut frequencies = vec![0; ids];
    for (word, id, log10) in unigrams {
        // The probability of `<s>` is a convention, and it is about as frequent as a common word.
        let share = if word == crate::text::BEGIN { 0.02 } else { 10_f64.powf(log10.into()) };
        frequencies[id as usize] += 1 + (total * share).min(1e9) as u64;
    }
    frequencies
}
