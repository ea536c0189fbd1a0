//! The likeliest words after a context.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::sampling::Distribution;
use crate::error::Result;
use crate::lm::{Model, State, Token, WordId, Words};

/// Unigrams are passed over so many at a time, if none of them can be among the best.
const BLOCK: usize = 64;
/// Sums of back-offs are rounded differently here and in a score.
const MARGIN: f32 = 1e-3;

/// Finds what a [`Model`] expects next, or draws it. Making one reads the vocabulary, so keep it for many calls. It can be shared
/// between threads.
///
/// In a `.gram` file it looks only at the words that the contexts list. In a KenLM binary it has to score every word.
pub struct Successors {
    pub(super) model: Model,
    words: Words,
    /// All but `<s>`: the other marks, and then the words in byte order. Each has its log probability.
    pub(super) unigrams: Vec<(WordId, f32)>,
    /// The highest in each block of those.
    block_highest: Vec<f32>,
    /// By id, a word's index among them. For any other id it is past them all.
    places: Vec<u32>,
    pub(super) unigram_distribution: OnceLock<Arc<Distribution>>,
}

impl Successors {
    /// Fails if the model cannot give its words.
    pub fn new(model: &Model) -> Result<Self> {
        let words = model.words()?;
        let unigram = |(id, _)| {
            let (token, _) = model.score_word(&State::default(), id);
            // A word that was pruned keeps its id, and scores as `<unk>`.
            (id != WordId::BEGIN && token.id == id).then_some((id, token.log10))
        };
        let sorted = words.iter().sorted_unstable_by_key(|&(id, word)| (id > WordId::END, word));
        let unigrams = sorted.filter_map(unigram).collect_vec();
        let mut places = vec![u32::MAX; unigrams.iter().map(|(id, _)| id.index() + 1).max().unwrap_or(0)];
        for (&(id, _), place) in unigrams.iter().zip(0..) {
            places[id.index()] = place;
        }
        let highest =
            |block: &[(WordId, f32)]| block.iter().fold(f32::NEG_INFINITY, |most, unigram| most.max(unigram.1));
        Ok(Self {
            model: model.clone(),
            block_highest: unigrams.chunks(BLOCK).map(highest).collect(),
            words,
            unigrams,
            places,
            unigram_distribution: OnceLock::new(),
        })
    }

    /// How a word is spelled.
    pub fn spelling(&self, word: WordId) -> &[u8] {
        self.words.get(word).unwrap_or_default()
    }

    /// At most so many words that start with `prefix`, the likeliest after `state` first, each as
    /// [`Model::score_word`] scores it. Equally likely ones come in byte order. With an empty prefix, `</s>` and `<unk>`
    /// are among them.
    pub fn top(&self, state: &State, count: usize, prefix: impl AsRef<[u8]>) -> Vec<Token> {
        let mut best = Best {
            successors: self,
            state,
            count,
            places: self.starting_with(prefix.as_ref()),
            heap: BinaryHeap::new(),
        };
        let mut backoffs = 0.0;
        match self.model.backend.successor_lists() {
            Some(lists) => {
                for length in (1..=state.words().len()).rev() {
                    let floor = best.floor() - backoffs;
                    lists.for_each_successor(state, length, floor, &mut |word, _| {
                        best.offer(word, Some(length + 1));
                        best.floor() - backoffs
                    });
                    backoffs += lists.backoff(state, length);
                }
                self.offer_unigrams(&mut best, backoffs);
            }
            None => self.unigrams[best.places.clone()].iter().for_each(|&(word, _)| best.offer(word, None)),
        }
        best.heap.into_sorted_vec().into_iter().map(|candidate| candidate.token).collect()
    }

    fn offer_unigrams(&self, best: &mut Best, backoffs: f32) {
        let Range { start, end } = best.places;
        let mut floor = best.floor() - backoffs;
        for block in start / BLOCK..end.div_ceil(BLOCK) {
            if self.block_highest[block] < floor {
                continue;
            }
            for &(word, log10) in &self.unigrams[start.max(block * BLOCK)..end.min((block + 1) * BLOCK)] {
                if log10 >= floor {
                    best.offer(word, Some(1));
                    floor = best.floor() - backoffs;
                }
            }
        }
    }

    /// The places of the unigrams that start in this way, once it is in the form of the model's text.
    fn starting_with(&self, prefix: &[u8]) -> Range<usize> {
        if prefix.is_empty() {
            return 0..self.unigrams.len();
        }
        let prefix = self.model.preprocessing().fold(prefix);
        let is_before = |&(id, _): &(WordId, f32)| id <= WordId::END || self.spelling(id) < &prefix[..];
        let start = self.unigrams.partition_point(is_before);
        start..start + self.unigrams[start..].partition_point(|&(id, _)| self.spelling(id).starts_with(&prefix))
    }
}

/// The best words so far.
struct Best<'a> {
    successors: &'a Successors,
    state: &'a State,
    count: usize,
    /// Those of the words that are wanted.
    places: Range<usize>,
    /// The worst is on top.
    heap: BinaryHeap<Candidate>,
}

impl Best<'_> {
    /// No word with a lower log probability can get in.
    fn floor(&self) -> f32 {
        let worst = self.heap.peek().filter(|_| self.heap.len() >= self.count);
        worst.map_or(f32::NEG_INFINITY, |worst| worst.token.log10 - MARGIN)
    }

    /// A word is met once for each n-gram that ends in it, and counts if that has the `length` of the longest.
    #[inline(always)]
    fn offer(&mut self, word: WordId, length: Option<usize>) {
        let place = self.successors.places.get(word.index()).map_or(usize::MAX, |&place| place as usize);
        if !self.places.contains(&place) {
            return;
        }
        let (token, _) = self.successors.model.score_word(self.state, word);
        if length.is_none_or(|length| length == usize::from(token.length)) {
            self.heap.push(Candidate { token, place });
            if self.heap.len() > self.count {
                self.heap.pop();
            }
        }
    }
}

/// A better one is less.
struct Candidate {
    token: Token,
    place: usize,
}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        other.token.log10.total_cmp(&self.token.log10).then(self.place.cmp(&other.place))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate {}
