//! One leaf of a schema's tree, read row by row whatever its type.

use std::borrow::Cow;
use std::ops::Range;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::ColumnDescPtr;

use super::record::Triplet;
use crate::corpus::document::join_label;

/// Few, because in a small file each value may unpack to the same long string.
const ROWS_AT_ONCE: usize = 32;

pub(super) struct Leaf {
    column: ColumnDescPtr,
    values: Box<dyn Values>,
    /// For the rows that were read together.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// The levels of the row in hand, and the first of its values.
    row: Range<usize>,
    first_value: usize,
}

/// The values of the rows that were read together, without their nulls.
trait Values: Send {
    /// Replaces them, and returns the number of levels.
    fn read(&mut self, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>) -> Result<usize>;
    fn get(&self, index: usize) -> Option<&[u8]>;
}

impl<T: DataType> Values for (ColumnReaderImpl<T>, Vec<T::T>) {
    fn read(&mut self, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>) -> Result<usize> {
        let (reader, values) = self;
        values.clear();
        let (_, _, levels) = reader.read_records(ROWS_AT_ONCE, Some(definitions), Some(repetitions), values)?;
        Ok(levels)
    }

    fn get(&self, index: usize) -> Option<&[u8]> {
        self.1[..].get(index).map(AsBytes::as_bytes)
    }
}

impl Leaf {
    pub fn open(group: &dyn RowGroupReader, number: usize) -> Result<Self> {
        let values: Box<dyn Values> = match group.get_column_reader(number)? {
            ColumnReader::BoolColumnReader(reader) => Box::new((reader, Vec::new())),
            ColumnReader::Int32ColumnReader(reader) => Box::new((reader, Vec::new())),
            ColumnReader::Int64ColumnReader(reader) => Box::new((reader, Vec::new())),
            ColumnReader::Int96ColumnReader(reader) => Box::new((reader, Vec::new())),
            ColumnReader::FloatColumnReader(reader) => Box::new((reader, Vec::new())),
            ColumnReader::DoubleColumnReader(reader) => Box::new((reader, Vec::new())),
            ColumnReader::ByteArrayColumnReader(reader) => Box::new((reader, Vec::new())),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => Box::new((reader, Vec::new())),
        };
        let column = group.metadata().schema_descr().column(number);
        Ok(Self { column, values, definitions: Vec::new(), repetitions: Vec::new(), row: 0..0, first_value: 0 })
    }

    /// Moves on to the next row, which the row group must have.
    pub fn advance(&mut self) -> Result<()> {
        let is_present = |&&definition: &&i16| definition == self.column.max_def_level();
        self.first_value += self.definitions[self.row.clone()].iter().filter(is_present).count();
        let mut start = self.row.end;
        if start == self.definitions.len() {
            self.read_rows()?;
            start = 0;
        }
        let continuations = self.repetitions[start + 1..].iter().take_while(|&&repetition| repetition > 0);
        self.row = start..start + 1 + continuations.count();
        Ok(())
    }

    fn read_rows(&mut self) -> Result<()> {
        self.definitions.clear();
        self.repetitions.clear();
        (self.row, self.first_value) = (0..0, 0);
        let levels = self.values.read(&mut self.definitions, &mut self.repetitions)?;
        // Levels that can only be 0 are not stored.
        self.definitions.resize(levels, 0);
        self.repetitions.resize(levels, 0);
        let is_sound = levels > 0 && self.repetitions[0] == 0;
        is_sound.then_some(()).ok_or_else(|| ParquetError::General(format!("{} lacks rows", self.column.path())))
    }

    /// Those of the row in hand.
    pub fn triplets(&self) -> impl ExactSizeIterator<Item = Triplet<'_>> {
        let mut next_value = self.first_value;
        self.row.clone().map(move |index| {
            let definition = self.definitions[index];
            let is_present = definition == self.column.max_def_level();
            let value = self.values.get(next_value).filter(|_| is_present).unwrap_or_default();
            next_value += usize::from(is_present);
            Triplet { definition, repetition: self.repetitions[index], value }
        })
    }

    /// The row's value as text, or what is wrong with it. Those of a list are joined as labels are.
    pub fn cell(&self) -> Result<Cow<'_, str>, &'static str> {
        let present = self.triplets().filter(|triplet| triplet.definition == self.column.max_def_level());
        let mut texts = present.map(|triplet| super::cell::text(triplet.value, &self.column));
        let mut cell = texts.next().unwrap_or(Ok("".into()))?;
        for text in texts {
            join_label(cell.to_mut(), &text?);
        }
        Ok(cell)
    }
}
