//! The second pass: every n-gram of the top order as one number, dealt out to shards.

use std::sync::Arc;

use super::tokens::{Tag, Tokens};
use crate::cpu::prefetch;
use crate::error::Result;
use crate::lm::pipeline::packed::{Packed, bits_for, with_limbs};
use crate::lm::pipeline::sort::{Scatter, Shards, Sorter};
use crate::parallel;
use crate::store::{Scratch, SpillBuffer};
use crate::text::BEGIN;

const MAX_SHARDS: usize = 512;
const MIN_COUNT_BITS: u32 = 7;
/// The most that each thread spends on merging repeats before they are stored.
const MERGER_BYTES: usize = 8 << 20;
const PREFETCH_DISTANCE: usize = 24;

/// A record holds, from the top: the context backwards, padded with `<s>`; then, in the lowest
/// limb, the word, the class, the fold and a count. An n-gram may have several records.
#[derive(Clone, Copy)]
pub(super) struct RecordLayout {
    pub order: usize,
    pub word_bits: u32,
    class_bits: u32,
    fold_bits: u32,
    count_bits: u32,
}

impl RecordLayout {
    fn new(order: usize, symbols: usize, highest: Tag) -> Self {
        let class_bits = bits_for(highest.class.into());
        let fold_bits = bits_for(highest.fold.into());
        let mut layout =
            Self { order, word_bits: bits_for(symbols), class_bits, fold_bits, count_bits: MIN_COUNT_BITS };
        let spare = with_limbs!(layout.bits(), W => 64 * W as u32) - layout.bits();
        layout.count_bits = (MIN_COUNT_BITS + spare).min(64 - layout.word_bits - class_bits - fold_bits).min(32);
        layout
    }

    pub fn bits(&self) -> u32 {
        self.order as u32 * self.word_bits + self.class_bits + self.fold_bits + self.count_bits
    }

    #[inline(always)]
    fn tail(&self, word: u32, tag: Tag) -> u64 {
        ((u64::from(word) << self.class_bits | u64::from(tag.class)) << self.fold_bits | u64::from(tag.fold))
            << self.count_bits
    }

    /// The word, tag and count in a record's lowest limb.
    #[inline(always)]
    pub fn split(&self, mut tail: u64) -> (u32, Tag, u32) {
        let [count, fold, class, word] =
            [self.count_bits, self.fold_bits, self.class_bits, self.word_bits].map(|bits| {
                let field = tail & ((1 << bits) - 1);
                tail >>= bits;
                field as u32
            });
        (word, Tag { class: class as u16, fold: fold as u16 }, count)
    }
}

/// Clones share the buffers. A shard is freed when the last clone has counted it.
#[derive(Clone)]
pub(crate) struct Records {
    pub(super) layout: RecordLayout,
    pub(super) symbols: usize,
    pub(super) classes: usize,
    pub(super) shards: Arc<Shards>,
    pub(super) buffers: Vec<Arc<Vec<SpillBuffer>>>,
    pub(super) scratch: Arc<Scratch>,
}

impl Records {
    /// Uses up the chunks of `tokens`.
    pub fn gather(tokens: &mut Tokens, order: usize) -> Result<Self> {
        let scratch = tokens.scratch.clone();
        let symbols = tokens.symbols.len();
        let layout = RecordLayout::new(order, symbols, tokens.highest);
        let workers = scratch.workers(MERGER_BYTES / 2);
        // Without contexts, the top of a record is not a word to shard by.
        let shards = Shards::new(&tokens.frequencies, if order == 1 { 1 } else { MAX_SHARDS }, workers, &scratch);
        let buffers = with_limbs!(layout.bits(), W => scatter::<W>(tokens, layout, &shards, workers))?;
        Ok(Self {
            layout,
            symbols,
            classes: usize::from(tokens.highest.class) + 1,
            shards: Arc::new(shards),
            buffers: buffers.into_iter().map(Arc::new).collect(),
            scratch,
        })
    }

    /// Sorts the shards now, for records that will be counted more than once.
    pub fn presort(&mut self) -> Result<()> {
        with_limbs!(self.layout.bits(), W => self.sort_shards::<W>())
    }

    fn sort_shards<const W: usize>(&mut self) -> Result<()> {
        let workers = self.scratch.workers(1 << 20);
        let mut sorters: Vec<_> = (0..workers).map(|_| Sorter::<W>::new(workers, &self.scratch)).collect();
        parallel::in_order(
            std::mem::take(&mut self.buffers).into_iter().map(Ok),
            &mut sorters,
            |sorter, buffers| sorter.sort_to_buffer(&buffers),
            |sorted| {
                self.buffers.push(Arc::new(vec![sorted]));
                Ok(())
            },
        )
    }
}

/// The records of each shard.
fn scatter<const W: usize>(
    tokens: &mut Tokens,
    layout: RecordLayout,
    shards: &Shards,
    workers: usize,
) -> Result<Vec<Vec<SpillBuffer>>> {
    let scratch = &tokens.scratch;
    let total = tokens.frequencies.iter().sum::<u64>() as usize;
    let cache_bytes = MERGER_BYTES.min(scratch.working_bytes() / workers).min(2 * total);
    let new_merger = |_| Merger::<W>::new(layout, cache_bytes, Scatter::new(shards, layout.word_bits, scratch));
    let mut mergers: Vec<_> = (0..workers).map(new_merger).collect();
    let chunks = tokens.chunks.drain(..).map(Ok);
    parallel::in_order(chunks, &mut mergers, |merger, chunk| chunk.read(|tag, ids| merger.add(tag, ids)), Ok)?;
    Scatter::gather(mergers.into_iter().map(Merger::finish))
}

/// Makes records and merges repeats in a cache on their way to the shards. With characters, most
/// n-grams are repeats.
struct Merger<'a, const W: usize> {
    layout: RecordLayout,
    context: Packed<W>,
    /// Each slot is zero or holds a record.
    cache: Vec<Packed<W>>,
    fresh: Vec<(Packed<W>, usize)>,
    evicted: Vec<Packed<W>>,
    scatter: Scatter<'a, W>,
}

impl<'a, const W: usize> Merger<'a, W> {
    fn new(layout: RecordLayout, bytes: usize, scatter: Scatter<'a, W>) -> Self {
        let cache = bytemuck::zeroed_vec((bytes / size_of::<Packed<W>>() / 2 + 1).next_power_of_two());
        Self { layout, context: Packed::ZERO, cache, fresh: Vec::new(), evicted: Vec::new(), scatter }
    }

    fn add(&mut self, tag: Tag, ids: &[u32]) {
        self.make_records(tag, ids);
        let count_mask = (1 << self.layout.count_bits) - 1;
        let key_mask = Packed::top_mask(64 * W as u32 - self.layout.count_bits);
        self.evicted.resize(self.evicted.len().max(self.fresh.len()), Packed::ZERO);
        let cache = &mut self.cache[..];
        let evicted = &mut self.evicted[..];
        let mut evictions = 0;
        for (index, &(key, slot)) in self.fresh.iter().enumerate() {
            if let Some(&(_, ahead)) = self.fresh.get(index + PREFETCH_DISTANCE) {
                prefetch(cache, ahead);
            }
            let held = cache[slot];
            let count = held.tail() & count_mask;
            let merges = (held.and(&key_mask) == key) & (count < count_mask);
            cache[slot] = key.with_tail(count * u64::from(merges) + 1);
            evicted[evictions] = held;
            evictions += usize::from(!merges & (count != 0));
        }
        for &record in evicted[..evictions].iter() {
            self.scatter.push(record);
        }
    }

    fn make_records(&mut self, tag: Tag, ids: &[u32]) {
        let layout = self.layout;
        let slot_mask = self.cache.len() - 1;
        let context_mask = Packed::top_mask((layout.order as u32 - 1) * layout.word_bits);
        let opening = (1..layout.order).fold(Packed::ZERO, |context, _| context.prepend(BEGIN, layout.word_bits));
        let mut context = self.context;
        self.fresh.clear();
        for (index, sentence) in ids.split(|&id| id == BEGIN).enumerate() {
            if index > 0 {
                context = opening;
            }
            self.fresh.extend(sentence.iter().map(|&word| {
                let key = context.with_tail(layout.tail(word, tag));
                context = context.prepend(word, layout.word_bits).and(&context_mask);
                (key, (key.quick_hash() >> 24) as usize & slot_mask)
            }));
        }
        self.context = context;
    }

    fn finish(mut self) -> Scatter<'a, W> {
        for &record in self.cache.iter().filter(|&&record| record != Packed::ZERO) {
            self.scatter.push(record);
        }
        self.scatter
    }
}
