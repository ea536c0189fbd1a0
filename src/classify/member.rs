//! What every kind of member does: learn from a dataset, be saved, and give evidence.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::dataset::Dataset;
use super::perplexity::{LanguageModels, LmPlan};
use super::plan::Training;
use crate::corpus::Batch;
use crate::lm::ClassDescription;
use crate::store::{ModelFile, ModelWriter};

/// A member as a recipe describes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MemberPlan {
    Lm(LmPlan),
}

/// What a member learns from.
#[derive(Clone, Copy)]
pub(super) struct Lesson<'a> {
    pub data: &'a Dataset,
    /// For each document, the fold from 1 up that it may be held out with, or 0.
    pub folds: &'a [u16],
    pub training: &'a Training,
}

impl MemberPlan {
    /// Does the work that all folds share.
    pub fn prepare<'a>(&'a self, lesson: Lesson<'a>) -> Result<Box<dyn Learner + 'a>> {
        match self {
            Self::Lm(plan) => plan.prepare(lesson),
        }
    }
}

pub(super) trait Learner {
    /// Fits on all documents outside `held_out`, and writes the result into `file`. With a fold
    /// held out, the result need only be able to score that fold.
    fn fit(&self, file: &ModelWriter, held_out: Option<u16>) -> Result<SavedMember>;
}

/// A fitted member's part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum SavedMember {
    Lm(LanguageModels),
}

impl SavedMember {
    pub fn get(&self) -> &dyn Member {
        match self {
            Self::Lm(member) => member,
        }
    }
}

pub(super) trait Member {
    /// A short name, such as `char5`.
    fn name(&self) -> String;

    /// Names and values for `info`.
    fn describe(&self) -> Vec<(String, String)>;

    /// The names of the figures that a judge adds to its details for each document.
    fn detail_names(&self, labels: &[String]) -> Vec<String>;

    /// Checks, on opening, whatever a judge takes on trust.
    fn check(&self, file: &ModelFile, classes: usize) -> Result<()>;

    fn judge<'a>(&'a self, file: &'a ModelFile) -> Box<dyn Judge + 'a>;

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
}
