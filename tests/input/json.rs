//! JSON as Python and data frames write it.

use gramlet::corpus::Options;
use itertools::Itertools;
use proptest::prelude::*;
use serde_json::json;

use super::{assert_refused, read, read_with};
use crate::common::*;

#[test]
fn python_s_numbers_and_half_pairs_are_read() {
    let others = [
        "NaN",
        "-Infinity",
        "1e999",
        r#""\ud83d""#,
        r#"{"a": [NaN, "\ude00", {"\ud83d" : Infinity, "b\n": []}], "c": "\ud83d\n"}"#,
    ];
    for other in others {
        let record = format!(r#"{{"x": {other}, "t\u0065xt": "a\ud83d \ude00\ud83d\ud83d\ude00", "": {other}}}"#);
        for name in ["d.jsonl", "d"] {
            assert_eq!(read(name, &record), "1||a\u{FFFD} \u{FFFD}\u{FFFD}😀", "{record}");
            assert_eq!(read(name, format!("[{record}]")), "1||a\u{FFFD} \u{FFFD}\u{FFFD}😀", "{record}");
        }
    }
    assert_eq!(read("d.jsonl", r#"{"id": NaN, "label": NaN, "text": NaN}"#), "||");
    for broken in [r#""x": Nan"#, r#""x": ["\ud83d" 1]"#, r#""id": "\ud83d\x""#, r#""\ud83d" 1"#, r#""x": 1} {"y": 2"#]
    {
        assert_refused("d.jsonl", format!(r#"{{"text": "a", {broken}}}"#), &["line 1", "column"]);
    }
    assert_refused("d.jsonl", format!(r#"{{"text": "a", "x": {}"#, r#"["\ud83d","#.repeat(100_000)), &["line 1"]);
}

#[test]
fn annotating_keeps_what_python_wrote() {
    let sandbox = Sandbox::new();
    let members = r#"{"q": NaN, "text": "red \ud83d", "r": -Infinity"#;
    sandbox.write("d", format!("{members}}}\n")).write("array", format!("[{members}}}]")).run("build d -o m.gram");
    assert!(sandbox.run("score m.gram --annotate < d").starts_with(&format!("{members},\"gramlet\":")));
}

#[test]
fn arrays_and_indented_objects_are_numbered_by_record() {
    assert_eq!(read("d.json", "[{\"text\":\"a\"},{\"text\":\"b\"}]\n[]\n[{\"text\":\"c\"}]"), "1||a / 2||b / 3||c");
    assert_eq!(read("d.json", "{\r\n \"text\": \"a\"\r\n}\r\n{\n \"text\": \"b\"\n}\n"), "1||a / 2||b");
    assert_eq!(read("d.json", " [ ]\n"), "");
    assert_eq!(read("d", "[1] a note\n[{x}]\n"), "1||[1] a note / 2||[{x}]");
    let array = "[\n {\"text\": \"a\"},\n {\"text\": [], \"x\": 1},\n 7,\n {\"text\": \"b\"}\n]";
    assert_refused("d.json", array, &["line 3, record 2", "should be a string"]);
    assert_eq!(read_with("d.json", array, Options { skip_bad: true, ..Options::default() }).unwrap(), "1||a / 4||b");
    assert_refused("d.json", "[\"a\", \"b\"]", &["line 1", "should be an object"]);
    assert_refused("d.json", b"[\n{\"text\": \"\xE9\"}]", &["line 2", "`encoding=windows-1252`"]);
    let whole = "[{\"text\": \"é\"}, {\"text\": \"b\"}]".as_bytes();
    for length in 1..whole.len() {
        assert_refused("d.json", &whole[..length], &["line 1"]);
    }
}

#[test]
fn a_record_may_be_split_between_reads_at_any_byte() {
    let record = r#"{"x": [-Infinity, 1.5e3, null], "\ud83d": NaN, "text": "é😀\ud83d\ude00\ud83d\n"}"#;
    for shift in 0..record.len() + 2 {
        let padding = " ".repeat((16 << 10) - shift - 13);
        assert_eq!(read("d.json", format!("[{{\"text\":\"\"}},{padding}{record}]")), "1|| / 2||é😀😀\u{FFFD}\n");
    }
    let long = "é ".repeat(500_000);
    assert!(read("d.json", json!([{"text": long}]).to_string()) == format!("1||{long}"));
}

#[test]
fn a_blank_id_stays_blank() {
    assert_eq!(read("d.csv", "id,text\n,a\n2,b\n"), "||a / 2||b");
    assert_eq!(read("d.jsonl", "{\"id\":null,\"text\":\"a\"}\n{\"id\":1,\"text\":\"b\"}"), "||a / 1||b");
    assert_eq!(read("d", "<doc id=\"\">a</doc>"), "||a");
    let records = format!("{{\"id\":2,\"text\":\"a\"}}\n{}", "{\"text\":\"b\"}\n".repeat(9000));
    assert!(read("d.jsonl", records) == format!("2||a{}", " / ||b".repeat(9000)));
}

proptest! {
    #![proptest_config(cases(64))]
    #[test]
    fn every_layout_gives_what_was_written(records in prop::collection::vec(any::<(String, String)>(), 1..6)) {
        let expected = records.iter().zip(1..).map(|((label, text), id)| format!("{id}|{label}|{text}")).join(" / ");
        let objects = records.iter().map(|(label, text)| json!({"a": {text: [label]}, "label": label, "text": text}));
        let array = serde_json::Value::from_iter(objects.clone());
        for layout in [{ objects }.join("\n"), format!("{array}"), format!("{array:#}")] {
            prop_assert_eq!(read("d", layout), &*expected);
        }
    }
}
