//! Co-training (Blum and Mitchell 1998), as the wUGs entry to CLIN29 did it: each of two learners
//! labels an unlabelled pool, and hands the other the documents that it is sure of.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::vector::{VectorModel, VectorPlan, WithResources, examples};
use super::{FitContext, HeldOutScores, Learner, Member, MemberScorer, SavedMember};
use crate::corpus::Batch;
use crate::error::Result;
use crate::features::{Counted, Space};
use crate::learn::calibration::Calibration;
use crate::learn::learner::Fitted;
use crate::learn::matrix::Matrix;
use crate::learn::{argmax, shuffle, softmax};
use crate::store::ModelWriter;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CotrainPlan {
    #[serde(rename = "learner")]
    pub learners: [VectorPlan; 2],
    /// A document is handed over if its probability is above this.
    threshold: f64,
    rounds: u16,
}

struct CotrainLearner<'a> {
    plan: &'a CotrainPlan,
    context: FitContext<'a>,
    /// For each learner, the labelled documents and then the unlabelled ones.
    counted: Vec<Counted>,
}

impl CotrainPlan {
    pub fn prepare<'a>(&'a self, context: FitContext<'a>) -> Result<Box<dyn Learner + 'a>> {
        let count = |plan: &VectorPlan| {
            Counted::new(&plan.features, context.training.lowercase, context.resources, || {
                context.training.all_text(context.data)
            })
        };
        Ok(Box::new(CotrainLearner { plan: self, context, counted: self.learners.iter().map(count).try_collect()? }))
    }
}

/// By row, a class.
type Labelled = BTreeMap<usize, u16>;

/// One learner, as it stands after a round.
struct CotrainModel {
    space: Space,
    matrix: Matrix,
    fitted: Fitted,
    /// Turns its scores into logits.
    scale: f64,
}

fn probabilities(scores: &[f32], scale: f64) -> Vec<f64> {
    let mut logits = scores.iter().map(|&score| scale * f64::from(score)).collect_vec();
    softmax(&mut logits);
    logits
}

/// The log probabilities of the more confident learner.
fn more_confident([first, second]: [Vec<f64>; 2]) -> impl Iterator<Item = f32> {
    let winner = if second[argmax(&second)] > first[argmax(&first)] { second } else { first };
    winner.into_iter().map(|probability| probability.max(1e-30).ln() as f32)
}

impl CotrainLearner<'_> {
    fn fit_learner(&self, learner: usize, labelled: &Labelled) -> CotrainModel {
        // Classes are cut to the size of the middle one, which for two is the smaller.
        let by_class = labelled.iter().map(|(&row, &class)| (class, row)).into_group_map();
        let classes = by_class.into_iter().sorted().collect_vec();
        let size = classes.iter().map(|(_, rows)| rows.len()).sorted().nth((classes.len() - 1) / 2).unwrap_or(0);
        let mut random = fastrand::Rng::with_seed(self.context.seed);
        let mut balanced = Vec::new();
        for (class, mut rows) in classes {
            shuffle(&mut rows, &mut random);
            balanced.extend(rows.into_iter().take(size).map(|row| (row, class)));
        }
        balanced.sort_unstable();

        let (space, matrix) = self.counted[learner].weigh(&balanced.iter().map(|&(row, _)| row).collect_vec());
        let algorithm = &self.plan.learners[learner].learner;
        let examples = examples(&self.context, &matrix, balanced.into_iter());
        let fitted = algorithm.fit(&examples, self.context.seed, false);
        let scale = if algorithm.gives_probabilities() {
            1.0
        } else {
            let scores = fitted.score_all(&examples.rows, examples.classes);
            Calibration::fit(&[scores], &examples.truth, None, examples.classes).weights[0]
        };
        CotrainModel { space, matrix, fitted, scale }
    }

    fn predict(&self, model: &CotrainModel, rows: &[usize]) -> Vec<Vec<f64>> {
        let classes = self.context.data.labels.len();
        let scores = model.fitted.score_all(&rows.iter().map(|&row| model.matrix.row(row)).collect_vec(), classes);
        scores.chunks(classes).map(|scores| probabilities(scores, model.scale)).collect()
    }

    /// Labels the documents of the pool that `teacher` is sure of. Returns how many labels are new or changed.
    fn hand_over(&self, teacher: &CotrainModel, pool: &[usize], labelled: &mut Labelled) -> usize {
        let mut changed = 0;
        for (&row, probabilities) in pool.iter().zip(self.predict(teacher, pool)) {
            let class = argmax(&probabilities);
            if probabilities[class] > self.plan.threshold {
                let earlier = labelled.insert(row, class as u16);
                changed += usize::from(earlier != Some(class as u16));
            }
        }
        changed
    }

    /// Also returns, for each round, how many documents each learner was handed.
    fn run(&self, training: Vec<usize>) -> ([CotrainModel; 2], Vec<[usize; 2]>) {
        let metadata = &self.context.data.metadata;
        let mut seeds = training;
        let mut pool = Vec::from_iter(metadata.len()..metadata.len() + self.context.training.unlabelled_documents());
        if pool.is_empty() {
            // With no unlabelled text, every other document of each class has its label hidden.
            shuffle(&mut seeds, &mut fastrand::Rng::with_seed(self.context.seed));
            let mut keeps_label = vec![false; self.context.data.labels.len()];
            (seeds, pool) = seeds.into_iter().partition(|&row| {
                let keeps_label = &mut keeps_label[usize::from(metadata[row].class)];
                *keeps_label = !*keeps_label;
                *keeps_label
            });
        }
        let seeds: Labelled = seeds.into_iter().map(|row| (row, metadata[row].class)).collect();
        let mut sets = [seeds.clone(), seeds];
        let mut seen = HashSet::new();
        let mut moves = Vec::new();
        let mut models = [0, 1].map(|learner| self.fit_learner(learner, &sets[learner]));
        while moves.len() < self.plan.rounds.into() && seen.insert(sets.clone()) {
            let handed = [0, 1].map(|learner| self.hand_over(&models[1 - learner], &pool, &mut sets[learner]));
            moves.push(handed);
            if handed != [0, 0] {
                models = [0, 1].map(|learner| self.fit_learner(learner, &sets[learner]));
            }
        }
        (models, moves)
    }
}

impl Learner for CotrainLearner<'_> {
    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores> {
        let (training, held_out) = self.context.divide(Some(fold));
        let [first, second] = self.run(training).0.map(|model| self.predict(&model, &held_out));
        let scores = first.into_iter().zip(second).flat_map(|pair| more_confident(pair.into()));
        Ok(HeldOutScores::without_excerpts(scores.collect()))
    }

    fn fit(&self, file: &ModelWriter) -> Result<SavedMember> {
        let (models, moves) = self.run(self.context.divide(None).0);
        let classes = self.context.data.labels.len();
        let saved =
            |(model, plan): (CotrainModel, &VectorPlan)| (plan.model(model.space, model.fitted, classes), model.scale);
        let learners = models.into_iter().zip(&self.plan.learners).map(saved).collect_array().expect("there are two");
        file.value(&Cotrained { learners, moves }).map(SavedMember::Cotrain)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Cotrained {
    /// Each with the factor that turns its scores into logits.
    learners: [(VectorModel, f64); 2],
    /// For each round, how many documents each learner was handed.
    moves: Vec<[usize; 2]>,
}

impl Member for WithResources<Cotrained> {
    fn name(&self) -> String {
        "cotrain".into()
    }

    fn describe(&self) -> Vec<(String, String)> {
        let round = |(round, [first, second]): (usize, &[usize; 2])| {
            (format!("round_{round}"), format!("{first} documents to the first learner, {second} to the second"))
        };
        (1..).zip(&self.model.moves).map(round).collect()
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        let learners = self.model.learners.each_ref().map(|(model, scale)| (model.scorer(&self.resources), *scale));
        Box::new(CotrainScorer { learners })
    }
}

struct CotrainScorer<S> {
    learners: [(S, f64); 2],
}

impl<S: MemberScorer> MemberScorer for CotrainScorer<S> {
    fn scores(&mut self, batch: &Batch, scores: &mut Vec<f32>, _details: Option<&mut Vec<f64>>) {
        let by_learner = self.learners.each_mut().map(|(scorer, scale)| {
            let mut scores = Vec::new();
            scorer.scores(batch, &mut scores, None);
            (scores, *scale)
        });
        for document in 0..batch.len() {
            let classes = by_learner[0].0.len() / batch.len();
            let own = document * classes..(document + 1) * classes;
            let both = by_learner.each_ref().map(|(scores, scale)| probabilities(&scores[own.clone()], *scale));
            scores.extend(more_confident(both));
        }
    }
}
