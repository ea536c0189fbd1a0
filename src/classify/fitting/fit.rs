//! Fitting: the resources, the members' weights, and each member on everything.

use std::borrow::Cow;
use std::sync::Arc;

use super::adapting::{Adapted, adapt};
use super::folds::HoldOut;
use super::plan::Plan;
use super::stacking::Rule;
use super::training::{Adaptation, Training};
use super::weighing::{Learners, Weighing};
use super::{excerpts, genres, pieces};
use crate::classify::classifier::{AdaptationRecord, Classifier};
use crate::classify::members::FitContext;
use crate::classify::members::attribution::add_weighted;
use crate::classify::{Dataset, Shares};
use crate::error::{Error, Result, ensure};
use crate::resources::Resources;
use crate::store::Output;

/// What a classifier is fitted for.
enum Role<'a> {
    /// To be used, perhaps after adapting to the last of the unlabelled text, which may have these shares.
    Whole { output: Option<Output>, adapts: bool, shares: Option<&'a Shares> },
    /// To give evidence to another.
    Member,
}

impl Plan {
    /// Fits a classifier, on the threads of the current rayon pool. Without an output, it lives in
    /// a temporary file until it is dropped.
    pub fn fit(&self, data: &Dataset, training: &Training, output: Option<Output>) -> Result<Classifier> {
        let Some(Adaptation { sample, shares }) = &training.adaptation else {
            return self.fit_as(Role::Whole { output, adapts: false, shares: None }, data, training);
        };
        ensure!(!data.is_multi_label(), Error::settings("a multi-label classifier cannot adapt"));
        let mut training = Training { adaptation: None, ..training.clone() };
        training.unlabelled.push(sample.clone());
        self.fit_as(Role::Whole { output, adapts: true, shares: shares.as_ref() }, data, &training)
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
            !data.is_multi_label() || self.combine == Rule::Stack && self.usual_members(data) > 0,
            Error::settings(format_args!("the recipe {} cannot give a document several labels", self.name))
                .with_advice("`multi_label` needs stacked linear members, as the default recipe has")
        );
        ensure!(!data.is_multi_label() || classes > 1, Error::input("no training document has a label"));
        ensure!(
            self.usual_members(data) > 0,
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
        let class_sizes = data.class_sizes();
        let will_be_centred = matches!(role, Role::Whole { shares: Some(_), .. });
        let evened = if will_be_centred { genres::evened(data) } else { None };
        let data = evened.as_ref().unwrap_or(data);
        let pieces = if self.combine == Rule::Sum || data.is_multi_label() { None } else { pieces::cut(data)? };
        let data = pieces.as_ref().unwrap_or(data);
        let mut hold_out = self.hold_out(data, training.seed);
        if matches!(role, Role::Whole { .. }) && !data.is_multi_label() {
            hold_out.excerpts = excerpts::draw(data, &hold_out, training.seed)?;
        }
        let genres = genres::merged(data);
        let context = FitContext {
            data,
            hold_out: &hold_out,
            genres: &genres,
            training,
            resources,
            will_be_centred,
            seed: training.seed,
        };
        let (weighing, learners) = Weighing::new(self, class_sizes, context)?;
        match role {
            Role::Member => weighing.temporary_classifier(learners, context),
            Role::Whole { output, adapts: false, .. } => weighing.save(learners, context, context, output),
            Role::Whole { output, adapts: true, shares } => fit_adapted(weighing, learners, context, shares, output),
        }
    }
}

fn fit_adapted(
    mut weighing: Weighing,
    learners: Learners,
    context: FitContext,
    shares: Option<&Shares>,
    output: Option<Output>,
) -> Result<Classifier> {
    let shares = shares.map(|shares| shares.of(&context.data.labels)).transpose()?;
    let sample = context.training.unlabelled.last().expect("the sample was added");
    let mut record = AdaptationRecord { documents: sample.metadata.len(), self_labelled: 0, shares };
    weighing.manifest.adaptation = Some(record.clone());
    let unlimited = Training { max_size: None, ..context.training.clone() };
    let classifier = weighing.save(learners, FitContext { training: &unlimited, ..context }, context, None)?;
    let Adapted { data, biases } = adapt(&weighing, classifier, context, sample, record.shares.as_deref())?;
    record.self_labelled = data.metadata.len() - context.data.metadata.len();
    weighing.manifest.adaptation = Some(record);
    add_weighted(&mut weighing.manifest.calibration.biases, 1.0, &biases);

    let adapted = FitContext { data: &data, hold_out: &HoldOut::nothing(&data), ..context };
    weighing.save(weighing.prepare(adapted)?, adapted, context, output)
}
