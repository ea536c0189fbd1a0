//! Weights for members that held-out folds would underrate, since they are meant for text that no fold has.

use itertools::Itertools;

use crate::classify::members::attribution::add_weighted;
use crate::learn::accuracy;
use crate::learn::calibration::Calibration;

/// A member's say is halved until it costs no more of the held-out accuracy than this, or is given up.
const MAX_LOSS: f64 = 0.01;
const MAX_HALVINGS: i32 = 3;

/// The held-out documents' classes, and their folds, in the order of the evidence.
#[derive(Clone, Copy)]
pub(super) struct Labelled<'a> {
    pub truth: &'a [u16],
    pub folds: &'a [u16],
}

/// Weighs a member that has no weight yet, so that its evidence varies `say` times as much as that of all the others.
pub(super) fn grant(calibration: &mut Calibration, member: usize, say: f64, evidence: &[Vec<f32>], held_out: Labelled) {
    let others = centred(calibration.sums(evidence), held_out.folds);
    let own = centred(evidence[member].iter().copied().map(f64::from).collect(), held_out.folds);
    let length = |scores: &[f64]| scores.iter().map(|score| score * score).sum::<f64>().sqrt();
    if length(&own) == 0.0 || length(&others) == 0.0 {
        return;
    }
    let with_weight = |weight: f64| {
        let mut logits = others.clone();
        add_weighted(&mut logits, weight, &own);
        logits
    };
    let min_accuracy = accuracy(&others, held_out.truth) - MAX_LOSS;
    let mut weights = (0..=MAX_HALVINGS).map(|halvings| say * 0.5_f64.powi(halvings) * length(&others) / length(&own));
    let Some(weight) = weights.find(|&weight| accuracy(&with_weight(weight), held_out.truth) >= min_accuracy) else {
        return;
    };

    // The sum is to be as sure as the others were calibrated to be.
    let scale = length(&others) / length(&with_weight(weight));
    calibration.weights[member] = weight;
    for value in calibration.weights.iter_mut().chain(&mut calibration.biases) {
        *value *= scale;
    }
}

/// Less each document's mean, and then less each class's mean in each fold, which for a genre is its shift.
fn centred(mut scores: Vec<f64>, folds: &[u16]) -> Vec<f64> {
    let classes = scores.len() / folds.len().max(1);
    let mut rows = scores.chunks_mut(classes.max(1));
    for (count, _) in folds.iter().dedup_with_count() {
        let mut fold = rows.by_ref().take(count).collect_vec();
        let mut means = vec![0.0; classes];
        for row in &mut fold {
            let mean = row.iter().sum::<f64>() / classes as f64;
            for score in row.iter_mut() {
                *score -= mean;
            }
            add_weighted(&mut means, (count as f64).recip(), row);
        }
        for row in fold {
            add_weighted(row, -1.0, &means);
        }
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The weights where the first member is always right, and the second is given a say of 2.
    fn weights(second: fn(usize) -> [f32; 2]) -> Vec<f64> {
        let evidence = [[1.0, 0.0, 0.0, 1.0].repeat(50), (0..100).flat_map(second).collect()];
        let mut calibration = Calibration { weights: vec![3.0, 0.0], biases: vec![0.0; 2] };
        grant(&mut calibration, 1, 2.0, &evidence, Labelled { truth: &[0, 1].repeat(50), folds: &[1; 100] });
        calibration.weights
    }

    #[test]
    fn a_member_that_does_no_harm_has_its_whole_say_whatever_its_scale_and_shift() {
        let weights = weights(|index| [if index % 2 == 0 { 110.0 } else { 90.0 }, 0.0]);
        assert!((weights[0] - 1.0).abs() < 1e-9 && (weights[1] - 0.2).abs() < 1e-9, "{weights:?}");
    }

    #[test]
    fn a_member_that_only_guesses_is_cut_down_until_it_is_outvoted() {
        let weights = weights(|index| if index % 4 < 2 { [1.0, 0.0] } else { [0.0, 1.0] });
        assert!(weights[1] <= weights[0], "{weights:?}");
    }
}
