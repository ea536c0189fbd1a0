//! Headers that are missing, repeated or unfamiliar, and other programs' quoting.

use gramlet::corpus::{Columns, Options};
use itertools::Itertools;
use proptest::prelude::*;

use super::{assert_refused, read, read_with};
use crate::common::{Sandbox, cases};

const ROWS: &str = "food,butter in the oven\nfood,an onion\nsport,a goal on the pitch\nsport,a late corner\n";

fn numbered(text: &str, label: Option<&str>) -> Options {
    let columns = Columns { text: Some(text.into()), label: label.map(Into::into), ..Columns::default() };
    Options { columns, ..Options::default() }
}

/// The line of the first document, or nothing if the first row is refused as unclear.
fn first_line(table: &str, options: Options) -> Option<usize> {
    match read_with("d.csv", table, options) {
        Ok(documents) => Some(documents.split('|').next().unwrap().parse().unwrap()),
        Err(message) => {
            assert!(message.contains("line 1") && message.contains("`no_header`"), "{message}");
            None
        }
    }
}

#[test]
fn numbered_columns_give_every_record_and_no_more() {
    let numbers = &*ROWS.replace("food", "1").replace("sport", "0");
    let languages = "en,good morning to you\nid,terima kasih\n";
    for (top, rows, expected) in [
        ("", ROWS, Some(1)),
        ("food,salt\n", ROWS, Some(1)),
        ("travel,a train along the coast at dawn\n", ROWS, Some(1)),
        ("class,the teacher was late again today\n", ROWS, Some(1)),
        ("id,halo\n", languages, Some(1)),
        ("id,selamat pagi\n", "en,good morning to you\n", Some(1)),
        ("2,fine\n", numbers, Some(1)),
        ("food,\n", ROWS, Some(1)),
        ("Verdict,Text\n", ROWS, Some(2)),
        ("Label,Review body\n", ROWS, Some(2)),
        ("Stars,Remark\n", numbers, Some(2)),
        ("0,1\n", ROWS, Some(2)),
        ("My corpus,\nlabel,tweet\n", ROWS, Some(3)),
        ("Verdict,Remark\n", ROWS, None),
        ("Verdict,What did you think of it?\n", ROWS, None),
        ("Stars,Tell us what you thought of it\n", numbers, None),
    ] {
        for label in [Some("1"), None] {
            assert_eq!(first_line(&format!("{top}{rows}"), numbered("2", label)), expected, "{top}");
        }
    }
    assert_eq!(first_line(&format!("My corpus,\n{ROWS}"), numbered("2", Some("1"))), None);
    let unclear = format!("Verdict,Remark\n{ROWS}").repeat(2);
    assert_eq!(first_line(&unclear, numbered("2", None)), None);
    assert_eq!(first_line(&unclear, Options { no_header: true, ..numbered("2", None) }), Some(1));
    let documents = read_with("d.csv", unclear, Options { header: true, ..numbered("2", None) }).unwrap();
    assert!(documents.starts_with("2|") && !documents.contains("Remark"), "{documents}");
}

#[test]
fn a_bad_row_that_was_read_ahead_keeps_its_turn() {
    let table = b"F,one two\nM,\xFF\nF,three\n";
    assert!(read_with("d.csv", table, numbered("2", None)).unwrap_err().contains("line 2"));
    let skipping = Options { skip_bad: true, ..numbered("2", None) };
    assert_eq!(read_with("d.csv", table, skipping).unwrap(), "1||one two / 3||three");
}

#[test]
fn the_headers_of_joined_tables_are_passed_over() {
    for second in ["label,text\nM,b", "\u{FEFF}\"Label\",\"Text\"\r\nM,b", "text,label\nb,M", "class,text\nM,b"] {
        let joined = format!("label,text\nF,a\n{second}");
        assert_eq!(read("d.csv", &joined), "2|F|a / 4|M|b", "{second}");
        assert_eq!(read_with("d.csv", &joined, numbered("2", None)).unwrap(), "2|F|a / 4|M|b", "{second}");
    }
    assert_eq!(read("d.tsv", "text\na\ntext\nb\n"), "2||a / 4||b");
    assert_eq!(read("d.tsv", "text\tlabel\ntext\tnoun\nlabel\tid\n"), "2|noun|text / 3|id|label");
}

#[test]
fn a_missing_column_is_told_with_the_columns_that_there_are() {
    let header = |width: usize| (1..=width).map(|column| format!("c{column}")).join(",");
    assert_refused("d.csv", header(30), &["\"c30\""]);
    assert_refused("d.csv", header(100), &["\"c60\" and 40 more"]);
    assert!(read_with("d.csv", header(30), numbered("c1", Some("sex"))).unwrap_err().contains("\"c30\""));
}

#[test]
fn spark_s_escapes_are_read_wherever_they_start() {
    for (cell, text) in [
        (r#""say \"hi\"""#, r#"say "hi""#),
        (r#""5 inch\"""#, r#"5 inch""#),
        (r#""x\",y""#, r#"x",y"#),
        (r#""\\\"""#, r#"\""#),
        ("\"two\nlines \\\"x\\\"\"", "two\nlines \"x\""),
    ] {
        let table = format!("id,text\n1,\"a\\\\b, c\"\n2,{cell}\n3,\"\"\n4,d\\n\n");
        assert_eq!(read("d.csv", table), format!("1||a\\b, c / 2||{text} / 3|| / 4||d\\n"));
        let late = format!("id,text\n{}2,{cell}\n{}", "1,a\n".repeat(4090), "3,b\n".repeat(100_000));
        assert!(read("d.csv", late).contains(&format!("1||a / 2||{text} / 3||b")), "{cell}");
    }
}

proptest! {
    #![proptest_config(cases(500))]
    #[test]
    fn backslashes_in_standard_csv_are_text(rows in prop::collection::vec(["[ab][a,\"\\\\\n]{0,5}"; 2], 1..5)) {
        let quote = |cell: &String| format!("\"{}\"", cell.replace('"', "\"\""));
        let table = rows.iter().map(|row| format!("1,{}\n", row.iter().map(quote).join(","))).join("");
        let expected = rows.iter().map(|[label, text]| format!("1|{label}|{text}")).join(" / ");
        prop_assert_eq!(read("d.csv", format!("id,label,text\n{table}")), expected);
    }
}

#[test]
fn a_text_column_among_unknown_ones_makes_a_table() {
    for table in [
        "post,text,year\n7,\"a\",2020",
        "Text;Year of post\na;1",
        ",text\n0,a",
        "post\ttext\n7\ta",
        "post, text\n7, \"a\"",
    ] {
        assert_eq!(read("d", table), "2||a", "{table}");
    }
    assert_eq!(read("d", "sep=;\nMy corpus\nlabel;text\nF;a"), "4|F|a");
    for prose in ["call, text, or write\nyes, I will, thanks", "Text, please\nno", "text\na", "see\npost,text"] {
        assert_eq!(read("d", prose), prose.lines().zip(1..).map(|(line, id)| format!("{id}||{line}")).join(" / "));
    }
}

#[test]
fn the_end_of_the_opening_is_no_sign_of_spark_s_escapes() {
    for padding in 16_360..16_384 {
        let table = format!("text\n{}\n\"b\\\"\"c\\\\\"\n", "a".repeat(padding));
        assert!(read("d.csv", table).ends_with(r#"3||b\"c\\"#), "{padding}");
    }
}

#[test]
fn the_header_of_clusters_shows_their_order_and_quoting() {
    let sandbox = Sandbox::new();
    for table in
        [" Word \t Cluster\na\t1\nb\t2", "cluster\tword\n1\ta\n2\tb", "\"word\"\t\"cluster\"\n\"a\"\t1\n\"b\"\t\"2\""]
    {
        let clusters = gramlet::resources::Clusters::read(sandbox.write("c", table).path("c")).unwrap();
        assert_eq!(clusters.members, [("a".into(), 0), ("b".into(), 1)], "{table}");
    }
}

#[test]
fn a_short_first_line_does_not_hide_a_piped_header() {
    let sandbox = Sandbox::new();
    sandbox.write("d", "sep=,\nid,text\nx,a\n").run("build d -o m.gram");
    assert_eq!(sandbox.rows("score m.gram < d").column("id"), ["x"]);
}
