//! The learners over sparse rows, as a recipe names them, and what they fit.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bayes::{self, LogCountRatios};
use super::dual::{Loss, Problem};
use super::forest::Forest;
use super::linear::Linear;
use super::matrix::{Cell, Examples};
use super::neighbours::Neighbours;

/// Keeps a class with no votes from being impossible.
const MIN_SHARE: f32 = 0.01;

/// A number above 0.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f32")]
pub struct Positive(pub f32);

impl TryFrom<f32> for Positive {
    type Error = &'static str;

    fn try_from(number: f32) -> Result<Self, Self::Error> {
        if number > 0.0 && number.is_finite() { Ok(Self(number)) } else { Err("this must be above 0") }
    }
}

impl Default for Positive {
    fn default() -> Self {
        Self(1.0)
    }
}

/// A whole number from 1 to `MAX`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u64")]
pub struct Count<const MAX: usize>(usize);

impl<const MAX: usize> Count<MAX> {
    pub fn get(self) -> usize {
        self.0
    }
}

impl<const MAX: usize> TryFrom<u64> for Count<MAX> {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, Self::Error> {
        match usize::try_from(number) {
            Ok(count) if (1..=MAX).contains(&count) => Ok(Self(count)),
            _ => Err(format!("this must be from 1 to {MAX}")),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case", deny_unknown_fields)]
pub enum Algorithm {
    Svm {
        #[serde(default)]
        c: Positive,
    },
    Logistic {
        #[serde(default)]
        c: Positive,
    },
    NbSvm {
        #[serde(default)]
        c: Positive,
        #[serde(default)]
        smoothing: Positive,
        #[serde(default)]
        by_genre: bool,
    },
    BernoulliBayes {
        #[serde(default)]
        smoothing: Positive,
    },
    MultinomialBayes {
        #[serde(default)]
        smoothing: Positive,
    },
    Neighbours {
        k: Count<10_000>,
    },
    Forest {
        trees: Count<10_000>,
    },
}

impl Algorithm {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Svm { .. } => "svm",
            Self::Logistic { .. } => "logistic",
            Self::NbSvm { .. } => "nb-svm",
            Self::BernoulliBayes { .. } => "bernoulli-bayes",
            Self::MultinomialBayes { .. } => "multinomial-bayes",
            Self::Neighbours { .. } => "neighbours",
            Self::Forest { .. } => "forest",
        }
    }

    /// Whether its scores are log probabilities, up to a constant.
    pub fn gives_probabilities(&self) -> bool {
        !matches!(self, Self::Svm { .. } | Self::NbSvm { .. })
    }

    /// There must be at least one example. A rough fit is quicker, and good enough to calibrate with.
    pub fn fit(&self, examples: &Examples, seed: u64, is_rough: bool) -> Fitted {
        let tolerance = if is_rough { 0.6 } else { 0.1 };
        let problem = |loss, c: Positive| Problem { loss, c: c.0, seed, tolerance, scales: None };
        match *self {
            Self::Svm { c } => Fitted::Linear(problem(Loss::SquaredHinge, c).fit(examples)),
            Self::Logistic { c } => Fitted::Linear(problem(Loss::Logistic, c).fit(examples)),
            Self::NbSvm { c, smoothing, by_genre } => {
                let ratios = LogCountRatios::new(examples, smoothing.0, by_genre);
                let scales = |class| ratios.of(class);
                let scaled = Problem { scales: Some(&scales), ..problem(Loss::SquaredHinge, c) };
                Fitted::Linear(scaled.fit(examples))
            }
            Self::BernoulliBayes { smoothing } => Fitted::Linear(bayes::fit(examples, true, smoothing.0)),
            Self::MultinomialBayes { smoothing } => Fitted::Linear(bayes::fit(examples, false, smoothing.0)),
            Self::Neighbours { k } => Fitted::Neighbours(Neighbours::fit(examples, k.get())),
            Self::Forest { trees } => Fitted::Forest(Forest::fit(examples, trees.get(), seed)),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Fitted {
    Linear(Linear),
    Neighbours(Neighbours),
    Forest(Forest),
}

impl Fitted {
    /// Overwrites `scores` with one per class. `buffer` belongs to this model and thread.
    pub fn score(&self, row: &[Cell], buffer: &mut Vec<f32>, scores: &mut [f32]) {
        scores.fill(MIN_SHARE / scores.len() as f32);
        match self {
            Self::Linear(linear) => {
                scores.copy_from_slice(&linear.biases);
                linear.add(row, scores);
                return;
            }
            Self::Neighbours(neighbours) => neighbours.add_shares(row, buffer, scores),
            Self::Forest(forest) => forest.add_shares(row, buffer, scores),
        }
        for share in scores.iter_mut() {
            *share = share.ln();
        }
    }

    /// The scores of many rows, by row and then by class.
    pub fn score_all(&self, rows: &[&[Cell]], classes: usize) -> Vec<f32> {
        let mut scores = vec![0.0; rows.len() * classes];
        scores
            .par_chunks_mut(classes)
            .zip(rows)
            .with_min_len(64)
            .for_each_init(Vec::new, |buffer, (scores, row)| self.score(row, buffer, scores));
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::argmax;

    const ALL: &str = "all = [
        {svm={}}, {logistic={}}, {nb-svm={by-genre=true}}, {bernoulli-bayes={}}, {multinomial-bayes={}},
        {neighbours={k=3}}, {forest={trees=15}},
    ]";

    fn algorithms() -> Vec<Algorithm> {
        toml::from_str::<std::collections::HashMap<String, Vec<Algorithm>>>(ALL).unwrap().remove("all").unwrap()
    }

    fn examples(rows: &[Vec<Cell>], classes: usize) -> Examples<'_> {
        let truth = (0..rows.len()).map(|row| (row % classes) as u16).collect();
        Examples {
            rows: rows.iter().map(Vec::as_slice).collect(),
            truth,
            genres: vec![0; rows.len()],
            columns: 3 * classes + 20,
            classes,
        }
    }

    #[test]
    fn every_learner_keeps_the_contract() {
        let mut random = fastrand::Rng::with_seed(1);
        for (algorithm, classes) in itertools::iproduct!(algorithms(), [2, 3, 21]) {
            let row = |index: usize| {
                vec![
                    ((index % classes * 3) as u32 + random.u32(..3), 1.0),
                    (3 * classes as u32 + random.u32(..10), random.f32() / 2.0),
                ]
            };
            let rows: Vec<_> = (0..60 * classes).map(row).collect();
            let train = examples(&rows[..50 * classes], classes);
            let test = examples(&rows[50 * classes..], classes);
            let on_threads = |threads| {
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build()
                    .unwrap()
                    .install(|| postcard::to_stdvec(&algorithm.fit(&train, 1, false)).unwrap())
            };
            let saved = on_threads(1);
            assert!(saved == on_threads(3), "{algorithm:?} depends on threads");
            let fitted: Fitted = postcard::from_bytes(&saved).unwrap();
            let right = fitted
                .score_all(&test.rows, classes)
                .chunks(classes)
                .zip(&test.truth)
                .filter(|&(scores, &class)| argmax(scores) == usize::from(class))
                .count();
            assert!(right * 20 >= test.rows.len() * 19, "{algorithm:?} gets {right} of {}", test.rows.len());
            // An empty row, an unseen feature, and a class with no examples.
            let odd = algorithm
                .fit(&Examples { classes: classes + 1, ..train }, 1, true)
                .score_all(&[&[], &[(3 * classes as u32 + 15, 1.0)]], classes + 1);
            assert!(odd.iter().all(|score| score.is_finite()), "{algorithm:?}");
        }
    }

    #[test]
    fn a_forest_splits_on_negative_values() {
        let rows: Vec<_> = (0..90).map(|row| vec![(0, [-2.0, -0.5, 1.0][row % 3] - row as f32 / 1e3)]).collect();
        let scores =
            algorithms()[6].fit(&examples(&rows, 3), 1, false).score_all(&[&[(0, -3.0)], &[(0, -0.6)], &[(0, 2.0)]], 3);
        assert_eq!(scores.chunks(3).map(argmax).collect::<Vec<_>>(), [0, 1, 2]);
    }
}
