//! The rules by which members' evidence becomes one logit per class.

use itertools::Itertools;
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
    /// Whether the logits are a weighted sum of the members' own scores, so that members can be fused.
    pub fn is_linear(self) -> bool {
        self != Self::Vote
    }

    /// `evidence` is by member, then document, then class; for a vote, it is votes. `shifts` says for each document
    /// which left-out genre it is in, if genres were left out. `trend` is by class, for stacking's biases.
    pub fn fit(self, evidence: &[Vec<f32>], truth: &[u16], shifts: Option<&[u16]>, trend: &[f64]) -> Calibration {
        let classes = trend.len();
        let mut calibration = Calibration::neutral(evidence.len(), classes);
        match self {
            Self::Stack => {
                let Some(shifts) = shifts else {
                    return Calibration::fit_with_trend(evidence, truth, Some(&vec![0; truth.len()]), trend);
                };
                calibration = Calibration::fit_with_trend(evidence, truth, Some(shifts), trend);
                // Nobody knows a new genre's shift, so the weights are scaled for living with it.
                calibration.biases.fill(0.0);
            }
            Self::Sum => return calibration,
            Self::Scale => {}
            Self::Vote => {
                for (votes, weight) in evidence.iter().zip(&mut calibration.weights) {
                    *weight = vote_weight(votes, truth, classes);
                }
            }
        }
        let scale = fit_scale(evidence, &calibration.weights, truth, classes);
        for weight in &mut calibration.weights {
            *weight *= scale;
        }
        calibration
    }

    /// The same, where members that are not `chosen` get a weight of 0.
    pub fn fit_some(
        self,
        evidence: &[Vec<f32>],
        chosen: &[bool],
        truth: &[u16],
        shifts: Option<&[u16]>,
        trend: &[f64],
    ) -> Calibration {
        if !chosen.contains(&false) {
            return self.fit(evidence, truth, shifts, trend);
        }
        let indices = chosen.iter().positions(|&is_chosen| is_chosen).collect_vec();
        let fitted =
            self.fit(&indices.iter().map(|&index| evidence[index].clone()).collect_vec(), truth, shifts, trend);
        let mut weights = vec![0.0; chosen.len()];
        for (index, weight) in indices.into_iter().zip(fitted.weights) {
            weights[index] = weight;
        }
        Calibration { weights, ..fitted }
    }
}

/// A member's held-out accuracy, less that of chance.
fn vote_weight(votes: &[f32], truth: &[u16], classes: usize) -> f64 {
    if truth.is_empty() {
        return 1.0;
    }
    let right: f32 = votes.chunks(classes).zip(truth).map(|(votes, &class)| votes[usize::from(class)]).sum();
    f64::from(right) / truth.len() as f64 - 1.0 / classes as f64
}

/// The one factor that best turns the members' weighted sum into logits.
fn fit_scale(evidence: &[Vec<f32>], weights: &[f64], truth: &[u16], classes: usize) -> f64 {
    let weighted_sum =
        |index: usize| evidence.iter().zip(weights).map(|(scores, &weight)| weight as f32 * scores[index]).sum();
    let sums = (0..truth.len() * classes).map(weighted_sum).collect();
    Calibration::fit(&[sums], truth, None, classes).weights[0]
}

/// Which members are worth their cost: those with at least their own share of the strongest one's influence. That is
/// a member's weight times how far its best scores stand out.
pub(crate) fn influential_members(calibration: &Calibration, evidence: &[Vec<f32>], least_shares: &[f64]) -> Vec<bool> {
    let classes = calibration.biases.len();
    let spread = |scores: &[f32]| f64::from(scores[argmax(scores)] - scores.iter().sum::<f32>() / scores.len() as f32);
    let mut influences = Vec::new();
    for (scores, weight) in evidence.iter().zip(&calibration.weights) {
        influences.push(weight.abs() * scores.chunks(classes).map(spread).sum::<f64>());
    }
    let strongest = influences[argmax(&influences)];
    influences.iter().zip(least_shares).map(|(&influence, share)| influence >= share.min(1.0) * strongest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A member that is right about the first so many of a hundred documents, whose two classes alternate.
    fn member(right: usize) -> Vec<f32> {
        let votes = |index: usize| if index.is_multiple_of(2) == (index < right) { [1.0, 0.0] } else { [0.0, 1.0] };
        (0..100).flat_map(votes).collect()
    }

    fn weights(rule: Rule) -> Vec<f64> {
        rule.fit(&[member(90), member(60)], &[0, 1].repeat(50), None, &[0.0; 2]).weights
    }

    #[test]
    fn each_rule_weighs_members_in_its_own_way() {
        assert_eq!(weights(Rule::Sum), [1.0, 1.0]);
        let scaled = weights(Rule::Scale);
        assert!(scaled[0] == scaled[1] && scaled[0] > 0.0 && scaled[0] != 1.0, "{scaled:?}");
        let voted = weights(Rule::Vote);
        assert!((voted[0] / voted[1] - 0.4 / 0.1).abs() < 1e-9, "{voted:?}");
        let stacked = weights(Rule::Stack);
        assert!(stacked[0] > stacked[1], "{stacked:?}");
    }

    #[test]
    fn a_tied_vote_goes_to_the_first_class() {
        let mut scores = [-3.0, -1.0, -2.0, 5.0, 5.0, 0.0];
        to_votes(&mut scores, 3);
        assert_eq!(scores, [0.0, 1.0, 0.0, 1.0, 0.0, 0.0]);
    }

    #[test]
    fn influence_does_not_depend_on_a_member_s_scale() {
        let mut calibration = Calibration::neutral(3, 2);
        calibration.weights = vec![1.0, 0.01, 0.01];
        let evidence = [vec![1.0, 0.0], vec![100.0, 0.0], vec![1.0, 0.0]];
        assert_eq!(influential_members(&calibration, &evidence, &[0.5; 3]), [true, true, false]);
        assert_eq!(influential_members(&calibration, &evidence, &[0.5, 0.5, 0.005]), [true; 3]);
    }
}
