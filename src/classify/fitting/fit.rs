//! Fitting: the resources, the members' weights, and each member on everything.

use std::borrow::Cow;
use std::sync::Arc;

use super::plan::Plan;
use super::training::Training;
use super::weighing::Weighing;
use super::{excerpts, genres};
use crate::classify::Dataset;
use crate::classify::classifier::{Classifier, KIND};
use crate::classify::familiarity::SavedFamiliarity;
use crate::classify::members::FitContext;
use crate::error::{Error, Result, ensure};
use crate::resources::Resources;
use crate::store::{ModelWriter, Output};

enum Role {
    Whole(Option<Output>),
    Member,
}

impl Plan {
    /// Fits a classifier, on the threads of the current rayon pool. Without an output, it lives in
    /// a temporary file until it is dropped.
    pub fn fit(&self, data: &Dataset, training: &Training, output: Option<Output>) -> Result<Classifier> {
        self.fit_as(Role::Whole(output), data, training)
    }

    /// Fits a classifier whose probabilities are only evidence for another.
    pub(in crate::classify) fn fit_as_member(&self, data: &Dataset, training: &Training) -> Result<Classifier> {
        self.fit_as(Role::Member, data, training)
    }

    fn fit_as(&self, role: Role, data: &Dataset, training: &Training) -> Result<Classifier> {
        self.check()?;
        let mut data = data.without_empty_classes();
        let mut training = Cow::Borrowed(training);
        self.check_data(&data)?;
        let mut resources = Resources::with_normaliser(&self.resources, &training.files, &data.scratch.limits())?;
        if resources.normaliser().is_some() {
            for text in [data.to_mut()].into_iter().chain(&mut training.to_mut().unlabelled) {
                *text = text.rewritten(|| resources.normaliser().expect("there is a normaliser"))?;
            }
        }
        resources.learn(
            &self.resources,
            self.own_needs(),
            &training.files,
            || training.all_text(&data),
            training.seed,
        )?;
        self.fit_members(role, &data, &training, &Arc::new(resources))
    }

    fn check_data(&self, data: &Dataset) -> Result<()> {
        let classes = data.labels.len();
        ensure!(
            self.members_for(data).next().is_some(),
            Error::settings(format_args!("the recipe has no members for {classes} classes"))
        );
        ensure!(classes > 0, Error::input("there are no documents to train on"));
        ensure!(
            classes > 1,
            Error::input(format_args!(
                "every training document has the label {:?}, and a classifier needs two classes or more",
                data.labels[0]
            ))
        );
        ensure!(
            data.metadata.iter().any(|document| document.bytes > 0),
            Error::input("every training document is empty").with_advice("is `text` the right column?")
        );
        Ok(())
    }

    fn fit_members(
        &self,
        role: Role,
        data: &Dataset,
        training: &Training,
        resources: &Arc<Resources>,
    ) -> Result<Classifier> {
        let mut hold_out = self.hold_out(data, training.seed);
        if matches!(role, Role::Whole(_)) {
            hold_out.excerpts = excerpts::draw(data, &hold_out, training.seed)?;
        }
        let genres = genres::merged(data);
        let context =
            FitContext { data, hold_out: &hold_out, genres: &genres, training, resources, seed: training.seed };
        let (weighing, learners) = Weighing::new(self, context)?;
        let Role::Whole(output) = role else { return weighing.temporary_classifier(learners, context) };

        let file = ModelWriter::new(output, &data.scratch)?;
        let mut manifest = weighing.write(learners, context, &file)?;
        if manifest.calibrated_on > 0 {
            let familiarity =
                SavedFamiliarity::learn(data, &hold_out, &weighing.logits, data, &manifest.fusion, &file)?;
            manifest.familiarity = Some(familiarity);
        }
        Classifier::from_file(file.finish(KIND, &manifest)?)
    }
}
