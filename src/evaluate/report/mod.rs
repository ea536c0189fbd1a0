//! An evaluation as one self-contained HTML page.

mod charts;
pub(crate) mod html;

use std::cmp::Reverse;
use std::io::Write;

use itertools::Itertools;
use maud::{Markup, PreEscaped, html};

use super::{Finding, Mistake, Outcome, SummaryRow, Suspect, summarise};
use crate::error::Result;
use crate::text::label_key;
use html::shade;

/// With more classes a matrix is wider than the page, and each class's confusions are listed in its place.
const MAX_MATRIX_CLASSES: usize = 20;
/// With more columns, their names stand upright.
const MAX_LEVEL_HEADINGS: usize = 6;
/// With more classes, telling n-grams are shown for those with the lowest F1.
const MAX_FEATURE_CLASSES: usize = 40;

const COMPARISON_COLUMNS: [&str; 8] =
    ["Accuracy", "Interval", "", "Majority", "Macro F1", "p", "Documents", "In training"];

/// Writes the page, which records `command` as the way to make it again. Mistakes and telling n-grams show if the
/// findings have insights.
pub fn write_report(findings: &[Finding], command: &str, out: &mut impl Write) -> Result<()> {
    let lines = summarise(findings);
    let details: Vec<_> = findings.iter().map(|finding| detail(&finding.outcome)).try_collect()?;
    let page = html! {
        (html::page_start("Evaluation"))
        p.note { "Made by gramlet " (env!("CARGO_PKG_VERSION")) ": " code { (command) } }
        @for protocol in lines.chunk_by(|a, b| a.protocol == b.protocol) { (comparison(protocol)) }
        (heat_maps(findings))
        @for finding in findings { (suspects(&finding.outcome.suspects)) }
        h2 { "Each result in detail" }
        @for (index, finding) in findings.iter().enumerate() {
            details open[index == 0] {
                summary { (finding.recipe) ", " (finding.protocol) ": " (trial(&finding.source, &finding.target)) }
                (details[index])
            }
        }
        (PreEscaped(html::PAGE_END))
    };
    Ok(html::write(&page, out)?)
}

fn percent(share: f64) -> String {
    format!("{:.1}", 100.0 * share)
}

fn trial(source: &str, target: &str) -> String {
    if source.is_empty() || source == target { target.into() } else { format!("{source} → {target}") }
}

fn comparison(lines: &[SummaryRow]) -> Markup {
    let axis = lines.iter().fold((1.0_f64, 0.0_f64), |(low, high), line| {
        (low.min(line.summary.interval.0), high.max(line.summary.interval.1))
    });
    let targets = lines.iter().map(|line| (line.source, line.target)).unique().collect_vec();
    let by_target = lines.iter().sorted_by_key(|line| {
        (line.target != "mean", targets.iter().position(|&target| target == (line.source, line.target)))
    });
    html! {
        h2 { "Accuracy: " (lines[0].protocol) }
        p.note {
            "Percentages, with 95% intervals drawn from " (percent(axis.0)) " to " (percent(axis.1))
            "; a dashed line is the majority baseline. "
            "p is from a paired test against the first recipe."
            @if lines.iter().any(|line| line.reads_test_text) {
                " * The recipe read the test text, without its labels."
            }
        }
        div.scroll { table {
            thead { tr {
                th.name { "Tested on" } th.name { "Recipe" }
                @for name in COMPARISON_COLUMNS { th { (name) } }
            } }
            @for line in by_target { (comparison_row(line, axis)) }
        } }
    }
}

fn comparison_row(line: &SummaryRow, axis: (f64, f64)) -> Markup {
    let summary = &line.summary;
    let p_value = match line.p_value {
        Some(p) if p < 0.001 => "<0.001".into(),
        Some(p) => format!("{p:.3}"),
        None => String::new(),
    };
    html! {
        tr.mean[line.target == "mean"] {
            td.name { (trial(line.source, line.target)) }
            td.name { (line.recipe) @if line.reads_test_text { "*" } }
            td { (percent(summary.accuracy)) }
            td { (percent(summary.interval.0)) "–" (percent(summary.interval.1)) }
            td { (charts::interval(summary, axis)) }
            td { (percent(summary.majority)) }
            td { (percent(summary.macro_f1)) }
            td { (p_value) }
            td { (summary.documents) }
            td { @if let Some(count) = line.seen_in_training { (count) } }
        }
    }
}

/// A table whose cells each have a text and a strength.
fn shaded(
    corner: &str,
    rows: &[&str],
    columns: &[&str],
    cell: impl Fn(usize, usize) -> Option<(String, f64)>,
) -> Markup {
    html! {
        div.scroll.whole { table.upright[columns.len() > MAX_LEVEL_HEADINGS] {
            thead { tr { th.name { (corner) } @for column in columns { th { span { (column) } } } } }
            @for (row, name) in rows.iter().enumerate() {
                tr {
                    th.name { (name) }
                    @for column in 0..columns.len() {
                        @if let Some((text, strength)) = cell(row, column) {
                            td.shaded style=(shade(strength)) { (text) }
                        } @else {
                            td {}
                        }
                    }
                }
            }
        } }
    }
}

fn heat_maps(findings: &[Finding]) -> Markup {
    let by_genre = findings.iter().filter(|finding| ["in-genre", "cross-genre", "matrix"].contains(&finding.protocol));
    let cells = by_genre.map(|finding| (finding, finding.outcome.summary().accuracy)).collect_vec();
    let Some((low, high)) = cells.iter().map(|&(_, accuracy)| accuracy).minmax().into_option() else { return html! {} };
    let targets = cells.iter().map(|(finding, _)| &*finding.target).unique().collect_vec();
    let sources = cells
        .iter()
        .map(|(finding, _)| &*finding.source)
        .unique()
        .sorted_by_key(|source| (!targets.contains(source), *source))
        .collect_vec();
    let map = |recipe: &str| {
        shaded("trained on ↓, tested on →", &sources, &targets, |source, target| {
            let is_here = |finding: &Finding| {
                (&*finding.recipe, &*finding.source, &*finding.target) == (recipe, sources[source], targets[target])
            };
            cells
                .iter()
                .find(|(finding, _)| is_here(finding))
                .map(|&(_, accuracy)| (percent(accuracy), (accuracy - low) / (high - low).max(1e-9)))
        })
    };
    html! {
        h2 { "Accuracy by source and target" }
        div.grid {
            @for recipe in cells.iter().map(|(finding, _)| &finding.recipe).unique() {
                div { h3 { (recipe) } (map(recipe)) }
            }
        }
    }
}

fn suspects(suspects: &[Suspect]) -> Markup {
    html! {
        @if !suspects.is_empty() {
            h2 { "Training labels most likely to be wrong" }
            p.note { "Each document was judged by the first recipe, trained without it. Read them before you change any." }
            div.scroll { table {
                thead { tr { @for name in ["Document", "Its label", "Likelier", "Start of its text"] { th.name { (name) } } } }
                @for Suspect { id, label, likelier, opening } in suspects {
                    tr {
                        td.name { (id) }
                        @for (name, probability) in [label, likelier] { td.name { bdi { (name) } " " (percent(*probability)) "%" } }
                        td.wrap dir="auto" { (opening) }
                    }
                }
            } }
        }
    }
}

fn confusion(outcome: &Outcome) -> Markup {
    let cells = outcome.confusion();
    let classes = outcome.per_class();
    let labels = outcome.labels.iter().map(String::as_str).collect_vec();
    if labels.len() <= MAX_MATRIX_CLASSES {
        let cell = |truth: usize, predicted| {
            cells
                .get(&(truth, predicted))
                .map(|&count| (count.to_string(), count as f64 / classes[truth].documents as f64))
        };
        return html! { h3 { "Confusion matrix" } (shaded("is ↓, labelled →", &labels, &labels, cell)) };
    }
    let errors = cells.iter().filter(|((truth, predicted), _)| truth != predicted);
    let mut by_truth = errors.map(|(&(truth, predicted), &count)| (truth, (predicted, count))).into_group_map();
    for confusions in by_truth.values_mut() {
        confusions.sort_by_key(|&(_, count)| Reverse(count));
    }
    let wrong = |truth: usize| classes[truth].documents - classes[truth].right;
    let tested = (0..labels.len()).filter(|&truth| classes[truth].documents > 0);
    html! {
        h3 { "Confusions among " (labels.len()) " classes" }
        div.scroll.whole { table {
            thead { tr { th.name { "Is" } th { "Right" } th.name { "Labelled otherwise" } } }
            @for truth in tested.sorted_by_key(|&truth| Reverse(wrong(truth))) {
                tr {
                    th.name { (labels[truth]) }
                    td { (classes[truth].right) " of " (classes[truth].documents) }
                    td.wrap {
                        @for &(predicted, count) in by_truth.get(&truth).into_iter().flatten() {
                            code { bdi { (labels[predicted]) } " " b { (count) } } " "
                        }
                    }
                }
            }
        } }
    }
}

fn mistake(mistake: &Mistake, labels: &[String]) -> Result<Markup> {
    let Mistake { id, verdict, rival, contrast, tokens } = mistake;
    let mut text = Vec::new();
    html::write_contrast(contrast, [verdict.predicted, *rival], labels, &mut text)?;
    Ok(html! {
        div {
            code { (id) } "is " b { (labels[verdict.truth]) } ", labelled " b { (labels[verdict.predicted]) }
            " at " (percent(verdict.confidence)) "%"
            @if contrast.tokens() < *tokens {
                "; the most misleading " (contrast.tokens()) " of its " (tokens) " tokens"
            }
        }
        (PreEscaped(String::from_utf8_lossy(&text)))
    })
}

fn detail(outcome: &Outcome) -> Result<Markup> {
    let mistakes: Vec<_> = outcome.mistakes.iter().map(|own| mistake(own, &outcome.labels)).try_collect()?;
    let classes = outcome.labels.iter().zip(outcome.per_class()).filter(|(_, class)| class.documents > 0);
    let hardest = classes
        .sorted_by(|a, b| a.1.f1().total_cmp(&b.1.f1()))
        .take(MAX_FEATURE_CLASSES)
        .map(|(label, _)| label_key(label))
        .collect_vec();
    let features = outcome.top_features.iter().filter(|(label, _)| hardest.contains(&label_key(label))).collect_vec();
    let calibration_error = format!("{:.3}", outcome.summary().calibration_error);
    Ok(html! {
        div.grid {
            div.wide[outcome.labels.len() > 3] { (confusion(outcome)) }
            div { h3 { "Calibration (error " (calibration_error) ")" } (charts::calibration(outcome)) }
            div { h3 { "Accuracy by document length" } (charts::by_length(outcome)) }
        }
        @if !features.is_empty() {
            h3 {
                "Most telling n-grams"
                @if outcome.labels.len() > MAX_FEATURE_CLASSES {
                    ", for the " (MAX_FEATURE_CLASSES) " hardest classes"
                }
            }
            div.scroll { table {
                @for list in features.chunk_by(|(a, first), (b, second)| a == b && first.member == second.member) {
                    @let (label, first) = list[0];
                    tr {
                        th.name { (label) }
                        td.name { (first.member) }
                        td.wrap { @for (_, feature) in list { code { (feature.ngram) } " " } }
                    }
                }
            } }
        }
        @if !outcome.mistakes.is_empty() { h3 { "Most confident mistakes" } }
        @for mistake in mistakes { (mistake) }
    })
}
