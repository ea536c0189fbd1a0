//! Classifiers that give a document any number of labels.
//!
//! They have one class more than labels. The first is a *reference*, which every member scores 0, and a label's evidence is how
//! far its class lies above that. So the members and the fused tables are those of any other classifier.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Dataset, Prediction};
use crate::learn::calibration::Calibration;
use crate::learn::multi_label::{self, HeldOutLabel};
use crate::learn::{first_highest, sigmoid};

/// Its part of the manifest. Both are by label.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MultiLabel {
    /// What turns evidence into a logit.
    pub scales: Vec<f64>,
    /// The least probability at which it is given.
    pub thresholds: Vec<f64>,
}

impl MultiLabel {
    /// `evidence` is by member, then held-out document, then class. Also returns the members' weights and the classes' biases.
    pub fn fit(evidence: &[Vec<f32>], data: &Dataset, held_out: &[usize]) -> (Self, Calibration) {
        let classes = data.labels.len();
        let label = |class: usize| {
            let scores = |rank: usize| evidence.iter().map(move |scores| scores[rank * classes + class]);
            HeldOutLabel {
                evidence: (0..held_out.len()).flat_map(scores).collect(),
                truth: held_out.iter().map(|&document| data.is_in(document, class)).collect(),
            }
        };
        let fitted = multi_label::fit(&(1..classes).map(label).collect_vec(), evidence.len());
        let biases = fitted.biases.iter().zip(&fitted.scales).map(|(bias, scale)| bias / scale);
        let calibration = Calibration { weights: fitted.weights, biases: [0.0].into_iter().chain(biases).collect() };
        (Self { scales: fitted.scales, thresholds: fitted.thresholds }, calibration)
    }

    pub fn has_classes(&self, classes: usize) -> bool {
        self.scales.len() + 1 == classes && self.thresholds.len() + 1 == classes
    }

    /// From a value for each class, a part of each label's logit.
    pub fn to_logits<'a>(&self, values: &'a mut [f64]) -> &'a mut [f64] {
        let reference = values[0];
        for (label, scale) in self.scales.iter().enumerate() {
            values[label] = scale * (values[label + 1] - reference);
        }
        &mut values[..self.scales.len()]
    }

    /// `label_of` gives the label that each logit is for.
    pub fn predict(&self, mut logits: Vec<f64>, label_of: impl Fn(usize) -> usize, details: Vec<f64>) -> Prediction {
        let class = first_highest(&logits);
        sigmoid(&mut logits);
        let mut labels =
            (0..logits.len()).filter(|&index| logits[index] >= self.thresholds[label_of(index)]).collect_vec();
        labels.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
        Prediction { class, probabilities: logits, labels: Some(labels), details, is_rejected: false }
    }
}
