//! Combines several sources of evidence into calibrated logits, by multinomial regression with one
//! weight per source and one bias per class.

use itertools::izip;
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

/// A document to fit on.
struct Document {
    index: usize,
    /// Where the biases of its group start.
    offset: usize,
    class: usize,
}

impl Calibration {
    /// Adds the evidence as it is.
    pub fn neutral(sources: usize, classes: usize) -> Self {
        Self { weights: vec![1.0; sources], biases: vec![0.0; classes] }
    }

    /// `evidence` is by source, then document, then class. `groups` numbers sets of documents that
    /// each get biases of their own, of which the first set's are returned; without it there are no
    /// biases. A class that no document of a set has takes no part there.
    pub fn fit(evidence: &[Vec<f32>], truth: &[u16], groups: Option<&[u16]>, classes: usize) -> Self {
        Self::fit_with_trend(evidence, truth, groups, &vec![0.0; classes])
    }

    /// The same, where each bias also has a multiple of its class's number in `trend`. All classes share the factor,
    /// so it can be learned from documents that are too few for each class's own bias.
    pub fn fit_with_trend(evidence: &[Vec<f32>], truth: &[u16], groups: Option<&[u16]>, trend: &[f64]) -> Self {
        let classes = trend.len();
        let sources = evidence.len();
        let offset = |document: usize| groups.map_or(0, |groups| usize::from(groups[document]) * classes);
        let mut counts = vec![0.0_f64; (0..truth.len()).map(offset).max().unwrap_or(0) + classes];
        for (document, &class) in truth.iter().enumerate() {
            counts[offset(document) + usize::from(class)] += 1.0;
        }
        let log_share = |&count: &f64| if groups.is_some() { count.ln() } else { count.min(1.0).ln() };
        let log_shares: Vec<_> = counts.iter().map(log_share).collect();
        // Scaling each bias by the root of its class's size evens out the curvature, which saves iterations.
        let scale = |count: &f64| match groups {
            Some(_) => (truth.len() as f64 / (count + 4.0 * BIAS_PRECISION)).sqrt().min(8.0),
            None => 0.0,
        };
        let scales: Vec<_> = counts.iter().map(scale).collect();
        let document = |(index, &class): (usize, &u16)| Document { index, offset: offset(index), class: class.into() };
        let documents: Vec<_> = truth.iter().enumerate().map(document).collect();
        // A point is the logarithm of each weight, each bias's own part, and the trend's factor.
        let factor = sources + counts.len();
        let unpack = |point: &[f64]| {
            let biases = izip!(&point[sources..], &scales, trend.iter().cycle());
            Self {
                weights: point[..sources].iter().map(|log| log.exp() / sources as f64).collect(),
                biases: biases.map(|(own, scale, trend)| own * scale + point[factor] * trend).collect(),
            }
        };
        let objective = |point: &[f64], gradient: &mut [f64]| {
            let model = unpack(point);
            let parts: Vec<_> = documents
                .par_chunks(CHUNK)
                .map(|documents| model.loss(evidence, documents, &log_shares, classes))
                .collect();
            gradient.fill(0.0);
            let mut loss = 0.0;
            for (part_loss, part_gradient) in parts {
                loss += part_loss;
                for (total, part) in gradient.iter_mut().zip(part_gradient) {
                    *total += part;
                }
            }
            for (source, weight) in model.weights.iter().enumerate() {
                loss += WEIGHT_PRECISION * point[source].powi(2) / 2.0;
                gradient[source] = gradient[source] * weight + WEIGHT_PRECISION * point[source];
            }
            loss += BIAS_PRECISION * point[factor].powi(2) / 2.0;
            gradient[factor] = BIAS_PRECISION * point[factor];
            for (index, scale, trend) in izip!(sources..factor, &scales, trend.iter().cycle()) {
                let own = point[index] * scale;
                loss += BIAS_PRECISION * own * own / 2.0;
                gradient[factor] += gradient[index] * trend;
                gradient[index] = (gradient[index] + BIAS_PRECISION * own) * scale;
            }
            loss
        };
        let stop = Stop { iterations: 100, tolerance: 1e-6 };
        let mut fitted = unpack(&lbfgs::minimise(vec![0.0; factor + 1], stop, objective));
        fitted.biases.truncate(classes);
        fitted
    }

    /// Adds to `logits`, which start as the biases, given each source's evidence for the same documents.
    fn add<'a>(&self, evidence: impl Iterator<Item = &'a [f32]>, logits: &mut [f64]) {
        for (scores, weight) in evidence.zip(&self.weights) {
            for (logit, &score) in logits.iter_mut().zip(scores) {
                *logit += weight * f64::from(score);
            }
        }
    }

    /// The weighted evidence without the biases, by document and then class, as far as every source goes.
    pub fn sums(&self, evidence: &[Vec<f32>]) -> Vec<f64> {
        let mut sums = vec![0.0; evidence.iter().map(Vec::len).min().unwrap_or(0)];
        self.add(evidence.iter().map(Vec::as_slice), &mut sums);
        sums
    }

    /// The log loss of some documents, and its slope for each weight and each bias.
    fn loss(
        &self,
        evidence: &[Vec<f32>],
        documents: &[Document],
        log_shares: &[f64],
        classes: usize,
    ) -> (f64, Vec<f64>) {
        let sources = self.weights.len();
        let mut loss = 0.0;
        let mut gradient = vec![0.0; sources + self.biases.len()];
        let mut errors = vec![0.0; classes];
        for &Document { index, offset, class } in documents {
            let rows = || evidence.iter().map(|source| &source[index * classes..][..classes]);
            for (logit, bias, share) in izip!(&mut errors, &self.biases[offset..], &log_shares[offset..]) {
                *logit = bias + share;
            }
            self.add(rows(), &mut errors);
            loss -= errors[class];
            loss += softmax(&mut errors);
            errors[class] -= 1.0;
            for (slope, scores) in gradient.iter_mut().zip(rows()) {
                *slope += errors.iter().zip(scores).map(|(error, &score)| error * f64::from(score)).sum::<f64>();
            }
            for (slope, error) in gradient[sources + offset..].iter_mut().zip(&errors) {
                *slope += error;
            }
        }
        (loss, gradient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trend_gives_biases_to_classes_that_have_no_documents() {
        // The evidence says nothing but favours the odd classes by one unit, and the last two classes never occur.
        let trend: Vec<_> = (0..402).map(|class| f64::from(class % 2)).collect();
        let truth: Vec<u16> = (0..400).collect();
        let evidence = truth.iter().flat_map(|_| trend.iter().map(|&trend| trend as f32)).collect();
        let fitted = Calibration::fit_with_trend(&[evidence], &truth, Some(&[0; 400]), &trend);
        let unearned = fitted.weights[0] + fitted.biases[401] - fitted.biases[400];
        assert!(unearned.abs() < 0.2 * fitted.weights[0], "{unearned} of {}", fitted.weights[0]);
    }

    #[test]
    fn recovers_the_odds_and_leaves_the_shares_out() {
        // Evidence of one unit is right four times in five, and class 0 is three times as common.
        let cases = [(0, [1.0, 0.0], 2400), (0, [0.0, 1.0], 600), (1, [0.0, 1.0], 800), (1, [1.0, 0.0], 200)];
        let documents = || cases.iter().flat_map(|&(class, scores, count)| std::iter::repeat_n((class, scores), count));
        let truth: Vec<u16> = documents().map(|(class, _)| class).collect();
        let fitted = Calibration::fit(
            &[documents().flat_map(|(_, scores)| scores).collect()],
            &truth,
            Some(&vec![0; truth.len()]),
            2,
        );
        assert!((fitted.weights[0] - 4_f64.ln()).abs() < 0.01, "{fitted:?}");
        assert!((fitted.biases[0] - fitted.biases[1]).abs() < 0.01, "{fitted:?}");
    }
}
