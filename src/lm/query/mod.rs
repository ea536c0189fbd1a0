//! Scoring text with one language model.

pub mod backend;
pub mod encoded;
pub mod quantiles;
pub mod score;
pub mod scorer;
#[cfg(feature = "python")]
pub mod state;
