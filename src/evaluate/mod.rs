//! Measuring classifiers: which documents train and which test, and what the outcome means.

mod authors;
mod label_sets;
mod labels;
mod metrics;
mod mistakes;
mod outcome;
mod protocol;
#[cfg(feature = "html")]
mod report;
mod results;
mod significance;
mod suspects;

pub use label_sets::{SetSummary, SetVerdict};
pub use metrics::{ClassFigures, Summary};
pub use mistakes::Mistake;
pub use outcome::{Outcome, Testing, Verdict};
pub use protocol::{Experiment, Protocol, Protocols, Trial};
#[cfg(feature = "cli")]
pub(crate) use report::html;
#[cfg(feature = "html")]
pub use report::write_report;
pub use results::{Finding, SummaryRow, summarise};
pub use significance::paired_p_value;
pub use suspects::Suspect;
