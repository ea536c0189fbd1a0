//! Parquet's values as text.

use std::borrow::Cow;

use bytemuck::pod_read_unaligned;
use parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::record::int96;

pub(super) const NO_TEXT: &str = "should be a string or a number";

/// The text for the bytes of a value, or what is wrong with it.
pub(super) fn text<'a>(bytes: &'a [u8], column: &ColumnDescPtr) -> Result<Cow<'a, str>, &'static str> {
    let logical_type = column.logical_type_ref();
    let is_number = column.converted_type() == ConvertedType::DECIMAL || logical_type == Some(&LogicalType::Float16);
    let field = match column.physical_type() {
        PhysicalType::BOOLEAN => Field::Bool(bytes == [1]),
        PhysicalType::INT32 => Field::convert_int32(column, pod_read_unaligned(bytes)),
        PhysicalType::INT64 => Field::convert_int64(column, pod_read_unaligned(bytes)),
        PhysicalType::INT96 => Field::convert_int96(column, int96(bytes)),
        PhysicalType::FLOAT => Field::Float(pod_read_unaligned(bytes)),
        PhysicalType::DOUBLE => Field::Double(pod_read_unaligned(bytes)),
        _ if is_number => Field::convert_byte_array(column, bytes.into()).map_err(|_| NO_TEXT)?,
        _ => return string(bytes, column),
    };
    Ok(match field {
        Field::Float16(number) => float(number.to_f64()),
        Field::Float(number) => float(number),
        Field::Double(number) => float(number),
        Field::Long(nanoseconds) if matches!(logical_type, Some(LogicalType::Timestamp(_))) => {
            Field::TimestampMicros(nanoseconds.div_euclid(1000)).to_string().into()
        }
        other => other.to_string().into(),
    })
}

fn string<'a>(bytes: &'a [u8], column: &ColumnDescPtr) -> Result<Cow<'a, str>, &'static str> {
    match (simdutf8::basic::from_utf8(bytes), <[u8; 16]>::try_from(bytes)) {
        (Ok(text), _) if column.logical_type_ref() != Some(&LogicalType::Uuid) => Ok(text.into()),
        // Older writers leave a UUID's type unsaid.
        (_, Ok(bytes)) if column.physical_type() == PhysicalType::FIXED_LEN_BYTE_ARRAY => Ok(uuid(bytes).into()),
        _ => Err("is not UTF-8"),
    }
}

/// NaN is how data frames say that there is no value.
fn float(number: impl Into<f64> + ToString + Copy) -> Cow<'static, str> {
    if number.into().is_nan() { "".into() } else { number.to_string().into() }
}

fn uuid(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
