//! Recognises a parallel corpus, in which the first document of each class translates the same text, and so on.
//!
//! Translations must be held out together. Otherwise a held-out sentence is drawn to a close language, whose version
//! of it was trained on, and the members that know most seem the worst.

use itertools::Itertools;

use crate::classify::dataset::Dataset;

/// With fewer documents in a usual class, sets of translations would be too large a part of a fold.
const MIN_CLASS_SIZE: usize = 20;
/// With so many pairs, chance gives a correlation of a fifth of [`MIN_CORRELATION`] or so.
const MIN_PAIRS: usize = 400;
const MIN_CORRELATION: f64 = 0.25;

/// Each document's rank in its class, if documents of the same rank are alike in length and have no authors.
pub(super) fn ranks(data: &Dataset) -> Option<Vec<u64>> {
    let has_authors = data.metadata.iter().any(|metadata| metadata.author != 0);
    if has_authors || data.metadata.len() < MIN_CLASS_SIZE * data.labels.len() {
        return None;
    }
    let mut lengths = vec![Vec::new(); data.labels.len()];
    let mut ranks = Vec::new();
    for metadata in &data.metadata {
        let lengths = &mut lengths[usize::from(metadata.class)];
        ranks.push(lengths.len() as u64);
        lengths.push(f64::from(metadata.bytes).ln_1p());
    }
    (correlation(&lengths) >= MIN_CORRELATION).then_some(ranks)
}

/// How alike neighbouring classes are in the change from each length to the next. Changes leave out a script's
/// bytes per character, and any slow trend. It is 0 if there are too few to tell.
fn correlation(lengths: &[Vec<f64>]) -> f64 {
    let mut pairs = 0;
    let mut products = 0.0;
    let mut squares = 0.0;
    for (one, other) in lengths.iter().tuple_windows() {
        for (one, other) in one.windows(2).zip(other.windows(2)) {
            let [one, other] = [one, other].map(|lengths| lengths[1] - lengths[0]);
            pairs += 1;
            products += one * other;
            squares += (one * one + other * other) / 2.0;
        }
    }
    if pairs < MIN_PAIRS || squares == 0.0 { 0.0 } else { products / squares }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three classes of 300 documents, whose lengths follow from this number of their class and rank.
    fn corpus(key: fn(u64, u64) -> u64) -> Dataset {
        Dataset::signed((0..3).cartesian_product(0..300).map(|(class, rank)| {
            let words = fastrand::Rng::with_seed(key(class, rank)).u8(3..40);
            [
                format!("{rank}{}", " word".repeat(usize::from(words) * (1 + class as usize))),
                class.to_string(),
                String::new(),
            ]
        }))
    }

    #[test]
    fn only_documents_that_are_alike_in_length_are_translations() {
        assert_eq!(ranks(&corpus(|_, rank| rank)), Some(Vec::from_iter(0..300).repeat(3)));
        assert_eq!(ranks(&corpus(|class, rank| 1000 * class + rank)), None);
    }
}
