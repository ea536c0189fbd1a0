//! Every format, as people really save it.

mod damage;
mod errors;
mod fields;
mod folders;
mod json;
mod labels;
mod parquet_files;
mod tables;
mod workbooks;

use std::io::Write;

use crate::common::*;
use gramlet::corpus::{Columns, Corpus, Input, Options};
use itertools::Itertools;

const DOCUMENTS: &str = "1|F|één, \"twee\" / 2|M|drie; vier";
const CSV: &str = "id,label,text\n1,F,\"één, \"\"twee\"\"\"\n2,M,drie; vier\n";
const TSV: &str = "id\tlabel\ttext\n1\tF\téén, \"twee\"\n2\tM\tdrie; vier\n";
const JSONL: &str = "{\"id\":1,\"label\":\"F\",\"text\":\"\\u00e9én, \\\"twee\\\"\"}\n{\"Text\":\"drie; vier\",\"gender\":\"M\",\"id\":2.0,\"x\":[{}]}\n";
const GXG: &str =
    "<doc id=\"1\" genre=\"x\" gender=\"F\">\néén, \"twee\"\n</doc>\n<doc id=\"2\" gender=\"M\">\ndrie; vier\n</doc>\n";
const FASTTEXT: &str = "__label__F één, \"twee\"\n__label__M drie; vier\n";

fn read_path(input: Input, options: Options) -> Result<String, String> {
    let mut documents = Vec::new();
    for batch in Corpus::open([input], Options { labelled: true, ..options }).unwrap() {
        let batch = batch.map_err(|error| format!("{error:#}"))?;
        let describe = |document: gramlet::corpus::Document| {
            let id = batch.id(&document).to_string();
            format!("{}|{}|{}", id.rsplit('/').next().unwrap(), document.label, str::from_utf8(document.text).unwrap())
        };
        documents.extend(batch.documents().map(describe));
    }
    Ok(documents.join(" / "))
}

fn read_with(name: &str, bytes: impl AsRef<[u8]>, options: Options) -> Result<String, String> {
    read_path(Input::from(&Sandbox::new().write(name, bytes).path(name)), options)
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> String {
    read_with(name, bytes, Options::default()).unwrap()
}

#[track_caller]
fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, parts: &[&str]) {
    let message = read_with(name, bytes, Options::default()).unwrap_err();
    assert!(
        message.contains(name) && parts.iter().all(|part| message.contains(part)),
        "{message:?} lacks one of {parts:?}"
    );
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn compressions(bytes: &[u8]) -> [Vec<u8>; 4] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(bytes).and(bzip2.write_all(bytes)).unwrap();
    [
        gzip.finish().unwrap(),
        bzip2.finish().unwrap(),
        liblzma::encode_all(bytes, 1).unwrap(),
        zstd::encode_all(bytes, 1).unwrap(),
    ]
}

#[test]
fn text_formats_survive_encodings_line_endings_and_compression() {
    for (name, text) in [
        ("d.csv", CSV),
        ("d.TSV", TSV),
        ("d.jsonl", JSONL),
        ("d.txt", GXG),
        ("d.txt", FASTTEXT),
        ("d", CSV),
        ("d", TSV),
        ("d", JSONL),
    ] {
        let marked = format!("\u{FEFF}{text}");
        let plain = [
            text,
            &marked,
            &text.replace('\n', "\r\n"),
            &text.replace('\n', "\r"),
            text.trim_end(),
            &format!("{text}\n\n"),
        ]
        .map(Vec::from);
        let (first, second) = text.as_bytes().split_at(20);
        let joined =
            compressions(first).into_iter().zip(compressions(second)).map(|(first, second)| [first, second].concat());
        for bytes in
            plain.into_iter().chain([utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes)]).chain(joined)
        {
            assert_eq!(read(name, &bytes), DOCUMENTS, "{name}: {:?}", String::from_utf8_lossy(&bytes));
        }
    }
    assert_eq!(read("d.csv.gz", &compressions(CSV.as_bytes())[0]), DOCUMENTS);
    assert_eq!(read("d.txt", FASTTEXT.replace("F ", "F\u{A0}")), DOCUMENTS);
    assert_eq!(read("d.txt", "BZh9 is text\n"), "1||BZh9 is text");
    for compressed in compressions(prose(1, 300, 300).as_bytes()) {
        assert_refused("d.txt", &compressed[..compressed.len() - 9], &["cannot read"]);
    }
}

#[test]
fn other_encodings_must_be_named() {
    let latin = b"label,text\nF,een\nM,caf\xE9\n";
    assert_refused("d.csv", latin, &["line 3", "`encoding=windows-1252`"]);
    assert_refused("d.txt", utf16("plain text\n", u16::to_le_bytes), &["`encoding=utf-16le`"]);
    assert_eq!(
        read_with("d.csv", latin, Options { encoding: Some("windows-1252".into()), ..Options::default() }).unwrap(),
        "2|F|een / 3|M|café"
    );
}

#[test]
fn tables_as_spreadsheets_save_them() {
    for text in [
        "id;label;text\n1;F;\"één, \"\"twee\"\"\"\n;;\n2;M;\"drie; vier\"\n",
        "sep=,\nMy corpus,,,\n\nID, Gender ,Text,\n1,F, \"één, \"\"twee\"\"\",\n2,M,drie; vier\n",
        ",text,class,id\n0,\"één, \"\"twee\"\"\",F,1\n1,drie; vier,M,2\n",
    ] {
        assert_eq!(read("d.csv", text), DOCUMENTS, "{text}");
    }
    assert_eq!(read("d.csv", "text,label\r\n\"a\r\n\r\nb\",F\r\n,M\r\n"), "2|F|a\n\nb / 5|M|");
    assert_eq!(read("d.tsv", "text\tlabel\n\"open\tF\nb\tM\n"), "2|F|\"open / 3|M|b");
    assert_eq!(
        read_with("d.tsv", "text\tlabel\n\"a\tb\"\tF\n", Options { quoted: true, ..Options::default() }).unwrap(),
        "2|F|a\tb"
    );
}

#[test]
fn columns_can_be_named_or_numbered() {
    let columns = |text: &str, label: &str| Options {
        columns: Columns { text: Some(text.into()), label: Some(label.into()), ..Columns::default() },
        ..Options::default()
    };
    assert_eq!(read_with("d.csv", "text,Tweet,sex\nno,yes,F\n", columns("tweet", "sex")).unwrap(), "2|F|yes");
    assert_eq!(read_with("d.csv", "a, b;F\nc;M\n", columns("1", "2")).unwrap(), "1|F|a, b / 2|M|c");
    assert_eq!(read_with("d.tsv", "tweet\tgender\na\tF\n", columns("1", "2")).unwrap(), "2|F|a");
    assert_eq!(read_with("d.jsonl", "{\"body\":\"a\",\"y\":0}", columns("body", "y")).unwrap(), "1|0|a");
    assert!(read_with("d.csv", CSV, columns("text", "sex")).unwrap_err().contains("no column \"sex\""));
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_line() {
    assert_refused("d.tsv", "some text\tF\n", &["`text=N` `label=N`"]);
    assert_refused("d.csv", "text,label,gender\na,F,M\n", &["line 1", "\"label\" and \"gender\""]);
    assert_refused("d.tsv", "text\tlabel\n\"a\nb\"\tF\n", &["line 2", "`quoted`"]);
    assert_refused("d.csv", "label,text\nF,a, b\n", &["line 2", "3 cells"]);
    assert_refused("d.csv", "label,text\nF,\"a\nM,b\n", &["line 2", "never closes"]);
    assert_refused("d.csv", "label,text\nF,\"a\nM,say \"b\" now\n", &["line 3", "line 2"]);
    assert_refused("d.txt", "__label__a x\n__label__a __label__b y\n", &["line 2", "`multi_label`"]);
    assert_refused("d.jsonl", "{\"text\":\"a\"}\n{\"text\":\"b\n", &["line 2"]);
    assert_refused("d.jsonl", "{\"body\":\"a\"}\n", &["line 1", "`text`"]);
    assert_refused("d.txt", "<doc id=\"1\">\na\n<doc id=\"2\">\nb\n</doc>\n", &["line 1", "</doc>"]);
    assert_refused("d.txt", "<doc id=\"1\">\na\n</doc>\nstray\n", &["line 4"]);
}

#[test]
fn gxg_is_taken_as_it_stands() {
    let text = "<doc id=\"1\" gender=\"?\">\na < b &amp; c\n\nd\u{FEFF}e</doc><doc id=\"1\" gender=\"F\">\n</doc>\n<doc id=\"2\" gender='M'>f</doc>";
    assert_eq!(read("d.txt", text), "1||a < b &amp; c\n\nd\u{FEFF}e / 1|F| / 2|M|f");
}

#[test]
fn folders_hold_classes_or_authors() {
    let sandbox = Sandbox::new();
    sandbox
        .write("c/pos/b", "yes\r\nyes")
        .write("c/neg/deep/a", "no")
        .write("c/pos/.DS_Store", [0xFF])
        .write("c/neg/Thumbs.db", [0xFF])
        .write("c/README.md", "notes");
    assert_eq!(
        read_path(Input::from(&sandbox.path("c")), Options::default()).unwrap(),
        "a|neg|no\n / b|pos|yes\nyes\n"
    );
    sandbox
        .write("p/truth.txt", "ab:::female:::25-34\r\ncd:::male:::35-49")
        .write("p/cd.xml", "<author><document>d</document></author>");
    sandbox.write("p/ab.xml", "<?xml version=\"1.0\"?><author lang=\"nl\"><documents><document><![CDATA[a <b>]]></document><document>c &amp;</document></documents></author>");
    let pan = |label: Option<&str>| {
        read_path(
            Input::from(&sandbox.path("p")),
            Options { columns: Columns { label: label.map(Into::into), ..Columns::default() }, ..Options::default() },
        )
    };
    assert_eq!(pan(None).unwrap(), "ab|female|a <b>\nc &\n / cd|male|d\n");
    assert!(pan(Some("3")).unwrap().starts_with("ab|25-34|"));
    sandbox.write("p/ef.xml", "<author/>");
    assert!(pan(None).unwrap_err().contains("does not list"));
    sandbox.write("p/aa.xml", b"\x89PNG\r\n\x1A\n\0");
    let skipping = read_path(Input::from(&sandbox.path("p")), Options { skip_bad: true, ..Options::default() });
    assert_eq!(skipping.unwrap(), "ab|female|a <b>\nc &\n / cd|male|d\n");
}

#[test]
fn workbooks_are_tables() {
    let workbook = |sheets: &[&str]| {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        workbook.add_worksheet().write(0, 0, "Notes").unwrap();
        for name in sheets {
            let sheet = workbook.add_worksheet().set_name(*name).unwrap().write(0, 0, "My corpus").unwrap();
            sheet.write_row(2, 1, ["Id", "Label", "Text"]).unwrap().write(3, 1, 1).unwrap().write(5, 1, 2).unwrap();
            sheet.write_row(3, 2, ["F", "één, \"twee\""]).unwrap().write_row(5, 2, ["M", "drie; vier"]).unwrap();
        }
        workbook.save_to_buffer().unwrap()
    };
    assert_eq!(read("d.xlsx", workbook(&["a"])), DOCUMENTS);
    assert_refused("d.xlsx", workbook(&["a", "b"]), &["`sheet`"]);
    assert_eq!(
        read_with("d.xlsx", workbook(&["a", "b"]), Options { sheet: Some("b".into()), ..Options::default() }).unwrap(),
        DOCUMENTS
    );
    assert_refused("d.xlsx", "not a workbook", &["workbook"]);
}

#[test]
fn untidy_labels_and_decomposed_accents_train_the_same_model() {
    let sandbox = Sandbox::new();
    let clean = std::fs::read_to_string(example("train.tsv")).unwrap();
    let untidy = clean
        .replacen("\tnl\t", "\t NL\t", 3)
        .replacen("\taf\t", "\taf\u{A0}\t", 20)
        .replacen("\tde\t", "\tｄｅ\t", 1)
        .replace('ü', "u\u{308}")
        .replace('ê', "e\u{302}");
    sandbox.write("clean.tsv", clean).write("untidy.tsv", untidy).run("train clean.tsv -o clean.gram");
    sandbox.run("train -o untidy.gram < untidy.tsv");
    assert!(sandbox.bytes("clean.gram") == sandbox.bytes("untidy.gram"));
}

#[test]
fn records_are_annotated_and_filtered() {
    let sandbox = Sandbox::new();
    sandbox.write("train", "red fox\nred hen\n").run("build train --order 2 -o m.gram");
    sandbox.write(
        "d.jsonl",
        "{ \"n\": 1.50, \"text\": \"red\\u0020owl\" } \r\nbroken\n{\"text\":\"red fox\",\"label\":[1]}",
    );
    let first = "{ \"n\": 1.50, \"text\": \"red\\u0020owl\" ,\"gramlet\":{\"log10\":-2.045758,\"tokens\":3,\"oov\":1,\"perplexity\":4.807499}} \r\n";
    sandbox.refuses("score m.gram d.jsonl --annotate", &["d.jsonl, line 2"]);
    let output = sandbox.attempt("score m.gram d.jsonl --annotate --skip-bad --min-perplexity 3");
    let messages = String::from_utf8(output.stderr).unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), first);
    assert!(messages.contains("skipped 1 bad") && messages.contains("kept 1 of 2"), "{messages}");
    assert_eq!(sandbox.rows("score m.gram d.jsonl --skip-bad --max-perplexity 3").column("id"), ["3"]);
    sandbox.write("again.jsonl", first).refuses("score m.gram again.jsonl --annotate", &["--field"]);
    assert!(sandbox.run("score m.gram again.jsonl --annotate --field second").contains("},\"second\":{\"log10\""));
}

#[test]
fn quantiles_are_those_of_the_documents() {
    let sandbox = Sandbox::new();
    sandbox.write("train", prose(1, 500, 300)).write("test", prose(2, 1000, 300)).run("build train -o m.gram");
    let sorted =
        sandbox.rows("score m.gram test").numbers("perplexity").into_iter().sorted_by(f64::total_cmp).collect_vec();
    let summary = sandbox.rows("perplexity m.gram m.gram --timing < test");
    for (name, rank) in [("p5", 49), ("p50", 499), ("p95", 949)] {
        assert_close(&summary.numbers(name), &[sorted[rank]; 2], sorted[rank] * 5e-4);
    }
    assert_eq!(summary.numbers("bytes")[0] as usize, sandbox.bytes("m.gram").len());
}

#[test]
fn ids_and_labels_stay_text() {
    let sandbox = Sandbox::new();
    let ids = ["a\tb\nc\\", "=1+1", "\"quoted", "-1", "@x", "\u{1B}[0m"];
    sandbox.write(
        "d.jsonl",
        ids.iter().map(|id| serde_json::json!({"id": id, "label": id, "text": id}).to_string()).join("\n"),
    );
    sandbox.run("train d.jsonl -o m.gram");
    let rows = sandbox.rows("classify m.gram d.jsonl");
    let escaped = ["a\\tb\\nc\\\\", "\\=1+1", "\\\"quoted", "-1", "\\@x", "\\u001b[0m"];
    assert!(
        rows.column("id") == escaped && rows.column("label") == escaped && rows.0.iter().all(|row| row.len() == 8),
        "{rows:?}"
    );
    for (line, id) in sandbox.run("classify m.gram d.jsonl --json").lines().zip_eq(ids) {
        assert_eq!(serde_json::from_str::<serde_json::Value>(line).unwrap()["id"], id);
    }
}
