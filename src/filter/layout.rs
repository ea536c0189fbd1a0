//! How a document and its figures become bytes: as a row of a table, or inside the document's own record.

use std::ops::Range;
use std::sync::Arc;

use super::rows::{Notation, Rows, Table, write_json};
use crate::corpus::{Batch, Document, FigureKind, Shape, split_ending};
use crate::error::{Error, Result, ensure};

/// The name and kind of each figure.
pub(super) type FigureColumns = [(String, FigureKind)];

pub(super) struct Layout {
    /// Nothing for a table of results.
    pub shape: Option<Arc<Shape>>,
    table: Table,
    /// What sets the figures apart from a record's own fields.
    joint: Vec<u8>,
}

impl Layout {
    pub fn of_table(notation: Notation, figures: &FigureColumns) -> Self {
        let names = ["id"].into_iter().chain(figures.iter().map(|(name, _)| &**name));
        Self { shape: None, table: Table::new(notation, names), joint: Vec::new() }
    }

    /// The figures go under `field`. `input` is for messages.
    pub fn of_records(shape: Arc<Shape>, field: &str, figures: &FigureColumns, input: &str) -> Result<Self> {
        let check_unused = |name: &str, is_used: bool| {
            let error = || Error::in_file(input, format_args!("{input} already has the column {name:?}"));
            ensure!(!is_used, error().with_advice("name another with `field`"));
            Ok(())
        };
        let names = figures.iter().map(|(name, _)| name);
        let mut joint = Vec::new();
        let table = match &*shape {
            Shape::Lines | Shape::JsonLines | Shape::JsonArray => {
                joint.push(b',');
                write_json(field, &mut joint);
                joint.push(b':');
                Table::within_records(Notation::Json, names)
            }
            Shape::Delimited { dialect, names: own, .. } => {
                let names = Vec::from_iter(names.map(|name| format!("{field}_{name}")));
                names.iter().try_for_each(|name| check_unused(name, own.contains(name)))?;
                joint.push(dialect.delimiter);
                Table::within_records(Notation::Delimited(*dialect), names)
            }
            #[cfg(feature = "parquet")]
            Shape::Parquet(schema) => {
                // Spark ignores the letter case of names.
                check_unused(field, schema.columns().iter().any(|column| column.name().eq_ignore_ascii_case(field)))?;
                Table::within_records(Notation::Parquet, names)
            }
        };
        Ok(Self { shape: Some(shape), table, joint })
    }

    /// What goes before the first document, and after the last.
    pub fn frame(&self) -> (Vec<u8>, &'static [u8]) {
        match self.shape.as_deref() {
            None => (self.table.header.clone(), b""),
            Some(Shape::JsonArray) => (b"[".into(), b"\n]\n"),
            Some(Shape::Delimited { header: Some(header), .. }) => {
                let (names, ending) = split_ending(header);
                ([names, &self.joint, &self.table.header, line_ending(ending)].concat(), b"")
            }
            Some(_) => (Vec::new(), b""),
        }
    }

    /// The start of each document's bytes, which the first in a file does without.
    pub fn separator(&self) -> &'static [u8] {
        if matches!(self.shape.as_deref(), Some(Shape::JsonArray)) { b"," } else { b"" }
    }

    /// Keeps every byte of a record of text.
    fn write(&self, rows: &mut Rows, batch: &Batch, document: &Document, figures: impl FnOnce(&mut Rows)) {
        let Some(shape) = self.shape.as_deref() else { return figures(rows.id(batch.id(document))) };
        let record = document.record;
        let at_brace = || record.split_at(memchr::memrchr(b'}', record).unwrap_or(0));
        let (before, after) = match shape {
            Shape::Lines | Shape::Delimited { .. } => split_ending(record),
            Shape::JsonLines | Shape::JsonArray => at_brace(),
            #[cfg(feature = "parquet")]
            Shape::Parquet(_) => (record, &[][..]),
        };
        if matches!(shape, Shape::JsonArray) {
            rows.bytes.extend_from_slice(self.separator());
            rows.bytes.push(b'\n');
        }
        rows.bytes.extend_from_slice(before);
        if !matches!(shape, Shape::Lines) {
            rows.bytes.extend_from_slice(&self.joint);
            figures(rows);
        }
        rows.bytes.extend_from_slice(after);
        let ends_in_line = matches!(shape, Shape::Lines | Shape::JsonLines | Shape::Delimited { .. });
        if ends_in_line && !after.ends_with(b"\n") && !after.ends_with(b"\r") {
            rows.bytes.push(b'\n');
        }
    }
}

fn line_ending(own: &[u8]) -> &[u8] {
    if own.is_empty() { b"\n" } else { own }
}

/// The results for a batch, as they are added.
pub(super) struct Results<'a> {
    layout: &'a Layout,
    rows: Rows<'a>,
    kept: Kept,
}

impl<'a> Results<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, rows: layout.table.rows(), kept: Kept::default() }
    }

    /// Keeps a document, for the folders of these labels if results are split.
    pub fn add(&mut self, batch: &Batch, document: &Document, labels: &[usize], figures: impl FnOnce(&mut Rows)) {
        let start = self.rows.bytes.len();
        self.layout.write(&mut self.rows, batch, document, figures);
        self.kept.count += 1;
        self.kept.by_label.extend(labels.iter().map(|&label| (label, start..self.rows.bytes.len())));
    }

    pub fn finish(self) -> Kept {
        Kept { bytes: self.rows.bytes, ..self.kept }
    }
}

/// The finished [`Results`].
#[derive(Default)]
pub(super) struct Kept {
    pub bytes: Vec<u8>,
    pub count: u64,
    /// Each label of each document, with the document's bytes.
    pub by_label: Vec<(usize, Range<usize>)>,
}
