//! The n-gram table: an exact map from an n-gram to a 32-bit value, and from a context to another.
//!
//! Each context has an id, its rank among the contexts of its length when read backwards. An
//! n-gram is stored under the id of its context and its last word, and holds its own id, so a
//! look-up goes from order to order. What the values mean is up to the model.

mod bucket;
mod matcher;
mod reader;
pub mod stripe;
mod writer;

pub(crate) use matcher::Matcher;
pub(crate) use reader::{Description, Table};
pub(crate) use writer::{Entry, TableWriter};

use super::window::Found;

/// The id of every n-gram that nothing follows. Its context value is 0.
pub(crate) const DEAD_END: u32 = 0;
/// In place of an id: the word is not in the model.
const ABSENT: u32 = u32::MAX;
