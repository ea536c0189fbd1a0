//! The member that fits a learner to document vectors.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::attribution::{Attribution, Undivided, add_weighted, stretches};
use super::{FitContext, HeldOutScores, Learner, Member, MemberScorer, SavedMember, WeightedNgram};
use crate::classify::dataset::Metadata;
use crate::corpus::Batch;
use crate::error::Result;
use crate::features::{Counted, Extractor, FeaturePlan, Space};
use crate::learn::learner::{Algorithm, Fitted};
use crate::learn::linear::Linear;
use crate::learn::matrix::{Examples, Matrix};
use crate::resources::{Needs, Resources};
use crate::store::ModelWriter;
use crate::text::Spans;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct VectorPlan {
    pub learner: Algorithm,
    pub features: Vec<FeaturePlan>,
    /// With more classes than this the member is left out, since its cost grows with them.
    #[serde(rename = "most-classes")]
    pub max_classes: Option<usize>,
}

impl VectorPlan {
    pub fn add_needs(&self, needs: &mut Needs) {
        for feature in self.features.iter() {
            feature.add_needs(needs);
        }
    }

    pub fn prepare<'a>(&'a self, context: FitContext<'a>) -> Result<Box<dyn Learner + 'a>> {
        let counted =
            Counted::new(&self.features, context.training.lowercase, context.resources, || context.data.batches())?;
        Ok(Box::new(VectorLearner { plan: self, context, counted }))
    }

    pub fn model(&self, space: Space, fitted: Fitted, classes: usize) -> VectorModel {
        VectorModel {
            learner: self.learner.name().into(),
            features: self.features.iter().map(FeaturePlan::name).join("+"),
            space,
            fitted,
            classes,
        }
    }
}

/// Rows of `matrix`, each with a class. Those past the labelled documents have no genre of their own.
pub(crate) fn examples<'a>(
    context: &FitContext,
    matrix: &'a Matrix,
    labelled: impl Iterator<Item = (usize, u16)>,
) -> Examples<'a> {
    let merged = |document: &Metadata| context.genres.get(usize::from(document.genre)).copied();
    let genre = |row: usize| context.data.metadata.get(row).and_then(merged).unwrap_or(u16::MAX);
    let (rows, truth, genres) = labelled.map(|(row, class)| (matrix.row(row), class, genre(row))).multiunzip();
    Examples { rows, truth, genres, columns: matrix.columns, classes: context.data.labels.len() }
}

struct VectorLearner<'a> {
    plan: &'a VectorPlan,
    context: FitContext<'a>,
    counted: Counted,
}

impl VectorLearner<'_> {
    fn fit_on(&self, training: &[usize]) -> (Space, Matrix, Fitted) {
        let (space, matrix) = self.counted.weigh(training);
        let labelled = training.iter().map(|&row| (row, self.context.data.metadata[row].class));
        let examples = examples(&self.context, &matrix, labelled);
        let is_fold = training.len() < matrix.rows();
        let fitted = self.plan.learner.fit(&examples, self.context.seed, is_fold);
        (space, matrix, fitted)
    }
}

impl Learner for VectorLearner<'_> {
    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores> {
        let (training, held_out) = self.context.divide(Some(fold));
        let (space, matrix, fitted) = self.fit_on(&training);
        let rows = held_out.iter().map(|&row| matrix.row(row)).collect_vec();
        let classes = self.context.data.labels.len();
        let documents = fitted.score_all(&rows, classes);
        let model = self.plan.model(space, fitted, classes);
        let mut scorer = model.scorer(self.context.resources);
        let mut excerpts = Vec::new();
        let hold_out = self.context.hold_out;
        for batch in hold_out.excerpt_batches(hold_out.excerpts_of(fold)) {
            scorer.scores(&batch?, &mut excerpts, None);
        }
        Ok(HeldOutScores { documents, excerpts })
    }

    /// Most learners keep only one thread busy.
    fn has_parallel_folds(&self) -> bool {
        true
    }

    fn fit(&self, file: &ModelWriter) -> Result<SavedMember> {
        let (space, _, fitted) = self.fit_on(&self.context.divide(None).0);
        file.value(&self.plan.model(space, fitted, self.context.data.labels.len())).map(SavedMember::Vector)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct VectorModel {
    learner: String,
    features: String,
    space: Space,
    fitted: Fitted,
    classes: usize,
}

/// A member's own data, with the resources of its classifier.
pub(crate) struct WithResources<T> {
    pub model: T,
    pub resources: Arc<Resources>,
}

impl VectorModel {
    pub fn scorer<'a>(&'a self, resources: &'a Resources) -> impl MemberScorer {
        VectorScorer { model: self, extractor: self.space.extractor(resources), buffer: Vec::new() }
    }
}

impl Member for WithResources<VectorModel> {
    fn name(&self) -> String {
        self.model.learner.clone()
    }

    fn describe(&self) -> Vec<(String, String)> {
        vec![("features".into(), self.model.features.clone())]
    }

    fn detail_names(&self, _labels: &[String]) -> Vec<String> {
        self.model.space.list_names(&self.resources).map(|list| format!("count_{list}")).collect()
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        Box::new(self.model.scorer(&self.resources))
    }

    fn top_ngrams(&self, max_ngrams: usize) -> Result<Vec<Vec<WeightedNgram>>> {
        let VectorModel { fitted: Fitted::Linear(linear), space, .. } = &self.model else {
            return Ok(Vec::new());
        };
        Ok(linear.top_columns(max_ngrams, |column| space.name(column as u32, &self.resources)))
    }
}

struct VectorScorer<'a> {
    model: &'a VectorModel,
    extractor: Extractor<'a>,
    buffer: Vec<f32>,
}

impl MemberScorer for VectorScorer<'_> {
    fn scores(&mut self, batch: &Batch, scores: &mut Vec<f32>, mut details: Option<&mut Vec<f64>>) {
        for text in batch.texts() {
            let start = scores.len();
            scores.resize(start + self.model.classes, 0.0);
            self.model.fitted.score(self.extractor.vector(text), &mut self.buffer, &mut scores[start..]);
            if let Some(details) = &mut details {
                details.extend(self.extractor.list_counts().map(f64::from));
            }
        }
    }

    fn explain<'a>(&'a mut self, spans: &'a Spans) -> Box<dyn Attribution + 'a> {
        let Fitted::Linear(linear) = &self.model.fitted else {
            return Box::new(Undivided::new(self, spans));
        };
        let cells = self.extractor.vector(spans.text.as_bytes()).iter();
        let mut columns: HashMap<_, _> = cells.map(|&(column, value)| (column, Cell { value, shares: 0.0 })).collect();
        for tokens in stretches(spans, self.model.classes) {
            for trace in self.extractor.trace(&excerpt(spans, tokens)) {
                if let Some(cell) = columns.get_mut(&trace.column) {
                    cell.shares += f64::from(trace.share);
                }
            }
        }
        let rest = linear.biases.iter().copied().map(f64::from).collect();
        Box::new(ByFeature { linear, extractor: &mut self.extractor, spans, columns, rest })
    }
}

/// Some tokens, as a document of their own.
fn excerpt(spans: &Spans, tokens: Range<usize>) -> Spans {
    let tokens = &spans.tokens[tokens];
    let start = tokens[0].start;
    Spans {
        text: spans.text[start..tokens[tokens.len() - 1].end].into(),
        tokens: tokens.iter().map(|token| token.start - start..token.end - start).collect(),
    }
}

/// Divides each feature's score among the tokens that it comes from.
struct ByFeature<'a, 'm> {
    linear: &'a Linear,
    extractor: &'a mut Extractor<'m>,
    spans: &'a Spans,
    /// The document's vector.
    columns: HashMap<u32, Cell>,
    rest: Vec<f64>,
}

struct Cell {
    value: f32,
    /// The shares of all the feature's tokens together.
    shares: f64,
}

impl Attribution for ByFeature<'_, '_> {
    fn add_tokens(&mut self, tokens: Range<usize>, weight: f64, rows: &mut [f64]) {
        let classes = self.rest.len();
        let mut traces = self.extractor.trace(&excerpt(self.spans, tokens.clone()));
        traces.sort_by_key(|trace| trace.column);
        let mut scores = vec![0.0; classes];
        for traces in traces.chunk_by(|a, b| a.column == b.column) {
            let column = traces[0].column;
            let Some(&Cell { value, shares }) = self.columns.get(&column).filter(|cell| cell.shares != 0.0) else {
                continue;
            };
            scores.fill(0.0);
            self.linear.add(&[(column, value)], &mut scores);
            for trace in traces {
                let share = f64::from(trace.share) / shares;
                if trace.token < tokens.len() {
                    add_weighted(&mut rows[trace.token * classes..], weight * share, &scores);
                } else {
                    add_weighted(&mut self.rest, share, &scores);
                }
            }
        }
    }

    fn add_rest(&mut self, weight: f64, row: &mut [f64]) {
        // An n-gram that occurs only across two stretches is traced to no token.
        let untraced = self.columns.iter().filter(|(_, cell)| cell.shares == 0.0);
        let cells = untraced.map(|(&column, cell)| (column, cell.value)).sorted_by_key(|cell| cell.0).collect_vec();
        let mut scores = vec![0.0; self.rest.len()];
        self.linear.add(&cells, &mut scores);
        add_weighted(row, weight, &scores);
        add_weighted(row, weight, &self.rest);
    }
}
