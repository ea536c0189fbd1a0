//! KenLM's trie, with or without quantised weights and compressed pointers.
//!
//! After the header come the sorted hashes of the words, the values of quantised weights, the unigrams by id, and an
//! array of packed entries per higher order. N-grams are sorted backwards, so an entry's children add a word in front.

mod level;
mod matcher;
mod pointers;
mod quantise;
mod search;
mod shape;
mod walk;
mod writer;

pub(crate) use writer::write;

use std::ops::Range;

use self::level::{Codebooks, Level};
use self::search::Search;
use self::shape::{POINTER_VERSION, QUANTISATION_VERSION, Shape};
use super::format::{Quantisation, TrieFormat};
use super::header::{Header, Tables};
use super::{BackoffBits, Numbering, Weights, hash_word};
use crate::cpu::prefetch;
use crate::error::{Error, Result, ensure};
use crate::lm::query::encoded::Encode;
use crate::lm::storage::{NgramWords, Storage, Vocabulary, Window, WordId};
use crate::store::Array;
use crate::text::{Deferred, Encoder, Interner, Lookup, Preprocessing};

pub(crate) struct Trie {
    header: Header,
    numbering: Numbering,
    /// By KenLM's id less one, since `<unk>` has none.
    hashes: Array<[u8; 8]>,
    /// By KenLM's id: a probability with a back-off, and the first bigram that ends in the word.
    unigrams: Array<[[u8; 8]; 2]>,
    /// From order 2 up.
    levels: Vec<Level>,
}

impl Trie {
    /// Also tells the header where the words start.
    pub fn new(header: &mut Header) -> Result<Self> {
        let ngrams = &header.ngrams;
        // An entry takes at least a bit.
        let is_plausible = ngrams.iter().all(|&count| count / 8 <= header.map.len() as u64);
        ensure!(is_plausible, Error::corrupt_model(header.map.name(), "is cut short"));
        let mut tables = header.tables();
        let hashed_words = u64::from_le_bytes(tables.bytes()?);
        let is_sound = hashed_words < i32::MAX as u64 && hashed_words + 1 == ngrams[0];
        ensure!(is_sound, header.damaged("its words do not add up"));
        let hashes: Array<[u8; 8]> = tables.array(ngrams[0])?;

        let quantisation = header.is_quantised().then(|| read_quantisation(header, &mut tables)).transpose()?;
        let orders = 2..=ngrams.len();
        let mut centres = Vec::new();
        for order in orders.clone() {
            let is_top = order == ngrams.len();
            centres.push(quantisation.map(|bits| read_centres(bits, is_top, &mut tables)).transpose()?);
        }
        let unigrams = tables.array(ngrams[0] + 2)?;

        let has_pointer_tables = header.has_compressed_pointers() && ngrams.len() > 2;
        let pointer_bits = has_pointer_tables.then(|| read_pointer_bits(header, tables.clone())).transpose()?;
        let format = TrieFormat { quantisation, pointer_bits };
        let open = |(order, centres)| Level::open(Shape::new(format, ngrams, order), centres, &mut tables);
        let levels = orders.zip(centres).map(open).collect::<Result<_>>()?;
        header.words_offset = Some(tables.offset);

        let known = SortedHashes(&hashes[..hashed_words as usize]);
        let numbering = Numbering::new(|word| known.finish(known.start(word)));
        Ok(Self { header: header.clone(), numbering, hashes, unigrams, levels })
    }

    /// The number of KenLM's ids.
    #[inline(always)]
    fn word_count(&self) -> u32 {
        self.hashes.len() as u32
    }

    fn word_table(&self) -> WordTable<'_> {
        WordTable { hashes: SortedHashes(&self.hashes[..self.hashes.len() - 1]), numbering: self.numbering }
    }

    #[inline(always)]
    fn unigram_weights(&self, id: u32) -> Option<Weights> {
        let &[weights, _] = self.unigrams.get(id as usize).filter(|_| id < self.word_count())?;
        let weights = u64::from_le_bytes(weights);
        Some(Weights { value: f32::from_bits(weights as u32), context: BackoffBits((weights >> 32) as u32) })
    }

    /// Those that end in a word.
    #[inline(always)]
    fn bigrams(&self, id: u32) -> Range<u64> {
        let first = |id: usize| self.unigrams.get(id).map_or(0, |&[_, first]| u64::from_le_bytes(first));
        first(id as usize)..first(id as usize + 1)
    }
}

fn read_quantisation(header: &Header, tables: &mut Tables) -> Result<Quantisation> {
    let [version, probability_bits, backoff_bits, ..] = tables.bytes::<8>()?;
    let bits = Quantisation { probability_bits, backoff_bits };
    ensure!(version == QUANTISATION_VERSION && bits.is_readable(), header.damaged("its quantisation makes no sense"));
    Ok(bits)
}

fn read_centres(bits: Quantisation, is_top: bool, tables: &mut Tables) -> Result<Codebooks> {
    let probabilities = tables.array(1 << bits.probability_bits)?;
    Ok(Codebooks { probabilities, backoffs: tables.array(if is_top { 0 } else { 1 << bits.backoff_bits })? })
}

/// The first table of pointers has the setting for all.
fn read_pointer_bits(header: &Header, mut tables: Tables) -> Result<u8> {
    let [version, bits] = tables.bytes()?;
    ensure!(version == POINTER_VERSION, header.damaged("its pointers are compressed in an unknown way"));
    Ok(bits)
}

impl Vocabulary for Trie {
    fn id(&self, word: &[u8]) -> WordId {
        WordId(self.word_table().find(word))
    }

    fn encoder(&self, preprocessing: &Preprocessing) -> Box<dyn Encode + '_> {
        Box::new(Encoder::new(preprocessing, Deferred::new(self.word_table())))
    }

    fn words(&self) -> Result<Interner> {
        Ok(self.numbering.renumber(self.header.words()?.take(self.hashes.len())))
    }

    fn id_in_file(&self, word: WordId) -> u32 {
        self.numbering.theirs(word)
    }
}

impl Storage for Trie {
    type Value = f32;
    type Context = BackoffBits;
    type Buffers = matcher::Buffers;

    const DEAD_END: BackoffBits = BackoffBits::DEAD_END;

    #[inline(always)]
    fn order(&self) -> usize {
        self.levels.len() + 1
    }

    #[inline(always)]
    fn unigram(&self, word: WordId) -> Option<Weights> {
        self.unigram_weights(self.numbering.theirs(word))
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

    fn match_longer(&self, window: &mut Window<Self>, buffers: &mut Self::Buffers) {
        buffers.match_longer(self, window);
    }

    #[inline(always)]
    fn find_longer(
        &self,
        history: impl Iterator<Item = (WordId, BackoffBits)> + Clone,
        word: WordId,
    ) -> impl Iterator<Item = Weights> {
        let mut suffix: Option<(&Level, u64)> = None;
        self.levels.iter().zip(history).map_while(move |(level, (earlier, _))| {
            let children = match suffix {
                Some((shorter, index)) => shorter.children(index),
                None => self.bigrams(self.numbering.theirs(word)),
            };
            let earlier = self.numbering.theirs(earlier);
            let index = level.search(children, earlier, self.word_count()).finish(|index| {
                let found = level.word(index);
                (found, found.cmp(&earlier))
            })?;
            suffix = Some((level, index));
            Some(level.weights(index))
        })
    }

    fn walk(&self) -> Result<impl Iterator<Item = (NgramWords, Weights)> + Send> {
        self.verify()?;
        Ok((1..=self.order()).flat_map(|order| self.ngrams_of(order)))
    }
}

#[derive(Clone, Copy)]
struct SortedHashes<'a>(&'a [[u8; 8]]);

impl SortedHashes<'_> {
    #[inline(always)]
    fn start(self, word: &[u8]) -> (u64, Search) {
        let hash = hash_word(word);
        let search = Search::new(0..self.0.len() as u64, (hash >> 32) as u32, u32::MAX);
        prefetch(self.0, search.pivot() as usize);
        (hash, search)
    }

    /// KenLM's id, which is 0 for an unknown word.
    #[inline(always)]
    fn finish(self, (hash, search): (u64, Search)) -> u32 {
        let index = search.finish(|index| {
            let found = u64::from_le_bytes(self.0[index as usize]);
            ((found >> 32) as u32, found.cmp(&hash))
        });
        index.map_or(0, |index| index as u32 + 1)
    }
}

struct WordTable<'a> {
    hashes: SortedHashes<'a>,
    numbering: Numbering,
}

impl Lookup for WordTable<'_> {
    type Search = (u64, Search);

    #[inline(always)]
    fn start(&self, text: &[u8], length: usize) -> Self::Search {
        self.hashes.start(&text[..length])
    }

    #[inline(always)]
    fn finish(&self, search: Self::Search) -> u32 {
        self.numbering.ours(self.hashes.finish(search)).0
    }
}
