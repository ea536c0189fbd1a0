//! Trains a member's networks: the one that is saved, and one for each fold that it has not held out.

use std::sync::OnceLock;

use itertools::Itertools;

use super::NeuralPlan;
use super::alphabet::{EmbeddingRows, Reader};
use super::fitted::SavedNetwork;
use crate::classify::Progress;
use crate::classify::fitting::groups::Groups;
use crate::classify::members::{BackgroundJob, FitContext, HeldOutScores, Learner, SavedMember};
use crate::error::Result;
use crate::learn::neural::Architecture;
use crate::learn::neural::network::{Alphabet, Shape};
use crate::learn::neural::training::{Record, Trained, Trainer};
use crate::store::ModelWriter;

struct NeuralLearner<'a> {
    plan: &'a NeuralPlan,
    context: FitContext<'a>,
    shape: Shape,
    lowercase: bool,
    /// 1 for the documents that decide when training stops, and otherwise 0.
    validation: Vec<u16>,
    main: OnceLock<TrainedNetwork>,
}

struct TrainedNetwork {
    rows: EmbeddingRows,
    trained: Trained,
    record: Record,
    /// For the documents of the fold that was held out.
    scores: Vec<f32>,
}

pub fn prepare<'a>(plan: &'a NeuralPlan, context: FitContext<'a>) -> Result<Box<dyn Learner + 'a>> {
    let [embedding, hidden] = plan.sizes();
    let has_bag = plan.network == Architecture::Textcat;
    let frozen = if plan.frozen_vectors { context.resources.dimensions } else { 0 };
    let rows_per_symbol = if has_bag { 4 } else { usize::from(frozen == 0) };
    let classes = context.data.labels.len();
    Ok(Box::new(NeuralLearner {
        plan,
        context,
        shape: Shape { architecture: plan.network, hidden, classes, embedding, rows_per_symbol, has_bag, frozen },
        lowercase: plan.lowercase || context.training.lowercase,
        validation: Groups::new(context.data).for_validation(context.training.seed),
        main: OnceLock::new(),
    }))
}

impl NeuralLearner<'_> {
    /// Without a fold, the evidence is for the validation documents.
    fn train(&self, fold: Option<u16>) -> Result<TrainedNetwork> {
        let FitContext { data, resources, training, seed, .. } = self.context;
        let shape = self.shape;
        let mut reader = Reader::new(self.plan.view(), self.lowercase, resources);
        let mut documents = Vec::new();
        for batch in data.batches() {
            documents.extend(batch?.texts().map(|text| reader.read(text)));
        }
        let examples = |indices: &[usize]| {
            indices.iter().map(|&index| (&documents[index][..], data.metadata[index].class)).collect_vec()
        };
        let (others, held_out) = self.context.divide(fold);
        let (validated, learned): (Vec<_>, Vec<_>) = others.into_iter().partition(|&index| self.validation[index] > 0);

        let rows = EmbeddingRows::learn(&shape, reader.symbols(), learned.iter().map(|&index| &documents[index][..]));
        let mut alphabet = Alphabet::default();
        rows.extend(&mut alphabet, &shape, resources, reader.symbols(), 0);
        let number = seed.wrapping_sub(training.seed) + 1;
        let name = shape.architecture.name();
        let task = match fold {
            Some(fold) => format!("member {number} ({name}), fold {fold}"),
            None => format!("member {number} ({name})"),
        };
        let report = |epoch, done, total| {
            if let Some(report) = &training.on_progress {
                report(Progress { task: &task, epoch, done, total });
            }
            crate::parallel::check_interrupt()
        };
        let trainer =
            Trainer { shape, schedule: &self.plan.training, alphabet: &alphabet, table_rows: rows.count(), seed };
        let (trained, record) = trainer.train(&examples(&learned), &examples(&validated), report)?;
        let mut scored = if fold.is_some() { held_out } else { validated };
        scored.retain(|&index| self.context.hold_out.scored[index]);
        let scores = trained.score_all(&alphabet, &scored.iter().map(|&index| &documents[index][..]).collect_vec());
        Ok(TrainedNetwork { rows, trained, record, scores })
    }

    fn main(&self) -> Result<&TrainedNetwork> {
        if let Some(network) = self.main.get() {
            return Ok(network);
        }
        self.train(None).map(|network| self.main.get_or_init(|| network))
    }
}

impl Learner for NeuralLearner<'_> {
    fn background_job(&self) -> Option<BackgroundJob<'_>> {
        Some(Box::new(|| self.main().map(drop)))
    }

    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores> {
        Ok(HeldOutScores::without_excerpts(if self.context.hold_out.folds == self.validation {
            self.main()?.scores.clone()
        } else {
            self.train(Some(fold))?.scores
        }))
    }

    fn has_parallel_folds(&self) -> bool {
        true
    }

    fn fit(&self, file: &ModelWriter) -> Result<SavedMember> {
        let TrainedNetwork { rows, trained, record, .. } = self.main()?;
        let saved = SavedNetwork {
            view: self.plan.view(),
            lowercase: self.lowercase,
            shape: self.shape,
            record: *record,
            rows: rows.clone(),
            weights: file.section(&trained.network.values())?,
            table: file.section(&trained.table)?,
        };
        file.value(&saved).map(SavedMember::Neural)
    }
}
