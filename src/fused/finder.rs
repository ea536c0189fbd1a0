//! Finds the n-grams of a text in an index, a window at a time, so that the cache misses of its look-ups overlap.

use itertools::izip;

use super::index::{ABSENT, Index};
use super::perfect_hash::{MULTIPLIER, Probe, extend};
use crate::lm::{Positions, WINDOW};

/// How many look-ups ahead memory is asked for.
const PREFETCH_DISTANCE: usize = 48;
/// No n-gram is longer.
const HISTORY: usize = 8;

/// One thread's means of looking n-grams up.
pub(crate) struct Finder<I> {
    index: I,
    /// The hash of the text up to each position of a window, and up to the [`HISTORY`] before it.
    prefixes: Box<[u64; HISTORY + WINDOW]>,
    /// Longer than a window, so that prefetching can run past the last.
    probes: Box<[Probe; WINDOW + PREFETCH_DISTANCE]>,
    /// The position of each probe, where not all positions have one.
    positions: Box<[u16; WINDOW]>,
}

impl<I: Index> Finder<I> {
    pub fn new(index: I) -> Self {
        Self {
            index,
            prefixes: Box::new([0; HISTORY + WINDOW]),
            probes: Box::new([Probe::default(); WINDOW + PREFETCH_DISTANCE]),
            positions: Box::new([0; WINDOW]),
        }
    }

    /// Sets each value to that of the n-gram of this length which ends at the same position of `text`.
    pub fn find_all(&mut self, text: &[u32], length: usize, values: &mut [u32]) {
        self.start_text();
        for (symbols, values) in text.chunks(WINDOW).zip(values.chunks_mut(WINDOW)) {
            self.find_everywhere(symbols, length, values);
        }
    }

    /// The same for the longest n-gram up to `order`.
    pub fn find_longest(&mut self, text: &[u32], order: usize, values: &mut [u32]) {
        self.start_text();
        for (symbols, values) in text.chunks(WINDOW).zip(values.chunks_mut(WINDOW)) {
            self.find_everywhere(symbols, order, values);
            for length in (1..order).rev() {
                self.find_where_absent(length, values);
            }
        }
    }

    /// An n-gram that would start before the text gets a hash of no meaning.
    fn start_text(&mut self) {
        self.prefixes[WINDOW..].fill(MULTIPLIER);
    }

    /// Goes on from the last window, which must have been full.
    #[inline(never)]
    fn find_everywhere(&mut self, symbols: &[u32], length: usize, values: &mut [u32]) {
        let index = self.index;
        let prefixes = &mut *self.prefixes;
        prefixes.copy_within(WINDOW.., 0);
        if index.function().is_large() {
            for_each_hash(prefixes, symbols, length, |_, hash| index.function().prefetch_pilot(hash));
        }
        for_each_hash(prefixes, symbols, length, |position, hash| self.probes[position] = index.probe(hash));
        self.prefetch_first(symbols.len());
        for (value, &probe, &ahead) in izip!(values, &self.probes[..], &self.probes[PREFETCH_DISTANCE..]) {
            index.prefetch(ahead);
            *value = index.find(probe);
        }
    }

    #[inline(never)]
    fn find_where_absent(&mut self, length: usize, values: &mut [u32]) {
        let index = self.index;
        let Self { prefixes, probes, positions, .. } = self;
        let length = length.min(HISTORY);
        let power = MULTIPLIER.wrapping_pow(length as u32);
        let count = absent(values).for_each(|rank, position| {
            let before = prefixes[HISTORY + position - length];
            probes[rank] = index.probe(prefixes[HISTORY + position].wrapping_sub(before.wrapping_mul(power)));
            positions[rank] = position as u16;
        });
        self.prefetch_first(count);
        let positions = &self.positions[..count];
        for (&position, &probe, &ahead) in izip!(positions, &self.probes[..], &self.probes[PREFETCH_DISTANCE..]) {
            index.prefetch(ahead);
            values[usize::from(position)] = index.find(probe);
        }
    }

    #[inline(always)]
    fn prefetch_first(&self, count: usize) {
        for &probe in &self.probes[..count.min(PREFETCH_DISTANCE)] {
            self.index.prefetch(probe);
        }
    }
}

/// Fills in a window's prefixes, and visits the hash of the n-gram of this length at each position.
#[inline(always)]
fn for_each_hash(
    prefixes: &mut [u64; HISTORY + WINDOW],
    symbols: &[u32],
    length: usize,
    mut visit: impl FnMut(usize, u64),
) {
    let length = length.min(HISTORY);
    let power = MULTIPLIER.wrapping_pow(length as u32);
    let mut hash = prefixes[HISTORY - 1];
    for (position, &symbol) in symbols.iter().enumerate().take(WINDOW) {
        let before = prefixes[HISTORY + position - length];
        hash = extend(hash, symbol);
        prefixes[HISTORY + position] = hash;
        visit(position, hash.wrapping_sub(before.wrapping_mul(power)));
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
