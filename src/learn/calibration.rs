//! Combines several sources of evidence into calibrated logits, by multinomial regression with one
//! weight per source and one bias per class.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lbfgs::{self, Stop};
use super::softmax;

/// The precision of the prior on each weight's logarithm, which keeps weights positive, and finite
/// when the held-out documents are few or all classified rightly.
const WEIGHT_PRECISION: f64 = 0.3;
const BIAS_PRECISION: f64 = 4.0;
/// Documents per task. Fixed, so that sums do not depend on the number of threads.
const CHUNK: usize = 256;

/// The logits that it gives assume that all classes are equally likely beforehand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// By source.
    pub weights: Vec<f64>,
    /// By class.
    pub biases: Vec<f64>,
}

impl Calibration {
    /// Adds the evidence as it is.
    pub fn neutral(sources: usize, classes: usize) -> Self {
        Self { weights: vec![1.0; sources], biases: vec![0.0; classes] }
    }

    /// `evidence` is by source, then document, then class. A class that no document has takes no
    /// part, and keeps a bias of zero.
    pub fn fit(evidence: &[Vec<f32>], truth: &[u16], classes: usize, with_biases: bool) -> Self {
        let sources = evidence.len();
        let mut counts = vec![0.0_f64; classes];
        truth.iter().for_each(|&class| counts[usize::from(class)] += 1.0);
        let log_shares: Vec<_> = counts.iter().map(|count| count.ln()).collect();
        // Scaling each bias by the root of its class's size evens out the curvature, which saves iterations.
        let scales: Vec<_> = counts
            .iter()
            .map(|count| f64::from(with_biases) * (truth.len() as f64 / (count + 4.0 * BIAS_PRECISION)).sqrt().min(8.0))
            .collect();
        let unpack = |point: &[f64]| Self {
            weights: point[..sources].iter().map(|log| log.exp() / sources as f64).collect(),
            biases: point[sources..].iter().zip(&scales).map(|(bias, scale)| bias * scale).collect(),
        };
        let objective = |point: &[f64], gradient: &mut [f64]| {
            let model = unpack(point);
            let parts: Vec<_> = truth
                .par_chunks(CHUNK)
                .enumerate()
                .map(|(chunk, truth)| model.loss(evidence, chunk * CHUNK, truth, &log_shares))
                .collect();
            gradient.fill(0.0);
            let mut loss = 0.0;
            for (part_loss, part_gradient) in parts {
                loss += part_loss;
                gradient.iter_mut().zip(part_gradient).for_each(|(total, part)| *total += part);
            }
            for (source, weight) in model.weights.iter().enumerate() {
                loss += WEIGHT_PRECISION * point[source].powi(2) / 2.0;
                gradient[source] = gradient[source] * weight + WEIGHT_PRECISION * point[source];
            }
            for ((slope, bias), scale) in gradient[sources..].iter_mut().zip(&model.biases).zip(&scales) {
                loss += BIAS_PRECISION * bias * bias / 2.0;
                *slope = (*slope + BIAS_PRECISION * bias) * scale;
            }
            loss
        };
        unpack(&lbfgs::minimise(vec![0.0; sources + classes], Stop { iterations: 100, tolerance: 1e-6 }, objective))
    }

    /// Overwrites `logits`, given each source's evidence for one document.
    pub fn logits<'a>(&self, evidence: impl Iterator<Item = &'a [f32]>, logits: &mut [f64]) {
        logits.copy_from_slice(&self.biases);
        for (scores, weight) in evidence.zip(&self.weights) {
            logits.iter_mut().zip(scores).for_each(|(logit, &score)| *logit += weight * f64::from(score));
        }
    }

    /// The log loss of some documents, and its slope for each weight and each bias.
    fn loss(&self, evidence: &[Vec<f32>], first: usize, truth: &[u16], log_shares: &[f64]) -> (f64, Vec<f64>) {
        let (sources, classes) = (self.weights.len(), self.biases.len());
        let (mut loss, mut gradient, mut errors) = (0.0, vec![0.0; sources + classes], vec![0.0; classes]);
        for (document, &class) in (first..).zip(truth) {
            let rows = || evidence.iter().map(|source| &source[document * classes..][..classes]);
            self.logits(rows(), &mut errors);
            errors.iter_mut().zip(log_shares).for_each(|(logit, share)| *logit += share);
            loss -= errors[usize::from(class)];
            loss += softmax(&mut errors);
            errors[usize::from(class)] -= 1.0;
            for (slope, scores) in gradient.iter_mut().zip(rows()) {
                *slope += errors.iter().zip(scores).map(|(error, &score)| error * f64::from(score)).sum::<f64>();
            }
            gradient[sources..].iter_mut().zip(&errors).for_each(|(slope, error)| *slope += error);
        }
        (loss, gradient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_the_odds_and_leaves_the_shares_out() {
        // Evidence of one unit is right four times in five, and class 0 is three times as common.
        let cases = [(0, [1.0, 0.0], 2400), (0, [0.0, 1.0], 600), (1, [0.0, 1.0], 800), (1, [1.0, 0.0], 200)];
        let documents = || cases.iter().flat_map(|&(class, scores, count)| std::iter::repeat_n((class, scores), count));
        let truth: Vec<u16> = documents().map(|(class, _)| class).collect();
        let fitted = Calibration::fit(&[documents().flat_map(|(_, scores)| scores).collect()], &truth, 2, true);
        assert!((fitted.weights[0] - 4_f64.ln()).abs() < 0.01, "{fitted:?}");
        assert!((fitted.biases[0] - fitted.biases[1]).abs() < 0.01, "{fitted:?}");
    }
}
