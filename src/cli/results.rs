//! The tables that `evaluate` prints.

use std::num::NonZeroUsize;

use anyhow::Result;
use itertools::Itertools;

use super::rows::{Rows, Style, Table};
use crate::classify::NO_LABEL;
use crate::evaluate::{ClassFigures, Finding, Outcome, SetSummary, SetVerdict, summarise};
use crate::filter::rows::Notation;
use crate::store::Output;

const KEYS: [&str; 4] = ["recipe", "protocol", "source", "target"];

impl Finding {
    fn write_keys<'a, 'b>(&self, rows: &'a mut Rows<'b>) -> &'a mut Rows<'b> {
        rows.text(&self.recipe).text(self.protocol).text(&self.source).text(&self.target)
    }
}

/// The columns that a summary has only if they are asked for.
#[derive(Clone, Copy)]
pub struct Extras {
    pub coverage: bool,
    pub top: Option<NonZeroUsize>,
}

impl Extras {
    fn top_names(self) -> impl Iterator<Item = String> {
        self.top.into_iter().flat_map(|top| [format!("precision_at_{top}"), format!("recall_at_{top}")])
    }

    /// The mean over the findings.
    fn write_top(self, findings: &[Finding], rows: &mut Rows) {
        let Some(top) = self.top else { return };
        for figure in [ClassFigures::precision, ClassFigures::recall] {
            let total: f64 = findings.iter().map(|finding| figure(&finding.outcome.at_top(top.get()))).sum();
            rows.number(total / findings.len() as f64);
        }
    }
}

/// With its header.
pub fn summary(results: &[Finding], extras: Extras, style: Style) -> Vec<u8> {
    if results.iter().any(|finding| !finding.outcome.sets.is_empty()) {
        return multi_label_summary(results, extras, style);
    }
    let lines = summarise(results);
    let has_auc = lines.iter().any(|line| !line.summary.auc.is_nan());
    let figures =
        ["documents", "accuracy", "accuracy_low", "accuracy_high", "macro_f1", "majority", "calibration_error"];
    let mut columns = [&KEYS[..], &figures, &["seen_in_training", "p_value", "reads_test_text"]].concat();
    if extras.coverage {
        columns.extend(["coverage", "accuracy_answered"]);
    }
    if has_auc {
        columns.push("auc");
    }
    let table = Table::new(style, columns.into_iter().map(String::from).chain(extras.top_names()));
    let mut rows = table.rows_after_header();
    for line in lines {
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
        if extras.coverage {
            rows.number(summary.coverage).number(summary.accuracy_answered);
        }
        if has_auc {
            rows.number(summary.auc);
        }
        extras.write_top(line.findings, &mut rows);
    }
    rows.bytes
}

fn multi_label_summary(results: &[Finding], extras: Extras, style: Style) -> Vec<u8> {
    let figures = ["documents", "micro_f1", "macro_f1", "precision", "recall", "exact_match", "seen_in_training"];
    let table = Table::new(style, KEYS.into_iter().chain(figures).map(String::from).chain(extras.top_names()));
    let mut rows = table.rows_after_header();
    for finding in results {
        let Some(SetSummary { micro, macro_f1, exact_match }) = finding.outcome.set_summary() else { continue };
        finding.write_keys(&mut rows).count(finding.outcome.sets.len()).number(micro.f1()).number(macro_f1);
        rows.number(micro.precision()).number(micro.recall()).number(exact_match);
        rows.number(finding.seen_in_training.map_or(f64::NAN, |count| count as f64));
        extras.write_top(std::slice::from_ref(finding), &mut rows);
    }
    rows.bytes
}

/// A row for each test document of each finding, in the order of the input.
pub fn write_predictions(results: &[Finding], notation: Notation, output: Output) -> Result<()> {
    let is_multi_label = results.iter().any(|finding| !finding.outcome.sets.is_empty());
    let truth = if is_multi_label { "labels" } else { "label" };
    let table = Table::new(notation, ["id", truth, "predicted", "probability"].into_iter().chain(KEYS));
    let mut rows = table.rows_after_header();
    for finding in results {
        let Outcome { labels, verdicts, sets, ids, .. } = &finding.outcome;
        for (index, (_, id)) in ids.iter().enumerate().sorted_by_key(|&(_, (position, _))| position) {
            rows.text(id);
            if let Some(SetVerdict { truth, given }) = sets.get(index) {
                rows.texts(&truth.iter().map(|&(class, _)| &*labels[class]).collect_vec());
                rows.texts(&given.iter().map(|&(class, _)| &*labels[class]).collect_vec());
                rows.probability(given.last().map_or(f64::NAN, |&(_, probability)| probability));
            } else {
                let verdict = verdicts[index];
                let answer = if verdict.is_rejected { NO_LABEL } else { &labels[verdict.predicted] };
                rows.text(&labels[verdict.truth]).text(answer).probability(verdict.confidence);
            }
            finding.write_keys(&mut rows);
        }
    }
    Ok(output.write_text(|out| Ok(out.write_all(&rows.bytes)?))?)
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
