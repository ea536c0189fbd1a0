//! One language model per class, over a shared vocabulary, in a single table.
//!
//! A back-off model's log probability for a word is a sum of two terms: one that depends only on
//! the longest matching n-gram, and one that depends only on the longest matching context (its
//! back-off and those of its suffixes). The table holds the n-grams of all classes, and points to
//! a *row* of such terms, one per class. So one look-up serves every class.

mod adder;
mod estimator;
mod extract;
mod memo;
mod model;
mod packed;
mod rows;
mod scorer;
mod sum;
mod terms;
#[cfg(test)]
mod tests;
mod top_ngrams;
mod totals;
mod writer;

pub(crate) use estimator::MulticlassEstimator;
pub(crate) use model::{MulticlassModel, SavedMulticlass};
pub(crate) use packed::PackedMulticlass;
pub(crate) use scorer::MulticlassScorer;
pub(crate) use totals::ClassTotals;
