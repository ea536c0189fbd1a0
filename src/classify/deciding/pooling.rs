//! One prediction from all of an author's documents.

use std::hash::Hash;

use foldhash::HashMap;

use crate::classify::Prediction;

/// The evidence of one author's documents.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    /// How many documents it holds.
    pub documents: u64,
    sums: Vec<f64>,
}

impl Pool {
    /// Adds a document.
    pub fn add(&mut self, prediction: &Prediction) {
        self.sums.resize(prediction.probabilities.len(), 0.0);
        for (sum, logit) in self.sums.iter_mut().zip(prediction.logits()) {
            *sum += logit;
        }
        self.documents += 1;
    }

    /// The prior counts once. One author's documents err alike, so their evidence grows only with
    /// the root of their number. `log_prior` is that of the predictions, from
    /// [`Prior::logs`](crate::classify::Prior::logs).
    pub fn verdict(&self, log_prior: &[f64]) -> Prediction {
        let count = self.documents as f64;
        let pooled = |(sum, prior): (&f64, &f64)| (sum - count * prior) / count.sqrt() + prior;
        Prediction::from_logits(self.sums.iter().zip(log_prior).map(pooled).collect(), Vec::new())
    }
}

/// A pool for each author, with what is noted of their first document.
pub(crate) struct AuthorPools<K, T> {
    /// In order of appearance.
    pools: Vec<(T, Pool)>,
    places: HashMap<K, usize>,
}

impl<K: Eq + Hash, T> AuthorPools<K, T> {
    pub fn new() -> Self {
        Self { pools: Vec::new(), places: HashMap::default() }
    }

    /// Returns the note on the author's first document.
    pub fn add(&mut self, author: K, note: impl FnOnce() -> T, prediction: &Prediction) -> &T {
        let place = *self.places.entry(author).or_insert(self.pools.len());
        if place == self.pools.len() {
            self.pools.push((note(), Pool::default()));
        }
        let (first, pool) = &mut self.pools[place];
        pool.add(prediction);
        first
    }

    pub fn verdicts(self, log_prior: &[f64]) -> (Vec<T>, Vec<Prediction>) {
        self.pools.into_iter().map(|(first, pool)| (first, pool.verdict(log_prior))).unzip()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prior_counts_once_and_evidence_grows_with_the_root() {
        let log_prior = [0.0, 1.5];
        let mut pool = Pool::default();
        for _ in 0..4 {
            pool.add(&Prediction::from_logits(vec![1.0, 1.5], Vec::new()));
        }
        let verdict = pool.verdict(&log_prior);
        let log_odds = (verdict.probabilities[0] / verdict.probabilities[1]).ln();
        assert_eq!(verdict.class, 0);
        assert!((log_odds - (2.0 - 1.5)).abs() < 1e-6, "{log_odds}");
    }

    #[test]
    fn an_author_has_one_pool_under_the_first_note() {
        let mut authors = AuthorPools::new();
        for name in ["Zoe", "ann", "ZOE"] {
            authors.add(name.to_lowercase(), || name, &Prediction::from_logits(vec![0.0; 2], Vec::new()));
        }
        let sizes: Vec<_> = authors.pools.iter().map(|(name, pool)| (*name, pool.documents)).collect();
        assert_eq!(sizes, [("Zoe", 2), ("ann", 1)]);
    }
}
