//! Classifiers: members that each give evidence for every class, and a rule that combines them.

mod classifier;
mod dataset;
mod folds;
mod labels;
mod member;
mod perplexity;
mod plan;
mod predictor;

pub use classifier::Classifier;
pub use dataset::Dataset;
pub(crate) use folds::Groups;
pub use labels::MOST_CLASSES;
pub use plan::{Plan, Training};
pub use predictor::{Prediction, Predictor, Prior};
