//! A table as it lies in a mapped file.

use serde::{Deserialize, Serialize};

use super::index::Slot;
use super::max_length;
use super::rows::Rows;
use crate::error::{Result, ensure};
use crate::store::{Array, ModelFile, Section};
use crate::text::{MappedVocabulary, Preprocessing, SavedVocabulary};

/// How a document's score grows with its length.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Growth {
    /// Tokens are far from independent, so a long document is worth less than their sum.
    Root,
    Linear,
}

/// A table's part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedTable {
    pub preprocessing: Preprocessing,
    /// The length of the longest n-gram.
    pub(super) order: usize,
    /// What one unit of a weight is worth.
    pub(super) step: f32,
    pub(super) growth: Growth,
    pub(super) vocabulary: SavedVocabulary,
    /// By symbol, the id of its row.
    pub(super) unigrams: Section,
    pub(super) pilots: Section,
    pub(super) slots: Section,
    pub(super) dense: Section,
    pub(super) sparse: Section,
}

pub(crate) struct Table {
    pub(super) saved: SavedTable,
    pub(super) vocabulary: MappedVocabulary,
    pub(super) unigrams: Array<u32>,
    pub(super) pilots: Array<u16>,
    pub(super) slots: Array<Slot>,
    pub(super) rows: Rows,
}

impl Table {
    pub fn open(file: &ModelFile, saved: &SavedTable, classes: usize) -> Result<Self> {
        let table = Self {
            saved: saved.clone(),
            vocabulary: saved.vocabulary.open(file)?,
            unigrams: file.array(saved.unigrams)?,
            pilots: file.array(saved.pilots)?,
            slots: file.array(saved.slots)?,
            rows: Rows { classes, dense: file.array(saved.dense)?, sparse: file.array(saved.sparse)? },
        };
        let is_sound = !table.pilots.is_empty()
            && !table.slots.is_empty()
            && (1..=max_length(saved.preprocessing.unit)).contains(&saved.order);
        ensure!(is_sound, file.damaged("its table of weights is laid out wrongly"));
        Ok(table)
    }
}
