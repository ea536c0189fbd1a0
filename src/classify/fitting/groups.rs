//! The sets of documents that must not be split between training and testing, and how they are dealt to folds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::translations;
use crate::classify::dataset::{Dataset, Metadata};

/// Authors who share a text are joined only up to this share of a class. One greeting would join them all.
const MAX_JOINED_SHARE: f64 = 0.1;

/// The indices of a group's documents, sorted by class.
pub(crate) type Group<'a> = &'a [u32];

/// Duplicates are always in one group. So are an author's documents, but for those that [`bound_to_author`] frees,
/// and texts that too many authors share. The [translations] of a text count as one author's.
pub(crate) struct Groups<'a> {
    pub(crate) metadata: &'a [Metadata],
    /// For each document, whether it is in its author's group.
    with_author: Vec<bool>,
    /// How many documents have an author who is a placeholder or stands for their label.
    freed: usize,
    /// For each document, the number of its group.
    numbers: Vec<u32>,
    /// All documents, by group and then by class.
    members: Vec<u32>,
}

impl<'a> Groups<'a> {
    pub fn new(data: &'a Dataset) -> Self {
        let metadata = &data.metadata[..];
        let mut with_author = bound_to_author(data);
        let freed = metadata
            .iter()
            .zip(&with_author)
            .filter(|&(metadata, &is_bound)| metadata.author != 0 && !is_bound)
            .count();

        let authors = match translations::ranks(data) {
            Some(ranks) => {
                with_author.fill(true);
                ranks
            }
            None => metadata.iter().map(|metadata| metadata.author).collect(),
        };

        let mut sets = DisjointSets::new(data);
        for documents in repeats(metadata, |document| with_author[document].then_some(authors[document])) {
            sets.join(&documents);
        }
        // An empty text is nobody's duplicate.
        let mut texts =
            repeats(metadata, |document| (metadata[document].bytes > 0).then_some(metadata[document].fingerprint));
        // The rarer a text, the more it says that those who share it belong together.
        texts.sort_by_key(Vec::len);
        let mut common_texts = Vec::new();
        for copies in texts {
            let signed = copies.iter().filter(|&&copy| with_author[copy as usize]);
            let authors = signed.map(|&copy| sets.find(copy)).sorted_unstable().dedup().collect_vec();
            let share: f64 = authors.iter().map(|&root| sets.shares[root as usize]).sum();
            if authors.len() < 2 || share <= MAX_JOINED_SHARE {
                sets.join(&copies);
            } else {
                common_texts.push(copies);
            }
        }

        // Sets are numbered by their roots, so the numbers past the last document are free for the common texts.
        let mut numbers = (0..metadata.len() as u32).map(|document| sets.find(document)).collect_vec();
        for (copies, number) in common_texts.iter().zip(metadata.len() as u32..) {
            for &copy in copies {
                numbers[copy as usize] = number;
                with_author[copy as usize] = false;
            }
        }
        let mut members = (0..metadata.len() as u32).collect_vec();
        members.sort_unstable_by_key(|&document| {
            (numbers[document as usize], metadata[document as usize].class, document)
        });
        Self { metadata, with_author, freed, numbers, members }
    }

    /// The author with whose other documents this one stays, if any.
    pub fn author(&self, document: usize) -> Option<u64> {
        let author = self.metadata[document].author;
        (self.with_author[document] && author != 0).then_some(author)
    }

    /// How many documents have an author who is a placeholder or stands for their label, and so binds nothing.
    pub fn freed_documents(&self) -> usize {
        self.freed
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Group<'_>> {
        self.members.chunk_by(|&a, &b| self.numbers[a as usize] == self.numbers[b as usize])
    }

    pub(crate) fn class(&self, document: u32) -> u16 {
        self.metadata[document as usize].class
    }

    /// A fold for each document.
    pub fn assign(&self, folds: usize, seed: u64) -> Vec<usize> {
        let mut fold_of = vec![0; self.metadata.len()];
        for (fold, groups) in self.deal(self.iter(), folds, seed).into_iter().enumerate() {
            for &document in groups.into_iter().flatten() {
                fold_of[document as usize] = fold;
            }
        }
        fold_of
    }

    /// The groups of each fold. Each goes where its commonest class has the fewest documents: large groups first, and
    /// the rest in an order that depends on the seed and the texts alone.
    pub(crate) fn deal<'g>(
        &self,
        groups: impl Iterator<Item = Group<'g>>,
        folds: usize,
        seed: u64,
    ) -> Vec<Vec<Group<'g>>> {
        let mut keys = groups.map(|group| self.dealing_key(group, seed)).collect_vec();
        keys.sort_unstable();
        let mut dealt = vec![Vec::new(); folds];
        let mut totals = vec![0; folds];
        // By class and fold, the documents that came in groups of several classes.
        let mut mixed_in: HashMap<(u16, usize), usize> = HashMap::default();
        for keys in keys.chunk_by(|a, b| (a.is_pure, a.class) == (b.is_pure, b.class)) {
            let class = keys[0].class;
            let start = |fold| Reverse((mixed_in.get(&(class, fold)).copied().unwrap_or(0), totals[fold], fold));
            let mut emptiest: BinaryHeap<_> = (0..folds).map(start).collect();
            for key in keys {
                let Reverse((filled, _, fold)) = &mut *emptiest.peek_mut().expect("there are folds");
                *filled += key.size.0;
                totals[*fold] += key.group.len();
                dealt[*fold].push(key.group);
                if !key.is_pure {
                    for &document in key.group {
                        *mixed_in.entry((self.class(document), *fold)).or_default() += 1;
                    }
                }
            }
        }
        dealt
    }

    fn dealing_key<'g>(&self, group: Group<'g>, seed: u64) -> DealingKey<'g> {
        let by_class = group.chunk_by(|&a, &b| self.class(a) == self.class(b));
        let commonest = by_class.max_by_key(|documents| documents.len()).expect("no group is empty");
        let hash =
            |&document: &u32| xxh3_64_with_seed(&self.metadata[document as usize].fingerprint.to_le_bytes(), seed);
        DealingKey {
            is_pure: commonest.len() == group.len(),
            class: self.class(commonest[0]),
            size: Reverse(commonest.len()),
            tie_breaker: group.iter().map(hash).fold(u64::MAX, u64::min),
            group,
        }
    }
}

/// A group's place in the order of dealing. Groups of one class come last, to even out what the others leave.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DealingKey<'a> {
    is_pure: bool,
    /// The commonest class, and the number of its documents.
    class: u16,
    size: Reverse<usize>,
    tie_breaker: u64,
    group: Group<'a>,
}

/// For each document, whether it should stay with its author's others. It should not in two cases, in which holding
/// the author out would leave too little to learn from:
///
/// - The author has over a third of all documents, and of most classes, as `unknown` or `[deleted]` may. Such a name
///   says little about the label, so little can leak.
/// - The author has next to all of the document's class, so that to know the one is to know the other.
fn bound_to_author(data: &Dataset) -> Vec<bool> {
    let class_sizes = data.class_sizes();
    let classes = class_sizes.iter().filter(|&&size| size > 0).count() as u64;
    let total = data.metadata.len() as u64;
    let mut written: HashMap<(u64, u16), u64> = HashMap::default();
    for metadata in data.metadata.iter().filter(|metadata| metadata.author != 0) {
        *written.entry((metadata.author, metadata.class)).or_default() += 1;
    }
    // By author: documents, and classes of which they are over a third.
    let mut reach: HashMap<u64, (u64, u64)> = HashMap::default();
    for (&(author, class), &count) in &written {
        let (documents, large_parts) = reach.entry(author).or_default();
        *documents += count;
        *large_parts += u64::from(3 * count > class_sizes[usize::from(class)]);
    }
    let is_placeholder = |metadata: &Metadata| {
        let (documents, large_parts) = reach[&metadata.author];
        3 * documents > total && 2 * large_parts > classes
    };
    let is_the_label = |metadata: &Metadata| {
        let size = class_sizes[usize::from(metadata.class)];
        let by_others = size - written[&(metadata.author, metadata.class)];
        // One prolific author can dwarf the rest of a class that is still as large as the other classes.
        let usual_size = (total - size) / (classes - 1).max(1);
        10 * by_others < size.min(usual_size)
    };
    data.metadata
        .iter()
        .map(|metadata| metadata.author != 0 && !is_placeholder(metadata) && !is_the_label(metadata))
        .collect()
}

/// The documents of each key that several have, in the order of the keys.
fn repeats(metadata: &[Metadata], key: impl Fn(usize) -> Option<u64>) -> Vec<Vec<u32>> {
    let mut keyed = (0..metadata.len()).filter_map(|document| Some((key(document)?, document as u32))).collect_vec();
    keyed.sort_unstable();
    let runs = keyed.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1);
    runs.map(|run| run.iter().map(|&(_, document)| document).collect()).collect()
}

/// Union-find over documents.
struct DisjointSets {
    parents: Vec<u32>,
    /// By root, the set's shares of all classes, added up.
    shares: Vec<f64>,
}

impl DisjointSets {
    fn new(data: &Dataset) -> Self {
        let class_sizes = data.class_sizes();
        Self {
            parents: (0..data.metadata.len() as u32).collect(),
            shares: data
                .metadata
                .iter()
                .map(|metadata| 1.0 / class_sizes[usize::from(metadata.class)] as f64)
                .collect(),
        }
    }

    fn find(&mut self, mut document: u32) -> u32 {
        while self.parents[document as usize] != document {
            let grandparent = self.parents[self.parents[document as usize] as usize];
            self.parents[document as usize] = grandparent;
            document = grandparent;
        }
        document
    }

    fn join(&mut self, documents: &[u32]) {
        let root = self.find(documents[0]);
        for &document in &documents[1..] {
            let other = self.find(document);
            if other != root {
                self.parents[other as usize] = root;
                self.shares[root as usize] += self.shares[other as usize];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A hundred documents whose two classes alternate.
    fn corpus(text: fn(usize) -> String, author: fn(usize) -> String) -> Dataset {
        Dataset::signed((0..100).map(|index| [text(index), (index % 2).to_string(), author(index)]))
    }

    fn distinct(index: usize) -> String {
        format!("text {index}")
    }

    #[test]
    fn duplicates_share_a_group_and_empty_texts_do_not() {
        let text = |index| match index {
            0 => "Good day".into(),
            1 => "good  DAY".into(),
            2 | 3 => String::new(),
            _ => distinct(index),
        };
        let data = corpus(text, |_| String::new());
        let groups = Groups::new(&data);
        assert_eq!(groups.iter().filter(|group| group.len() > 1).collect_vec(), [[0, 1]]);
    }

    #[test]
    fn authors_stay_whole_in_folds_of_one_size() {
        let data = corpus(distinct, |index| format!("author {}", index / 4));
        for seed in 0..5 {
            let folds = Groups::new(&data).assign(5, seed);
            assert!(folds.chunks(4).all(|author| author.iter().all_equal()));
            assert_eq!(folds.iter().counts().into_values().collect_vec(), [20; 5]);
        }
    }

    #[test]
    fn a_placeholder_or_an_author_who_is_the_label_binds_nothing() {
        let authors: [fn(usize) -> String; 2] = [|_| "unknown".into(), |index| format!("author {}", index % 2)];
        for author in authors {
            let data = corpus(distinct, author);
            let groups = Groups::new(&data);
            assert_eq!(groups.freed_documents(), 100);
            assert_eq!(groups.iter().count(), 100);
        }
    }
}
