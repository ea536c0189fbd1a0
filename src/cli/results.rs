//! The tables that `evaluate` prints.

use anyhow::Result;

use super::rows::{Rows, Style, Table};
use crate::evaluate::{Finding, summarise};

const KEYS: [&str; 4] = ["recipe", "protocol", "source", "target"];

impl Finding {
    fn write_keys<'a, 'b>(&self, rows: &'a mut Rows<'b>) -> &'a mut Rows<'b> {
        rows.text(&self.recipe).text(self.protocol).text(&self.source).text(&self.target)
    }
}

pub fn print_summary(results: &[Finding], with_coverage: bool, style: Style) -> Result<()> {
    let figures =
        ["documents", "accuracy", "accuracy_low", "accuracy_high", "macro_f1", "majority", "calibration_error"];
    let mut columns = [&KEYS[..], &figures, &["seen_in_training", "p_value", "reads_test_text"]].concat();
    if with_coverage {
        columns.extend(["coverage", "accuracy_answered"]);
    }
    let table = Table::new(style, columns);
    let mut rows = table.rows();
    for line in summarise(results) {
        let summary = line.summary;
        rows.text(line.recipe).text(line.protocol).text(line.source).text(line.target).count(summary.documents);
        for figure in [
            summary.accuracy,
            summary.interval.0,
            summary.interval.1,
            summary.macro_f1,
            summary.majority,
            summary.calibration_error,
        ] {
            rows.number(figure);
        }
        rows.number(line.seen_in_training.map_or(f64::NAN, |count| count as f64))
            .probability(line.p_value.unwrap_or(f64::NAN))
            .flag(line.reads_test_text);
        if with_coverage {
            rows.number(summary.coverage).number(summary.accuracy_answered);
        }
    }
    Ok(rows.print()?)
}

pub fn print_per_class(results: &[Finding], style: Style) -> Result<()> {
    let table = Table::new(style, KEYS.into_iter().chain(["label", "documents", "precision", "recall", "f1"]));
    let mut rows = table.rows();
    for row in results {
        for (label, class) in row.outcome.labels.iter().zip(row.outcome.per_class()) {
            if class.documents + class.predicted == 0 {
                continue;
            }
            row.write_keys(&mut rows)
                .text(label)
                .count(class.documents)
                .number(class.precision())
                .number(class.recall())
                .number(class.f1());
        }
    }
    Ok(rows.print()?)
}

pub fn print_confusion(results: &[Finding], style: Style) -> Result<()> {
    let table = Table::new(style, KEYS.into_iter().chain(["label", "predicted", "documents"]));
    let mut rows = table.rows();
    for row in results {
        for ((truth, predicted), count) in row.outcome.confusion() {
            row.write_keys(&mut rows)
                .text(&row.outcome.labels[truth])
                .text(&row.outcome.labels[predicted])
                .count(count);
        }
    }
    Ok(rows.print()?)
}
