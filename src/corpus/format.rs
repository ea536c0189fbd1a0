//! The formats of input, and their extensions.

use std::path::Path;

use crate::store::Compression;

/// A format of input.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumMessage, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    /// Plain text, a document per line
    Lines,
    /// Tab-separated, by default with no quoting
    Tsv,
    /// Separated by commas or semicolons, with quoting
    Csv,
    /// A JSON object per line, or an array of objects
    #[strum(serialize = "json", to_string = "jsonl")]
    Jsonl,
    /// Lines with a __label__
    Fasttext,
    /// The `<doc>` elements of the CLIN29 task
    Gxg,
    /// An Excel workbook
    Xlsx,
    /// Apache Parquet
    Parquet,
    /// A folder with an XML file per author
    Pan,
}

impl Format {
    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (_, extensions) = name.split_once('.')?;
        match extensions.rsplit('.').find(|&extension| Compression::of_extension(extension).is_none())? {
            "tsv" | "tab" => Some(Self::Tsv),
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "xlsx" | "xlsm" => Some(Self::Xlsx),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_shows_behind_each_compression_that_is_written() {
        for name in ["a.csv", "a.csv.gz", "a.CSV.gzip", "a.csv.bzip2", "a.csv.zstd"] {
            assert_eq!(Format::of_path(name.as_ref()), Some(Format::Csv), "{name}");
        }
    }
}
