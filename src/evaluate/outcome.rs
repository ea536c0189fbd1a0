//! What a classifier said about labelled documents.

use foldhash::HashMap;
use itertools::Itertools;

use crate::classify::{Classifier, Contrast, CorpusRules, Dataset, Prediction, Predictor, Prior, Shares, TopFeature};
use crate::error::Result;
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
    /// Whether the classifier would rather have given no label. See [`Testing::reject`].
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
    /// One for each document.
    pub verdicts: Vec<Verdict>,
    /// The most confident ones, if insights were asked for.
    pub mistakes: Vec<Mistake>,
    /// Each with its label, if insights were asked for.
    pub top_features: Vec<(String, TopFeature)>,
}

/// A document that got the wrong label.
#[derive(Clone, Debug)]
pub struct Mistake {
    /// Its id.
    pub id: String,
    /// What went wrong.
    pub verdict: Verdict,
    /// The class that the wrong label is contrasted with: the true one, or if the classifier lacks that, its next
    /// choice.
    pub rival: usize,
    /// What pushed it towards the wrong label. Of a long document, the passage that pushed hardest.
    pub contrast: Contrast,
    /// The number of tokens in the whole document.
    pub tokens: usize,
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
    /// Whether to gather mistakes and telling n-grams for a report.
    pub with_insights: bool,
}

const MISTAKES: usize = 6;
const PASSAGE_TOKENS: usize = 2000;
const TOP_FEATURES: usize = 10;

impl Outcome {
    /// Classifies `test`. A label that the classifier lacks is always got wrong.
    pub fn of(classifier: &Classifier, test: &Dataset, testing: &Testing) -> Result<Self> {
        let mut labels = test.labels().to_vec();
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

        let majority = places[argmax(classifier.class_sizes())];
        let mut verdicts = Vec::with_capacity(test.metadata.len());
        let mut record = |prediction: &Prediction| {
            let document = &test.metadata[verdicts.len()];
            verdicts.push(Verdict {
                truth: document.class.into(),
                predicted: places[prediction.class],
                confidence: prediction.confidence(),
                is_rejected: prediction.is_rejected,
                majority,
                bytes: document.bytes,
            });
        };
        let mut predictor = classifier.predictor(testing.prior);
        if let Some(share) = testing.reject {
            predictor = predictor.rejecting(share)?;
        }
        let rules = CorpusRules { shares: testing.shares.clone(), ..CorpusRules::default() };
        if rules.are_empty() {
            predictor.predict_corpus(
                test.batches(),
                |_, predictions| Ok(predictions),
                |predictions| {
                    for prediction in &predictions {
                        record(prediction);
                    }
                    Ok(())
                },
            )?;
        } else {
            for decision in predictor.decide_corpus(test.batches(), &rules)? {
                record(&decision.prediction);
            }
        }

        let mut outcome = Self { labels, verdicts, ..Self::default() };
        if testing.with_insights {
            for feature in classifier.top_features(TOP_FEATURES)? {
                outcome.top_features.push((classifier.labels()[feature.class].clone(), feature));
            }
            outcome.mistakes = outcome.worst_mistakes(test, &mut predictor, &places)?;
        }
        Ok(outcome)
    }

    /// Explains the most confident mistakes. `places` has the index in `labels` of each of the classifier's classes.
    fn worst_mistakes(&self, test: &Dataset, predictor: &mut Predictor, places: &[usize]) -> Result<Vec<Mistake>> {
        let class_at = |place: usize| places.iter().position(|&own| own == place);
        let wrong = self.verdicts.iter().enumerate().filter(|(_, verdict)| !verdict.is_right());
        let worst = wrong.k_largest_by(MISTAKES, |a, b| a.1.confidence.total_cmp(&b.1.confidence));
        let worst = worst.map(|(index, _)| index).sorted().collect_vec();
        let mut mistakes = Vec::new();
        for batch in test.select(|index, _| worst.contains(&index)).batches() {
            for document in batch?.documents() {
                let verdict = self.verdicts[worst[document.line as usize]];
                let explainer = predictor.explainer(document.text);
                let predicted = class_at(verdict.predicted).expect("the classifier has the label that it gave");
                // Expected shares may have overruled the classifier's own first choice.
                let own = explainer.prediction();
                let next_choice = if own.class == predicted { own.runner_up() } else { own.class };
                let rival = class_at(verdict.truth).unwrap_or(next_choice);
                let contrast = explainer.contrast(predicted, rival);
                mistakes.push(Mistake {
                    id: document.id.into(),
                    verdict,
                    rival: places[rival],
                    tokens: contrast.tokens(),
                    contrast: contrast.strongest_passage(PASSAGE_TOKENS),
                });
            }
        }
        mistakes.sort_by(|a, b| b.verdict.confidence.total_cmp(&a.verdict.confidence));
        Ok(mistakes)
    }

    /// Adds the outcome of another fold of the same documents.
    pub(super) fn pool(&mut self, other: Self) {
        self.labels = other.labels;
        self.top_features = other.top_features;
        self.verdicts.extend(other.verdicts);
        self.mistakes.extend(other.mistakes);
        self.mistakes.sort_by(|a, b| b.verdict.confidence.total_cmp(&a.verdict.confidence));
        self.mistakes.truncate(MISTAKES);
    }
}
