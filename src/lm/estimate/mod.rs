//! Interpolated modified Kneser-Ney estimation, for one class or many at once.
//!
//! The passes are [`Tokens`] (text to ids), [`Records`] (top-order n-grams, sorted by context),
//! [`Records::count`] (adjusted counts and discounts) and [`Smoothing`] (probabilities and back-offs).
//! Sorting by the context *backwards* puts every n-gram next to its siblings and beneath its
//! suffix, so the last two passes stream through a tree of contexts. See ARCHITECTURE.md.

mod adjust;
mod base;
mod counts;
mod discounts;
mod interpolate;
mod records;
mod settings;
mod tokens;

pub(crate) use adjust::Task;
pub(crate) use base::BaseKind;
pub use discounts::Discounts;
pub(crate) use interpolate::Smoothing;
pub(crate) use records::Records;
pub(crate) use settings::Order;
pub use settings::{MAX_ORDER, Settings};
pub(crate) use tokens::{Tag, Tokens};
