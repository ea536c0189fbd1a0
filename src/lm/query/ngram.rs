//! An n-gram as a model lists it.

use crate::lm::storage::{NgramWords, WordId};

/// One n-gram of a [`Model`](crate::lm::Model), as a line of ARPA gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Ngram {
    pub(crate) words: NgramWords,
    /// The base-10 log probability of its last word after the others.
    pub log10: f32,
    /// Its base-10 back-off weight as a context; 0 at the top order.
    pub backoff: f32,
}

impl Ngram {
    /// Its words, first to last.
    pub fn words(&self) -> &[WordId] {
        &self.words
    }
}
