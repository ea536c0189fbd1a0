//! Stratified folds that keep duplicates, and the documents of an author, together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::dataset::{Dataset, Facts};

const FOLDS: usize = 5;
/// A larger corpus holds out less than a fifth at a time, which bounds the work and memory of a fold.
const FOLD_BYTES: u64 = 3 << 19;

/// Sets of documents that must not be split between training and testing.
pub(crate) struct Groups<'a> {
    facts: &'a [Facts],
    /// For each document, the first document of its group.
    leaders: Vec<u32>,
}

impl<'a> Groups<'a> {
    pub fn new(data: &'a Dataset) -> Self {
        let facts = &data.facts[..];
        let mut leaders: Vec<u32> = (0..facts.len() as u32).collect();
        let find = |leaders: &mut [u32], mut document: u32| {
            while leaders[document as usize] != document {
                leaders[document as usize] = leaders[leaders[document as usize] as usize];
                document = leaders[document as usize];
            }
            document
        };
        // An empty text is nobody's duplicate: it would tie unrelated authors together.
        let by_text = |facts: &Facts| if facts.bytes == 0 { 0 } else { facts.fingerprint };
        for key in [by_text, |facts: &Facts| facts.author] {
            let keyed = facts.iter().map(key).zip(0..).filter(|&(key, _)| key != 0).sorted_unstable();
            for ((_, a), (_, b)) in keyed.tuple_windows().filter(|(a, b)| a.0 == b.0) {
                let (a, b) = (find(&mut leaders, a), find(&mut leaders, b));
                leaders[a.max(b) as usize] = a.min(b);
            }
        }
        for document in 0..leaders.len() {
            leaders[document] = leaders[leaders[document] as usize];
        }
        Self { facts, leaders }
    }

    /// A fold for each document. Each group goes where its class has the fewest documents, large
    /// groups first and the rest in an order that depends on the seed and the texts alone.
    pub fn deal(&self, folds: usize, seed: u64) -> Vec<usize> {
        // By leader: size, and the lowest hash with its document's class.
        let mut groups = vec![(0_u32, (u64::MAX, 0)); self.facts.len()];
        for (facts, &leader) in self.facts.iter().zip(&self.leaders) {
            let (size, lowest) = &mut groups[leader as usize];
            *size += 1;
            *lowest = (*lowest).min((xxh3_64_with_seed(&facts.fingerprint.to_le_bytes(), seed), facts.class));
        }
        let mut order: Vec<u32> = (0..groups.len() as u32).filter(|&leader| groups[leader as usize].0 > 0).collect();
        order.sort_unstable_by_key(|&leader| {
            (groups[leader as usize].1.1, Reverse(groups[leader as usize].0), groups[leader as usize].1.0, leader)
        });
        let (mut fold_of, mut totals) = (vec![0; groups.len()], vec![0; folds]);
        for class in order.chunk_by(|&a, &b| groups[a as usize].1.1 == groups[b as usize].1.1) {
            let mut emptiest: BinaryHeap<_> = (0..folds).map(|fold| Reverse((0, totals[fold], fold))).collect();
            for &leader in class {
                let (Reverse((filled, _, fold)), size) =
                    (&mut *emptiest.peek_mut().expect("there are folds"), groups[leader as usize].0);
                *filled += size;
                totals[*fold] += size;
                fold_of[leader as usize] = *fold;
            }
        }
        self.leaders.iter().map(|&leader| fold_of[leader as usize]).collect()
    }

    /// For each document, the fold from 1 up in which calibration holds it out, or 0 for never.
    /// No fold takes all of a class, and no more are used once they hold `enough` documents.
    pub(super) fn for_calibration(&self, seed: u64, enough: usize) -> Vec<u16> {
        let bytes: u64 = self.facts.iter().map(|facts| u64::from(facts.bytes)).sum();
        self.hold_out(FOLDS.max(bytes.div_ceil(FOLD_BYTES) as usize), seed, enough)
    }

    /// 1 for the tenth of the documents on which a network is watched, and 0 for the rest.
    pub(super) fn for_validation(&self, seed: u64) -> Vec<u16> {
        // With the seed of the other folds, these documents would all lie in one of them.
        self.hold_out(10, !seed, 1)
    }

    fn hold_out(&self, folds: usize, seed: u64, enough: usize) -> Vec<u16> {
        let dealt = self.deal(folds, seed);
        let class_and_fold = self.facts.iter().zip(&dealt).map(|(facts, &fold)| (facts.class, fold));
        let spread = class_and_fold.into_grouping_map().minmax();
        let mut stays = vec![false; dealt.len()];
        for (facts, &leader) in self.facts.iter().zip(&self.leaders) {
            stays[leader as usize] |=
                spread[&facts.class].into_option().is_some_and(|(lowest, highest)| lowest == highest);
        }
        let mut sizes = [0; FOLDS];
        let may_leave = |document: usize| dealt[document] < FOLDS && !stays[self.leaders[document] as usize];
        (0..dealt.len()).filter(|&document| may_leave(document)).for_each(|document| sizes[dealt[document]] += 1);
        let used = (1..FOLDS).find(|&used| sizes[..used].iter().sum::<usize>() >= enough).unwrap_or(FOLDS);
        (0..dealt.len())
            .map(|document| if may_leave(document) && dealt[document] < used { dealt[document] as u16 + 1 } else { 0 })
            .collect()
    }
}

/// Folds from 1 up that are whole genres, if there are several and none has a class to itself.
pub(super) fn by_genre(data: &Dataset) -> Option<Vec<u16>> {
    let genres = data.facts.iter().map(|facts| facts.genre).unique().sorted().collect_vec();
    let fold = |facts: &Facts| (genres.partition_point(|&genre| genre < facts.genre) % FOLDS) as u16 + 1;
    let folds_by_class =
        data.facts.iter().map(|facts| (facts.class, fold(facts))).unique().counts_by(|(class, _)| class);
    folds_by_class.values().all(|&folds| folds > 1).then(|| data.facts.iter().map(fold).collect())
}
