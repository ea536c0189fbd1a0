//! Scoring text with one language model, in whatever layout.

pub mod backend;
mod backoff;
pub mod comparison;
pub mod difference;
pub mod encoded;
pub mod ngram;
mod quantiles;
pub mod sampling;
pub mod score;
pub mod scorer;
pub mod state;
pub mod successors;
pub mod words;
