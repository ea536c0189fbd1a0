//! Moving the thresholds between classes until the labels have the shares that the user expects.

use std::str::FromStr;

use crate::classify::Prediction;
use crate::error::{Error, Result, ensure};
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

/// Shifts each class's logit by the same amount in all predictions, until the labels have these shares.
pub fn match_shares(predictions: &mut [Prediction], shares: &[f64]) {
    if predictions.is_empty() {
        return;
    }
    let mut rows: Vec<Vec<f64>> = predictions.iter().map(|prediction| prediction.logits().collect()).collect();
    let mut margins = Vec::new();
    for _ in 0..MAX_SWEEPS {
        let mut moved = false;
        for (class, &share) in shares.iter().enumerate() {
            margins.clear();
            margins.extend(rows.iter().map(|row| margin(row, class)));
            if let Some(threshold) = threshold(&mut margins, share) {
                for row in &mut rows {
                    row[class] -= threshold;
                }
                moved |= threshold.abs() > 1e-9;
            }
        }
        if !moved {
            break;
        }
    }
    for (prediction, row) in predictions.iter_mut().zip(rows) {
        let details = std::mem::take(&mut prediction.details);
        *prediction = Prediction { is_rejected: prediction.is_rejected, ..Prediction::from_logits(row, details) };
    }
}

/// How far a class is ahead of the best of the others.
fn margin(logits: &[f64], class: usize) -> f64 {
    let others = logits[..class].iter().chain(&logits[class + 1..]);
    logits[class] - others.copied().fold(f64::NEG_INFINITY, f64::max)
}

/// The value that this share of the margins exceed, unless 0 is within a document of that.
fn threshold(margins: &mut [f64], share: f64) -> Option<f64> {
    let exact = share * margins.len() as f64;
    let wins = margins.iter().filter(|&&margin| margin > 0.0).count();
    if (wins as f64 - exact).abs() < 1.0 {
        return None;
    }
    margins.sort_unstable_by(|a, b| b.total_cmp(a));
    let (winners, losers) = margins.split_at((exact.round() as usize).min(margins.len()));
    let last_in = winners.last().copied().unwrap_or(margins[0] + 1.0);
    let first_out = losers.first().copied().unwrap_or(margins[margins.len() - 1] - 1.0);
    Some((last_in + first_out) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    fn shares(text: &str) -> Result<Vec<f64>> {
        text.parse::<Shares>()?.of(&["F".into(), "M".into()])
    }

    #[test]
    fn shares_must_name_each_class_once_and_add_up() {
        assert_eq!(shares("even").unwrap(), [0.5, 0.5]);
        assert_eq!(shares("m=0.75, f = 0.25").unwrap(), [0.25, 0.75]);
        for wrong in ["", "F=1", "F=0.5,M=0.6", "F=-1,M=2", "F=0.5,M=0.3,X=0.2", "F=0.2,F=0.3,M=0.5"] {
            assert_eq!(shares(wrong).unwrap_err().kind(), &ErrorKind::Settings, "{wrong}");
        }
    }

    #[test]
    fn the_least_sure_documents_change_sides() {
        let lean = |step| Prediction::from_logits(vec![f64::from(step), 0.0], Vec::new());
        for (share, changed) in [(0.0, 0), (0.3, 3), (1.0, 10)] {
            let mut predictions: Vec<_> = (1..=10).map(lean).collect();
            match_shares(&mut predictions, &[1.0 - share, share]);
            for (index, prediction) in predictions.iter().enumerate() {
                assert_eq!(prediction.class, usize::from(index < changed), "{share}");
            }
        }
    }
}
