//! Measuring classifiers: which documents train and which test, and what the outcome means.

mod metrics;
mod outcome;
mod protocol;

pub use metrics::{ClassFigures, Summary, paired_p_value};
pub use outcome::{Outcome, Verdict};
pub use protocol::{Experiment, Protocol, Trial};
