//! How likely each class is before a document is read.

use super::classifier::{Classifier, ClassifierManifest};
use super::fitting::stacking::Rule;

/// A class that is not expected at all still has this prior.
const MIN_SHARE: f64 = 1e-6;

/// How likely each class is before a document is read.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Prior {
    /// As likely as in the training data
    #[default]
    Training,
    /// All equally likely
    Even,
}

impl Prior {
    /// The prior that is in the classifier's probabilities: each class's log probability, up to a constant. It is
    /// even if the recipe takes no account of the classes' sizes.
    pub fn logs(self, classifier: &Classifier) -> Vec<f64> {
        classifier.manifest.log_prior(self)
    }
}

impl ClassifierManifest {
    pub fn expected_shares(&self) -> Option<&[f64]> {
        self.adaptation.as_ref()?.shares.as_deref()
    }

    fn log_sizes(&self) -> impl Iterator<Item = f64> {
        let size = |class: usize| match self.expected_shares() {
            Some(shares) => shares[class].max(MIN_SHARE),
            None => self.documents[class].max(1) as f64,
        };
        (0..self.labels.len()).map(move |class| size(class).ln())
    }

    pub fn log_prior(&self, prior: Prior) -> Vec<f64> {
        let is_applied =
            prior == Prior::Training && self.multi_label.is_none() && (self.rule == Rule::Stack || self.includes_prior);
        self.log_sizes().map(|log_size| if is_applied { log_size } else { 0.0 }).collect()
    }

    /// The logits before any evidence.
    pub fn start(&self, prior: Prior) -> Vec<f64> {
        // Only stacking sets the prior apart. Under the other rules it is what the members make it.
        let factor = match prior {
            Prior::Training if self.rule == Rule::Stack && self.multi_label.is_none() => 1.0,
            Prior::Even if self.includes_prior => -1.0,
            _ => 0.0,
        };
        self.calibration.biases.iter().zip(self.log_sizes()).map(|(bias, log_size)| bias + factor * log_size).collect()
    }
}
