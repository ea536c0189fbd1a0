//! Lists the n-grams of a trie with their words.

use std::ops::Range;

use super::Trie;
use crate::error::{Result, ensure};
use crate::lm::storage::NgramWords;
use crate::lm::storage::kenlm::{Weights, hash_word};

impl Trie {
    /// For an entry of this order, or a word if that is 1.
    fn children(&self, order: usize, index: u64) -> Range<u64> {
        if order == 1 { self.bigrams(index as u32) } else { self.levels[order - 2].children(index) }
    }

    fn entry(&self, order: usize, index: u64) -> (u32, Weights) {
        match order.checked_sub(2).map(|level| &self.levels[level]) {
            Some(level) => (level.word(index), level.weights(index)),
            None => (index as u32, self.unigram_weights(index as u32).unwrap_or_default()),
        }
    }

    /// The file has no checksums, so this finds what damage it can, which would else pass into another file.
    pub(super) fn verify(&self) -> Result<()> {
        let hashes = self.hashes[..self.word_count() as usize - 1].iter().map(|&hash| u64::from_le_bytes(hash));
        let words = self.header.words()?.skip(1).take(hashes.len());
        ensure!(words.map(hash_word).eq(hashes), self.header.damaged("its words do not match their hashes"));
        for (&count, order) in self.header.ngrams.iter().zip(1..) {
            let is_number =
                |(_, weights): (u32, Weights)| !weights.value.is_nan() && !weights.context.backoff().is_nan();
            let is_sound = (0..count).all(|index| is_number(self.entry(order, index))) && self.is_sorted(order);
            ensure!(is_sound, self.header.damaged(&format!("its n-grams of order {order} make no sense")));
        }
        Ok(())
    }

    /// Whether each entry of this order has one parent, and siblings have rising words.
    fn is_sorted(&self, order: usize) -> bool {
        let Some(level) = order.checked_sub(2).map(|level| &self.levels[level]) else { return true };
        let mut end = 0;
        let follows = |parent| {
            let children = self.children(order - 1, parent);
            let is_next = children.start == end && (end..=level.shape.entries).contains(&children.end);
            end = children.end;
            let words = children.map(|index| level.word(index)).chain([self.word_count()]);
            is_next && words.is_sorted_by(|a, b| a < b)
        };
        (0..self.header.ngrams[order - 2]).all(follows) && end == level.shape.entries
    }

    pub(super) fn ngrams_of(&self, order: usize) -> impl Iterator<Item = (NgramWords, Weights)> + Send {
        // By order, the entry of the last n-gram's suffix, and where its children end.
        let mut suffixes = Vec::from_iter((1..order).map(|order| (0, self.children(order, 0).end)));
        (0..self.header.ngrams[order - 1]).map(move |index| {
            let (first_word, weights) = self.entry(order, index);
            let mut words = NgramWords::new();
            words.push(self.numbering.ours_or_mark(first_word));
            let mut child = index;
            for (level, (suffix, end)) in suffixes.iter_mut().enumerate().rev() {
                while *end <= child && *suffix + 1 < self.header.ngrams[level] {
                    *suffix += 1;
                    *end = self.children(level + 1, *suffix).end;
                }
                let word = if level == 0 { *suffix as u32 } else { self.levels[level - 1].word(*suffix) };
                words.push(self.numbering.ours_or_mark(word));
                child = *suffix;
            }
            (words, weights)
        })
    }
}
