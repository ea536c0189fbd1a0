//! KenLM's default binary layout, scored in place and in batches.
//!
//! After the header come a hash table from word hash to id, the unigrams by id, and a hash table
//! per higher order. All tables use linear probing, with 0 for an empty key. Nothing is trusted.

use std::ops::Range;

use super::Numbering;
use super::header::Header;
use crate::cpu::prefetch;
use crate::error::{Context, Error, Result};
use crate::lm::query::backend::{Weigh, Weighed, Weigher};
use crate::lm::storage::positions::WINDOW;
use crate::lm::storage::window::{Found, Matches, PREFETCH_DISTANCE};
use crate::text::{Deferred, Lookup};

/// The sign of a stored log probability is a flag for decoders. The value is never positive.
const SIGN: u32 = 1 << 31;
/// A key and one 32-bit value: a word's id, or a probability at the top order.
const SHORT: usize = 12;
/// A key, a probability and a back-off.
const LONG: usize = 16;

pub(crate) struct Probing {
    pub header: Header,
    pub numbering: Numbering,
    words: Range<usize>,
    unigrams: Range<usize>,
    /// From order 2.
    levels: Vec<Range<usize>>,
}

impl Probing {
    pub fn new(mut header: Header) -> Result<Self> {
        let order = header.ngrams.len();
        let mut end = header.bytes() + 8;
        let slots = |entries: u64| entries.saturating_add(1).max((header.multiplier * entries as f32) as u64);
        let mut take = |slots: u64, slot_bytes: usize| {
            let next = usize::try_from(slots).ok().and_then(|slots| slots.checked_mul(slot_bytes)?.checked_add(end));
            let next = next
                .filter(|&next| next <= header.map.len())
                .with_context(|| format!("{} is cut short", header.name))?;
            Ok::<_, Error>(std::mem::replace(&mut end, next)..next)
        };
        let words = take(slots(header.ngrams[0]), SHORT)?;
        let unigrams = take(header.ngrams[0].saturating_add(1), 8)?;
        let levels = (2..=order)
            .map(|n| take(slots(header.ngrams[n - 1]), if n == order { SHORT } else { LONG }))
            .collect::<Result<_>>()?;
        header.words_offset = Some(end);
        let table = Slots::<SHORT>::new(&header.map[words.clone()]);
        let numbering = Numbering::new(|word| {
            table.find(hash_word(word), table.home(hash_word(word))).map_or(0, |slot| value(slot, 8))
        });
        Ok(Self { header, numbering, words, unigrams, levels })
    }

    #[inline(always)]
    fn unigram(&self, word: u32) -> Option<Found> {
        let all = self.header.map[self.unigrams.clone()].as_chunks::<8>().0;
        all.get(self.numbering.theirs(word) as usize).map(|weights| weights_at(weights, 0))
    }

    pub fn vocabulary(&self) -> Deferred<Words<'_>> {
        Deferred::new(Words { table: Slots::new(&self.header.map[self.words.clone()]), numbering: self.numbering })
    }

    pub fn weigher(&self) -> impl Weigh {
        let work =
            Box::new(Work { ids: [0; WINDOW], hashes: [0; WINDOW], probes: [(0, 0); WINDOW + PREFETCH_DISTANCE] });
        Scoring { model: self, matches: Matches::new(self.header.ngrams.len()), weigher: Weigher::new(), work }
    }
}

fn hash_word(word: &[u8]) -> u64 {
    murmur2::murmur64a(word, 0)
}

/// An n-gram's key is its last word's id, extended by each earlier word in turn.
#[inline(always)]
fn extend(hash: u64, id: u32) -> u64 {
    hash.wrapping_mul(8_978_948_897_894_561_157)
        ^ u64::from(id.wrapping_add(1)).wrapping_mul(17_894_857_484_156_487_943)
}

#[inline(always)]
fn value(bytes: &[u8], offset: usize) -> u32 {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |&value| u32::from_le_bytes(value))
}

/// A log probability, and a back-off in place of an id.
#[inline(always)]
fn weights_at(bytes: &[u8], offset: usize) -> Found {
    Found { value: value(bytes, offset) | SIGN, id: value(bytes, offset + 4) }
}

#[derive(Clone, Copy)]
struct Slots<'a, const BYTES: usize>(&'a [[u8; BYTES]]);

impl<'a, const BYTES: usize> Slots<'a, BYTES> {
    fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.as_chunks().0)
    }

    #[inline(always)]
    fn home(self, key: u64) -> usize {
        (key % self.0.len() as u64) as usize
    }

    /// A search usually ends within two cache lines.
    #[inline(always)]
    fn announce(self, home: usize) {
        prefetch(self.0, home);
        prefetch(self.0, home + 64 / BYTES);
    }

    /// Announces a search, and returns its home.
    #[cfg(feature = "python")]
    #[inline(always)]
    fn start(self, key: u64) -> usize {
        self.announce(self.home(key));
        self.home(key)
    }

    #[inline(always)]
    fn find(self, key: u64, home: usize) -> Option<&'a [u8; BYTES]> {
        let key_of = |slot: &[u8; BYTES]| slot.first_chunk().map_or(0, |&key| u64::from_le_bytes(key));
        let ends_search = |slot: &&[u8; BYTES]| (key_of(slot) == key) | (key_of(slot) == 0);
        let last = self.0[home..].iter().find(ends_search).or_else(|| self.0[..home].iter().find(ends_search))?;
        (key_of(last) == key).then_some(last)
    }
}

pub(crate) struct Words<'a> {
    table: Slots<'a, SHORT>,
    numbering: Numbering,
}

impl Lookup for Words<'_> {
    type Search = (u64, usize);

    #[inline(always)]
    fn start(&self, text: &[u8], length: usize) -> Self::Search {
        let key = hash_word(&text[..length]);
        let home = self.table.home(key);
        prefetch(self.table.0, home);
        (key, home)
    }

    #[inline(always)]
    fn finish(&self, (key, home): Self::Search) -> u32 {
        self.numbering.ours(self.table.find(key, home).map_or(0, |slot| value(slot, 8)))
    }
}

struct Work {
    /// KenLM's id at each position.
    ids: [u32; WINDOW],
    /// The key of the last n-gram tried at each position.
    hashes: [u64; WINDOW],
    /// Position and home slot.
    probes: [(usize, usize); WINDOW + PREFETCH_DISTANCE],
}

struct Scoring<'a> {
    model: &'a Probing,
    /// Back-offs stand in place of ids.
    matches: Box<Matches>,
    weigher: Box<Weigher>,
    work: Box<Work>,
}

impl Weigh for Scoring<'_> {
    fn weigh(&mut self, text: &[u32], visit: &mut dyn FnMut(Weighed)) {
        let Self { model, matches, weigher, work } = self;
        let map = &model.header.map;
        let numbering = model.numbering;
        let unigrams = map[model.unigrams.clone()].as_chunks::<8>().0;
        matches.for_each_window(text, |matches, window| {
            matches.match_unigrams(
                window,
                |word| prefetch(unigrams, numbering.theirs(word) as usize),
                |word| model.unigram(word),
            );
            for position in 0..window.len().min(WINDOW) {
                work.ids[position] = numbering.theirs(matches.words[position]);
                work.hashes[position] = work.ids[position].into();
            }
            for (level, order) in model.levels.iter().zip(2..) {
                match usize::from(order) == model.header.ngrams.len() {
                    true => work.match_order(Slots::<SHORT>::new(&map[level.clone()]), order, matches),
                    false => work.match_order(Slots::<LONG>::new(&map[level.clone()]), order, matches),
                }
            }
            visit(weigher.weigh(matches, |_| None));
        });
    }

    #[cfg(feature = "python")]
    fn step(&mut self, context: &mut crate::lm::Context, word: u32) -> crate::lm::Token {
        let model = self.model;
        let order = self.model.header.ngrams.len();
        let (word, unigram) =
            model.unigram(word).map_or((0, model.unigram(0).unwrap_or_default()), |found| (word, found));
        let mut searches = [(0, 0); crate::lm::MAX_ORDER];
        let mut key = model.numbering.theirs(word).into();
        let level = |index: usize| &model.header.map[model.levels[index].clone()];
        let count = context.words().len();
        let short = |index| Slots::<SHORT>::new(level(index));
        let long = |index| Slots::<LONG>::new(level(index));
        for (index, &earlier) in context.words().iter().enumerate().take(order - 1) {
            key = extend(key, model.numbering.theirs(earlier));
            searches[index] = (key, if index + 2 == order { short(index).start(key) } else { long(index).start(key) });
        }
        let longer = searches.into_iter().enumerate().take(count.min(order - 1)).map_while(|(index, (key, home))| {
            let slot =
                if index + 2 == order { &short(index).find(key, home)?[..] } else { long(index).find(key, home)? };
            Some(weights_at(slot, 8))
        });
        // KenLM marks a context that nothing follows with a back-off of -0.
        context.advance(word, std::iter::once(unigram).chain(longer), |_, bits| f32::from_bits(bits), (order, SIGN))
    }
}

impl Work {
    #[inline(never)]
    fn match_order<const BYTES: usize>(&mut self, table: Slots<BYTES>, order: u8, matches: &mut Matches) {
        let count = matches.candidates(order).for_each(|rank, position| {
            self.hashes[position] =
                extend(self.hashes[position], self.ids[(position + 1).wrapping_sub(order.into()) % WINDOW]);
            self.probes[rank] = (position, table.home(self.hashes[position]));
        });
        let found = &mut matches.found[usize::from(order) - 1];
        for &(_, home) in self.probes[..count.min(PREFETCH_DISTANCE)].iter() {
            table.announce(home);
        }
        for rank in 0..count {
            table.announce(self.probes[rank + PREFETCH_DISTANCE].1);
            let (position, home) = self.probes[rank];
            if let Some(slot) = table.find(self.hashes[position % WINDOW], home) {
                found[position % WINDOW] = weights_at(slot, 8);
                matches.lengths[position % WINDOW] = order;
            }
        }
        matches.close(order);
    }
}
