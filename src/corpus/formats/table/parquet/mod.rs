//! Parquet files, read a few rows at a time and only in the columns that are wanted.

mod cell;
mod leaf;
pub(crate) mod record;
pub(crate) mod writer;

use std::fs::File;

use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::SchemaDescriptor;

use super::row::{Row, RowSource};
use crate::corpus::columns::{ColumnNames, LABEL, is_same};
use crate::corpus::fault::{bad_input, cannot_read};
use crate::corpus::{Input, Options, Shape};
use crate::error::{Error, ErrorKind, Result, Skip, ensure};
use leaf::Leaf;
use writer::ParquetSchema;

pub(crate) struct Parquet {
    name: String,
    file: SerializedFileReader<File>,
    columns: Vec<Column>,
    /// The numbers in the file of the leaves that are read.
    wanted: Vec<usize>,
    /// Those leaves, in the row group in hand.
    leaves: Vec<Leaf>,
    next_group: usize,
    rows_left_in_group: i64,
    keeps_records: bool,
    number: u64,
}

/// One of the file's own columns, or a nested one that was asked for by its path.
struct Column {
    name: String,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Unwanted,
    /// The leaf with this number in the file. It may be a list of labels.
    Leaf(usize),
    /// Any other list, or a map or struct.
    Nested,
}

fn columns(schema: &SchemaDescriptor, names: &ColumnNames) -> Vec<Column> {
    let own = schema.root_schema().get_fields().iter().enumerate().map(|(index, column)| Column {
        name: column.name().to_owned(),
        content: if names.is_wanted(column.name(), Some(index)) { Content::Nested } else { Content::Unwanted },
    });
    let mut columns = Vec::from_iter(own);
    for (number, leaf) in schema.columns().iter().enumerate() {
        let name = leaf.path().string();
        let root = schema.get_column_root_idx(number);
        if leaf.max_rep_level() > 0 {
            let is_alone =
                (0..schema.num_columns()).filter(|&other| schema.get_column_root_idx(other) == root).count() == 1;
            if names.takes_lists && names.holds(&columns[root].name, LABEL) && leaf.max_rep_level() == 1 && is_alone {
                columns[root].content = Content::Leaf(number);
            }
        } else if leaf.path().parts().len() == 1 {
            let content = &mut columns[root].content;
            if matches!(content, Content::Nested) {
                *content = Content::Leaf(number);
            }
        } else if names.is_wanted(&name, None) && !columns.iter().any(|column| is_same(&column.name, &name)) {
            columns.push(Column { name, content: Content::Leaf(number) });
        }
    }
    columns
}

impl Parquet {
    pub fn open(input: &Input, options: &Options) -> Result<Self> {
        let name = input.name();
        ensure!(
            input.path.is_file(),
            Error::in_file(&name, format_args!("{name} is not a file, and Parquet cannot be read from a pipe"))
        );
        let file = File::open(&input.path).map_err(|cause| cannot_read(&name, cause))?;
        let file = SerializedFileReader::new(file)
            .map_err(|cause| bad_input(&name, format_args!("cannot read {name} as Parquet: {cause}")))?;
        let schema = file.metadata().file_metadata().schema_descr();
        let columns = columns(schema, &ColumnNames::new(options));
        let keeps_records = options.annotate.is_some();
        let is_wanted = |&leaf: &usize| {
            keeps_records || columns.iter().any(|column| matches!(column.content, Content::Leaf(used) if used == leaf))
        };
        let wanted = (0..schema.num_columns()).filter(is_wanted).collect();
        let leaves = Vec::new();
        Ok(Self { name, file, columns, wanted, leaves, next_group: 0, rows_left_in_group: 0, keeps_records, number: 0 })
    }

    /// Moves all leaves on to the next row. Returns false if there is none.
    fn advance(&mut self) -> Result<bool, ParquetError> {
        while self.rows_left_in_group <= 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(false);
            }
            let group = self.file.get_row_group(self.next_group)?;
            self.leaves = self.wanted.iter().map(|&leaf| Leaf::open(&*group, leaf)).collect::<Result<_, _>>()?;
            self.rows_left_in_group = group.metadata().num_rows();
            self.next_group += 1;
        }
        self.rows_left_in_group -= 1;
        self.leaves.iter_mut().try_for_each(Leaf::advance)?;
        Ok(true)
    }

    fn unreadable_row(&self, row: u64, cause: ParquetError) -> Error {
        let kind = ErrorKind::Input { file: Some(self.name.clone()), line: Some(row) };
        Error::new(kind, format_args!("cannot read {} at row {row}: {cause}", self.name)).skippable(Skip::Input)
    }
}

impl RowSource for Parquet {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        row.start(self.number);
        self.number += 1;
        if row.line == 0 {
            self.columns.iter().for_each(|column| row.end_cell(&column.name));
            return Ok(true);
        }
        if !self.advance().map_err(|cause| self.unreadable_row(row.line, cause))? {
            return Ok(false);
        }
        for (index, Column { name, content }) in self.columns.iter().enumerate() {
            let text = match *content {
                Content::Unwanted => Ok("".into()),
                Content::Leaf(leaf) => self.leaves[self.wanted.partition_point(|&other| other < leaf)].cell(),
                Content::Nested => Err(cell::NO_TEXT),
            };
            row.end_cell(text.as_deref().unwrap_or_default());
            row.faults.extend(text.err().map(|fault| (index, format!("{name:?} {fault}"))));
        }
        if self.keeps_records {
            self.leaves.iter().for_each(|leaf| record::write_leaf(leaf.triplets(), &mut row.record));
        }
        Ok(true)
    }

    fn has_schema(&self) -> bool {
        true
    }

    fn shape(&self, _: Option<&Row>, _: usize) -> Option<Shape> {
        let metadata = self.file.metadata();
        let first_chunk = metadata.row_groups().iter().flat_map(|group| group.columns()).next();
        let compression = first_chunk.map_or(Compression::SNAPPY, |chunk| chunk.compression());
        Some(Shape::Parquet(ParquetSchema::new(metadata.file_metadata(), compression)))
    }
}
