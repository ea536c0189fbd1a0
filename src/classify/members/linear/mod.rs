//! The member that is a linear SVM over the n-grams of one view. Its weights live in the fused tables.

pub mod delta;
mod rivals;

use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use serde::Deserialize;

use super::fusion::{FusedSummary, Fusion};
use super::kinds::Occasion;
use super::{BackgroundJob, FitContext, HeldOutScores, Learner, SavedMember, WeightedNgram};
use crate::error::{Error, Result, ensure};
use crate::features::{NgramCounts, NgramKind};
use crate::fused::Growth;
use crate::learn::counts::CountMatrix;
use crate::learn::learner::Positive;
use crate::learn::linear::Linear;
use crate::learn::scaling::Scaling;
use crate::learn::shortlisted::{self, Problem};
use crate::lm::Order;
use crate::parallel::{self, lock};
use crate::resources::View;
use crate::store::ModelWriter;
use crate::text::{END, Preprocessing};

/// How many n-grams of each class are kept by name, since the tables keep only hashes.
const TOP_NGRAMS: usize = 100;
/// Held-out documents that one thread scores at a time.
const DOCUMENTS_PER_TASK: usize = 64;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LinearPlan {
    view: View,
    lengths: Vec<Order>,
    #[serde(default)]
    lowercase: bool,
    #[serde(default)]
    distinct: bool,
    scaling: Scaling,
    #[serde(default)]
    c: Positive,
    #[serde(rename = "most-classes")]
    pub max_classes: Option<usize>,
    pub only_if: Option<Occasion>,
    pub say: Option<Positive>,
}

/// What the linear members of one classifier work out once, and keep for as long as one of them needs it.
#[derive(Default)]
pub(crate) struct SharedWork {
    counts: Mutex<Vec<Arc<NgramCounts>>>,
    examples: Mutex<Option<Arc<Vec<Vec<u32>>>>>,
}

impl SharedWork {
    fn counts(&self, kind: NgramKind, context: FitContext) -> Result<Arc<NgramCounts>> {
        if let Some(counts) = lock(&self.counts).iter().find(|counts| counts.kind == kind) {
            return Ok(counts.clone());
        }
        let FitContext { data, hold_out, .. } = context;
        let excerpts = hold_out.excerpt_batches(0..hold_out.excerpts.len());
        let counts = Arc::new(NgramCounts::new(kind, || data.batches(), excerpts, &data.scratch)?);
        lock(&self.counts).push(counts.clone());
        Ok(counts)
    }

    fn examples(&self, context: FitContext) -> Result<Arc<Vec<Vec<u32>>>> {
        if let Some(examples) = lock(&self.examples).clone() {
            return Ok(examples);
        }
        let examples = Arc::new(rivals::examples_by_class(context)?);
        Ok(lock(&self.examples).insert(examples).clone())
    }
}

impl LinearPlan {
    pub fn check(&self) -> Result<()> {
        ensure!(!self.view.rewrites(), Error::settings("a linear member takes the view word or char"));
        let max_length = crate::fused::max_length(self.view.preprocessing(false).unit);
        ensure!(
            !self.lengths.is_empty() && self.lengths.iter().all(|length| length.get() <= max_length),
            Error::settings(format_args!("a linear member of this view takes lengths from 1 to {max_length}"))
        );
        Ok(())
    }

    pub fn prepare<'a>(&'a self, context: FitContext<'a>, shared: &SharedWork) -> Result<Box<dyn Learner + 'a>> {
        let preprocessing = self.view.preprocessing(self.lowercase || context.training.lowercase);
        let kind = NgramKind {
            preprocessing: Preprocessing { distinct: self.distinct, ..preprocessing },
            lengths: self.lengths.iter().map(|length| length.get()).sorted().dedup().collect(),
        };
        Ok(Box::new(LinearLearner {
            plan: self,
            context,
            examples: shared.examples(context)?,
            counts: shared.counts(kind, context)?,
            whole: OnceLock::new(),
        }))
    }

    fn name(&self) -> String {
        let learner = match self.scaling {
            Scaling::Idf => "svm",
            Scaling::LogRatio => "nb-svm",
            Scaling::Rarity => "rarity-svm",
        };
        format!("{}-{learner}", self.view.name())
    }
}

pub(crate) fn cannot_vote() -> Error {
    Error::settings("a linear member cannot vote by itself").with_advice("put it in a recipe of its own, which can")
}

struct LinearLearner<'a> {
    plan: &'a LinearPlan,
    context: FitContext<'a>,
    examples: Arc<Vec<Vec<u32>>>,
    counts: Arc<NgramCounts>,
    /// The fit on all documents.
    whole: OnceLock<Linear>,
}

impl LinearLearner<'_> {
    fn fit_on(&self, documents: &[usize]) -> Result<Linear> {
        let Self { plan, context, examples, counts, .. } = self;
        let problem = Problem {
            matrix: &counts.matrix,
            is_in: &|document, class| context.data.is_in(document, class),
            has_reference: context.data.labels.len() == 2 || context.data.is_multi_label(),
            examples,
            scaling: plan.scaling,
            c: plan.c.0,
            seed: context.seed,
        };
        problem.fit(documents, &context.data.scratch)
    }

    fn whole(&self) -> Result<&Linear> {
        if let Some(linear) = self.whole.get() {
            return Ok(linear);
        }
        let linear = self.fit_on(&self.context.divide(None).0)?;
        Ok(self.whole.get_or_init(|| linear))
    }
}

/// The matrix has a row for each document, and then for each excerpt.
fn score_fold(
    linear: &Linear,
    matrix: &CountMatrix,
    growth: Growth,
    context: FitContext,
    fold: u16,
) -> Result<HeldOutScores> {
    let score_all = |rows: &[usize]| {
        parallel::concat(rows.chunks(DOCUMENTS_PER_TASK).map(Ok), Vec::new, |buffer, rows| {
            let mut scores = linear.biases.repeat(rows.len());
            let mut cells = Vec::new();
            for (&row, scores) in rows.iter().zip(scores.chunks_mut(linear.biases.len())) {
                cells.clear();
                let row = matrix.row(row, buffer)?;
                let row = if growth == Growth::Linear { row.unscaled() } else { row };
                row.for_each(|column, value| cells.push((column as u32, value)));
                linear.add(&cells, scores);
            }
            Ok(scores)
        })
    };
    let excerpts = context.hold_out.excerpts_of(fold).map(|index| context.data.metadata.len() + index).collect_vec();
    Ok(HeldOutScores { documents: score_all(&context.divide(Some(fold)).1)?, excerpts: score_all(&excerpts)? })
}

fn add_to_fusion(linear: &Linear, counts: &NgramCounts, growth: Growth, fusion: &mut Fusion) -> Result<()> {
    fusion.add_biases(&linear.biases);
    fusion.add_terms(&counts.kind.preprocessing, growth, &counts.symbols.interner, |add| {
        for (&weight, class) in linear.common.iter().zip(0..) {
            add(&[], class, weight);
            // A sentence's end is a token to the table, but has no column.
            add(&[END], class, -weight);
        }
        for column in 0..linear.weights.rows() {
            for &(class, weight) in linear.weights.row(column) {
                add(counts.ngram(column), class as u16, weight);
            }
        }
        Ok(())
    })
}

fn top_ngrams(linear: &Linear, spell: impl Fn(usize) -> Option<String>, fusion: &Fusion) -> Vec<Vec<WeightedNgram>> {
    if fusion.has_extras { linear.top_columns(TOP_NGRAMS, spell) } else { Vec::new() }
}

impl Learner for LinearLearner<'_> {
    fn background_job(&self) -> Option<BackgroundJob<'_>> {
        self.has_parallel_folds().then(|| Box::new(|| self.whole().map(drop)) as _)
    }

    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores> {
        let linear = self.fit_on(&self.context.divide(Some(fold)).0)?;
        score_fold(&linear, &self.counts.matrix, Growth::Root, self.context, fold)
    }

    /// Two classes have one boundary, which is one thread's work. Each fit needs memory, though.
    fn has_parallel_folds(&self) -> bool {
        let data = self.context.data;
        let fit_bytes = self.counts.matrix.columns * shortlisted::BYTES_PER_COLUMN;
        data.labels.len() == 2 && data.scratch.workers(fit_bytes) == rayon::current_num_threads()
    }

    fn fit(&self, _file: &ModelWriter) -> Result<SavedMember> {
        Err(cannot_vote())
    }

    fn fit_fused(&self, file: &ModelWriter, fusion: &mut Fusion) -> Result<SavedMember> {
        let linear = self.whole()?;
        let NgramCounts { kind, symbols, .. } = &*self.counts;
        add_to_fusion(linear, &self.counts, Growth::Root, fusion)?;
        let spell = |column| Some(symbols.interner.spell(self.counts.ngram(column), self.plan.view == View::Char));
        let description = vec![
            ("lowercase".into(), kind.preprocessing.lowercase.to_string()),
            ("lengths".into(), kind.lengths.iter().join(",")),
            ("weights".into(), linear.weights.cells.len().to_string()),
        ];
        FusedSummary::save(self.plan.name(), description, &top_ngrams(linear, spell, fusion), file)
    }
}
