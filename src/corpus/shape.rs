//! What it takes to write records again as they were read.

use super::Format;
#[cfg(feature = "parquet")]
use super::formats::ParquetSchema;

/// What an input's records are, and what goes around them.
pub(crate) enum Shape {
    /// Text with no room for anything else.
    Lines,
    JsonLines,
    JsonArray,
    Delimited {
        dialect: Dialect,
        /// The header as it was read, if there is one.
        header: Option<Vec<u8>>,
        /// One for each cell of a record. They are empty without a header.
        names: Vec<String>,
    },
    #[cfg(feature = "parquet")]
    Parquet(ParquetSchema),
}

/// How the cells of CSV or TSV are set apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Dialect {
    pub delimiter: u8,
    /// What goes before a quote inside quotes. Nothing if quotes are text.
    pub escape: Option<u8>,
}

impl Shape {
    pub fn format(&self) -> Format {
        match self {
            Self::Lines => Format::Lines,
            Self::JsonLines | Self::JsonArray => Format::Jsonl,
            Self::Delimited { dialect, .. } if dialect.delimiter == b'\t' => Format::Tsv,
            Self::Delimited { .. } => Format::Csv,
            #[cfg(feature = "parquet")]
            Self::Parquet(_) => Format::Parquet,
        }
    }

    /// Whether the records of both can share a file.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Delimited { dialect, names, .. }, Self::Delimited { dialect: others, names: other_names, .. }) => {
                dialect == others && names == other_names
            }
            #[cfg(feature = "parquet")]
            (Self::Parquet(schema), Self::Parquet(other)) => schema.columns() == other.columns(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// A record of text, cut before its line's ending.
pub(crate) fn split_ending(record: &[u8]) -> (&[u8], &[u8]) {
    let length = record.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
    record.split_at(length)
}
