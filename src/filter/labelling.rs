//! Gives each document a label.

use std::num::NonZeroUsize;

use super::job::{Job, Summary};
use super::rows::Rows;
use super::run::{Run, Task, Worker};
use crate::classify::{NO_LABEL, Prediction, Predictor};
use crate::corpus::FigureKind;
use crate::error::Result;

/// How a [`Job`] classifies.
pub struct Labelling<'a> {
    /// Each thread gets one like it.
    pub predictor: Predictor<'a>,
    /// Gives so many of the likeliest labels, in place of a probability for each class.
    pub top: Option<NonZeroUsize>,
    /// Below this probability the label is `?`, as it is for a document that is rejected.
    pub min_confidence: f64,
}

impl Labelling<'_> {
    pub(crate) fn figures(&self) -> Vec<(String, FigureKind)> {
        use FigureKind::{Number, Text};
        let labels = self.predictor.labels();
        let mut figures = vec![("label".to_owned(), Text)];
        if let Some(top) = self.top {
            figures.push(("probability".to_owned(), Number));
            for rank in 2..=top.get().min(labels.len()) {
                figures.extend([(format!("label_{rank}"), Text), (format!("probability_{rank}"), Number)]);
            }
        } else {
            figures.extend(labels.iter().map(|label| (format!("p_{label}"), Number)));
        }
        figures.extend(self.predictor.detail_names().into_iter().map(|name| (name, Number)));
        figures
    }

    /// Adds the [figures](Self::figures) of a prediction.
    pub(crate) fn write(&self, prediction: &Prediction, rows: &mut Rows) {
        rows.text(prediction.label(self.predictor.labels(), self.min_confidence));
        if let Some(top) = self.top {
            rows.probability(prediction.confidence());
            for (class, probability) in prediction.top(top.get()).skip(1) {
                rows.text(&self.predictor.labels()[class]).probability(probability);
            }
        } else {
            rows.class_probabilities(&prediction.probabilities);
        }
        for &detail in &prediction.details {
            rows.number(detail);
        }
    }

    pub(crate) fn for_another_thread(&self) -> Self {
        Self { predictor: self.predictor.for_another_thread(), ..*self }
    }
}

impl Job<'_> {
    /// Gives each document its `label` and probabilities.
    pub fn classify(self, labelling: &Labelling) -> Result<Summary> {
        let Labelling { predictor, top, min_confidence } = labelling;
        predictor.prepare()?;
        let mut labels = predictor.labels().to_vec();
        let unlabelled = labels.iter().position(|label| label == NO_LABEL).unwrap_or(labels.len());
        labels.push(NO_LABEL.into());
        let task = Task {
            figures: labelling.figures(),
            labels: Some(labels),
            models: vec![predictor.classifier().file().checksum()],
            settings: format!("{:?}", (predictor.settings(), top, min_confidence)),
            needs_all_shards: false,
        };
        Run::new(self, task)?.finish(|| -> Worker {
            let mut own = labelling.for_another_thread();
            Box::new(move |batch, _, results| {
                for batch in batch.split(own.predictor.max_batch()) {
                    for (document, prediction) in batch.documents().zip(own.predictor.predict_batch(&batch)) {
                        let label = prediction.confident_class(own.min_confidence).unwrap_or(unlabelled);
                        results.add(&batch, &document, label, |rows| own.write(&prediction, rows));
                    }
                }
                own.predictor.classifier().file().check()
            })
        })
    }
}
