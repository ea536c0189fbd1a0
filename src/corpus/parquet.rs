//! Parquet files, read a row group at a time and only in the columns that are wanted.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use super::columns::Names;
use super::row::{Row, Rows};
use super::{BadInput, Input, Options, bad_record};

pub(super) struct Parquet {
    name: String,
    /// The names of all columns, until they have been given out as the header.
    header: Option<Vec<String>>,
    /// By column, whether it is read.
    wanted: Vec<bool>,
    rows: RowIter<'static>,
    number: u64,
}

impl Parquet {
    pub fn open(input: &Input, options: &Options) -> Result<Self> {
        let (name, names) = (input.name(), Names::new(options));
        ensure!(input.path.is_file(), "{name} is not a file, and Parquet cannot be read from a pipe");
        let open = || {
            let reader = SerializedFileReader::new(File::open(&input.path)?)?;
            let schema = reader.metadata().file_metadata().schema();
            let is_wanted = |(index, column): (usize, &Arc<Type>)| {
                names.fields(column.name()) != 0
                    || (0..names.given.len()).any(|field| names.index(field) == Some(index))
            };
            let wanted: Vec<_> = schema.get_fields().iter().enumerate().map(is_wanted).collect();
            let header = schema.get_fields().iter().map(|column| column.name().to_owned()).collect();
            let columns = schema
                .get_fields()
                .iter()
                .zip(&wanted)
                .filter(|&(_, &wanted)| wanted)
                .map(|(column, _)| column.clone());
            let projection = Type::group_type_builder(schema.name()).with_fields(columns.collect()).build()?;
            let rows = RowIter::from_file_into(Box::new(reader)).project(Some(projection))?;
            anyhow::Ok(Self { name: name.clone(), header: Some(header), wanted, rows, number: 0 })
        };
        open().with_context(|| BadInput(format!("cannot read {name} as Parquet")))
    }
}

impl Rows for Parquet {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        row.start(self.number);
        self.number += 1;
        if let Some(header) = self.header.take() {
            header.iter().for_each(|name| row.end_cell(name));
            return Ok(true);
        }
        let Some(record) = self.rows.next() else { return Ok(false) };
        let record = record.with_context(|| BadInput(format!("cannot read {} at row {}", self.name, row.line)))?;
        let mut values = record.get_column_iter();
        for &wanted in &self.wanted {
            match wanted.then(|| values.next()).flatten() {
                None | Some((_, Field::Null)) => row.end_cell(""),
                Some((_, Field::Str(text))) => row.end_cell(text),
                Some((_, Field::Float(number))) => row.end_cell(&number.to_string()),
                Some((_, Field::Double(number))) => row.end_cell(&number.to_string()),
                Some((column, Field::Bytes(bytes))) => {
                    let not_text = |_| bad_record(&self.name, row.line, format_args!("{column:?} is not UTF-8"));
                    row.end_cell(bytes.as_utf8().map_err(not_text)?);
                }
                Some((column, Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_))) => {
                    return Err(bad_record(
                        &self.name,
                        row.line,
                        format_args!("{column:?} should be a string or a number"),
                    ));
                }
                Some((_, other)) => row.end_cell(&other.to_string()),
            }
        }
        Ok(true)
    }

    fn has_schema(&self) -> bool {
        true
    }
}
