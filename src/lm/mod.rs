//! N-gram language models: estimation, storage, scoring, and ARPA text.

mod arpa;
mod builder;
mod estimate;
mod loader;
mod model;
mod multiclass;
mod pipeline;
mod preprocessing;
mod query;
mod storage;

pub use arpa::ImportSettings;
pub use builder::Builder;
pub(crate) use estimate::{BaseKind, Order, Tag, Tokens};
pub use estimate::{Discounts, MAX_ORDER, Settings};
pub use loader::{Engine, Loader};
pub use model::Model;
pub(crate) use multiclass::{ClassDescription, ClassEstimator, ClassScorer, ClassTotals};
pub use preprocessing::diagnosis::Sample;
pub(crate) use query::quantiles::Quantiles;
pub use query::score::Score;
pub(crate) use query::score::perplexity;
pub use query::scorer::{Marks, Scorer, Token};
#[cfg(feature = "python")]
pub(crate) use query::state::Context;

/// `log2` is quicker than `log10` in common maths libraries.
#[inline(always)]
fn log10(value: f32) -> f32 {
    value.log2() * std::f32::consts::LOG10_2
}
