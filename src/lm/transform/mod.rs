//! A model in, another model out: mixed, pruned, or with another vocabulary.
//!
//! Each walks a tree of contexts, where a context's suffixes are always at hand. One that leaves n-grams out collects the
//! rest and sorts them into a new tree, which adds any that the others need.

mod collected;
pub mod mix;
mod prune;
pub mod restrict;
pub mod saving;
mod singletons;
pub mod tune;

/// The base-10 log of a probability of 0, as other toolkits write it.
const LOG_ZERO: f32 = -99.0;

#[inline(always)]
fn to_log10(probability: f64) -> f32 {
    ((probability.log2() * std::f64::consts::LOG10_2) as f32).max(LOG_ZERO)
}

#[inline(always)]
fn from_log10(log10: f32) -> f64 {
    (f64::from(log10) * std::f64::consts::LOG2_10).exp2()
}
