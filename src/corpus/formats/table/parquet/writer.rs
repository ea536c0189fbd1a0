//! Writes [records](super::record) as Parquet, with a struct of figures after their own columns.

use std::io::Write;
use std::sync::Arc;

use bytemuck::pod_read_unaligned;
use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};

use super::record::{Triplet, int96, read_leaf};
use crate::corpus::FigureKind;
use crate::error::{Error, Result};

const ROW_GROUP_BYTES: usize = 16 << 20;
/// Metadata that lists the columns again. Readers would go by it, and miss the new one.
const OTHER_SCHEMAS: [&str; 6] = [
    "ARROW:schema",
    "org.apache.spark.sql.parquet.row.metadata",
    "huggingface",
    "parquet.avro.schema",
    "avro.schema",
    "iceberg.schema",
];

/// What a new file takes over from the one that its rows come from.
pub(crate) struct ParquetSchema {
    root: TypePtr,
    metadata: Vec<KeyValue>,
    compression: Compression,
}

impl ParquetSchema {
    pub(super) fn new(file: &FileMetaData, compression: Compression) -> Self {
        let mut metadata = file.key_value_metadata().cloned().unwrap_or_default();
        metadata.retain(|entry| !OTHER_SCHEMAS.contains(&&*entry.key));
        Self { root: file.schema_descr().root_schema_ptr(), metadata, compression }
    }

    pub fn columns(&self) -> &[TypePtr] {
        self.root.get_fields()
    }

    fn with_struct(&self, name: &str, figures: &[(String, FigureKind)]) -> Result<Type, ParquetError> {
        let leaf = |(name, kind): &(String, FigureKind)| {
            let text = |name| {
                Type::primitive_type_builder(name, PhysicalType::BYTE_ARRAY)
                    .with_logical_type(Some(LogicalType::String))
            };
            let scalar = match kind {
                FigureKind::Text => text(name),
                FigureKind::Count => Type::primitive_type_builder(name, PhysicalType::INT64),
                FigureKind::Number => Type::primitive_type_builder(name, PhysicalType::DOUBLE),
                FigureKind::Texts => {
                    return list_of(name, text("element").with_repetition(Repetition::REQUIRED).build()?);
                }
            };
            scalar.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        };
        let leaves = figures.iter().map(leaf).collect::<Result<_, _>>()?;
        let added = Type::group_type_builder(name).with_repetition(Repetition::REQUIRED).with_fields(leaves).build()?;
        Type::group_type_builder(self.root.name()).with_fields([self.columns(), &[added.into()]].concat()).build()
    }
}

fn list_of(name: &str, element: Type) -> Result<TypePtr, ParquetError> {
    let list = Type::group_type_builder("list")
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![element.into()])
        .build()?;
    let outer =
        Type::group_type_builder(name).with_repetition(Repetition::REQUIRED).with_logical_type(Some(LogicalType::List));
    outer.with_fields(vec![list.into()]).build().map(Arc::new)
}

pub(crate) struct ParquetWriter<W: Write> {
    file: SerializedFileWriter<W>,
    /// Those of the next row group.
    records: Vec<u8>,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, schema: &ParquetSchema, field: &str, figures: &[(String, FigureKind)]) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(schema.compression)
            .set_key_value_metadata(Some(schema.metadata.clone()));
        let root = schema.with_struct(field, figures).map_err(failure)?;
        let file = SerializedFileWriter::new(out, root.into(), properties.build().into()).map_err(failure)?;
        Ok(Self { file, records: Vec::new() })
    }

    /// Takes whole records.
    pub fn write(&mut self, records: &[u8]) -> Result<()> {
        self.records.extend_from_slice(records);
        if self.records.len() >= ROW_GROUP_BYTES { self.write_group().map_err(failure) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<W> {
        if !self.records.is_empty() {
            self.write_group().map_err(failure)?;
        }
        self.file.into_inner().map_err(failure)
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut leaves = vec![Vec::new(); self.file.schema_descr().num_columns()];
        let mut rest = &self.records[..];
        while !rest.is_empty() {
            for triplets in &mut leaves {
                read_leaf(&mut rest, |triplet| triplets.push(triplet));
            }
        }
        let mut group = self.file.next_row_group()?;
        for triplets in &leaves {
            let mut column = group.next_column()?.expect("there is a column for each leaf");
            match column.untyped() {
                ColumnWriter::BoolColumnWriter(writer) => fill(writer, triplets, |bytes| bytes == [1]),
                ColumnWriter::Int32ColumnWriter(writer) => fill(writer, triplets, pod_read_unaligned),
                ColumnWriter::Int64ColumnWriter(writer) => fill(writer, triplets, pod_read_unaligned),
                ColumnWriter::Int96ColumnWriter(writer) => fill(writer, triplets, int96),
                ColumnWriter::FloatColumnWriter(writer) => fill(writer, triplets, pod_read_unaligned),
                ColumnWriter::DoubleColumnWriter(writer) => fill(writer, triplets, pod_read_unaligned),
                ColumnWriter::ByteArrayColumnWriter(writer) => fill(writer, triplets, |bytes| bytes.into()),
                ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                    fill(writer, triplets, |bytes| bytes.to_vec().into())
                }
            }?;
            column.close()?;
        }
        group.close()?;
        self.records.clear();
        Ok(())
    }
}

fn fill<T: DataType>(
    writer: &mut ColumnWriterImpl<T>,
    triplets: &[Triplet],
    value: fn(&[u8]) -> T::T,
) -> Result<(), ParquetError> {
    let present = triplets.iter().filter(|triplet| triplet.definition == writer.get_descriptor().max_def_level());
    let values = Vec::from_iter(present.map(|triplet| value(triplet.value)));
    let (definitions, repetitions): (Vec<_>, Vec<_>) =
        triplets.iter().map(|triplet| (triplet.definition, triplet.repetition)).unzip();
    writer.write_batch(&values, Some(&definitions), Some(&repetitions)).map(drop)
}

/// Keeps the kind of a failure to write, which tells a closed pipe.
fn failure(cause: ParquetError) -> Error {
    match cause {
        ParquetError::External(cause) => cause.downcast().map_or_else(std::io::Error::other, |cause| *cause).into(),
        other => std::io::Error::other(other).into(),
    }
}
