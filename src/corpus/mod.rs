//! Reading documents from files, folders and pipes, in every supported format.

mod batch;
mod cell;
mod columns;
mod decoding;
mod document;
mod fault;
mod folder;
mod format;
mod formats;
mod gold;
mod inherited;
mod losses;
mod options;
mod reader;
mod shape;
mod shards;
mod values;

pub use batch::{Batch, Batches};
pub(crate) use cell::{FigureKind, escape_controls, unescape_cell, write_cell, write_float};
pub(crate) use decoding::lines::Lines;
pub use document::{Document, Id, LABEL_SEPARATOR};
pub use format::Format;
#[cfg(feature = "parquet")]
pub(crate) use formats::{ParquetWriter, write_list, write_scalar};
pub use gold::with_gold_labels;
pub(crate) use losses::Losses;
pub use options::{Columns, Input, Options};
pub use reader::Corpus;
pub(crate) use shape::{Dialect, Shape, split_ending};
pub(crate) use shards::Shard;
pub(crate) use values::{ColumnType, Value};

use crate::error::Result;

/// The largest document or line, in bytes.
pub const MAX_DOCUMENT_BYTES: usize = 1 << 30;

/// A whole text file, read as documents are.
pub(crate) fn read_text(path: &std::path::Path) -> Result<String> {
    Lines::open(&path.into(), &Options::default())?.rest()
}

/// One input in one format.
trait Source: Send {
    /// Adds at most one document to `batch`. Returns false at the end of the input.
    fn read(&mut self, batch: &mut Batch) -> Result<bool>;

    /// Whether reading on could mean waiting for a pipe, so that what has come should go out first.
    fn may_block(&self) -> bool {
        false
    }

    /// Nothing if its records cannot be written again.
    fn shape(&self) -> Option<Shape> {
        None
    }
}
