//! One shard's part of one level of a table, on its way from a worker to the file.

use std::sync::Arc;

use super::writer::{NewNgram, TableWriter};
use crate::error::Result;
use crate::lm::pipeline::counts::ModelCounts;
use crate::lm::storage::{ContextId, WordId};
use crate::store::{Scratch, SpillBuffer, SpillWriter};

pub(crate) struct StripeWriter {
    length: usize,
    /// The context in hand.
    context: ContextId,
    context_values: SpillWriter<u32>,
    ngrams: SpillWriter<NewNgram>,
}

pub(crate) struct Stripe {
    /// That of its contexts.
    length: usize,
    context_values: SpillBuffer,
    ngrams: SpillBuffer,
}

impl StripeWriter {
    /// A writer for each length of context, for the shard that starts at `first_word`.
    pub fn for_shard(counts: &ModelCounts, first_word: u32, scratch: &Arc<Scratch>) -> Vec<Self> {
        let new = |length| Self {
            length,
            context: ContextId(counts.first_id(length, first_word) - 1),
            context_values: SpillWriter::new(scratch),
            ngrams: SpillWriter::new(scratch),
        };
        (1..counts.order()).map(new).collect()
    }

    /// Starts the next context, with its value if the table has those.
    #[inline(always)]
    pub fn start_context(&mut self, value: Option<u32>) {
        self.context.0 += 1;
        if let Some(value) = value {
            self.context_values.push(value);
        }
    }

    /// Adds a word after the context in hand.
    #[inline(always)]
    pub fn add_ngram(&mut self, word: u32, value: u32) {
        self.ngrams.push(NewNgram { context: self.context, word: WordId(word), value });
    }

    pub fn finish(self) -> Result<Stripe> {
        Ok(Stripe { length: self.length, context_values: self.context_values.finish()?, ngrams: self.ngrams.finish()? })
    }
}

impl TableWriter<'_> {
    /// Appends a stripe to its level, adding a base to the values of its contexts and of its n-grams.
    pub fn append(&mut self, stripe: &Stripe, context_base: u32, ngram_base: u32) -> Result<()> {
        let level = &mut self.levels[stripe.length - 1];
        for page in stripe.context_values.pages::<u32>() {
            let mut page = page?;
            if context_base != 0 {
                for value in page.to_mut() {
                    *value += context_base;
                }
            }
            level.context_values.write(&page)?;
        }
        for page in stripe.ngrams.pages() {
            level.add(&page?, ngram_base)?;
        }
        Ok(())
    }
}
