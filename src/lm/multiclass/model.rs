//! The models of all classes as they lie in a file.

use serde::{Deserialize, Serialize};

use super::rows::{ClassRows, RowFormat, RowId};
use crate::error::{Result, ensure};
use crate::lm::storage::hash::{HashTable, SavedTable};
use crate::store::{ModelFile, Section};
use crate::text::{Preprocessing, SavedVocabulary};

/// The models' part of a manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedMulticlass {
    #[serde(rename = "view")]
    pub preprocessing: Preprocessing,
    pub(super) classes: usize,
    /// Whether tokens that no class has seen count, as they do for separate models.
    pub(super) scores_unknown: bool,
    /// By order, how many classes fell back on fixed discounts.
    pub fallbacks: Vec<usize>,
    pub vocabulary: SavedVocabulary,
    pub(super) base: Section,
    pub(super) table: SavedTable,
    /// By order.
    pub(super) ngram_rows: Vec<Section>,
    /// By length of context, from 1.
    pub(super) context_rows: Vec<Section>,
}

impl SavedMulticlass {
    /// The number of n-grams of each order, in all classes together.
    pub fn ngrams(&self) -> &[u64] {
        &self.table.ngrams
    }
}

pub(crate) struct MulticlassModel {
    pub saved: SavedMulticlass,
    pub(super) file: ModelFile,
    pub(super) table: HashTable<RowId>,
    pub(super) rows: ClassRows,
}

impl MulticlassModel {
    /// Fails unless the models are for so many classes.
    pub fn open(file: &ModelFile, saved: SavedMulticlass, classes: usize) -> Result<Self> {
        let table = HashTable::open(file, &saved.vocabulary, &saved.table)?;
        let order = saved.ngrams().len();
        let is_sound =
            saved.classes == classes && saved.ngram_rows.len() == order && saved.context_rows.len() == order - 1;
        ensure!(is_sound, file.damaged("its classes are laid out wrongly"));
        let arrays = |sections: &[Section]| sections.iter().map(|&section| file.array(section)).collect::<Result<_>>();
        let rows = ClassRows {
            format: RowFormat { classes },
            base: file.array(saved.base)?,
            ngrams: arrays(&saved.ngram_rows)?,
            contexts: arrays(&saved.context_rows)?,
        };
        Ok(Self { saved, file: file.clone(), table, rows })
    }
}
