//! Nested fields, and several columns of text.

use gramlet::corpus::{Columns, Options};

use super::read_with;

pub fn read_text(name: &str, bytes: impl AsRef<[u8]>, text: &str) -> Result<String, String> {
    let columns = Columns { text: Some(text.into()), ..Columns::default() };
    read_with(name, bytes, Options { columns, ..Options::default() })
}

#[test]
fn a_path_or_a_list_counts_unless_a_field_has_it_as_its_name() {
    for (name, contents, text, expected) in [
        ("d.jsonl", r#"{"a":{"x":[1],"b":{"c":"deep"}}}"#, "a.b.c", "deep"),
        ("d.jsonl", r#"{"a":{"b":"nested"},"a.b":"own"}"#, "a.b", "own"),
        ("d.json", r#"[{"a.b":{"C":"dotted"}}]"#, "a.b.c", "dotted"),
        ("d.jsonl", r#"{"a":null}"#, "a.b", ""),
        ("d.jsonl", r#"{"p":{"b":"two"},"a":"one","n":null}"#, "a,n,p.b", "one\ntwo"),
        ("d.jsonl", r#"{"a":"one","b":"two","a,b":"own"}"#, "a,b", "own"),
        ("d.csv", "b;a\ntwo;one\n", "a,b", "one\ntwo"),
        ("piped", "b,a\ntwo,\n", "a,b", "two"),
        ("d.tsv", "a\tb\ta,b\none\ttwo\town\n", "a,b", "own"),
        ("d.tsv", "2\tthe end\tthe start\n", "3,2", "the start\nthe end"),
    ] {
        let found = read_text(name, contents, text).unwrap();
        assert_eq!(found.rsplit('|').next(), Some(expected), "{contents}");
    }
    let joined = "a,b,id\none,two,1\nid,b,a\n2,four,three\n";
    assert_eq!(read_text("d.csv", joined, "a,b").unwrap(), "1||one\ntwo / 2||three\nfour");
}

#[test]
fn a_part_that_is_absent_is_named() {
    for (name, contents, text, part) in [
        ("d.jsonl", r#"{"a":{"c":"x"}}"#, "a.b", "\"a.b\""),
        ("d.jsonl", r#"{"a":{"b":[]}}"#, "a.b", "should be a string"),
        ("d.jsonl", r#"{"a":"x"}"#, "a,b", "\"b\""),
        ("d.csv", "a,c\nx,y\n", "a,b", "\"b\""),
    ] {
        let message = read_text(name, contents, text).unwrap_err();
        assert!(message.contains("line 1") && message.contains(part), "{message}");
    }
}
