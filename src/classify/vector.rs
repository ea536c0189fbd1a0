//! The member that fits a learner to document vectors.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::member::{Clue, Judge, Learner, Lesson, Member, SavedMember, explain_as_whole};
use crate::corpus::Batch;
use crate::features::{Counted, Extractor, FeaturePlan, Space};
use crate::learn::learner::{Algorithm, Fitted};
use crate::learn::matrix::{Examples, Matrix};
use crate::resources::{Kit, Needs};
use crate::store::ModelWriter;
use crate::text::Spans;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct VectorPlan {
    pub learner: Algorithm,
    pub features: Vec<FeaturePlan>,
    /// With more classes than this the member is left out, since its cost grows with them.
    pub most_classes: Option<usize>,
}

impl VectorPlan {
    pub fn add_needs(&self, needs: &mut Needs) {
        self.features.iter().for_each(|feature| feature.add_needs(needs));
    }

    pub fn prepare<'a>(&'a self, lesson: Lesson<'a>) -> Result<Box<dyn Learner + 'a>> {
        let counted = Counted::new(&self.features, lesson.training.lowercase, lesson.kit, || lesson.data.batches())?;
        Ok(Box::new(Prepared { plan: self, lesson, counted }))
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
pub(super) fn examples<'a>(
    lesson: &Lesson,
    matrix: &'a Matrix,
    labelled: impl Iterator<Item = (usize, u16)>,
) -> Examples<'a> {
    let genre =
        |row: usize| lesson.data.facts.get(row).map_or(u16::MAX, |facts| lesson.genres[usize::from(facts.genre)]);
    let (rows, truth, genres) = labelled.map(|(row, class)| (matrix.row(row), class, genre(row))).multiunzip();
    Examples { rows, truth, genres, columns: matrix.columns, classes: lesson.data.labels.len() }
}

struct Prepared<'a> {
    plan: &'a VectorPlan,
    lesson: Lesson<'a>,
    counted: Counted,
}

impl Prepared<'_> {
    fn fit_on(&self, training: &[usize]) -> (Space, Matrix, Fitted) {
        let (space, matrix) = self.counted.weigh(training);
        let labelled = training.iter().map(|&row| (row, self.lesson.data.facts[row].class));
        let fitted = self.plan.learner.fit(
            &examples(&self.lesson, &matrix, labelled),
            self.lesson.seed,
            training.len() < matrix.rows(),
        );
        (space, matrix, fitted)
    }
}

impl Learner for Prepared<'_> {
    fn cross(&self, fold: u16) -> Result<Vec<f32>> {
        let (training, held_out) = self.lesson.divide(Some(fold));
        let (_, matrix, fitted) = self.fit_on(&training);
        Ok(fitted.score_all(&held_out.iter().map(|&row| matrix.row(row)).collect_vec(), self.lesson.data.labels.len()))
    }

    /// Most learners keep only one thread busy.
    fn cross_all(&self, folds: &[u16]) -> Result<Vec<f32>> {
        Ok(folds.par_iter().map(|&fold| self.cross(fold)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn fit(&self, file: &ModelWriter) -> Result<SavedMember> {
        let (space, _, fitted) = self.fit_on(&self.lesson.divide(None).0);
        file.value(&self.plan.model(space, fitted, self.lesson.data.labels.len())).map(SavedMember::Vector)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct VectorModel {
    learner: String,
    features: String,
    space: Space,
    fitted: Fitted,
    classes: usize,
}

/// A member's own data, with the resources of its classifier.
pub(super) struct WithKit<T>(pub T, pub Arc<Kit>);

impl VectorModel {
    pub fn judge<'a>(&'a self, kit: &'a Kit) -> impl Judge {
        VectorJudge { model: self, extractor: self.space.extractor(kit), buffer: Vec::new() }
    }
}

impl Member for WithKit<VectorModel> {
    fn name(&self) -> String {
        self.0.learner.clone()
    }

    fn describe(&self) -> Vec<(String, String)> {
        vec![("features".into(), self.0.features.clone())]
    }

    fn detail_names(&self, _labels: &[String]) -> Vec<String> {
        self.0.space.list_names(&self.1).map(|list| format!("count_{list}")).collect()
    }

    fn judge(&self) -> Box<dyn Judge + '_> {
        Box::new(self.0.judge(&self.1))
    }

    /// A feature speaks for a class by how far its weight there is above its mean weight.
    fn clues(&self, most: usize) -> Result<Vec<Vec<Clue>>> {
        let Self(VectorModel { fitted: Fitted::Linear(linear), space, classes, .. }, kit) = self else {
            return Ok(Vec::new());
        };
        let (mut best, mut weights) = (crate::learn::Best::new(*classes, most), vec![0.0; *classes]);
        for column in
            (0..linear.weights.rows() as u32).filter(|&column| !linear.weights.row(column as usize).is_empty())
        {
            weights.fill(0.0);
            linear.add(&[(column, 1.0)], &mut weights);
            let mean = weights.iter().sum::<f32>() / *classes as f32;
            weights
                .iter()
                .enumerate()
                .for_each(|(class, weight)| best.offer(class, weight - mean, || space.name(column, kit)));
        }
        Ok(best.finish())
    }
}

struct VectorJudge<'a> {
    model: &'a VectorModel,
    extractor: Extractor<'a>,
    buffer: Vec<f32>,
}

impl Judge for VectorJudge<'_> {
    fn evidence(&mut self, batch: &Batch, scores: &mut Vec<f32>, mut details: Option<&mut Vec<f64>>) {
        for text in batch.texts() {
            let start = scores.len();
            scores.resize(start + self.model.classes, 0.0);
            self.model.fitted.score(self.extractor.vector(text), &mut self.buffer, &mut scores[start..]);
            details.iter_mut().for_each(|details| details.extend(self.extractor.list_counts().map(f64::from)));
        }
    }

    fn explain(&mut self, spans: &Spans, parts: &mut [f32]) {
        let (Fitted::Linear(linear), classes) = (&self.model.fitted, self.model.classes) else {
            return explain_as_whole(self, spans, parts);
        };
        let mut traces = self.extractor.trace(spans).into_iter().into_group_map_by(|trace| trace.column);
        let mut add = |token: usize, scale: f32, scores: &[f32]| {
            parts[token * classes..].iter_mut().zip(scores).for_each(|(part, score)| *part += scale * score)
        };
        add(spans.tokens.len(), 1.0, &linear.biases);
        for &cell in self.extractor.vector(spans.text.as_bytes()) {
            let (traces, mut scores) = (traces.remove(&cell.0).unwrap_or_default(), vec![0.0; classes]);
            linear.add(&[cell], &mut scores);
            let total: f32 = traces.iter().map(|trace| trace.share).sum();
            traces.iter().for_each(|trace| add(trace.token.min(spans.tokens.len()), trace.share / total, &scores));
        }
    }
}
