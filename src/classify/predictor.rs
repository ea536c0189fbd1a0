//! From documents to labels and probabilities.

use std::borrow::Cow;

use super::classifier::{Classifier, ClassifierManifest};
use super::fitting::stacking::{Rule, to_votes};
use super::members::attribution::{Undivided, WeightedSum};
use super::members::{MemberScorer, in_small_batches};
use crate::corpus::{Batch, Batches};
use crate::error::Result;
use crate::learn::{argmax, softmax};
use crate::parallel;
use crate::text::Spans;

/// How likely each class is before a document is read.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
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

impl Prediction {
    /// The likeliest class after the predicted one.
    pub fn runner_up(&self) -> usize {
        let mut probabilities = self.probabilities.clone();
        probabilities[self.class] = -1.0;
        argmax(&probabilities)
    }
}

/// One thread's means of classifying. It is fastest with many documents per call, and a
/// document's verdict never depends on the others.
pub struct Predictor<'a> {
    classifier: &'a Classifier,
    prior: Prior,
    /// The logits before any evidence.
    start: Vec<f64>,
    pub(super) with_details: bool,
    normaliser: Option<Box<Normalise<'a>>>,
    scorers: Vec<Hearing<'a>>,
}

type Normalise<'a> = dyn FnMut(&Batch) -> Batch + Send + 'a;
/// A member's scorer, with its scores and details for the batch in hand.
type Hearing<'a> = (Box<dyn MemberScorer + 'a>, Vec<f32>, Vec<f64>);

impl Prior {
    /// The prior that is in the classifier's probabilities: each class's log probability, up to a constant. It is
    /// even if the recipe takes no account of the classes' sizes.
    pub fn logs(self, classifier: &Classifier) -> Vec<f64> {
        let manifest = &classifier.manifest;
        let is_applied = self == Self::Training && (manifest.rule == Rule::Stack || manifest.includes_prior);
        manifest.log_sizes().map(|log_size| if is_applied { log_size } else { 0.0 }).collect()
    }
}

impl ClassifierManifest {
    fn log_sizes(&self) -> impl Iterator<Item = f64> {
        self.documents.iter().map(|&documents| (documents.max(1) as f64).ln())
    }

    /// The logits before any evidence.
    pub fn start(&self, prior: Prior) -> Vec<f64> {
        // Only stacking sets the prior apart. Under the other rules it is what the members make it.
        let factor = match prior {
            Prior::Training => f64::from(self.rule == Rule::Stack),
            Prior::Even => -f64::from(self.includes_prior),
        };
        self.calibration.biases.iter().zip(self.log_sizes()).map(|(bias, log_size)| bias + factor * log_size).collect()
    }
}

impl Classifier {
    /// A predictor for one thread. It holds caches, so keep it for many calls.
    pub fn predictor(&self, prior: Prior) -> Predictor<'_> {
        Predictor::new(self, prior)
    }
}

impl<'a> Predictor<'a> {
    fn new(classifier: &'a Classifier, prior: Prior) -> Self {
        Self {
            classifier,
            prior,
            start: classifier.manifest.start(prior),
            with_details: false,
            normaliser: classifier.resources.normaliser().map(|normaliser| Box::new(normaliser) as _),
            scorers: classifier.members.iter().map(|member| (member.scorer(), Vec::new(), Vec::new())).collect(),
        }
    }

    pub(super) fn normalised<'b>(&mut self, batch: &'b Batch) -> Cow<'b, Batch> {
        self.normaliser.as_mut().map_or(Cow::Borrowed(batch), |normalise| Cow::Owned(normalise(batch)))
    }

    /// The logits of one document, taken apart.
    pub(super) fn attribute<'b>(&'b mut self, spans: &'b Spans) -> WeightedSum<'b> {
        let manifest = &self.classifier.manifest;
        let mut members = Vec::new();
        for ((scorer, ..), &weight) in self.scorers.iter_mut().zip(&manifest.calibration.weights) {
            let attribution = if manifest.rule == Rule::Vote {
                let mut whole = Undivided::new(&mut **scorer, spans);
                to_votes(&mut whole.0, self.start.len());
                Box::new(whole)
            } else {
                scorer.explain(spans)
            };
            members.push((attribution, weight));
        }
        WeightedSum { members, start: &self.start }
    }

    /// Whether predictions carry each member's own figures, such as perplexities.
    pub fn with_details(self, with_details: bool) -> Self {
        Self { with_details, ..self }
    }

    /// Classifies one document.
    pub fn predict(&mut self, text: impl AsRef<[u8]>) -> Prediction {
        self.predict_batch(&Batch::of_text(text.as_ref())).remove(0)
    }

    /// Classifies each document of a batch.
    pub fn predict_batch(&mut self, batch: &Batch) -> Vec<Prediction> {
        let batch = &*self.normalised(batch);
        let classes = self.start.len();
        let manifest = &self.classifier.manifest;
        for (scorer, scores, details) in &mut self.scorers {
            scores.clear();
            details.clear();
            scorer.scores(batch, scores, self.with_details.then_some(details));
            if manifest.rule == Rule::Vote {
                to_votes(scores, classes);
            }
        }
        let predict = |document: usize| {
            let mut probabilities = self.start.clone();
            let evidence = self.scorers.iter().map(|(_, scores, _)| &scores[document * classes..][..classes]);
            manifest.calibration.add(evidence, &mut probabilities);
            softmax(&mut probabilities);
            let details = self.scorers.iter().flat_map(|(.., details)| {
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
        let batches = in_small_batches(corpus, self.start.len());
        let copy = || Self::new(self.classifier, self.prior).with_details(self.with_details);
        parallel::in_order(
            batches,
            &mut parallel::per_thread(copy),
            |predictor, batch| {
                let predictions = predictor.predict_batch(&batch);
                self.classifier.file().check()?;
                digest(&batch, predictions)
            },
            consume,
        )
    }
}
