//! Workbooks: formulas, dates, and sheets that are far larger than their files.

use gramlet::corpus::{Corpus, Options};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet, XlsxError};

use super::labels::classes;
use super::{assert_refused, read};
use crate::common::*;

/// A workbook with the header id, label, text and note, and one document.
fn workbook(change: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().write_row(0, 0, ["id", "label", "text", "note"]).unwrap();
    change(sheet.write_row(1, 0, ["x", "F", "a"]).unwrap()).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[test]
fn a_formula_needs_a_stored_value_where_it_is_used() {
    let formula = || Formula::new("=A1");
    assert_refused("d.xlsx", workbook(|sheet| sheet.write(1, 1, formula())), &["line 2", "formula in B2"]);
    assert_refused("d.xlsx", workbook(|sheet| sheet.write(2, 2, formula())), &["formula in C3"]);
    assert_eq!(read("d.xlsx", workbook(|sheet| sheet.write(1, 1, formula().set_result("M")))), "x|M|a");
    assert_eq!(read("d.xlsx", workbook(|sheet| sheet.write(1, 3, formula())?.write(2, 3, formula()))), "x|F|a");
    let failed_lookup = workbook(|sheet| sheet.write(1, 1, formula().set_result("#N/A")));
    assert!(classes("d.xlsx", failed_lookup).contains("line 2: the document has no label"));
}

#[test]
fn dates_are_written_out() {
    for (days, format, expected) in [
        (45352.0, "dd/mm/yyyy", "2024-03-01"),
        (45352.75, "yyyy-mm-dd hh:mm", "2024-03-01 18:00:00"),
        (0.53125, "hh:mm", "12:45:00"),
        (1.53125, "[h]:mm", "36:45:00"),
        (45352.0, "0.00", "45352"),
    ] {
        let bytes = workbook(|sheet| sheet.write_with_format(1, 0, days, &Format::new().set_num_format(format)));
        assert_eq!(read("d.xlsx", bytes), format!("{expected}|F|a"));
    }
}

#[test]
fn a_far_away_cell_is_no_document() {
    assert_eq!(read("d.xlsx", workbook(|sheet| sheet.write(1_048_575, 16_383, "stray"))), "x|F|a");
}

#[test]
fn a_repeated_string_comes_in_small_batches_and_bounded_rows() {
    let long = "a b ".repeat(8000);
    let sandbox = Sandbox::new();
    sandbox.write("d.xlsx", workbook(|sheet| sheet.write_column(1, 2, vec![&*long; 500])));
    let batches = Corpus::open([&sandbox.path("d.xlsx")], Options::default()).unwrap();
    let sizes: Vec<_> = batches.map(|batch| batch.unwrap().len()).collect();
    assert!(sizes.iter().sum::<usize>() == 500 && sizes.iter().all(|&size| size < 10), "{sizes:?}");
    assert_refused("d.xlsx", workbook(|sheet| sheet.write_row(2, 0, vec![&*long; 2200])), &["line 3", "64 MiB"]);
}
