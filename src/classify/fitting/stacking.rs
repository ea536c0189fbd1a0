//! The rules by which members' evidence becomes one logit per class.

use serde::{Deserialize, Serialize};

use crate::learn::argmax;
use crate::learn::calibration::Calibration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rule {
    /// A weight per member and a bias per class, fitted on held-out folds.
    #[default]
    Stack,
    /// The plain sum, times one number that is fitted on a held-out fold and changes no label.
    Scale,
    /// The plain sum.
    Sum,
    /// Each member votes for one class, with its held-out accuracy less that of chance.
    Vote,
}

/// Replaces each document's scores by a vote for its best class.
pub(crate) fn to_votes(scores: &mut [f32], classes: usize) {
    for scores in scores.chunks_mut(classes) {
        let best = argmax(scores);
        for (class, score) in scores.iter_mut().enumerate() {
            *score = f32::from(class == best);
        }
    }
}

impl Rule {
    /// `evidence` is by member, then document, then class; for a vote, it is votes. `shifts` says for each document
    /// which left-out genre it is in, if genres were left out. `trend` is by class, for stacking's biases.
    pub fn fit(self, evidence: &[Vec<f32>], truth: &[u16], shifts: Option<&[u16]>, trend: &[f64]) -> Calibration {
        let classes = trend.len();
        let mut fixed = Calibration::neutral(evidence.len(), classes);
        match self {
            Self::Stack => {
                let mut fitted =
                    Calibration::fit_with_trend(evidence, truth, Some(shifts.unwrap_or(&vec![0; truth.len()])), trend);
                if shifts.is_none() {
                    return fitted;
                }
                // Nobody knows a new genre's shift, so the weights are scaled for living with it.
                fitted.biases.fill(0.0);
                fixed = fitted;
            }
            Self::Sum => return fixed,
            Self::Scale => {}
            Self::Vote => {
                for (votes, weight) in evidence.iter().zip(&mut fixed.weights) {
                    let right: f32 =
                        votes.chunks(classes).zip(truth).map(|(votes, &class)| votes[usize::from(class)]).sum();
                    *weight = if truth.is_empty() {
                        1.0
                    } else {
                        f64::from(right) / truth.len() as f64 - 1.0 / classes as f64
                    };
                }
            }
        }
        let sum = |index: usize| {
            evidence.iter().zip(&fixed.weights).map(|(scores, &weight)| weight as f32 * scores[index]).sum()
        };
        let scale = Calibration::fit(&[(0..truth.len() * classes).map(sum).collect()], truth, None, classes).weights[0];
        for weight in fixed.weights.iter_mut() {
            *weight *= scale;
        }
        fixed
    }
}

/// Which members are worth their cost: those with at least this share of the strongest one's say.
pub(crate) fn influential_members(calibration: &Calibration, evidence: &[Vec<f32>], least_share: f64) -> Vec<bool> {
    let spread = |scores: &[f32]| f64::from(scores[argmax(scores)] - scores.iter().sum::<f32>() / scores.len() as f32);
    let say = |(scores, weight): (&Vec<f32>, &f64)| {
        weight.abs() * scores.chunks(calibration.biases.len()).map(spread).sum::<f64>()
    };
    let says: Vec<_> = evidence.iter().zip(&calibration.weights).map(say).collect();
    says.iter().map(|&say| say >= least_share * says[argmax(&says)]).collect()
}
