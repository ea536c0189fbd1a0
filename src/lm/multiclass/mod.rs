//! One language model per class, over a shared vocabulary, in a single table.
//!
//! A back-off model's log probability for a word is a sum of two terms: one that depends only on
//! the longest matching n-gram, and one that depends only on the longest matching context (its
//! back-off and those of its suffixes). The table holds the n-grams of all classes, and points to
//! a *row* of such terms, one per class. So one look-up serves every class.

mod estimator;
mod extract;
mod memo;
mod rows;
mod scorer;
mod sum;
mod telling;
mod totals;
mod writer;

pub(crate) use estimator::ClassEstimator;
pub(crate) use scorer::ClassScorer;
pub(crate) use totals::ClassTotals;

use serde::{Deserialize, Serialize};

use super::storage::hash::{self, Table};
use crate::error::{Result, ensure};
use crate::store::{ModelFile, Section};
use crate::text::{Preprocessing, SavedVocabulary, Vocabulary};

/// The part of a manifest that describes the models of all classes under one preprocessing.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClassDescription {
    #[serde(rename = "view")]
    pub preprocessing: Preprocessing,
    classes: usize,
    /// Whether tokens that no class has seen count, as they do for separate models.
    scores_unknown: bool,
    /// By order, how many classes fell back on fixed discounts.
    pub fallbacks: Vec<usize>,
    vocabulary: SavedVocabulary,
    base: Section,
    table: hash::Description,
    /// By order.
    ngram_rows: Vec<Section>,
    /// By length of context, from 1.
    context_rows: Vec<Section>,
}

impl ClassDescription {
    /// The number of n-grams of each order, in all classes together.
    pub fn ngrams(&self) -> &[u64] {
        &self.table.ngrams
    }

    /// Checks what scoring takes on trust.
    pub fn check(&self, file: &ModelFile, classes: usize) -> Result<()> {
        self.vocabulary.check(file)?;
        self.table.check(file)?;
        let order = self.ngrams().len();
        let sound = self.classes == classes && self.ngram_rows.len() == order && self.context_rows.len() == order - 1;
        ensure!(sound, file.damaged("its classes are laid out wrongly"));
        self.open(file).map(drop)
    }

    fn open<'a>(&self, file: &'a ModelFile) -> Result<(Vocabulary<'a>, Table<'a>, rows::Rows<'a>)> {
        let open =
            |sections: &[Section]| sections.iter().map(|&section| file.unchecked(section)).collect::<Result<_>>();
        let rows = rows::Rows {
            format: rows::Format::new(self.classes),
            base: file.unchecked(self.base)?,
            ngrams: open(&self.ngram_rows)?,
            contexts: open(&self.context_rows)?,
        };
        Ok((self.vocabulary.open(file)?, Table::open(file, &self.table)?, rows))
    }
}
