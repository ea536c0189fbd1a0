//! The findings of an evaluation, and the table that sums them up.

use super::labels::Coverage;
use super::significance::p_value_of_mean;
use super::{Outcome, Summary, Testing, paired_p_value};
use crate::classify::{Classifier, Dataset};
use crate::error::Result;

/// One recipe in one trial.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The recipe's name.
    pub recipe: String,
    /// The protocol's name.
    pub protocol: &'static str,
    /// What was trained on.
    pub source: String,
    /// What was tested on.
    pub target: String,
    /// How many test documents have a duplicate in the training data, if that is at hand.
    pub seen_in_training: Option<usize>,
    /// Whether the recipe learned from the text of the test documents.
    pub reads_test_text: bool,
    /// The verdicts.
    pub outcome: Outcome,
}

impl Finding {
    /// Tests a classifier that is already fitted. Also returns a warning, if it lacks some of the labels.
    pub fn of_model(classifier: &Classifier, test: &Dataset, testing: &Testing) -> Result<(Self, Option<String>)> {
        let coverage = Coverage::of_model(classifier, test);
        coverage.check()?;
        let finding = Self {
            recipe: classifier.recipe().into(),
            protocol: "model",
            source: String::new(),
            target: "all".into(),
            seen_in_training: None,
            reads_test_text: false,
            outcome: Outcome::of(classifier, test, testing)?,
        };
        Ok((finding, coverage.warning()))
    }
}

/// A row of the summary: a [`Finding`], or with the target `mean`, the mean over genres.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are those of a finding")]
pub struct SummaryRow<'a> {
    pub recipe: &'a str,
    pub protocol: &'a str,
    pub source: &'a str,
    pub target: &'a str,
    pub seen_in_training: Option<usize>,
    pub reads_test_text: bool,
    pub summary: Summary,
    /// From the paired test against the first recipe.
    pub p_value: Option<f64>,
}

/// Findings must be grouped by protocol, and within that by recipe.
pub fn summarise(findings: &[Finding]) -> Vec<SummaryRow<'_>> {
    let mut lines = Vec::new();
    for protocol in findings.chunk_by(|a, b| a.protocol == b.protocol) {
        let trials = 1 + protocol[1..]
            .iter()
            .take_while(|other| (&other.source, &other.target) != (&protocol[0].source, &protocol[0].target))
            .count();
        for (index, recipe) in protocol.chunks(trials).enumerate() {
            let line = |range: std::ops::Range<usize>, source, target, summary| SummaryRow {
                recipe: &recipe[0].recipe,
                protocol: recipe[0].protocol,
                source,
                target,
                seen_in_training: recipe[range.clone()].iter().map(|finding| finding.seen_in_training).sum(),
                reads_test_text: recipe[range.clone()].iter().any(|finding| finding.reads_test_text),
                summary,
                p_value: (index > 0).then(|| p_value(&recipe[range.clone()], &protocol[range])),
            };
            let summaries: Vec<_> = recipe.iter().map(|finding| finding.outcome.summary()).collect();
            lines.extend(
                recipe.iter().zip(&summaries).enumerate().map(|(trial, (finding, &summary))| {
                    line(trial..trial + 1, &finding.source, &finding.target, summary)
                }),
            );
            // In a matrix each document is tested several times, so a mean would have no honest interval.
            if trials > 1 && recipe[0].protocol != "matrix" {
                lines.push(line(0..trials, "", "mean", Summary::mean(&summaries)));
            }
        }
    }
    lines
}

/// Tests the difference in accuracy, or with several findings each, in mean accuracy.
fn p_value(own: &[Finding], baseline: &[Finding]) -> f64 {
    match (own, baseline) {
        ([own], [baseline]) => paired_p_value(&own.outcome, &baseline.outcome),
        _ => p_value_of_mean(own.iter().zip(baseline).map(|(own, baseline)| (&own.outcome, &baseline.outcome))),
    }
}
