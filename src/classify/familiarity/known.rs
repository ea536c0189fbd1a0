//! Which words and character 6-grams each class has met, in a Bloom filter for each class.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::cpu::prefetch;
use crate::text::{BEGIN, END};

/// Longer n-grams tell a language from its neighbours better than the 3 to 5 that suit classifying.
const NGRAM: usize = 6;
/// Neighbouring n-grams say much the same, so a look-up skips some.
const MIN_STEP: usize = 3;
/// So many of a long document's words, and of its n-grams, show what it is like.
const MAX_LOOKUPS: usize = 128;
/// With three bits set for each key, about one unknown key in twenty-five seems known.
const BITS_PER_CHARACTER: usize = 6;
const MIN_BLOCKS: usize = 16;
const MAX_CACHED_FILTERS: usize = 32;
const MIN_RUN: usize = 4;

/// A document as symbol ids, with its sentence marks.
#[derive(Clone, Copy)]
pub(super) struct DocumentSymbols<'a> {
    pub characters: &'a [u32],
    pub words: &'a [u32],
}

impl DocumentSymbols<'_> {
    /// The characters without the outer marks.
    fn inner(&self) -> &[u32] {
        self.characters.get(1..self.characters.len().saturating_sub(1)).unwrap_or_default()
    }

    /// The length in characters.
    pub fn len(&self) -> usize {
        self.inner().len()
    }

    /// Whether the text is one character, over and over.
    pub fn is_run(&self) -> bool {
        self.len() >= MIN_RUN && self.inner().iter().all_equal()
    }

    /// What a filter is to hold of the first so many characters, and of as large a share of the words.
    pub fn keys(&self, max_characters: usize) -> impl Iterator<Item = u64> {
        let characters = &self.inner()[..self.len().min(max_characters)];
        let words = &self.words[..self.words.len() * characters.len() / self.len().max(1)];
        characters.array_windows().map(ngram_key).chain(words.iter().copied().map(word_key))
    }
}

/// How many of a document's words, or of its n-grams, a class has met.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Hits {
    pub known: u32,
    pub tried: u32,
}

/// Where each class's filter starts among the blocks, and where the last one ends.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FilterLayout(Vec<usize>);

impl FilterLayout {
    /// From the number of characters that each class will be given.
    pub fn new(sizes: impl Iterator<Item = usize>) -> Self {
        let mut bounds = vec![0];
        for size in sizes {
            let blocks = (size * BITS_PER_CHARACTER).div_ceil(u64::BITS as usize).max(MIN_BLOCKS);
            bounds.push(bounds[bounds.len() - 1] + blocks);
        }
        Self(bounds)
    }

    pub fn blocks(&self) -> usize {
        self.0.last().copied().unwrap_or(0)
    }

    /// Whether it gives each of so many classes a filter within so many blocks.
    pub fn fits(&self, classes: usize, blocks: usize) -> bool {
        self.0.len() == classes + 1 && self.0.is_sorted_by(|a, b| a < b) && self.blocks() == blocks
    }

    pub fn insert(&self, blocks: &mut [u64], class: usize, keys: &[u64]) {
        let filter = &mut blocks[self.0[class]..self.0[class + 1]];
        for &key in keys {
            filter[block_of(key, filter.len())] |= bits_of(key);
        }
    }

    /// The hits among n-grams, and among words. What only repeats the last symbol or two is never a hit, or a run of
    /// one character would seem the most familiar text of all.
    pub fn hits(&self, blocks: &[u64], class: usize, text: DocumentSymbols) -> [Hits; 2] {
        let filter = &blocks[self.0[class]..self.0[class + 1]];
        let ngrams = || {
            let characters = text.inner();
            characters.array_windows().step_by(MIN_STEP.max(characters.len() / MAX_LOOKUPS))
        };
        let word_positions = || (1..text.words.len()).step_by(1 + text.words.len() / MAX_LOOKUPS);
        // With many classes a filter is seldom in the cache, so all its misses should overlap.
        if self.0.len() > MAX_CACHED_FILTERS {
            let word_keys = word_positions().map(|position| word_key(text.words[position]));
            ngrams().map(ngram_key).chain(word_keys).for_each(|key| prefetch(filter, block_of(key, filter.len())));
        }
        [ngram_hits(filter, ngrams()), word_hits(filter, text.words, word_positions())]
    }
}

#[inline(always)]
fn ngram_hits<'a>(filter: &[u64], ngrams: impl Iterator<Item = &'a [u32; NGRAM]>) -> Hits {
    let mut hits = Hits::default();
    ngrams.for_each(|ngram| {
        let [first, second, third] = pairs(ngram);
        let is_repeat = (first ^ second) | (second ^ third) == 0;
        hits.known += u32::from(holds(filter, ngram_key(ngram)) & !is_repeat);
        hits.tried += 1;
    });
    hits
}

#[inline(always)]
fn word_hits(filter: &[u64], words: &[u32], positions: impl Iterator<Item = usize>) -> Hits {
    let mut hits = Hits::default();
    positions.for_each(|position| {
        let word = words[position];
        let is_word = (word != BEGIN) & (word != END);
        let is_repeat = (word == words[position - 1]) | (word == words[position.saturating_sub(2)]);
        hits.known += u32::from(holds(filter, word_key(word)) & is_word & !is_repeat);
        hits.tried += u32::from(is_word);
    });
    hits
}

#[inline(always)]
fn holds(filter: &[u64], key: u64) -> bool {
    !filter[block_of(key, filter.len())] & bits_of(key) == 0
}

#[inline(always)]
fn pairs(ngram: &[u32; NGRAM]) -> [u64; 3] {
    [0, 2, 4].map(|start| u64::from(ngram[start]) | u64::from(ngram[start + 1]) << 32)
}

/// Ids are hashes, so two pairs can share a number.
#[inline(always)]
fn ngram_key(ngram: &[u32; NGRAM]) -> u64 {
    let [first, second, third] = pairs(ngram);
    mix(first ^ third.rotate_left(16), second)
}

#[inline(always)]
fn word_key(word: u32) -> u64 {
    mix(u64::from(word), 0)
}

/// A folded product. It is part of the file format, so it cannot be a library's hash, which may change.
#[inline(always)]
const fn mix(first: u64, second: u64) -> u64 {
    let product = (first ^ 0x243F_6A88_85A3_08D3) as u128 * (second ^ 0x9E37_79B9_7F4A_7C15) as u128;
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn block_of(key: u64, blocks: usize) -> usize {
    ((u128::from(key) * blocks as u128) >> 64) as usize
}

/// Three bits, as one of so many patterns, since one load is quicker than three shifts.
#[inline(always)]
fn bits_of(key: u64) -> u64 {
    const COUNT: usize = 1024;
    static PATTERNS: [u64; COUNT] = {
        let mut patterns = [0; COUNT];
        let mut index = 0;
        while index < COUNT {
            let random = mix(index as u64, 1);
            patterns[index] = 1 << (random >> 58) | 1 << (random >> 40 & 63) | 1 << (random >> 22 & 63);
            index += 1;
        }
        patterns
    };
    PATTERNS[key as usize % COUNT]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One sentence, whose ids serve as its characters and as its words.
    fn sentence(ids: impl IntoIterator<Item = u32>) -> Vec<u32> {
        [BEGIN].into_iter().chain(ids).chain([END]).collect()
    }

    /// The hits of one text under two classes, of which the first has met another.
    fn hits(met: &[u32], text: &[u32]) -> [[Hits; 2]; 2] {
        let layout = FilterLayout::new([met.len(); 2].into_iter());
        let mut blocks = vec![0; layout.blocks()];
        layout.insert(&mut blocks, 0, &DocumentSymbols { characters: met, words: met }.keys(usize::MAX).collect_vec());
        [0, 1].map(|class| layout.hits(&blocks, class, DocumentSymbols { characters: text, words: text }))
    }

    #[test]
    fn a_class_knows_its_own_text_and_no_other_class_does() {
        let text = sentence(10..40);
        let [own, other] = hits(&text, &text);
        assert_eq!(own, [Hits { known: 9, tried: 9 }, Hits { known: 30, tried: 30 }]);
        assert_eq!(other, [Hits { known: 0, tried: 9 }, Hits { known: 0, tried: 30 }]);
    }

    #[test]
    fn repeats_are_no_hits() {
        for (text, new_words) in [(sentence([7; 30]), 1), (sentence([7, 8].repeat(15)), 2)] {
            assert_eq!(hits(&text, &text)[0].map(|hits| hits.known), [0, new_words]);
        }
    }

    #[test]
    fn a_long_text_is_sampled_and_an_empty_one_has_no_hits() {
        let text = sentence(10..100_000);
        for Hits { known, tried } in hits(&text, &text)[0] {
            assert!(known == tried && (100..150).contains(&tried), "{known} of {tried}");
        }
        assert_eq!(hits(&text, &sentence([]))[0], [Hits::default(); 2]);
    }
}
