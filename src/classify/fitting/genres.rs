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
