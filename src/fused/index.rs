//! A hash table from n-grams of two symbols or more to numbers.
//!
//! Any length is found directly, where a language model's table goes from order to order. For that it keeps only a
//! hash of each n-gram, and takes about one absent n-gram in a billion for another.

use crate::cpu::prefetch;
use crate::lm::{Bucket, Positions, WINDOW};

/// What a look-up gives for an n-gram that is not there.
pub(crate) const ABSENT: u32 = 0;

/// How many look-ups ahead memory is asked for.
const PREFETCH_DISTANCE: usize = 32;
/// No n-gram is longer.
const HISTORY: usize = 8;
const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// A polynomial in the symbols, so that the hash of any stretch of a text follows from those of two prefixes.
#[inline(always)]
fn extend(hash: u64, symbol: u32) -> u64 {
    hash.wrapping_mul(MULTIPLIER).wrapping_add(u64::from(symbol) + 1)
}

/// Where the search for an n-gram starts, and how it is recognised.
#[derive(Clone, Copy, Default)]
struct Probe {
    bucket: u32,
    check: u32,
}

impl Probe {
    #[inline(always)]
    fn new(hash: u64, buckets: usize) -> Self {
        let mixed = (hash ^ hash >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        Self { bucket: (((mixed >> 32) * buckets as u64) >> 32) as u32, check: mixed as u32 }
    }
}

/// Collects n-grams, since the size of the table depends on their number.
#[derive(Default)]
pub(crate) struct IndexBuilder {
    hashes: Vec<u64>,
    values: Vec<u32>,
}

impl IndexBuilder {
    /// The value must not be [`ABSENT`].
    pub fn add(&mut self, ngram: &[u32], value: u32) {
        self.hashes.push(ngram.iter().copied().fold(0, extend));
        self.values.push(value);
    }

    pub fn finish(self) -> Vec<Bucket> {
        // With four of its seven slots in use on average, a bucket rarely passes an n-gram on.
        let count = self.hashes.len() / 4 + 1;
        let mut buckets = vec![Bucket::plain(); count];
        let mut used = vec![0; count];
        for (index, (&hash, &value)) in self.hashes.iter().zip(&self.values).enumerate() {
            if let Some(&ahead) = self.hashes.get(index + PREFETCH_DISTANCE) {
                prefetch(&buckets, Probe::new(ahead, count).bucket as usize);
            }
            let probe = Probe::new(hash, count);
            let mut at = probe.bucket as usize;
            while !buckets[at].insert_value(&mut used[at], probe.check, value) {
                at = (at + 1) % count;
            }
        }
        buckets
    }
}

/// One thread's working memory for look-ups.
pub(crate) struct Probes {
    /// The hash of the text up to each position of a window, and up to the [`HISTORY`] before it.
    prefixes: Box<[u64; HISTORY + WINDOW]>,
    /// Longer than a window, so that prefetching can run past the last.
    probes: Box<[Probe; WINDOW + PREFETCH_DISTANCE]>,
    /// The position of each probe in the window.
    positions: Box<[u16; WINDOW]>,
}

impl Default for Probes {
    fn default() -> Self {
        Self {
            prefixes: Box::new([0; HISTORY + WINDOW]),
            probes: Box::new([Probe::default(); WINDOW + PREFETCH_DISTANCE]),
            positions: Box::new([0; WINDOW]),
        }
    }
}

/// There must be at least one bucket. The buckets may be damaged, which gives wrong values but no panic.
#[derive(Clone, Copy)]
pub(crate) struct NgramIndex<'a>(pub &'a [Bucket]);

impl NgramIndex<'_> {
    /// Sets each value to that of the n-gram of this length which ends at the same position of `text`.
    pub fn find_all(self, text: &[u32], length: usize, values: &mut [u32], probes: &mut Probes) {
        self.for_each_window(text, length, values, probes, |_, _, _| {});
    }

    /// The same for the longest n-gram up to `order`. Where there is none of two symbols, `unigram` is asked.
    pub fn find_longest(
        self,
        text: &[u32],
        order: usize,
        values: &mut [u32],
        probes: &mut Probes,
        unigram: impl Fn(u32) -> u32,
    ) {
        self.for_each_window(text, order, values, probes, |symbols, values, probes| {
            for length in (2..order).rev() {
                self.find_where_absent(length, values, probes);
            }
            absent(values).for_each(|_, position| values[position] = unigram(symbols[position]));
        });
    }

    /// Finds the n-grams of one length a window at a time, and gives `finish` each window's symbols and values.
    #[inline(always)]
    fn for_each_window(
        self,
        text: &[u32],
        length: usize,
        values: &mut [u32],
        probes: &mut Probes,
        mut finish: impl FnMut(&[u32], &mut [u32], &mut Probes),
    ) {
        // An n-gram that would start before the text gets a hash of no meaning.
        probes.prefixes[WINDOW..].fill(MULTIPLIER);
        for (symbols, values) in text.chunks(WINDOW).zip(values.chunks_mut(WINDOW)) {
            probes.prefixes.copy_within(WINDOW.., 0);
            self.find_everywhere(symbols, length, values, probes);
            finish(symbols, values, probes);
        }
    }

    #[inline(never)]
    fn find_everywhere(self, symbols: &[u32], length: usize, values: &mut [u32], buffers: &mut Probes) {
        let Probes { prefixes, probes, .. } = buffers;
        let length = length.min(HISTORY);
        let power = MULTIPLIER.wrapping_pow(length as u32);
        let mut hash = prefixes[HISTORY - 1];
        // Each look-up lags behind its hash, so that the arithmetic is done while memory is on its way.
        for (position, &symbol) in symbols.iter().enumerate().take(WINDOW) {
            hash = extend(hash, symbol);
            prefixes[HISTORY + position] = hash;
            let before = prefixes[HISTORY + position - length];
            probes[position] = Probe::new(hash.wrapping_sub(before.wrapping_mul(power)), self.0.len());
            prefetch(self.0, probes[position].bucket as usize);
            if let Some(due) = position.checked_sub(PREFETCH_DISTANCE) {
                values[due] = self.find(probes[due]);
            }
        }
        for due in symbols.len().saturating_sub(PREFETCH_DISTANCE)..symbols.len() {
            values[due] = self.find(probes[due]);
        }
    }

    #[inline(never)]
    fn find_where_absent(self, length: usize, values: &mut [u32], buffers: &mut Probes) {
        let Probes { prefixes, probes, positions } = buffers;
        let length = length.min(HISTORY);
        let power = MULTIPLIER.wrapping_pow(length as u32);
        let count = absent(values).for_each(|rank, position| {
            let before = prefixes[HISTORY + position - length];
            let hash = prefixes[HISTORY + position].wrapping_sub(before.wrapping_mul(power));
            probes[rank] = Probe::new(hash, self.0.len());
            positions[rank] = position as u16;
        });
        self.prefetch_first(&probes[..count]);
        for rank in 0..count {
            prefetch(self.0, probes[rank + PREFETCH_DISTANCE].bucket as usize);
            values[usize::from(positions[rank])] = self.find(probes[rank]);
        }
    }

    #[inline(always)]
    fn prefetch_first(self, probes: &[Probe]) {
        for probe in probes.iter().take(PREFETCH_DISTANCE) {
            prefetch(self.0, probe.bucket as usize);
        }
    }

    #[inline(always)]
    fn find(self, probe: Probe) -> u32 {
        let bucket = &self.0[probe.bucket as usize];
        let value = bucket.value(probe.check);
        // The rare condition comes first, since the other cannot be predicted.
        if bucket.may_have_passed_on(probe.check) { self.find_further(probe) } else { value }
    }

    #[cold]
    #[inline(never)]
    fn find_further(self, probe: Probe) -> u32 {
        let (before, after) = self.0.split_at(probe.bucket as usize);
        for bucket in after.iter().chain(before) {
            let value = bucket.value(probe.check);
            if value != ABSENT || !bucket.may_have_passed_on(probe.check) {
                return value;
            }
        }
        ABSENT
    }
}

/// The positions of a window that have no value yet.
#[inline(always)]
fn absent(values: &[u32]) -> Positions {
    let mut flags = [0; WINDOW];
    for (flag, &value) in flags.iter_mut().zip(values) {
        *flag = u8::from(value == ABSENT);
    }
    Positions::equal_to(&flags, values.len(), 1)
}
