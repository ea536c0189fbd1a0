//! Fitting: the resources, each member on each fold, the rule that combines them, and each member on everything.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::{Itertools, izip};

use super::folds::HoldOut;
use super::genres;
use super::groups::Groups;
use super::plan::Plan;
use super::stacking::{Rule, influential_members, to_votes};
use super::training::Training;
use crate::classify::classifier::{Classifier, ClassifierManifest, HeldOutAccuracy, KIND};
use crate::classify::members::FitContext;
use crate::classify::members::fusion::{Fusion, SavedFusion};
use crate::classify::members::kinds::MemberPlan;
use crate::classify::members::linear::SharedWork;
use crate::classify::{Dataset, Prior};
use crate::error::{Error, Result, ensure};
use crate::parallel;
use crate::resources::Resources;
use crate::store::{ModelWriter, Output};

/// Stacking takes no more folds once it has this many scores from each member, documents, and documents of a class.
const ENOUGH_SCORES: usize = 10_000;
const ENOUGH_DOCUMENTS: usize = 900;
const ENOUGH_PER_CLASS: usize = 8;
/// Calibration holds a score for each member, document and class. Past this many it samples the documents, since its
/// time and memory would grow with the square of the classes.
const MAX_CALIBRATION_SCORES: usize = 1 << 24;
const MIN_SAMPLE: usize = 200;

impl Plan {
    /// Fits a classifier, on the threads of the current rayon pool. Without an output, it lives in
    /// a temporary file until it is dropped.
    pub fn fit(&self, data: &Dataset, training: &Training, output: Option<Output>) -> Result<Classifier> {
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
        self.fit_members(&data, &training, &Arc::new(resources), output)
    }

    fn check_data(&self, data: &Dataset) -> Result<()> {
        let classes = data.labels.len();
        ensure!(
            self.members.iter().any(|plan| plan.suits(classes)),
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
        data: &Dataset,
        training: &Training,
        resources: &Arc<Resources>,
        output: Option<Output>,
    ) -> Result<Classifier> {
        let classes = data.labels.len();
        let mut members = self.members.iter().zip(0..).filter(|(plan, _)| plan.suits(classes)).collect_vec();
        let hold_out = self.hold_out(data, members.len(), training.seed);
        let held_out = hold_out.documents();
        let truth = held_out.iter().map(|&index| data.metadata[index].class).collect_vec();
        let held_folds = held_out.into_iter().map(|index| hold_out.folds[index]).collect_vec();

        let genres = genres::merged(data);
        let context =
            FitContext { data, hold_out: &hold_out, genres: &genres, training, resources, seed: training.seed };
        let seeded = |number| FitContext { seed: training.seed.wrapping_add(number), ..context };
        let shared = SharedWork::default();
        let mut learners: Vec<_> =
            members.iter().map(|&(plan, number)| plan.prepare(seeded(number), &shared)).try_collect()?;
        drop(shared);
        parallel::run_all(learners.iter().filter_map(|learner| learner.background_job()).collect())?;
        let used_folds = held_folds.iter().copied().dedup().collect_vec();
        let mut evidence: Vec<_> = learners.iter().map(|learner| learner.held_out_scores(&used_folds)).try_collect()?;
        if self.combine == Rule::Vote {
            for scores in &mut evidence {
                to_votes(scores, classes);
            }
        }

        let shifts = hold_out.by_genre.then_some(&held_folds[..]);
        // A sample has too few documents for each class's bias, but much of that follows from the class's size.
        let trend = if hold_out.is_sample { size_trend(data, truth.len()) } else { vec![0.0; classes] };
        let mut calibration = self.combine.fit(&evidence, &truth, shifts, &trend);
        if self.drop_below > 0.0 {
            let counts = influential_members(&calibration, &evidence, self.drop_below.min(1.0));
            let is_saved = izip!(&members, &counts).map(|((plan, _), &counts)| counts || plan.is_always_saved());
            let is_saved = is_saved.collect_vec();
            members = retain(members, &is_saved);
            learners = retain(learners, &is_saved);
            evidence = retain(evidence, &is_saved);
            let counts = retain(counts, &is_saved);
            if is_saved.contains(&false) || counts.contains(&false) {
                calibration = self.combine.fit_some(&evidence, &counts, &truth, shifts, &trend);
            }
        }

        let file = ModelWriter::new(output, &data.scratch)?;
        let mut manifest = ClassifierManifest {
            recipe: self.name.clone(),
            labels: data.labels.clone(),
            documents: data.class_sizes(),
            rule: self.combine,
            includes_prior: self.combine != Rule::Stack && members.iter().any(|(plan, _)| plan.includes_prior()),
            calibration,
            calibrated_on: truth.len(),
            held_out: None,
            resources: file.value(&**resources)?,
            members: Vec::new(),
            fusion: SavedFusion::default(),
        };
        if !truth.is_empty() {
            let accuracy = manifest.calibration.accuracy(&manifest.start(Prior::Training), &evidence, &truth);
            manifest.held_out = Some(HeldOutAccuracy { accuracy, across_genres: hold_out.by_genre });
        }
        drop(evidence);
        let mut fusion = Fusion::new(data);
        for (index, (learner, &weight)) in learners.into_iter().zip(&manifest.calibration.weights).enumerate() {
            manifest.members.push(if self.combine.is_linear() && weight != 0.0 {
                learner.fit_fused(&file, fusion.for_member(index, weight))?
            } else {
                learner.fit(&file)?
            });
        }
        if self.combine == Rule::Stack && truth.is_empty() {
            // Stacking adds the prior itself, and has nothing by which to take it out of the members' biases.
            fusion.drop_biases();
        }
        manifest.fusion = fusion.finish(&file)?;
        Classifier::from_file(file.finish(KIND, &manifest)?)
    }

    /// What to calibrate so many members on.
    fn hold_out(&self, data: &Dataset, members: usize, seed: u64) -> HoldOut {
        if self.combine == Rule::Sum {
            return HoldOut::nothing(data);
        }
        let classes = data.labels.len();
        let max_documents = (MAX_CALIBRATION_SCORES / classes / members).max(MIN_SAMPLE);
        let enough_to_stack = ENOUGH_DOCUMENTS.max(ENOUGH_SCORES / classes).max(ENOUGH_PER_CLASS * classes);
        let enough = if self.combine == Rule::Scale { 1 } else { enough_to_stack };
        let groups = Groups::new(data);
        let mut hold_out = if self.hold_out_genres
            && let Some(by_genre) = genres::hold_out(data, &groups)
        {
            by_genre
        } else if self.members.iter().all(|member| matches!(member, MemberPlan::Neural(_))) {
            // A network holds these out anyway, so it need not be trained a second time.
            HoldOut::whole(groups.for_validation(seed))
        } else {
            HoldOut::whole(groups.for_calibration(seed, enough.min(max_documents)))
        };
        hold_out.limit(max_documents, seed);
        if hold_out.can_calibrate(data) { hold_out } else { HoldOut::nothing(data) }
    }
}

/// For each class, the logarithm of the size of its text, less the mean over classes. It is scaled so that a sample of
/// so many documents moves the biases as far against their prior as all the documents would have.
fn size_trend(data: &Dataset, sampled: usize) -> Vec<f64> {
    let mut bytes = vec![0.0_f64; data.labels.len()];
    for metadata in &data.metadata {
        bytes[usize::from(metadata.class)] += f64::from(metadata.bytes);
    }
    let mean = bytes.iter().map(|bytes| bytes.ln_1p()).sum::<f64>() / bytes.len() as f64;
    let trend = bytes.iter().map(|bytes| bytes.ln_1p() - mean).collect_vec();
    let share = sampled as f64 / data.metadata.len().min(ENOUGH_PER_CLASS * trend.len()) as f64;
    let norm = (share * trend.iter().map(|size| size * size).sum::<f64>()).sqrt().max(1.0);
    trend.iter().map(|size| size / norm).collect()
}

/// The items whose flag is set.
fn retain<T>(items: Vec<T>, kept: &[bool]) -> Vec<T> {
    items.into_iter().zip(kept).filter_map(|(item, &is_kept)| is_kept.then_some(item)).collect()
}
