//! From documents to labels and probabilities.

use anyhow::Result;

use super::classifier::Classifier;
use super::member::Judge;
use crate::corpus::{Batch, Batches, Document};
use crate::learn::{argmax, softmax};
use crate::parallel;

/// The most scores that a predictor holds per member. Many classes mean fewer documents at a time.
const MOST_SCORES: usize = 1 << 17;

/// How likely each class is before a document is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Prior {
    /// As likely as in the training data
    #[default]
    Training,
    /// All equally likely
    Even,
}

/// The verdict on one document.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// The likeliest class, as an index into [`Classifier::labels`].
    pub class: usize,
    /// By class. They sum to 1.
    pub probabilities: Vec<f64>,
    /// The figures that [`Classifier::detail_names`] names, if they were asked for.
    pub details: Vec<f64>,
}

/// One thread's means of classifying. It is fastest with many documents per call, and a
/// document's verdict never depends on the others.
pub struct Predictor<'a> {
    classifier: &'a Classifier,
    log_prior: Vec<f64>,
    with_details: bool,
    judges: Vec<Hearing<'a>>,
}

/// A member's judge, with its scores and details for the batch in hand.
type Hearing<'a> = (Box<dyn Judge + 'a>, Vec<f32>, Vec<f64>);

impl<'a> Predictor<'a> {
    pub(super) fn new(classifier: &'a Classifier, prior: Prior) -> Self {
        let log_share = |&documents: &u64| if prior == Prior::Even { 0.0 } else { (documents.max(1) as f64).ln() };
        let judges = classifier
            .description
            .members
            .iter()
            .map(|member| (member.get().judge(&classifier.file), Vec::new(), Vec::new()));
        Self {
            classifier,
            log_prior: classifier.class_sizes().iter().map(log_share).collect(),
            with_details: false,
            judges: judges.collect(),
        }
    }

    /// Whether predictions carry each member's own figures, such as perplexities.
    pub fn with_details(self, with_details: bool) -> Self {
        Self { with_details, ..self }
    }

    /// Classifies one document.
    pub fn predict(&mut self, text: impl AsRef<[u8]>) -> Prediction {
        let mut batch = Batch::default();
        batch.push(Document { text: text.as_ref(), ..Document::default() });
        self.predict_batch(&batch).remove(0)
    }

    /// Classifies each document of a batch.
    pub fn predict_batch(&mut self, batch: &Batch) -> Vec<Prediction> {
        for (judge, scores, details) in &mut self.judges {
            scores.clear();
            details.clear();
            judge.evidence(batch, scores, self.with_details.then_some(details));
        }
        let classes = self.log_prior.len();
        let predict = |document: usize| {
            let mut probabilities = vec![0.0; classes];
            let evidence = self.judges.iter().map(|(_, scores, _)| &scores[document * classes..][..classes]);
            self.classifier.description.calibration.logits(evidence, &mut probabilities);
            probabilities.iter_mut().zip(&self.log_prior).for_each(|(logit, prior)| *logit += prior);
            softmax(&mut probabilities);
            let details = self.judges.iter().flat_map(|(.., details)| {
                &details[details.len() / batch.len() * document..][..details.len() / batch.len()]
            });
            Prediction { class: argmax(&probabilities), probabilities, details: details.copied().collect() }
        };
        (0..batch.len()).map(predict).collect()
    }

    /// Classifies a corpus on the threads of the current rayon pool, in flat memory. `digest` runs
    /// in parallel on each batch and its predictions; `consume` gets its results in input order.
    pub fn predict_corpus<R: Send>(
        &self,
        corpus: impl Batches,
        digest: impl Fn(&Batch, Vec<Prediction>) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        let most_documents = MOST_SCORES / self.log_prior.len();
        let batches =
            itertools::Itertools::flatten_ok(corpus.map(|batch| batch.map(|batch| batch.split(most_documents))));
        let copy = || Self {
            log_prior: self.log_prior.clone(),
            ..Self::new(self.classifier, Prior::Even).with_details(self.with_details)
        };
        parallel::in_order(
            batches,
            &mut parallel::per_thread(copy),
            |predictor, batch| digest(&batch, predictor.predict_batch(&batch)),
            consume,
        )
    }
}
