//! Parquet files, read a row group at a time and only in the columns that are wanted.

use std::borrow::Cow;
use std::fs::File;
use std::sync::Arc;

use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use super::row::{Row, Rows};
use crate::corpus::columns::ColumnNames;
use crate::corpus::fault::{bad_input, bad_record, cannot_read};
use crate::corpus::{Input, Options};
use crate::error::{Error, ErrorKind, Result, Skip, ensure};

/// Few, because in a small file each value may unpack to the same long string.
const VALUES_AT_ONCE: usize = 32;

pub(crate) struct Parquet {
    name: String,
    /// The names of all columns, until they have been given out as the header.
    header: Option<Vec<String>>,
    /// The type of each column that is read.
    wanted: Vec<Option<Arc<Type>>>,
    rows: RowIter<'static>,
    number: u64,
}

impl Parquet {
    pub fn open(input: &Input, options: &Options) -> Result<Self> {
        let name = input.name();
        ensure!(
            input.path.is_file(),
            Error::in_file(&name, format_args!("{name} is not a file, and Parquet cannot be read from a pipe"))
        );
        let file = File::open(&input.path).map_err(|cause| cannot_read(&name, cause))?;
        Self::new(file, &name, &ColumnNames::new(options))
            .map_err(|cause| bad_input(&name, format_args!("cannot read {name} as Parquet: {cause}")))
    }

    fn new(file: File, name: &str, names: &ColumnNames) -> Result<Self, ParquetError> {
        let reader = SerializedFileReader::new(file)?;
        let schema = reader.metadata().file_metadata().schema();
        let mut header = Vec::new();
        let mut wanted = Vec::new();
        for (index, column) in schema.get_fields().iter().enumerate() {
            let is_numbered = (0..names.given.len()).any(|field| names.index(field) == Some(index));
            let is_wanted = is_numbered || names.fields(column.name()) != 0;
            header.push(column.name().to_owned());
            wanted.push(is_wanted.then(|| column.clone()));
        }
        let columns = wanted.iter().flatten().cloned().collect();
        let projection = Type::group_type_builder(schema.name()).with_fields(columns).build()?;
        let rows = RowIter::from_file_into(Box::new(reader)).project(Some(projection))?.with_batch_size(VALUES_AT_ONCE);
        Ok(Self { name: name.into(), header: Some(header), wanted, rows, number: 0 })
    }

    fn unreadable_row(&self, row: u64, cause: ParquetError) -> Error {
        let kind = ErrorKind::Input { file: Some(self.name.clone()), line: Some(row) };
        Error::new(kind, format_args!("cannot read {} at row {row}: {cause}", self.name)).skippable(Skip::Input)
    }
}

impl Rows for Parquet {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        row.start(self.number);
        self.number += 1;
        if let Some(header) = self.header.take() {
            for name in header.iter() {
                row.end_cell(name);
            }
            return Ok(true);
        }
        let Some(record) = self.rows.next() else { return Ok(false) };
        let record = record.map_err(|cause| self.unreadable_row(row.line, cause))?;
        let mut values = record.get_column_iter();
        for column in &self.wanted {
            if let Some(column) = column
                && let Some((name, value)) = values.next()
            {
                let bad_cell = |fault| bad_record(&self.name, row.line, format_args!("{name:?} {fault}"));
                let text = cell(value, column).map_err(bad_cell)?;
                row.end_cell(&text);
            } else {
                row.end_cell("");
            }
        }
        Ok(true)
    }

    fn has_schema(&self) -> bool {
        true
    }
}

/// A value as text, or what is wrong with it.
fn cell<'a>(value: &'a Field, column: &Type) -> Result<Cow<'a, str>, &'static str> {
    let logical_type = column.get_basic_info().logical_type_ref();
    Ok(match value {
        Field::Str(text) => text.into(),
        Field::Null => "".into(),
        Field::Float16(number) => float(number.to_f64()),
        Field::Float(number) => float(*number),
        Field::Double(number) => float(*number),
        Field::Long(nanoseconds) if matches!(logical_type, Some(LogicalType::Timestamp(_))) => {
            Field::TimestampMicros(nanoseconds.div_euclid(1000)).to_string().into()
        }
        Field::Bytes(bytes) => match (bytes.as_utf8(), <[u8; 16]>::try_from(bytes.data())) {
            (Ok(text), _) if logical_type != Some(&LogicalType::Uuid) => text.into(),
            // Older writers leave a UUID's type unsaid.
            (_, Ok(bytes)) if column.get_physical_type() == PhysicalType::FIXED_LEN_BYTE_ARRAY => uuid(bytes).into(),
            _ => return Err("is not UTF-8"),
        },
        Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => {
            return Err("should be a string or a number");
        }
        other => other.to_string().into(),
    })
}

/// NaN is how data frames say that there is no value.
fn float(number: impl Into<f64> + ToString + Copy) -> Cow<'static, str> {
    if number.into().is_nan() { "".into() } else { number.to_string().into() }
}

fn uuid(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
