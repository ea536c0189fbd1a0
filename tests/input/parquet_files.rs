//! Parquet's types.

use gramlet::corpus::{Corpus, Options};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, Int64Type};
use parquet::file::reader::SerializedFileReader;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};

use super::fields::read_text;
use super::labels::classes;
use super::{DOCUMENTS, read};
use crate::common::*;

type Group<'a> = SerializedRowGroupWriter<'a, Vec<u8>>;

fn file(columns: &str, fill: impl FnOnce(&mut Group)) -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type(&format!("message m {{ {columns} }}")).unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    fill(&mut group);
    group.close().unwrap();
    writer.into_inner().unwrap()
}

fn column<T: DataType>(group: &mut Group, values: &[T::T]) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, Some(&vec![1; values.len()]), None).unwrap();
    column.close().unwrap();
}

#[test]
fn parquet_files_are_tables() {
    let columns = "required int64 id; required int64 other; required binary label (UTF8); optional binary text (UTF8);";
    let bytes = file(columns, |group| {
        column::<Int64Type>(group, &[1, 2]);
        column::<Int64Type>(group, &[3, 4]);
        column::<ByteArrayType>(group, &["F".into(), "M".into()]);
        column::<ByteArrayType>(group, &["één, \"twee\"".into(), "drie; vier".into()]);
    });
    assert_eq!(read("d.parquet", bytes), DOCUMENTS);
}

#[test]
fn uuids_are_written_out_and_nan_is_no_label() {
    for annotation in ["(UUID)", ""] {
        let columns =
            format!("required fixed_len_byte_array(16) id {annotation}; required double label; required binary text;");
        let bytes = file(&columns, |group| {
            let id = 0x0011_2233_4455_4677_8899_aabb_ccdd_eeff_u128.to_be_bytes().to_vec();
            column::<FixedLenByteArrayType>(group, &[id.clone().into(), id.into()]);
            column::<DoubleType>(group, &[1.0, f64::NAN]);
            column::<ByteArrayType>(group, &["a".into(), "b".into()]);
        });
        let id = "00112233-4455-4677-8899-aabbccddeeff";
        assert_eq!(read("d.parquet", &bytes), format!("{id}|1|a / {id}||b"));
        assert!(classes("d.parquet", bytes).contains("line 2: the document has no label"));
    }
}

#[test]
fn a_repeated_string_comes_in_small_batches() {
    let long = ByteArray::from(&*"a b ".repeat(10_000));
    let bytes = file("required binary text (UTF8);", |group| column::<ByteArrayType>(group, &vec![long; 500]));
    let sandbox = Sandbox::new();
    let batches = Corpus::open([&sandbox.write("d.parquet", bytes).path("d.parquet")], Options::default()).unwrap();
    let sizes: Vec<_> = batches.map(|batch| batch.unwrap().len()).collect();
    assert!(sizes.iter().sum::<usize>() == 500 && sizes.iter().all(|&size| size < 10), "{sizes:?}");
}

#[test]
fn nested_fields_are_read_and_written_again() {
    let columns =
        "optional group page { required binary body (UTF8); } required binary title (UTF8); repeated int64 list;";
    let bytes = file(columns, |group| {
        column::<ByteArrayType>(group, &["red owl".into(), "red fox".into()]);
        column::<ByteArrayType>(group, &["a".into(), "b".into()]);
        let mut list = group.next_column().unwrap().unwrap();
        list.typed::<Int64Type>().write_batch(&[1, 2, 3], Some(&[1, 1, 1]), Some(&[0, 1, 0])).unwrap();
        list.close().unwrap();
    });
    assert_eq!(read_text("d.parquet", &bytes, "title,page.body").unwrap(), "1||a\nred owl / 2||b\nred fox");
    assert!(read_text("d.parquet", &bytes, "page").unwrap_err().contains("should be a string"));

    let sandbox = Sandbox::new();
    sandbox.write("d.parquet", bytes).write("train", "red fox\nred hen\n").run("build train --order 2 -o m.gram");
    sandbox.run("score m.gram d.parquet --text page.body --keep 50% --annotate -o kept.parquet");
    let kept = SerializedFileReader::try_from(sandbox.path("kept.parquet").as_path()).unwrap();
    let rows: Vec<_> = kept.into_iter().map(|row| row.unwrap().to_string()).collect();
    let start = r#"{page: {body: "red fox"}, title: "b", list: [3], gramlet: {log10: -8.6486"#;
    assert!(rows.len() == 1 && rows[0].starts_with(start) && rows[0].contains("tokens: 3, oov: 0"), "{rows:?}");
}
