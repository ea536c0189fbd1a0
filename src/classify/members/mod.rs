//! What every kind of member does: learn from a dataset, be saved, and give evidence.

pub(super) mod attribution;
mod cotrain;
pub(super) mod fusion;
pub(super) mod kinds;
pub(super) mod linear;
mod lm;
mod neural;
pub(super) mod recipe;
pub(super) mod vector;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::attribution::{Attribution, Undivided};
use self::fusion::{FusedSummary, Fusion};
use crate::classify::dataset::Dataset;
use crate::classify::fitting::folds::HoldOut;
use crate::classify::fitting::training::Training;
use crate::corpus::{Batch, Batches};
use crate::error::Result;
use crate::lm::{MulticlassModel, PackedMulticlass, SavedMulticlass};
use crate::parallel;
use crate::resources::{Resources, View};
use crate::store::{ModelWriter, Section};
use crate::text::Spans;

/// The most scores that a scorer is asked for at a time.
pub(crate) const MAX_SCORES: usize = 1 << 15;

/// What a member learns from.
#[derive(Clone, Copy)]
pub(crate) struct FitContext<'a> {
    pub data: &'a Dataset,
    pub hold_out: &'a HoldOut,
    /// For each genre, the one that it counts as.
    pub genres: &'a [u16],
    pub training: &'a Training,
    pub resources: &'a Arc<Resources>,
    /// Whether the evidence will be centred on a sample with known shares.
    pub will_be_centred: bool,
    /// Differs from member to member.
    pub seed: u64,
}

impl FitContext<'_> {
    /// The indices of the documents outside a fold, and of those in it that are scored.
    pub fn divide(&self, held_out: Option<u16>) -> (Vec<usize>, Vec<usize>) {
        let HoldOut { folds, scored, .. } = self.hold_out;
        let (others, mut inside): (Vec<_>, Vec<_>) =
            (0..folds.len()).partition(|&document| Some(folds[document]) != held_out);
        inside.retain(|&document| scored[document]);
        (others, inside)
    }

    /// The evidence for a fold's scored documents and excerpts. `scorer` makes one for each thread.
    pub fn score_fold<'j>(
        &self,
        fold: u16,
        mut scorer: impl FnMut() -> Box<dyn MemberScorer + 'j>,
    ) -> Result<HeldOutScores> {
        let documents = self.score_all(self.hold_out.scored_in(fold, self.data).batches(), &mut scorer)?;
        let excerpts = self.score_all(self.hold_out.excerpt_batches(self.hold_out.excerpts_of(fold)), scorer)?;
        Ok(HeldOutScores { documents, excerpts })
    }

    fn score_all<'j>(
        &self,
        corpus: impl Batches,
        scorer: impl FnMut() -> Box<dyn MemberScorer + 'j>,
    ) -> Result<Vec<f32>> {
        parallel::concat(in_small_batches(corpus, self.data.labels.len()), scorer, |scorer, batch| {
            let mut scores = Vec::new();
            scorer.scores(&batch, &mut scores, None);
            Ok(scores)
        })
    }
}

/// A member's evidence for text that it was not fitted on: by text, and then by class.
#[derive(Default)]
pub(crate) struct HeldOutScores {
    pub documents: Vec<f32>,
    /// Empty if the member cannot score excerpts.
    pub excerpts: Vec<f32>,
}

impl HeldOutScores {
    pub fn without_excerpts(documents: Vec<f32>) -> Self {
        Self { documents, excerpts: Vec::new() }
    }
}

/// Cuts batches so that their scores take little memory, however many classes there are.
pub(crate) fn in_small_batches(corpus: impl Batches, classes: usize) -> impl Batches {
    corpus.map_ok(move |batch| batch.split(MAX_SCORES / classes)).flatten_ok()
}

pub(crate) type BackgroundJob<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// A member in training. It holds the work that all folds share.
pub(crate) trait Learner: Sync {
    /// Long work that cannot keep all threads busy, and so runs beside that of other members.
    fn background_job(&self) -> Option<BackgroundJob<'_>> {
        None
    }

    /// The evidence for a fold's scored documents, in their order, from a fit on all the others.
    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores>;

    /// Whether folds should be fitted side by side, because one fit keeps only one thread busy.
    fn has_parallel_folds(&self) -> bool {
        false
    }

    /// The scores of several folds, end to end.
    fn held_out_scores(&self, folds: &[u16]) -> Result<HeldOutScores> {
        let by_fold: Result<Vec<_>> = if self.has_parallel_folds() {
            folds.par_iter().map(|&fold| self.fold_scores(fold)).collect()
        } else {
            folds.iter().map(|&fold| self.fold_scores(fold)).collect()
        };
        let mut all = HeldOutScores::default();
        for scores in by_fold? {
            all.documents.extend(scores.documents);
            all.excerpts.extend(scores.excerpts);
        }
        Ok(all)
    }

    /// Fits on all documents, and writes the result into `file`.
    fn fit(&self, file: &ModelWriter) -> Result<SavedMember>;

    /// The same, where a member that is a sum over n-grams can leave its evidence to the fused tables.
    fn fit_fused(&self, file: &ModelWriter, _fusion: &mut Fusion) -> Result<SavedMember> {
        self.fit(file)
    }

    /// The same for a member that gives no evidence, and is saved for its details. Without `has_extras`, it may keep
    /// only its name.
    fn fit_for_details(&self, file: &ModelWriter, _has_extras: bool) -> Result<SavedMember> {
        self.fit(file)
    }
}

/// A fitted member's part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SavedMember {
    Lm(Box<SavedModels>),
    PackedLm(View, Box<PackedMulticlass>),
    Vector(Section),
    Cotrain(Section),
    Neural(Section),
    Recipe(Section),
    Fused(FusedSummary),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedModels {
    #[serde(rename = "lens")]
    pub view: View,
    pub models: SavedMulticlass,
}

/// An n-gram that speaks for a class, and how strongly on its member's own scale.
pub(crate) type WeightedNgram = (String, f32);

/// A fitted member.
pub(crate) trait Member: Send + Sync {
    /// A short name, such as `char5`.
    fn name(&self) -> String;

    /// Names and values for `info`.
    fn describe(&self) -> Vec<(String, String)>;

    /// The names of the figures that a scorer adds to its details for each document.
    fn detail_names(&self, _labels: &[String]) -> Vec<String> {
        Vec::new()
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_>;

    /// By class, at most so many n-grams, strongest first. Empty if the member has none to show.
    fn top_ngrams(&self, _most: usize) -> Result<Vec<Vec<WeightedNgram>>> {
        Ok(Vec::new())
    }

    /// Whether it has language models that can be used without the classifier.
    fn can_stand_alone(&self) -> bool {
        false
    }

    /// Its language models, if it has any. The first call may unpack them.
    fn language_models(&self) -> Result<Option<&MulticlassModel>> {
        Ok(None)
    }
}

/// One thread's means of scoring with a member.
pub(crate) trait MemberScorer: Send {
    /// Appends a score per class for each document, higher for likelier, on the scale of a
    /// natural logarithm. A document's scores never depend on the other documents.
    fn scores(&mut self, batch: &Batch, scores: &mut Vec<f32>, details: Option<&mut Vec<f64>>);

    /// Takes one document's evidence apart.
    fn explain<'a>(&'a mut self, spans: &'a Spans) -> Box<dyn Attribution + 'a> {
        Box::new(Undivided::new(self, spans))
    }
}
