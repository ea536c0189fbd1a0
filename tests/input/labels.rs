//! From a cell to a label.

use gramlet::classify::Dataset;
use gramlet::corpus::{Corpus, Options};
use gramlet::store::Limits;
use itertools::Itertools;

use crate::common::*;

/// The classes of a file, or the error.
pub fn classes(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let sandbox = Sandbox::new();
    let path = sandbox.write(name, bytes).path(name);
    let corpus = Corpus::open([&path], Options { labelled: true, ..Options::default() }).unwrap();
    Dataset::read(corpus, &Limits::default()).map_or_else(|error| error.to_string(), |data| data.labels().join(" "))
}

fn classes_of_cells(cells: &str) -> String {
    classes("d.csv", format!("label,text\n{}", cells.split(' ').map(|cell| format!("{cell},a\n")).join("")))
}

#[test]
fn a_whole_number_is_one_label_however_it_is_written() {
    assert_eq!(classes_of_cells("1.0 1.0 1 1.00 1.000000000000000000e+00 0 -0.0 -1.0"), "-1 0 1");
    assert_eq!(classes_of_cells("3.1 3.10 007 7 v1.0 v1 1e3"), "007 1e3 3.1 3.10 7 v1 v1.0");
    assert_eq!(classes("d.txt", "__label__1.0 a\n__label__1 b\n__label__2.0 c\n"), "1 2");
    assert_eq!(classes("d.jsonl", "{\"text\":\"\",\"label\":\"1.0\"}\n{\"text\":\"\",\"label\":1.00}"), "1");
}

#[test]
fn a_gap_among_numbers_is_no_label() {
    for gap in ["NA", "?", "nan", "NaN", "N/A", "None", "NULL", "#N/A", "<NA>", "\\N", "-", "."] {
        for others in ["1 0", "1.0 0.5", "TRUE FALSE"] {
            let last = classes_of_cells(&format!("{others} {gap}"));
            assert!(last.contains("d.csv, line 4: the document has no label"), "{last}");
            let first = classes_of_cells(&format!("{gap} {others}"));
            assert!(first.contains("d.csv, line 2: the document has no label"), "{first}");
        }
    }
    assert_eq!(classes_of_cells("nan nld NA EU"), "EU NA nan nld");
    assert!(classes_of_cells("pos neg #N/A").contains("line 4: the document has no label"));
}

#[test]
fn a_gap_among_numbered_authors_and_genres_is_a_blank() {
    let sandbox = Sandbox::new();
    for (name, gap, suffix) in [("blank", "", ""), ("gaps", "NA", ".0")] {
        let cell = |number: usize| if number == 0 { gap.into() } else { format!("{number}{suffix}") };
        let row = |(index, line): (usize, &str)| {
            format!("c{0},{1},{2},{line} own{0}\n", index % 2, cell(index % 11), cell(index % 3))
        };
        let rows = prose(1, 90, 50).lines().enumerate().map(row).join("");
        sandbox.write("d.csv", format!("label,author,genre,text\n{rows}")).run(&format!("train d.csv -o {name}"));
    }
    assert!(sandbox.bytes("blank") == sandbox.bytes("gaps"));
}

#[test]
fn fasttext_s_label_may_end_the_line_but_not_run_into_the_text() {
    assert_eq!(super::read("d.txt", "a b __label__F\r\nc\u{A0}__label__M \n"), "1|F|a b / 2|M|c");
    assert_eq!(classes("d.txt", format!("{}__label__F\nb __label__M\n", "long ".repeat(10_000))), "F M");
    assert_eq!(super::read("d.txt", "write __label__a first\n"), "1||write __label__a first");
    for line in ["__label__a,some text", "__label__a;\"text\"", "__label__a,__label__b text"] {
        super::assert_refused("d.txt", line, &["line 1", "space between label and text"]);
    }
}
