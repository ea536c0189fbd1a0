//! Classifiers: members that each give evidence for every class, and a rule that combines them.

mod attribution;
mod batch_rules;
mod classifier;
mod combine;
mod cotrain;
mod dataset;
mod explanation;
mod fingerprint;
mod folds;
mod genres;
mod groups;
mod kinds;
mod labels;
mod member;
mod nested;
mod neural;
mod perplexity;
mod plan;
mod predictor;
mod training;
mod vector;

pub use batch_rules::{Pool, Shares, match_shares};
pub(crate) use classifier::KIND;
pub use classifier::{Classifier, HeldOutAccuracy};
pub use dataset::Dataset;
pub use explanation::{Contrast, Explainer, Explanation, Span, Telling};
pub(crate) use groups::Groups;
pub use labels::MAX_CLASSES;
pub use plan::Plan;
pub use predictor::{Prediction, Predictor, Prior};
pub use training::{Progress, Training};
