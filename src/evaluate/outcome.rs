//! What a classifier said about labelled documents.

use foldhash::HashMap;

use super::authors::predict_by_author;
use super::mistakes::MISTAKES;
use super::{Mistake, SetVerdict, Suspect};
use crate::classify::{
    Classifier, CorpusRules, Dataset, Prediction, Predictor, Prior, Shares, TopFeature, match_shares,
};
use crate::corpus::Document;
use crate::error::{Error, Result, ensure};
use crate::learn::argmax;
use crate::text::label_key;

/// The result for one test document. Classes are indices into [`Outcome::labels`].
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// The document's label.
    pub truth: usize,
    /// The classifier's label.
    pub predicted: usize,
    /// The probability of the classifier's label.
    pub confidence: f64,
    /// The probability of the document's own label.
    pub truth_probability: f64,
    /// How many labels the classifier found likelier than that one. If it lacks the label, this is `usize::MAX`.
    pub rank: usize,
    /// Whether the classifier would rather have given no label. See [`Testing::reject`] and [`Testing::min_confidence`].
    pub is_rejected: bool,
    /// The label of most training documents.
    pub majority: usize,
    /// The size of the document, without its spaces.
    pub bytes: u32,
}

impl Verdict {
    /// Whether the classifier was right.
    pub fn is_right(&self) -> bool {
        self.truth == self.predicted
    }
}

/// The verdicts on a test set, in its order.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The labels of the test set, then any others that the classifier has.
    pub labels: Vec<String>,
    /// One for each document or author, unless the classifier is multi-label.
    pub verdicts: Vec<Verdict>,
    /// In their place if it is.
    pub sets: Vec<SetVerdict>,
    /// If they were asked for: for each of those, the document's number among all that were read, and its id. An author has
    /// those of their first document.
    pub ids: Vec<(u32, String)>,
    /// For a report to show. They come from [`Experiment::suspects`](super::Experiment::suspects).
    pub suspects: Vec<Suspect>,
    /// The most confident ones, if insights were asked for.
    pub mistakes: Vec<Mistake>,
    /// Each with its label, if insights were asked for.
    pub top_features: Vec<(String, TopFeature)>,
}

/// How test documents are classified.
#[derive(Clone, Debug, Default)]
pub struct Testing {
    /// How likely each class is before a document is read.
    pub prior: Prior,
    /// Makes the labels match these shares.
    pub shares: Option<Shares>,
    /// Whether a [`Trial`](super::Trial) [adapts](crate::classify::Adaptation) to the test text. The shares then go
    /// into that, and each document is labelled by itself.
    pub adapts: bool,
    /// [Rejects](Predictor::rejecting) documents that fit no class, and this share of the others.
    pub reject: Option<f64>,
    /// Below this probability, a label counts as not given.
    pub min_confidence: f64,
    /// Gives one verdict for each author, from a [`Pool`](crate::classify::Pool) of their documents.
    pub by_author: bool,
    /// Whether to keep the [ids](Outcome::ids).
    pub keeps_ids: bool,
    /// Whether to gather mistakes and telling n-grams for a report.
    pub with_insights: bool,
}

const TOP_FEATURES: usize = 10;

/// Turns predictions into verdicts.
struct VerdictRecorder<'a> {
    test: &'a Dataset,
    min_confidence: f64,
    /// By the classifier's class, its index in the outcome's labels; and the other way round.
    places: Vec<usize>,
    classes: HashMap<usize, usize>,
    majority: usize,
}

impl VerdictRecorder<'_> {
    /// The probability of a label and how many are likelier, with the classifier's own choice first.
    fn standing(&self, place: usize, prediction: &Prediction) -> (f64, usize) {
        let Some(&own) = self.classes.get(&place) else { return (0.0, usize::MAX) };
        let probability = prediction.probabilities[own];
        let is_ahead =
            |&(class, &other): &(usize, &f64)| class == prediction.class || (other, own) > (probability, class);
        let ahead = prediction.probabilities.iter().enumerate().filter(is_ahead);
        (probability, if own == prediction.class { 0 } else { ahead.count() })
    }

    fn record(&self, document: usize, prediction: &Prediction, outcome: &mut Outcome) {
        if self.test.is_multi_label() {
            // The outcome's labels lack the reference.
            let truth = self.test.classes_of(document).iter().map(|&class| usize::from(class) - 1);
            let given = prediction.given(self.min_confidence);
            return outcome.sets.push(SetVerdict {
                truth: truth.map(|place| (place, self.standing(place, prediction).1)).collect(),
                given: given.map(|class| (self.places[class], prediction.probabilities[class])).collect(),
            });
        }
        let document = &self.test.metadata[document];
        let (truth_probability, rank) = self.standing(document.class.into(), prediction);
        outcome.verdicts.push(Verdict {
            truth: document.class.into(),
            predicted: self.places[prediction.class],
            confidence: prediction.confidence(),
            truth_probability,
            rank,
            is_rejected: prediction.confident_class(self.min_confidence).is_none(),
            majority: self.majority,
            bytes: document.bytes,
        });
    }
}

impl Testing {
    /// Whether a document may be left without an answer.
    pub fn can_abstain(&self) -> bool {
        self.reject.is_some() || self.min_confidence > 0.0
    }

    /// Visits each prediction with the index of its document, or of its author's first.
    fn predict(
        &self,
        predictor: &Predictor,
        test: &Dataset,
        mut visit: impl FnMut(usize, &Prediction) + Send,
    ) -> Result<()> {
        let rules = CorpusRules { shares: self.shares.clone(), ..CorpusRules::default() };
        if self.by_author {
            predictor.classifier().check_single_label("by_author")?;
            let (firsts, mut predictions) = predict_by_author(predictor, test)?;
            if let Some(shares) = &self.shares {
                match_shares(&mut predictions, &shares.of(predictor.labels())?);
            }
            firsts.into_iter().zip(&predictions).for_each(|(first, prediction)| visit(first, prediction));
        } else if rules.are_empty() {
            let mut documents = 0..;
            let visit_all = |predictions: Vec<Prediction>| {
                predictions.iter().zip(&mut documents).for_each(|(prediction, document)| visit(document, prediction));
                Ok(())
            };
            predictor.predict_corpus(test.batches(), |_, predictions| Ok(predictions), visit_all)?;
        } else {
            let decisions = predictor.decide_corpus(test.batches(), &rules)?;
            decisions.iter().enumerate().for_each(|(document, decision)| visit(document, &decision.prediction));
        }
        Ok(())
    }
}

impl Outcome {
    /// Classifies `test`. A label that the classifier lacks is always got wrong.
    pub fn of(classifier: &Classifier, test: &Dataset, testing: &Testing) -> Result<Self> {
        ensure!(
            classifier.is_multi_label() == test.is_multi_label(),
            Error::settings("only one of the classifier and the documents is multi-label")
        );
        let mut labels = test.labels()[test.is_multi_label().into()..].to_vec();
        let known: HashMap<_, _> = labels.iter().map(|label| label_key(label)).zip(0..).collect();
        let mut places = Vec::new();
        for label in classifier.labels() {
            if let Some(&place) = known.get(&label_key(label)) {
                places.push(place);
            } else {
                places.push(labels.len());
                labels.push(label.clone());
            }
        }
        let recorder = VerdictRecorder {
            test,
            min_confidence: testing.min_confidence,
            classes: places.iter().copied().zip(0..).collect(),
            majority: places[argmax(classifier.class_sizes())],
            places,
        };
        let mut predictor = classifier.predictor(testing.prior);
        if let Some(share) = testing.reject {
            predictor = predictor.rejecting(share)?;
        }
        let mut outcome = Self { labels, ..Self::default() };
        let mut is_judged = vec![false; test.metadata.len()];
        testing.predict(&predictor, test, |document, prediction| {
            is_judged[document] = true;
            recorder.record(document, prediction, &mut outcome);
        })?;

        if testing.keeps_ids {
            let judged = test.select(|document, _| is_judged[document]);
            for batch in judged.batches() {
                let id = |document: Document| (judged.metadata[document.line as usize].position, document.id.into());
                outcome.ids.extend(batch?.documents().map(id));
            }
        }
        if testing.with_insights {
            classifier.check_single_label("report")?;
            for feature in classifier.top_features(TOP_FEATURES)? {
                outcome.top_features.push((classifier.labels()[feature.class].clone(), feature));
            }
            // An author's verdict is no one document's.
            if !testing.by_author {
                outcome.mistakes = outcome.worst_mistakes(test, &mut predictor, &recorder.places)?;
            }
        }
        Ok(outcome)
    }

    /// Adds the outcome of another fold of the same documents.
    pub(super) fn pool(&mut self, other: Self) {
        self.labels = other.labels;
        self.top_features = other.top_features;
        self.verdicts.extend(other.verdicts);
        self.sets.extend(other.sets);
        self.ids.extend(other.ids);
        self.mistakes.extend(other.mistakes);
        self.mistakes.sort_by(|a, b| b.verdict.confidence.total_cmp(&a.verdict.confidence));
        self.mistakes.truncate(MISTAKES);
    }
}
