//! What every kind of member does: learn from a dataset, be saved, and give evidence.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cotrain::{CotrainPlan, Cotrained};
use super::dataset::Dataset;
use super::nested::{Nested, RecipePlan};
use super::neural::{self, NeuralPlan};
use super::perplexity::{LanguageModels, LmPlan, SavedModels};
use super::plan::Training;
use super::vector::{VectorModel, VectorPlan, WithKit};
use crate::corpus::Batch;
use crate::lm::ClassDescription;
use crate::resources::{Kit, Needs};
use crate::store::{ModelFile, ModelWriter, Section};
use crate::text::Spans;

/// A member as a recipe describes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MemberPlan {
    Lm(LmPlan),
    Vector(VectorPlan),
    Cotrain(Box<CotrainPlan>),
    Neural(NeuralPlan),
    Recipe(RecipePlan),
}

/// What a member learns from.
#[derive(Clone, Copy)]
pub(super) struct Lesson<'a> {
    pub data: &'a Dataset,
    /// For each document, the fold from 1 up that it may be held out with, or 0.
    pub folds: &'a [u16],
    pub training: &'a Training,
    pub kit: &'a Arc<Kit>,
    /// Differs from member to member.
    pub seed: u64,
}

impl Lesson<'_> {
    /// The indices of the documents outside a fold, and of those in it.
    pub fn divide(&self, held_out: Option<u16>) -> (Vec<usize>, Vec<usize>) {
        (0..self.folds.len()).partition(|&document| Some(self.folds[document]) != held_out)
    }
}

impl MemberPlan {
    /// Does the work that all folds share.
    pub fn prepare<'a>(&'a self, lesson: Lesson<'a>) -> Result<Box<dyn Learner + 'a>> {
        match self {
            Self::Lm(plan) => plan.prepare(lesson),
            Self::Vector(plan) => plan.prepare(lesson),
            Self::Cotrain(plan) => plan.prepare(lesson),
            Self::Neural(plan) => neural::prepare(plan, lesson),
            Self::Recipe(plan) => plan.prepare(lesson),
        }
    }

    /// The resources that the member takes from its classifier's kit.
    pub fn add_needs(&self, needs: &mut Needs) {
        match self {
            Self::Lm(plan) => plan.view.add_needs(needs),
            Self::Vector(plan) => plan.add_needs(needs),
            Self::Cotrain(plan) => plan.learners.iter().for_each(|learner| learner.add_needs(needs)),
            Self::Neural(plan) => plan.add_needs(needs),
            Self::Recipe(_) => {}
        }
    }

    /// Whether the member takes part when there are so many classes.
    pub fn suits(&self, classes: usize) -> bool {
        !matches!(self, Self::Vector(plan) if plan.most_classes.is_some_and(|most| classes > most))
    }

    /// Whether its evidence already favours the larger classes.
    pub fn includes_prior(&self) -> bool {
        matches!(self, Self::Vector(_) | Self::Neural(_))
    }
}

pub(super) type Job<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

pub(super) trait Learner {
    /// Long work that cannot keep all threads busy, and so runs beside that of other members.
    fn head_start(&self) -> Option<Job<'_>> {
        None
    }

    /// The evidence for a fold's documents, in their order, from a fit on all the others.
    fn cross(&self, fold: u16) -> Result<Vec<f32>>;

    /// The same for several folds, end to end.
    fn cross_all(&self, folds: &[u16]) -> Result<Vec<f32>> {
        folds.iter().map(|&fold| self.cross(fold)).flatten_ok().collect()
    }

    /// Fits on all documents, and writes the result into `file`.
    fn fit(&self, file: &ModelWriter) -> Result<SavedMember>;
}

/// A fitted member's part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum SavedMember {
    Lm(Box<SavedModels>),
    Vector(Section),
    Cotrain(Section),
    Neural(Section),
    Recipe(Section),
}

impl SavedMember {
    /// Checks whatever a judge takes on trust.
    pub fn open(&self, file: &ModelFile, kit: &Arc<Kit>, classes: usize) -> Result<Box<dyn Member>> {
        let kit = kit.clone();
        Ok(match self {
            Self::Lm(saved) => Box::new(LanguageModels::open(saved, file, kit, classes)?),
            Self::Vector(section) => Box::new(WithKit(file.value::<VectorModel>(*section)?, kit)),
            Self::Cotrain(section) => Box::new(WithKit(file.value::<Cotrained>(*section)?, kit)),
            Self::Neural(section) => neural::open(file, *section, kit, classes)?,
            Self::Recipe(section) => Box::new(Nested::open(file, *section)?),
        })
    }
}

/// An n-gram that speaks for a class, and how strongly on its member's own scale.
pub(super) type Clue = (String, f32);

pub(super) trait Member: Send + Sync {
    /// A short name, such as `char5`.
    fn name(&self) -> String;

    /// Names and values for `info`.
    fn describe(&self) -> Vec<(String, String)>;

    /// The names of the figures that a judge adds to its details for each document.
    fn detail_names(&self, _labels: &[String]) -> Vec<String> {
        Vec::new()
    }

    fn judge(&self) -> Box<dyn Judge + '_>;

    /// By class, at most so many n-grams, strongest first. Empty if the member has none to show.
    fn clues(&self, _most: usize) -> Result<Vec<Vec<Clue>>> {
        Ok(Vec::new())
    }

    /// The member's language models, if they can stand alone.
    fn language_models(&self) -> Option<&ClassDescription> {
        None
    }
}

/// One thread's means of scoring with a member.
pub(super) trait Judge: Send {
    /// Appends a score per class for each document, higher for likelier, on the scale of a
    /// natural logarithm. A document's scores never depend on the other documents.
    fn evidence(&mut self, batch: &Batch, scores: &mut Vec<f32>, details: Option<&mut Vec<f64>>);

    /// Adds to a row of `parts` for each token what it gives each class, and to one last row what
    /// no token accounts for. Up to a constant, the rows add up to the evidence.
    fn explain(&mut self, spans: &Spans, parts: &mut [f32]) {
        explain_as_whole(self, spans, parts);
    }
}

/// For members whose evidence is no sum over tokens.
pub(super) fn explain_as_whole(judge: &mut (impl Judge + ?Sized), spans: &Spans, parts: &mut [f32]) {
    let mut scores = Vec::new();
    judge.evidence(&Batch::of_text(spans.text.as_bytes()), &mut scores, None);
    parts.iter_mut().rev().zip(scores.iter().rev()).for_each(|(part, score)| *part += score);
}
