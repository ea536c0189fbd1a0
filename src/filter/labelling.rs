//! Gives each document a label.

use std::num::NonZeroUsize;

use super::job::{Job, Summary};
use super::layout::Results;
use super::rows::Rows;
use super::run::{Run, Task, Worker};
use crate::classify::{NO_LABEL, Prediction, Predictor, Segment};
use crate::corpus::{Batch, FigureKind};
use crate::error::{Error, Result, ensure};

/// How a [`Job`] classifies.
pub struct Labelling<'a> {
    /// Each thread gets one like it.
    pub predictor: Predictor<'a>,
    /// Gives so many of the likeliest labels, in place of a probability for each class.
    pub top: Option<NonZeroUsize>,
    /// Below this probability a label is not given. A document that gets none has `?`, or an empty list.
    pub min_confidence: f64,
    /// Gives a row for each of a document's [segments](Predictor::segments). It does not go with annotating.
    pub spans: bool,
}

impl<'a> Labelling<'a> {
    /// Gives each document its label, and a probability for each class.
    pub fn new(predictor: Predictor<'a>) -> Self {
        Self { predictor, top: None, min_confidence: 0.0, spans: false }
    }

    pub(crate) fn figures(&self) -> Vec<(String, FigureKind)> {
        use FigureKind::{Count, Number, Text, Texts};
        let named =
            |figures: &[(&str, FigureKind)]| Vec::from_iter(figures.iter().map(|&(name, kind)| (name.into(), kind)));
        if self.spans {
            return named(&[("label", Text), ("start", Count), ("end", Count), ("probability", Number)]);
        }
        let labels = self.predictor.labels();
        let mut figures = match (self.predictor.classifier().is_multi_label(), self.top) {
            (false, _) => named(&[("label", Text)]),
            (true, None) => named(&[("labels", Texts)]),
            (true, Some(_)) => named(&[("labels", Texts), ("label", Text)]),
        };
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

    /// Adds the [figures](Self::figures) of a whole document.
    pub(crate) fn write(&self, prediction: &Prediction, rows: &mut Rows) {
        let labels = self.predictor.labels();
        if prediction.labels.is_some() {
            rows.texts(&Vec::from_iter(prediction.given(self.min_confidence).map(|class| &*labels[class])));
            if self.top.is_some() {
                rows.text(&labels[prediction.class]);
            }
        } else {
            rows.text(prediction.label(labels, self.min_confidence));
        }
        if let Some(top) = self.top {
            rows.probability(prediction.confidence());
            for (class, probability) in prediction.top(top.get()).skip(1) {
                rows.text(&labels[class]).probability(probability);
            }
        } else {
            rows.class_probabilities(&prediction.probabilities);
        }
        for &detail in &prediction.details {
            rows.number(detail);
        }
    }

    /// `unlabelled` is the index of the folder for documents that get no label.
    fn add_documents(&mut self, batch: Batch, unlabelled: usize, results: &mut Results) {
        let mut folders = Vec::new();
        for batch in batch.split(self.predictor.max_batch()) {
            for (document, prediction) in batch.documents().zip(self.predictor.predict_batch(&batch)) {
                folders.clear();
                folders.extend(prediction.given(self.min_confidence));
                if folders.is_empty() {
                    folders.push(unlabelled);
                }
                results.add(&batch, &document, &folders, |rows| self.write(&prediction, rows));
            }
        }
    }

    fn add_segments(&mut self, batch: &Batch, results: &mut Results) -> Result<()> {
        for document in batch.documents() {
            for Segment { characters, prediction, .. } in
                self.predictor.segments(&String::from_utf8_lossy(document.text))?
            {
                results.add(batch, &document, &[], |rows| {
                    rows.text(prediction.label(self.predictor.labels(), self.min_confidence));
                    rows.count(characters.start).count(characters.end).probability(prediction.confidence());
                });
            }
        }
        Ok(())
    }
}

impl Job<'_> {
    /// Gives each document its `label`, or its `labels`, and probabilities.
    pub fn classify(self, labelling: &Labelling) -> Result<Summary> {
        let Labelling { predictor, top, min_confidence, spans } = labelling;
        predictor.prepare()?;
        if *spans {
            ensure!(self.options.annotate.is_none(), Error::settings("spans are not added to records"));
            predictor.check_segmenting()?;
        }
        let mut labels = predictor.labels().to_vec();
        let unlabelled = labels.iter().position(|label| label == NO_LABEL).unwrap_or(labels.len());
        labels.push(NO_LABEL.into());
        let task = Task {
            figures: labelling.figures(),
            labels: (!spans).then_some(labels),
            models: vec![predictor.classifier().file().checksum()],
            settings: format!("{:?}", (predictor.settings(), top, min_confidence)),
            needs_all_shards: false,
        };
        Run::new(self, task)?.finish(|| -> Worker {
            let mut own = Labelling { predictor: predictor.for_another_thread(), ..*labelling };
            Box::new(move |batch, _, results| {
                if own.spans {
                    own.add_segments(&batch, results)?;
                } else {
                    own.add_documents(batch, unlabelled, results);
                }
                own.predictor.classifier().file().check()
            })
        })
    }
}
