//! One prediction from all of an author's documents.

use foldhash::HashMap;

use crate::classify::Prediction;
use crate::text::{label_key, tidy_label};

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

/// A pool for each author, however the name is spelled.
#[derive(Default)]
pub(super) struct AuthorPools {
    /// In order of appearance, each with the first spelling of its name.
    pub pools: Vec<(String, Pool)>,
    places: HashMap<String, usize>,
}

impl AuthorPools {
    pub fn add(&mut self, author: &str, prediction: &Prediction) {
        let author = tidy_label(author);
        let place = *self.places.entry(label_key(&author)).or_insert(self.pools.len());
        if place == self.pools.len() {
            self.pools.push((author.into_owned(), Pool::default()));
        }
        self.pools[place].1.add(prediction);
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
    fn an_author_has_one_pool_however_spelled() {
        let mut authors = AuthorPools::default();
        for name in [" Zoe", "ann", "ZOE"] {
            authors.add(name, &Prediction::from_logits(vec![0.0; 2], Vec::new()));
        }
        let sizes: Vec<_> = authors.pools.iter().map(|(name, pool)| (name.as_str(), pool.documents)).collect();
        assert_eq!(sizes, [("Zoe", 2), ("ann", 1)]);
    }
}
