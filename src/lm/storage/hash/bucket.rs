//! Where an n-gram lies: its partition, its key, and its bucket of one cache line.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use wide::u32x4;

use super::RawEntry;
use crate::lm::storage::{ContextId, WordId};

/// No key has all its word bits set, because ids stop short of that.
const EMPTY: u32 = u32::MAX;
const OVERFLOW_LANE: usize = 15;
const ID_LANE: usize = 5;
/// The average size that partitions aim for: one is filled within a core's cache.
const PARTITION_ENTRIES: u64 = 1 << 13;

/// Keys, then ids, then values. The last lane has a bit set for each key that found the bucket
/// full and went on to the next, so a look-up that fails rarely has to follow.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Bucket([u32; 16]);

/// The shape of the table for one order above the first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Shape {
    word_bits: u32,
    /// The low bits of a context's id go into the key; the rest number its partition.
    context_bits: u32,
    /// The top order stores no ids, which makes room for more n-grams.
    top: bool,
}

impl Shape {
    pub fn new(word_bits: u32, contexts: u64, entries: u64, top: bool) -> Self {
        let contexts_per_partition = (PARTITION_ENTRIES * contexts / entries.max(1)).max(1);
        Self { word_bits, context_bits: contexts_per_partition.ilog2().min(32 - word_bits), top }
    }

    pub fn is_top(&self) -> bool {
        self.top
    }

    #[inline(always)]
    pub fn with_top(self, top: bool) -> Self {
        Self { top, ..self }
    }

    pub fn is_valid(&self) -> bool {
        (1..32).contains(&self.word_bits) && self.context_bits <= 32 - self.word_bits
    }

    #[inline(always)]
    fn slots(&self) -> usize {
        if self.top { 7 } else { 5 }
    }

    #[inline(always)]
    fn value_lane(&self) -> usize {
        if self.top { 7 } else { 10 }
    }

    /// The first bucket of a partition, given the n-grams before it. Buckets end up four fifths
    /// full, and every partition gets at least one.
    pub fn first_bucket(&self, partition: usize, entries_before: u64) -> u64 {
        entries_before * 5 / (4 * self.slots() as u64) + partition as u64
    }

    #[inline(always)]
    pub fn partition(&self, context: ContextId) -> usize {
        (context.0 >> self.context_bits) as usize
    }

    #[inline(always)]
    pub fn key(&self, context: ContextId, word: WordId) -> u32 {
        let within_partition = context.0 & ((1 << self.context_bits) - 1);
        within_partition << self.word_bits | word.0
    }

    /// The context and word that a key stands for.
    pub fn split_key(&self, partition: usize, key: u32) -> (ContextId, WordId) {
        let context = (partition as u32) << self.context_bits | key >> self.word_bits;
        let word = key & ((1 << self.word_bits) - 1);
        (ContextId(context), WordId(word))
    }
}

/// The bucket that a key tries first, out of so many.
#[inline(always)]
pub(super) fn home(key: u32, buckets: u32) -> u32 {
    // The top half of a key times an odd constant is a universal hash (Dietzfelbinger et al. 1997).
    let hash = u64::from(key).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    ((hash * u64::from(buckets)) >> 32) as u32
}

#[inline(always)]
fn overflow_bit(key: u32) -> u32 {
    1 << (key.wrapping_mul(0x85EB_CA6B) >> 27)
}

impl Bucket {
    pub fn empty(shape: Shape) -> Self {
        Self(std::array::from_fn(|lane| if lane < shape.slots() { EMPTY } else { 0 }))
    }

    /// Fills the next slot, counted by `used`, or notes that the key went on to the next bucket.
    #[inline(always)]
    pub fn insert(&mut self, shape: Shape, used: &mut u8, key: u32, entry: RawEntry) -> bool {
        let slot = usize::from(*used);
        if slot == shape.slots() {
            self.0[OVERFLOW_LANE] |= overflow_bit(key);
            return false;
        }
        *used += 1;
        self.0[slot] = key;
        self.0[shape.value_lane() + slot] = entry.value;
        if !shape.top {
            self.0[ID_LANE + slot] = entry.context.0;
        }
        true
    }

    /// Whether the key is here, and its data; that is meaningless if it is not.
    #[inline(always)]
    pub fn find(&self, shape: Shape, key: u32) -> (bool, RawEntry) {
        let (quarters, _) = self.0.as_chunks::<4>();
        let matches = |quarter: usize| u32x4::from_array(quarters[quarter]).simd_eq(u32x4::splat(key)).to_bitmask();
        let slots = (matches(0) | matches(1) << 4) & ((1 << shape.slots()) - 1);
        // With no match this is a slot past the last, which keeps the work free of branches.
        let slot = (slots | 1 << 8).trailing_zeros() as usize;
        (slots != 0, self.entry(shape, slot))
    }

    #[inline(always)]
    pub fn may_have_passed_on(&self, key: u32) -> bool {
        self.0[OVERFLOW_LANE] & overflow_bit(key) != 0
    }

    /// Visits the words that follow a context of this bucket's partition.
    #[inline(always)]
    pub fn for_each_successor(&self, shape: Shape, context: ContextId, mut visit: impl FnMut(WordId, RawEntry)) {
        let word_mask = (1 << shape.word_bits) - 1;
        let (quarters, _) = self.0.as_chunks::<4>();
        let wanted = u32x4::splat(shape.key(context, WordId(word_mask)));
        let matches = |quarter: usize| {
            (u32x4::from_array(quarters[quarter]) | u32x4::splat(word_mask)).simd_eq(wanted).to_bitmask()
        };
        let mut slots = (matches(0) | matches(1) << 4) & ((1 << shape.slots()) - 1);
        while slots != 0 {
            let slot = slots.trailing_zeros() as usize;
            slots &= slots - 1;
            if self.0[slot] != EMPTY {
                visit(WordId(self.0[slot] & word_mask), self.entry(shape, slot));
            }
        }
    }

    pub fn entries(&self, shape: Shape) -> impl Iterator<Item = (u32, RawEntry)> {
        (0..shape.slots())
            .take_while(|&slot| self.0[slot] != EMPTY)
            .map(move |slot| (self.0[slot], self.entry(shape, slot)))
    }

    #[inline(always)]
    fn entry(&self, shape: Shape, slot: usize) -> RawEntry {
        RawEntry {
            context: if shape.top { ContextId::DEAD_END } else { ContextId(self.0[(ID_LANE + slot) % 16]) },
            value: self.0[(shape.value_lane() + slot) % 16],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_back_its_context_and_word() {
        let shape = Shape::new(20, 5_000_000, 9_000_000, false);
        for (context, word) in [(0, 0), (4_999_999, (1 << 20) - 2), (4096, 1)] {
            let ngram = (ContextId(context), WordId(word));
            assert_eq!(shape.split_key(shape.partition(ngram.0), shape.key(ngram.0, ngram.1)), ngram);
        }
    }

    #[test]
    fn a_full_bucket_remembers_that_it_passed_a_key_on() {
        for (is_top, slots) in [(false, 5), (true, 7)] {
            let shape = Shape::new(8, 10, 10, is_top);
            let entry = |key| RawEntry { context: ContextId(if is_top { 0 } else { key + 1 }), value: key + 100 };
            let mut bucket = Bucket::empty(shape);
            let mut used = 0;
            for key in 0..slots {
                assert!(bucket.insert(shape, &mut used, key, entry(key)));
            }
            assert!(!bucket.may_have_passed_on(slots));
            assert!(!bucket.insert(shape, &mut used, slots, entry(slots)));
            assert!(bucket.may_have_passed_on(slots) && !bucket.find(shape, slots).0);
            assert!((0..slots).all(|key| bucket.find(shape, key) == (true, entry(key))));
        }
    }
}
