//! Lists the n-grams of a table with their words.

use std::ops::Range;

use super::level::Level;
use crate::lm::storage::{NgramWords, WordId};

/// What the n-grams of the next order need to know of those of one, by id.
#[derive(Default)]
struct Contexts {
    /// End to end.
    words: Vec<WordId>,
    /// The ids of their suffixes. Empty for unigrams.
    suffixes: Vec<u32>,
}

/// Goes through the orders from 1 up, and gives each n-gram's words and id. It holds the contexts of two orders.
pub(super) struct Walk<'a> {
    levels: &'a [Level],
    order: usize,
    next_id: u32,
    contexts: Contexts,
    next_contexts: Contexts,
    /// How many contexts have been started. The rest is about the last of them.
    started: u32,
    siblings: Range<u32>,
    /// The first child of its suffix.
    first_suffix: u32,
}

impl<'a> Walk<'a> {
    pub fn new(levels: &'a [Level]) -> Self {
        let (contexts, next_contexts) = Default::default();
        Self { levels, order: 1, next_id: 0, contexts, next_contexts, started: 0, siblings: 0..0, first_suffix: 0 }
    }

    /// The words of an n-gram above the unigrams, and the id of its suffix. Only a damaged table gives nothing.
    fn decode(&mut self, id: u32) -> Option<(NgramWords, u32)> {
        let length = self.order - 1;
        while self.siblings.end <= id {
            let contexts = &self.levels[length - 1];
            self.siblings = (self.started < contexts.count).then(|| contexts.children_of(self.started))?;
            let suffix = self.contexts.suffixes.get(self.started as usize);
            self.first_suffix = suffix.map_or(0, |&suffix| self.levels[length - 2].children_of(suffix).start);
            self.started += 1;
        }
        let suffix = self.first_suffix.wrapping_add(self.levels[length].suffix_rank(id, self.siblings.start));
        let words_of = |id: u32| self.contexts.words.get(id as usize * length..)?.get(..length);
        let mut words = NgramWords::from_slice(words_of(self.started - 1)?);
        words.push(words_of(suffix)?[length - 1]);
        Some((words, suffix))
    }
}

impl Iterator for Walk<'_> {
    type Item = (NgramWords, u32);

    fn next(&mut self) -> Option<Self::Item> {
        while self.next_id == self.levels.get(self.order - 1)?.count {
            let contexts = std::mem::take(&mut self.next_contexts);
            *self = Self { order: self.order + 1, contexts, ..Self::new(self.levels) };
        }
        let id = self.next_id;
        self.next_id += 1;
        let (words, suffix) = match self.order {
            1 => (NgramWords::from_slice(&[WordId(id)]), None),
            _ => self.decode(id).map(|(words, suffix)| (words, Some(suffix)))?,
        };
        if self.order < self.levels.len() {
            self.next_contexts.words.extend_from_slice(&words);
            self.next_contexts.suffixes.extend(suffix);
        }
        Some((words, id))
    }
}
