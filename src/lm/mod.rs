//! N-gram language models: estimation, storage, scoring, and ARPA text.

mod arpa;
mod builder;
mod classes;
mod encoded;
mod estimate;
mod model;
mod packed;
mod quantiles;
mod score;
mod scorer;
mod sort;
mod stripe;
mod table;

pub use builder::Builder;
pub(crate) use classes::{ClassDescription, ClassEstimator, ClassScorer, ClassTotals};
pub use estimate::{Discounts, MOST_ORDER, Settings};
pub(crate) use estimate::{Tag, Tokens};
pub use model::Model;
pub use quantiles::Quantiles;
pub use score::Score;
pub(crate) use score::perplexity;
pub use scorer::Scorer;

/// `log2` is quicker than `log10` in common maths libraries.
#[inline(always)]
fn log10(value: f32) -> f32 {
    value.log2() * std::f32::consts::LOG10_2
}
