//! Lists the weights of a model for [`text`](super::text), from fresh counts or from a table.

use std::io::Write;

use anyhow::Result;

use super::text::{Export, Weight};
use crate::lm::builder::listed;
use crate::lm::estimate::{Counts, Tokens};
use crate::lm::log10;
use crate::lm::packed::{Packed, with_limbs};
use crate::lm::table::Table;
use crate::store::{Limits, Scratch};
use crate::text::{Interner, View};

pub(in crate::lm) fn write_counts(
    view: &View,
    tokens: &Tokens,
    counts: Counts,
    out: &mut (impl Write + Send),
) -> Result<()> {
    let Counts { census, discounts, smoothing, shards } = counts;
    let mut export =
        Export::new(view, &tokens.symbols, &census.ngrams, &tokens.frequencies, shards.workers, &tokens.scratch);
    let bits = export.word_bits;
    // Above the unigrams, every n-gram that does not end a sentence is a context.
    for length in 2..census.order() {
        export.usual_backoffs[length - 1] = log10(discounts[length][0].amounts[0]);
    }
    with_limbs!(export.record_bits(), W => {
        let mut collectors = export.collectors::<W>();
        for (word, weight) in listed(&smoothing.root.followers) {
            collectors[0].push(1, Packed::ZERO.prepend(word, bits), Weight::Probability, weight);
        }
        shards.walk(
            &smoothing,
            &mut collectors,
            |collector, walk| {
                let mut contexts = vec![Packed::ZERO; census.order()];
                walk.for_each(|length, node| {
                    let context = contexts[length - 1].prepend(node.word, bits);
                    contexts[length] = context;
                    if length == 1 || node.backoffs[0].1 != discounts[length][0].amounts[0] {
                        collector.push(length, context, Weight::Backoff, log10(node.backoffs[0].1));
                    }
                    for (word, weight) in listed(&node.followers) {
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

pub(in crate::lm) fn write_table(
    view: &View,
    symbols: &Interner,
    table: &Table,
    ngrams: &[u64],
    limits: &Limits,
    out: &mut (impl Write + Send),
) -> Result<()> {
    let scratch = Scratch::new(limits)?;
    let export = Export::new(view, symbols, ngrams, &table.frequencies(), scratch.workers(1 << 20), &scratch);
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
