//! Lists the n-grams of a table with their words.

use super::table::Level;
use super::{ABSENT, HashTable, RawEntry};
use crate::lm::storage::{ContextId, NgramWords, WordId};

/// An n-gram as its level holds it.
pub(super) struct Stored {
    pub context: ContextId,
    pub word: WordId,
    pub entry: RawEntry,
}

impl Level {
    /// In no particular order.
    pub(super) fn ngrams(&self) -> impl Iterator<Item = Stored> + Send {
        let shape = self.shape;
        self.directory.windows(2).enumerate().flat_map(move |(partition, bounds)| {
            let buckets = self.buckets.get(bounds[0] as usize..bounds[1] as usize).unwrap_or_default();
            buckets.iter().flat_map(move |bucket| bucket.entries(shape)).map(move |(key, entry)| {
                let (context, word) = shape.split_key(partition, key);
                Stored { context, word, entry }
            })
        })
    }

    fn has_context(&self, context: ContextId) -> bool {
        self.shape.partition(context) < self.directory.len() - 1
    }
}

/// Goes through the orders from 1 up. It holds the words of the contexts of two orders.
pub(super) struct Walk<'a> {
    levels: &'a [Level],
    order: usize,
    ngrams: Box<dyn Iterator<Item = Stored> + Send + 'a>,
    /// By id, the words of this order's contexts, end to end.
    contexts: Vec<WordId>,
    /// The same for the next order, as far as they have been met.
    next_contexts: Vec<WordId>,
}

impl<'a> Walk<'a> {
    pub fn new<V>(table: &'a HashTable<V>) -> Self {
        let unigrams = table.unigrams.iter().zip(0..).filter(|(entry, _)| entry.context != ABSENT);
        let unigrams = unigrams.map(|(&entry, id)| Stored { context: ContextId(0), word: WordId(id), entry });
        Self {
            levels: &table.levels,
            order: 1,
            ngrams: Box::new(unigrams),
            contexts: Vec::new(),
            next_contexts: Vec::new(),
        }
    }

    fn next_stored(&mut self) -> Option<Stored> {
        loop {
            if let Some(stored) = self.ngrams.next() {
                return Some(stored);
            }
            self.ngrams = Box::new(self.levels.get(self.order - 1)?.ngrams());
            self.order += 1;
            self.contexts = std::mem::take(&mut self.next_contexts);
        }
    }

    fn remember(&mut self, context: ContextId, words: &[WordId]) {
        let start = context.index() * self.order;
        if self.next_contexts.len() < start + self.order {
            self.next_contexts.resize(start + self.order, WordId::UNKNOWN);
        }
        self.next_contexts[start..][..self.order].copy_from_slice(words);
    }
}

impl Iterator for Walk<'_> {
    type Item = (NgramWords, RawEntry);

    fn next(&mut self) -> Option<Self::Item> {
        let Stored { context, word, entry } = self.next_stored()?;
        let length = self.order - 1;
        let start = context.index() * length;
        let mut words = NgramWords::from_slice(self.contexts.get(start..start + length).unwrap_or_default());
        // Only a damaged table lacks the context.
        words.resize(length, WordId::UNKNOWN);
        words.push(word);
        if self.levels.get(length).is_some_and(|longer| longer.has_context(entry.context)) {
            self.remember(entry.context, &words);
        }
        Some((words, entry))
    }
}
