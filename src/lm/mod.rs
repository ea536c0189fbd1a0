//! N-gram language models: estimation, storage, scoring, and ARPA text.

mod appearance;
mod arpa;
mod builder;
#[cfg(feature = "python")]
mod checksum;
mod classes;
#[cfg(feature = "python")]
mod context;
mod diagnosis;
mod encoded;
mod engine;
mod estimate;
mod kenlm;
mod loader;
mod matches;
mod model;
mod native;
mod packed;
mod positions;
mod quantiles;
mod score;
mod scorer;
mod sort;
mod stripe;
mod table;
mod tree;

pub use arpa::ImportSettings;
pub use builder::Builder;
pub(crate) use classes::{ClassDescription, ClassEstimator, ClassScorer, ClassTotals};
#[cfg(feature = "python")]
pub(crate) use context::Context;
pub use diagnosis::Sample;
pub(crate) use estimate::{BaseKind, Order, Tag, Tokens};
pub use estimate::{Discounts, MOST_ORDER, Settings};
pub use loader::{Engine, Loader};
pub use model::Model;
pub(crate) use quantiles::Quantiles;
pub use score::Score;
pub(crate) use score::perplexity;
pub use scorer::{Marks, Scorer, Token};

/// `log2` is quicker than `log10` in common maths libraries.
#[inline(always)]
fn log10(value: f32) -> f32 {
    value.log2() * std::f32::consts::LOG10_2
}
