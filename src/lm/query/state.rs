//! Scoring one word at a time, for callers that choose the next word from the last score.

use crate::lm::storage::window::Found;
use crate::lm::{MAX_ORDER, Token};

/// The words before the next one, as far as they can matter to a model.
#[derive(Clone, Default, PartialEq, PartialOrd, Hash)]
pub(crate) struct Context {
    length: usize,
    /// The latest first, and zero past the length.
    words: [u32; MAX_ORDER],
    /// The [`Found::id`] of the context of each length from 1, and zero past the length.
    ids: [u32; MAX_ORDER],
}

impl Context {
    /// The latest first.
    pub(crate) fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }

    pub(crate) fn ids(&self) -> &[u32] {
        &self.ids[..self.length]
    }

    /// Applies the back-off rule, and moves past the word. `ngrams` are those that end in it,
    /// from the unigram up. `backoff` takes a context's length and id. `idle` is the id of a context
    /// that nothing follows and that has no back-off.
    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        word: u32,
        ngrams: impl Iterator<Item = Found>,
        backoff: impl Fn(usize, u32) -> f32,
        (order, idle): (usize, u32),
    ) -> Token {
        let mut ids = [0; MAX_ORDER];
        let mut length = 0;
        let mut log10 = 0.0;
        for (id, ngram) in ids.iter_mut().zip(ngrams) {
            (*id, length, log10) = (ngram.id, length + 1, f32::from_bits(ngram.value));
        }
        for (length, &id) in (1..).zip(self.ids()).take(order - 1).skip(length - 1) {
            log10 += backoff(length, id);
        }
        self.length = ids[..length.min(order - 1)].iter().rposition(|&id| id != idle).map_or(0, |last| last + 1);
        let kept = |place: usize, value: u32| if place < self.length { value } else { 0 };
        self.words = std::array::from_fn(|place| kept(place, if place == 0 { word } else { self.words[place - 1] }));
        self.ids = std::array::from_fn(|place| kept(place, ids[place]));
        Token { id: word, length: length as u8, log10 }
    }
}
