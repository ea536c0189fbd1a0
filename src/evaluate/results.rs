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
pub struct SummaryRow<'a> {
    /// The recipe's name.
    pub recipe: &'a str,
    /// The protocol's name.
    pub protocol: &'a str,
    /// What was trained on; empty for a mean.
    pub source: &'a str,
    /// What was tested on.
    pub target: &'a str,
    /// How many test documents have a duplicate in the training data, if that is at hand.
    pub seen_in_training: Option<usize>,
    /// Whether the recipe learned from the text of the test documents.
    pub reads_test_text: bool,
    /// The figures.
    pub summary: Summary,
    /// From the paired test against the first recipe.
    pub p_value: Option<f64>,
    /// The one that it is about, or those whose mean it is.
    pub findings: &'a [Finding],
}

/// A row for each finding, and for each mean over genres. Findings must be grouped by protocol, and within that by
/// recipe, each with the same trials.
pub fn summarise(findings: &[Finding]) -> Vec<SummaryRow<'_>> {
    let mut rows = Vec::new();
    for protocol in findings.chunk_by(|a, b| a.protocol == b.protocol) {
        let first = &protocol[0];
        let is_other_trial = |other: &&Finding| other.source != first.source || other.target != first.target;
        let trials = 1 + protocol[1..].iter().take_while(is_other_trial).count();
        for (index, recipe) in protocol.chunks(trials).enumerate() {
            let baseline = (index > 0).then_some(&protocol[..trials]);
            let summaries: Vec<_> = recipe.iter().map(|finding| finding.outcome.summary()).collect();
            for (trial, &summary) in summaries.iter().enumerate() {
                let baseline = baseline.map(|baseline| &baseline[trial..=trial]);
                rows.push(SummaryRow::new(&recipe[trial..=trial], baseline, summary));
            }
            // In a matrix each document is tested several times, so a mean would have no honest interval.
            if trials > 1 && first.protocol != "matrix" {
                let pooled = SummaryRow::new(recipe, baseline, Summary::mean(&summaries));
                rows.push(SummaryRow { source: "", target: "mean", ..pooled });
            }
        }
    }
    rows
}

impl<'a> SummaryRow<'a> {
    /// The row takes its names from the first finding. `baseline` is the first recipe's findings in the same trials.
    fn new(findings: &'a [Finding], baseline: Option<&[Finding]>, summary: Summary) -> Self {
        let first = &findings[0];
        Self {
            recipe: &first.recipe,
            protocol: first.protocol,
            source: &first.source,
            target: &first.target,
            seen_in_training: findings.iter().map(|finding| finding.seen_in_training).sum(),
            reads_test_text: findings.iter().any(|finding| finding.reads_test_text),
            summary,
            findings,
            p_value: baseline.map(|baseline| p_value(findings, baseline)),
        }
    }
}

/// Tests the difference in accuracy, or with several findings each, in mean accuracy.
fn p_value(own: &[Finding], baseline: &[Finding]) -> f64 {
    match (own, baseline) {
        ([own], [baseline]) => paired_p_value(&own.outcome, &baseline.outcome),
        _ => p_value_of_mean(own.iter().zip(baseline).map(|(own, baseline)| (&own.outcome, &baseline.outcome))),
    }
}
