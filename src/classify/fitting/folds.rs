//! The folds that training holds out, to calibrate on.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::excerpts::Excerpt;
use super::groups::{Group, Groups};
use crate::classify::dataset::Dataset;
use crate::corpus::{Batch, Batches};

pub(crate) const FOLDS: usize = 5;
/// A larger corpus holds out less than a fifth at a time, which bounds the work and memory of a fold.
const FOLD_BYTES: u64 = 3 << 19;
/// With so many other documents, calibration can do without the largest groups.
const SUFFICIENT_DOCUMENTS: usize = 200;

/// Which documents are held out together, and which of those are then scored.
pub(crate) struct HoldOut {
    /// For each document, its fold from 1 up, or 0 if it always trains.
    pub folds: Vec<u16>,
    /// For each document, whether calibration gets its scores. Only one with a fold can be scored.
    pub scored: Vec<bool>,
    /// Whether the folds are whole genres.
    pub by_genre: bool,
    /// Whether [`limit`](Self::limit) has left documents out.
    pub is_sample: bool,
    /// Fold by fold.
    pub excerpts: Vec<Excerpt>,
}

impl HoldOut {
    pub fn nothing(data: &Dataset) -> Self {
        Self::whole(vec![0; data.metadata.len()])
    }

    /// Scores all that these folds hold.
    pub fn whole(folds: Vec<u16>) -> Self {
        let scored = folds.iter().map(|&fold| fold > 0).collect();
        Self { folds, scored, by_genre: false, is_sample: false, excerpts: Vec::new() }
    }

    /// The scored documents, fold by fold.
    pub fn documents(&self) -> Vec<usize> {
        self.scored.iter().positions(|&is_scored| is_scored).sorted_by_key(|&document| self.folds[document]).collect()
    }

    /// The folds that have scored documents, rising.
    pub fn used_folds(&self) -> Vec<u16> {
        self.documents().into_iter().map(|document| self.folds[document]).dedup().collect()
    }

    /// The indices of a fold's excerpts.
    pub fn excerpts_of(&self, fold: u16) -> Range<usize> {
        let start = self.excerpts.partition_point(|excerpt| excerpt.fold < fold);
        start..self.excerpts.partition_point(|excerpt| excerpt.fold <= fold)
    }

    pub fn excerpt_batches(&self, indices: Range<usize>) -> impl Batches {
        Batch::from_texts(self.excerpts[indices].iter().map(|excerpt| &excerpt.text))
    }

    /// A fold's scored documents.
    pub fn scored_in(&self, fold: u16, data: &Dataset) -> Dataset {
        data.select(|document, _| self.scored[document] && self.folds[document] == fold)
    }

    /// Scores a random sample, if there are more documents than this.
    pub fn limit(&mut self, documents: usize, seed: u64) {
        let mut scored = self.documents();
        self.is_sample = scored.len() > documents;
        if self.is_sample {
            scored.sort_by_cached_key(|&document| xxh3_64_with_seed(&(document as u64).to_le_bytes(), seed));
            for &document in &scored[documents..] {
                self.scored[document] = false;
            }
        }
    }

    /// Documents of one class cannot show how well classes are told apart.
    pub fn can_calibrate(&self, data: &Dataset) -> bool {
        !self.documents().into_iter().map(|document| data.metadata[document].class).all_equal()
    }
}

impl Groups<'_> {
    /// For each document, the fold from 1 up in which calibration holds it out, or 0 for never. A fold has one part in
    /// `count` at most. No more folds are used once they hold `enough` documents, of two classes or more.
    pub(crate) fn for_calibration(&self, count: usize, seed: u64, enough: usize) -> Vec<u16> {
        let bytes: u64 = self.metadata.iter().map(|metadata| u64::from(metadata.bytes)).sum();
        let mut folds = self.usable_folds(count.max(bytes.div_ceil(FOLD_BYTES) as usize), seed);
        let are_enough = |&used: &usize| self.are_enough(folds.iter().take(used).flatten(), enough);
        let used = (1..FOLDS).find(are_enough).unwrap_or(FOLDS);
        folds.truncate(used);
        self.number(&folds)
    }

    /// 1 for the tenth of the documents on which a network is watched, and 0 for the rest.
    pub(crate) fn for_validation(&self, seed: u64) -> Vec<u16> {
        // With the seed of the other folds, these documents would all lie in one of them.
        self.number(&self.usable_folds(10, !seed)[..1])
    }

    /// Folds of which none takes all of a class. Those of many groups come first, as they are the better samples.
    fn usable_folds(&self, count: usize, seed: u64) -> Vec<Vec<Group<'_>>> {
        // A group of over a quarter would set the weights by itself, and for models much smaller than the final ones.
        let total = self.metadata.len();
        let (large, mut groups): (Vec<_>, Vec<_>) = self.iter().partition(|group| 4 * group.len() > total);
        if !self.are_enough(groups.iter(), SUFFICIENT_DOCUMENTS.min(total / 10)) {
            groups.extend(large);
        }
        let class_sizes = self.metadata.iter().counts_by(|metadata| metadata.class);
        let mut folds = self.deal(groups.into_iter(), count, seed);
        for fold in &mut folds {
            let held = fold.iter().copied().flatten().counts_by(|&document| self.class(document));
            let is_left_to_learn = |class: u16| held[&class] < class_sizes[&class];
            fold.retain(|group| group.iter().all(|&document| is_left_to_learn(self.class(document))));
        }
        folds.sort_by_key(|fold| Reverse(fold.len()));
        folds
    }

    /// Whether the groups hold so many documents, and more than one class.
    fn are_enough<'g>(&self, groups: impl Iterator<Item = &'g Group<'g>> + Clone, enough: usize) -> bool {
        let documents = groups.copied().flatten();
        documents.clone().count() >= enough && !documents.map(|&document| self.class(document)).all_equal()
    }

    fn number(&self, folds: &[Vec<Group>]) -> Vec<u16> {
        let mut numbers = vec![0; self.metadata.len()];
        for (groups, number) in folds.iter().zip(1..) {
            for &document in groups.iter().copied().flatten() {
                numbers[document as usize] = number;
            }
        }
        numbers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two classes of fifty documents, and a third of one.
    fn corpus() -> Dataset {
        let label = |index: usize| if index == 100 { 2 } else { index % 2 };
        Dataset::signed((0..=100).map(|index| [format!("text {index}"), label(index).to_string(), String::new()]))
    }

    #[test]
    fn no_fold_takes_all_of_a_class() {
        let folds = Groups::new(&corpus()).for_calibration(FOLDS, 0, usize::MAX);
        assert_eq!(folds.iter().positions(|&fold| fold == 0).collect_vec(), [100]);
        assert_eq!(folds.iter().max(), Some(&5));
    }

    #[test]
    fn no_more_folds_are_used_than_hold_enough() {
        let folds = Groups::new(&corpus()).for_calibration(FOLDS, 0, 30);
        assert_eq!(folds.iter().max(), Some(&2));
        assert_eq!(HoldOut::whole(folds).documents().len(), 40);
    }

    #[test]
    fn a_limit_samples_the_held_out_documents() {
        let mut hold_out = HoldOut::whole(vec![2, 0, 1, 2, 0, 1]);
        hold_out.limit(4, 0);
        assert_eq!(hold_out.documents(), [2, 5, 0, 3]);
        assert!(!hold_out.is_sample);
        hold_out.limit(3, 0);
        assert_eq!(hold_out.documents().len(), 3);
        assert!(hold_out.is_sample);
    }
}
