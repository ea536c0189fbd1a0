//! A table as it lies in a mapped file.

use serde::{Deserialize, Serialize};

use super::max_length;
use super::rows::{FusedRows, RowShape};
use crate::error::{Result, ensure};
use crate::store::{ModelFile, Section};
use crate::text::Preprocessing;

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
    /// If so, the longest n-gram at a position is all that needs finding. Otherwise the table is smaller.
    pub(super) includes_suffixes: bool,
    pub(super) shape: RowShape,
    pub(super) pilots: Section,
    pub(super) slots: Section,
    pub(super) dense: Section,
    pub(super) sparse: Section,
}

pub(crate) struct Table {
    pub(super) saved: SavedTable,
    pub(super) rows: FusedRows,
}

impl Table {
    pub fn open(file: &ModelFile, saved: &SavedTable, classes: usize) -> Result<Self> {
        let rows = FusedRows {
            shape: saved.shape,
            pilots: file.array(saved.pilots)?,
            slots: file.array(saved.slots)?,
            dense: file.array(saved.dense)?,
            sparse: file.array(saved.sparse)?,
        };
        let is_sound = saved.shape.classes == classes
            && saved.shape.is_valid()
            && !rows.pilots.is_empty()
            && (2..u32::MAX as usize).contains(&rows.slot_count())
            && (1..=max_length(saved.preprocessing.unit)).contains(&saved.order);
        ensure!(is_sound, file.damaged("its table of weights is laid out wrongly"));
        Ok(Self { saved: saved.clone(), rows })
    }
}
