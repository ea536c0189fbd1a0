//! Which genres training can make use of. Sizes are in bytes, as one article is worth many tweets.

use std::cmp::Reverse;

use itertools::Itertools;

use super::folds::{FOLDS, HoldOut};
use super::groups::Groups;
use crate::classify::dataset::{Dataset, Metadata};

/// Fewer documents say nothing about a genre.
const MIN_DOCUMENTS: usize = 20;
/// A fold with less of the text is not worth a fit.
const MIN_FOLD_SHARE: f64 = 0.05;
/// A fold with more of any class leaves models that are too unlike the final ones.
const MAX_FOLD_SHARE: f64 = 0.75;
/// Where genres weigh alike, one that is smaller than this beside the largest adds more noise than it takes away.
const MIN_RELATIVE_SIZE: f64 = 0.25;
/// A genre is evened out if some class has this much more of it than of the evenest genre.
const MAX_SHARE_GAP: f64 = 0.05;
const MIN_KEPT_SHARE: f64 = 0.7;

/// What a set of documents amounts to.
#[derive(Clone, Default)]
struct Extent {
    documents: usize,
    bytes: u64,
    first_class: Option<u16>,
    has_several_classes: bool,
}

impl Extent {
    /// The extent of each of `count` sets, given each document with its set.
    fn of_each<'a>(count: usize, documents: impl Iterator<Item = (usize, &'a Metadata)>) -> Vec<Self> {
        let mut extents = vec![Self::default(); count];
        for (set, metadata) in documents {
            let extent = &mut extents[set];
            extent.documents += 1;
            extent.bytes += u64::from(metadata.bytes);
            let first_class = *extent.first_class.get_or_insert(metadata.class);
            extent.has_several_classes |= metadata.class != first_class;
        }
        extents
    }

    fn of_genres(data: &Dataset) -> Vec<Self> {
        Self::of_each(data.genres.len(), data.metadata.iter().map(|metadata| (metadata.genre.into(), metadata)))
    }

    fn is_informative(&self, min_bytes: f64) -> bool {
        self.has_several_classes && self.documents >= MIN_DOCUMENTS && self.bytes as f64 >= min_bytes
    }
}

/// For each genre, the one that it counts as where a learner weighs genres alike. A genre that is blank, small or
/// of one class counts as the largest of the others.
pub(crate) fn merged(data: &Dataset) -> Vec<u16> {
    let extents = Extent::of_genres(data);
    let min_bytes = MIN_RELATIVE_SIZE * extents.iter().map(|extent| extent.bytes).max().unwrap_or(0) as f64;
    let stands_alone = |genre: usize| !data.genres[genre].is_empty() && extents[genre].is_informative(min_bytes);
    let genres = 0..extents.len();
    let largest = genres.clone().filter(|&genre| stands_alone(genre)).max_by_key(|&genre| extents[genre].bytes);
    genres.map(|genre| if stands_alone(genre) { genre } else { largest.unwrap_or(0) } as u16).collect()
}

/// Leaves out documents until each genre has its classes in the shares of the evenest genre. Otherwise the marks of a
/// genre speak for its commonest class. Nothing if there is no need, or too much would be lost.
pub(crate) fn evened(data: &Dataset) -> Option<Dataset> {
    let by_genre = (0..data.metadata.len()).into_group_map_by(|&index| data.metadata[index].genre);
    let class_sizes = |documents: &[usize]| documents.iter().counts_by(|&index| data.metadata[index].class);
    let skew =
        |documents: &[usize]| class_sizes(documents).into_values().max().unwrap_or(0) as f64 / documents.len() as f64;
    let candidates = by_genre.iter().filter(|(_, documents)| documents.len() >= MIN_DOCUMENTS);
    let (_, evenest) = candidates.min_by(|a, b| skew(a.1).total_cmp(&skew(b.1)).then(a.0.cmp(b.0)))?;
    let usual_sizes = class_sizes(evenest);
    let usual_share = |class: &u16| usual_sizes.get(class).map_or(0.0, |&size| size as f64 / evenest.len() as f64);

    let mut is_kept = vec![true; data.metadata.len()];
    for documents in by_genre.values() {
        let sizes = class_sizes(documents);
        let gap = |(class, &size): (&u16, &usize)| size as f64 / documents.len() as f64 - usual_share(class);
        let is_comparable = sizes.len() > 1 && sizes.keys().all(|class| usual_sizes.contains_key(class));
        if !is_comparable || sizes.iter().all(|class| gap(class) < MAX_SHARE_GAP) {
            continue;
        }
        let total = sizes.iter().map(|(class, &size)| size as f64 / usual_share(class)).fold(f64::INFINITY, f64::min);
        let mut ranks = vec![0.0; data.labels.len()];
        for &index in documents.iter().sorted_by_key(|&&index| data.metadata[index].fingerprint) {
            let class = data.metadata[index].class;
            ranks[usize::from(class)] += 1.0;
            is_kept[index] = ranks[usize::from(class)] <= (total * usual_share(&class)).round();
        }
    }
    let kept_share = is_kept.iter().filter(|&&is_kept| is_kept).count() as f64 / is_kept.len() as f64;
    (MIN_KEPT_SHARE..1.0).contains(&kept_share).then(|| data.select(|index, _| is_kept[index]))
}

/// Folds that are whole genres, if the genres make good ones. Documents with no genre always train.
pub(crate) fn hold_out(data: &Dataset, groups: &Groups) -> Option<HoldOut> {
    let fold_of_genre = deal(data);
    let mut folds = data.metadata.iter().map(|metadata| fold_of_genre[usize::from(metadata.genre)]).collect_vec();
    // A document whose author or text also occurs outside its fold would be recognised.
    let mut scored = vec![false; folds.len()];
    for group in groups.iter().filter(|group| group.iter().map(|&document| folds[document as usize]).all_equal()) {
        for &document in group {
            scored[document as usize] = true;
        }
    }

    let total: f64 = data.metadata.iter().map(|metadata| f64::from(metadata.bytes)).sum();
    let candidates = (0..folds.len()).filter(|&document| scored[document]);
    let extents =
        Extent::of_each(FOLDS + 1, candidates.map(|document| (folds[document].into(), &data.metadata[document])));
    let used = (1..=FOLDS).filter(|&fold| extents[fold].is_informative(MIN_FOLD_SHARE * total)).collect_vec();
    for (fold, is_scored) in folds.iter_mut().zip(&mut scored) {
        if !used.contains(&usize::from(*fold)) {
            *fold = 0;
            *is_scored = false;
        }
    }

    let scored_bytes: u64 = used.iter().map(|&fold| extents[fold].bytes).sum();
    let is_representative = used.len() > 1 && 2.0 * scored_bytes as f64 >= total;
    if !is_representative || !leaves_enough(data, &folds) {
        return None;
    }
    Some(HoldOut { scored, by_genre: true, ..HoldOut::whole(folds) })
}

/// A fold from 1 up for each genre with a name, largest first, where there is least text.
fn deal(data: &Dataset) -> Vec<u16> {
    let extents = Extent::of_genres(data);
    let named = (0..extents.len()).filter(|&genre| !data.genres[genre].is_empty());
    let mut fold_of_genre = vec![0; extents.len()];
    let mut filled = [0; FOLDS];
    for genre in named.sorted_by_key(|&genre| Reverse(extents[genre].bytes)) {
        let emptiest = filled.iter().position_min().expect("there are folds");
        filled[emptiest] += extents[genre].bytes;
        fold_of_genre[genre] = emptiest as u16 + 1;
    }
    fold_of_genre
}

/// Whether every fold leaves enough of every class to learn it from.
fn leaves_enough(data: &Dataset, folds: &[u16]) -> bool {
    let mut classes = vec![[0.0; FOLDS + 1]; data.labels.len()];
    for (metadata, &fold) in data.metadata.iter().zip(folds) {
        classes[usize::from(metadata.class)][usize::from(fold)] += f64::from(metadata.bytes.max(1));
    }
    classes.iter().all(|by_fold| {
        let limit = MAX_FOLD_SHARE * by_fold.iter().sum::<f64>();
        by_fold[1..].iter().all(|&bytes| bytes <= limit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::{Batch, Document};
    use crate::store::Limits;

    /// The class sizes after evening out an even genre and another with these.
    fn evened_sizes(other: [usize; 2]) -> Option<Vec<u64>> {
        let cells = [("even", "a", 100), ("even", "b", 100), ("other", "a", other[0]), ("other", "b", other[1])];
        let rows =
            cells.into_iter().flat_map(|(genre, label, size)| (0..size).map(move |n| (genre, label, format!("{n:3}"))));
        let corpus = Batch::from_items(rows, |(genre, label, text)| Document {
            text: text.as_bytes(),
            label,
            genre,
            ..Document::default()
        });
        evened(&Dataset::read(corpus, &Limits::default()).unwrap()).map(|data| data.class_sizes())
    }

    #[test]
    fn a_lopsided_genre_is_evened_out_unless_that_loses_too_much() {
        assert_eq!(evened_sizes([60, 20]), Some(vec![120, 120]));
        assert_eq!(evened_sizes([300, 200]), Some(vec![300, 300]));
        assert_eq!(evened_sizes([41, 39]), None);
        assert_eq!(evened_sizes([150, 2]), None);
    }
}
