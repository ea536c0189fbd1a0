//! The tables that `evaluate` prints.

use anyhow::Result;

use super::rows::{Rows, Style, Table};
use crate::evaluate::{Outcome, Summary, paired_p_value};

const KEYS: [&str; 4] = ["recipe", "protocol", "source", "target"];

/// One recipe in one trial.
pub struct Row {
    pub recipe: String,
    pub protocol: &'static str,
    pub source: String,
    pub target: String,
    pub seen_in_training: Option<usize>,
    pub outcome: Outcome,
}

impl Row {
    fn write_keys<'a, 'b>(&self, rows: &'a mut Rows<'b>) -> &'a mut Rows<'b> {
        rows.text(&self.recipe).text(self.protocol).text(&self.source).text(&self.target)
    }
}

/// Rows must be grouped by protocol, and within that by recipe.
pub fn print_summary(results: &[Row], style: Style) -> Result<()> {
    let figures = [
        "documents",
        "accuracy",
        "accuracy_low",
        "accuracy_high",
        "macro_f1",
        "majority",
        "calibration_error",
        "seen_in_training",
        "p_value",
    ];
    let table = Table::new(style, KEYS.into_iter().chain(figures));
    let mut rows = table.rows();
    for protocol in results.chunk_by(|a, b| a.protocol == b.protocol) {
        let trials = protocol
            .iter()
            .skip(1)
            .take_while(|row| (&row.source, &row.target) != (&protocol[0].source, &protocol[0].target))
            .count()
            + 1;
        let baseline = &protocol[..trials];
        for (index, recipe) in protocol.chunks(trials).enumerate() {
            let compare =
                |ours: &[Row], theirs: &[Row]| (index > 0).then(|| paired_p_value(&pooled(ours), &pooled(theirs)));
            let summaries: Vec<_> = recipe.iter().map(|row| row.outcome.summary()).collect();
            for (trial, (row, summary)) in recipe.iter().zip(&summaries).enumerate() {
                write_figures(
                    row.write_keys(&mut rows),
                    summary,
                    row.seen_in_training,
                    compare(&recipe[trial..=trial], &baseline[trial..=trial]),
                );
            }
            // In a matrix each document is tested several times, so a mean would have no honest interval.
            if trials > 1 && recipe[0].protocol != "matrix" {
                rows.text(&recipe[0].recipe).text(recipe[0].protocol).text("").text("mean");
                write_figures(
                    &mut rows,
                    &Summary::mean(&summaries),
                    recipe.iter().map(|row| row.seen_in_training).sum(),
                    compare(recipe, baseline),
                );
            }
        }
    }
    rows.print()
}

fn pooled(rows: &[Row]) -> Outcome {
    Outcome { labels: Vec::new(), verdicts: rows.iter().flat_map(|row| row.outcome.verdicts.iter().copied()).collect() }
}

fn write_figures(rows: &mut Rows, summary: &Summary, seen_in_training: Option<usize>, p_value: Option<f64>) {
    rows.count(summary.documents);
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
    rows.number(seen_in_training.map_or(f64::NAN, |count| count as f64)).probability(p_value.unwrap_or(f64::NAN));
}

pub fn print_per_class(results: &[Row], style: Style) -> Result<()> {
    let table = Table::new(style, KEYS.into_iter().chain(["label", "documents", "precision", "recall", "f1"]));
    let mut rows = table.rows();
    for row in results {
        for (label, class) in row
            .outcome
            .labels
            .iter()
            .zip(row.outcome.per_class())
            .filter(|(_, class)| class.documents + class.predicted > 0)
        {
            row.write_keys(&mut rows)
                .text(label)
                .count(class.documents)
                .number(class.precision())
                .number(class.recall())
                .number(class.f1());
        }
    }
    rows.print()
}

pub fn print_confusion(results: &[Row], style: Style) -> Result<()> {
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
    rows.print()
}
