//! The table as it lies in a mapped file.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::level::{Level, SavedLevel};
use super::matcher::Buffers;
use super::walk::Walk;
use crate::cpu::with_avx2;
use crate::error::{Result, ensure};
use crate::lm::MAX_ORDER;
use crate::lm::query::encoded::Encode;
use crate::lm::storage::{ContextId, Entry, EntryOf, NgramWords, Storage, Vocabulary, Window, WordId};
use crate::store::{ModelFile, Section};
use crate::text::{Encoder, Interner, MARKS, Preprocessing, Transducer};

/// A table's part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedCompact {
    /// By order.
    pub ngrams: Vec<u64>,
    pub(super) vocabulary: Section,
    /// `</s>` has its id even in a model that lacks it.
    pub(super) has_end: bool,
    pub(super) levels: Vec<SavedLevel>,
}

pub(crate) struct CompactTable {
    vocabulary: Transducer,
    has_end: bool,
    /// By order less one.
    pub(super) levels: Vec<Level>,
}

impl ContextId {
    /// In this layout every n-gram has an id as a context, which is one more than its own.
    #[inline(always)]
    pub(super) fn of_ngram(id: u32) -> Self {
        Self(id.wrapping_add(1))
    }

    /// For the dead end, an id that no n-gram has.
    #[inline(always)]
    pub(super) fn ngram(self) -> u32 {
        self.0.wrapping_sub(1)
    }
}

impl CompactTable {
    pub fn open(file: &ModelFile, saved: &SavedCompact) -> Result<Self> {
        let levels: Vec<_> = saved.levels.iter().map(|level| Level::open(file, level)).collect::<Result<_>>()?;
        let links_up = |[shorter, level]: &[Level; 2]| {
            shorter.children.holds(u64::from(shorter.count) + 1) && level.ranks.holds(u64::from(level.count) + 1)
        };
        let is_sound = (1..=MAX_ORDER).contains(&levels.len())
            && levels.len() == saved.ngrams.len()
            && levels[0].count as usize >= MARKS.len()
            && levels.array_windows().all(links_up);
        ensure!(is_sound, file.damaged("its n-gram table is laid out wrongly"));
        Ok(Self { vocabulary: Transducer::open(file, saved.vocabulary)?, has_end: saved.has_end, levels })
    }

    /// With the dead end as its context where that is so, to keep states short.
    #[inline(always)]
    fn entry(&self, order: usize, id: u32) -> EntryOf<Self> {
        let level = &self.levels[order - 1];
        let is_dead_end = order == self.order() || level.backoff(id) == 0.0 && level.children_of(id).is_empty();
        let context = if is_dead_end { ContextId::DEAD_END } else { ContextId::of_ngram(id) };
        Entry { context, value: level.probability(id) }
    }

    #[inline(always)]
    fn find_ids(&self, contexts: impl Iterator<Item = ContextId> + Clone, word: WordId) -> SmallVec<[u32; 8]> {
        let mut all_siblings = SmallVec::<[_; 8]>::new();
        // Up to here the orders do not depend on each other, so their cache misses can overlap.
        for (shorter, context) in self.levels.iter().zip(contexts.clone()) {
            shorter.children.prefetch_bits(context.ngram().into());
        }
        for ([shorter, level], context) in self.levels.array_windows().zip(contexts) {
            let siblings = shorter.children_of(context.ngram());
            level.ranks.prefetch_bits(siblings.start.into());
            all_siblings.push(siblings);
        }
        let mut ids = SmallVec::new();
        let mut rank = word.0;
        for (level, siblings) in self.levels[1..].iter().zip(&all_siblings) {
            let Some(id) = level.finish_search(siblings, level.start_search(siblings, rank)) else { break };
            level.prefetch_probability(id);
            level.backoffs.prefetch(id);
            level.children.prefetch_block(id.into());
            rank = id - siblings.start;
            ids.push(id);
        }
        ids
    }
}

impl Vocabulary for CompactTable {
    fn id(&self, word: &[u8]) -> WordId {
        WordId(self.vocabulary.id(word))
    }

    fn encoder(&self, preprocessing: &Preprocessing) -> Box<dyn Encode + '_> {
        Box::new(Encoder::new(preprocessing, self.vocabulary.cached()))
    }

    fn words(&self) -> Result<Interner> {
        self.vocabulary.symbols(self.levels[0].count as usize)
    }
}

impl Storage for CompactTable {
    type Value = f32;
    type Context = ContextId;
    type Buffers = Buffers;

    const DEAD_END: ContextId = ContextId::DEAD_END;

    #[inline(always)]
    fn order(&self) -> usize {
        self.levels.len()
    }

    #[inline(always)]
    fn unigram(&self, word: WordId) -> Option<EntryOf<Self>> {
        let is_listed = word.0 < self.levels[0].count && (self.has_end || word != WordId::END);
        if is_listed { Some(self.entry(1, word.0)) } else { None }
    }

    #[inline(always)]
    fn prefetch_unigram(&self, word: WordId) {
        self.levels[0].prefetch_probability(word.0);
    }

    #[inline(always)]
    fn context_value(&self, length: usize, context: ContextId) -> f32 {
        if context == ContextId::DEAD_END { 0.0 } else { self.levels[length - 1].backoff(context.ngram()) }
    }

    #[inline(always)]
    fn prefetch_context(&self, length: usize, context: ContextId) {
        self.levels[length - 1].backoffs.prefetch(context.ngram());
    }

    fn match_longer(&self, window: &mut Window<Self>, buffers: &mut Buffers) {
        buffers.match_longer(&self.levels, window);
    }

    #[inline(always)]
    fn find_longer(
        &self,
        history: impl Iterator<Item = (WordId, ContextId)> + Clone,
        word: WordId,
    ) -> impl Iterator<Item = EntryOf<Self>> {
        let ids = with_avx2(
            #[inline(always)]
            || self.find_ids(history.map(|(_, context)| context), word),
        );
        ids.into_iter().zip(2..).map(|(id, order)| self.entry(order, id))
    }

    const LISTS_SUCCESSORS: bool = true;

    fn for_each_successor(
        &self,
        contexts: &[ContextId],
        is_wanted: impl Fn(f32) -> bool,
        mut visit: impl FnMut(WordId, f32),
    ) {
        let children = |(level, context): (&Level, &ContextId)| level.children_of(context.ngram());
        let all_siblings: SmallVec<[_; 8]> = self.levels.iter().zip(contexts).map(children).collect();
        let (Some(level), Some(siblings)) = (self.levels.get(contexts.len()), all_siblings.last()) else { return };
        for id in siblings.start..siblings.end.min(level.count) {
            let log10 = level.probability(id);
            if !is_wanted(log10) {
                continue;
            }
            // From suffix to suffix, down to the unigram.
            let mut rank = id - siblings.start;
            for (level, siblings) in self.levels[1..].iter().zip(&all_siblings).rev() {
                rank = level.suffix_rank(siblings.start.wrapping_add(rank), siblings.start);
            }
            visit(WordId(rank), log10);
        }
    }

    fn walk(&self) -> Result<impl Iterator<Item = (NgramWords, EntryOf<Self>)> + Send> {
        let listed = Walk::new(&self.levels).filter(|(words, _)| self.has_end || words[..] != [WordId::END]);
        Ok(listed.map(|(words, id)| {
            let entry = self.entry(words.len(), id);
            (words, entry)
        }))
    }
}
