//! A hash index over a saved vocabulary.
//!
//! A walk through the transducer costs some hundreds of nanoseconds and cannot be prefetched. A
//! cache in front of it does little for short jobs or for languages with many word forms, so the
//! file holds this index too, and scoring reads only the index.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_128;

use super::hashed::mix;
use super::{Lookup, UNKNOWN};
use crate::cpu::prefetch;

/// How many bytes [`Key::of_padded`] reads, whatever the word's length.
const READ_BYTES: usize = 16;
const INLINE_BYTES: usize = 12;

/// A short word itself, padded with zeros. For a longer one, or one with a zero of its own, as ARPA
/// allows, a zero byte and 88 bits of its hash.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Key(u64, u32);

impl Key {
    fn of(word: &[u8]) -> Self {
        if word.len() > INLINE_BYTES || word.contains(&0) {
            return Self::from_bits(xxh3_128(word) << 8 | 0x100);
        }
        let mut bytes = [0; 16];
        bytes[..word.len()].copy_from_slice(word);
        Self::from_bits(u128::from_le_bytes(bytes))
    }

    /// The same as [`of`](Self::of) for `text[..length]`, without a copy of varying length. A word
    /// with a zero byte must be all of `text`.
    #[inline(always)]
    fn of_padded(text: &[u8], length: usize) -> Self {
        match text.first_chunk::<READ_BYTES>() {
            Some(&bytes) if length <= INLINE_BYTES => {
                Self::from_bits(u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1))
            }
            _ => Self::of(&text[..length]),
        }
    }

    #[inline(always)]
    fn from_bits(bits: u128) -> Self {
        Self(bits as u64, (bits >> 64) as u32)
    }

    #[inline(always)]
    fn home(self, buckets: usize) -> usize {
        let hash = mix(self.0, self.1.into());
        ((u128::from(hash) * buckets as u128) >> 64) as usize
    }
}

/// An empty slot has the id [`UNKNOWN`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: Key,
    id: u32,
}

/// Fills from the front. A word that finds it full goes on to the next.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Bucket([Slot; 4]);

/// There must be at least one bucket.
pub(crate) struct WordIndex<'a>(pub &'a [Bucket]);

impl WordIndex<'_> {
    /// No id may be 0.
    pub fn build<'a>(words: impl Iterator<Item = (&'a [u8], u32)> + Clone) -> Vec<Bucket> {
        let mut buckets: Vec<Bucket> = bytemuck::zeroed_vec(words.clone().count() / 2 + 1);
        for (word, id) in words {
            let key = Key::of(word);
            let mut at = key.home(buckets.len());
            while buckets[at].0[3].id != UNKNOWN {
                at = (at + 1) % buckets.len();
            }
            let used = buckets[at].0.iter().filter(|slot| slot.id != UNKNOWN).count();
            buckets[at].0[used] = Slot { key, id };
        }
        buckets
    }
}

impl Lookup for WordIndex<'_> {
    type Search = (Key, u32);

    #[inline(always)]
    fn start(&self, text: &[u8], length: usize) -> Self::Search {
        let key = Key::of_padded(text, length);
        let home = key.home(self.0.len());
        prefetch(self.0, home);
        (key, home as u32)
    }

    #[inline(always)]
    fn finish(&self, (key, home): Self::Search) -> u32 {
        let buckets = self.0;
        let mut at = home as usize;
        for _ in 0..buckets.len() {
            let Bucket(slots) = &buckets[at];
            let mut id = UNKNOWN;
            for slot in slots {
                let difference = (slot.key.0 ^ key.0) | u64::from(slot.key.1 ^ key.1);
                id = std::hint::select_unpredictable(difference == 0, slot.id, id);
            }
            if (id != UNKNOWN) | (slots[3].id == UNKNOWN) {
                return id;
            }
            at = if at + 1 == buckets.len() { 0 } else { at + 1 };
        }
        UNKNOWN
    }
}
