//! Combines several sources of evidence into a calibrated logit for each label, and chooses each label's threshold.
//!
//! A label's logit is its own scale times the weighted evidence, plus its own bias. Scales and biases are drawn towards those
//! that all labels share, since many labels have only a few documents.

use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::lbfgs::{self, Stop};
use super::{argmax, sigmoid};

/// The logit that a margin of 1 is taken to be worth, before any document says otherwise.
const USUAL_SLOPE: f64 = 4.0;
/// The precisions of the priors on the logarithms of weights and of scales, and on biases.
const WEIGHT_PRECISION: f64 = 0.3;
const SCALE_PRECISION: f64 = 16.0;
const BIAS_PRECISION: f64 = 1.0;
/// A threshold goes by this mix of what held-out documents are and what their probabilities say. On its own, the first is noisy.
const SHARE_OF_TRUTH: f64 = 0.25;

/// What is known of one label on held-out documents.
pub struct HeldOutLabel {
    /// By document and then source.
    pub evidence: Vec<f32>,
    pub truth: Vec<bool>,
}

pub struct LabelCalibration {
    /// By source.
    pub weights: Vec<f64>,
    /// The rest are by label.
    pub scales: Vec<f64>,
    pub biases: Vec<f64>,
    /// The least probability at which it is given.
    pub thresholds: Vec<f64>,
}

/// There must be a source.
pub fn fit(labels: &[HeldOutLabel], sources: usize) -> LabelCalibration {
    // A point is the logarithm of each weight, the shared bias, and then for each label the logarithm of its scale and its
    // own bias. Those of a label move further in a step, which evens out the curvature.
    let stride = (labels.len() as f64).sqrt();
    let unpack = |point: &[f64]| {
        let own = point[sources + 1..].chunks(2);
        LabelCalibration {
            weights: point[..sources].iter().map(|log| log.exp() * USUAL_SLOPE / sources as f64).collect(),
            scales: own.clone().map(|own| (stride * own[0] / 4.0).exp()).collect(),
            biases: own.map(|own| point[sources] + stride * own[1]).collect(),
            thresholds: Vec::new(),
        }
    };
    let objective = |point: &[f64], gradient: &mut [f64]| {
        let model = unpack(point);
        let parts: Vec<_> = labels.par_iter().enumerate().map(|(index, label)| model.loss(index, label)).collect();
        let (shared, own) = gradient.split_at_mut(sources + 1);
        let mut total = 0.0;
        for (slope, value) in shared.iter_mut().zip(point) {
            total += WEIGHT_PRECISION * value * value / 2.0;
            *slope = WEIGHT_PRECISION * value;
        }
        for ((loss, slopes), own, values) in izip!(parts, own.chunks_mut(2), point[sources + 1..].chunks(2)) {
            let (log_scale, bias) = (stride * values[0] / 4.0, stride * values[1]);
            total += loss + (SCALE_PRECISION * log_scale * log_scale + BIAS_PRECISION * bias * bias) / 2.0;
            shared.iter_mut().zip(&slopes).for_each(|(all, slope)| *all += slope);
            own[0] = (slopes[..sources].iter().sum::<f64>() + SCALE_PRECISION * log_scale) * stride / 4.0;
            own[1] = (slopes[sources] + BIAS_PRECISION * bias) * stride;
        }
        total
    };
    let start = vec![0.0; sources + 1 + 2 * labels.len()];
    let model = unpack(&lbfgs::minimise(start, Stop { iterations: 60, tolerance: 1e-4 }, objective));
    let ranked: Vec<_> = labels.par_iter().enumerate().map(|(index, label)| model.ranked(index, label)).collect();
    let price = best_micro_f1(&ranked) / 2.0;
    LabelCalibration { thresholds: ranked.iter().map(|documents| threshold(documents, price)).collect(), ..model }
}

impl LabelCalibration {
    fn logits<'a>(&'a self, index: usize, label: &'a HeldOutLabel) -> impl Iterator<Item = (f64, &'a [f32])> {
        label.evidence.chunks(self.weights.len()).map(move |scores| {
            let sum: f64 = scores.iter().zip(&self.weights).map(|(&score, weight)| f64::from(score) * weight).sum();
            (self.scales[index] * sum + self.biases[index], scores)
        })
    }

    /// A label's log loss, with its slope along the logarithm of each weight and then along the bias.
    fn loss(&self, index: usize, label: &HeldOutLabel) -> (f64, Vec<f64>) {
        let sources = self.weights.len();
        let mut loss = 0.0;
        let mut slopes = vec![0.0; sources + 1];
        for ((logit, scores), &has_label) in self.logits(index, label).zip(&label.truth) {
            let sign = if has_label { 1.0 } else { -1.0 };
            let odds = (-logit.abs()).exp();
            loss += odds.ln_1p() + (-sign * logit).max(0.0);
            let error = -sign * if sign * logit < 0.0 { 1.0 } else { odds } / (1.0 + odds);
            slopes.iter_mut().zip(scores).for_each(|(slope, &score)| *slope += error * f64::from(score));
            slopes[sources] += error;
        }
        slopes.iter_mut().zip(&self.weights).for_each(|(slope, weight)| *slope *= weight * self.scales[index]);
        (loss, slopes)
    }

    /// Each document's probability and truth, the likeliest first.
    fn ranked(&self, index: usize, label: &HeldOutLabel) -> Vec<(f64, bool)> {
        let mut probabilities = self.logits(index, label).map(|(logit, _)| logit).collect_vec();
        sigmoid(&mut probabilities);
        probabilities.into_iter().zip(label.truth.iter().copied()).sorted_by(|a, b| b.0.total_cmp(&a.0)).collect()
    }
}

/// With one threshold for all labels. It is 1 if no document has any.
fn best_micro_f1(ranked: &[Vec<(f64, bool)>]) -> f64 {
    let positives = ranked.iter().flatten().filter(|&&(_, has_label)| has_label).count();
    let mut right = 0;
    let f1s = ranked.iter().kmerge_by(|a, b| a.0 > b.0).zip(1..).map(|(&(_, has_label), given)| {
        right += usize::from(has_label);
        2.0 * right as f64 / (given + positives) as f64
    });
    if positives == 0 { 1.0 } else { f1s.fold(0.0, f64::max) }
}

/// Giving a label raises micro F1 if the chance that it is right is above half of that F1, which is the `price`. The threshold
/// moves away from there only as far as the held-out documents gain by it.
fn threshold(ranked: &[(f64, bool)], price: f64) -> f64 {
    let mut gain = 0.0;
    let mut gains = vec![0.0];
    for &(probability, has_label) in ranked {
        gain += SHARE_OF_TRUTH * f64::from(has_label) + (1.0 - SHARE_OF_TRUTH) * probability - price;
        gains.push(gain);
    }
    let given = argmax(&gains);
    let lowest_given = given.checked_sub(1).map_or(1.0, |last| ranked[last].0);
    let highest_left = ranked.get(given).map_or(0.0, |&(probability, _)| probability);
    if (highest_left..=lowest_given).contains(&price) { price } else { lowest_given.midpoint(highest_left) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_label_gets_the_probabilities_that_made_its_truth() {
        let mut random = fastrand::Rng::with_seed(1);
        let truths = [(3.0, -2.0), (2.0, 0.5)];
        let labels = truths.map(|(slope, bias)| {
            let evidence = Vec::from_iter((0..20_000).map(|_| 4.0 * random.f32() - 2.0));
            let truth = evidence
                .iter()
                .map(|&score| random.f64() * (1.0 + (-slope * f64::from(score) - bias).exp()) < 1.0)
                .collect();
            HeldOutLabel { evidence, truth }
        });
        let fitted = fit(&labels, 1);
        for (index, (slope, bias)) in truths.into_iter().enumerate() {
            assert!((fitted.weights[0] * fitted.scales[index] - slope).abs() < 0.15);
            assert!((fitted.biases[index] - bias).abs() < 0.15);
            assert!((0.35..0.5).contains(&fitted.thresholds[index]));
        }
    }

    #[test]
    fn with_nothing_held_out_the_margin_decides() {
        let fitted = fit(&[HeldOutLabel { evidence: Vec::new(), truth: Vec::new() }], 2);
        assert_eq!((fitted.weights, fitted.biases, fitted.thresholds), (vec![2.0; 2], vec![0.0], vec![0.5]));
    }
}
