//! Small networks that classify sequences of symbols. All but their description needs the feature `neural`.
//!
//! A batch is one matrix with a row per symbol and its sequences end to end, so nothing is padded.

#[cfg(feature = "neural")]
mod adam;
mod design;
#[cfg(feature = "neural")]
mod layers;
#[cfg(feature = "neural")]
pub mod network;
#[cfg(feature = "neural")]
mod pooling;
#[cfg(feature = "neural")]
mod recurrence;
#[cfg(feature = "neural")]
mod tensor;
#[cfg(feature = "neural")]
pub mod training;

pub use design::{Architecture, Schedule};
