//! Decisions that look at several documents together. None is made unless it is asked for.

use std::str::FromStr;

use crate::classify::Prediction;
use crate::error::{Error, Result, ensure};
use crate::learn::{argmax, softmax};
use crate::text::label_key;

const MAX_SWEEPS: usize = 50;

/// The share of each class in a batch, as the user knows it: `even`, or as in `F=0.3,M=0.7`.
#[derive(Clone, Debug)]
pub struct Shares(Vec<(String, f64)>);

impl FromStr for Shares {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "even" {
            return Ok(Self(Vec::new()));
        }
        let shares: Option<Vec<_>> = text.split(',').map(parse_share).collect();
        let shares = shares.ok_or_else(|| Error::settings("give even, or shares as in F=0.3,M=0.7"))?;
        let total: f64 = shares.iter().map(|(_, share)| share).sum();
        ensure!((total - 1.0).abs() < 0.02, Error::settings("the shares should add up to 1"));
        Ok(Self(shares))
    }
}

/// The label's key and its share, from text such as `F=0.3`.
fn parse_share(text: &str) -> Option<(String, f64)> {
    let (label, share) = text.rsplit_once('=')?;
    let share: f64 = share.trim().parse().ok()?;
    (share >= 0.0).then(|| (label_key(label), share))
}

impl Shares {
    /// The share of each of these labels. Every one must have been given, and no other.
    pub fn of(&self, labels: &[String]) -> Result<Vec<f64>> {
        if self.0.is_empty() {
            return Ok(vec![1.0 / labels.len() as f64; labels.len()]);
        }
        const ADVICE: &str = "name each class once in `expect_shares`";
        let mut shares = Vec::new();
        for label in labels {
            let key = label_key(label);
            let Some(&(_, share)) = self.0.iter().find(|(given, _)| *given == key) else {
                return Err(Error::settings(format_args!("there is no share for {label:?}")).with_advice(ADVICE));
            };
            shares.push(share);
        }
        ensure!(
            self.0.len() == labels.len(),
            Error::settings("the shares name a class twice, or one that the classifier lacks").with_advice(ADVICE)
        );
        let total: f64 = shares.iter().sum();
        Ok(shares.iter().map(|share| share / total).collect())
    }
}

fn logits(prediction: &Prediction) -> impl Iterator<Item = f64> {
    prediction.probabilities.iter().map(|probability| probability.max(f64::MIN_POSITIVE).ln())
}

/// Shifts each class's logit by the same amount in all predictions, until the labels have these shares.
pub fn match_shares(predictions: &mut [Prediction], shares: &[f64]) {
    let (mut rows, mut margins): (Vec<Vec<f64>>, _) =
        (predictions.iter().map(|prediction| logits(prediction).collect()).collect(), Vec::new());
    for _ in 0..MAX_SWEEPS {
        let mut moved = false;
        for (class, share) in shares.iter().enumerate().take_while(|_| !predictions.is_empty()) {
            let rival =
                |row: &[f64]| row[..class].iter().chain(&row[class + 1..]).copied().fold(f64::NEG_INFINITY, f64::max);
            margins.clear();
            margins.extend(rows.iter().map(|row| row[class] - rival(row)));
            let exact = share * rows.len() as f64;
            let wins = margins.iter().filter(|&&margin| margin > 0.0).count();
            if (wins as f64 - exact).abs() < 1.0 {
                continue;
            }
            margins.sort_unstable_by(|a, b| b.total_cmp(a));
            let wanted = exact.round() as usize;
            let [last_in, first_out] = [wanted.wrapping_sub(1), wanted].map(|rank| margins.get(rank).copied());
            let threshold =
                (last_in.unwrap_or(margins[0] + 1.0) + first_out.unwrap_or(margins[margins.len() - 1] - 1.0)) / 2.0;
            for row in rows.iter_mut() {
                row[class] -= threshold;
            }
            moved |= threshold.abs() > 1e-9;
        }
        if !moved {
            break;
        }
    }
    for (prediction, mut row) in predictions.iter_mut().zip(rows) {
        softmax(&mut row);
        (prediction.class, prediction.probabilities) = (argmax(&row), row);
    }
}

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
        for (sum, logit) in self.sums.iter_mut().zip(logits(prediction)) {
            *sum += logit;
        }
        self.documents += 1;
    }

    /// The prior counts once. One author's documents err alike, so their evidence grows only with
    /// the root of their number. `log_prior` is that of the predictions, from [`Prior::logs`](crate::classify::Prior::logs).
    pub fn verdict(&self, log_prior: &[f64]) -> Prediction {
        let count = self.documents as f64;
        let mut probabilities: Vec<_> =
            self.sums.iter().zip(log_prior).map(|(sum, prior)| (sum - count * prior) / count.sqrt() + prior).collect();
        softmax(&mut probabilities);
        Prediction { class: argmax(&probabilities), probabilities, details: Vec::new() }
    }
}
