//! Biases that give a sample the class shares that it is known to have.

use itertools::izip;

use crate::learn::softmax;

/// About how far a new genre moves a class's logit.
const BIAS_SPREAD: f64 = 0.5;
const ITERATIONS: usize = 60;
/// All classes move at once, each as if the others stood still, so a whole step would overshoot.
const DAMPING: f64 = 0.5;
const MAX_STEP: f64 = 1.0;

/// What to add to each class's logit. `logits` are by document, then class.
///
/// A sample misses its shares by chance too. The surer its documents are, the more of a gap is put down to chance,
/// so a classifier that needs no centring is hardly moved.
pub(super) fn biases(logits: &[f64], shares: &[f64]) -> Vec<f64> {
    let classes = shares.len();
    let documents = (logits.len() / classes) as f64;
    let mut biases = vec![0.0; classes];
    let mut probabilities = vec![0.0; classes];
    for _ in 0..ITERATIONS {
        let mut sums = vec![0.0; classes];
        let mut squares = vec![0.0; classes];
        for logits in logits.chunks(classes) {
            for (probability, logit, bias) in izip!(&mut probabilities, logits, &biases) {
                *probability = logit + bias;
            }
            softmax(&mut probabilities);
            for (sum, square, probability) in izip!(&mut sums, &mut squares, &probabilities) {
                *sum += probability;
                *square += probability * probability;
            }
        }
        for (bias, share, sum, square) in izip!(&mut biases, shares, sums, squares) {
            // How fast the expected count grows with the bias, and how much it varies from sample to sample.
            let slope = (sum - square).max(1e-9);
            let variance = (square - sum * sum / documents).max(0.0);
            let pull = variance / (slope * BIAS_SPREAD * BIAS_SPREAD);
            let step = (share * documents - sum - pull * *bias) / (slope + pull);
            *bias += DAMPING * step.clamp(-MAX_STEP, MAX_STEP);
        }
    }
    biases
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How much the first class is favoured, where `margin` gives each of 200 documents' lead for it.
    fn correction(margin: fn(u32) -> f64, shares: [f64; 2]) -> f64 {
        let biases = biases(&Vec::from_iter((0..200).flat_map(|index| [margin(index), 0.0])), &shares);
        biases[0] - biases[1]
    }

    #[test]
    fn a_shift_in_weak_evidence_is_taken_out() {
        let shifted = |index| if index % 2 == 0 { 1.7 } else { 1.3 };
        assert!((correction(shifted, [0.5, 0.5]) + 1.5).abs() < 0.02);
        assert!((correction(shifted, [0.75, 0.25]) + 1.5 - 3_f64.ln()).abs() < 0.03);
    }

    #[test]
    fn a_sure_classifier_is_not_moved_by_a_sample_s_chance() {
        assert!(correction(|index| if index < 110 { 7.0 } else { -7.0 }, [0.5, 0.5]).abs() < 0.05);
    }
}
