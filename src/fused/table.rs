//! A table as it lies in a mapped file.

use serde::{Deserialize, Serialize};

use super::max_length;
use super::rows::Rows;
use crate::error::{Result, ensure};
use crate::lm::Bucket;
use crate::store::{Array, ModelFile, Section};
use crate::text::{MappedVocabulary, Preprocessing, SavedVocabulary};

/// A table's part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedTable {
    pub(super) preprocessing: Preprocessing,
    /// The length of the longest n-gram.
    pub(super) order: usize,
    /// What one unit of a weight is worth.
    pub(super) step: f32,
    pub(super) vocabulary: SavedVocabulary,
    /// By symbol, the id of its row.
    pub(super) unigrams: Section,
    pub(super) index: Section,
    pub(super) dense: Section,
    pub(super) sparse: Section,
}

pub(crate) struct Table {
    pub(super) saved: SavedTable,
    pub(super) vocabulary: MappedVocabulary,
    pub(super) unigrams: Array<u32>,
    pub(super) index: Array<Bucket>,
    pub(super) rows: Rows,
}

impl Table {
    pub fn open(file: &ModelFile, saved: &SavedTable, classes: usize) -> Result<Self> {
        let table = Self {
            saved: saved.clone(),
            vocabulary: saved.vocabulary.open(file)?,
            unigrams: file.array(saved.unigrams)?,
            index: file.array(saved.index)?,
            rows: Rows { classes, dense: file.array(saved.dense)?, sparse: file.array(saved.sparse)? },
        };
        let is_sound = !table.index.is_empty() && (1..=max_length(saved.preprocessing.unit)).contains(&saved.order);
        ensure!(is_sound, file.damaged("its table of weights is laid out wrongly"));
        Ok(table)
    }
}
