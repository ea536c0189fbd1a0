//! The table as it lies in a mapped file.

use std::marker::PhantomData;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, Shape};
use super::matcher::{self, Buffers};
use super::walk::Walk;
use super::{ABSENT, RawEntry};
use crate::cpu::prefetch;
use crate::error::{Result, ensure};
use crate::lm::MAX_ORDER;
use crate::lm::query::encoded::Encode;
use crate::lm::storage::{ContextId, EntryOf, NgramWords, Storage, Vocabulary, Window, WordId};
use crate::store::{Array, ModelFile, Section};
use crate::text::{Deferred, Encoder, Interner, Lookup, MARKS, MappedVocabulary, Preprocessing, SavedVocabulary};

/// A table's part of the manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedTable {
    /// By order.
    pub ngrams: Vec<u64>,
    pub(super) unigrams: Section,
    pub(super) levels: Vec<SavedLevel>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedLevel {
    pub shape: Shape,
    pub directory: Section,
    pub buckets: Section,
    pub contexts: Section,
}

/// `V` is what its values mean.
pub(crate) struct HashTable<V> {
    vocabulary: MappedVocabulary,
    /// By word.
    pub(super) unigrams: Array<RawEntry>,
    /// By length of context, less one.
    pub(super) levels: Vec<Level>,
    values: PhantomData<fn() -> V>,
}

/// The contexts of one length, and the n-grams that follow them.
pub(super) struct Level {
    pub shape: Shape,
    /// The first bucket of each partition, and then the number of buckets.
    pub directory: Array<u32>,
    pub buckets: Array<Bucket>,
    /// By id. Empty in a model that finds a context's data from its id alone.
    context_values: Array<u32>,
}

impl Level {
    fn open(file: &ModelFile, saved: &SavedLevel) -> Result<Self> {
        Ok(Self {
            shape: saved.shape,
            directory: file.array(saved.directory)?,
            buckets: file.array(saved.buckets)?,
            context_values: file.array(saved.contexts)?,
        })
    }

    fn is_sound(&self) -> bool {
        self.shape.is_valid()
            && self.directory.len() >= 2
            && self.directory.is_sorted_by(|a, b| a < b)
            && self.directory[self.directory.len() - 1] as usize == self.buckets.len()
    }
}

impl<V> HashTable<V> {
    pub fn open(file: &ModelFile, vocabulary: &SavedVocabulary, saved: &SavedTable) -> Result<Self> {
        let mut levels = Vec::new();
        for level in &saved.levels {
            // It is small, and damage to it would spoil whole partitions.
            file.checked::<u32>(level.directory)?;
            levels.push(Level::open(file, level)?);
        }
        let unigrams = file.array(saved.unigrams)?;
        let order = levels.len() + 1;
        let is_sound = order <= MAX_ORDER
            && order == saved.ngrams.len()
            && unigrams.len() >= MARKS.len()
            && levels.iter().all(Level::is_sound);
        ensure!(is_sound, file.damaged("its n-gram table is laid out wrongly"));
        Ok(Self { vocabulary: vocabulary.open(file)?, unigrams, levels, values: PhantomData })
    }

    /// The number of word ids, including those of words that were pruned.
    pub fn symbols(&self) -> usize {
        self.unigrams.len()
    }
}

impl<V> Vocabulary for HashTable<V> {
    fn id(&self, word: &[u8]) -> WordId {
        WordId(self.vocabulary.index().find(word))
    }

    fn encoder(&self, preprocessing: &Preprocessing) -> Box<dyn Encode + '_> {
        Box::new(Encoder::new(preprocessing, Deferred::new(self.vocabulary.index())))
    }

    fn words(&self) -> Result<Interner> {
        self.vocabulary.symbols(self.symbols())
    }
}

impl<V: Pod + Default + Send> Storage for HashTable<V> {
    type Value = V;
    type Context = ContextId;
    type Buffers = Buffers;

    const DEAD_END: ContextId = ContextId::DEAD_END;

    #[inline(always)]
    fn order(&self) -> usize {
        self.levels.len() + 1
    }

    #[inline(always)]
    fn unigram(&self, word: WordId) -> Option<EntryOf<Self>> {
        let unigram = self.unigrams.get(word.index())?;
        (unigram.context != ABSENT).then(|| unigram.typed())
    }

    #[inline(always)]
    fn prefetch_unigram(&self, word: WordId) {
        prefetch(&self.unigrams, word.index());
    }

    #[inline(always)]
    fn context_value(&self, length: usize, context: ContextId) -> V {
        let values = &self.levels[length - 1].context_values;
        bytemuck::cast(values.get(context.index()).copied().unwrap_or(0))
    }

    #[inline(always)]
    fn prefetch_context(&self, length: usize, context: ContextId) {
        prefetch(&self.levels[length - 1].context_values, context.index());
    }

    fn match_longer(&self, window: &mut Window<Self>, buffers: &mut Buffers) {
        matcher::match_longer(self, window, buffers);
    }

    #[inline(always)]
    fn find_longer(
        &self,
        history: impl Iterator<Item = (WordId, ContextId)> + Clone,
        word: WordId,
    ) -> impl Iterator<Item = EntryOf<Self>> {
        let searches = self.levels.iter().map(Level::finder).zip(history);
        // The orders do not depend on each other, so all their cache misses can overlap.
        for (finder, (_, context)) in searches.clone() {
            finder.prefetch(context, word);
        }
        searches.map_while(move |(finder, (_, context))| finder.find(context, word)).map(RawEntry::typed)
    }

    const LISTS_SUCCESSORS: bool = true;

    fn for_each_successor(
        &self,
        contexts: &[ContextId],
        is_wanted: impl Fn(V) -> bool,
        mut visit: impl FnMut(WordId, V),
    ) {
        let (Some(level), Some(&context)) = (self.levels.get(contexts.len() - 1), contexts.last()) else { return };
        level.finder().for_each_successor(context, |word, entry| {
            let value = entry.typed().value;
            if is_wanted(value) {
                visit(word, value);
            }
        });
    }

    fn walk(&self) -> Result<impl Iterator<Item = (NgramWords, EntryOf<Self>)> + Send> {
        Ok(Walk::new(self).map(|(words, entry)| (words, entry.typed())))
    }
}
