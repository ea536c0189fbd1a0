//! A perfect hash function for n-grams, after PTHash (Pibiri and Trani 2021).
//!
//! An n-gram's hash chooses a small group, and the group's *pilot* sends each of its n-grams to a slot of its own. So a
//! look-up has no branch, and finds any length directly, where a language model's table goes from order to order.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

pub(super) const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
const NGRAMS_PER_GROUP: usize = 3;

/// A polynomial in the symbols, so that the hash of any stretch of a text follows from those of two prefixes.
#[inline(always)]
pub(super) fn extend(hash: u64, symbol: u32) -> u64 {
    hash.wrapping_add(u64::from(symbol) + 1).wrapping_mul(MULTIPLIER)
}

/// One of so many places, by the top bits of a hash.
#[inline(always)]
fn place(hash: u64, places: usize) -> usize {
    ((u128::from(hash) * places as u128) >> 64) as usize
}

#[inline(always)]
fn slot_of(hash: u64, pilot: u16, slots: usize) -> usize {
    place((hash ^ u64::from(pilot).wrapping_mul(MULTIPLIER)).wrapping_mul(0xD6E8_FEB8_6659_FD93), slots)
}

/// There must be a pilot. They may be damaged, which gives wrong slots but no panic.
#[derive(Clone, Copy)]
pub(crate) struct PerfectHash<'a> {
    pub pilots: &'a [u16],
    pub slots: usize,
}

/// Where an n-gram would be, and how it is recognised.
#[derive(Clone, Copy, Default)]
pub(crate) struct Probe {
    pub(super) slot: u32,
    pub(super) check: u32,
}

impl PerfectHash<'_> {
    /// Whether its pilots are too many to stay in the cache.
    #[inline(always)]
    pub fn is_large(self) -> bool {
        size_of_val(self.pilots) > 128 << 10
    }

    #[inline(always)]
    pub fn prefetch_pilot(self, hash: u64) {
        crate::cpu::prefetch(self.pilots, place(hash, self.pilots.len()));
    }

    #[inline(always)]
    pub fn probe(self, hash: u64) -> Probe {
        let pilot = self.pilots[place(hash, self.pilots.len())];
        Probe { slot: slot_of(hash, pilot, self.slots) as u32, check: hash as u32 }
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Entry {
    hash: u64,
    value: u32,
}

/// Collects n-grams, since the function is made for all at once.
#[derive(Default)]
pub(crate) struct IndexBuilder {
    entries: Vec<Entry>,
}

/// A function, and the n-grams that it was made for.
pub(super) struct Arrangement {
    pub pilots: Vec<u16>,
    pub slots: usize,
    entries: Vec<Entry>,
}

impl Arrangement {
    /// Each n-gram's place and value.
    pub fn entries(&self) -> impl Iterator<Item = (Probe, u32)> {
        let function = PerfectHash { pilots: &self.pilots, slots: self.slots };
        self.entries.iter().map(move |entry| (function.probe(entry.hash), entry.value))
    }
}

impl IndexBuilder {
    /// The value must not be [`ABSENT`](super::ABSENT). There may be up to 2³¹ n-grams.
    pub fn add(&mut self, ngram: &[u32], value: u32) {
        self.entries.push(Entry { hash: ngram.iter().copied().fold(0, extend), value });
    }

    /// One slot in `empty_share` stays empty, so that the last groups find room.
    pub(super) fn arrange(mut self, empty_share: usize) -> Arrangement {
        self.entries.par_sort_unstable_by_key(|entry| (entry.hash, entry.value));
        self.entries.dedup_by_key(|entry| entry.hash);
        let mut slots = self.entries.len() + self.entries.len() / (empty_share - 1) + empty_share;
        loop {
            match self.find_pilots(slots) {
                Some(pilots) => return Arrangement { pilots, slots, entries: self.entries },
                None => slots += slots / empty_share,
            }
        }
    }

    /// Nothing if some group has no pilot that fits, which is next to impossible.
    fn find_pilots(&self, slot_count: usize) -> Option<Vec<u16>> {
        let mut pilots = vec![0; self.entries.len() / NGRAMS_PER_GROUP + 1];
        let group_count = pilots.len();
        let groups = self.entries.chunk_by(|a, b| place(a.hash, group_count) == place(b.hash, group_count));
        // A bit for each slot, since that stays in the cache.
        let mut taken = vec![0_u64; slot_count.div_ceil(64)];
        let mut chosen = Vec::new();
        // Large groups are the hardest to fit, so they go first.
        for group in groups.sorted_by_key(|group| Reverse(group.len())) {
            let fits = |&pilot: &u16| {
                chosen.clear();
                group.iter().map(|entry| slot_of(entry.hash, pilot, slot_count)).all(|slot| {
                    let is_free = taken[slot / 64] >> (slot % 64) & 1 == 0 && !chosen.contains(&slot);
                    chosen.push(slot);
                    is_free
                })
            };
            pilots[place(group[0].hash, group_count)] = (0..=u16::MAX).find(fits)?;
            for &slot in &chosen {
                taken[slot / 64] |= 1 << (slot % 64);
            }
        }
        Some(pilots)
    }
}
