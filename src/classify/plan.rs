//! Fitting: each member on each fold and on everything, then the rule that combines them.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::classifier::{Classifier, Description, KIND};
use super::dataset::Dataset;
use super::folds::Groups;
use super::member::{Learner, Lesson, MemberPlan};
use crate::learn::calibration::Calibration;
use crate::parallel;
use crate::store::{ModelWriter, Output};

/// What a classifier is made of. It is read from a [`Recipe`](crate::recipe::Recipe).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Plan {
    /// A line about it, for lists.
    #[serde(default)]
    pub description: String,
    /// The name that a fitted classifier reports.
    #[serde(skip)]
    pub name: String,
    #[serde(rename = "member")]
    members: Vec<MemberPlan>,
}

/// Choices that apply to any plan.
#[derive(Clone, Debug, Default)]
pub struct Training {
    /// Lowercases the text for every member.
    pub lowercase: bool,
    /// Decides the folds, and anything else that is random.
    pub seed: u64,
}

impl Plan {
    /// Fits a classifier, on the threads of the current rayon pool. Without an output, it lives in
    /// a temporary file until it is dropped.
    pub fn fit(&self, data: &Dataset, training: &Training, output: Option<Output>) -> Result<Classifier> {
        let data = &*data.without_empty_classes();
        ensure!(!self.members.is_empty(), "the recipe has no members");
        ensure!(!data.labels.is_empty(), "there are no documents to train on");
        ensure!(
            data.labels.len() > 1,
            "every training document has the label {:?}, and a classifier needs two classes or more",
            data.labels[0]
        );
        let folds = Groups::new(data).for_calibration(training.seed);
        let held_out: Vec<_> = (folds.iter().copied().filter(|&fold| fold > 0).unique().sorted())
            .map(|fold| (fold, data.select(|index, _| folds[index] == fold)))
            .collect();

        let file = ModelWriter::new(output, &data.scratch)?;
        let (mut members, mut evidence) = (Vec::new(), Vec::new());
        for plan in &self.members {
            let learner = plan.prepare(Lesson { data, folds: &folds, training })?;
            let mut scores = Vec::new();
            held_out.iter().try_for_each(|(fold, documents)| score_fold(&*learner, *fold, documents, &mut scores))?;
            evidence.push(scores);
            members.push(learner.fit(&file, None)?);
        }
        let truth: Vec<_> =
            held_out.iter().flat_map(|(_, documents)| documents.facts.iter().map(|facts| facts.class)).collect();
        let description = Description {
            recipe: self.name.clone(),
            labels: data.labels.clone(),
            documents: data.class_sizes(),
            calibration: Calibration::fit(&evidence, &truth, data.labels.len(), true),
            calibrated_on: truth.len(),
            members,
        };
        Classifier::from_file(file.finish(KIND, &description)?)
    }
}

/// Appends the evidence for a fold's documents, from a member that has not seen them.
fn score_fold(learner: &dyn Learner, fold: u16, documents: &Dataset, scores: &mut Vec<f32>) -> Result<()> {
    let file = ModelWriter::new(None, &documents.scratch)?;
    let member = learner.fit(&file, Some(fold))?;
    let file = file.finish("fold", &())?;
    parallel::in_order(
        documents.batches(),
        &mut parallel::per_thread(|| member.get().judge(&file)),
        |judge, batch| {
            let mut scores = Vec::new();
            judge.evidence(&batch, &mut scores, None);
            Ok(scores)
        },
        |part| {
            scores.extend(part);
            Ok(())
        },
    )
}
