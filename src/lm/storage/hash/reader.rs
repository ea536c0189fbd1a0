//! A table as it lies in a mapped file.

use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, Shape};
use super::{ABSENT, Found};
use crate::error::{Result, ensure};
use crate::lm::MAX_ORDER;
use crate::lm::pipeline::packed::Packed;
use crate::store::{ModelFile, Section};
use crate::text::MARKS;

/// A table's part of the manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    /// By order.
    pub ngrams: Vec<u64>,
    pub(super) unigrams: Section,
    pub(super) levels: Vec<LevelDescription>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LevelDescription {
    pub shape: Shape,
    pub directory: Section,
    pub buckets: Section,
    pub contexts: Section,
}

impl Description {
    /// Checks the layout, so that [`Table::open`] cannot fail.
    pub fn check(&self, file: &ModelFile) -> Result<()> {
        self.levels.iter().try_for_each(|level| file.checked::<u32>(level.directory).map(drop))?;
        let table = Table::open(file, self)?;
        let sound = table.order() <= MAX_ORDER
            && table.order() == self.ngrams.len()
            && table.unigrams.len() >= MARKS.len()
            && table.levels.iter().all(Level::is_sound);
        ensure!(sound, file.damaged("its n-gram table is laid out wrongly"));
        Ok(())
    }
}

/// A table may be damaged, or change while in use, so nothing read from it may be trusted as an index.
#[derive(Clone)]
pub(crate) struct Table<'a> {
    /// By word.
    pub(super) unigrams: &'a [Found],
    /// Index 0 is for contexts of one word and the bigrams that follow them.
    pub(super) levels: Vec<Level<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    pub shape: Shape,
    pub directory: &'a [u32],
    pub buckets: &'a [Bucket],
    contexts: &'a [u32],
}

impl Level<'_> {
    fn is_sound(&self) -> bool {
        self.shape.is_valid()
            && self.directory.len() >= 2
            && self.directory.is_sorted_by(|a, b| a < b)
            && self.directory[self.directory.len() - 1] as usize == self.buckets.len()
    }

    fn has_partition(&self, context: u32) -> bool {
        self.shape.partition(context) < self.directory.len() - 1
    }

    /// The first bucket of a context's partition, and the first past it.
    #[inline(always)]
    pub fn partition(&self, context: u32) -> (u32, u32) {
        let partition = self.shape.partition(context).min(self.directory.len() - 2);
        (self.directory[partition], self.directory[partition + 1])
    }
}

impl<'a> Table<'a> {
    pub fn open(file: &'a ModelFile, description: &Description) -> Result<Self> {
        let level = |level: &LevelDescription| {
            Ok(Level {
                shape: level.shape,
                directory: file.unchecked(level.directory)?,
                buckets: file.unchecked(level.buckets)?,
                contexts: file.unchecked(level.contexts)?,
            })
        };
        Ok(Self {
            unigrams: file.unchecked(description.unigrams)?,
            levels: description.levels.iter().map(level).collect::<Result<_>>()?,
        })
    }

    pub fn order(&self) -> usize {
        self.levels.len() + 1
    }

    /// The number of word ids, including those of words that were pruned.
    pub fn symbols(&self) -> usize {
        self.unigrams.len()
    }

    /// The values of the contexts of this length, by id.
    pub fn context_values(&self, length: usize) -> &'a [u32] {
        self.levels[length - 1].contexts
    }

    /// Roughly how many n-grams start with each word.
    pub fn frequencies(&self) -> Vec<u64> {
        let mut frequencies = vec![1; self.symbols()];
        // Words open about as many n-grams as they close.
        self.for_each(self.order(), |_, word, _| {
            frequencies.get_mut(word as usize).into_iter().for_each(|count| *count += 1)
        });
        frequencies
    }

    /// Visits every n-gram with its order and words, lower orders first.
    pub fn list<const W: usize>(&self, word_bits: u32, mut visit: impl FnMut(usize, Packed<W>, Found)) {
        let mut contexts = vec![Packed::ZERO];
        for order in 1..=self.order() {
            let mut longer = Vec::new();
            self.for_each(order, |context, word, found| {
                let ngram =
                    contexts.get(context as usize).unwrap_or(&Packed::ZERO).with_word(order - 1, word, word_bits);
                if order < self.order() && self.levels[order - 1].has_partition(found.id) {
                    longer.resize(longer.len().max(found.id as usize + 1), Packed::ZERO);
                    longer[found.id as usize] = ngram;
                }
                visit(order, ngram, found);
            });
            contexts = longer;
        }
    }

    /// Visits the context id, last word and data of every n-gram of this order, in no particular order.
    pub(super) fn for_each(&self, order: usize, mut visit: impl FnMut(u32, u32, Found)) {
        let Some(level) = order.checked_sub(2).map(|index| &self.levels[index]) else {
            return self
                .unigrams
                .iter()
                .zip(0..)
                .filter(|(found, _)| found.id != ABSENT)
                .for_each(|(&found, word)| visit(0, word, found));
        };
        for (partition, bounds) in level.directory.windows(2).enumerate() {
            let buckets = level.buckets.get(bounds[0] as usize..bounds[1] as usize).unwrap_or_default();
            for (key, found) in buckets.iter().flat_map(|bucket| bucket.entries(level.shape)) {
                let (context, word) = level.shape.split_key(partition, key);
                visit(context, word, found);
            }
        }
    }
}
