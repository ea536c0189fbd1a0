//! Text to language model.

use std::io::Write;

use anyhow::Result;

use super::estimate::{Counts, Follower, Records, Settings, Tag, Task, Tokens};
use super::model::{Description, KIND, Model};
use super::stripe::StripeWriter;
use super::table::TableWriter;
use super::{arpa, log10};
use crate::corpus::Batches;
use crate::store::{Limits, ModelWriter, Output, Scratch};
use crate::text::{BEGIN, SavedVocabulary, View};

/// Estimates an interpolated modified Kneser-Ney model, on the threads of the current rayon pool.
/// The result depends on neither the threads nor the limits, nor on the order of the sentences.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    /// How text becomes symbols. The model keeps this.
    pub view: View,
    /// Order, pruning and discounts.
    pub settings: Settings,
    /// Memory and temporary space.
    pub limits: Limits,
}

impl Builder {
    /// Builds a model from each line of each document. Without an output, the model lives in a
    /// temporary file until it is dropped.
    pub fn build(&self, corpus: impl Batches, output: Option<Output>) -> Result<Model> {
        let (tokens, Counts { census, discounts, smoothing, shards }) = self.count(corpus, false)?;
        let Tokens { symbols, scratch, .. } = tokens;
        let file = ModelWriter::new(output, &scratch)?;
        let unigrams = || listed(&smoothing.root.followers);
        let vocabulary = SavedVocabulary::write(&symbols, unigrams().map(|(word, _)| word), &file)?;
        drop(symbols);

        let mut table =
            TableWriter::new(&file, &census, unigrams().map(|(word, weight)| (word, weight.to_bits())), true)?;
        let workers = shards.workers;
        shards.walk(
            &smoothing,
            &mut vec![(); workers],
            |(), walk| {
                let mut stripes = StripeWriter::for_shard(&census, walk.first_word(), &scratch);
                walk.for_each(|length, node| {
                    let stripe = &mut stripes[length - 1];
                    stripe.context(Some(log10(node.backoffs[0].1).to_bits()));
                    listed(&node.followers).for_each(|(word, weight)| stripe.entry(word, weight.to_bits()));
                })?;
                stripes.into_iter().map(StripeWriter::finish).collect::<Result<Vec<_>>>()
            },
            |stripes| {
                stripes.iter().enumerate().try_for_each(|(level, stripe)| stripe.write(&mut table, level, (0, 0)))
            },
        )?;
        let discounts = discounts.into_iter().flatten().collect();
        let description = Description {
            view: self.view.clone(),
            prune: self.settings.prune.clone(),
            discounts,
            vocabulary,
            table: table.finish()?,
        };
        Model::from_file(file.finish(KIND, &description)?)
    }

    /// Builds a model as [`build`](Self::build) does, and writes it as ARPA text.
    pub fn write_arpa(&self, corpus: impl Batches, out: &mut (impl Write + Send)) -> Result<()> {
        let (tokens, counts) = self.count(corpus, true)?;
        arpa::write_counts(&self.view, &tokens, counts, out)
    }

    fn count(&self, corpus: impl Batches, with_words: bool) -> Result<(Tokens, Counts)> {
        self.settings.validate()?;
        let scratch = Scratch::new(&self.limits)?;
        let mut tokens = Tokens::read(corpus, &self.view, |_| Tag::default(), &scratch)?;
        let records = Records::gather(&mut tokens, self.settings.order)?;
        Ok((
            tokens,
            Counts::new(records, Task { settings: &self.settings, held_out: None, pooled_base: false, with_words })?,
        ))
    }
}

/// The word and log probability of each follower that a single-class model lists.
/// `<s>` is never predicted, and gets 0 as in KenLM.
#[inline(always)]
pub(super) fn listed(followers: &[Follower]) -> impl Iterator<Item = (u32, f32)> + Clone {
    let weight = |follower: &Follower| if follower.word == BEGIN { 0.0 } else { log10(follower.probability) };
    followers.iter().filter(|follower| follower.listed).map(move |follower| (follower.word, weight(follower)))
}
