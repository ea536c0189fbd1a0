//! Tables that hold the summed weights of several models, so that one walk through a text scores it for all of them.
//!
//! A language model per class and a linear model over n-grams are both sums of *terms*: an n-gram, a class and a
//! weight. A [`TableBuilder`] takes the terms of any number of them, which become a row of weights for each n-gram.
//! A document's score is the sum of the rows that it matches, usually over the root of its length. Symbols are known
//! by their hashes, so a table has no vocabulary.

mod adder;
mod finder;
mod index;
mod perfect_hash;
mod pruning;
mod row_writer;
mod rows;
mod scorer;
mod table;
mod terms;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use finder::Finder;
pub(crate) use index::{ABSENT, NgramIndex};
pub(crate) use perfect_hash::IndexBuilder;
pub(crate) use pruning::{Price, Usage};
pub(crate) use scorer::TableScorer;
pub(crate) use table::{Growth, SavedTable, Table};
pub(crate) use terms::{TableBuilder, Terms};
pub(crate) use writer::{Aim, Draft};

use crate::text::Unit;

/// The longest n-gram that a table holds. Longer ones would not fit the keys by which terms are sorted.
pub(crate) fn max_length(unit: Unit) -> usize {
    match unit {
        Unit::Char => 5,
        Unit::Word => 3,
    }
}
