//! Finds n-grams in a table. The loops avoid branches, because whether an n-gram exists cannot be predicted.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::Pod;

use super::bucket::{Bucket, Shape, home};
use super::table::Level;
use super::{HashTable, RawEntry};
use crate::cpu::prefetch;
use crate::lm::storage::positions::Positions;
use crate::lm::storage::{ContextId, PREFETCH_DISTANCE, WINDOW, Window, WordId, previous};

/// The most symbols for which bigrams are kept in a plain matrix.
const SMALL_ALPHABET: usize = 1024;
/// The matrix pays for itself after so many positions.
const LONG_TEXT: usize = 8 * WINDOW;
/// In place of a length: the n-gram may be in a later bucket.
const UNSETTLED: u8 = 0x80;

/// A key, and the bucket where the search for it starts.
#[derive(Clone, Copy, Default)]
struct Probe {
    key: u32,
    bucket: u32,
}

pub(crate) struct Buffers {
    /// Longer than a window, so that prefetching can run past the last probe.
    probes: [Probe; WINDOW + PREFETCH_DISTANCE],
    /// The position of each probe.
    positions: [u16; WINDOW],
    positions_matched: usize,
    bigrams: Option<BigramMatrix>,
}

impl Default for Buffers {
    fn default() -> Self {
        Self {
            probes: [Probe::default(); WINDOW + PREFETCH_DISTANCE],
            positions: [0; WINDOW],
            positions_matched: 0,
            bigrams: None,
        }
    }
}

pub(super) fn match_longer<V: Pod + Default + Send>(
    table: &HashTable<V>,
    window: &mut Window<HashTable<V>>,
    buffers: &mut Buffers,
) {
    buffers.positions_matched = buffers.positions_matched.saturating_add(window.end);
    let wants_matrix = table.symbols() <= SMALL_ALPHABET && buffers.positions_matched > LONG_TEXT;
    for (level, order) in table.levels.iter().zip(2..) {
        if order == 2 && wants_matrix {
            buffers.bigrams.get_or_insert_with(|| BigramMatrix::new(level, table.symbols())).match_all(window);
        } else if level.shape.is_top() {
            level.finder().match_order::<true, V>(window, order, buffers);
        } else {
            level.finder().match_order::<false, V>(window, order, buffers);
        }
        window.close_order(order);
    }
}

/// What a look-up needs of a level, by value, so that it stays in registers.
#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    shape: Shape,
    directory: &'a [u32],
    buckets: &'a [Bucket],
}

impl Level {
    #[inline(always)]
    pub(super) fn finder(&self) -> Finder<'_> {
        Finder { shape: self.shape, directory: &self.directory, buckets: &self.buckets }
    }
}

impl Finder<'_> {
    #[inline(always)]
    pub fn prefetch(&self, context: ContextId, word: WordId) {
        prefetch(self.buckets, self.probe(context, word).bucket as usize);
    }

    #[inline(always)]
    pub fn find(&self, context: ContextId, word: WordId) -> Option<RawEntry> {
        self.search(context, word, 0)
    }

    /// They lie all over the context's partition.
    #[inline(always)]
    pub fn for_each_successor(&self, context: ContextId, mut visit: impl FnMut(WordId, RawEntry)) {
        let Range { start, end } = self.partition(context);
        for bucket in self.buckets.get(start as usize..end as usize).unwrap_or_default() {
            bucket.for_each_successor(self.shape, context, &mut visit);
        }
    }

    /// The buckets of a context's partition.
    #[inline(always)]
    fn partition(&self, context: ContextId) -> Range<u32> {
        let partition = self.shape.partition(context).min(self.directory.len() - 2);
        self.directory[partition]..self.directory[partition + 1]
    }

    #[inline(always)]
    fn probe(&self, context: ContextId, word: WordId) -> Probe {
        let key = self.shape.key(context, word);
        let Range { start, end } = self.partition(context);
        Probe { key, bucket: start.wrapping_add(home(key, end.wrapping_sub(start))) }
    }

    /// Goes round the partition, from so many buckets past the first.
    #[inline(always)]
    fn search(&self, context: ContextId, word: WordId, skipped: u32) -> Option<RawEntry> {
        let Probe { key, bucket: first } = self.probe(context, word);
        let Range { start, end } = self.partition(context);
        for index in (first.saturating_add(skipped)..end).chain(start..first) {
            let bucket = self.buckets.get(index as usize)?;
            let (exists, entry) = bucket.find(self.shape, key);
            if exists | !bucket.may_have_passed_on(key) {
                return exists.then_some(entry);
            }
        }
        None
    }

    /// `TOP` makes the layout of a bucket a constant, so that its arithmetic folds away.
    #[inline(never)]
    fn match_order<const TOP: bool, V: Pod + Default + Send>(
        mut self,
        window: &mut Window<HashTable<V>>,
        order: u8,
        buffers: &mut Buffers,
    ) {
        self.shape = self.shape.with_top(TOP);
        let Buffers { probes, positions, .. } = buffers;
        let candidates = window.candidates(order);
        let Window { words, lengths, entries, end, .. } = window;
        let [.., shorter, entries] = &mut entries[..usize::from(order)] else { unreachable!("the order is over 1") };
        let context = |position: usize| shorter[previous(position)].context;

        let count = candidates.for_each(|rank, position| {
            probes[rank] = self.probe(context(position), words[position]);
            positions[rank] = position as u16;
        });

        // Each n-gram's own bucket settles nearly all of them.
        for probe in &probes[..count.min(PREFETCH_DISTANCE)] {
            prefetch(self.buckets, probe.bucket as usize);
        }
        for rank in 0..count {
            prefetch(self.buckets, probes[rank + PREFETCH_DISTANCE].bucket as usize);
            let Probe { key, bucket } = probes[rank];
            let position = usize::from(positions[rank]) % WINDOW;
            let Some(bucket) = self.buckets.get(bucket as usize) else { continue };
            let (exists, entry) = bucket.find(self.shape, key);
            let otherwise = select_unpredictable(bucket.may_have_passed_on(key), UNSETTLED, order - 1);
            entries[position] = entry.typed();
            lengths[position] = select_unpredictable(exists, order, otherwise);
        }

        // The rest may have gone on to the buckets after it.
        let count = Positions::equal_to(lengths, *end, UNSETTLED).for_each(|rank, position| {
            let bucket = self.probe(context(position), words[position]).bucket as usize;
            prefetch(self.buckets, bucket + 1);
            prefetch(self.buckets, bucket + 2);
            positions[rank] = position as u16;
        });
        for &position in &positions[..count] {
            let position = usize::from(position) % WINDOW;
            let entry = self.search(context(position), words[position], 1);
            entries[position] = entry.unwrap_or_default().typed();
            lengths[position] = order - 1 + u8::from(entry.is_some());
        }
    }
}

/// The bigrams of a small alphabet, by context id and then word.
struct BigramMatrix {
    alphabet: usize,
    /// Ids are stored plus one, so that zeros mean absence.
    cells: Vec<RawEntry>,
}

impl BigramMatrix {
    fn new(level: &Level, alphabet: usize) -> Self {
        let mut cells: Vec<RawEntry> = bytemuck::zeroed_vec((alphabet + 1) * alphabet);
        for bigram in level.ngrams() {
            if let Some(cell) = cells.get_mut(bigram.context.index() * alphabet + bigram.word.index()) {
                *cell = RawEntry { context: ContextId(bigram.entry.context.0.saturating_add(1)), ..bigram.entry };
            }
        }
        Self { alphabet, cells }
    }

    #[inline(never)]
    fn match_all<V: Pod + Default + Send>(&self, window: &mut Window<HashTable<V>>) {
        let cells = &self.cells[..];
        let alphabet = self.alphabet;
        let candidates = window.candidates(2);
        let [unigrams, bigrams, ..] = &mut window.entries[..] else { unreachable!("the order is over 1") };
        candidates.for_each(|_, position| {
            let context = unigrams[previous(position)].context;
            let cell = cells.get(context.index() * alphabet + window.words[position].index());
            let cell = cell.copied().unwrap_or_default();
            bigrams[position] = RawEntry { context: ContextId(cell.context.0.wrapping_sub(1)), ..cell }.typed();
            window.lengths[position] = 1 + u8::from(cell.context.0 != 0);
        });
    }
}
