//! Matches text against a table. The loops avoid branches, because whether an n-gram exists cannot
//! be predicted.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::ABSENT;
use super::bucket::home;
use super::reader::{Level, Table};
use crate::cpu::prefetch;
use crate::lm::storage::positions::{Positions, WINDOW};
use crate::lm::storage::window::{Found, Matches, PREFETCH_DISTANCE};

const SMALL_ALPHABET: usize = 1024;
/// In place of a length: the n-gram may be in a later bucket.
const UNSETTLED: u8 = 0x80;

#[derive(Clone, Copy, Default)]
struct Probe {
    key: u32,
    bucket: u32,
}

pub(crate) struct Matcher<'a> {
    table: Table<'a>,
    matches: Box<Matches>,
    probes: Box<Probes>,
    /// For a small alphabet, the bigrams by context id and then word, once a long text has made
    /// that worth while. The id is stored plus one, so that zeros mean absence.
    bigrams: Vec<Found>,
}

struct Probes {
    /// Longer than a window, so that prefetching can run past the last probe.
    list: [Probe; WINDOW + PREFETCH_DISTANCE],
    positions: [u16; WINDOW],
}

impl<'a> Matcher<'a> {
    pub fn new(table: Table<'a>) -> Self {
        let matches = Matches::new(table.order());
        let probes = Box::new(Probes { list: [Probe::default(); WINDOW + PREFETCH_DISTANCE], positions: [0; WINDOW] });
        Self { table, matches, probes, bigrams: Vec::new() }
    }

    /// Visits the matches of each window of `text`.
    pub fn run(&mut self, text: &[u32], mut visit: impl FnMut(&Table<'a>, &Matches)) {
        let Self { table, matches, probes, bigrams } = self;
        let unigrams = table.unigrams;
        if bigrams.is_empty() && unigrams.len() <= SMALL_ALPHABET && table.order() > 1 && text.len() > 8 * WINDOW {
            *bigrams = bytemuck::zeroed_vec((unigrams.len() + 1) * unigrams.len());
            table.for_each(2, |context, word, found| {
                let cell = bigrams.get_mut(context as usize * unigrams.len() + word as usize);
                if let Some(cell) = cell {
                    *cell = Found { id: found.id.saturating_add(1), ..found }
                }
            });
        }
        matches.for_each_window(text, |matches, window| {
            matches.match_unigrams(window, |word| prefetch(unigrams, word as usize), |word| table.unigram(word));
            for (&level, order) in table.levels.iter().zip(2..) {
                // With the layout a constant, its arithmetic folds away.
                match level.shape.is_top() {
                    _ if order == 2 && !bigrams.is_empty() => matches.match_listed_bigrams(bigrams, unigrams.len()),
                    true => matches.match_order::<true>(level, order, probes),
                    false => matches.match_order::<false>(level, order, probes),
                }
            }
            visit(table, matches);
        });
    }

    /// Scores one word with a table of log probabilities and back-offs.
    #[cfg(feature = "python")]
    pub fn step(&self, context: &mut crate::lm::Context, word: u32) -> crate::lm::Token {
        let table = &self.table;
        let before = context.clone();
        let searches = || table.levels.iter().zip(before.ids());
        // The orders do not depend on each other, so all their cache misses can overlap.
        for (length, (level, &id)) in (1..).zip(searches()) {
            prefetch(level.buckets, level.aim(id, word).0.bucket as usize);
            prefetch(table.context_values(length), id as usize);
        }
        let find = |word: u32| table.unigram(word).map(|unigram| (word, unigram));
        let (word, unigram) = find(word).or_else(|| find(crate::text::UNKNOWN)).unwrap_or_default();
        let longer = searches().map_while(|(level, &id)| level.search(level.aim(id, word), 0));
        let backoff =
            |length, id: u32| table.context_values(length).get(id as usize).map_or(0.0, |&bits| f32::from_bits(bits));
        context.advance(word, std::iter::once(unigram).chain(longer), backoff, (table.order(), super::DEAD_END))
    }
}

impl Table<'_> {
    #[inline(always)]
    fn unigram(&self, word: u32) -> Option<Found> {
        self.unigrams.get(word as usize).copied().filter(|unigram| unigram.id != ABSENT)
    }
}

impl Level<'_> {
    /// Where the search for an n-gram starts, and the buckets of its partition.
    #[inline(always)]
    fn aim(&self, context: u32, word: u32) -> (Probe, Range<u32>) {
        let key = self.shape.key(context, word);
        let (start, end) = self.partition(context);
        (Probe { key, bucket: start.wrapping_add(home(key, end.wrapping_sub(start))) }, start..end)
    }

    /// Goes round the partition, from so many buckets past the first.
    #[inline(always)]
    fn search(&self, (Probe { key, bucket }, partition): (Probe, Range<u32>), skipped: u32) -> Option<Found> {
        for bucket in (bucket.saturating_add(skipped)..partition.end).chain(partition.start..bucket) {
            let bucket = self.buckets.get(bucket as usize)?;
            let (exists, found) = bucket.find(self.shape, key);
            if exists | !bucket.may_have_passed_on(key) {
                return exists.then_some(found);
            }
        }
        None
    }
}

impl Matches {
    #[inline(never)]
    fn match_listed_bigrams(&mut self, bigrams: &[Found], alphabet: usize) {
        let candidates = self.candidates(2);
        let [contexts, found] = &mut self.found[..2] else { unreachable!("the range has two orders") };
        candidates.for_each(|_, position| {
            let context = contexts[position.wrapping_sub(1) % WINDOW].id;
            let cell =
                bigrams.get(context as usize * alphabet + self.words[position] as usize).copied().unwrap_or_default();
            found[position] = Found { id: cell.id.wrapping_sub(1), ..cell };
            self.lengths[position] = 1 + u8::from(cell.id != 0);
        });
        self.close(2);
    }

    #[inline(never)]
    fn match_order<const TOP: bool>(&mut self, mut level: Level, order: u8, probes: &mut Probes) {
        level.shape = level.shape.with_top(TOP);
        let Level { shape, buckets, .. } = level;
        let index = usize::from(order) - 1;
        let candidates = self.candidates(order);
        let Self { words, lengths, found, .. } = self;
        let [contexts, found] = &mut found[index - 1..=index] else { unreachable!("the range has two orders") };
        let aim = |position: usize| level.aim(contexts[position.wrapping_sub(1) % WINDOW].id, words[position]);
        let count = candidates.for_each(|rank, position| {
            (probes.list[rank], probes.positions[rank]) = (aim(position).0, position as u16);
        });

        for probe in probes.list[..count.min(PREFETCH_DISTANCE)].iter() {
            prefetch(buckets, probe.bucket as usize);
        }
        for rank in 0..count {
            prefetch(buckets, probes.list[rank + PREFETCH_DISTANCE].bucket as usize);
            let Probe { key, bucket } = probes.list[rank];
            let position = usize::from(probes.positions[rank]) % WINDOW;
            let Some(bucket) = buckets.get(bucket as usize) else { continue };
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
            let ngram = level.search(aim(position), 1);
            (found[position], lengths[position]) = (ngram.unwrap_or_default(), order - 1 + u8::from(ngram.is_some()));
        }
        self.close(order);
    }
}
