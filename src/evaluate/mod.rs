//! Measuring classifiers: which documents train and which test, and what the outcome means.

mod labels;
mod metrics;
mod outcome;
mod protocol;
mod report;
mod results;
mod significance;

pub use metrics::{ClassFigures, Summary};
pub use outcome::{Mistake, Outcome, Testing, Verdict};
pub use protocol::{Experiment, Protocol, Trial};
pub(crate) use report::html;
pub use report::write_report;
pub use results::Finding;
pub(crate) use results::{Line, summarise};
pub use significance::paired_p_value;
