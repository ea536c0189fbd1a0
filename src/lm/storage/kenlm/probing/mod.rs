//! KenLM's default binary layout.
//!
//! After the header come a hash table from word hash to id, the unigrams by id, and a hash table
//! per higher order. All tables use linear probing, with 0 for an empty key.

mod table;
mod writer;

pub(crate) use writer::write;

use smallvec::SmallVec;

use super::header::Header;
use super::{BackoffBits, Numbering, SIGN, Weights, hash_word, not_listable};
use crate::cpu::prefetch;
use crate::error::Result;
use crate::lm::query::encoded::Encode;
use crate::lm::storage::{Entry, NgramWords, PREFETCH_DISTANCE, Storage, Vocabulary, WINDOW, Window, WordId};
use crate::store::Array;
use crate::text::{Deferred, Encoder, Interner, Lookup, Preprocessing};

const KEY_BYTES: usize = 8;
/// A key and one 32-bit value: a word's id, or a probability at the top order.
const SHORT: usize = 12;
/// A key, a probability and a back-off.
const LONG: usize = 16;

pub(crate) struct Probing {
    header: Header,
    numbering: Numbering,
    words: Array<[u8; SHORT]>,
    /// By KenLM's id, a probability and a back-off.
    unigrams: Array<[u8; 8]>,
    /// From order 2 to the one below the top.
    middle: Vec<Array<[u8; LONG]>>,
    top: Array<[u8; SHORT]>,
}

/// The size of a hash table.
fn slot_count(entries: u64, multiplier: f32) -> u64 {
    let slots = (multiplier * entries as f32) as u64;
    slots.max(entries.saturating_add(1))
}

impl Probing {
    /// Also tells the header where the words start.
    pub fn new(header: &mut Header) -> Result<Self> {
        let order = header.ngrams.len();
        let slots = |order: usize| slot_count(header.ngrams[order - 1], header.multiplier);
        let mut tables = header.tables();
        // The table of words has a header of its own.
        tables.bytes::<8>()?;
        let words = tables.array(slots(1))?;
        let unigrams = tables.array(header.ngrams[0].saturating_add(1))?;
        let middle = (2..order).map(|order| tables.array(slots(order))).collect::<Result<_>>()?;
        let top = tables.array(slots(order))?;
        header.words_offset = Some(tables.offset);
        let slots = Slots(&words);
        let numbering = Numbering::new(|word| slots.word_id(slots.aim(hash_word(word))));
        Ok(Self { header: header.clone(), numbering, words, unigrams, middle, top })
    }

    fn word_table(&self) -> WordTable<'_> {
        WordTable { slots: Slots(&self.words), numbering: self.numbering }
    }
}

impl Vocabulary for Probing {
    fn id(&self, word: &[u8]) -> WordId {
        WordId(self.word_table().find(word))
    }

    fn encoder(&self, preprocessing: &Preprocessing) -> Box<dyn Encode + '_> {
        Box::new(Encoder::new(preprocessing, Deferred::new(self.word_table())))
    }

    fn words(&self) -> Result<Interner> {
        Ok(self.numbering.renumber(self.header.words()?))
    }

    fn id_in_file(&self, word: WordId) -> u32 {
        self.numbering.theirs(word)
    }
}

impl Storage for Probing {
    type Value = f32;
    type Context = BackoffBits;
    type Buffers = Buffers;

    const DEAD_END: BackoffBits = BackoffBits::DEAD_END;

    #[inline(always)]
    fn order(&self) -> usize {
        self.middle.len() + 2
    }

    #[inline(always)]
    fn unigram(&self, word: WordId) -> Option<Weights> {
        self.unigrams.get(self.numbering.theirs(word) as usize).map(|bytes| weights_at(bytes, 0))
    }

    #[inline(always)]
    fn prefetch_unigram(&self, word: WordId) {
        prefetch(&self.unigrams, self.numbering.theirs(word) as usize);
    }

    #[inline(always)]
    fn context_value(&self, _length: usize, context: BackoffBits) -> f32 {
        context.backoff()
    }

    #[inline(always)]
    fn prefetch_context(&self, _length: usize, _context: BackoffBits) {}

    fn match_longer(&self, window: &mut Window<Self>, buffers: &mut Buffers) {
        for position in 0..window.end.min(WINDOW) {
            buffers.ids[position] = self.numbering.theirs(window.words[position]);
            buffers.keys[position] = buffers.ids[position].into();
        }
        for (table, order) in self.middle.iter().zip(2..) {
            buffers.match_order(Slots(table), order, window);
        }
        buffers.match_order(Slots(&self.top), self.order() as u8, window);
    }

    #[inline(always)]
    fn find_longer(
        &self,
        history: impl Iterator<Item = (WordId, BackoffBits)> + Clone,
        word: WordId,
    ) -> impl Iterator<Item = Weights> {
        // The orders do not depend on each other, so all their cache misses can overlap.
        let mut searches = SmallVec::<[Search; 6]>::new();
        let mut key = self.numbering.theirs(word).into();
        for (level, (earlier, _)) in history.enumerate() {
            key = extend(key, self.numbering.theirs(earlier));
            searches.push(match self.middle.get(level) {
                Some(table) => Slots(table).start(key),
                None => Slots(&self.top).start(key),
            });
        }
        searches.into_iter().enumerate().map_while(|(level, search)| match self.middle.get(level) {
            Some(table) => Slots(table).weights(search),
            None => Slots(&self.top).weights(search),
        })
    }

    /// Its keys are hashes.
    fn walk(&self) -> Result<impl Iterator<Item = (NgramWords, Weights)> + Send> {
        Err::<std::iter::Empty<_>, _>(not_listable(self.header.map.name()))
    }
}

/// An n-gram's key is its last word's id, extended by each earlier word in turn.
#[inline(always)]
fn extend(key: u64, id: u32) -> u64 {
    key.wrapping_mul(8_978_948_897_894_561_157) ^ u64::from(id.wrapping_add(1)).wrapping_mul(17_894_857_484_156_487_943)
}

/// 0 past the end.
#[inline(always)]
fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |&value| u32::from_le_bytes(value))
}

/// The sign of a stored log probability is a flag for decoders. The value is never positive.
#[inline(always)]
fn weights_at(bytes: &[u8], offset: usize) -> Weights {
    Entry { value: f32::from_bits(u32_at(bytes, offset) | SIGN), context: BackoffBits(u32_at(bytes, offset + 4)) }
}

/// A key, and the slot where the search for it starts.
#[derive(Clone, Copy)]
struct Search {
    key: u64,
    home: usize,
}

/// One hash table. It has at least one slot.
#[derive(Clone, Copy)]
struct Slots<'a, const BYTES: usize>(&'a [[u8; BYTES]]);

impl<'a, const BYTES: usize> Slots<'a, BYTES> {
    #[inline(always)]
    fn aim(self, key: u64) -> Search {
        Search { key, home: (key % self.0.len() as u64) as usize }
    }

    /// A search usually ends within two cache lines.
    #[inline(always)]
    fn prefetch(self, home: usize) {
        prefetch(self.0, home);
        prefetch(self.0, home + 64 / BYTES);
    }

    #[inline(always)]
    fn start(self, key: u64) -> Search {
        let search = self.aim(key);
        self.prefetch(search.home);
        search
    }

    #[inline(always)]
    fn find(self, Search { key, home }: Search) -> Option<&'a [u8; BYTES]> {
        let key_of = |slot: &[u8; BYTES]| slot.first_chunk().map_or(0, |&key| u64::from_le_bytes(key));
        let ends_search = |slot: &&[u8; BYTES]| (key_of(slot) == key) | (key_of(slot) == 0);
        let (before, after) = self.0.split_at(home);
        let last = after.iter().find(ends_search).or_else(|| before.iter().find(ends_search))?;
        (key_of(last) == key).then_some(last)
    }

    #[inline(always)]
    fn weights(self, search: Search) -> Option<Weights> {
        self.find(search).map(|slot| weights_at(slot, KEY_BYTES))
    }

    /// In the table of words: KenLM's id, which is 0 for an unknown word.
    #[inline(always)]
    fn word_id(self, search: Search) -> u32 {
        self.find(search).map_or(0, |slot| u32_at(slot, KEY_BYTES))
    }
}

struct WordTable<'a> {
    slots: Slots<'a, SHORT>,
    numbering: Numbering,
}

impl Lookup for WordTable<'_> {
    type Search = Search;

    #[inline(always)]
    fn start(&self, text: &[u8], length: usize) -> Search {
        let search = self.slots.aim(hash_word(&text[..length]));
        prefetch(self.slots.0, search.home);
        search
    }

    #[inline(always)]
    fn finish(&self, search: Search) -> u32 {
        self.numbering.ours(self.slots.word_id(search)).0
    }
}

pub(crate) struct Buffers {
    /// KenLM's id at each position.
    ids: [u32; WINDOW],
    /// The key of the last n-gram tried at each position.
    keys: [u64; WINDOW],
    /// Position and home slot. Longer than a window, so that prefetching can run past the last.
    probes: [(usize, usize); WINDOW + PREFETCH_DISTANCE],
}

impl Default for Buffers {
    fn default() -> Self {
        Self { ids: [0; WINDOW], keys: [0; WINDOW], probes: [(0, 0); WINDOW + PREFETCH_DISTANCE] }
    }
}

impl Buffers {
    #[inline(never)]
    fn match_order<const BYTES: usize>(&mut self, table: Slots<BYTES>, order: u8, window: &mut Window<Probing>) {
        let count = window.candidates(order).for_each(|rank, position| {
            let first_word = self.ids[(position + 1).wrapping_sub(order.into()) % WINDOW];
            self.keys[position] = extend(self.keys[position], first_word);
            self.probes[rank] = (position, table.aim(self.keys[position]).home);
        });
        for &(_, home) in &self.probes[..count.min(PREFETCH_DISTANCE)] {
            table.prefetch(home);
        }
        let entries = &mut window.entries[usize::from(order) - 1];
        for rank in 0..count {
            let (_, ahead) = self.probes[rank + PREFETCH_DISTANCE];
            table.prefetch(ahead);
            let (position, home) = self.probes[rank];
            if let Some(weights) = table.weights(Search { key: self.keys[position % WINDOW], home }) {
                entries[position % WINDOW] = weights;
                window.lengths[position % WINDOW] = order;
            }
        }
        window.close_order(order);
    }
}
