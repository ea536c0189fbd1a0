//! What a classifier says of one document.

use itertools::Itertools;

use crate::learn::{first_highest, softmax};

/// What stands for a label where the classifier abstains.
pub const NO_LABEL: &str = "?";

/// The verdict on one document.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// The likeliest class, as an index into [`Predictor::labels`](super::Predictor::labels). Those are the classifier's, unless [only some](super::Predictor::only) are allowed.
    pub class: usize,
    /// By class. They sum to 1, unless the classifier is multi-label.
    pub probabilities: Vec<f64>,
    /// From a multi-label classifier, the classes whose probabilities reach their thresholds, the likeliest first.
    pub labels: Option<Vec<usize>>,
    /// The figures that [`Classifier::detail_names`](super::Classifier::detail_names) names, if they were asked for.
    pub details: Vec<f64>,
    /// Whether the document fits no class, if the predictor is [rejecting](super::Predictor::rejecting).
    pub is_rejected: bool,
}

impl Prediction {
    /// Of equally good classes, the first wins.
    pub(super) fn from_logits(mut logits: Vec<f64>, details: Vec<f64>) -> Self {
        softmax(&mut logits);
        Self { class: first_highest(&logits), probabilities: logits, labels: None, details, is_rejected: false }
    }

    /// The log probabilities, all finite.
    pub(super) fn logits(&self) -> impl Iterator<Item = f64> {
        self.probabilities.iter().map(|probability| probability.max(f64::MIN_POSITIVE).ln())
    }

    /// The probability of the predicted class.
    pub fn confidence(&self) -> f64 {
        self.probabilities[self.class]
    }

    /// The predicted class, or `None` to abstain: if the document is rejected, or the probability is below
    /// `min_confidence`.
    pub fn confident_class(&self, min_confidence: f64) -> Option<usize> {
        if self.is_rejected || self.confidence() < min_confidence { None } else { Some(self.class) }
    }

    /// The label of the [confident class](Self::confident_class) among the predictor's, or [`NO_LABEL`].
    pub fn label<'a>(&self, labels: &'a [String], min_confidence: f64) -> &'a str {
        self.confident_class(min_confidence).map_or(NO_LABEL, |class| &labels[class])
    }

    /// The classes that are given: the [confident one](Self::confident_class), or those of a multi-label classifier that
    /// also reach `min_confidence`.
    pub fn given(&self, min_confidence: f64) -> impl Iterator<Item = usize> {
        let several =
            self.labels.iter().flatten().copied().filter(move |&class| self.probabilities[class] >= min_confidence);
        several.chain(self.confident_class(min_confidence).filter(|_| self.labels.is_none()))
    }

    /// At most so many classes, each with its probability: the predicted one, and then the likeliest of the rest.
    pub fn top(&self, count: usize) -> impl Iterator<Item = (usize, f64)> {
        let others = self.probabilities.iter().copied().enumerate().filter(|&(class, _)| class != self.class);
        let others = others.take(if count > 1 { usize::MAX } else { 0 });
        let others = others.k_smallest_by(count.saturating_sub(1), |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        std::iter::once((self.class, self.confidence())).chain(others).take(count)
    }

    /// The likeliest class after the predicted one.
    pub fn runner_up(&self) -> usize {
        self.top(2).last().map_or(self.class, |(class, _)| class)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prediction_abstains_only_below_the_minimum() {
        let tie = Prediction::from_logits(vec![0.0, 0.0], Vec::new());
        assert_eq!(tie.confident_class(0.5), Some(0));
        assert_eq!(tie.confident_class(0.51), None);
    }
}
