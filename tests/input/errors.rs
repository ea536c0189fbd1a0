//! What a program can learn from an error without reading its message.

use gramlet::corpus::{Corpus, Options, with_gold_labels};
use gramlet::{Error, ErrorKind};

use super::{TSV, compressions};
use crate::common::*;

fn open(sandbox: &Sandbox, name: &str, options: Options) -> Corpus {
    Corpus::open([&sandbox.path(name)], Options { labelled: true, ..options }).unwrap()
}

#[track_caller]
fn assert_place(error: &Error, sandbox: &Sandbox, name: &str, line: Option<u64>) {
    let file = Some(sandbox.path(name).display().to_string());
    assert_eq!(error.kind(), &ErrorKind::Input { file, line }, "{error}");
}

#[test]
fn an_input_error_has_its_file_and_line() {
    let cases: [(&str, &[u8], Option<u64>); 12] = [
        ("latin.txt", b"one\ntw\xE9\n", Some(2)),
        ("ragged.tsv", b"text\tlabel\na\tF\nb\tM\tx\n", Some(3)),
        ("unclosed.csv", b"text,label\na,F\n\"b,M\nc,F\n", Some(3)),
        ("ambiguous.csv", b"\ntext,label,class\na,F,M\n", Some(2)),
        ("headless.csv", b"a,F\n", Some(1)),
        ("keyless.jsonl", b"{\"text\":\"a\"}\n{\"body\":\"b\"}\n", Some(2)),
        ("number.json", b"[\n{\"text\":\"a\"},\n{\"text\":1}\n]\n", Some(3)),
        ("broken.json", b"[\n{\"text\":\"a\"},\n\n{\"text\" \"b\"}\n]\n", Some(4)),
        ("fasttext.txt", b"__label__a x\n__label__a __label__b y\n", Some(2)),
        ("gxg.txt", b"<doc id=\"1\">\na\n</doc>\n<doc id=\"2\">\nb\n", Some(4)),
        ("archive.txt", b"PK\x03\x04\0\0", None),
        ("text.xlsx", b"no workbook\n", None),
    ];
    let sandbox = Sandbox::new();
    for (name, bytes, line) in cases {
        sandbox.write(name, bytes);
        let error = open(&sandbox, name, Options::default()).find_map(Result::err).expect(name);
        assert_place(&error, &sandbox, name, line);
    }
}

#[test]
fn a_mismatch_with_gold_labels_lies_in_the_file_that_has_too_much() {
    let sandbox = Sandbox::new();
    for (gold, name, line) in [("1 F\n", "d.tsv", 3), ("1 F\n\n2 M\n7 F\n", "gold", 4)] {
        sandbox.write("d.tsv", TSV).write("gold", gold);
        let corpus = open(&sandbox, "d.tsv", Options::default());
        let error = with_gold_labels(corpus, &sandbox.path("gold")).unwrap().find_map(Result::err).unwrap();
        assert_place(&error, &sandbox, name, Some(line));
    }
}

#[test]
fn what_is_skipped_keeps_its_place_and_advice() {
    let sandbox = Sandbox::new();
    sandbox.write("d/a.tsv", b"text\n\xE9\nb\n").write("d/b.xlsx", "no workbook\n");
    let mut corpus = open(&sandbox, "d", Options { skip_bad: true, ..Options::default() });
    assert_eq!(corpus.by_ref().map(|batch| batch.unwrap().len()).sum::<usize>(), 1);
    assert_place(corpus.skipped().unwrap().1, &sandbox, "d/a.tsv", Some(2));
    assert_place(&corpus.abandoned()[0], &sandbox, "d/b.xlsx", None);
    assert!(corpus.losses()[0].spelled(|name, _| format!("<{name}>")).ends_with("<encoding>"));
}

#[test]
fn settings_and_the_system_are_not_the_fault_of_the_input() {
    let sandbox = Sandbox::new();
    let missing = Corpus::open([&sandbox.path("d.tsv")], Options::default()).err().unwrap();
    assert_eq!(missing.kind(), &ErrorKind::Io(std::io::ErrorKind::NotFound));
    let [gzip, ..] = compressions(TSV.as_bytes());
    sandbox.write("cut.tsv.gz", &gzip[..gzip.len() - 12]);
    let cut = open(&sandbox, "cut.tsv.gz", Options::default()).find_map(Result::err).unwrap();
    assert!(matches!(cut.kind(), ErrorKind::Io(_)), "{cut}");
    sandbox.write("d.tsv", TSV);
    let options = Options { encoding: Some("morse".into()), ..Options::default() };
    assert_eq!(open(&sandbox, "d.tsv", options).find_map(Result::err).unwrap().kind(), &ErrorKind::Settings);
}
