//! Lists the weights of a model for [`text`](super::text), from fresh counts or from a table.

use std::io::Write;

use super::text::{Export, Weight};
use crate::error::Result;
use crate::lm::estimate::{Smoothing, Tokens};
use crate::lm::log10;
use crate::lm::pipeline::packed::{Packed, with_limbs};
use crate::lm::pipeline::tree::{self, Tree, Walk};
use crate::lm::storage::hash::Table;
use crate::store::{Limits, Scratch};
use crate::text::Interner;

pub(crate) fn write_tree(
    comment: &str,
    tokens: &Tokens,
    tree: Tree<Smoothing>,
    out: &mut (impl Write + Send),
) -> Result<()> {
    let Tree { counts, walk: smoothing, shards, workers, .. } = tree;
    let mut export =
        Export::new(comment, &tokens.symbols, &counts.ngrams, &tokens.frequencies, workers, &tokens.scratch);
    let bits = export.word_bits;
    // Above the unigrams, every n-gram that does not end a sentence is a context.
    for length in 2..counts.order() {
        export.usual_backoffs[length - 1] = log10(smoothing.discounts[length][0].amounts[0]);
    }
    with_limbs!(export.record_bits(), W => {
        let mut collectors = export.collectors::<W>();
        for (word, weight) in smoothing.root().listed() {
            collectors[0].push(1, Packed::ZERO.prepend(word, bits), Weight::Probability, weight);
        }
        tree::walk_shards(
            &smoothing,
            shards,
            &mut collectors,
            |collector, branch| {
                let mut contexts = vec![Packed::ZERO; counts.order()];
                branch.for_each(|length, node| {
                    let context = contexts[length - 1].prepend(node.word, bits);
                    contexts[length] = context;
                    if length == 1 || node.backoffs[0].1 != export.usual_backoffs[length - 1] {
                        collector.push(length, context, Weight::Backoff, node.backoffs[0].1);
                    }
                    for (word, weight) in node.listed() {
                        collector.push(length + 1, context.with_word(length, word, bits), Weight::Probability, weight);
                    }
                })
            },
            Ok,
        )?;
        drop(smoothing);
        export.write(collectors, out)
    })
}

pub(crate) fn write_table(
    comment: &str,
    symbols: &Interner,
    table: &Table,
    ngrams: &[u64],
    limits: &Limits,
    out: &mut (impl Write + Send),
) -> Result<()> {
    let scratch = Scratch::new(limits)?;
    let export = Export::new(comment, symbols, ngrams, &table.frequencies(), scratch.workers(1 << 20), &scratch);
    with_limbs!(export.record_bits(), W => {
        let mut collectors = export.collectors::<W>();
        table.list::<W>(export.word_bits, |order, ngram, found| {
            collectors[0].push(order, ngram, Weight::Probability, f32::from_bits(found.value));
            if order < table.order() && let Some(&backoff) = table.context_values(order).get(found.id as usize) && backoff != 0 {
                collectors[0].push(order, ngram, Weight::Backoff, f32::from_bits(backoff));
            }
        });
        export.write(collectors, out)
    })
}

/// N-grams in memory, by order, each with its log probability and back-off.
pub(crate) struct Listing<const W: usize>(Vec<Vec<(Packed<W>, f32, f32)>>);

impl<const W: usize> Listing<W> {
    pub fn new(order: usize) -> Self {
        Self(vec![Vec::new(); order])
    }

    pub fn add(&mut self, order: usize, ngram: Packed<W>, probability: f32, backoff: f32) {
        self.0[order - 1].push((ngram, probability, backoff));
    }

    pub fn write(
        self,
        comment: &str,
        symbols: &Interner,
        frequencies: &[u64],
        limits: &Limits,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        let scratch = Scratch::new(limits)?;
        let ngrams = self.0.iter().map(|level| level.len() as u64).collect::<Vec<_>>();
        let export = Export::new(comment, symbols, &ngrams, frequencies, scratch.workers(1 << 20), &scratch);
        let mut collectors = export.collectors::<W>();
        for (level, order) in self.0.into_iter().zip(1..) {
            for (ngram, probability, backoff) in level {
                collectors[0].push(order, ngram, Weight::Probability, probability);
                if order < ngrams.len() {
                    collectors[0].push(order, ngram, Weight::Backoff, backoff);
                }
            }
        }
        export.write(collectors, out)
    }
}
