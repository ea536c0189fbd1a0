//! A document, and what it is called.

use std::fmt;

/// What stands between a document's labels. It is ASCII's unit separator.
pub const LABEL_SEPARATOR: char = '\u{1F}';

/// One document, borrowed from its batch. A field that the input lacks is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Document<'a> {
    /// UTF-8, unless the reader was told to take any bytes.
    pub text: &'a [u8],
    /// The id that the input gives it. [`Batch::id`](super::Batch::id) makes one up if the input has no ids.
    pub id: &'a str,
    /// Its class, or with [`multi_label`](super::Options::multi_label) all its labels, with [`LABEL_SEPARATOR`] between.
    pub label: &'a str,
    /// Its genre.
    pub genre: &'a str,
    /// Its author.
    pub author: &'a str,
    /// The line or row on which it starts, its number in a JSON array, or 0 if it is a whole file.
    pub line: u64,
    /// The record as it was read, if the reader was told to keep it. That of Parquet is in a form of gramlet's own.
    pub record: &'a [u8],
}

impl<'a> Document<'a> {
    /// Each of its labels.
    pub fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.label.split(LABEL_SEPARATOR).filter(|label| !label.is_empty())
    }
}

/// Adds a label to those of a document.
pub(super) fn join_label(labels: &mut String, label: &str) {
    if !labels.is_empty() {
        labels.push(LABEL_SEPARATOR);
    }
    labels.push_str(label);
}

/// What a document is called in results.
#[derive(Clone, Copy, Debug)]
pub enum Id<'a> {
    /// The input's own id for it, or its path.
    Given(&'a str),
    /// Its line in the only input.
    Line(u64),
    /// Its input and line.
    Place(&'a str, u64),
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given(id) => formatter.write_str(id),
            Self::Line(line) => line.fmt(formatter),
            Self::Place(input, line) => write!(formatter, "{input}:{line}"),
        }
    }
}
