//! Finds the n-grams of a text, a few thousand positions and one order at a time.
//!
//! The look-ups of one order do not depend on each other, so their cache misses overlap. The
//! loops avoid branches, because whether an n-gram exists cannot be predicted.

use std::hint::select_unpredictable;

use super::bucket::home;
use super::positions::{Positions, WINDOW};
use super::reader::{Level, Table};
use super::{ABSENT, Found};
use crate::prefetch::prefetch;
use crate::text::{BEGIN, UNKNOWN};

const PREFETCH_DISTANCE: usize = 32;
/// In place of a length: the n-gram may be in a later bucket.
const UNSETTLED: u8 = 0x80;

#[derive(Clone, Copy, Default)]
struct Probe {
    key: u32,
    bucket: u32,
}

/// The n-grams that end at each position of a window.
pub(in crate::lm) struct Matches {
    /// Positions before this one repeat the end of the last window, as context.
    pub start: usize,
    pub end: usize,
    /// Where position 0 lies in the whole text.
    pub offset: usize,
    /// With [`UNKNOWN`] for words that the table lacks.
    pub words: [u32; WINDOW],
    /// The length of the longest n-gram.
    pub lengths: [u8; WINDOW],
    /// The positions other than `<s>`.
    pub tokens: Positions,
    /// By order, the positions at which an n-gram of that order ends.
    pub matched: Vec<Positions>,
    /// By order, then by position. Meaningful up to each position's length.
    pub found: Vec<[Found; WINDOW]>,
}

pub(in crate::lm) struct Matcher<'a> {
    pub table: Table<'a>,
    matches: Box<Matches>,
    probes: Box<Probes>,
}

struct Probes {
    /// Longer than a window, so that prefetching can run past the last probe.
    list: [Probe; WINDOW + PREFETCH_DISTANCE],
    positions: [u16; WINDOW],
}

impl<'a> Matcher<'a> {
    pub fn new(table: Table<'a>) -> Self {
        let matches = Box::new(Matches {
            start: 0,
            end: 0,
            offset: 0,
            words: [0; WINDOW],
            lengths: [0; WINDOW],
            tokens: Positions::default(),
            matched: vec![Positions::default(); table.order()],
            found: vec![[Found::default(); WINDOW]; table.order()],
        });
        let probes = Box::new(Probes { list: [Probe::default(); WINDOW + PREFETCH_DISTANCE], positions: [0; WINDOW] });
        Self { table, matches, probes }
    }

    /// Matches `text`, which is sentences that each open with `<s>`, and visits each window.
    pub fn run(&mut self, text: &[u32], mut visit: impl FnMut(&Table<'a>, &Matches)) {
        // Even a unigram model shows the word before a window.
        let overlap = (self.table.order() - 1).max(1);
        let mut done = 0;
        while done < text.len() {
            let offset = done.saturating_sub(overlap);
            let window = &text[offset..text.len().min(offset + WINDOW)];
            (self.matches.offset, self.matches.start, self.matches.end) = (offset, done - offset, window.len());
            self.matches.match_unigrams(self.table.unigrams, window);
            for (&level, order) in self.table.levels.iter().zip(2..) {
                // With the layout a constant, its arithmetic folds away.
                match level.shape.is_top() {
                    true => self.matches.match_order::<true>(level, order, &mut self.probes),
                    false => self.matches.match_order::<false>(level, order, &mut self.probes),
                }
            }
            visit(&self.table, &self.matches);
            done = offset + window.len();
        }
    }
}

impl Matches {
    #[inline(never)]
    fn match_unigrams(&mut self, unigrams: &[Found], window: &[u32]) {
        let (found, unknown) = (&mut self.found[0], unigrams[UNKNOWN as usize]);
        for (position, &word) in window.iter().enumerate().take(WINDOW) {
            prefetch(unigrams, window.get(position + PREFETCH_DISTANCE).map_or(0, |&ahead| ahead as usize));
            (self.words[position], found[position]) = match unigrams.get(word as usize) {
                Some(&unigram) if unigram.id != ABSENT => (word, unigram),
                _ => (UNKNOWN, unknown),
            };
            self.lengths[position] = u8::from(word != BEGIN);
        }
        self.tokens = Positions::equal_to(&self.lengths, self.end, 1);
        self.lengths[..self.end].fill(1);
        self.matched[0] = Positions::equal_to(&self.lengths, self.end, 1);
    }

    /// An n-gram can exist only where its context and its suffix both do.
    #[inline(never)]
    fn match_order<const TOP: bool>(&mut self, mut level: Level, order: u8, probes: &mut Probes) {
        level.shape = level.shape.with_top(TOP);
        let (Level { shape, buckets, .. }, index) = (level, usize::from(order) - 1);
        let Self { words, lengths, matched, found, .. } = self;
        let [contexts, found] = &mut found[index - 1..=index] else { unreachable!("the range has two orders") };
        let aim = |position: usize| {
            let context = contexts[position.wrapping_sub(1) % WINDOW].id;
            let (key, (start, end)) = (shape.key(context, words[position]), level.partition(context));
            (Probe { key, bucket: start + home(key, end - start) }, start..end)
        };
        let count =
            matched[index - 1].successors().and(&matched[index - 1]).and(&self.tokens).for_each(|rank, position| {
                (probes.list[rank], probes.positions[rank]) = (aim(position).0, position as u16);
            });

        probes.list[..count.min(PREFETCH_DISTANCE)].iter().for_each(|probe| prefetch(buckets, probe.bucket as usize));
        for rank in 0..count {
            prefetch(buckets, probes.list[rank + PREFETCH_DISTANCE].bucket as usize);
            let (Probe { key, bucket }, position) = (probes.list[rank], usize::from(probes.positions[rank]) % WINDOW);
            let bucket = &buckets[bucket as usize];
            let exists;
            (exists, found[position]) = bucket.find(shape, key);
            let otherwise = select_unpredictable(bucket.may_have_passed_on(key), UNSETTLED, order - 1);
            lengths[position] = select_unpredictable(exists, order, otherwise);
        }

        let count = Positions::equal_to(lengths, self.end, UNSETTLED).for_each(|rank, position| {
            let bucket = aim(position).0.bucket as usize;
            prefetch(buckets, bucket + 1);
            prefetch(buckets, bucket + 2);
            probes.positions[rank] = position as u16;
        });
        for position in probes.positions[..count].iter().map(|&position| usize::from(position) % WINDOW) {
            let (Probe { key, mut bucket }, partition) = aim(position);
            for _ in partition.clone() {
                bucket = if bucket + 1 == partition.end { partition.start } else { bucket + 1 };
                let exists;
                (exists, found[position]) = buckets[bucket as usize].find(shape, key);
                lengths[position] = order - 1 + u8::from(exists);
                if exists | !buckets[bucket as usize].may_have_passed_on(key) {
                    break;
                }
            }
        }
        matched[index] = Positions::equal_to(lengths, self.end, order);
    }
}
