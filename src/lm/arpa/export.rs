//! Gives the weights of a model to [`text`](super::text), from fresh counts or from a stored model.

use std::io::Write;

use super::spelling::comment;
use super::text::{Collector, Export, Weight};
use crate::error::Result;
use crate::lm::estimate::{Smoothing, Tokens};
use crate::lm::log10;
use crate::lm::pipeline::listing::Listing;
use crate::lm::pipeline::packed::{Packed, with_limbs};
use crate::lm::pipeline::source::frequencies;
use crate::lm::pipeline::tree::{self, Branch, Tree, Walk};
use crate::lm::query::ngram::Ngram;
use crate::store::{Limits, Scratch};
use crate::text::Preprocessing;

/// `recorded` is the preprocessing that the file's comments give.
pub(crate) fn write_tree(
    recorded: Option<&Preprocessing>,
    tokens: &Tokens,
    tree: Tree<Smoothing>,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    let Tokens { symbols, frequencies, scratch, .. } = tokens;
    let mut export = Export::new(comment(recorded), symbols, &tree.counts.ngrams, frequencies, tree.workers, scratch);
    // Above the unigrams, every n-gram that does not end a sentence is a context.
    for length in 2..tree.counts.order() {
        export.usual_backoffs[length - 1] = log10(tree.walk.discounts[length][0].amounts[0]);
    }
    with_limbs!(export.record_bits(), W => export_tree::<W>(&export, tree, out))
}

fn export_tree<const W: usize>(export: &Export, tree: Tree<Smoothing>, out: &mut (dyn Write + Send)) -> Result<()> {
    let Tree { walk: smoothing, shards, .. } = tree;
    let mut collectors = export.collectors::<W>();
    for (word, weight) in smoothing.root().listed() {
        collectors[0].push(1, Packed::ZERO.prepend(word, export.word_bits), Weight::Probability, weight);
    }
    tree::walk_shards(&smoothing, shards, &mut collectors, |collector, branch| collect(export, branch, collector), Ok)?;
    drop(smoothing);
    export.write(collectors, out)
}

fn collect<const W: usize>(export: &Export, branch: Branch<Smoothing>, collector: &mut Collector<W>) -> Result<()> {
    let bits = export.word_bits;
    // By length, the context in hand and its suffixes.
    let mut contexts = vec![Packed::ZERO; export.order()];
    branch.for_each(|length, node| {
        let context = contexts[length - 1].prepend(node.word, bits);
        contexts[length] = context;
        if length == 1 || node.only_backoff() != export.usual_backoffs[length - 1] {
            collector.push(length, context, Weight::Backoff, node.only_backoff());
        }
        for (word, weight) in node.listed() {
            collector.push(length + 1, context.with_word(length, word, bits), Weight::Probability, weight);
        }
    })
}

pub(crate) fn write_listing(listing: Listing, limits: &Limits, out: &mut (dyn Write + Send)) -> Result<()> {
    let Listing { preprocessing, symbols, counts, unigrams, longer, check, .. } = listing;
    let scratch = Scratch::new(limits)?;
    let probabilities = unigrams.iter().map(|unigram| (unigram.words[0].0, unigram.words[0].0, unigram.log10));
    let frequencies = frequencies(probabilities, symbols.len(), counts.iter().sum::<u64>() as f64);
    let workers = scratch.workers(1 << 20);
    let export = Export::new(comment(preprocessing.as_ref()), &symbols, &counts, &frequencies, workers, &scratch);
    let ngrams = unigrams.into_iter().chain(longer);
    with_limbs!(export.record_bits(), W => export_ngrams::<W>(&export, ngrams, out))?;
    check()
}

fn export_ngrams<const W: usize>(
    export: &Export,
    ngrams: impl Iterator<Item = Ngram>,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    let mut collectors = export.collectors::<W>();
    for Ngram { words, log10, backoff } in ngrams {
        let packed = Packed::of(&words, export.word_bits);
        collectors[0].push(words.len(), packed, Weight::Probability, log10);
        // A line with no record of a back-off gets 0.
        if words.len() < export.order() && backoff.to_bits() != 0 {
            collectors[0].push(words.len(), packed, Weight::Backoff, backoff);
        }
    }
    export.write(collectors, out)
}
