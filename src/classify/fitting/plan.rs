//! Fitting: the resources, each member on each fold, the rule that combines them, and each member on everything.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::folds::{FOLDS, HoldOut};
use super::genres;
use super::groups::Groups;
use super::stacking::{Rule, influential_members, to_votes};
use super::training::Training;
use crate::classify::Prior;
use crate::classify::classifier::{Classifier, ClassifierManifest, HeldOutAccuracy, KIND};
use crate::classify::dataset::Dataset;
use crate::classify::members::FitContext;
use crate::classify::members::kinds::MemberPlan;

use crate::error::{Context, Error, Result, ensure};
use crate::parallel;
use crate::resources::{Files, Needs, ResourcePlan, Resources};
use crate::store::{ModelWriter, Output};

/// Stacking takes no more folds once it has this many documents.
const ENOUGH_DOCUMENTS: usize = 5000;
const ENOUGH_PER_CLASS: usize = 15;
/// Calibration holds a score for each member, document and class. Past this many it samples the documents, since its
/// time and memory would grow with the square of the classes.
const MAX_CALIBRATION_SCORES: usize = 1 << 24;
const MIN_SAMPLE: usize = 200;

/// The most times that a plan's members may be fitted, those of the recipes inside it included.
const MAX_FITS: u64 = 100_000;
/// So many have 4,525 subsets to try.
const MAX_SEARCHED_FEATURES: usize = 30;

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
    #[serde(default)]
    combine: Rule,
    /// Whether the held-out folds are whole genres, where the data has several.
    #[serde(default)]
    hold_out_genres: bool,
    /// A member with less than this share of the strongest one's influence is dropped.
    #[serde(default)]
    drop_below: f64,
    #[serde(default)]
    resources: ResourcePlan,
    #[serde(rename = "member")]
    members: Vec<MemberPlan>,
}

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
        let mut learners: Vec<_> = members.iter().map(|&(plan, number)| plan.prepare(seeded(number))).try_collect()?;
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
            let kept = influential_members(&calibration, &evidence, self.drop_below.min(1.0));
            members = retain(members, &kept);
            learners = retain(learners, &kept);
            evidence = retain(evidence, &kept);
            calibration = self.combine.fit(&evidence, &truth, shifts, &trend);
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
        };
        if !truth.is_empty() {
            let accuracy = manifest.calibration.accuracy(&manifest.start(Prior::Training), &evidence, &truth);
            manifest.held_out = Some(HeldOutAccuracy { accuracy, across_genres: hold_out.by_genre });
        }
        drop(evidence);
        manifest.members = learners.into_iter().map(|learner| learner.fit(&file)).try_collect()?;
        Classifier::from_file(file.finish(KIND, &manifest)?)
    }

    /// What to calibrate so many members on.
    fn hold_out(&self, data: &Dataset, members: usize, seed: u64) -> HoldOut {
        if self.combine == Rule::Sum {
            return HoldOut::nothing(data);
        }
        let classes = data.labels.len();
        let max_documents = (MAX_CALIBRATION_SCORES / classes / members).max(MIN_SAMPLE);
        let enough = if self.combine == Rule::Scale { 1 } else { ENOUGH_DOCUMENTS.max(ENOUGH_PER_CLASS * classes) };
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

    /// Fails if this build of gramlet cannot fit the plan, whatever the data.
    pub(crate) fn check(&self) -> Result<()> {
        let fits = self.max_fits();
        ensure!(
            fits <= MAX_FITS,
            Error::settings(format_args!(
                "the recipe {} would fit its members {fits} times, and the limit is {MAX_FITS}; nest fewer recipes",
                self.name
            ))
        );
        for member in &self.members {
            if let MemberPlan::Neural(plan) = member {
                plan.check().with_context(|| format!("cannot use the recipe {}", self.name))?;
            } else if let Some(plan) = member.nested() {
                plan.check()?;
            }
        }
        Ok(())
    }

    /// A member is fitted on everything and for each fold, so each level of nesting multiplies the work.
    fn max_fits(&self) -> u64 {
        let own = |member: &MemberPlan| member.nested().map_or(1, Self::max_fits);
        let rounds = if self.combine == Rule::Sum { 1 } else { 1 + FOLDS as u64 };
        rounds * self.members.iter().map(own).sum::<u64>()
    }

    fn own_needs(&self) -> Needs {
        let mut needs = Needs { normaliser: self.resources.normalise, ..Needs::default() };
        for member in self.members.iter() {
            member.add_needs(&mut needs);
        }
        needs
    }

    /// Whether `holds` is true of this plan or any inside it.
    fn any(&self, holds: &impl Fn(&Self) -> bool) -> bool {
        holds(self) || self.members.iter().filter_map(MemberPlan::nested).any(|plan| plan.any(holds))
    }

    /// Whether the plan co-trains, and so learns from the unlabelled text of the genre that it will meet.
    pub fn adapts(&self) -> bool {
        self.any(&|plan| plan.members.iter().any(|member| matches!(member, MemberPlan::Cotrain(_))))
    }

    /// The settings that `training` has and this plan would not use, by the names of their fields: `vectors`,
    /// `clusters`, `lexicon`, `pairs` and `unlabelled`.
    pub fn unused(&self, training: &Training) -> Vec<&'static str> {
        let files = &training.files;
        let settings = [
            ("vectors", files.vectors.is_some(), self.uses_vectors(files)),
            ("clusters", files.clusters.is_some(), self.needs(|needs| needs.clusters)),
            ("lexicon", !files.lexicon.is_empty(), self.needs(|needs| needs.lexicon)),
            ("pairs", files.pairs.is_some(), self.needs(|needs| needs.normaliser)),
            ("unlabelled", !training.unlabelled.is_empty(), self.uses_unlabelled(files)),
        ];
        settings.into_iter().filter(|&(_, is_given, is_used)| is_given && !is_used).map(|(name, ..)| name).collect()
    }

    /// Fails if `training` has a setting that is [unused](Self::unused) by every one of the plans.
    pub fn check_all_used(plans: &[Self], training: &Training) -> Result<()> {
        let Some((first, others)) = plans.split_first() else { return Ok(()) };
        for setting in first.unused(training) {
            if others.iter().all(|plan| plan.unused(training).contains(&setting)) {
                let thing = if setting == "unlabelled" { "unlabelled text" } else { setting };
                let error = Error::settings(format_args!("the recipe {} makes no use of {thing}", first.name));
                return Err(error.with_advice(format!("leave out `{setting}`, or see `gramlet recipes` for others")));
            }
        }
        Ok(())
    }

    fn needs(&self, wanted: fn(Needs) -> bool) -> bool {
        self.any(&|plan| wanted(plan.own_needs()))
    }

    /// Clusters are made from vectors, unless a file has them.
    fn uses_vectors(&self, files: &Files) -> bool {
        self.needs(|needs| needs.vectors) || (self.needs(|needs| needs.clusters) && files.clusters.is_none())
    }

    /// Whether the plan would learn anything from unlabelled text.
    pub(crate) fn uses_unlabelled(&self, files: &Files) -> bool {
        let learns_vectors = self.uses_vectors(files) && files.vectors.is_none();
        self.adapts() || self.needs(|needs| needs.ranks) || learns_vectors
    }

    /// The files of its own treebank.
    pub(crate) fn treebank(&self) -> &[PathBuf] {
        &self.resources.treebank
    }

    /// Takes the plan's file names as relative to `folder`, and loads the recipes that it names.
    pub(crate) fn resolve(&mut self, folder: &Path, mut load: impl FnMut(&str) -> Result<Self>) -> Result<()> {
        for path in self.resources.treebank.iter_mut() {
            *path = folder.join(&path);
        }
        for member in &mut self.members {
            if let MemberPlan::Recipe(recipe) = member {
                recipe.plan = Some(Box::new(load(&recipe.name)?));
            }
        }
        Ok(())
    }

    /// The plan with each of its features alone, then with each pair, then with each triple. The
    /// features are those of its learner if it has only one, and otherwise its members.
    pub fn feature_subsets(&self) -> Result<Vec<Self>> {
        let variant =
            |names: String, members| Self { name: format!("{}[{names}]", self.name), members, ..self.clone() };
        let mut variants = Vec::new();
        if let [MemberPlan::Vector(whole)] = &self.members[..] {
            for chosen in self.subsets(whole.features.len())? {
                let features = chosen.iter().map(|&feature| whole.features[feature].clone()).collect_vec();
                let names = features.iter().map(|feature| feature.name()).join("+");
                variants.push(variant(names, vec![MemberPlan::Vector(VectorPlan { features, ..whole.clone() })]));
            }
        } else {
            for chosen in self.subsets(self.members.len())? {
                let names = chosen.iter().map(|member| format!("member{}", member + 1)).join("+");
                variants.push(variant(names, chosen.iter().map(|&member| self.members[member].clone()).collect()));
            }
        }
        Ok(variants)
    }

    /// Every choice of one, two or three of so many features.
    fn subsets(&self, count: usize) -> Result<Vec<Vec<usize>>> {
        ensure!(
            count <= MAX_SEARCHED_FEATURES,
            Error::settings(format_args!(
                "the recipe {} has {count} features, and a search takes at most {MAX_SEARCHED_FEATURES}",
                self.name
            ))
        );
        Ok((1..=3).flat_map(|size| (0..count).combinations(size)).collect())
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
