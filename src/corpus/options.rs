//! What to read, and how.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Format;

/// A file, a folder, or standard input (`-`).
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// Where the documents are.
    pub path: PathBuf,
    /// A label for all of them, in place of their own.
    pub label: Option<String>,
}

impl Input {
    /// Takes `PATH` or `LABEL=PATH`. A file whose name has a `=` in it is still a path.
    pub fn parse(argument: impl AsRef<OsStr>) -> Self {
        let whole = Path::new(argument.as_ref());
        match whole.to_str().and_then(|text| text.split_once('=')) {
            Some((label, path)) if !label.is_empty() && !label.contains('/') && !whole.exists() => {
                Self { path: path.into(), label: Some(label.into()) }
            }
            _ => whole.into(),
        }
    }

    /// Whether this is standard input.
    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub(super) fn is_folder(&self) -> bool {
        !self.is_stdin() && self.path.is_dir()
    }

    pub(super) fn name(&self) -> String {
        if self.is_stdin() { "standard input".into() } else { self.path.display().to_string() }
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Input {
    fn from(path: &P) -> Self {
        Self { path: path.as_ref().into(), label: None }
    }
}

/// Columns of a table or keys of a JSON record, each by name or by number from 1. Those that are
/// not given are found by their usual names. In JSON and Parquet, `page.body` is a nested field, unless one has that name.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    /// The column with the text. If `None`, the one named `text`. Several, as in `title,body`, each start a line.
    pub text: Option<String>,
    /// The column with the label. If `None`, one named `label`, `gender` or `class`.
    pub label: Option<String>,
    /// The column with the document's id.
    pub id: Option<String>,
    /// The column with the genre.
    pub genre: Option<String>,
    /// The column with the author.
    pub author: Option<String>,
}

/// How inputs are read.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The format of the input. If `None`, each input's extension or opening shows it.
    pub format: Option<Format>,
    /// Which columns to use.
    pub columns: Columns,
    /// With columns by number, takes the first row as a header. If neither this nor
    /// [`no_header`](Self::no_header) is set, the rows below it decide.
    pub header: bool,
    /// With columns by number, takes the first row as a document.
    pub no_header: bool,
    /// Reads TSV with the quoting of CSV, as spreadsheets save it.
    pub quoted: bool,
    /// The name of the sheet to read in a workbook. If `None`, the only one with documents.
    pub sheet: Option<String>,
    /// The encoding of text with no byte order mark, such as `windows-1252`. If `None`, UTF-8.
    pub encoding: Option<String>,
    /// Takes a plain file as one document, not one per line, and in a folder, every file.
    pub per_file: bool,
    /// Skips records that cannot be read, and the rest of a damaged file.
    /// [`Corpus::losses`](super::Corpus::losses) says what was lost.
    pub skip_bad: bool,
    /// Reads label, genre and author too. Otherwise their columns may hold anything.
    pub labelled: bool,
    /// Lets a document have any number of [labels](super::Document::labels): on a fastText line, or in a list of JSON or
    /// Parquet, which may also be named `labels`.
    pub multi_label: bool,
    /// A key that is to be added to each record, as a [`Job`](crate::filter::Job) does. Records are then kept in
    /// [`Document::record`](super::Document::record). JSON that has the key is refused, as are workbooks, GxG and PAN.
    pub annotate: Option<String>,
    /// Takes lines of any bytes as they are, with no decoding or checks.
    pub any_bytes: bool,
}
