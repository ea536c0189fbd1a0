//! Classifiers: members that each score every class, and a rule that combines them.

mod allowed;
mod caution;
mod classifier;
mod dataset;
mod deciding;
mod explanation;
mod familiarity;
mod fitting;
mod members;
mod multi_label;
mod prediction;
mod predictor;
mod prior;
mod segmenting;

#[cfg(feature = "cli")]
pub(crate) use classifier::KIND;
pub use classifier::{Classifier, HeldOutAccuracy};
pub use dataset::{Dataset, MAX_CLASSES};
pub(crate) use deciding::AuthorPools;
pub use deciding::{CorpusRules, Decision, Pool, Shares, match_shares};
pub use explanation::{Contrast, Explainer, Explanation, Span, TopFeature};
pub(crate) use fitting::groups::Groups;
pub use fitting::plan::Plan;
pub use fitting::training::{Adaptation, Progress, Training};
pub use prediction::{NO_LABEL, Prediction};
pub use predictor::Predictor;
pub use prior::Prior;
pub use segmenting::Segment;
