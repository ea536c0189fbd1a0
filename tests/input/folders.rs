//! Folders of shards, class folders that hold tables, and Spark's partitions.

use gramlet::corpus::{Columns, Corpus, Format, Input, Options};

use super::{CSV, DOCUMENTS, FASTTEXT, GXG, JSONL, TSV, compressions, read_path};
use crate::common::*;

fn folder(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(&format!("d/{name}"), text);
    }
    sandbox
}

fn read_folder(sandbox: &Sandbox, options: Options) -> Result<String, String> {
    read_path(Input::from(&sandbox.path("d")), options)
}

#[test]
fn a_file_in_a_folder_is_read_as_it_is_alone() {
    for (name, text) in [("a.csv", CSV), ("a.tsv", TSV), ("a.jsonl", JSONL), ("a.txt", GXG), ("part-1", JSONL)] {
        let sandbox = folder(&[("_SUCCESS", ""), ("a.crc", "x"), ("_temporary/0/a", "x"), ("part-0", "")]);
        sandbox.write(&format!("d/{name}"), text).write(&format!("d/z{name}.gz"), &compressions(text.as_bytes())[0]);
        assert_eq!(read_folder(&sandbox, Options::default()).unwrap(), [DOCUMENTS; 2].join(" / "), "{name}");
    }
    let sandbox = folder(&[("a.csv", CSV), ("README.md", "notes"), ("b", "b"), ("c", FASTTEXT), ("d", "d")]);
    let expected = format!("{DOCUMENTS} / b||b\n / c:1|F|één, \"twee\" / c:2|M|drie; vier / d||d\n");
    assert_eq!(read_folder(&sandbox, Options::default()).unwrap(), expected);
}

#[test]
fn a_format_applies_to_each_file_and_per_file_to_any() {
    let sandbox = folder(&[("x/a.txt", "text\na\n"), ("y=1/b.csv", "text\nb\n")]);
    let read = |format, per_file| read_folder(&sandbox, Options { format, per_file, ..Options::default() }).unwrap();
    assert_eq!(read(None, false), "a.txt|x|text\na\n / b.csv:2||b");
    assert_eq!(read(Some(Format::Tsv), false), "a.txt:2|x|a / b.csv:2||b");
    assert_eq!(read(Some(Format::Lines), false), "a.txt:1|x|text / a.txt:2|x|a / b.csv:1||text / b.csv:2||b");
    for format in [None, Some(Format::Lines)] {
        assert_eq!(read(format, true), "a.txt|x|text\na\n / b.csv|y=1|text\nb\n");
    }
}

#[test]
fn a_class_folder_labels_only_files_without_labels() {
    let sandbox = folder(&[
        ("<=50K/deep/a.jsonl", "{\"id\":1,\"text\":\"a\"}"),
        ("train/b.csv", "id,label,text\n2,F,b\n3,,c\n"),
        ("train/c.jsonl", "{\"id\":4,\"label\":\"M\",\"text\":\"d\"}\n{\"id\":5,\"text\":\"e\"}"),
    ]);
    assert_eq!(read_folder(&sandbox, Options::default()).unwrap(), "1|<=50K|a / 2|F|b / 3||c / 4|M|d / 5||e");
    let relabelled = read_path(Input { path: sandbox.path("d"), label: Some("x".into()) }, Options::default());
    assert_eq!(relabelled.unwrap(), "1|x|a / 2|x|b / 3|x|c / 4|x|d / 5|x|e");
    sandbox.write("d/train/c.jsonl", "{\"text\":\"d\"}\n{\"label\":\"M\",\"text\":\"e\"}");
    assert!(
        read_folder(&sandbox, Options::default()).unwrap_err().contains("c.jsonl, line 1: the document has no label")
    );
}

#[test]
fn partitions_are_columns() {
    let sandbox = folder(&[
        ("year=2020/label=a%2Fb/part-0.json", "{\"id\":1,\"text\":\"a\"}"),
        ("year=2021/label=__HIVE_DEFAULT_PARTITION__/part-0.json", "{\"id\":2,\"text\":\"b\"}"),
        ("year=2022/part-0.csv", "id,label,text\n3,F,c\n"),
    ]);
    assert_eq!(read_folder(&sandbox, Options::default()).unwrap(), "1|a/b|a / 2||b / 3|F|c");
    let columns = Columns { label: Some("Year".into()), ..Columns::default() };
    let by_year = read_folder(&sandbox, Options { columns, ..Options::default() });
    assert_eq!(by_year.unwrap(), "1|2020|a / 2|2021|b / 3|2022|c");
}

#[test]
fn small_files_share_a_batch_and_come_before_an_error() {
    let sandbox = folder(&[("x/a", "a"), ("y/b", "b"), ("z/d", "d")]);
    sandbox.write("d/y/c", b"\xFF");
    let sizes = |skip_bad| -> Vec<_> {
        let corpus = Corpus::open([&sandbox.path("d")], Options { skip_bad, ..Options::default() }).unwrap();
        corpus.map(|batch| batch.ok().map(|batch| batch.len())).collect()
    };
    assert_eq!(sizes(false), [Some(2), None]);
    assert_eq!(sizes(true), [Some(3)]);
}

#[test]
fn shards_are_annotated_and_a_truncated_one_is_skipped() {
    let sandbox = folder(&[("a.jsonl", "{\"text\":\"a\"}\n"), ("c.jsonl", "{\"text\":\"c\"}\n"), ("empty", "")]);
    sandbox.run("build d -o m.gram");
    sandbox.write("d/b.jsonl.gz", b"\x1F\x8B\x08").refuses("score m.gram d --annotate", &["b.jsonl.gz"]);
    let records = sandbox.run("score m.gram d --annotate --skip-bad");
    assert_eq!(Vec::from_iter(records.lines().map(|record| &record[..12])), ["{\"text\":\"a\",", "{\"text\":\"c\","]);
}
