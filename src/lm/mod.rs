//! N-gram language models: estimation, storage, scoring, and ARPA text.
//!
//! A [`Builder`] makes a [`Model`] from text, and a [`Loader`] opens or converts one.

mod arpa;
mod builder;
mod convert;
mod estimate;
mod loader;
mod model;
mod multiclass;
mod pipeline;
mod preprocessing;
mod query;
mod storage;
#[cfg(test)]
mod test_text;
mod transform;
mod vocabulary;

pub use builder::{Builder, Estimate};
pub(crate) use estimate::{BaseKind, Order, Tag, Tokens};
pub use estimate::{Discounts, MAX_ORDER, Settings};
pub use loader::{Engine, Loader};
pub use model::Model;
pub(crate) use multiclass::{
    ClassTotals, MulticlassEstimator, MulticlassModel, MulticlassScorer, PackedMulticlass, SavedMulticlass,
};
pub use pipeline::import::ImportSettings;
pub use preprocessing::Sample;
pub use query::comparison::{CorpusScore, compare, comparison_warning};
pub use query::difference::DifferenceScorer;
pub(crate) use query::encoded::Encoded;
pub use query::ngram::Ngram;
pub use query::sampling::Generation;
pub(crate) use query::score::perplexity;
pub use query::score::{LocatedToken, Score, Token};
pub use query::scorer::{Marks, Scorer};
pub use query::state::State;
pub use query::successors::Successors;
pub use query::words::Words;
pub use storage::WordId;
pub use storage::checksum::Checksum;
pub use storage::gram::Layout;
pub use storage::kenlm::format::{KenlmFormat, KenlmLayout, Quantisation, TrieFormat};
pub(crate) use storage::{Positions, WINDOW};
pub use transform::tune::tune_weights;
pub use vocabulary::FixedVocabulary;

/// `log2` is quicker than `log10` in common maths libraries.
#[inline(always)]
fn log10(value: f32) -> f32 {
    value.log2() * std::f32::consts::LOG10_2
}
