//! One shard's part of one level of a table, on its way from a worker to the file.

use std::sync::Arc;

use super::{Entry, TableWriter};
use crate::error::Result;
use crate::lm::pipeline::counts::NgramCounts;
use crate::store::{Scratch, SpillBuffer, SpillWriter};

pub(crate) struct StripeWriter {
    /// The id of the context in hand.
    context: u32,
    contexts: SpillWriter<u32>,
    entries: SpillWriter<Entry>,
}

pub(crate) struct Stripe {
    contexts: SpillBuffer,
    entries: SpillBuffer,
}

impl StripeWriter {
    /// A writer for each length of context, for the shard that starts at `first_word`.
    pub fn for_shard(counts: &NgramCounts, first_word: u32, scratch: &Arc<Scratch>) -> Vec<Self> {
        let new = |length| Self {
            context: counts.first_id(length, first_word) - 1,
            contexts: SpillWriter::new(scratch),
            entries: SpillWriter::new(scratch),
        };
        (1..counts.order()).map(new).collect()
    }

    /// Starts the next context, with its value if the table has those.
    #[inline(always)]
    pub fn context(&mut self, value: Option<u32>) {
        self.context += 1;
        if let Some(value) = value {
            self.contexts.push(value);
        }
    }

    #[inline(always)]
    pub fn entry(&mut self, word: u32, value: u32) {
        self.entries.push(Entry { context: self.context, word, value });
    }

    pub fn finish(self) -> Result<Stripe> {
        Ok(Stripe { contexts: self.contexts.finish()?, entries: self.entries.finish()? })
    }
}

impl Stripe {
    /// Appends the stripe to its level, adding a base to the values of contexts and of n-grams.
    pub fn write(&self, table: &mut TableWriter, level: usize, (context_base, entry_base): (u32, u32)) -> Result<()> {
        let level = &mut table.levels[level];
        for page in self.contexts.pages::<u32>() {
            let mut page = page?;
            if context_base != 0 {
                for value in page.to_mut().iter_mut() {
                    *value += context_base;
                }
            }
            level.contexts.write(&page)?;
        }
        self.entries.pages().try_for_each(|page| level.add(&page?, entry_base))
    }
}
